"""Tables I and II of da Mata et al. (2023) beside Kingpost's, with the spread over seeds.

python -m benchmarks.recovery_paper [SEEDS]
"""

import sys

import pandas as pd

from benchmarks.common import DATA, print_table
from kingpost.recovery.compare.api import compare_models
from kingpost.tables import read_table

TABLE_I = {"X19": 0.5567882, "X14": 0.6151150, "X4": 0.6257571, "X7": 0.6208308, "X6": 0.5959661}

# (model, covariates, neurons): PMSE, VMSE, MSE, MAPE, adjusted R² and epochs, at 60% and at 70%
MEASURES = "pmse", "vmse", "mse", "mape", "r2_adj", "epochs"
TABLE_II = {
    ("mlri", 1, None): "18884e-7 23357e-7 nan nan 1042e-6 950e-6 2.40 2.28 .2650 .3298 nan nan",
    ("mlri", 2, None): "2884e-7 4306e-7 nan nan 538e-6 553e-6 1.70 1.73 .6087 .5978 nan nan",
    (
        "mlri",
        3,
        None,
    ): "138236e-7 48261e-7 nan nan 6013e-6 1721e-6 5.31 2.85 -3.5224 -.2943 nan nan",
    ("mlri", 4, None): "22365e-7 272e-7 nan nan 941e-6 44e-6 2.01 .54 .2679 .9657 nan nan",
    ("ann", 1, 3): "481e-7 7419e-7 838e-7 604e-7 914e-6 1090e-6 2.19 2.66 .3554 .2312 423 450",
    ("ann", 2, 5): "99e-7 10889e-7 87e-7 887e-7 333e-6 480e-6 1.02 1.63 .7575 .6503 429 662",
    ("ann", 3, 3): "247e-7 731e-7 85e-7 94e-7 245e-6 272e-6 .81 .81 .8154 .7952 546 609",
    ("ann", 4, 14): "46e-7 9769e-7 43e-7 2925e-7 321e-6 216e-6 .96 1.04 .7506 .8320 855 870",
    ("rnn", 1, 5): "3018e-7 14525e-7 3708e-7 1064e-7 652e-6 953e-6 1.88 2.39 .5400 .3281 388 421",
    ("rnn", 2, 7): "562e-7 1318e-7 352e-7 2553e-7 322e-6 400e-6 1.15 1.45 .7656 .7086 388 471",
    ("rnn", 3, 13): "296e-7 1430e-7 697e-7 260e-7 400e-6 323e-6 1.19 1.19 .6990 .7568 407 400",
    ("rnn", 4, 12): "498e-7 1766e-7 415e-7 182e-7 355e-6 320e-6 1.21 1.05 .7241 .7512 406 457",
    ("lstm", 1, 1): "653e-7 4066e-7 1530e-7 261e-7 307e-6 856e-6 1.19 2.24 .7838 .3967 275 283",
    ("lstm", 2, 2): "3256e-7 72e-7 1011e-7 94e-7 477e-6 252e-6 1.66 .90 .6532 .8169 415 331",
    ("lstm", 3, 1): "9285e-7 6370e-7 1387e-7 553e-7 426e-6 407e-6 1.67 1.67 .6799 .6940 514 490",
    ("lstm", 4, 7): "205e-7 6e-7 35e-7 31e-7 15e-6 17e-6 .32 .29 .9885 .9867 641 598",
}


def paper_rows():
    """Table II as ((model, covariates, neurons, share), {measure: value})."""
    for key, text in TABLE_II.items():
        figures = list(map(float, text.split()))
        for column, share in enumerate((0.6, 0.7)):
            yield (*key, share), dict(zip(MEASURES, figures[column::2], strict=True))


def select(models, model, covariates, neurons, share):
    return models[
        (models["model"] == model)
        & (models["covariates"].map(len) == covariates)
        & (models["neurons"].fillna(0) == (neurons or 0))
        & (models["train_share"] == share)
    ]


def print_merits(result):
    print_table(
        [
            {"Adds": name, "Paper": f"{merit:.7f}", "Kingpost": f"{ours.merit:.7f}"}
            for (name, merit), ours in zip(
                TABLE_I.items(), result.subsets.itertuples(), strict=True
            )
            if ours.covariates[-1] == name
        ]
    )


def print_regression(result):
    formats = {"PMSE": ".7f", "MSE": ".6f", "MAPE": ".2f", "Adjusted R²": ".4f"}
    measures = dict(zip(formats, ("pmse", "mse", "mape", "r2_adj"), strict=True))
    print("MLRI: Kingpost (paper)\n")
    print_table(
        [
            {"Covariates": key[1], "Training": f"{key[3]:.0%}"}
            | {
                title: f"{ours[name].item():{formats[title]}} ({paper[name]:{formats[title]}})"
                for title, name in measures.items()
            }
            for key, paper in paper_rows()
            if key[0] == "mlri"
            for ours in [select(result.models, *key)]
        ]
    )


def print_networks(results):
    models, rows, inside = pd.concat(result.models for result in results), [], []
    for key, paper in paper_rows():
        if key[0] == "mlri":
            continue
        ours, r2 = (found := select(models, *key))[list(MEASURES)].median(), found["r2_adj"]
        inside.append(r2.min() <= paper["r2_adj"] <= r2.max())
        rows.append(
            {
                "Model": f"{key[0].upper()} {key[1]}, {key[2]}",
                "Training": f"{key[3]:.0%}",
                "Adjusted R²": f"{ours['r2_adj']:.3f} ({paper['r2_adj']:.3f})",
                "Its range": f"{r2.min():.3f} to {r2.max():.3f}",
                "MAPE": f"{ours['mape']:.2f} ({paper['mape']:.2f})",
                "PMSE × 10⁶": f"{1e6 * ours['pmse']:.0f} ({1e6 * paper['pmse']:.0f})",
                "Epochs": f"{ours['epochs']:.0f} ({paper['epochs']:.0f})",
            }
        )
    print(f"Networks (covariates, neurons): median of {len(results)} seeds (paper)\n")
    print_table(rows)
    print(f"The paper's adjusted R² is within the range in {sum(inside)} of {len(inside)} rows.\n")


def print_choices(results):
    best = pd.concat(result.best for result in results).query("train_share == 0.6")
    print("Covariates chosen (by how many seeds)\n")
    print_table(
        [
            {"Model": model.upper()}
            | {
                title: ", ".join(f"{size} ({seeds})" for size, seeds in counts.items())
                for title, flag in [("Best fit", "best_fit"), ("Most alike", "most_alike")]
                for counts in [rows[rows[flag]]["covariates"].map(len).value_counts()]
            }
            for model, rows in best.groupby("model", sort=False)
        ]
    )


def print_default(results):
    ratios = pd.concat(frame for result in results for frame in (result.best, result.naive))
    print("The default protocol: test error over the last value's, median (range)\n")
    print_table(
        [
            {"Model": model}
            | {
                f"{share:.0%} training": f"{r.median():.2f} ({r.min():.2f} to {r.max():.2f})"
                for share, r in rows.groupby("train_share")["error_ratio"]
            }
            for model, rows in ratios.groupby("model")
        ]
    )


def main(seeds=20):
    data = read_table(DATA / "recovery/job_losses_covid/dataset.xlsx")
    published, default = (
        [
            compare_models(data, performance="Y", time="Date", method=method, seed=seed)
            for seed in range(seeds)
        ]
        for method in ("published", "default")
    )
    print_merits(published[0])
    print_regression(published[0])
    print_networks(published)
    print_choices(published)
    print_default(default)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
