"""Causes planted on real signals (a plasmode simulation), beside LightGBM and a plain hazard model.

Three signals that are not alike bring 85% of some 110 failures. A name is right if its ranks
correlate with a cause's by over 0.95. Arguments: `tuning` for the logs that shaped the method, in
place of those that were set aside; `nulls` for logs in which no signal matters; `seeds` for how
often five seeds name the same set.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

import kingpost
from benchmarks.common import DATA, print_table
from kingpost.simulate.parts import wandering

FAILURES, CAUSED, STANDS_FOR, ALIKE = 110, 0.85, 0.95, 0.7
RUNS = 4  # of each way of acting, on each log


def machine(name):
    return pd.read_csv(DATA / f"critical/smd/test/machine-{name}.txt.gz", header=None)


def servers(*numbers):
    files = [DATA / f"critical/application_servers/server{n}.csv.gz" for n in numbers]
    tables = [pd.read_csv(file, index_col=0, parse_dates=True) for file in files]
    return pd.concat(tables, axis=1).dropna()


def water():
    table = pd.read_csv(DATA / "critical/batadal/BATADAL_dataset04.csv").iloc[:, 1:-1]
    return table.set_axis(pd.date_range("2016-07-04", periods=len(table), freq="h"))


def chemicals():
    files = sorted((DATA / "critical/tennessee_eastman").glob("d*_te.dat"))
    return pd.DataFrame(np.vstack([np.loadtxt(file) for file in files]))


def lathe():
    changes = pd.read_csv(DATA / "critical/lathe/normal.csv.gz", dtype={"value": str})
    changes["value"] = pd.to_numeric(
        changes.value.replace({"True": "1", "False": "0"}), errors="coerce"
    )
    table = changes.pivot_table("value", changes.time_s // 8, "node", "last")
    return table.reindex(np.arange(table.index.max())).ffill().bfill().reset_index(drop=True)


# Each with its rows in a day.
TUNING = {
    "machine 2-7": (lambda: machine("2-7"), 1440),
    "servers 4 and 5": (lambda: servers(4, 5), 288),
    "water network": (water, 24),
}
SET_ASIDE = {
    "machine 3-3": (lambda: machine("3-3"), 1440),
    "server 6": (lambda: servers(6), 288),
    "chemical plant": (chemicals, 480),
    "lathe": (lathe, 10_800),
}


@cache
def signals_of(name):
    """A log's signals that vary, the correlations of their ranks, and its rows in a day."""
    read, day = (TUNING | SET_ASIDE)[name]
    table = read()
    table = table.loc[:, table.nunique().to_numpy() > 1]
    table.columns = [f"s{j}" for j in range(table.shape[1])]
    return table, table.rank().corr().abs(), day


def top(x, share):
    return x > np.quantile(x, 1 - share)


def later(x, rows):
    return np.pad(x, (rows, 0))[: len(x)]


def score_of(x):
    return ndtri((pd.Series(x).rank().to_numpy() - 0.5) / len(x))


def after_turning(x, rng):
    high, rows = top(x, rng.uniform(0.01, 0.05)), rng.integers(8, 60)
    recent = np.convolve(high & ~later(high, 1), np.ones(rows))[: len(x)]
    return recent if rng.random() < 0.5 else recent > 0


def jumping(x, rng):
    change = np.diff(x, prepend=x[0])
    return top(abs(change) if rng.random() < 0.5 else change, rng.uniform(0.01, 0.04))


def by_degrees(x, rng):
    if rng.random() < 0.5:
        return np.exp(rng.uniform(1, 1.8) * score_of(x))
    return pd.Series(x).rank(pct=True).to_numpy() ** rng.uniform(4, 12)


def product(xs, rng):
    if rng.random() < 0.5:
        return [np.exp(rng.uniform(0.6, 1) * sum(map(score_of, xs)))]
    return [np.prod([1 + rng.uniform(4, 8) * top(x, 0.2) for x in xs], axis=0)]


def each(shape):
    return lambda xs, rng: [shape(x, rng) for x in xs]


def pair(shape):
    """Two signals act together, with two thirds of the failures, and the third alone."""
    return lambda xs, rng: [*[shape(*xs[:2])] * 2, top(xs[2], 0.05)]


# From three signals, the parts of the rate. Each part brings as many failures.
WAYS = {
    "While one is high": each(lambda x, rng: top(x, rng.uniform(0.03, 0.08))),
    "While two are both high": pair(lambda a, b: top(a, 0.2) & top(b, 0.2)),
    "A fixed time after one is high": each(lambda x, rng: later(top(x, 0.05), rng.integers(3, 50))),
    "In a window after one turns high": each(after_turning),
    "When one jumps": each(jumping),
    "By degrees": each(by_degrees),
    "As a product of the three": product,
    "While two disagree": pair(lambda a, b: top(abs(score_of(a) - score_of(b)), 0.05)),
}


def with_failures(table, rate, rng):
    starts = np.flatnonzero(rng.random(len(table)) < rate * FAILURES / rate.sum())
    down = np.zeros(len(table), int)
    for start in starts:
        down[start : start + rng.integers(2, 6)] = 1
    dated = {"time": table.index} if isinstance(table.index, pd.DatetimeIndex) else {}
    return table.assign(**dated, failure=down).reset_index(drop=True)


def plant(name, way, rng):
    """A log with failures, and its three causes."""
    table, alike, _ = signals_of(name)
    while True:
        causes = list(rng.choice(table.columns[table.nunique() > 20], 3, replace=False))
        parts = np.array(WAYS[way](table[causes].to_numpy(float).T, rng), float)
        if np.triu(alike.loc[causes, causes], 1).max() < ALIKE and parts.mean(1).min() > 0.005:
            rate = CAUSED * (parts.T / parts.mean(1)).mean(1) + 1 - CAUSED
            return with_failures(table, rate, rng), causes


def wanders(table, day, rng):
    return np.exp(wandering((len(table),), 1 - rng.choice([8, 30, 100]) / len(table), rng))


def follows_the_day(table, day, rng):
    rows = len(table)
    return np.exp(
        rng.uniform(0.5, 2.5) * np.cos(2 * np.pi * (np.arange(rows) / day + rng.random()))
    )


def keeps_hours(table, day, rng):
    rows = len(table)
    return 1 + 6.0 * ((np.arange(rows) / day + rng.random()) % 1 < rng.uniform(0.1, 0.5))


def follows_a_usual_day(table, day, rng):
    """The hardest: failures follow the very shape that one signal has on an average day."""
    scores = pd.Series(score_of(table[rng.choice(table.columns)].to_numpy()))
    return np.exp(1.5 * scores.groupby(np.arange(len(table)) % day).transform("mean").to_numpy())


NULLS = {
    "is steady": lambda table, day, rng: np.ones(len(table)),
    "follows a signal's usual day": follows_a_usual_day,
    "wanders": wanders,
    "follows the day": follows_the_day,
    "keeps working hours": keeps_hours,
    "wanders and follows the day": lambda *given: wanders(*given) * follows_the_day(*given),
}


def ours(log, day, seed=0):
    roles = {role: role for role in ("failure", "time") if role in log}
    return kingpost.find_critical(log, **roles, seed=seed).named


def at_risk(log):
    """The signals, the rows in which a failure could start, and whether one does."""
    down = log.failure.to_numpy(bool)
    return log.filter(regex=r"^s\d"), ~later(down, 1), down


def lightgbm(log, day):
    """Its top three by gain, so it is told how many causes there are."""
    from lightgbm import LGBMClassifier

    signals, rows, down = at_risk(log)
    model = LGBMClassifier(
        n_estimators=100, learning_rate=0.03, num_leaves=8, max_delta_step=2, verbose=-1
    ).fit(signals[rows], down[rows])
    return list(signals.columns[np.argsort(-model.booster_.feature_importance("gain"))[:3]])


def plain_hazard(log, day):
    """A sum of rates, each a threshold or a smooth rise of one signal at one lag, added greedily.

    Bumps in the time of day and in the calendar compete as terms, and win ties. It stops at the
    95th percentile of the best gain under circular shifts of the failures.
    """
    signals, rows, down = at_risk(log)
    starts, size, clock = np.flatnonzero(down & rows), len(log), np.arange(len(log))
    ranks = signals.rank(pct=True).to_numpy(np.float32).T
    shapes = [s for u in (ranks, 1 - ranks) for s in (u > 0.8, u > 0.95, u > 0.99, u**6)]
    bumps = [
        np.exp(sharp * (np.cos(2 * np.pi * (clock / period - place / 12)) - 1))
        for period in (day, size)
        for sharp in (1, 8)
        for place in range(12)
    ]
    terms = np.vstack([bumps, *shapes]).astype(np.float32)
    terms /= terms[:, rows].mean(1, keepdims=True).clip(1e-4)
    terms = terms.T.copy()
    owners, shares = [None] * len(bumps) + [*signals] * len(shapes), (0.1, 0.3, 0.6)

    def gains(at, rate):
        """(shares, lags, terms)"""
        ratios = terms[(at - np.arange(50)[:, None]) % size] / rate[:, None] - 1
        return np.array([np.log(1 + share * ratios).sum(1) for share in shares])

    rate, named = np.ones(len(starts), np.float32), []
    bar = max(gains(starts + size * k // 20, rate).max() for k in range(1, 20))
    for _ in range(12):
        found = gains(starts, rate)
        found[..., : len(bumps)] += bar / 2
        share, lag, term = np.unravel_index(found.argmax(), found.shape)
        if found.max() < bar:
            break
        rate += shares[share] * (terms[(starts - lag) % size, term] - rate)
        named += [owners[term]] * (owners[term] not in (None, *named))
    return named


METHODS = {"Kingpost": ours, "LightGBM's top three": lightgbm, "Plain hazard": plain_hazard}


def mark(name, named, causes):
    """F1, and the numbers of false names and of all names."""
    stands = signals_of(name)[1].loc[named, causes].to_numpy() > STANDS_FOR
    found, false = stands.any(0).sum(), np.sum(~stands.any(1))
    return 2 * found / (found + false + len(causes)), false, len(named)


def draws(logs, kinds, runs):
    first = 0 if logs is TUNING else 9000
    for k, kind in enumerate(kinds):
        for n, name in enumerate(logs):
            for run in range(runs):
                yield kind, name, np.random.default_rng([first + run, n, k])


def accuracy(logs):
    marks = []
    for way, name, rng in draws(logs, WAYS, RUNS):
        log, causes = plant(name, way, rng)
        for title, method in METHODS.items():
            marks.append((way, title, *mark(name, method(log, signals_of(name)[2]), causes)))
    marks = pd.DataFrame(marks, columns=["way", "method", "f1", "false", "named"])
    table = marks.pivot_table("f1", "way", "method", sort=False)
    totals = marks.groupby("method")[["false", "named"]].sum()
    table.loc["All"], table.loc["Share of names false"] = table.mean(), totals.false / totals.named
    return table.map("{:.2f}".format).rename_axis("A failure is likelier").reset_index()


def false_alarms(logs, runs=25):
    alarms = {null: [] for null in NULLS}
    for null, name, rng in draws(logs, NULLS, runs):
        table, _, day = signals_of(name)
        # In a log of a day or two, a signal's usual day is the signal itself, and so no null.
        if NULLS[null] is not follows_a_usual_day or len(table) > 3 * day:
            log = with_failures(table, NULLS[null](table, day, rng), rng)
            alarms[null].append(bool(ours(log, day)))
    counts = [f"{sum(named)} of {len(named)}" for named in alarms.values()]
    return pd.DataFrame({"The rate": list(alarms), "Named any": counts})


def stability(logs):
    same = []
    for way, name, rng in draws(logs, WAYS, 1):
        log, _ = plant(name, way, rng)
        same.append(len({frozenset(ours(log, None, seed)) for seed in range(5)}) == 1)
    return pd.DataFrame({"Logs": [len(same)], "With one named set": [sum(same)]})


def main():
    logs = TUNING if "tuning" in sys.argv else SET_ASIDE
    measure = (
        false_alarms if "nulls" in sys.argv else stability if "seeds" in sys.argv else accuracy
    )
    print_table(measure(logs).to_dict("records"))


if __name__ == "__main__":
    main()
