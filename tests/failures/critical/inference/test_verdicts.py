import numpy as np
import pandas as pd

from kingpost import find_critical
from tests.failures.logs import pulses, two_causes, verdicts_of


def test_one_log_with_each_verdict():
    log, rng = two_causes(rows=16_000), np.random.default_rng(5)
    log = log.assign(
        lamp=log.belt | pulses((log.pump.diff() == 1) & (rng.random(16_000) < 0.7), 6),
        tank=pulses((log.failure.diff() == 1).shift(2, fill_value=False), 9),
        alarm=log.failure,
    )
    assert verdicts_of(log.drop(columns="belt")) == {
        "pump": "critical",
        "valve": "critical",
        "fan": "no evidence",
        "lamp": "bystander",
        "tank": "victim",
        "alarm": "repeats the label",
    }


def test_what_too_few_failures_leave_untested_has_no_p_value():
    log = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=[*"abc"])
    found = find_critical(log.assign(failure=log.index == 150), failure="failure").components
    assert set(found.verdict) == {"not tested"}
    assert found[["p_value", "stability"]].isna().all(axis=None)
