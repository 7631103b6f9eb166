"""Read a user's tables, and join them into one `Ledger`."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.files.cells import word
from kingpost.files.names import find, listing, match
from kingpost.files.table import Table
from kingpost.records.entries import Entries, numbered
from kingpost.records.fleet import read_fleet, unit_names
from kingpost.records.ledger import Ledger
from kingpost.records.observation import observation_windows, observed_events, without_planned
from kingpost.records.part import Part, Readings, event_table, intervals_of, moved
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.shapes.gridded import GridTable
from kingpost.records.shapes.kinds import read_parts
from kingpost.records.shapes.pieces import link, rejoined
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Flags, Integers, group_order
from kingpost.runtime.errors import InputError
from kingpost.runtime.relative import closes_a_period


def assemble(sources: tuple[Table, ...], schema: Schema) -> Ledger:
    """Parse each table as a log, an event list or a register, and join them into one `Ledger`.

    They are joined on unit and time. Raises InputError if they do not fit the schema or each other.
    """
    ledger, lists = _as_listed(sources, schema)
    schema, clock, notes, events = ledger.schema, ledger.clock, list(ledger.notes), ledger.events
    kept = events.chosen & ~events.planned
    left_out = events[~kept]
    if closes_a_period(schema.until):
        kept &= events.start < clock.moment(str(schema.until), "--until")
    del events["chosen"], events["planned"]
    events = moved(events, _time_order(events, kept.to_numpy()))
    # Each ticket has its own customers, and a log's spells are whole already.
    if schema.size or not (ledger.reading.is_list or lists):
        events["stop"] = np.arange(len(events))
    else:
        link(events, clock, notes)
    pieces = events.copy() if schema.itemised else None
    events = observed_events(rejoined(events), ledger.windows, notes)
    entries = None if pieces is None else Entries.of(pieces, events, left_out, lists)
    events = events.drop(columns=["stop", "row", "affected"], errors="ignore")
    ledger = replace(ledger, notes=tuple(dict.fromkeys(notes)), events=events, entries=entries)
    return ledger if ledger.states_causes else _with_modes(ledger)


def _as_listed(sources: tuple[Table, ...], schema: Schema) -> tuple[Ledger, tuple[Table, ...]]:
    """A ledger whose events are still the rows of an `event_table`; and the lists that they are in.

    Nothing else then holds their columns, so a long list can be sorted without a second copy.
    """
    laid_out = [table for table in sources if isinstance(table, GridTable)]
    parts, schema = read_parts(tuple(one for one in sources if one not in laid_out), schema)
    pa.default_memory_pool().release_unused()  # Arrow keeps what the columns were read into.
    leads = _leading(parts, schema)
    keys, parts = _on_shared_units(leads + [part for part in parts if part not in leads])
    parts = numbered(parts) if schema.itemised else parts
    main, leaders = parts[0], parts[: len(leads)]
    clock, notes = main.clock, [note for part in parts for note in part.notes]
    for part in parts:
        clock.line(part.clock.times([]), part.name)  # Refuses times of another kind.
    if main.reading.is_tally:
        notes.append("The list has no times, so nothing is known of overlaps or trends.")
    elif clock.unit:
        notes.append(f"The numbers in {main.reading.time!r} count in {clock.unit}s.")
    elif not (clock.dated or main.is_log):
        notes.append("Lengths of time are in the table's own unit. For hours, give --time-unit.")

    series = [one for part in parts for one in part.readings] + [one.added() for one in laid_out]
    readings = _by_signal(series)
    events = _joined_events(parts, len(keys), set(readings))
    listed = None if main.is_log else intervals_of(events)
    fleet, service = read_fleet(keys, schema, listed, clock, notes)
    windows = observation_windows(leaders, fleet.size, schema, clock, notes)
    windows = windows if service is None else windows.within(service)
    for planned in () if main.is_log else schema.planned_times:  # A log's reader has done so.
        windows = without_planned(windows, planned, replace(main, keys=fleet.all_keys), notes)
    if count := events.planned.sum():
        notes.append(f"{count:,} planned event(s) are left out.")
    if not schema.size:  # A planned ticket takes out some customers, and the rest are served.
        windows = windows.without(intervals_of(events[events.planned]))
    windows = reduce(Intervals.without, (table.dropped() for table in laid_out), windows)
    if not len(windows):
        raise InputError("No time is left under observation. Check --planned and --fleet.")

    marking = next((part for part in parts if part.reading.column), None)
    reading, outcome = _reading(main, marking, keys, schema), "failure"
    if marking:
        outcome = str(marking.reading.column)
    elif schema.failure:  # It is one of the causes, as a trip among alarms is.
        outcome = find(schema.failure, events.cause.cat.categories, "--failure", "column or tag")
        events = events.assign(failed=events.cause == outcome)
        reading = replace(reading, column=reading.events, failed_when=outcome)
    elif schema.performance:
        find(schema.performance, readings, "--performance")
    if both := [name for name in fleet.attributes.columns if match(name, readings)]:
        raise InputError(f"The register has {listing(both)}, as the log does. Rename one.")
    ledger = Ledger(
        schema=schema,
        reading=reading,
        notes=tuple(notes),
        clock=clock,
        fleet=fleet,
        in_service=service,
        windows=windows,
        events=events,
        entries=None,
        lasting=any(
            part.lasting for part in ([marking] if marking else parts) if part.events is not None
        ),
        outcome=outcome,
        modes=frozenset(),
        states_causes=not _fail_apart(parts, reading),
        categories={cause: column for part in parts for cause, column in part.categories.items()},
        readings=readings,
        columns=tuple(name for table in sources for name in table.columns),
        set_aside={name: why for part in parts for name, why in part.set_aside.items()},
        rows=main.rows if len(leaders) == 1 else None,
    )
    return ledger, tuple(part.table for part in parts if part.table is not None)


def _leading(parts: list[Part], schema: Schema) -> list[Part]:
    """Those of the parsed tables `parts` that decide when each unit was observed.

    In order of preference: logs with the outcome column, event lists with the cause or failure
    column, and any logs.
    """
    logs, lists = ([part for part in parts if part.is_log == kind] for kind in (True, False))
    return (
        [log for log in logs if log.reading.column]
        or [part for part in lists if part.leads or (part is lists[0] and not schema.tag)]
        or logs
    )


def _on_shared_units(parts: list[Part]) -> tuple[pd.DataFrame, list[Part]]:
    """Number the machines alike in all parsed tables. Returns their keys and the new `parts`.

    Names match whatever their letter case. The first part's units keep their numbers, and a part
    with no unit column is unchanged.
    """
    named = [part for part in parts if len(part.keys.columns)] or parts[:1]
    if len(named) == 1:
        return named[0].keys, parts
    columns = named[0].keys.columns
    keys = pd.concat([part.keys.set_axis(columns, axis=1) for part in named], ignore_index=True)
    spelled = pd.Index(unit_names(keys).map(word))
    keys, known = keys[~spelled.duplicated()].reset_index(drop=True), spelled.unique()

    def renumbered(part: Part) -> Part:
        places = known.get_indexer(unit_names(part.keys).map(word))
        events, windows = part.events, part.windows
        return replace(
            part,
            events=None if events is None else events.assign(unit=places[events.unit]),
            readings=tuple(one.renumbered(places) for one in part.readings),
            windows=windows and Intervals.union(replace(windows, unit=places[windows.unit])),
        )

    return keys, [renumbered(part) if part in named else part for part in parts]


def _joined_events(parts: list[Part], units: int, signals: set[str]) -> pd.DataFrame:
    """All the parts' events in one table. A part with no unit column applies to every unit.

    If a cause's name is already taken by another list or by one of the `signals`, it is prefixed
    with its column's name, so that a repair of "comp1" stays distinct from a failure of "comp1".
    """
    listed = [(part, part.events) for part in parts if part.events is not None]
    if not listed:
        return event_table(
            Intervals(np.empty(0, int), np.empty(0), np.empty(0)), pd.Categorical([])
        )
    marked = any(part.reading.column for part, _ in listed)
    named, taken, tables = any(len(part.keys.columns) for part in parts), set(signals), {}
    for at in sorted(range(len(listed)), key=lambda at: not listed[at][0].reading.column):
        part, events = listed[at]
        causes = events.cause.cat.remove_unused_categories() if len(parts) > 1 else events.cause
        if not (part.is_log or taken.isdisjoint(causes.cat.categories)):
            prefix = part.reading.events or part.name
            causes = causes.cat.rename_categories([f"{prefix} {n}" for n in causes.cat.categories])
        taken.update(causes.cat.categories)
        events = events.assign(
            cause=causes, failed=events.failed & (bool(part.reading.column) or not marked)
        )
        if named and not len(part.keys.columns):
            events = pd.DataFrame({"unit": range(units)}).merge(
                events.drop(columns="unit"), how="cross"
            )
        tables[at] = events
    if len(tables) == 1:
        return tables[0]
    events = pd.concat([tables[at] for at in sorted(tables)], ignore_index=True)
    return events.astype({"cause": "category"})


def _time_order(events: pd.DataFrame, kept: Flags) -> Integers:
    """The positions of the events that are `kept`, stably sorted by unit and then by start."""
    order = np.argsort(events.start.to_numpy(), kind="stable")
    order = order[kept[order]]
    return order[group_order(events.unit.to_numpy()[order])]


def _by_signal(series: list[Readings]) -> dict[str, Readings]:
    """Map each signal's name to its `Readings`. Raises InputError if two tables share a name."""
    found: dict[str, Readings] = {}
    for readings in series:
        if both := found.keys() & readings.table.loaders.keys():
            first = found[min(both)].table.name
            raise InputError(
                f"{first} and {readings.table.name} both have {listing(sorted(both))}. Rename one."
            )
        found |= dict.fromkeys(readings.table.columns, readings)
    return found


def _reading(main: Part, marking: Part | None, keys: pd.DataFrame, schema: Schema) -> Reading:
    """The report of how columns were interpreted, with those that were inferred marked.

    It is the `main` table's, with the failure column of the table `marking`, if there is one.
    """
    reading = main.reading
    if marking:
        reading = replace(
            reading, column=marking.reading.column, failed_when=marking.reading.failed_when
        )
    given = {
        "time": schema.time or schema.on,
        "failed_when": schema.failed_when is not None,
        "held": schema.held,
        "duration_unit": schema.time_unit,
    }
    inferred = tuple(key for key, value in given.items() if getattr(reading, key) and not value)
    return replace(reading, units=",".join(keys.columns) or None, inferred=inferred or None)


def _fail_apart(parts: list[Part], reading: Reading) -> bool:
    """Whether failures are recorded separately from their possible causes.

    They may be in a log's label, in another list, or one tag among others.
    """
    lists = [part for part in parts if part.events is not None]
    is_a_tag = bool(reading.column and reading.column == reading.events and not reading.held)
    return len(lists) > 1 or any(part.is_log for part in lists) or is_a_tag


def _with_modes(ledger: Ledger) -> Ledger:
    """The ledger, in which a cause whose every event is a failure is a failure mode.

    If that would leave nothing to explain the failures by, each one states its own cause after all.
    """
    always_fail = ledger.events.groupby("cause", observed=True).failed.all()
    if always_fail.all() and not ledger.readings:
        return replace(ledger, states_causes=True)
    return replace(ledger, modes=frozenset(always_fail.index[always_fail]))
