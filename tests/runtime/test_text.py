import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.runtime.text import duration, to_band


@pytest.mark.parametrize(
    ("length", "said"),
    [
        ((9030, "minute"), "6.3 days"),
        ((9030, "minute", "hour"), "150 hours"),
        ((12, "day", "hour"), "12 days"),
        ((60, "second"), "1 minute"),
        ((20, "cycle"), "20 cycles"),
    ],
)
def test_lengths_of_time_are_in_natural_units(length, said):
    assert duration(*length) == said


def test_an_estimate_has_the_digits_that_its_range_supports():
    assert to_band(4_435_314, 3_636_257, 5_799_609) == ("4,440,000", "3,640,000", "5,800,000")
    assert to_band(160_005.2, 160_001.3, 160_009.9) == ("160,005.2", "160,001.3", "160,009.9")


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e9), st.floats(0, 1))
def test_rounding_is_small_beside_the_range(low, width, place):
    exact = low + place * width, low, low + width
    for shown, value in zip(to_band(*exact), exact, strict=True):
        assert abs(float(shown.replace(",", "")) - value) <= width / 20
