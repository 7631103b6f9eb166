"""When each unit was under observation, and which events fall within that time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.table import Table
from kingpost.records.columns.joins import match_intervals
from kingpost.records.part import Part, intervals_of, moved
from kingpost.records.schema import Schema
from kingpost.records.time.clock import Clock
from kingpost.records.time.intervals import Intervals
from kingpost.records.time.outliers import inner_span, isolation, overhanging
from kingpost.records.time.week import Week
from kingpost.runtime.arrays import BLOCK, Floats, blocks
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import format_cell

SILENCES = (
    "The polls stop {:,} time(s). Those gaps are not observed, and no status holds through them."
)
_STRAGGLERS = 0.02  # of the events
_THIN = 0.2  # of the rate at which the others start
_FEWEST = 50  # events, to show that rate


def observation_windows(
    leaders: list[Part], units: int, schema: Schema, clock: Clock, notes: list[str]
) -> Intervals:
    """When each of units 0 to `units` - 1 was observed, clipped to `since` and `until`.

    That comes from the main tables, `leaders`: the time covered by a log's rows, or by a list that
    records uptime too. Any other unit of an event list counts as observed over the whole span of
    the records. Appends its assumptions to `notes`, and raises InputError if no time is left.
    """
    shown = [part.windows for part in leaders if part.windows is not None]
    windows = Intervals.union(*shown) if shown else None
    if windows is not None and leaders[0].reading.is_tally:
        return windows
    begins, ends = -np.inf, np.inf
    if not leaders[0].is_log:
        begins, ends = _span(leaders, schema, notes)
        given = {"--from": schema.since, "--until": schema.until}
        if absent := [flag for flag, time in given.items() if time is None]:
            notes.append(
                "Units count as observed over the span of the records. For another, give"
                f" {' and '.join(absent)}."
            )
    begins = begins if schema.since is None else clock.moment(schema.since, "--from")
    ends = ends if schema.until is None else clock.moment(schema.until, "--until")
    span = Intervals(np.arange(units), np.full(units, begins), np.full(units, ends))
    for silence in _early_silences(leaders) if windows is None and schema.since is None else ():
        first, last = map(format_cell, clock.times(silence))
        notes.append(
            f"Nothing is listed from {first} to {last}, far longer than at any later time, so that"
            " counts as not observed. If it was, give --from."
        )
        span = span.without(Intervals(np.arange(units), *np.outer(silence, np.ones(units))))
    if windows is not None:
        rest = span[~np.isin(span.unit, windows.unit) & (not leaders[0].is_log)]
        span = Intervals.union(windows.within(span), rest)
    if not begins < ends or not len(span):
        raise InputError("The time under observation is empty. Check --from and --until.")
    return span


def held_until(times: Floats, schema: Schema, clock: Clock) -> float:
    """The time up to which each unit's last row stays valid, in a log with a row for each change.

    That is `schema.until` if given, or else the latest of `times` if `schema.held`. Otherwise it is
    -inf: a unit's last row ends its observation.
    """
    if schema.until is not None:
        return clock.moment(schema.until, "--until")
    return float(times.max()) if schema.held else -np.inf


def _row_times(lists: list[Part]) -> Floats:
    times = [part.times for part in lists if part.times is not None]
    return np.concatenate(times) if len(times) > 1 else times[0]


def _span(lists: list[Part], schema: Schema, notes: list[str]) -> tuple[float, float]:
    """The first and last time in some event lists. Appends to `notes`.

    A few events that were under way long before the first end, or go on long after the last start,
    do not extend it: they would add a time in which no other event could have been listed.
    """
    times = _row_times(lists)
    events = pd.concat([part.events for part in lists if part.events is not None])
    starts, ends = events.start.to_numpy(), events.end.to_numpy()
    first = inner_span(starts, ends)[0] if len(events) == len(times) else times.min()
    span = [float(times.min()), float(ends.max(initial=times.max(), where=np.isfinite(ends)))]
    inner, words = (float(first), float(times.max())), ("begin long before", "end long after")
    # Starts that come far more thinly than the list's are only those that lasted into its period.
    lead = min((inner[0] - span[0]) / (inner[1] - inner[0] or np.inf), 1)
    shares = max(_STRAGGLERS, _THIN * lead if len(times) >= _FEWEST else 0), _STRAGGLERS
    for side, beyond in enumerate(overhanging(starts, ends, *inner)):
        given = (schema.since, schema.until)[side]
        if given is None and 0 < beyond.sum() <= shares[side] * len(times):
            notes.append(f"{beyond.sum():,} event(s) {words[side]} the others, and are cut short.")
            # The others stay whole at the start. At the end, the one that starts last does.
            edge = ~beyond & (np.isfinite(ends) & (starts == inner[1]) if side else True)
            span[side] = float((min, max)[side]([inner[side], *(starts, ends)[side][edge]]))
    return span[0], span[1]


def _early_silences(lists: list[Part]) -> list[tuple[float, float]]:
    """The long gaps, if any, that set a list's first few events apart from all the rest."""
    times = np.sort(_row_times(lists))
    shares = isolation(times, np.zeros(len(times), np.int8))
    if shares[0] > -FEW:
        return []
    events = pd.concat([part.events for part in lists if part.events is not None])
    gaps = (
        (events.end.to_numpy()[events.start <= times[row]].max(initial=times[row]), times[row + 1])
        for row in np.flatnonzero(np.diff(shares.clip(max=0)))
    )
    return [(float(stopped), float(resumed)) for stopped, resumed in gaps if stopped < resumed]


def without_planned(
    windows: Intervals, planned: Table | Week, part: Part, notes: list[str]
) -> Intervals:
    """The observation `windows` less a table's stops or a week's closed hours. Appends to `notes`.

    If `part` is a regularly sampled log, each row that a stop marks is removed whole.
    """
    if not len(windows):
        return windows
    if isinstance(planned, Week):
        stops = planned.during(windows.extents(), part.clock)
        if part.rows:  # A stop marks the row at its very end too, which is open again.
            stops = replace(stops, end=stops.end - 1)
        notes.append(f"{planned.text!r} leaves {planned.open_hours:g} hours a week in service.")
    else:
        stops, remarks = match_intervals(
            part.keys,
            part.name,
            windows,
            planned,
            part.clock,
            "--planned",
            inclusive=bool(part.rows),
        )
        notes += remarks
    if part.rows:
        stops = part.rows.windows(rows := np.flatnonzero(part.rows.marked(stops)))
        notes.append(f"{len(rows):,} row(s) in planned outages are not used.")
    return windows.without(stops)


def observed_events(events: pd.DataFrame, windows: Intervals, notes: list[str]) -> pd.DataFrame:
    """The events, clipped to the observation windows. Those outside are dropped and noted.

    Adds the column `unfinished`, which is true where an event had no end. Uses up `events`.
    """
    times = intervals_of(events)
    inside, (start, end) = np.empty(len(times), bool), (np.empty(len(times)) for _ in range(2))
    for rows in blocks(len(times), max(len(windows), BLOCK)):
        first, stop = windows.meeting(times[rows], at_the_close=True)
        inside[rows] = stop > first
        start[rows] = np.maximum(times.start[rows], windows.start.take(first, mode="clip"))
        end[rows] = np.minimum(times.end[rows], windows.end[stop - 1])
    events["unfinished"] = np.isinf(times.end)
    events["start"], events["end"] = (pd.Series(edge, copy=False) for edge in (start, end))
    if not inside.all():
        notes.append(
            f"{np.sum(~inside):,} event(s) lie outside the time observed, and are left out."
        )
        events = moved(events, np.flatnonzero(inside))
    cause = events.cause.cat
    is_used = np.zeros(len(cause.categories), bool)
    is_used[cause.codes] = True
    return events.assign(cause=cause.set_categories(cause.categories[is_used]))
