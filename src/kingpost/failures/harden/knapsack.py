"""The set of components that avoids the most downtime within a budget, as an integer programme."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import lil_array

from kingpost.failures.harden.replay import Remedy

# Breaks ties for the cheaper set, then the earlier components, and is below any real gain.
_NUDGE = 1e-6
_MOST_NODES = 2000


def best_within(
    budget: float, worth: Mapping[Remedy, float], costs: Mapping[int, float]
) -> list[int]:
    """The components that meet the remedies worth most. One with no cost is not chosen."""
    costs = {component: cost for component, cost in costs.items() if cost <= budget}
    index = {component: i for i, component in enumerate(costs)}
    if not index or not worth:
        return []
    needs = [(len(index) + r, options) for r, remedy in enumerate(worth) for options in remedy]
    # A remedy counts only as far as each of its sets has a chosen component.
    limits = lil_array((len(needs) + 1, len(index) + len(worth)))
    for row, (remedy, options) in enumerate(needs):
        limits[row, remedy] = 1
        limits[row, [index[c] for c in options if c in index]] = -1
    prices = np.array(list(costs.values())) / (budget or 1)
    limits[-1, : len(index)] = prices
    nudges = prices + 0.01 * (1 + np.arange(len(index)) / len(index))
    constraints = [LinearConstraint(limits.tocsr(), ub=np.r_[np.zeros(len(needs)), 1])]
    is_component = np.arange(limits.shape[1]) < len(index)
    while True:
        solved = milp(
            np.r_[nudges, -np.array(list(worth.values())) / _NUDGE],
            constraints=constraints,
            integrality=is_component.astype(int),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0, "node_limit": _MOST_NODES},
        )
        taken = (np.asarray(solved.x) > 0.5) & is_component
        chosen = [component for component, i in index.items() if taken[i]]
        if sum(costs[c] for c in chosen) <= budget * (1 + 1e-12):
            return chosen
        # The solver's tolerance let it overspend by a hair.
        constraints.append(LinearConstraint(taken * 1.0, ub=len(chosen) - 1))
