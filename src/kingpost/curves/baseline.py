"""The performance that counts as normal, row by row."""

from math import inf
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from kingpost.curves.noise import (
    QUARTILE,
    Noise,
    estimate_noise,
    is_two_valued,
    noise_reach,
    smooth,
)
from kingpost.runtime.arrays import Floats, runs

Kind = Literal["given", "zero", "steady", "peak", "settled", "highest"]

_MINOR = 0.02  # A dip this small beside the deepest is not an event, even without noise.
_PARTS = 5
_REST = 2  # Rows at one level before a rise, which show that level to be normal.
_FEWEST_STEADY = 4  # Rows. In fewer, a count that is not zero cannot show that to be normal.
_FEWEST_CROSSINGS = 7
_BRIEF_ROWS, _FAR_LONGER = 15, 10  # Half as many rows are a holiday, and no fall; and times.
_SAMPLES = 2000


class Baseline(NamedTuple):
    """A curve's normal level, and how far below it an event begins."""

    level: Floats
    """(rows,)"""
    least_depth: Floats
    """(rows,) A smaller shortfall is ordinary variation."""
    margin: Floats
    """(rows,) Within this of the level, the curve may be back to normal."""
    noise: Noise
    kind: Kind
    """`steady`: the level that the curve keeps returning to. `peak`: the level reached before
    each shock. For a curve that starts after its shock, `zero` if it counts things out, `settled`:
    where it levels off, or `highest`: the best so far, if it is still rising."""


def find_baseline(
    times: Floats,
    values: Floats,
    given: float | None = None,
    *,
    ceiling: float | None = None,
    years: float = inf,
    counts_down: bool = False,
) -> Baseline:
    """Estimate what is normal for a curve, unless that is `given`.

    `ceiling`, the best that is possible, is the baseline of a curve that starts in an event.

    `years` is the record's length, which limits how far ordinary growth can take it.
    `counts_down` says that the values may be a count of things out, negated.
    """
    noise = estimate_noise(values)
    kind: Kind = "given"
    spread = noise.spread
    if given is not None:
        level = given
    elif counts_down and len(values) < _FEWEST_STEADY and values.max() < 0:
        level, kind = 0.0, "zero"
    elif is_two_valued(values):
        level, kind = values.max(), "steady"
    elif counts_down and _starts_out(values, noise):
        level, kind = _final_level(times, values, slows=True)
        if kind == "highest" or level < 0.1 * values.min():
            level, kind = 0.0, "zero"
    elif (slows := starts_in_event(times, values)) or _outruns_growth(
        times, values, ceiling, years
    ):
        level, kind = _final_level(times, values, slows) if ceiling is None else (ceiling, "given")
    elif steady := _steady_throughout(values, noise) or _steady_at_top(values, noise):
        (level, spread), kind = steady, "steady"
        level = _raised_to_lead_in(values, level, spread)
    else:
        return _after_drift(values, _earlier_peaks(values, noise))
    least = max(noise_reach(len(values)) * spread, _MINOR * (level - values.min()))
    levels, leasts, margins = (
        np.full(len(values), float(x)) for x in (level, least, max(2 * noise.jitter, spread))
    )
    baseline = Baseline(levels, leasts, margins, noise, kind)
    return _after_drift(values, baseline) if kind == "steady" else baseline


def routine_level(times: Floats, counts: Floats) -> float:
    """How many are out on an ordinary day, where each count holds until the next.

    It is zero unless the record keeps returning to a level that is small beside its peak.
    """
    even = counts[np.searchsorted(times, np.linspace(times[0], times[-1], _SAMPLES), "right") - 1]
    level = float(np.median(even))
    return level if level < 0.1 * counts.max() and _keeps_returning(even, level) else 0.0


def _starts_out(values: Floats, noise: Noise) -> bool:
    """Whether a negated count is in an event from its first row."""
    if _steady_throughout(values, noise):
        return False
    out = -median_filter(values, 3, mode="nearest")
    peak, low = int(out.argmax()), out.min()
    resting = out <= low + 0.05 * np.ptp(out)
    # A brief rest shows a level to be normal only if that is small beside the peak.
    if resting[:peak].sum() >= (_REST if low < out[peak] / 2 else 3 * _REST):
        return False
    if resting[0] and (resting[-1] or (peak > 2 * _FEWEST_STEADY and low > 0.9 * out[peak])):
        return False  # It is back where it began, or only creeps up.
    setback = max(
        np.max(part - np.minimum.accumulate(part)) for part in (out[peak:], out[peak::-1])
    )
    return bool((low < 0.7 * out[0] and not resting[0]) or setback <= np.ptp(out) / 3)


def starts_in_event(times: Floats, values: Floats) -> bool:
    """Whether the curve begins after its shock.

    Recovery starts near the bottom, climbs at once and slows down. Growth does not slow.
    """
    if len(values) < 5:
        return False
    climbed = median_filter(values, 5, mode="nearest") - values[0]
    rise = np.median(climbed[-3:])
    if rise <= 0.7 * np.ptp(values):
        return False
    tenth, half = (times[np.argmax(climbed >= share * rise)] - times[0] for share in (0.1, 0.5))
    if tenth > max(0.7 * half, times[1] - times[0]) or half > np.ptp(times) / 3:
        return False
    return bool(np.quantile(climbed[times >= times[0] + 2 * half], 0.25) > rise / 2)


def _outruns_growth(times: Floats, values: Floats, ceiling: float | None, years: float) -> bool:
    """Whether a rise from the first row is too fast to be ordinary growth.

    A climb that has yet to slow is still a recovery if it nears a ceiling, or is very steep.
    """
    steady = median_filter(values, 3, mode="nearest")
    first, last = values[0], steady[-1]
    rise, setback = last - first, np.max(np.maximum.accumulate(steady) - steady)
    if len(values) < 3 or rise <= 0.7 * np.ptp(values) or setback > rise / 3:
        return False
    if ceiling is not None:
        return bool(rise > 0.1 * (ceiling - first))
    speeds_up = np.interp(times[0] + np.ptp(times) / 2, times, steady) < first + 0.4 * rise
    trebles = 0 <= 3 * first < last or first < 3 * last <= 0
    return bool(
        (years < 2 and trebles and not speeds_up) or (years < 0.25 and last > 1.2 * first > 0)
    )


def _final_level(times: Floats, values: Floats, slows: bool) -> tuple[float, Kind]:
    split = min(int(np.searchsorted(times, times[-1] - np.ptp(times) / 5)), len(times) - 3)
    before = median_filter(values, 3, mode="nearest")[: split + 1].max()
    last = values[split:]
    # A climb that stops short may only have paused, so it must then lie quite still.
    movement = np.median(values[-3:]) - before if slows else np.ptp(last)
    if movement > 0.025 * np.ptp(values):
        return float(values.max()), "highest"
    return float(last[-1] if np.all(np.diff(last) >= 0) else np.median(last)), "settled"


def _steady_throughout(values: Floats, noise: Noise) -> tuple[float, float] | None:
    level, spread = _usual_level(values)
    depth = level - values.min()
    swings = min(25 * noise.jitter, depth / 2)
    if spread > max(swings, 3 * noise.jitter, _MINOR * depth) or not _keeps_returning(
        values, level
    ):
        return None
    # Were the usual level a degraded one, the curve would start above it or spend long there.
    often_higher = np.mean(values > level + 4 * max(spread, noise.spread)) > 0.1
    if often_higher or np.median(values[:3]) > level + 3 * noise.spread:
        return None
    # Swings far wider than the noise, such as business cycles, are events and not variation.
    return level, max(min(spread, 3 * noise.jitter), noise.spread)


def _raised_to_lead_in(values: Floats, level: float, spread: float) -> float:
    """The level, raised to that before the first event if that is slightly higher.

    A slow recovery's tail drags the usual level down a little, but not the rows before it.
    """
    lead_in = values[: np.argmax(values < level - 3 * spread)]
    if len(lead_in) < 2:
        return level
    higher = float(np.median(lead_in)) - level
    slight = higher < _MINOR * (level - values.min())
    return level + higher if slight and higher > 1.5 * spread / np.sqrt(len(lead_in)) else level


def _steady_at_top(values: Floats, noise: Noise) -> tuple[float, float] | None:
    """For a curve that is mostly in events: whether it is at one level whenever it is out."""
    is_top = values > values.max() - np.ptp(values) / 4
    if is_top.sum() < 12 or not (is_top[0] and is_top[-1]):
        return None
    level, spread = _usual_level(values[is_top])
    spread = max(spread, noise.spread)
    ends = np.median([values[:3], values[-3:]], axis=1)
    tight = spread <= min(3 * noise.jitter, np.ptp(values) / 15)
    if tight and np.all(np.abs(ends - level) <= 2.5 * spread) and np.ptp(values[is_top]) > 0:
        return (level, spread) if np.mean(values[is_top] > level + 3 * spread) < 0.05 else None
    return None


def _usual_level(values: Floats) -> tuple[float, float]:
    """The centre of the densest values, and their spread on the upper side, where no event is."""
    ordered = np.sort(values)
    span = len(values) // 3
    widths = ordered[span:] - ordered[: len(values) - span]
    level = ordered[len(widths) - 1 - widths[::-1].argmin() + span // 2]
    for _ in range(4):
        spread = np.median(ordered[ordered >= level] - level) / QUARTILE
        level = np.median(ordered[np.abs(ordered - level) <= 3 * spread])
    return float(level), float(spread)


def _keeps_returning(values: Floats, level: float) -> bool:
    side = np.sign(values - level)
    meets = side[1:] * side[:-1] <= 0
    parts = [part.any() for part in np.array_split(meets, _PARTS)]
    return bool(meets.sum() >= _FEWEST_CROSSINGS and parts[0] and parts[-1] and sum(parts) >= 4)


def _earlier_peaks(values: Floats, noise: Noise) -> Baseline:
    """The running peak, lowered to the middle of the plateau before each shock that has one."""
    smoothed = smooth(_without_spikes(values, noise), noise)
    level = np.maximum.accumulate(smoothed)
    shortfall = level - np.minimum(values, smoothed)
    # What grows is noisy in proportion to its size.
    grows = values.min() > 0 and level[-1] > 2 * level[0]
    size = level if grows else np.ones(len(values))
    unit = estimate_noise(np.log(values)) if grows else noise
    # The running peak of a rough curve rides on top of its noise.
    reach = noise_reach(len(values)) + noise.rough
    least = size * max(reach * unit.spread, _MINOR * np.max(shortfall / size))
    margin = size * 2 * unit.jitter
    dips = [
        (shortfall[first:stop].max(), first, stop)
        for first, stop in zip(*runs(shortfall > 0), strict=True)
        if np.any(shortfall[first:stop] > least[first:stop])
    ]
    # Deepest first: a shallower dip may be just the wandering of a deeper one's plateau.
    done = np.zeros(len(values), bool)
    for depth, first, stop in sorted(dips, reverse=True):
        if done[first:stop].any():
            continue
        fallen = first + int(np.argmax(shortfall[first:stop] > max(depth / 2, least[first])))
        earliest = max(0, first - 4 * (stop - first) - 50)
        if plateau := _plateau(values[earliest:fallen], depth, noise):
            rows, usual, wander = plateau
            covered = np.arange(fallen - rows, stop)[~done[fallen - rows : stop]]
            level[covered] = min(usual, level[first])
            least[covered] = np.maximum(least[covered], min(reach * wander, depth / 2))
            margin[covered] = np.maximum(margin[covered], wander)
            done[covered] = True
        done[first:stop] = True
    return Baseline(level, least, margin, noise, "peak")


def _after_drift(values: Floats, baseline: Baseline) -> Baseline:
    """The baseline, moved down with any slight decline that is far longer than the fall after it.

    Normal has then changed, and the shock is measured from where it had got to.
    """
    level = baseline.level.copy()
    lasting = level - median_filter(values, _BRIEF_ROWS, mode="nearest")
    spells = np.column_stack(runs(lasting > 0))
    # Noise makes thousands of spells, which are too short to hold a drift.
    for first, stop in spells[spells[:, 1] - spells[:, 0] > _FAR_LONGER * _BRIEF_ROWS]:
        shortfall = lasting[first:stop]
        fallen = int(np.argmax(shortfall > shortfall.max() / 2))
        rows = int(np.flatnonzero(shortfall[:fallen] < shortfall.max() / 4).max(initial=0))
        if rows < _FAR_LONGER * max(fallen - rows, _BRIEF_ROWS):
            continue
        early, _, late = map(np.median, np.array_split(shortfall[:rows], 3))
        if late - early > _MINOR * shortfall.max():
            drifted = median_filter(values[first : first + rows], rows // 10, mode="reflect")
            level[first:stop] = np.pad(drifted, (0, stop - first - rows), "edge")
    return baseline._replace(level=level)


def _plateau(before: Floats, depth: float, noise: Noise) -> tuple[int, float, float] | None:
    """The rows, level and spread of the longest steady stretch that ends where `before` does."""
    rows = len(before)
    while rows >= 2 * _FEWEST_CROSSINGS:
        level, spread = _usual_level(before[-rows:])
        tight = spread <= max(3 * noise.jitter, min(10 * noise.jitter, depth / 6))
        at_the_top = np.quantile(before, 0.9) <= level + 3 * max(spread, noise.spread)
        if tight and at_the_top and _keeps_returning(before[-rows:], level):
            return rows, level, spread
        rows = rows * 2 // 3
    # A short lead-in: rows that differ by no more than noise, and in no one direction.
    top = np.flatnonzero(before >= before.max(initial=-np.inf) - 4 * noise.jitter)
    if len(top) >= 3 and top[-1] == len(top) - 1 and depth > 10 * noise.jitter:
        return len(before), float(np.median(before[top])), noise.jitter
    return None


def _without_spikes(values: Floats, noise: Noise) -> Floats:
    """The values with lone high readings cut down to their neighbours.

    One wild reading must not become a peak that the curve then fails to regain.
    """
    if len(values) < 5:
        return values
    neighbours = np.r_[np.inf, np.maximum(values[:-2], values[2:]), np.inf]
    wild = values - neighbours > 6 * noise.spread + 3 * np.median(np.abs(np.diff(values)))
    return np.where(wild, neighbours, values)
