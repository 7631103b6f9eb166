"""Linear interpolation between a curve's rows, inside kernels."""

import numpy as np

from kingpost.kernels.jit import kernel
from kingpost.runtime.arrays import Floats


@kernel
def value_at(time: Floats, series: Floats, when: float) -> float:
    """Interpolate at a time up to the last row. Numba takes seconds to compile `np.interp`."""
    row = np.searchsorted(time, when)
    if not row:
        return float(series[0])
    share = (when - time[row - 1]) / (time[row] - time[row - 1])
    return float(series[row - 1] + share * (series[row] - series[row - 1]))
