"""Attributes that are fixed for a unit, such as its model: a permutation test across units.

Units differ for no recorded reason too, so each is one case however often it fails. The statistic
is the score of a negative binomial regression on time at risk, and the test a step-down max-T.
"""

import math
from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.design.cohort import Cohort, residuals
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between.evidence import Evidence
from kingpost.failures.critical.inference.max_t import step_down
from kingpost.failures.exposures.features import Direction
from kingpost.kernels.bins import MISSING
from kingpost.runtime.arrays import Codes, Flags, Floats

_CUTS = np.linspace(0.1, 0.9, 9)  # the shares of the units at which a number is cut
_REPLICATES, _MOST_REPLICATES, _CELLS_AT_ONCE = 40, 20_000, 2_000_000  # the first in units of 1/α
_STANDS_OUT = 2.5  # a z-score
_AGES = 2.0 ** -np.arange(1, 6)  # shares of the log: young units are compared with the young
_FEW_BAD_UNITS = "the units with one value of it fail more, but are too few to tell from bad luck"
_FEW_UNITS = "it is fixed for a unit, and too few units share a value"


class Attributes(NamedTuple):
    """The components that are fixed for a unit, as the sets of units that each can single out."""

    subsets: dict[int, Flags]
    """By component: (subsets, units). Empty where no subset could pass, however it had failed."""
    too_small: dict[int, Flags]
    """By component: those other subsets."""

    @classmethod
    def of(cls, design: Design, cohort: Cohort, alpha: float) -> "Attributes":
        units, subsets, too_small = len(cohort.size), {}, {}
        found = design.each_component(_singled_out, cohort, "Comparing units") if units > 1 else []
        for c, own in enumerate(found):
            if own is not None:
                arrangements = [math.comb(units, min(k, units - k, 9)) for k in own.sum(1)]
                enough = np.array([count >= len(own) / alpha for count in arrangements], bool)
                subsets[c], too_small[c] = own[enough], own[~enough]
        return cls(subsets, too_small)

    @property
    def testable(self) -> bool:
        return any(map(len, self.subsets.values()))

    def test(self, design: Design, cohort: Cohort, alpha: float) -> dict[int, Evidence]:
        """Test each alone, then name the strongest until the named explain the rest."""
        found = {c: Evidence(np.nan, doubt=_FEW_UNITS) for c in self.subsets}
        if not (subsets := {c: own.astype(float) for c, own in self.subsets.items() if len(own)}):
            return found
        excess, size = _records(cohort)
        observed = {c: _scores(own, excess[None], size[None])[:, 0] for c, own in subsets.items()}
        null = _null(list(subsets.values()), excess, size, alpha, design.seed)
        p_values = step_down(np.array([own.max() for own in observed.values()]), null)
        found |= {c: Evidence(p) for c, p in zip(subsets, p_values.tolist(), strict=True)}
        related = [c for c in subsets if found[c].p_value <= alpha]
        for c in subsets.keys() - related:
            small = _scores(self.too_small[c].astype(float), excess[None], size[None])
            if small.max(initial=0) > max(_STANDS_OUT, observed[c].max()):
                found[c] = Evidence(np.nan, doubt=_FEW_BAD_UNITS)
        terms = np.ones((1, len(size)))
        while related:
            best = max(related, key=lambda c: observed[c].max())
            # Of two that single out the same units, neither explains the other.
            for c in [c for c in related if np.isclose(observed[c].max(), observed[best].max())]:
                found[c], terms = found[c]._replace(named=True), np.vstack([terms, subsets[c]])
                related.remove(c)
            left = residuals((excess / size)[None], terms, size) * np.sqrt(size)
            for c in related:
                own = residuals(subsets[c], terms, size) / np.sqrt(size)
                observed[c] = _scores(own.round(9), left, size[None])[:, 0]
            spread = np.sqrt(np.mean(left**2 / size) / np.mean(excess**2 / size))
            bar = np.quantile(null.max(0), 1 - alpha) * spread
            related = [c for c in related if observed[c].max() > max(bar, 1e-6)]
        return found


def _singled_out(design: Design, cohort: Cohort, component: int) -> Flags | None:
    """(subsets, units) The sets of units that a component tells apart, if it is fixed for each."""
    part = design.components[component]
    if not all(_is_fixed(design, cohort, j) for j in part.columns):
        return None
    rows = cohort.first[np.arange(len(cohort.size)), cohort.size.argmax(1)]
    ways = [one for one in part.with_each_level().directions if one.which != MISSING]
    codes = {j: _by_units(design, j)[design.timeline.unit[rows]] for j in part.columns}
    return np.unique(np.vstack([_subsets(one, codes[one.column]) for one in ways]), axis=0)


def _is_fixed(design: Design, cohort: Cohort, column: int) -> bool:
    """Whether no unit ever shows two values. A glance at the cells settles that for most."""
    codes, unit = design.log.signals.codes[column], design.timeline.unit
    for rows in (cohort.first[cohort.size > 0], slice(None)):
        known = codes[rows] != MISSING
        if np.diff(codes[rows][known])[np.diff(unit[rows][known]) == 0].any():
            return False
    return True


def _by_units(design: Design, column: int) -> Codes:
    """Each unit's code. A value that is written in only some of its rows holds for all."""
    firsts = [own.start for own in design.timeline.units]
    codes = np.full(design.timeline.unit[-1] + 1, MISSING, np.uint8)
    codes[design.timeline.unit[firsts]] = np.minimum.reduceat(
        design.log.signals.codes[column], firsts
    )
    return codes


def _subsets(direction: Direction, codes: Codes) -> Flags:
    """(thresholds, units) The units that are at least so far in a direction."""
    ranks = direction.ranks[codes]
    if len(cuts := np.unique(ranks)) > len(_CUTS):
        cuts = np.unique(np.quantile(ranks, _CUTS, method="higher"))
    return np.asarray(ranks >= cuts[cuts > (direction.which < 0), None])


def _records(cohort: Cohort) -> tuple[Floats, Floats]:
    """Each unit's excess over the fleet at its time and age, and its size, as far as they count.

    The more that units differ at random, the less a long record adds to a short one.
    """
    rates = cohort.excess / cohort.size.clip(1)
    age = np.cumsum(np.maximum.accumulate(cohort.size > 0, axis=1), axis=1) / cohort.size.shape[1]
    terms = np.vstack([cohort.calendar, [age <= most for most in _AGES]])
    left = residuals(rates[None], terms, cohort.size)[0] * np.sqrt(cohort.size)
    excess, size = left.sum(1), cohort.size.sum(1)
    frailty = max(np.sum(excess**2 - size) / np.sum(size**2), 0)
    return excess / (1 + frailty * size), size / (1 + frailty * size)


def _scores(subsets: Floats, excess: Floats, size: Floats) -> Floats:
    """(subsets, arrangements) The z-scores, for (arrangements, units) of excess and size."""
    inside, total = subsets @ size.T, size.sum(1)
    variance = subsets**2 @ size.T - inside**2 / total
    score = subsets @ excess.T - inside / total * excess.sum(1)
    return np.asarray(score / np.sqrt(variance.clip(1e-9)))


def _null(subsets: list[Floats], excess: Floats, size: Floats, alpha: float, seed: int) -> Floats:
    """(attributes, replicates) Each one's best score, with the units' records dealt at random."""
    rng, replicates = np.random.default_rng(seed), min(_REPLICATES / alpha, _MOST_REPLICATES)
    rounds, found = math.ceil(replicates * len(size) / _CELLS_AT_ONCE), []
    for _ in range(rounds):
        order = rng.permuted(
            np.tile(np.arange(len(size)), (math.ceil(replicates / rounds), 1)), axis=1
        )
        dealt = excess[order], size[order]
        found.append([_scores(own, *dealt).max(0) for own in subsets])
    return np.hstack(found)
