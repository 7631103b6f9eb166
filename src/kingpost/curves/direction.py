"""Spot curves of harm, such as customers out, whose restoration would be scored as the outage."""

import re

import numpy as np
from scipy.ndimage import median_filter

from kingpost.curves.baseline import starts_in_event
from kingpost.runtime.arrays import Floats

_HARM = re.compile(
    r"\b(out|outages?|offline|down ?time|without|interrupted|unserved|unavailab\w*|unemploy\w*"
    r"|unrate|jobless|shelters?|displaced|backlog|latency|errors?|failures?|deaths)\b"
)
_FEWEST_ROWS = 5


def _spaced(name: str) -> str:
    """customersOut and customers_out as "customers out"."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def names_harm(name: str) -> bool:
    """Whether a column's name has a word such as outage, unemployed or backlog."""
    return bool(_HARM.search(_spaced(name)))


def looks_like_harm(values: Floats) -> bool:
    """Whether the values rise and then ebb, as a count of things out does."""
    values = values[np.isfinite(values)]
    return is_hump(values) or _surges_and_ebbs(values) or _drains(values)


def is_hump(values: Floats) -> bool:
    """Whether the values are low at both ends and most of the time."""
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_ROWS:
        return False
    low, usual, high = values.min(), np.median(values), median_filter(values, 3).max()
    rests = max(_start(values), values[-1]) < low + 0.1 * (high - low)
    return bool(rests and high - usual > 2 * (usual - low))


def _start(values: Floats) -> float:
    """The level at which the curve begins.

    In a long record one low row is no rest: it may be a Sunday.
    """
    return float(values[: 1 if len(values) < 30 else 3].max())


def _surges_and_ebbs(values: Floats) -> bool:
    """Whether the values rise from near zero, then fall well back but more slowly."""
    if len(values) < _FEWEST_ROWS or values.min() < 0:
        return False
    steady = median_filter(values, 3, mode="nearest")
    peak, high = int(steady.argmax()), steady.max()
    if not (_start(values) < 0.1 * high and steady[-1] < 0.6 * high):
        return False
    # Rows on the way up and on the way down. A plateau that a second shock ends has few of these.
    moving = (steady > 0.1 * high) & (steady < 0.9 * high)
    return bool(
        max(moving[:peak].sum(), 1) < moving[peak:].sum() and np.mean(steady > 0.9 * high) < 0.4
    )


def _drains(values: Floats) -> bool:
    """Whether the values fall gradually from their first to near zero, ever more slowly."""
    if len(values) < 2 * _FEWEST_ROWS or not 0 <= values.min() <= values[-1] < 0.15 * values[0]:
        return False
    gradual = np.sum((values > 0.15 * values[0]) & (values < 0.85 * values[0])) >= 3
    is_full = values[0] in (1, 100)
    return bool(
        gradual and not is_full and starts_in_event(np.arange(len(values), dtype=float), -values)
    )
