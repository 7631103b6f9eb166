"""The results of `find_critical`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from kingpost.failures.critical.headings import titled
from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    NO_EVIDENCE,
    NOT_TESTED,
    REPEATS_LABEL,
    TOO_FEW,
    VICTIM,
)
from kingpost.failures.hazard.components import GAUGE, PART
from kingpost.failures.outcome import Skill
from kingpost.runtime.result import Result, rows_of
from kingpost.runtime.text import counted, duration, in_words, percent

SET_ASIDE = "set aside"
NO_ORDER = (
    " Separate trials do not show what came first, so an effect of failure would look the same."
)
_RUNNERS_UP, _MOST_DOUBTS = 3, 3
_SKILFUL, _LEAST_R2 = 2, 0.05  # times the base rate; and for an output
_IMPORTANCE = (
    "name birnbaum criticality risk_achievement_worth risk_reduction_worth loss_while_failed"
)


def about_repeats(names: Sequence[str]) -> str:
    return (
        f"Every failure comes with {in_words(names)}. That is either the whole cause or just an "
        "effect or a copy of the label, which only knowledge of the plant can settle. If it is "
        "the cause, call it a part with --role."
    )


def about_stand_ins(stand_ins: Mapping[str, Sequence[str]]) -> str:
    pairs = [
        f"{name} from {in_words(others, 'or')}" for name, others in stand_ins.items() if len(others)
    ]
    return bool(pairs) * (
        f" The log can hardly tell {'; nor '.join(pairs[:_MOST_DOUBTS])}. The likeliest is named."
    )


def about_skill(skill: Skill | None) -> str:
    if not skill or skill.value > (_SKILFUL * skill.base or _LEAST_R2):
        return ""
    return " On rows held out, though, this foretold little more than chance does."


def about_doubt(names: Iterable[str], doubt: str) -> str:
    return f" Check {in_words(names)}: {doubt}."


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ranking(Result):
    """What both methods of `find_critical` give."""

    method: str
    """`default` or `published`."""
    outcome: str
    """The name of the column that was explained."""
    alpha: float
    """The chance of naming anything unrelated; or the paper's α."""
    rows: int
    """Those that were used."""
    components: pd.DataFrame
    """Every input, best first."""

    @property
    def named(self) -> list[str]:
        """The critical components, the one behind most downtime first."""
        return list(self.components.name[self.components.critical])

    def to_frame(self) -> pd.DataFrame:
        return self.components.copy()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PublishedSelection(Ranking):
    """The signals that the method of Lu et al. selects, from `find_critical`."""

    rule: str
    """Which of the paper's three thresholds was used."""
    validation_f1: dict[float, float]
    """The classifier's F1 at each α, if α was chosen."""

    def summary(self) -> str:
        return (
            f"The published method selects {len(self.named)} of "
            f"{counted(self.components.inclusion.count(), 'signal')} by the {self.rule} rule at "
            f"α = {self.alpha:g}{': ' if self.named else ''}{in_words(self.named)}."
        )

    def next_step(self) -> str:
        return "Before you act on it, run it again without --method, which guards against luck."

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.components.head(len(self.named) + _RUNNERS_UP)
        choice = pd.DataFrame(self.validation_f1.items(), columns=["α", "Validation F1"])
        return {
            "Ranking": titled(shown, "name critical inclusion threshold", name="Signal"),
            "Choice of α": choice,
        }


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CriticalComponents(Ranking):
    """A verdict on each component, and how the critical ones fail, from `find_critical`."""

    continuous: bool
    """Whether the outcome is an output, whose episodes are its worst twentieth."""
    episode_count: int
    """The outages, each of which counts as one failure."""
    independent_episodes: int
    """The same, less quick relapses."""
    downtime: float | None
    """As a share of the time. None if failures are moments: shares are then of the failures."""
    time_unit: str
    """Of all lengths of time."""
    threshold: float
    """The strength that some unrelated component reaches in a share α of logs."""
    null_replicates: int
    """Zero, as the p-values come from a formula. In a result of 0.2.0, the shifts behind them."""
    detection_limit: int | None
    """The episodes that a further component must have caused to show. None if all are too few."""
    skill: Skill | None
    """The method's score on rows that it had not seen."""
    groups: pd.DataFrame
    """Components that fail together, with their order where the timestamps tell it."""
    cut_sets: pd.DataFrame
    """The combinations that bring the system down, with their shares of the downtime."""
    episodes: pd.DataFrame
    """Each outage, and the components that explain its start."""
    profiles: pd.DataFrame = field(repr=False)
    """For each component with a verdict: how often it is abnormal at each lag from a start."""
    span: tuple[object, ...] = field(repr=False)
    """The log's first and last time."""
    modes: pd.DataFrame | None = None
    """With several failure modes: the critical components of each, and their leads."""
    clock_lag: int | None = None
    """If nothing is named: the few rows within which victims follow nearly every failure."""
    recorded: bool = False
    """Whether the records name the cause of each stop, so that no verdict rests on a test."""

    @property
    def _has_no_order(self) -> bool:
        return bool(self.provenance.settings.get("independent_rows"))

    @property
    def _stand_ins(self) -> dict[str, Sequence[str]]:
        """Each critical component's stand-ins. A result saved by 0.2.0 has none."""
        named = self.components[self.components.critical]
        return dict(zip(named.name, named.get("stand_ins", ()), strict=False))

    @property
    def _is_harm(self) -> bool:
        return bool(self.reading and self.reading.lower_is_better)

    @property
    def episode_kind(self) -> str:
        """What its episodes are, in a word."""
        return "peak" if self._is_harm else "low-output" if self.continuous else "failure"

    @property
    def _judged(self) -> pd.DataFrame:
        return self.components[self.components.verdict != SET_ASIDE]

    @property
    def _noun(self) -> str:
        return f"{self.episode_kind} episode" if self.continuous else "failure"

    def summary(self) -> str:
        worsen = "raise" if self._is_harm else "lower"
        verb, what = (worsen, self.outcome) if self.continuous else ("bring", "the system down")
        episodes = counted(self.episode_count, self._noun)
        total, named = counted(len(self._judged), "component"), self.named
        if named:
            if self._has_no_order:
                verb, what = "go", f"with {self.outcome if self.continuous else 'failure'}"
            elif not (self._in_role(PART) or self.continuous):
                only_gauges = self._in_role(GAUGE) == named
                verb, what = (
                    ("give", "warning of failure") if only_gauges else ("go", "with failure")
                )
            verb += ("es" if verb == "go" else "s") * (len(named) == 1)
            basis = (
                f"That is what the list itself records of {episodes}."
                if self.recorded
                else f"That rests on {episodes}, with at most a {100 * self.alpha:g}% chance that "
                "any is named by luck."
            )
            return (
                f"{len(named)} of {total} {verb} {what}: {in_words(named)}.{self._costliest()} "
                f"{basis}{NO_ORDER * self._has_no_order}{about_stand_ins(self._stand_ins)}"
                f"{about_skill(self.skill)}{self._gauges()}{self._doubts()}"
            )
        said = f"None of the {total} can be shown to {verb} {what}, on {episodes}."
        if copies := self._having(REPEATS_LABEL):
            return f"{about_repeats(copies)} No other of the {total} stands out, on {episodes}."
        if self.clock_lag:
            said += (
                f" But between them, {in_words(self._having(VICTIM))} follow nearly every failure "
                f"within {counted(self.clock_lag, 'row')}, as causes would if the label's clock "
                f"ran ahead of theirs. If it may, give --tolerance {self.clock_lag}."
            )
        elif self.detection_limit is None:
            said += (
                " That is too few to tell a cause from a coincidence. The readings that differ "
                f"most in that time are those of {in_words(self._judged.name[:3])}. "
                "`kingpost downtime` counts what failures have cost, however few they are."
            )
        return said + self._doubts()

    def next_step(self) -> str:
        if self._having(REPEATS_LABEL) and not self.named:
            return "Settle which it is. If it is a copy or an effect, name it in --ignore."
        if not self.named and self.clock_lag:
            return "Check how the label and the signals get their times."
        if not self.named:
            return (
                "This blames nothing, and clears nothing. Keep logging. Meanwhile, `kingpost "
                "explain` looks into a single failure."
            )
        check = (
            "Check these on the plant, since a cause that was not logged can make its companions "
            "look guilty."
        )
        if self.continuous:
            return check
        if not self._in_role(PART):
            return f"{check} `kingpost risk`, with these options and --within, sets an alarm."
        return f"{check} `kingpost harden`, with these options and --count 3, picks what to fix."

    def _costliest(self) -> str:
        first = next(rows_of(self.components))
        share = getattr(first, "downtime_share", 0)
        if self.continuous or not share > 0:
            return ""
        subject = "It" if len(self.named) == 1 else first.name
        verb = "comes before" if first.name in self._in_role(GAUGE) else "is behind"
        verb = "goes with an excess of" if self._has_no_order else verb
        if self.downtime is None:
            return f" {subject} {verb} {percent(share)} of the failures."
        down = duration(self.episodes.duration.sum(), self._unit(self.time_unit), "hour")
        overlap = (self.cut_sets.components.map(len) > 1).any()
        shared = " Some outages take several at once, so shares overlap." * bool(overlap)
        return f" {subject} {verb} {percent(share)} of the {down} down.{shared}"

    def _in_role(self, role: str) -> list[str]:
        """The critical components with this role. In a result saved by 0.1.0, all are parts."""
        named = self.components[self.components.critical]
        return list(named.name[named.reindex(columns=["role"], fill_value=PART).role == role])

    def _having(self, verdict: str) -> list[str]:
        return list(self.components.name[self.components.verdict == verdict])

    def _gauges(self) -> str:
        if not (gauges := self._in_role(GAUGE)):
            return ""
        if len(gauges) == 1:
            return f" {in_words(gauges)} is a gauge or a warning, and may only show the real cause."
        which = "They" if len(gauges) == len(self.named) else in_words(gauges)
        return f" {which} are gauges or warnings, and may only show the real causes."

    def _doubts(self) -> str:
        parts = self.components.reindex(columns=["name", "critical", "doubt"]).dropna()
        doubts = parts[parts.doubt != TOO_FEW].groupby(["critical", "doubt"], sort=False).name
        return "".join(
            about_doubt(names, str(doubt))
            if critical
            else f" Not tested: {in_words(names)} ({doubt})."
            for (critical, doubt), names in list(doubts)[:_MOST_DOUBTS]
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        parts = self._judged
        related = ~parts.verdict.isin([NO_EVIDENCE, NOT_TESTED])
        rest = parts[~related].sort_values("verdict", ascending=False, kind="stable")
        shown = pd.concat([parts[related], rest.head(_RUNNERS_UP)])
        if self.detection_limit is None:
            shown = shown.sort_index()
        by_aftermath = shown.verdict.isin([VICTIM, BYSTANDER])
        p_values = shown.p_value.mask(by_aftermath, shown[["p_value", "p_value_after"]].min(axis=1))
        shown = shown.assign(p_value=p_values.round(3).clip(lower=0.001))
        if set(shown.get("role", ())) == {PART}:
            shown = shown.drop(columns="role")
        if not any(map(len, self._stand_ins.values())):
            shown = shown.drop(columns="stand_ins", errors="ignore")
        named = parts[parts.critical]
        longest = self.episodes.sort_values("duration", ascending=False, kind="stable")
        show = partial(titled, unit=self._unit(self.time_unit))
        shown = shown.assign(**shown.filter(["lost", "downtime_share"])[shown.critical])
        lasting = self.downtime is not None
        shares = {"downtime_share": "Share of downtime" if lasting else "Share of failures"}
        return {
            "Verdicts": show(
                shown,
                "name lost downtime_share average_loss verdict role risk_when stand_ins",
                lost="Down ({}s)" if lasting else "Failures",
                downtime_share="Share",
            ),
            "What brings the system down": show(
                self.cut_sets, "label downtime_share episodes chance", **shares
            ),
            "Failure modes": show(
                pd.DataFrame() if self.modes is None else self.modes,
                "mode name lead seen_before failures",
            ),
            "Components that fail together": show(self.groups, "name members order", name="Group"),
            "Longest outages": show(
                longest[: 5 if len(named) and lasting else 0], "unit start duration explained_by"
            ),
            "Reliability": show(
                named.dropna(subset=["availability", "failures"], how="all"),
                "name availability failures mtbf mttr",
                failures="Own failures" if self._in_role(PART) else "Times raised",
            ),
            "How sure each verdict is": show(shown, "name verdict p_value stability"),
            "Importance": show(
                named.dropna(subset=named.filter(_IMPORTANCE.split()[1:]).columns, how="all"),
                _IMPORTANCE,
            ),
        }
