"""What a curve's missing rows mean: zeros that a feed leaves out, or a period that is not over."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from kingpost.files import limits
from kingpost.records.time.calendar import Step
from kingpost.records.time.sampling import (
    ALIKE,
    FEWEST_SPACINGS,
    find_gaps,
    find_unplanned_gaps,
    is_uneven,
    skips_rows,
)
from kingpost.runtime.arrays import Floats, ranges
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import DAY, HOUR, WEEK

_WEEKEND = 3 * DAY
_BY_CHANCE = 0.001


def omits_zeros(name: str, times: Sequence[pd.Index], values: Sequence[Floats]) -> bool:
    """Whether curves that count things out have a row only while some are.

    Such a feed is never zero and has many gaps. It is recognised if, by a sign test, the count has
    dwindled to under half its median before the gaps. If not, and most of the time lies in gaps,
    InputError asks the user.
    """
    if np.fmin.reduce(np.concatenate(values)) <= 0:
        return False
    step, lower, higher, gaps, in_gaps, in_all = Step.infer(*times), 0, 0, 0, 0.0, 0.0
    for time, counts in zip(times, values, strict=True):
        spacings = np.diff(step.positions(time))
        if len(spacings) >= FEWEST_SPACINGS and not is_uneven(spacings):
            beyond_a_weekend = spacings * step.hours * HOUR > _WEEKEND
            gap = find_unplanned_gaps(spacings) | (find_gaps(spacings) & beyond_a_weekend)
            signs = np.sign(counts[:-1][gap] - np.nanmedian(counts) / 2)
            lower, higher = lower + int(np.sum(signs < 0)), higher + int(np.sum(signs > 0))
            gaps, in_gaps = gaps + gap.sum(), in_gaps + spacings[gap].sum()
        in_all += spacings.sum()
    if lower and bdtrc(lower - 1, lower + higher, 0.5) < _BY_CHANCE:
        return True
    if gaps >= FEWEST_SPACINGS and 2 * in_gaps > in_all:
        raise InputError(
            f"{name!r} is never 0, and {in_gaps / in_all:.0%} of the time lies in {gaps:,} gaps"
            " with no rows. If rows are left out while it is 0, give --gaps=zero. If nothing is"
            " known of those times, give --gaps=unknown."
        )
    return False


def skipped_times(times: pd.Index, step: Step) -> pd.Index:
    """The times, one step apart, at which a curve with these rising times has no row."""
    positions = step.positions(times)
    spacings = np.diff(positions)
    counts = np.where(skips_rows(spacings), np.round(spacings) - 1, 0).astype(np.int64)
    limits.check(counts.sum(), limits.GRID_ROWS, "rows", "With its zeros, the curve", "Split it.")
    before, within = ranges(np.zeros_like(counts), counts)
    return step.at(times[0], positions[before] + within + 1)


def ends_early(times: pd.Index, values: Floats) -> bool:
    """Whether the last row is the total of a week or a longer period that is not yet over.

    All other rows are a whole step apart. It comes early, and is smaller in proportion.
    """
    if len(times) <= FEWEST_SPACINGS or not min(values[-2:]) > 0:
        return False
    if not (step := Step.infer(times[:-1])).hours >= WEEK / HOUR:
        return False
    *others, share = np.diff(step.positions(times))
    if not (0 < share < 1 - limits.FEW and np.allclose(others, 1, limits.FEW)):
        return False
    ratio = values[-1] / values[-2]
    return bool(share / ALIKE < ratio < min(share * ALIKE, np.sqrt(share)))
