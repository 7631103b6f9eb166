"""The options of the commands that analyse performance curves."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import kingpost
from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import LOWER_IS_BETTER, FileSource, Inputs, column
from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.files.table import Table

EVENT = column("The column that tells curves apart. Repeatable.")


@dataclass(kw_only=True)
class CurveAnalysis(Analysis, Inputs, FileSource):
    performance: str = column("The column of performance.", default=...)
    event: list[str] | None = EVENT
    total: str | None = column("Customers served: a number or a column.", shown="N|COL")
    covariates: Path | None = column("More covariates, joined by time and event.", shown="FILE")
    baseline: str | None = column("Normal performance. Estimated unless given.", shown="VALUE|COL")
    lower_is_better: bool | None = LOWER_IS_BETTER
    bounds: tuple[float, float] | None = option("The limits of performance.", "LOW HIGH")

    on: str | None = column("For tickets whose size is --performance: when each began.")
    off: str | None = column("When it ended, or how long it lasted.")
    until: str | None = column("When the list of tickets was taken.", shown="TIME")
    step: str | None = column("From row to row of their sum, as in 1h.", shown="SPAN")

    even_rows: ClassVar[bool] = True
    """Whether the analysis needs them, or can take a row for each change."""

    def read(self) -> dict[str, object]:
        table, read = self.open(events := self.event or [], self.performance), dict[str, object]()
        if self.on and self.off:
            roles: dict[str, Any] = {
                "size": self.performance,
                "on": self.on,
                "off": self.off,
                "event": events,
            }
            table = kingpost.tables.from_tickets(
                table, **roles, until=self.until, step=self.step or self.even_rows
            )
            self.time, self.lower_is_better = "time", self.lower_is_better is not False
            read = {
                "held": not self.step or None,
                "baseline": self.baseline or self._routine(table),
            }
        elif self.on or self.off or self.until or self.step:
            raise InputError("Tickets need both --on and --off. --until and --step go with those.")
        if self.covariates:
            if not self.time:
                raise InputError("--covariates are joined by time, so give --time.")
            table = kingpost.tables.add_covariates(
                table, self.beside(self.covariates), time=self.time, event=events
            )
        return read | {"data": table, "ignore": self.ignored(table)}

    def _routine(self, summed: "Table") -> float:
        """The baseline of tickets. A large network always has some out."""
        from kingpost.curves.baseline import routine_level
        from kingpost.records.times import on_a_line, read_times

        if self.event:
            return 0.0
        counts = summed.numbers(summed.find(self.performance, "--performance"))
        return routine_level(on_a_line(read_times(summed, "time").index) * 1.0, counts)
