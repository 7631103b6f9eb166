"""The limits that the values themselves make evident: a count's zero, a share's one."""

import re
from collections.abc import Sequence
from math import inf

import numpy as np

from kingpost.tables import Curve

_PERCENT = re.compile(r"percent|pct|%|share", re.IGNORECASE)


def evident_bounds(curves: Sequence[Curve], name: str) -> tuple[float, float]:
    """The bounds of a performance column called `name`, whose curves have no missing values."""
    values = np.concatenate([curve.performance for curve in curves])
    if values.min() < 0:
        return -inf, inf
    if values.max() <= 1:
        whole = 1.0
    elif values.max() <= 100 and (values.max() >= 99 or _PERCENT.search(name)):
        whole = 100.0
    else:
        return 0.0, inf
    # An index is 1 or 100 on its first row by construction, and is free to pass it later.
    is_index = all(c.performance[0] == whole and whole not in c.performance[1:] for c in curves)
    return 0.0, inf if is_index and not _PERCENT.search(name) else whole
