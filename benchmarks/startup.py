"""Small runs of the command, first and later, in units of `python -c "import pandas"`."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import kingpost
from benchmarks.common import print_table, seconds, timed

CURVES = "--performance performance --time date --horizon 7"
RUNS = {
    "critical, 3,000 × 30": "critical small.csv --failure failure --time time",
    "critical, 8,640 × 50": "critical log.csv --failure failure --time time",
    "forecast, one curve": f"forecast one.csv {CURVES}",
    "forecast, eight curves": f"forecast eight.csv {CURVES} --event event",
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        curves = kingpost.simulate_recoveries(events=8).data
        tables = {
            "small": kingpost.simulate_plant("logic", components=30, rows=3000).data,
            "log": kingpost.simulate_plant("paper").data,
            "one": curves[["date", "performance"]][:20],
            "eight": curves,
        }
        for name, table in tables.items():
            table.to_csv(f"{folder}/{name}.csv", index=False)

        def run(cache, *arguments):
            # An installed package has its bytecode.
            variables = {"NUMBA_CACHE_DIR": f"{folder}/{cache}", "PYTHONDONTWRITEBYTECODE": ""}
            options = {"cwd": folder, "env": os.environ | variables}
            subprocess.check_output([sys.executable, *arguments], **options)

        rows = []
        for cache, (name, command) in enumerate(RUNS.items()):
            work = partial(run, cache, "-m", "kingpost", *command.split())
            unit = seconds(partial(run, cache, "-c", "import pandas"), 5)
            first, later = timed(work)[1], seconds(work, 5)
            rows.append(
                {"Run": name, "Unit, s": unit, "First": first / unit, "Later": later / unit}
            )
    print_table(rows)


if __name__ == "__main__":
    main()
