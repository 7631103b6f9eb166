"""A first guess at which column is the time, and which tell units or events apart."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.names import match, words
from kingpost.files.table import Table
from kingpost.records.columns.bounds import find_bounds
from kingpost.records.columns.inputs import TIME_NAMES
from kingpost.records.columns.rows import read_series, separating_columns
from kingpost.records.time.times import (
    Times,
    find_stamps,
    holds_dated_numbers,
    on_a_line,
    read_times,
    time_columns,
)
from kingpost.runtime.errors import InputError

UNIT_WORDS = words(
    "asset device drive engine equipment host id line machine node pump serial server turbine unit"
    " vehicle"
)
_EVENT_WORDS = words("event hurricane incident storm")
_UNSURE = words("due est estimated eta etr expected planned scheduled updated")
_EVENT_STEPS = 5
_GLANCE = 10_000  # rows


def likely_bounds(table: Table) -> tuple[str, str] | None:
    """A start, and an end or a length: by their names, or as the only two actual times."""
    stamps, bounds = find_stamps(table, table.columns), None
    with suppress(InputError):
        bounds = find_bounds(table)
    if bounds is None and len(actual := [own for own in stamps if not words(own) & _UNSURE]) == 2:
        bounds = actual[0], actual[1]
    # A second date that is named as a start follows one of purchase.
    if bounds is None or bounds[0] == bounds[1] or "start" in words(bounds[1]):
        return None
    return bounds[::-1] if {*bounds} <= {*stamps} and _runs_backwards(table, *bounds) else bounds


def _runs_backwards(table: Table, start: str, end: str) -> bool:
    """Whether most ends come first, as when the power goes off and then on."""
    with suppress(InputError):
        glance = table.take(np.arange(min(len(table), _GLANCE)))
        first, second = (
            pd.to_datetime(read_times(glance, own).index, utc=True) for own in (start, end)
        )
        return bool(np.sum(second < first) > np.sum(second > first))
    return False


def likely_time(table: Table) -> str | None:
    if stamps := find_stamps(table, table.columns):
        bounds = likely_bounds(table)
        if bounds and bounds[0] in stamps and _varies_as_much(table, *bounds):
            return bounds[0]

        # An event may be named after the date on which it began. The time has more values.
        def variety(stamp: str) -> float:
            parts = {name: table.loaders[name]() for name in time_columns(table, stamp)}
            return len(pd.DataFrame(parts).drop_duplicates()) * (stamp == stamps[0] or 0.9)

        return max(stamps, key=variety) if len(stamps) > 1 else stamps[0]
    parts = [
        found
        for part in ("year", "quarter", "month", "day", "hour")
        if (found := match(part, table.columns))
    ]
    if len(parts) > 1 and parts[0].lower() == "year":
        return ",".join(parts)
    alike = [*filter(None, (match(name, table.columns) for name in (*TIME_NAMES, "cycle")))]
    # One that counts up comes first, since "t" may be a temperature.
    named = sorted(alike, key=lambda name: (_steps(table, name) > 0).mean() < 0.9)
    dated = filter(partial(holds_dated_numbers, table), table.columns)
    rising = (name for name in table.columns if "time" in words(name) and _rises(table, name))
    counting = (name for name in table.columns[1:2] if _restarts(table, name))
    return next(chain(named, dated, rising, counting), None)


def _varies_as_much(table: Table, start: str, end: str) -> bool:
    """Whether the start has values of its own, and is not the date that a curve is named after."""
    first, second = (
        table.loaders[time_columns(table, own)[-1]]().nunique() for own in (start, end)
    )
    return bool(3 * first >= second)


def _steps(table: Table, name: str) -> pd.Series:
    return pd.to_numeric(table.loaders[name]()[:_GLANCE].astype(object), errors="coerce").diff()[1:]


def _rises(table: Table, name: str) -> bool:
    steps = _steps(table, name)
    return bool((steps >= 0).all() and steps.any())


def _restarts(table: Table, name: str) -> bool:
    """Whether it counts up, and starts again whenever the first column changes."""
    steps, same = _steps(table, name), _steps(table, table.columns[0]) == 0
    return bool(1 - FEW < same.mean() < 1 and (steps[same] == 1).all())


def likely_series(table: Table, times: Times) -> list[str]:
    """The first one or two columns of names, if they tell apart the rows that share a time."""
    if not (at_first := times.index.duplicated().mean()):
        return []
    spare = [name for name in table.columns if name not in times.columns]
    names = [name for name in spare if name not in table.numeric or words(name) & UNIT_WORDS]
    if at_first < FEW:  # A few may be a change of the clocks, which no name should explain.
        names, spare = [name for name in names if words(name) & _EVENT_WORDS], []
    return separating_columns(
        table, dict.fromkeys(names + spare[:1]), np.zeros(len(table)), times.index
    )


def likely_events(table: Table, times: Times, series: Sequence[str]) -> list[str]:
    """A column of names that changes only across long gaps, as a storm's does in each county."""
    codes, line = read_series(table, series)[0], on_a_line(times.index)
    order = np.lexsort((line, codes))
    within = np.diff(codes[order]) == 0
    gaps = np.diff(line[order])[within]
    for name in table.columns:
        named = words(name) & _EVENT_WORDS or (series and name not in table.numeric)
        if named and name not in (*series, *times.columns):
            changes = np.diff(pd.factorize(table.text(name))[0][order])[within] != 0
            if changes.any() and gaps[changes].min() > _EVENT_STEPS * np.median(gaps):
                return [name]
    return []
