"""How well the whole method, run on the earlier rows alone, predicts the later ones."""

from dataclasses import replace

import numpy as np

from kingpost.bart.sampler import Settings, fit_ranks
from kingpost.failures.critical.design.cases import draw_sample
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.stepwise import model_inputs
from kingpost.failures.critical.inference.verdicts import CRITICAL, select_causes
from kingpost.failures.outcome import Skill
from kingpost.runtime.arrays import Flags, Floats, Integers, at_most

HELD_OUT = 0.3
_ROWS_A_STRATUM = 6000


def held_out_skill(design: Design, alpha: float) -> Skill | None:
    """Select on 70% of the rows, and predict the rest. None if either part has no failure."""
    timeline, loss, rng = design.timeline, design.outcome.loss, np.random.default_rng(design.seed)
    later = timeline.held_out(HELD_OUT, rng) & timeline.usable
    if not later.any() or np.ptp(loss[later] * 1.0) == 0:
        return None
    early = replace(timeline, usable=timeline.usable & ~later, follows=timeline.follows & ~later)
    outcome = replace(design.outcome, timeline=early)
    if (sample := draw_sample(design.log, outcome, design.cycles, rng)) is None:
        return None
    design = replace(design, outcome=outcome, sample=sample)
    selection = select_causes(design, alpha)
    members = {
        c: (*selection.subset.members.get(c, ()), selection.test.findings[c].condition)
        for c in selection.having(CRITICAL)
    }
    (train, _), (test, weights) = (_some(outcome.strata(own), rng) for own in (early.usable, later))
    predicted = np.full(len(test), loss[train].mean())
    if members:
        seen, unseen = (np.array(model_inputs(design, members, rows)) for rows in (train, test))
        settings = Settings(n_trees=30 + 2 * len(members), n_draws=50, thin=5, k=1.0)
        predicted = fit_ranks(seen, loss[train], settings, design.seed)(unseen).mean(0)
    return outcome.skill(test, predicted, weights)


def _some(strata: list[Flags], rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Some rows of each stratum, and how many rows each stands for."""
    rows = [at_most(_ROWS_A_STRATUM, np.flatnonzero(own), rng) for own in strata]
    counts = list(map(len, rows))
    return np.concatenate(rows), np.repeat(np.sum(strata, axis=1) / counts, counts)
