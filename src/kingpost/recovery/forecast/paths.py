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
# A score is the sum of a persistent and a transient part. In each, scores h and k steps ahead
# correlate as (h / k) ** its power. Much of a storm's variance is transient, as feeders trip and
# are closed again.
_POWERS = np.array([0.3, 3])
_PASSING, _PASSING_IN_A_STORM = 0.05, 0.45


def grid(tracks: Sequence[Track]) -> Floats:
    """The fixed grid of leads, up to the longest that the prior covers for these tracks."""
    return _GRID[: _GRID.searchsorted(max(map(_farthest, tracks))) + 1]


def _farthest(track: Track) -> float:
    if track.in_storm:
        return FARTHEST_HOURS / track.setting.hours
    return float(FARTHEST * track.now.stride[0])


class Copula:
    """Normal scores for many curves. Scenarios that share a copula have common random numbers."""

    def __init__(self, together: float, farthest: float, seed: int, in_storm: bool = False) -> None:
        """`together` is the correlation between curves."""
        leads = _GRID[: _GRID.searchsorted(farthest) + 1]
        rng, passing = np.random.default_rng(seed), _PASSING_IN_A_STORM if in_storm else _PASSING
        kicks = rng.standard_normal((len(leads), 2, 2, DRAWS // 2), np.float32)
        kicks *= np.sqrt([together, 1 - together], dtype=np.float32)[:, None]
        # Brownian motion in a stretched time, standardised, has the correlation above.
        stretched = (leads[:, None] ** (2 * _POWERS))[..., None, None]
        walks = np.cumsum(kicks * np.sqrt(np.diff(stretched, axis=0, prepend=0)), axis=0)
        walks /= np.sqrt(stretched)
        self._lasting = np.sqrt(1 - passing) * walks[:, 0]
        self._whole = self._lasting + np.sqrt(passing) * walks[:, 1]
        self._leads, self._seed = leads, seed

    def paths(self, number: int, leads: Floats, quantiles: Floats, lasting: bool = False) -> Floats:
        """(draws, leads) for the curve of this number, from its (levels, leads).

        If `lasting`, the transient part is left out, as it is for restoration times.
        """
        nodes = self._leads.searchsorted(leads).clip(max=len(self._leads) - 1)
        shared, private = (self._lasting if lasting else self._whole)[nodes].transpose(1, 2, 0)
        # Shuffling one set of draws is much cheaper than a fresh set for each of many curves.
        scores = shared + np.random.default_rng([self._seed, number]).permutation(private)
        scores = np.vstack([scores, -scores])  # Antithetic pairs steady the median.
        places = np.interp(scores, SCORES, np.arange(len(SCORES)))
        below = places.astype(int).clip(max=len(SCORES) - 2)
        low, rise = (
            rows[below, np.arange(len(leads))] for rows in (quantiles, np.diff(quantiles, axis=0))
        )
        return np.asarray(low + (places - below) * rise)
