"""What a second thread or Dask worker gains, and an estimate for many workers.

Arguments choose the parts: threads, workers, estimate. All unless given.
"""

import pickle
import sys
import time
from contextlib import nullcontext
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import kingpost
from benchmarks.big_log import parts
from benchmarks.common import DATA, print_table, seconds, timed
from benchmarks.scaling import CURVES, LOG, PUBLISHED
from kingpost.runtime import cluster
from kingpost.runtime.parallel import run_tasks, team

BYTES_A_SECOND = 10e9 / 8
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


class Recorder:
    """Stands in for a cluster, to time each task and weigh what would be sent."""

    def __init__(self):
        self.rounds, self.bulk = [], set()

    def run(self, function, shared, tasks, label):
        with patch.object(self, "run", run_untimed):
            answers, times = zip(*(timed(partial(function, shared, t)) for t in tasks), strict=True)
        packed, bulk = cluster.pack(shared)
        self.rounds.append((np.array(times), len(packed), len(pickle.dumps(answers))))
        self.bulk.update(bulk)
        return list(answers)


def run_untimed(function, shared, tasks, label):
    return [function(shared, task) for task in tasks]


def estimate():
    with LocalCluster(n_workers=2, **LOCAL) as two, Client(two), team(1):
        empty = partial(run_tasks, max, 0, range(8), label="")
        parcel = seconds(empty, 20) / cluster.count_parcels(8, 2)
    print(f"A parcel of tasks costs the scheduler {1000 * parcel:.1f} ms.\n")
    jobs = analyses()
    jobs["critical, 100,000 × 2,000"] = partial(
        kingpost.find_critical, pd.concat(parts(100_000, 2000, 300)), **LOG
    )
    print_table([{"Job": name, **_estimate(job, parcel)} for name, job in jobs.items()])


def _estimate(analysis, parcel):
    analysis()
    recorder, start = Recorder(), time.perf_counter()
    with patch("kingpost.runtime.parallel.active_cluster", partial(nullcontext, recorder)):
        analysis(jobs=1)
    inside = sum(times.sum() for times, *_ in recorder.rounds)
    outside = time.perf_counter() - start - inside
    bulk = sum(len(pickle.dumps(one)) for one in recorder.bulk)

    def on(count):
        copy = np.ceil(np.log2(count + 1)) / BYTES_A_SECOND  # The holders double in each wave.
        total = outside + bulk * copy
        for times, sent, returned in recorder.rounds:
            parcels = cluster.count_parcels(len(times), count)
            sending = sent * (parcels / BYTES_A_SECOND if sent < cluster.SMALL_BYTES else copy)
            total += max(times.sum() / count, times.max()) + parcels * parcel
            total += sending + returned / BYTES_A_SECOND
        return total

    best = min(map(on, counts := range(1, 201)))
    return {
        "In tasks, s": inside,
        "Outside, s": outside,
        "Rounds": len(recorder.rounds),
        "Most tasks": max(len(times) for times, *_ in recorder.rounds),
        "MB sent once": bulk / 1e6,
        "Gain on 2": on(1) / on(2),
        "On 100, s": on(100),
        "Gain on 100": on(1) / on(100),
        "Within 10% of its best at": next(n for n in counts if on(n) <= 1.1 * best),
    }


if __name__ == "__main__":
    for part in sys.argv[1:] or ["threads", "workers", "estimate"]:
        globals()[part]()
