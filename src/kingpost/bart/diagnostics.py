"""Whether chains agree, and how many independent draws they are worth (Vehtari et al. 2021)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kingpost.runtime.arrays import Floats

_LEAST_DRAWS = 4
_NO_VARIANCE = 1e-20


class Diagnostics(NamedTuple):
    """R-hat and the effective sample size of each quantity."""

    r_hat: Floats
    """Rank-normalised, folded and split: near 1 if all halves of all chains are alike, both in
    their level and in their spread."""
    effective_size: Floats
    """In the bulk, by Geyer's initial monotone sequence."""


def diagnose(draws: Floats) -> Diagnostics:
    """Diagnose (quantities, chains, draws) of some quantities."""
    if draws.shape[2] < _LEAST_DRAWS:
        return Diagnostics(*np.full((2, len(draws)), np.nan))
    length = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :length], draws[..., -length:]], axis=1)
    bulk = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, (1, 2), keepdims=True)))
    size, (within, pooled) = bulk[0].size, _variances(bulk)
    spectrum = np.fft.rfft(bulk - bulk.mean(2, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.mean(np.abs(spectrum) ** 2, axis=1))[:, :length] / (length - 1)
    correlation = 1 - (within[:, None] - covariance) / pooled[:, None]
    pairs = correlation[:, 0 : length - 1 : 2] + correlation[:, 1:length:2]
    lag = 2 * np.minimum.accumulate(pairs, axis=1).clip(0).sum(1) - 1
    ratio = np.maximum(pooled / within, np.divide(*_variances(folded)[::-1]))
    return Diagnostics(np.sqrt(ratio), size / lag.clip(1 / np.log10(size)))


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    """The within-chain and pooled variances. Both are floored, so constant draws give R-hat 1."""
    within = halves.var(2, ddof=1).mean(1)
    pooled = within * (1 - 1 / halves.shape[2]) + halves.mean(2).var(1, ddof=1)
    return within.clip(_NO_VARIANCE), pooled.clip(_NO_VARIANCE)


def _normal_scores(draws: Floats) -> Floats:
    """Rank-normalise the draws, with ties at their mean rank. SciPy would add a fifth to a fit."""
    flat = draws.reshape(len(draws), -1)
    order, count = flat.argsort(), flat.shape[1]
    order = (order + count * np.arange(len(flat))[:, None]).ravel()
    rising = flat.ravel()[order]
    differs = np.r_[True, rising[1:] != rising[:-1]]
    differs[::count] = True
    firsts = np.flatnonzero(differs)
    ties = np.diff(firsts, append=flat.size)
    by_half_rank = ndtri((np.arange(2 * count) / 2 + 5 / 8) / (count + 1 / 4))
    scores = np.empty(flat.size)
    scores[order] = np.repeat(by_half_rank[2 * (firsts % count) + ties - 1], ties)
    return scores.reshape(draws.shape)
