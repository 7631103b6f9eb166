"""A sample of a table's columns as arrays, and the combinations that may have a role."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from kingpost.files import cells, dates, languages
from kingpost.files.table import Table
from kingpost.records.time.times import holds_clock_times, holds_dates, on_a_line, read_times
from kingpost.runtime import spans
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError

KINDS = "number", "text", "date", "dated number", "clock", "span", "month", "quarter"
_TEXTS, _COMBINED = 12, 4
_STEADY = "size", "cost", "total", "baseline", "quantity"
_AMOUNTS = "performance", "age", *_STEADY
_RANGES = {"year": (1800, 2199), "month": (1, 12), "quarter": (1, 4), "week": (1, 53)}
_RANGES |= {"day": (1, 31), "hour": (0, 24)}


@dataclass(frozen=True, eq=False)
class Column:
    """One column, or several that act as one, as a date and a time of day do."""

    parts: tuple[str, ...]
    kind: str
    values: Floats
    """Numbers; days for dates, clock times and spans; or a number for each text. NaN is missing."""
    texts: Sequence[str] = ()
    """The commonest, if it holds text."""

    @cached_property
    def codes(self) -> Integers:
        """Equal cells share one, from 0 in order of appearance. Missing cells have one too."""
        return np.asarray(pd.factorize(self.values, use_na_sentinel=False)[0])

    @cached_property
    def known(self) -> Floats:
        return self.values[np.isfinite(self.values)]

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "dated number")

    def may_have(self, role: str) -> bool:
        """Whether its values could serve in a role at all, whatever its name."""
        if role in _AMOUNTS:
            return "number" in self.kind and (role in _STEADY or self.codes.max() > 0)
        if role in ("tag", "unit", "event", "failure"):
            return not (self.kind == "number" and (self.known % 1).any())
        return self.kind != "text" or role == "value"

    def may_be(self, part: str) -> bool:
        """Whether its values fit a part of a date, such as "month"."""
        (low, high), known = _RANGES[part], self.known
        if self.kind != "number" or len(known) < len(self.values) / 2:
            return self.kind == part
        return bool(low <= known.min() and known.max() <= high and not (known % 1).any())


def read_column(table: Table, name: str) -> Column:
    """A column of a sample. Cells that an analysis would ask about are only taken as missing."""
    stored = table.loaders[name]()
    if stored.dtype.kind == "m":
        return Column((name,), "span", stored.dt.total_seconds().to_numpy() / spans.DAY)
    if holds_dates(stored) and (days := _days(table, name)) is not None:
        return Column((name,), "date", days)
    with suppress(InputError):
        if (numbers := table.read(name, rare_words=True).values).dtype.kind in "biuf":
            values = np.where(np.isfinite(numbers), numbers, np.nan)
            if not np.isnan(values).all() and (days := _days(table, name)) is not None:
                return Column((name,), "dated number", days)
            return Column((name,), "number", values)
    text = table.text(name)
    commonest, codes = list(text.value_counts().index[:_TEXTS]), text.cat.codes.to_numpy()
    readers = {
        "number": lambda cell: cells.number(cell) or cells.number(cell, ","),
        "month": languages.month_of,
        "quarter": languages.quarter_of,
        "clock" if holds_clock_times(stored) else "span": _share_of_a_day,
    }
    for kind, read in readers.items():
        if np.isfinite(np.array(list(map(read, commonest)), float)).sum() > len(commonest) / 2:
            return Column(
                (name,), kind, np.array([*map(read, text.cat.categories), None], float)[codes]
            )
    return Column((name,), "text", np.where(codes < 0, np.nan, codes), commonest)


def _share_of_a_day(text: str) -> float:
    """A time of day such as "2:30 PM", or a span such as "90 min", in days."""
    days = spans.seconds_in(bare := text.lower().rstrip("apm "), {}) / spans.DAY
    if bare != text.lower() and np.isfinite(days) and bare:
        return days % 0.5 + 0.5 * ("p" in text.lower())
    return spans.seconds_in(text, spans.IN_DURATIONS) / spans.DAY


def _days(table: Table, name: str) -> Floats | None:
    """A column's times in days, whichever way round they can be read; or None."""
    if (stored := table.loaders[name]()).dtype.kind not in "Mbiuf" and holds_dates(stored):
        fit = [cell for cell in stored.dropna().unique() if dates.is_date(cells.tidy(cell))]
        table = table.assign(name, stored.where(stored.isin(fit)))
    for day_first in dict.fromkeys([table.options.get("day_first"), True, False]):
        options = table.options | {"day_first": day_first, "time_zone": None}
        with suppress(InputError):
            index = read_times(replace(table, options=options), name).index
            if not isinstance(index, pd.DatetimeIndex):
                return None
            return np.where(
                index.isna(), np.nan, on_a_line(index.tz_localize(None)) / 1e6 / spans.DAY
            )
    return None


def stamps(columns: Sequence[Column]) -> Iterator[Column]:
    """The times that are spread over several columns, such as Date,Time or Year,Month."""

    def some(part: str) -> list[Column]:
        return [one for one in columns if one.may_be(part) and np.ptp(one.known) + (part == "year")]

    def joined(values: Floats, *parts: Column) -> Column:
        return Column(tuple(name for one in parts for name in one.parts), "date", values)

    def after(earlier: Column, part: str) -> list[Column]:
        at = columns.index(earlier)
        return [
            one for one in some(part) if 0 < abs(columns.index(one) - at) <= 2 and one not in years
        ]

    years, days = some("year")[:2], [c for c in columns if c.is_dated and not (c.known % 1).any()]
    clocks = [one for one in columns if one.kind == "clock"][:_COMBINED]
    yield from (
        joined(day.values + c.values, day, c) for day, c in product(days[:_COMBINED], clocks)
    )
    for day in days[:1] * (not clocks):
        yield from (joined(day.values + c.values / 24, day, c) for c in after(day, "hour")[:1])
    for year, (part, count) in product(years, {"month": 12, "quarter": 4, "week": 53}.items()):
        for one in after(year, part):
            # Numbers that fit a shorter count are that: 1 to 4 is no month, and 1 to 12 no week.
            if one.kind == "number" and one.known.max() <= {12: 4, 53: 31}.get(count, 0):
                continue
            first = np.floor(
                (year.values - 1970 + (one.values - 1) / count) * spans.YEAR / spans.DAY
            )
            yield joined(first, year, one)
            for day in after(one, "day") if part == "month" else ():
                yield joined(first + day.values - 1, year, one, day)


def keys(columns: Sequence[Column], time: Column) -> Iterator[Column]:
    """Pairs and triples of columns that may together tell apart the series that share the times."""
    rows = len(time.values)
    spare = [c for c in columns if 0 < c.codes.max() < rows / 2 and not {*c.parts} & {*time.parts}]
    spare = [c for c in spare if c.kind == "text" or not (c.known % 1).any()]
    found, left = list[Column](), {c: repeats(time.codes, c.codes) for c in spare}

    def merit(one: Column) -> tuple[float, bool, int]:
        """The repeats left, plus a penalty per value: a reading tells rows apart too."""
        distinct = one.codes.max() + 1
        return round(left[one], 2) + 3 * distinct / rows, one.kind != "text", distinct

    best = sorted(spare, key=merit)[:2]
    for _ in range(2):
        grown = list[Column]()
        for one, other in product(best, sorted(spare, key=merit)[: 2 * _COMBINED]):
            values = (one.codes * (other.codes.max() + 1) + other.codes).astype(float)
            both = Column(
                one.parts + other.parts, "text", values, [*one.texts[:6], *other.texts[:6]]
            )
            is_new = all({*both.parts} != {*seen.parts} for seen in found + grown)
            if is_new and max(one.codes.max(), other.codes.max()) < both.codes.max() < rows / 2:
                left[both] = repeats(time.codes, both.codes)
                grown.append(both)
        found += (best := sorted(grown, key=merit)[:_COMBINED])
        best = [one for one in best[:1] if left[one]]
    yield from found


def repeats(time: Integers, key: Integers) -> float:
    """The share of rows that have the time and the key of an earlier one."""
    return 1 - len(pd.unique(time * (key.max() + 1) + key)) / len(time)
