"""The set of components that avoids the most downtime within a budget.

An integer programme finds it. Where that takes too long, a local search improves on the solver's
best so far, and the solver's bound says how much better any set could be.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, csr_array

from kingpost.failures.harden.replay import Remedy
from kingpost.runtime.arrays import Flags, Floats

SECONDS = 10.0
_MOST_NODES = 2000  # mostly reached before the time is, so that the answer is the same anywhere
# Breaks ties for the cheaper set, then the earlier components, and is below any real gain.
_NUDGE = 1e-6
_HALF_MET = 1e-3  # the credit for a set of a remedy that is not yet met, which leads a search on
_NO_GAP = 1e-4


class Choice(NamedTuple):
    """Some components, and how much more worth the best set might have: zero if this is it."""

    components: tuple[int, ...]
    gap: float


class _Problem(NamedTuple):
    options: csr_array
    """(sets, components) Each remedy needs one component out of each of its sets."""
    owner: csr_array
    """(remedies, sets)"""
    worth: Floats
    prices: Floats
    """As shares of the budget."""

    def value(self, taken: Flags) -> float:
        unmet = self.owner @ (self.options @ (taken * 1.0) == 0).astype(float)
        return float(self.worth @ (unmet == 0))

    def affords(self, taken: Flags) -> bool:
        return bool(self.prices @ taken <= 1 + 1e-12)


def best_within(
    budget: float,
    worth: Mapping[Remedy, float],
    costs: Mapping[int, float],
    seconds: float = SECONDS,
) -> Choice:
    """The components that meet the remedies worth most. One with no cost is not chosen."""
    known = [component for component, cost in costs.items() if cost <= budget]
    if not known or not worth:
        return Choice((), 0.0)
    sets = [(r, options) for r, remedy in enumerate(worth) for options in remedy]
    problem = _Problem(
        csr_array(np.array([[c in options for c in known] for _, options in sets], float)),
        csr_array((np.ones(len(sets)), ([r for r, _ in sets], range(len(sets))))),
        np.array(list(worth.values())),
        np.array([costs[c] for c in known]) / (budget or 1),
    )
    nothing = np.zeros(len(known), bool)
    taken, bound = _solve(problem, seconds) if seconds else (nothing, problem.worth.sum())
    if bound > problem.value(taken) + _NO_GAP:
        taken = max((_improve(problem, start) for start in (taken, nothing)), key=problem.value)
    gap = float(bound - problem.value(taken))
    return Choice(tuple(np.compress(taken, known).tolist()), gap if gap > _NO_GAP else 0.0)


def _solve(problem: _Problem, seconds: float) -> tuple[Flags, float]:
    """The solver's best set, and the most that any set is worth."""
    options, owner, worth, prices = problem
    count = len(prices)
    # A remedy counts only as far as each of its sets has a chosen component.
    rows = block_array(
        [[-options, owner.T], [csr_array(prices[None]), None]], format="csr", dtype=np.float64
    )
    constraints = [LinearConstraint(rows, ub=np.r_[np.zeros(options.shape[0]), 1])]
    nudges = prices + 0.01 * (1 + np.arange(count) / count)
    while True:
        solved = milp(
            np.r_[nudges, -worth / _NUDGE],
            constraints=constraints,
            integrality=(np.arange(rows.shape[1]) < count).astype(int),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0, "node_limit": _MOST_NODES, "time_limit": seconds},
        )
        if solved.x is None:
            return np.zeros(count, bool), float(worth.sum())
        taken = solved.x[:count] > 0.5
        if problem.affords(taken):
            bound = min(-_NUDGE * (solved.mip_dual_bound or -np.inf), worth.sum())
            return taken, problem.value(taken) if solved.status == 0 else bound
        # The solver's tolerance let it overspend by a hair.
        constraints.append(LinearConstraint(np.r_[taken, 0 * worth], ub=taken.sum() - 1))


def _improve(problem: _Problem, taken: Flags) -> Flags:
    """Fill the budget greedily. Then, while that gains, give up one component and refill."""
    best, last = _filled(problem, taken, None), -1.0
    while (value := problem.value(best)) > last:
        others = np.arange(len(best))
        swaps = [_filled(problem, best & (others != c), c) for c in np.flatnonzero(best).tolist()]
        best, last = max([best, *swaps], key=problem.value), value
    for c in np.flatnonzero(best)[::-1]:  # What adds nothing is not worth its price.
        best[c] = False
        best[c] = problem.value(best) < last
    return best


def _filled(problem: _Problem, taken: Flags, barred: int | None) -> Flags:
    options, owner, worth, prices = problem
    taken, allowed = taken.copy(), np.arange(len(prices)) != barred
    while (free := allowed & ~taken & (prices @ taken + prices <= 1 + 1e-12)).any():
        unmet = (options @ (taken * 1.0) == 0).astype(float)
        helps = (owner @ options.multiply(unmet[:, None])).tocoo()
        part = helps.data / (owner @ unmet).clip(1)[helps.row]
        credit = worth[helps.row] * np.where(part == 1, 1, _HALF_MET * part)
        gains = free * np.bincount(helps.col, credit, len(prices))
        if not gains.any():
            break
        taken[np.argmax(gains / prices.clip(1e-9))] = True
    return taken
