"""The set of components that avoids the most downtime within a budget, as an integer programme."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import lil_array

from kingpost.critical.replay import Remedy

# Breaks ties for the cheaper set, then the earlier components, and is below any real gain.
_NUDGE = 1e-6


def best_within(
    budget: float, worth: Mapping[Remedy, float], costs: Mapping[int, float]
) -> list[int]:
    """Only components with a cost may be chosen."""
    index = {component: i for i, component in enumerate(costs)}
    if not index or not worth:
        return []
    needs = [(len(index) + r, options) for r, remedy in enumerate(worth) for options in remedy]
    # A remedy counts only as far as each of its sets has a chosen component.
    limits = lil_array((len(needs) + 1, len(index) + len(worth)))
    for row, (remedy, options) in enumerate(needs):
        limits[row, remedy] = 1
        limits[row, [index[c] for c in options if c in index]] = -1
    scale = max(costs.values()) or 1
    prices = np.array(list(costs.values())) / scale
    limits[-1, : len(index)] = prices
    nudges = _NUDGE * (prices + 0.01 * (1 + np.arange(len(index)) / len(index)))
    solved = milp(
        np.r_[nudges, -np.array(list(worth.values()))] / _NUDGE,
        constraints=LinearConstraint(
            limits.tocsr(), ub=np.r_[np.zeros(len(needs)), budget / scale]
        ),
        integrality=np.arange(limits.shape[1]) < len(index),
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0},
    )
    return [component for component, i in index.items() if solved.x[i] > 0.5]
