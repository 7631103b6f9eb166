"""The share of runs that name anything, on plants whose label comes from another run."""

import sys

from scipy.stats import binomtest

import kingpost
from benchmarks.common import print_table
from kingpost.critical.analysis import analyse
from kingpost.tables import as_log

CASES = {
    "unlinked": ("unlinked", {}, True, 200),
    "daily cycles in label and readings": ("daily", {"components": 30}, True, 200),
    "daily cycles in label and states, no time column": ("daily", {"step": 0}, False, 200),
    "rising failure rate and drifting readings": ("ageing", {"components": 30}, True, 100),
    "slow readings, flickering label": ("analogue", {"components": 30}, True, 100),
}


def names_any(plant, parameters, timed, seed):
    data = kingpost.simulate_plant(plant, seed=seed, unlinked=True, **parameters).data
    log = as_log(data if timed else data.drop(columns="time"), failure="failure")
    options = {"components": None, "failed_state": None, "independent_rows": False}
    return bool(analyse(log, **options, alpha=0.05, seed=seed, jobs=None).judgement.named)


def main():
    rows = []
    for title, (*case, runs) in CASES.items():
        alarms = sum(names_any(*case, seed) for seed in range(runs))
        low, high = binomtest(alarms, runs).proportion_ci()
        rows.append(
            {
                "Plant": title,
                "Runs": runs,
                "Named any": alarms,
                "95% interval": f"{low:.1%} to {high:.1%}",
            }
        )
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
