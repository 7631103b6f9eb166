"""A fleet's `History`: its units, when each was observed, and their events at their exact times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.files import units
from kingpost.files.cells import word
from kingpost.files.names import find, match, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.kernels.jit import routine
from kingpost.records.calendar import Time
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.events.fleet import Fleet, read_fleet, read_moment
from kingpost.records.events.kinds import classify, joined
from kingpost.records.events.lists import Events, Roles
from kingpost.records.reading import Reading
from kingpost.records.times import comparable, from_line, on_a_line
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError

HOUR = 3.6e9  # microseconds
_STRAGGLERS = 0.02  # So few events may outlast an export, and say nothing of the time after it.


class Measurements(NamedTuple):
    """A table of numbers that each hold until their unit's next row."""

    table: Table
    unit: Array
    time: Floats


@dataclass(frozen=True, eq=False)
class History:
    """Times are on a line: in microseconds if they are dates, and otherwise as they were given."""

    events: pd.DataFrame
    """By unit and start, and within observation: unit (a place in `fleet`), tag, start, end,
    failed, cost, and whether it is unfinished."""
    fleet: Fleet
    readings: list[Measurements]
    clock: pd.Index
    """Some of the times as they were read, which show their kind and their zone."""
    hour: float | None
    """An hour on the line, if that is known."""
    lasting: bool
    """Whether the failures have lengths."""
    listed_apart: bool
    """Whether failures are events of their own, such as trips, that the other events may cause.
    Otherwise they are those of the causes' events that stopped the unit."""
    reading: Reading
    source: Table
    notes: tuple[str, ...]

    @property
    def span(self) -> tuple[float, float]:
        return float(self.fleet.begins.min()), float(self.fleet.ends.max())

    @cached_property
    def checksum(self) -> str:
        marks = [fingerprint(str(name), column) for name, column in self.events.items()]
        return checksum(
            [*marks, fingerprint("from", self.fleet.begins), fingerprint("until", self.fleet.ends)]
        )

    def times(self, line: Array | Sequence[float]) -> pd.Index:
        """Places on the line as times of the table's own kind."""
        return from_line(np.asarray(line), self.clock)


def merge_overlaps(group: Array, start: Floats, end: Floats) -> tuple[Flags, Floats]:
    """Of intervals in order by group and start: which open a spell, and the time that each adds."""
    opens, added = np.ones(len(start), bool), np.array(end, np.float64)
    opens[1:] = group[1:] != group[:-1]
    start = np.ascontiguousarray(start).view()
    start.flags.writeable = False  # one signature for the kernel, whatever pandas hands over
    _sweep(opens, start, added)
    return opens, added


@routine
def _sweep(opens: Flags, start: Floats, added: Floats) -> None:
    """`opens` comes with each group's first row, and `added` with the ends."""
    reach = -np.inf
    for row in range(start.size):
        end, reach = added[row], -np.inf if opens[row] else reach
        opens[row] = start[row] > reach
        added[row] = end - max(start[row], reach) if end > reach else 0.0
        reach = max(reach, end)


def read_history(
    data: TableLike | Sequence[TableLike],
    roles: Roles,
    fleet: int | TableLike | None = None,
    since: Time | None = None,
    until: Time | None = None,
) -> History:
    """Join lists of events, tables of readings and a register, on their units and times."""
    given: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    tables = [
        as_table(own, "the table" if len(given) == 1 else f"table {n}")
        for n, own in enumerate(given, 1)
    ]
    if roles.time_unit not in (None, *units.SECONDS):
        raise InputError(f"--time-unit is s, min, h, days or weeks, and not {roles.time_unit!r}.")
    # A failure that is no column is one of the causes, as a trip among alarms is.
    by_tag = (
        roles.failure
        if not any(match(roles.failure or "", own.columns) for own in tables)
        else None
    )
    if by_tag:
        state = roles.failed_when if roles.failed_state is None else roles.failed_state
        roles = replace(roles, failure=None, failed_when=None, failed_state=state)
    elif roles.failed_when is not None and not roles.failure:
        raise InputError("--failed-when needs --failure, the column that it tests.")
    lists, numeric, register, leading = classify(tables, roles)
    main, notes = lists[0], [note for own in lists for note in own.notes]
    clock = main.times.index[:1].copy(deep=True)
    for own in lists[1:]:
        comparable(own.times.index, clock, own.times.name)
    events = joined([own.rows for own in lists])
    if by_tag:
        events["failed"] = events.tag == find(
            by_tag, events.tag.cat.categories, "--failure", "column or tag"
        )

    span = _span(leading, notes if until is None else [])
    if since is None or until is None:
        absent = " and ".join(
            flag for flag, own in (("--from", since), ("--until", until)) if own is None
        )
        notes.append(
            f"Units count as observed over the span of the records. For another, give {absent}."
        )
    span = (
        span[0] if since is None else read_moment(since, tables[0], clock, "--from"),
        span[1] if until is None else read_moment(until, tables[0], clock, "--until"),
    )
    if not span[0] < span[1]:
        raise InputError("The time under observation is empty. Give --from and a later --until.")
    whole = read_fleet(
        register if fleet is None else fleet,
        events,
        roles.unit,
        span,
        clock,
        notes,
    )
    places = pd.Index(whole.names.map(word)) if numeric else whole.names
    readings = [
        Measurements(
            table,
            places.get_indexer(pd.Index(own.rows.unit.map(word))),
            on_a_line(comparable(own.times.index, clock, table.name)) * 1.0,
        )
        for table, own in numeric
    ]
    failed_when = by_tag or next((own.failed_when for own in lists if own.failed_when), None)
    lasting = any(own.lasting and own.rows.failed.any() for own in lists)
    column = (roles.tag if by_tag else roles.failure) if failed_when else None
    reading = Reading(
        main.times.name,
        "oldest first",
        column,
        failed_when,
        held=roles.held or None,
        events=roles.tag,
    )
    hour = _hour(main, roles.time_unit, notes)
    pa.default_memory_pool().release_unused()  # Arrow keeps what the columns were read into.
    observed = _observed(events, whole, notes)
    return History(
        observed,
        whole,
        readings,
        clock,
        hour,
        lasting,
        bool(by_tag or len(lists) > 1 or match(roles.failure or "", [roles.tag or ""]))
        and not roles.held,
        reading,
        tables[0],
        tuple(dict.fromkeys(notes)),
    )


def _span(lists: list[Events], notes: list[str]) -> tuple[float, float]:
    """From the first time in some lists to their last, but for stragglers. Adds to `notes`."""
    rows = [on_a_line(own.times.index) for own in lists]
    first, last = min(float(own.min()) for own in rows), max(float(own.max()) for own in rows)
    ends = np.concatenate(
        [own.rows.end[np.isfinite(own.rows.end) & (own.rows.end > last)] for own in lists]
    )
    late = ends > last + (last - first) / 10
    if 0 < late.sum() <= _STRAGGLERS * sum(map(len, rows)):
        notes.append(
            f"{late.sum():,} event(s) end long after the last one starts, and are cut short."
        )
        ends = ends[~late]
    return first, float(ends.max(initial=last))


def _hour(events: Events, time_unit: str | None, notes: list[str]) -> float | None:
    if isinstance(events.times.index, pd.DatetimeIndex):
        return HOUR
    named = [name for name in words(events.times.name) & units.SECONDS.keys() if len(name) > 1]
    if unit := time_unit or (named[0] if len(named) == 1 else None):
        notes.append(f"The numbers in {events.times.name!r} count in {unit}.")
        return 3600 / units.SECONDS[unit]
    notes.append("Lengths of time are in the table's own unit. For hours, give --time-unit.")
    return None


def _observed(events: pd.DataFrame, fleet: Fleet, notes: list[str]) -> pd.DataFrame:
    """The events by unit and start, cut to the time under observation. Adds to `notes`."""
    unit, start, end = (
        events.unit.cat.codes.to_numpy(np.int32),
        events.start.to_numpy(),
        events.end.to_numpy(),
    )
    inside = (start <= fleet.ends[unit]) & (
        (start >= fleet.begins[unit]) | (end > fleet.begins[unit])
    )
    if not inside.all():
        notes.append(
            f"{np.sum(~inside):,} event(s) lie outside the time observed, and are left out."
        )
    order = np.flatnonzero(inside & events.chosen.to_numpy())
    order = order[np.argsort(start[order], kind="stable")]
    order = order[np.argsort(unit[order], kind="stable")]
    unit = unit[order]
    columns = {
        "unit": unit,
        "tag": events.tag.array.take(order).remove_unused_categories(),
        "start": np.maximum(start[order], fleet.begins[unit]),
        "end": np.minimum(end[order], fleet.ends[unit]),
        "failed": events.failed.to_numpy()[order],
        "cost": events.cost.to_numpy()[order],
        "unfinished": np.isinf(end)[order],
    }
    return pd.DataFrame(columns, copy=False)
