"""Sharp peaks in the spectra of a log's signals, which betray its cycles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from kingpost.bins import MISSING, Binned
from kingpost.critical.timeline import Floats, Rows, Timeline
from kingpost.parallel import run_here

Codes = NDArray[np.uint8]

_LEAST_CYCLES = 8
_ROWS = 2**14, 2**16  # that all signals are searched in, and fewer than 100 signals
_SIGNALS_A_TASK = 16


class Grid(NamedTuple):
    """The start of the longest unit, on evenly spaced slots."""

    rows: slice
    slots: Rows

    @property
    def length(self) -> int:
        return int(self.slots[-1]) + 1

    def series(self, codes: Codes) -> NDArray[np.float32]:
        series, present = np.zeros(self.length, np.float32), codes != MISSING
        if present.any():
            series[self.slots[present]] = codes[present] - codes[present].mean()
        return series

    def heights(self, codes: Codes) -> Floats:
        """The power at each number of cycles, over that around it."""
        power = np.abs(np.fft.rfft(self.series(codes))) ** 2
        around = median_filter(power, 31, mode="mirror") / np.log(2)
        heights = power / (around + 1e-9 * self.length)
        heights[:_LEAST_CYCLES] = 0
        return np.asarray(heights)

    def period(self, codes: Codes, cycles: int) -> float:
        """That of a peak, from between the spectrum's bins; a whole number if that fits."""
        near = cycles + np.linspace(-0.6, 0.6, 25)
        waves = np.exp(2j * np.pi * np.outer(near, np.arange(self.length) / self.length))
        found = near[np.abs(waves @ self.series(codes)).argmax()]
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
    if not timeline.ordered or grid.length < 16 * _LEAST_CYCLES:
        return None

    def search(first: int) -> tuple[Floats, list[Peak]]:
        batch = signals.codes[first : first + _SIGNALS_A_TASK, grid.rows]
        heights = [grid.heights(codes) for codes in batch]
        return np.max(heights, axis=0), list(map(Peak.of, batch, heights))

    firsts = range(0, len(signals.codes), _SIGNALS_A_TASK)
    heights, peaks = zip(*run_here(search, firsts, label="Looking for cycles"), strict=True)
    return Spectra(grid, np.max(heights, axis=0), [peak for batch in peaks for peak in batch])
