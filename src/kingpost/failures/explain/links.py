"""What acts on what: as the user's graph has it, or as far as normal running shows it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kingpost.failures.explain.window import Window
from kingpost.files.names import finder, listing
from kingpost.files.table import Table
from kingpost.records.views.traces import Traces
from kingpost.runtime.errors import InputError

Graph = dict[str, list[str]]
"""By component: its direct causes."""

_MOST_PARTNERS, _MOST_STATES = 4, 12
_IN_STEP, _FEWEST_CHANGES = 0.9, 6  # The correlation of a command and its response; and on what.
_DELAYS = 1, 2, 4, 8  # rows
_MOST_SWITCHES, _MOST_PRODUCTS = 500, 2_000_000_000  # These bound the time.


def read_graph(table: Table) -> Graph:
    edges = pd.DataFrame(
        {own: table.text(table.find(own, "--graph")) for own in ("cause", "effect")}
    )
    graph: Graph = {}
    for cause, effect in edges.dropna().drop_duplicates().to_numpy():
        graph.setdefault(cause, [])
        graph.setdefault(effect, []).extend([cause] * (cause != effect))
    return graph


def owners_by_prefix(signals: list[str], graph: Graph) -> dict[str, str]:
    """Each signal's component: the graph's longest name that its own begins with, or itself."""
    node_of, owners = finder(graph), {}
    for signal in signals:
        ends = [end for end, sign in enumerate(signal) if not sign.isalnum()]
        begins = (node_of(signal[:end]) for end in reversed([*ends, len(signal)]))
        owners[signal] = next(filter(None, begins), signal)
    return owners


def among(graph: Graph, components: list[str]) -> Graph:
    """The graph of these components alone. One that has no signal passes its causes on."""
    component_of = finder(components)
    if not any(map(component_of, graph)):
        raise InputError(
            f"--graph names none of the log's components, which are {listing(components)}. If "
            "signals belong to components, give --components."
        )
    found: Graph = {name: [] for name in components}
    for node in graph:
        if not (effect := component_of(node)):
            continue
        waiting, seen = list(graph[node]), {node, *graph[node]}
        for cause in waiting:
            if own := component_of(cause):
                found[effect] += [own] * (own != effect)
            else:
                waiting += [one for one in graph[cause] if one not in seen]
                seen.update(graph[cause])
    return found


def partners_in(graph: Graph, traces: Traces, owners: Mapping[str, str]) -> dict[str, list[str]]:
    """For each signal of a few states: some such signals of its component's direct causes."""
    states: dict[str, list[str]] = {}
    for name, trace in traces.signals.items():
        if 1 < len(trace.states or ()) <= _MOST_STATES:
            states.setdefault(owners[name], []).append(name)
    return {
        name: [one for cause in graph[owner] for one in states.get(cause, ())][:_MOST_PARTNERS]
        for owner, names in states.items()
        for name in names
    }


def learn_partners(traces: Traces, window: Window) -> dict[str, list[str]]:
    """For each switch: those that it follows closely in normal running, as a valve its command."""
    normal = {
        name: window.normal(own)
        for name, own in traces.signals.items()
        if len(own.states or ()) == 2 and (own.normal is not None) == traces.has_normal
    }
    frame = pd.DataFrame(normal).ffill().bfill()
    changes = frame.diff().abs().sum()
    frame = frame[changes[changes >= _FEWEST_CHANGES].nlargest(_MOST_SWITCHES).index]
    if frame.shape[1] < 2:
        return {}
    x = frame[-(_MOST_PRODUCTS // frame.shape[1] ** 2) :].to_numpy(np.float32)
    x = (x - x.mean(0)) / x.std(0).clip(1e-6)
    # Each one's correlation with each other one's past, at the delay that fits best.
    alike = np.max([abs(x[lag:].T @ x[:-lag]) / len(x[lag:]) for lag in _DELAYS if lag < len(x)], 0)
    follows = (alike >= _IN_STEP) & (alike > alike.T)
    return {
        name: [frame.columns[k] for k in np.argsort(-alike[j]) if follows[j, k]][:_MOST_PARTNERS]
        for j, name in enumerate(frame.columns)
    }
