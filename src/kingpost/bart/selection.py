"""Variable selection by inclusion proportions against a permutation null (Bleich et al. 2014)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr

from kingpost.bart.sampler import Model
from kingpost.runtime.arrays import Flags, Floats, Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks

Rule = Literal["local", "global-max", "global-se"]
RULES = ("local", "global-max", "global-se")
ALPHAS = (0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
_CLASSIFIER_TREES = 50


@dataclass(frozen=True, eq=False)
class Inclusion:
    """Each column's share of the trees' splits, with and without a link to the outcome."""

    replicates: Floats
    """(replicates, columns) inclusion proportions in fits to the real outcome"""
    null: Floats
    """(permutations, columns) the same in fits to the permuted outcome"""

    @property
    def proportions(self) -> Floats:
        return np.asarray(self.replicates.mean(0))

    def thresholds(self, rule: Rule, alpha: float) -> Floats:
        if rule == "local":
            return np.asarray(np.quantile(self.null, 1 - alpha, axis=0))
        if rule == "global-max":
            return np.full(self.null.shape[1], np.quantile(self.null.max(1), 1 - alpha))
        mean, sd = self.null.mean(0), self.null.std(0)
        largest = ((self.null - mean) / np.where(sd > 0, sd, np.inf)).max(1)
        return np.asarray(mean + np.quantile(largest, 1 - alpha, method="inverted_cdf") * sd)

    def selected(self, rule: Rule, alpha: float) -> Flags:
        return self.proportions > self.thresholds(rule, alpha)


@dataclass(frozen=True, eq=False)
class Selected:
    """What `select` found, and the α at which to read it."""

    inclusion: Inclusion
    alpha: float
    validation_f1: dict[float, float]
    """By α, where α was chosen."""


@dataclass(frozen=True)
class Procedure:
    """The defaults are bartMachine's, which the paper used."""

    rule: Rule = "local"
    alpha: float | None = None
    n_replicates: int = 10
    n_permutations: int = 100

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"The rule must be one of {', '.join(RULES)}, not {self.rule!r}.")
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise InputError(f"--alpha must lie between 0 and 1, not {self.alpha}.")


def select(
    model: Model,
    procedure: Procedure,
    seed: np.random.SeedSequence,
) -> Selected:
    """Select on all rows at a given α. With none, do as Lu et al. (2019).

    They select on half of the rows, train a classifier on the selected columns of another 40%,
    and take the α whose classifier has the best F1 on the last 10%.
    """
    if procedure.alpha is not None:
        return Selected(_inclusion(model, procedure, seed), procedure.alpha, {})
    label = model.outcome
    if label.dtype != bool:
        raise InputError("α is chosen by a classifier, so a continuous outcome needs --alpha.")
    splitting, selecting, training = seed.spawn(3)
    half, train, validate = _split(label, np.random.default_rng(splitting))
    on_half = replace(model, inputs=model.inputs.take(half), outcome=label[half])
    inclusion = _inclusion(on_half, procedure, selecting)
    subsets = [
        tuple(np.flatnonzero(inclusion.selected(procedure.rule, a)).tolist()) for a in ALPHAS
    ]
    distinct = sorted(set(subsets))
    shared = model, train, validate, training
    scores = run_tasks(_validation_f1, shared, distinct, label="Choosing α")
    f1 = {a: scores[distinct.index(subset)] for a, subset in zip(ALPHAS, subsets, strict=True)}
    return Selected(inclusion, max(f1, key=f1.__getitem__), f1)


def _inclusion(model: Model, procedure: Procedure, seed: np.random.SeedSequence) -> Inclusion:
    real = procedure.n_replicates
    tasks = [(i >= real, one) for i, one in enumerate(seed.spawn(real + procedure.n_permutations))]
    fits = np.array(run_tasks(_proportions, model, tasks, label="Fitting BART"))
    return Inclusion(fits[:real], fits[real:])


def _proportions(model: Model, task: tuple[bool, np.random.SeedSequence]) -> Floats:
    permute, seed = task
    if permute:
        model = replace(model, outcome=np.random.default_rng(seed).permutation(model.outcome))
    return model.sample(seed).inclusion_proportions()


def _split(label: Flags, rng: np.random.Generator) -> list[Integers]:
    """Rows at random, 50:40:10 within each class so that a rare one reaches every part."""
    classes = [rng.permutation(np.flatnonzero(label == value)) for value in (False, True)]
    if (fewest := min(map(len, classes))) < 10:
        raise InputError(
            f"Choosing α needs at least 10 rows of each class, and one has {fewest}. Give --alpha."
        )
    parts = [np.split(rows, [len(rows) // 2, len(rows) * 9 // 10]) for rows in classes]
    return [np.sort(np.concatenate(pair)) for pair in zip(*parts, strict=True)]


def _validation_f1(
    shared: tuple[Model, Integers, Integers, np.random.SeedSequence],
    columns: tuple[int, ...],
) -> float:
    model, train, validate, seed = shared
    if not columns:
        return 0.0
    codes, inputs = model.inputs.codes[list(columns)], model.inputs.take(train, columns)
    settings = replace(model.settings, n_trees=_CLASSIFIER_TREES)
    posterior = Model(inputs, model.outcome[train], settings).sample(seed)
    said = np.concatenate([ndtr(f).mean(0) > 0.5 for f in posterior.blocks(codes[:, validate])])
    truth = model.outcome[validate]
    return float(2 * (said & truth).sum() / (said.sum() + truth.sum()))
