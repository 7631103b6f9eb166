"""A table as a log: signals, and an outcome for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.files.limits import FEW
from kingpost.files.names import match
from kingpost.files.sources import Source, open_table
from kingpost.files.table import Table, TableLike, as_table
from kingpost.kernels.bins import Binned
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.events.exact import Exact, evened
from kingpost.records.events.grid import Grid, States, Track, sum_by_row
from kingpost.records.inputs import cell_notes, check_order
from kingpost.records.joins import in_intervals
from kingpost.records.labels import check_uptime, read_flags, read_label, read_modes
from kingpost.records.reading import Questions, Reading
from kingpost.records.rows import Rows, read_rows, row_lengths, share_of_time
from kingpost.records.signals import read_signals
from kingpost.records.times import from_line, on_a_line
from kingpost.records.values import check_direction
from kingpost.records.wide import turned
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Log(Bulk):
    """Binned signals and an outcome, with rows sorted by unit and then by time."""

    signals: Binned
    """Of two states, the rarer has the code 1. Only an alarm's stay the numbers 0 and 1."""
    reading: Reading
    outcome: Array
    """(rows,) True where the system is down; or its performance, negated if less is better."""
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
    exact: Exact | None = None
    """If the rows are a grid that was laid over other times, those times."""
    modes: pd.Categorical | None = None
    """(rows,) The kind of failure, if there are several. Blank where two come at once."""
    costs: Floats | None = None
    """(rows,) What was spent on a failure in each row, if a column says. NaN where it is blank."""

    @property
    def outcome_name(self) -> str:
        return str(self.reading.column)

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
    *,
    lower_is_better: bool | None = None,
    independent_rows: bool = False,
    cost: str | None = None,
    spread: bool = False,
) -> Log:
    """Check a frame or a `Table`, and bin its signals column by column.

    `planned` is the name of a yes-or-no column, or a frame or `Path` of start and end times.
    `spread` lets a cluster's workers keep the signals, for a caller that goes column by column.
    """
    table = as_table(data)
    if (failure is None) == (performance is None):
        raise InputError("Give either --failure, or --performance for a continuous output.")
    if failure is None and failed_when is not None:
        raise InputError("--failed-when goes with --failure, not with --performance.")
    if performance is None and lower_is_better is not None:
        raise InputError(
            "--lower-is-better goes with --performance. For a label, use --failed-when."
        )
    table, time = turned(table, failure or performance, time)
    option = "--performance" if failure is None else "--failure"
    name = table.find(str(performance if failure is None else failure), option)
    units = table.find_all([unit] if unit else [], "--unit")
    flags = [table.find(planned, "--planned")] if isinstance(planned, str) else []
    spent = table.find_all(cost, "--cost")
    roles = {option: [name], "--unit": units, "--planned": flags, "--cost": spent}
    questions, modes = Questions(), None
    rows, times, inputs = read_rows(table, time, roles, ignore, questions)
    unordered = not (time or independent_rows or questions.open)
    reading = Reading(
        times.name if times else None, "separate trials" if independent_rows else rows.came, name
    )
    lengths = None if independent_rows else row_lengths(rows)
    notes, source, excused = [*table.notes, *rows.notes], None, np.zeros(len(rows.order), bool)
    if planned is not None and not questions.open:
        with questions.gathering():
            excused = _planned(table, planned, reading.time, unit, notes)[rows.order]
        source = flags[0] if flags else checksum([fingerprint("planned", excused)])
        notes.append(f"{excused.sum():,} row(s) in planned outages are not used.")
    with questions.gathering():
        if failure is None:
            reading = replace(reading, lower_is_better=bool(lower_is_better))
            outcome, known = _output(table, name, rows, lower_is_better, notes)
        else:
            label = read_label(table, name, failed_when)
            reading = replace(reading, failed_when=label.failed_when)
            outcome, known = label.failed[rows.order], label.known[rows.order]
            modes = pd.Categorical(read_modes(table, name, label))[rows.order]
        usable = known & ~excused
        _check_outcome(outcome[usable], name)
        if not independent_rows:
            _check_gaps(known, name)
        if failure is not None:
            check_uptime(label, name, share_of_time(outcome, usable, lengths))
    signals = read_signals(table, inputs, rows, lengths, questions, spread=spread)
    if unordered:
        with questions.gathering():
            check_order(table, inputs, signals.set_aside, rows)
    questions.ask()
    if not signals.binned.names:
        reasons = "".join(f" {n!r}: {why}." for n, why in list(signals.set_aside.items())[:5])
        raise InputError(f"No column of {table.name} is left as a signal.{reasons}")

    if not known.all():
        notes.append(f"{(~known).sum():,} row(s) with no value in {name!r} are not used.")
    marks = [
        fingerprint(name, np.where(usable, outcome, np.nan)),
        fingerprint("unit", rows.series),
        *(fingerprint(own, table.numbers(own)[rows.order]) for own in spent),
        fingerprint("time", np.empty(0) if rows.time is None else on_a_line(rows.time)),
    ]
    log = Log(
        signals=signals.binned,
        reading=reading,
        outcome=-outcome if lower_is_better else outcome,
        usable=usable,
        time=rows.time,
        unit=rows.series,
        unit_names=tuple("".join(key) for key in rows.keys),
        set_aside=signals.set_aside
        | dict.fromkeys(times.columns if times and not time else [], "dates, taken as the time"),
        notes=(*notes, *signals.notes),
        checksum=checksum(marks + signals.marks),
        planned=source,
        modes=modes if modes is not None and len(modes.categories) > 1 else None,
        costs=table.numbers(spent[0])[rows.order] if spent else None,
    )
    if failure is None or independent_rows or rows.time is None:
        return log
    if (
        isinstance(table, States)
        and table.grid
        and np.array_equal(rows.order, np.arange(len(table)))
    ):
        exact = Exact(table.grid, table.tracks, None, table.stops if len(table.stops) > 1 else {})
        if origin := table.origin:
            reading = replace(reading, time=origin.time, events=origin.events)
            if match(name, [origin.column or "failure"]):
                reading = replace(reading, failed_when=origin.failed_when)
            log = replace(log, reading=reading)
        failures = table.text(name)[outcome].unique() if name in table.tracks else ()
        if len(table.modes) > 1:
            log = replace(log, modes=_modes_shown(table.grid, table.modes))
        return replace(log, exact=replace(exact, outages=exact.spells(name, list(failures))))
    return _on_a_grid(log, rows.time)


def _modes_shown(grid: Grid, modes: Mapping[str, Track]) -> pd.Categorical:
    """(rows,) The one mode that each row of a grid shows."""
    count, codes = np.zeros((2, len(grid)), np.int32)
    for code, track in enumerate(modes.values()):
        shown = grid.shows(grid.spells(track, np.ones(len(track.start), bool)))
        count[shown] += 1
        codes[shown] = code
    return pd.Categorical(
        pd.Series(list(modes), dtype="category").reindex(np.where(count == 1, codes, -1))
    )


def _on_a_grid(log: Log, time: pd.Index) -> Log:
    """The log with even rows, if it is one of states and they were not."""
    dated = isinstance(time, pd.DatetimeIndex)
    even = evened(log.signals, log.outcome, log.usable, log.unit, on_a_line(time) * 1.0, dated)
    if even is None:
        return log
    return replace(
        log,
        signals=even.signals,
        outcome=log.outcome[even.rows],
        usable=log.usable[even.rows],
        time=from_line(even.exact.grid.line, time),
        unit=log.unit[even.rows],
        exact=even.exact,
        modes=None if log.modes is None else log.modes[even.rows],
        costs=None if log.costs is None else _moved(log.costs, even.rows),
        notes=(*log.notes, "The rows are uneven, so each is taken to hold until the next."),
    )


def _moved(amounts: Floats, shown: Integers) -> Floats:
    """Rows' amounts, each in the first row of a grid that has `shown` it or a later one."""
    places = np.searchsorted(np.maximum.accumulate(shown), np.arange(len(amounts)))
    return sum_by_row(amounts, places, len(shown))


def _planned(
    table: Table, planned: Source, time: str | None, unit: str | None, notes: list[str]
) -> Flags:
    """The table's rows that lie in planned outages. Adds to `notes`."""
    if isinstance(planned, str):
        return read_flags(table, table.find(planned, "--planned"), "--planned")
    inside, remarks = in_intervals(table, open_table(planned), time, unit, "--planned")
    notes += remarks
    return inside


def _output(
    table: Table, name: str, rows: Rows, lower_is_better: bool | None, notes: list[str]
) -> tuple[Array, Flags]:
    """A continuous output, and the rows in which it is known. Adds to `notes`."""
    values = table.numbers(name)[rows.order]
    notes += cell_notes({name: table.read(name)})
    if lower_is_better is None and np.isfinite(values).any():
        check_direction(
            name,
            np.split(values, np.flatnonzero(np.diff(rows.series)) + 1),
            np.nan,
            row_lengths(rows),
        )
    return values, ~np.isnan(values)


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


def _check_gaps(known: Flags, name: str) -> None:
    """Refuse an outcome that is known only in a few lone rows, as in a record of changes."""
    if known.mean() < FEW and np.sum(known[1:] & known[:-1]) < known.sum() / 2:
        raise InputError(
            f"Only {known.sum():,} of {len(known):,} rows have a value in {name!r}. If each holds"
            " until the next, fill them down, or give the failures as intervals in --labels."
        )
