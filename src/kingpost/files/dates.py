"""Dates and times, however people spell them."""

import datetime as dt
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kingpost.files.cells import CellError
from kingpost.runtime.arrays import Floats

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_Y, _M, _D = r"(?P<y>[12]\d{3})", rf"(?P<m>{_MONTH})\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YY, _GAP = r"(?P<y>[12]\d{3}|\d\d)", r"[-/., ]+"
_DAYS = [
    rf"{_Y}[-/.](?P<m>\d\d?)[-/.]{_D}",
    rf"{_Y}(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d)",
    rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]{_YY}",
    rf"{_D}[-/. ]*{_M}[-/., ]*{_YY}",
    rf"{_M}{_GAP}{_D}{_GAP}{_YY}",
    rf"{_Y}{_GAP}{_M}{_GAP}{_D}",
]
_PERIODS = [
    rf"{_Y}(?:[-/]|[- ]?m)(?P<m>0?[1-9]|1[0-2])",
    rf"{_Y}(?P<m>0[1-9]|1[0-2])",
    rf"(?P<m>0?[1-9]|1[0-2])[-/]{_Y}",
    rf"{_M}{_GAP}{_YY}",
    rf"{_Y}{_GAP}{_M}",
    rf"{_Y}[- :]?q(?P<q>[1-4])",
    rf"q(?P<q>[1-4])[- /]?{_Y}",
    rf"{_Y}[- ]?w(?P<w>\d\d?)",
]
_SPELLINGS = [re.compile(spelling) for spelling in _DAYS + _PERIODS]
_PARTS = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>.*?)"
    r"(?:(?:,? |t|_)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r" ?(?P<half>am|pm)? ?(?P<offset>z|utc|gmt|[-+][01]\d(?::?[0-5]\d)?)?)?$"
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?", re.IGNORECASE)
_CENTURY_TURNS = 50
_CLEARLY = 8


def is_date(text: str, *, to_the_day: bool = False) -> bool:
    parts = re.match(_PARTS, text.lower()) if len(text) < 80 else None
    spellings = _SPELLINGS[: len(_DAYS)] if to_the_day else _SPELLINGS
    return any(
        spelling.fullmatch(date)
        for date in ((parts["date"], text.lower()) if parts else ())
        for spelling in spellings
    )


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def month_number(text: str) -> int:
    return int(text) if text.isdigit() else [name[:3] for name in _MONTHS].index(text[:3]) + 1


def parse(texts: list[str], day_first: bool | None) -> tuple[pd.DatetimeIndex, Any, str | None]:
    """Times by the local clock, their offsets from UTC (NaT if none), and what was inferred."""
    lowered = pc.utf8_lower(pa.array(texts, pa.string()))
    parts = pc.extract_regex(lowered, _PARTS)
    # In "Jan 20" and "31 Jan 24" the last number is not an hour.
    whole = pc.match_substring_regex(lowered, rf"^(\d\d? )?({_MONTH}),? (\d\d?,? )?\d\d$")
    parts = pc.if_else(whole, pa.scalar(dict.fromkeys(parts.type.names, ""), parts.type), parts)
    codes, days = pd.factorize(pc.if_else(whole, lowered, parts.field("date")).to_pandas())
    try:
        dates, note = _dates(list(days), day_first)
    except CellError as error:
        first = (codes == error.position).argmax()
        raise CellError(first, f"{texts[first][:60]!r} {error.problem}") from None
    hour, minute, second = (_numbers(parts.field(name)) for name in ("hour", "minute", "second"))
    half = parts.field("half").to_numpy(zero_copy_only=False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    seconds = hour * 3600 + minute * 60 + second
    if (wrong := (seconds > 86_400) | (minute > 59) | (second >= 61)).any():
        raise CellError(wrong.argmax(), f"{texts[wrong.argmax()]!r} is not a time. Correct it.")
    local = pd.DatetimeIndex(dates[codes].astype("M8[us]") + np.round(seconds * 1e6).astype(int))
    codes, offsets = pd.factorize(parts.field("offset").to_pandas())
    return local, pd.to_timedelta([_offset(text) for text in offsets], unit="min")[codes], note


def _numbers(texts: Any) -> Floats:
    texts = pc.if_else(pc.equal(texts, ""), "0", pc.replace_substring(texts, ",", "."))
    return np.asarray(texts.cast(pa.float64()))


def _offset(text: str) -> float:
    if not text or text.isalpha():
        return 0 if text else np.nan
    digits = text[1:].replace(":", "").ljust(4, "0")
    return int(f"{text[0]}1") * (int(digits[:2]) * 60 + int(digits[2:]))


def _dates(texts: list[str], day_first: bool | None) -> tuple[NDArray[np.datetime64], str | None]:
    fields = [_fields(text, position) for position, text in enumerate(texts)]
    short = {int(found["y"]) for found in fields if len(found["y"]) == 2}
    if {_CENTURY_TURNS - 1, _CENTURY_TURNS} <= short:
        raise CellError(
            0, "and the other dates do not show their century. Write the years in full."
        )
    open_ones = [position for position, found in enumerate(fields) if "a" in found]
    orders = ["day", "month"] if day_first is None else ["day" if day_first else "month"]
    readings = {order: _read(fields, order) for order in (orders if open_ones else orders[:1])}
    valid = {order: dates for order, dates in readings.items() if not np.isnat(dates).any()}
    if not valid:
        wrong = min((np.isnat(dates) for dates in readings.values()), key=np.sum)
        raise CellError(wrong.argmax(), "is not a date in the order of the others. Correct it.")
    order, dates = min(valid.items(), key=lambda reading: _unevenness(reading[1]))
    if not open_ones:
        return dates, None
    # Read from the wrong end, a run of days becomes a run of years.
    if day_first is None and short and np.ptp(_read(fields, "year")) * _CLEARLY < np.ptp(dates):
        problem = (
            "may have its year first. Write years in full, or give --day-first or --month-first."
        )
        raise CellError(open_ones[0], problem)
    if _clearly_better(_read(fields, order, swap_others=True), dates):
        raise CellError(
            open_ones[0],
            "is spelled unlike other dates, which seem to have day and month exchanged, as a"
            " spreadsheet set for another country does. Export the file again.",
        )
    rivals = [other for other in valid.values() if (other != dates).any()]
    if rivals and not _clearly_better(dates, rivals[0]):
        raise CellError(
            (rivals[0] != dates).argmax(),
            "may have its day or its month first. Give --day-first or --month-first.",
        )
    return (
        dates,
        f"Dates are read {order} first, which alone spaces them evenly." if rivals else None,
    )


def _fields(text: str, position: int) -> dict[str, str]:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            return found.groupdict()
    raise CellError(position, "is not a date. Write it like 2024-01-31 14:00, or remove the row.")


def _read(fields: list[dict[str, str]], first: str, swap_others: bool = False) -> Any:
    return np.array([_date(found, first, swap_others) for found in fields], "M8[D]")


def _date(found: dict[str, str], first: str, swap_others: bool) -> dt.date | None:
    if "a" in found:
        a, b, c = found["a"], found["b"], found["y"]
        y, m, d = {"day": (c, b, a), "month": (c, a, b), "year": (a, b, c)}[first]
    else:
        y, m, d = (
            found["y"],
            found.get("m", str(3 * int(found.get("q", 1)) - 2)),
            found.get("d", "1"),
        )
        m, d = (d, m) if swap_others and m.isdigit() else (m, d)
    year = int(y) if len(y) > 2 else int(y) + (2000 if int(y) < _CENTURY_TURNS else 1900)
    try:
        if "w" in found:
            return dt.date.fromisocalendar(year, int(found["w"]), 1)
        return dt.date(year, month_number(m), int(d))
    except ValueError:
        return None


def _unevenness(dates: NDArray[np.datetime64]) -> float:
    """The longest gap over the usual one."""
    gaps = np.diff(np.unique(dates)).astype(float)
    return float(gaps.max() / np.median(gaps)) if len(gaps) else 1.0


def _clearly_better(dates: NDArray[np.datetime64], rival: NDArray[np.datetime64]) -> bool:
    if np.isnat(dates).any() or len(np.unique(dates)) < 6:
        return False
    return _unevenness(dates) <= 3 and _unevenness(dates) * _CLEARLY < _unevenness(rival)
