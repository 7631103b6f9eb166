"""What the system's risk would be with a component failed, or sound.

BART is fitted to the states of the critical components, and each is switched on and off in its
posterior. The model's mean error where the component is failed and where it is not is then added
back, which undoes the prior's shrinkage and measures components that are not in the model.
Draws take in the posterior, and a Bayesian bootstrap over blocks of time.
"""

import numpy as np

from kingpost.bart.sampler import Settings, fit_ranks
from kingpost.failures.outcome import Effect, Outcome
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers, at_most

DRAWS = 200
_BLOCKS = 40
# These bound the time. Rows are pooled by their pattern of states, so it follows the patterns.
_ROWS_A_PATTERN, _MOST_ROWS, _AVERAGED_PATTERNS = 200, 20_000, 1000


class RiskModel:
    """BART on the components' states. Each result's first axis is the estimate, then draws."""

    def __init__(self, states: list[Flags], outcome: Outcome, seed: int) -> None:
        timeline, rng = outcome.timeline, np.random.default_rng(seed)
        self._states, self._block = [*states, ~timeline.usable], timeline.blocks(_BLOCKS)
        patterns, pattern = _patterns(self._states)
        self._patterns = patterns[:-1] if states else patterns
        rows = _some_of_each(pattern, outcome.loss, timeline.usable, rng)
        settings = Settings(min(20 + 3 * len(states), 200), 500, DRAWS, thin=3, k=0.6)
        self._fitted = fit_ranks(
            self._patterns[:, pattern[rows]], outcome.loss[rows], settings, seed
        )
        self._risk = self._predict(self._patterns)
        self._weights = np.vstack([np.ones(_BLOCKS), rng.exponential(size=(DRAWS, _BLOCKS))])

        loss, count = np.where(timeline.usable, outcome.loss, 0), patterns.shape[1]
        self._amounts = timeline.durations * [timeline.usable, loss, loss - self._risk[0, pattern]]
        self._totals = self._sums(slice(None))
        time = np.bincount(self._block * count + pattern, timeline.durations, _BLOCKS * count)
        self._exposure = self._weights @ time.reshape(_BLOCKS, -1)
        # Of very many patterns, the rare ones are sampled, and weighed by the inverse chance.
        common = 2 * np.sort(self._exposure[0])[-_AVERAGED_PATTERNS:].clip(1).min()
        chance = (self._exposure[0] / common).clip(1 if count <= _AVERAGED_PATTERNS else 1e-9, 1)
        self._averaged = (rng.random(count) < chance) / chance

    def effect(self, state: int) -> Effect:
        """The effect of switching one of the model's input states, by its index."""
        on = self._patterns[state] == 1
        gained, lost = self._switched(state, ~on * self._averaged), -self._switched(state, on * 1.0)
        return self.difference(np.flatnonzero(self._states[state]), gained, lost)

    def difference(
        self, rows: Integers, gained: Floats | int = 0, lost: Floats | int = 0
    ) -> Effect:
        """The effect of being failed in `rows`: the mean residual there, plus the model's.

        `gained` and `lost` are the model's predicted changes on switching the state on and off.
        """
        (time, loss, error), (failed_time, _, failed_error) = self._totals, self._sums(rows)
        with np.errstate(invalid="ignore", divide="ignore"):
            bias = failed_error / failed_time - (error - failed_error) / (time - failed_time)
        share, usual = failed_time / time, loss / time
        failed, sound = usual + (1 - share) * (bias + gained), usual - share * (bias + lost)
        return Effect(usual, failed, sound, share)

    def _sums(self, rows: Integers | slice) -> list[Floats]:
        """The time, the loss and the model's error in some rows."""
        by_block = (
            np.bincount(self._block[rows], amounts[rows], _BLOCKS) for amounts in self._amounts
        )
        return [self._weights @ sums for sums in by_block]

    def _predict(self, patterns: Codes) -> Floats:
        draws = self._fitted(patterns)
        return np.vstack([draws.mean(0), draws])

    def _switched(self, state: int, among: Array) -> Floats:
        """The mean change in risk from switching one state, in patterns with these weights."""
        if not len(chosen := np.flatnonzero(among)):
            return np.zeros(1 + DRAWS)
        patterns, exposure = self._patterns[:, chosen], self._exposure[:, chosen] * among[chosen]
        patterns[state] ^= 1
        change = (self._predict(patterns) - self._risk[:, chosen]) * exposure
        return np.asarray(change.sum(1) / exposure.sum(1).clip(1e-12))


def _patterns(states: list[Flags]) -> tuple[Codes, Integers]:
    """The distinct combinations of states, as (states, patterns), and each row's index in them."""
    pattern = np.zeros(len(states[0]), np.int64)
    for start in range(0, len(states), 32):
        for state in states[start : start + 32]:
            pattern = 2 * pattern + state
        _, first, pattern = np.unique(pattern, return_index=True, return_inverse=True)
    return np.array([state[first] for state in states], np.uint8), pattern


def _some_of_each(
    pattern: Integers, outcome: Array, usable: Flags, rng: np.random.Generator
) -> Integers:
    """Subsample each pattern's rows systematically by outcome, which preserves its mean risk."""
    rows = np.flatnonzero(usable)
    rows = rows[np.lexsort((outcome[rows], pattern[rows]))]
    counts, cap = np.bincount(pattern[rows]), _ROWS_A_PATTERN
    while cap > 10 and np.minimum(counts, cap).sum() > _MOST_ROWS:
        cap //= 2
    kept = np.minimum(counts, cap)
    owner = np.repeat(np.arange(len(counts)), kept)
    place = np.arange(len(owner)) - (np.cumsum(kept) - kept)[owner] + 0.5
    within = (place * counts[owner] / kept[owner]).astype(int)
    return at_most(2 * _MOST_ROWS, rows[(np.cumsum(counts) - counts)[owner] + within], rng)
