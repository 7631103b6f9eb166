"""Tell the effects of failures from their causes, by when they turn abnormal."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.ages import find_ages
from kingpost.failures.critical.inference.gain import Split, Weights, g_statistic
from kingpost.failures.critical.inference.stepwise import NEEDED
from kingpost.failures.exposures.features import Condition
from kingpost.runtime.arrays import Flags, at_most

_MOST_CELLS = 500_000
_MOST_LEADS = 100
RARELY = 0.25


class Mover(NamedTuple):
    """A component that turns abnormal at a fixed moment of many failures, as an effect would."""

    harmless: float
    """How often it turns without a failure, for each time with one."""
    with_all: bool
    """Whether it misses none of the failures."""
    with_any_cause: bool
    """Whether it comes with each of two components that stand behind different failures."""


def find_movers(design: Design, alone: list[Split]) -> dict[int, Mover]:
    study, onsets = design.sample, design.episodes.onsets
    if not design.timeline.memory or design.outcome.continuous or len(onsets) < 5:
        return {}
    strong = [c for c, lead in enumerate(alone) if lead.gain >= 2 * NEEDED]
    strong = sorted(strong, key=lambda c: -alone[c].gain)[:_MOST_LEADS]
    signs = {
        c: design.holds(alone[c].condition, onsets)
        for c in strong
        if design.holds(alone[c].condition, study.rows)[~study.target].mean() < 0.15
    }
    movers = {}
    for c in strong:
        _, ages, harmless_rate = find_ages(design, c)
        if ages is None or np.mean(ages >= 0) < 0.3:
            continue
        # The usual age is not zero if the label is written late.
        punctual = ages == np.bincount(ages[ages >= 0]).argmax()
        if punctual.sum() < 0.85 * np.sum(ages >= 0):
            continue
        companions = [
            sign
            for other, sign in signs.items()
            if other != c and np.sum(sign & punctual) >= max(4, 0.35 * sign.sum())
        ]
        movers[c] = Mover(
            harmless=float(harmless_rate / study.start_rate / punctual.mean()),
            with_all=bool(np.sum(ages < 0) <= max(len(ages) // 100, len(ages) > 20)),
            with_any_cause=any(_exclusive(*pair) for pair in combinations(companions, 2)),
        )
    return movers


def _exclusive(a: Flags, b: Flags) -> bool:
    return bool(np.mean(a & b) < min(a.mean() * b.mean() / 2, 0.35 * min(a.mean(), b.mean())))


def follows(design: Design, condition: Condition) -> bool:
    """Whether it turns abnormal far more often just after failures start than until then."""
    before, after = _turns(design, condition)
    return _far_more(after.any(1), before.any(1))


def trails(design: Design, condition: Condition, weights: Weights) -> bool:
    """Whether it is abnormal at some starts only because it follows them within a row.

    Then it turns far more often in the next row, is in no way unusual a row earlier, and is
    absent from most of the starts that the others leave unexplained.
    """
    if not design.timeline.memory:
        return False
    before, after = _turns(design, condition)
    missed, feared = weights
    if (
        not _far_more(after[:, 0], before[:, -1])
        or missed @ design.holds(condition, design.sample.rows) > missed.sum() / 2
    ):
        return False
    earlier = design.holds(condition, design.sample.rows - 1)
    return g_statistic(missed @ earlier, missed.sum(), feared @ earlier, feared.sum()) < NEEDED


def _turns(design: Design, condition: Condition) -> tuple[Flags, Flags]:
    """(onsets, lags) where it turns abnormal: up to each onset's own row, and after it."""
    span = design.episodes.aftermath
    lags = np.arange(-span, span + 1)
    onsets = at_most(
        _MOST_CELLS // len(lags), design.episodes.onsets, np.random.default_rng(design.seed)
    )
    abnormal = design.holds(
        condition.lasting, design.timeline.shifted(onsets[:, None], lags)
    ).reshape(-1, len(lags))
    turns = abnormal[:, 1:] & ~abnormal[:, :-1]
    return turns[:, :span], turns[:, span:]


def _far_more(these: Flags | np.bool_, those: Flags | np.bool_) -> bool:
    many, few = int(these.sum()), int(those.sum())
    return many > 2 * few and bool(bdtrc(many - 1, many + few, 0.5) < 0.01)
