"""The candidates for a forecast. To add one, write its `fit` in a file and list it here.

`fit(panel, cases, seed)` learns from those cases alone, and returns a function that predicts
`cases.change` for any cases of any panel laid out from the same history.
"""

from functools import partial
from typing import NamedTuple

from kingpost.recovery.forecast.models import fixed, linear, mlri, network, repair, trees
from kingpost.recovery.forecast.models.base import Fit
from kingpost.recovery.forecast.models.fixed import as_fit


class Model(NamedTuple):
    fit: Fit
    description: str
    needs_curves: bool = False
    """Whether the default runs it only where there are several curves."""


MODELS = {
    "prior": Model(as_fit(fixed.prior), "What recoveries do in general"),
    "last": Model(as_fit(fixed.last), "The last value, repeated"),
    "drift": Model(as_fit(fixed.drift), "The recent slope, dying away"),
    "hyperbolic": Model(as_fit(fixed.hyperbolic), "Recovery goes on at its own, slowing pace"),
    "repair": Model(repair.fit, "Damage and a rate of repair that the covariates set"),
    "covariates": Model(
        partial(linear.fit, with_state=False), "A trend and the covariates' effects"
    ),
    "linear": Model(linear.fit, "The covariates' effects and the curve's state"),
    "trees": Model(trees.fit, "What followed in like situations", needs_curves=True),
    "mlri": Model(mlri.fit, "Regression with interactions"),
    "ann": Model(partial(network.fit, cell="ann"), "A network without memory"),
    "rnn": Model(partial(network.fit, cell="rnn"), "A recurrent network"),
    "lstm": Model(partial(network.fit, cell="lstm"), "A long short-term memory network"),
    "gru": Model(partial(network.fit, cell="gru"), "A gated recurrent network"),
}
DEFAULT = "prior", "last", "drift", "hyperbolic", "repair", "covariates", "linear", "trees"
