"""The options that say how to read a file, whatever it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import kingpost
from kingpost.cli.common.options import COLUMNS, LONG_FORM, READING, flag, option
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


def _expanded(paths: list[Path]) -> list[Path]:
    """The files that patterns such as logs/*.csv stand for. Windows' shells leave that to us."""
    found = ([] if own.exists() else sorted(glob(str(own))) for own in paths)  # noqa: PTH207
    return [
        Path(one)
        for own, matches in zip(paths, found, strict=True)
        for one in matches or [str(own)]
    ]


@dataclass(kw_only=True)
class FileSource:
    files: list[Path] = typer.Argument(
        help="Text, a workbook, JSON or Parquet; - for standard input. Several are stacked.",
        metavar="FILE...",
        callback=_expanded,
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
        return self._chosen(self._whole(series, value))

    def _whole(self, series: Sequence[str | None], value: str | None) -> "Table":
        from kingpost.records.wide import turned

        table, self.time = turned(self._stacked(self.files, series), value, self.time)
        return table

    def _chosen(self, table: "Table") -> "Table":
        return reduce(kingpost.tables.choose_rows, self.where or (), table)

    def _stacked(self, files: Sequence[Path], series: Sequence[str | None]) -> "Table":
        names = self.names.split(",") if self.names else []
        if len(names) == 1 and Path(names[0]).suffix:
            listed = kingpost.tables.open_table(names[0])
            names = list(listed.text(listed.find("name", "--names")))
        table = kingpost.tables.open_table(files, names=names, **self._given(*_SPELLING, *_LAYOUT))
        if "file" in series and "file" not in map(str.lower, table.columns):
            table = table.assign("file", table.rows.get_level_values(0))
        return table

    def beside(self, path: str | Path) -> "Table":
        """A second table: spelled like the main one, but laid out in its own way."""
        return kingpost.tables.open_table(path, **self._given(*_SPELLING))

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


@dataclass(kw_only=True)
class EventSource(FileSource):
    unit: str | None = column("The column that tells units apart, or 'file' for one a file.")
    tag: str | None = _long("The column that names each record's signal or cause.", "COL")
    value: str | None = _long("With --tag and --time: the readings, or starts and ends.", "COL")
    on: str | None = _long("When each event, or each of --labels or --planned, began.", "COL")
    off: str | None = _long("When it ended, or how long it lasted.", "COL")
    held: bool = flag("--held", "Each row is a status that holds until the next.", panel=LONG_FORM)
    fleet: str | None = _long("The number of units, or a register of them.", "N|FILE")
    since: str | None = _long("When observation began.", "TIME", name="--from")
    until: str | None = _long("When it ended.", "TIME")
    time_unit: str | None = _long("What bare numbers count: s, min, h, days.", "UNIT")

    def open_kinds(self, value: str | None = None) -> list["Table"]:
        """A table for each kind of file, before `--where`.

        Files are of a kind if they share more than a unit and a time, and play the same roles.
        """
        from kingpost.files.names import fold
        from kingpost.files.sources import stacked

        if len(self.files) == 1 or self.names:
            return [self._whole([self.unit], value)]
        keys = {
            fold(own)
            for name in (self.time, self.on, self.off, self.unit)
            for own in (name or "").split(",")
        }
        roles = keys | {fold(self.tag)} if self.tag else set()
        kinds: list[tuple[set[str], list[Table]]] = []
        for path in self.files:
            table = self._stacked([path], [self.unit])
            names = set(map(fold, table.columns))
            for others, kin in kinds:
                if (others == names or others & names - keys) and not (others ^ names) & roles:
                    kin.append(table)
                    break
            else:
                kinds.append((names, [table]))
        return [stacked(own) for _, own in kinds]

    def read_fleet(self) -> "int | Table | None":
        if self.fleet is None:
            return None
        return int(self.fleet) if self.fleet.isdecimal() else self.beside(self.fleet)


@dataclass(kw_only=True)
class LogSource(EventSource):
    step: str | None = _long("From row to row, as in 10min. Chosen unless given.", "SPAN")

    def lists_events(self, tables: Sequence["Table"]) -> bool:
        """Whether the tables are lists of events, and not signals in wide or long form."""
        from kingpost.records.events.journals import edge_column

        if len(tables) > 1 or (self.tag and not self.value):
            return True
        return bool(
            self.tag
            and self.value
            and edge_column(tables[0].select([tables[0].find(self.value, "--value")]))
        )

    def widen(self, tables: Sequence["Table"], **failure: Any) -> tuple["Table", str | None]:
        """One table with a column for each signal, and the name of its time."""
        if self.lists_events(tables):
            given = self._given(
                "tag",
                "on",
                "off",
                "time",
                "held",
                "value",
                "unit",
                "since",
                "until",
                "time_unit",
                "step",
                "where",
            )
            table = kingpost.tables.from_events(tables, fleet=self.read_fleet(), **given | failure)
            return table, table.columns[0]
        table = self._chosen(*tables)
        if self.time_unit or self.held or isinstance(fleet := self.read_fleet(), int):
            raise InputError(
                "--time-unit, --held and a number for --fleet go with a list of events and --tag."
            )
        for test, moment in ((">=", self.since), ("<=", self.until)):
            if moment and not self.time:
                raise InputError("--from and --until need --time.")
            table = (
                kingpost.tables.choose_rows(table, f"{self.time}{test}{moment}")
                if moment
                else table
            )
        time = self.time
        if self.tag or self.value or self.step:
            if not (self.tag and self.value and self.time) or self.on or self.off:
                raise InputError(
                    "A long log needs --tag, with --time and --value or with --on and --off."
                )
            table = kingpost.tables.from_records(
                table, **self._given("time", "tag", "value", "unit", "step")
            )
            time = table.columns[0]
        if fleet is not None:
            table = kingpost.tables.add_attributes(table, fleet, unit=self.unit or "")
        return table, time


@dataclass(kw_only=True)
class Inputs:
    ignore: list[str] | None = column("A column to leave out; * stands for any text. Repeatable.")
    use: list[str] | None = column("Leave out all inputs but these. Repeatable, with * too.")

    def ignored(self, table: "Table") -> tuple[str, ...]:
        """A column with a role, such as the time, keeps it even if it is ignored as an input."""
        kept = set(table.find_all(self.use, "--use") if self.use else table.columns)
        return *(self.ignore or ()), *(name for name in table.columns if name not in kept)
