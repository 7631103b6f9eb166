"""`kingpost compare`."""

from dataclasses import asdict, dataclass
from typing import Annotated

import typer

from kingpost.cli.run import Run
from kingpost.cli.sources import CurveSource, Scale


@dataclass(frozen=True, kw_only=True)
class Choices:
    method: Annotated[
        str,
        typer.Option(help="default, or published: the paper's protocol, which sees the test rows."),
    ] = "default"
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help="mlri, ann, rnn, lstm or gru. Repeatable; all unless given."),
    ] = None
    neurons: Annotated[
        list[int] | None, typer.Option(help="A size to try. Repeatable; 1 to 15 unless given.")
    ] = None
    max_covariates: Annotated[int, typer.Option(help="The largest subset to try.")] = 12
    repeats: Annotated[int, typer.Option(help="Networks averaged in each result.")] = 50
    learning_rate: Annotated[
        float, typer.Option(help="The paper tried 0.01, 0.001 and 0.0001.")
    ] = 0.01
    memory: Annotated[int, typer.Option(help="Rows that a recurrent network sees at once.")] = 1
    keep: Annotated[
        list[str] | None, typer.Option(help="A covariate to use though it resembles performance.")
    ] = None


def compare(source: CurveSource, scale: Scale, choices: Choices, run: Run) -> None:
    """Test regression and neural networks on one curve, beside naive forecasts.

    Example: kingpost compare jobs.xlsx --performance jobs --time month
    """
    from kingpost.recovery.compare.api import compare_models

    given = {name: value for name, value in asdict(choices).items() if value is not None}
    run.show(
        lambda: compare_models(
            **source.arguments(), **asdict(scale), **given, seed=run.seed, jobs=run.jobs
        ),
        source.paths,
    )
