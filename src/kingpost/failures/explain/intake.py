"""From a user's files and options to the numbers that the model takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.explain.links import Graph, among, owners_by_prefix, read_graph
from kingpost.failures.explain.lists import Past, lists_changes, read_changes, read_past
from kingpost.failures.explain.system import LEAST_NORMAL, System
from kingpost.failures.hazard.components import find_owners
from kingpost.files import cells
from kingpost.files.names import as_list, finder, listing
from kingpost.files.servers import fetched
from kingpost.files.sources import Source, open_beside
from kingpost.files.table import Table
from kingpost.records.columns.lookups import read_grouping
from kingpost.records.history import Records, sources_of
from kingpost.records.schema import read_options
from kingpost.records.time.calendar import Time
from kingpost.records.views.traces import Trace, Traces, read_traces
from kingpost.runtime.arrays import Floats, Singles, covered
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import format_cell
from kingpost.runtime.text import counted, in_words

_MOST_CELLS, _FEWEST_ROWS = 2_000_000, 1000  # of normal running. More cells add only time.


@dataclass(frozen=True, eq=False)
class Intake:
    """A `System`, with the names and times that its numbers stand for."""

    system: System
    traces: Traces
    names: list[str]
    signals: list[Trace]
    """The log's, and then one for each component's listed changes."""
    components: list[str]
    line: Floats
    """(rows,) The time of each row of the system."""
    log_rows: slice
    """Those of `traces` that the system has."""
    graph: Graph | None
    grouping: Mapping[str, str] | str | None
    past: Past | None
    notes: list[str]

    @cached_property
    def step(self) -> float:
        """The usual time from one row to the next."""
        return float(np.median(np.diff(self.line)))

    def recorded(self, signal: int, row: int) -> float:
        """The time of the record behind a signal's value in a row of the log."""
        written = self.signals[signal].written
        if written is None or not self.system.earliness[signal, row]:
            return float(self.line[row])
        return float(written[self.log_rows][row - self.system.first])


def take_in(
    data: Records,
    *,
    at: Time | None,
    until: Time | None,
    normal: Records | None,
    symptom: str | Sequence[str],
    graph: Source | None,
    components: Mapping[str, str] | Source | None,
    past: Source | None,
    changes: Source | None,
    keywords: Mapping[str, Any],
) -> Intake:
    """Read the arguments of `explain_incident`. Raises InputError if they do not fit together."""
    if use := as_list(keywords.get("use")):
        keywords = {**keywords, "use": use + as_list(symptom)}
    if keywords.get("step") and not keywords.get("promql"):
        raise InputError("For `explain`, --step goes with --promql.")
    options, data = read_options(keywords), fetched(data, {**keywords, "until": until})
    keywords = {**keywords, "step": None}
    data, lists = _without_lists(data, keywords)
    lists += [] if changes is None else [open_beside(changes, options)]
    traces, grouping = read_traces(data, normal, keywords), read_grouping(components, options)
    links = None if graph is None else read_graph(open_beside(graph, options))
    signals, owners, notes = _with_changes(traces, lists, grouping, links)
    symptoms = traces.find(symptom, "--symptom")
    if len(symptoms) == len(signals):
        raise InputError("Every signal is a symptom, so none is left to suspect.")

    noticed, stop = _find_rows(traces, at, until)
    most = max(_MOST_CELLS // len(signals), _FEWEST_ROWS)
    middle = stop - min(most, stop) if noticed is None else noticed
    log_rows = slice(max(middle - most, 0), min(middle + most, stop))
    first = min(len(traces.normal_line), most)
    if log_rows.stop < stop or (log_rows.start and noticed is None):
        span = map(format_cell, traces.clock.times(traces.line[log_rows][[0, -1]]))
        notes.append(
            f"The log is long, so only the rows between {in_words(span)} are searched. "
            "For others, give another --at."
        )
    lead = (stop - log_rows.start) // 2 if noticed is None else noticed - log_rows.start
    line = np.r_[traces.normal_line[-most:], traces.line[log_rows]]
    earlier = None if past is None else read_past(open_beside(past, options), traces, line, first)
    component, names = pd.factorize(pd.Index(owners))
    system = System(
        values=np.array([_joined(trace, first, log_rows, lead) for trace in signals.values()]),
        earliness=np.array(
            [_earliness(trace, line, first, log_rows) for trace in signals.values()]
        ),
        is_state=np.array([trace.states is not None for trace in signals.values()]),
        is_symptom=np.isin(list(signals), symptoms),
        is_listed=np.arange(len(signals)) >= len(traces.signals),
        component=component,
        links=None if links is None else among(links, list(names)),
        seconds=_local_seconds(traces, line),
        first=first,
        at=None if noticed is None else first + lead,
        is_over=until is not None and log_rows.stop == stop,
        in_past=covered(earlier.rows[0], earlier.rows[1], len(line))
        if earlier
        else np.zeros(len(line), bool),
    )
    _check_normal(system)
    return Intake(
        system,
        traces,
        list(signals),
        list(signals.values()),
        list(names),
        line,
        log_rows,
        links,
        grouping,
        earlier,
        notes,
    )


def _with_changes(
    traces: Traces,
    lists: list[Table],
    grouping: Mapping[str, str] | str | None,
    graph: Graph | None,
) -> tuple[dict[str, Trace], list[str], list[str]]:
    """The log's signals and then the listed changes; the component of each; and notes."""
    signals, notes = dict(traces.signals), []
    owners = find_owners(list(signals), grouping)
    listed = [read_changes(table, traces, owners) for table in lists]
    if grouping is None:
        named = [*(graph or ()), *(name for changes in listed for name in changes)]
        owners = owners_by_prefix(list(signals), named)
    known = finder(owners)
    for table, changes in zip(lists, listed, strict=True):
        signals |= {f"{owner} ({table.name})": trace for owner, trace in changes.items()}
        owners += [known(owner) or owner for owner in changes]
        notes.append(f"{table.name} is read as a list of changes.")
        if strangers := [owner for owner in changes if not known(owner)]:
            notes.append(f"No signal belongs to {listing(strangers)}, of {table.name}.")
    return signals, owners, notes


def _without_lists(data: Records, keywords: Mapping[str, Any]) -> tuple[Records, list[Table]]:
    """Of several files, the logs; and those that list changes."""
    if not isinstance(data, list | tuple) or len(data) < 2:
        return data, []
    tables, schema = sources_of(data, keywords)
    widest = max(tables, key=lambda table: len(table) * len(table.columns))
    lists = [table for table in tables if lists_changes(table, widest, schema)]
    return [table for table in tables if not any(table is one for one in lists)], lists


def _find_rows(traces: Traces, at: Time | None, until: Time | None) -> tuple[int | None, int]:
    """The log's row at `at`, and the row after `until`."""
    line = traces.line
    noticed, end = (
        None if moment is None else _moment(traces, moment, option)
        for moment, option in ((at, "--at"), (until, "--until"))
    )
    if noticed is not None and end is not None and end < noticed:
        raise InputError("--until must not be earlier than --at.")
    slack = np.ptp(line) / len(line)
    early, late = (end, None) if noticed is None else (noticed, noticed)
    if (early is not None and early < line[0] - slack) or (
        late is not None and late > line[-1] + slack
    ):
        first, last = traces.clock.times(line[[0, -1]])
        hint = " Those are its rows, as it has no --time." * (not traces.reading.time)
        given = f"--until {until}" if noticed is None else f"--at {at}"
        raise InputError(f"{given} lies outside the log, which runs from {first} to {last}.{hint}")
    row = None if noticed is None else int(np.searchsorted(line[:-1], noticed))
    stop = max(
        len(line) if end is None else int(np.searchsorted(line, end, "right")), (row or 0) + 1
    )
    return row, stop


def _moment(traces: Traces, moment: Time, option: str) -> float:
    """A typed time as a float on the clock. In a dated log, a small whole number is a row."""
    number, by_row = cells.number(str(moment)), traces.by_row
    counts_rows = traces.clock.dated and number and number % 1 == 0
    if counts_rows and number and by_row is not None and 1 <= number <= len(by_row):
        return float(by_row[int(number) - 1])
    return traces.clock.moment(moment, option)


def _joined(trace: Trace, first: int, log_rows: slice, lead: int) -> Floats:
    """A signal's latest `first` values in normal running, and then those in the log.

    If normal running lacks it, a state's first value stands in, or a reading's first `lead` rows.
    With too few of those, it is not judged.
    """
    log = trace.log[log_rows]
    if not first or trace.normal is not None:
        return log if trace.normal is None else np.r_[trace.normal[-first:], log]
    if trace.states:
        return np.append(np.full(first, log[0]), log)
    if lead < LEAST_NORMAL:
        return np.full(first + len(log), np.nan)
    return np.append(np.append(np.full(first, np.nan), log[:lead])[-first:], log)


def _earliness(trace: Trace, line: Floats, first: int, log_rows: slice) -> Singles:
    """(rows,) How long before its row each value was recorded, as a share of the step."""
    found = np.zeros(len(line), np.float32)
    if trace.written is not None and len(line) > first + 1:
        early = (line[first:] - trace.written[log_rows]) / (line[-1] - line[-2])
        found[first:] = np.where((early > 0) & (early < 1), early, 0)
    return found


def _local_seconds(traces: Traces, line: Floats) -> Floats | None:
    dates = traces.clock.as_dates(line)
    if not isinstance(dates, pd.DatetimeIndex):
        return None
    return np.asarray((dates.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(seconds=1))


def _check_normal(system: System) -> None:
    rows = int(
        (
            ~system.in_past[: system.first or (system.rows - 1 if system.at is None else system.at)]
        ).sum()
    )
    aside = ", beside those of --past" * bool(system.in_past.any())
    if rows < LEAST_NORMAL and system.first:
        raise InputError(f"--normal has too few rows{aside}: {LEAST_NORMAL} are needed.")
    if rows < LEAST_NORMAL:
        raise InputError(
            f"The log has {counted(rows, 'row')} before the incident{aside}, too few to learn "
            "normal running from. Give a longer log, or --normal."
        )
