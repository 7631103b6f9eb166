"""From signals' evidence to components' blame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from kingpost.failures.explain.blame import Blame, Standing, assign_blame
from kingpost.failures.explain.evidence import Evidence, total_departure, weigh
from kingpost.failures.explain.links import Graph, among, learn_partners, partners_in
from kingpost.failures.explain.window import Window
from kingpost.files.names import words
from kingpost.records.traces import Traces
from kingpost.runtime.parallel import run_here

_UNLIKE = 0.5  # the weight of a signal that measures something else than any symptom does
_AFTERMATH = 0.2  # the least weight of a signal that departs only later
_SLACK = 0.1  # of the rows searched: clocks and thresholds may show a cause so much late


@dataclass(frozen=True, eq=False)
class Inquiry:
    """All that is found of an incident. Components are known by their place."""

    traces: Traces
    window: Window
    evidence: dict[str, Evidence]
    """By signal."""
    strength: float
    """Of all signals together."""
    threshold: float
    components: list[str]
    leading: list[str | None]
    """By component: its strongest signal that is no symptom."""
    blame: Blame

    def since(self, signal: str) -> float:
        """When a signal turned abnormal, on the line of times."""
        return _since(self.traces, signal, self.evidence[signal])


def inquire(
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
        partial(weigh, traces, window, partners), list(owners), label="Weighing signals"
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
    standing = Standing(
        np.array([weighted[name] for name in strongest]),
        np.array([weighted[name] if name else 0.0 for name in leading]),
        np.interp(since, traces.line, np.arange(len(traces.line))),
        np.isin(components, [owners[name] for name in symptoms]),
    )
    blame = assign_blame(standing, links, max(_SLACK * (window.stop - window.start), 1))
    return Inquiry(traces, window, evidence, *total_departure(found), components, leading, blame)


def _since(traces: Traces, signal: str, evidence: Evidence) -> float:
    """A long log's record shows a change more exactly than the row that it falls in."""
    row, line, written = evidence.rows.start, traces.line, traces.signals[signal].written
    return float(
        written[row] if written is not None and row and written[row] > line[row - 1] else line[row]
    )


def _timeliness(evidence: Evidence, window: Window) -> float:
    """What begins well after the incident was noticed is its aftermath."""
    late = (evidence.rows.start - window.at) / max(_SLACK * (window.stop - window.at), 1) - 1
    return float(max(0.5 ** max(late, 0), _AFTERMATH))


def _likeness(signal: str, symptoms: list[str], owners: Mapping[str, str]) -> float:
    """A latency best explains a latency. A signal's measure is its name less its component's."""
    own, *measures = (words(name.replace(owners[name], "", 1)) for name in (signal, *symptoms))
    shares = [len(own & one) / len(one) for one in measures if one]
    return _UNLIKE + (1 - _UNLIKE) * max(shares) if own and shares else 1.0
