"""Which components bring the system down."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.bart.selection import Procedure, Rule, select
from kingpost.failures.critical import result_tables as evidence
from kingpost.failures.critical.notes import caveats, detection_limit, set_aside_note
from kingpost.failures.critical.result import (
    SET_ASIDE,
    CriticalComponents,
    PublishedSelection,
    Ranking,
)
from kingpost.failures.critical.skill import held_out_skill
from kingpost.failures.critical.stages import (
    DEFAULT_ALPHA,
    Analysis,
    Question,
    analyse,
    check_size,
    pose,
    read_log,
)
from kingpost.records.log import Log
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import team, together
from kingpost.runtime.result import Provenance


def find_critical(
    data: Any,
    *,
    failure: str | None = None,
    performance: str | None = None,
    failed_when: str | None = None,
    time: str | None = None,
    unit: str | None = None,
    ignore: Sequence[str] = (),
    planned: Any = None,
    components: Mapping[str, str] | str | None = None,
    failed_state: Any = None,
    independent_rows: bool = False,
    method: str = "default",
    alpha: float | None = None,
    rule: Rule = "local",
    seed: int = 0,
    jobs: int | None = None,
) -> Ranking:
    """Rank a log's components, and name those that bring the system down or lower its output.

    By default `alpha` is the chance of naming any unrelated component, 0.05 unless given, and
    rows are in time order unless `independent_rows`. `components` maps signals to components, or
    is a regular expression that finds a component's name in a signal's. `failed_state` is the
    value that a failed component shows.

    `method="published"` is the selection of Lu et al. (2019) by `rule`, which gives no such
    guarantee. It chooses `alpha` as they did unless that is given.
    """
    if method not in ("default", "published"):
        raise InputError(f"--method must be default or published, not {method!r}.")
    if method == "published" and components is not None:
        raise InputError("The published method judges single signals. Leave out --components.")
    if method == "default" and rule != "local":
        raise InputError("--rule goes with --method published.")
    with team(jobs):
        log, settings = read_log(
            data, failure=failure, performance=performance, failed_when=failed_when,
            time=time, unit=unit, ignore=ignore, planned=planned,
        )  # fmt: skip
        settings |= {"method": method, "alpha": alpha}
        if method == "published":
            provenance = Provenance(settings | {"rule": rule}, seed, log.checksum)
            return _published(log, Procedure(rule, alpha), provenance)
        options: dict[str, Any] = {
            "components": components,
            "failed_state": failed_state,
            "independent_rows": independent_rows,
        }
        question = pose(log, **options, alpha=DEFAULT_ALPHA if alpha is None else alpha, seed=seed)
        return _default(question, Provenance(settings | options, seed, log.checksum))


def _default(question: Question, provenance: Provenance) -> CriticalComponents:
    def on_all_rows() -> tuple[Analysis, int | None, pd.DataFrame]:
        analysis = analyse(question)
        limit = detection_limit(analysis)
        return analysis, limit, evidence.component_table(analysis, too_thin=limit is None)

    found, skill = together(on_all_rows, lambda: held_out_skill(question))
    analysis, limit, components = found
    log, timeline, judgement = analysis.log, analysis.timeline, analysis.judgement
    times = evidence.row_times(analysis)
    return CriticalComponents(
        provenance=provenance,
        notes=(*caveats(analysis, limit, skill), *set_aside_note(log.set_aside), *log.notes),
        method="default",
        outcome=log.outcome_name,
        alpha=question.alpha,
        rows=int(log.usable.sum()),
        components=_with_set_aside(components, log, verdict=SET_ASIDE),
        continuous=log.outcome.dtype != bool,
        episode_count=len(analysis.episodes.starts),
        independent_episodes=analysis.episodes.independent,
        downtime=float(analysis.structure.downtime.duration.sum() / timeline.length),
        time_unit=timeline.time_unit,
        threshold=judgement.test.threshold,
        null_replicates=judgement.test.replicates,
        detection_limit=limit,
        skill=skill,
        groups=evidence.group_table(analysis),
        cut_sets=evidence.cut_set_table(analysis),
        episodes=evidence.episode_table(analysis),
        profiles=evidence.profile_table(analysis, components.index),
        span=(times.min(), times.max()),
    )


def _published(log: Log, procedure: Procedure, provenance: Provenance) -> PublishedSelection:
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
        notes=(*notes, *set_aside_note(log.set_aside), *log.notes),
        method="published",
        outcome=log.outcome_name,
        alpha=selection.alpha,
        rows=int(log.usable.sum()),
        components=_with_set_aside(table, log),
        rule=procedure.rule,
        validation_f1=selection.validation_f1,
    )


def _with_set_aside(table: pd.DataFrame, log: Log, **values: str) -> pd.DataFrame:
    if not log.set_aside:
        return table.reset_index(drop=True)
    rest = pd.DataFrame({"name": list(log.set_aside), "critical": False, **values})
    return pd.concat([table, rest], ignore_index=True)
