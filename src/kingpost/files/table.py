"""Named columns that are loaded one at a time, so that a table need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.names import find, fold, match, unique
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError

Loader = Callable[[], pd.Series]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file cannot say for itself. All is inferred, or asked for, unless given."""

    sheet: str | None = None
    encoding: str = "utf-8-sig"
    separator: str | None = None
    header_row: int | None = None
    """The row of column names, from 1; 0 if there is none."""
    names: Sequence[str] = ()
    """Names for the columns, in their order."""
    decimal: str | None = None
    missing: Sequence[str] = ()
    """More markers of a missing value."""
    categorical: Sequence[str] = ()
    """Columns whose numbers are codes."""
    day_first: bool | None = None
    time_zone: str | None = None
    duplicates: Literal["first", "last", "keep"] | None = None
    """What to do with different rows for one time."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is . or , and not {self.decimal!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header-row counts from 1, and is 0 if there is no header.")
        if self.duplicates not in (None, "first", "last", "keep"):
            raise InputError(f"--duplicates is first, last or keep, and not {self.duplicates!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str
    loaders: Mapping[str, Loader]
    """Each gives a column's cells as they are stored."""
    rows: pd.MultiIndex
    """The file and the row that each row came from."""
    reading: Reading = field(default_factory=Reading)
    notes: tuple[str, ...] = ()
    numeric: frozenset[str] = frozenset()
    """Columns known to hold numbers, which a search for dates need not load."""

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} rows × {len(self.loaders):,} columns>"

    @property
    def columns(self) -> list[str]:
        return list(self.loaders)

    def __getitem__(self, name: str) -> pd.Series:
        """A column as numbers, as dates if it was stored so, or else as categories."""
        if name in self.reading.categorical:
            return self.text(name)
        with self.blaming(name):
            return cells.typed(self.loaders[name](), self.reading.decimal, self.reading.missing)

    def text(self, name: str) -> pd.Series:
        with self.blaming(name):
            return cells.as_text(self.loaders[name](), self.reading.missing)

    def numbers(self, name: str) -> Floats:
        """A column that must hold finite numbers, and no code for a missing one."""
        column = self[name]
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

    def find(self, name: str, option: str) -> str:
        """The column that the user means by this name."""
        return find(name, self.loaders, option, where=f" in {self.name}")

    def find_all(self, names: str | Iterable[str], option: str) -> list[str]:
        """As `find`, for several names, in which `*` stands for any text."""
        found = []
        for name in [names] if isinstance(names, str) else map(str, names):
            pattern = fold(name).replace("[", "[[]")
            wild = "*" in name and match(name, self.loaders) is None
            fitting = [
                other for other in self.loaders if wild and fnmatchcase(fold(other), pattern)
            ]
            found += fitting or [self.find(name, option)]
        return list(dict.fromkeys(found))

    def take(self, positions: Integers) -> "Table":
        loaders = {name: partial(_taken, load, positions) for name, load in self.loaders.items()}
        return replace(self, loaders=loaders, rows=self.rows[positions])

    def select(self, names: Iterable[str]) -> "Table":
        return replace(self, loaders={name: self.loaders[name] for name in names})

    def assign(self, name: str, values: Any) -> "Table":
        return replace(self, loaders={**self.loaders, name: partial(_held, pd.Series(values))})

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    def place(self, position: Any) -> str:
        return "{}, row {}".format(*self.rows[position])

    def error(self, name: str, position: Any, problem: str) -> InputError:
        return InputError(f"{self.place(position)}, column {name!r}: {problem}")

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Say in which file, row and column a cell that is refused in this block lies."""
        try:
            yield
        except cells.CellError as error:
            raise self.error(name, error.position, error.problem) from None


def as_table(data: Any) -> Table:
    """A `Table`, or a pandas, Polars or Arrow frame, as a `Table`. No column is copied."""
    if isinstance(data, Table):
        table = data
    elif isinstance(data, pd.DataFrame):
        table = _of_pandas(data)
    elif hasattr(data, "to_pandas") and hasattr(data, "schema"):
        names = getattr(data, "column_names", data.columns)
        loaders = [partial(_converted, data, name) for name in names]
        table = Table(
            "the table", named(names, loaders), origins("the table", np.arange(len(data)))
        )
    else:
        kind = type(data).__name__
        raise InputError(f"Give a data frame, not a {kind}. kingpost.read_table reads a file.")
    limits.check_size(len(table), len(table.loaders), table.name)
    if not len(table):
        raise InputError(f"There are no rows in {table.name}.")
    return table


def named(names: Iterable[Any], loaders: Iterable[Loader]) -> dict[str, Loader]:
    return dict(zip(unique([cells.tidy(name) for name in names]), loaders, strict=True))


def origins(file: str, rows: Any) -> pd.MultiIndex:
    codes = [np.zeros(len(rows), np.int8), np.arange(len(rows))]
    return pd.MultiIndex([[file], rows], codes, verify_integrity=False)


def _of_pandas(frame: pd.DataFrame) -> Table:
    notes = tuple(frame.attrs.get("notes", ()))
    names, columns = list(frame.columns), [column for _, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and isinstance(values, pd.DatetimeIndex | pd.PeriodIndex):
            name = "time"
        if name is not None and name not in names:
            names.append(name)
            columns.append(pd.Series(values))
    loaders = named(names, (partial(_held, column) for column in columns))
    return Table(
        "the table", loaders, origins("the table", frame.index.to_flat_index()), notes=notes
    )


def _held(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    return pd.Series(column.array, copy=False)


def _converted(frame: Any, name: str) -> pd.Series:
    return frame[name].to_pandas()


def _taken(load: Loader, positions: Integers) -> pd.Series:
    return _held(load().take(positions))
