"""Stepwise selection: few components with which BART explains the cases, and none to spare."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from kingpost.bart.sampler import Settings, fit_ranks
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.gain import Split, Weights, best_splits
from kingpost.failures.exposures.features import NOW, Condition
from kingpost.runtime.arrays import Codes, Integers
from kingpost.runtime.parallel import run_tasks

NEEDED = 10.0
"""The gain below which the other components explain what this one does: about p = 0.001."""
_LEFT_OVER = 0.15  # Without this, twice as many bystanders are named on noisy readings.
_DECISIVE, _FEWEST_LEFT = 0.7, 3  # The gap between two shares, and the cases that it must rest on.
# The model may double in each round. These bound the time, and real logs stop far short of them.
_ROUNDS, _FIRST_MEMBERS, _MOST_MEMBERS = 8, 16, 200

Members = Mapping[int, tuple[Condition, ...]]
"""The components in a model, each with the conditions that it brings."""


class Subset(NamedTuple):
    """The selected components, and what each component adds to the others."""

    members: Members
    weights: dict[int | None, Weights]
    """What is unexplained without each member and, under None, with all of them."""
    splits: list[Split]
    """By component: its best split, given the other members."""
    needed: list[float]
    """By component: the gain that it needs in order to count, if it is related at all."""

    def without(self, component: int) -> Weights:
        return self.weights.get(component, self.weights[None])


def select_stepwise(design: Design, alone: list[Split], allowed: Collection[int]) -> Subset:
    """Add what accounts for the rest until nothing does, then drop what is not needed.

    `alone` has each component's best split when no other is in the model.
    """
    # The best of many unrelated signals reaches about this gain, and would fill the model.
    entry = max(NEEDED, 2 * np.log(3 * len(alone)))
    members: dict[int, tuple[Condition, ...]] = {}
    splits = alone
    for _ in range(_ROUNDS):
        ranked = sorted(
            (c for c in allowed if splits[c].gain >= entry), key=lambda c: (-splits[c].gain, c)
        )
        new = [c for c in ranked if splits[c].condition not in members.get(c, ())]
        new = new[: min(max(_FIRST_MEMBERS, len(members)), _MOST_MEMBERS - len(members))]
        if not new:
            break
        members |= {c: (*members.get(c, ()), splits[c].condition) for c in new}
        splits = scan(design, unexplained(design, members))

    fits = _leave_each_out(design, members)
    weak = [c for c, (_, split) in fits.items() if split.gain < _needed(alone[c], split)]
    # One at a time, since of two that say the same, either is needed once the other has gone.
    for c in sorted(weak, key=lambda c: alone[c].gain):
        _, split = _leave_out(design, (members, c))
        if split.gain < _needed(alone[c], split):
            del members[c]
    if weak:
        fits = _leave_each_out(design, members)
    rest = unexplained(design, members)
    splits = [fits[c][1] if c in fits else split for c, split in enumerate(scan(design, rest))]
    # One that keeps half of its gain beside the others is not explained by them, however weak.
    needed = [min(_needed(one, own), one.gain / 2) for one, own in zip(alone, splits, strict=True)]
    subset = Subset(members, {None: rest, **{c: fit[0] for c, fit in fits.items()}}, splits, needed)
    asked = {c: alone[c].condition for c in allowed if alone[c].gain >= NEEDED}
    partners = design.each_component(_is_partner, (asked, subset.weights), "Seeking pairs", asked)
    for c in compress(asked, partners):
        needed[c] = min(needed[c], splits[c].gain)
    return subset


def scan(design: Design, weights: Weights) -> list[Split]:
    """Each component's best split."""
    return design.each_component(_best_split, weights, "Scanning signals")


def model_inputs(design: Design, members: Members, rows: Integers) -> list[Codes]:
    """What BART is given: each condition's feature, its signal's reading now, and itself."""
    conditions = [condition for own in members.values() for condition in own]
    features = dict.fromkeys((way, one) for way, feature, _ in conditions for one in (NOW, feature))
    # A short chain would spend most of its sweeps on finding a reading's threshold again.
    ready_made = [design.holds(one, rows) for one in conditions if one.direction.levels > 2]
    return [*(design.rank(*one, rows) for one in features), *np.array(ready_made, np.uint8)]


def unexplained(design: Design, members: Members | None) -> Weights:
    """The weights that a model of the context and these members leaves. None fits nothing."""
    target = design.sample.target
    inputs = (
        []
        if members is None
        else [*design.sample.context, *model_inputs(design, members, design.sample.rows)]
    )
    fitted = target.mean()
    if inputs:
        codes, trees = np.array(inputs), 15 + len(members or ())
        settings = Settings(trees, n_draws=25, thin=8, k=design.outcome.shrinkage)
        fitted = fit_ranks(codes, target, settings, design.seed)(codes).mean(0)
    return Weights.of(design.outcome.standardised(target - fitted, target))


def _needed(alone: Split, given_others: Split) -> float:
    """The gain that a component needs, given the others.

    No model is exact, so of a gain that the others mostly explain, a little always remains.
    """
    return NEEDED + float(np.clip(_LEFT_OVER * (alone.gain - given_others.gain), 0, NEEDED))


def _is_partner(
    design: Design, shared: tuple[dict[int, Condition], dict[int | None, Weights]], c: int
) -> bool:
    """Whether a condition tells nearly all the unexplained cases from the rows that are like them.

    With few episodes, that gives the second half of a pair too little gain to count otherwise.
    """
    conditions, weights = shared
    case, control = weights.get(c, weights[None])
    holds = design.holds(conditions[c].lasting, design.sample.rows)
    if case.sum() < 1 or case.sum() ** 2 <= _FEWEST_LEFT * (case @ case):
        return False
    return bool(case @ holds / case.sum() - control @ holds / control.sum() >= _DECISIVE)


def _best_split(design: Design, weights: Weights, component: int) -> Split:
    splits = best_splits(design, component, design.sample.rows, weights, design.sample.lookbacks)
    return max(splits, key=lambda split: split.gain)


def _leave_each_out(design: Design, members: Members) -> dict[int, tuple[Weights, Split]]:
    fits = run_tasks(_leave_out, design, [(members, c) for c in members], label="Fitting BART")
    return dict(zip(members, fits, strict=True))


def _leave_out(design: Design, task: tuple[Members, int]) -> tuple[Weights, Split]:
    members, component = task
    weights = unexplained(design, {c: own for c, own in members.items() if c != component})
    return weights, _best_split(design, weights, component)
