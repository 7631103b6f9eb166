"""Whether chains agree, and how many independent draws they are worth (Vehtari et al. 2021)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from kingpost.runtime.arrays import Floats

_LEAST_DRAWS = 4


class Diagnostics(NamedTuple):
    """R-hat and the effective sample size of each quantity."""

    r_hat: Floats
    """Rank-normalised and split: near 1 if all halves of all chains look alike."""
    effective_size: Floats
    """In the bulk, by Geyer's initial monotone sequence."""


def diagnose(draws: Floats) -> Diagnostics:
    """Diagnose (quantities, chains, draws) of continuous quantities."""
    if draws.shape[2] < _LEAST_DRAWS:
        return Diagnostics(*np.full((2, len(draws)), np.nan))
    length = draws.shape[2] // 2
    halves = _normal_scores(np.concatenate([draws[..., :length], draws[..., -length:]], axis=1))
    size = halves[0].size
    means = halves.mean(2, keepdims=True)
    spectrum = np.fft.rfft(halves - means, 2 * length)
    covariance = np.fft.irfft(np.mean(np.abs(spectrum) ** 2, axis=1))[:, :length] / (length - 1)
    within = covariance[:, :1]
    pooled = within * (1 - 1 / length) + means.var(1, ddof=1)
    correlation = 1 - (within - covariance) / pooled
    pairs = correlation[:, 0 : length - 1 : 2] + correlation[:, 1:length:2]
    lag = 2 * np.minimum.accumulate(pairs, axis=1).clip(0).sum(1) - 1
    return Diagnostics(np.sqrt(pooled / within)[:, 0], size / lag.clip(1 / np.log10(size)))


def _normal_scores(draws: Floats) -> Floats:
    flat = draws.reshape(len(draws), -1)
    return ndtri((rankdata(flat, axis=1) - 3 / 8) / (flat.shape[1] + 1 / 4)).reshape(draws.shape)
