"""Sharp peaks in the spectra of a log's signals, which betray its cycles."""

from typing import NamedTuple

import numpy as np
from numpy.fft import rfft

from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING, Binned
from kingpost.kernels.jit import routine
from kingpost.kernels.lanes import LANES, aligned_zeros, if_less, lanes, lanes_in
from kingpost.runtime.arrays import Codes, Floats, Integers, Singles
from kingpost.runtime.parallel import run_here

_LEAST_CYCLES = 8
_ROWS = 2**14, 2**16  # that all signals are searched in, and fewer than 100 signals
_WINDOW = 31


class Grid(NamedTuple):
    """The start of the longest unit, on evenly spaced slots."""

    rows: slice
    slots: Integers

    @property
    def length(self) -> int:
        return int(self.slots[-1]) + 1

    def series(self, codes: Codes) -> Singles:
        """(series, slots) about their means, with zero where there is no reading."""
        series, present = np.zeros((len(codes), self.length), np.float32), codes != MISSING
        means = np.sum(codes * present, axis=1) / np.maximum(present.sum(axis=1), 1)
        series[:, self.slots] = (codes - np.float32(means[:, None])) * present
        return series

    def heights(self, codes: Codes) -> Floats:
        """For up to `LANES` series, the power at each number of cycles, over that around it."""
        power = np.abs(rfft(self.series(codes))) ** 2
        heights = power / (running_medians(power) / np.log(2) + 1e-9 * self.length)
        heights[:, :_LEAST_CYCLES] = 0
        return np.asarray(heights)

    def period(self, codes: Codes, cycles: int) -> float:
        """That of a peak, from between the spectrum's bins; a whole number if that fits."""
        near = cycles + np.linspace(-0.6, 0.6, 25)
        waves = np.exp(2j * np.pi * np.outer(near, np.arange(self.length) / self.length))
        found = near[np.abs(waves @ self.series(codes[None])[0]).argmax()]
        period = float(self.length / found)
        return float(round(period)) if abs(self.length / round(period) - found) < 0.1 else period


class Peak(NamedTuple):
    """The highest in one series' spectrum."""

    height: float
    cycles: int
    codes: Codes

    @classmethod
    def of(cls, codes: Codes, heights: Floats) -> "Peak":
        return cls(float(heights.max()), int(heights.argmax()), codes)


class Spectra(NamedTuple):
    grid: Grid
    heights: Floats
    """The highest of all signals', at each number of cycles."""
    peaks: list[Peak]
    """By signal."""


def find_spectra(signals: Binned, timeline: Timeline) -> Spectra | None:
    """None if the rows are too few to show a cycle, or are not in time order."""
    longest = max(timeline.units, key=lambda unit: unit.stop - unit.start)
    slots = np.rint(timeline.position[longest] - timeline.position[longest.start]).astype(int)
    slots = slots[slots < _ROWS[len(signals.codes) < 100]]
    grid = Grid(slice(longest.start, longest.start + len(slots)), slots)
    if not timeline.memory or grid.length < 16 * _LEAST_CYCLES:
        return None

    def search(first: int) -> tuple[Floats, list[Peak]]:
        batch = signals.codes[first : first + LANES, grid.rows]
        heights = grid.heights(batch)
        return heights.max(axis=0), list(map(Peak.of, batch, heights))

    firsts = range(0, len(signals.codes), LANES)
    heights, peaks = zip(*run_here(search, firsts, label="Looking for cycles"), strict=True)
    return Spectra(grid, np.max(heights, axis=0), [peak for batch in peaks for peak in batch])


def running_medians(series: Singles) -> Singles:
    """Of up to `LANES` series, mirrored at their ends. SciPy's is far slower, and keeps the GIL."""
    mirrored = np.pad(series, [(0, 0), (_WINDOW // 2,) * 2], "reflect").T
    values, window = aligned_zeros(len(mirrored), LANES), aligned_zeros(_WINDOW + 1, LANES)
    values[:, : len(series)], window[:] = mirrored, np.inf
    _slide(values, window)
    return values[: series.shape[1], : len(series)].T


@routine
def _slide(series: Singles, room: Singles) -> None:
    """Keep each lane's window sorted, and put its median in place of the value that leaves it."""
    values, window, leaving = lanes_in(series), lanes_in(room), lanes(np.inf)
    for at in range(len(series)):
        new, below = values[at], lanes(-np.inf)
        for rank in range(_WINDOW):
            kept = if_less(window[rank], leaving, window[rank], window[rank + 1])
            window[rank] = if_less(new, below, below, if_less(new, kept, new, kept))
            below = kept
        if at >= _WINDOW - 1:
            leaving = values[at - _WINDOW + 1]
            values[at - _WINDOW + 1] = window[_WINDOW // 2]
