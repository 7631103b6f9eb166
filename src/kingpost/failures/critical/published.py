"""The selection of Lu et al. (2019): BART's inclusion proportions against a shuffled label."""

import numpy as np
import pandas as pd

from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.bart.selection import Procedure, select
from kingpost.failures.critical.design import check_size
from kingpost.failures.critical.notes import reading_notes
from kingpost.failures.critical.result import PublishedSelection
from kingpost.failures.critical.result_tables import with_set_aside
from kingpost.records.views.log import Log
from kingpost.runtime.result import Provenance


def select_as_published(
    log: Log, procedure: Procedure, provenance: Provenance
) -> PublishedSelection:
    check_size(log)
    codes = log.signals.codes if log.usable.all() else log.signals.codes[:, log.usable]
    model = Model(Inputs.of(codes, log.signals.bins), log.outcome[log.usable], Settings())
    selection = select(model, procedure, np.random.SeedSequence(provenance.seed))
    inclusion = selection.inclusion
    table = pd.DataFrame(
        {
            "name": log.signals.names,
            "critical": inclusion.selected(procedure.rule, selection.alpha),
            "inclusion": inclusion.proportions,
            "inclusion_low": inclusion.replicates.min(0),
            "inclusion_high": inclusion.replicates.max(0),
            "threshold": inclusion.thresholds(procedure.rule, selection.alpha),
        }
    ).sort_values(["critical", "inclusion"], ascending=False, kind="stable")
    notes = [
        "This method often selects signals that have nothing to do with failures, the more so in a "
        "log in time order. The default method guards against that."
    ]
    if selection.validation_f1:
        notes.append("α was chosen as in the paper, so the selection rests on half of the rows.")
    return PublishedSelection(
        provenance=provenance,
        reading=log.reading,
        notes=(*notes, *reading_notes(log)),
        method="published",
        outcome=log.outcome_name,
        alpha=selection.alpha,
        rows=int(log.usable.sum()),
        components=with_set_aside(table, log),
        rule=procedure.rule,
        validation_f1=selection.validation_f1,
    )
