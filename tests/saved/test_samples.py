import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kingpost
from benchmarks import sizes
from kingpost.bart.estimators import BARTClassifier
from kingpost.runtime.storage import load, save
from tests.saved.samples import HOME, X, answer


@pytest.mark.parametrize(
    "path", sorted(HOME.glob("format-*/*.kingpost")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_file_from_an_earlier_release_gives_the_same_answer(path):
    wanted, got = json.loads(path.with_suffix(".json").read_text("utf-8")), answer(load(path))
    if "output" in wanted:
        np.testing.assert_allclose(got["output"], wanted["output"], rtol=1e-5)
    else:
        # The wording may improve, and keys may be added.
        assert all(
            got[key] == value
            for key, value in wanted.items()
            if key not in ("summary", "next_step")
        )


@pytest.mark.parametrize("path", sorted(HOME.glob("study-*.toml")), ids=lambda path: path.stem)
def test_a_study_from_an_earlier_release_asks_the_same_questions(path, tmp_path):
    stops = sizes.stops(300, 4, 5)
    stops.to_csv(tmp_path / "stops.csv", index=False)
    answers = kingpost.read_study(shutil.copy(path, tmp_path)).run()
    assert list(answers) == ["downtime", "critical", "harden", "risk"]
    downtime, critical, harden, risk = answers.values()
    assert (downtime.by, downtime.count) == (("month", "cause"), sum(stops.cause != "alarm 3"))
    assert (critical.alpha, len(harden.chosen), risk.provenance.seed) == (0.01, 2, 3)


@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_a_saved_model_predicts_exactly_what_it_did(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    inputs = X.assign(fan=X.fan.astype(str), heat=X.heat.mask(rng.random(len(X)) < 0.1))
    model = BARTClassifier(n_trees=5, n_burn=10, n_draws=10, random_state=seed)
    model.fit(inputs, rng.choice(["up", "down"], len(X)))
    save(model, path := tmp_path_factory.getbasetemp() / "model.kingpost")
    np.testing.assert_array_equal(load(path).predict_proba(inputs), model.predict_proba(inputs))
    assert load(path).get_params() == model.get_params()
