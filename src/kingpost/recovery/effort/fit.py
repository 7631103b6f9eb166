"""Fit the repair law by Fisher scoring, with an uncertainty that counts events, not rows."""

from dataclasses import dataclass, replace

import numpy as np

from kingpost.recovery.effort.law import TAILS, Law
from kingpost.recovery.effort.segments import Segments
from kingpost.runtime.arrays import Floats

_NUDGE = 1e-5
_MOST_ITERATIONS = 60
_CONVERGED = 0.01  # In log probability.
_EVIDENCE = 3.5  # In log probability: what a variant of the law must gain to be believed.
_CHAINS, _BURN_IN, _THINNING = 100, 15, 7


@dataclass(frozen=True, eq=False)
class Fit:
    law: Law
    estimate: Floats
    covariance: Floats
    """The inverse of the information: what the covariance would be if the law were exact."""
    inflation: Floats
    """The factor on each parameter's variance, where the events disagree more than the law says."""
    cost: float
    """Minus the log posterior."""

    @property
    def freedom(self) -> int:
        """The degrees of freedom: the events, less the efforts and two more; at least 2."""
        return max(int(self.law.segments.event.max()) - len(self.law.lags) - 1, 2)

    @property
    def effects(self) -> tuple[Floats, Floats]:
        """Each effort's effect, and its standard error."""
        count = len(self.law.lags)
        return self.estimate[:count], np.sqrt(np.diag(self.covariance) * self.inflation)[:count]

    def normal_draws(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw from the normal approximation with Student's tails, in mirrored pairs."""
        noise = rng.multivariate_normal(0 * self.estimate, self.covariance, count // 2)
        noise /= np.sqrt(rng.chisquare(self.freedom, (len(noise), 1)) / self.freedom)
        return self.estimate + np.vstack([noise, -noise]) * np.sqrt(self.inflation)

    def posterior_draws(self, rng: np.random.Generator, count: int) -> Floats:
        """Sample the posterior by preconditioned Crank-Nicolson MCMC about its normal fit.

        The parameters trade off along curved ridges, which normal draws alone would leave. Each
        chain is tempered, to give every effect at least its inflated variance, and Student's tails.
        """
        heat = self.inflation[: len(self.law.lags)].max()
        heat = heat * self.freedom / rng.chisquare(self.freedom, _CHAINS)
        root = np.linalg.cholesky(self.covariance)

        def vectors(z: Floats) -> Floats:
            return np.asarray(self.estimate + np.sqrt(heat)[:, None] * z @ root.T)

        def excess(z: Floats) -> Floats:
            return np.asarray(_costs(self.law, vectors(z)) / heat - np.sum(z**2, axis=1) / 2)

        z = rng.standard_normal((_CHAINS, len(root)))
        cost, chains = excess(z), []
        for _ in range(_BURN_IN + _THINNING * -(-count // _CHAINS)):
            turn = rng.uniform(0.1, 1, (_CHAINS, 1))
            proposal = np.cos(turn) * z + np.sin(turn) * rng.standard_normal(z.shape)
            proposed = excess(proposal)
            accept = proposed < cost + rng.exponential(size=_CHAINS)
            z[accept], cost[accept] = proposal[accept], proposed[accept]
            chains.append(vectors(z))
        return np.vstack(chains[::-_THINNING])[:count]


def fit_repair(segments: Segments) -> Fit:
    """Fit the law across events, or only within them if that is clearly more probable."""
    pooled = _best_lags(segments, within_events=False)
    law = replace(pooled.law, within_events=True)
    if len(law.settings) == len(pooled.law.settings):
        return pooled
    within = _fit(law)
    if within.cost >= pooled.cost - _EVIDENCE:
        return pooled
    # The pooled fit may have taken a wrong lag to soften the contradiction.
    return min(within, _best_lags(segments, within_events=True), key=lambda fit: fit.cost)


def _best_lags(segments: Segments, within_events: bool) -> Fit:
    """The best fit over the lags, which are tried for all efforts together and then one by one."""
    lags, efforts = segments.effort.shape[:2]
    best = _fit(Law(segments, (1,) * efforts, within_events))
    tried = {best.law.lags}
    for changed in [slice(None), *range(efforts)]:
        for lag in range(lags):
            choice = np.array(best.law.lags)
            choice[changed] = lag
            law = Law(segments, tuple(choice.tolist()), within_events)
            same = np.array_equal(
                law.effort[:, segments.active], best.law.effort[:, segments.active]
            )
            if law.lags in tried or same or np.any(law.quantiles[0] == law.quantiles[4]):
                continue
            tried.add(law.lags)
            other = _fit(law, best.estimate)
            # Effort that reacts to a bad reading in the same row fits well at lag 0, and seems to
            # harm.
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
    covariance = np.linalg.inv(information)
    inflation = np.maximum(
        _robust_variances(information, gradients, informations) / np.diag(covariance), 1
    )
    return Fit(law, estimate, (covariance + covariance.T) / 2, inflation, cost)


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
    event = law.segments.event
    gradients = np.zeros((event.max() + 1, len(vector)))
    informations = np.zeros((*gradients.shape, len(vector)))
    np.add.at(gradients, event, gradient)
    np.add.at(informations, event, information)
    return gradients, informations


def _robust_variances(information: Floats, gradients: Floats, informations: Floats) -> Floats:
    """Return each parameter's sandwich variance, with the events as clusters."""
    centred = gradients - gradients.mean(axis=0)
    # A leverage correction that takes out half of each event's information. A jackknife, which
    # takes out all, overshoots.
    shifts = np.linalg.solve(information - informations / 2, centred[..., None])[..., 0]
    return np.asarray(np.sum(shifts**2, axis=0))
