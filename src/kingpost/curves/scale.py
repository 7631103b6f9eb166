"""What a curve's values mean: which way is up, what is normal, and what is possible."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite, nan

import numpy as np

from kingpost.curves.direction import is_hump, looks_like_harm, names_harm, spaced
from kingpost.curves.noise import Floats
from kingpost.errors import InputError
from kingpost.tables import Curve, Curves

_SHARE = re.compile(r"%|\b(percent(age)?|pct|share|fraction|proportion|served|availab\w*|uptime)\b")
# "Percent of 2019" and "percent change" are free to pass 100.
_RELATIVE = re.compile(r"\b(index|change|growth|comparable|baseline|normal|pre|vs|(19|20)\d\d)\b")


@dataclass(frozen=True)
class Scale:
    """The fields are in the user's units. Values times `sign` are better when higher."""

    baseline: float | None = None
    lower_is_better: bool = False
    bounds: tuple[float, float] | None = None

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    @property
    def normal(self) -> float | None:
        """The given baseline, times `sign`."""
        return None if self.baseline is None else self.sign * self.baseline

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

    def whole(self, curves: Sequence[Curve], name: str) -> float | None:
        """1 if the column called `name` is a share, 100 if a percentage, and otherwise None.

        Small values are no proof. It takes the bounds, the name, or a plateau at the ceiling.
        """
        if self.bounds is not None:
            return self.bounds[1] if self.bounds[0] >= 0 and self.bounds[1] in (1, 100) else None
        values = np.concatenate([curve.performance for curve in curves])
        if not (np.fmin.reduce(values) >= 0 and np.fmax.reduce(values) <= 100):
            return None
        whole = 1.0 if np.nanmax(values) <= 1 else 100.0
        named = _SHARE.search(spaced(name)) and not _RELATIVE.search(spaced(name))
        return whole if named or any(_rests_at(c.performance, whole) for c in curves) else None

    def evident_bounds(self, curves: Sequence[Curve], name: str) -> tuple[float, float]:
        """The given bounds, or else a count's zero and a share's whole."""
        if self.bounds is not None:
            return self.bounds
        if any((curve.performance < 0).any() for curve in curves):
            return -inf, inf
        return 0.0, self.whole(curves, name) or inf

    def check_level(self, curves: Curves, option: str, level: float | None) -> None:
        """Refuse a level, such as --reach, that seems to be in other units than the curves."""
        if level is None:
            return
        values = np.concatenate([curve.performance for curve in curves.curves])
        least, most = np.nanmin(values), np.nanmax(values)
        low, high = self.evident_bounds(curves.curves, curves.performance_name)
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
        if self.lower_is_better or (
            self.baseline is not None and any((v < self.baseline).any() for v in all_values)
        ):
            return
        name = curves.performance_name
        if np.mean([looks_like_harm(values) for values in all_values]) > 0.5:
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
        if self.baseline is not None and not (
            isfinite(self.baseline) and low <= self.baseline <= high
        ):
            raise InputError("--baseline must be a finite number, and within any --bounds.")
        self.check_level(curves, "--baseline", self.baseline)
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


def _rests_at(values: Floats, whole: float) -> bool:
    """An index is at 1 or 100 once, by construction, and a count may peak just under it."""
    near = values >= 0.99 * whole
    return bool((values == whole).sum() >= 2 or near.sum() >= max(5, len(values) / 10))
