"""The test that controls false positives: does the model need a component?

It is a likelihood-ratio test against the best model without the component, with Bonferroni's
adjustment for every component, feature and shape that was tried.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from kingpost.failures.hazard.background import PAST
from kingpost.failures.hazard.components import Component
from kingpost.failures.hazard.model import Hazard, Term
from kingpost.failures.hazard.search import Search
from kingpost.runtime.arrays import Floats

LENIENCY = 2.0
"""The search admits components this far below the threshold, as weak causes mask each other."""
TAIL = 2.0
"""By chance a gain passes g with probability exp(-g) / √(4πg), which is below exp(-g - TAIL)."""
_ALIKE = 6  # So many signals may well share one daily profile.
_BLOCKS = 256  # of the time at risk


class Need(NamedTuple):
    """A likelihood-ratio test of a model against the best one without some component."""

    margin: float
    """The gain in penalised log-likelihood above the threshold. Adjusted p is α exp(-margin)."""
    model: Hazard
    rest: Hazard


def bars(components: Sequence[Component], alpha: float) -> Floats:
    """Each component's Bonferroni threshold on the log-likelihood gain, net of penalties.

    Attributes share half of α, since a log has far fewer units than rows to test them on.
    """
    fixed = np.array([component.fixed for component in components])
    shares = 1 / np.where(fixed, fixed.sum(), np.sum(~fixed))
    return np.asarray(-np.log(alpha * shares / shares.sum()) - TAIL)


def keep_needed(search: Search, model: Hazard) -> tuple[Hazard, dict[int, Need]]:
    """Backward elimination until every component passes its test. Also returns the tests."""
    while True:
        needs = {c: measure_need(search, model, c) for c in sorted(model.components)}
        if not (
            weak := sorted(
                (c for c in needs if needs[c].margin <= 0), key=lambda c: needs[c].margin
            )
        ):
            return model, needs
        model = needs[weak[0]].rest
        for c in weak[1:]:
            if c in model.components and (need := measure_need(search, model, c)).margin <= 0:
                model = need.rest


def measure_need(search: Search, model: Hazard, component: int) -> Need:
    """Test a component against the best model without it, allowing for overdispersion.

    That model may give its failures to the other components, to the background, or to the
    component's own time profiles.
    """
    others, stripped = model.components - {component}, model.without(component)
    profiled = stripped.plus(_profiles(search, model, component))
    starts = profiled, stripped.plus(search.baseline.failures)
    rest = max(*(search.grow(start, others) for start in starts), search.baseline, key=search.score)
    for term in [term for term in rest.failures if term not in model.failures]:
        if component in (larger := model.plus([term])).components:
            model = max(model, larger, key=search.score)
    gain = max(model.log_likelihood - rest.log_likelihood, 0)
    dispersion = _dispersion(model, rest, rest)
    if search.causes.has_past(component):
        # Covariates of earlier failures absorb only part of the clustering from an unlogged cause,
        # and would mask the rest, so the dispersion is also measured without them.
        plain = model.replacing(
            {term: tuple(f for f in term if f.covariate.source != PAST) for term in model.failures}
        )
        dispersion = max(dispersion, _dispersion(plain, plain.without(component), plain))
    margin = search.score(model) - search.score(rest) - gain * (1 - 1 / dispersion)
    return Need(margin - LENIENCY * len(model.components - rest.components), model, rest)


def _profiles(search: Search, model: Hazard, component: int) -> list[Term]:
    """The component's terms, with its factors replaced by their profile on each time scale."""
    cost = max(math.log(len(search.causes.components) / _ALIKE), 0)
    return [
        tuple(
            search.background.profile(factor, scale, cost)
            if component in factor.covariate.owners
            else factor
            for factor in term
        )
        for term in model.terms_of(component)
        for scale in search.background.scales
    ]


def _dispersion(model: Hazard, rest: Hazard, fitted: Hazard) -> float:
    """The overdispersion, relative to Poisson, of the score that compares two models.

    The residuals of `fitted` may be autocorrelated, as a slow signal is. The variance of their
    product under circular shifts follows Clifford, Richardson and Hémon (1989).
    """
    risk_set = model.likelihood.risk_set
    if not risk_set.timeline.memory:
        return 1.0
    elapsed, count = risk_set.time.cumsum(), len(risk_set.cases)
    block = (elapsed[risk_set.sample] / elapsed[-1] * (_BLOCKS - 1e-6)).astype(int)
    due, other, fit = (
        one.rate_from(one.failures) * risk_set.sample_time for one in (model, rest, fitted)
    )
    contrast, weight = (due - other) / (due + other), (due + other) / 2
    contrast -= np.average(contrast, weights=weight)
    moved, size, expected, seen = (
        np.bincount(block[: len(amounts)], amounts, _BLOCKS)
        for amounts in (contrast * weight, weight, fit * count / fit.sum(), np.ones(count))
    )
    signal = moved / np.sqrt(size.clip(1e-9))
    variance = expected + count / _BLOCKS / 4  # with a floor, for blocks that expect next to none
    residual = (seen - expected) / np.sqrt(variance)
    signal_power, noise_power = abs(np.fft.fft([signal, residual])) ** 2 / _BLOCKS
    # Smoothed, since a signal's having the very period of the failures is evidence.
    noise_power = uniform_filter1d(noise_power, 3, mode="wrap")
    excess = signal_power @ (
        noise_power / max(noise_power.mean(), np.mean(expected / variance)) - 1
    )
    return float(1 + max(excess, 0) / (contrast**2 @ weight + 1e-12))
