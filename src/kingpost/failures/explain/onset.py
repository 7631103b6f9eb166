"""When the incident was, and which earlier rows are normal running."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.evidence import (
    MOST_WINDOWS,
    PARTS,
    POWER,
    Evidence,
    by_signal,
    by_view,
    pool,
)
from kingpost.failures.explain.normal import find_departures
from kingpost.failures.explain.prediction import FOLDS
from kingpost.failures.explain.system import LEAST_NORMAL, System
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, Singles, covered, quotient
from kingpost.runtime.parallel import run_here

_UNDER_WAY = 0.03  # the prior of an incident that began before both the log and `at`
_FLAGRANT = 6  # times the usual evidence: an earlier window with so much was an incident


class Scan(NamedTuple):
    """Windows of the log whose lengths are powers of two, and the evidence in each."""

    start: Integers
    length: Integers
    evidence: Singles
    """(signals, windows)"""
    excess: Floats
    """The pooled evidence, less what is usual in normal running."""


class Located(NamedTuple):
    """The incident's rows, and the model by which they were found."""

    start: int
    stop: int
    noticed: int
    """The row of `at`, or else `start`."""
    window: int
    """The place in the scan of the window that shows it best."""
    odds: float
    """That window's log-likelihood ratio plus its log prior."""
    scan: Scan
    evidence: Evidence
    earlier: Flags
    """(rows,) The earlier incidents that were found, and left out of normal running."""


def locate(system: System) -> Located:
    """Find the incident twice: against a guess at normal running, then the rows before it."""
    noticed = system.rows if system.at is None else system.at
    rough = _first_search(system, noticed)
    begun = min(rough.start, noticed)
    length = (system.rows if system.is_over else rough.stop) - begun
    # A cause may show somewhat before the rest.
    before = _normal_before(begun - min(length, begun // PARTS), system)
    is_same = np.array_equal(before, rough.evidence.departures.normal)
    evidence = (
        rough.evidence
        if is_same
        else Evidence(rough.evidence.departures._replace(normal=before), system.first)
    )
    earlier = _earlier_incidents(evidence, length)
    if is_same and not earlier.any():
        return rough
    del rough, evidence  # Each holds several copies of the log.
    return _search(system, before & ~earlier, earlier)


def _first_search(system: System, noticed: int) -> Located:
    guess = max(noticed // 2, 2 * noticed - system.rows if system.at else 0)
    none = np.zeros(system.rows, bool)
    rough = _search(system, _normal_before(guess, system), none)
    if rough.odds >= POWER or system.first:
        return rough
    # The incident may fill much of that guess.
    sooner = _search(system, _normal_before(guess // FOLDS, system), none)
    return sooner if sooner.odds > rough.odds + POWER * (system.at is None) else rough


def _normal_before(row: int, system: System) -> Flags:
    """Normal running as it was given, or else the rows before this one; less known incidents."""
    known = ~system.in_past
    return known & (
        (np.arange(system.rows) < (system.first or row)) | (np.cumsum(known) <= LEAST_NORMAL)
    )


def _earlier_incidents(evidence: Evidence, length: int) -> Flags:
    """(rows,) The normal windows of the incident's length that are far beyond nearly all others."""
    yardstick, normal = evidence.yardstick(length), evidence.departures.normal
    starts = yardstick.starts[yardstick.pooled > yardstick.usual + np.log(_FLAGRANT)]
    earlier, margin = normal.copy(), yardstick.length // 2 + 1
    earlier[normal] = covered(
        (starts - margin).clip(0), starts + yardstick.length + margin, evidence.normal_rows
    )
    return earlier & (np.sum(normal & ~earlier) >= LEAST_NORMAL)


def _search(system: System, normal: Flags, earlier: Flags) -> Located:
    evidence = Evidence(find_departures(system, normal), system.first)
    scan = _scan(system, evidence)
    prior = _prior(system, scan)
    # The likelihood ratio saturates, since aftermaths and other incidents are extreme too.
    odds = POWER * np.arcsinh(POWER * scan.excess.clip(max=2)) + np.log(prior / prior.sum())
    best = int(odds.argmax())
    starts, lengths = scan.start[[best]], scan.length[[best]]
    traces = leading_traces(evidence, evidence.ratios(starts, int(lengths[0]))[..., 0])
    weights = quotient(
        scan.evidence[:, best].astype(float) ** 2, _heights(traces, starts, lengths)[:, 0]
    )
    (start,), (stop,) = find_extents((weights @ traces)[None], starts, lengths, system.first)
    return Located(
        int(start),
        int(stop),
        int(start) if system.at is None else system.at,
        best,
        float(odds[best]),
        scan,
        evidence,
        earlier,
    )


def _scan(system: System, evidence: Evidence) -> Scan:
    """Windows that overlap by half, in step with `at` or else with the log's end."""
    lowest = system.first or LEAST_NORMAL
    anchor = system.rows if system.at is None else system.at

    def windows(length: int) -> Scan:
        stride, last = max(length // 2, 1), system.rows - length
        starts = np.union1d(
            np.arange(lowest + (anchor - lowest) % stride, last, stride), [lowest, last]
        )
        starts = starts[np.argsort(np.abs(starts - anchor), kind="stable")[:MOST_WINDOWS]]
        found = by_signal(evidence.ratios(starts, length))
        excess = evidence.yardstick(length).excess(pool(found))
        return Scan(starts, np.full(len(starts), length), found, excess)

    lengths = [2**power for power in range((system.rows - lowest).bit_length())]
    parts = run_here(windows, lengths, label=None)
    return Scan(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _prior(system: System, scan: Scan) -> Floats:
    """Each window's prior weight: near `at` or later; with no `at`, ending near the last row."""
    if system.at is None:
        since = system.rows - scan.start
        return np.asarray(
            (scan.length / since) ** (POWER if system.is_over else 1) / np.sqrt(since)
        )
    miss, rest = np.abs(scan.start - system.at), system.rows - system.at
    outside = np.maximum(scan.start - system.at, miss - scan.length + 1).clip(0)
    near = 1 / (np.sqrt((1 + miss) * (1 + miss / rest)) * (1 + outside / scan.length) ** 2)
    # With no rows before it, a window also shows how levels have moved since normal running.
    near[(scan.start == system.first) & (miss > 0)] *= _UNDER_WAY
    later = scan.length / (rest * (1 + np.log1p(miss)))
    return np.asarray(near + later * (scan.start > system.at))


def leading_traces(evidence: Evidence, ratios: Singles) -> Singles:
    """(signals, rows) Each signal's departures in its strongest view, signed to be positive.

    `ratios` is (2, views, signals), for a window of each.
    """
    view, signal = by_view(ratios).argmax(axis=0), np.arange(ratios.shape[-1])
    signs = np.sign(ratios[0, view, signal, None])
    return np.asarray(evidence.departures.series[view, signal] * signs)


def find_extents(
    traces: Array, starts: Integers, lengths: Integers, first: int
) -> tuple[Integers, Integers]:
    """For each trace, the run of rows around its window in which it is raised, by CUSUM.

    The reference value is halfway between its mean before the window and in it. No run begins
    before the row `first`.
    """
    traces, starts = traces[:, first:], starts - first
    height = _heights(traces, starts, lengths)
    base = _heights(traces, starts - 2 * lengths, 2 * lengths).clip(0, height.clip(0) / 2)
    rises = (traces - (base + height) / 2).clip(base - height, height - base)
    sums = np.pad(np.cumsum(rises, axis=1), ((0, 0), (1, 0)))
    rows = np.arange(sums.shape[1])
    start = np.where(rows < (starts + lengths)[:, None], sums, np.inf)[:, ::-1].argmin(axis=1)
    start = rows[-1] - start
    stop = np.where(rows > np.maximum(start, starts)[:, None], sums, -np.inf).argmax(axis=1)
    return first + start, first + stop


def _heights(traces: Array, starts: Integers, lengths: Integers) -> Array:
    """(traces, 1) The mean of each in its window."""
    rows = np.arange(traces.shape[1])
    inside = (rows >= starts[:, None]) & (rows < (starts + lengths)[:, None])
    return quotient((traces * inside).sum(axis=1), inside.sum(axis=1))[:, None]
