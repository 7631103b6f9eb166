"""The result of `allocate_effort`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Result, format_cell
from kingpost.runtime.text import in_words, percent, rounded, significant


@dataclass(frozen=True)
class Target:
    level: float
    by: Time
    """A date, or a time from the start of the plan."""
    probability: float
    chance: float
    """Under the plan, or under the most that the limits allow if there is no plan."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Allocation(Result):
    """What each effort does, and a plan if the data allows one, from `allocate_effort`."""

    performance: str
    """The name of its column."""
    time_unit: str
    """Of all lengths of time."""
    events_used: int
    """The recoveries that the law was fitted to."""
    efforts: pd.DataFrame
    """One row an effort: its verdict, effect, lag, cost, limits and planned amount."""
    plan: dict[str, float] | None = None
    """The amount of each effort to keep up. None if the data supports no plan."""
    reason: str | None = None
    """Why there is no plan."""
    cost: float | None = None
    """Of the plan."""
    for_event: str | None = None
    """The event that the plan is for. None for one like those on record."""
    horizon: float | None = None
    """For how long loss is counted."""
    target: Target | None = None
    """The level and the deadline, if those were given."""
    options: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The plan beside an even split and the usual effort: the loss, and what the plan saves."""
    budgets: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The best plan and its loss at each budget."""
    paths: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """Each option's curve: option, elapsed, value, lower_80, upper_80."""
    responses: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The speed of repair against each effort: effort, amount, speed, lower_95, upper_95."""

    def summary(self) -> str:
        if self.plan is None:
            return f"No plan: {self.reason}"
        usual = self.options.plan.iloc[2]
        amounts = in_words(
            f"{name} at about {rounded(x)} (usually {rounded(usual[name])})"
            for name, x in self.plan.items()
        )
        chosen, even = self.options.iloc[0], self.options.iloc[1]
        text = f"Put {amounts}, for a total cost of {rounded(self.cost or 0, 3)}."
        budget = self.provenance.settings["budget"]
        if budget and (left := budget - self.cost) > 1e-6 * budget:
            text += (
                f" That leaves {rounded(left)} of the budget ({left / budget:.0%}) unspent, as "
                "what helps is already at its limit or at the most on record."
            )
        if target := self.target:
            by = format_cell(target.by)
            when = (
                f"by {by}"
                if isinstance(target.by, pd.Timestamp)
                else f"within {by} {self.time_unit}s"
            )
            text += (
                f" That is the least that reaches {format_cell(target.level)} {when} with a chance"
                f" of {target.probability:.0%} or more."
            )
        subject = "in an event like those on record" if self.for_event is None else "still to come"
        text += (
            f" The expected loss {subject} is {rounded(chosen.loss)} "
            f"({self.performance} × {self.time_unit}s)"
        )
        if len(self.plan) > 1 and even.lower_95 > 0:
            saved, low, high = (
                percent(amount / even.loss) for amount in even[["saved", "lower_95", "upper_95"]]
            )
            text += f", which is {saved} less than if the money is split evenly"
            text += f" (95% range: {low} to {high})"
        elif len(self.plan) > 1:
            verdict = "is not clearly different" if even.upper_95 >= 0 else "loses less"
            text += f". An even split, costing {rounded(even.cost, 3)}, {verdict}"
        return f"{text}."

    def next_step(self) -> str:
        if self.plan is None:
            return "Keep to your usual effort. Record more events, varying the effort on purpose."
        return (
            "Try the plan in the next event, and record the effort. The effects are observed, so "
            "something that no column records could bias them."
        )

    def to_frame(self) -> pd.DataFrame:
        return self.efforts.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        efforts, ranges = self.efforts, {"lower_95": "from (95%)", "upper_95": "to"}
        effects = _short(efforts[["effort", "verdict", "low", "high", "speed_up", *ranges]])
        tables = {
            "Effect on the speed of repair, from low to high effort (1 is none)": effects.rename(
                columns=ranges | {"speed_up": "speed-up"}
            )
        }
        if self.plan is None:
            return tables
        amounts = pd.DataFrame(self.budgets.plan.tolist())
        return {
            "Plan": _short(efforts[["effort", "amount", "cost", "least", "most"]]).rename(
                columns={"cost": "cost of one"}
            ),
            f"Expected loss over {format_cell(self.horizon)} {self.time_unit}s": (
                _short(self.options.drop(columns="plan")).rename(
                    columns=ranges | {"saved": "plan saves"}
                )
            ),
            "Other budgets": _short(
                pd.concat([self.budgets.drop(columns="plan"), amounts], axis=1)
            ),
            **tables,
        }


def _short(table: pd.DataFrame) -> pd.DataFrame:
    """With three digits, which is as many as a fitted law supports."""
    return table.map(lambda cell: significant(cell, 3) if isinstance(cell, float) else cell)
