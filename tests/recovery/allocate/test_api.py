import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from benchmarks.allocation import COLUMNS, COSTS, Simulated, World, intervene, naive_slope
from kingpost.recovery.allocate.api import allocate_effort
from kingpost.recovery.allocate.plans import even_split
from kingpost.recovery.effort.law import Parameters, advance
from kingpost.runtime.errors import InputError
from kingpost.simulate.recoveries import simulate_recoveries


@pytest.fixture(scope="module")
def storms():
    return simulate_recoveries("recovery-v", seed=1, events=30, days=30)


def allocate(table, **options):
    return allocate_effort(table, **COLUMNS, **({"efforts": COSTS} | options))


@pytest.mark.parametrize("world", [Simulated("recovery-triage"), World("saturating", order=0)])
def test_the_plan_gets_most_of_the_best_gain_where_effort_seems_to_do_harm(world):
    assert naive_slope(world.history(0)[0]) > 0
    results, gains, bests = zip(*(intervene(world, seed) for seed in range(3)), strict=True)
    assert sum(gains) >= 0.9 * sum(bests)
    assert all(result.cost <= 80 + 1e-9 for result in results)


@pytest.mark.parametrize("world", [Simulated("recovery"), World("first only")])
def test_the_range_of_the_saving_holds_the_true_gain(world):
    results, gains, _ = zip(*(intervene(world, seed) for seed in range(50, 56)), strict=True)
    even = pd.DataFrame([result.options.iloc[1] for result in results], range(len(results)))
    assert pd.Series(gains).between(even.lower_95, even.upper_95).sum() >= 5
    assert np.mean(even.upper_95 - even.lower_95) < 2 * np.mean(gains)


@pytest.mark.parametrize("scenario", ["recovery-u", "recovery-w", "recovery-l"])
def test_the_loss_counts_the_fall_the_wait_and_a_second_shock(scenario):
    table, rerun = Simulated(scenario).history(0)
    result = allocate(table, budget=80, horizon=40)
    for option in result.options.itertuples():
        true = np.sum(1 - rerun(option.plan.values()), axis=0).mean()
        assert option.loss == pytest.approx(true, rel=0.08)


@pytest.mark.parametrize(
    "world", [Simulated("recovery-futile"), World("neither", varies=False, drag=-1.5)]
)
def test_effort_without_effect_gets_no_plan(world):
    result = allocate(world.history(0)[0], budget=80, signs={"crews": 1})
    assert result.plan is None
    assert result.summary().startswith("No plan")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["plan"] is None


def test_an_idle_effort_gets_nothing_beside_one_that_works():
    result = allocate(World("first only").history(0)[0], budget=500, limits={"crews": (0, 25)})
    assert result.efforts.verdict.tolist() == ["helps", "no clear effect"]
    assert result.plan == {"crews": 25, "spending": result.efforts.least[1]}


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda t: t.assign(spending=2 * t.crews), "in step with another effort"),
        (lambda t: t.assign(spending=(t.date == t.date.min()) * 1.0), "never changed"),
        (lambda t: t[t.event < "storm_04"], "holds 3 recoveries"),
        (lambda t: t.assign(crews=t.groupby("event").performance.transform("min")), "followed"),
    ],
)
def test_what_the_data_cannot_tell_is_refused(storms, spoil, reason):
    result = allocate(spoil(storms.data[storms.data.event <= "storm_15"]), budget=80)
    assert result.plan is None
    assert reason in result.reason


def test_the_headline_says_what_is_left_of_the_budget(storms):
    result = allocate(storms.data, budget=5000)
    assert f"leaves {5000 - result.cost:,.0f} of the budget" in result.summary()
    assert "An even split" in result.summary()
    assert "unspent" not in allocate(storms.data, budget=result.cost / 2).summary()


def test_a_column_that_restates_performance_changes_nothing(storms):
    echoed = storms.data.assign(change=storms.data.groupby("event").performance.diff())
    assert allocate(echoed, budget=80).plan == pytest.approx(allocate(storms.data, budget=80).plan)


def test_the_least_budget_reaches_the_level_about_as_often_as_stated(storms):
    result = allocate(storms.data, reach=0.9, by=12, probability=0.8)
    assert result.target.chance == pytest.approx(0.8, abs=0.01)
    fresh = simulate_recoveries("recovery-v", seed=2, events=300, days=30)
    curves = [fresh.rerun(name, *result.plan.values()) for name in fresh.storms]
    reached = [curve[curve.argmin() + 12] >= 0.9 for curve in curves]
    assert 0.7 <= np.mean(reached) <= 0.9
    assert "even the most effort" in allocate(storms.data, reach=0.99, by=2).reason


def test_an_event_under_way_is_planned_from_its_last_row(storms):
    event = max(storms.truth["events"], key=lambda event: event["depth"])
    name, now = event["event"], pd.Timestamp(event["trough"]) + pd.Timedelta(days=3)
    table = storms.data[(storms.data.event != name) | (storms.data.date <= now)]
    by = (now + pd.Timedelta(days=10)).date().isoformat()
    out = table.assign(performance=1000 * (1 - table.performance))
    result = allocate(out, lower_is_better=True, reach=100, by=by, probability=0.5, for_event=name)
    past = table[table.event == name]
    efforts = [np.r_[past[e], np.full(30 - len(past), x)] for e, x in result.plan.items()]
    assert storms.rerun(name, *efforts)[len(past) + 9] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `budget`"),
        ({"reach": 0.9}, "either `budget`"),
        ({"reach": 95, "by": 5}, "`reach` 95 does not fit"),
        ({"budget": -1}, "budget"),
        ({"reach": 0.9, "by": 5, "probability": 90}, "probability"),
        ({"budget": 9, "efforts": ["crew"]}, "Did you mean 'crews'"),
        ({"budget": 9, "efforts": {"crews": 0}}, "above zero"),
        ({"budget": 9, "limits": {"crews": (9, 1)}}, "lower limit"),
        ({"budget": 9, "for_event": "storm_99"}, "no event 'storm_99'"),
        ({"budget": 9, "limits": {"crews": (90, 99)}}, "nothing is known beyond"),
        ({"budget": 0.1}, "must be at least"),
    ],
)
def test_impossible_requests_are_refused(storms, options, message):
    with pytest.raises(InputError, match=message):
        allocate(storms.data, **options)


@given(st.floats(0, 1.5), st.floats(0.5, 2), st.floats(-3, -1))
def test_a_step_of_repair_solves_its_differential_equation(order, shortfall, log_pace):
    p = Parameters(*np.zeros((len(Parameters._fields), 1)))
    p = p._replace(order=np.array([order]), unaided=np.array([-50.0]))
    exact = solve_ivp(lambda _, s: -np.exp(log_pace) * s**order, (0, 1), [shortfall], rtol=1e-9)
    ahead, by_shortfall, by_pace = advance(p, shortfall, log_pace, 1.0)
    assert ahead == pytest.approx(exact.y[:, -1], abs=1e-4)
    for slope, nudged in [(by_shortfall, (1e-3, 0)), (by_pace, (0, 1e-3))]:
        moved = advance(p, *np.add((shortfall, log_pace), nudged), 1.0)[0]
        assert slope == pytest.approx((moved - ahead) / 1e-3, abs=2e-3)


def test_an_even_split_passes_on_what_an_effort_cannot_use():
    plan = even_split(100, np.array([2.0, 1.0]), np.zeros(2), np.array([10.0, 500.0]))
    assert plan.tolist() == [10, 80]


def test_the_command_gives_what_the_function_gives(storms, command, tmp_path):
    storms.data.to_csv(tmp_path / "storms.csv", index=False)
    columns = [word for option, name in COLUMNS.items() for word in (f"--{option}", name)]
    arguments = ["allocate", "storms.csv", *columns, "--budget", 80, "--effort", "crews=2.5"]
    done = command(*arguments, "--effort", "spending", "--limit", "crews=:20", "--json")
    expected = allocate(storms.data, budget=80, limits={"crews": (0, 20)})
    assert json.loads(done.stdout)["plan"] == pytest.approx(expected.plan)
    assert "takes the form crews=+" in command(*arguments, "--sign", "crews", status=2).stderr
