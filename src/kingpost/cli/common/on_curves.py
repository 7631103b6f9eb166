"""The options of the commands that analyse performance curves."""

from dataclasses import dataclass
from pathlib import Path

import kingpost
from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import LOWER_IS_BETTER, FileSource, Inputs, column
from kingpost.runtime.errors import InputError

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

    def read(self) -> dict[str, object]:
        table = self.open(events := self.event or [], self.performance)
        if self.covariates:
            if not self.time:
                raise InputError("--covariates are joined by time, so give --time.")
            table = kingpost.tables.add_covariates(
                table, self.beside(self.covariates), time=self.time, event=events
            )
        return {"data": table, "ignore": self.ignored(table)}
