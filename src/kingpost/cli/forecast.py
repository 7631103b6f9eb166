"""`kingpost forecast`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from kingpost.cli.run import Run
from kingpost.cli.sources import CurveSource, Scale

Models = Annotated[
    list[str] | None,
    typer.Option(
        help="In place of the default blend: prior, last, drift, hyperbolic, repair, covariates, "
        "linear, trees, mlri, ann, rnn, lstm or gru. Repeat it to blend several.",
        metavar="NAME",
    ),
]


def forecast(
    source: CurveSource,
    scale: Scale,
    run: Run,
    horizon: Annotated[
        str | None,
        typer.Option(
            help="So many steps, or a span such as 36h or 3d. Until restored unless given.",
            metavar="N|SPAN",
        ),
    ] = None,
    past_peak: Annotated[
        bool, typer.Option("--past-peak", help="The worst is over: no new low lies ahead.")
    ] = False,
    future: Annotated[
        list[Path] | None,
        typer.Option(
            help="The times, events and covariates to forecast. Repeat it to compare scenarios.",
            metavar="FILE",
        ),
    ] = None,
    system: Annotated[
        bool, typer.Option("--system", help="Also add the curves up, as regions of one system.")
    ] = False,
    reach: Annotated[
        float | None, typer.Option(help="Give the chance of reaching this level.", metavar="LEVEL")
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="For --reach: by when, as in 2024-05-31.", metavar="TIME")
    ] = None,
    model: Models = None,
) -> None:
    """Forecast a recovery: its course, its dates and the loss to come, each with a range.

    Example: kingpost forecast storm.csv --performance customers_out --time time --lower-is-better
    """
    from kingpost.recovery.forecast.api import forecast

    run.show(
        lambda: forecast(
            **source.arguments(),
            **asdict(scale),
            horizon=horizon,
            past_peak=past_peak,
            future=_scenarios(source, future) if future else None,
            system=system,
            reach=reach,
            by=by,
            model=model or (),
            seed=run.seed,
            jobs=run.jobs,
        ),
        [*source.paths, *(future or ())],
    )


def _scenarios(source: CurveSource, paths: list[Path]) -> dict[str, Any]:
    """Each table under its file's name, or its whole path if two names are alike."""
    distinct = len({path.stem for path in paths}) == len(paths)
    return {path.stem if distinct else str(path): source.beside(path) for path in paths}
