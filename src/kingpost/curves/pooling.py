"""Counts so noisy that one row says nothing of their rate, as a small clinic's daily visits are.

A day of none is then no shutdown, and one good day no recovery. The rate is a moving mean, which
keeps the total. It does not reach across a change point, so that a sharp fall keeps its date.
"""

import numpy as np
from scipy.ndimage import percentile_filter
from scipy.special import xlogy

from kingpost.curves.baseline import Baseline, find_baseline
from kingpost.curves.calm import CELLS, Context, as_cells
from kingpost.curves.noise import row_jitter, universal_threshold
from kingpost.runtime.arrays import Floats

_FEWEST_WINDOWS = 24  # With fewer, the network sees a trend in noise.
_FLOOR = 0.1  # Of the mean. Added before taking logarithms, as a count may be zero.
_OUTLYING = 90  # Percentile among its neighbours, above which a row is no evidence of a change.


def rows_to_pool(values: Floats, week: int = 1) -> int:
    """One, unless noise alone could take a row to zero. Then enough to keep it above half.

    The answer is a multiple of `week`, where the record is long enough for that.
    """
    running = values[values > 0]  # Frequent shutdowns of a steady service are not its noise.
    if values.min() < 0 or len(running) < CELLS:
        return 1
    if universal_threshold(values) * row_jitter(running) <= max(running.mean(), np.median(running)):
        return 1
    rows = week * int(np.ceil((2 * _reach(values)) ** 2 / week))
    return min(rows, len(values) // _FEWEST_WINDOWS)


def _reach(values: Floats) -> float:
    """How far noise may take one row, as a share of the mean. A skewed count's large rows count."""
    return float(
        universal_threshold(values) * np.sqrt(np.mean(np.diff(values) ** 2) / 2) / values.mean()
    )


def pool(
    values: Floats, rows: int, context: Context, given: float | None
) -> tuple[Floats, Baseline]:
    """The mean of the nearest `rows` rows between the same two change points, and its baseline."""
    usual = np.minimum(values, percentile_filter(values, _OUTLYING, 2 * rows + 1, mode="reflect"))
    edges = np.array([0, *_change_points(usual, rows), len(values)])
    first, stop = np.repeat([edges[:-1], edges[1:]], np.diff(edges), axis=1)
    total, width = np.r_[0, values.cumsum()], np.minimum(rows, stop - first)
    left = (np.arange(len(values)) - width // 2).clip(first, stop - width)
    baseline = _baseline_of_blocks(values, rows, context, given)
    # A few blocks may agree by chance, but the rows show how far a mean of so many can stray. The
    # mean of a whole segment strays less, so a drop that lasts need not be so deep.
    least, reach = baseline.least_depth, baseline.level * _reach(values)
    shortfall = baseline.level - (total[stop] - total[first]) / (stop - first)
    lasting = (shortfall > reach / np.sqrt(stop - first)) & (len(edges) > 2)
    strays = np.minimum(reach / np.sqrt(rows), baseline.level / 2)
    least = np.where(lasting, least, np.maximum(least, strays))
    return (total[left + width] - total[left]) / width, baseline._replace(least_depth=least)


def _baseline_of_blocks(
    values: Floats, rows: int, context: Context, given: float | None
) -> Baseline:
    """From the means of separate blocks. A moving mean is so smooth that it hides its noise."""
    block = np.arange(len(values)) * (len(values) // rows) // len(values)
    means = np.bincount(block, values) / np.bincount(block)
    trend = _decline(means) if given is None else np.ones(len(means))
    found = find_baseline(means / trend, context._replace(hours=context.hours * rows), given)
    level, least, margin = trend * np.array([found.level, found.least_depth, found.margin])
    kind = "recent" if found.kind == "steady" and np.ptp(trend) else found.kind
    return found._replace(level=level, least_depth=least, margin=margin, kind=kind).take(block)


def _decline(means: Floats) -> Floats:
    """A smooth fall from 1, where that fits better than a step and a new level. Otherwise ones.

    The network knows only slight declines, and would take a long one for a single shock. The
    logarithm is fitted by Theil and Sen's line, on a time that slows as a settling rate does.
    """
    from scipy.stats import theilslopes  # Slow to import, and few curves need it.

    time = np.sqrt(np.arange(len(means)))
    cells = np.median(as_cells(means), axis=1)
    logs, at = np.log(cells + _FLOOR * cells.mean()), np.median(as_cells(time), axis=1)
    slope = theilslopes(logs, at).slope

    def error(residuals: Floats) -> float:
        return float(np.abs(residuals - np.median(residuals)).sum())

    step = min(error(logs[:cut]) + error(logs[cut:]) for cut in range(1, len(logs)))
    return np.exp(min(slope, 0) * time * (error(logs - slope * at) < step))


def _change_points(counts: Floats, widest: int) -> list[int]:
    """Binary segmentation by a quasi-Poisson likelihood ratio, with a Schwarz penalty.

    Each row is tested between windows of 1, 2, 4... rows on either side, which finds a brief
    shutdown that a test between the two whole sides would miss.
    """
    found, segments = [], [(0, len(counts))]
    widths = 2 ** np.arange(int(np.log2(widest)) + 3)[:, None]
    while segments:
        first, stop = segments.pop()
        part = counts[first:stop]
        if not np.ptp(part):
            continue
        total, cut = np.r_[0, part.cumsum()], np.arange(1, len(part))
        left, right = (cut - widths).clip(0), (cut + widths).clip(max=len(part))
        before, after, both = (
            xlogy(total[b] - total[a], (total[b] - total[a]) / (b - a))
            for a, b in ((left, cut), (cut, right), (left, right))
        )
        deviance = 2 * (before + after - both).max(axis=0)
        dispersion = np.mean(np.diff(part) ** 2) / 2 / part.mean()
        if deviance.max() > 3 * np.log(len(counts)) * dispersion:
            found.append(first + 1 + int(deviance.argmax()))
            segments += [(first, found[-1]), (found[-1], stop)]
    return sorted(found)
