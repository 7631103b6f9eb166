"""The fitted model: from a row of signals to its chance of failing, and its remaining life."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from kingpost.failures.risk.learners import Ensemble, calibrated, log_odds
from kingpost.failures.risk.runs import Runs
from kingpost.failures.risk.trends import Spans, trend_features
from kingpost.kernels.bins import Bins
from kingpost.runtime.arrays import Codes, Floats, Integers
from kingpost.runtime.parallel import run_here

_MATTERS, _MOST_DRIVERS = 0.2, 3  # of the largest signal's part in the score; and their number


@dataclass(frozen=True, eq=False)
class Features:
    """How signals become the codes of features. The first feature is the age."""

    signals: tuple[Bins, ...]
    spans: Spans
    bins: tuple[tuple[Bins, ...], ...]
    """For the age, and then for each signal."""

    @classmethod
    def learn(
        cls, signals: tuple[Bins, ...], spans: Spans, runs: Runs, rows: Integers
    ) -> "Features":
        def bins(signal: int) -> tuple[Bins, ...]:
            found = tuple(
                Bins.learn(pd.Series(own)) for own in _values(signals, spans, runs, rows, signal)
            )
            unordered = signal >= 0 and not signals[signal].ordered
            return tuple(replace(own, ordered=not unordered) for own in found)

        return cls(signals, spans, tuple(run_here(bins, range(-1, len(signals)), label=None)))

    @property
    def owner(self) -> Integers:
        """(features,) Each one's signal, or -1."""
        return np.repeat(np.arange(-1, len(self.signals)), list(map(len, self.bins)))

    def encode(self, runs: Runs, rows: Integers) -> Codes:
        """(features, rows) for some rising rows."""

        def codes(signal: int) -> Codes:
            values = _values(self.signals, self.spans, runs, rows, signal)
            return np.array(
                [
                    own.encode(pd.Series(one))
                    for own, one in zip(self.bins[signal + 1], values, strict=True)
                ]
            )

        return np.vstack(run_here(codes, range(-1, len(self.signals)), label="Reading trends"))


@dataclass(frozen=True, eq=False)
class SurvivalModel:
    """Two BART scores, and what each was seen to mean in rows that it had not learnt from."""

    features: Features
    within: float
    soon: Ensemble
    """Of failing within the span, in probits."""
    calibration: Floats
    """What turns that into log odds, from `platt`."""
    life: Ensemble
    """Of the remaining life, up to a horizon."""
    knots: Floats
    """Rising scores of `life`."""
    times: Floats
    survival: Floats
    """(knots, times) For rows with each score, the chance of lasting beyond each time."""
    modes: dict[str, Ensemble]
    sound: Codes
    """(features,) A typical row that was far from failing."""

    def probability(self, codes: Codes) -> Floats:
        return np.asarray(expit(calibrated(self.calibration, log_odds(self.soon(codes)))))

    def remaining(self, codes: Codes, probability: Floats) -> Floats:
        """(3, rows) The 10%, 50% and 90% points of the remaining life.

        Beyond what the log can show they are NaN, but for the first, which is then that limit.
        """
        place = np.interp(self.life(codes), self.knots, np.arange(len(self.knots)))
        below, above = (
            self.survival[np.floor(place).astype(int)],
            self.survival[np.ceil(place).astype(int)],
        )
        curves, edge = (
            below + (place % 1)[:, None] * (above - below),
            np.searchsorted(self.times, self.within),
        )
        # Each curve is bent to pass through the chance that the sharper score gives for the span.
        lasts, chance = (
            np.nan_to_num(curves[:, [edge]], nan=1).clip(1e-6, 1 - 1e-6),
            probability[:, None],
        )
        early = (1 - curves + 1e-6 * self.times / self.within) / (1 - lasts + 1e-6)
        failed = np.where(
            self.times <= self.within,
            chance * early.clip(max=1),
            1 - (1 - chance) * (curves / lasts).clip(max=1),
        )
        found = np.full((3, len(place)), np.nan)
        for row, own in enumerate(failed):
            known = np.isfinite(own)
            shares, times = np.maximum.accumulate(np.r_[0, own[known]]), np.r_[0, self.times[known]]
            found[:, row] = np.interp([0.1, 0.5, 0.9], shares, times, right=np.nan)
            found[0, row] = np.fmin(found[0, row], times[-1])
        return found

    def likeliest_mode(self, codes: Codes) -> list[str | None]:
        if not self.modes:
            return [None] * codes.shape[1]
        return [
            list(self.modes)[k] for k in np.argmax([own(codes) for own in self.modes.values()], 0)
        ]

    def drivers(self, codes: Codes) -> list[list[int]]:
        """For each row, the signals without whose departure its risk would fall most. -1 is age."""
        model, sign = (
            (self.soon, 1) if self.soon.features >= self.life.features else (self.life, -1)
        )
        owner, (_, count) = self.features.owner, codes.shape
        signals = np.unique(owner[: model.features])
        if not len(signals) or not count:
            return [[] for _ in range(count)]
        mended = np.hstack(
            [np.where((owner == own)[:, None], self.sound[:, None], codes) for own in signals]
        )
        falls = sign * (model(codes) - model(mended).reshape(len(signals), count))
        return [
            [
                int(signals[k])
                for k in np.argsort(-own)[:_MOST_DRIVERS]
                if own[k] > max(_MATTERS * own.max(), 0)
            ]
            for own in falls.T
        ]


def _values(
    signals: tuple[Bins, ...], spans: Spans, runs: Runs, rows: Integers, signal: int
) -> Floats:
    if signal < 0:
        return runs.age[rows][None]
    return trend_features(signals[signal], runs.codes[signal], runs.firsts[rows], rows, spans)
