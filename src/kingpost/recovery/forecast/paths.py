"""Sample paths of each curve.

A Gaussian copula joins the quantiles at each lead into paths. Its draws belong to a fixed grid of
leads, so that a path is the same however far ahead it is followed.
"""

from collections.abc import Sequence

import numpy as np

from kingpost.recovery.forecast.history import Track
from kingpost.recovery.forecast.prior.features import FARTHEST
from kingpost.recovery.forecast.prior.network import SCORES
from kingpost.recovery.forecast.prior.storms import FARTHEST_HOURS
from kingpost.runtime.arrays import Floats

DRAWS = 1000

_GRID = np.unique(np.round(1.04 ** np.arange(400)))  # Every step at first, then 4% apart.
# Scores h and k steps ahead correlate as (1 − noise) × (h / k) ** memory.
_MEMORY, _NOISE = 0.3, 0.05


def grid(tracks: Sequence[Track]) -> Floats:
    """The leads, as far as the prior can see any of these tracks change."""
    return _GRID[: _GRID.searchsorted(max(map(_farthest, tracks))) + 1]


def _farthest(track: Track) -> float:
    if track.in_storm:
        return FARTHEST_HOURS / track.setting.hours
    return float(FARTHEST * track.now.stride[0])


class Copula:
    """Normal scores for many curves. Scenarios that share one share their luck."""

    def __init__(self, together: float, farthest: float, seed: int) -> None:
        """`together` is the correlation between curves."""
        leads = _GRID[: _GRID.searchsorted(farthest) + 1]
        kicks = np.random.default_rng(seed).standard_normal((len(leads), 2, 2, DRAWS), np.float32)
        # Brownian motion in a stretched time, standardised, has the correlation above.
        stretched = (leads ** (2 * _MEMORY))[:, None, None]
        walks = np.cumsum(kicks[:, 0] * np.sqrt(np.diff(stretched, axis=0, prepend=0)), axis=0)
        scores = np.sqrt((1 - _NOISE) / stretched) * walks + np.sqrt(_NOISE) * kicks[:, 1]
        self._shared, self._own = np.sqrt([together, 1 - together])[
            :, None, None
        ] * scores.T.swapaxes(0, 1)
        self._leads, self._seed = leads, seed

    def paths(self, number: int, leads: Floats, quantiles: Floats) -> Floats:
        """(draws, leads) for the curve of this number, from its (levels, leads)."""
        nodes = self._leads.searchsorted(leads).clip(max=len(self._leads) - 1)
        # Shuffling one set of draws is much cheaper than a fresh set for each of many curves.
        order = np.random.default_rng([self._seed, number]).permutation(DRAWS)
        scores = self._shared[:, nodes] + self._own[:, nodes][order]
        places = np.interp(scores, SCORES, np.arange(len(SCORES)))
        below = places.astype(int).clip(max=len(SCORES) - 2)
        low, rise = (
            rows[below, np.arange(len(leads))] for rows in (quantiles, np.diff(quantiles, axis=0))
        )
        return np.asarray(low + (places - below) * rise)
