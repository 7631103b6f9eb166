"""F1 of the named components on the simulated plants, beside three other selectors.

Arguments choose the selectors: default, published, correlation, boruta. All unless given.
"""

import sys

import numpy as np

import kingpost
from benchmarks.common import print_table

PLANTS = "paper joint wide victims unlinked logic storms noisy ageing standby delayed analogue"
MAINTAINED = "batch wear modes duty repairs"  # which the other selectors cannot read
# The default's seeds played no part in developing it.
SEEDS = {
    "default": range(5000, 5020),
    "correlation": range(10),
    "published": range(2),
    "boruta": [0],
}


def options(log):
    """How to read a simulated log."""
    modes = {"failed_when": "mode*"} if log.failure.dtype.kind == "O" else {}
    return {role: role for role in ("failure", "time", "unit") if role in log} | modes


def default(log):
    return kingpost.find_critical(log, **options(log)).named


def published(log):
    return kingpost.find_critical(
        log, failure="failure", time="time", method="published", alpha=0.15
    ).named


def correlation(log):
    """With a 5% threshold on the largest correlation under circular shifts of the label."""
    signals = log.filter(regex="^C")
    values = (signals == 5 if signals.to_numpy().min() == 1 else signals).to_numpy(float)
    values = (values - values.mean(0)) / values.std(0).clip(1e-9)
    spectrum = np.fft.rfft(values, axis=0) * np.fft.rfft(log.failure).conj()[:, None]
    shifted = np.abs(np.fft.irfft(spectrum, len(log), axis=0))
    return list(signals.columns[shifted[0] > np.quantile(shifted.max(1), 0.95)])


def boruta(log):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    signals = log.filter(regex="^C")
    # Its authors' advice on depth and weights. Each tree sees a quarter of the rows, for speed.
    forest = RandomForestClassifier(
        max_depth=5, class_weight="balanced", max_samples=0.25, n_jobs=-1
    )
    selector = BorutaPy(forest, n_estimators=50, max_iter=20, random_state=0)
    return list(signals.columns[selector.fit(signals.to_numpy(), log.failure.to_numpy()).support_])


def main():
    selectors = {f.__name__: f for f in (default, published, correlation, boruta)}
    rows = []
    for plant in (*PLANTS.split(), *MAINTAINED.split()):
        row = {"Plant": plant if plant != "unlinked" else "unlinked (number named)"}
        for name in sys.argv[1:] or selectors:
            if plant in MAINTAINED.split() and name != "default":
                row[name.capitalize()] = "–"
                continue
            runs = [kingpost.simulate_plant(plant, seed=seed) for seed in SEEDS[name]]
            named = [selectors[name](run.data) for run in runs]
            scores = [
                len(n) if plant == "unlinked" else run.score(n)["f1"]
                for run, n in zip(runs, named, strict=True)
            ]
            row[name.capitalize()] = f"{np.mean(scores):.3f}"
        print(row, file=sys.stderr, flush=True)
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
