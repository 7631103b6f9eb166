"""From a log to verdicts and structure: the part that `critical` and `harden` share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kingpost.failures.critical.design.cases import design_study
from kingpost.failures.critical.design.spectra import Spectra, find_spectra
from kingpost.failures.critical.inference.leakage import Readings, compare_readings
from kingpost.failures.critical.inference.selection import Inquiry
from kingpost.failures.critical.inference.verdicts import Judgement, judge
from kingpost.failures.critical.structure.system import Structure, find_structure
from kingpost.failures.exposures.components import Component, list_components
from kingpost.failures.exposures.features import Side, list_sides
from kingpost.failures.timeline import Episodes, Timeline
from kingpost.records.log import Log, as_log
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here

DEFAULT_ALPHA = 0.05
LEAST_ALPHA = 0.001
_LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked of a log, and all that is known of it before its failures are looked at."""

    log: Log
    timeline: Timeline
    components: list[Component]
    sides: tuple[tuple[Side, ...], ...]
    spectra: Spectra | None
    alpha: float
    seed: int

    def inquiry(self, timeline: Timeline, rng: np.random.Generator) -> Inquiry | None:
        """Into the usable rows of `timeline`. None if they hold nothing to compare."""
        study = design_study(self.log, timeline, self.spectra, rng)
        return Inquiry(self.log.signals, self.sides, study, self.seed) if study else None


@dataclass(frozen=True, eq=False)
class Analysis:
    log: Log
    timeline: Timeline
    episodes: Episodes
    components: list[Component]
    inquiry: Inquiry
    readings: Readings
    judgement: Judgement
    structure: Structure

    def names(self, components: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.components[c].name for c in components)


def read_log(data: Any, **roles: Any) -> tuple[Log, dict[str, Any]]:
    """The log, and its columns' roles as a result records them."""
    planned = roles["planned"]
    recorded = planned if planned is None or isinstance(planned, str) else "a table of intervals"
    return as_log(data, **roles), roles | {"ignore": list(roles["ignore"]), "planned": recorded}


def check_size(log: Log) -> None:
    if (rows := int(log.usable.sum())) < _LEAST_ROWS:
        raise InputError(
            f"The log has too few rows: {rows}, where at least {_LEAST_ROWS} are needed."
        )


def pose(
    log: Log,
    *,
    components: Mapping[str, str] | str | None,
    failed_state: str | None,
    independent_rows: bool,
    alpha: float,
    seed: int,
) -> Question:
    check_size(log)
    if not LEAST_ALPHA <= alpha <= 0.5:
        raise InputError(f"--alpha must lie between {LEAST_ALPHA} and 0.5, not {alpha}.")
    parts = list_components(log, components, failed_state)
    timeline = Timeline.of(log, ordered=not independent_rows)

    def sides_of(part: Component) -> tuple[Side, ...]:
        return tuple(side for j in part.columns for side in list_sides(log.signals, j, timeline))

    sides = tuple(run_here(sides_of, parts, label="Preparing signals"))
    return Question(log, timeline, parts, sides, find_spectra(log.signals, timeline), alpha, seed)


def analyse(question: Question) -> Analysis:
    log, timeline = question.log, question.timeline
    if (inquiry := question.inquiry(timeline, np.random.default_rng(question.seed))) is None:
        raise InputError(
            "No failure is seen to start: each is already under way when the log, or a stretch of "
            "it, begins. Use a longer log or, if the rows are separate trials, --independent-rows."
        )
    episodes = Episodes.of(log.outcome, timeline)
    readings = compare_readings(inquiry, log, timeline, episodes.down)
    judgement = judge(inquiry, timeline, episodes, readings.echoes, question.alpha)
    structure = find_structure(inquiry, judgement, timeline, episodes)
    return Analysis(
        log, timeline, episodes, question.components, inquiry, readings, judgement, structure
    )
