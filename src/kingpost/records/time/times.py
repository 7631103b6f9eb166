"""A table's time: one column or several, of dates or of numbers."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.files import dates, languages
from kingpost.files.cells import CellError, is_marker, tidy
from kingpost.files.names import match, words
from kingpost.files.table import Table
from kingpost.records.time.zones import in_zone, with_offsets
from kingpost.runtime.arrays import Array, Floats, blocks
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import DAY

_PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_SAMPLE = 50
_DATED = words("date datetime epoch timestamp")
LASTING = words("days downtime duration elapsed hours hrs lasted length mins minutes seconds")
"""Words that mark a column as a length of time."""
_MIDNIGHT = r"(?i)[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?am)$"
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEARS = 1678, 2261  # that nanoseconds can count, and so that every library takes
_DRIFT = 10_000  # microseconds, from one row to the next


@dataclass(frozen=True, eq=False)
class Times:
    """A table's times, and the columns that they were read from."""

    name: str
    columns: list[str]
    index: pd.Index
    """Dates or numbers, NaT or NaN where the cell is empty."""
    notes: tuple[str, ...]


def time_columns(table: Table, name: str, option: str = "--time") -> list[str]:
    """The columns that `name` means: one, or several as in "Year,Month,Day".

    Raises InputError, which names `option`, if the table lacks any.
    """
    parts = [name] if match(str(name), table.columns) else re.split("[,+]", str(name))
    if not all(match(part, table.columns) for part in parts):  # A name may have a comma of its own.
        halves = ([name[: at.start()], name[at.end() :]] for at in re.finditer(",", str(name)))
        parts = next((pair for pair in halves if set(pair) <= table.loaders.keys()), parts)
    return [table.find(part, option) for part in parts]


def has_columns(table: Table, name: str) -> bool:
    """Whether the table has this column, or all those of a name like "Date,Time"."""
    with suppress(InputError):
        return bool(time_columns(table, name))
    return False


def read_times(
    table: Table,
    name: str,
    option: str = "--time",
    within: Array | int = 0,
    *,
    simultaneous: bool = False,
    placeholders: bool = False,
) -> Times:
    """Parse a column of dates or numeric times, or several that hold parts, as in "Date,Time".

    `within` has an id for each row's series, and `simultaneous` says whether rows of one series may
    share a time. Both serve to resolve the hour that repeats when daylight saving ends. Raises
    InputError if a cell cannot be parsed.
    """
    columns = time_columns(table, name, option)
    name, notes = ",".join(columns), list[str]()
    cells = table.loaders[name]() if len(columns) == 1 else _joined(table, columns)
    index: pd.Index
    with table.blaming(name):
        if cells.dtype.kind == "M":
            index = pd.DatetimeIndex(cells)
        elif len(columns) == 1 and not holds_dates(cells) and _holds_numbers(table, name):
            index = _of_numbers(table.numbers(name), name, notes)
        else:
            index = _of_text(cells, table, notes)
        if isinstance(index, pd.DatetimeIndex):
            index = index if placeholders else _without_placeholders(index)
            zone, index = table.options.get("time_zone"), _without_drift(index)
            index = in_zone(index, ZoneInfo(zone), within, simultaneous, notes) if zone else index
    return Times(name, columns, index, tuple(notes))


def find_stamps(table: Table, among: Sequence[str]) -> list[str]:
    """The names of the date columns in `among`, each with any time-of-day column: "Date,Time".

    Dates and times of day pair off in order. If they are not equally many, each time of day goes
    with the date before it.
    """
    cells = {name: table.loaders[name] for name in among if name not in table.numeric}
    dated = [name for name, load in cells.items() if holds_dates(load())]
    days = [name for name in dated if not any(map(_has_clock, _sample(cells[name]())))]
    clocks = [name for name in among if days and name not in days and _is_clock(table, name, days)]
    place = table.columns.index
    owners = (
        days
        if len(days) == len(clocks)
        else [
            max((day for day in days if place(day) < place(clock)), key=place, default=days[0])
            for clock in clocks
        ]
    )
    paired = [(day, f"{day},{clock}") for day, clock in zip(owners, clocks, strict=True)]
    return [
        stamp for day in dated for stamp in [both for one, both in paired if one == day] or [day]
    ]


def _is_clock(table: Table, name: str, days: list[str]) -> bool:
    """Whether a column holds times of day: like 08:30, or like 830 if named after a date column."""
    said = words(name)
    if said & {"time", "hour"} and any(
        said - {"time", "hour"} == words(day) - {"date"} for day in days
    ):
        texts = _sample(table.loaders[name]())
        if texts and all(re.fullmatch(r"[0-2]?\d?[0-5]?\d", text) for text in texts):
            return True
    return (
        name not in table.numeric
        and not said & LASTING
        and holds_clock_times(table.loaders[name]())
    )


def whole_stamp(table: Table, name: str, option: str) -> str:
    """Turn the column name "Date" or "Time" into "Date,Time" if they pair up; else keep it."""
    columns = time_columns(table, name, option)
    if len(columns) > 1 or _are_whole_stamps(table.loaders[columns[0]]()):
        return name
    stamps = find_stamps(table, table.columns)
    return next((stamp for stamp in stamps if columns[0] in time_columns(table, stamp)), name)


def _are_whole_stamps(cells: pd.Series) -> bool:
    return holds_dates(cells) and any(map(_has_clock, _sample(cells)))


def _has_clock(text: str) -> bool:
    return dates.is_date(text) and not dates.is_day(re.sub(_MIDNIGHT, "", text))


def holds_dates(cells: pd.Series, *, to_the_day: bool = False) -> bool:
    """Whether most of a sample of the cells are dates or, unless `to_the_day`, months."""
    if cells.dtype.kind in "Mbiuf":
        return bool(cells.dtype.kind == "M")
    texts = _sample(cells)
    found = sum(not text.isdigit() and dates.is_date(text, to_the_day=to_the_day) for text in texts)
    return found > len(texts) / 2 and not dates.are_codes(texts)


def holds_dated_numbers(table: Table, name: str) -> bool:
    """Whether a numeric column holds dates: like 20240131, or Unix times if its name says so."""
    cells, named = table.loaders[name](), bool(words(name) & _DATED) or words(name) == {"time"}
    first = tidy(cells[cells.notna().argmax()])
    with suppress(InputError):
        if len(table) > 1 and (named or (len(first) > 5 and dates.is_year(first[:4]))):
            found = _of_numbers(table.numbers(name), name, [])
            steps = np.diff(table.numbers(name))  # A measurement would go up as often as down.
            is_run = bool(abs(np.nansum(np.sign(steps))) > np.count_nonzero(steps) / 2)
            return isinstance(found, pd.DatetimeIndex) and is_run and (named or found.tz is None)
    return False


def holds_clock_times(cells: pd.Series) -> bool:
    """Whether most of a sample of the cells are times of day with no date."""
    texts = _sample(cells)
    return sum(map(dates.is_clock, texts)) > len(texts) / 2


def comparable(times: pd.Index, reference: pd.Index, what: str) -> pd.Index:
    """Convert times to the zone of `reference`. Raises InputError if they cannot be compared."""
    if isinstance(times, pd.DatetimeIndex) != isinstance(reference, pd.DatetimeIndex):
        raise InputError(f"Of {what} and the main table, one has dates for times and one numbers.")
    if not isinstance(times, pd.DatetimeIndex) or not isinstance(reference, pd.DatetimeIndex):
        return times
    if (times.tz is None) != (reference.tz is None):
        raise InputError(f"Of {what} and the main table, only one has a zone. Give --time-zone.")
    return times if times.tz is None else times.tz_convert(reference.tz)


def on_a_line(times: pd.Index) -> Array:
    """Times as plain numbers, for searching and comparing: microseconds, if they are dates."""
    if not isinstance(times, pd.DatetimeIndex):
        return np.asarray(times)
    return (times if times.unit == "us" else times.as_unit("us")).asi8  # That always copies.


def _sample(cells: pd.Series) -> list[str]:
    present = cells.dropna() if cells.hasnans else cells
    texts = map(tidy, present.iloc[:: 1 + len(present) // _SAMPLE])
    return [text for text in texts if not is_marker(text)]


def _holds_numbers(table: Table, name: str) -> bool:
    return table[name].dtype.kind in "biuf"


def _joined(table: Table, columns: list[str]) -> pd.Series:
    """Join columns such as year, month and day into one text for each row, ready to be parsed."""
    texts = [table.text(column).astype("string").str.removesuffix(".0") for column in columns]
    texts = [text.mask(text.isin([*filter(is_marker, text.dropna().unique())])) for text in texts]
    dated = holds_dates(texts[0], to_the_day=True) or "date" in words(columns[0])
    usual = [*(["date"] if dated else ["year", "month", "day"]), *_PARTS[-3:]]
    roles = [_role(*part) for part in zip(columns, texts, usual, strict=False)]
    parts = dict(zip(roles, texts, strict=False))
    if len(parts) < len(columns) or not parts.keys() & {"date", "year"}:
        raise InputError("--time: name the parts in order, as in Year,Month,Day or Date,Time.")
    if "year" in parts:
        parts["year"] = parts["year"].str.rstrip("年년")
    if "date" in parts:
        joined = parts["date"].str.replace(_MIDNIGHT, "", regex=True)
    elif period := next((part for part in ("quarter", "week") if part in parts), None):
        numbers = (
            _numbered(parts[period], languages.quarter_of) if period == "quarter" else parts[period]
        )
        joined = parts["year"] + period[0] + numbers.str.lstrip("QqWw0")
    else:
        month = (
            _numbered(parts["month"], languages.month_of).str.replace(
                r"^[Mm](\d)", r"\1", regex=True
            )
            if "month" in parts
            else "1"
        )
        joined = parts["year"] + "-" + month + "-" + parts.get("day", "1")
    if "hour" in parts and parts["hour"].str.fullmatch(r"\d{3,4}").any():  # 830 for 08:30
        parts["hour"] = (
            parts["hour"].str.zfill(4).str.replace(r"^(\d\d)(\d\d)$", r"\1:\2", regex=True)
        )
    # A spreadsheet may write 18:00 as 0.75 of a day. Beside 14.30, though, 0.30 is no such share.
    if "hour" in parts and not parts["hour"].str.fullmatch(r"[1-9]\d?\.\d+").any():
        shares = parts["hour"][parts["hour"].str.fullmatch(r"0\.\d+").fillna(False)]
        clocks = pd.to_datetime((shares.astype(float) * DAY).round(), unit="s").dt.strftime(
            "%H:%M:%S"
        )
        parts["hour"] = parts["hour"].mask(parts["hour"].index.isin(shares.index), clocks)
    for part, before in (("hour", " "), ("minute", ":"), ("second", ":")):
        if part in parts:
            joined += before + parts[part].str.zfill(2)
    return joined


def _role(name: str, texts: pd.Series, default: str) -> str:
    """Which part of a time a column holds, such as "month": by its cells, name or position."""
    if default == "date" or holds_clock_times(texts):
        return "date" if default == "date" else "hour"
    marked = (part for part in _PARTS[1:4] if texts.str.fullmatch(rf"(?i){part[0]}\d+").all())
    named = (part for part in _PARTS if part in words(name) or part == languages.unit_of(name))
    if default == "month" and all(map(languages.quarter_of, texts.dropna().unique())):
        return "quarter"
    return next(marked, next(named, default))


def _numbered(texts: pd.Series, number_of: Callable[[str], int | None]) -> pd.Series:
    """The texts, with a month's or a quarter's number in place of its name."""
    numbers = {text: str(number_of(text) or text) for text in texts.dropna().unique()}
    return texts.map(numbers).astype("string")


def _without_placeholders(index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The dates, with NaT for a database's placeholders, such as 9999-12-31 or 0001-01-01."""
    first, last = (getattr(time, "year", np.nan) for time in (index.min(), index.max()))
    if not (first < _YEARS[0] or last > _YEARS[1]):
        return index
    real = (index.year >= _YEARS[0]) & (index.year <= _YEARS[1])
    return pd.DatetimeIndex(index.where(real | (real.sum() == 0 and index.nunique() > 1)))


def _without_drift(index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Round times to whole minutes or seconds, if a spreadsheet's arithmetic drifted off."""
    known = index.dropna() if index.hasnans else index
    ticks, second = known.asi8, np.timedelta64(1, "s") // np.timedelta64(1, known.unit)
    if all(
        np.array_equal(ticks[rows] // second * second, ticks[rows]) for rows in blocks(len(ticks))
    ):
        return index
    line = np.sort(on_a_line(known))
    for unit in (60_000_000, 1_000_000):
        off = (line + unit // 2) % unit - unit // 2
        creeps = np.abs(np.diff(off, prepend=0)).max() <= _DRIFT or np.abs(off).max() <= _DRIFT
        if creeps and np.abs(off).max() < unit / 20 and np.ptp(line) > 2 * unit:
            every = (on_a_line(index) + unit // 2) % unit - unit // 2
            return pd.DatetimeIndex(index - pd.to_timedelta(every, "us"))
    return index


def may_be_serial_dates(numbers: Floats, least: float = 20_000) -> bool:
    """Whether numbers lie where a spreadsheet's day numbers do, from `least` to the year 2064."""
    return bool(len(numbers) and least < numbers.min() <= numbers.max() < 60_000)


def _of_numbers(numbers: Floats, name: str, notes: list[str]) -> pd.Index:
    """An index of dates if the numbers are like 20240131, 2019.10, Excel serials or Unix times.

    Otherwise it is an index of the numbers. Appends any assumption to `notes`.
    """
    known = numbers[~np.isnan(numbers)]
    low, high, whole = known.min(initial=np.inf), known.max(initial=0), not (known % 1).any()
    if whole and 0 < low <= high and (spelling := _COMPACT.get(len(f"{low:.0f}"))):
        texts = pd.Index(numbers).astype("Int64").astype("string")
        if all(dates.is_year(f"{end:.0f}"[:4]) for end in (low, high)):
            index = pd.to_datetime(texts, format=spelling, errors="coerce")
            if len(index.dropna()) == len(known):
                return index
    # 2019.10 is October, and 2019.4 the last quarter, unless rows lie in the rest of the year.
    for digits, count in ((100, 12), (10, 4)) if 1800 < low < high < 2200 else ():
        part = np.round(numbers % 1 * digits, 6)
        if np.isin(part[~np.isnan(part)], range(1, count + 1)).all() and np.nanstd(part):
            notes.append(f"The numbers in {name!r} are read as years with a month or a quarter.")
            months = pd.Series((part - 1) * 12 / count + 1)
            return pd.Index(pd.to_datetime({"year": numbers // 1, "month": months, "day": 1}))
    said = words(name)
    dated = said & {"date", "datetime", "timestamp"} or (said == {"time"} and not whole)
    if dated and may_be_serial_dates(known):
        notes.append(f"The numbers in {name!r} are read as a spreadsheet's dates.")
        return pd.to_datetime(np.round((numbers - 25_569) * 86_400), unit="s")
    for scale in (1, 1e3, 1e6, 1e9):
        if 6e8 * scale < low <= high < 4e9 * scale:
            notes.append(f"The numbers in {name!r} are read as Unix times, in UTC.")
            return pd.to_datetime(np.round(numbers * (1e6 / scale)), unit="us", utc=True)
    return pd.Index(
        numbers.astype(np.int64)
        if whole and len(known) == len(numbers) and np.abs(known).max(initial=0) < 2**63
        else numbers
    )


def _of_text(cells: pd.Series, table: Table, notes: list[str]) -> pd.DatetimeIndex:
    with suppress(pa.ArrowException):  # The quick way, for a column that a program wrote.
        return pd.DatetimeIndex(pa.array(cells, pa.string()).cast(pa.timestamp("us")).to_pandas())
    codes, values = pd.factorize(cells)
    texts = np.array([tidy(value) for value in values.tolist()], object)
    known = np.flatnonzero([not (is_marker(text) or text in table.missing) for text in texts])
    if not len(known):
        raise CellError(0, "the column holds no times.")
    try:
        index, offsets, note = dates.parse(list(texts[known]), table.options.get("day_first"))
        index = with_offsets(index, offsets)
    except CellError as error:
        problem, text = error.problem, texts[known[error.position]]
        if not dates.is_date(text) and re.fullmatch(r"[^']{1,60}", text):
            problem += f" If it stands for no time, give --missing='{text}'."
        raise CellError((codes == known[error.position]).argmax(), problem) from None
    notes += [note] if note else []
    return pd.DatetimeIndex(pd.Series(index, known).reindex(codes))
