"""A fleet's units, what is known of each, and when each was under observation."""

from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.cells import word
from kingpost.files.names import listing, match, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.calendar import Time
from kingpost.records.times import comparable, find_stamps, on_a_line, read_times
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError

ARRIVES = words("commissioned commissioning from install installation installed since start")
LEAVES = words("decommissioned end removed retired retirement until")
_BELIED = 0.5  # of the units. Fewer may have been tested early, or worked on after their removal.
_DAY = 86.4e9  # microseconds


class Fleet(NamedTuple):
    """Each field has an entry for each unit."""

    names: pd.Index
    named: int
    """How many come first that the records name. The rest are only known to be there."""
    begins: Floats
    ends: Floats
    attributes: pd.DataFrame


def read_fleet(
    given: int | TableLike | None,
    events: pd.DataFrame,
    unit: str | None,
    span: tuple[float, float],
    clock: pd.Index,
    notes: list[str],
) -> Fleet:
    """The units that are seen in `events`, then the others that are `given`. Adds to `notes`.

    A register's dates of installation and removal narrow each unit's part of the `span`.
    """
    seen = events.unit.cat.categories
    if given is not None and not unit:
        raise InputError("--fleet needs --unit, the column that says whose each event is.")
    if given is None or isinstance(given, Integral):
        count = len(seen) if given is None else int(given)
        limits.check(count, limits.UNITS, "units", "The fleet", "Check --fleet and --unit.")
        if count < len(seen):
            raise InputError(f"--fleet is {count:,}, but {len(seen):,} units have events.")
        if given is None and count > 1:
            notes.append(
                f"The fleet is taken to be the {count:,} units that have events. If others had"
                " none, give --fleet, or the fleet looks worse than it is."
            )
        names = seen.append(pd.Index([f"(no events {n})" for n in range(count - len(seen))]))
        return Fleet(
            names,
            len(seen),
            np.full(count, span[0]),
            np.full(count, span[1]),
            pd.DataFrame(index=range(count)),
        )

    register = as_table(given, "the register")  # type: ignore[arg-type]
    key, found = _look_up(register, str(unit), seen, notes)
    listed = register.text(key).astype(object)
    rows = np.concatenate([found, np.setdiff1d(np.arange(len(listed)), found)])
    names = seen.append(pd.Index(listed[rows[len(seen) :]]))
    dated = find_stamps(register, register.columns)
    starts = events.start.groupby(events.unit, observed=False).agg(["min", "max"])
    begins, ends = np.full(len(rows), span[0]), np.full(len(rows), span[1])
    for name in dated:
        index = comparable(read_times(register, name, "--fleet").index, clock, register.name)
        dates = (
            pd.Series(on_a_line(index))
            .mask(np.asarray(index.isna()))
            .reindex(rows)
            .to_numpy(np.float64)
        )
        # The share of the units whose events belie the date as their arrival, and as their removal.
        early = np.mean(starts["min"].to_numpy() < dates[: len(seen)])
        late = np.mean(starts["max"].to_numpy() > dates[: len(seen)] + _DAY)
        arrives, leaves = words(name) & ARRIVES, words(name) & LEAVES
        if (arrives and early > _BELIED) or (leaves and late > _BELIED):
            raise InputError(
                f"By its name, {name!r} in {register.name} bounds each unit's time in service, but"
                " many units have events beyond it. Correct it, or rename it if it is another date."
            )
        if leaves:
            ends = np.fmin(ends, dates)
        elif arrives or (early <= limits.FEW and late > _BELIED):
            begins = np.fmax(begins, dates)
        else:
            notes.append(f"{name!r} in {register.name} is not used.")
            continue
        notes.append(
            f"{name!r} in {register.name} {'ends' if leaves else 'begins'} each unit's service."
        )
    others = [name for name in register.columns if name not in (key, *dated)]
    attributes = pd.DataFrame(
        {name: register.read(name, rare_words=True).values for name in others}, range(len(register))
    )
    return Fleet(
        names,
        len(names),
        begins,
        np.maximum(begins, ends),
        attributes.reindex(rows).reset_index(drop=True),
    )


def add_attributes(data: TableLike, register: TableLike, *, unit: str) -> Table:
    """Give each row of a log the attributes of its unit, as `--fleet` does.

    Parameters
    ----------
    data
        The log.
    register
        A row for each unit, with its name and such attributes as its model or site.
    unit
        The log's column of units. The register's has that name too, or is its first.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log, pumps = pd.DataFrame({"pump": [1, 1, 2]}), pd.DataFrame({"pump": [2, 1], "kW": [5, 9]})
    >>> tables.add_attributes(log, pumps, unit="pump")["kW"].tolist()
    [9, 9, 5]
    """
    if not unit:
        raise InputError("--fleet needs --unit, the column that says whose each row is.")
    table, other, notes = as_table(data), as_table(register, "the register"), list[str]()
    units = table.text(table.find(unit, "--unit"))
    key, found = _look_up(other, unit, units.cat.categories, notes)
    names = [name for name in other.columns if name != key]
    if both := [name for name in names if match(name, table.columns)]:
        raise InputError(f"{table.name} and {other.name} both have {listing(both)}. Rename one.")
    for name in names:
        column = other.read(name, rare_words=True).values
        table = table.assign(name, column.reindex(np.append(found, -1)[units.cat.codes]))
    return table.noting(*other.notes, *notes)


def _look_up(register: Table, unit: str, seen: pd.Index, notes: list[str]) -> tuple[str, Integers]:
    """The register's column of names, and the row of each unit in it or -1. Adds to `notes`."""
    key = match(unit, register.columns) or register.columns[0]
    keys = pd.Index(register.text(key).astype(object).map(word, "ignore"))
    if keys.hasnans or keys.has_duplicates:
        row = (keys.isna() | keys.duplicated()).argmax()
        raise register.error(key, row, "a register has one row for each unit, with its name.")
    found = keys.get_indexer(seen.map(word))
    if len(strangers := seen[found < 0]) > limits.FEW * len(seen):
        raise InputError(
            f"{register.name} lacks the units {listing(strangers)}. Add them, or spell them alike."
        )
    if len(strangers):
        notes.append(f"{register.name} lacks {listing(strangers)}, which count all the same.")
    return key, found


def read_moment(moment: Time, table: Table, clock: pd.Index, option: str) -> float:
    """A time that the user gives, on the line of `clock`. It is spelled as the table's are."""
    written = replace(as_table(pd.DataFrame({option: [moment]}), option), options=table.options)
    if not isinstance(clock, pd.DatetimeIndex):
        if (number := cells.number(str(moment))) is None or not np.isfinite(number):
            raise InputError(f"{option} must be a number, as the times in {table.name} are.")
        return number
    try:
        index = read_times(written, option).index
    except InputError:
        index = pd.Index([0])
    if not isinstance(index, pd.DatetimeIndex):
        raise InputError(f"{option}: write {moment!r} like 2024-01-31 or 2024-01-31 14:00.")
    if index.tz is None and clock.tz is not None:
        index = index.tz_localize(clock.tz, ambiguous=np.ones(1, bool), nonexistent="shift_forward")
    return float(on_a_line(comparable(index, clock, option))[0])
