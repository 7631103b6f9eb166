"""How well the whole method, run on the earlier rows alone, predicts the later ones."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.failures.critical.inference.leakage import compare_readings
from kingpost.failures.critical.inference.verdicts import find_causes
from kingpost.failures.critical.stages import Question
from kingpost.failures.timeline import Episodes, Flags, Floats, Rows, at_most

_LATER_SHARE = 0.3
_ROWS_A_CLASS = 6000


@dataclass(frozen=True)
class Skill:
    measure: str
    """Average precision, or R² for a continuous output."""
    value: float
    base: float
    """What knowing nothing scores: the base rate, or zero."""
    rows: int


def held_out_skill(question: Question) -> Skill | None:
    """None if either part of the log has no failure."""
    log, timeline, rng = question.log, question.timeline, np.random.default_rng(question.seed)
    outcome, labelled = log.outcome, log.outcome.dtype == bool
    if timeline.ordered:
        later = timeline.position > np.quantile(timeline.position[log.usable], 1 - _LATER_SHARE)
    else:
        later = rng.random(len(outcome)) < _LATER_SHARE
    early = replace(timeline, usable=log.usable & ~later, follows=timeline.follows & ~later)
    later &= log.usable
    if not later.any() or np.ptp(outcome[later] * 1.0) == 0:
        return None
    if (inquiry := question.inquiry(early, rng)) is None:
        return None
    episodes = Episodes.of(outcome, early)
    echoes = compare_readings(inquiry, log, early, episodes.down).echoes
    causes = find_causes(inquiry, early, episodes, echoes, question.alpha)
    explanation = causes.explanation
    members = {
        c: (*explanation.members.get(c, ()), causes.test.findings[c].condition)
        for c in causes.named
    }

    (train, _), (test, weights) = (_sample(outcome, part, rng) for part in (early.usable, later))
    predicted = np.full(len(test), outcome[train].mean())
    if members:
        seen, unseen = (
            np.array(inquiry.columns(members, timeline.moments(rows))) for rows in (train, test)
        )
        settings = Settings(n_trees=30 + 2 * len(members), n_draws=50, thin=5, k=1.0)
        model = Model(Inputs.of_ranks(seen), outcome[train], settings)
        draws = model.sample(np.random.SeedSequence(inquiry.seed)).draws(unseen)
        predicted = (ndtr(draws) if labelled else draws).mean(0)
    actual, rows = outcome[test], int(later.sum())
    if not labelled:
        error, spread = np.mean((actual - predicted) ** 2), actual.var()
        return Skill("R²", float(1 - error / spread) if spread else 0.0, 0.0, rows)
    precision = average_precision(actual, predicted, weights)
    return Skill("average precision", precision, float(outcome[later].mean()), rows)


def average_precision(failed: Flags, scores: Floats, weights: Floats) -> float:
    """As scikit-learn's, whose import would add a third to the command's start-up."""
    rank = np.unique(-scores, return_inverse=True)[1]
    hits = np.bincount(rank, weights * failed)
    return float(hits @ (hits.cumsum() / np.bincount(rank, weights).cumsum()) / hits.sum())


def _sample(outcome: np.ndarray, part: Flags, rng: np.random.Generator) -> tuple[Rows, Floats]:
    """Some rows of each class, and how many rows each stands for."""
    classes = [part & outcome, part & ~outcome] if outcome.dtype == bool else [part]
    rows = [at_most(_ROWS_A_CLASS, np.flatnonzero(flags), rng) for flags in classes]
    weights = [
        np.full(len(some), flags.sum() / len(some))
        for some, flags in zip(rows, classes, strict=True)
    ]
    return np.concatenate(rows), np.concatenate(weights)
