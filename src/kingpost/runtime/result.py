"""What every analysis returns."""

from __future__ import annotations

import datetime as dt
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from kingpost._version import __version__
from kingpost.runtime.errors import worded
from kingpost.runtime.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from kingpost.records.reading import Reading

Row: TypeAlias = Any
"""A row of a result's table: its cells as attributes, of types that only the table knows."""

SPARSE = {"sparse": True}
"""The metadata of a field that is left out of the JSON document while it is None."""
_ROWS_IN_REPR = 20


@dataclass(frozen=True)
class Provenance:
    """What it takes to get a result again."""

    settings: dict[str, Any]
    """Every argument but the data, the seed and the jobs. A second table stands as its checksum."""
    seed: int
    checksum: str
    """Of the data's columns that were analysed."""
    version: str = __version__


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """An answer with its evidence. The terminal, the report and `repr` all show the same parts.

    A subclass's fields are its JSON keys, except those declared with `repr=False`, which hold
    bulky material for figures.
    """

    provenance: Provenance
    """The settings, the seed, the version and the input's checksum."""
    reading: Reading | None = None
    """What the table was taken to mean. None in a result that version 0.1.0 saved."""
    notes: tuple[str, ...] = ()
    """What was assumed or set aside, and what the data could not show."""

    @abstractmethod
    def summary(self) -> str:
        """The answer and how sure it is, in a few plain sentences."""

    @abstractmethod
    def next_step(self) -> str:
        """What to do about it."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The main table, whole."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The evidence by title, weightiest first, each narrow enough for 80 columns."""

    def further_tables(self) -> dict[str, pd.DataFrame]:
        """What few readers need, and only the report shows."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return {"summary": self.summary(), "next_step": self.next_step(), **to_plain(self)}

    def to_json(self) -> str:
        """That document as text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def plot(self, ax: Axes | None = None, kind: str | None = None) -> Axes:
        """Draw one of the report's figures, and give its axes.

        Parameters
        ----------
        ax
            Where to draw. On a new pyplot figure unless given.
        kind
            Which figure. The main one unless given; a wrong name gets a list of the others.
        """
        from kingpost import report

        return report.plot(self, ax, kind)

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` writes, and give the path of the page.

        Parameters
        ----------
        folder
            It may be new, or hold an earlier report, which is replaced.
        """
        from kingpost import report

        return report.write([self], folder)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `kingpost.load` reads back.

        Parameters
        ----------
        path
            Only an earlier saved file is ever replaced.
        """
        from kingpost.runtime import storage

        storage.save(self, path)

    def __repr__(self) -> str:
        tables = [
            f"{title}\n{table.head(_ROWS_IN_REPR).map(format_cell).to_string(index=False)}"
            for title, table in self.tables().items()
            if len(table)
        ]
        opening = [str(self.reading)] if self.reading else []
        said = self.summary(), f"Next: {self.next_step()}"
        return visible("\n\n".join([*opening, *map(worded, said), *tables, *self.notes]))

    def _unit(self, time_unit: str) -> str:
        return self.reading.unit(time_unit) if self.reading else time_unit

    def _repr_html_(self) -> str:
        from kingpost import report

        return report.notebook_html(self)


def to_plain(value: Any) -> Any:
    """The value as JSON holds it: tables as records, times in ISO 8601, NaN as null."""
    if isinstance(value, float | np.floating):
        return float(value) if math.isfinite(value) else None
    if is_dataclass(value):
        shown = ((f, getattr(value, f.name)) for f in fields(value) if f.repr)
        return {
            f.name: to_plain(own) for f, own in shown if own is not None or f.metadata != SPARSE
        }
    if isinstance(value, pd.DataFrame):
        columns = {str(name): _plain_cells(column) for name, column in value.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index | pd.Series):
        return [to_plain(item) for item in value]
    if pd.isna(value):
        return None
    if isinstance(value, dt.date | np.datetime64):
        return pd.Timestamp(value).isoformat()
    return value.item() if isinstance(value, np.generic) else value


def _plain_cells(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return list(column.astype(object).where(np.isfinite(column), None))
    return [to_plain(cell) for cell in column]


def format_cell(value: Any) -> str:
    """A table's cell as people read it: four significant digits, and no midnight on dates."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(format_cell, value))
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    if isinstance(value, dt.datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
    return str(value)


def rows_of(table: pd.DataFrame) -> Iterator[Row]:
    """The table's rows, with their cells as attributes."""
    return iter(table.itertuples())
