"""Replay the log's downtime with some components hardened.

A row of downtime goes if every cut set behind it is broken, and a cut set is broken if any one of
its components no longer fails at that time. So gains do not add up.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from kingpost.critical.analysis import Analysis
from kingpost.critical.timeline import Flags, Floats, Rows
from kingpost.critical.views import RECENT

Remedy = frozenset[frozenset[int]]
"""What it takes to avoid a row: one component out of each of these sets."""

_REPLAYED_ROWS = 100_000
_MOST_REPLAYS = 32


@dataclass(frozen=True)
class Action:
    """Shares of one. The default is that a hardened component never fails."""

    fewer_failures: float = 1.0
    shorter_repairs: float = 0.0


@dataclass(frozen=True, eq=False)
class Replay:
    remedies: list[Remedy]
    remedy: Rows
    """(replays, down) which one each row needs. Replays differ in which failures are spared."""
    shares: Floats
    """(down,) of all downtime, that each row's remedy would avoid"""

    @classmethod
    def of(cls, analysis: Analysis, action: Action, rng: np.random.Generator) -> "Replay":
        structure = analysis.structure
        down = len(structure.rows)
        replays = (
            1
            if action.fewer_failures == 1
            else int(np.clip(_REPLAYED_ROWS // down, 1, _MOST_REPLAYS))
        )
        spared = {c: _spared(analysis, c, action, replays, rng) for c in structure.abnormal}
        clauses = [
            clause
            for k in range(len(structure.cut_sets))
            for clause in _clauses(analysis, k, spared)
        ]
        bits = [
            np.broadcast_to(active & flags, (replays, down)).ravel()
            for active, breakers in clauses
            for flags in (active, *breakers.values())
        ]
        packed = np.packbits([np.zeros(replays * down, bool), *bits], axis=0)
        _, examples, remedy = np.unique(packed, return_index=True, return_inverse=True, axis=1)
        remedies = [
            frozenset(
                frozenset(c for c, flags in breakers.items() if flags[replay, row])
                for active, breakers in clauses
                if active[row]
            )
            or frozenset([frozenset[int]()])
            for replay, row in zip(*np.divmod(examples, down), strict=True)
        ]
        return cls(
            remedies, remedy.reshape(replays, down), structure.avoidable / structure.duration.sum()
        )

    def avoided(self, hardened: Collection[int]) -> NDArray[np.bool_]:
        """(replays, down)"""
        met = [
            all(not options.isdisjoint(hardened) for options in remedy) for remedy in self.remedies
        ]
        return np.asarray(np.array(met)[self.remedy])

    def gains(self, hardened: Collection[int]) -> Floats:
        """(down,) each row's part of the share of downtime avoided."""
        return np.asarray(self.avoided(hardened).mean(0) * self.shares)

    def worth(self) -> dict[Remedy, float]:
        """The share of downtime that each possible remedy avoids."""
        totals = np.bincount(self.remedy.ravel(), np.tile(self.shares, len(self.remedy))) / len(
            self.remedy
        )
        worth: dict[Remedy, float] = defaultdict(float)
        for remedy, total in zip(self.remedies, totals, strict=True):
            if all(remedy) and total:
                worth[remedy] += total
        return worth


Spared = tuple[NDArray[np.bool_], NDArray[np.bool_]]
"""(replays, down) each: whether the failure would not have happened, or would be over by now."""


def _spared(
    analysis: Analysis, component: int, action: Action, replays: int, rng: np.random.Generator
) -> Spared:
    structure = analysis.structure
    abnormal = structure.abnormal[component]
    starts, stops = analysis.timeline.runs(abnormal)
    if not len(starts):
        return (np.zeros((replays, len(structure.rows)), bool),) * 2
    run = np.maximum(np.searchsorted(starts, structure.source, "right") - 1, 0)
    # Evenly spread over the replays, which then average almost exactly.
    luck, phase = (
        (
            (
                rng.permuted(np.tile(np.arange(replays), (len(starts), 1)), axis=1).T
                + rng.random(len(starts))
            )
            / replays
        )[:, run]
        for _ in range(2)
    )
    elapsed = (structure.rows - starts[run] + phase) / (stops - starts)[run]
    # A quicker repair does not call back a trip that is already on its way.
    repairable = abnormal[structure.rows] & (structure.conditions[component][0].view < RECENT)
    return luck < action.fewer_failures, repairable & (elapsed > 1 - action.shorter_repairs)


def _clauses(
    analysis: Analysis, k: int, spared: dict[int, Spared]
) -> list[tuple[Flags, dict[int, NDArray[np.bool_]]]]:
    """The rows that cut set k holds down, and when each component would have broken it.

    Any member of a group can keep it from failing, but once it has, each member still failed
    holds the system down until its own repair.
    """
    structure = analysis.structure
    cut, active = structure.cut_sets[k], structure.behind[k]
    prevented = {c: spared[c][0] for c in structure.members(cut)}
    if not any(spared[c][1].any() for c in prevented):
        return [(active, prevented)]
    clauses = [
        (active & ~np.any([structure.abnormal[c][structure.rows] for c in prevented], 0), prevented)
    ]
    for holders in product(*(structure.elements[e].members for e in cut.elements)):
        still = np.any([structure.abnormal[c][structure.rows] for c in holders], 0)
        clauses.append(
            (active & still, prevented | {c: prevented[c] | spared[c][1] for c in holders})
        )
    return clauses
