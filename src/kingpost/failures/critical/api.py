"""Which components bring the system down."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from kingpost.bart.selection import Procedure, Rule
from kingpost.failures.critical.design.study import design_study
from kingpost.failures.critical.inference.uncertainty import detection_limit
from kingpost.failures.critical.inference.verdicts import DEFAULT_ALPHA, Selection, judge
from kingpost.failures.critical.notes import caveats, doubts, reading_notes
from kingpost.failures.critical.published import select_as_published
from kingpost.failures.critical.result import (
    SET_ASIDE,
    CriticalComponents,
    Ranking,
)
from kingpost.failures.critical.result_tables import (
    component_table,
    cut_set_table,
    episode_table,
    group_table,
    profile_table,
    with_set_aside,
)
from kingpost.failures.critical.skill import held_out_skill
from kingpost.failures.critical.structure.fault_tree import Structure, find_structure
from kingpost.records.log import as_log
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
        roles = dict(
            failure=failure,
            performance=performance,
            failed_when=failed_when,
            time=time,
            unit=unit,
            ignore=list(ignore),
            planned=planned,
        )
        log, settings = as_log(data, **roles), roles | {"method": method, "alpha": alpha}
        if method == "published":
            return select_as_published(
                log,
                Procedure(rule, alpha),
                Provenance(settings | {"rule": rule}, seed, log.checksum),
            )
        settings |= {
            "components": components,
            "failed_state": failed_state,
            "independent_rows": independent_rows,
        }
        provenance = Provenance(settings, seed, log.checksum)
        level = DEFAULT_ALPHA if alpha is None else alpha
        design = design_study(log, components, failed_state, independent_rows, seed)

        def on_all_rows() -> tuple[Selection, Structure, int | None, pd.DataFrame]:
            selection = judge(design, level)
            structure, limit = find_structure(design, selection), detection_limit(design, selection)
            return selection, structure, limit, component_table(design, selection, structure, limit)

        (selection, structure, limit, ranking), skill = together(
            on_all_rows, partial(held_out_skill, design, level)
        )
    notes = *caveats(design, structure, limit, skill), *doubts(design, selection, structure)
    return CriticalComponents(
        provenance=provenance,
        notes=(*notes, *reading_notes(log)),
        method=method,
        outcome=log.outcome_name,
        alpha=level,
        rows=int(log.usable.sum()),
        components=with_set_aside(ranking, log, verdict=SET_ASIDE),
        continuous=design.outcome.continuous,
        episode_count=len(design.episodes.starts),
        independent_episodes=design.episodes.independent,
        downtime=float(structure.downtime.duration.sum() / design.timeline.length),
        time_unit=design.timeline.time_unit,
        threshold=selection.test.threshold,
        null_replicates=selection.test.replicates,
        detection_limit=limit,
        skill=skill,
        groups=group_table(design, selection),
        cut_sets=cut_set_table(design, selection, structure),
        episodes=episode_table(design, structure),
        profiles=profile_table(design, selection, structure, ranking.index),
        span=(log.times.min(), log.times.max()),
    )
