"""How long a component had been abnormal when each failure started."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.inference.selection import Inquiry
from kingpost.failures.exposures.features import CHANGE, MOST_STATES, NOW, STEP, Condition
from kingpost.failures.timeline import Rows, Timeline

_LONGEST = 256


class Ages(NamedTuple):
    condition: Condition
    """What is abnormal about it at failures."""
    rows: Rows | None
    """(onsets,) 0 if it turned abnormal in that very row, -1 if it was not or had been for ever.
    None for a reading that drifts there, which has no moment of failure."""
    harmless_rate: float
    """Its chance of turning abnormal in a row in which no failure starts."""


def find_ages(inquiry: Inquiry, timeline: Timeline, onsets: Rows, component: int) -> Ages:
    leads = inquiry.leads(component, inquiry.uniform())
    gain, condition = max(lead for lead in leads if lead.condition.view in (NOW, STEP))
    change = max(
        (lead.gain for lead in leads if lead.condition.view in (CHANGE, STEP)), default=0.0
    )
    if not timeline.ordered or (condition.side.levels > MOST_STATES and change < gain / 2):
        return Ages(condition, None, np.nan)
    ages, going = np.full(len(onsets), -1), np.arange(len(onsets))
    for back in range(_LONGEST):
        going = going[
            inquiry.holds(condition, timeline.moments(timeline.shifted(onsets[going], -back)))
        ]
        ages[going] = back
        if not len(going):
            break
    ages[going] = -1
    study = inquiry.study
    turns = inquiry.holds(condition) & ~inquiry.holds(
        condition, timeline.moments(study.sample.row - 1)
    )
    return Ages(condition, ages, float(turns[study.outcome <= 0].mean()))
