"""How strongly each signal stands out in the incident, beside stretches of normal running."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.departures import (
    FOLDS,
    Departure,
    as_rates,
    of_reading,
    of_silence,
    of_state,
)
from kingpost.failures.explain.window import LEAST_NORMAL, Window
from kingpost.records.views.traces import Traces
from kingpost.runtime.arrays import Floats

STANDS_OUT = 0.3
"""The least strength that is worth a mention: a reading a quarter past its limit throughout."""
_STRETCHES, _ROWS_A_STRETCH = 200, 100
_SAME_STORY = 0.8  # Of two departures that are so nearly as strong, the simpler is told.
_SHORT = 0.5  # is added to the threshold where normal running is no longer than the search
_FLAGRANT = 2.5  # twelve times its limit, throughout
_CLIPPED = 0.85  # the quantile at which distances are cut, so that one spike dates no shift
_LASTING = 0.85  # At 1, strength is a mean over the incident, and at 0 its worst row.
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


def score_signal(
    traces: Traces, window: Window, partners: dict[str, list[str]], name: str
) -> Evidence:
    """The evidence against one signal. A state is also judged beside each of its partners'."""
    trace = traces.signals[name]
    log, normal = trace.log, window.normal(trace)
    if trace.states is None:
        departures = list(of_reading(*as_rates(log, normal) or (log, normal), window))
    else:
        departures = [of_state(log, normal, window)]
        for partner in partners.get(name, ()):
            other = traces.signals[partner]
            if (other.normal is None) == (trace.normal is None):
                count = len(other.states or ())
                joint = log * count + other.log, normal * count + window.normal(other)
                departures.append(of_state(*joint, window, partner))
    if not departures or (len(normal) >= LEAST_NORMAL and np.isnan(log[window.searched]).any()):
        departures.append(of_silence(log, normal, window))
    found = [_calibrated(one, window) for one in departures]
    most = max(one.strength for one in found)
    best = next(one for one in found if one.strength >= _SAME_STORY * most)
    stretches = [one.in_normal for one in found if one.in_normal is not None]
    return best._replace(strength=most, in_normal=np.max(stretches, 0) if stretches else None)


def total_strength(strengths: Floats) -> Floats:
    """Of (signals, ...) together.

    The strongest alone is no guide: real normal running has its own rare events, in a few signals.
    """
    return np.asarray(np.maximum(strengths - STANDS_OUT, 0).sum(0))


def find_threshold(evidence: list[Evidence], window: Window) -> float:
    """The total strength that few stretches of normal running reach."""
    if not (known := [one for one in evidence if one.in_normal is not None]):
        return np.inf
    usual = np.quantile(
        total_strength(np.array([one.in_normal for one in known])), 1 - _FALSE_ALARMS
    )
    # Few separate stretches fit into a short normal running, and their worst is far from the worst.
    rows = max(len(one.departure.in_normal) for one in known)
    doubt = min(FOLDS * (window.stop - window.start) / rows, 1)
    return float(usual * (1 + doubt) + STANDS_OUT + _SHORT * doubt)


def is_flagrant(evidence: Evidence) -> bool:
    """Whether a reading that was never restless has gone so far that it is unusual on its own."""
    if evidence.departure.distances is None or evidence.in_normal is None:
        return False
    return bool(evidence.strength >= _FLAGRANT + evidence.in_normal.max())


def _calibrated(departure: Departure, window: Window) -> Evidence:
    weights, after = window.weights, window.stop - window.at
    excess = _excess(departure.ratios)
    strength, in_normal = _strengths((excess * weights)[None], after)[0], None
    if (rows := len(departure.in_normal)) >= LEAST_NORMAL:
        length = min(len(excess), rows // FOLDS)
        starts = np.linspace(0, rows - length, _STRETCHES).astype(int)
        offsets = np.arange(0, length, max(length // _ROWS_A_STRETCH, 1))
        stretches = _excess(departure.in_normal[starts[:, None] + offsets])
        stretches *= weights[len(weights) - 1 - offsets[::-1] * len(weights) // length]
        in_normal = _strengths(stretches, len(offsets) * after / len(excess))
        habit = np.quantile(in_normal, _HABIT)
        strength, in_normal = (
            np.maximum(own - habit, _RESIDUE * own) for own in (strength, in_normal)
        )
    first, stop = _spell(excess, weights)
    if departure.distances is not None:
        # A running median shows a shift before it comes. The single rows say when it did.
        distances = departure.distances[first:stop]
        distances = distances.clip(max=np.quantile(distances, _CLIPPED))
        first += int(np.argmin(np.r_[0, np.cumsum(distances - distances.mean() / 2)][:-1]))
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


def _spell(excess: Floats, weights: Floats) -> tuple[int, int]:
    """The run of rows with the most weighted excess over a level that normal rows stay below."""
    most = (excess * weights).max()
    level = max(min(_excess(np.ones(1))[0], most / 2), most / 10)
    sums = np.r_[0, np.cumsum((excess - level) * weights)]
    stop = max(int(np.argmax(sums - np.minimum.accumulate(sums))), 1)
    return stop - 1 - int(np.argmin(sums[stop - 1 :: -1])), stop
