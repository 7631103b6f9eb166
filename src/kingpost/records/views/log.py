"""The `Log`: a history as the models of failures take it, with its signals binned on a grid."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files.cells import Categories
from kingpost.files.names import match
from kingpost.kernels.bins import MISSING, Binned
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.inputs import cell_notes, check_order
from kingpost.records.history import Records, as_history, has_schema, sources_of
from kingpost.records.ledger import Ledger
from kingpost.records.part import intervals_of
from kingpost.records.reading import Questions, Reading
from kingpost.records.schema import Schema
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
from kingpost.records.values import check_direction
from kingpost.records.views.layout import Layout
from kingpost.records.views.signals import read_signals
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.errors import InputError

HELD_ROWS = 3
"""For how many blank rows a signal's last state still counts as known."""

_OUTCOMES = "failure", "performance", "labels", "run_to_failure", "value"


@dataclass(frozen=True, eq=False, kw_only=True)
class Log(Bulk):
    """The input of failure models: binned signals and an outcome for each time row of each unit.

    It also keeps the start and end times of failures and causes, as they were recorded.
    """

    signals: Binned
    """A two-state signal has code 1 for its rarer state. A listed cause has 1 while it is active.
    """
    outcome: Array
    """(rows,) True where the system is down; or its performance, negated if less is better."""
    usable: Flags
    """(rows,) False where the unit was not observed, or the outcome is missing."""
    modes: Categories | None
    """(rows,) The failure mode, if there are several. Missing where two modes coincide."""
    grid: Grid
    finer: Grid | None
    """The usable rows of the default grid, if `--step` has made `grid` coarser than that."""
    clock: Clock
    time_unit: str
    """The unit in which results give lengths of time."""

    windows: Intervals
    """When each unit was observed."""
    failures: Intervals
    """The events that are failures."""
    costs: Floats | None
    """The cost of each failure, if a cost column is given. NaN where it is blank."""
    lasting: bool
    """Whether failures have durations. If not, they are point events and there is no downtime."""
    listed: Mapping[str, Intervals]
    """For each signal that is a cause from an event list, the exact intervals of its events."""
    stops: Mapping[str, Integers]
    """Each cause's places in `failures`, if the records state several causes. Else empty."""
    minor: tuple[str, ...]
    """Those of `stops` that cost too little to have a column in `signals`."""
    records: Mapping[str, tuple[Grid, Codes]]
    """For each resampled signal with few states: its original rows, and its code in each."""

    outcome_name: str
    unit_names: tuple[str, ...]
    failed_state: str | float | None
    """The signal value that means a failed component, if the user gave one."""
    reading: Reading
    set_aside: dict[str, str]
    """Inputs that cannot be signals, with the reason."""
    notes: tuple[str, ...]
    checksum: str
    settings: dict[str, Any]
    """The schema, as a result's provenance records it."""

    @cached_property
    def times(self) -> pd.Index:
        """Each row's start, as a date if possible or else a number. Untimed rows count from 1."""
        return self.clock.as_dates(self.grid.start)

    def failed_spells(self, column: int, codes: Collection[int]) -> tuple[Intervals, Intervals]:
        """The intervals in which signal `column` had one of `codes`, and those when it was known.

        They are at the signal's recorded times, not resampled. A state continues through blank
        rows, but counts as known only for the first `HELD_ROWS` of them.
        """
        if (name := self.signals.names[column]) in self.listed:
            events = self.listed[name]
            return events if 1 in codes else self.windows.without(events), self.windows
        grid, states = self.records.get(name) or (self.grid, self.signals.codes[column])
        failed = np.flatnonzero(np.any([states == code for code in codes], 0))
        blank = np.flatnonzero(states == MISSING) if MISSING not in codes else failed[:0]
        known = self.windows if grid is self.grid else self.windows.within(grid.extents())
        if len(blank):
            opens = grid.opens_run(blank)
            began, silences = blank[opens], grid.spells(blank, opens)
            continued = grid.follows[began] & np.isin(states[began - 1], list(codes))
            failed = np.union1d(failed, blank[continued[np.cumsum(opens) - 1]])
            lapses = silences.start + HELD_ROWS * grid.tick * grid.follows[began]
            known = known.without(replace(silences, start=lapses))
        return grid.spells(failed), known


def as_log(
    data: Records,
    *,
    lower_is_better: bool | None = None,
    spread: bool = False,
    most_stops: int | None = None,
    **keywords: Any,
) -> Log:
    """Read `data` with the keywords of `read_history`, put it on a time grid, and bin its signals.

    `lower_is_better` negates a continuous outcome. With `spread`, the binned columns stay on the
    workers of a Dask cluster. If each failure states its cause, only the `most_stops` causes that
    cost most get a column. Raises InputError if there is no usable outcome or signal.
    """
    if _rows_are_failures(data, keywords):
        keywords["counts_failures"] = True
    layout = Layout.of(as_history(data, keywords).ledger)
    ledger, schema, questions = layout.ledger, layout.ledger.schema, Questions()
    _check_outcome_is_named(schema, ledger.reading, lower_is_better)
    reading, notes, usable = ledger.reading, list(layout.notes), layout.usable
    failed = np.flatnonzero(ledger.events.failed)
    outcome: Array = layout.shows(failed)
    if schema.performance:
        reading = replace(reading, lower_is_better=bool(lower_is_better))
        with questions.gathering():
            outcome = _output(layout, lower_is_better, notes)
            usable = usable & ~np.isnan(outcome)
    with questions.gathering():
        _check_outcome(outcome[usable], ledger.outcome, bool(questions.open))
    stops, inputs = _stops(ledger), layout.inputs()
    ranked = [name for name in stops if name in inputs]
    minor = _by_cost(ranked, ledger)[most_stops:] if most_stops and len(ranked) > most_stops else []
    for name in minor:
        del inputs[name]
    signals = read_signals(inputs, layout.grid, questions, spread=spread)
    if not (reading.time or schema.independent_rows):
        for readings in dict.fromkeys(inputs.values()):
            names = [name for name in inputs if inputs[name] is readings]
            with questions.gathering():
                check_order(readings.table, names, signals.set_aside, readings.rows)
    questions.ask()
    if not signals.binned.names:
        reasons = "".join(f" {n!r}: {why}." for n, why in list(signals.set_aside.items())[:5])
        raise InputError(f"No column is left as a signal.{reasons}")

    causes = ledger.causes
    marks = ledger.checksum, fingerprint(ledger.outcome, np.where(usable, outcome, np.nan))
    return Log(
        signals=signals.binned,
        outcome=-outcome if lower_is_better else outcome,
        usable=usable,
        modes=_modes(layout),
        grid=layout.grid,
        finer=layout.finer(),
        clock=ledger.clock,
        time_unit=_time_unit(layout),
        windows=ledger.windows,
        failures=ledger.times[failed],
        costs=ledger.events.cost.to_numpy()[failed] if schema.cost else None,
        lasting=bool(schema.performance or ledger.times[failed].lengths.any()),
        listed={name: ledger.times[rows] for name, rows in causes.items()},
        stops=stops,
        minor=tuple(minor),
        records=signals.records,
        outcome_name=ledger.outcome,
        unit_names=tuple(ledger.fleet.names),
        failed_state=None if reading.is_list else schema.failed_state,
        reading=reading,
        set_aside=signals.set_aside | dict(ledger.set_aside),
        notes=(*notes, *signals.notes),
        checksum=checksum([*marks, fingerprint("time", layout.grid.start), *signals.marks]),
        settings=schema.settings(),
    )


def _rows_are_failures(data: Records, keywords: Mapping[str, Any]) -> bool:
    """Whether a fleet's table has nothing but a time and a unit, so that a row can only be one."""
    has_outcome = any(
        keywords.get(key) is not None and keywords[key] is not False for key in _OUTCOMES
    )
    if keywords.get("fleet") is None or has_outcome or has_schema(data):
        return False
    tables, schema = sources_of(data, keywords)
    named = {column for one in (schema.time or "", *schema.unit) for column in one.split(",")}
    return all(match(column, named) for table in tables for column in table.columns)


def _stops(ledger: Ledger) -> dict[str, Integers]:
    """By cause, the positions of its events among the failures, if those state several causes."""
    if not ledger.states_causes or ledger.schema.performance:
        return {}
    failed = ledger.events.failed.to_numpy()
    place = np.cumsum(failed) - 1
    stops = {name: place[rows[failed[rows]]] for name, rows in ledger.causes.items()}
    stops = {name: rows for name, rows in stops.items() if len(rows)}
    return stops if len(stops) > 1 else {}


def _by_cost(causes: list[str], ledger: Ledger) -> list[str]:
    """These causes, costliest first: by their failures' money, then by the downtime behind them.

    That is the whole of each outage that one opened, and the time by which one prolonged another.
    """
    failures = ledger.events[ledger.events.failed]
    times = intervals_of(failures)
    outages = times.merged()[np.cumsum(times.sweep()[0]) - 1]
    opens = times.start == outages.start
    failures = failures.assign(
        hours=np.where(opens, outages.lengths, times.added().lengths), opens=opens
    )
    totals = failures.groupby("cause", observed=True)[["cost", "hours", "opens"]].sum()
    totals = totals.rename(index=str).loc[causes]
    return list(totals.sort_values([*totals], ascending=False, kind="stable").index)


def _check_outcome_is_named(schema: Schema, reading: Reading, lower_is_better: bool | None) -> None:
    if not (schema.failure or schema.performance or reading.is_list):
        raise InputError(
            "Give either --failure, or --performance for a continuous output. If each row is a"
            " failure, give --shape=events."
        )
    if not schema.performance and lower_is_better is not None:
        raise InputError(
            "--lower-is-better goes with --performance. For a label, use --failed-when."
        )


def _time_unit(layout: Layout) -> str:
    """The unit in which results report durations. It never depends on `--step`."""
    if (rows := layout.ledger.rows) is None:
        return "hour" if layout.ledger.clock.length("hour") else "time unit"
    return (rows.step.reporting_unit or "time unit") if rows.step else "row"


def _modes(layout: Layout) -> Categories | None:
    """(rows,) Each row's failure mode, or None if the ledger has fewer than two modes."""
    if len(names := sorted(layout.ledger.modes)) < 2:
        return None
    count, codes = np.zeros((2, len(layout.grid)), np.int32)
    for code, name in enumerate(names):
        shown = layout.shows(layout.ledger.by_cause[name])
        count[shown] += 1
        codes[shown] = code
    return pd.Categorical.from_codes(np.where(count == 1, codes, -1), pd.Index(names))


def _output(layout: Layout, lower_is_better: bool | None, notes: list[str]) -> Floats:
    """(rows,) The performance column on the grid, with NaN where missing. Appends to `notes`."""
    name, grid = layout.ledger.outcome, layout.grid
    signal = layout.readings[name]
    values = signal.table.numbers(name)[signal.order]
    notes += cell_notes({name: signal.table.read(name)})
    if blank := np.isnan(values).sum():
        notes.append(f"{blank:,} row(s) with no value in {name!r} are not used.")
    if lower_is_better is None and np.isfinite(values).any():
        by_unit = np.split(values, np.flatnonzero(np.diff(signal.grid.unit)) + 1)
        check_direction(name, by_unit, np.nan, signal.lengths)
    if signal.grid is grid:
        return values
    return np.append(values, np.nan)[grid.shown_records(signal.grid)]


def _check_outcome(outcome: Array, name: str, in_doubt: bool) -> None:
    """Raise InputError if the outcome is empty or constant. Does nothing if `in_doubt`."""
    if in_doubt or (len(outcome) and (outcome != outcome[0]).any()):
        return
    if not len(outcome):
        raise InputError(f"No row is left with a value in {name!r}.")
    if outcome.dtype != bool:
        raise InputError(f"{name!r} never changes, so there is nothing to explain.")
    raise InputError(
        f"By {name!r}, {'every' if outcome[0] else 'no'} row is a failure, and both kinds are"
        " needed. Check --failed-when and any --step, or use a longer log."
    )
