"""How time grows with the job, and shrinks with threads and Dask workers.

Arguments choose the parts: methods, growth, workers, interrupts. All unless given.
"""

import pickle
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from distributed import Client, LocalCluster, get_task_stream

import kingpost
from benchmarks.big_log import parts
from benchmarks.common import DATA, print_table, seconds
from kingpost.tables import as_log

LOG = {"failure": "failure", "time": "time"}
CURVES = {"performance": "performance", "time": "date", "event": "event"}
PUBLISHED = {"method": "published", "alpha": 0.15}


def methods():
    rows = []
    for name in ("paper", "wide", "logic", "storms", "noisy", "analogue"):
        find = partial(kingpost.find_critical, kingpost.simulate_plant(name).data, **LOG)
        default, published = seconds(find, 1), seconds(partial(find, **PUBLISHED), 1)
        rows.append(
            {
                "Plant": name,
                "Default, s": default,
                "Published, s": published,
                "Ratio": default / published,
            }
        )
    print_table(rows)


def growth():
    def critical(*size):
        log = pd.concat(parts(*size), ignore_index=True)
        reading = seconds(lambda: as_log(log, **LOG), 1)
        return seconds(lambda: kingpost.find_critical(log, **LOG), 1) - reading

    def forecast(curves):
        data = kingpost.simulate_recoveries(events=curves).data
        return seconds(lambda: kingpost.forecast(data, **CURVES, horizon=10), 1)

    base, few = critical(100_000, 200, 300), forecast(50)
    cases = {
        "10× the rows, same failures": (base, critical(1_000_000, 200, 300)),
        "10× the rows and failures": (base, critical(1_000_000, 200, 3000)),
        "10× the signals": (base, critical(100_000, 2000, 300)),
        "forecast, 10× the curves": (few, forecast(500)),
    }
    print_table(
        [
            {"Growth": k, "Before, s": a, "After, s": b, "Ratio": b / a}
            for k, (a, b) in cases.items()
        ]
    )


def workers():
    sheet = kingpost.read_table(DATA / "recovery/job_losses_covid/dataset.xlsx")
    wide = pd.concat(parts(100_000, 400, 300))
    jobs = {
        "critical, published": partial(
            kingpost.find_critical, kingpost.simulate_plant("paper").data, **LOG, **PUBLISHED
        ),
        "critical, 400 signals": partial(kingpost.find_critical, wide, **LOG),
        "compare, published": partial(
            kingpost.compare_models, sheet, performance="Y", method="published"
        ),
        "backtest": partial(
            kingpost.backtest, kingpost.simulate_recoveries(events=12).data, **CURVES, horizon=10
        ),
    }
    expected = {name: job().to_dict() for name, job in jobs.items()}
    threads = {n: [timed(partial(job, jobs=k))[1] for k in (1, 2)] for n, job in jobs.items()}
    clusters = []
    for count in (1, 2):
        local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, **local) as cluster, Client(cluster) as client:
            # So that every worker has loaded its libraries and kernels.
            kingpost.find_critical(wide[:20_000].filter(regex=r"^(time|failure|C\d\d?)$"), **LOG)
            jobs["compare, published"](neurons=[1, 2])
            jobs["backtest"](folds=2)
            clusters.append({n: on_cluster(client, job, expected[n]) for n, job in jobs.items()})
    one, two = clusters
    print_table(
        [
            {
                "Job": name,
                "1 thread, s": threads[name][0],
                "2 threads, speed-up": threads[name][0] / threads[name][1],
                "2 workers, speed-up": one[name]["1 worker, s"] / two[name]["1 worker, s"],
            }
            for name in jobs
        ]
    )
    print_table([{"Job": name, **costs} for name, costs in one.items()])


def on_cluster(client, job, expected):
    sending = patch.object(client, "scatter", wraps=client.scatter)
    with get_task_stream() as stream, sending as scatter:
        result, taken = timed(job)
    assert result.to_dict() == expected
    steps = [step for task in stream.data for step in task["startstops"]]
    spans = [step["stop"] - step["start"] for step in steps if step["action"] == "compute"]
    return {
        "1 worker, s": taken,
        "In tasks, s": sum(spans),
        "Tasks": len(spans),
        "Longest, s": max(spans),
        "Broadcasts": scatter.call_count,
        "MB to a worker": sum(len(pickle.dumps(c.args)) for c in scatter.call_args_list) / 1e6,
    }


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def interrupts():
    with tempfile.TemporaryDirectory() as folder:
        log, curves = Path(folder, "log.parquet"), Path(folder, "curves.csv")
        pd.concat(parts(300_000, 600, 3000)).to_parquet(log)
        kingpost.simulate_recoveries(events=400).data.to_csv(curves, index=False)
        on_log = [log, "--failure", "failure"]
        on_curves = [curves, "--performance", "performance", "--time", "date", "--event", "event"]
        commands = [
            ["critical", *on_log],
            ["critical", *on_log, "--method", "published"],
            ["harden", *on_log, "--count", "3"],
            ["inspect", log],
            ["metrics", *on_curves],
            ["forecast", *on_curves, "--horizon", "20"],
            ["backtest", *on_curves, "--horizon", "20"],
            ["allocate", *on_curves, "--effort", "crews", "--effort", "spending", "--budget", "50"],
            ["compare", DATA / "recovery/job_losses_covid/dataset.xlsx", "--performance", "Y"],
            ["simulate", "wide", "--rows", "300000", "--out", Path(folder, "big.csv")],
            ["demo", "--out", Path(folder, "demo")],
        ]
        waits = [
            [wait for after in (0.5, 2, 5) if (wait := interrupt(command, after))]
            for command in commands
        ]
    names = [
        " ".join(str(word) for word in command if word in (command[0], "published"))
        for command in commands
    ]
    print_table(
        [
            {"Command": n, "Longest wait after Ctrl-C, s": max(w)}
            for n, w in zip(names, waits, strict=True)
        ]
    )


def interrupt(command, after):
    """None if it had already finished."""
    child = subprocess.Popen(
        [sys.executable, "-m", "kingpost", *command],
        stdout=subprocess.DEVNULL,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(after)
    if child.poll() is not None:
        assert child.returncode == 0, command
        return None
    child.send_signal(signal.SIGINT)
    return timed(child.wait)[1]


if __name__ == "__main__":
    for part in sys.argv[1:] or ["methods", "growth", "workers", "interrupts"]:
        globals()[part]()
