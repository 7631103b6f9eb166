"""Leakage: components that are the outcome in another form, and would hide its real causes."""

from collections.abc import Mapping

import numpy as np

from kingpost.curves.correlation import correlation
from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import splits
from kingpost.failures.critical.inference.timing import time_component
from kingpost.failures.hazard.components import PART
from kingpost.failures.hazard.features import NOW, Condition
from kingpost.failures.hazard.risk_set import evenly
from kingpost.failures.hazard.scan import RatePart
from kingpost.kernels.bins import MISSING, MOST_STATES
from kingpost.runtime.arrays import Floats, Integers

_ROWS = 2000  # of each kind, down and up: enough to rank components and to screen for copies
_EXPLAINS_THE_REST = 0.5  # of the onsets that a copy lacks
_WHOLE = 0.9  # of the onsets
_SAME_READING = 0.998  # a correlation that only rounding and binning fall short of


def find_leakage(design: Design) -> tuple[set[int], Floats]:
    """The components that repeat the outcome, and how differently each reads while it is down."""
    down = design.episodes.down
    rows = [evenly(_ROWS, np.flatnonzero(mask & design.timeline.usable)) for mask in (down, ~down)]
    copies, divergence = np.transpose(
        design.each_component(_compare, np.concatenate(rows), "Comparing readings")
    )
    return set(np.flatnonzero(copies).tolist()), divergence


def find_sole_causes(
    design: Design, copies: set[int], named: Mapping[int, list[Condition]]
) -> list[int]:
    """Of the components that repeat the outcome, those that are taken for its cause.

    These are the ones that the user calls parts. Otherwise they are those present at nearly every
    onset, provided that the `named` components mainly explain the onsets that they miss: a true
    copy of the label would be present at those too.
    """
    if not copies or not design.outcome.exact_onsets:
        return []
    if parts := sorted(c for c in copies if design.components[c].role == PART):
        return parts
    onsets = design.episodes.onsets
    active = {c: time_component(design, c).active for c in sorted(copies)}
    # One whose states divide the failures among them is a list of fault codes.
    whole = [c for c, present in active.items() if present.mean() >= _WHOLE]
    lacking = ~np.all([active[c] for c in whole], 0) if whole else np.zeros(len(onsets), bool)
    for conditions in named.values():
        theirs = np.any([design.holds(one, onsets) for one in conditions], 0)
        if not lacking.any() or theirs[lacking].mean() < _EXPLAINS_THE_REST:
            return []
    return whole


def _compare(design: Design, rows: Integers, component: int) -> tuple[bool, float]:
    """Whether a component repeats the outcome, and how differently it reads when down."""
    down = design.episodes.down[rows]
    part = RatePart(np.ones(down.sum()), np.full(len(rows), down.mean()), 1)
    ways = ((direction, NOW) for direction in design.components[component].directions)
    found = splits(design.causes, ways, part, rows)
    copy = any(_is_copy(design, condition, rows) for _, condition in found)
    copy = copy or any(
        _is_coded_copy(design, j, rows) for j in design.components[component].columns
    )
    return copy, sum(split.gain for split in found)


def _is_coded_copy(design: Design, column: int, rows: Integers) -> bool:
    """Whether a column is a fault code: one value or blank while running, others while down."""
    codes, bins = design.log.signals.codes[column], design.log.signals.bins[column]
    if len(bins) < 2 or (bins.edges is not None and len(bins) > MOST_STATES):
        return False
    usual = np.bincount(codes[rows[~design.episodes.down[rows]]], minlength=1).argmax()
    if not design.outcome.equals(codes[rows] != usual, rows):
        return False
    rows = np.flatnonzero(design.timeline.usable)
    return design.outcome.equals(codes[rows] != usual, rows)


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
    rows = rows[design.log.signals.codes[column][rows] != MISSING]
    readings = bins.values[design.log.signals.codes[column][rows]]
    return abs(correlation(readings, outcome.loss[rows] * 1.0)) > _SAME_READING
