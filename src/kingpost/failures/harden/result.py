"""The result of `choose_hardening`."""

from dataclasses import dataclass, field

import pandas as pd

from kingpost.failures.critical.result import about_doubt, about_repeats
from kingpost.runtime.result import Result
from kingpost.runtime.text import duration, in_words, rounded, significant

_MOST_DOUBTS = 3


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Hardening(Result):
    """The components to harden and what that buys, from `choose_hardening`."""

    chosen: tuple[str, ...]
    """Empty if nothing can be shown to help."""
    downtime_avoided: float
    """As a share of today's downtime. Its limits are those of a 95% interval."""
    downtime_avoided_low: float
    """The lower limit."""
    downtime_avoided_high: float
    """The upper limit."""
    action: str
    """What hardening is taken to do, such as "never fails"."""
    cost: float
    """Of the chosen."""
    budget: float
    """The most that could be spent."""
    by_count: bool
    """Whether costs and the budget count components."""
    critical: tuple[str, ...]
    """All the critical components."""
    echoes: tuple[str, ...]
    """Components that repeat the label: the only cause, or no cause at all."""
    assumes_chain: bool
    """Whether the gain rests on a group being a chain, as the log suggests, that one link stops."""
    gain_curve: pd.DataFrame
    """The best choice at each budget, up to past the one given. `saved` is in time or money."""
    alternatives: pd.DataFrame
    """Swaps that the log cannot show to be worse."""
    time_unit: str
    """Of all lengths of time."""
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
    caveat: str = ""
    """Reasons for doubt: stand-ins, poor skill, separate trials, or a possible common cause."""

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
                f"parts are {in_words(self.hardenable or self.critical)}.{self.caveat}{warnings}"
            )
        lost = self.resilience.set_index("metric").before
        if self.saving is not None:
            saving = f", or about {rounded(self.saving)} over this log"
        elif self.measure == "downtime":
            amount = min(significant(self.downtime_avoided * lost.loss, 2), lost.loss)
            saving = (
                f", or about {duration(amount, self._unit(self.time_unit), 'hour')} over this log"
            )
        else:
            saving = (
                f", or about {rounded(self.downtime_avoided * lost.events)} of {lost.events:,.0f}"
            )
        chain = self.assumes_chain * (
            " That takes components that fail together to be a chain, as the log suggests, which "
            "one link can stop: check it against the plant."
        )
        return (
            f"Harden {in_words(self.chosen)}. If {'it' if len(self.chosen) == 1 else 'each'} "
            f"{self.action}, {self.measure} falls by {self.downtime_avoided:.0%} (95% range: "
            f"{self.downtime_avoided_low:.0%} to {self.downtime_avoided_high:.0%}){saving}."
            f"{chain}{self.caveat}{doubts}{warnings}"
        )

    def next_step(self) -> str:
        if self.chosen:
            priced = " --costs and --budget choose by price." * self.by_count
            return (
                "Check the choice on the plant, since a cause that was not logged can make its "
                f"companions look guilty. Then set the gain against the cost of the work.{priced}"
            )
        if self.critical and self.hardenable != ():
            return "Try a larger --count or --budget: an outage may need several parts fixed."
        if self.gauges:
            return "If a gauge stands for a part, give --role. If not, try `kingpost risk`."
        return "Keep logging. `kingpost critical` says how large a cause could have been missed."

    def to_frame(self) -> pd.DataFrame:
        return self.gain_curve.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        avoided = {"downtime": "Downtime", "the cost of failures": "Cost"}.get(
            self.measure, "Failures"
        ) + " avoided"
        unit = f" ({self._unit(self.time_unit)}s)"
        saved = {"downtime": "Time saved" + unit, "the cost of failures": "Money saved"}.get(
            self.measure, "Fewer failures"
        )
        # A result that version 0.1.0 saved has only shares.
        amounts = self.gain_curve.filter(["saved"]).map(lambda own: significant(own, 3))
        curve = pd.DataFrame(
            {
                "Count" if self.by_count else "Cost": self.gain_curve.cost,
                "Harden": self.gain_curve.chosen,
                **amounts.rename(columns={"saved": saved}),
                avoided: self.gain_curve.downtime_avoided.map("{:.0%}".format),
                "95% range": [
                    f"{low:.0%} to {high:.0%}"
                    for low, high in zip(self.gain_curve.low, self.gain_curve.high, strict=True)
                ],
            }
        )
        swaps = self.alternatives.assign(
            downtime_avoided=self.alternatives.downtime_avoided.map("{:.0%}".format)
        )
        swaps.columns = ["In place of", "Harden one of", avoided]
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
            "Too close to call": swaps,
            "This log replayed, which flatters the choice a little": metrics
            if self.chosen
            else metrics[:0],
        }
