"""The result of `allocate_effort`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.records.calendar import Time
from kingpost.runtime.result import Result, format_cell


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
    time_unit: str
    events_used: int
    efforts: pd.DataFrame
    """One row an effort: its verdict, effect, lag, cost, limits and planned amount."""
    plan: dict[str, float] | None = None
    """The amount of each effort to keep up. None if the data supports no plan."""
    reason: str | None = None
    """Why there is no plan."""
    cost: float | None = None
    for_event: str | None = None
    horizon: float | None = None
    target: Target | None = None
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
        amounts = ", ".join(f"{name} at {format_cell(x)}" for name, x in self.plan.items())
        chosen, even = self.options.iloc[0], self.options.iloc[1]
        text = f"Keep {amounts}, for a cost of {format_cell(self.cost)}."
        budget = self.provenance.settings["budget"]
        if budget and (left := budget - self.cost) > 1e-6 * budget:
            text += (
                f" That leaves {format_cell(left)} of the budget ({left / budget:.0%}) unspent, as "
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
            f" The expected loss {subject} is {format_cell(chosen.loss)} "
            f"({self.performance} × {self.time_unit}s)"
        )
        if len(self.plan) > 1 and even.lower_95 > 0:
            text += f", against {format_cell(even.loss)} if the money is split evenly"
        elif len(self.plan) > 1:
            verdict = "is not clearly different" if even.upper_95 >= 0 else "loses less"
            text += f". An even split, costing {format_cell(even.cost)}, {verdict}"
        return f"{text}."

    def to_frame(self) -> pd.DataFrame:
        return self.efforts.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        efforts, ranges = self.efforts, {"lower_95": "from (95%)", "upper_95": "to"}
        effects = efforts[["effort", "verdict", "low", "high", "speed_up", *ranges]]
        tables = {
            "Effect on the speed of repair, from low to high effort (1 is none)": effects.rename(
                columns=ranges | {"speed_up": "speed-up"}
            )
        }
        if self.plan is None:
            return tables
        amounts = pd.DataFrame(self.budgets.plan.tolist())
        return {
            "Plan": efforts[["effort", "amount", "cost", "least", "most"]].rename(
                columns={"cost": "cost of one"}
            ),
            f"Expected loss over {format_cell(self.horizon)} {self.time_unit}s": (
                self.options.drop(columns="plan").rename(columns=ranges | {"saved": "plan saves"})
            ),
            "Other budgets": pd.concat([self.budgets.drop(columns="plan"), amounts], axis=1),
            **tables,
        }
