"""`kingpost metrics`."""

from dataclasses import asdict, dataclass
from typing import Annotated

import typer

from kingpost.cli.run import Run
from kingpost.cli.sources import CurveSource, Scale


@dataclass(frozen=True, kw_only=True)
class Measures:
    min_depth: Annotated[
        float | None, typer.Option(help="Shallower dips are not events. Estimated unless given.")
    ] = None
    held: Annotated[
        bool, typer.Option("--held", help="Each value holds until the next row, as up/down does.")
    ] = False
    keep_cycles: Annotated[
        bool, typer.Option("--keep-cycles", help="Leave daily, weekly and yearly cycles in.")
    ] = False
    window: Annotated[
        float | None, typer.Option(help="The span for Zobel's index. The record's unless given.")
    ] = None
    max_depth: Annotated[
        float | None, typer.Option(help="Give the chance that an event is no deeper than this.")
    ] = None
    max_time: Annotated[
        float | None, typer.Option(help="Give the chance that an event is over within this time.")
    ] = None


def metrics(source: CurveSource, scale: Scale, measures: Measures, run: Run) -> None:
    """Find the events in a curve: how deep, how long, and how much was lost.

    Example: kingpost metrics outages.csv --performance customers_out --time time --lower-is-better
    """
    from kingpost.recovery.metrics.api import measure_resilience

    run.show(
        lambda: measure_resilience(
            **source.arguments(), **asdict(scale), **asdict(measures), seed=run.seed, jobs=run.jobs
        ),
        source.paths,
    )
