"""The result of `find_critical` on a table of lives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.failures.critical.result import SET_ASIDE, Ranking, about_doubt
from kingpost.failures.lives.result import ranged, weibull_shown
from kingpost.runtime.result import Row, rows_of
from kingpost.runtime.text import counted, in_words, percent, rounded

_MOST_SAID = 3


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Lifetimes(Ranking):
    """What shortens life and by how much, from `find_critical` with `age`."""

    failures: int
    """The lives that ended in one."""
    hazard_ratios: pd.DataFrame
    """From one model of all inputs, with 95% limits. A number's is for one more of it."""
    weibull: pd.DataFrame
    """The shape, scale and B10 life of all lives, and then of each level of each input."""

    def summary(self) -> str:
        basis = f"{counted(self.failures, 'failure')} in {self.rows:,} lives"
        life = self.weibull.b10[0]
        tenth = (
            " A tenth of all fail by an age of about {} (95% range: {} to {}).".format(
                *map(rounded, self.weibull[["b10", "b10_low", "b10_high"]].to_numpy()[0])
            )
            if life > 0
            else ""
        )
        total = counted(int((self.components.verdict != SET_ASIDE).sum()), "input")
        if total.startswith("0 "):
            return f"There are {basis}.{tenth}"
        if not self.named:
            return f"No input can be shown to shorten life, on {basis}.{tenth}"
        effects = " ".join(filter(None, map(self._effect, self.named[:_MOST_SAID])))
        doubts = self.components.dropna(subset="doubt")[:_MOST_SAID]
        tenth += "".join(about_doubt([row.name], row.doubt) for row in rows_of(doubts))
        return (
            f"Life depends on {len(self.named)} of {total}: {in_words(self.named)}. {effects} That "
            f"rests on {basis}, with at most a {100 * self.alpha:g}% chance that any is named "
            f"by luck.{tenth}"
        )

    def next_step(self) -> str:
        if not self.named:
            return (
                "Treat all alike for now. `kingpost lives` says when to replace, and what to stock."
            )
        first = next(rows_of(self.components))
        if "modes" in self.components and len(set(first.risk_when_by_mode)) > 1:
            return (
                f"Weigh the modes' costs before you change {first.name}: what lowers the risk of "
                "one may raise that of another."
            )
        return (
            f"Inspect or replace first where {self.named[0]} raises the risk. Before you change "
            "it, rule out that it only goes with a cause that is not in the table."
        )

    def _effect(self, name: str) -> str:
        """How an input changes the risk of all failures, or else that of the modes it drives."""
        row = next(rows_of(self.components[self.components.name == name]))
        if "modes" not in self.components or not row.modes:
            return self._overall_effect(name)
        if row.overall and set(row.risk_when_by_mode) == {row.risk_when}:
            return f"{self._overall_effect(name)} That shows in {in_words(row.modes)} failures."
        return " ".join(
            f"The risk of {mode} failures is highest where {name} is {when.removeprefix('is ')}."
            for mode, when in zip(row.modes, row.risk_when_by_mode, strict=True)
        )

    def _overall_effect(self, name: str) -> str:
        own = self.hazard_ratios[self.hazard_ratios.name == name].dropna(subset="ratio")
        when = self.components.set_index("name").risk_when[name]
        if not when.startswith("is "):
            steps = own.ratio[own.level.isna() & own.ratio.between(0.1, 10)]
            rises = when == "higher"
            size = "".join(
                f", by {percent(abs(ratio - 1))} for each unit more"
                for ratio in steps
                if (ratio > 1) == rises
            )
            return f"Risk {'rises' if rises else 'falls'} with {name}{size}."
        said = f"Risk is highest where {name} {when}"
        if own.level.isna().any() or len(own) < 2 or not np.isfinite(own.high).all():
            return f"{said}."
        worst, best = own[own.level == when.removeprefix("is ")], own.iloc[int(own.ratio.argmin())]
        times = "".join(
            f": {rounded(ratio / best.ratio)} times that of {best.level}" for ratio in worst.ratio
        )
        return f"{said}{times}, at the same age."

    def tables(self) -> dict[str, pd.DataFrame]:
        judged, ratios = self.components[self.components.verdict != SET_ASIDE], self.hazard_ratios
        return {
            "Verdicts": pd.DataFrame(
                {
                    "Input": judged.name,
                    "Verdict": judged.verdict,
                    "Adjusted p": judged.p_value.round(3).clip(lower=0.001),
                    "Risk rises when": judged.risk_when,
                    **judged.filter(["modes"]).rename(columns={"modes": "Modes"}),
                }
            ),
            "Hazard ratios, with all other inputs held equal": pd.DataFrame(
                {
                    "Input": ratios.name,
                    "Level": ratios.level.fillna("one more"),
                    "Hazard ratio": [_ratio(row) for row in rows_of(ratios)],
                }
            ),
            "Weibull fits": weibull_shown(self.weibull),
        }


def _ratio(row: Row) -> str:
    if row.low == row.high:
        return "1 (the reference)"
    if np.isinf(row.high):
        return "too high to measure" if row.ratio else "0 (no failures)"
    return ranged(row.ratio, row.low, row.high)
