"""What each logged column is to the model: an attribute, a meter, a signal, or of no use."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import Service, Trace
from kingpost.failures.risk.signals import is_reading
from kingpost.failures.risk.sources import typed
from kingpost.records.columns.inputs import aside_notes, cell_notes, why_not_an_input
from kingpost.records.columns.rows import Rows
from kingpost.records.ledger import Ledger
from kingpost.runtime.arrays import Array, Flags
from kingpost.runtime.parallel import run_here

_ATTRIBUTE, _METER, _SIGNAL = _KINDS = "attribute", "meter", "signal"
_RISES, _RESETS = 0.2, 0.05  # A meter rises in so many of its rows, and seldom falls beside that.
_EARLY, _KNOWN_EARLY = 0.02, 0.9  # of a unit's time; and of the units that have a value


def surveyed(service: Service, ledger: Ledger) -> tuple[Service, list[str]]:
    """The service with its columns sorted out, and notes on those that were set aside."""
    names = list(service.signals)
    found = run_here(partial(_kind_of, service, ledger), names, label="Reading signals")
    kinds = {name: kind for name, (kind, _) in zip(names, found, strict=True)}
    aside = {name: kind for name, kind in kinds.items() if kind not in _KINDS}
    units = np.arange(len(service.names))
    for name, column in ledger.fleet.attributes.items():
        why = why_not_an_input(str(name), column, Rows(units, units, [], None, []))
        aside |= {str(name): why} if why and name in service.attributes else {}
    service = with_attributes(service, [name for name in names if kinds[name] == _ATTRIBUTE])
    service = replace(
        service,
        attributes=service.attributes.drop(columns=list(aside), errors="ignore"),
        signals={name: read for name, read in service.signals.items() if name not in aside},
        meters=tuple(name for name in names if kinds[name] == _METER),
    )
    notes = [note for _, some in found for note in some]
    return service, [*aside_notes(aside | dict(ledger.set_aside)), *notes]


def with_attributes(service: Service, names: list[str]) -> Service:
    """With some signals, which never change within a unit, as attributes."""

    def first(trace: Trace) -> pd.Series:
        assert trace.values is not None
        units, rows = np.unique(trace.moments.unit, return_index=True)
        return trace.values.take(rows).set_axis(units)

    firsts = {name: first(service.signals[name]()) for name in names}
    attributes = service.attributes.join(typed(pd.DataFrame(firsts, service.attributes.index)))
    signals = {name: read for name, read in service.signals.items() if name not in names}
    return replace(service, attributes=attributes, signals=signals)


def _kind_of(service: Service, ledger: Ledger, name: str) -> tuple[str, list[str]]:
    """One of the kinds, or else why it is set aside; and notes on its cells."""
    if name not in ledger.readings:
        return _SIGNAL, []
    signal, trace = ledger.readings[name], service.signals[name]()
    cells, (unit, _), values = signal.table.read(name, rare_words=True), *trace
    assert values is not None
    numbers = values.to_numpy(float) if values.dtype.kind in "biuf" else pd.factorize(values)[0]
    steps = np.diff(numbers)[np.diff(unit) == 0]
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    counts = rises > _RISES * len(steps) and falls <= _RESETS * rises
    is_meter = counts and is_reading(values) and numbers.min() >= 0
    # A meter may rise as evenly as a row number does, but starts elsewhere on each unit.
    reason = why_not_an_input(name, cells.values, signal.rows)
    if reason and not (is_meter and _starts_apart(numbers, unit)):
        return reason, []
    # What is written down only later, as the cost of a repair is, was not known from the start.
    fixed = not steps.any() and _is_early(service, trace).mean() >= _KNOWN_EARLY
    return _METER if is_meter else _ATTRIBUTE if fixed else _SIGNAL, cell_notes({name: cells})


def _is_early(service: Service, trace: Trace) -> Flags:
    """For each unit that has a value: whether its first came as it began to be watched."""
    units, rows = np.unique(trace.moments.unit, return_index=True)
    windows = service.windows
    began = np.append(windows.start, np.inf)[np.searchsorted(windows.unit, units)]
    return np.asarray(
        trace.moments.time[rows] <= began + _EARLY * abs(service.last_seen[units] - began)
    )


def _starts_apart(values: Array, unit: Array) -> bool:
    """Whether units start at different values, and those do not simply number the file's rows."""
    firsts = values[np.unique(unit, return_index=True)[1]]
    return bool(np.ptp(firsts) > 0 and np.ptp(values) != len(values) - 1)
