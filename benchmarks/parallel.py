"""What a second thread or Dask worker gains.

Arguments choose the parts: threads, workers. Both unless given.
"""

import sys
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import kingpost
from benchmarks.big_log import parts
from benchmarks.common import DATA, print_table, timed
from benchmarks.scaling import CURVES, LOG, PUBLISHED

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def analyses():
    def critical(log, **options):
        return partial(kingpost.find_critical, log, **LOG, **options)

    sheet = kingpost.read_table(DATA / "recovery/job_losses_covid/dataset.xlsx")
    storms = kingpost.simulate_recoveries(events=50).data
    return {
        "critical, published": critical(kingpost.simulate_plant("paper").data, **PUBLISHED),
        "critical, 100,000 × 400": critical(pd.concat(parts(100_000, 400, 300))),
        "critical, analogue": critical(kingpost.simulate_plant("analogue").data),
        "critical, logic": critical(kingpost.simulate_plant("logic").data),
        "compare, published": partial(
            kingpost.compare_models, sheet, performance="Y", method="published"
        ),
        "backtest, 50 curves": partial(kingpost.backtest, storms, **CURVES, horizon=20),
        "forecast, 50 curves": partial(kingpost.forecast, storms, **CURVES, horizon=20),
    }


def print_gains(times):
    """From each job's times on one, on two, on one again and so on: the machine's speed drifts."""
    rows = []
    for name, taken in times.items():
        one, two = np.reshape(taken, (-1, 2)).T
        gains = one / two
        rows.append(
            {"Job": name, "One, s": median(one), "Two, s": median(two), "Gain": median(gains)}
            | {"Least": gains.min(), "Most": gains.max()}
        )
    print_table(rows)


def checked(analysis, expected):
    result, taken = timed(analysis)
    assert result.to_dict() == expected
    return taken


def threads():
    times = {}
    for name, analysis in analyses().items():
        expected = analysis().to_dict()
        times[name] = [checked(partial(analysis, jobs=count), expected) for count in (1, 2) * 9]
    print_gains(times)


def workers():
    """One cluster at a time, since even an idle one takes its share of two cores."""
    jobs = analyses()
    expected = {name: analysis().to_dict() for name, analysis in jobs.items()}
    times = {name: [] for name in jobs}
    for count in (1, 2) * 3:
        with LocalCluster(n_workers=count, **LOCAL) as local, Client(local):
            # So that every worker has loaded its libraries and kernels.
            jobs["critical, logic"]()
            jobs["compare, published"](neurons=[1, 2])
            jobs["backtest, 50 curves"](folds=2)
            for name, analysis in jobs.items():
                times[name].append(checked(analysis, expected[name]))
    print_gains(times)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["threads", "workers"]:
        globals()[part]()
