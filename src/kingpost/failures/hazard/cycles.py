"""Find periods that the signals share and the calendar lacks, such as a batch process's."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import median_filter

from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING, Binned
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.parallel import run_at_home

_LEAST_TURNS = 8  # Fewer cycles in the log look like a slow drift.
_MOST_SLOTS = 16_384, 65_536  # for each signal, if there are 100 or more, and otherwise
_NEIGHBOURS = 31  # frequencies, whose median power a peak must stand above
_MOST_CYCLES = 5


def find_cycles(signals: Binned, timeline: Timeline) -> list[float]:
    """The periods, in steps, at which the periodograms of two or more signals have their peak.

    A cycle of one signal alone, such as wear that is renewed on a schedule, is that signal's own.
    """
    longest, columns = np.bincount(timeline.unit).argmax(), range(len(signals.names))
    unit = slice(*np.searchsorted(timeline.unit, [longest, longest + 1]))
    slots = np.rint(timeline.position[unit] - timeline.position[unit.start]).astype(int)
    slots = slots[slots < _MOST_SLOTS[len(columns) < 100]]
    if (length := int(slots[-1]) + 1) < 2 * _LEAST_TURNS:
        return []
    power = partial(_power, signals, unit, slots)

    def period(turns: int, column: int) -> float:
        """A peak's period, refined by zero padding, and rounded if a whole number fits."""
        found = turns - 0.5 + power(column, 16)[16 * turns - 8 : 16 * turns + 9].argmax() / 16
        whole = round(length / found)
        return float(whole if abs(length / whole - found) < 0.1 else length / found)

    homes = {column: signals.home(column) for column in columns}
    found = run_at_home(_peaks, (power, length), homes, label="Looking for cycles")
    keepers = defaultdict(list)
    for column, peaks in enumerate(found):
        for turns in peaks:
            keepers[turns].append(column)
    commonest = sorted(keepers, key=lambda turns: (-len(keepers[turns]), turns))[:_MOST_CYCLES]
    periods = [period(turns, keepers[turns][0]) for turns in commonest if len(keepers[turns]) > 1]
    # A harmonic is part of the shape of its fundamental.
    return [
        p
        for p in periods
        if not any(q > p and abs((q / p + 0.5) % 1 - 0.5) < 0.01 for q in periods)
    ]


def _power(signals: Binned, unit: slice, slots: Integers, column: int, fineness: int = 1) -> Floats:
    codes, series = signals.codes[column][unit][: len(slots)], np.zeros(slots[-1] + 1)
    if (known := codes != MISSING).any():
        series[slots[known]] = codes[known] - codes[known].mean()
    return np.abs(np.fft.rfft(series, fineness * len(series))) ** 2


def _peaks(shared: tuple[Callable[[int], Floats], int], column: int) -> list[int]:
    """The frequencies, in cycles per log, of the highest peaks in a signal's periodogram."""
    power, length = shared[0](column), shared[1]
    heights = power / (median_filter(power, _NEIGHBOURS, mode="mirror") / np.log(2) + 1e-9 * length)
    heights[:_LEAST_TURNS] = 0
    # Periodogram ordinates are exponential, so their maximum is about log(length). The threshold is
    # twice that, since the local median is noisy too.
    sharp = (heights > 2 * np.log(length)) & (
        power > np.maximum(np.roll(power, 1), np.roll(power, -1))
    )
    return [int(k) for k in np.argsort(-power * sharp)[:_MOST_CYCLES] if sharp[k]]
