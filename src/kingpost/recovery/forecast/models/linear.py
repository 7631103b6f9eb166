"""One linear model for all curves, on the covariates' movements and on where the curve stands."""

import numpy as np

from kingpost.recovery.forecast.models.base import Predict, robust_ridge
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.runtime.arrays import Floats


def fit(panel: Panel, cases: Cases, seed: int, *, with_state: bool = True) -> Predict:
    """Fit it. `with_state` adds the shortfall, the momentum and the prior's median as inputs."""

    def design(panel: Panel, cases: Cases) -> Floats:
        change, mean_change = panel.movements(cases)
        # An effect of the present builds up with the lead, quickly or slowly.
        soon, late = (-np.expm1(-cases.lead[:, None] / panel.span * pace) for pace in (6, 1))
        columns = [late, change, soon * np.c_[change, mean_change, panel.trends[cases.origin]]]
        if with_state:
            regained = cases.standing.depth / cases.unit - cases.shortfall
            present = np.c_[
                cases.shortfall,
                regained,
                panel.course[cases.origin, 2],
                panel.momentum[cases.origin],
            ]
            columns += [
                present * soon,
                present * late,
                panel.momentum[cases.origin, 0],
                cases.expected,
            ]
        return np.column_stack(columns)

    coefficients = robust_ridge(design(panel, cases), cases.change, panel, cases)
    return lambda panel, cases: design(panel, cases) @ coefficients
