"""One linear model for all curves, on the covariates' movements and on where the curve stands."""

import numpy as np

from kingpost.recovery.forecast.models.base import Predict, robust_ridge
from kingpost.recovery.forecast.panel import Pairs, Panel
from kingpost.recovery.forecast.state import Floats


def fit(panel: Panel, pairs: Pairs, seed: int, *, with_state: bool = True) -> Predict:
    horizon = panel.horizon

    def design(panel: Panel, pairs: Pairs) -> Floats:
        known = panel.inputs(pairs)
        state = known.state
        # An effect of the present builds up with distance, quickly or slowly.
        soon, late = (1 - np.exp(-known.steps[:, None] / span) for span in (horizon / 6, horizon))
        columns = [late, state.blip, known.change]
        columns += [soon * np.c_[known.change, known.mean_change, known.trend]]
        if with_state:
            regained = state.depth - state.shortfall
            present = np.c_[state.shortfall, regained, state.fast, state.medium, state.slow]
            columns += [present * soon, present * late, state.fast]
        return np.column_stack(columns)

    coefficients = robust_ridge(design(panel, pairs), panel, pairs)
    return lambda panel, pairs: design(panel, pairs) @ coefficients
