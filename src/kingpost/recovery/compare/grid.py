"""Fit and score every combination of model, covariates, size and split."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple, cast

import numpy as np

from kingpost import nets
from kingpost.recovery.compare import mlri
from kingpost.recovery.compare.merit import Subset
from kingpost.recovery.compare.protocol import Protocol
from kingpost.recovery.compare.scores import score
from kingpost.recovery.compare.series import Series
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

MODELS = ("mlri", *nets.CELLS)

_RNN_DROPOUT = 0.2
_MOST = {"neurons": 100, "repeats": 1000, "memory": 100, "max-covariates": 30}
_MOST_WORK = 35_000_000_000  # a thousand times the paper's grid
_FARTHEST = 1e6  # for a scaled covariate, so that float32 sums cannot overflow


class Candidate(NamedTuple):
    model: str
    columns: tuple[int, ...]
    neurons: int | None
    share: float


@dataclass(frozen=True)
class Grid:
    models: tuple[str, ...]
    neurons: tuple[int, ...]
    max_covariates: int
    repeats: int
    learning_rate: float
    memory: int

    def __post_init__(self) -> None:
        if not self.models or not set(self.models) <= set(MODELS):
            raise InputError(f"Each model must be one of {', '.join(MODELS)}.")
        given = self.neurons, [self.repeats], [self.memory], [self.max_covariates]
        for (option, most), values in zip(_MOST.items(), given, strict=True):
            if not values or not all(
                isinstance(value, int | np.integer) and 1 <= value <= most for value in values
            ):
                raise InputError(f"--{option} must be a whole number from 1 to {most:,}.")
        if not 0 < self.learning_rate <= 1:
            raise InputError("--learning-rate must be above 0 and at most 1. Try 0.01.")

    def candidates(self, subsets: dict[float, list[Subset]]) -> Iterator[Candidate]:
        for model in self.models:
            for share, found in subsets.items():
                for subset in filter(lambda subset: subset.accepted, found):
                    for neurons in [None] if model == "mlri" else self.neurons:
                        yield Candidate(model, subset.columns, neurons, share)

    def steps(self, model: str) -> int:
        return 1 if model == "ann" else self.memory

    def check_size(self, candidates: list[Candidate], protocol: Protocol) -> None:
        work = sum(
            nets.epoch_cost(
                cast(nets.Cell, model),
                (protocol.split(share).train.stop - 1, self.steps(model), len(columns)),
                neurons=neurons,
                repeats=self.repeats,
            )
            for model, columns, neurons, share in candidates
            if neurons
        )
        if work > _MOST_WORK:
            raise InputError(
                f"This grid is {1000 * work / _MOST_WORK:,.0f} times the work of the paper's, and "
                "the limit is 1,000. Ask for less with --neurons, --repeats, --model, --memory or "
                "--max-covariates, or give fewer rows."
            )


@dataclass(frozen=True, eq=False)
class Contest:
    """What every candidate's task needs."""

    series: Series
    protocol: Protocol
    grid: Grid
    seed: int


def evaluate(contest: Contest, candidate: Candidate) -> tuple[dict[str, Any], Floats]:
    """The candidate's row of the results, and its curve."""
    series, protocol = contest.series, contest.protocol
    split, seen = protocol.split(candidate.share, candidate.model), protocol.seen(candidate.share)
    x = series.covariates[:, candidate.columns]
    x = np.clip(x / np.abs(x[seen]).max(axis=0), -_FARTHEST, _FARTHEST)
    # The stopping rule and the learning rate assume a performance of about 1, like the paper's.
    unit = np.abs(series.performance[seen]).max()
    if candidate.model == "mlri":
        rate, epochs = mlri.fit_and_predict(x, series.rate / unit, split.train), nan
    else:
        rate, epochs = _by_networks(contest, candidate, x, series.rate / unit, split.train)
    curve = protocol.curve(series.performance, rate * unit * series.elapsed, split)
    row = {
        "model": candidate.model,
        "covariates": tuple(series.names[column] for column in candidate.columns),
        "neurons": candidate.neurons,
        "train_share": candidate.share,
        **score(series.performance, curve, split, protocol.scored(split), x.shape[1]),
        "epochs": epochs,
    }
    return row, curve


def _by_networks(
    contest: Contest, candidate: Candidate, x: Floats, y: Floats, train: slice
) -> tuple[Floats, float]:
    """The repeats' mean prediction for every row, and their mean epochs."""
    grid, (model, columns, neurons, share) = contest.grid, candidate
    assert neurons is not None
    steps = grid.steps(model)
    window = np.arange(len(x))[:, None] - contest.protocol.network_lag + np.arange(1 - steps, 1)
    inputs = x[np.maximum(window, 0)]
    targets = np.c_[np.full((len(y), steps - 1), nan), y]
    # Keyed on the candidate, so that it scores the same whatever else is in the grid.
    key = MODELS.index(model), len(columns), neurons, round(100 * share)
    networks = nets.train(
        cast(nets.Cell, model),
        inputs[train],
        targets[train],
        neurons=neurons,
        repeats=grid.repeats,
        seed=np.random.SeedSequence(contest.seed, spawn_key=key),
        training=nets.Training(grid.learning_rate, dropout=_RNN_DROPOUT * (model == "rnn")),
    )
    return networks.predict(inputs)[:, :, -1].mean(axis=0), float(networks.epochs.mean())
