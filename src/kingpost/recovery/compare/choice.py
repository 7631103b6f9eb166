"""Choose among the grid's rows. Each function returns rows of its argument, index intact."""

import pandas as pd


def by_validation(models: pd.DataFrame) -> pd.DataFrame:
    """Each model's covariates and size with the least validation error, on each split."""
    best = models.loc[models.groupby(["train_share", "model"], sort=False)["vmse"].idxmin()]
    best = best.sort_values(["train_share", "vmse"], kind="stable")
    return best.assign(chosen=~best["train_share"].duplicated())


def as_published(models: pd.DataFrame) -> pd.DataFrame:
    """Table II: each model and subset at the size that fits best over both splits.

    `best_fit` marks the subset that the paper's section III-B would choose for each model, and
    `most_alike` the one that its Table II sets in bold.
    """
    # Adjusted R² is undefined with too many covariates for the rows; those rank last.
    fit = models["r2_adj"].groupby(
        [models["model"], models["covariates"].map(len), models["neurons"].fillna(0)]
    )
    ranked = models.assign(
        size=models["covariates"].map(len),
        misfit=(-fit.transform("mean")).fillna(float("inf")),
        gap=(fit.transform("max") - fit.transform("min")).fillna(float("inf")),
    )
    table = ranked.loc[
        ranked.groupby(["model", "size", "train_share"], sort=False)["misfit"].idxmin()
    ]
    by_model = table.groupby(["model", "train_share"])
    return models.loc[table.index].assign(
        best_fit=table.index.isin(by_model["misfit"].idxmin()),
        most_alike=table.index.isin(by_model["gap"].idxmin()),
    )
