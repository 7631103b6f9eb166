"""How firm each verdict is, and how large a cause could have been missed."""

import math

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import STRETCHES, Evidence
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    STAND_IN,
    VICTIM,
    Selection,
)
from kingpost.failures.hazard.need import bars
from kingpost.runtime.arrays import Floats

_RESAMPLES = 200
_USUAL_UNAVAILABILITY = 0.05  # of the component for which the detection limit is stated


def bootstrap(design: Design, selection: Selection) -> Floats:
    """(components, 3) Each verdict's stability, and a 90% interval of its margin.

    This is a Bayesian bootstrap over blocks of consecutive failures, without refitting. A verdict
    that rests on no margin, such as "repeats the label", gets 1. A NaN margin gives a NaN row.
    """
    rng = np.random.default_rng(design.seed)
    weights = rng.exponential(size=(STRETCHES, _RESAMPLES)) - 1

    def redrawn(evidence: list[Evidence]) -> Floats:
        return np.array([test.margin + test.by_stretch @ weights for test in evidence])

    margins = redrawn(selection.evidence)
    before = np.mean(margins > 0, 1)
    after = redrawn(selection.aftermath) if selection.aftermath else margins
    moves = np.mean((margins > 0) | (after > 0), 1)
    shares = {CRITICAL: before, BYSTANDER: before, STAND_IN: before, VICTIM: moves}
    shares[NO_EVIDENCE] = 1 - before
    stands = [
        shares[verdict][c] if verdict in shares else 1
        for c, verdict in enumerate(selection.verdicts)
    ]
    table = np.column_stack([stands, *np.quantile(margins, [0.05, 0.95], 1)])
    return np.where(np.isnan(margins[:, :1]), np.nan, table)


def detection_limit(design: Design, selection: Selection) -> int | None:
    """The fewest episodes that a further component must cause to be named, or None."""
    episodes, left = design.episodes.independent, selection.unexplained.mean()
    needed = bars(design.components, selection.alpha).max() + design.causes.least_cost
    for caused in range(2, episodes + 1):
        count = min(episodes, caused + left * episodes)
        seen, due = caused + _USUAL_UNAVAILABILITY * (count - caused), _USUAL_UNAVAILABILITY * count
        if seen * math.log(seen / due) - seen + due > needed and episodes > 2:
            return caused
    return None
