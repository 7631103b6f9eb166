"""The weights of the networks that ship with the package, as plain arrays."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from kingpost.runtime.arrays import Singles


@cache
def load_weights(path: Path) -> list[Singles]:
    with np.load(path, allow_pickle=False) as arrays:
        return [arrays[name].astype(np.float32) for name in arrays.files]


def save_weights(path: Path, layers: Sequence[Singles]) -> None:
    np.savez(path, *(layer.astype(np.float16) for layer in layers))


def dense(inputs: Singles, layer: Singles) -> Singles:
    """A linear layer, whose last row is its biases. In training the arrays are JAX's."""
    return inputs @ layer[..., :-1, :] + layer[..., -1:, :]
