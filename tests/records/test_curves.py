import numpy as np
import pandas as pd
import pytest

from kingpost.records.curves import as_curves, as_future
from kingpost.runtime.errors import InputError
from kingpost.tables import add_covariates

DAYS = pd.date_range("2024-01-01", periods=12)
COLUMNS = {"performance": "y", "time": "date", "event": "storm"}


@pytest.fixture
def storms():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((24, 3)), columns=["y", "crews", "wind"])
    return frame.assign(storm=np.repeat(["1960-04", "Bob"], 12), date=np.tile(DAYS, 2))


def test_curves_are_sorted_with_their_gaps_and_totals(storms):
    frame = storms.assign(served=np.repeat([10, 20], 12), note=["a", "b"] * 12, one=1).drop(3)
    curves = as_curves(frame.sample(frac=1, random_state=0), **COLUMNS, total="served")
    first, second = curves.curves
    assert (first.event, first.total, second.total) == ("1960-04", 10, 20)
    assert list(first.time) == list(DAYS.delete(3))
    np.testing.assert_array_equal(second.covariates, storms[["crews", "wind"]][12:])
    assert curves.set_aside == {"note": "text", "one": "constant"}


def test_a_row_number_is_no_covariate_but_a_ramp_of_effort_is(storms):
    frame = storms[:12].assign(n=range(12), crews=np.arange(12) * 5 + 10)
    assert as_curves(frame, **COLUMNS, ignore=["w*"]).covariate_names == ("crews",)


def test_a_repeated_row_is_dropped_unless_rows_stand(storms):
    frame = pd.concat([storms[:1], storms])
    for stand, rows in ((False, 12), (True, 13)):
        assert len(as_curves(frame, **COLUMNS, keep_repeats=stand).curves[0].time) == rows


def earlier(storms, days=12):
    return storms.assign(date=storms.date - pd.Timedelta(days=days))


def test_rows_of_the_future_that_were_observed_are_dropped(storms):
    blank_past = storms.assign(wind=storms.wind.drop(0))
    future = as_future(blank_past, as_curves(earlier(storms, 3), **COLUMNS))
    assert [list(curve.time) for curve in future.curves] == [list(DAYS[-3:])] * 2
    assert "18 row(s)" in future.notes[-1]
    with pytest.raises(InputError, match="last observation"):
        as_future(storms, as_curves(storms, **COLUMNS))


def test_the_future_is_matched_by_name_event_and_time(storms):
    future = storms[12:][::-1].iloc[:, ::-1].drop(columns="y").rename(columns=str.upper)
    future["STORM"] = "BOB"
    past = as_curves(earlier(storms), **COLUMNS, total=50)
    (curve,) = as_future(future.assign(CREWS=3), past).curves
    assert (curve.event, curve.total, list(curve.time)) == ("Bob", 50, list(DAYS))
    np.testing.assert_array_equal(curve.covariates.T, [[3] * 12, storms.wind[12:]])
    assert np.isnan(curve.performance).all()


def test_a_covariate_without_a_future_is_refused(storms):
    curves = as_curves(earlier(storms), **COLUMNS)
    with pytest.raises(InputError, match="lacks 'wind'"):
        as_future(storms.drop(columns="wind"), curves)
    with pytest.raises(InputError, match="row 5, column 'wind'"):
        as_future(storms.assign(wind=storms.wind.drop(5)), curves)


def test_covariates_of_another_frequency_never_come_from_later(storms):
    hours = pd.date_range("2024-01-02 01:00", periods=40, freq="5h")
    other = pd.DataFrame({"when": np.tile(hours, 2), "Storm": storms.storm[[0] * 40 + [12] * 40]})
    other["rain"] = np.arange(80.0) ** 2
    table = add_covariates(storms, other[::-1], time="date", event="storm")
    wanted = pd.merge_asof(
        storms.reset_index().sort_values("date"),
        other.set_axis(["date", "storm", "rain"], axis=1).sort_values("date"),
        on="date",
        by="storm",
        tolerance=pd.Timedelta("5h"),
    )
    np.testing.assert_array_equal(table["rain"], wanted.sort_values("index").rain)
    with pytest.raises(InputError, match="both have 'wind'"):
        add_covariates(storms, other.assign(wind=1), time="date", event="storm")


def test_a_total_that_changes_is_known_by_its_first_value(storms):
    served = np.tile([np.nan, *range(100, 111)], 2)
    curves = as_curves(storms.assign(served=served), **COLUMNS, total="served").curves
    assert [curve.total for curve in curves] == [100, 100]
