"""The default forecast's accuracy and speed, beside statsforecast and the published models.

python -m benchmarks.forecasts [accuracy] [history] [scenarios] [peers] [dates] [speed]
"""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import forecast_tasks as tasks
from benchmarks.common import print_table, seconds
from kingpost import forecast, nets
from kingpost.recovery.compare import mlri
from kingpost.recovery.compare.cfs import CFSSelector
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.simulate.recoveries import simulate_recoveries

COLUMNS = {"performance": "performance", "time": "date", "event": "event"}
TASKS = {
    "Recessions": tasks.recessions,
    "States": tasks.states,
    "Outages": tasks.outages,
    "Outages: Cook County alone": tasks.cook_storms,
    "Outages: Maria alone": tasks.maria,
    "Sectors, with other recessions": tasks.sectors,
    "Sectors, one recession": tasks.sectors_alone,
    "Transit modes": tasks.transit,
    "One recession alone": tasks.single_curves,
    "Simulated hurricanes": tasks.hurricanes,
    "Simulated hurricanes, seen at landfall": partial(tasks.hurricanes, seed=1, lead=40),
    "Simulated hurricanes, struck again": tasks.second_storms,
}
WITH_PAST_EVENTS = (
    "Recessions",
    "Outages: Cook County alone",
    "Sectors, with other recessions",
    "Simulated hurricanes",
)
SEEDS = range(4)
NEVER = pd.Timestamp("2200-01-01")


def covariates(case):
    return [name for name in case.seen if name not in COLUMNS.values()]


def default(case, known_ahead=True, seed=0):
    if known_ahead:
        ahead = {"future": case.outcome.drop(columns="performance")}
    else:
        ahead = {"horizon": case.outcome.groupby("event").size().max()}
    found = forecast(case.seen, **COLUMNS, **ahead, seed=seed)
    return found.forecast.rename(columns={"time": "date"})


def curve_by_curve(predict, case):
    """`predict(y, x, future_x)` sees one curve, and treats its rows as evenly spaced."""
    names, tables = covariates(case), []
    for event, ahead in case.outcome.groupby("event"):
        own = case.seen[case.seen.event == event]
        arrays = own.performance, own[names], ahead[names]
        with warnings.catch_warnings(action="ignore"):
            value = predict(*(array.to_numpy(float) for array in arrays))
        tables.append(ahead[tasks.KEYS].assign(value=value))
    return pd.concat(tables)


def auto_ets(y, x, future_x):
    from statsforecast.models import AutoETS

    return AutoETS().forecast(y, len(future_x))["mean"]


def auto_arima(y, x, future_x):
    from statsforecast.models import AutoARIMA

    given = {"X": x, "X_future": future_x} if x.shape[1] else {}
    return AutoARIMA().forecast(y, len(future_x), **given)["mean"]


def published_mlri(y, x, future_x):
    change = np.diff(y, prepend=y[0])
    chosen = CFSSelector().fit(x, change).get_support()
    predicted = mlri.fit_and_predict(_scaled(x, future_x)[:, chosen], change, slice(1, len(y)))
    return y[-1] + np.cumsum(predicted[len(y) :])


def published_lstm(y, x, future_x):
    previous = _scaled(x, future_x)[:-1, None]
    networks = nets.train(
        "lstm", previous[: len(y) - 1], np.diff(y)[:, None], neurons=7, repeats=10
    )
    return y[-1] + np.cumsum(networks.predict(previous[len(y) - 1 :]).mean(axis=0))


def _scaled(x, future_x):
    return np.r_[x, future_x] / np.abs(x).max(axis=0)


def score(cases, forecaster):
    """The mean absolute error as a ratio to the last value's, and the bands' coverage."""
    tables = []
    for case in cases:
        table = case.outcome.merge(forecaster(case), on=tasks.KEYS, how="left", validate="1:1")
        assert table.value.notna().all()
        tables.append(
            table.assign(naive=table.event.map(case.seen.groupby("event").last().performance))
        )
    table = pd.concat(tables)
    actual = table.performance
    scores = {"ratio": (table.value - actual).abs().mean() / (table.naive - actual).abs().mean()}
    for level in (80, 95) if "lower_80" in table else ():
        scores[level] = actual.between(table[f"lower_{level}"], table[f"upper_{level}"]).mean()
    return scores


def over_seeds(cases, run=default):
    return pd.DataFrame([score(cases, partial(run, seed=seed)) for seed in SEEDS]).mean()


def accuracy():
    rows = []
    for name, task in TASKS.items():
        cases = task()
        runs = {name: default}
        if name in ("Recessions", "States"):
            runs[f"{name}, `--horizon`"] = partial(default, known_ahead=False)
        for label, run in runs.items():
            scores = over_seeds(cases, run)
            bands = {f"In {level}% band": f"{scores[level]:.0%}" for level in (80, 95)}
            rows.append({"Task": label, "Error ratio": f"{scores['ratio']:.2f}"} | bands)
    print_table(rows)


def history():
    """The same forecasts, with the other events and without them."""
    rows = []
    for name in WITH_PAST_EVENTS:
        cases = TASKS[name]()
        alone = [
            replace(case, seen=case.seen[case.seen.event.isin(case.outcome.event)])
            for case in cases
        ]
        ratios = {"With past events": cases, "Without": alone}
        rows.append({"Task": name} | {k: f"{over_seeds(v).ratio:.2f}" for k, v in ratios.items()})
    print_table(rows)


def scenario_effects(scenario, past, seed):
    """The extra loss of each change of plan in one storm: as forecast, and as it truly is."""
    simulated = simulate_recoveries(scenario, events=past + 1, days=36, seed=seed)
    data = simulated.data
    name = data.event.iloc[-1]
    own, storm = data[data.event == name], simulated.storms[name]
    seen = np.flatnonzero(storm.shock)[0] + 3
    day = np.arange(len(own)) - seen
    base = own.assign(shock=own.shock * (day < 0))
    plans = {
        "base": base,
        "Half the crews": base.assign(crews=base.crews * np.where(day < 0, 1, 0.5)),
        "Twice the crews": base.assign(crews=base.crews * np.where(day < 0, 1, 2)),
        "A second shock": base.assign(shock=base.shock + 0.2 * np.isin(day, [6, 7])),
    }
    future = {label: plan[seen:].drop(columns="performance") for label, plan in plans.items()}
    found = forecast(data.drop(own.index[seen:]), **COLUMNS, future=future).scenario_forecasts
    ours = -found.groupby("scenario").value.sum()
    true = {}
    for label, plan in plans.items():
        rate = simulated.law.rate(plan.crews, plan.spending)
        true[label] = -replace(storm, shock=plan.shock.to_numpy()).performance(rate)[seen:].sum()
    losses = pd.DataFrame({"forecast": ours, "true": true})
    return (losses - losses.loc["base"]).drop("base")


def scenarios():
    """The forecast effect as a share of the true one: the median, and the range, of ten records."""
    rows = []
    for scenario, past in (
        ("recovery-v", 6),
        ("recovery-v", 20),
        ("recovery-w", 20),
        ("recovery-triage", 20),
    ):
        effects = pd.concat(scenario_effects(scenario, past, seed) for seed in range(10))
        shares = (effects.forecast / effects.true).groupby(level=0)
        rows.append(
            {"Past storms": f"{past} of `{scenario}`"}
            | {k: f"{v.median():.2f} ({v.min():.2f} to {v.max():.2f})" for k, v in shares}
        )
    print_table(rows)


def peers():
    chosen = {name: TASKS[name]() for name in ("Recessions", "States")}
    forecasters = {
        "Kingpost": default,
        "AutoETS": partial(curve_by_curve, auto_ets),
        "AutoARIMA with covariates": partial(curve_by_curve, auto_arima),
        "Published CFS and MLRI": partial(curve_by_curve, published_mlri),
        "Published LSTM": partial(curve_by_curve, published_lstm),
    }
    print_table(
        [
            {"Forecaster": label}
            | {name: f"{score(cases, run)['ratio']:.2f}" for name, cases in chosen.items()}
            for label, run in forecasters.items()
        ]
    )


def date_ranges(scenario, seed):
    """For 36 storms forecast from 24 whole ones: where each true date lay against its range.

    Full recovery depends on the noise, so its true date is the one measured on the whole curve.
    A date after the curve's end is unknown, and counts as held if the range passes that end.
    """
    simulated = simulate_recoveries(scenario, events=60, seed=seed)
    data, truth = simulated.data, {event["event"]: event for event in simulated.truth["events"]}
    number, row = data.groupby("event").ngroup(), data.groupby("event").cumcount()
    unseen = (number >= 24) & (row >= 8 + number % 3 * 3)
    result = forecast(data[~unseen], **COLUMNS, future=data[unseen].drop(columns="performance"))
    last, ends = result.curves.set_index("event").last_time, data.groupby("event").date.max()
    measured = measure_resilience(data, **COLUMNS).events.sort_values("depth")
    for event in measured.itertuples():  # Each curve's deepest comes last.
        truth[event.event]["regained_100"] = None if pd.isna(event.recovered) else event.recovered
    for found in result.recovery[result.recovery.share.isin([0.5, 0.9, 1])].itertuples():
        actual = pd.Timestamp(truth[found.event][f"regained_{found.share * 100:.0f}"] or NEVER)
        early, late = (NEVER if pd.isna(d) else d for d in (found.earliest_80, found.latest_80))
        if actual > last[found.event]:
            held = late > ends[found.event] if actual == NEVER else early <= actual <= late
            yield {"share": found.share, "covered": held}


def dates():
    rows = []
    for scenario in ("recovery", "recovery-v", "recovery-u", "recovery-w"):
        found = pd.DataFrame([row for seed in (10, 11, 12) for row in date_ranges(scenario, seed)])
        rows.append(
            {"Scenario": f"`{scenario}`"}
            | {
                f"{share:.0%} restored": f"{covered.mean():.0%} of {len(covered)}"
                for share, covered in found.groupby("share").covered
            }
        )
    print_table(rows)


def speed():
    case = tasks.states()[-1]
    ours = seconds(partial(default, case))
    theirs = seconds(partial(curve_by_curve, auto_arima, case), repeats=1)
    few, many = (
        seconds(partial(forecast, simulate_recoveries(events=n).data, **COLUMNS, horizon=20), 1)
        for n in (200, 2000)
    )
    rows = {
        "51 states, against AutoARIMA with covariates": (ours, theirs),
        "2,000 curves, against 200": (many, few),
    }
    print_table(
        [{"Forecast": k, "Seconds": a, "Against": b, "Ratio": a / b} for k, (a, b) in rows.items()]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, history, scenarios, peers, dates, speed)}
    for part in sys.argv[1:] or parts:
        parts[part]()
