"""How differently each component reads while the system is down, and which merely repeat that."""

from typing import NamedTuple

import numpy as np

from kingpost.critical.contrast import Weights, contrasts
from kingpost.critical.search import Inquiry
from kingpost.critical.timeline import Flags, Floats, Moments, Timeline, at_most
from kingpost.critical.views import MOST_STATES, NOW, Condition, Side, holds, look
from kingpost.tables import Log

_ROWS = 2000
_SAME = 0.99
_FEW_STARTS = 4


class Readings(NamedTuple):
    divergence: Floats
    """By component. The ranking when failures are too few for their starts to tell."""
    echoes: set[int]
    """These would explain every failure, and so hide the real causes."""


def compare_readings(inquiry: Inquiry, log: Log, timeline: Timeline, down: Flags) -> Readings:
    rng = np.random.default_rng(inquiry.seed)
    groups = [at_most(_ROWS, np.flatnonzero(side & timeline.usable), rng) for side in (down, ~down)]
    moments = timeline.moments(np.concatenate(groups))
    is_down = down[moments.row]
    weights = Weights(is_down.astype(float), (~is_down).astype(float))
    divergence, echoes = np.zeros(len(inquiry.sides)), set()
    for component, sides in enumerate(inquiry.sides):
        for side in sides:
            ranks = look(log.signals, side, moments)
            [(gain, least)] = contrasts(ranks, weights)
            divergence[component] += gain
            agreement = (ranks[NOW] >= least) == is_down
            if log.outcome.dtype != bool:
                repeats = _repeats_output(log, side, moments)
            else:
                repeats = agreement.mean() >= _SAME and _repeats_label(
                    inquiry, log, timeline, Condition(side, NOW, least)
                )
            if repeats:
                echoes.add(component)
    return Readings(divergence, echoes)


def _repeats_label(inquiry: Inquiry, log: Log, timeline: Timeline, condition: Condition) -> bool:
    rows = np.flatnonzero(timeline.usable)
    down = log.outcome[rows]
    if (
        np.sum(holds(log.signals, condition, timeline.moments(rows)) != down)
        > (1 - _SAME) * down.sum()
    ):
        return False
    if condition.side.levels <= MOST_STATES:
        return True
    # A reading that trips the system at a limit creeps up to that limit first. An echo does not.
    study = inquiry.study
    if not timeline.ordered or len(study.anchors) < _FEW_STARTS:
        return False
    [before] = look(log.signals, condition.side, timeline.moments(study.sample.row - 1))
    return bool(np.mean(before[study.anchors] > np.median(before)) < 0.9)


def _repeats_output(log: Log, side: Side, moments: Moments) -> bool:
    bins, codes = log.signals.bins[side.column], log.signals.codes[side.column, moments.row]
    present = codes < len(bins)
    if bins.edges is None or len(np.unique(codes[present])) <= MOST_STATES:
        return False
    return bool(
        abs(np.corrcoef(bins.values[codes[present]], log.outcome[moments.row[present]])[0, 1])
        > 0.998
    )
