"""Invented records whose normal, noise and shocks are known, to learn which rows are calm."""

from math import nan
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from kingpost.curves.calm import LONGEST, Context
from kingpost.runtime.arrays import Floats
from training.draws import between, swell, wander
from training.storms import invent_storm, routine_faults

_DAY, _MONTH, _YEAR = 24.0, 730.5, 8766.0


class Record(NamedTuple):
    """Better when higher."""

    values: Floats
    normal: Floats
    """It stays where it was through a shock, however long that lasts."""
    shortfall: Floats
    """What the shocks take from normal."""
    noise: Floats
    """What would be added to normal if there were no shock."""
    context: Context
    counts_out: bool = False


def invent_record(rng: Generator) -> Record:
    kinds = _one_storm, _count, _service, _travel, _rate, _economy
    record = kinds[rng.choice(6, p=[0.22, 0.13, 0.35, 0.08, 0.1, 0.12])](rng)
    if rng.random() < 0.06:  # A wild reading or two.
        values, rows = record.values.copy(), rng.integers(len(record.values), size=2)
        best = 0 if record.context.harm else values[rows] + np.ptp(values) * between(rng, 0.2, 8)
        if len(values) > 12 and (record.context.harm or record.context.ceiling is None):
            values[rows] = best
        record = record._replace(values=values)
    rate = record.context.harm and not record.counts_out
    if rng.random() < (0.1 if rate else 0.25) and record.context.hours < _YEAR:  # Bare numbers.
        record = record._replace(context=record.context._replace(hours=nan))
    return record


def _rows(rng: Generator, most: float = LONGEST) -> int:
    return int(between(rng, 2, 12) if rng.random() < 0.06 else 5 * (most / 5) ** rng.beta(1.5, 1.8))


def _shocks(rng: Generator, rows: int, late: float, lasting: float) -> tuple[Floats, float]:
    """Shortfalls of about 1 at most, and the rows in a typical event.

    `late` is the chance that the record starts after its shock, and `lasting` that a shock leaves
    a loss that is never made good.
    """
    many = int(between(rng, 3, max(rows / 6, 3)))
    count = rng.choice(
        [0, 1, 2, many], p=[0.14, 0.5, 0.14, 0.22] if rows > 11 else [0.1, 0.9, 0, 0]
    )
    length = (
        between(rng, max(rows / 60, 2), 1.5 * rows)
        if count < 3
        else rows / count * between(rng, 0.02, 0.7)
    )
    if count == 1 and rng.random() < 0.6:  # The record was cut out for its event.
        length = rows * between(rng, 0.3, 2.5)
    time, harm, sizes = np.arange(rows, dtype=float), np.zeros(rows), rng.uniform(0, 1.5)
    if count > 12:  # One shape, at many times and sizes.
        shape = _shock(rng, np.arange(int(3 * length) + 3.0), max(length, 1.5), 0)
        blows = np.bincount(rng.integers(rows, size=count), rng.lognormal(0, sizes, count), rows)
        harm = lfilter(shape, [1], blows)
        harm = harm.clip(max=shape.max()) if sizes < 0.3 else harm
        return harm / (harm.max() or 1), length
    for number in range(count):
        own = max(length * rng.lognormal(0, 0.4), 1.5)
        onset = (
            rng.uniform(0, rows - 2)
            if rng.random() < 0.5 or number
            else between(rng, 0.3, 0.4 * rows)
        )
        if not number and rng.random() < late:
            onset = -own * rng.uniform(0.02, 0.4)
        onset = round(onset) if rng.random() < 0.5 else onset
        left = rng.uniform(0, 1) * (rng.random() < lasting / count and onset > 0)
        harm += rng.lognormal(0, sizes) * _shock(rng, time - onset, own, left)
    return harm / (harm.max() or 1), length


def _shock(rng: Generator, time: Floats, length: float, lasting: float) -> Floats:
    """A fall, a wait and a repair, on a clock that may stop and start."""
    fall = length * between(rng, 0.02, 0.5)
    wait = length * rng.uniform(0, 0.7) * (rng.random() < 0.4)
    repair = max(length - fall - wait, length / 10)
    since, form = (time - fall - wait).clip(0) / repair, rng.random()
    if rng.random() < 0.25:
        knots = np.sort(rng.uniform(0, 1.2, 2 * rng.integers(1, 4)))
        pauses = np.r_[0, np.diff(knots) * (np.arange(len(knots) - 1) % 2 == 0)].cumsum()
        since = since - np.interp(since, knots, pauses)
    if form < 0.12:
        return np.asarray((time > 0) * np.where(time <= length, 1.0, lasting))
    left = (1 - since).clip(0) if form < 0.45 else np.exp(-((3 * since) ** rng.lognormal(0.1, 0.3)))
    ramp = (time / fall).clip(0, 1) ** (1 if form < 0.45 else between(rng, 0.6, 2))
    return np.asarray(ramp * (lasting + (1 - lasting) * left))


def _noise(rng: Generator, rows: int) -> Floats:
    """Of about unit variance. It forgets its past many times over within the record."""
    if rng.random() < 0.3:
        # The days on which a place is closed are filled in from their neighbours.
        seen = np.flatnonzero(np.arange(rows) % 7 < (5 if rng.random() < 0.25 else 7))
        return np.interp(np.arange(rows), seen, rng.standard_normal(len(seen)))
    memory = between(rng, 0.3, max(min(rows / 25, 30), 0.3))
    noise = wander(rng, rows, np.exp(-1 / memory))
    if rng.random() < 0.3 and rows > 40:  # A cycle that was not taken out, or swells like one.
        period = between(rng, 4, rows / 5)
        cycle = 1.4 * np.sin(2 * np.pi * (np.arange(rows) / period + rng.random()))
        weight = rng.uniform(0.3, 0.97)
        slow = cycle if rng.random() < 0.5 else swell(rng, rows, period / 8)
        return np.asarray(weight * slow + np.sqrt(1 - weight**2) * noise)
    return noise


def _drift(rng: Generator, rows: int, depth: float) -> Floats:
    """The log of a normal that stays, grows, slowly declines or wanders."""
    time, form = np.linspace(0, 1, rows), rng.random()
    if form < 0.62:
        return np.zeros(rows)
    if form < 0.8:
        return np.asarray(between(rng, 0.05, 2) * depth * time ** between(rng, 0.8, 1.5))
    if form < 0.88 or rows < 60:
        return np.asarray(-between(rng, 0.03, 0.3) * depth * time * (rows >= 60))
    return between(rng, 0.02, 0.12) * depth * swell(rng, rows, rows * between(rng, 0.04, 0.2))


def _service(rng: Generator) -> Record:
    """Output, travel or customers served."""
    rows = _rows(rng)
    harm, length = _shocks(rng, rows, late=0.22, lasting=0.35)
    hours = min(
        between(rng, 2, 3 * _YEAR) / length if rng.random() < 0.8 else between(rng, 0.1, _YEAR),
        _YEAR,
    )
    depth = between(rng, 0.02, 1) if rng.random() < 0.5 else min(rng.uniform(0.3, 1.15), 1)
    exact, capped = rng.random() < (0.2 if rows > 20 else 0.35), rng.random() < 0.25
    noise = (
        _noise(rng, rows) * (not exact) * depth * between(rng, 0.003, 0.25 if rows > 20 else 0.06)
    )
    fastest = 0.1 + 0.5 * hours * rows / _YEAR  # A quicker rise is a recovery, and not growth.
    normal = np.exp(_drift(rng, rows, depth).clip(max=np.linspace(0, fastest, rows)) * (not capped))
    if rng.random() < 0.12 and not capped and harm.any():  # It comes back better than it was.
        gain = np.interp(
            np.arange(rows) - harm.argmax(), [length, length * rng.uniform(1.05, 2)], [0, 1]
        )
        normal = normal * (1 + gain * depth * between(rng, 0.05, 0.6))
    if capped:
        noise = (noise - noise.std() * rng.uniform(-0.5, 2.5)).clip(max=0)
    shortfall = normal * depth * harm
    rough = 1 + (not exact) * (rng.random() < 0.5) * between(rng, 0.01, 0.12) * _noise(rng, rows)
    values = ((normal - shortfall * rough) * (1 + noise)).clip(0, 1 if capped else None)
    ceiling = 1.0 if capped and rng.random() < 0.7 else None
    if not capped and rng.random() < 0.05:  # A bound that normal running does not reach.
        ceiling = float(max(values.max(), normal.max()) * between(rng, 1.02, 2))
    usual = np.median(noise) * capped
    offset = rng.uniform(0.3, 1.2) * (rng.random() < 0.04 and ceiling is None)  # A balance, say.
    return Record(
        values - offset,
        normal + usual - offset,
        shortfall,
        normal * (noise - usual),
        Context(hours, False, ceiling),
    )


def _travel(rng: Generator) -> Record:
    """Riders or sales by the day, with holidays, and at most one blow that is slow to heal."""
    rows = int(between(rng, 60, 2500))
    time, depth = np.arange(rows), rng.uniform(0.4, 1) * (rng.random() < 0.85)
    onset = between(rng, 3, rows) if rng.random() < 0.6 else rng.uniform(3, rows)
    length = between(rng, 30, 2000)
    healed = 1 - np.exp(-(((time - onset).clip(0) / length * 3) ** rng.uniform(0.6, 1.3)))
    harm = ((time - onset) / between(rng, 2, 30)).clip(0, 1) * (
        1 - min(rng.uniform(0.3, 1.2), 1) * healed
    )
    noise = _noise(rng, rows) * between(rng, 0.01, 0.08)
    days = (rng.random(rows) < rng.uniform(0.01, 0.04)) * rng.uniform(0.3, 1, rows)
    holidays = lfilter([1, *rng.uniform(0, 0.5, rng.integers(5))], [1], days).clip(max=1)
    # As a share of an earlier year, it is also high where that year had its holidays.
    holidays -= np.roll(holidays, 3) * (rng.random() < 0.25)
    noise = (1 + noise) * (1 - rng.uniform(0.05, 0.4) * holidays) - 1
    normal = np.exp(_drift(rng, rows, 0.4))
    shortfall = normal * depth * harm
    return Record(
        (normal - shortfall) * (1 + noise), normal, shortfall, normal * noise, Context(_DAY)
    )


def _rate(rng: Generator) -> Record:
    """Harm with a normal of its own, such as a wait or unemployment.

    Where it is logged daily or more often, it takes a long calm to show that normal.
    """
    rows, depth = _rows(rng), between(rng, 0.2, 8)
    hours = rng.choice(
        [1 / 60, 1, _DAY, 7 * _DAY, _MONTH, _YEAR], p=[0.12, 0.1, 0.13, 0.1, 0.4, 0.15]
    )
    rows = min(rows, int(100 * _YEAR / hours))
    harm, _ = _shocks(rng, rows, late=0.25 * (hours > _DAY), lasting=0.15)
    if hours <= _DAY:
        calm = int(between(rng, 1, 8) * {1: 48, _DAY: 5}.get(hours, 12))
        harm = np.r_[np.zeros(calm), harm][:LONGEST]
        rows = len(harm)
    noise = _noise(rng, rows) * min(depth * between(rng, 0.003, 0.15), 0.25) * (rng.random() < 0.9)
    normal = np.exp(-_drift(rng, rows, 0.3) * (rng.random() < 0.5))
    values = normal * (1 + depth * harm) * np.exp(noise)
    return Record(
        -values, -normal, normal * depth * harm, -normal * np.expm1(noise), Context(hours, True)
    )


def _count(rng: Generator) -> Record:
    """Things out: routine faults, and storms that stand far above them."""
    rows = _rows(rng)
    harm, length = _shocks(rng, rows, late=0.3, lasting=0.1)
    hours = rng.lognormal(np.log(40), 1.3) / length
    if not harm.any():  # Nobody asks about a few calm hours.
        rows = max(rows, int(between(rng, 10, 300)))
        harm, hours = np.zeros(rows), between(rng, 150, 3 * _YEAR) / rows
    exact = rng.random() < 0.25 and harm.any()
    shortfall = harm * np.exp((not exact) * between(rng, 0.002, 0.15) * _noise(rng, rows))
    usual = between(rng, 0.0003, 0.1) * (rng.random() < (0.4 if exact else 0.9) or not harm.any())
    routine = np.exp(rng.uniform(0.1, 0.7) * _noise(rng, rows) * (not exact))
    if rng.random() < 0.5 and not exact:
        routine = routine_faults(rng, rows) + rng.uniform(0, 0.5) * routine
    return _things_out(shortfall, usual * routine, min(hours, 7 * _DAY), rng)


def _one_storm(rng: Generator) -> Record:
    """Some hours or weeks of one storm, or of one region in it, from any row to any other."""
    storm = invent_storm(rng)
    last = storm.onset + 4 + int(700 ** rng.beta(1.6, 1))
    starts = 0, storm.onset - rng.integers(30), rng.integers(storm.onset, last - 2)
    first = rng.choice(np.array(starts), p=[0.15, 0.2, 0.65])
    step = min(
        rng.choice([0.1, 0.5, 1, 2, 6, 24], p=[0.06, 0.2, 0.2, 0.4, 0.1, 0.04]),
        (last - first) / 2.1,
    )
    at, rows = np.arange(first, last, step)[-LONGEST:], np.arange(len(storm.out))
    if rng.random() < 0.55:  # A county's count stands still for hours, and then drops.
        moves = rng.random(len(rows)) < 1 / between(rng, 2, 40)
        held = storm.out[np.maximum.accumulate(rows * moves)]
        held = storm.routine + (held - storm.routine).clip(0) * (storm.out > 3 * storm.routine)
        storm = storm._replace(out=held + (storm.out - held) * between(rng, 0.001, 0.3))
    if rng.random() < 0.25:  # Or it leaps about, as a few large feeders trip and are closed.
        leaps = np.exp(rng.uniform(0.1, 0.6) * wander(rng, len(rows), rng.uniform(0.7, 0.97)))
        storm = storm._replace(out=storm.routine + (storm.out - storm.routine) * leaps)
    out, routine = (np.interp(at, rows, one) for one in (storm.out, storm.routine))
    # Nobody starts a record as the storm ends, or asks about one before it stands out.
    if (first >= storm.onset and out[0] < 0.05) or out.max() < 10 * np.median(routine):
        return _one_storm(rng)
    return _things_out(out - routine, routine, step * (storm.hours[1] - storm.hours[0]), rng)


def _things_out(shortfall: Floats, routine: Floats, hours: float, rng: Generator) -> Record:
    usual, values = np.full(len(routine), np.median(routine)), (shortfall + routine).clip(0)
    # One fault that takes out several times the usual number is an event, if a small one.
    routine = routine.clip(max=3 * usual + routine.mean())
    shortfall = values - routine
    context = Context(hours, True, 0.0 if rng.random() < 0.3 else None)
    return Record(-values, -usual, shortfall, usual - routine, context, counts_out=True)


def _economy(rng: Generator) -> Record:
    """Growth, broken by slumps. Normal is the peak so far."""
    hours = rng.choice([_MONTH, 3 * _MONTH, _YEAR], p=[0.55, 0.15, 0.3])
    years = hours / _YEAR
    rows = max(_rows(rng, 100 / years), 4)
    trend = rng.normal(0.025, 0.015) * years * (2 if rng.random() < 0.15 else 1)
    growth = trend + abs(trend) * between(rng, 0.05, 1.5) * wander(rng, rows, rng.uniform(0, 0.9))
    level, onset = np.cumsum(growth * (rng.random() < 0.92) + trend * 1e-3), between(rng, 1, rows)
    if rng.random() < 0.06:
        level = np.log(np.linspace(1, np.exp(abs(trend) * rows), rows))
    while onset < rows:
        length = rng.lognormal(np.log(4), 0.5) / years
        shock = _shock(rng, np.arange(rows, dtype=float) - onset, length, rng.uniform(0, 1))
        level = level - between(rng, 0.02, 0.4) * shock
        onset += length / 2 + rng.gamma(2, 4) / years
    noise = _noise(rng, rows) * between(rng, 0.0001, 0.01) * (rng.random() < 0.6)
    clean = np.exp(level)
    normal = np.maximum.accumulate(clean)
    return Record(clean * (1 + noise), normal, normal - clean, normal * noise, Context(hours))
