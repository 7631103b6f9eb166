"""Cause before effect: each component's evidence passes to the causes that can explain it.

What is left with a component, of its own evidence and of all that it has been passed, is its blame.
This is an absorbing random walk against the direction of cause.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from kingpost.failures.explain.evidence import STANDS_OUT
from kingpost.runtime.arrays import Flags, Floats, Integers

_ENOUGH = 0.6  # of an effect's strength, for a cause to explain it in full
# The most that is passed on: along a link of the graph, and to what only came earlier.
_ALONG_LINKS, _BY_ORDER = 0.9, 0.5
_ASTRAY = 0.2  # of its blame stays with what the graph gives no way of reaching a symptom
_SOON = 3  # slacks: an earlier departure explains half as much after so long
_CLEAR_LEAD = 0.2  # slacks: a shorter lead may be an error in dating the two
_MOST_ORDERED = 200


class Scores(NamedTuple):
    """Each field is (components,)."""

    strength: Floats
    """Of its strongest signal, symptoms included."""
    suspicion: Floats
    """The same without the symptoms."""
    since: Floats
    """When it turned abnormal, in rows."""
    noticed: Flags
    """Whether it has a symptom."""


class Blame(NamedTuple):
    """Each field is (components,)."""

    shares: Floats
    explained_by: Integers
    """The cause that does most to explain it, or -1 if none does much."""
    towards: Integers
    """The next component on the likeliest path to a symptom. Negative if there is none."""


def assign_blame(scores: Scores, links: Integers | None, slack: float) -> Blame:
    """`links` is (2, links) of causes and effects. A cause may show up to `slack` rows late."""
    strength, suspicion, since, noticed = scores
    count = len(strength)
    cause, effect = _in_order(scores) if links is None else links
    power = np.minimum(strength[cause] / (_ENOUGH * strength[effect] + STANDS_OUT), 1) ** 2
    power *= 0.5 ** np.maximum((since[cause] - since[effect]) / slack - 1, 0)
    if links is None:
        lead = (since[effect] - since[cause]) / slack
        power *= np.minimum(lead / _CLEAR_LEAD, 1) ** 2 * 0.5 ** (lead / _SOON)
    passed = np.zeros(count)
    most = _BY_ORDER if links is None else _ALONG_LINKS
    np.maximum.at(passed, effect, power * most)
    pull = power * strength[cause] ** 2
    flow = passed[effect] * pull / np.bincount(effect, pull, count)[effect].clip(1e-300)
    flows = csr_array((flow, (cause, effect)), (count, count))
    held = spsolve((eye_array(count) - flows).tocsc(), strength)
    shares = held * (1 - passed) * suspicion / strength.clip(1e-300)
    towards = np.full(count, -1)
    if links is not None and noticed.any():
        # The likeliest path runs through components that were abnormal too.
        costs = csr_array((1 / (strength[cause] + STANDS_OUT), (effect, cause)), (count, count))
        far, towards, _ = dijkstra(
            costs, indices=np.flatnonzero(noticed), return_predecessors=True, min_only=True
        )
        shares *= np.where(np.isfinite(far), 1, _ASTRAY)
    explained_by = np.where(passed > most / 2, flows.argmax(axis=0), -1)
    return Blame(shares / (shares.sum() or 1), explained_by, towards)


def _in_order(scores: Scores) -> Integers:
    """With no graph, anything that was abnormal earlier may be a cause. A symptom is none."""
    strongest = np.argsort(-scores.strength, kind="stable")[:_MOST_ORDERED]
    since = scores.since[strongest]
    earlier = np.less.outer(since, since) & (scores.suspicion[strongest, None] > 0)
    return strongest[np.array(np.nonzero(earlier))]
