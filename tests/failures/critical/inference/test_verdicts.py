import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.inference.verdicts import select_causes
from tests.failures.logs import design_of, pulses, two_causes, verdicts_of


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


@given(st.integers(0, 2**32), st.integers(300, 1500))
def test_what_is_related_to_the_onsets_is_a_bystander_only_beside_a_critical_component(seed, rows):
    log = two_causes(seed, rows).assign(failure=lambda log: log.failure | (log.index == rows // 2))
    verdicts = select_causes(design_of(log), 0.2).verdicts
    assert "critical" in verdicts or "bystander" not in verdicts
