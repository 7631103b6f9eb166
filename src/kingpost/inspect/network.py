"""The network that scores each column for each role. `python -m training columns` teaches it.

A name is the sum of learnt vectors for its words and their runs of four letters, so that a word
counts inside a longer one, and one that was never seen counts for nothing.
"""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from kingpost.inspect.columns import Column
from kingpost.inspect.features import describe
from kingpost.runtime.arrays import Floats, Singles
from kingpost.runtime.weights import dense

WEIGHTS = Path(__file__).with_name("columns.npz")
ROLES = {
    "events": ("off", "tag", "unit", "size", "cost", "failure"),
    "curves": ("performance", "event", "total", "baseline"),
    "log": ("failure", "unit"),
    "lives": ("age", "failure", "quantity"),
    "incident": ("unit",),
    "long": ("tag", "value", "unit"),
    "register": ("unit",),
    "graph": (),
    "table": (),
}
"""Of each shape of table, beside its time. A role goes by the key of its option."""
HEADS = [("", "time"), *((shape, role) for shape, roles in ROLES.items() for role in roles)]
STEP = 1 / 32  # of the vectors' weights, which are stored as bytes
TEXTS_READ = 6


class Scores(NamedTuple):
    shapes: dict[str, float]
    roles: dict[tuple[str, str], Floats]
    """For each of the `HEADS`: each column's probability, and last that of no column."""
    bad: Floats
    """For each column, the probability that more of it, or yes, means harm or failure."""


def tokens(text: str) -> list[int]:
    """Hashes of the words and their parts. Scripts with no blanks give their signs and pairs."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("ı", "i")  # noqa: RUF001
    text = unicodedata.normalize(
        "NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    )
    found = []
    for word in re.findall(r"[\u3040-\ud7af]+|[^\W\d_\u3040-\ud7af]+|[%#]", text):
        if word >= "\u3040":
            found += [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
        else:
            marked = f"<{word}>"
            found += [
                marked,
                *(marked[at : at + 4] for at in range(len(word) - 1) if len(word) > 2),
            ]
    return [zlib.crc32(token.encode()) for token in found]


def pooled(vectors: Any, known: Any, count: Any) -> Any:
    """A text's embedding, from the sum of its known tokens' vectors; and the share known."""
    return vectors / (known + 1) ** 0.5, known / (count + 1)


def forward(layers: Sequence[Singles], inputs: Any, present: Any, xp: Any = np) -> tuple[Any, Any]:
    """Logits of the columns (..., columns, heads + 1), and the table (..., 1, heads + shapes).

    Each block lets a column see the mean and the maximum of those `present`. In training the arrays
    are JAX's, and `xp` is its NumPy.
    """

    def summary(state: Any) -> Any:
        mean = (state * present).sum(-2, keepdims=True) / present.sum(-2, keepdims=True)
        return xp.concatenate([mean, (state - 1e4 * (1 - present)).max(-2, keepdims=True)], -1)

    first, *blocks, of_columns, of_table = layers
    state = xp.maximum(dense(inputs, first), 0)
    for private, shared, back in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        state += dense(xp.maximum(dense(state, private) + dense(summary(state), shared), 0), back)
    return dense(state, of_columns), dense(summary(state), of_table)


@cache
def _weights() -> tuple[dict[int, int], Singles, Singles, list[Singles]]:
    with np.load(WEIGHTS, allow_pickle=False) as saved:
        hashes, vectors, of_states, *layers = (saved[name] for name in saved.files)
    places = {token: place for place, token in enumerate(hashes.tolist())}
    return places, vectors * np.float32(STEP), of_states, [one.astype(np.float32) for one in layers]


def _vector(text: str) -> Any:
    places, vectors, *_ = _weights()
    known = [places[token] for token in tokens(text) if token in places]
    return np.append(*pooled(vectors[known].sum(0), len(known), len(tokens(text))))


def score(columns: Sequence[Column], time: Column | None, title: str) -> Scores:
    """What the columns may be, by the mean of an ensemble. `title` is the file's name."""
    names = [(_vector(one.parts[0]) + _vector(one.parts[-1])) / 2 for one in columns]
    cells = [_vector(" ".join(text[:20] for text in one.texts[:TEXTS_READ])) for one in columns]
    inputs = np.c_[describe(columns, time), names, cells, [_vector(title)] * len(columns)]
    of_columns, of_table = forward(_weights()[-1], inputs, np.ones((len(columns), 1)))
    heads = len(HEADS)
    possible = np.where([[one.may_have(role) for _, role in HEADS] for one in columns], 0, -np.inf)
    logits = np.concatenate([of_columns[..., :heads] + possible, of_table[..., :heads]], 1)
    roles = softmax(logits, 1).mean(0)
    return Scores(
        dict(zip(ROLES, softmax(of_table[:, 0, heads:], -1).mean(0).tolist(), strict=True)),
        dict(zip(HEADS, roles.T, strict=True)),
        expit(of_columns[..., -1]).mean(0),
    )


def meaning(state: str) -> dict[str, float]:
    """The probabilities that a cell's text means sound, broken, yes, no or something else."""
    found = softmax(dense(_vector(state)[None, :-1], _weights()[2])[0])
    return dict(zip(("sound", "broken", "yes", "no", "other"), found.tolist(), strict=True))
