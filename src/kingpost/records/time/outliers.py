"""Times and lengths that lie so far from the others that a few rows would decide an answer."""

import numpy as np

from kingpost.files.limits import FEW
from kingpost.runtime.arrays import Array, Flags, Floats

INFLUENTIAL = 0.02
"""Doubtful rows are left alone unless they move a total, or the span, by more than this share."""
_FEWEST = 8  # ordinary rows, by which to judge another
_ISOLATED = 5  # times the longest spacing among the other rows
_TAIL = 5, 50  # the least and the most lengths that a tail is fitted to
_LIGHTEST_TAIL = 0.25  # Pareto's ξ. Lengths that are all alike do not prove that none is longer.
_UNLIKELY = 0.005  # That an interval lasts so long. Real lists lose more of their ends than this.
_OVERHANG = 0.1  # of a list's span


def isolation(times: Floats, series: Array) -> Floats:
    """For each time, how far it is cut off from the bulk of its series, as a share of that's span.

    It is 0 except for the first or last few times, if the gap beside them is several times as long
    as any within the bulk. It is negative for early times. They are sorted by series and time.
    """
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    sizes = np.diff(firsts, append=len(times))
    shares = np.zeros(len(times))
    if not len(times) or sizes.max() <= _FEWEST:
        return shares
    before = np.arange(len(times)) - np.repeat(firsts, sizes)
    size, gaps = np.repeat(sizes, sizes), np.diff(times, prepend=times[0]) * (before > 0)
    outer = np.minimum(before, size - before) <= np.maximum(FEW * size, 1)
    longest, bulk = (ufunc.reduceat(gaps * ~outer, firsts) for ufunc in (np.maximum, np.add))
    limit = np.where((sizes > _FEWEST) & (bulk > 0), _ISOLATED * longest, np.inf)
    for row in np.flatnonzero(gaps > np.repeat(np.maximum(limit, INFLUENTIAL * bulk), sizes)):
        first, share = (
            row - before[row],
            gaps[row] / bulk[np.searchsorted(firsts, row, "right") - 1],
        )
        if 2 * before[row] < size[row]:
            shares[first:row] -= share
        else:
            shares[row : first + size[row]] += share
    return shares


def too_long(lengths: Floats, ordinary: Floats) -> Flags:
    """Which lengths an interval is very unlikely to reach, judging by some `ordinary` ones.

    The longest of those are given a Pareto tail, with Hill's (1975) estimate of its index. The
    chance is the predictive one, which allows for the error of that estimate.
    """
    if len(ordinary := ordinary[ordinary > 0]) < _FEWEST:
        return np.zeros(len(lengths), bool)
    count = int(np.clip(len(ordinary) // 10, *_TAIL))
    base, *tail = np.log(np.sort(np.partition(ordinary, -count - 1)[-count - 1 :]))
    index = max(np.mean(tail) - base, _LIGHTEST_TAIL)
    excess = count * index * ((count / len(ordinary) / _UNLIKELY) ** (1 / count) - 1)
    return np.asarray(lengths > np.exp(base + max(excess, 0)))


def overhanging(starts: Floats, ends: Floats, first: float, last: float) -> tuple[Flags, Flags]:
    """Which intervals start long before the time `first`, and which end long after `last`."""
    margin = _OVERHANG * max(last - first, 0)
    return starts < first - margin, np.isfinite(ends) & (ends > last + margin)


def inner_span(starts: Floats, ends: Floats) -> tuple[float, float]:
    """The time within which a list has both starts and ends: its first end and its last start.

    An export also has the events that were under way at its edges, and they reach beyond it.
    """
    last = float(starts.max())
    return min(float(np.min(ends, initial=np.inf, where=ends >= starts)), last), last
