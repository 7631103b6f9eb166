"""What a performance's values mean: which way is worse, shares or amounts, and steps or lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from kingpost.files.names import words
from kingpost.records.columns.rows import share_of_time
from kingpost.records.reading import Quantity
from kingpost.records.time.sampling import is_on_change
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError

WHOLES: dict[Quantity, float] = {"out of 1": 1.0, "out of 100": 100.0}
_HARM = words(
    "backlog deaths delay delays displaced downtime error errors failure failures interrupted"
    " jobless latency offline out outage outages queue shelter shelters unavailability unavailable"
    " unemployed unemployment unrate unserved wait waiting without"
)
_FEWEST_ROWS = 5
_EDGE = 0.1  # of a curve's range: so near its bottom or its top, it is there
_MANY_TIMES = 5  # Growth does not leap to so many times a level at which it has rested.
# The loss by lines over that by steps. One dip may well be a triangle, so it takes more.
_MORE, _FAR_MORE = 1.25, 3
_MOSTLY = 0.75


def check_direction(
    name: str, curves: Sequence[Floats], normal: Floats | float, lengths: Floats | None
) -> None:
    """Raise InputError if the curves may count harm, such as customers out, so that less is better.

    Curves that fall well below a given `normal` level pass. That is one number or one for each row,
    and NaN if none is given. `lengths` are the rows' durations.
    """
    values = np.concatenate(curves)
    gaps, states = values - normal, pd.unique(values[known := np.isfinite(values)])
    if -3 * np.fmin.reduce(gaps) > max(np.fmax.reduce(gaps), 0):
        return
    down = share_of_time(values == 0, known, lengths) if set(states) == {0, 1} else 0
    if down >= (_MOSTLY if states[0] else 0.5):  # A record that starts at 1 needs more to doubt it.
        evidence = f"is 0 for {down:.0%} of the time"
    elif np.all(normal == 0) and np.fmin.reduce(values) >= 0 < np.fmax.reduce(values):
        evidence = "only rises above its baseline of 0"
    elif np.mean([looks_like_harm(curve) for curve in curves]) > 0.5:
        evidence = "surges upward or drains to nothing, as a measure of harm does"
    elif names_harm(name) and np.mean([looks_like_harm(-curve) for curve in curves]) <= 0.5:
        evidence = "sounds like a measure of harm"
    else:
        return
    raise InputError(
        f"{name!r} {evidence}. If less is better, give --lower-is-better. If more is better, give"
        " --higher-is-better."
    )


def names_harm(name: str) -> bool:
    return bool(words(name) & _HARM)


def looks_like_harm(values: Floats) -> bool:
    """Whether a curve looks like a count of outages: it spikes upward, or decays toward zero."""
    values = values[np.isfinite(values)]
    steady = median_filter(values, 3, mode="nearest")
    if len(values) < _FEWEST_ROWS or not np.ptp(values):
        return False
    steady = steady if steady.max() > values.min() else values  # It may have only lone spikes.
    height = (steady - values.min()) / (steady.max() - values.min())
    peak, moves, mostly_low = int(height.argmax()), np.diff(height), np.median(height) < 1 / 3
    between = (height > _EDGE) & (height < 1 - _EDGE)
    rising, ebbing = between[:peak].sum(), between[peak:].sum()
    # A level that wanders may start and end above its lowest, and far below a spike between.
    if max(height[0], height[-1]) < 1 / 3 and np.quantile(height, _MOSTLY) < 1 / 4:
        return not _recurs(height > 0.5)
    # In a long record one low row is no rest: it may be a Sunday.
    if height[: 1 if len(values) < 30 else 3].max() >= _EDGE:
        setback = np.max(height[peak:] - np.minimum.accumulate(height[peak:]))
        drains = 0 <= values[-1] < 1.5 * _EDGE * values[0] and ebbing >= 3 and setback < 3 * _EDGE
        return bool(drains and np.mean(height > 0.5) < 1 / 3 and values[0] not in WHOLES.values())
    leaps = height[:3].max() < _EDGE and steady[peak] > _MANY_TIMES * values[0] >= 0
    spikes = mostly_low and (height[-1] < _EDGE or (leaps and moves.max() > 2 * _EDGE))
    ebbs = height[-1] < 0.6 and max(rising, 1) < ebbing and np.mean(height > 1 - _EDGE) < 0.4
    surges = moves.max() > -moves.min() and np.ptp(values) > abs(values[0]) / 2
    return bool((spikes or (surges and ebbs)) and not _recurs(height > 0.5))


def _recurs(high: Array) -> bool:
    """Whether the runs of `high` rows start at regular intervals, as a day shift's output does."""
    gaps = np.diff(np.flatnonzero(high[1:] & ~high[:-1]))
    return bool(len(gaps) >= 2 and np.mean(np.abs(gaps / np.median(gaps) - 1) <= 0.1) > 0.6)


def find_quantity(curves: Sequence[Floats], bounds: tuple[float, float] | None) -> Quantity:
    """Classify the curves' values as "amounts", "an index", "out of 1" or "out of 100".

    They are shares only if `bounds` say so, or if they stay at 1 or 100 and never exceed it. An
    index starts at 1 or 100 in every curve.
    """
    values = np.concatenate(curves)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    whole: float = 1 if high <= 1 else 100
    # An index is at 1 or 100 once, by construction, and is free to pass it.
    based = {curve[0] for curve in curves if len(curve)} in ({1}, {100})
    rests = any(whole in curve[1:] if based else _rests_at(curve, whole) for curve in curves)
    shares = rests and low >= 0 and high <= whole
    if (bounds[0] >= 0 and (whole := bounds[1]) in (1, 100)) if bounds else shares:
        return "out of 1" if whole == 1 else "out of 100"
    moves = any(len(set(curve[:2])) > 1 for curve in curves)
    return "an index" if based and moves and not shares else "amounts"


def _rests_at(values: Floats, whole: float) -> bool:
    """Whether the values stay at `whole` for longer than a count that happens to peak there."""
    near = values >= 0.99 * whole
    return bool((values == whole).sum() >= 2 or near.sum() >= max(5, len(values) / 10))


def find_held(name: str, curves: Sequence[Floats], times: Sequence[Array]) -> bool:
    """Whether to interpolate the curves as steps (True) or as straight lines (False).

    Lines are the default. If they would give a far larger area of loss, curves of only 0 and 1 get
    steps, and any others that seem to have a row for each change raise InputError.
    """
    by_steps, by_lines, returns, changes, is_state = 0.0, 0.0, 0, list[bool](), True
    for curve, time in zip(curves, times, strict=True):
        if len(values := curve[np.isfinite(curve)]) > 2:
            lengths = np.diff(time[np.isfinite(curve)]).astype(float)
            away = np.abs(values - values[lengths.argmax()])  # from the level that lasts
            by_steps += away[:-1] @ lengths
            by_lines += (away[:-1] + away[1:]) @ lengths / 2
            returns = max(returns, int(np.sum(away == 0)) - 1)
            changes.append(is_on_change([values]))
            is_state &= bool(np.isin(values, (0, 1)).all())
    on_change = returns > 0 and np.mean(changes) > 0.5
    if by_lines <= (_MORE if on_change and returns > 1 else _FAR_MORE) * by_steps:
        return False
    if on_change and not is_state:
        raise InputError(
            f"{name!r} seems to have a row for each change. If a value holds until the next row,"
            " give --held. If it moves steadily to the next, give --joined."
        )
    return bool(is_state and returns)
