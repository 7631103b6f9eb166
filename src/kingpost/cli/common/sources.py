"""The options that say how to read a file, whatever it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import kingpost
from kingpost.cli.common.options import COLUMNS, LONG_FORM, READING, option
from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.files.table import Table

_reading, _long = partial(option, panel=READING), partial(option, panel=LONG_FORM)
column = partial(option, shown="COL", panel=COLUMNS)
LOWER_IS_BETTER = option(
    "Less is better for customers out, or unemployment. Asked for if in doubt.",
    name="--lower-is-better/--higher-is-better",
)
_SPELLING = "encoding", "decimal", "missing", "day_first", "time_zone", "duplicates"
_LAYOUT = "sheet", "separator", "header_row", "categorical"


@dataclass(kw_only=True)
class FileSource:
    files: list[Path] = typer.Argument(
        help="Text, a workbook, JSON or Parquet; - for standard input. Several are stacked.",
        metavar="FILE...",
    )
    time: str | None = column("The column of times, or its parts as in Year,Month,Day.")
    where: list[str] | None = _reading("Keep rows like Site=A or day>=3. Repeatable.", "TEST")
    sheet: str | None = _reading("The workbook's sheet, by name or from 1.", "NAME")
    encoding: str | None = _reading("UTF-8 unless given, as in cp1252.", "NAME")
    separator: str | None = _reading("A character, or tab, or blank.", "SIGN")
    header_row: int | None = _reading("The row of names; 0 if there is none.", "N")
    names: str | None = _reading("All columns' names, or a file of them.", "A,B|FILE")
    decimal: str | None = _reading("The decimal mark: . or ,", "SIGN")
    missing: list[str] | None = _reading("A marker of no value. Repeatable.")
    categorical: list[str] | None = _reading("Its numbers are codes. Repeatable.", "COL")
    day_first: bool | None = _reading("How to read 01/02/2024.", name="--day-first/--month-first")
    time_zone: str | None = _reading("The local zone, as in Europe/Berlin.", "ZONE")
    duplicates: str | None = _reading("Of rows for one time: first, last or keep.", "WHICH")

    def open(self, series: Sequence[str | None], value: str | None) -> "Table":
        """The main table. If `series` names "file", each row gets the name of its file.

        If its dates run across, `value` names what they hold.
        """
        from kingpost.records.wide import turned

        names = self.names.split(",") if self.names else []
        if len(names) == 1 and Path(names[0]).suffix:
            listed = kingpost.tables.open_table(names[0])
            names = list(listed.text(listed.find("name", "--names")))
        options = self._given(*_SPELLING, *_LAYOUT)
        table = kingpost.tables.open_table(self.files, names=names, **options)
        if "file" in series and "file" not in map(str.lower, table.columns):
            table = table.assign("file", table.rows.get_level_values(0))
        table, self.time = turned(table, value, self.time)
        return reduce(kingpost.tables.choose_rows, self.where or (), table)

    def beside(self, path: str | Path) -> "Table":
        """A second table: spelled like the main one, but laid out in its own way."""
        return kingpost.tables.open_table(path, **self._given(*_SPELLING))

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


@dataclass(kw_only=True)
class LogSource(FileSource):
    unit: str | None = column("The column that tells units apart, or 'file' for one a file.")
    tag: str | None = _long("The column that names each record's signal or alarm.", "COL")
    value: str | None = _long("With --tag and --time: the column of readings.", "COL")
    on: str | None = _long("When each alarm, or each of --labels or --planned, began.", "COL")
    off: str | None = _long("When it ended, or how long it lasted.", "COL")
    step: str | None = _long("From row to row, as in 10min. Chosen unless given.", "SPAN")

    def widen(
        self, table: "Table", *, beside: bool = False, **failure: Any
    ) -> tuple["Table", str | None]:
        """The table with a column for each signal, and the name of its time.

        With intervals `beside` it and no --tag, --on and --off are theirs.
        """
        if not (self.tag or self.value or self.step or ((self.on or self.off) and not beside)):
            return table, self.time
        given = self._given("tag", "value", "on", "off", "unit", "step")
        if self.tag and self.on and self.off and not self.value:
            table = kingpost.tables.from_intervals(table, **given | failure)
        elif self.tag and self.value and self.time and not (self.on or self.off):
            table = kingpost.tables.from_records(table, time=self.time, **given)
        else:
            raise InputError(
                "A long log needs --tag, with --time and --value or with --on and --off."
            )
        return table, table.columns[0]


@dataclass(kw_only=True)
class Inputs:
    ignore: list[str] | None = column("A column to leave out; * stands for any text. Repeatable.")
    use: list[str] | None = column("Leave out all inputs but these. Repeatable, with * too.")

    def ignored(self, table: "Table") -> tuple[str, ...]:
        """A column with a role, such as the time, keeps it even if it is ignored as an input."""
        kept = set(table.find_all(self.use, "--use") if self.use else table.columns)
        return *(self.ignore or ()), *(name for name in table.columns if name not in kept)
