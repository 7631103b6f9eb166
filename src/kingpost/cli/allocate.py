"""`kingpost allocate`."""

from dataclasses import dataclass

from kingpost.cli.common.on_curves import CurveAnalysis
from kingpost.cli.common.options import option, pairs

_SIGNS = {"+": 1, "-": -1}


@dataclass(kw_only=True)
class Allocate(CurveAnalysis):
    """Share a budget among the efforts that speed a recovery, or find the budget for a deadline.

    Example: kingpost allocate storms.csv --performance performance --time date --event event
    --effort crews=3 --effort spending=1 --budget 80
    """

    function = "allocate_effort"

    effort: list[str] = option(
        "A column that you control, and the cost of one unit (1 unless given).", "NAME=COST", ...
    )
    limit: list[str] | None = option("The least and most of an effort.", "NAME=LOW:HIGH")
    sign: list[str] | None = option("+ if it cannot hinder, - if it cannot help.", "NAME=+")
    budget: float | None = option("Find the least loss for this cost.")
    reach: float | None = option("Find the least cost that reaches this level.")
    by: str | None = option("When to reach it: a time from the plan's start, or a date.")
    probability: float = option("How sure to be of reaching it.", default=0.9)
    for_event: str | None = option("Plan for this event, from its last row.", "EVENT", name="--for")
    horizon: float | None = option("Count loss for so long. The longest recovery unless given.")

    def parsed(self) -> dict[str, object]:
        priced = [text if "=" in text else f"{text}=1" for text in self.effort]
        return {
            "efforts": pairs(priced, float, "--effort", "crews=250"),
            "limits": pairs(self.limit or [], _range, "--limit", "crews=5:30"),
            "signs": pairs(self.sign or [], _SIGNS.__getitem__, "--sign", "crews=+"),
        }


def _range(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low or "-inf"), float(high or "inf")
