"""Signals that the log cannot tell from a critical one."""

import math
from collections.abc import Collection

import numpy as np

from kingpost.failures.hazard.causes import Causes
from kingpost.failures.hazard.model import Factor, Hazard, without
from kingpost.failures.hazard.need import Need
from kingpost.failures.hazard.risk_set import evenly
from kingpost.failures.hazard.scan import RatePart
from kingpost.failures.hazard.search import Search
from kingpost.runtime.arrays import Integers, Singles

_ODDS = 100  # A rival stands in unless the odds against it are longer than this.
_NEARLY = 0.1  # of the gain. No model is exact, so a smaller lead than this proves little.
_TWINS = 0.95  # the correlation of two sensors of one quantity
_RIVALS, _ROWS = 12, 5000


def find_stand_ins(
    search: Search, needs: dict[int, Need], among: Collection[int]
) -> dict[int, list[int]]:
    """For each component of a model, those `among` some others that could take its place."""
    if not needs or not among:
        return {}
    causes, others = search.causes, sorted(among)
    rows = evenly(_ROWS, np.flatnonzero(causes.risk_set.timeline.usable))
    scores = np.array(causes.each(_standardised, rows, "Seeking twins", [*needs, *others]))
    twins = abs(scores[: len(needs)] @ scores[len(needs) :].T) >= _TWINS
    found = {}
    for (c, (_, model, rest)), alike in zip(needs.items(), twins, strict=True):
        rivals: dict[int, Factor] = {}
        for _, factor in search.factors(among, RatePart.without(model, c)):
            rival, *partner = factor.covariate.owners
            if not partner and len(rivals) < _RIVALS:
                rivals.setdefault(rival, factor)
        margin = max(math.log(_ODDS), _NEARLY * (model.log_likelihood - rest.log_likelihood))
        scored = {
            rival: search.score(_swapped(model, c, factor)) for rival, factor in rivals.items()
        }
        least = max(search.score(model) - margin, search.score(rest))
        close = [rival for rival in scored if scored[rival] >= least]
        close.sort(key=lambda rival: -scored[rival])
        found[c] = list(dict.fromkeys([*close, *np.compress(alike, others).tolist()]))
    return {c: others for c, others in found.items() if others}


def _swapped(model: Hazard, component: int, factor: Factor) -> Hazard:
    """Refitted with a factor in place of the component's."""
    terms = model.terms_of(component)
    return model.replacing({term: (*without(component, term), factor) for term in terms})


def _standardised(causes: Causes, rows: Integers, component: int) -> Singles:
    scores = causes.scores(component, rows)
    scores = (scores - scores.mean()) * bool(np.ptp(scores))
    return np.asarray(scores / (np.linalg.norm(scores) or 1))
