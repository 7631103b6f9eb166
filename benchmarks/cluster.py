"""The whole plant of `big_log` on Dask, from a Parquet folder that the workers read for themselves.

An argument names such a folder. Otherwise one is written, in 1.3 GB of scratch space.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

from distributed import LocalCluster

import kingpost
from benchmarks.big_log import parts, run
from benchmarks.common import print_table, timed
from benchmarks.parallel import LOCAL

ROLES = {"failure": "failure", "time": "time"}


def write(folder):
    for k, part in enumerate(parts(1_000_000, 2000, 300)):
        part.to_parquet(Path(folder, f"part-{k}.parquet"), index=False)


def command(folder, *options):
    """The command's JSON, its seconds, and its own peak memory."""
    flags = [f"--{flag}={name}" for flag, name in ROLES.items()]
    return run("kingpost", "critical", folder, *flags, "--json", *options)


class Stopwatch:
    """Stands in for a cluster, to time the tasks that would go to it."""

    def __init__(self):
        self.rounds, self.inside = [], False

    def run(self, function, shared, tasks, label, homes=None):
        if self.inside:
            return [function(shared, task) for task in tasks]
        with patch.object(self, "inside", True):
            done = [timed(partial(function, shared, task)) for task in tasks]
        self.rounds.append([seconds for _, seconds in done])
        return [answer for answer, _ in done]


def serial(folder):
    """On one thread: the time outside tasks, and Amdahl's bound with each round's longest task."""
    watch, start = Stopwatch(), time.perf_counter()
    with (
        patch("kingpost.runtime.parallel.active_cluster", partial(nullcontext, watch)),
        patch("kingpost.records.views.stored._CLIENT_BYTES", 10**11),
    ):
        kingpost.find_critical(kingpost.tables.open_table(folder), **ROLES, jobs=1)
    whole = time.perf_counter() - start
    outside = whole - sum(map(sum, watch.rounds))
    least = outside + sum(max(sum(own) / 100, *own, 0) for own in watch.rounds)
    print_table(
        [
            {
                "One thread, s": whole,
                "Outside tasks, s": outside,
                "Rounds": len(watch.rounds),
                "Bound on 100 workers": whole / least,
            }
        ]
    )


def main(folder):
    with tempfile.TemporaryDirectory() as small:
        next(parts(20_000, 30, 60)).to_parquet(Path(small, "log.parquet"), index=False)
        compare(folder, small)
    serial(folder)


def compare(folder, small):
    expected, seconds, peak = command(folder)
    rows = [{"On": "Two threads", "Seconds": seconds, "Client's peak GB": peak}]
    for count in (1, 2):
        with patch.dict(os.environ):
            # Dask leaves its workers' allocator settings here, and the command would get them.
            local = LocalCluster(n_workers=count, memory_limit=0, **LOCAL)
        with local:
            command(small, "--scheduler", local.scheduler_address)  # Workers load their libraries.
            found, seconds, peak = command(folder, "--scheduler", local.scheduler_address)
        assert found == expected
        rows.append({"On": f"{count} worker(s)", "Seconds": seconds, "Client's peak GB": peak})
    print_table(rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](sys.argv[2]) if sys.argv[2:] else main(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(
                [sys.executable, "-m", "benchmarks.cluster", "write", scratch], check=True
            )
            main(scratch)
