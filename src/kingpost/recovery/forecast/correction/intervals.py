"""Prediction intervals: the prior's own, moved to the corrected median and rescaled.

They narrow as a correction brings the forecast nearer to normal, and widen by a share of any
correction. Changes are shares of a curve's unit.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from kingpost.recovery.forecast.correction.out_of_fold import OutOfFold
from kingpost.recovery.forecast.models.panel import Cases
from kingpost.recovery.forecast.prior.network import LEVELS, MEDIAN, SCORES
from kingpost.runtime.arrays import Floats

_STRENGTH = 0.5  # the weight of the default widths, in independent forecasts
_NARROWING = 8  # Narrowing takes so much more evidence than widening, being the worse mistake.
_BANDS = MEDIAN + np.array([-3, -2, 2, 3])  # The levels at the ends of the 95% and 80% bands.


class Corrected(NamedTuple):
    median: Floats
    correction: Floats
    """Of the prior's median."""
    offsets: Floats
    """(levels, cases) From the median to each of the prior's quantiles, once moved with it."""
    lead: Floats

    @classmethod
    def of(cls, cases: Cases, prior: Floats, shift: Floats) -> "Corrected":
        """`prior` are quantiles, to be moved by `shift` on the prior's own scale."""
        moved = cases.decode(cases.encode(prior) + shift)
        correction = moved[MEDIAN] - prior[MEDIAN]
        # That scale is roughly logarithmic, so a shift away from normal would inflate the offsets.
        widest = np.abs(prior - prior[MEDIAN]) + np.abs(correction)
        offsets = np.minimum(np.abs(moved - moved[MEDIAN]), widest)
        return cls(moved[MEDIAN], correction, offsets, cases.lead)


class Intervals(NamedTuple):
    """Adjustments to the prior's intervals. All are logarithms, and zero before any evidence."""

    width: float = 0.0
    """Multiplies the prior's interval."""
    skew: float = 0.0
    """Multiplies its upper side, and divides its lower."""
    growth: float = 0.0
    """How the width changes with the log of the lead."""
    doubt: float = 0.0
    """The error of a correction, as a share of it: exp(doubt) / 2."""

    def offsets(self, forecast: Corrected) -> Floats:
        """(levels, cases) From the median to each quantile."""
        side = np.sign(SCORES)[:, None]
        scaled = forecast.offsets * np.exp(self.width + self.growth * np.log(forecast.lead / 8) / 3)
        added = np.outer(SCORES, forecast.correction * np.exp(self.doubt) / 2)
        return np.asarray(side * np.exp(self.skew * side / 2) * np.hypot(scaled, added))


def learn_intervals(tried: OutOfFold, change: Floats) -> tuple[Intervals, Floats]:
    """By penalised quantile regression. Also gives each error as a share of its 80% interval."""
    cases = tried.cases
    shift = cases.encode(change) - cases.encode(cases.expected)
    forecast = Corrected.of(cases, cases.prior / cases.unit, shift)
    error = cases.change - forecast.median
    usual = np.ptp(Intervals().offsets(forecast)[_BANDS[1:3]], axis=0)
    # Downweight huge misses, or one unforeseeable storm would set the width.
    usual += 0.1 * np.abs(error) + 1e-100
    weight = np.sqrt(cases.relevance) * (cases.standing.reach > 0)
    weight = weight / (weight.sum() or 1) / usual
    # A finite-sample correction of the levels, as in conformal prediction.
    levels = LEVELS[_BANDS, None]
    levels = levels + (levels.round() - levels) * 2 / (tried.evidence + 4)

    def cost(logs: Floats) -> float:
        miss = error - Intervals(*logs).offsets(forecast)[_BANDS]
        pinball = (levels - 0.5) * miss + np.hypot(miss, 0.02 * usual) / 2
        loss = pinball.sum(axis=0) @ weight + 1e-9
        penalty = logs @ logs + _NARROWING * np.sum(logs[[0, 3]].clip(max=0) ** 2)
        return float(np.log(loss) + _STRENGTH / tried.evidence * penalty)

    logs = minimize(cost, np.zeros(4), method="L-BFGS-B", bounds=[(-3, 2)] * 4, tol=1e-5).x
    return Intervals(*logs), 2.5 * error / usual / np.exp(logs[0])
