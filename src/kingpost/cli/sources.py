"""The options that say what to read: shared by the commands on logs, and by those on curves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


@dataclass(frozen=True, kw_only=True)
class LogSource:
    log: Annotated[Path, typer.Argument(help="The log.")]
    failure: Annotated[str | None, typer.Option(help="The column of failures.")] = None
    performance: Annotated[str | None, typer.Option(help="A continuous output.")] = None
    time: Annotated[str | None, typer.Option(help="The column of times.")] = None
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None

    def arguments(self) -> dict[str, Any]:
        """Read the files. Gives `data` and the keywords of `as_log`."""
        from kingpost.tables import read_table

        return {
            "data": read_table(self.log),
            "failure": self.failure,
            "performance": self.performance,
            "time": self.time,
            "ignore": self.ignore or (),
        }


@dataclass(frozen=True, kw_only=True)
class CurveSource:
    curves: Annotated[Path, typer.Argument(help="The curves.")]
    performance: Annotated[str, typer.Option(help="The column of performance.")]
    time: Annotated[str | None, typer.Option(help="The column of times.")] = None
    event: Annotated[list[str] | None, typer.Option(help="Tells curves apart.")] = None
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None
    total: Annotated[str | None, typer.Option(help="Customers served.")] = None
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet.")] = None

    def arguments(self) -> dict[str, Any]:
        """Read the files. Gives `data` and the keywords of `as_curves`."""
        from kingpost.tables import read_table

        return {
            "data": read_table(self.curves, sheet=self.sheet),
            "performance": self.performance,
            "time": self.time,
            "event": self.event or (),
            "ignore": self.ignore or (),
            "total": float(self.total) if self.total and self.total.isdigit() else self.total,
        }

    def beside(self, path: Path) -> Any:
        """Read another table, such as the future, with the same reading options."""
        from kingpost.tables import read_table

        return read_table(path)


@dataclass(frozen=True, kw_only=True)
class Scale:
    """What the curve's values mean. The fields are the analyses' keywords."""

    baseline: Annotated[
        float | None, typer.Option(help="Normal performance. Estimated unless given.")
    ] = None
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="As for customers out, or unemployment.")
    ] = False
    bounds: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The least and most that performance can be.", metavar="LOW HIGH"),
    ] = None
