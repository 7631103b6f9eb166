"""The result of `choose_hardening`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.failures.critical.result import about_doubt, about_repeats
from kingpost.runtime.result import Result, format_cell
from kingpost.runtime.text import in_words

_MOST_DOUBTS = 3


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
    saving: float | None = None
    """In money, over a time as long as the log's, if failures were given a cost."""
    gap: float = 0.0
    """How much more than the choice any other might gain. Zero if it is proved the best."""
    gauges: tuple[str, ...] = ()
    """Critical components that can warn of failures, and cannot be hardened."""
    hardenable: tuple[str, ...] | None = None
    """Those that are parts."""
    doubts: dict[str, str] = field(default_factory=dict)
    """What else could mimic a chosen component or, with none chosen, why some were not tested."""

    def summary(self) -> str:
        shown = list(self.doubts.items())[:_MOST_DOUBTS]
        doubts = "".join(about_doubt([name], doubt) for name, doubt in shown)
        if not self.critical and self.echoes:
            return f"The log cannot say what to harden. {about_repeats(self.echoes)}"
        if not self.critical:
            return f"Harden nothing: no component can be shown to bring the system down.{doubts}"
        warnings = bool(self.gauges) * (
            f" Watch {in_words(self.gauges)} for warning: hardening a gauge prevents nothing. "
            "If one stands for a part, say so with --role."
        )
        if self.hardenable == ():
            echoes = f" {about_repeats(self.echoes)}" if self.echoes else ""
            return f"Nothing in this log is shown to be worth hardening.{echoes}{warnings}{doubts}"
        if not self.chosen:
            return (
                "Nothing within this budget would be sure to avoid any downtime. The critical "
                f"parts are {in_words(self.hardenable or self.critical)}.{warnings}"
            )
        saving = (
            "" if self.saving is None else f" Over this log, that is {format_cell(self.saving)}."
        )
        chain = self.assumes_chain * (
            " That takes components that fail together to be a chain which any one can stop: "
            "check it against the plant."
        )
        return (
            f"Harden {in_words(self.chosen)}. If {'it' if len(self.chosen) == 1 else 'each'} "
            f"{self.action}, {self.measure} falls by {self.downtime_avoided:.0%} (95% interval: "
            f"{self.downtime_avoided_low:.0%} to {self.downtime_avoided_high:.0%})."
            f"{saving}{chain}{doubts}{warnings}"
        )

    def to_frame(self) -> pd.DataFrame:
        return self.gain_curve.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        avoided = {"downtime": "Downtime", "the cost of failures": "Cost"}.get(
            self.measure, "Failures"
        ) + " avoided"
        curve = pd.DataFrame(
            {
                "Count" if self.by_count else "Cost": self.gain_curve.cost,
                "Harden": self.gain_curve.chosen,
                avoided: self.gain_curve.downtime_avoided.map("{:.0%}".format),
                "95% interval": [
                    f"{low:.0%} to {high:.0%}"
                    for low, high in zip(self.gain_curve.low, self.gain_curve.high, strict=True)
                ],
            }
        )
        swaps = self.alternatives.assign(
            downtime_avoided=self.alternatives.downtime_avoided.map("{:.0%}".format)
        )
        swaps.columns = ["In place of", "Harden one of", avoided]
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
