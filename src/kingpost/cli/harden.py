"""`kingpost harden`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from kingpost.cli.plant import Plant, pairs, two_columns
from kingpost.cli.run import Run
from kingpost.cli.sources import LogSource
from kingpost.runtime.errors import InputError


def harden(
    source: LogSource,
    plant: Plant,
    run: Run,
    count: Annotated[int | None, typer.Option(help="How many components to harden.")] = None,
    costs: Annotated[
        Path | None, typer.Option(help="A table of component and cost.", metavar="FILE")
    ] = None,
    budget: Annotated[float | None, typer.Option(help="What may be spent, with --costs.")] = None,
    fewer_failures: Annotated[
        float | None,
        typer.Option(
            help="A hardened component fails this much less often, instead of never.",
            metavar="PERCENT",
        ),
    ] = None,
    shorter_repairs: Annotated[
        float | None, typer.Option(help="Its repairs take this much less time.", metavar="PERCENT")
    ] = None,
    alpha: Annotated[
        float, typer.Option(help="The chance of taking any unrelated component for critical.")
    ] = 0.05,
) -> None:
    """Choose the components whose hardening avoids the most downtime.

    Example: kingpost harden log.csv --failure failure --time time --count 2
    """
    import kingpost

    def choose() -> Any:
        arguments = source.arguments()
        if arguments.pop("performance") or not arguments["failure"]:
            raise InputError("harden counts downtime, so it needs --failure, not --performance.")
        prices = None
        if costs:
            table = source.format.beside(costs)
            names, amounts = two_columns(table, "cost", "--costs")
            prices = pairs(table.text(names), table.numbers(amounts).tolist(), "--costs")
        return kingpost.choose_hardening(
            **arguments,
            **plant.arguments(source),
            count=count,
            costs=prices,
            budget=budget,
            fewer_failures=fewer_failures,
            shorter_repairs=shorter_repairs,
            alpha=alpha,
            seed=run.seed,
            jobs=run.jobs,
        )

    run.show(choose, [*source.paths, *plant.paths, *([costs] if costs else [])])
