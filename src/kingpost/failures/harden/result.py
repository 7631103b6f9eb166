"""The result of `choose_hardening`."""

from dataclasses import dataclass

import pandas as pd

from kingpost.failures.critical.result import about_repeats
from kingpost.runtime.result import Result
from kingpost.runtime.text import in_words


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Hardening(Result):
    """The components to harden and what that buys, from `choose_hardening`."""

    chosen: tuple[str, ...]
    downtime_avoided: float
    """As a share of today's downtime. Its limits are those of a 95% interval."""
    downtime_avoided_low: float
    downtime_avoided_high: float
    action: str
    cost: float
    budget: float
    by_count: bool
    """Whether costs and the budget count components."""
    critical: tuple[str, ...]
    echoes: tuple[str, ...]
    """Components that repeat the label: the only cause, or no cause at all."""
    assumes_chain: bool
    """Whether the gain rests on a group being a chain that any one member can stop."""
    gain_curve: pd.DataFrame
    """The best choice at each budget, up to past the one given."""
    alternatives: pd.DataFrame
    """Swaps that the log cannot show to be worse."""
    time_unit: str
    resilience: pd.DataFrame
    """The log's metrics before and after."""
    measure: str = "downtime"
    """What the gains are shares of: "the number of failures", if those are moments."""

    def summary(self) -> str:
        if not self.critical and self.echoes:
            return f"The log cannot say what to harden. {about_repeats(self.echoes)}"
        if not self.critical:
            return "Harden nothing: no component can be shown to bring the system down."
        if not self.chosen:
            return (
                "Nothing within this budget would be sure to avoid any downtime. The critical "
                f"components are {in_words(self.critical)}."
            )
        return (
            f"Harden {in_words(self.chosen)}. If {'it' if len(self.chosen) == 1 else 'each'} "
            f"{self.action}, {self.measure} falls by {self.downtime_avoided:.0%} (95% interval: "
            f"{self.downtime_avoided_low:.0%} to {self.downtime_avoided_high:.0%})."
        ) + self.assumes_chain * (
            " That takes components that fail together to be a chain which any one can stop: "
            "check it against the plant."
        )

    def to_frame(self) -> pd.DataFrame:
        return self.gain_curve.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        curve = pd.DataFrame(
            {
                "Count" if self.by_count else "Cost": self.gain_curve.cost,
                "Harden": self.gain_curve.chosen,
                "Downtime avoided": self.gain_curve.downtime_avoided.map("{:.0%}".format),
                "95% interval": [
                    f"{low:.0%} to {high:.0%}"
                    for low, high in zip(self.gain_curve.low, self.gain_curve.high, strict=True)
                ],
            }
        )
        swaps = self.alternatives.assign(
            downtime_avoided=self.alternatives.downtime_avoided.map("{:.0%}".format)
        )
        swaps.columns = ["In place of", "Harden one of", "Downtime avoided"]
        unit = f" ({self.time_unit}s)"
        titles = {
            "events": "Outages",
            "loss": "Downtime" + unit,
            "mean_time_to_recover": "Mean time to recover" + unit,
            "longest_time_to_recover": "Longest outage" + unit,
            "availability": "Availability",
        }
        metrics = self.resilience.assign(metric=self.resilience.metric.map(titles)).rename(
            columns=str.capitalize
        )
        return {
            "Gain against budget": curve,
            "Equally good": swaps,
            "Before and after": metrics if self.chosen else metrics[:0],
        }
