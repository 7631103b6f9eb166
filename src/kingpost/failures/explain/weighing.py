"""The network that weighs each signal's evidence. `python -m training suspects` teaches it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from kingpost.runtime.arrays import Flags, Floats, Singles
from kingpost.runtime.weights import dense, load_weights

WEIGHTS = Path(__file__).with_name("suspects.npz")


class Verdict(NamedTuple):
    shares: Floats
    """(signals,) The chance that each is the cause, if one of them is. A symptom has none."""
    strength: float
    """The log-odds that there is an incident."""
    threshold: float
    """The `strength` that simulated logs without an incident seldom exceed."""


def weigh(features: Singles, is_symptom: Flags) -> Verdict:
    *layers, threshold = load_weights(WEIGHTS)
    outputs = network(layers, features).astype(float)
    shares = softmax(np.where(is_symptom, -np.inf, outputs[..., 0]), axis=-1).mean(axis=0)
    return Verdict(shares, odds_of_incident(outputs), float(threshold))


def network(layers: Sequence[Singles], features: Singles) -> Singles:
    """(members, signals, 2) The logits of being the cause, and of showing an incident."""
    for layer in layers[:-1]:
        features = dense(features, layer)
        features = features * (features > 0)
    return dense(features, layers[-1])


def odds_of_incident(outputs: Singles | Floats) -> float:
    return float(logsumexp(outputs[..., 1], axis=-1).mean())
