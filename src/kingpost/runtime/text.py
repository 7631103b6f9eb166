"""Users' text, made safe to show and put into sentences."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MOST_LISTED = 12


def visible(text: str) -> str:
    """Control characters spelled out: a name must not drive a terminal, or reverse a sentence."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def in_words(names: Iterable[str], last: str = "and") -> str:
    """Names as a sentence lists them: a, b and c. Past a dozen, the rest are counted."""
    words = list(names)
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED:] = [f"{len(words) - _MOST_LISTED:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as "1 episode" or "1,200 episodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
