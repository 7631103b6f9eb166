"""Laws of life in every form of table, against lifelines."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingpost import InputError, find_critical, fit_lives

lifelines = pytest.importorskip("lifelines")
ROLES = {"age": "age", "failure": "failed"}


def drawn(seed=0, count=500):
    """Lives of two makes, watched from some age for a while, and inspected every two years."""
    rng = np.random.default_rng(seed)
    hot = rng.random(count) < 0.5
    life, entry = np.where(hot, 8, 12) * rng.weibull(2.2, count), rng.uniform(-3, 6, count).clip(0)
    end = entry + rng.uniform(2, 9, count)
    table = pd.DataFrame({"hot": hot, "entry": entry, "age": np.minimum(life, end)})
    return table.assign(failed=life < end)[life > entry].reset_index(drop=True)


def inspected(table):
    low = table.age // 2 * 2
    return table.assign(good=low.where(table.failed, table.age), age=(low + 2).where(table.failed))


def weibull_of(result):
    return result.weibull.loc[0, ["shape", "scale"]].to_list()


@pytest.mark.parametrize("form", ["plain", "entry", "inspected", "quantity"])
@pytest.mark.parametrize("law", ["Weibull", "LogNormal", "Exponential"])
def test_each_law_in_each_form_is_that_of_lifelines(form, law):
    table, peer = drawn().drop(columns="hot"), getattr(lifelines, f"{law}Fitter")()
    if form == "entry":
        result = fit_lives(table, **ROLES, entry="entry")
        peer.fit(table.age, table.failed, entry=table.entry)
    elif form == "inspected":
        table = inspected(table.drop(columns="entry"))
        result = fit_lives(table, **ROLES, last_good="good")
        peer.fit_interval_censoring(table.good.clip(1e-9), table.age.fillna(np.inf))
    else:
        table = table.drop(columns="entry").assign(age=np.ceil(table.age))
        grouped = table.value_counts().reset_index(name="n")
        result = (
            fit_lives(grouped, **ROLES, quantity="n")
            if form == "quantity"
            else fit_lives(table, **ROLES)
        )
        peer.fit(table.age, table.failed)
    fit = result.fits.set_index(result.fits.law.str.lower()).loc[law.lower()]
    assert fit.aic == pytest.approx(peer.AIC_, abs=0.01)
    assert [fit.b10, fit["median"]] == pytest.approx(
        [peer.percentile(0.9), peer.percentile(0.5)], rel=5e-4
    )
    if law == "Weibull":
        row = result.weibull.iloc[0]
        error = np.log(row.shape_high / row["shape"]) / 1.96 * row["shape"]
        assert error == pytest.approx(peer.summary["se(coef)"]["rho_"], rel=2e-3)


def test_the_curve_with_late_entry_is_that_of_lifelines():
    table = drawn()
    curve = fit_lives(table, **ROLES, entry="entry").curve[:-1]
    peer = lifelines.KaplanMeierFitter().fit(table.age, table.failed, entry=table.entry)
    np.testing.assert_allclose(1 - curve.failed, peer.predict(curve.age), atol=1e-9)
    limits = peer.confidence_interval_.loc[curve.age]
    np.testing.assert_allclose(1 - curve[["high", "low"]], limits, atol=1e-6)


def test_the_curve_of_a_single_inspection_is_the_isotonic_share_found_failed():
    from scipy.optimize import isotonic_regression

    ages, failed = (
        np.repeat([1.0, 2, 3, 4], 50),
        np.arange(200) % 50 < np.repeat([5, 20, 14, 40], 50),
    )
    table = pd.DataFrame({"age": ages, "failed": failed, "good": ages * ~failed})
    curve = fit_lives(table, **ROLES, last_good="good").curve
    assert curve.failed.to_list() == pytest.approx(
        isotonic_regression([0.1, 0.4, 0.28, 0.8]).x, abs=2e-3
    )


def test_hazard_ratios_with_late_entry_and_changing_inputs_are_those_of_lifelines():
    whole = drawn().assign(unit=lambda own: own.index, age=lambda own: np.ceil(own.age * 4) / 4)
    middle = (whole.entry + whole.age) / 2
    rows = pd.concat(
        [whole.assign(age=middle, failed=False, hot=False), whole.assign(entry=middle)]
    )
    result = find_critical(rows, **ROLES, entry="entry", unit="unit", roles={"hot": "part"})
    peer = lifelines.CoxTimeVaryingFitter().fit(rows, "failed", "entry", "age", id_col="unit")
    theirs = peer.summary.loc["hot", ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]
    np.testing.assert_allclose(
        result.hazard_ratios.iloc[1, 2:].astype(float), theirs.astype(float), rtol=5e-4
    )
    assert result.rows == len(whole)


def test_the_hazard_ratio_of_inspected_lives_is_that_of_a_weibull_regression():
    table = inspected(drawn().drop(columns="entry"))
    result = find_critical(table, **ROLES, last_good="good")
    bounded = table.assign(good=table.good.clip(1e-9), age=table.age.fillna(np.inf))
    peer = lifelines.WeibullAFTFitter().fit_interval_censoring(
        bounded.drop(columns="failed"), "good", "age"
    )
    ratio = np.exp(-peer.params_["lambda_", "hot"] * np.exp(peer.params_["rho_", "Intercept"]))
    assert (result.named, result.hazard_ratios.ratio[1]) == (
        ["hot"],
        pytest.approx(ratio, rel=1e-3),
    )


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_quantities_give_what_the_rows_written_out_do(seed):
    table = drawn(seed, 300).drop(columns="entry").assign(age=lambda own: np.ceil(own.age))
    grouped = table.value_counts().reset_index(name="n")
    one, other = find_critical(table, **ROLES), find_critical(grouped, **ROLES, quantity="n")
    pd.testing.assert_frame_equal(one.hazard_ratios, other.hazard_ratios, rtol=1e-5)
    pd.testing.assert_frame_equal(one.weibull, other.weibull, rtol=1e-4)
    assert one.components.p_value[0] == pytest.approx(other.components.p_value[0], rel=1e-4)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_dates_and_replacements_give_the_lives_that_ages_do(seed):
    rng, first = np.random.default_rng(seed), pd.Timestamp("2015")
    lengths = np.ceil(400 * rng.weibull(2, (30, 12)))
    ends = lengths.cumsum(1) + rng.integers(0, 300, (30, 1))
    lives = pd.DataFrame(
        {"unit": np.arange(360) // 12, "on": (ends - lengths).ravel(), "off": ends.ravel()}
    )
    lives = lives[lives.on < 1500].assign(failed=lambda own: own.off <= 1500)
    ages = pd.DataFrame({"age": lives.off.clip(upper=1500) - lives.on, "failed": lives.failed})
    on, off = (
        first + pd.to_timedelta(days, "D") for days in (lives.on, lives.off.where(lives.failed))
    )
    until, wanted = first + pd.Timedelta(days=1500), fit_lives(ages, **ROLES, within=50)
    dated = pd.DataFrame({"on": on, "off": off})
    for result in (
        fit_lives(dated, on="on", off="off", until=until, within="50d"),
        fit_lives(
            dated[["on"]].assign(unit=lives.unit), unit="unit", time="on", until=until, within="50d"
        ),
    ):
        assert weibull_of(result) == pytest.approx(weibull_of(wanted), rel=0.01)
        assert result.expected_failures == pytest.approx(wanted.expected_failures, rel=0.01)
    assert weibull_of(find_critical(dated, on="on", age="off", until=until)) == pytest.approx(
        weibull_of(wanted)
    )


def test_the_start_of_the_records_is_a_late_entry():
    table = drawn().query("entry > 0")
    on = pd.Timestamp("2020") - pd.to_timedelta(table.entry, "D")
    off = on + pd.to_timedelta(table.age, "D")
    dated = pd.DataFrame({"on": on, "off": off, "failed": table.failed})
    result = fit_lives(dated, on="on", off="off", failure="failed", since="2020-01-01")
    assert weibull_of(result) == pytest.approx(
        weibull_of(fit_lives(table, **ROLES, entry="entry")), rel=1e-3
    )


def test_transformers(shared):
    file = shared / "critical/transformers/power_transformer.csv"
    result = fit_lives(file, age="time", failure="event", entry="entry")
    assert [*weibull_of(result), result.weibull.b10[0]] == pytest.approx(
        [3.466, 81.44, 42.55], rel=2e-4
    )


@pytest.mark.parametrize("function", [fit_lives, find_critical])
def test_a_column_that_looks_like_an_entry_or_a_quantity_raises_a_question(function):
    table = drawn().rename(columns={"entry": "x"})
    with pytest.raises(InputError, match="entry='x'"):
        function(table, **ROLES)
    assert function(table, **ROLES, use=["x", "hot"]).failures == table.failed.sum()
    with pytest.raises(InputError, match="quantity='x'"):
        function(table.assign(x=np.where(table.failed, 1, 100 + table.index)), **ROLES)
    rating = table.assign(x=1 + table.index % 5, age=1000 + table.age)
    assert function(rating, **ROLES).failures == table.failed.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"age": "entry", "entry": "age", "failure": "failed"}, "above that in"),
        ({**ROLES, "quantity": "entry"}, "whole number"),
        ({"failure": "failed"}, "Say how long"),
        ({**ROLES, "entry": "entry", "planned_cost": 1}, "together"),
        ({**ROLES, "entry": "entry", "within": "3d"}, "like 10"),
    ],
)
def test_a_fault_in_the_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_lives(drawn(), **options)


def test_a_table_of_counts_and_ends_of_two_kinds_raise_questions_in_any_language():
    table = drawn().assign(age=lambda own: np.ceil(own.age))
    counts = table[["age", "failed"]].query("age < 9").value_counts().reset_index(name="Anzahl")
    with pytest.raises(InputError, match="quantity='Anzahl'"):
        fit_lives(counts, **ROLES)
    dated = pd.DataFrame(
        {"on": 0.0, "off": table.age, "why": np.where(table.failed, "failed", "geplant")}
    )
    with pytest.raises(InputError, match="failure='why'"):
        fit_lives(dated, on="on", off="off")
