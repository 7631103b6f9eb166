"""`kingpost critical`"""

from typing import Annotated

import typer

from kingpost.cli.plant import Plant
from kingpost.cli.run import Run
from kingpost.cli.sources import LogSource


def critical(
    source: LogSource,
    plant: Plant,
    run: Run,
    alpha: Annotated[
        float | None,
        typer.Option(
            help=(
                "The chance of naming any unrelated component, 0.05 unless given. For the "
                "published method, its α, chosen as in the paper unless given."
            )
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(help="default, or published (Lu et al. 2019).")
    ] = "default",
    rule: Annotated[
        str, typer.Option(help="For the published method: local, global-max or global-se.")
    ] = "local",
) -> None:
    """Find the components that bring the system down.

    Example: kingpost critical log.csv --failure failure --time time
    """
    import kingpost

    run.show(
        lambda: kingpost.find_critical(
            **source.arguments(),
            **plant.arguments(source),
            method=method,
            alpha=alpha,
            rule=rule.lower(),
            seed=run.seed,
            jobs=run.jobs,
        ),
        [*source.paths, *plant.paths],
    )
