"""Every command as a whole process, in units of `python -c "import pandas"`, as its input grows.

The same question is also timed in Python, and on the page from the upload to the drawn answer. Both
have answered such a question before, so their libraries are loaded.

Arguments choose the runs whose names contain them. `overlaps` alone times `downtime` beside DuckDB.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from functools import partial
from inspect import signature
from math import isclose
from pathlib import Path
from urllib.parse import urlsplit

import requests

from benchmarks import sizes
from benchmarks.big_log import run
from benchmarks.common import print_table, seconds, timed

STOPS = "--tag cause --on start --off end --unit unit"
PIPES = "--time start --unit unit --fleet register.parquet"
LOG = "--failure failure --time time"
CURVES = "--performance performance --time date --event event"
STUDY = "question.toml"
RUNS = {  # Each has its options, its kind of table, and the sizes of that.
    "inspect, events": ("", "stops", [(5000, 50, 50), (500_000, 50, 500)]),
    "downtime": (STOPS, "stops", [(5000, 50, 50), (500_000, 2000, 5000)]),
    "harden, events": (f"{STOPS} --count 3", "stops", [(5000, 50, 50), (50_000, 500, 500)]),
    "critical, events": (STOPS, "stops", [(5000, 200, 50), (50_000, 2000, 500)]),
    "risk, events": (f"{STOPS} --within 7d", "stops", [(5000, 200, 50), (50_000, 2000, 500)]),
    "critical, pipes": (PIPES, "pipes", [(2000, 200), (20_000, 2000)]),
    "risk, pipes": (f"{PIPES} --within 365d", "pipes", [(2000, 200), (20_000, 2000)]),
    "critical, log": (LOG, "log", [(10_000, 30), (100_000, 30), (10_000, 300)]),
    "harden, log": (f"{LOG} --count 3", "log", [(10_000, 30), (100_000, 30)]),
    "risk, log": (f"{LOG} --within 3h", "log", [(10_000, 30), (100_000, 30)]),
    "explain": ("--time time", "incident", [(2000, 100), (20_000, 100), (2000, 1000)]),
    "lives": ("--age hours --failure failed", "lives", [(10_000,), (100_000,)]),
    "metrics": (CURVES, "curves", [(20,), (200,)]),
    "forecast": (f"{CURVES} --horizon 10", "curves", [(20,), (200,)]),
    "backtest": (f"{CURVES} --horizon 10", "curves", [(5,), (50,)]),
    "allocate": (
        f"{CURVES} --effort crews --effort spending --budget 50",
        "curves",
        [(20,), (200,)],
    ),
}


def write(kind, *size):
    made = getattr(sizes, kind)(*map(int, size))
    tables = made if isinstance(made, tuple) else [made]
    for name, table in zip(("records", "register"), tables, strict=False):
        table.to_parquet(f"{name}.parquet")


def child(*arguments):
    """Run a function of this module in a child, so that its memory is counted to no other."""
    return run("benchmarks.commands", "call", *map(str, arguments))


def best(work, repeats=2):
    """The output, seconds and memory of the fastest of some runs. The first may compile kernels."""
    return min((work() for _ in range(repeats)), key=lambda found: found[1])


def in_python():
    """Prints the seconds of a study's second run."""
    from kingpost import read_study

    assert not read_study(STUDY).run().errors
    print(timed(read_study(STUDY).run)[1])


@contextmanager
def page():
    """A function that uploads a study and its tables, and waits for the answer."""
    command = sys.executable, "-m", "kingpost", "app", "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        upload = urlsplit(app.stdout.readline().strip())._replace(path="/upload").geturl()

        def ask():
            files = [("files", (path.name, path.read_bytes())) for path in Path().glob("[!.]*")]
            shown = requests.post(upload, files=files)
            while "<progress" in shown.text:
                shown = requests.get(shown.url)
            assert "<section" in shown.text, shown.text[-3000:]

        try:
            yield ask
        finally:
            app.terminate()


def everything(chosen):
    unit = seconds(partial(subprocess.run, [sys.executable, "-c", "import pandas"], check=True), 5)
    rows = []
    with page() as ask:
        run("kingpost", "demo", "--out", ".demo")  # The page runs one too, which must be over.
        for name, (options, kind, sizes_tried) in RUNS.items():
            for size in sizes_tried if any(word in name for word in chosen) else ():
                for path in Path().glob("[!.]*"):
                    path.unlink()
                child("write", kind, *size)
                line = "kingpost", name.split(",")[0], "records.parquet", *options.split()
                parts = zip(size, signature(getattr(sizes, kind)).parameters, strict=True)
                row = {"Run": name, "Input": ", ".join(f"{n:,} {what}" for n, what in parts)}
                run(*line, "--save-study", STUDY, "--quiet")  # This may compile kernels.
                _, took, memory = best(partial(run, *line))
                row |= {"Command": took / unit, "Peak GB": memory}
                row["Python"] = float(child("in_python")[0]) / unit
                if size == sizes_tried[0]:
                    ask()
                rows.append(row | {"Page": timed(ask)[1] / unit})
    print(f"A unit is {unit:.2f} s.\n")
    print_table(rows)


def overlaps():
    rows = []
    for events in (1_000_000, 10_000_000):
        child("write", "stops", events, 200, 10_000)
        line = "kingpost", "downtime", "records.parquet", *STOPS.split(), "--json"
        ours, theirs = best(partial(run, *line)), best(partial(run, "benchmarks.duck"))
        for table, hours in zip(("units", "causes"), json.loads(theirs[0]), strict=True):
            found = {row["name"]: row["hours"] for row in json.loads(ours[0])[table]}
            assert all(isclose(found[name], hours[name]) for name in hours)
        rows.append(
            {
                "Events": f"{events:,}",
                "Seconds": ours[1],
                "DuckDB's": theirs[1],
                "Times as fast": theirs[1] / ours[1],
                "Peak GB": ours[2],
                "DuckDB's GB": theirs[2],
            }
        )
    print_table(rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["call"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            overlaps() if sys.argv[1:] == ["overlaps"] else everything(sys.argv[1:] or [""])
