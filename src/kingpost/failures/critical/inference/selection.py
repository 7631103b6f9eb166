"""Find a small set of components with which BART explains the failures, and none to spare."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from kingpost.bart.posterior import Posterior
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.failures.critical.design.cases import Study
from kingpost.failures.critical.inference.gain import Weights, contrasts
from kingpost.failures.exposures.features import NOW, Condition, Ranks, Side, holds, look
from kingpost.failures.timeline import Moments
from kingpost.kernels.bins import Binned
from kingpost.runtime.parallel import run_tasks

NEEDED = 10.0
"""The gain below which the other components explain what this one does."""
_ROUNDS = 8
_MOST_MEMBERS = 200
_COMPONENTS_A_TASK = 16

Members = Mapping[int, tuple[Condition, ...]]
"""For each component in a model, the views that it contributes."""


class Lead(NamedTuple):
    """A component's best condition."""

    gain: float
    condition: Condition


@dataclass(frozen=True, eq=False)
class Inquiry:
    """All that a task needs."""

    signals: Binned
    sides: tuple[tuple[Side, ...], ...]
    """By component."""
    study: Study
    seed: int

    def look(self, side: Side, moments: Moments | None = None) -> Ranks:
        return look(self.signals, side, moments or self.study.sample, self.study.lookbacks)

    def holds(self, condition: Condition, moments: Moments | None = None) -> np.ndarray:
        return holds(self.signals, condition, moments or self.study.sample, self.study.lookbacks)

    def leads(self, component: int, weights: Weights) -> list[Lead]:
        """The best condition of each of its sides and views."""
        return [
            Lead(gain, Condition(side, view, least))
            for side in self.sides[component]
            for view, (gain, least) in enumerate(contrasts(self.look(side), weights))
        ]

    def lead(self, component: int, weights: Weights) -> Lead:
        return max(self.leads(component, weights), key=lambda lead: lead.gain)

    def columns(self, members: Members, moments: Moments | None = None) -> list[Ranks]:
        """BART's inputs: each view, each side's reading, and each condition ready-made."""
        conditions = [condition for component in members.values() for condition in component]
        wanted = {(side, view): None for side, best, _ in conditions for view in (NOW, best)}
        views = {side: self.look(side, moments) for side in {side for side, _ in wanted}}
        splits = [
            (views[side][view] >= least).view(np.uint8)
            for side, view, least in conditions
            if side.levels > 2
        ]
        return [views[side][view] for side, view in wanted] + splits

    def fit(self, codes: Ranks, members: int) -> Posterior:
        # A weak prior on the leaves, since plants fail by logic, with chances near 0 and 1.
        settings = Settings(
            n_trees=15 + members,
            n_burn=250,
            n_draws=25,
            thin=8,
            k=0.4 if self.study.outcome.dtype == bool else 2.0,
        )
        model = Model(Inputs.of_ranks(codes), self.study.outcome, settings)
        return model.sample(np.random.SeedSequence(self.seed))

    def unexplained(self, members: Members) -> Weights:
        outcome = self.study.outcome
        columns = [*self.study.context, *self.columns(members)]
        if not columns:
            return self.uniform()
        codes = np.array(columns)
        draws = self.fit(codes, len(members)).draws(codes)
        if outcome.dtype == bool:
            return Weights.of(outcome - ndtr(draws).mean(0))
        residuals = outcome - draws.mean(0)
        return Weights.of(residuals / max(residuals.std(), 0.1 * outcome.std()))

    def uniform(self) -> Weights:
        """The weights when nothing is explained."""
        outcome = self.study.outcome
        centred = outcome - outcome.mean()
        return Weights.of(centred if outcome.dtype == bool else centred / (centred.std() or 1))


@dataclass(frozen=True, eq=False)
class Explanation:
    members: Members
    weights: dict[int | None, Weights]
    """What is unexplained without each member and, under None, with all of them."""
    leads: list[Lead]
    """By component, given the other members."""
    needed: list[float]
    """The gain that each must have to count as needed, if it is related to failures at all."""

    def without(self, component: int) -> Weights:
        return self.weights.get(component, self.weights[None])


def scan(inquiry: Inquiry, weights: Weights) -> list[Lead]:
    tasks = batches(len(inquiry.sides))
    found = run_tasks(_leads, (inquiry, weights), tasks, label="Scanning signals")
    return [lead for batch in found for lead in batch]


def batches(components: int) -> list[range]:
    size = int(np.clip(components // 16, 1, _COMPONENTS_A_TASK))
    return [range(at, min(at + size, components)) for at in range(0, components, size)]


def explain(inquiry: Inquiry, alone: list[Lead], barred: Iterable[int]) -> Explanation:
    """Add what accounts for the rest until nothing does, then drop what is not needed."""
    # The best of many unrelated signals reaches about this gain.
    entry = max(NEEDED, 2 * np.log(3 * len(inquiry.sides)))
    allowed = set(range(len(inquiry.sides))).difference(barred)
    members: dict[int, tuple[Condition, ...]] = {}
    leads = alone
    for _ in range(_ROUNDS):
        ranked = sorted(allowed, key=lambda c: (-leads[c].gain, c))
        new = [
            c
            for c in ranked
            if leads[c].gain >= entry and leads[c].condition not in members.get(c, ())
        ]
        new = new[: min(max(16, len(members)), _MOST_MEMBERS - len(members))]
        if not new:
            break
        members |= {c: (*members.get(c, ()), leads[c].condition) for c in new}
        leads = scan(inquiry, inquiry.unexplained(members))

    fits = _leave_each_out(inquiry, members)
    weak = [c for c, (_, lead) in fits.items() if lead.gain < _needed(alone[c], lead)]
    # One at a time, since of two that say the same, either is needed once the other has gone.
    for c in sorted(weak, key=lambda c: alone[c].gain):
        _, lead = _leave_out(inquiry, (members, c))
        if lead.gain < _needed(alone[c], lead):
            del members[c]
    if weak:
        fits = _leave_each_out(inquiry, members)
    rest = inquiry.unexplained(members)
    leads = [fits[c][1] if c in fits else lead for c, lead in enumerate(scan(inquiry, rest))]
    weights: dict[int | None, Weights] = {None: rest, **{c: fit[0] for c, fit in fits.items()}}
    # One that keeps most of its gain beside the others is not explained by them, however weak.
    needed = [min(_needed(one, lead), one.gain / 2) for one, lead in zip(alone, leads, strict=True)]
    return Explanation(members, weights, leads, needed)


def _needed(alone: Lead, given_others: Lead) -> float:
    """No model is exact, so of a gain that the others mostly explain, a little always remains."""
    return NEEDED + float(np.clip(0.15 * (alone.gain - given_others.gain), 0, NEEDED))


def _leads(shared: tuple[Inquiry, Weights], batch: range) -> list[Lead]:
    inquiry, weights = shared
    return [inquiry.lead(component, weights) for component in batch]


def _leave_each_out(inquiry: Inquiry, members: Members) -> dict[int, tuple[Weights, Lead]]:
    tasks = [(members, component) for component in members]
    fits = run_tasks(_leave_out, inquiry, tasks, label="Fitting BART")
    return dict(zip(members, fits, strict=True))


def _leave_out(inquiry: Inquiry, task: tuple[Members, int]) -> tuple[Weights, Lead]:
    members, component = task
    weights = inquiry.unexplained({c: views for c, views in members.items() if c != component})
    return weights, inquiry.lead(component, weights)
