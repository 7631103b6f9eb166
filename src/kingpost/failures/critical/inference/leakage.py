"""How differently each component reads while the system is down, and which merely repeat that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.failures.critical.inference.gain import Weights, contrasts
from kingpost.failures.critical.inference.selection import Inquiry, batches
from kingpost.failures.exposures.features import MOST_STATES, NOW, Condition, Side, holds, look
from kingpost.failures.timeline import Flags, Floats, Moments, Timeline, at_most
from kingpost.kernels.bins import Binned
from kingpost.records.log import Log
from kingpost.runtime.parallel import run_tasks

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
    shared = inquiry, log.outcome, timeline, moments, down[moments.row]
    done = run_tasks(_compare, shared, batches(len(inquiry.sides)), label="Comparing readings")
    divergence, repeats = np.concatenate(done).T
    return Readings(divergence, set(np.flatnonzero(repeats).tolist()))


def _compare(
    shared: tuple[Inquiry, NDArray[Any], Timeline, Moments, Flags], batch: range
) -> Floats:
    """(batch, 2) each component's divergence, and how many of its sides repeat the outcome."""
    inquiry, outcome, timeline, moments, is_down = shared
    weights = Weights(is_down.astype(float), (~is_down).astype(float))
    found = np.zeros((len(batch), 2))
    for own, component in zip(found, batch, strict=True):
        for side in inquiry.sides[component]:
            ranks = look(inquiry.signals, side, moments)
            [(gain, least)] = contrasts(ranks, weights)
            if outcome.dtype != bool:
                repeats = _repeats_output(inquiry.signals, outcome, side, moments)
            else:
                alike = bool(np.mean((ranks[NOW] >= least) == is_down) >= _SAME)
                condition = Condition(side, NOW, least)
                repeats = alike and _repeats_label(inquiry, outcome, timeline, condition)
            own += gain, repeats
    return found


def _repeats_label(
    inquiry: Inquiry, outcome: NDArray[Any], timeline: Timeline, condition: Condition
) -> bool:
    rows = np.flatnonzero(timeline.usable)
    down = outcome[rows]
    if (
        np.sum(holds(inquiry.signals, condition, timeline.moments(rows)) != down)
        > (1 - _SAME) * down.sum()
    ):
        return False
    if condition.side.levels <= MOST_STATES:
        return True
    # A reading that trips the system at a limit creeps up to that limit first. An echo does not.
    study = inquiry.study
    if not timeline.ordered or len(study.anchors) < _FEW_STARTS:
        return False
    [before] = look(inquiry.signals, condition.side, timeline.moments(study.sample.row - 1))
    return bool(np.mean(before[study.anchors] > np.median(before)) < 0.9)


def _repeats_output(signals: Binned, outcome: NDArray[Any], side: Side, moments: Moments) -> bool:
    bins, codes = signals.bins[side.column], signals.codes[side.column, moments.row]
    present = codes < len(bins)
    if bins.edges is None or len(np.unique(codes[present])) <= MOST_STATES:
        return False
    return bool(
        abs(np.corrcoef(bins.values[codes[present]], outcome[moments.row[present]])[0, 1]) > 0.998
    )
