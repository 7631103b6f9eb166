"""All that is found of one incident, from its signals' numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kingpost.failures.explain.evidence import by_view
from kingpost.failures.explain.features import list_features
from kingpost.failures.explain.normal import Departures
from kingpost.failures.explain.onset import Located, locate
from kingpost.failures.explain.showing import Showing, find_showing
from kingpost.failures.explain.system import System
from kingpost.failures.explain.weighing import Verdict, weigh
from kingpost.runtime.arrays import Flags, Floats, Integers

STANDS_OUT = 3
"""The least evidence that is worth a mention."""
_SELDOM = 0.1  # A change is a lead if its p-value is below this, and its blame above.


@dataclass(frozen=True, eq=False)
class Inquiry:
    """When the incident was, how each signal showed in it, and what that adds up to."""

    system: System
    found: Located
    showing: Showing
    verdict: Verdict

    @classmethod
    def of(cls, system: System) -> "Inquiry":
        found = locate(system)
        showing = find_showing(system, found)
        verdict = weigh(list_features(system, found, showing), system.is_symptom)
        return cls(system, found, showing, verdict)

    @property
    def departures(self) -> Departures:
        return self.found.evidence.departures

    @cached_property
    def blame(self) -> Floats:
        """(components,) The sum of each component's signals' shares of the blame."""
        return np.bincount(self.system.component, self.verdict.shares).astype(float)

    @cached_property
    def departed(self) -> Flags:
        """(signals,) Whether each was clearly away from normal, near the incident.

        A signal does not count if it departs only from its regression on one that is itself
        abnormal.
        """
        sizes, partners = by_view(self.showing.ratios), self.departures.partner
        alone = (sizes * (partners < 0)).max(axis=0) >= STANDS_OUT
        partner = partners[sizes.argmax(axis=0), np.arange(len(alone))]
        is_echo = ~alone & (partner >= 0) & alone[partner]
        return np.asarray((self.showing.strength >= STANDS_OUT) & ~is_echo)

    @cached_property
    def changed(self) -> Flags:
        """(signals,) Whether a change of state is a lead only because it came near the onset."""
        matters = self.system.is_listed | (self.verdict.shares > _SELDOM)
        return np.asarray(~self.departed & matters & (self.showing.timeliness > -np.log(_SELDOM)))

    @cached_property
    def stands_out(self) -> Flags:
        """(signals,) Whether each departed from normal, or changed at a suspicious time."""
        return self.departed | self.changed

    def likeness(self, start: int, stop: int) -> float:
        """The cosine between the signals' departures in these rows, and those in the incident."""
        then, now = self._signature(start, stop), self._signature(self.found.start, self.found.stop)
        return float(then @ now / (np.linalg.norm(then) * np.linalg.norm(now) or 1))

    def _signature(self, start: int, stop: int) -> Floats:
        means = self.departures.series[..., start:stop].mean(axis=-1, dtype=float)
        ratios = np.sinh(means) / self.found.evidence.yardstick(stop - start).limits[0, ..., 0]
        return np.asarray(np.sign(ratios) * np.log(np.abs(ratios).clip(1))).ravel()

    def explained_by(self) -> Integers:
        """(components,) The direct cause through which a likelier suspect reaches each, or -1."""
        found, system = np.full(len(self.blame), -1), self.system
        if system.links is None:
            return found
        shows = system.by_component(self.stands_out.astype(float)) > 0
        cause, effect = system.links[:, shows[system.links].all(axis=0)]
        upstream = self.blame.copy()
        while len(rising := np.flatnonzero(upstream[cause] > upstream[effect])):
            rising = rising[np.argsort(upstream[cause[rising]], kind="stable")]
            found[effect[rising]], upstream[effect[rising]] = cause[rising], upstream[cause[rising]]
        return found
