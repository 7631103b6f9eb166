"""The commands on failures, and their options."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from kingpost.runtime import source_cache
from kingpost.study.commands.base import Analysis
from kingpost.study.commands.records import (
    LOWER_IS_BETTER,
    FileSource,
    HistorySource,
    Inputs,
    LifeSource,
    SignalSource,
    column,
)
from kingpost.study.options import flag, option, pairs

if TYPE_CHECKING:
    from kingpost.records.reading import Reading
    from kingpost.runtime.result import Result

COMPONENTS = option(
    "Judge signals together: a table of signal and component, or a regular expression that "
    "finds the component in a signal's name, such as '^(.+)_'.",
    "FILE|PATTERN",
)


def _of_history(command: Analysis) -> dict[str, Any]:
    """Those of a command's keywords that say how to read a history."""
    names = {one.name for one in fields(HistorySource)}
    return {name: value for name, value in command.keywords().items() if name in names}


@dataclass(frozen=True, kw_only=True)
class LogAnalysis(Analysis, HistorySource):
    """The options that say how signals make up components, and how to compare them."""

    components: str | None = COMPONENTS
    role: list[str] | None = option(
        "What a component is, where the log would mislead: part, gauge, normal or repair. "
        "Repeatable, with * for any text.",
        "COL=ROLE",
    )
    tolerance: str | None = option(
        "How far the label's clock may run ahead: rows, or as in 5min.", "SPAN"
    )
    independent_rows: bool = flag("--independent-rows", "Rows are separate trials, in no order.")

    def parsed(self) -> dict[str, object]:
        return {"roles": pairs(self.role or [], str, "--role", "pressure=gauge") or None}

    def check(self, sources: list[Any]) -> "Reading | None":
        from kingpost.failures.critical.design import design_study
        from kingpost.records.views.log import as_log

        if getattr(self, "age", None):
            return super().check(sources)
        log = as_log(sources, **_of_history(self))
        return design_study(log, None, False, 0, None, None).log.reading


@dataclass(frozen=True, kw_only=True)
class Downtime(Analysis, HistorySource):
    """Account for a fleet's downtime by cause, unit and month, from its lists of events.

    Example: kingpost downtime stops.csv --tag cause --on start --off end --unit pump --by month
    """

    function = "measure_downtime"

    cost: str | None = column("What each event cost. The ranking then follows it.")
    size: str | None = column("Each ticket's customers, to rank by customer-hours.")
    total: str | None = column("With --size: customers served, for SAIDI.", shown="N|COL")
    exposure: str | None = column("What a unit's failures grow with, such as its km.")
    by: list[str] | None = option(
        "day, week, month, quarter, year, or any column. Repeatable.", "WHAT"
    )
    major_threshold: float | None = option(
        "The daily SAIDI of a major event. By the 2.5 beta method unless given.", "MINUTES"
    )
    changed: str | None = option("Compare the rates before and after this time.", "TIME")


@dataclass(frozen=True, kw_only=True)
class Critical(LifeSource, LogAnalysis):
    """Find the components that bring the system down.

    Example: kingpost critical log.csv --failure failure --time time
    """

    function = "find_critical"

    performance: str | None = column("A continuous output, in place of --failure.")
    lower_is_better: bool | None = LOWER_IS_BETTER
    alpha: float | None = option(
        "The chance of naming any unrelated component, 0.05 unless given. For the published "
        "method, its α, chosen as in the paper unless given."
    )
    method: str = option("default, or published (Lu et al. 2019).", default="default")
    rule: str = option("For the published method: local, global-max or global-se.", default="local")

    def parsed(self) -> dict[str, object]:
        return super().parsed() | {"rule": self.rule.lower()}


@dataclass(frozen=True, kw_only=True)
class Harden(LogAnalysis):
    """Choose the components whose hardening avoids the most downtime.

    Example: kingpost harden log.csv --failure failure --time time --count 2
    """

    function = "choose_hardening"

    count: int | None = option("How many components to harden.")
    costs: str | None = option("A table of component and cost.", "FILE")
    budget: float | None = option("What may be spent, with --costs.")
    fewer_failures: float | None = option(
        "A hardened component fails this much less often, instead of never.", "PERCENT"
    )
    shorter_repairs: float | None = option("Its repairs take this much less time.", "PERCENT")
    cost: str | None = option(
        "Save money: what each outage costs, or a column of that.", "AMOUNT|COL"
    )
    hour_cost: float | None = option("Save money: what an hour down costs.", "AMOUNT")
    alpha: float = option("The chance of taking any unrelated one for critical.", default=0.05)


@dataclass(frozen=True, kw_only=True)
class Explain(Analysis, Inputs, SignalSource):
    """Rank the components that may be behind one incident.

    Example: kingpost explain log.csv --time time --at '2024-01-01 14:02' --symptom latency
    """

    function = "explain_incident"

    at: str | None = option("About when it began: a time like the log's, or a row number.", "TIME")
    until: str | None = option("When it was over. The last row unless given.", "TIME")
    since: str | None = option(
        "Read from this time; or as in 'the last 6h'.", "TIME", name="--from"
    )
    step: str | None = option("From point to point of --promql. 1min unless given.", "SPAN")
    normal: str | None = option("A log of normal running. Otherwise the earlier rows.", "FILE")
    symptom: list[str] | None = column("A signal in which it was noticed. Repeatable.")
    graph: str | None = option("What acts on what: a table of cause and effect.", "FILE")
    components: str | None = COMPONENTS
    changes: str | None = option("Deploys or work: a table of times and components.", "FILE")
    past: str | None = option("Earlier incidents: a table of start, end and cause.", "FILE")

    def check(self, sources: list[Any]) -> "Reading | None":
        from kingpost.failures.explain.intake import take_in

        names = "at", "until", "normal", "graph", "components", "changes", "past"
        arguments = {name: getattr(self, name) for name in names}
        keywords = {
            k: v for k, v in self.keywords().items() if k not in (*names, "symptom", "seed")
        }
        return take_in(
            sources, **arguments, symptom=self.symptom or (), keywords=keywords
        ).traces.reading


@dataclass(frozen=True, kw_only=True)
class Risk(Analysis, LifeSource, HistorySource):
    """Say which units are likely to fail soon, and how long each has left.

    Example: kingpost risk log.csv --failure failure --time time --unit unit --within 3d
    """

    function = "estimate_risk"

    within: str | None = option("The span: as in 36h or 3d, or a number.", "SPAN")
    now: str | None = option("The units to score. Otherwise the log's running ones.", "FILE")
    save: str | None = option("Save the result here. As FILE, it scores --now at once.", "FILE")
    false_alarms: float | None = option("At most so many for each unit and month.", "N")
    miss_cost: float | None = option("What a failure without warning costs.", "AMOUNT")
    visit_cost: float | None = option("What answering an alarm costs.", "AMOUNT")

    def check(self, sources: list[Any]) -> "Reading | None":
        from kingpost.failures.risk.api import check_records

        if self.age or not self.within:
            return super().check(sources)
        return check_records(sources, self.within, _of_history(self)).reading

    def answer(self, sources: list[object], jobs: int | None) -> "Result":
        result = super().answer(sources, jobs)
        if self.save:
            result.save(source_cache.located(self.save))
        return result


@dataclass(frozen=True, kw_only=True)
class Lives(Analysis, Inputs, LifeSource, FileSource):
    """Say how long items last, when to replace them, and how many spares to stock.

    Example: kingpost lives seals.csv --age hours --failure failed --within 500
    """

    function = "fit_lives"

    planned_cost: float | None = option("What a planned replacement costs.", "AMOUNT")
    failure_cost: float | None = option("What one after a failure costs, in all.", "AMOUNT")
    within: str | None = option("The span to stock for: an age, or as in 90d.", "SPAN")
    failure: str | None = column("The column that tells failures from survivors.")
    failed_when: str | None = column("A failure in it: F, 2,3 or '!=OK'.", shown="TEST")
    on: str | None = column("In place of --age: the date at which each life began.")
    off: str | None = column("The date at which it ended; blank if it goes on.")
    unit: list[str] | None = column("What names each item or position.", shown="COL,...")
    time: str | None = column("With --unit: the time of each replacement.")
    tag: list[str] | None = column("What names each failure's mode.", shown="COL,...")
    since: str | None = column("When the records of failures began.", shown="TIME", name="--from")
    until: str | None = column("When the survivors were last seen.", shown="TIME")
    time_unit: str | None = column("What the ages count: s, min, h, days.", shown="UNIT")
