"""What acts on what, as the user's graph has it."""

import numpy as np
import pandas as pd

from kingpost.failures.explain.lists import beginnings
from kingpost.files.names import finder, listing
from kingpost.files.table import Table
from kingpost.runtime.arrays import Integers
from kingpost.runtime.errors import InputError

Graph = dict[str, list[str]]
"""By component: its direct causes."""


def read_graph(table: Table) -> Graph:
    edges = pd.DataFrame(
        {column: table.text(table.find(column, "--graph")) for column in ("cause", "effect")}
    )
    graph: Graph = {}
    for cause, effect in edges.dropna().drop_duplicates().to_numpy():
        graph.setdefault(cause, [])
        graph.setdefault(effect, []).extend([cause] * (cause != effect))
    return graph


def owners_by_prefix(signals: list[str], names: list[str]) -> list[str]:
    """Each signal's component: the longest of `names` that begins its name, or else itself."""
    node_of = finder(names)
    return [next(filter(None, map(node_of, beginnings([signal]))), signal) for signal in signals]


def among(graph: Graph, components: list[str]) -> Integers:
    """(2, links) The places among these components of each direct cause, and of its effect.

    A part of the graph that has no signal passes its causes on.
    """
    component_of = finder(components)
    if not any(map(component_of, graph)):
        raise InputError(
            f"--graph names none of the log's components, which are {listing(components)}. If "
            "signals belong to components, give --components."
        )
    place, found = {name: number for number, name in enumerate(components)}, []
    for node in graph:
        if not (effect := component_of(node)):
            continue
        waiting, seen = list(graph[node]), {node, *graph[node]}
        for cause in waiting:
            if component := component_of(cause):
                found += [(place[component], place[effect])] * (component != effect)
            else:
                waiting += [one for one in graph[cause] if one not in seen]
                seen.update(graph[cause])
    return np.unique(np.array(found, np.int64).reshape(-1, 2), axis=0).T
