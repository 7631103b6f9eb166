"""What the benchmarks share."""

import time
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"


def timed(work):
    """What `work()` returns, and its wall time."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def seconds(work, repeats=3):
    """The best wall time of `work()`, after one run to warm it."""
    work()
    return min(timed(work)[1] for _ in range(repeats))


def print_table(rows):
    """Print a list of dicts as the Markdown table that the docs quote."""
    print("| " + " | ".join(rows[0]) + " |")
    print("|" + "---|" * len(rows[0]))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
