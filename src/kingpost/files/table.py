"""Named columns that are loaded one at a time, so that a table need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from kingpost.files import cells, limits
from kingpost.files.names import as_list, find, find_all, unique
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import in_words

Loader = Callable[[], pd.Series]
_ROWS_NAMED = 4


class Stored(partial[pd.Series]):
    """A loader that can be sent to another machine, where it reads the same file."""


class NoRows(InputError):
    """Raised for a table that has none."""


class OutOfReach(InputError):
    """A `Stored` column's file is not on this machine as it was on the first."""


class ReadOptions(TypedDict, total=False):
    """What a file cannot say for itself. `open_table` describes each."""

    sheet: str | int | None
    encoding: str
    separator: str | None
    header_row: int | None
    names: Sequence[str]
    decimal: cells.Mark
    missing: str | float | Sequence[str | float]
    categorical: str | Sequence[str]
    day_first: bool | None
    time_zone: str | None
    duplicates: Literal["first", "last", "keep"] | None
    empty_ends: Literal["open", "unknown"] | None


class ArrowFrame(Protocol):
    """A Polars frame or an Arrow table."""

    @property
    def schema(self) -> object: ...
    def to_pandas(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns that are loaded one at a time. `open_table` makes one."""

    name: str
    loaders: Mapping[str, Loader]
    """Each gives a column's cells as they are stored."""
    rows: pd.MultiIndex
    """The file and the row that each row came from."""
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()
    numeric: frozenset[str] = frozenset()
    """Columns known to hold numbers, which a search for dates need not load."""
    outages: Mapping[str, "Table | None"] = field(default_factory=dict)
    """Columns that are known to be true during outages, each with its source list, if any."""
    bounds: tuple[str, str] | None = None
    """Of a table of intervals: the columns that the user has named as their start and their end."""
    merged: Mapping[str, frozenset[tuple[str, int]]] = field(default_factory=dict)
    """By column, the `rows` of a workbook that only continue a merged cell from the row above."""

    labels: tuple[str, ...] = ()
    """Of Prometheus's samples, in columns `time` and `value`: those that tell the series apart."""

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} rows × {len(self.loaders):,} columns>"

    @property
    def columns(self) -> list[str]:
        return list(self.loaders)

    @property
    def categorical(self) -> list[str]:
        return list(self.options.get("categorical", ()))

    @property
    def missing(self) -> list[str]:
        return [str(marker) for marker in as_list(self.options.get("missing", ()))]

    def __getitem__(self, name: str) -> pd.Series:
        """A column as numbers, as dates if it was stored so, or else as categories."""
        return self.read(name).values

    def read(self, name: str, *, rare_words: bool = False) -> cells.Typed:
        """A column as indexing gives it, with a count of the words that were read as missing.

        With `rare_words`, any words among numbers are missing if they are few.
        """
        if name in self.categorical:
            return cells.Typed(self.text(name))
        with self.blaming(name):
            mark = self.options.get("decimal")
            return cells.typed(self.loaders[name](), mark, self.missing, rare_words)

    def text(self, name: str) -> pd.Series:
        with self.blaming(name):
            return cells.as_text(self.loaders[name](), self.missing)

    def numbers(self, name: str, *, rare_words: bool = False) -> Floats:
        """A column that must hold finite numbers, and no code for a missing one."""
        column = self.read(name, rare_words=rare_words).values
        if column.dtype.kind not in "biuf":
            if column.notna().any():
                first = column.notna().argmax()
                raise self.error(name, first, f"{str(column[first])[:60]!r} is not a number.")
            return np.full(len(column), np.nan)
        numbers = np.asarray(column, np.float64)
        if (infinite := np.isinf(numbers)).any():
            problem = (
                f"the value is infinite. Correct it, or give --missing={numbers[infinite][0]}."
            )
            raise self.error(name, infinite.argmax(), problem)
        for code in (-999, -999.25, -999.9, -9999, -99999, -999999):
            if (coded := numbers == code).any() and not (numbers[~coded] < code / 10).any():
                problem = f"{code} looks like a code for no reading. If so, give --missing={code}."
                raise self.error(name, coded.argmax(), problem)
        return numbers

    def amounts(self, name: str, *, rare_words: bool = False) -> Floats:
        """A column of numbers that are to be added up. A merged cell counts in its first row."""
        numbers = self.numbers(name, rare_words=rare_words)
        repeats = self.merged.get(name)
        return np.where(self.rows.isin(repeats), 0, numbers) if repeats else numbers

    def find(self, name: str, option: str) -> str:
        """The column that the user means by this name."""
        return find(name, self.loaders, option, where=f" in {self.name}")

    def find_all(self, names: str | Iterable[str] | None, option: str) -> list[str]:
        """As `find`, for several names, in which `*` stands for any text."""
        return find_all(names, self.loaders, option, where=f" in {self.name}")

    def take(self, positions: Integers) -> "Table":
        loaders = {name: partial(_taken, load, positions) for name, load in self.loaders.items()}
        return replace(self, loaders=loaders, rows=self.rows[positions])

    def select(self, names: Iterable[str]) -> "Table":
        return replace(self, loaders={name: self.loaders[name] for name in names})

    def assign(self, name: str, values: Array | pd.Series | pd.Index | ExtensionArray) -> "Table":
        loaders: dict[str, Loader] = {**self.loaders, name: partial(plain, pd.Series(values))}
        outages = {own: listed for own, listed in self.outages.items() if own != name}
        return replace(self, loaders=loaders, outages=outages)

    def renamed(self, old: str, new: str) -> "Table":
        """The one column `old`, under a new name."""
        options = self.options | {"categorical": [new] * (old in self.categorical)}
        return replace(self, loaders={new: self.loaders[old]}, options=options)

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    def place(self, position: SupportsIndex) -> str:
        return "{}, row {}".format(*self.rows[int(position)])

    def places(self, chosen: Flags) -> str:
        """Where some rows came from, such as "log.csv, rows 5 and 9". Only a few are named."""
        rows = self.rows[chosen]
        numbers = [str(row) for file, row in rows[:_ROWS_NAMED] if file == rows[0][0]]
        more = [f"{len(rows) - len(numbers):,} more"] * (len(rows) > len(numbers))
        return f"{rows[0][0]}, row{'s' * (len(rows) > 1)} {in_words(numbers + more)}"

    def error(self, name: str, position: SupportsIndex, problem: str) -> InputError:
        return InputError(f"{self.place(position)}, column {name!r}: {problem}")

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Say in which file, row and column a cell that is refused in this block lies."""
        try:
            yield
        except cells.CellError as error:
            raise self.error(name, error.position, error.problem) from None


TableLike: TypeAlias = pd.DataFrame | Table | ArrowFrame
"""What every analysis takes."""


def as_table(data: TableLike, name: str = "the table") -> Table:
    """A `Table`, or a pandas, Polars or Arrow frame, as a `Table`. No column is copied."""
    if isinstance(data, Table):
        table = data
    elif isinstance(data, pd.DataFrame):
        table = _of_pandas(data, name)
    elif hasattr(data, "to_pandas") and hasattr(data, "schema"):
        table = _of_arrow(data, name)
    else:
        kind = type(data).__name__
        raise InputError(f"Give a data frame, not a {kind}. kingpost.read_table takes a path.")
    limits.check_size(len(table), len(table.loaders), table.name)
    if not len(table):
        raise NoRows(f"There are no rows in {table.name}.")
    return table


def named(names: Iterable[object], loaders: Iterable[Loader]) -> dict[str, Loader]:
    """The loaders by their columns' names, which are tidied and made unique."""
    return dict(zip(unique([cells.tidy(name) for name in names]), loaders, strict=True))


def origins(file: str, rows: Array | pd.Index) -> pd.MultiIndex:
    """`Table.rows`, for rows of one file."""
    codes = np.zeros(len(rows), np.int8), np.arange(len(rows), dtype=np.int32)
    return pd.MultiIndex([[file], rows], codes, verify_integrity=False)  # type: ignore[arg-type,list-item]


def _of_pandas(frame: pd.DataFrame, title: str) -> Table:
    notes = tuple(frame.attrs.get("notes", ()))
    names, columns = list[object](frame.columns), [column for _, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and isinstance(values, pd.DatetimeIndex | pd.PeriodIndex):
            name = "time"
        if name is not None and name not in names:
            names.append(name)
            columns.append(pd.Series(values))
    loaders = named(names, (partial(plain, column) for column in columns))
    rows = origins(title, frame.index.to_flat_index())
    return Table(title, loaders, rows, frame.attrs.get("options", {}), notes)


def plain(column: pd.Series) -> pd.Series:
    """A column without its index, and with periods as their first moments."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    return pd.Series(column.array, copy=False)


def _of_arrow(frame: Any, title: str) -> Table:
    names = getattr(frame, "column_names", frame.columns)
    loaders = named(names, (frame[name].to_pandas for name in names))
    return Table(title, loaders, origins(title, np.arange(len(frame))))


def _taken(load: Loader, positions: Integers) -> pd.Series:
    return plain(load().take(positions))
