"""Damage and repair: covariates add to the shortfall, and set the rate at which it decays.

Wind does damage and keeps crews indoors, and each acts through the days that follow. So this model,
unlike a linear one, gives a second storm the effect that it had before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from kingpost.recovery.forecast.models.base import TINY, likeliest_covariates
from kingpost.recovery.forecast.models.panel import Cases, Panel, decaying_sum
from kingpost.runtime.arrays import Floats, Integers

_MOST_CASES = 2000
_PENALTY = 0.03
_ONE_WAY = 0.5  # The penalty on a covariate that both helps and harms.


class _Coefficients(NamedTuple):
    fragility: Floats
    rate: Floats
    pace: Floats
    """(covariates,) On the log of the rate of repair."""
    at_origin: Floats
    stress: Floats
    """(4, covariates) On the damage done in a step: three powers of a high value, and a low one."""

    @classmethod
    def of(cls, flat: Floats, covariates: int) -> "_Coefficients":
        *parts, stress = np.split(flat, np.cumsum([1, 1, covariates, 5]))
        return cls._make([*parts, stress.reshape(-1, covariates or 1)[:, :covariates]])

    @property
    def two_ways(self) -> Floats:
        """For each covariate, the harm that it does times the help that it gives.

        Crews are sent where damage is great, and would otherwise be taken for its cause.
        """
        harm = np.vstack([-self.pace, self.stress[:3], -self.stress[3:]])
        return np.asarray(harm.clip(min=0).sum(axis=0) * harm.clip(max=0).sum(axis=0))


class _Terms(NamedTuple):
    """What the law needs that does not depend on its coefficients. Times are in spans."""

    elapsed: Floats
    covariates: Floats
    stress: Floats
    """(rows, terms) There are none unless the covariates are known ahead."""
    at_origin: Floats
    """(cases, terms) Covariates of the log of the repair rate that are fixed at the origin."""
    origin: Integers
    target: Integers
    lead: Floats
    shortfall: Floats
    intact: Floats
    """What is left to be damaged."""

    def outcome(self, by: _Coefficients, usual: float) -> tuple[Floats, Floats]:
        """How much is mended over each case's lead, and how much fresh damage is left."""
        rate = 2 * np.exp((3 * by.rate + self.covariates @ by.pace).clip(-10, 6))
        origin, target, foreseen = self.origin, self.target, self.stress.size > 0
        if foreseen:
            done = np.cumsum(rate * self.elapsed)
            work = done[target] - done[origin]
        else:
            work = rate[origin] * self.lead
        mended = -self.shortfall * np.expm1(
            -work * np.exp((self.at_origin @ by.at_origin).clip(-6, 6))
        )
        if not foreseen:
            return mended, np.zeros(len(mended))
        kept = np.exp(-rate * self.elapsed) * (self.elapsed > 0)
        damage = decaying_sum(kept, usual * self.stress @ by.stress.ravel())
        fresh = damage[target] - damage[origin] * np.exp(-work)
        # A curve that has been hurt more than its covariates explain is the more fragile.
        surprise = (self.shortfall + usual / 2) / (damage[origin].clip(0) + usual / 2)
        fresh *= surprise ** np.tanh(by.fragility)
        # Damage cannot take more than still works.
        working = (1 - (self.shortfall - mended) / self.intact).clip(0)
        return mended, fresh * working / (1 + fresh.clip(0) / self.intact / 2)


@dataclass(frozen=True, eq=False)
class Repair:
    columns: Integers
    coefficients: _Coefficients
    usual: float
    """The mean size of a change, which is the unit of damage."""

    def __call__(self, panel: Panel, cases: Cases) -> Floats:
        return np.subtract(*self.outcome(panel, cases))

    def outcome(self, panel: Panel, cases: Cases) -> tuple[Floats, Floats]:
        """What is mended, and what is freshly damaged."""
        return _terms(panel, cases, self.columns).outcome(self.coefficients, self.usual)


def fit(panel: Panel, cases: Cases, seed: int) -> Repair:
    sample = np.random.default_rng(seed).permutation(len(cases.lead))[:_MOST_CASES]
    cases = cases.take(np.sort(sample))
    columns, weight = likeliest_covariates(panel, cases), cases.weight
    terms, usual = _terms(panel, cases, columns), float(weight @ np.abs(cases.change) + TINY)
    pull, root = np.sqrt(_PENALTY / panel.evidence(cases, weight)), np.sqrt(weight)

    def misfit(flat: Floats) -> Floats:
        by = _Coefficients.of(flat, len(columns))
        error = (np.subtract(*terms.outcome(by, usual)) - cases.change) / usual
        # The square of the first part is nearly the absolute error.
        parts = root * error / (error**2 + 0.01) ** 0.25, pull * flat, _ONE_WAY * by.two_ways
        return np.concatenate(parts)

    start = np.zeros(2 + len(columns) + terms.at_origin.shape[1] + terms.stress.shape[1])
    found = least_squares(misfit, start, max_nfev=20, ftol=1e-3).x
    return Repair(columns, _Coefficients.of(found, len(columns)), usual)


def _terms(panel: Panel, cases: Cases, columns: Integers) -> _Terms:
    covariates, standing = panel.covariates[:, columns], cases.standing
    elapsed, lead = panel.elapsed / panel.span, cases.lead / panel.span
    high, low = covariates.clip(0), (-covariates).clip(0)
    # Beyond anything seen, the powers go on in a straight line.
    seen = np.minimum(high, high[np.isfinite(panel.value)].max(axis=0))
    stress = np.c_[high, high * seen, high * seen**2 / 2, low] * 4 * elapsed[:, None]
    shortfall, since = cases.shortfall.clip(0), standing.since_trough / panel.span
    left = np.log((shortfall * cases.unit / standing.depth).clip(0.02, 1))
    at_origin = (
        np.log(lead) / 3,
        np.log1p(4 * since),
        left,
        np.log((0.1 - left) / (since + 0.05)) / 2,
        np.log(standing.depth / cases.unit).clip(-5, 0) / 2,
    )
    return _Terms(
        elapsed=elapsed,
        covariates=covariates,
        stress=stress if panel.known_ahead else stress[:, :0],
        at_origin=np.column_stack(at_origin),
        origin=cases.origin,
        target=cases.target,
        lead=lead,
        shortfall=shortfall,
        intact=np.where(standing.value >= 0, standing.normal / cases.unit, np.inf).clip(TINY),
    )
