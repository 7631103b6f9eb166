"""Units of time: how long each is, how people spell them, and spans such as "2h 15m"."""

import math
import re
from collections.abc import Mapping

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
YEAR = 365.25 * DAY
MONTH = YEAR / 12
SECONDS: dict[str, float] = {
    "nanosecond": 1e-9,
    "microsecond": 1e-6,
    "millisecond": 1e-3,
    "second": 1,
    "minute": MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": WEEK,
    "month": MONTH,
    "year": YEAR,
}
"""The length of each unit. A month and a year have their mean lengths."""


def _spelled(**abbreviations: str) -> dict[str, str]:
    """Each unit by its singular, its plural and these abbreviations."""
    return {
        spelling: unit
        for unit, short in abbreviations.items()
        for spelling in (unit, f"{unit}s", *short.split())
    }


UNITS = _spelled(
    nanosecond="ns",
    microsecond="us µs μs",
    millisecond="ms",
    second="s sec secs",
    minute="min mins",
    hour="h hr hrs",
    day="d",
    week="",
)
"""The units of fixed length, by each spelling that could not be another unit, such as metres."""
IN_DURATIONS = UNITS | {"m": "minute"}
"""The spellings in a column that is known to hold durations."""
TYPED = UNITS | _spelled(week="w ws", month="mo mos", year="y ys yr yrs")
"""The spellings in an option. "m" is none, since it could mean minutes or months."""
_PART = r"(\d+(?:\.\d+)?) ?([a-zµμ]+)[. ]*"


def seconds_in(text: str, spellings: Mapping[str, str], first: str = "hour") -> float:
    """The seconds in a span such as "90 min", "2h 15m", "PT2H" or "1:30"; NaN if it is none.

    `first` is the unit of the 1 in "1:30".
    """
    total = 0.0
    text = re.sub(r"^p|(?<=[pd])t(?=\d)", "", text.lower().replace(",", "."))
    if found := re.search(r"(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$", text):
        size = SECONDS["hour" if found[3] else first]
        total = size * (int(found[1]) + int(found[2]) / 60) + float(found[3] or 0)
        text = text[: found.start()]
    if not re.fullmatch(rf"(?:{_PART})*", text):
        return math.nan
    return total + sum(
        float(amount) * SECONDS.get(spellings.get(unit, ""), math.nan)
        for amount, unit in re.findall(_PART, text)
    )
