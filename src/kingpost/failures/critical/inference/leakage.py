"""Leakage: components that are the outcome in another form, and would hide its real causes."""

from collections.abc import Mapping

import numpy as np

from kingpost.curves.correlation import correlation
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Weights, best_splits
from kingpost.failures.critical.inference.stepwise import unexplained
from kingpost.failures.critical.inference.timing import time_component
from kingpost.failures.exposures.features import Condition
from kingpost.kernels.bins import MISSING, MOST_STATES
from kingpost.runtime.arrays import Floats, Integers, at_most

_ROWS = 2000  # of each kind, down and up: enough to rank components and to screen for copies
_EXPLAINS_THE_REST = 0.5  # of the onsets that a copy lacks
_SAME_READING = 0.998  # a correlation that only rounding and binning fall short of


def find_leakage(design: Design) -> tuple[set[int], Floats]:
    """The components that repeat the outcome, and how differently each reads while it is down."""
    rng, down = np.random.default_rng(design.seed), design.episodes.down
    rows = [
        at_most(_ROWS, np.flatnonzero(own & design.timeline.usable), rng) for own in (down, ~down)
    ]
    copies, divergence = np.transpose(
        design.each_component(_compare, np.concatenate(rows), "Comparing readings")
    )
    return set(np.flatnonzero(copies).tolist()), divergence


def find_sole_cause(
    design: Design, copies: set[int], named: Mapping[int, list[Condition]]
) -> int | None:
    """The one component that repeats the outcome, if nothing else explains its failures.

    A true copy also comes with the failures that the `named` components are behind.
    """
    if len(copies) != 1 or not design.outcome.exact_onsets:
        return None
    (copy,), onsets = copies, design.episodes.onsets
    own = time_component(design, unexplained(design, None), copy).active
    for conditions in named.values():
        theirs = np.any([design.holds(one, onsets) for one in conditions], 0)
        if np.mean(theirs[~own] if not own.all() else 0) < _EXPLAINS_THE_REST:
            return None
    return copy


def _compare(design: Design, rows: Integers, component: int) -> tuple[bool, float]:
    """Whether a component repeats the outcome, and how differently it reads when down."""
    down = design.episodes.down[rows]
    splits = best_splits(
        design, component, rows, Weights(down.astype(float), (~down).astype(float)), ()
    )
    copy = any(_is_copy(design, condition, rows) for _, condition in splits)
    return copy, sum(split.gain for split in splits)


def _is_copy(design: Design, condition: Condition, rows: Integers) -> bool:
    """Whether this is a state that equals the label, or a reading that is the outcome."""
    column, _, levels, _ = condition.direction
    bins, outcome = design.log.signals.bins[column], design.outcome
    if levels <= MOST_STATES or bins.edges is None:
        # The sample is mostly downtime, and would overlook a state that is often harmless.
        if not outcome.equals(design.holds(condition, rows), rows):
            return False
        rows = np.flatnonzero(design.timeline.usable)
        return outcome.equals(design.holds(condition, rows), rows)
    rows = rows[design.log.signals.codes[column, rows] != MISSING]
    readings = bins.values[design.log.signals.codes[column, rows]]
    return abs(correlation(readings, outcome.loss[rows] * 1.0)) > _SAME_READING
