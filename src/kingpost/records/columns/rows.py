"""Put rows in order: by unit or event, then by time, each time once."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice

import numpy as np
import pandas as pd

from kingpost.files.cells import is_numeral, tidy
from kingpost.files.limits import FEW
from kingpost.files.names import as_list, check_roles, matching
from kingpost.files.table import Table
from kingpost.records.columns.strays import Tolerance, find_strays
from kingpost.records.reading import Order, Questions
from kingpost.records.time.clock import Clock
from kingpost.records.time.sampling import find_gaps
from kingpost.records.time.times import (
    Times,
    find_stamps,
    holds_dated_numbers,
    holds_dates,
    on_a_line,
    read_times,
    time_columns,
    whole_stamp,
)
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, renumbered
from kingpost.runtime.errors import InputError

BLANK = "(blank)"
"""What stands for an empty cell in the name of a cause, a unit or a level."""
KEY_SEPARATOR = " / "
_ANY_GAP = Tolerance()
_SAMPLE = 100  # cells
_COLUMNS_TRIED = 5  # alone and in pairs
_INTERLEAVED = 1 / 3  # of the records. Two series that are mixed at random switch at half of them.


class SeveralSeries(InputError):
    """Raised when rows that were read as one series are several, which `columns` would separate."""

    def __init__(
        self, message: str, units: Sequence[str] = (), columns: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.units, self.columns = units, columns


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's row positions sorted by series (a unit or a curve) and time, with both for each."""

    order: Integers
    """Where each row lies in the table."""
    series: Array
    """Each row's unit or event, as an index into `keys`."""
    keys: list[tuple[str, ...]]
    time: pd.Index | None
    notes: list[str]

    @property
    def came(self) -> Order:
        """How the file ordered each series' rows: oldest first, newest first or mixed."""
        onward = np.diff(self.order)[np.diff(self.series) == 0] > 0
        return "oldest first" if onward.all() else "mixed" if onward.any() else "newest first"


def key_columns(table: Table, names: str | Sequence[str] | None, option: str) -> list[str]:
    """Resolve the user's `names`, such as "site,pump" or "tag*", to the table's column names.

    Raises InputError, which names `option`, if one matches no column.
    """
    found = (
        table.find_all(name, option) if "*" in name else time_columns(table, name, option)
        for name in as_list(names)
    )
    return list(dict.fromkeys(chain(*found)))


def key_name(cells: Iterable[str]) -> str:
    """Join the cells of a composite key into one name, such as "North / 3"."""
    return KEY_SEPARATOR.join(cells)


def key_table(columns: list[str], keys: list[tuple[str, ...]]) -> pd.DataFrame:
    """A frame with these `columns`, and a row for each tuple in `keys`."""
    return pd.DataFrame(keys if columns else [], range(len(keys)), columns, dtype=object)


def combine(columns: Sequence[pd.Series]) -> tuple[Array, list[tuple[str, ...]]]:
    """Factorise categorical columns jointly: each row's code, and the sorted combinations."""
    first, *others = (column.cat.codes.to_numpy() + np.int32(1) for column in columns)
    codes = renumbered(first)
    for further in others:
        codes = renumbered(codes * np.int64(further.max(initial=0) + 1) + further)
    examples = np.empty(codes.max(initial=-1) + 1, np.int32)
    examples[codes] = np.arange(len(codes), dtype=np.int32)
    return codes, list(zip(*(text[examples] for text in columns), strict=True))


def read_series(table: Table, names: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
    """Group rows by the columns `names`. Returns each row's group number, and each group's key.

    An empty key cell counts as "(blank)". A row whose key cells are all empty raises InputError.
    With no `names`, all rows are group 0.
    """
    if not names:
        return np.zeros(len(table), np.int32), [()]
    columns = [table.text(name) for name in names]
    if (empty := np.all([column.isna() for column in columns], 0)).any():
        problem = (
            f"the cell is empty. Fill it in, or leave such rows out by --where '{names[0]}!='."
        )
        raise table.error(names[0], empty.argmax(), problem)
    codes, keys = combine(columns)
    if any(column.hasnans for column in columns):
        keys = [tuple(BLANK if pd.isna(cell) else cell for cell in key) for key in keys]
    return codes, keys


def columns_of_words(table: Table, names: Iterable[str]) -> list[str]:
    """Those of some columns that hold words or names, and not numbers or dates."""
    return [
        name
        for name in names
        if name not in table.numeric
        and (cells := table.loaders[name]()).dtype.kind == "O"
        and not holds_dates(cells)
        and not all(is_numeral(tidy(cell)) for cell in cells.dropna()[:_SAMPLE])
    ]


def separating_columns(
    table: Table, names: Iterable[str], series: Array, times: pd.Index
) -> list[str]:
    """One or two of the columns `names` that would make each series' timestamps unique; or none."""
    if not (at_first := share_repeated(series, times)):
        return []
    varied = (name for name in names if table.text(name).nunique() > 1)
    tried, nearly = list(islice(varied, _COLUMNS_TRIED)), []
    for columns in chain(combinations(tried, 1), combinations(tried, 2)):
        codes, keys = combine([table.text(name) for name in columns])
        shared = share_repeated(series, times, pd.Series(codes))
        if shared < FEW * at_first and len(keys) <= len(table) / 3:
            if not shared:
                return list(columns)
            nearly.append(list(columns))
    return next(iter(nearly), [])


def hidden_series(table: Table, series: Array, times: pd.Index, value: str) -> list[str]:
    """Columns that split a long log's signal into several series, as a column of hosts would.

    Such a column separates records that share a time, or is text that alternates from record to
    record. One that only restates the `value` column, as a message does, is not counted.
    """
    spare = [name for name in table.columns if name != value]
    texts = columns_of_words(table, spare)
    if spare and share_repeated(series, times) > FEW:
        names = dict.fromkeys(texts + spare)
        if found := separating_columns(table, names, series, times):
            return found
    order = np.lexsort((on_a_line(times), series)) if texts else series
    for name in texts:
        codes = table.text(name).cat.codes.to_numpy()
        switches = np.diff(codes[order])[np.diff(series[order]) == 0] != 0
        if codes.max() < len(table) / 3 and switches.sum() > _INTERLEAVED * len(switches):
            pairs = pd.DataFrame({"series": series, "value": table.loaders[value](), "code": codes})
            repeated = pairs.duplicated(["series", "value"]).sum()
            if repeated < len(table) / 2 or pairs.duplicated().sum() < repeated:
                return [name]
    return []


def read_rows(
    table: Table,
    time: str | None,
    roles: Mapping[str, list[str]],
    ignore: str | Sequence[str],
    questions: Questions,
    *,
    keep_repeats: bool = False,
    tolerance: Tolerance = _ANY_GAP,
) -> tuple[Rows, Times | None, list[str]]:
    """Sort a wide table's rows. Returns them, the parsed times, and the columns that have no role.

    `roles` maps each option to its columns: first the outcome's, then those that name a row's unit
    or curve. An error in the times is added to `questions`, and rows are then not sorted by time.
    """
    (_, outcome), (option, keys), *_ = roles.items()
    taken = {*chain(*roles.values()), *matching(ignore, table.columns)}
    series, times = read_series(table, keys), None
    with questions.gathering():
        times = find_times(table, time, taken, series[0])
    timed = times.columns if times else []
    check_roles({**roles, "--time": timed})
    inputs = [name for name in table.columns if name not in taken and name not in timed]
    with questions.gathering():
        compared = table.select([*outcome, *inputs])
        rows = arrange(
            compared, times, series, option, keep_repeats=keep_repeats, tolerance=tolerance
        )
        return rows, times, inputs
    return arrange(table, None, series, option), times, inputs


def find_times(table: Table, name: str | None, taken: Set[str], series: Array) -> Times | None:
    """Parse the time column `name`, or if that is None try to find one outside the `taken`.

    That is the only date column that hardly repeats within a `series`; else the result is None.
    """
    spare = [candidate for candidate in table.columns if candidate not in taken]
    if name is None:
        stamps = find_stamps(table, spare) or [
            candidate for candidate in spare if holds_dated_numbers(table, candidate)
        ]
        found: list[str] = []
        for parts in (time_columns(table, candidate) for candidate in stamps):
            apart = (  # A date may need no clock time.
                ",".join(columns)
                for columns in (parts[:1], parts)
                if share_repeated(series, *(table.loaders[candidate]() for candidate in columns))
                <= FEW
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
    """The share of rows that repeat an earlier row's series and `parts`, such as its time."""
    return float(
        pd.DataFrame(dict(enumerate([series, *(part.array for part in parts)]))).duplicated().mean()
    )


def row_lengths(rows: Rows) -> Floats | None:
    """Each row's time to the next, or the median before a gap or an end; None if all are equal."""
    if rows.time is None or not (within := np.diff(rows.series) == 0).any():
        return None
    spacings = np.diff(on_a_line(rows.time)).astype(float)
    usual = np.median(spacings[within])
    within[within] = ~find_gaps(spacings[within])
    lengths = np.append(np.where(within, spacings, usual), usual)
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
    tolerance: Tolerance = _ANY_GAP,
) -> Rows:
    """Sort the rows by series and time, and drop those with no time, a wrong one or a duplicate.

    `series` has each row's group number, and the groups' keys. Duplicates that differ in any column
    raise InputError, which suggests the flag `option`, unless `--duplicates` says which to keep.
    `keep_repeats` keeps them all. `find_strays` judges far times by the `tolerance`.
    """
    codes, keys = series
    if times is None:
        order = np.argsort(codes, kind="stable")
        return Rows(order, codes[order], keys, None, [])
    notes, line, timeless = list(times.notes), on_a_line(times.index), pd.isna(times.index)
    if timeless.sum() > max(FEW * len(table), 1) or timeless.all():
        raise table.error(
            times.name, timeless.argmax(), "there is no time, here and in many rows. Fill them in."
        )
    if timeless.any():
        place = table.place(timeless.argmax())
        notes.append(f"{timeless.sum():,} row(s) with no time are left out, the first at {place}.")
    clock = Clock.of(times.index)
    floats = clock.line(times.index, table.name)
    strays, remarks = find_strays(table, times.name, floats, codes, clock, tolerance)
    order, notes = np.lexsort((line, codes)), notes + remarks
    order = order[~(timeless | strays)[order]]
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
