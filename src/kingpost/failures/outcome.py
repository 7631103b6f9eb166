"""The outcome that `critical` explains: a failure label, or a continuous output.

Every computation that differs between the two is a method of `Outcome`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.timeline import Timeline, Trials
from kingpost.records.time.intervals import Intervals
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Array, Flags, Floats, Integers
from kingpost.runtime.cluster import Bulk

_RELAPSE = 0.1  # Of the usual spacing: so soon after an episode, another is hardly a coincidence.
# In rows, the least and the most. Between them, the tolerance is a quarter of an episode's usual
# length, and the aftermath twice that length, but ends well before the next episode.
_TOLERANCE, _AFTERMATH = (1, 64), (4, 1024)
_MISMATCHES = 0.01  # For each row of downtime: a copy may miss a few to a logger's timing.
_LOW_OUTPUT = 0.05  # The share of rows in which an output counts as down.
_FEWEST_OF_A_MODE, _MOST_MODES = 5, 12


class Episodes(NamedTuple):
    """The runs of rows in which the system is down. Positions and lengths are in rows."""

    down: Flags
    starts: Integers
    stops: Integers
    onsets: Integers
    """The starts that were observed as a change from up to down, unlike one in the log's first row.
    """
    independent: int
    """The number of episodes, if an episode and its quick relapses count as one."""
    tolerance: int
    """Two things that start at most this many rows apart count as simultaneous."""
    aftermath: int
    """For how many rows after an onset its consequences are looked for."""


class Effect(NamedTuple):
    """The system's mean loss as observed, with a component always failed, and with it never failed.

    Loss is the chance of being down, or the negated output. Each array holds the point estimate,
    followed by its posterior draws.
    """

    usual: Floats
    failed: Floats
    sound: Floats
    unavailability: Floats
    """The share of the time for which the component is failed."""


@dataclass(frozen=True)
class Skill:
    """How well an outcome was predicted on rows that were held out."""

    measure: str
    """Average precision, or R² for a continuous output."""
    value: float
    base: float
    """The score of a model with no information: the failure rate, or zero for R²."""
    rows: int


@dataclass(frozen=True, eq=False)
class Outcome(Bulk, ABC):
    """The response variable of a log, row by row: a failure label or a continuous output."""

    loss: Array
    """(rows,) Higher is worse: True while the system is down, or the output's negative."""
    timeline: Timeline
    recorded: Intervals | None = None
    """The outages' exact intervals, if known. Otherwise outages are the runs of rows that are down.
    """
    lasting: bool = True
    """False if failures are point events. Shares are then of their number, and not of downtime."""

    continuous: ClassVar[bool]
    exact_onsets: ClassVar[bool]
    """Whether episodes start at real events, as opposed to an output crossing an arbitrary level.
    """
    has_downtime: ClassVar[bool]
    """Whether its episodes are outages, which cut sets can explain."""

    @staticmethod
    def of(log: Log, independent_rows: bool) -> "Outcome":
        timeline = (Trials if independent_rows else Timeline).of(log)
        if log.outcome.dtype != bool:
            return Output(-log.outcome, timeline)
        recorded = None if independent_rows else log.failures.merged()
        return Failures(log.outcome, timeline, recorded, log.lasting)

    @cached_property
    def outages(self) -> Intervals:
        """The intervals in which the system was down: as recorded, or else from the rows."""
        if self.recorded is not None:
            return self.recorded
        return self.timeline.grid.spells(np.flatnonzero(self.episodes.down))

    @cached_property
    def episodes(self) -> Episodes:
        timeline, down = self.timeline, self._down() & self.timeline.usable
        starts, stops = timeline.runs(down)
        length, spacing = np.median(stops - starts), timeline.usable.sum() / len(starts)
        soon = starts[1:] - stops[:-1] < min(length, _RELAPSE * spacing)
        relapses = int(np.sum(soon & (np.diff(timeline.unit[starts]) == 0)))
        spans = np.clip(
            [length / 4, min(2 * length, spacing / 4)], *np.transpose([_TOLERANCE, _AFTERMATH])
        )
        tolerance, aftermath = map(int, spans * bool(timeline.memory))
        onsets = starts[timeline.at_risk(down)[starts]]
        return Episodes(down, starts, stops, onsets, len(starts) - relapses, tolerance, aftermath)

    @abstractmethod
    def _down(self) -> Flags: ...

    @abstractmethod
    def starts(self) -> tuple[Flags, Flags]:
        """(rows,) Masks of the rows in which a failure starts, and of those in which one could."""

    @abstractmethod
    def strata(self, rows: Flags) -> list[Flags]:
        """Split a mask of rows into the strata that a sample must cover, such as up and down."""

    @abstractmethod
    def equals(self, state: Flags, rows: Integers) -> bool:
        """Whether a two-state signal, given in these rows, is a copy of the failure label."""

    @abstractmethod
    def skill(self, rows: Integers, predicted: Floats, weights: Floats) -> Skill:
        """Score the predicted loss on a sample of rows, each of which stands for `weights` rows."""

    @abstractmethod
    def importance(self, effect: Effect) -> dict[str, Floats]:
        """A component's importance measures, such as Birnbaum's, by name: estimate, then draws."""


class Failures(Outcome):
    """An outcome that is a yes-or-no label, true in the rows in which the system is down."""

    continuous, exact_onsets, has_downtime = False, True, True

    def _down(self) -> Flags:
        return self.loss

    def starts(self) -> tuple[Flags, Flags]:
        return self.loss, self.timeline.at_risk(self.loss)

    def strata(self, rows: Flags) -> list[Flags]:
        return [rows & self.loss, rows & ~self.loss]

    def equals(self, state: Flags, rows: Integers) -> bool:
        return bool(np.sum(state != self.loss[rows]) <= _MISMATCHES * self.loss[rows].sum())

    def skill(self, rows: Integers, predicted: Floats, weights: Floats) -> Skill:
        # scikit-learn has this, but importing it would add a third to the command's start-up.
        rank = np.unique(-predicted, return_inverse=True)[1]
        hits, said = (
            np.bincount(rank, amounts) for amounts in (weights * self.loss[rows], weights)
        )
        precision = float(hits @ (hits.cumsum() / said.cumsum()) / hits.sum())
        count = round(weights.sum())
        return Skill("average precision", precision, round(hits.sum()) / count, count)

    def importance(self, effect: Effect) -> dict[str, Floats]:
        usual, failed, sound = effect.usual, effect.failed.clip(0, 1), effect.sound.clip(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "birnbaum": failed - sound,
                "criticality": ((failed - sound) * effect.unavailability / usual).clip(max=1),
                "risk_achievement_worth": failed / usual,
                "risk_reduction_worth": usual / sound,
            }


@dataclass(frozen=True, eq=False)
class Output(Outcome):
    """An outcome that is a continuous output, such as throughput. Its drops are to be explained."""

    continuous, exact_onsets, has_downtime = True, False, False
    worst: float = 0.1
    """The share of its rows that stand for failures."""

    def _down(self) -> Flags:
        known = self.loss[self.timeline.usable]
        low = max(np.quantile(known, 1 - _LOW_OUTPUT), np.nextafter(known.min(), np.inf))
        return np.asarray(self.loss >= low)

    def starts(self) -> tuple[Flags, Flags]:
        """Its failures are the rows in which it falls furthest below an AR(1) model's forecast."""
        usable, follows = self.timeline.usable, self.timeline.follows
        level = np.where(usable, self.loss - self.loss[usable].mean(), 0)
        before, at_risk = np.roll(level, 1) * follows, self.timeline.at_risk(~np.ones_like(usable))
        fall = level - before * (before @ level) / ((before @ before) or 1)
        return fall > (np.quantile(fall[at_risk], 1 - self.worst) if at_risk.any() else 0), at_risk

    def slighter(self) -> "Output":
        """With the worse half of its rows for failures, which shows a small but lasting loss."""
        return replace(self, worst=0.5)

    def strata(self, rows: Flags) -> list[Flags]:
        return [rows]

    def equals(self, state: Flags, rows: Integers) -> bool:
        return False

    def skill(self, rows: Integers, predicted: Floats, weights: Floats) -> Skill:
        error, spread = np.mean((self.loss[rows] - predicted) ** 2), self.loss[rows].var()
        return Skill("R²", float(1 - error / spread) if spread else 0.0, 0.0, round(weights.sum()))

    def importance(self, effect: Effect) -> dict[str, Floats]:
        return {
            "loss_while_failed": effect.failed - effect.sound,
            "average_loss": effect.usual - effect.sound,
        }


def common_modes(modes: pd.Categorical) -> list[str]:
    """The failure modes that occur often enough to be analysed separately, commonest first."""
    counts = modes.value_counts()
    return list(counts[counts >= _FEWEST_OF_A_MODE].nlargest(_MOST_MODES).index)
