"""A table as a log: signals, and an outcome for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.files.names import check_roles
from kingpost.files.sources import open_table
from kingpost.files.table import Table, as_table
from kingpost.kernels.bins import MAX_CATEGORIES, Binned, Bins
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.inputs import why_not_an_input
from kingpost.records.joins import in_intervals
from kingpost.records.labels import read_failures, read_flags
from kingpost.records.rows import Rows, arrange, find_times, read_series
from kingpost.records.times import on_a_line
from kingpost.runtime.arrays import Array, Flags
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here


@dataclass(frozen=True, eq=False)
class Log(Bulk):
    """Rows are sorted by unit, then by time."""

    signals: Binned
    outcome_name: str
    outcome: Array
    """(rows,) True where the system is down; or its performance, as floats."""
    usable: Flags
    """(rows,) False in planned outages, and where the outcome is missing."""
    time: pd.Index | None
    """Dates or numbers. Gaps are left as they are."""
    unit: NDArray[np.int32]
    """(rows,) index into `unit_names`."""
    unit_names: tuple[str, ...]
    set_aside: dict[str, str]
    """Inputs that cannot be signals, with the reason."""
    notes: tuple[str, ...]
    checksum: str

    @property
    def times(self) -> pd.Index:
        """The rows' times or, if they have none, their numbers from 1."""
        return pd.RangeIndex(1, len(self.usable) + 1) if self.time is None else self.time


class _Signal(NamedTuple):
    place: int
    """Among the inputs."""
    bins: Bins
    fingerprint: str
    lumped: bool
    """Whether its rarest categories got no code."""


def as_log(
    data: Any,
    *,
    failure: str | None = None,
    performance: str | None = None,
    failed_when: str | None = None,
    time: str | None = None,
    unit: str | None = None,
    ignore: Sequence[str] = (),
    planned: Any = None,
) -> Log:
    """Check a frame or a `Table`, and bin its signals column by column.

    `planned` is the name of a yes-or-no column, or a frame or `Path` of start and end times.
    """
    table = as_table(data)
    if (failure is None) == (performance is None):
        raise InputError("Give either --failure, or --performance for a continuous output.")
    if failure is None and failed_when is not None:
        raise InputError("--failed-when goes with --failure, not with --performance.")
    option = "--performance" if failure is None else "--failure"
    name = table.find(str(performance if failure is None else failure), option)
    units = table.find_all([unit] if unit else [], "--unit")
    flags = [table.find(planned, "--planned")] if isinstance(planned, str) else []
    left_out = {name, *units, *flags, *table.find_all(ignore, "--ignore")}
    series = read_series(table, units)
    times = find_times(table, time, left_out, series[0])
    timed = times.columns if times else []
    check_roles({option: [name], "--time": timed, "--unit": units, "--planned": flags})
    inputs = [column for column in table.columns if column not in left_out and column not in timed]
    rows = arrange(table.select([name, *inputs]), times, series, "--unit")

    outcome, usable, notes = _outcome(table, name, failure is not None, failed_when)
    outcome, usable = outcome[rows.order], usable[rows.order]
    if not usable.all():
        notes.append(f"{(~usable).sum():,} row(s) with no value in {name!r} are not used.")
    if planned is not None:
        excused = _planned(table, flags, planned, times and times.name, unit)[rows.order]
        usable &= ~excused
        notes.append(f"{excused.sum():,} row(s) in planned outages are not used.")
    _check_outcome(outcome[usable], name)

    marks = [
        fingerprint(name, np.where(usable, outcome, np.nan)),
        fingerprint("unit", rows.series),
        fingerprint("time", np.empty(0) if rows.time is None else on_a_line(rows.time)),
    ]
    signals, set_aside = _signals(table, inputs, rows, marks, notes)
    if time is None:
        set_aside |= dict.fromkeys(timed, "dates, taken as the time")
    return Log(
        signals=signals,
        outcome_name=name,
        outcome=outcome,
        usable=usable,
        time=rows.time,
        unit=rows.series,
        unit_names=tuple("".join(key) for key in rows.keys),
        set_aside=set_aside,
        notes=(*table.notes, *rows.notes, *notes),
        checksum=checksum(marks),
    )


def _outcome(
    table: Table, name: str, labelled: bool, failed_when: str | None
) -> tuple[Any, Any, list[str]]:
    if labelled:
        return read_failures(table, name, failed_when)
    values = table.numbers(name)
    return values, ~np.isnan(values), []


def _planned(table: Table, flags: list[str], planned: Any, time: Any, unit: str | None) -> Any:
    if flags:
        return read_flags(table, flags[0], "--planned")
    intervals = open_table(planned) if isinstance(planned, PathLike) else as_table(planned)
    return in_intervals(table, intervals, time, unit, "--planned")


def _check_outcome(outcome: Any, name: str) -> None:
    if not len(outcome):
        raise InputError(f"No row is left with a value in {name!r}.")
    if (outcome != outcome[0]).any():
        return
    if outcome.dtype != bool:
        raise InputError(f"{name!r} never changes, so there is nothing to explain.")
    raise InputError(
        f"By {name!r}, {'every' if outcome[0] else 'no'} row is a failure, and both kinds are"
        " needed. Check --failed-when, or use a longer log."
    )


def _signals(
    table: Table, inputs: list[str], rows: Rows, marks: list[str], notes: list[str]
) -> tuple[Binned, dict[str, str]]:
    codes = np.empty((len(inputs), len(rows.order)), np.uint8)
    in_order = np.array_equal(rows.order, np.arange(len(table)))

    def read(place: int) -> _Signal | str:
        """A signal, or the reason why the column is none."""
        name = inputs[place]
        column = table[name]
        if reason := why_not_an_input(name, column, rows):
            return reason
        column = column if in_order else column.take(rows.order)
        bins = Bins.learn(column)
        codes[place] = bins.encode(column)
        lumped = not bins.ordered and column.nunique() > MAX_CATEGORIES
        return _Signal(place, bins, fingerprint(name, column), lumped)

    found = dict(
        zip(inputs, run_here(read, range(len(inputs)), label="Reading signals"), strict=True)
    )
    set_aside = {name: why for name, why in found.items() if isinstance(why, str)}
    signals = {name: signal for name, signal in found.items() if isinstance(signal, _Signal)}
    if not signals:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(set_aside.items())[:5])
        raise InputError(f"No column of {table.name} is left as a signal.{reasons}")
    for place, (name, signal) in enumerate(signals.items()):
        if place < signal.place:  # In place, since a copy of the whole may not fit in memory.
            codes[place] = codes[signal.place]
        marks.append(signal.fingerprint)
        if signal.lumped:
            notes.append(f"Only the {MAX_CATEGORIES} commonest values of {name!r} are told apart.")
    bins = tuple(signal.bins for signal in signals.values())
    return Binned(tuple(signals), bins, codes[: len(signals)]), set_aside
