"""`kingpost allocate`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from kingpost.cli.run import Run
from kingpost.cli.sources import CurveSource, Scale
from kingpost.runtime.errors import InputError

_SIGNS = {"+": 1, "-": -1}


@dataclass(frozen=True, kw_only=True)
class Efforts:
    effort: Annotated[
        list[str],
        typer.Option(
            help="A column that you control, and the cost of one unit (1 unless given).",
            metavar="NAME=COST",
        ),
    ]
    limit: Annotated[
        list[str] | None,
        typer.Option(help="The least and most of an effort.", metavar="NAME=LOW:HIGH"),
    ] = None
    sign: Annotated[
        list[str] | None,
        typer.Option(help="+ if it cannot hinder, - if it cannot help.", metavar="NAME=+"),
    ] = None

    def arguments(self) -> dict[str, Any]:
        priced = [text if "=" in text else f"{text}=1" for text in self.effort]
        return {
            "efforts": _pairs(priced, float, "--effort", "crews=250"),
            "limits": _pairs(self.limit or [], _range, "--limit", "crews=5:30"),
            "signs": _pairs(self.sign or [], _SIGNS.__getitem__, "--sign", "crews=+"),
        }


@dataclass(frozen=True, kw_only=True)
class Goal:
    budget: Annotated[float | None, typer.Option(help="Find the least loss for this cost.")] = None
    reach: Annotated[
        float | None, typer.Option(help="Find the least cost that reaches this level.")
    ] = None
    by: Annotated[
        str | None, typer.Option(help="When to reach it: a time from the plan's start, or a date.")
    ] = None
    probability: Annotated[float, typer.Option(help="How sure to be of reaching it.")] = 0.9
    for_event: Annotated[
        str | None,
        typer.Option("--for", help="Plan for this event, from its last row.", metavar="EVENT"),
    ] = None
    horizon: Annotated[
        float | None,
        typer.Option(help="Count loss for so long. The longest recovery unless given."),
    ] = None


def allocate(source: CurveSource, efforts: Efforts, goal: Goal, scale: Scale, run: Run) -> None:
    """Share a budget among the efforts that speed a recovery, or find the budget for a deadline.

    Example: kingpost allocate storms.csv --performance performance --time date --event event
    --effort crews=3 --effort spending=1 --budget 80
    """
    from kingpost.recovery.allocate.api import allocate_effort

    settings = efforts.arguments() | asdict(goal) | asdict(scale)
    run.show(
        lambda: allocate_effort(**source.arguments(), **settings, seed=run.seed, jobs=run.jobs),
        source.paths,
    )


def _pairs(
    texts: list[str], read: Callable[[str], Any], option: str, example: str
) -> dict[str, Any]:
    pairs = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if name in pairs:
            raise InputError(f"{option} names {name!r} twice. Name each effort once.")
        try:
            pairs[name] = read(value.strip())
        except (KeyError, ValueError):
            raise InputError(f"{option} takes the form {example}, not {text!r}.") from None
    return pairs


def _range(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low or "-inf"), float(high or "inf")
