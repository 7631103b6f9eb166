"""The result of `compare_models`, and how it reads."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from kingpost.files.names import listing
from kingpost.runtime.arrays import Floats
from kingpost.runtime.result import Result, Row
from kingpost.runtime.text import rounded, significant

_CLEARLY = 0.9  # of the better naive error; a smaller gain on so few rows means nothing
_BY_LUCK = 0.1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result):
    """Each model's errors on one curve, from `compare_models`."""

    method: str
    """`default` or `published`."""
    performance: str
    """The name of its column."""
    subsets: pd.DataFrame
    """The search's steps: covariates, merit, trained, and train_share (None if on all rows)."""
    models: pd.DataFrame
    """The whole grid: model, covariates, neurons, train_share, the scores and the mean epochs.

    `error_ratio` is the root of PMSE over that of repeating the last value on the same rows.
    """
    naive: pd.DataFrame
    """The same scores for the last value and for drift."""
    best: pd.DataFrame
    """Rows of `models`. By default each model's best on validation, with the overall one `chosen`.

    If published, the rows of Table II, with the paper's two choices `best_fit` and `most_alike`.
    """
    splits: pd.DataFrame
    """Where the validation and test rows start. The published MLRI is tested on both."""
    set_aside: dict[str, str]
    """The columns that were not used, and why."""
    observed: pd.DataFrame = field(repr=False)
    """Columns time and value."""
    best_curves: Floats = field(repr=False)
    """(rows of `best`, rows of `observed`)"""
    naive_curves: Floats = field(repr=False)
    """(rows of `naive`, rows of `observed`), NaN in the training rows."""

    def summary(self) -> str:
        return self._published_summary() if self.method == "published" else self._default_summary()

    def to_frame(self) -> pd.DataFrame:
        """The grid, then the naive forecasts."""
        return pd.concat([self.models, self.naive], ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {}
        for split in self.splits.itertuples():
            share = split.train_share
            rows = pd.concat([f[f["train_share"] == share] for f in (self.best, self.naive)])
            if self.method == "published":
                tables[f"Best fit and most alike on both splits, {share:.0%} training"] = (
                    _published_table(rows)
                )
            else:
                title = (
                    f"Typical error, trained on {split.train_rows:,} rows "
                    f"and tested on the last {split.test_rows:,}"
                )
                tables[title] = _default_table(rows)
        return {**tables, "Covariates, in the order chosen": self._search_table()}

    def next_step(self) -> str:
        if self.method == "published":
            return "Use this to compare with the paper. For a fair test, leave out --method."
        if all(map(self._beats_naive, self.best[self.best["chosen"]].itertuples())):
            return (
                "These covariates foretell the curve. Give them to `kingpost forecast`, by --use."
            )
        return "Do not plan on these models. `kingpost forecast` gives dates and ranges."

    def _search_table(self) -> pd.DataFrame:
        subsets = self.subsets
        return pd.DataFrame(
            {
                "Chosen on": [
                    "all rows" if pd.isna(share) else f"first {share:.0%}"
                    for share in subsets["train_share"]
                ],
                "Covariates": subsets["covariates"].map(len),
                "Adds": [names[-1] for names in subsets["covariates"]],
                "Merit": [
                    f"{merit:.{7 if self.method == 'published' else 3}f}"
                    for merit in subsets["merit"]
                ],
                "Trained": subsets["trained"],
            }
        )

    def _default_summary(self) -> str:
        chosen = list(self.best[self.best["chosen"]].itertuples())
        wins = sum(map(self._beats_naive, chosen))
        verdict = (
            "No chosen model clearly beat both the last value and a simple trend.",
            "In only one test of two did the chosen model clearly beat the last value and trend.",
            "In both tests the chosen model clearly beat the last value and its trend.",
        )[wins]
        details = (
            f"Trained on {row.train_share:.0%} of the curve, the choice was "
            f"{_describe(row)}, {_beside(row)}."
            for row in chosen
        )
        return " ".join([verdict, *details])

    def _beats_naive(self, row: Row) -> bool:
        """Whether a model beats the naive forecasts by a margin, and by an F test on its changes.

        Errors in level accumulate, so one lucky slope can look like skill on every test row.
        """
        rows = int(self.splits.set_index("train_share").test_rows[row.train_share])
        same = (self.naive["train_share"] == row.train_share).to_numpy()
        curves = np.vstack([self.best_curves[row.Index], self.naive_curves[same]])
        errors = (curves - self.observed["value"].to_numpy())[:, -rows:]
        model, *naive = (np.diff(errors, prepend=0) ** 2).sum(axis=1)
        return bool(
            row.pmse < _CLEARLY**2 * self.naive["pmse"][same].min()
            and model * fdtri(rows, rows, 1 - _BY_LUCK) < min(naive)
        )

    def _published_summary(self) -> str:
        best = self.best[self.best["best_fit"]]
        fit = best.groupby("model")["r2_adj"].mean().fillna(-np.inf)
        first, second = best[best["model"] == fit.idxmax()].itertuples()
        caution = (
            "A flat line would fit about as well or better."
            if fit.max() <= 0
            else "The test rows helped to choose it, so this does not show how well it forecasts."
        )
        return (
            f"By the published protocol the best fit is {_describe(first)}: adjusted R² "
            f"{first.r2_adj:.3f} with {first.train_share:.0%} for training and {second.r2_adj:.3f} "
            f"with {second.train_share:.0%}. {caution}"
        )


def _describe(row: Row) -> str:
    size = "" if pd.isna(row.neurons) else f"{row.neurons}-neuron "
    return f"the {size}{row.model.upper()} on {listing(row.covariates)}"


def _beside(row: Row) -> str:
    if pd.isna(row.error_ratio):
        return "but performance did not change in the test rows"
    return f"with {rounded(row.error_ratio)} times the test error of repeating the last value"


def _identity(rows: pd.DataFrame) -> dict[str, Any]:
    naive = rows["covariates"].isna()
    return {
        "Model": rows["model"].where(naive, rows["model"].str.upper()),
        "Covariates": rows["covariates"].map(len, na_action="ignore").astype("Int64"),
        "Neurons": rows["neurons"],
    }


def _default_table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reset_index(drop=True).sort_values("vmse", kind="stable")
    errors = {"Validation": np.sqrt(rows["vmse"]), "Test": np.sqrt(rows["pmse"])}
    return pd.DataFrame({**_identity(rows), **errors, "Test / last value": rows["error_ratio"]})


def _published_table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    fit, alike = (rows[flag].isin([True]) for flag in ("best_fit", "most_alike"))
    table = pd.DataFrame(
        {
            **_identity(rows),
            "Choice": np.select([fit & alike, fit, alike], ["both", "fit", "alike"], ""),
            "PMSE": rows["pmse"].map(lambda value: significant(value, 3)),
            "MAPE": rows["mape"].round(2),
            "Adj. R²": rows["r2_adj"].round(4),
            "Epochs": rows["epochs"].round(),
        }
    )
    return table[fit | alike | rows["covariates"].isna()]
