"""`kingpost backtest`."""

from dataclasses import asdict
from typing import Annotated

import typer

from kingpost.cli.forecast import Models
from kingpost.cli.run import Run
from kingpost.cli.sources import CurveSource, Scale


def backtest(
    source: CurveSource,
    scale: Scale,
    run: Run,
    horizon: Annotated[
        str,
        typer.Option(
            help="Score forecasts of so many steps, or of a span such as 3d.", metavar="N|SPAN"
        ),
    ],
    known_ahead: Annotated[
        bool, typer.Option("--known-ahead", help="Give the forecasts the covariates that followed.")
    ] = False,
    scheme: Annotated[
        str | None,
        typer.Option(
            help="'rolling' cuts all curves at one date. 'sequential' forecasts each event from "
            "earlier ones, and is the default if three or more are apart in time. 'events' learns "
            "from later ones too."
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="How many origins or events. 6 or 12 unless given.")
    ] = None,
    seen: Annotated[
        int | None, typer.Option(help="Rows before the first origin, or before each event's.")
    ] = None,
    model: Models = None,
) -> None:
    """Test the forecast on your own past, beside repeating the last value.

    Example: kingpost backtest log.csv --performance served --time time --event storm --horizon 48
    """
    from kingpost.recovery.backtest.api import backtest

    run.show(
        lambda: backtest(
            **source.arguments(),
            **asdict(scale),
            horizon=horizon,
            known_ahead=known_ahead,
            scheme=scheme,
            folds=folds,
            seen=seen,
            model=model or (),
            seed=run.seed,
            jobs=run.jobs,
        ),
        source.paths,
    )
