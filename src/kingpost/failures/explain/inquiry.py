"""From signals' evidence to components' blame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kingpost.failures.explain.blame import Blame, Scores, assign_blame
from kingpost.failures.explain.evidence import (
    Evidence,
    find_threshold,
    is_flagrant,
    score_signal,
    total_strength,
)
from kingpost.failures.explain.links import Graph, among, learn_partners, partners_in
from kingpost.failures.explain.window import Window
from kingpost.files.names import words
from kingpost.records.views.traces import Traces
from kingpost.runtime.parallel import run_here

_UNLIKE = 0.5  # the weight of a signal that measures something else than any symptom does
_AFTERMATH = 0.2  # the least weight of a signal that departs only later
_CLEAR, _CLEARER = 4, 1.5  # a total strength past the threshold, and a factor on that
_STALE = 0.5  # that of one that departed long before
_SLACK = 0.1  # of the rows searched: clocks and thresholds may show a cause so much late


@dataclass(frozen=True, eq=False)
class Inquiry:
    """All that is found of an incident. Components are known by their place."""

    traces: Traces
    window: Window
    evidence: dict[str, Evidence]
    """By signal."""
    threshold: float
    components: list[str]
    leading: list[str | None]
    """By component: its strongest signal that is no symptom."""
    blame: Blame

    @property
    def unusual(self) -> bool:
        return self.strength > self.threshold or any(map(is_flagrant, self.evidence.values()))

    @cached_property
    def strength(self) -> float:
        """Of all signals together, as far as they departed in time for the incident."""
        known = (own for own in self.evidence.values() if own.in_normal is not None)
        return float(
            total_strength(
                np.array([own.strength * _timeliness(own, self.window) for own in known])
            )
        )

    @property
    def clarity(self) -> float:
        return max(self.strength - self.threshold, 0)

    def since(self, signal: str) -> float:
        """When a signal turned abnormal, on the line of times."""
        return _since(self.traces, signal, self.evidence[signal])


def rank_components(
    traces: Traces,
    windows: list[Window],
    owners: Mapping[str, str],
    graph: Graph | None,
    symptoms: list[str],
) -> Inquiry:
    """Search the first window, and keep another only if the incident is far clearer in it.

    The log may go on long after the incident, or its cause may lie long before it was noticed.
    """
    best = _in_window(traces, windows[0], owners, graph, symptoms)
    for window in windows[1:] if best.clarity < _CLEAR else ():
        other = _in_window(traces, window, owners, graph, symptoms)
        best = other if other.clarity > _CLEARER * best.clarity + 1 else best
    return best


def _in_window(
    traces: Traces,
    window: Window,
    owners: Mapping[str, str],
    graph: Graph | None,
    symptoms: list[str],
) -> Inquiry:
    members: dict[str, list[str]] = {}
    for signal, owner in owners.items():
        members.setdefault(owner, []).append(signal)
    components, links = list(members), None
    if graph is None:
        partners = learn_partners(traces, window)
    else:
        graph, place = among(graph, components), {name: k for k, name in enumerate(components)}
        partners = partners_in(graph, traces, owners)
        pairs = [(place[cause], place[effect]) for effect, own in graph.items() for cause in own]
        links = np.array(pairs, np.int64).reshape(-1, 2).T
    found = run_here(
        partial(score_signal, traces, window, partners), list(owners), label="Weighing signals"
    )
    evidence = dict(zip(owners, found, strict=True))
    weighted = {
        name: own.strength * _likeness(name, symptoms, owners) * _timeliness(own, window)
        for name, own in evidence.items()
    }
    strongest = [max(own, key=weighted.__getitem__) for own in members.values()]
    leading = [
        max((name for name in own if name not in symptoms), key=weighted.__getitem__, default=None)
        for own in members.values()
    ]
    since = [_since(traces, name, evidence[name]) for name in strongest]
    scores = Scores(
        np.array([weighted[name] for name in strongest]),
        np.array([weighted[name] if name else 0.0 for name in leading]),
        np.interp(since, traces.line, np.arange(len(traces.line))),
        np.isin(components, [owners[name] for name in symptoms]),
    )
    blame = assign_blame(scores, links, max(_SLACK * (window.stop - window.start), 1))
    return Inquiry(
        traces, window, evidence, find_threshold(found, window), components, leading, blame
    )


def _since(traces: Traces, signal: str, evidence: Evidence) -> float:
    """A long log's record shows a change more exactly than the row that it falls in."""
    row, line, written = evidence.rows.start, traces.line, traces.signals[signal].written
    return float(
        written[row] if written is not None and row and written[row] > line[row - 1] else line[row]
    )


def _timeliness(evidence: Evidence, window: Window) -> float:
    """What begins well after the incident was noticed is its aftermath. What began long before it
    may be left from another.
    """
    wait, length = evidence.rows.start - window.at, window.stop - window.at
    late, early = (
        wait / max(_SLACK * length, 1) - 1,
        -wait / max(length, (window.at - window.start) / 2) - 1,
    )
    return float(max(0.5 ** max(late, 0), _AFTERMATH) * max(0.5 ** max(early, 0), _STALE))


def _likeness(signal: str, symptoms: list[str], owners: Mapping[str, str]) -> float:
    """A latency best explains a latency. A signal's measure is its name less its component's."""
    own, *measures = (words(name.replace(owners[name], "", 1)) for name in (signal, *symptoms))
    shares = [len(own & one) / len(one) for one in measures if one]
    return _UNLIKE + (1 - _UNLIKE) * max(shares) if own and shares else 1.0
