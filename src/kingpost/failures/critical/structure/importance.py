"""Each component's reliability statistics and importance measures, with 95% limits."""

import numpy as np
import pandas as pd

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.verdicts import REPEATS_LABEL, VICTIM, Selection
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.critical.structure.risk_model import DRAWS, RiskModel
from kingpost.failures.reliability import STATISTICS, exact_reliability, reliability


def measure_importance(design: Design, selection: Selection, structure: Structure) -> pd.DataFrame:
    """A row for each component, which is empty if it has no failed state."""
    log, timeline, states = design.log, design.timeline, dict(structure.abnormal)
    parts = structure.parts(design)
    for c in states:
        part = parts[c]
        # A failure that acts after a delay counts as one for as long as it can still act.
        if len(part.failed_codes) == len(part.columns) and not structure.acts_later(c):
            states[c] = part.failed(log.signals)
    model = RiskModel(list(states.values()), design.outcome, design.seed)
    records = [dict.fromkeys(STATISTICS, np.nan) for _ in design.components]
    for c, (part, verdict) in enumerate(zip(parts, selection.verdicts, strict=True)):
        if not part.failed_codes or verdict == REPEATS_LABEL:
            continue
        failed = part.failed(log.signals)
        if not len(rows := np.flatnonzero(failed & log.usable)):
            continue
        (column, code), *others = part.failed_codes.items()
        name, state = log.signals.names[column], str(log.signals.bins[column].values[code])
        if log.exact and not others and (spells := log.exact.spells(name, [state])):
            records[c] |= exact_reliability(spells, timeline, log.exact)
        else:
            blank = np.flatnonzero(part.blank(log.signals) & log.usable & ~failed)
            records[c] |= reliability(rows, blank, timeline)
        effect = model.effect(list(states).index(c)) if c in states else model.difference(rows)
        if verdict == VICTIM:
            effect = effect._replace(failed=effect.usual, sound=effect.usual)
        for name, draws in design.outcome.importance(effect).items():
            low, high = np.sort(draws[1:])[[DRAWS // 40, -1 - DRAWS // 40]]
            records[c] |= {
                name: draws[0],
                f"{name}_low": min(low, draws[0]),
                f"{name}_high": max(high, draws[0]),
            }
    return pd.DataFrame(records)
