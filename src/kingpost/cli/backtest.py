"""`kingpost backtest`."""

from dataclasses import dataclass

from kingpost.cli.common.options import flag, option
from kingpost.cli.forecast import MODEL, Planned


@dataclass(kw_only=True)
class Backtest(Planned):
    """Replay your own past events, and score the forecast beside simple rivals.

    Example: kingpost backtest log.csv --performance served --time time --event storm --horizon 48
    """

    function = "backtest"

    horizon: str = option("Score forecasts of so many steps, or a span such as 3d.", "N|SPAN", ...)
    known_ahead: bool = flag("--known-ahead", "Give the forecasts the covariates that followed.")
    scheme: str | None = option(
        "'rolling' cuts all curves at one date. 'sequential' forecasts each event from earlier "
        "ones, and is the default if three or more are apart in time. 'events' uses later ones too."
    )
    folds: int | None = option("How many events to replay, or dates to try. 8 unless given.")
    seen: int | None = option("Replay no events, but start after so many rows.")
    model: list[str] | None = MODEL
