"""Read the straight lines between a curve's rows, inside kernels."""

import numpy as np

from kingpost.kernels.jit import kernel
from kingpost.runtime.arrays import Floats


@kernel
def value_at(time: Floats, series: Floats, when: float) -> float:
    """At a time no later than the last row. Numba takes seconds to compile NumPy's `interp`."""
    row = np.searchsorted(time, when)
    if not row:
        return float(series[0])
    share = (when - time[row - 1]) / (time[row] - time[row - 1])
    return float(series[row - 1] + share * (series[row] - series[row - 1]))
