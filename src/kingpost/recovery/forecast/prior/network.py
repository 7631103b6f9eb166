"""The prior: a perceptron that gives quantiles of a curve's change over a given lead."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from kingpost.recovery.forecast.prior.features import Standing
from kingpost.runtime.arrays import Floats, Singles

LEVELS = np.array([0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995])
SCORES = ndtri(LEVELS)
MEDIAN = len(LEVELS) // 2
WEIGHTS = Path(__file__).with_name("weights.npz")

_ROWS_AT_ONCE = 2000  # Each takes 5 kB of activations.


@dataclass(frozen=True, eq=False)
class Prior:
    layers: list[Singles]
    """Each is (members, inputs + 1, outputs), with the biases last. Members are averaged."""

    @classmethod
    def load(cls, path: Path) -> "Prior":
        with np.load(path, allow_pickle=False) as arrays:
            return cls([arrays[name].astype(np.float32) for name in arrays.files])

    def save(self, path: Path) -> None:
        np.savez(path, *(layer.astype(np.float16) for layer in self.layers))

    def activations(self, inputs: Singles) -> list[Singles]:
        """What each layer reads, and then the outputs: (members, rows, width)."""
        found = [inputs]
        for layer in self.layers:
            summed = found[-1] @ layer[:, :-1]
            summed += layer[:, -1:]
            found.append(summed if layer is self.layers[-1] else np.maximum(summed, 0, out=summed))
        return found

    def quantiles(self, standing: Standing, lead: Floats) -> Floats:
        """(levels, origins) The change in value over `lead` steps from each origin."""
        parts = np.array_split(np.arange(len(lead)), len(lead) // _ROWS_AT_ONCE + 1)
        inputs = (standing.take(rows).inputs(lead[rows]) for rows in parts)
        outputs = np.vstack([self.activations(part)[-1].mean(axis=0) for part in inputs])
        return standing.decode(np.sort(outputs).T.astype(float))


@cache
def shipped() -> Prior:
    return Prior.load(WEIGHTS)
