"""Tables of lives, against lifelines on its own data sets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import kingpost
from benchmarks.false_alarms import LIVES, names_any
from kingpost import InputError, find_critical

lifelines = pytest.importorskip("lifelines")
datasets = pytest.importorskip("lifelines.datasets")
SETS = {
    "rossi": ("week", "arrest"),
    "lung": ("time", "status"),
    "gbsg2": ("time", "cens"),
    "waltons": ("T", "E"),
    "kidney_transplant": ("time", "death"),
}


def shelves(seed=0, count=600):
    """Hot shelves halve the scale, and were filled later, so fewer of their disks have died."""
    rng = np.random.default_rng(seed)
    hot = rng.random(count) < 0.5
    life, seen = np.where(hot, 4, 8) * rng.weibull(2.5, count), rng.uniform(0, np.where(hot, 4, 10))
    table = {
        "shelf": np.where(hot, "hot", "cool"),
        "years": np.minimum(life, seen),
        "dead": life < seen,
    }
    return pd.DataFrame(table).assign(
        rack=rng.choice(list("abc"), count), size=rng.normal(size=count)
    )


def analyse(table):
    return find_critical(table, age="years", failure="dead")


@pytest.mark.parametrize("name", SETS)
def test_hazard_ratios_and_weibull_fits_are_those_of_lifelines(name):
    (age, event), table = SETS[name], getattr(datasets, f"load_{name}")().dropna()
    result = find_critical(table, age=age, failure=event, failed_when=1)
    coded = pd.get_dummies(table, prefix_sep="=", drop_first=True)
    peer = lifelines.CoxPHFitter().fit(coded, age, event, fit_options={"precision": 1e-12}).summary
    ours = result.hazard_ratios[result.hazard_ratios.low < result.hazard_ratios.high]
    names = [
        own if own in peer.index else f"{own}={level}"
        for own, level in zip(ours.name, ours.level, strict=True)
    ]
    assert sorted(names) == sorted(peer.index)
    theirs = peer.loc[names, ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]
    np.testing.assert_allclose(ours[["ratio", "low", "high"]], theirs, rtol=2e-4)
    for row in result.weibull.itertuples():
        group = (
            table
            if pd.isna(row.name)
            else table[table[row.name].astype(str).str.removesuffix(".0") == row.level]
        )
        fit = lifelines.WeibullFitter().fit(group[age], group[event])
        assert (row.shape, row.scale, row.b10) == pytest.approx(
            (fit.rho_, fit.lambda_, fit.percentile(0.9)), rel=5e-4
        )
        error = np.log(row.shape_high / row.shape) / 1.96 * row.shape
        assert error == pytest.approx(fit.summary["se(coef)"]["rho_"], rel=2e-3)


def test_survivors_do_not_reverse_an_effect(tmp_path):
    result = analyse(table := shelves(count=3000))
    assert table.groupby("shelf").dead.mean().idxmax() == "cool"
    assert (result.named, result.components.risk_when[0]) == (["shelf"], "is hot")
    hot = result.hazard_ratios.set_index("level").loc["hot"]
    assert hot.low < 2**2.5 < hot.high
    result.save(tmp_path / "saved")
    assert kingpost.load(tmp_path / "saved").to_json() == result.to_json()
    assert "What shortens life" in result.write_report(tmp_path / "report").read_text()


def test_lives_that_are_given_as_trials_raise_the_question():
    with pytest.raises(InputError, match="age='years'"):
        find_critical(shelves(count=3000), failure="dead", independent_rows=True)


def test_limits_cover_and_unrelated_inputs_are_seldom_named():
    results = [analyse(shelves(seed, 300)) for seed in range(100)]
    assert sum(bool(set(own.named) - {"shelf"}) for own in results) <= binom.isf(0.005, 100, 0.05)
    fits = pd.concat(own.weibull[own.weibull.level == "cool"] for own in results)
    b10 = 8 * (-np.log(0.9)) ** 0.4
    assert ((fits.b10_low < b10) & (b10 < fits.b10_high)).sum() >= binom.ppf(0.005, 100, 0.95)


def test_a_level_with_no_failures_has_a_ratio_of_zero_and_spoils_no_other():
    table = shelves()
    spare = table[:80].assign(shelf="basement", dead=False)
    ratios = analyse(pd.concat([table, spare])).hazard_ratios.set_index("level").ratio
    assert (ratios["basement"], ratios["cool"]) == (0, 1)
    assert ratios["hot"] == pytest.approx(analyse(table).hazard_ratios.ratio[1], rel=1e-5)


def test_an_alias_is_named_too_and_has_no_ratio_of_its_own():
    table = shelves()
    result = analyse(table.assign(room=table.shelf.map({"hot": "B", "cool": "A"})))
    assert result.named == ["shelf", "room"]
    assert np.isnan(result.hazard_ratios.set_index("level").ratio["B"])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1 / 12, 8766]))
def test_neither_the_order_of_rows_nor_the_unit_of_age_matters(seed, factor):
    table = shelves(seed, 150).assign(years=lambda own: own.years.round(1) + 0.1)
    one, other = (
        analyse(table),
        analyse(
            table.sample(frac=1, random_state=seed).assign(years=lambda own: own.years * factor)
        ),
    )
    np.testing.assert_allclose(one.hazard_ratios.ratio, other.hazard_ratios.ratio, rtol=1e-5)
    np.testing.assert_allclose(one.weibull.b10 * factor, other.weibull.b10, rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"years": -1}, {}, "negative"),
        ({"dead": False}, {}, "no life ends"),
        ({}, {"time": "size"}, "Leave out `time`"),
        ({"censored": True}, {"failure": "censored"}, "survivors"),
    ],
)
def test_a_fault_in_the_input_is_named(change, options, message):
    with pytest.raises(InputError, match=message):
        find_critical(shelves().assign(**change), **{"age": "years", "failure": "dead"} | options)


@pytest.mark.parametrize(
    "leak",
    [
        lambda own: np.where(own.dead, np.where(own.rack == "a", "head", "motor"), "none"),
        lambda own: np.where(own.dead, "yes", None),
        lambda own: own["size"].where(own.dead),
    ],
)
def test_what_was_written_down_because_of_the_failure_raises_the_question(leak):
    with pytest.raises(InputError, match="Where 'leak' is"):
        analyse(shelves().assign(leak=leak))


def test_the_age_in_hours_is_set_aside_and_blanks_lose_no_lives():
    table = shelves()
    patchy = table.assign(hours=table.years * 8766, size=table["size"].mask(table.index % 3 == 0))
    result = analyse(patchy)
    assert (result.named, result.rows) == (["shelf"], len(table))
    assert result.hazard_ratios.ratio[1] == pytest.approx(
        analyse(table).hazard_ratios.ratio[1], rel=0.05
    )
    with pytest.raises(InputError, match="survivors have no 'years'"):
        analyse(table.assign(years=table.years.where(table.dead)))


def test_a_numbered_batch_that_all_but_dies_out_is_named():
    rng, batch = np.random.default_rng(0), np.arange(350) % 7
    life = rng.weibull(2, 350) * np.where(batch == 4, 1.5, 8)
    result = analyse(pd.DataFrame({"batch": batch, "years": life.clip(max=5), "dead": life < 5}))
    assert (result.named, result.components.risk_when[0]) == (["batch"], "is 4")


@pytest.mark.parametrize("trap", LIVES)
def test_sparse_levels_and_units_that_differ_keep_the_guarantee(trap):
    alarms = sum(names_any(LIVES[trap](np.random.default_rng(seed)), seed) for seed in range(60))
    assert alarms <= binom.isf(0.002, 60, 0.05)


@pytest.mark.parametrize("spared", [0.03, 0.1])
def test_a_column_written_after_most_failures_raises_a_question_and_a_strong_cause_none(spared):
    rng = np.random.default_rng(0)
    hot = rng.random(600) < 0.5
    life, seen = np.where(hot, 2, 12) * rng.weibull(2.5, 600), rng.uniform(1, 8, 600)
    table = pd.DataFrame({"hot": hot, "age": np.minimum(life, seen), "failure": life < seen})
    assert find_critical(table, age="age", failure="failure").named == ["hot"]
    removed = rng.random(600) < np.where(table.failure, 0.9, spared)
    with pytest.raises(InputError, match="'removed'"):
        find_critical(table.assign(removed=removed), age="age", failure="failure")


def test_a_cost_of_repair_that_is_zero_for_survivors_raises_the_question():
    table = shelves()
    cost = table.dead * np.random.default_rng(0).lognormal(6, 1, len(table)).round()
    with pytest.raises(InputError, match="'repair_cost' is 'not 0'"):
        analyse(table.assign(repair_cost=cost))


def pumps(seed=0, seal=1.0, shaft=1.0, count=1000):
    """Heat multiplies each mode's hazard by the given factor. Shafts fail far less than seals."""
    rng = np.random.default_rng(seed)
    hot, seen = rng.random(count) < 0.5, rng.uniform(0, 150, count)
    seals, shafts = (
        scale * rng.weibull(shape, count) / np.where(hot, factor, 1) ** (1 / shape)
        for scale, shape, factor in ((100, 3, seal), (700, 1, shaft))
    )
    life = np.minimum(seals, shafts)
    status = np.where(life < seen, np.where(seals < shafts, "seal", "shaft"), "ok")
    table = {"years": life.clip(max=seen), "status": status, "hot": hot}
    return pd.DataFrame(table).assign(size=rng.normal(size=count))


def by_status(table):
    return find_critical(table, age="years", failure="status", failed_when="!=ok")


def test_an_input_that_trades_one_mode_for_another_is_named_with_both(tmp_path):
    table = pumps(seal=0.55, shaft=3, count=2000)
    assert analyse(table.assign(dead=table.status != "ok").drop(columns="status")).named == []
    result = by_status(table)
    hot = result.components.iloc[0]
    assert (result.named, hot.overall) == (["hot"], False)
    assert dict(zip(hot.modes, hot.risk_when_by_mode, strict=True)) == {
        "seal": "is False",
        "shaft": "is True",
    }
    assert "shaft failures is highest where hot is True" in result.summary()
    result.save(tmp_path / "saved")
    assert kingpost.load(tmp_path / "saved").to_json() == result.to_json()
    assert "seal" in result.write_report(tmp_path / "report").read_text()


def test_the_modes_share_the_chance_of_a_false_alarm():
    alarms = sum(bool(by_status(pumps(seed, count=400)).named) for seed in range(100))
    assert alarms <= binom.isf(0.005, 100, 0.05)


@pytest.mark.parametrize(
    ("survivors", "name", "sound"), [(3, "why", None), (3, "why", "ok"), (0, "failure_mode", None)]
)
def test_a_column_that_names_the_mode_is_no_cause_however_few_survive(survivors, name, sound):
    table = pumps(shaft=4)
    table = table[(table.status != "ok") | ((table.status == "ok").cumsum() <= survivors)]
    dead = table.status != "ok"
    table = table.drop(columns="status").assign(
        dead=dead, **{name: table.status.where(dead, sound)}
    )
    result = analyse(table)
    assert result.named == ["hot"]
    assert "shaft" in result.components.modes[0]
    assert name not in kingpost.fit_lives(table, age="years", failure="dead").differ
    assert name in find_critical(table, age="years", failure="dead", use=[name]).named


def test_with_no_survivors_a_category_that_could_be_the_mode_is_doubted():
    result = analyse(pumps().query("status != 'ok'").assign(dead=True))
    assert "Check status: too few survived" in result.summary()
