"""Plants as maintenance records show them: batches, wear, modes, rotas and repairs."""

from dataclasses import dataclass

import numpy as np

from kingpost.runtime.arrays import Flags, Floats
from kingpost.simulate.hourly import Chance, Hourly
from kingpost.simulate.parts import Care, Run, Streams, up_and_down

_LEVELS = 5, 4, 3, 10, 2  # of a fleet's attributes: batch, site, model, year and supplier
_BAD_BATCH = 3
_LEADS = 24, 12, 6  # hours, by mode
_WEEK = 168


@dataclass(frozen=True)
class _Maintained(Hourly):
    components: int = 30
    chance: float = 0.006
    repair_hours: float = 8.0

    def background(self, rare: dict[int, float], streams: Streams, care: Care) -> Flags:
        """(components, rows) Independent failures. `rare` overrides some components' chances."""
        chances: list[Chance] = [rare.get(n, self.chance) for n in range(1, self.components + 1)]
        return self.states(chances, [self.repair_hours] * self.components, streams, care)

    def outages(self, starts: Flags, streams: Streams, number: int = 0) -> Flags:
        return up_and_down(self.rows, starts * 1.0, self.repair_hours, streams("outages", number))


@dataclass(frozen=True)
class BatchPlant(_Maintained):
    """A fleet. 1 to 5 are fixed for a unit. One batch of 1 fails more, and part 6 stops any."""

    rows: int = 80_000
    units: int = 40
    stop_chance: float = 0.001
    """Of a unit's stopping for no recorded reason, and of part 6 failing."""
    factor: float = 4.0
    """On that first chance, in the bad batch."""
    spread: float = 0.5
    """The standard deviation of a random factor on each unit's chance."""

    def run(self, streams: Streams, care: Care) -> Run:
        rng, unit = streams("fleet"), np.arange(self.rows) * self.units // self.rows
        signals = self.background({6: self.stop_chance}, streams, care).astype(np.int8)
        for n, levels in enumerate(_LEVELS):
            signals[n] = 1 + rng.permutation(self.units)[unit] % levels
        shape = 1 / max(self.spread, 1e-3) ** 2
        chance = self.stop_chance * rng.gamma(shape, 1 / shape, self.units)[unit]
        chance *= np.where(signals[0] == _BAD_BATCH, self.factor, 1)
        down = self.outages(rng.random(self.rows) < chance, streams) | (signals[5] == 1)
        return Run(signals, down, (1, 6))


@dataclass(frozen=True)
class WearPlant(_Maintained):
    """Readings 1 to 11 wear until renewed. Risk grows with the cube of 1; part 12 is enough."""

    life_hours: float = 1400.0
    worn_chance: float = 0.02
    """Of failing in a row, at the end of a usual life."""

    def run(self, streams: Streams, care: Care) -> Run:
        failed = self.background({12: 0.001}, streams, care)
        wear = np.array([self._wear(streams("wear", n)) for n in range(1, 12)])
        starts = streams("failures").random(self.rows) < self.worn_chance * wear[0] ** 3
        signals = failed.astype(float)
        signals[:11] = (wear + streams("noise").normal(0, 0.05, wear.shape)).round(3)
        return Run(signals, self.outages(starts, streams) | failed[11], (1, 12))

    def _wear(self, rng: np.random.Generator) -> Floats:
        lives = self.life_hours * rng.uniform(0.7, 1.3, int(2 * self.rows / self.life_hours) + 3)
        renewals, hours = (
            np.cumsum(lives) - lives[0] - rng.random() * lives[1],
            np.arange(self.rows),
        )
        renewed = renewals[np.searchsorted(renewals, hours, "right") - 1]
        return np.asarray((hours - renewed) / self.life_hours)


@dataclass(frozen=True)
class ModesPlant(_Maintained):
    """Three modes, warned of 24, 12 and 6 hours ahead by 1, by 2, and by 3 and 4 together."""

    mode_chance: float = 0.002
    false_chance: float = 0.003
    """Of a warning that nothing follows. Components 5 to 10 give only those."""

    def run(self, streams: Streams, care: Care) -> Run:
        signals, modes = self.background({}, streams, care), np.zeros(self.rows, np.int8)
        signals[:10] = streams("warnings").random((10, self.rows)) < self.false_chance
        warnings = (1,), (2,), (3, 4)
        for mode, (warners, lead) in enumerate(zip(warnings, _LEADS, strict=True), 1):
            warned = streams("modes", mode).random(self.rows) < self.mode_chance
            signals[np.subtract(warners, 1)] |= warned
            modes[self.outages(_later(warned, lead), streams, mode) & (modes == 0)] = mode
        return Run(signals.view(np.int8), modes > 0, range(1, 5), {"modes": warnings}, modes)


@dataclass(frozen=True)
class DutyPlant(_Maintained):
    """Three pairs of pumps, each 1 while off, take weekly turns. A trip on duty is an outage."""

    trip_chance: float = 0.002

    def run(self, streams: Streams, care: Care) -> Run:
        off = self.background(dict.fromkeys(range(1, 7), self.trip_chance), streams, care)
        down = np.zeros(self.rows, bool)
        for first in (0, 2, 4):
            tripped = off[first : first + 2].copy()
            changes = streams("rota", first).random(self.rows) < 1 / _WEEK
            second_on_duty = np.cumsum(changes & ~tripped.any(0)) % 2 == 1
            off[first : first + 2] |= [second_on_duty, ~second_on_duty]
            down |= off[first] & off[first + 1]
        return Run(off.view(np.int8), down, range(1, 7), {"cut_sets": [(n,) for n in range(1, 7)]})


@dataclass(frozen=True)
class RepairsPlant(_Maintained):
    """Parts 1 and 2 stop the system at once, and 3 and 4 six hours on. 5 to 8 log their repairs."""

    part_chance: float = 0.0015
    preventive_chance: float = 0.001

    def run(self, streams: Streams, care: Care) -> Run:
        signals = self.background(dict.fromkeys(range(1, 5), self.part_chance), streams, care)
        stops = np.array([_later(signals[n], 6 * (n >= 2)) for n in range(4)])
        preventive = streams("rounds").random(stops.shape) < self.preventive_chance
        signals[4:8] = preventive | (np.diff(stops.view(np.int8), prepend=0) > 0)
        return Run(
            signals.view(np.int8), np.asarray(stops.any(0)), range(1, 5), {"repairs": range(5, 9)}
        )


def _later(flags: Flags, rows: int) -> Flags:
    return np.pad(flags, (rows, 0))[: len(flags)]
