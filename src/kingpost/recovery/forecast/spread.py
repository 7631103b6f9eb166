"""How wrong the forecast may be, learnt from its errors on rows that it had not seen.

An error is a typical size, which depends on the situation, times a draw from the trials' own
standardised errors. A Gaussian copula ties the draws together along a curve and across curves.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special
from scipy.optimize import nnls

from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats
from kingpost.recovery.forecast.trials import Trials, correlation_across

# Powers of distance, jitter, shortfall, predicted change, predicted shortfall and the models'
# disagreement before any evidence: a random walk whose steps are like the recent ones.
_PRIOR_POWERS = np.array([0.5, 0.5, 0.05, 0.1, 0.05, 0.1])
_PRIOR_STRENGTH = 0.5
_EVIDENCE_FOR_SKEW = 10
_THIN = 0.3
_FEW_ORIGINS = 5
_SCORES = np.linspace(0, 4.5, 91)
_BAND = special.ndtri(np.array([0.1, 0.9]))
_MEAN_TO_80 = 1.6  # A normal 80% band reaches this many mean absolute errors each way.
_SIGNED_SCORES = np.r_[-_SCORES[:0:-1], _SCORES]
_LEVELS = 2 * special.ndtr(_SCORES) - 1


@dataclass(frozen=True, eq=False)
class Spread:
    floors: Floats
    powers: Floats
    """The log of the typical size is linear in `_signs`."""
    multiples: Floats
    """The error in typical sizes, at each of `_SIGNED_SCORES`."""
    memory: float
    """Errors h and k steps ahead correlate as (1 − noise) × (h / k) ** memory."""
    noise: float
    together: float
    """The correlation between curves' errors on the same date."""

    def sizes(
        self, panel: Panel, pairs: Pairs, change: Floats, predicted: Floats, added: Floats
    ) -> Floats:
        """`added` is the mean error from causes that the trials lacked."""
        signs = np.log(_signs(panel, pairs, change, predicted) + self.floors)
        reach = np.ptp(self.errors(_BAND)) / 2 + 1e-300  # Of the 80% band, in typical sizes.
        half_width = np.hypot(reach * np.exp(signs @ self.powers), _MEAN_TO_80 * added)
        # A situation unlike any in the trials must not give a band far beyond all experience.
        return np.asarray(np.minimum(half_width, 2 * _widest_swing(panel, pairs)) / reach)

    def errors(self, scores: Floats) -> Floats:
        """Standard normal scores as errors, in typical sizes."""
        return np.asarray(np.interp(scores, _SIGNED_SCORES, self.multiples))

    def scores(self, steps: Floats, shared: Floats, rng: np.random.Generator) -> Floats:
        """(draws, steps) for one curve. `shared` is (2, draws, ≥ steps), alike for all curves."""
        shared = shared[:, :, : len(steps)]
        own = rng.standard_normal(shared.shape)
        kicks, noise = np.sqrt(self.together) * shared + np.sqrt(1 - self.together) * own
        # Brownian motion in a stretched time, standardised, has the correlation above.
        stretched = (steps / steps[-1]) ** (2 * self.memory)
        walk = np.cumsum(kicks * np.sqrt(np.diff(stretched, prepend=0)), axis=1) / stretched**0.5
        return np.asarray(np.sqrt(1 - self.noise) * walk + np.sqrt(self.noise) * noise)


def learn_spread(panel: Panel, trials: Trials, weights: Floats) -> Spread:
    pairs, relevance = trials.pairs, trials.relevance
    change = trials.predicted @ weights
    errors = panel.change(pairs) - change
    if relevance @ np.abs(errors) < 1e-9:
        errors = _first_differences(panel, len(errors))
    signs = _signs(panel, pairs, change, trials.predicted)
    floors = np.r_[0, 0.1 * relevance @ signs[:, 1:] + 1e-9]
    logs = np.log(signs + floors)
    powers = _powers(logs, np.abs(errors), relevance, _PRIOR_STRENGTH / trials.evidence)
    standard = errors / np.exp(logs @ powers)
    multiples = _both_sides(standard, relevance, trials.evidence)
    scores = np.interp(standard, multiples, _SIGNED_SCORES).clip(-3, 3)
    # The weights and sizes were fitted to these same trials, which may be few.
    multiples *= 1 + _THIN / np.sqrt(trials.evidence + 1)
    multiples *= 1 + _FEW_ORIGINS / len(np.unique(pairs.origin))
    trust = trials.evidence / (trials.evidence + 1)
    across = trust * correlation_across(panel, pairs, scores) + (1 - trust) * 0.5
    return Spread(floors, powers, multiples, *_along(panel, pairs, scores), across)


def _widest_swing(panel: Panel, pairs: Pairs) -> Floats:
    """The largest range of any curve, grown like a random walk's past the longest curve's span."""
    rows = pd.DataFrame({"value": panel.value, "time": panel.time, "unit": panel.state.unit})
    curves = rows.dropna().groupby(panel.curve[panel.observed])
    ranges = curves.max() - curves.min()
    swing = (ranges.value / curves.unit.max()).max()
    return np.asarray(swing * np.sqrt(np.maximum(panel.steps(pairs) / ranges.time.max(), 1)))


def _first_differences(panel: Panel, count: int) -> Floats:
    """For trials that fell on a flat stretch: the curves' mean step, rather than certainty."""
    rows = panel.observed
    pairs = Pairs(rows[:-1], rows[1:]).where(np.diff(panel.curve[rows]) == 0)
    return np.full(count, np.mean(np.abs(panel.change(pairs)) * panel.weight[pairs.origin]))


def _signs(panel: Panel, pairs: Pairs, change: Floats, predicted: Floats) -> Floats:
    """(pairs, 6) What foretells a large error."""
    state, origin = panel.state, pairs.origin
    disagreement = np.abs(predicted - change[:, None]).mean(axis=1)
    shortfall = state.shortfall[origin]
    amounts = (
        panel.steps(pairs),
        state.jitter[origin],
        shortfall,
        change,
        (shortfall - change).clip(0),
    )
    return np.asarray(np.abs(np.column_stack([*amounts, disagreement])))


def _powers(logs: Floats, sizes: Floats, relevance: Floats, penalty: float) -> Floats:
    """A gamma regression, since it is the large errors that a band must follow.

    No power is negative: more of any sign, such as a later date, never makes a forecast surer.
    """
    if not sizes.any():
        return np.asarray(_PRIOR_POWERS)
    centred, root, pull = logs - relevance @ logs, np.sqrt(relevance), np.sqrt(penalty + 1e-3)
    design = np.r_[centred * root[:, None], pull * np.eye(len(_PRIOR_POWERS))]
    target = np.log(sizes + 0.05 * relevance @ sizes)
    for _ in range(9):
        powers = nnls(design, np.r_[target * root, pull * _PRIOR_POWERS])[0]
        ratio = sizes / np.exp(centred @ powers)
        # A damped scoring step, in which one wild error has a bounded say.
        target = centred @ powers + 0.7 * (ratio / (relevance @ ratio)).clip(max=6)
    return np.asarray(powers)


def _both_sides(errors: Floats, relevance: Floats, evidence: float) -> Floats:
    """Setbacks may be larger than pleasant surprises, if there is the evidence to show it."""
    either = _multiples(np.abs(errors), relevance, evidence)
    trust = evidence / (evidence + _EVIDENCE_FOR_SKEW)
    sides = []
    for side in (errors < 0, errors > 0):
        # A side with less than half of the errors is made up to half with zeros.
        shares = np.append(relevance[side], max(0.5 - relevance[side].sum(), 0))
        own = _multiples(np.append(np.abs(errors[side]), 0), shares / shares.sum(), evidence)
        sides.append(trust * own + (1 - trust) * either)
    return np.asarray(np.r_[-sides[0][:0:-1], sides[1]])


def _multiples(sizes: Floats, relevance: Floats, evidence: float) -> Floats:
    """The errors' own quantiles, and no lighter a tail than so little evidence leaves open."""
    levels = np.append(_LEVELS, 0.8)
    own = np.quantile(sizes, levels, weights=relevance, method="inverted_cdf")
    freedom = min(3 + evidence, 30)
    student = special.stdtrit(freedom, (1 + _LEVELS) / 2) / special.stdtrit(freedom, 0.9)
    at_80 = max(own[-1], 0.1 * relevance @ sizes)
    trust = evidence / (evidence + 2)
    mixed = trust * own[:-1] + (1 - trust) * at_80 * student
    mixed = np.where(_LEVELS > 0.8, np.maximum(mixed, at_80 * student), mixed)
    mixed[0] = 0
    return np.asarray(mixed)


def _along(panel: Panel, pairs: Pairs, scores: Floats) -> tuple[float, float]:
    """The memory and noise under which errors from one origin are likeliest."""
    steps = panel.steps(pairs)
    starts = {lag: np.flatnonzero(pairs.origin[:-lag] == pairs.origin[lag:]) for lag in (1, 3)}
    first = np.concatenate(list(starts.values()))
    second = np.concatenate([rows + lag for lag, rows in starts.items()])
    if len(first) < 30 or not scores.any():
        return 0.5, 0.05
    scores = scores / np.sqrt(np.mean(scores**2))
    a, b, ratio = scores[first], scores[second], steps[first] / steps[second]

    def deviance(settings: tuple[float, float]) -> float:
        r = (1 - settings[1]) * ratio ** settings[0]
        return float(np.sum(np.log(1 - r**2) + (a**2 - 2 * r * a * b + b**2) / (1 - r**2)))

    grid = product((0.1, 0.2, 0.3, 0.45, 0.7, 1.0), (0.002, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6))
    return min(grid, key=deviance)
