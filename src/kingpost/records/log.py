"""A table as a log: signals, and an outcome for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.files.names import check_roles
from kingpost.files.sources import Source, open_table
from kingpost.files.table import Table, TableLike, as_table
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
    """Binned signals and an outcome, with rows sorted by unit and then by time."""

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
    planned: str | None
    """The column of planned outages, or a checksum of the rows that their table covers."""

    @property
    def times(self) -> pd.Index:
        """The rows' times or, if they have none, their numbers from 1."""
        return pd.RangeIndex(1, len(self.usable) + 1) if self.time is None else self.time


def as_log(
    data: TableLike,
    failure: str | None = None,
    performance: str | None = None,
    failed_when: str | float | None = None,
    time: str | None = None,
    unit: str | None = None,
    ignore: str | Sequence[str] = (),
    planned: Source | None = None,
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

    outcome: Array
    if failure is None:
        outcome = table.numbers(name)
        usable, notes = ~np.isnan(outcome), list[str]()
    else:
        outcome, usable, notes = read_failures(table, name, failed_when)
    outcome, usable = outcome[rows.order], usable[rows.order]
    if not usable.all():
        notes.append(f"{(~usable).sum():,} row(s) with no value in {name!r} are not used.")
    source = None
    if planned is not None:
        if flags:
            excused = read_flags(table, flags[0], "--planned")
        else:
            excused = in_intervals(
                table, open_table(planned), times.name if times else None, unit, "--planned"
            )
        excused = excused[rows.order]
        source = flags[0] if flags else checksum([fingerprint("planned", excused)])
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
        planned=source,
    )


def _check_outcome(outcome: Array, name: str) -> None:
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
    """The signals, and the other inputs with the reason for each. Adds to `marks` and `notes`."""
    codes = np.empty((len(inputs), len(rows.order)), np.uint8)
    in_order = np.array_equal(rows.order, np.arange(len(table)))

    def read(place: int) -> tuple[Bins, str, bool] | str:
        """A signal's bins, fingerprint, and whether categories got no code; or why it is none."""
        name, column = inputs[place], table[inputs[place]]
        if reason := why_not_an_input(name, column, rows):
            return reason
        column = column if in_order else column.take(rows.order)
        bins = Bins.learn(column)
        codes[place] = bins.encode(column)
        return bins, fingerprint(name, column), not bins.ordered and column.nunique() > len(bins)

    found = run_here(read, range(len(inputs)), label="Reading signals")
    signals, set_aside = dict[str, Bins](), dict[str, str]()
    for name, own, signal in zip(inputs, codes, found, strict=True):
        if isinstance(signal, str):
            set_aside[name] = signal
            continue
        codes[len(signals)] = own  # In place, since a copy of the whole may not fit in memory.
        signals[name], mark, lumped = signal
        marks.append(mark)
        notes += [
            f"Only the {MAX_CATEGORIES} commonest values of {name!r} are told apart."
        ] * lumped
    if not signals:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(set_aside.items())[:5])
        raise InputError(f"No column of {table.name} is left as a signal.{reasons}")
    return Binned(tuple(signals), tuple(signals.values()), codes[: len(signals)]), set_aside
