"""Hardening checked by intervention: rerun the simulator with the choice made, and compare.

"This log" reruns the same random history. "Long run" is a fresh history 10 to 100 times as long,
so it also counts what two years of records cannot know about the plant.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import print_table
from kingpost.simulate.cascades import CASCADES
from kingpost.simulate.parts import Care, Streams, any_cut_set
from kingpost.simulate.plants import PLANTS

SEEDS = range(10)
COUNTS = 1, 2, 3


def true_gain(name, seed, length):
    """A function from the numbers of components that never fail to the downtime avoided."""
    plant = PLANTS[name]
    plant = type(plant)(
        **{**vars(plant), "rows": plant.rows * length, "components": plant.least_components}
    )
    run = plant.run(Streams((seed, 0)), Care())

    @cache
    def gain(numbers):
        if "cut_sets" in run.truth:  # Components fail on their own, so a rerun only clears rows.
            failed = run.signals[:10].astype(bool) & ~np.isin(np.arange(1, 11), numbers)[:, None]
            down = any_cut_set(failed, run.truth["cut_sets"])
        else:
            down = plant.run(Streams((seed, 0)), Care(dict.fromkeys(numbers, 0.0))).outcome
        return 1 - down.mean() / run.outcome.mean()

    pool = run.critical if "cut_sets" in run.truth else [members[0] for members in CASCADES]
    best = {k: max(map(gain, combinations(pool, min(k, len(pool))))) for k in COUNTS}
    return lambda names: gain(tuple(sorted(int(n[1:]) for n in names))), best


def main():
    rows = []
    for name in ("logic", "storms", "standby", "paper", "victims"):
        length = 10 if name in ("paper", "victims") else 100
        long_run, scores = true_gain(name, 1000, length), []
        for seed in SEEDS:
            log = kingpost.simulate_plant(name, seed=seed).data
            ranking = list(kingpost.find_critical(log, failure="failure").components.name)
            curve = kingpost.choose_hardening(log, failure="failure", count=max(COUNTS)).gain_curve
            for title, (gain, best) in (
                ("this log", true_gain(name, seed, 1)),
                ("long run", long_run),
            ):
                for k in COUNTS:
                    choice = curve[curve.cost <= k].iloc[-1]
                    achieved = gain(choice.chosen)
                    error = choice.downtime_avoided - achieved
                    scores.append(
                        (
                            title,
                            achieved / best[k],
                            gain(ranking[:k]) / best[k],
                            100 * error,
                            100 * abs(error),
                        )
                    )
        columns = [
            "Truth",
            "Of the best gain",
            "Top of the ranking",
            "Overpromise, points",
            "Mean error, points",
        ]
        means = pd.DataFrame(scores, columns=columns).groupby("Truth", sort=False).mean()
        rows += [{"Plant": name, **row} for row in means.reset_index().to_dict("records")]
        print(*rows[-2:], sep="\n", file=sys.stderr, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
