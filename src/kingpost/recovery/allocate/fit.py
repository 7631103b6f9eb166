"""Fit the repair law by Fisher scoring, with an uncertainty that counts events, not rows."""

from dataclasses import dataclass, replace

import numpy as np

from kingpost.curves.noise import Floats
from kingpost.recovery.allocate.climbs import Climbs
from kingpost.recovery.allocate.law import TAILS, Law

_NUDGE = 1e-5
_MOST_ITERATIONS = 60
_CONVERGED = 0.01  # In log probability.
_EVIDENCE = 3.5  # In log probability: what a variant of the law must gain to be believed.


@dataclass(frozen=True, eq=False)
class Fit:
    law: Law
    estimate: Floats
    covariance: Floats
    cost: float
    """Minus the log posterior."""

    @property
    def freedom(self) -> int:
        """The degrees of freedom of the estimate: the events, less what each event must fix."""
        return max(int(self.law.climbs.event.max()) - len(self.law.lags) - 1, 2)

    @property
    def effects(self) -> tuple[Floats, Floats]:
        """Each effort's effect, and its standard error."""
        count = len(self.law.lags)
        return self.estimate[:count], np.sqrt(np.diag(self.covariance)[:count])

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Parameter vectors that the data leaves plausible, in mirrored pairs."""
        noise = rng.multivariate_normal(0 * self.estimate, self.covariance, count // 2)
        noise /= np.sqrt(rng.chisquare(self.freedom, (len(noise), 1)) / self.freedom)
        return self.estimate + np.vstack([noise, -noise])


def fit_repair(climbs: Climbs) -> Fit:
    """Compare events with each other too, unless that contradicts the changes within them."""
    pooled = _best_lags(climbs)
    law = replace(pooled.law, within_events=True)
    if len(law.settings) == len(pooled.law.settings):
        return pooled
    within = _fit(law)
    return within if within.cost < pooled.cost - _EVIDENCE else pooled


def _best_lags(climbs: Climbs) -> Fit:
    """The best fit over the lags, which are tried for all efforts together and then one by one."""
    lags, efforts = climbs.effort.shape[:2]
    best = _fit(Law(climbs, (1,) * efforts))
    tried = {best.law.lags}
    for changed in [slice(None), *range(efforts)]:
        for lag in range(lags):
            choice = np.array(best.law.lags)
            choice[changed] = lag
            law = Law(climbs, tuple(choice.tolist()))
            same = np.array_equal(law.effort[:, climbs.active], best.law.effort[:, climbs.active])
            if law.lags in tried or same or np.any(law.quantiles[0] == law.quantiles[4]):
                continue
            tried.add(law.lags)
            other = _fit(law, best.estimate)
            # Effort that answers the row's own bad news fits well with no lag, and seems to harm.
            effect, error = other.effects
            answers = np.any((choice == 0) & (effect < -2 * error))
            if other.cost < best.cost - _EVIDENCE and not answers:
                best = other
    return best


def _fit(law: Law, start: Floats | None = None) -> Fit:
    mean, sd = law.prior
    estimate = mean if start is None else start
    precision = np.diag(sd**-2)
    cost = float(_costs(law, estimate[None])[0])
    for _ in range(_MOST_ITERATIONS):
        gradients, informations = _derivatives(law, estimate)
        gradient = gradients.sum(axis=0) + precision @ (estimate - mean)
        information = informations.sum(axis=0) + precision
        # The filter runs many vectors for the price of one, so every damping is tried at once.
        steps = [
            length * np.linalg.solve(information + damping * precision, gradient)
            for damping, length in [(0, 1.5), (0, 1), (0, 0.4), (5, 1), (50, 1), (1e3, 1), (1e5, 1)]
        ]
        trials = np.clip(estimate - np.array(steps), mean - 6 * sd, mean + 6 * sd)
        costs = _costs(law, trials)
        gain = cost - costs.min()
        if gain > 0:
            estimate, cost = trials[costs.argmin()], float(costs.min())
        if gain < _CONVERGED:
            break
    return Fit(law, estimate, _covariance(information, gradients, informations), cost)


def _costs(law: Law, vectors: Floats) -> Floats:
    mean, sd = law.prior
    errors, variances, _ = law.filter(vectors)
    misfit = (TAILS + 1) * np.log1p(errors**2 / variances / TAILS) + np.log(variances)
    costs = (misfit.sum(axis=(1, 2)) + np.sum(((vectors - mean) / sd) ** 2, axis=1)) / 2
    return np.asarray(np.nan_to_num(costs, nan=np.inf))


def _derivatives(law: Law, vector: Floats) -> tuple[Floats, Floats]:
    """The gradient of each event's cost, and each event's expected information."""
    errors, variances, _ = law.filter(np.vstack([vector, vector + _NUDGE * np.eye(len(vector))]))
    sd = np.sqrt(variances[0])
    by_error = (errors[1:] - errors[0]) / _NUDGE / sd
    by_variance = np.log(variances[1:] / variances[0]) / _NUDGE
    z = errors[0] / sd
    weight = (TAILS + 1) / (TAILS + z**2)
    gradient = np.sum(weight * z * by_error + (1 - weight * z**2) / 2 * by_variance, axis=1).T
    slopes = np.concatenate([by_error * (TAILS + 1) ** 0.5, by_variance * (TAILS / 2) ** 0.5], 1)
    information = slopes.transpose(2, 0, 1) @ slopes.T / (TAILS + 3)
    event = law.climbs.event
    gradients = np.zeros((event.max() + 1, len(vector)))
    informations = np.zeros((*gradients.shape, len(vector)))
    np.add.at(gradients, event, gradient)
    np.add.at(informations, event, information)
    return gradients, informations


def _covariance(information: Floats, gradients: Floats, informations: Floats) -> Floats:
    """The law's own, widened for each parameter on which the events disagree more than it says."""
    own = np.linalg.inv(information)
    centred = gradients - gradients.mean(axis=0)
    # Taking out half of each event's information makes up for its pull on the fit. A jackknife,
    # which takes out all, overshoots.
    shifts = np.linalg.solve(information - informations / 2, centred[..., None])[..., 0]
    wider = np.sqrt(np.maximum(np.sum(shifts**2, axis=0) / np.diag(own), 1))
    return np.asarray((own + own.T) / 2 * np.outer(wider, wider))
