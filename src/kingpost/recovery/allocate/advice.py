"""Turn a fitted law and its scenarios into plans and tables in the user's units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.recovery.allocate.plans import Planner, Scenarios, even_split
from kingpost.recovery.allocate.replay import Replay
from kingpost.runtime.arrays import Floats

_HALVINGS = 12


@dataclass(frozen=True, eq=False)
class Adviser:
    names: list[str]
    planner: Planner
    scenarios: Scenarios
    replay: Replay | None
    """The source of the losses, unless the plan is for an event under way."""
    most: Floats
    """The upper limits, also of the efforts that the planner holds at their least."""
    sign: int
    horizon: float

    @property
    def budget_range(self) -> tuple[float, float]:
        planner = self.planner
        return float(planner.costs @ planner.least), float(planner.costs @ planner.most)

    def chance(self, plan: Floats, level: float, time: float) -> float:
        """The probability of being at `level` or better after `time`, under a plan."""
        return float(np.mean(self._curves(plan, time)[1][-1] >= self.sign * level))

    def cheapest(self, level: float, time: float, probability: float) -> Floats | None:
        def enough(budget: float) -> bool:
            return self.chance(self.planner.best(budget), level, time) >= probability

        low, high = self.budget_range
        if enough(low):
            return self.planner.least
        if not enough(high):
            return None
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if enough(middle) else (middle, high)
        return self.planner.best(high)

    def rivals(self, plan: Floats, budget: float) -> dict[str, Floats]:
        planner = self.planner
        return {
            "this plan": plan,
            "even split": even_split(budget, planner.costs, planner.least, self.most),
            "usual effort": planner.law.quantiles[2],
        }

    def options(self, plans: dict[str, Floats]) -> pd.DataFrame:
        """The first plan beside the others."""
        losses = self._losses(list(plans.values()))
        saved = losses - losses[0]
        saved[0] = np.nan
        expected = np.median(losses, axis=1)
        lower, upper = np.quantile(saved, [0.025, 0.975], axis=1)
        return pd.DataFrame(
            {
                "option": list(plans),
                "plan": [self.named(plan) for plan in plans.values()],
                "cost": [self.planner.costs @ plan for plan in plans.values()],
                "loss": expected,
                "saved": np.r_[np.nan, expected[1:] - expected[0]],
                "lower_95": lower,
                "upper_95": upper,
            }
        )

    def budgets(self) -> pd.DataFrame:
        budgets = np.unique(np.linspace(*self.budget_range, 7))
        plans = [self.planner.best(budget) for budget in budgets]
        losses = np.median(self._losses(plans), axis=1)
        return pd.DataFrame({"budget": budgets, "loss": losses, "plan": map(self.named, plans)})

    def paths(self, plans: dict[str, Floats]) -> pd.DataFrame:
        frames = []
        for option, plan in plans.items():
            times, curves = self._curves(plan, self.horizon)
            lower, value, upper = np.quantile(self.sign * curves, [0.1, 0.5, 0.9], axis=(1, 2))
            columns = {"elapsed": times, "value": value, "lower_80": lower, "upper_80": upper}
            frames.append(pd.DataFrame({"option": option, **columns}))
        return pd.concat(frames, ignore_index=True)

    def named(self, plan: Floats) -> dict[str, float]:
        return dict(zip(self.names, plan.tolist(), strict=True))

    def _curves(self, plan: Floats, time: float) -> tuple[Floats, Floats]:
        segments = self.scenarios.law.segments
        times, shortfalls = self.scenarios.paths(plan, time / segments.span)
        return times * segments.span, self.scenarios.baseline - shortfalls * segments.depth

    def _losses(self, plans: list[Floats]) -> Floats:
        """The (plans, draws) expected losses, which vary only with the uncertainty of the fit."""
        segments = self.planner.law.segments
        losses = (self.replay or self.scenarios).losses(
            np.array(plans), self.horizon / segments.span
        )
        return losses * segments.span * segments.depth
