"""A whole plant: 1,000,000 rows × 2,000 signals, beside one default LightGBM fit.

It needs 13 GB of scratch space, and LightGBM needs 21 GB of memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.csv import CSVWriter

from benchmarks.common import print_table
from kingpost.simulate.parts import any_cut_set, up_and_down, wandering
from kingpost.simulate.plants import score

CUT_SETS = (1,), (2,), (3,), (4,), (5, 6), (7, 8), (9, 11), (10, 12)
CRITICAL = [f"C{n}" for n in range(1, 13)]
REPAIR_ROWS = 8
PART = 100_000


def parts(rows, signals, failures, seed=0):
    """A log of minutes, in frames. Odd components show their state; even ones, a noisy reading."""
    rng, each = np.random.default_rng(seed), failures / len(CUT_SETS) / rows
    chances = [each] * 4 + [np.sqrt(each / 2 / REPAIR_ROWS)] * 8 + [0.001] * (signals - 12)
    for first in range(0, rows, PART):
        size = min(PART, rows - first)
        failed = np.array([up_and_down(size, chance, REPAIR_ROWS, rng) for chance in chances])
        columns = {
            f"C{n}": state.view(np.int8)
            if n % 2
            else np.float32(wandering((size,), 0.9, rng) + 3 * state).round(2)
            for n, state in enumerate(failed, 1)
        }
        minutes = pd.Timestamp("2024") + pd.to_timedelta(first + np.arange(size), "min")
        yield pd.DataFrame({"time": minutes, **columns, "failure": any_cut_set(failed, CUT_SETS)})


def write(parquet, text):
    tables = (pa.Table.from_pandas(part) for part in parts(1_000_000, 2000, 300))
    first = next(tables)
    with pq.ParquetWriter(parquet, first.schema) as one, CSVWriter(text, first.schema) as other:
        for table in chain([first], tables):
            one.write_table(table)
            other.write_table(table)


def lightgbm(path):
    """Prints the time of the fit alone, on a table that is already in memory."""
    from lightgbm import LGBMClassifier

    file = pq.ParquetFile(path)
    names = [name for name in file.schema.names if name.startswith("C")]
    table = np.empty((file.metadata.num_rows, len(names)), np.float32, order="F")
    for j, name in enumerate(names):
        table[:, j] = file.read([name])[0]
    label, start = file.read(["failure"])[0].to_numpy(), time.perf_counter()
    LGBMClassifier(verbose=-1).fit(table, label)
    print(time.perf_counter() - start)


def run(*arguments):
    """A child's output, seconds, and peak memory in GB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main():
    with tempfile.TemporaryDirectory() as folder:
        parquet, text = str(Path(folder, "plant.parquet")), str(Path(folder, "plant.csv"))
        run("benchmarks.big_log", "write", parquet, text)
        runs = {
            "kingpost critical, from Parquet": critical(parquet),
            "From CSV": critical(text),
        }
        theirs, _, memory = run("benchmarks.big_log", "lightgbm", parquet)
    runs["LightGBM, fit only"] = "", float(theirs), memory
    print_table(
        [
            {"Run": n, "F1": f1, "Seconds": s, "Of LightGBM's": s / float(theirs), "Peak GB": m}
            for n, (f1, s, m) in runs.items()
        ]
    )


def critical(path, *options):
    roles = "--failure", "failure", "--time", "time"
    output, *costs = run("kingpost", "critical", path, *roles, "--json", *options)
    result = json.loads(output)
    print(f"{result['episode_count']} failures", file=sys.stderr)
    named = [part["name"] for part in result["components"] if part["critical"]]
    return score(named, CRITICAL)["f1"], *costs


if __name__ == "__main__":
    {"write": write, "lightgbm": lightgbm}[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else main()
