"""Leakage: components that are the outcome in another form, and would hide its real causes."""

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Weights, best_splits
from kingpost.failures.exposures.features import MOST_STATES, NOW, Condition, Direction
from kingpost.runtime.arrays import Floats, Integers, at_most

_ROWS = 2000  # of each kind, down and up: enough to rank components and to screen for copies
_SAME = 0.99
_FEW_STARTS = 4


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


def _compare(design: Design, rows: Integers, component: int) -> tuple[bool, float]:
    down = design.episodes.down[rows]
    splits = best_splits(design, component, rows, Weights(down * 1.0, ~down * 1.0), ())
    if design.outcome.continuous:
        copy = any(_repeats_output(design, one.direction, rows) for _, one in splits)
    else:
        copy = any(
            np.mean(design.holds(one, rows) == down) >= _SAME and _repeats_label(design, one)
            for _, one in splits
        )
    return copy, sum(split.gain for split in splits)


def _repeats_label(design: Design, condition: Condition) -> bool:
    down = design.episodes.down
    if (
        np.sum((design.holds(condition) & design.timeline.usable) != down)
        > (1 - _SAME) * down.sum()
    ):
        return False
    if condition.direction.levels <= MOST_STATES:
        return True
    sample = design.sample
    if not design.timeline.memory or len(sample.cases) < _FEW_STARTS:
        return False
    before = design.rank(condition.direction, NOW, sample.rows - 1)
    return bool(np.mean(before[sample.cases] > np.median(before)) < 0.9)


def _repeats_output(design: Design, direction: Direction, rows: Integers) -> bool:
    signals = design.log.signals
    bins, codes = signals.bins[direction.column], signals.codes[direction.column, rows]
    present = codes < len(bins)
    if bins.edges is None or len(np.unique(codes[present])) <= MOST_STATES:
        return False
    return design.outcome.repeated_by(bins.values[codes[present]], rows[present])
