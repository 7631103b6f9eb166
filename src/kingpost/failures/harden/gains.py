"""What a choice of components gains, how sure that is, and which choices are as good."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kingpost.failures.critical.structure.attribution import Downtime
from kingpost.failures.harden.knapsack import SECONDS, Choice, best_within
from kingpost.failures.harden.replay import Replay
from kingpost.runtime.arrays import Floats, Integers

_REDRAWS, _MOST_BATCHES = 1000, 500  # enough for a 95% interval, in bounded time
_CHOICES_REDONE = 12  # Each costs an integer programme, and the optimism's noise is small by then.
_AS_GOOD = 0.9  # A swap that keeps less of the gain is no alternative, however unsure that is.


class Gain(NamedTuple):
    """The share of all downtime that a choice avoids, with 95% limits."""

    expected: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Gains:
    """The replay under a Bayesian bootstrap of the episodes."""

    replay: Replay
    prices: dict[int, float]
    batch: Integers
    """(down,) each row's episode or, in a long log, its run of episodes"""
    weights: Floats
    """(1 + redraws, batches) the log as it is, then a Bayesian bootstrap of it"""
    downtime: Floats
    """(1 + redraws,)"""
    seconds: float = SECONDS
    """For each integer programme. With none, a local search stands in."""

    @classmethod
    def of(
        cls, replay: Replay, prices: dict[int, float], outages: Downtime, rng: np.random.Generator
    ) -> "Gains":
        episodes = outages.episode[-1] + 1
        batches = min(episodes, _MOST_BATCHES)
        batch = outages.episode * batches // episodes
        weights = np.vstack([np.ones(batches), rng.exponential(size=(_REDRAWS, batches))])
        downtime = weights @ np.bincount(batch, outages.duration / outages.duration.sum())
        # One more episode, of a kind not yet seen, keeps an interval from promising everything.
        downtime[1:] += rng.exponential(1 / episodes, _REDRAWS)
        return cls(replay, prices, batch, weights, downtime)

    def cost(self, chosen: Collection[int]) -> float:
        return sum(self.prices[c] for c in chosen)

    def best(self, budget: float, redraw: int = 0) -> Choice:
        worth = self.replay.worth(self.weights[redraw, self.batch])
        return best_within(budget, worth, self.prices, self.seconds)

    def replayed(self, chosen: Collection[int]) -> Floats:
        """(1 + redraws,)"""
        return np.asarray(
            self.weights @ np.bincount(self.batch, self.replay.gains(chosen)) / self.downtime
        )

    def promise(self, chosen: tuple[int, ...]) -> Gain:
        """The replayed gain, less what choosing on the same episodes flatters it by.

        That is how much better a redrawn log's own choice looks there than here (Efron's
        optimism). The same difference for `chosen` averages zero, and takes out most of the noise.
        """
        own, optimism = self.replayed(chosen), 0.0
        for redraw in range(1, _CHOICES_REDONE + 1):
            lead = self.replayed(self.best(self.cost(chosen), redraw).components) - own
            optimism += (lead[redraw] - lead[0]) / _CHOICES_REDONE
        low, high = np.quantile(own[1:], [0.025, 0.975])
        expected = max(float(own[0] - optimism), 0.0)
        return Gain(
            expected, float(np.clip(low - optimism, 0, expected)), float(max(high, expected))
        )

    def swaps(self, chosen: tuple[int, ...], budget: float) -> dict[tuple[int, float], list[int]]:
        """Components not clearly worse than a chosen one, by that one and the gain given up."""
        best, spare = self.replayed(chosen), budget - self.cost(chosen)
        swaps = defaultdict(list)
        for out in chosen:
            rest = [c for c in chosen if c != out]
            least = max(_AS_GOOD * best[0], (best[0] + self.replayed(rest)[0]) / 2)
            for other, price in self.prices.items():
                if other not in chosen and price <= self.prices[out] + spare:
                    gains = self.replayed([*rest, other])
                    if gains[0] >= least and np.quantile(gains - best, 0.9) > -1e-9:
                        swaps[out, round(best[0] - gains[0], 6)].append(other)
        return swaps
