"""Whether chains agree, and how many independent draws they are worth (Vehtari et al. 2021)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import rankdata

Draws = NDArray[np.float64]
"""(chains, draws)"""

_LEAST_DRAWS = 4


def r_hat(draws: Draws) -> float:
    """Rank-normalised split R-hat: near 1 if all halves of all chains look alike."""
    if draws.shape[1] < _LEAST_DRAWS or np.ptp(draws) == 0:
        return np.nan
    within, pooled = _variances(_normalised_halves(draws))
    return float(np.sqrt(pooled / within)) if within else np.inf


def effective_size(draws: Draws) -> float:
    """Bulk effective sample size, by Geyer's initial monotone sequence."""
    if draws.shape[1] < _LEAST_DRAWS or np.ptp(draws) == 0:
        return np.nan
    halves = _normalised_halves(draws)
    length = halves.shape[1]
    within, pooled = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :length].mean(0) / (length - 1)
    correlation = 1 - (within - covariance) / pooled
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(1)
    pairs = np.maximum(np.minimum.accumulate(pairs), 0)
    return float(halves.size / max(2 * pairs.sum() - 1, 1 / np.log10(halves.size)))


def _normalised_halves(draws: Draws) -> Draws:
    half = draws.shape[1] // 2
    halves = np.vstack([draws[:, :half], draws[:, -half:]])
    ranks = rankdata(halves).reshape(halves.shape)
    return np.asarray(ndtri((ranks - 3 / 8) / (halves.size + 1 / 4)))


def _variances(chains: Draws) -> tuple[float, float]:
    within = chains.var(1, ddof=1).mean()
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(1).var(ddof=1)
