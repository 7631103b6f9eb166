"""Run one chain: codes and an outcome in, a posterior out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from kingpost.bart.posterior import Posterior
from kingpost.bart.state import SCALARS, Chain, Data, Prior
from kingpost.bart.sweep import DRAWN_NODE, run_sweeps
from kingpost.bart.tree import COLUMN, NODE, NODES
from kingpost.kernels.bins import MISSING, Bins
from kingpost.kernels.random import new_stream
from kingpost.kernels.rowsets import all_rows, padded
from kingpost.runtime.arrays import Array, Codes, Floats, Integers
from kingpost.runtime.cluster import Bulk

# Python regains control, and can see Ctrl-C, after about this many visits of a tree to a row.
_VISITS_PER_CALL = 2**28
_NOISE_DEGREES = 3.0
_NOISE_QUANTILE = 0.9


@dataclass(frozen=True)
class Settings:
    """The size of the model and the length of its chain."""

    n_trees: int = 20
    n_burn: int = 250
    n_draws: int = 1000
    thin: int = 1
    k: float = 2.0
    """The prior puts the outcome's range, or ±3 probits, at ±k standard deviations."""


@dataclass(frozen=True, eq=False)
class Inputs(Bulk):
    """Codes laid out for the sampler, once for any number of outcomes and chains."""

    codes: Codes
    columns: Array

    @classmethod
    def of(cls, codes: Codes, bins: Sequence[Bins]) -> "Inputs":
        columns = [
            (len(column), column.ordered, MISSING in row)
            for column, row in zip(bins, codes, strict=True)
        ]
        return cls(padded(codes, np.uint8), np.array(columns, COLUMN))

    def take(self, rows: Integers, columns: Sequence[int] | None = None) -> "Inputs":
        chosen = slice(None) if columns is None else list(columns)
        return Inputs(padded(self.codes[chosen][:, rows], np.uint8), self.columns[chosen])


@dataclass(frozen=True, eq=False)
class Model:
    """P(outcome) = Φ(f) if the outcome is boolean; otherwise outcome = f + normal noise."""

    inputs: Inputs
    outcome: Array
    settings: Settings
    noise_guess: float | None = None
    """The noise's sd is likely below this; below the outcome's own if None."""

    def sample(self, seed: np.random.SeedSequence) -> Posterior:
        """One chain's draws of f."""
        return self._probit(seed) if self.outcome.dtype == bool else self._regression(seed)

    def _probit(self, seed: np.random.SeedSequence) -> Posterior:
        half_row = 0.5 / len(self.outcome)
        offset = float(ndtri(np.clip(self.outcome.mean(), half_row, 1 - half_row)))
        prior = Prior((3 / self.settings.k) ** 2 / self.settings.n_trees)
        return run_chain(
            self.inputs, np.where(self.outcome, 1, -1), offset, prior, self.settings, seed
        )

    def _regression(self, seed: np.random.SeedSequence) -> Posterior:
        # The chain works in float32, on an outcome scaled to span -0.5 to 0.5.
        y = self.outcome
        centre, span = (y.max() + y.min()) / 2, float(np.ptp(y)) or 1e-12
        guess = max((y.std() if self.noise_guess is None else self.noise_guess) / span, 1e-4)
        prior = Prior(
            (0.5 / self.settings.k) ** 2 / self.settings.n_trees,
            noise_degrees=_NOISE_DEGREES,
            noise_scale=float(guess**2 * chdtri(_NOISE_DEGREES, _NOISE_QUANTILE) / _NOISE_DEGREES),
        )
        scaled = run_chain(self.inputs, (y - centre) / span, 0.0, prior, self.settings, seed)
        return replace(
            scaled,
            value=scaled.value * np.float32(span),
            offset=float(centre),
            noise_sd=scaled.noise_sd * span,
        )


def fit_ranks(
    ranks: Codes, outcome: Array, settings: Settings, seed: int
) -> Callable[[Codes], Floats]:
    """Fit one chain to (columns, rows) ordered codes, none of which stands for a missing value.

    Gives a function from such codes to (draws, rows) of the outcome's mean.
    """
    columns = [(top + 1, True, False) for top in np.minimum(ranks.max(1), 254).tolist()]
    inputs = Inputs(padded(ranks, np.uint8), np.array(columns, COLUMN))
    draws = Model(inputs, outcome, settings).sample(np.random.SeedSequence(seed)).draws
    return partial(_chances, draws) if outcome.dtype == bool else draws


def _chances(probits: Callable[[Codes], Floats], codes: Codes) -> Floats:
    return np.asarray(ndtr(probits(codes)))


def run_chain(
    inputs: Inputs,
    outcome: Array,
    offset: float,
    prior: Prior,
    settings: Settings,
    seed: np.random.SeedSequence,
) -> Posterior:
    """Draws under an explicit prior. For probit, the outcome is ±1."""
    data = Data(inputs.codes, inputs.columns, padded(outcome, np.float32))
    chain = _stumps(outcome, offset, settings.n_trees, seed)
    for _ in _advance(data, prior, chain, settings.n_burn, 1, offset):
        pass
    return Posterior.join(
        list(_advance(data, prior, chain, settings.n_draws, settings.thin, offset))
    )


def _stumps(outcome: Array, offset: float, n_trees: int, seed: np.random.SeedSequence) -> Chain:
    everyone = all_rows(len(outcome))
    chain = Chain(
        trees=np.zeros((n_trees, NODES), NODE),
        leaves=np.full(n_trees, 1 << 1, np.int64),
        rows=np.zeros((NODES, n_trees, len(everyone)), np.int64),
        proposed=np.zeros_like(everyone),
        latent=padded(outcome, np.float32),
        residual=padded(outcome - offset, np.float32),
        scalars=np.array([(1.0, 0.0, 0.0)], SCALARS),
        stream=new_stream(seed),
    )
    chain.trees["count"][:, 1] = len(outcome)
    chain.rows[1] = everyone
    return chain


def _advance(
    data: Data, prior: Prior, chain: Chain, n_draws: int, thin: int, offset: float
) -> Iterator[Posterior]:
    n_trees = len(chain.trees)
    per_call = max(1, _VISITS_PER_CALL // (n_trees * thin * max(len(data.sign), 8192)))
    nodes = np.empty(min(per_call, n_draws) * n_trees * NODES * DRAWN_NODE.itemsize, np.uint8).view(
        DRAWN_NODE
    )
    for done in range(0, n_draws, per_call):
        ends = np.empty(min(per_call, n_draws - done), np.int64)
        variances = np.empty(len(ends))
        run_sweeps(data, prior, chain, thin, nodes, ends, variances)
        kept = {
            name: nodes[name][: ends[-1]].copy() for name in ("node", "column", "rule", "value")
        }
        ordered = data.columns["ordered"].copy()
        yield Posterior(ends, **kept, ordered=ordered, offset=offset, noise_sd=np.sqrt(variances))
