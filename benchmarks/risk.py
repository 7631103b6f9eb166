"""Remaining life and alarms on public fleets, beside LightGBM and a Cox model; and speed.

Arguments choose the parts: turbofans, peers, azure, large. All unless given.
"""

import resource
import sys
import warnings

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import DATA, print_table, timed
from kingpost.simulate.parts import wandering

FANS, AZURE = DATA / "critical/turbofans", DATA / "critical/azure_fleet"
ROLES, CAP = {"failure": "failure", "time": "cycle", "unit": "unit"}, 125
SPLIT = pd.Timestamp("2020-10-01 06:00")


def fans(stopped=False):
    """The history, perhaps with half of its engines stopped early; the new engines; the truth."""
    log, now, truth = (pd.read_csv(FANS / f"{name}.csv") for name in ("history", "now", "truth"))
    if stopped:
        rng, lives = np.random.default_rng(0), log.groupby("unit").cycle.max()
        ends = lives.where(
            rng.permutation(len(lives)) % 2 == 0, (lives * rng.random(len(lives))).clip(2)
        )
        log = log[log.cycle <= log.unit.map(ends)]
    return log, now, truth.set_index("unit").remaining


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((np.fmin(predicted, CAP) - truth.clip(upper=CAP)) ** 2)))


def in_regimes(logs, seed=0):
    """Each row in one of six regimes, which move each reading far more than wear does."""
    rng, names = np.random.default_rng(seed), logs[1].columns[2:]
    spread = logs[0][names].std().to_numpy()
    shifts, scales = (
        rng.normal(0, 30, (6, len(names))) * spread,
        rng.uniform(0.7, 1.3, (6, len(names))),
    )
    for log in logs:
        regime = rng.integers(6, size=len(log))
        readings = (log[names] - logs[0][names].mean()) * scales[regime] + shifts[regime]
        yield log.assign(**readings)


def turbofans(stopped=False, regimes=False):
    log, now, truth = fans(stopped)
    log, now = in_regimes((log, now)) if regimes else (log, now)
    result, seconds = timed(lambda: kingpost.estimate_risk(log, within=30, now=now, **ROLES))
    units = result.units.set_index(result.units.unit.astype(int)).loc[truth.index]
    held = (units.remaining_lower_80 <= truth) & ~(units.remaining_upper_80 < truth)
    return {
        "RMSE": rmse(units.remaining, truth),
        "80% range holds": held.mean(),
        "Seconds": seconds,
    }


def by_hand(log, sensors):
    """Exponential means, their changes since the engine was new and their gaps, and its age."""
    own = log.groupby("unit")[sensors]
    fast, middle, slow = (own.transform(lambda x, n=n: x.ewm(span=n).mean()) for n in (8, 25, 60))
    new = own.transform(lambda x: x[:25].mean())
    return pd.concat(
        [log.cycle, fast, fast - new, middle - new, fast - slow, middle - slow],
        axis=1,
        ignore_index=True,
    )


def peers(stopped=False):
    from lifelines import CoxPHFitter
    from lightgbm import LGBMRegressor

    log, now, truth = fans(stopped)
    sensors = [name for name in now.columns[2:] if log[name].nunique() > 2]
    warnings.filterwarnings("ignore", "Column.*low variance")
    x, new = by_hand(log, sensors), by_hand(now, sensors).groupby(now.unit).last()
    left, failed = (log.groupby("unit")[name].transform("max") for name in ("cycle", "failure"))
    left -= log.cycle
    known = (failed == 1) | (left >= CAP)
    boosted = LGBMRegressor(n_estimators=300, learning_rate=0.03, verbose=-1).fit(
        x[known], left[known].clip(upper=CAP)
    )
    cox = CoxPHFitter(penalizer=0.01).fit(
        x.assign(left=left + 0.5, failed=failed)[::4].rename(columns=str), "left", "failed"
    )
    return {
        "LightGBM": rmse(boosted.predict(new), truth),
        "Cox": rmse(cox.predict_median(new.rename(columns=str)), truth),
    }


def azure(days=None):
    """Trained on nine months, and asked at six each morning after them."""
    errors, failures = (
        pd.read_csv(AZURE / f"PdM_{name}.csv", parse_dates=["datetime"])
        for name in ("errors", "failures")
    )
    roles = {
        "tag": "errorID",
        "time": "datetime",
        "unit": "machineID",
        "failure": "failure",
        "failed_when": "comp*",
    }
    lists = [own[own.datetime < SPLIT] for own in (errors, failures)]
    log = kingpost.tables.from_events(lists, **roles, fleet=pd.read_csv(AZURE / "PdM_machines.csv"))
    model = kingpost.estimate_risk(
        log, failure="failure", time="time", unit="machineID", within="24h"
    )
    day, rows = pd.Timedelta(days=1), []
    for morning in pd.date_range(SPLIT, "2020-12-31 06:00")[:days]:
        units = model.score(
            errors[errors.datetime.between(morning - 30 * day, morning)], until=morning
        ).units
        recent = (
            errors[errors.datetime.between(morning - day, morning, "right")]
            .groupby("machineID")
            .errorID.agg(set)
        )
        ruled = {
            m
            for m, own in recent.items()
            if own & {"error1", "error4", "error5"} or own >= {"error2", "error3"}
        }
        failed = set(failures.machineID[failures.datetime.between(morning, morning + day, "right")])
        rows += [
            (own.alarm, int(own.unit) in ruled, int(own.unit) in failed)
            for own in units.itertuples()
        ]
    ours, rule, failed = np.transpose(rows)
    return [
        {"Alarm": name, "Caught": own[failed].mean(), "Precision": failed[own].mean()}
        for name, own in (("Kingpost's default", ours), ("The true rule", rule))
    ]


def hazards(units, rows, signals, seed=0, related=True):
    """A fleet whose first signal wanders and sets its hazard. Each failure takes one row."""
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(
        {f"s{k}": wandering((units, rows), 0.99, rng).ravel().astype("f4") for k in range(signals)}
    )
    hazard = 0.003 * np.exp(log.s0 * related)
    unit, time = np.divmod(log.index, rows)
    return log.assign(unit=unit, cycle=time, failure=rng.random(len(log)) < hazard)


def large():
    log = hazards(1000, 1000, 50)
    result, fitting = timed(lambda: kingpost.estimate_risk(log, within=20, **ROLES))
    scoring = timed(lambda: result.score(log.drop(columns="failure")))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"Fit, s": fitting, "Scoring, s": scoring, "Peak GB": peak}


def main():
    parts = sys.argv[1:] or ["large", "turbofans", "peers", "azure"]
    if "large" in parts:
        print_table([large()])
    if chosen := [own for own in (turbofans, peers) if own.__name__ in parts]:
        titles = {False: "All run to failure", True: "Half stopped early"}
        print_table([turbofans(regimes=True) | {"Engines": "In six regimes"}])
        print_table(
            [
                {"Engines": title} | {k: v for own in chosen for k, v in own(stopped).items()}
                for stopped, title in titles.items()
            ]
        )
    if "azure" in parts:
        print_table(azure())


if __name__ == "__main__":
    main()
