"""What a curve's values mean: which way is up, what is normal, and what is possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite, nan

import numpy as np

from kingpost.curves.clock import Clock
from kingpost.curves.direction import is_hump, looks_like_harm, names_harm
from kingpost.curves.seasonality import Pattern, find_seasonality
from kingpost.records.calendar import Step
from kingpost.records.curves import Curve, Curves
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
        cls,
        curves: Curves,
        baseline: float | str | None,
        lower_is_better: bool,
        bounds: tuple[float, float] | None,
    ) -> "Scale":
        """What the user says of the curves, checked. A baseline in text becomes its number."""
        if isinstance(baseline, str) and curves.baseline_name is None:
            baseline = float(baseline)
        if bounds is not None and (np.shape(bounds) != (2,) or None in bounds):
            raise InputError("--bounds takes two numbers. For no limit, give inf or -inf.")
        scale = cls(baseline, lower_is_better, bounds)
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
        """1 if the curves are shares, 100 if they are percentages, and otherwise None.

        Neither small values nor a name is proof. It takes the bounds, or a plateau at the ceiling.
        """
        if self.bounds is not None:
            return self.bounds[1] if self.bounds[0] >= 0 and self.bounds[1] in (1, 100) else None
        values = np.concatenate([curve.performance for curve in curves])
        if not (np.fmin.reduce(values) >= 0 and np.fmax.reduce(values) <= 100):
            return None
        whole = 1.0 if np.nanmax(values) <= 1 else 100.0
        return whole if any(_rests_at(curve.performance, whole) for curve in curves) else None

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

    def check_direction(self, curves: Curves) -> None:
        """Refuse harm that is not declared, unless a baseline says that it is no harm."""
        all_values = [curve.performance for curve in curves.curves]
        normals = [self._level if c.baseline is None else c.baseline for c in curves.curves]
        if self.lower_is_better or any(
            normal is not None and (values < normal).any()
            for values, normal in zip(all_values, normals, strict=True)
        ):
            return
        name = curves.performance_name
        if np.mean([_is_harm(curve) for curve in curves.curves]) > 0.5:
            sign = "surges upward and ebbs, as a measure of harm does"
        elif names_harm(name) and np.mean([is_hump(-values) for values in all_values]) <= 0.5:
            sign = "sounds like a measure of harm"
        else:
            return
        raise InputError(
            f"{name!r} {sign}. If less is better, add --lower-is-better. If more is better, say "
            "so by giving the normal level with --baseline."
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


def _is_harm(curve: Curve) -> bool:
    """Whether a curve has the shape of a count of harm.

    A day shift's output surges and ebbs too, so the shape must outlast seasonal adjustment.
    """
    if not looks_like_harm(curve.performance):
        return False
    known = np.isfinite(curve.performance)
    dates, clock = curve.time[known], Clock.of(Step.infer(curve.time))
    local = clock.local(dates, dates[0])
    found = find_seasonality(clock.elapsed(dates), curve.performance[known], clock.periods, local)
    swing = np.ptp(found.adjusted) > np.ptp(curve.performance[known]) / 2
    return bool(swing and looks_like_harm(found.adjusted))


def _rests_at(values: Floats, whole: float) -> bool:
    """Whether the values stay at `whole` for long enough to show that it is their ceiling.

    An index is at 1 or 100 once, by construction, and a count may peak just under it.
    """
    near = values >= 0.99 * whole
    return bool((values == whole).sum() >= 2 or near.sum() >= max(5, len(values) / 10))
