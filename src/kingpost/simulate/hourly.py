"""Plants with hourly rows, whose components are up or down or give analogue readings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kingpost.runtime.arrays import Flags
from kingpost.simulate.parts import Care, Run, Streams, any_cut_set, up_and_down, wandering

CUT_SETS = ((1,), (2, 3), (4, 5), (4, 6), (5, 6), (7, 8), (7, 9), (10,))
_TEN_OTHERS = range(11, 21)

Chance = float | NDArray[np.floating]
"""Of failing in a row: one for all rows, or one for each."""


@dataclass(frozen=True)
class Hourly:
    """What these plants share."""

    components: int = 60
    rows: int = 17_520

    step_hours = 1.0
    least_components = 30

    def states(
        self, chances: list[Chance], repairs: list[float], streams: Streams, care: Care
    ) -> Flags:
        return np.array(
            [
                up_and_down(
                    self.rows,
                    np.multiply(chance, care.failures(n)),
                    hours * care.repair_time(n),
                    streams("state", n),
                )
                for n, (chance, hours) in enumerate(zip(chances, repairs, strict=True), 1)
            ]
        )


@dataclass(frozen=True)
class LogicPlant(Hourly):
    """Down if 1, or 2 and 3, or two of (4, 5, 6), or 7 and (8 or 9), or 10."""

    chance: float = 0.006
    single_chance: float = 0.001
    """Of components 1 and 10, each of which is enough."""
    repair_hours: float = 8.0
    storm_share: float = 0.0
    """Of the time. Unrecorded storms hit components 2 to 6 and ten bystanders."""
    storm_hours: float = 12.0
    storm_chance: float = 0.08
    calm_chance: float = 0.003
    ageing: float = 0.0
    """Critical components' failure rates rise from 1 - ageing to 1 + ageing times the usual."""
    daily: float = 0.0
    """Every failure rate swings by this share over the day, and readings by as many sd."""
    step: float = 0.0
    """If not zero, the log has noisy readings, which are this many sd higher while failed."""
    drift: float = 0.0
    """In sd, of ten unrelated readings over the whole log."""

    def run(self, streams: Streams, care: Care) -> Run:
        hours = np.arange(self.rows)
        cycle = self.daily * np.sin(2 * np.pi * hours / 24)
        chances: list[Chance] = [self.chance] * self.components
        chances[0] = chances[9] = self.single_chance
        if self.storm_share:
            onset = self.storm_share / (1 - self.storm_share) / self.storm_hours
            storm = up_and_down(self.rows, onset, self.storm_hours, streams("storms"))
            for n in (*range(2, 7), *_TEN_OTHERS):
                chances[n - 1] = np.where(storm, self.storm_chance, self.calm_chance)
        age = np.linspace(1 - self.ageing, 1 + self.ageing, self.rows)
        chances[:10] = [age * chance for chance in chances[:10]]
        if self.daily:
            chances = [(1 + cycle) * chance for chance in chances]
        failed = self.states(chances, [self.repair_hours] * self.components, streams, care)
        signals: NDArray[np.generic] = failed.view(np.int8)
        if self.step:
            readings = wandering(failed.shape, 0.9, streams("noise")) + self.step * failed + cycle
            readings[np.subtract(_TEN_OTHERS, 1)] += self.drift * hours / self.rows
            signals = readings.round(3)
        truth = {"cut_sets": CUT_SETS, "bystanders": _TEN_OTHERS if self.storm_share else ()}
        return Run(signals, any_cut_set(failed, CUT_SETS), range(1, 11), truth)


@dataclass(frozen=True)
class StandbyPlant(Hourly):
    """Five duty units, each with a standby whose failure lies unseen. Down when both fail."""

    chance: float = 0.006
    repair_hours: float = 8.0
    standby_chance: float = 0.003
    standby_hours: float = 100.0

    def run(self, streams: Streams, care: Care) -> Run:
        slow = [6 <= n <= 30 for n in range(1, self.components + 1)]
        chances: list[Chance] = [self.standby_chance if s else self.chance for s in slow]
        repairs = [self.standby_hours if s else self.repair_hours for s in slow]
        failed = self.states(chances, repairs, streams, care)
        pairs = [(n, n + 5) for n in range(1, 6)]
        return Run(
            failed.view(np.int8), any_cut_set(failed, pairs), range(1, 11), {"cut_sets": pairs}
        )


@dataclass(frozen=True)
class DelayedPlant(Hourly):
    """A failure of one of six components may trip the system, hours after."""

    critical_chance: float = 0.0012
    chance: float = 0.004
    repair_hours: float = 4.0
    trip_chance: float = 0.8
    least_delay: int = 3
    most_delay: int = 12
    trip_hours: float = 6.0

    def run(self, streams: Streams, care: Care) -> Run:
        chances: list[Chance] = [self.critical_chance] * 6
        chances += [self.chance] * (self.components - 6)
        failed = self.states(chances, [self.repair_hours] * self.components, streams, care)
        down = np.zeros(self.rows, bool)
        for n in range(1, 7):
            rng = streams("trips", n)
            for start in np.flatnonzero(np.diff(failed[n - 1].view(np.int8), prepend=0) > 0):
                trip = start + rng.integers(self.least_delay, self.most_delay + 1)
                length = rng.geometric(1 / self.trip_hours)
                down[trip : trip + length] |= rng.random() < self.trip_chance
        return Run(
            failed.view(np.int8), down, range(1, 7), {"cut_sets": [(n,) for n in range(1, 7)]}
        )


@dataclass(frozen=True)
class AnaloguePlant(Hourly):
    """Slow readings. Down while one is out of band, two are high, two differ, or one is low."""

    rho: float = 0.98

    def run(self, streams: Streams, care: Care) -> Run:
        x = wandering((self.components, self.rows), self.rho, streams("noise")).round(3)
        both_high = (x[1] > 1.3) & (x[2] > 1.3)
        down = (abs(x[0]) > 2.6) | both_high | (abs(x[3] - x[4]) > 3.5) | (x[5] < -2.4)
        return Run(x, down, range(1, 7))


@dataclass(frozen=True)
class DegradedPlant(Hourly):
    """Output of 100, less 20, 10 and 5 for components 1 to 3, and 30 for 4 and 5 together."""

    chance: float = 0.006
    repair_hours: float = 8.0
    noise: float = 2.0

    def run(self, streams: Streams, care: Care) -> Run:
        count = self.components
        failed = self.states([self.chance] * count, [self.repair_hours] * count, streams, care)
        output = 100 - np.array([20, 10, 5]) @ failed[:3] - 30 * (failed[3] & failed[4])
        output = output + self.noise * wandering((self.rows,), 0.9, streams("noise"))
        return Run(failed.view(np.int8), output.round(2), range(1, 6))
