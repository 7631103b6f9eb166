"""Invented storms: customers out, half-hour by half-hour, as crews work through the tickets."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kingpost.recovery.forecast.prior.storms import crew_hours
from kingpost.runtime.arrays import Floats
from training.draws import between, open_tickets, wander

_ROWS, _ONSET = 1300, 150
_ROW = np.arange(_ROWS, dtype=float)


class Storm(NamedTuple):
    hours: Floats
    """From a local midnight."""
    out: Floats
    """About 1 at the peak."""
    routine: Floats
    """The part of that which ordinary faults leave out."""
    onset: int


def invent_storm(rng: Generator, steady: float = 0.1) -> Storm:
    """`steady` is the chance that it is scheduled work, and no storm."""
    # An incident of minutes has the same shapes, as does a catastrophe that takes weeks.
    stretch = rng.choice([1, between(rng, 0.002, 0.3), between(rng, 1.5, 8)], p=[0.88, 0.06, 0.06])
    step, slow = 0.5 * stretch, max(stretch, 1)
    hours = rng.uniform(0, 24) + step * _ROW
    repair = min(
        rng.lognormal(np.log(27), 0.5) * (between(rng, 1.5, 7) if rng.random() < 0.1 else 1), 260
    )
    fall = rng.lognormal(np.log(4.5 * (repair / 25) ** 0.35), 0.65) / slow**0.6
    if rng.random() < steady:
        return Storm(hours, *_steady_work(rng, hours, fall, repair), _ONSET)
    pace = (
        np.diff(crew_hours(hours - rng.normal(0.5, 1.5), rng.uniform(0.2, 0.95)), prepend=np.nan)
        / step
    )
    pace[0] = 1
    pace *= np.exp(rng.uniform(0.15, 0.55) * wander(rng, _ROWS, np.exp(-1 / between(rng, 8, 100))))
    work = np.cumsum(pace)
    # A large storm has many tickets, and stands far above the routine faults. One county has few.
    large = between(rng, 0.2, 5) * (slow**0.5 * repair / 25) ** 0.8
    county = rng.random() < 0.25
    tickets = between(rng, 3, 150) if county else 400 * large * between(rng, 0.5, 4)
    out = _blow(rng, work, _ONSET, fall, repair, tickets)
    if rng.random() < 0.3:  # Where it struck hardest, lines must be built again.
        slower = repair * between(rng, 1.5, 3)
        out += between(rng, 0.08, 0.6) * _blow(rng, work, _ONSET, fall, slower, 3 + tickets / 2)
        out /= out.max()
    while rng.random() < 0.38 / (1 + large / 2):
        later = _ONSET + fall + between(rng, 10, 150)
        size = between(rng, 0.05, 1.1)
        out += size * _blow(rng, work, later, fall, 20 * rng.lognormal(0, 0.5), 3 + tickets * size)
    if rng.random() < 0.3:  # The storm's first bands come ahead of it.
        earlier = max(_ONSET - between(rng, 5, 80), 2)
        out += between(rng, 0.03, 0.5) * _blow(rng, work, earlier, fall, 14, 3 + tickets / 5)
    routine = routine_faults(rng, _ROWS) * min(0.018 / large * between(rng, 0.3, 3), 0.05)
    routine *= not (county and rng.random() < 0.6)  # A county often has nobody out at all.
    out = (out + routine) * np.exp(
        between(rng, 0.003, 0.05) / max(large, 1) * wander(rng, _ROWS, rng.uniform(0, 0.8))
    )
    if rng.random() < 0.1:  # A feed that now and then reports nothing, or the same again.
        out[rng.random(_ROWS) < 0.005] = 0
        out = out[
            np.maximum.accumulate(np.arange(_ROWS) * (rng.random(_ROWS) < rng.uniform(0.3, 1)))
        ]
    return Storm(hours, out, routine, _ONSET)


def routine_faults(rng: Generator, rows: int) -> Floats:
    """Things out on ordinary days, of mean 1: from a steady count to a few lone spikes."""
    length = between(rng, 2, 10)
    count = 1 + int(rows / length * between(rng, 0.2, 20))
    start, size = rng.uniform(-20, rows, count), rng.lognormal(0, rng.uniform(0.5, 1.5), count)
    out = open_tickets(start, start + rng.exponential(length, count), size, rows)
    return out / (float(out.mean()) or 1.0)


def _blow(
    rng: Generator, work: Floats, onset: float, fall: float, repair: float, tickets: float
) -> Floats:
    """The sum of open tickets, 1 at its peak. Each takes its share of `work`, large ones less."""
    count = int(tickets)
    size = rng.lognormal(0, rng.uniform(0.7, 1.5), count)
    shape = rng.uniform(1.5, 6)
    start = onset + rng.gamma(shape, fall / np.sqrt(shape), count)
    # Shape 1 mends a fixed share a day. Above it, crews finish; below it, the tail is long.
    bend = np.clip(rng.lognormal(0.15 * np.log(repair / 25), 0.22), 0.5, 4)
    spell = rng.weibull(bend, count) * 2.3 ** (1 - 1 / bend)
    spell *= repair * (size / np.average(size, weights=size)) ** -rng.uniform(0, 0.15)
    begun = start
    if rng.random() < 0.25:  # Crews wait for the storm to pass.
        begun = np.maximum(start, np.quantile(start, 0.9) + repair * between(rng, 0.05, 0.5))
    if rng.random() < 0.04:  # A planned shutoff ends all at once.
        begun, spell = start + repair * rng.uniform(1, 3), spell * rng.uniform(0.15, 0.5)
    stop = np.interp(np.interp(begun, _ROW, work) + spell, work, _ROW, right=_ROWS)
    # Much that trips in a storm is switched back within the hour or two.
    switched = rng.random(count) < rng.uniform(0, 0.7)
    stop = np.where(switched, np.minimum(start + rng.exponential(3, count), stop), stop)
    out = open_tickets(start, stop, size, _ROWS)
    return out / (float(out.max()) or 1.0)


def _steady_work(
    rng: Generator, hours: Floats, fall: float, repair: float
) -> tuple[Floats, Floats]:
    """Work that keeps to one pace, a fixed amount or a fixed share, and is read all but exactly."""
    work = crew_hours(hours, rng.uniform(0.3, 0.9) * (rng.random() < 0.4)) / (hours[1] - hours[0])
    fall, repair = 1 + 2 * fall, repair * between(rng, 0.6, 3)
    since = (work - np.interp(_ONSET + fall, _ROW, work)).clip(0) / repair
    left = np.exp(-since) if rng.random() < 0.6 else (1 - since / 2).clip(0)
    out = ((_ROW - _ONSET) / fall).clip(0, 1) * left
    routine = between(rng, 0.0002, 0.01) * rng.uniform(0.3, 1.7, _ROWS)
    return out * np.exp(between(rng, 0.0005, 0.01) * wander(rng, _ROWS, 0)) + routine, routine
