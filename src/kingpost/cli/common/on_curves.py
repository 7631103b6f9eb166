"""The options of the commands that analyse performance curves."""

from dataclasses import dataclass
from pathlib import Path

from kingpost.cli.common.analysis import Analysis
from kingpost.cli.common.options import option
from kingpost.cli.common.sources import LOWER_IS_BETTER, FileSource, Inputs, column

EVENT = column("The column that tells curves apart. Repeatable.")


@dataclass(kw_only=True)
class CurveAnalysis(Analysis, Inputs, FileSource):
    """The options that say which columns are the curves, and what their values mean."""

    performance: str = column("The column of performance.", default=...)
    event: list[str] | None = EVENT
    total: str | None = column("Customers served: a number or a column.", shown="N|COL")
    covariates: Path | None = column("More covariates, joined by time and event.", shown="FILE")
    baseline: str | None = column("Normal performance. Estimated unless given.", shown="VALUE|COL")
    lower_is_better: bool | None = LOWER_IS_BETTER
    bounds: tuple[float, float] | None = option("The limits of performance.", "LOW HIGH")
    gaps: str | None = option("A time with no row is: zero, unknown or bridged.", "WHICH")

    on: str | None = column("For tickets whose size is --performance: when each began.")
    off: str | None = column("When it ended, or how long it lasted.")
    until: str | None = column("When the list of tickets was taken.", shown="TIME")
    step: str | None = column("From row to row of their sum, as in 1h.", shown="SPAN")
    time_unit: str | None = column("What their durations count: s, min, h, days.", shown="UNIT")
