"""The result of `fit_lives`."""

from dataclasses import dataclass

import pandas as pd

from kingpost.failures.lives.decisions import COVERED
from kingpost.runtime.result import Result, rows_of
from kingpost.runtime.text import counted, in_words, percent, rounded, significant

WEARS_OUT, EARLY, STEADY = "wears out", "fails early", "no trend shown"
BY_MODE = "Weibull for each mode"
_WEAR = {
    WEARS_OUT: "It wears out: the older an item, the likelier it is to fail.",
    EARLY: "It does not wear out: the young fail most, as with faults of manufacture or fitting.",
    STEADY: "No wear can be shown: an old item may be no likelier to fail than a new one.",
}


def ranged(value: float, low: float, high: float) -> str:
    """An estimate with its limits, as a table's cell."""
    if pd.isna(value):
        return "–"
    return "{} ({} to {})".format(*(rounded(number, 3) for number in (value, low, high)))


def weibull_shown(fits: pd.DataFrame) -> pd.DataFrame:
    """A table of Weibull fits as people read it."""
    return pd.DataFrame(
        {
            "Group": (fits.name + " " + fits.level).fillna("all"),
            "Lives": fits.lives,
            "Failures": fits.failures,
            "Shape": fits["shape"].round(2),
            "Scale": fits.scale.map(lambda scale: significant(scale, 2)),
            "B10 life": [ranged(row.b10, row.b10_low, row.b10_high) for row in rows_of(fits)],
        }
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LifeAnalysis(Result):
    """How long items last, when to replace them and what to stock, from `fit_lives`."""

    lives: int
    """All that were seen, with the survivors."""
    failures: int
    """Those that ended in one."""
    survivors: int
    """Those that are still in service."""
    time_unit: str
    """Of all ages: days if the lives were given by dates."""
    wear: str
    """"wears out", "fails early" or "no trend shown", by the 95% limits of the Weibull shape."""
    law: str
    """The one that the decisions rest on: Weibull's, unless another fits clearly better."""
    fits: pd.DataFrame
    """The Weibull, lognormal and exponential laws of all lives, the best fit first."""
    weibull: pd.DataFrame
    """The shape, scale and B10 life of all lives, and then of each level of each input."""
    modes: pd.DataFrame
    """The same for each failure mode, as if it were the only one."""
    differ: tuple[str, ...]
    """The inputs that life depends on, with a 5% chance that any is named by luck."""
    cost_ratio: float | None
    """What a planned replacement costs, as a share of what a failure does."""
    replace_at: float | None
    """The age at which replacing costs least in the long run. None if it does not pay."""
    saving: float | None
    """What that saves, as a share of the cost of running to failure."""
    within: float | None
    """The span for which to stock."""
    expected_failures: float | None
    """Within that span, of the survivors and of the new items that replace them."""
    fewest_failures: int | None
    """There will be at least so many, with a chance of 95%."""
    spares: int | None
    """There will be at most so many, with a chance of 95% that allows for the fit's error."""
    curve: pd.DataFrame
    """The share `failed` by each `age` with no law assumed, its 95% limits, and each law's."""

    def summary(self) -> str:
        said = [_WEAR[self.wear], self._shape(), self._replacing(), self._stocking()]
        if self.differ:
            said.append(f"Life depends on {in_words(self.differ)}, so see each group's own fit.")
        law = "" if self.law == "Weibull" else f" and on a better fit than one Weibull: {self.law}"
        law *= len(self.fits) > 1
        said.append(
            f"That rests on {counted(self.failures, 'failure')} in {self.lives:,} lives{law}."
        )
        return " ".join(filter(None, [*said, self._misfit()]))

    def _misfit(self) -> str:
        """A warning if the law lies outside the nonparametric limits at most ages."""
        curve = self.curve
        if self.differ or self.law not in curve:
            return ""
        if not ((curve[self.law] < curve.low) | (curve[self.law] > curve.high)).mean() > 1 / 2:
            return ""
        return (
            "But no law fits these lives, as when only a weak batch fails, so do not rely on those"
            " figures. The report's plot shows what was observed."
        )

    def next_step(self) -> str:
        if self.replace_at:
            plan = f"Plan replacements at an age of {self._age(self.replace_at)}"
            return f"{plan}, or at each group's own." if self.differ else f"{plan}."
        if self._group_ages():
            return "Plan replacements at each group's own age."
        if self.wear == WEARS_OUT and self.cost_ratio is None:
            return "For the best age to replace at, give --planned-cost and --failure-cost."
        advice = "Look into supply and fitting. " * (self.wear == EARLY) + "Replace on failure."
        return advice + " For the spares to stock, give --within." * (self.within is None)

    def to_frame(self) -> pd.DataFrame:
        return self.weibull.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        fits, modes, groups = self.fits, self.modes, weibull_shown(self.weibull)
        if "replace_at" in self.weibull:
            ages = self.weibull.replace_at.map(lambda age: rounded(age, 3), na_action="ignore")
            groups = groups.drop(columns="Scale").assign(**{"Replace at": ages})
        return {
            "Weibull fits": groups,
            "Failure modes": pd.DataFrame(
                {
                    "Mode": modes["mode"],
                    "Failures": modes.failures,
                    "Shape": [ranged(*row) for row in modes.filter(like="shape").to_numpy()],
                    "B10 life": [ranged(*row) for row in modes.filter(like="b10").to_numpy()],
                }
            ),
            "Laws compared": pd.DataFrame(
                {
                    "Law": fits.law,
                    "Extra AIC": (fits.aic - fits.aic.min()).round(1),
                    "B10 life": [ranged(*row) for row in fits.filter(like="b10").to_numpy()],
                    "Median life": fits["median"].map(lambda age: rounded(age, 3)),
                }
            ),
        }

    def _age(self, age: float) -> str:
        unit = "" if self.time_unit == "time unit" else f" {self.time_unit}{'s' * (age != 1)}"
        return f"{rounded(age, 3)}{unit}"

    def _group_ages(self) -> list[str]:
        """The best age of each level of the input that matters most."""
        if "replace_at" not in self.weibull or not self.differ:
            return []
        groups = self.weibull[self.weibull.name == self.differ[0]].dropna(subset="replace_at")
        return [f"{row.name} {row.level} at {self._age(row.replace_at)}" for row in rows_of(groups)]

    def _shape(self) -> str:
        whole = next(rows_of(self.weibull))
        if self.differ and self.wear == WEARS_OUT and not whole.shape_low > 1:
            return "That shows within each group, and not when they are mixed."
        if pd.isna(whole.b10):
            return "The failures are too few to fit a shape."
        if self.law == BY_MODE:
            worn = self.modes["mode"][self.modes.shape_low > 1]
            return (
                "The modes age differently"
                + f", and {in_words(worn)} is wear" * bool(len(worn))
                + "."
            )
        fit = next(rows_of(self.fits[self.fits.law == self.law]))
        return (
            f"The Weibull shape is {ranged(whole.shape, whole.shape_low, whole.shape_high)}. A "
            f"tenth fail by an age of {self._age(fit.b10)} (95% range: {rounded(fit.b10_low, 3)} "
            f"to {rounded(fit.b10_high, 3)})."
        )

    def _replacing(self) -> str:
        if self.replace_at and self.saving:
            oldest = float(self.curve.age.max())
            beyond = f" That is extrapolated, since no failure was seen past {self._age(oldest)}."
            return (
                f"Replacing at an age of {self._age(self.replace_at)} costs {percent(self.saving)} "
                f"less than running to failure.{beyond if self.replace_at > oldest else ''}"
            )
        if self.cost_ratio is None:
            return ""
        if ages := self._group_ages():
            return f"No one age suits all. Replace {in_words(ages)}."
        return f"Replacing early {'cannot be shown to' if self.wear == STEADY else 'does not'} pay."

    def _stocking(self) -> str:
        if self.within is None or self.expected_failures is None:
            return ""
        expected = rounded(self.expected_failures, max(2, len(str(int(self.expected_failures)))))
        return (
            f"Of the {self.survivors:,} in service and their replacements, expect {expected} to "
            f"fail within {self._age(self.within)}. Stock {counted(self.spares or 0, 'spare')} to "
            f"be {COVERED:.0%} sure of having enough."
        )
