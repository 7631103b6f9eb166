"""When a critical component counts as abnormal."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from kingpost.failures.critical.design.cohort import Cohort
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Split, Weights, best_splits
from kingpost.failures.critical.inference.stepwise import NEEDED
from kingpost.failures.exposures.features import CHANGE, NOW, Condition
from kingpost.kernels.bins import MISSING

_LOOKBACKS = 24  # Finer than the test's, since the one chosen is shown as the delay.
_LOOKBACK_DISCOUNT = 2 / 3  # A lookback is chosen only if it explains clearly more.
_MINOR = 0.2  # of the best condition's gain: a further one with less would only blur it
_EITHER_WAY = 0.4  # of the best gain, for a change in each direction


def abnormal_conditions(design: Design, component: int, weights: Weights) -> list[Condition]:
    """The best condition of each direction that matters, the strongest first."""
    lookbacks = () if design.is_stop(component) else design.sample.lookbacks
    if lookbacks:
        lookbacks = tuple(sorted({*map(int, np.geomspace(2, 2 * lookbacks[-1], _LOOKBACKS))}))
    splits = best_splits(design, component, design.sample.rows, weights, lookbacks)
    changes = [
        one
        for one in splits
        if one.condition.feature == CHANGE and one.condition.direction.levels == 2
    ]
    # Where the system fails when two switches disagree, neither has a bad state, only a change.
    if len(changes) == 2 and min(changes).gain >= max(2 * NEEDED, _EITHER_WAY * max(splits).gain):
        return [one.condition for one in changes]
    return _strongest(splits)


def cohort_conditions(design: Design, cohort: Cohort, component: int) -> list[Condition]:
    """The same, for a component that referents could not tell from their cases."""
    weights = Weights.of(cohort.harm - cohort.harm.mean())
    parts = [design.components[component].with_each_level()]
    splits = best_splits(replace(design, components=parts), 0, cohort.rows, weights, ())
    splits = [one for one in splits if one.condition.direction.which != MISSING]
    by_level = max(splits, key=lambda one: one.gain).condition.direction.which >= 0
    return _strongest([one for one in splits if (one.condition.direction.which >= 0) == by_level])


def _strongest(splits: list[Split]) -> list[Condition]:
    def merit(split: Split) -> float:
        return split.gain * (_LOOKBACK_DISCOUNT if split.condition.feature.lookback else 1)

    lasting = (split for split in splits if split.condition.feature != CHANGE)
    bests = [
        max(own, key=merit) for _, own in groupby(lasting, lambda one: one.condition.direction)
    ]
    (most, best), *others = sorted(bests, key=merit, reverse=True)
    # The far end of a band counts too. "It was low just before it rose" does not.
    return [best] + [
        other
        for gain, other in others
        if gain >= max(2 * NEEDED, _MINOR * most)
        and (other.feature == NOW or other.direction.column != best.direction.column)
    ]
