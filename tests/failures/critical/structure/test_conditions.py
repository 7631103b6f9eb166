import numpy as np
import pandas as pd

from kingpost.failures.critical.inference.conditions import abnormal_conditions
from kingpost.failures.critical.structure.conditions import describe
from kingpost.failures.hazard.scan import RatePart
from kingpost.simulate.parts import wandering
from tests.failures.logs import ROWS, design_of, two_causes


def described(log):
    design = design_of(log)
    return describe(design, 0, abnormal_conditions(design, 0, RatePart.of(design.causes.risk_set)))


def test_a_state_a_delay_and_a_band_in_words():
    pump, heat = two_causes().pump, wandering((ROWS,), 0.9, np.random.default_rng(0)).round(1)
    assert described(pd.DataFrame({"x": pump, "failure": pump})) == "failed"
    assert described(pd.DataFrame({"x": 3 + 2 * pump, "failure": pump})) == "is 5"
    blip = np.arange(ROWS) % 173 == 0
    assert (
        described(pd.DataFrame({"x": blip, "failure": np.roll(blip, 6)}))
        == "failed within the last 6 rows"
    )
    band = described(pd.DataFrame({"x": heat, "failure": abs(heat) > 2}))
    assert set(band.split(", or ")) == {"above 2.05", "below -2.05"}
