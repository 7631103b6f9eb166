"""How well the whole method, run on the earlier rows alone, predicts the later ones."""

import numpy as np

from kingpost.bart.sampler import Settings, fit_ranks
from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.selection import select_causes
from kingpost.failures.hazard.features import NOW, Condition
from kingpost.failures.outcome import Skill
from kingpost.runtime.arrays import Codes, Flags, Floats, Integers, at_most

HELD_OUT = 0.3
_ROWS_A_STRATUM = 6000


def held_out_skill(design: Design, alpha: float) -> Skill | None:
    """Select on 70% of the rows, and predict the rest. None if either part has no failure.

    A list that names its own causes predicts nothing, and has none either.
    """
    timeline, loss, rng = design.timeline, design.outcome.loss, np.random.default_rng(design.seed)
    later = timeline.held_out(HELD_OUT, rng) & timeline.usable
    if design.stops or not later.any() or np.ptp(loss[later] * 1.0) == 0:
        return None
    if (early := design.within(~later)) is None:
        return None
    selection, outcome = select_causes(early, alpha), early.outcome
    members = [one for found in selection.conditions.values() for one in found]
    (train, _), (test, weights) = (
        _some(outcome.strata(mask), rng) for mask in (early.timeline.usable, later)
    )
    predicted = np.full(len(test), loss[train].mean())
    if members:
        seen, unseen = (_inputs(design, members, rows) for rows in (train, test))
        settings = Settings(n_trees=30 + 2 * len(selection.conditions), n_draws=50, thin=5, k=1.0)
        predicted = fit_ranks(seen, loss[train], settings, design.seed)(unseen).mean(0)
    return outcome.skill(test, predicted, weights)


def _inputs(design: Design, conditions: list[Condition], rows: Integers) -> Codes:
    """BART's inputs: each condition's feature, its signal's present reading, and its indicator."""
    features = dict.fromkeys((way, one) for way, feature, _ in conditions for one in (NOW, feature))
    # A short chain would spend most of its sweeps on finding a reading's threshold again.
    ready_made = [design.holds(one, rows) for one in conditions if one.direction.levels > 2]
    return np.array([*(design.causes.rank(*one, rows) for one in features), *ready_made], np.uint8)


def _some(strata: list[Flags], rng: np.random.Generator) -> tuple[Integers, Floats]:
    """A stratified sample of rows, and their sampling weights."""
    rows = [at_most(_ROWS_A_STRATUM, np.flatnonzero(stratum), rng) for stratum in strata]
    counts = list(map(len, rows))
    return np.concatenate(rows), np.repeat(np.sum(strata, axis=1) / counts, counts)
