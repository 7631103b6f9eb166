"""What the network that finds calm rows should say of an invented record, and how it is scored."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import softplus
from numpy.random import Generator
from numpy.typing import NDArray

from kingpost.curves.baseline import follow
from kingpost.curves.calm import (
    CELLS,
    FINEST,
    WINDOWS,
    Calm,
    as_cells,
    network,
    read_cells,
)
from kingpost.curves.events import CLOSE_ENOUGH
from kingpost.runtime.arrays import Floats, Singles
from training.descent import descend, pinball, untrained
from training.records import Record, invent_record

_WIDTH, _BLOCKS, _BATCH = 40, 6, 48
_SLACK = 1.3  # Beyond the deepest dip that the noise made.


class _Lesson(NamedTuple):
    features: NDArray[np.float16]
    """(cells, features)"""
    local: NDArray[np.float16]
    """(cells, 4) 1, the calm share, and the logs of the noise's reach and spread."""
    whole: Singles
    """Whether its baseline is zero, and then the error that each window gives."""


def train_calm(seed: int, records: int = 140_000, steps: int = 26_000) -> list[Singles]:
    rng = np.random.default_rng([seed, 2])
    lessons = [_lesson(invent_record(rng)) for _ in range(records)]
    sample = np.vstack([lesson.features for lesson in lessons[:5000]]).astype(np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-6
    layers = [untrained((len(centre), _WIDTH), rng, gain=0.7)]
    for _ in range(_BLOCKS):
        layers += [untrained((n * _WIDTH, _WIDTH), rng, gain=0.3) for n in (3, 1)]
    layers += [untrained((_WIDTH, outputs), rng, gain=0.1) for outputs in (3, 1 + WINDOWS)]
    layers[-2][-1, 1:] = -3
    batches = _batches(lessons, centre, scale, rng)
    first, *others = descend(_loss, layers, batches, steps, rate=3e-3)
    weights = first[:-1] / scale[:, None]  # So that it takes the features as they come.
    return [np.vstack([weights, first[-1] - centre @ weights]), *others]


def _lesson(record: Record) -> _Lesson:
    values, span = record.values, float(np.ptp(record.values)) or 1.0
    size = np.abs(record.normal) / np.abs(record.normal).max() if record.normal.all() else 1.0
    noise = record.noise / size
    spread = np.sqrt(np.mean(np.sort(noise**2)[: len(noise) - len(noise) // 50]))
    reach = np.broadcast_to(max(-_SLACK * noise.min(), 3 * spread) * size, len(values))
    spread = np.broadcast_to(spread * size, len(values))
    calm = record.shortfall <= np.maximum(spread, CLOSE_ENOUGH[0] * record.shortfall.max())
    cells = as_cells(values)
    share, reaches, spreads = (as_cells(1.0 * one).mean(axis=1) for one in (calm, reach, spread))
    rows = np.rint(share * cells.shape[1]).astype(int)
    truth = Calm(cells, rows, reaches, spreads, 0, record.counts_out and not rows.any())
    logs = np.log((np.array([reaches, spreads]) / span).clip(FINEST * np.array([[1], [0.3]]), 2))
    return _Lesson(
        read_cells(values, cells, record.context).astype(np.float16),
        np.array([np.ones(len(cells)), share, *logs], np.float16).T,
        np.r_[truth.from_zero, _window_errors(record, truth)].astype(np.float32),
    )


def _window_errors(record: Record, truth: Calm) -> Floats:
    if not truth.rows.any():
        return np.zeros(WINDOWS)
    levels = (follow(record.values, truth._replace(window=window)) for window in range(WINDOWS))
    unit = truth.spread.mean() + FINEST * np.ptp(record.values) + 1e-12
    errors = np.log1p([np.abs(level - record.normal).mean() / unit for level in levels])
    errors[-1] -= 0.02  # Where all fit alike, one level is the simplest account.
    return np.asarray(errors - errors.min())


def _batches(
    lessons: list[_Lesson], centre: Singles, scale: Singles, rng: Generator
) -> Iterator[tuple[Singles, ...]]:
    """Without end. Each holds records of like length, so that little of it is padding."""
    lengths = -(-np.array([len(lesson.local) for lesson in lessons]) // (CELLS // 4)) * (CELLS // 4)
    groups = {length: np.flatnonzero(lengths == length) for length in np.unique(lengths)}
    while True:
        length = rng.choice(lengths)
        chosen = [lessons[number] for number in rng.choice(groups[length], _BATCH)]
        features, local = (np.zeros((_BATCH, length, n), np.float32) for n in (len(centre), 4))
        for place, lesson in enumerate(chosen):
            features[place, : len(lesson.local)] = lesson.features
            local[place, : len(lesson.local)] = lesson.local
        yield (features - centre) / scale, local, np.array([lesson.whole for lesson in chosen])


def _loss(layers: list[Singles], features: Singles, local: Singles, whole: Singles) -> jax.Array:
    used, share, reach, spread = jnp.moveaxis(local, -1, 0)
    cells, curve = network(layers, features, local[..., :1])
    # The first cell tells a lead-in from a late start, and the last whether an event is over.
    place = jnp.arange(used.shape[1])
    count = used.sum(axis=1, keepdims=True)
    weight = used / count + 0.1 * ((place == 0) | (place == count - 1))
    by_cell = (
        2 * (softplus(cells[..., 0]) - share * cells[..., 0])
        + pinball(reach - cells[..., 1], 0.7)
        + pinball(spread - cells[..., 2], 0.5) / 2
    )
    # To call a storm normal is the worse mistake.
    from_zero = (softplus(curve[:, 0]) - whole[:, 0] * curve[:, 0]) * (1 + 2 * whole[:, 0])
    # Each window's expected error is learnt, so that the least is the best choice.
    choosing = ((curve[:, 1:] + whole[:, 1:]) ** 2).mean(axis=1)
    return jnp.mean((weight * by_cell).sum(axis=1) + from_zero / 2 + choosing / 2)
