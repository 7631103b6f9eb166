"""Regions of one storm inform each other, through the forecast of their total."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kingpost.recovery.forecast.history import Track
from kingpost.runtime.arrays import Floats

_SHARED = 0.3  # the weight of the total's forecast in a region's, which alone is noisy
_NEWTON_STEPS = 5


@dataclass(frozen=True, eq=False)
class Pool:
    """Reconciliation of medians: shifts of each region's forecast, on the network's asinh scale."""

    times: Floats
    """In steps."""
    shifts: dict[str, Floats]

    @classmethod
    def of(
        cls,
        total: Track,
        regions: Sequence[Track],
        weights: Floats,
        times: Floats,
        medians: Floats,
    ) -> "Pool":
        """`medians` are the total's forecasts at `times`, and then each region's.

        Each region in the storm is drawn towards the total's course. Then all are moved alike,
        until they add up to the total's forecast.
        """
        hit = np.array([region.in_storm for region in regions])
        struck = [region for region in regions if region.in_storm]
        course = _height(total, medians[0])
        regional = np.array(list(map(_height, struck, medians[1:][hit])))
        due = medians[0] - weights[~hit] @ medians[1:][~hit]

        def excess(heights: Floats) -> Floats:
            return np.asarray(weights[hit] @ np.array(list(map(_value, struck, heights))) - due)

        heights = regional + _SHARED * (course - regional)
        for _ in range(_NEWTON_STEPS):
            now = excess(heights)
            heights = heights - (now / (excess(heights + 1e-3) - now - 1e-300) * 1e-3).clip(-1, 1)
        return cls(
            times, dict(zip((one.curve.event for one in struck), heights - regional, strict=True))
        )

    def adjust(self, track: Track, leads: Floats, quantiles: Floats) -> Floats:
        if (shift := self.shifts.get(track.curve.event)) is None:
            return quantiles
        shift = np.interp(leads, np.r_[0, self.times - track.time[-1]], np.r_[0, shift])
        return _value(track, _height(track, quantiles) + shift)


def _height(track: Track, values: Floats) -> Floats:
    outage = track.now.outage
    return outage.encode(outage.shortfall + track.value[-1] - values)


def _value(track: Track, heights: Floats) -> Floats:
    outage = track.now.outage
    return np.asarray(outage.shortfall + track.value[-1] - outage.decode(heights))
