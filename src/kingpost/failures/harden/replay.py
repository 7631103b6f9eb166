"""Replay the log's downtime with some components hardened.

A row of downtime goes if every cut set behind it is broken, and a cut set is broken if any one of
its components no longer fails at that time. So gains do not add up.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.structure.attribution import Downtime
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.harden.chains import Chain
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Floats, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import in_words

Remedy = frozenset[frozenset[int]]
"""What it takes to avoid a row: one component out of each of these sets."""

_REPLAYED_ROWS = 100_000
_MOST_REPLAYS = 32


class Action(NamedTuple):
    """What hardening does to a component, as shares of one."""

    fewer_failures: float
    shorter_repairs: float
    description: str

    @classmethod
    def of(cls, fewer: float | None, shorter: float | None) -> "Action":
        """From the user's percentages. With neither, a hardened component never fails."""
        for flag, percent in ("--fewer-failures", fewer), ("--shorter-repairs", shorter):
            if percent is not None and not 1 <= percent <= 100:
                raise InputError(f"{flag} is a percentage from 1 to 100, as in 50, not {percent}.")
        words = [f"fails {fewer:g}% less often"] if fewer else []
        words += [f"is repaired in {shorter:g}% less time"] if shorter else []
        if not words:
            return cls(1, 0, "never fails")
        return cls((fewer or 0) / 100, (shorter or 0) / 100, in_words(words))


@dataclass(frozen=True, eq=False)
class Replay:
    """For each row of downtime, what would have to be hardened in order to avoid it."""

    action: Action
    remedies: list[Remedy]
    remedy: Integers
    """(replays, down) which one each row needs. Replays differ in which failures are spared."""
    shares: Floats
    """(down,) of all downtime, that each row's remedy would avoid"""

    @classmethod
    def of(
        cls,
        design: Design,
        structure: Structure,
        chains: Sequence[Chain],
        downtime: Downtime,
        action: Action,
        rng: np.random.Generator,
    ) -> "Replay":
        """`downtime` is the structure's own, or that in money."""
        down, episodes = len(downtime.rows), int(downtime.episode[-1]) + 1
        replays = int(np.clip(_REPLAYED_ROWS // down, 1, _MOST_REPLAYS))
        replays = 1 if action.fewer_failures == 1 else replays
        # Members of a group share their luck, so a second one buys no more than the first.
        phase, *luck = (
            _evenly(replays, episodes, rng)[:, downtime.episode]
            for _ in range(1 + len(structure.elements))
        )
        clauses = [
            _clause(design.timeline, replace(structure, downtime=downtime), k, action, luck, phase)
            for k in range(len(structure.cut_sets))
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
                options
                for active, breakers in clauses
                if active[row]
                for options in _needed({c for c in breakers if breakers[c][replay, row]}, chains)
            )
            or frozenset([frozenset[int]()])
            for replay, row in zip(*np.divmod(examples, down), strict=True)
        ]
        shares = (
            downtime.avoidable * np.logical_not(downtime.held_by_others) / downtime.duration.sum()
        )
        return cls(action, remedies, remedy.reshape(replays, down), shares)

    def avoided(self, hardened: Collection[int]) -> Flags:
        """(replays, down)"""
        met = [
            all(not options.isdisjoint(hardened) for options in remedy) for remedy in self.remedies
        ]
        return np.asarray(np.array(met)[self.remedy])

    def gains(self, hardened: Collection[int]) -> Floats:
        """(down,) each row's part of the share of downtime avoided."""
        return np.asarray(self.avoided(hardened).mean(0) * self.shares)

    def worth(self, weights: Floats) -> dict[Remedy, float]:
        """The share of downtime that each possible remedy avoids, with (down,) weights."""
        replays = len(self.remedy)
        totals = np.bincount(self.remedy.ravel(), np.tile(self.shares * weights / replays, replays))
        worth: dict[Remedy, float] = defaultdict(float)
        for remedy, total in zip(self.remedies, totals, strict=True):
            if all(remedy) and total:
                worth[remedy] += total
        return worth


def _clause(
    timeline: Timeline,
    structure: Structure,
    k: int,
    action: Action,
    luck: list[Floats],
    phase: Floats,
) -> tuple[Flags, dict[int, Flags]]:
    """The rows behind which cut set k stands, and (replays, down) when each component breaks it."""
    rows = structure.downtime.rows
    breakers = {}
    for e in structure.cut_sets[k].elements:
        members = structure.elements[e].members
        # A member's repair helps only once it is the last of its group.
        last = np.sum([structure.abnormal[c][rows] for c in members], 0) == 1
        last = np.full(len(rows), len(members) == 1) if structure.downtime.recorded else last
        for c in members:
            breakers[c] = luck[e] < action.fewer_failures
            if action.shorter_repairs and structure.downtime.waits_for_repair[k]:
                breakers[c] |= last & (
                    _repair_done(timeline, structure, c, phase) > 1 - action.shorter_repairs
                )
    return structure.downtime.behind[k], breakers


def _needed(breakers: set[int], chains: Sequence[Chain]) -> list[frozenset[int]]:
    """The sets out of each of which one must be hardened, to break a cut set for sure.

    Any of the `breakers` would do if every group were a chain. But a group is stopped only by one
    of its links or, if it has none, by all of its members.
    """
    needed = [frozenset(breakers)]
    for members, links in chains:
        if members <= breakers:
            ways = [links] if links else [frozenset([c]) for c in members]
            needed = [options - members | way for options in needed for way in ways]
    return needed


def _repair_done(timeline: Timeline, structure: Structure, component: int, phase: Floats) -> Floats:
    """(replays, down) the share of its repair that is over; zero where there is none to hasten."""
    if structure.downtime.recorded:
        return _stop_done(structure.downtime, structure.explains[component], phase)
    rows, abnormal = structure.downtime.rows, structure.abnormal[component]
    starts, stops = timeline.runs(abnormal)
    # A quicker repair does not call back a trip that is already on its way.
    if not len(starts) or structure.acts_later(component):
        return 0 * phase
    run = np.maximum(np.searchsorted(starts, rows, "right") - 1, 0)
    return np.asarray(abnormal[rows] * (rows - starts[run] + phase) / (stops - starts)[run])


def _stop_done(downtime: Downtime, is_open: Flags, phase: Floats) -> Floats:
    """The same, in the exact pieces of a list of stops."""
    own = downtime.duration * is_open
    begins = (np.diff(is_open, prepend=False) > 0) | (np.diff(downtime.episode, prepend=-1) > 0)
    by_stop = pd.Series(own).groupby(np.cumsum(begins))
    done, whole = by_stop.cumsum().to_numpy(), by_stop.transform("sum").to_numpy()
    return np.asarray((done - own * (1 - phase)) / whole.clip(1e-300))


def _evenly(replays: int, count: int, rng: np.random.Generator) -> Floats:
    """(replays, count) uniform numbers, spread so evenly that replays average almost exactly."""
    strata = rng.permuted(np.tile(np.arange(replays)[:, None], count), axis=0)
    return np.asarray((strata + rng.random(count)) / replays)
