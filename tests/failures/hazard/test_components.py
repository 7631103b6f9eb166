import numpy as np
import pytest

from kingpost.failures.hazard.components import list_components
from kingpost.failures.timeline import Timeline
from kingpost.records.views.log import as_log
from tests.failures.logs import two_causes


@pytest.mark.parametrize(
    ("sound", "failed", "state"),
    [
        (True, False, False),
        (1, 0, False),
        (1, 0, "0"),
        (1, 5, np.int64(5)),
        (0, 1, None),
        ("OK", "Jam", "jam"),
    ],
)
def test_the_failed_state_is_found_however_it_is_given(sound, failed, state):
    log = two_causes()
    read = as_log(
        log[["failure"]].assign(pump=np.where(log.pump, failed, sound)), failure="failure"
    )
    [pump] = list_components(read, Timeline.of(read), None, state)
    np.testing.assert_array_equal(pump.failed(read.signals), log.pump)
