"""How strongly each signal stands out in the incident, beside stretches of normal running."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.departures import FOLDS, Departure, of_reading, of_state
from kingpost.failures.explain.window import LEAST_NORMAL, Window
from kingpost.records.traces import Traces
from kingpost.runtime.arrays import Floats

STANDS_OUT = 0.3
"""The least strength that is worth a mention: a reading a quarter past its limit throughout."""
_STRETCHES = 200
_LASTING = 0.75  # At 1, strength is a mean over the incident, and at 0 its worst row.
_HABIT, _RESIDUE = 0.9, 0.1  # The quantile of normal stretches that is taken off, and what stays.
_FALSE_ALARMS = (
    0.02  # of normal stretches. They overlap and share their day, so later ones do worse.
)


class Evidence(NamedTuple):
    """A signal's strongest departure."""

    strength: float
    """About the logarithm of its ratio, less as far as it is brief or habitual."""
    departure: Departure
    rows: slice
    """Of the log: when it was abnormal."""
    in_normal: Floats | None
    """Its strength in each stretch of normal running, if it has enough of that."""


def weigh(traces: Traces, window: Window, partners: dict[str, list[str]], name: str) -> Evidence:
    """The evidence against one signal. A state is also judged beside each of its partners'."""
    trace = traces.signals[name]
    normal = window.normal(trace)
    if trace.states is None:
        departures = list(of_reading(trace.log, normal, window))
    else:
        departures = [of_state(trace.log, normal, window)]
        for partner in partners.get(name, ()):
            other = traces.signals[partner]
            if (other.normal is None) == (trace.normal is None):
                count = len(other.states or ())
                joint = trace.log * count + other.log, normal * count + window.normal(other)
                departures.append(of_state(*joint, window, partner))
    if not departures:
        departures = [Departure("level", np.zeros(window.stop - window.start), np.zeros(0))]
    calibrated = len(normal) >= LEAST_NORMAL and (trace.normal is not None or not traces.has_normal)
    found = [_calibrated(one, window, calibrated) for one in departures]
    # Of two that tell much the same story, the simpler is told.
    most = max(one.strength for one in found)
    best = next(one for one in found if one.strength >= 0.8 * most)
    in_normal = np.max([one.in_normal for one in found], 0) if calibrated else None  # type: ignore[arg-type]
    return best._replace(strength=most, in_normal=in_normal)


def total_departure(evidence: list[Evidence]) -> tuple[float, float]:
    """The strength of all signals together, and what few stretches of normal running reach.

    One signal's is no guide: real normal running has its own rare events, but they stay small.
    """
    known = [one for one in evidence if one.in_normal is not None]
    if not known:
        return np.nan, np.nan
    strengths = np.array([np.r_[one.strength, one.in_normal] for one in known])
    own, *usual = np.maximum(strengths - STANDS_OUT, 0).sum(0)
    return float(own), max(float(np.quantile(usual, 1 - _FALSE_ALARMS)), STANDS_OUT / 2)


def _calibrated(departure: Departure, window: Window, calibrated: bool) -> Evidence:
    excess, after = _excess(departure.ratios), window.stop - window.at
    strength, in_normal = _strengths(excess[None], after)[0], None
    if calibrated:
        rows = len(departure.in_normal)
        length = min(len(excess), rows // FOLDS)
        starts = np.linspace(0, rows - length, _STRETCHES).astype(int)
        stride = max(length // 100, 1)
        stretches = departure.in_normal[starts[:, None] + np.arange(0, length, stride)]
        in_normal = _strengths(_excess(stretches), stretches.shape[1] * after / len(excess))
        habit = np.quantile(in_normal, _HABIT)
        strength, in_normal = (
            np.maximum(own - habit, _RESIDUE * own) for own in (strength, in_normal)
        )
    first, stop = _densest(excess)
    if departure.distances is not None and first < stop:
        # A running median shows a shift before it comes. The single rows say when it did.
        distances = departure.distances[first:stop]
        level = np.median(distances)
        first += int(np.argmin(np.r_[0, np.cumsum(np.minimum(distances, level) - level / 2)][:-1]))
    return Evidence(
        float(strength), departure, slice(window.start + first, window.start + stop), in_normal
    )


def _excess(ratios: Floats) -> Floats:
    """Their logarithms, smoothly floored at zero so that even normal rows can be ranked."""
    return np.asarray(np.log1p(np.square(np.square(ratios.clip(max=1e9)))) / 4)


def _strengths(excess: Floats, rows: float) -> Floats:
    """(stretches,) The mean of the worst rows, less as far as they are fewer than `rows`."""
    counts = np.arange(1, excess.shape[1] + 1)
    means = np.cumsum(-np.sort(-excess), 1) / counts
    return np.asarray(np.max(means * np.minimum(counts / rows, 1) ** _LASTING, 1))


def _densest(excess: Floats) -> tuple[int, int]:
    """The run of rows with the most excess over a level that normal rows stay below."""
    level = min(_excess(np.ones(1))[0], excess.max() / 2)
    sums = np.r_[0, np.cumsum(excess - max(level, excess.max() / 10))]
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return stop - int(np.argmin(sums[stop::-1])), max(stop, 1)
