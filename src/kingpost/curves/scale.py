"""A curve's scale: which way is up, what is normal, and what is possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite, nan

import numpy as np

from kingpost.curves.baseline import routine_level
from kingpost.curves.seasonality import Pattern
from kingpost.records.curves import Curve, Curves
from kingpost.records.values import WHOLES, find_quantity, looks_like_harm, names_harm
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError


@dataclass(frozen=True)
class Scale:
    """The fields are in the user's units. Values times `sign` are better when higher."""

    baseline: float | str | None = None
    """A level, or the column that holds one for each row."""
    lower_is_better: bool = False
    bounds: tuple[float, float] | None = None

    @classmethod
    def of(
        cls, curves: Curves, baseline: float | str | None, bounds: tuple[float, float] | None
    ) -> "Scale":
        """What the user says of the curves, checked. A baseline in text becomes its number."""
        if isinstance(baseline, str) and curves.baseline_name is None:
            baseline = float(baseline)
        if baseline is None and curves.from_tickets:  # A large network always has some out.
            first = curves.curves[0]
            baseline = 0.0 if curves.event_names else routine_level(first.time, first.performance)
        scale = cls(baseline, bool(curves.reading.lower_is_better), bounds)
        scale.check(curves)
        return scale

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    @property
    def normal(self) -> float | None:
        """The given baseline, times `sign`, if it is one level."""
        return None if self._level is None else self.sign * self._level

    @property
    def _level(self) -> float | None:
        return None if isinstance(self.baseline, str) else self.baseline

    def pattern(self, baseline: Floats, mean: float) -> Pattern:
        """A moving baseline as a pattern about its mean.

        Of a baseline about its `mean`. Damage takes a share of a service, but adds to harm.
        """
        if self.lower_is_better or mean <= 0 or baseline.min() < 0:
            return Pattern.of(baseline - mean, scales=False)
        return Pattern.of(baseline / mean - 1, scales=True)

    def limits(self, total: float | None) -> tuple[float, float | None]:
        """Times `sign`: the value at which nothing works or NaN, and the best value or None."""
        if self.bounds is None:
            if not self.lower_is_better:
                return 0.0, None
            return (-total, 0.0) if total else (nan, None)
        worst, best = sorted(self.sign * bound for bound in self.bounds)
        return worst if isfinite(worst) else nan, best if isfinite(best) else None

    def ceiling(self, total: float | None, whole: float | None) -> float | None:
        """Times `sign`: the baseline of a curve that starts after its shock, if it is known."""
        best = self.limits(total)[1]
        return whole if best is None and not self.lower_is_better else best

    def whole(self, curves: Sequence[Curve]) -> float | None:
        """1 for shares and 100 for percentages, as far as these rows of the table show."""
        return WHOLES.get(find_quantity([curve.performance for curve in curves], self.bounds))

    def evident_bounds(self, curves: Sequence[Curve]) -> tuple[float, float]:
        """The given bounds, or else a count's zero and a share's whole."""
        if self.bounds is not None:
            return self.bounds
        if any((curve.performance < 0).any() for curve in curves):
            return -inf, inf
        return 0.0, self.whole(curves) or inf

    def check_level(self, curves: Curves, option: str, level: float | None) -> None:
        """Refuse a level, such as --reach, that seems to be in other units than the curves."""
        if level is None:
            return
        values = np.concatenate([curve.performance for curve in curves.curves])
        least, most = np.nanmin(values), np.nanmax(values)
        low, high = self.evident_bounds(curves.curves)
        if self.bounds is not None:
            mistaken = not low <= level <= high
        elif level > 1:
            mistaken = level > 2 * high or (0 < most <= 2 and level > 25 * most)
        else:  # Where less is better, a level far below the curve is an ordinary aim.
            mistaken = not self.lower_is_better and 0 < 25 * level < np.nanmedian(values)
        if mistaken:
            raise InputError(
                f"{option} {level:g} does not fit {curves.performance_name!r}, which runs from "
                f"{least:g} to {most:g}. Give it in the same units, or give --bounds that hold it."
            )

    def upside_down(self, curves: Sequence[Curve]) -> list[Curve]:
        """Among curves of service, those that both their names and their shapes mark as harm."""
        named = [curve for curve in curves if names_harm(curve.event)]
        if self.lower_is_better or 2 * len(named) > len(curves):
            return []
        return [curve for curve in named if looks_like_harm(curve.performance)]

    def check(self, curves: Curves) -> None:
        low, high = self.bounds or (-inf, inf)
        if not low < high:
            raise InputError("--bounds takes the lower bound first, then a higher one.")
        if self._level is not None and not (isfinite(self._level) and low <= self._level <= high):
            raise InputError("--baseline must be a finite number, and within any --bounds.")
        rows = [curve.baseline for curve in curves.curves if curve.baseline is not None]
        self.check_level(curves, "--baseline", np.concatenate(rows).mean() if rows else self._level)
        for curve in curves.curves:
            outside = np.flatnonzero((curve.performance < low) | (curve.performance > high))
            if len(outside):
                raise InputError(
                    f"{curves.performance_name!r} is {curve.performance[outside[0]]:g} at "
                    f"{curve.time[outside[0]]}, outside --bounds {low:g} {high:g}. "
                    "Correct the value or the bounds."
                )
            self._check_total(curve, curves.performance_name)

    def _check_total(self, curve: Curve, name: str) -> None:
        # Published counts do overshoot a little, as the total is an estimate.
        if self.lower_is_better and curve.total and (curve.performance > 2 * curve.total).any():
            raise InputError(
                f"--total is {curve.total:g}, but {name!r} runs from "
                f"{np.nanmin(curve.performance):g} to {np.nanmax(curve.performance):g}. "
                "Give the number of customers served."
            )
