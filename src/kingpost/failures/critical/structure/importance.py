"""Importance measures: what the system's risk would be with a component failed, or sound.

BART is fitted to the states of the critical components, and each is switched on and off in its
posterior. The model's mean error where the component is failed and where it is not is then added
back, which undoes the prior's shrinkage and measures components that are not in the model.
Intervals take in the posterior, and a Bayesian bootstrap over blocks of time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.bart.sampler import Settings, fit_ranks
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.verdicts import REPEATS_LABEL, VICTIM, Selection
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.outcome import Effect
from kingpost.failures.reliability import STATISTICS, reliability
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers, at_most

BLOCKS = 40
_DRAWS = 200
_ROWS_A_PATTERN = 200
_MOST_ROWS = 20_000
_AVERAGED_PATTERNS = 1000


def measure_importance(design: Design, selection: Selection, structure: Structure) -> pd.DataFrame:
    """For each component with a failed state: its reliability statistics and importance measures."""
    log, timeline, states = design.log, design.timeline, dict(structure.abnormal)
    for c in states:
        part = design.components[c]
        # A failure that acts after a delay counts as one for as long as it can still act.
        if len(part.failed_codes) == len(part.columns) and not structure.acts_later(c):
            states[c] = part.failed(log.signals)
    model = RiskModel.fit(list(states.values()), design.outcome.loss, timeline, design.seed)
    records = [dict.fromkeys(STATISTICS, np.nan) for _ in design.components]
    for c, (part, verdict) in enumerate(zip(design.components, selection.verdicts, strict=True)):
        if not part.failed_codes or verdict == REPEATS_LABEL:
            continue
        failed = part.failed(log.signals)
        if not len(rows := np.flatnonzero(failed & log.usable)):
            continue
        records[c] |= reliability(
            rows, np.flatnonzero(part.blank(log.signals) & log.usable & ~failed), timeline
        )
        effect = (
            model.effect(np.flatnonzero(states[c]), list(states).index(c))
            if c in states
            else model.effect(rows, None)
        )
        if verdict == VICTIM:
            effect = effect._replace(failed=effect.usual, sound=effect.usual)
        for name, draws in design.outcome.importance(effect).items():
            low, high = np.sort(draws[1:])[[_DRAWS // 40, -1 - _DRAWS // 40]]  # 95% limits
            records[c] |= {
                name: draws[0],
                f"{name}_low": min(low, draws[0]),
                f"{name}_high": max(high, draws[0]),
            }
    return pd.DataFrame(records)


def block_weights(rng: np.random.Generator) -> Floats:
    """(1 + draws, blocks)"""
    return np.vstack([np.ones(BLOCKS), rng.exponential(size=(_DRAWS, BLOCKS))])


@dataclass(frozen=True, eq=False)
class RiskModel:
    """Integers are pooled by their pattern of states, so the cost follows the patterns."""

    patterns: Codes
    """(states, patterns)"""
    predict: Callable[[Codes], Floats]
    """Gives (1 + draws, patterns)."""
    risk: Floats
    exposure: Floats
    """(1 + draws, patterns) weighted time in each pattern"""
    weights: Floats
    block: Integers
    durations: Floats
    errors: Floats
    """(rows,) times the duration"""
    totals: Floats
    """(3, 1 + draws) weighted time, outcome and error over the whole log"""
    averaged: Floats
    """(patterns,) zero, or the inverse of the chance of being among those averaged over"""

    @classmethod
    def fit(cls, states: list[Flags], outcome: Array, timeline: Timeline, seed: int) -> "RiskModel":
        rng = np.random.default_rng(seed)
        durations = timeline.durations
        patterns, pattern = _patterns([*states, ~timeline.usable])
        patterns = patterns[:-1] if states else patterns
        rows = _some_of_each(pattern, outcome, timeline.usable, rng)
        settings = Settings(
            n_trees=min(20 + 3 * len(states), 200), n_burn=500, n_draws=_DRAWS, thin=3, k=0.6
        )
        fitted = fit_ranks(patterns[:, pattern[rows]], outcome[rows], settings, seed)

        def predict(codes: Codes) -> Floats:
            draws = fitted(codes)
            return np.vstack([draws.mean(0), draws])

        risk, weights, block = predict(patterns), block_weights(rng), timeline.blocks(BLOCKS)
        values = np.where(timeline.usable, outcome, 0) * durations
        errors = values - risk[0, pattern] * durations
        time = np.bincount(block * risk.shape[1] + pattern, durations, BLOCKS * risk.shape[1])
        exposure = weights @ time.reshape(BLOCKS, -1)
        chance = np.minimum(
            1, exposure[0] / np.sort(exposure[0])[-_AVERAGED_PATTERNS:].clip(1).min() / 2
        )
        chance[:] = 1 if len(chance) <= _AVERAGED_PATTERNS else chance
        averaged = np.where(rng.random(len(chance)) < chance, 1 / chance.clip(1e-9), 0)
        totals = np.array(
            [weights @ np.bincount(block, v, BLOCKS) for v in (durations, values, errors)]
        )
        return cls(
            patterns, predict, risk, exposure, weights, block, durations, errors, totals, averaged
        )

    def effect(self, rows: Integers, state: int | None) -> Effect:
        """Of being failed in `rows`. `state` says which of the model's states that is, if any."""
        time, outcome, error = self.totals
        failed_time, failed_error = (
            self.weights @ np.bincount(self.block[rows], v[rows], BLOCKS)
            for v in (self.durations, self.errors)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            missed = failed_error / failed_time - (error - failed_error) / (time - failed_time)
        gained = lost = missed
        if state is not None:
            on = self.patterns[state] == 1
            lost = missed - self._switched(state, on * 1.0)
            gained = missed + self._switched(state, ~on * self.averaged)
        share, usual = failed_time / time, outcome / time
        return Effect(usual, usual + (1 - share) * gained, usual - share * lost, share)

    def _switched(self, state: int, among: Floats) -> Floats:
        """The mean change in risk from switching one state in some patterns."""
        chosen = np.flatnonzero(among)
        if not len(chosen):
            return np.zeros(len(self.weights))
        codes = self.patterns[:, chosen]
        codes[state] ^= 1
        exposure = self.exposure[:, chosen] * among[chosen]
        change = (self.predict(codes) - self.risk[:, chosen]) * exposure
        return np.asarray(change.sum(1) / exposure.sum(1).clip(1e-12))


def _patterns(states: list[Flags]) -> tuple[Codes, Integers]:
    """The distinct (states, patterns), and each row's."""
    pattern = np.zeros(len(states[0]), np.int64)
    for start in range(0, len(states), 32):
        for state in states[start : start + 32]:
            pattern = 2 * pattern + state
        _, first, pattern = np.unique(pattern, return_index=True, return_inverse=True)
    return np.array([state[first] for state in states], np.uint8), pattern


def _some_of_each(
    pattern: Integers, outcome: Array, usable: Flags, rng: np.random.Generator
) -> Integers:
    """Integers evenly spread over each pattern's outcomes, so that no risk needs correcting."""
    rows = np.flatnonzero(usable)
    rows = rows[np.lexsort((outcome[rows], pattern[rows]))]
    counts = np.bincount(pattern[rows])
    cap = _ROWS_A_PATTERN
    while cap > 10 and np.minimum(counts, cap).sum() > _MOST_ROWS:
        cap //= 2
    kept = np.minimum(counts, cap)
    owner = np.repeat(np.arange(len(counts)), kept)
    place = np.arange(len(owner)) - (np.cumsum(kept) - kept)[owner] + 0.5
    chosen = rows[
        (np.cumsum(counts) - counts)[owner] + (place * counts[owner] / kept[owner]).astype(int)
    ]
    return at_most(2 * _MOST_ROWS, chosen, rng)
