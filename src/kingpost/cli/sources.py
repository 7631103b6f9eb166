"""The options that say what to read: shared by the commands on logs, and by those on curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.files.table import Table

Text = str | None
Texts = list[str] | None


def _option(help: str, metavar: str = "COL", panel: str = "Columns") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def _reading(help: str, metavar: str) -> Any:
    return _option(help, metavar, "Reading the file")


def _long(help: str, metavar: str = "COL") -> Any:
    return _option(help, metavar, "Logs in long form")


def _flag(names: str, help: str) -> Any:
    return typer.Option(names, help=help, rich_help_panel="Reading the file", show_default=False)


Files = Annotated[
    list[Path],
    typer.Argument(
        help="CSV or other text, a workbook or Parquet; - for standard input. Several are stacked.",
        metavar="FILE...",
    ),
]
Time = Annotated[Text, _option("The column of times, or its parts as in Year,Month,Day.")]
Events = Annotated[Texts, _option("The column that tells curves apart. Repeatable.")]
Unit = Annotated[Text, _option("The column that tells units apart, or 'file' for one a file.")]
Ignore = Annotated[Texts, _option("A column to leave out; * stands for any text. Repeatable.")]
Use = Annotated[Texts, _option("Leave out all inputs but these. Repeatable, with * too.")]


@dataclass(frozen=True, kw_only=True)
class Format:
    """What a file cannot say for itself, and which of its rows to read."""

    where: Annotated[
        Texts, _reading("Keep rows like Site=North or date>=2020-01-01. Repeatable.", "TEST")
    ] = None
    sheet: Annotated[Text, _reading("The workbook's sheet, by name or from 1.", "NAME")] = None
    encoding: Annotated[Text, _reading("UTF-8 unless given, as in cp1252.", "NAME")] = None
    separator: Annotated[Text, _reading("A character, or tab, or blank.", "SIGN")] = None
    header_row: Annotated[int | None, _reading("The row of names; 0 if there is none.", "N")] = None
    names: Annotated[Text, _reading("All columns' names, or a file of them.", "A,B|FILE")] = None
    decimal: Annotated[Text, _reading("The decimal mark: . or ,", "SIGN")] = None
    missing: Annotated[Texts, _reading("A marker of no value. Repeatable.", "VALUE")] = None
    categorical: Annotated[Texts, _reading("Its numbers are codes. Repeatable.", "COL")] = None
    day_first: Annotated[
        bool | None, _flag("--day-first/--month-first", "How to read 01/02/2024.")
    ] = None
    time_zone: Annotated[Text, _reading("The local zone, as in Europe/Berlin.", "ZONE")] = None
    duplicates: Annotated[
        Text, _reading("Of different rows for one time: first, last or keep.", "WHICH")
    ] = None

    def open(self, paths: Sequence[Path], series: Sequence[str] = ()) -> "Table":
        """The main table. If `series` names "file", each row gets the name of its file."""
        from kingpost.files.sources import open_table
        from kingpost.records.labels import choose_rows

        table = open_table(
            paths,
            sheet=self.sheet,
            separator=self.separator,
            header_row=self.header_row,
            names=self._names(),
            categorical=self.categorical or (),
            **self._common(),
        )
        if "file" in series and "file" not in map(str.lower, table.columns):
            table = table.assign("file", table.rows.get_level_values(0))
        for condition in self.where or ():
            table = choose_rows(table, condition)
        return table

    def beside(self, path: Path) -> "Table":
        """A second table: spelled like the main one, but laid out in its own way."""
        from kingpost.files.sources import open_table

        return open_table(path, **self._common())

    def _common(self) -> dict[str, Any]:
        return {
            "encoding": self.encoding or "utf-8-sig",
            "decimal": self.decimal,
            "missing": self.missing or (),
            "day_first": self.day_first,
            "time_zone": self.time_zone,
            "duplicates": self.duplicates,
        }

    def _names(self) -> list[str]:
        from kingpost.files.sources import open_table

        if self.names is None or "," in self.names or not Path(self.names).suffix:
            return self.names.split(",") if self.names else []
        table = open_table(self.names)
        return list(table.text(table.find("name", "--names")))


@dataclass(frozen=True, kw_only=True)
class LongForm:
    tag: Annotated[Text, _long("The column that names each record's signal or alarm.")] = None
    value: Annotated[Text, _long("With --tag and --time: the column of readings.")] = None
    on: Annotated[Text, _long("With --tag: when each alarm began.")] = None
    off: Annotated[Text, _long("With --tag: when each alarm ended.")] = None
    step: Annotated[Text, _long("From row to row, as in 10min. Chosen unless given.", "SPAN")] = (
        None
    )

    def widen(
        self, table: "Table", time: Text, unit: Text, **failure: Text
    ) -> tuple["Table", Text]:
        """The table with a column for each signal, and the name of its time."""
        from kingpost.records.long import from_intervals, from_records

        if not (self.tag or self.value or self.on or self.off or self.step):
            return table, time
        if self.tag and self.on and self.off and not self.value:
            table = from_intervals(
                table, tag=self.tag, on=self.on, off=self.off, unit=unit, step=self.step, **failure
            )
        elif self.tag and self.value and time and not (self.on or self.off):
            table = from_records(
                table, time=time, tag=self.tag, value=self.value, unit=unit, step=self.step
            )
        else:
            raise InputError(
                "A long log needs --tag, with --time and --value or with --on and --off."
            )
        return table, table.columns[0]


@dataclass(frozen=True, kw_only=True)
class LogSource:
    log: Files
    failure: Annotated[Text, _option("The column that says when the system is down.")] = None
    failed_when: Annotated[
        Text, _option("What a failure is in it: FAIL, 2,3, '!=OK' or '>0.5'.", "TEST")
    ] = None
    labels: Annotated[
        Path | None, _option("Failures as start and end times, or one label a row.", "FILE")
    ] = None
    performance: Annotated[Text, _option("A continuous output, in place of --failure.")] = None
    time: Time = None
    unit: Unit = None
    planned: Annotated[
        Text, _option("Outages to leave out: a 0/1 column, or start and end times.", "COL|FILE")
    ] = None
    ignore: Ignore = None
    use: Use = None
    long_form: LongForm = field(default_factory=LongForm)
    format: Format = field(default_factory=Format)

    @property
    def paths(self) -> list[Path]:
        """What may be read, and so must not be written."""
        others = (self.labels, self.planned, self.format.names)
        return [*self.log, *(Path(path) for path in others if path)]

    def arguments(self) -> dict[str, Any]:
        """Read the files. Gives `data` and the keywords of `as_log`."""
        from kingpost.files.names import match
        from kingpost.records.joins import add_labels, in_intervals

        table = self.format.open(self.log, [self.unit or ""])
        failure, failed_when = self.failure, self.failed_when
        # In a log of intervals, the failure is one of the tags, or is marked in another column.
        marked = bool(self.long_form.on and failure and match(failure, table.columns))
        marks = {"failure": failure, "failed_when": failed_when} if marked else {}
        table, time = self.long_form.widen(table, self.time, self.unit, **marks)
        if self.labels:
            failure = failure or "failure"
            labels = self.format.beside(self.labels)
            table = add_labels(table, labels, name=failure, time=time, unit=self.unit)
        planned = self.planned
        if planned and not match(planned, table.columns) and Path(planned).suffix:
            # As a column, so that a result's settings hold a name and not a table.
            outages = self.format.beside(Path(planned))
            table = table.assign(
                planned, in_intervals(table, outages, time, self.unit, "--planned")
            )
        return {
            "data": table,
            "failure": failure,
            "performance": self.performance,
            "failed_when": "1" if marked else failed_when,
            "time": time,
            "unit": self.unit,
            "ignore": (*(self.ignore or ()), *_unused(table, self.use)),
            "planned": planned,
        }


@dataclass(frozen=True, kw_only=True)
class CurveSource:
    curves: Files
    performance: Annotated[str, _option("The column of performance.")]
    time: Time = None
    event: Events = None
    total: Annotated[Text, _option("Customers served: a number or a column.", "N|COL")] = None
    ignore: Ignore = None
    use: Use = None
    covariates: Annotated[
        Path | None, _option("More covariates, joined by time and event.", "FILE")
    ] = None
    format: Format = field(default_factory=Format)

    @property
    def paths(self) -> list[Path]:
        """What may be read, and so must not be written."""
        return [*self.curves, *(Path(p) for p in (self.covariates, self.format.names) if p)]

    def arguments(self) -> dict[str, Any]:
        """Read the files. Gives `data` and the keywords of `as_curves`."""
        from kingpost.records.joins import add_covariates

        events = self.event or []
        table = self.format.open(self.curves, events)
        if self.covariates:
            if not self.time:
                raise InputError("--covariates are joined by time, so give --time.")
            table = add_covariates(
                table, self.beside(self.covariates), time=self.time, event=events
            )
        return {
            "data": table,
            "performance": self.performance,
            "time": self.time,
            "event": tuple(events),
            "ignore": (*(self.ignore or ()), *_unused(table, self.use)),
            "total": self.total,
        }

    def beside(self, path: Path) -> Any:
        """Read another table, such as the future, with the same reading options."""
        return self.format.beside(path)


def _unused(table: "Table", use: Texts) -> list[str]:
    """A column with a role, such as the time, keeps it even if it is ignored as an input."""
    kept = set(table.find_all(use, "--use") if use else table.columns)
    return [name for name in table.columns if name not in kept]


@dataclass(frozen=True, kw_only=True)
class Scale:
    """What the curve's values mean. The fields are the analyses' keywords."""

    baseline: Annotated[
        Text,
        _option(
            "Normal performance, or the column that holds it. Estimated unless given.", "VALUE|COL"
        ),
    ] = None
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="As for customers out, or unemployment.")
    ] = False
    bounds: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The least and most that performance can be.", metavar="LOW HIGH"),
    ] = None
