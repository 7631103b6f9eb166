"""Invented curves: outages, disrupted services, economies, scheduled work, and calm.

They share no code with `kingpost simulate` or the benchmarks' storms, on which the prior is tested.
"""

from math import inf

import numpy as np
from numpy.random import Generator

from kingpost.runtime.arrays import Floats
from training.draws import between, open_tickets, swell, wander
from training.examples import Recovery, last_asked

_ROWS = 900
_TIME = np.arange(_ROWS, dtype=float)
_DAY, _WEEK, _MONTH, _YEAR = 24.0, 168.0, 730.5, 8766.0


def invent(rng: Generator) -> Recovery:
    """A curve as the world makes them, with noise and mishaps."""
    kinds = _outage, _disruption, _economy, _uneventful
    return kinds[rng.choice(4, p=[0.3, 0.36, 0.21, 0.13])](rng)


def _outage(rng: Generator) -> Recovery:
    """The sum of open tickets. Large ones are mended first, and few make a staircase."""
    hours = rng.choice([0.25, 0.5, 1, 3, 6, 12, _DAY], p=[0.06, 0.03, 0.3, 0.05, 0.05, 0.06, 0.45])
    repair = np.clip(rng.lognormal(np.log(16 * hours**0.75), 0.9) / hours, 0.7, 120)
    fall = np.clip(rng.lognormal(np.log(3 * (repair * hours / 14) ** 0.5), 0.8) / hours, 0.2, 30)
    if rebuilt := rng.random() < 0.16:  # A catastrophe: the network must be built again.
        repair = min(repair * between(rng, 2, 12), 120)
    onset = int(rng.integers(4, 150))
    harm = _tickets(rng, onset, fall, repair)
    if rng.random() < 0.15 + 0.35 * (hours >= 12):  # Most of it passes with the hazard itself.
        fall = max(fall, rng.uniform(0.5, 1.5))
        harm = between(rng, 0.02, 0.6) * harm + _tickets(
            rng, onset, fall, fall * between(rng, 0.5, 1.5)
        )
    while rng.random() < 0.4:
        later = onset + fall + repair * between(rng, 0.3, 8)
        harm += between(rng, 0.05, 1.5) * _tickets(
            rng, later, fall, repair * rng.lognormal(-0.4, 0.5)
        )
    if rng.random() < 0.3:  # The storm's first bands come ahead of it.
        earlier = max(onset - fall * between(rng, 1, 6), 2)
        harm += between(rng, 0.03, 0.5) * _tickets(
            rng, earlier, fall, repair * rng.lognormal(-0.4, 0.5)
        )
    harm /= max(harm.max(), 1e-9)
    end = last_asked(harm[:400], onset)
    out = harm * np.exp(between(rng, 0.002, 0.12) * wander(rng, _ROWS, rng.uniform(0, 0.8)))
    normal = between(rng, 0.0005, 0.05) * (rng.random() < 0.75)
    out += normal * np.exp(rng.uniform(0.2, 1.2) * wander(rng, _ROWS, rng.uniform(0.3, 0.9)))
    if rng.random() < 0.15:  # A feed that now and then reports nothing, or the same again.
        out[rng.random(_ROWS) < 0.015] = 0
        out = out[
            np.maximum.accumulate(np.arange(_ROWS) * (rng.random(_ROWS) < rng.uniform(0.4, 1)))
        ]
    if rng.random() < 0.15:  # Or counts some customers twice.
        out *= 1 + (rng.random(_ROWS) < 0.02) * rng.random(_ROWS)
    if rng.random() < (0.25 if rebuilt else 0.7):
        return Recovery(_TIME, -out, hours, -normal, -inf, 0.0, onset, end)
    total = out.max() * between(rng, 1, 1 + 100 / (3 + repair)) + 1e-9
    best = total if rng.random() < 0.5 else inf
    return Recovery(_TIME, total - out, hours, total - normal, 0.0, best, onset, end)


def _tickets(rng: Generator, onset: float, fall: float, repair: float) -> Floats:
    count = int(between(rng, 3, 3000))
    size = rng.lognormal(0, rng.uniform(0.3, 1.6), count)
    shape = rng.uniform(1.5, 6)
    start = onset + rng.gamma(shape, fall / np.sqrt(shape), count)
    # Shape 1 mends a fixed share a day. Above it, crews finish; below it, the tail is long.
    spell = rng.weibull(np.clip(rng.lognormal(0.1, 0.42), 0.5, 4), count)
    if rng.random() < 0.15:  # A fixed number a day.
        spell = rng.uniform(0, 2, count)
    stop = start + repair * spell * (size / np.average(size, weights=size)) ** -rng.uniform(0, 0.2)
    if rng.random() < 0.35:  # Crews wait for the storm to pass.
        stop += (np.quantile(start, 0.9) + repair * between(rng, 0.05, 1) - start).clip(0)
    return open_tickets(start, stop, size / size.sum(), _ROWS)


def _blow(
    rng: Generator, onset: float, fall: float, repair: float, lasting: float, wait: float = 0
) -> Floats:
    """A ramp, a wait and a stretched-exponential repair that leaves a lasting share."""
    ramp = ((_TIME - onset) / fall).clip(0, 1) ** between(rng, 0.6, 1.8)
    if rng.random() < 0.6:
        ramp = ramp**2 * (3 - 2 * ramp)
    wait += repair * between(rng, 0.03, 1.5) * (rng.random() < 0.35)
    since = (_TIME - onset - fall - wait).clip(0) / repair
    left = np.exp(-(since ** np.clip(rng.lognormal(0.3, 0.38), 0.5, 3)))
    slowly = np.exp(-since / between(rng, 5, 200))
    return np.asarray(ramp * ((1 - lasting) * left + lasting * slowly))


def _disruption(rng: Generator) -> Recovery:
    """Output, travel or trade, about a level that drifts and may have seasons."""
    hours = rng.choice([1 / 60, 1, _DAY, _WEEK, _MONTH], p=[0.02, 0.1, 0.3, 0.43, 0.15])
    fall = np.clip(rng.lognormal(np.log(3.3 if hours < _MONTH else 2), 0.6), 0.5, 30)
    depth = between(rng, 0.06, 1) if rng.random() < 0.6 else rng.uniform(0.4, 1)
    if rng.random() < 0.12:  # A shutdown.
        depth = rng.uniform(0.85, 1)
    repair = np.clip(rng.lognormal(np.log((1.6 + 11 * depth**2) * fall**0.6), 0.9), 0.7, 120)
    onset = int(rng.integers(4, 150))
    lasting = rng.uniform(0.3 * depth - 0.3, 0.85) * (rng.random() < 0.65 + 0.25 * depth)
    # A deep fall is often a closure, which lasts until someone ends it.
    closed = (rng.random() < 1.2 * depth - 0.2) * rng.lognormal(np.log(2 + 12 * depth**2), 0.8)
    if rng.random() < 0.55 - 0.5 * depth:  # A hazard that passes as fast as it came.
        repair, closed = max(fall * rng.lognormal(-0.2, 0.35), 0.7), 0.0
    if hours <= _DAY and rng.random() < 0.19:  # Weather, or a strike, stops it for some days.
        fall, depth, lasting = between(rng, 0.4, 1.2), min(rng.uniform(0.7, 1.2), 1), 0.0
        repair, closed = between(rng, 0.5, 2), between(rng, 0.3, 5)
    if hours == 1 and rng.random() < 0.95:  # The same, seen hour by hour.
        fall, depth, lasting = between(rng, 1, 14), min(rng.uniform(0.4, 1.2), 1), 0.0
        repair, closed = between(rng, 2, 20), between(rng, 1, 40)
    # Rows are sums over their periods, so the first one of the fall shows only a part of it.
    harm = _blow(rng, onset + rng.random(), fall, repair, lasting, closed)
    while rng.random() < 0.5:
        later = onset + fall + closed + repair * between(rng, 0.7, 10)
        harm += between(rng, 0.1, 1) * _blow(rng, later, fall * rng.lognormal(0.3, 0.5), repair, 0)
    noise = between(rng, 0.002, 0.2) * depth
    level = noise * (
        rng.random() * wander(rng, _ROWS, rng.uniform(0, 0.6))
        + wander(rng, _ROWS, 1 - between(rng, 0.02, 0.5))
    )
    level += (
        (rng.random() < 0.6)
        * between(rng, 0.03, 0.25)
        * depth
        * swell(rng, _ROWS, between(rng, 2, 15))
        * (hours > _DAY or rng.random() < 0.4)
    )
    if rng.random() < 0.25:
        period = {_WEEK: 52, _MONTH: 12}.get(hours, between(rng, 7, 60))
        level += (
            between(rng, 0.02, 0.3) * depth * np.sin(2 * np.pi * (_TIME / period + rng.random()))
        )
    level += (rng.random() < 0.4) * rng.normal(0.001, 0.003) * depth * (_TIME - onset).clip(max=300)
    value = np.exp(level) * (1 - depth * harm / max(harm.max(), 0.3)).clip(0)
    end = min(last_asked(harm[:400], onset), int(onset + 3 * fall + closed + 12 * repair))
    if rng.random() < 0.15:  # A measure of harm with a normal of its own, such as a wait.
        return Recovery(
            _TIME,
            -np.exp(level) * (1 + 4 * depth * harm).clip(0.1),
            hours,
            -1.0,
            -inf,
            0.0,
            onset,
            end,
        )
    if level.std() < 0.03 * depth and rng.random() < 0.5:  # It runs at its capacity.
        return Recovery(_TIME, value.clip(max=1), hours, 1.0, 0.0, 1.0, onset, end)
    return Recovery(_TIME, value, hours, 1.0, 0.0, inf, onset, end)


def scheduled(rng: Generator) -> Recovery:
    """Work that keeps to one pace, a fixed amount or a fixed share a step, and is read exactly."""
    hours = rng.choice([0.25, 1, _DAY, _WEEK], p=[0.1, 0.4, 0.4, 0.1])
    onset, fall, repair = int(rng.integers(4, 40)), int(between(rng, 1, 10)), between(rng, 2, 60)
    since = (_TIME - onset - fall).clip(0) / repair
    left = np.exp(-since) if rng.random() < 0.5 else (1 - since / 2).clip(0)
    harm = ((_TIME - onset) / fall).clip(0, 1) * left
    end = last_asked(harm[:400], onset)
    noise = (rng.random() < 0.6) * between(rng, 0.0005, 0.015)
    if rng.random() < 0.5:
        out = harm * np.exp(noise * wander(rng, _ROWS, 0)) + noise / 3 * np.exp(
            wander(rng, _ROWS, 0) / 2
        )
        return Recovery(_TIME, -out, hours, -noise / 3, -inf, 0.0, onset, end)
    value = 1 - rng.uniform(0.1, 1) * (harm + noise * wander(rng, _ROWS, 0))
    return Recovery(_TIME, value.clip(0), hours, 1.0, 0.0, inf if noise else 1.0, onset, end)


def _economy(rng: Generator) -> Recovery:
    """Growth that persists, broken by slumps of which a part is made good."""
    hours = rng.choice([_MONTH, 3 * _MONTH, _YEAR], p=[0.55, 0.1, 0.35])
    years = hours / _YEAR
    fall = np.clip(rng.lognormal(np.log(1.1 + 0.9 * years), 0.75) / years, 1, 50)
    depth = between(rng, 0.015 + 0.04 * years, 0.5)
    trend = rng.normal(0.026 - 0.013 * years, 0.014) * years
    swing = between(rng, 0.08, 0.7) * depth / (fall + 1)
    growth = trend + swing * wander(rng, _ROWS, rng.uniform(0, 0.85 - 0.4 * years))
    onset = int(rng.integers(4, 80))
    repair = fall * rng.lognormal(0.3, 0.5) + 0.3
    slump = _blow(rng, onset, fall, repair, rng.uniform(0, 1))
    later = onset
    while (later := later + int(fall + 1 + rng.gamma(2, 4 + 8 * years) / years)) < 400:
        slump += between(rng, 0.2, 1.2) * _blow(
            rng, later, fall * rng.lognormal(0, 0.4), repair, 0.5
        )
    level = np.cumsum(growth) - (depth + trend * fall) * slump
    level += between(rng, 0.002, 0.05) * depth * wander(rng, _ROWS, 0)
    if level[onset] - level[onset : onset + int(fall) + 2].min() < 0.6 * depth:
        return _economy(rng)  # Growth hid the slump.
    value = np.exp((level - level[onset]).clip(-4, 4))
    end = int(min(onset + 2 * fall + 3 * repair + 2, 400))
    if rng.random() < 0.1:  # Unemployment, say.
        value = -np.exp(
            np.log(rng.uniform(1.3, 2.5)) * (slump * 0.8 + 0.1 * wander(rng, _ROWS, 0.95))
        )
        return Recovery(_TIME, value, hours, value[onset], -inf, 0.0, onset, end)
    return Recovery(_TIME, value, hours, 1.0, 0.0, inf, onset, end)


def _uneventful(rng: Generator) -> Recovery:
    """Noise, a random walk or a trend."""
    hours = rng.choice(
        [1 / 60, 1, _DAY, _WEEK, _MONTH, 3 * _MONTH, _YEAR],
        p=[0.1, 0.15, 0.2, 0.1, 0.15, 0.05, 0.25],
    )
    level = wander(rng, _ROWS, rng.uniform(0, 0.95)) * between(rng, 0.1, 3)
    if rng.random() < 0.6 or hours > _WEEK:
        level = level / 3 + np.cumsum(
            wander(rng, _ROWS, rng.uniform(0, 0.5)) + (rng.random() < 0.15) * rng.normal(0, 0.3)
        )
    value = np.exp(level * between(rng, 0.001, 0.02))
    if rng.random() < 0.3:
        return Recovery(_TIME, -value, hours, -1.0, -inf, 0.0, 0, 0)
    return Recovery(_TIME, value, hours, 1.0, 0.0, inf, 0, 0)
