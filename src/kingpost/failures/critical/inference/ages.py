"""How long a component had been abnormal when each failure started."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import best_splits
from kingpost.failures.critical.inference.stepwise import unexplained
from kingpost.failures.exposures.features import CHANGE, MOST_STATES, NOW, STEP, Condition
from kingpost.runtime.arrays import Integers

_LONGEST = 256


class Ages(NamedTuple):
    condition: Condition
    """What is abnormal about it at failures."""
    rows: Integers | None
    """(onsets,) 0 if it turned abnormal in that very row, -1 if it was not or had been for ever.
    None for a reading that drifts there, which has no moment of failure."""
    harmless_rate: float
    """Its chance of turning abnormal in a row in which no failure starts."""


def find_ages(design: Design, component: int) -> Ages:
    sample, timeline, onsets = design.sample, design.timeline, design.episodes.onsets
    splits = best_splits(
        design, component, sample.rows, unexplained(design, None), sample.lookbacks
    )
    gain, condition = max(one for one in splits if one.condition.feature in (NOW, STEP))
    change = max(
        (one.gain for one in splits if one.condition.feature in (CHANGE, STEP)), default=0.0
    )
    if not timeline.memory or (condition.direction.levels > MOST_STATES and change < gain / 2):
        return Ages(condition, None, np.nan)
    ages, going = np.full(len(onsets), -1), np.arange(len(onsets))
    for back in range(_LONGEST):
        going = going[design.holds(condition, timeline.shifted(onsets[going], -back))]
        ages[going] = back
        if not len(going):
            break
    ages[going] = -1
    turns = design.holds(condition, sample.rows) & ~design.holds(condition, sample.rows - 1)
    return Ages(condition, ages, float(turns[sample.target <= 0].mean()))
