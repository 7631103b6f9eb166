"""`kingpost forecast`."""

from dataclasses import dataclass
from pathlib import Path

from kingpost.cli.common.on_curves import CurveAnalysis
from kingpost.cli.common.options import flag, option

MODEL = option(
    "In place of the default blend: prior, last, drift, hyperbolic, repair, covariates, linear, "
    "trees, mlri, ann, rnn, lstm or gru. Repeat it to blend several.",
    "NAME",
)


@dataclass(kw_only=True)
class Planned(CurveAnalysis):
    """A command whose forecasts may be given a plan."""

    effort: list[str] | None = option(
        "A planned column that you control, such as crews. Judged from the record unless given.",
        "COL",
    )
    no_effort: bool = flag("--no-effort", "No planned column is an effort.")

    def parsed(self) -> dict[str, object]:
        return super().parsed() | {"efforts": () if self.no_effort else self.effort or None}


@dataclass(kw_only=True)
class Forecast(Planned):
    """Forecast a recovery: its course, its dates and the loss to come, each with a range.

    Example: kingpost forecast storm.csv --performance customers_out --time time --lower-is-better
    """

    function = "forecast"

    horizon: str | None = option(
        "So many steps, or a span such as 36h or 3d. Until restored unless given.", "N|SPAN"
    )
    past_peak: bool = flag("--past-peak", "The worst is over: no new low lies ahead.")
    future: list[Path] | None = option(
        "The times, events and covariates to forecast. Repeat it to compare scenarios.", "FILE"
    )
    system: bool = flag("--system", "Also add the curves up, as regions of one system.")
    reach: float | None = option("Give the chance of reaching this level.", "LEVEL")
    by: str | None = option("For --reach: by when, as in 2024-05-31.", "TIME")
    model: list[str] | None = MODEL
