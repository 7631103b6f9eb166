"""What a curve's values mean: which way is up, what is normal, and what is possible."""

from dataclasses import dataclass
from math import inf, isfinite, nan

import numpy as np
from scipy.ndimage import median_filter

from kingpost.curves.noise import Floats
from kingpost.errors import InputError
from kingpost.tables import Curves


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

    def check_direction(self, curves: Curves) -> None:
        """Customers out, read as if more were better, would be one long event after each storm."""
        if self.lower_is_better or self.baseline is not None:
            return
        if np.mean([_is_hump(curve.performance) for curve in curves.curves]) > 0.5:
            raise InputError(
                f"{curves.performance_name!r} rests low and surges upward. If surges are harm, "
                "add --lower-is-better. If not, give the normal level with --baseline."
            )

    def check(self, curves: Curves) -> None:
        low, high = self.bounds or (-inf, inf)
        if not low < high:
            raise InputError("--bounds takes the lower bound first, then a higher one.")
        if self.baseline is not None and not (
            isfinite(self.baseline) and low <= self.baseline <= high
        ):
            raise InputError("--baseline must be a finite number, and within any --bounds.")
        for curve in curves.curves:
            outside = np.flatnonzero((curve.performance < low) | (curve.performance > high))
            if len(outside):
                raise InputError(
                    f"{curves.performance_name!r} is {curve.performance[outside[0]]:g} at "
                    f"{curve.time[outside[0]]}, outside --bounds {low:g} {high:g}. "
                    "Correct the value or the bounds."
                )


def _is_hump(values: Floats) -> bool:
    values = values[np.isfinite(values)]
    if len(values) < 5:
        return False
    low, usual, high = values.min(), np.median(values), median_filter(values, 3).max()
    rests = max(values[0], values[-1]) < low + 0.1 * (high - low)
    return bool(rests and high - usual > 2 * (usual - low))
