"""Users' text, made safe to show and put into sentences."""

import math
import re
from collections.abc import Iterable

from kingpost.runtime.spans import SECONDS

_CONTROL = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MOST_LISTED = 12
_SECONDS = {unit: SECONDS[unit] for unit in ("second", "minute", "hour", "day", "week", "year")}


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


def significant(value: float, digits: int) -> float:
    """The value, to so many significant digits."""
    return float(f"{value:.{digits}g}")


def rounded(value: float, digits: int = 2) -> str:
    """So many significant digits, written out: "8,200" and not "8.2e+03"."""
    short = significant(value, digits)
    whole = 1000 <= abs(short) < 1e15 and short % 1 == 0
    return f"{short:,.0f}" if whole else f"{short + 0:,.12g}"


def percent(share: float) -> str:
    """A share in two digits, which is never rounded up to the whole."""
    return "over 99%" if 0.995 <= share < 1 else f"{rounded(100 * share)}%"


def to_band(value: float, low: float, high: float) -> tuple[str, str, str]:
    """An estimate and its limits, rounded to about a thirtieth of the range between them."""
    width = high - low
    if not 0 < width < math.inf:
        return rounded(value, 4), rounded(low, 4), rounded(high, 4)
    places = 1 - math.floor(math.log10(width / 3))
    # A lopsided range must not round a small estimate to nothing.
    first, second, third = (
        rounded(round(own, places), 12) if abs(own) >= 10 ** (1 - places) else rounded(own)
        for own in (value, low, high)
    )
    return first, second, third


def duration(amount: float, unit: str, largest: str = "year") -> str:
    """So many of a `unit`, as people say it: 9,030 minutes are "6.3 days".

    They are put in nothing longer than the `largest` unit, or than their own.
    """
    if unit in _SECONDS and amount:
        seconds = amount * _SECONDS[unit]
        fits = [
            own
            for own, size in _SECONDS.items()
            if (abs(seconds) >= 2 * size or abs(seconds) == size)
            and size <= max(_SECONDS[largest], _SECONDS[unit])
        ]
        unit = [own for own in ["second", *fits] if own != "week" or unit == "week"][-1]
        amount = seconds / _SECONDS[unit]
    words = rounded(amount) if abs(amount) < 99.5 else f"{amount:,.0f}"
    return f"{words} {unit}{'' if words == '1' else 's'}"
