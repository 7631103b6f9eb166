"""Put rows in order: by unit or event, then by time, each time once."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.names import check_roles
from kingpost.files.table import Table
from kingpost.records.reading import Order, Questions
from kingpost.records.times import (
    Times,
    find_stamps,
    holds_dated_numbers,
    on_a_line,
    read_times,
    time_columns,
    whole_stamp,
)
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.errors import InputError

_LONGEST_ROW = 0.9  # A row stands for no longer than this quantile of the waits. More is a gap.


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's rows in order, with the series and the time of each."""

    order: Integers
    """Where each row lies in the table."""
    series: Array
    """Each row's unit or event, as an index into `keys`."""
    keys: list[tuple[str, ...]]
    time: pd.Index | None
    notes: list[str]

    @property
    def came(self) -> Order:
        """How the rows of each series lay in the table."""
        onward = np.diff(self.order)[np.diff(self.series) == 0] > 0
        return "oldest first" if onward.all() else "mixed" if onward.any() else "newest first"


def read_series(table: Table, names: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
    """Number the units or events that these columns tell apart, in the order of their names."""
    if not names:
        return np.zeros(len(table), np.int32), [()]
    columns = [table.text(name) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.hasnans:
            problem = (
                f"the cell is empty. Fill it in, or leave such rows out by --where '{name}!='."
            )
            raise table.error(name, column.isna().argmax(), problem)
    codes = np.zeros(len(table), np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(column.cat.categories) + column.cat.codes, sort=True)[0]
    firsts = np.unique(codes, return_index=True)[1]
    return codes.astype(np.int32), list(zip(*(column[firsts] for column in columns), strict=True))


def read_rows(
    table: Table,
    time: str | None,
    roles: Mapping[str, list[str]],
    ignore: str | Sequence[str],
    questions: Questions,
    *,
    keep_repeats: bool = False,
) -> tuple[Rows, Times | None, list[str]]:
    """The rows in order, their times, and the columns that are left as inputs.

    `roles` has each option's columns: first the outcome, then those that tell series apart. While
    the time is in question, rows keep the table's order, so that other questions can be found.
    """
    (_, outcome), (option, keys), *_ = roles.items()
    taken = {*chain(*roles.values()), *table.find_all(ignore, "--ignore")}
    series, times = read_series(table, keys), None
    with questions.gathering():
        times = find_times(table, time, taken, series[0])
    timed = times.columns if times else []
    check_roles({**roles, "--time": timed})
    inputs = [name for name in table.columns if name not in taken and name not in timed]
    with questions.gathering():
        compared = table.select([*outcome, *inputs])
        return arrange(compared, times, series, option, keep_repeats=keep_repeats), times, inputs
    return arrange(table, None, series, option), times, inputs


def find_times(table: Table, name: str | None, taken: Set[str], series: Array) -> Times | None:
    """The named time; or else the table's only one that gives the rows times of their own."""
    spare = [own for own in table.columns if own not in taken]
    if name is None:
        stamps = find_stamps(table, spare) or [
            own for own in spare if holds_dated_numbers(table, own)
        ]
        found: list[str] = []
        for parts in (time_columns(table, own) for own in stamps):
            apart = (  # A date may need no clock time.
                ",".join(columns)
                for columns in (parts[:1], parts)
                if share_repeated(series, *(table.loaders[own]() for own in columns)) <= FEW
            )
            found += islice(apart, 1)
        return find_times(table, found[0], taken, series) if len(found) == 1 else None
    times = read_times(table, name, within=series)
    if not (isinstance(times.index, pd.DatetimeIndex) and times.index.is_normalized):
        return times
    stamp = whole_stamp(table.select([*times.columns, *spare]), times.name, "--time")
    note = f"The clock times beside {times.name!r} are not used. If they belong to it, give"
    return (
        times
        if stamp == times.name
        else replace(times, notes=(*times.notes, f"{note} --time {stamp!r}."))
    )


def share_repeated(series: Array, *parts: pd.Index | pd.Series) -> float:
    """The share of rows that have the time of another in their series."""
    return float(
        pd.DataFrame(dict(enumerate([series, *(own.array for own in parts)]))).duplicated().mean()
    )


def row_lengths(rows: Rows) -> Floats | None:
    """For how long each row stands, or None if they all stand equally long."""
    if rows.time is None or not (within := np.diff(rows.series) == 0).any():
        return None
    waits = np.diff(on_a_line(rows.time)).astype(float)
    usual, longest = np.quantile(waits[within], [0.5, _LONGEST_ROW])
    lengths = np.append(np.where(within, waits.clip(max=longest), usual), usual)
    return lengths if np.ptp(lengths) else None


def share_of_time(some: Flags, among: Flags, lengths: Floats | None) -> float:
    if lengths is None:
        return np.count_nonzero(some & among) / np.count_nonzero(among)
    return float(lengths[some & among].sum() / (lengths[among].sum() or 1))


def arrange(
    table: Table,
    times: Times | None,
    series: tuple[Array, list[tuple[str, ...]]],
    option: str,
    *,
    keep_repeats: bool = False,
) -> Rows:
    """Sort the rows, leaving out those with no time and those that repeat another.

    Rows for one time are compared on all of the table's columns. `option` names the series.
    """
    codes, keys = series
    if times is None:
        order = np.argsort(codes, kind="stable")
        return Rows(order, codes[order], keys, None, [])
    notes, line, timeless = list(times.notes), on_a_line(times.index), pd.isna(times.index)
    if timeless.mean() > FEW:
        raise table.error(
            times.name, timeless.argmax(), "there is no time, here and in many rows. Fill them in."
        )
    if timeless.any():
        place = table.place(timeless.argmax())
        notes.append(f"{timeless.sum():,} row(s) with no time are left out, the first at {place}.")
    order = np.lexsort((line, codes))
    order = order[~timeless[order]]
    again = np.r_[False, (np.diff(line[order]) == 0) & (np.diff(codes[order]) == 0)]
    choice = table.options.get("duplicates")
    if again.any() and not keep_repeats and choice != "keep":
        if choice is None:
            _check_alike(table, times, order[np.roll(again, -1)], order[again], option)
        order = order[~np.roll(again, -1) if choice == "last" else ~again]
        notes.append(f"{again.sum():,} row(s) that repeat another's time are left out.")
    return Rows(order, codes[order], keys, times.index[order], notes)


def _check_alike(
    table: Table, times: Times, earlier: Integers, later: Integers, option: str
) -> None:
    for name in table.columns:
        if name in times.columns:
            continue
        codes = pd.factorize(table.read(name, rare_words=True).values)[0]
        if (differ := codes[earlier] != codes[later]).any():
            one, other = earlier[differ][0], later[differ][0]
            raise InputError(
                f"{table.place(one)} and {table.place(other)} have the same time,"
                f" {times.index[one]}, and differ in {name!r}. If they belong to different series,"
                f" name the column that tells them apart with {option}. If clocks went back, give"
                " --time-zone. Otherwise choose one with --duplicates=first or last."
                + "".join(f" {note}" for note in times.notes if "--time" in note)
            )
