"""Bring in a second table: failures, planned outages or covariates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files.cells import is_numeral, word
from kingpost.files.limits import FEW
from kingpost.files.names import as_list, listing, match
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.columns.bounds import find_bounds, read_bounds, started
from kingpost.records.columns.ends import Listing
from kingpost.records.columns.flags import is_flag
from kingpost.records.columns.inputs import cell_notes
from kingpost.records.columns.labels import is_sound
from kingpost.records.columns.rows import arrange, find_times, key_columns, key_table, read_series
from kingpost.records.schema import Schema
from kingpost.records.time.calendar import Step
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals
from kingpost.records.time.times import (
    Times,
    comparable,
    find_stamps,
    on_a_line,
    read_times,
    whole_stamp,
)
from kingpost.runtime.arrays import Array, Flags, Integers
from kingpost.runtime.errors import InputError

_SLACK = 0.05  # of a step: a label that is so near a row is that row's


def add_labels(
    data: TableLike,
    labels: TableLike,
    *,
    name: str = "failure",
    time: str | None = None,
    unit: str | None = None,
    on: str | None = None,
    off: str | None = None,
) -> Table:
    """Return a log with a column of failure labels, taken from a second table.

    Parameters
    ----------
    data
        The log.
    labels
        Intervals with a start and an end or a duration, times with labels, or a label a row.
    name
        The column to add. It replaces one of that name in the log.
    time, unit
        The log's columns of times and of units, by which the labels are matched.
    on, off
        The intervals' columns of starts, and of ends or durations, if their names leave a doubt.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log, outages = pd.DataFrame({"hour": range(5)}), pd.DataFrame({"start": [1], "end": [2]})
    >>> tables.add_labels(log, outages, time="hour")["failure"].tolist()
    [False, True, True, False, False]
    """
    table, labels = as_table(data), as_table(labels, "the labels")
    name = match(name, table.columns) or name
    if on and off:
        labels = replace(labels, bounds=(on, off))
    if lists_intervals(labels, name, time):
        labels = _failures_among(labels, name)
        inside, notes = in_intervals(table, labels, time, unit, "--labels")
        table = table.assign(name, inside).noting(*notes)
        return replace(table, outages={**table.outages, name: labels})
    stamps = (
        [] if time or not find_stamps(labels, labels.columns) else find_stamps(table, table.columns)
    )
    times, _ = _clock(table, stamps[0] if len(stamps) == 1 else time, unit)
    theirs = _their_time(labels, times) if times and len(labels.columns) > 1 else None
    units = _shared(table, labels, key_columns(table, unit, "--unit"), "--unit")
    spare = [
        c for c in labels.columns if c not in (*(theirs.columns if theirs else ()), *units.values())
    ]
    column = spare[0] if len(spare) == 1 else labels.find(name, "--failure")
    notes = list(labels.notes)
    if times and theirs:
        chosen = labels.select([column, *units.values()])
        found = _same_time(table, times, chosen, theirs, units, notes)
    elif len(labels) == len(table):
        found = np.arange(len(table))
    else:
        raise InputError(
            f"{labels.name} has {len(labels):,} labels for the {len(table):,} rows of {table.name}."
            " Give one label a row, or times with the labels and --time."
        )
    return table.assign(name, labels.loaders[column]().reindex(found)).noting(*notes)


def lists_intervals(labels: Table, name: str, time: str | None) -> bool:
    """Whether a table of labels has a row for each outage, as opposed to a label for each time."""
    by_time = match(name, labels.columns) and match(time or "", labels.columns)
    return bool(labels.bounds or (not by_time and find_bounds(labels)))


def lie_in_time(listed: Table, schema: Schema) -> bool:
    """Whether the starts and ends in the table `listed` are times, and not a log's row numbers."""
    return not schema.independent_rows and bool(schema.time or find_stamps(listed, listed.columns))


def fail_at_end(
    data: TableLike, *, name: str = "failure", time: str | None = None, unit: str | None = None
) -> Table:
    """Return a log with a boolean failure column that is true only in each unit's last row.

    Parameters
    ----------
    data
        The log of units that each ran until they failed.
    name
        The column to add.
    time, unit
        The log's columns of times and of units.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> tables.fail_at_end(pd.DataFrame({"engine": [1, 1, 2]}), unit="engine")["failure"].tolist()
    [False, True, True]
    """
    table = as_table(data)
    series = read_series(table, key_columns(table, unit, "--unit"))
    rows = arrange(
        table, find_times(table, time, set(), series[0]), series, "--unit", keep_repeats=True
    )
    last = np.isin(np.arange(len(table)), rows.order[np.diff(rows.series, append=-1) != 0])
    return replace(table.assign(name, last), outages={**table.outages, name: None})


def _failures_among(intervals: Table, name: str) -> Table:
    """The table of intervals, without those that a column `name` marks as healthy ("OK" or 0)."""
    if not (column := match(name, intervals.columns)) or column in (find_bounds(intervals) or ()):
        return intervals
    states = intervals.text(column)
    sound = states.isin([state for state in states.cat.categories if is_sound(state)])
    return intervals.take(np.flatnonzero(~sound))


def add_covariates(
    data: TableLike, covariates: TableLike, *, time: str, event: str | Sequence[str] = ()
) -> Table:
    """Return `data` with the columns of `covariates`, each row taking the latest values so far.

    Parameters
    ----------
    data
        The curves.
    covariates
        A column of times, and the columns to add.
    time
        The curves' column of times.
    event
        The columns that tell curves apart. They are matched if `covariates` has them too.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> crews = pd.DataFrame({"day": [1, 3], "crews": [4, 9]})
    >>> tables.add_covariates(pd.DataFrame({"day": [1, 2, 3]}), crews, time="day")["crews"].tolist()
    [4, 4, 9]
    """
    table, other = as_table(data), as_table(covariates, "the covariates")
    times = read_times(table, time, within=read_series(table, table.find_all(event, "--event"))[0])
    if (theirs := _their_time(other, times)) is None:
        raise InputError(
            f"--covariates: {other.name} needs a column of times named {times.name!r}."
        )
    events = _shared(table, other, as_list(event), "--event")
    names = [name for name in other.columns if name not in (*theirs.columns, *events.values())]
    if both := [name for name in names if match(name, table.columns)]:
        raise InputError(f"{table.name} and {other.name} both have {listing(both)}. Rename one.")
    columns = {name: other.read(name, rare_words=True) for name in names}
    asked, known, notes = _keyed(table, times, other, theirs, events)
    for name, (column, _, _) in columns.items():
        filled = known[column.notna().to_numpy()[known.row] | is_flag(column)]
        until = filled.groupby("series").row.transform(lambda rows: _expiry(theirs.index[rows]))
        met = pd.merge_asof(asked, filled.assign(until=until), on="at", by="series")
        if len(filled) and not (met["at"] < met.until).any():
            raise InputError(f"No row of {other.name} meets a time and series of {table.name}.")
        found = (
            met[met["at"] < met.until]
            .set_index("place")
            .row.reindex(range(len(table)), fill_value=-1)
        )
        table = table.assign(name, column.reindex(found))
    note = f"A value in {other.name} counts as known from the time in its row, and not before."
    return table.noting(*other.notes, *notes, *cell_notes(columns), note)


def match_intervals(
    keys: pd.DataFrame,
    name: str,
    windows: Intervals,
    listed: Table,
    clock: Clock,
    option: str,
    *,
    inclusive: bool = False,
) -> tuple[Intervals, list[str]]:
    """Read the intervals in the table `listed`, and match them to the main records' units.

    `keys`, `name`, `windows` and `clock` describe the main records. If `listed` has no unit column,
    each interval applies to all units. An end that is a bare date lasts until the next midnight,
    or, if `inclusive`, until just before it. Returns the intervals that meet their unit's span of
    observation, and notes. Raises InputError if none does.
    """
    if not (bounds := find_bounds(listed)):
        raise InputError(
            f"{option}: {listed.name} needs columns named start and end, or start and duration."
        )
    fleet = as_table(keys, name)
    shared = _shared(fleet, listed, fleet.columns, "--unit")
    listed, begun = started(listed, bounds[0], option, list(shared.values()))
    ours, theirs = _paired(fleet, listed, shared)
    span = float(windows.start.min()), float(windows.end.max())
    starts = clock.line(begun.index, listed.name)
    read = read_bounds(Listing(listed, clock, theirs, theirs, *span), begun, starts, bounds[1])
    ends = read.ends
    if read.dates_only:
        ends = (ends if read.by_length else clock.day_after(ends)) - inclusive
    extents = windows.extents()
    pairs = pd.merge(
        pd.DataFrame({"series": ours[extents.unit], "extent": range(len(extents))}),
        pd.DataFrame({"series": theirs, "row": range(len(theirs))}),
    )
    extents, row = extents[pairs.extent.to_numpy()], pairs.row.to_numpy()
    found = Intervals(extents.unit, read.starts[row], ends[row])
    meets = (found.end >= extents.start) & (found.start <= extents.end)
    met, notes = np.isin(np.arange(len(listed)), row[meets]), [*listed.notes, *read.notes]
    if fleet.columns and not shared:
        notes.append(
            f"{listed.name} names no {listing(fleet.columns)}, so each interval counts for all."
        )
    return Intervals.sorted(found[meets]), notes + _unmatched(fleet, listed, met, ours, theirs)


def in_intervals(
    table: Table, listed: Table, time: str | None, unit: str | None, option: str
) -> tuple[Flags, list[str]]:
    """Which rows of a log lie in any interval of `listed`, ends included. Also returns notes.

    An interval that falls between two rows marks the later one. Rows with no times count from 1.
    """
    columns = key_columns(table, unit, "--unit")
    times, within = _clock(table, time or _implied_time(table, listed, option), unit)
    clock = Clock.of_table(table, times) if times else Clock(False)
    line = clock.line(times.index, table.name) if times else np.arange(1.0, len(table) + 1)
    order = np.lexsort((line, within))
    order = order[~np.isnan(line[order])]
    rows = Grid.held(within[order], line[order])
    keys = key_table(columns, read_series(table, columns)[1])
    extents = Intervals(rows.unit, rows.start, rows.start)
    found, notes = match_intervals(keys, table.name, extents, listed, clock, option, inclusive=True)
    inside = np.zeros(len(table), bool)
    inside[order] = rows.marked(found)
    return inside, notes


def _implied_time(table: Table, listed: Table, option: str) -> str | None:
    """The name of the log's one date column if the intervals in `listed` are dated; else None.

    Raises InputError if they are dated and the log has no such column, or several.
    """
    bounds = find_bounds(listed)
    if not bounds or not isinstance(started(listed, bounds[0], option)[1].index, pd.DatetimeIndex):
        return None
    if len(stamps := find_stamps(table, table.columns)) != 1:
        raise InputError(f"{option}: {bounds[0]!r} has dates, so name the log's with --time.")
    return stamps[0]


def _clock(table: Table, time: str | None, unit: str | None) -> tuple[Times | None, Array]:
    """A log's parsed `time` column, or None if that is None; and the number of each row's unit."""
    within = read_series(table, key_columns(table, unit, "--unit"))[0]
    return read_times(table, time, within=within) if time else None, within


def _unmatched(
    table: Table, other: Table, met: Flags, ours: Integers, theirs: Integers
) -> list[str]:
    """A note, in a list, that counts the rows of `other` that did not match (`met` is false).

    `ours` and `theirs` are the unit codes of the rows of `table` and `other`. Raises InputError if
    no row matched, or if each table has units that the other lacks, which suggests misspelling.
    """
    if not met.any():
        raise InputError(f"No row of {other.name} meets a time and series of {table.name}.")
    strange = ~np.isin(theirs, ours)
    if strange.sum() > max(1, FEW * len(other)) and not np.isin(ours, theirs).all():
        raise InputError(
            f"{strange.sum():,} of the {len(other):,} rows of {other.name} are for units that"
            f" {table.name} lacks, the first at {other.place(strange.argmax())}, and some of its"
            " own have none. Spell them alike in both, or remove those rows."
        )
    first = other.place(met.argmin())
    note = f"{(~met).sum():,} of {len(other):,} rows meet no row of {table.name}, the first at"
    return [] if met.all() else [f"{note} {first}."]


def _their_time(other: Table, times: Times) -> Times | None:
    if all(match(name, other.columns) for name in times.columns):
        is_daily = isinstance(times.index, pd.DatetimeIndex) and times.index.is_normalized
        return read_times(
            other, times.name if is_daily else whole_stamp(other, times.name, "--time")
        )
    stamps = find_stamps(other, other.columns)
    return read_times(other, stamps[0]) if len(stamps) == 1 else None


def _shared(table: Table, other: Table, names: Sequence[str], option: str) -> dict[str, str]:
    """Map the main table's key columns `names` to the corresponding columns of the `other` table.

    A column corresponds if it has the same name, or else if it holds some of the same text values.
    """

    def twin(name: str) -> str | None:
        known = {word(text) for text in table.text(name).cat.categories if not is_numeral(text)}
        texts = (text for text in other.columns if known and text not in other.numeric)
        found = {
            text: len(known & set(map(word, other.text(text).cat.categories))) for text in texts
        }
        return max(found, key=found.__getitem__) if any(found.values()) else None

    pairs = {
        name: match(name, other.columns) or twin(name) for name in table.find_all(names, option)
    }
    return {ours: theirs for ours, theirs in pairs.items() if theirs}


def _paired(table: Table, other: Table, shared: dict[str, str]) -> tuple[Integers, Integers]:
    """For the rows of both tables, integer codes that are equal where the `shared` keys are."""
    numbers: dict[tuple[str, ...], int] = {}

    def numbered(table: Table, names: list[str]) -> Integers:
        codes, keys = read_series(table, names)
        return np.take([numbers.setdefault(tuple(map(word, k)), len(numbers)) for k in keys], codes)

    return numbered(table, list(shared)), numbered(other, list(shared.values()))


def _keyed(
    table: Table, times: Times, other: Table, theirs: Times, shared: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """A frame for each table, of key codes (`series`) and float times (`at`), and notes.

    Both are sorted for `pd.merge_asof`. The first has each row's position in `table` as `place`,
    and the second its position in `other` as `row`.
    """
    ours, series = _paired(table, other, shared)
    rows = arrange(other, theirs, (series, []), "--event or --unit")
    line = on_a_line(comparable(theirs.index, times.index, other.name)) * 1.0
    known = pd.DataFrame({"series": rows.series, "at": line[rows.order], "row": rows.order})
    asked = pd.DataFrame({"series": ours, "at": on_a_line(times.index) * 1.0})
    asked = asked.assign(place=asked.index)[times.index.notna()]
    return asked.sort_values("at"), known.sort_values("at", kind="stable"), rows.notes


def _same_time(
    table: Table,
    times: Times,
    labels: Table,
    theirs: Times,
    shared: dict[str, str],
    notes: list[str],
) -> Integers:
    """For each row of `table`, the position in `labels` of the row with its unit and time, or -1.

    Appends to `notes`. Raises InputError if many labels fall between the table's rows.
    """
    asked, known, remarks = _keyed(table, times, labels, theirs, shared)
    gaps = asked.groupby("series")["at"].diff()
    slack = _SLACK * np.nan_to_num(gaps[gaps > 0].median())
    met = pd.merge_asof(asked, known, on="at", by="series", tolerance=slack, direction="nearest")
    span = asked.groupby("series")["at"].agg(["min", "max"]).reindex(known.series).to_numpy().T
    used = known.row.isin(met.row).to_numpy()
    between = known.row[~used & (known["at"] > span[0]) & (known["at"] < span[1])]
    if len(between) > max(1, FEW * len(known)):
        raise InputError(
            f"{len(between):,} of the {len(known):,} labels in {labels.name} fall between the rows"
            f" of {table.name}, the first at {labels.place(between.min())}. Give them the log's"
            " times, or give the failures as intervals with a start and an end."
        )
    rows = labels.take(known.row.to_numpy())
    notes += remarks + _unmatched(
        table, rows, used, asked.series.to_numpy(), known.series.to_numpy()
    )
    return met.set_index("place").row.reindex(range(len(table))).fillna(-1).to_numpy(np.int64)


def _expiry(times: pd.Index) -> float:
    """When the value at the last of `times` expires: a step later if they are regular, else inf."""
    step = Step.infer(times)
    even = len(times) > 2 and np.isclose(np.diff(step.positions(times)), 1).mean() > 0.9
    return float(on_a_line(step.after(times[-1], 1))[0]) if even else np.inf
