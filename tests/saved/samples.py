"""Saved files that every later release must load.

`python -m tests.saved.samples [NAME...]` writes those of this version anew. Once a version is
released, its folder stays as it is.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import kingpost
from kingpost.runtime import storage
from kingpost.runtime.result import Result

HOME = Path(__file__).parent
_QUICK = {"n_trees": 5, "n_burn": 20, "n_draws": 20, "n_chains": 1, "random_state": 0}
_ROWS = np.arange(120)
X = pd.DataFrame({"pump": _ROWS % 7 == 0, "heat": _ROWS * 37 % 101, "fan": _ROWS % 5}, dtype=float)


def _log():
    rng = np.random.default_rng(0)
    states = pd.DataFrame(rng.random((400, 4)) < 0.08, columns=[*"abcd"]).astype(int)
    return {"data": states.assign(down=states.a | states.b), "failure": "down"}


def _curves(events=6):
    data = kingpost.simulate_recoveries(events=events, days=30).data
    return {"data": data, "performance": "performance", "time": "date", "event": "event"}


SAMPLES = {
    "classifier": lambda: kingpost.BARTClassifier(**_QUICK).fit(
        X, X.pump.map({0: "up", 1: "down"})
    ),
    "regressor": lambda: kingpost.BARTRegressor(**_QUICK).fit(X, X.heat + X.fan),
    "bart-selector": lambda: kingpost.BARTSelector(random_state=0).fit(X, X.pump),
    "cfs-selector": lambda: kingpost.CFSSelector().fit(X, X.heat + X.fan),
    "critical": lambda: kingpost.find_critical(**_log()),
    "harden": lambda: kingpost.choose_hardening(**_log(), count=1),
    "lives": lambda: kingpost.find_critical(X.assign(heat=X.heat + 1), age="heat", failure="pump"),
    "life-analysis": lambda: kingpost.fit_lives(
        X.assign(heat=X.heat + 1), age="heat", failure="pump", within=10
    ),
    "downtime": lambda: kingpost.measure_downtime(
        X.assign(start=_ROWS * 10, end=_ROWS * 10 + 3), tag="fan", on="start", off="end"
    ),
    "explain": lambda: kingpost.explain_incident(
        X.assign(heat=X.heat + 500 * (_ROWS > 99)), at=101
    ),
    "risk": lambda: kingpost.estimate_risk(**_log(), within=5),
    "metrics": lambda: kingpost.measure_resilience(**_curves(2)),
    "forecast": lambda: kingpost.forecast(**_curves(2), horizon=3),
    "backtest": lambda: kingpost.backtest(**_curves(2), horizon=3),
    "compare": lambda: kingpost.compare_models(
        **_curves(1), neurons=2, repeats=2, max_covariates=1
    ),
    "allocate": lambda: kingpost.allocate_effort(**_curves(), efforts="crews", budget=100),
}


def answer(saved):
    """What a user gets from it, as JSON holds it."""
    if isinstance(saved, Result):
        assert repr(saved)
        return saved.to_dict()
    use = next(
        filter(None, (getattr(saved, m, None) for m in ("predict_proba", "predict", "transform")))
    )
    return {"output": np.asarray(use(X)).tolist()}


def main(names):
    folder = HOME / f"format-{storage.FORMAT}-version-{kingpost.__version__}"
    folder.mkdir(exist_ok=True)
    for name in names or SAMPLES:
        sample = SAMPLES[name]()
        kingpost.save(sample, folder / f"{name}.kingpost")
        (folder / f"{name}.json").write_text(json.dumps(answer(sample)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
