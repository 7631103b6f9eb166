"""Which components bring the system down."""

from collections.abc import Mapping
from typing import Literal, Unpack, overload

from kingpost.bart.selection import Procedure, Rule
from kingpost.failures.critical.design import Design, design_study
from kingpost.failures.critical.examination import examine
from kingpost.failures.critical.inference.recorded import most_stops
from kingpost.failures.critical.inference.timing import find_clock_lag
from kingpost.failures.critical.inference.uncertainty import detection_limit
from kingpost.failures.critical.inference.verdicts import DEFAULT_ALPHA, VICTIM, check_alpha
from kingpost.failures.critical.lives.analysis import analyse_lives
from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.critical.notes import caveats, doubts, reading_notes
from kingpost.failures.critical.published import select_as_published
from kingpost.failures.critical.result import (
    SET_ASIDE,
    CriticalComponents,
    PublishedSelection,
)
from kingpost.failures.critical.result_tables import (
    component_table,
    cut_set_table,
    episode_table,
    group_table,
    mode_table,
    profile_table,
    threshold_of,
    with_minor,
    with_set_aside,
)
from kingpost.failures.hazard.components import read_roles
from kingpost.failures.lives.modes import without_mode_columns
from kingpost.files.sources import Source
from kingpost.records.columns.lookups import read_grouping
from kingpost.records.history import Records, sources_of
from kingpost.records.schema import HistoryOptions, read_options, refuse_options
from kingpost.records.views.life_questions import ask_about_outcomes
from kingpost.records.views.life_spans import LifeColumns
from kingpost.records.views.lives import read_lives
from kingpost.records.views.log import as_log
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance


@overload
def find_critical(
    data: Records,
    *,
    performance: str | None = None,
    lower_is_better: bool | None = None,
    components: Mapping[str, str] | Source | None = None,
    roles: Mapping[str, str] | None = None,
    tolerance: str | float | None = None,
    independent_rows: bool = False,
    method: Literal["default"] = "default",
    alpha: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> CriticalComponents: ...
@overload
def find_critical(
    data: Records,
    *,
    performance: str | None = None,
    lower_is_better: bool | None = None,
    method: Literal["published"],
    alpha: float | None = None,
    rule: Rule = "local",
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> PublishedSelection: ...
@overload
def find_critical(
    data: Records,
    *,
    age: str,
    entry: str | None = None,
    last_good: str | None = None,
    quantity: str | None = None,
    roles: Mapping[str, str] | None = None,
    alpha: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> Lifetimes: ...
@analysis
def find_critical(
    data: Records,
    *,
    performance: str | None = None,
    lower_is_better: bool | None = None,
    components: Mapping[str, str] | Source | None = None,
    roles: Mapping[str, str] | None = None,
    tolerance: str | float | None = None,
    independent_rows: bool = False,
    age: str | None = None,
    entry: str | None = None,
    last_good: str | None = None,
    quantity: str | None = None,
    method: Literal["default", "published"] = "default",
    alpha: float | None = None,
    rule: Rule = "local",
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> CriticalComponents | PublishedSelection | Lifetimes:
    """Rank a log's components, and name those that bring the system down or lower its output.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a log of signals or a list of events.
    components
        Judge signals together: a mapping or a table of signals and components, or a regular
        expression whose first group is the component in a signal's name.
    roles
        What some components are, where the log would mislead: ``"part"``, ``"gauge"``,
        ``"normal"`` for a running state, or ``"repair"``. In a name, ``*`` is any text.
    tolerance
        How far the label's clock may run ahead of the signals': rows, or a span such as ``"5min"``.
    independent_rows
        The rows are separate trials. Otherwise they are in time order, even without `time`.
    age
        The column of ages, if each row is one life that failed or was last seen at that age. It may
        hold the dates at which lives ended, with `on`; or those of replacements, with `unit`.
    entry, last_good, quantity
        With `age`, the columns of the age at which a life came under observation, of that at which
        it was last seen sound, and of how many like items a row stands for.
    performance
        In place of `failure`: the column of a continuous output.
    lower_is_better
        True as for customers out. If None, more is better unless the data put that in doubt.
    method
        ``"published"`` is the selection of Lu et al. (2019), which often names unrelated signals.
    alpha
        The chance of naming any unrelated component: 0.05 unless given. For the published method
        it is the paper's α, and is chosen as in the paper unless given.
    rule
        For the published method: ``"local"``, ``"global-max"`` or ``"global-se"``.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        What the columns mean, as for `read_history`: `failure`, `time`, `unit`, `tag` and the rest.

    Returns
    -------
    CriticalComponents, PublishedSelection or Lifetimes
        By `method`, and `age`.

    Examples
    --------
    >>> import kingpost
    >>> log = kingpost.simulate_plant("delayed", components=30).data
    >>> result = kingpost.find_critical(log, failure="failure", time="time")
    >>> sorted(result.named)
    ['C1', 'C2', 'C3', 'C4', 'C5', 'C6']
    """
    if method not in ("default", "published"):
        raise InputError(f"--method must be default or published, not {method!r}.")
    settings = {"--components": components, "--role": roles or None, "--tolerance": tolerance}
    if method == "published":
        refuse_options(
            settings | {"--age": age}, "The published method judges single signals as they are."
        )
    if method == "default" and rule != "local":
        raise InputError("--rule goes with --method=published.")
    LifeColumns(age, entry, last_good, quantity).check()
    if age is not None:
        sources, schema = sources_of(data, keywords)
        others = {"--role": None, "--performance": performance, "--tag": schema.tag or None}
        refuse_options(settings | others, "With --age, each row is one life.")
        declared = tuple(read_roles(roles, [name for one in sources for name in one.columns]))
        lives = read_lives(sources, LifeColumns(age, entry, last_good, quantity), schema, declared)
        inputs = {name: column for name, column in lives.inputs.items() if name not in declared}
        ask_about_outcomes(lives.spans, inputs, "call it a part with --role")
        level = check_alpha(DEFAULT_ALPHA if alpha is None else alpha)
        lives = without_mode_columns(lives, [*declared, *schema.use])
        return analyse_lives(lives, level, Provenance(schema.settings(), seed, lives.checksum))
    log = as_log(
        data,
        performance=performance,
        lower_is_better=lower_is_better,
        independent_rows=independent_rows or None,
        spread=method == "default" and tolerance is None,
        most_stops=most_stops(components, roles) if method == "default" else None,
        **keywords,
    )
    grouping = read_grouping(components, read_options(keywords))
    provenance = Provenance(log.settings | {"components": grouping}, seed, log.checksum)
    if method == "published":
        return select_as_published(log, Procedure(rule, alpha), provenance)
    level = check_alpha(DEFAULT_ALPHA if alpha is None else alpha)
    design = design_study(log, grouping, independent_rows, seed, roles, tolerance)
    return _answer(design, level, provenance)


def _answer(design: Design, alpha: float, provenance: Provenance) -> CriticalComponents:
    log, (selection, structure, skill) = design.log, examine(design, alpha)
    limit = detection_limit(design, selection)
    after = selection.aftermath if not structure.elements else None
    victims = [
        after[c].split.condition
        for c in selection.having(VICTIM)
        if after and c not in selection.roles
    ]
    if limit is None:
        selection = selection.for_want_of_episodes()
    ranking = component_table(design, selection, structure, limit)
    episodes = episode_table(design, structure)
    if "downtime_share" in ranking:
        whole = episodes.duration.sum() if log.lasting else len(episodes)
        ranking["lost"] = ranking.downtime_share * whole
    notes = *caveats(design, selection, structure, limit), *doubts(design, selection, structure)
    return CriticalComponents(
        provenance=provenance,
        reading=log.reading,
        notes=(*notes, *reading_notes(log)),
        method="default",
        outcome=log.outcome_name,
        alpha=alpha,
        rows=int(log.usable.sum()),
        components=with_set_aside(with_minor(ranking, design), log, verdict=SET_ASIDE),
        continuous=design.outcome.continuous,
        episode_count=len(episodes),
        independent_episodes=design.episodes.independent,
        downtime=float(structure.downtime.duration.sum() / design.timeline.length)
        if log.lasting
        else None,
        time_unit=design.timeline.time_unit,
        threshold=threshold_of(design, selection),
        null_replicates=0,
        detection_limit=limit,
        skill=skill,
        groups=group_table(design, selection),
        cut_sets=cut_set_table(design, selection, structure),
        episodes=episodes,
        profiles=profile_table(design, selection, structure, ranking.index),
        span=tuple(log.clock.times([log.windows.start.min(), log.windows.end.max()])),
        modes=mode_table(selection),
        clock_lag=find_clock_lag(design, victims),
        recorded=bool(design.stops),
    )
