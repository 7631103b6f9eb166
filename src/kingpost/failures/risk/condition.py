"""What a unit's signals add to its background hazard, at each time ahead.

The signals' future is unknown, so this is learnt by landmarking (van Houwelingen 2007): the time to
failure from each of many moments is one observation, censored when the unit is lost.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, ndtri

from kingpost.failures.risk.background import BackgroundRate
from kingpost.failures.risk.network import Examples, Network, cross_validated
from kingpost.failures.risk.regimes import find_regime
from kingpost.failures.risk.service import FollowUp, Moments, Service, Trace
from kingpost.failures.risk.signals import (
    FEATURES,
    Channel,
    Memories,
    Regime,
    Sensor,
    learn_channels,
)
from kingpost.runtime.arrays import Flags, Floats, Integers, Singles
from kingpost.runtime.parallel import run_here

_LANDMARKS = 6000  # spread evenly, and as many again before failures
_FOLDS, _BLOCKS, _MOST_CHANNELS = 4, 20, 40
_ALPHA = 0.02  # the chance that any unrelated signal passes the screening
_REACHES = np.array([0.25, 1, 4])  # of the span: how far ahead each test looks
_EXTREME = 8  # standard deviations


@dataclass(frozen=True, eq=False)
class Condition:
    """The signals that foretell failures, and the networks that read them."""

    channels: tuple[Channel, ...]
    regime: Regime | None
    memories: Memories
    scales: Singles
    """(2, inputs) The mean and standard deviation of each."""
    networks: tuple[Network, ...]
    modes: tuple[str, ...]

    @property
    def signals(self) -> list[str]:
        """The signals that new rows must have."""
        key = [self.regime.signal] if self.regime else []
        return list(dict.fromkeys([*(channel.name for channel in self.channels), *key]))

    def inputs(self, service: Service, moments: Moments) -> Singles:
        """(moments, inputs) Each channel's features in turn, and then the unit's age."""

        def features(channel: Channel) -> Singles:
            trace = service.trace(channel.name)
            varies = isinstance(channel, Sensor) and channel.by_regime is not None
            cells = _cells(service, self.regime, trace) if varies else None
            return channel.features(service, trace, cells, moments, self.memories)

        found = run_here(features, self.channels, label="Reading trends")
        return _standardised(np.vstack([*found, _life(service, moments)]).T, self.scales)

    def __call__(self, inputs: Singles) -> Floats:
        """(moments, bins + modes) What it adds to the log odds, and then the modes' log odds."""
        return np.asarray(np.mean([network(inputs) for network in self.networks], 0, float))

    def without(self, inputs: Singles, name: str) -> Singles:
        """The inputs, with one signal at its mean."""
        kept = np.repeat([channel.name != name for channel in self.channels], FEATURES)
        return np.asarray(inputs * np.append(kept, True))

    def doubts(self, service: Service, moments: Moments) -> Iterator[tuple[Flags, str]]:
        for channel in self.channels:
            yield from channel.doubts(service.trace(channel.name), moments, self.memories.fast)


def log_odds(hazards: Floats) -> Floats:
    """The log odds of failing in a bin, from the bin's cumulative hazard."""
    hazards = hazards.clip(1e-300, 30)
    return np.asarray(np.log(np.expm1(hazards)))


def fit_condition(
    service: Service, background: BackgroundRate, edges: Floats, span: float, seed: int
) -> Condition | None:
    """Screen the signals against the background, and fit networks to any that pass; else None."""
    names = [name for name in service.signals if name not in service.meters]
    if not names:
        return None
    rng, memories = np.random.default_rng(seed), Memories.of(service, span)
    moments, weights = _landmarks(service, span, edges[-1], rng)
    waits = service.follow_up(moments)
    odds = log_odds(background.hazards(service, moments, edges))
    examples = _examples(service, waits, weights, odds, edges, span)
    if not examples.failed.any():
        return None
    regime, varying = find_regime(service, service.tick or memories.fast, rng) or (None, set())
    tests = [_Test(examples, waits, edges[1:] <= reach * (1 + 1e-9)) for reach in span * _REACHES]

    def screen(bar: float, name: str) -> list[tuple[float, Channel, Singles]]:
        trace = service.trace(name)
        cells = _cells(service, regime, trace) if name in varying else None
        found = []
        for channel in learn_channels(name, trace, cells, len(service.names)):
            x = channel.features(service, trace, cells, moments, memories)
            tested = _with_squares(x.T)
            if (z := max(test.strength(tested, bar) for test in tests)) > bar:
                found.append((z, channel, x))
        return found

    bar = -ndtri(_ALPHA / 2 / FEATURES / len(names))
    found = [
        one
        for some in run_here(partial(screen, bar), names, label="Screening signals")
        for one in some
    ]
    if not (found := sorted(found, key=lambda one: -one[0])[:_MOST_CHANNELS]):
        return None
    raw = np.vstack([*(x for _, _, x in found), _life(service, moments)]).T
    scales = _scales(raw)
    examples = examples._replace(inputs=_standardised(raw, scales))
    fold = _folds(service, moments, waits, rng)
    failures = max(len(service.failures.unit) * (_FOLDS - 1) // _FOLDS, 1)
    # For recalibration, the bins within the span are one group, and later ones go in threes.
    within = np.searchsorted(edges, span)
    groups = (np.arange(len(edges) - 1) - within).clip(-1) // 3
    networks = cross_validated(examples, fold, groups, failures, seed)
    channels = tuple(channel for _, channel, _ in found)
    regime = regime if any(channel.name in varying for channel in channels) else None
    modes = tuple(service.common_modes)
    return Condition(channels, regime, memories, scales, networks, modes)


def _landmarks(
    service: Service, span: float, horizon: float, rng: np.random.Generator
) -> tuple[Moments, Floats]:
    """Sample landmarks, with the time that each represents. Half lie shortly before failures.

    Those have times to failure t that are uniform in log(t + a quarter of the span).
    """
    failures, little = service.failures, max(span / 4, service.tick)
    width, which = (
        math.log1p(horizon / little),
        np.arange(_LANDMARKS) * len(failures.unit) // _LANDMARKS,
    )
    waits = little * np.expm1(width * rng.random(_LANDMARKS))
    inside = waits <= service.spells.lengths[service.ending >= 0][which]
    near = service.running(Moments(failures.unit[which], failures.time[which] - waits).at(inside))
    moments = Moments(*map(np.concatenate, zip(service.spread(_LANDMARKS, rng), near, strict=True)))
    length, failed, _ = service.follow_up(moments)
    before = (failed & (length <= horizon)) / len(failures.unit) / width / (length + little)
    return moments, 1 / _LANDMARKS / (1 / service.spells.lengths.sum() + before)


def _examples(
    service: Service, waits: FollowUp, weights: Floats, odds: Floats, edges: Floats, span: float
) -> Examples:
    widths, (length, failed, spell) = np.diff(edges), waits
    through = ((length[:, None] - edges[:-1]) / widths).clip(0, 1)
    ended = failed[:, None] & (through > 0) & (length[:, None] <= edges[1:])
    # A failure falls in a wide bin for many more landmarks than in a narrow one.
    weights = weights[:, None] / np.sqrt(
        np.maximum(widths, widths[edges[1:] <= span].max(initial=0))
    )
    weights /= weights.mean()
    codes = np.append(service.common_modes.get_indexer(service.modes), -1)[service.ending[spell]]
    kinds = np.equal.outer(codes, np.arange(len(service.common_modes)))
    soon = np.sum(ended * weights * (edges[:-1] < span), 1, keepdims=True)
    parts = np.empty(0), odds, np.maximum(through, ended) * weights, ended * weights, kinds * soon
    return Examples(*(np.asarray(part, np.float32) for part in parts))


def _with_squares(features: Singles) -> Singles:
    """The standardised features and their squares, which detect risk at both extremes."""
    x = _standardised(features, _scales(features))
    return np.hstack([x, np.minimum(x * x, _EXTREME)])


class _Test:
    """Poisson tests of features against the background, in some bins of the time ahead."""

    def __init__(self, examples: Examples, waits: FollowUp, bins: Flags) -> None:
        seen = examples.failed @ bins
        due = (examples.exposure * expit(examples.odds)) @ bins
        # The landmarks before one failure count as one event, which is conservative.
        failures = len(np.unique(waits.spell[seen > 0]))
        self._seen, self._due = (some * failures / (some.sum() or 1) for some in (seen, due))

    def strength(self, features: Singles, bar: float) -> float:
        """The largest z of any feature.

        A rare feature's score is far from normal. So for those whose score passes the `bar`, z is
        the root of the likelihood-ratio statistic of a log-linear effect.
        """
        if not (total := self._due.sum()):
            return 0.0
        x = features - self._due @ features / total
        scores, variance = self._seen @ x, self._due @ x**2 + 1e-12
        gains = [
            slope * scores[j] - total * np.log(self._due @ np.exp(slope * x[:, j]) / total)
            for j in np.flatnonzero(scores**2 > bar**2 * variance)
            for slope in np.clip(scores[j] / variance[j], -2, 2) * np.geomspace(0.1, 2, 10)
        ]
        return math.sqrt(2 * max([0.0, *gains]))


def _folds(
    service: Service, moments: Moments, waits: FollowUp, rng: np.random.Generator
) -> Integers:
    """Whole units or, if they are few, runs of whole spells, so that no failure is in two folds."""
    units, block = np.unique(moments.unit, return_inverse=True)
    if len(units) < _BLOCKS:
        passed = np.r_[0, np.cumsum(service.ending >= 0)[:-1]]
        block = (passed * min(_BLOCKS, passed[-1] + 1) // (passed[-1] + 1))[waits.spell]
    return np.asarray(rng.permutation(block.max() + 1)[block] % _FOLDS)


def _cells(service: Service, regime: Regime | None, trace: Trace) -> Integers | None:
    return regime.at(service.trace(regime.signal), trace.moments) if regime else None


def _life(service: Service, moments: Moments) -> Floats:
    """The time since the unit was new or last repaired."""
    began = np.fmax(service.back_at(moments), service.born[moments.unit])
    return np.asarray(moments.time - began).clip(0)


def _scales(features: Singles) -> Singles:
    known = np.ma.masked_invalid(features)
    mean, deviation = known.mean(0, float).filled(0), known.std(0, float).filled(0)
    return np.array([mean, np.where(deviation > 1e-6 * abs(mean), deviation, np.inf)], np.float32)


def _standardised(features: Singles, scales: Singles) -> Singles:
    scores = np.nan_to_num((features - scales[0]) / scales[1]).clip(-_EXTREME, _EXTREME)
    return np.ascontiguousarray(scores, np.float32)
