"""How time grows with the job, and how soon Ctrl-C stops it.

Arguments choose the parts: methods, growth, interrupts. All unless given.
"""

import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

import kingpost
from benchmarks.big_log import parts
from benchmarks.common import DATA, print_table, seconds, timed
from kingpost.records.views.log import as_log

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
    for part in sys.argv[1:] or ["methods", "growth", "interrupts"]:
        globals()[part]()
