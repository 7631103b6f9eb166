"""Cause or consequence: whether a component turns abnormal before the onset of a failure, or after.

`Timing.comes_after` makes that comparison. It cannot order what happens within one row, so what is
simultaneous with the onsets may be a cause, unless `find_simultaneous` shows it to be an effect.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import CLEAR, Split, splits
from kingpost.failures.hazard.features import CHANGE, NOW, STEP, Condition, Direction
from kingpost.failures.hazard.scan import RatePart
from kingpost.kernels.bins import MOST_STATES
from kingpost.runtime.arrays import Flags, Floats

_FAR_MORE, _CHANCE = 2, 0.01  # the least ratio of turns after to before; the sign test's level
_PUNCTUAL = 0.85  # the share of its onsets at one lag, which a noisy reading still reaches
_RARELY = 0.25  # Turns with no failure, for each turn with one.
# It accompanies another if at this share, and number, of that one's onsets.
_ACCOMPANIES, _FEWEST = 0.35, 4
_SLIP = 4  # rows by which the clocks of a label and of its signals may well differ
# A weaker component masks no cause. The count bounds the run time.
_STRONG, _MOST_TIMED = 2 * CLEAR, 100
# "Every" onset allows 1% to be missed, or one if there are over 20.
_MISSED, _ENOUGH_TO_MISS = 0.01, 20


class Timing(NamedTuple):
    """When a component turns abnormal. Each array is (onsets,), and counts rows."""

    direction: Direction
    active: Flags
    """Whether it is abnormal at the onset."""
    since: Floats
    """From its last turn to the onset: zero in that very row, infinite if its unit has none."""
    until: Floats
    """From the onset to its next turn."""
    harmless: int
    """How often it turned while the system ran, and was over before any onset."""

    @classmethod
    def of(cls, design: Design, condition: Condition, lag: int = 0) -> "Timing":
        """With a `lag`, it counts as active at an onset if it was so many rows before."""
        onsets, down = design.timeline.shifted(design.episodes.onsets, -lag), design.episodes.down
        abnormal = design.holds(condition.lasting)
        turns = np.flatnonzero(abnormal & ~np.roll(abnormal, 1) & design.timeline.follows)
        unit, at = design.timeline.unit, np.searchsorted(turns, onsets, "right")
        same_unit = np.r_[-1, unit[turns], -1][[at, at + 1]] == unit[onsets]
        last, coming = np.where(same_unit, np.r_[0, turns, 0][[at, at + 1]], [[-np.inf], [np.inf]])
        active = abnormal[onsets]
        harmless = np.sum(~down[turns] & ~down[turns - 1] & ~np.isin(turns, last[active]))
        return cls(condition.direction, active, onsets + lag - last, coming - onsets, int(harmless))

    @property
    def age(self) -> Floats:
        """For how long it had been abnormal at the onset. NaN if it was not, or always had been."""
        return np.where(self.active & np.isfinite(self.since), self.since, np.nan)

    def comes_after(self, span: int, weights: Floats) -> bool:
        """Sign test: does it turn far more often in the `span` rows after onsets than before?

        That must also hold when onsets are weighted by how far others leave them unexplained
        (`weights`), since a cause may itself be shut down in the outages of others.
        """
        before, after = self.since < span, self.until <= span
        chance = bdtrc(after.sum() - 1, after.sum() + before.sum(), 0.5)
        return bool(chance < _CHANCE and weights @ after > _FAR_MORE * (weights @ before))

    def simultaneous(self) -> Flags:
        """Mask of the onsets that it turns with, if nearly always at one short lag.

        That lag is a few rows if the label is logged late. A longer one makes it a warning.
        """
        ages, counts = np.unique(self.age[np.isfinite(self.age)], return_counts=True)
        usual = ages[(counts >= max(_FEWEST + 1, _PUNCTUAL * counts.sum())) & (ages <= _SLIP)]
        return np.isin(self.age, usual)


class Simultaneous(NamedTuple):
    """Of the components that are simultaneous with the onsets, those that look like effects."""

    with_any_cause: set[int]
    """Each accompanies two others that explain different failures, and those are the causes."""
    with_all: set[int]
    """Each comes with every onset: an effect, or else the only cause."""
    only_then: set[int]
    """Each turns in the onset's own row, and rarely at any other time."""


def time_component(design: Design, component: int) -> Timing:
    """Time a component by the state, or the step, that best tells cases from controls."""
    causes, ways = design.causes, []
    for direction in design.components[component].directions:
        features = [NOW, CHANGE, STEP][: 1 + 2 * bool(direction.typical_change)]
        ways += [(direction, feature) for feature in features]
    found = splits(causes, ways, RatePart.of(causes.risk_set))
    gain, condition = max(one for one in found if one.condition.feature != CHANGE)
    timing = Timing.of(design, condition)
    sudden = max((one.gain for one in found if one.condition.feature.kind != "level"), default=0)
    if condition.direction.levels > MOST_STATES and sudden < gain / 2:
        # A reading that drifts past a limit was on its way long before it crossed it.
        return timing._replace(since=np.full_like(timing.since, np.inf))
    return timing


def is_consequence(design: Design, condition: Condition, weights: Floats) -> bool:
    """Whether a condition follows the onsets. `weights` say how far each case is unexplained."""
    at_onsets = pd.Series(weights, design.causes.risk_set.cases)
    at_onsets = at_onsets.reindex(design.episodes.onsets, fill_value=0)
    return Timing.of(design, condition).comes_after(
        design.episodes.aftermath, np.asarray(at_onsets)
    )


def find_simultaneous(design: Design, alone: Mapping[int, Split]) -> Simultaneous:
    """Sort out the components that turn with the onsets. `alone` has each one's best split."""
    instant, onsets = Simultaneous(set(), set(), set()), design.episodes.onsets
    ranked = sorted(alone, key=lambda c: -alone[c].gain)[:_MOST_TIMED]
    strong = [c for c in ranked if alone[c].gain >= _STRONG]
    present = np.array([design.holds(alone[c].condition, onsets) for c in strong], float)
    allowance = max(_MISSED * len(onsets), 1 if len(onsets) > _ENOUGH_TO_MISS else 0)
    for c in strong if design.outcome.exact_onsets else ():
        timing = time_component(design, c)
        if not (tied := timing.simultaneous()).any():
            continue
        shared, counts = present @ tied, present.sum(1)
        others = present[
            (shared >= np.maximum(_FEWEST, _ACCOMPANIES * counts)) & np.not_equal(strong, c)
        ]
        # Two explain different failures if they coincide under half as often as by chance.
        if np.any(2 * others @ others.T < np.outer(others.mean(1), others.sum(1))):
            instant.with_any_cause.add(c)
        elif np.sum(~timing.active) <= allowance:
            instant.with_all.add(c)
        if not timing.since[tied].any() and timing.harmless < _RARELY * tied.sum():
            instant.only_then.add(c)
    return instant


def find_clock_lag(design: Design, victims: list[Condition]) -> int | None:
    """The short lag, in rows, within which some victim follows nearly every onset, or None.

    Causes would look like that if the label's clock ran ahead of theirs.
    """
    if not (victims and len(design.episodes.onsets) and design.outcome.exact_onsets):
        return None
    waits = np.min([Timing.of(design, one).until for one in victims[:_MOST_TIMED]], 0)
    lag = np.quantile(waits, _PUNCTUAL, method="higher")
    return int(lag) if lag <= max(_SLIP, design.episodes.tolerance) else None
