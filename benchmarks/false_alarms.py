"""The share of runs that name anything, on logs in which nothing is critical."""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import kingpost
from benchmarks.common import print_table
from kingpost.failures.critical.design.study import design_study
from kingpost.failures.critical.inference.verdicts import CRITICAL, select_causes
from kingpost.records.log import as_log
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


def fleet(rng):
    """Units with staggered starts, common outages and the same weather."""
    weather = pd.DataFrame(rng.normal(size=(730, 6))).add_prefix("s")
    weather["time"], common = pd.date_range("2020", periods=730), rng.random(730) < 0.03
    units = [weather.assign(unit=u, failure=common & (rng.random(730) < 0.8)) for u in "ABCDEFGH"]
    return pd.concat([unit[rng.integers(200) :] for unit in units])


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
    "one bad spell": burst,
    "runs of relapses": relapses,
    "units that run in": running_in,
    "a fleet with common outages": fleet,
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
}


def names_any(data, seed):
    log = as_log(
        data, failure="failure", **{role: role for role in ("time", "unit") if role in data}
    )
    with team(None):
        return CRITICAL in select_causes(design_study(log, seed=seed), 0.05).verdicts


def main():
    rows = []
    for title, make in (PLANTS | TRAPS).items():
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
