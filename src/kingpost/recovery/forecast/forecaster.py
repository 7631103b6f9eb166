"""Learn from a history, then predict. `forecast` and every fold of `backtest` run this code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from kingpost.recovery.forecast.history import History, Track
from kingpost.recovery.forecast.models import DEFAULT, MODELS
from kingpost.recovery.forecast.models.base import Predict
from kingpost.recovery.forecast.panel import Panel, lay_out, training_pairs
from kingpost.recovery.forecast.shocks import Shocks, learn_shocks
from kingpost.recovery.forecast.spread import Spread, learn_spread
from kingpost.recovery.forecast.state import Floats
from kingpost.recovery.forecast.trials import Trials, independent_groups, run_trials
from kingpost.recovery.forecast.weights import weigh
from kingpost.tables import Curve
from kingpost.tables.names import find

BANDS = {"lower_80": 0.1, "upper_80": 0.9, "lower_95": 0.025, "upper_95": 0.975}

_PAIRS = 20_000
_ROWS_FOR_HALF_TRUST = 15


@dataclass(frozen=True, eq=False)
class Prediction:
    """One curve's future, upright and without its cycle."""

    track: Track
    dates: pd.Index
    time: Floats
    value: Floats
    size: Floats
    """Of a typical error."""


@dataclass(frozen=True, eq=False)
class Forecaster:
    history: History
    panel: Panel
    models: dict[str, Predict]
    weights: Floats
    trials: Trials
    spread: Spread
    shocks: Shocks

    def change(self, panel: Panel) -> tuple[Floats, Floats]:
        """For the panel's future rows: the blended change, and each model's."""
        predicted = np.column_stack([model(panel, panel.asked) for model in self.models.values()])
        return self.shocks.blend(panel, panel.asked, predicted, self.weights), predicted

    def predict(self, futures: Sequence[Curve]) -> list[Prediction]:
        panel = lay_out(self.history, futures, self.panel.known_ahead)
        origin, target = panel.asked
        change, predicted = self.change(panel)
        unit = panel.state.unit[origin]
        added = self.shocks.errors(panel, panel.asked, change)
        size = unit * self.spread.sizes(panel, panel.asked, change, predicted, added)
        columns = np.array([panel.time[target], panel.value[origin] + unit * change, size])
        parts = np.split(columns, np.cumsum([len(future.time) for future in futures[:-1]]), axis=1)
        return [
            Prediction(self.history.tracks[future.event], future.time, *part)
            for future, part in zip(futures, parts, strict=True)
        ]

    def table(self, predictions: Sequence[Prediction]) -> pd.DataFrame:
        """Values and bands in the user's units. The bands are the paths' exact quantiles."""
        scores = self.history.scale.sign * ndtri([0.5, *BANDS.values()])
        errors = self.spread.errors(scores)[:, None]
        values = [
            self.history.restore(p.track, p.time, p.value + errors * p.size) for p in predictions
        ]
        return pd.DataFrame(
            {
                "event": [p.track.curve.event for p in predictions for _ in range(len(p.time))],
                "time": predictions[0].dates.append([p.dates for p in predictions[1:]]),
                **dict(zip(["value", *BANDS], np.hstack(values), strict=True)),
            }
        )

    def evidence(self) -> pd.DataFrame:
        """Each model's weight, and its error in the trials as a ratio to the last value's."""
        change = self.panel.change(self.trials.pairs)[:, None]
        naive, *errors = self.trials.relevance @ np.abs(
            np.c_[change, change - self.trials.predicted]
        )
        weights = dict.fromkeys(["last", *self.models], 0.0)
        weights |= dict(zip(self.models, self.weights, strict=True))
        weights["last"] += max(1 - self.weights.sum(), 0)
        errors_by_name = {"last": naive} | dict(zip(self.models, errors, strict=True))
        table = pd.DataFrame({"weight": weights, "error_ratio": errors_by_name})
        table["error_ratio"] /= naive or np.nan
        table["description"] = [MODELS[name].description for name in table.index]
        return table.sort_values("weight", ascending=False).rename_axis("model").reset_index()

    def drivers(self, names: Sequence[str]) -> pd.DataFrame:
        """How far each covariate moves the forecast, in the user's units. See `Panel.without`."""
        whole = self.change(self.panel)[0]
        unit = self.history.scale.sign * self.panel.state.unit[self.panel.asked.origin]
        rows = []
        for place, column in enumerate(self.history.columns):
            effect = unit * (whole - self.change(self.panel.without(place))[0])
            rows.append((names[column], np.abs(effect).mean(), effect.mean() + 0.0))
        table = pd.DataFrame(rows, columns=["covariate", "size", "net_effect"])
        return table.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def model_names(model: str | Sequence[str]) -> tuple[str, ...]:
    given = [model] if isinstance(model, str) else model
    return tuple(dict.fromkeys(find(name, MODELS, "--model", "model") for name in given)) or DEFAULT


def learn(
    history: History,
    futures: Sequence[Curve],
    *,
    known_ahead: bool,
    names: Sequence[str],
    seed: int,
) -> Forecaster:
    """Only the times of `futures` matter here. One model named alone gets all the weight."""
    panel = lay_out(history, futures, known_ahead)
    pairs = training_pairs(panel, _PAIRS, np.random.default_rng(seed))
    is_default = names == DEFAULT
    if is_default and (not history.columns or independent_groups(panel) is None):
        names = [name for name in names if not MODELS[name].needs_precedents]
    trials = run_trials(panel, pairs, names, seed)
    weights = np.ones(1)
    if len(names) > 1:
        prior = [MODELS[n].prior if is_default else 0.85 / len(names) for n in names]
        trust = len(panel.observed) / (len(panel.observed) + _ROWS_FOR_HALF_TRUST)
        weights = weigh(trials, panel.change(trials.pairs), trust * np.array(prior))
    models = {name: MODELS[name].fit(panel, pairs, seed) for name in names}
    spread, shocks = learn_spread(panel, trials, weights), learn_shocks(panel, trials, weights)
    return Forecaster(history, panel, models, weights, trials, spread, shocks)
