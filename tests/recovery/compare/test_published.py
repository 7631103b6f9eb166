import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.recovery_paper import TABLE_I, paper_rows, select
from kingpost.recovery.compare.api import compare_models
from kingpost.recovery.compare.choice import as_published
from kingpost.tables import read_table


@pytest.fixture(scope="module")
def paper(shared):
    data = read_table(shared / "recovery/job_losses_covid/dataset.xlsx")
    return compare_models(data, performance="Y", time="Date", method="published", jobs=1)


def test_table_i_to_seven_digits(paper):
    assert paper.subsets["covariates"].iloc[-1] == tuple(TABLE_I)
    assert paper.subsets["merit"].round(7).tolist() == list(TABLE_I.values())
    assert paper.subsets["trained"].tolist() == [True] * 4 + [False]
    assert list(paper.set_aside) == ["Delta Y"]


def test_every_mlri_figure_of_table_ii_to_two_units_of_its_last_digit(paper):
    rows = [(key, figures) for key, figures in paper_rows() if key[0] == "mlri"]
    assert len(rows) == 8
    for key, figures in rows:
        ours = select(paper.models, *key)
        for name, digits in {"pmse": 7, "mse": 6, "mape": 2, "r2_adj": 4}.items():
            assert ours[name].item() == pytest.approx(figures[name], abs=2 * 10**-digits)


@pytest.mark.parametrize(("share", "epochs"), [(0.6, 641), (0.7, 598)])
def test_the_lstm_fits_as_in_the_paper(paper, share, epochs):
    lstm = select(paper.models, "lstm", 4, 7, share)
    assert lstm["r2_adj"].item() >= 0.95
    assert lstm["epochs"].item() == pytest.approx(epochs, rel=0.2)


def test_the_rnn_fits_as_in_the_paper(paper):
    """Dropout on the inputs, rather than on the neurons, misses these by far."""
    rows = [(select(paper.models, *key), row) for key, row in paper_rows() if key[0] == "rnn"]
    for name, tolerance in ("r2_adj", 0.1), ("epochs", 50):
        assert np.mean([abs(ours[name].item() - row[name]) for ours, row in rows]) < tolerance


def test_the_grid_is_whole_and_stands_beside_naive_forecasts(paper):
    assert len(paper.models) == 4 * 2 * (1 + 4 * 15)
    assert paper.splits[["train_rows", "test_rows"]].to_numpy().tolist() == [[20, 7], [24, 5]]
    drift = paper.naive.query("model == 'drift' and train_share == 0.6")
    assert drift["pmse"].item() == pytest.approx(1.5e-5, abs=0.05e-5)
    assert "flatter" in paper.notes[0]


def test_the_rules_of_choice_give_the_papers_bold_rows_from_its_own_figures():
    table = pd.DataFrame(
        {"model": model, "covariates": "x" * size, "neurons": neurons, "train_share": share, **row}
        for (model, size, neurons, share), row in paper_rows()
    )
    best = as_published(table)

    def sizes(flag):
        return {(row.model, len(row.covariates)) for row in best[best[flag]].itertuples()}

    assert sizes("most_alike") == {("mlri", 2), ("ann", 3), ("rnn", 4), ("lstm", 4)}
    assert sizes("best_fit") == {("mlri", 4), ("ann", 3), ("rnn", 4), ("lstm", 4)}


def test_the_curves_kept_for_figures_are_those_that_were_scored(paper):
    misses = (paper.best_curves - paper.observed["value"].to_numpy())[:, 1:]
    np.testing.assert_allclose((misses**2).mean(axis=1), paper.best["mse"])


@pytest.mark.parametrize("method", ["published", "default"])
def test_the_command_runs_on_a_sheet_of_rrml(shared, command, method):
    book = shared / "recovery/rrml/FailureCountDatasets.xlsx"
    options = f"--performance Test_Accuracy --time T --neurons 2 --neurons 5 --method {method}"
    sheet = "--sheet", "EpsilonRange (0.1-0.4)"
    answer = json.loads(command("compare", book, *sheet, *options.split(), "--json").stdout)
    keys = {
        "model",
        "covariates",
        "neurons",
        "train_share",
        "pmse",
        "vmse",
        "mse",
        "mape",
        "r2_adj",
    }
    assert all(keys <= set(row) and row["pmse"] > 0 for row in answer["models"])
    assert {row["model"] for row in answer["models"]} == {"mlri", "ann", "rnn", "lstm", "gru"}
    assert {row["neurons"] for row in answer["models"]} == {None, 2, 5}
    assert answer["subsets"][0]["covariates"] == ["FC"]
    assert ("F1_Score" in answer["set_aside"]) == (method == "default")
