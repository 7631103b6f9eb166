from math import inf

import numpy as np
import pandas as pd
import pytest

from kingpost.curves.leakage import restating
from kingpost.curves.scale import Scale
from kingpost.records.curves import as_curves


@pytest.mark.parametrize(
    ("name", "values", "bounds"),
    [
        ("gw_out", [0.1, 0.5, 0.98], (0, inf)),
        ("count", [20, 99, 40], (0, inf)),
        ("jobs", [100, 80, 90], (0, inf)),
        ("% of pre-pandemic", [20, 40, 70], (0, inf)),
        ("y", [100, 100, 60], (0, 100)),
        ("pctServed", [5, 20, 30], (0, inf)),
        ("availability", [0.5, np.nan, 0.7], (0, inf)),
        ("share", [-0.1, 0.5, 0.7], (-inf, inf)),
    ],
)
def test_a_ceiling_takes_a_plateau_whatever_the_name(name, values, bounds):
    curves = as_curves(
        pd.DataFrame({name: values, "t": range(3)}), name, "t", lower_is_better=False
    )
    assert Scale().evident_bounds(curves.curves) == bounds


def test_a_restatement_is_found_though_each_curve_has_its_own_scale():
    served, wind = np.random.default_rng(0).random((2, 60))
    out = (1 - served) * np.repeat([10, 500, 9000], 20)
    frame = pd.DataFrame(
        {"y": served, "wind": wind, "out": out, "change": np.diff(served, prepend=np.nan)}
    )
    curves = as_curves(
        frame.assign(county=np.repeat(list("abc"), 20)), performance="y", event="county"
    )
    assert restating(curves.curves) == [1, 2]
