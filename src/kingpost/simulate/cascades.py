"""The plant of Lu et al. (2019): five-state components in continuous time, and two cascades."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from kingpost.runtime.arrays import Floats
from kingpost.simulate.parts import Care, Run, Streams

FAILED = 4  # states are 0 to 4 here, and 1 to 5 in the log
CASCADES = (range(11, 17), range(21, 27))
VICTIMS = range(31, 35)
_LONGEST_STEP_MINUTES = (20, 30)

# Table 1, per hour: the rates of 1→2, 2→3, 3→4, 4→5, then those of 2→1, 3→2, 4→3, 5→1.
_RATES = (
    (0.5, 0.02, 0.5, 0.01, 0.5, 0.01, 0.4, 0.2),
    (0.3, 0.005, 0.4, 0.01, 0.3, 0.01, 0.4, 0.2),
    (0.4, 0.005, 0.4, 0.01, 0.4, 0.01, 0.4, 0.2),
)
_FIRST_ROW = {1, 2, 3, *range(6, 13), 17, 21, 22, 35, 36}
_THIRD_ROW = {15, 16, 25, 26, 37, *range(40, 51)}


@dataclass(frozen=True)
class Path:
    """A component's state from each of `times` on."""

    times: Floats
    states: NDArray[np.int8]

    def at(self, times: Floats) -> NDArray[np.int8]:
        return self.states[np.searchsorted(self.times, times, "right") - 1]

    def next_change(self, times: Floats) -> Floats:
        return np.append(self.times, np.inf)[np.searchsorted(self.times, times, "right")]


@dataclass(frozen=True)
class CascadePlant:
    """The system is down from the sixth failure of a cascade until all six are repaired."""

    components: int = 50
    rows: int = 8640
    step_hours: float = 2.0
    propagation: float = 0.95
    """The chance that a failure spreads to the next member."""
    joint_repair: bool = False
    victims: bool = False

    least_components = 36

    def run(self, streams: Streams, care: Care) -> Run:
        times = np.arange(self.rows, dtype=float) * self.step_hours
        paths: dict[int, Path] = {}
        outages = []
        for members, longest in zip(CASCADES, _LONGEST_STEP_MINUTES, strict=True):
            outages.append(self._cascade(members, longest, times[-1], paths, streams, care))
        starts, ends = np.hstack(outages)
        for number in VICTIMS if self.victims else ():
            rng = streams("wear", number)
            knocks = starts + rng.uniform(1, 6, len(starts))
            knocks = np.sort(knocks[rng.random(len(knocks)) < care.failures(number)])
            paths[number] = _wear(_rates(number, care), times[-1], rng, knocks)
        states = self._skeletons(streams, care)
        for number, path in paths.items():
            states[number - 1] = path.at(times)
        down = np.searchsorted(np.sort(starts), times, "right") > np.searchsorted(
            np.sort(ends), times, "right"
        )
        return Run(
            states + 1,
            down,
            critical=[number for members in CASCADES for number in members],
            truth={"groups": CASCADES, "victims": VICTIMS if self.victims else ()},
        )

    def _cascade(
        self,
        members: range,
        longest: float,
        end: float,
        paths: dict[int, Path],
        streams: Streams,
        care: Care,
    ) -> Floats:
        """Fill in the members' paths. Gives (2, outages): when each starts, and when it ends."""
        head, *others = members
        rng = streams("spread", head)
        most = int(end) + 1
        delays = np.cumsum(rng.uniform(1, longest, (most, len(others))) / 60, axis=1)
        chances = [self.propagation * care.failures(number) for number in others]
        reached = np.cumprod(rng.random(delays.shape) < chances, axis=1).astype(bool)
        # One repair for all cannot start before the last has failed.
        waits = delays[:, -1] * self.joint_repair
        paths[head] = _wear(_rates(head, care), end, streams("wear", head), waits=waits)
        failures = paths[head].times[paths[head].states == FAILED]
        knocks, reached = failures[:, None] + delays[: len(failures)], reached[: len(failures)]
        repairs = paths[head].next_change(failures)
        for i, number in enumerate(others):
            hit = np.flatnonzero(reached[:, i])
            hit = hit[np.argsort(knocks[hit, i])]
            until = repairs[hit] if self.joint_repair else None
            paths[number] = _wear(
                _rates(number, care), end, streams("wear", number), knocks[hit, i], until
            )
        for i, number in enumerate(others):
            repairs = np.maximum(repairs, paths[number].next_change(knocks[:, i]))
        return np.array([knocks[:, -1], repairs])[:, reached[:, -1]]

    def _skeletons(self, streams: Streams, care: Care) -> NDArray[np.int8]:
        """(components, rows) undisturbed states, from the exact transition matrix of one step."""
        numbers = np.arange(self.components)
        generators = np.zeros((self.components, 5, 5))
        for number, generator in enumerate(generators, 1):
            worse, better = _rates(number, care)
            generator[range(4), range(1, 5)] = worse[:4]
            generator[range(1, 5), [0, 1, 2, 0]] = better[1:]
            generator[range(5), range(5)] = -generator.sum(1)
        limits = expm(generators * self.step_hours).cumsum(2)[:, :, :-1]
        states = np.zeros((self.rows, self.components), np.int8)
        rng = streams("skeletons")
        for row in range(1, self.rows):
            states[row] = (rng.random((self.components, 1)) > limits[numbers, states[row - 1]]).sum(
                1
            )
        return states.T


def _rates(number: int, care: Care) -> tuple[list[float], list[float]]:
    """The rates out of each state, to a worse one and to a better one."""
    like = (number - 1) % 50 + 1
    rates = _RATES[0 if like in _FIRST_ROW else 2 if like in _THIRD_ROW else 1]
    worse = [*rates[:3], rates[3] * care.failures(number), 0.0]
    return worse, [0.0, *rates[4:7], rates[7] / care.repair_time(number)]


def _wear(
    rates: tuple[Sequence[float], Sequence[float]],
    end: float,
    rng: np.random.Generator,
    knocks: Floats | None = None,
    until: Floats | None = None,
    waits: Floats | None = None,
) -> Path:
    """Simulate a component's Markov chain of wear and repair, up to the time `end`.

    It is forced to fail at each of the `knocks`, and is then repaired at the matching `until`, if
    given. The repair of its k-th spontaneous failure starts after `waits[k]`.
    """
    worse, better = rates
    times, states = [0.0], [0]
    knock = failures = 0
    now = rng.exponential(1 / worse[0])
    while True:
        if knocks is not None and knock < len(knocks) and knocks[knock] <= now:
            now, state, repaired = knocks[knock], FAILED, None if until is None else until[knock]
            knock += 1
        elif now > end:
            # The next change is known, though no row will see it.
            return Path(np.array([*times, now]), np.array([*states, 0], np.int8))
        else:
            state, repaired = states[-1], None
            if rng.random() * (worse[state] + better[state]) < worse[state]:
                state += 1
            else:
                state = 0 if state == FAILED else state - 1
        times.append(now)
        states.append(state)
        now += rng.exponential(1 / (worse[state] + better[state]))
        if repaired is not None:
            now = max(repaired, times[-1])
        elif state == FAILED and waits is not None:
            now += waits[failures]
            failures += 1
