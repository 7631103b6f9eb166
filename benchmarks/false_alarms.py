"""The share of runs that name anything, on logs in which nothing is critical.

An argument is a pattern that chooses among the logs.
"""

import re
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import kingpost
from benchmarks.common import print_table
from benchmarks.plants import options
from kingpost.failures.critical.design import design_study
from kingpost.failures.critical.inference.judgement import select_by_kind
from kingpost.failures.critical.inference.verdicts import CRITICAL
from kingpost.records.views.log import as_log
from kingpost.runtime.parallel import team
from kingpost.simulate.parts import up_and_down, wandering

RUNS = 200


def sharing(shape, rows, step, rate, rng):
    """Signals and failures that both follow `shape`, a function of the row and the date."""
    time = pd.date_range("2000-01-03", periods=rows, freq=step)
    common = np.asarray(shape(np.arange(rows), time), float)
    log = pd.DataFrame((wandering((6, rows), 0.9, rng) + 2 * common).T).add_prefix("s")
    return log.assign(time=time, failure=up_and_down(rows, rate * (1 + common), 3, rng))


def burst(rng):
    """Slow signals, and failures that all come in one bad spell."""
    spell = np.roll(np.arange(6000) < 500, rng.integers(5500))
    log = pd.DataFrame(wandering((10, 6000), 0.995, rng).T).add_prefix("s")
    return log.assign(failure=rng.random(6000) < 0.001 + 0.06 * spell)


def fleet(rng, latest=200):
    """Units with staggered starts, common outages and the same weather."""
    weather = pd.DataFrame(rng.normal(size=(730, 6))).add_prefix("s")
    weather["time"], common = pd.date_range("2020", periods=730), rng.random(730) < 0.03
    units = [weather.assign(unit=u, failure=common & (rng.random(730) < 0.8)) for u in "ABCDEFGH"]
    return pd.concat([unit[rng.integers(latest) :] for unit in units])


def run_to_failure(rng):
    """Short units that each end in their one failure."""
    lives = [pd.DataFrame(wandering((5, n), 0.7, rng).T) for n in rng.integers(40, 120, 60)]
    ended = [
        life.add_prefix("s").assign(unit=f"u{u}", failure=life.index == len(life) - 1)
        for u, life in enumerate(lives)
    ]
    return pd.concat(ended, ignore_index=True)


def relapses(rng):
    """Slow signals, and failures that come in runs of an hour."""
    troubled = np.convolve(rng.random(6000) < 0.002, np.ones(60))[:6000] > 0
    log = pd.DataFrame(wandering((10, 6000), 0.99, rng).T).add_prefix("s")
    return log.assign(failure=troubled & (rng.random(6000) < 0.3))


def running_in(rng):
    """Short units that never fail in their first rows, where signals have little past."""
    log = pd.DataFrame(rng.random((8000, 6)) < 0.03).add_prefix("s")
    unit, age = np.divmod(log.index, 80)
    return log.assign(unit=unit, failure=rng.random(8000) < 0.03 * (age > 15))


def unequal_units(rng, signals=0):
    """Units whose failure rates differ at random, whose newer models have served for less long."""
    units, parts = int(rng.integers(10, 80)), []
    for u in range(units):
        model = rng.integers(4)
        rows = int(rng.integers(60, 120) * (4 - model))
        own = pd.DataFrame(wandering((signals, rows), 0.995, rng).T + rng.normal(size=signals))
        own = own.add_prefix("s").assign(noise=rng.normal(size=rows))
        parts.append(
            own.assign(
                unit=u,
                time=pd.date_range(end="2025", periods=rows),
                model=f"m{model}",
                site=rng.integers(6),
                size=rng.lognormal(),
                failure=rng.random(rows) < 0.01 * rng.gamma(1, 1),
            )
        )
    return pd.concat(parts, ignore_index=True)


def wandering_risk(rng):
    """Slow signals, and a failure rate that wanders as slowly for a reason that is not logged."""
    *signals, risk = wandering((9, 2000), rng.choice([0.98, 0.99, 0.997]), rng)
    log = pd.DataFrame(np.transpose(signals)).add_prefix("s")
    return log.assign(failure=rng.random(2000) < 0.03 * np.exp(risk))


def new_model(rng):
    """Units that all fail most when young, and a new model that has only been seen young."""
    parts = []
    for u in range(40):
        age = np.arange(150 if u % 4 == 0 else 900)
        failure = rng.random(len(age)) < 0.004 + 0.04 * np.exp(-age / 60)
        own = {"unit": u, "time": 900 - len(age) + age, "new": u % 4 == 0, "failure": failure}
        parts.append(pd.DataFrame(own).assign(noise=rng.normal(size=len(age))))
    return pd.concat(parts, ignore_index=True)


def timetables(rng):
    """A failure at one minute of most days, and jobs that keep other timetables."""
    minute = np.arange(12 * 1440)
    periods = 10, 30, 60, 360, 1440, 1440, 1440, 1440
    log = pd.DataFrame(
        {f"s{k}": minute % own == rng.integers(own) for k, own in enumerate(periods)}
    )
    due = (minute % 1440 == rng.integers(1440)) & (rng.random(len(minute)) < 0.8)
    return log.assign(
        load=np.sin(minute * np.pi / 720) + rng.normal(0, 0.05, len(minute)),
        time=pd.date_range("2024", periods=len(minute), freq="min"),
        failure=due | (rng.random(len(minute)) < 0.0003),
    )


TRAPS = {
    "a daily cycle": partial(sharing, lambda n, _: np.sin(n * np.pi / 12), 6000, "h", 0.015),
    "a trend": partial(sharing, lambda n, _: 2 * n / len(n) - 1, 6000, "h", 0.015),
    "weekdays, in seven weeks": partial(
        sharing, lambda _, t: 2 * (t.day_of_week < 5) - 1, 4800, "15min", 0.012
    ),
    "a 100-minute batch cycle": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 50), 12_000, "min", 0.008
    ),
    "seasons, in weekly rows": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 26.09), 1040, "W", 0.1
    ),
    "a daily and a ten-hour cycle": partial(
        sharing, lambda n, _: (np.sin(n * np.pi / 12) + np.sin(n * np.pi / 5)) / 2, 9000, "h", 0.03
    ),
    "Mondays": partial(sharing, lambda _, t: 2 * (t.day_of_week == 0) - 0.5, 4800, "15min", 0.012),
    "seasons, in six years of days": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 182.6), 2200, "D", 0.08
    ),
    "a daily cycle, with some 15 failures": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 12), 1000, "h", 0.015
    ),
    "a trend, with some 15 failures": partial(
        sharing, lambda n, _: 2 * n / len(n) - 1, 1000, "h", 0.015
    ),
    "a daily cycle, in three days": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 720), 4320, "min", 0.025
    ),
    "seasons, in two years of days": partial(
        sharing, lambda n, _: np.sin(n * np.pi / 182.6), 730, "D", 0.12
    ),
    "the end of each month": partial(
        sharing, lambda _, t: 2.5 * (t.day > 26) - 0.5, 2200, "D", 0.06
    ),
    "a risk that wanders slowly": wandering_risk,
    "failures at one minute of the day": timetables,
    "units that differ at random, with attributes": unequal_units,
    "the same, with slow signals too": partial(unequal_units, signals=5),
    "a new model, seen only young": new_model,
    "one bad spell": burst,
    "runs of relapses": relapses,
    "units that run in": running_in,
    "a fleet with common outages": fleet,
    "the same, with no time column": lambda rng: fleet(rng, latest=1).drop(columns="time"),
    "units run to failure": run_to_failure,
}


def plant(name, rng, **parameters):
    return kingpost.simulate_plant(
        name, seed=int(rng.integers(2**31)), unlinked=True, **parameters
    ).data


PLANTS = {
    "`unlinked`": partial(plant, "unlinked"),
    "`daily`, 30 components": partial(plant, "daily", components=30),
    "`daily` as states, with no time column": lambda rng: plant(
        "daily", rng, step=0, components=30
    ).drop(columns="time"),
    "`batch`, 20,000 rows": partial(plant, "batch", rows=20_000),
    "`wear`": partial(plant, "wear"),
    "`modes`": partial(plant, "modes"),
}


def lives(rng, count, levels, units=None):
    """Lives with survivors. Lives of one unit share its lot, and a random factor on their risk."""
    unit = np.arange(count) % (units or count)
    life = rng.weibull(1.5, count) * (rng.gamma(2, 0.5, count)[unit] if units else 1)
    seen = rng.uniform(0, 2, count)
    table = {"unit": unit, "age": np.minimum(life, seen), "failure": life < seen}
    lots = np.char.add("lot", rng.integers(levels, size=count).astype(str))[unit]
    return pd.DataFrame(table).assign(
        lot=lots, size=rng.lognormal(size=count), flag=rng.random(count) < 0.04
    )


LIVES = {
    "60 lives in 25 lots": partial(lives, count=60, levels=25),
    "600 lives in 5 lots": partial(lives, count=600, levels=5),
    "300 lives of 20 units that differ": partial(lives, count=300, levels=3, units=20),
}


def names_any(data, seed):
    if "age" in data:
        return bool(kingpost.find_critical(data, age="age", **options(data)).named)
    with team(None):
        design = design_study(as_log(data, **options(data)), seed=seed)
        return CRITICAL in select_by_kind(design, 0.05).verdicts


def main():
    rows = []
    for title, make in (PLANTS | TRAPS | LIVES).items():
        if not re.search(sys.argv[1] if sys.argv[1:] else "", title):
            continue
        alarms = sum(names_any(make(np.random.default_rng(seed)), seed) for seed in range(RUNS))
        low, high = binomtest(alarms, RUNS).proportion_ci()
        rows.append(
            {
                "Log": title,
                "Named any": f"{alarms} of {RUNS}",
                "95% interval": f"{low:.1%} to {high:.1%}",
            }
        )
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
