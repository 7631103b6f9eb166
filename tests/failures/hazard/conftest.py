import numpy as np
import pytest

from kingpost.failures.hazard.risk_set import RiskSet
from tests.failures.logs import timeline_of


@pytest.fixture(scope="session")
def risk_set_of():
    """From the rows in which failures start, all of them at risk."""

    def make(starts, unit=None):
        timeline = timeline_of(np.zeros(len(starts)) if unit is None else unit)
        return RiskSet.of(timeline, starts, timeline.usable)

    return make
