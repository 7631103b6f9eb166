"""The candidates for a forecast. To add one, write its `fit` in a file and list it here.

`fit(panel, pairs, seed)` learns from those pairs alone, and returns a function that predicts
`panel.change(pairs)` for any pairs of any panel laid out from the same history.
"""

from functools import partial
from typing import NamedTuple

from kingpost.recovery.forecast.models import (
    drift,
    hyperbolic,
    last_value,
    linear,
    mlri,
    network,
    repair,
    trees,
)
from kingpost.recovery.forecast.models.base import Fit


class Model(NamedTuple):
    fit: Fit
    description: str
    prior: float | None = None
    """Its weight in the default before any evidence. None if it runs only when named."""
    needs_precedents: bool = False
    """Whether the default runs it only with covariates and past events to test it on."""


MODELS = {
    "last": Model(last_value.fit, "The last value, repeated"),
    "drift": Model(drift.fit, "The recent slope, dying away", 0.0),
    "hyperbolic": Model(hyperbolic.fit, "Recovery goes on at its own, slowing pace", 0.35),
    "repair": Model(repair.fit, "Recovery at a rate that the covariates set", 0.0, True),
    "covariates": Model(
        partial(linear.fit, with_state=False), "A trend and the covariates' effects", 0.25
    ),
    "linear": Model(linear.fit, "Linear in the covariates and the curve's state", 0.25),
    "trees": Model(trees.fit, "What followed in like situations", 0.0),
    "mlri": Model(mlri.fit, "Regression with interactions"),
    "ann": Model(partial(network.fit, cell="ann"), "A network without memory"),
    "rnn": Model(partial(network.fit, cell="rnn"), "A recurrent network"),
    "lstm": Model(partial(network.fit, cell="lstm"), "A long short-term memory network"),
    "gru": Model(partial(network.fit, cell="gru"), "A gated recurrent network"),
}
DEFAULT = tuple(name for name, model in MODELS.items() if model.prior is not None)
