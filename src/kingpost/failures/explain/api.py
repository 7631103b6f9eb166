"""What is behind one incident."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.explain.departures import as_rates
from kingpost.failures.explain.evidence import STANDS_OUT
from kingpost.failures.explain.findings import describe, usual_range
from kingpost.failures.explain.inquiry import Inquiry, rank_components
from kingpost.failures.explain.links import Graph, owners_by_prefix, read_graph
from kingpost.failures.explain.result import Incident
from kingpost.failures.explain.window import LEAST_NORMAL, Window
from kingpost.failures.hazard.components import find_owners
from kingpost.files.names import as_list, fold, listing
from kingpost.files.sources import Source, open_beside
from kingpost.records.columns.lookups import read_grouping
from kingpost.records.history import Records
from kingpost.records.schema import SignalOptions, read_options
from kingpost.records.time.calendar import Time
from kingpost.records.time.sampling import find_gaps
from kingpost.records.views.traces import read_traces
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance, format_cell

_MOST_EVENTS, _TRACE_POINTS = 200, 2000
_SHORT_NORMAL = 100  # rows
_FAR_OFF = 2  # widths of its normal range


@analysis
def explain_incident(
    data: Records,
    *,
    at: Time,
    until: Time | None = None,
    normal: Records | None = None,
    symptom: str | Sequence[str] = (),
    graph: Source | None = None,
    components: Mapping[str, str] | Source | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[SignalOptions],
) -> Incident:
    """Rank the components that may be behind one incident, against normal running.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a log, that holds the incident.
    at, until
        When it was noticed, and when it was over: times like the log's, or row numbers from 1. Its
        cause may be earlier than `at`. `until` is the last row unless given.
    normal
        A log of normal running, laid out like `data`. Without it, the earlier rows serve.
    symptom
        The signals in which it was noticed. No component is a suspect by those alone.
    graph
        What acts on what: a table with the columns ``cause`` and ``effect``, naming components.
    components
        Judge signals together: a mapping or a table of signals and components, or a regular
        expression whose first group is the component in a signal's name. Without it, a signal
        belongs to the component of the graph that its name begins with.
    seed, jobs
        The seed, which plays no part here, and the number of threads: one a core if None or -1.
    **keywords
        What the columns mean, as for `read_history`: `time`, `tag`, `value`, `unit`, `use`
        and `where`. With several units, each has its own signals, such as "db / cpu".

    Returns
    -------
    Incident

    Examples
    --------
    >>> import kingpost
    >>> made = kingpost.simulate_incident(seed=1)
    >>> result = kingpost.explain_incident(made.data, at=made.truth["at"], graph=made.graph)
    >>> result.unusual, result.suspects.name[0] == made.truth["cause"]
    (True, True)
    """
    if use := as_list(keywords.get("use")):
        keywords["use"] = use + as_list(symptom)
    traces, options = read_traces(data, normal, keywords), read_options(keywords)
    windows, signals = Window.choices(traces, at, until), list(traces.signals)
    links, grouping = (
        None if graph is None else read_graph(open_beside(graph, options)),
        read_grouping(components, options),
    )
    owners = dict(zip(signals, find_owners(signals, grouping), strict=True))
    if links is not None and grouping is None:
        owners = owners_by_prefix(signals, links)
    symptoms = traces.find(symptom, "--symptom")
    if len(symptoms) == len(signals):
        raise InputError("Every signal is a symptom, so none is left to suspect.")
    if any(
        own.normal is not None and len(own.normal) < LEAST_NORMAL for own in traces.signals.values()
    ):
        raise InputError(f"--normal has too few rows: {LEAST_NORMAL} are needed.")
    inquiry = rank_components(traces, windows, owners, links, symptoms)
    window, suspects = inquiry.window, _suspects(inquiry)
    first, noticed, last = traces.clock.times(
        traces.line[[window.start, window.at, window.stop - 1]]
    )
    settings = {"normal": normal is not None, "graph": links, "components": grouping}
    return Incident(
        provenance=Provenance(
            settings | {"at": str(at), "until": until and str(until)}, seed, traces.checksum
        ),
        reading=traces.reading,
        notes=(*_notes(inquiry, links, symptoms), *traces.notes),
        suspects=suspects,
        unusual=inquiry.unusual,
        strength=inquiry.strength,
        threshold=inquiry.threshold,
        events=_events(inquiry, owners, symptoms),
        at=noticed,
        span=(first, last),
        trace=_trace(inquiry, suspects.signal[0]),
    )


def _suspects(inquiry: Inquiry) -> pd.DataFrame:
    names, (shares, explained_by, towards), records = inquiry.components, inquiry.blame, []
    for c in np.argsort(-shares, kind="stable").tolist():
        if (signal := inquiry.leading[c]) is None:
            continue
        path, strength = [c], inquiry.evidence[signal].strength
        while towards[path[-1]] >= 0:
            path.append(towards[path[-1]])
        finding, normally = describe(inquiry, signal)
        records.append(
            {
                "name": names[c],
                "blame": shares[c],
                "signal": signal,
                "finding": finding,
                "normally": normally,
                "since": inquiry.since(signal),
                "until": inquiry.traces.line[inquiry.evidence[signal].rows.stop - 1],
                "strength": strength,
                "stands_out": strength >= STANDS_OUT,
                "explained_by": names[explained_by[c]] if explained_by[c] >= 0 else None,
                "path": tuple(names[own] for own in path) if path[1:] else (),
            }
        )
    table = pd.DataFrame(records)
    return table.assign(
        **{own: inquiry.traces.clock.times(table[own].to_numpy()) for own in ("since", "until")}
    )


def _events(inquiry: Inquiry, owners: Mapping[str, str], symptoms: list[str]) -> pd.DataFrame:
    evidence, traces = inquiry.evidence, inquiry.traces
    strong = [name for name, own in evidence.items() if own.strength >= STANDS_OUT]
    strongest = sorted(strong, key=lambda name: -evidence[name].strength)[:_MOST_EVENTS]
    names = sorted(strongest, key=inquiry.since)
    return pd.DataFrame(
        {
            "signal": pd.Series(names, dtype=object),
            "name": [owners[name] for name in names],
            "since": traces.clock.times([inquiry.since(name) for name in names]),
            "until": traces.clock.times(
                [traces.line[evidence[name].rows.stop - 1] for name in names]
            ),
            "finding": [describe(inquiry, name)[0] for name in names],
            "strength": np.array([evidence[name].strength for name in names], float),
            "symptom": np.isin(names, symptoms),
        }
    )


def _trace(inquiry: Inquiry, signal: str) -> pd.DataFrame:
    trace, window = inquiry.traces.signals[signal], inquiry.window
    rows = np.unique(np.linspace(window.before.start, window.stop - 1, _TRACE_POINTS).astype(int))
    table = pd.DataFrame(
        {"time": inquiry.traces.clock.times(inquiry.traces.line[rows]), "value": trace.log[rows]}
    )
    if trace.states is not None:
        return table.assign(state=table.value.map(dict(enumerate(trace.states))))
    low, high = usual_range(window.normal(trace))
    return table.assign(low=low, high=high)


def _notes(inquiry: Inquiry, graph: Graph | None, symptoms: list[str]) -> Iterator[str]:
    known = set(map(fold, graph or ()))
    if graph is None:
        yield "If you know what acts on what, give --graph: order alone can mistake an effect."
    elif outside := [name for name in inquiry.components if fold(name) not in known]:
        yield f"Not in the graph{', and so ranked lower' if symptoms else ''}: {listing(outside)}."
    yield from _on_the_search(inquiry)
    rows = max(len(inquiry.window.normal(own)) for own in inquiry.traces.signals.values())
    if rows < _SHORT_NORMAL:
        yield (
            f"Normal running has only {rows} rows, so harmless changes may look unusual. "
            "Give a longer --normal."
        )


def _on_the_search(inquiry: Inquiry) -> Iterator[str]:
    """What the search could not have seen: shifts from before it, and gaps in it."""
    window, traces, moved = inquiry.window, inquiry.traces, []
    for name, trace in traces.signals.items():
        before = trace.log[window.before]
        if trace.states is None and trace.normal is not None and np.isfinite(before).any():
            low, high = usual_range(trace.normal)
            if abs(np.nanmedian(before) - (low + high) / 2) > _FAR_OFF * (high - low) > 0:
                moved += [name] * (as_rates(trace.log, trace.normal) is None)
    if moved:
        yield (
            f"Already far from normal before the search, which is not held against them: "
            f"{listing(moved)}. If the fault began so early, give an earlier --at."
        )
    waits = np.diff(traces.line[max(window.start - 1, 0) : window.stop])
    if find_gaps(waits).any():
        last = traces.clock.times([traces.line[max(window.start - 1, 0) + waits.argmax()]])[0]
        yield f"The log has a gap after {format_cell(last)}. Lengths of time count only its rows."
