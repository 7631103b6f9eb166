"""The results of `find_critical`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    NO_EVIDENCE,
    REPEATS_LABEL,
    VICTIM,
)
from kingpost.failures.outcome import Skill
from kingpost.runtime.result import Result
from kingpost.runtime.text import counted, in_words

SET_ASIDE = "set aside"
_RUNNERS_UP = 3
_EXACT = ("p_value", "availability", "inclusion", "threshold", "average_loss")


def about_repeats(names: Sequence[str]) -> str:
    return (
        f"Every failure comes with {in_words(names)}. That is either the whole cause or just an "
        "effect or a copy of the label, which only knowledge of the plant can settle."
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ranking(Result):
    method: str
    outcome: str
    """The name of the column that was explained."""
    alpha: float
    rows: int
    components: pd.DataFrame
    """Every input, best first."""

    @property
    def named(self) -> list[str]:
        return list(self.components.name[self.components.critical])

    def to_frame(self) -> pd.DataFrame:
        return self.components.copy()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PublishedSelection(Ranking):
    rule: str
    validation_f1: dict[float, float]
    """The classifier's F1 at each α, if α was chosen."""

    def summary(self) -> str:
        return (
            f"The published method selects {len(self.named)} of "
            f"{counted(self.components.inclusion.count(), 'signal')} by the {self.rule} rule at "
            f"α = {self.alpha:g}{': ' if self.named else ''}{in_words(self.named)}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.components.head(len(self.named) + _RUNNERS_UP)
        columns = {
            "name": "Signal",
            "critical": "Selected",
            "inclusion": "Share of splits",
            "threshold": "Threshold",
        }
        choice = pd.DataFrame(self.validation_f1.items(), columns=["α", "Validation F1"])
        return {"Ranking": _show(shown, columns), "Choice of α": choice}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CriticalComponents(Ranking):
    continuous: bool
    """Whether the outcome is an output, whose episodes are its lowest twentieth."""
    episode_count: int
    independent_episodes: int
    downtime: float
    """As a share of the time."""
    time_unit: str
    threshold: float
    """The strength that some unrelated component reaches in a share α of logs."""
    null_replicates: int
    detection_limit: int | None
    """The episodes that a further component must have caused to show. None if all are too few."""
    skill: Skill | None
    groups: pd.DataFrame
    cut_sets: pd.DataFrame
    episodes: pd.DataFrame
    profiles: pd.DataFrame = field(repr=False)
    """For each component with a verdict: how often it is abnormal at each lag from a start."""
    span: tuple[object, object] = field(repr=False)
    """The log's first and last time."""

    @property
    def _judged(self) -> pd.DataFrame:
        return self.components[self.components.verdict != SET_ASIDE]

    def summary(self) -> str:
        verb, what = ("lower", self.outcome) if self.continuous else ("bring", "the system down")
        episodes = counted(
            self.episode_count, "low-output episode" if self.continuous else "failure episode"
        )
        total, named = counted(len(self._judged), "component"), self.named
        if named:
            verb += "s" if len(named) == 1 else ""
            return (
                f"{len(named)} of {total} {verb} {what}: {in_words(named)}. "
                f"That rests on {episodes}, with at most a {100 * self.alpha:g}% chance of naming "
                "a component that is unrelated."
            )
        said = f"None of the {total} can be shown to {verb} {what}, on {episodes}."
        if echoes := list(self._judged.name[self._judged.verdict == REPEATS_LABEL]):
            return f"{about_repeats(echoes)} No other of the {total} stands out, on {episodes}."
        if self.detection_limit is None:
            leaders = self._judged.name[:3]
            said += (
                " That is too few to tell a cause from a coincidence. The readings that differ "
                f"most in that time are those of {in_words(list(leaders))}."
            )
        return said

    def tables(self) -> dict[str, pd.DataFrame]:
        parts = self._judged
        related = parts.verdict != NO_EVIDENCE
        shown = pd.concat([parts[related], parts[~related].head(_RUNNERS_UP)])
        if self.detection_limit is None:
            shown = shown.sort_index()
        by_aftermath = shown.verdict.isin([VICTIM, BYSTANDER])
        p_values = shown.p_value.mask(by_aftermath, shown[["p_value", "p_value_after"]].min(axis=1))
        shown = shown.assign(p_value=p_values.round(3).clip(lower=0.001))
        named = parts[parts.critical]
        verdicts = {
            "name": "Component",
            "verdict": "Verdict",
            "p_value": "Adjusted p",
            "stability": "Stability",
            "risk_when": "Risk rises when",
        }
        importance = {
            "name": "Component",
            "downtime_share": "Downtime share",
            "birnbaum": "Birnbaum",
            "criticality": "Criticality",
            "risk_achievement_worth": "RAW",
            "risk_reduction_worth": "RRW",
            "loss_while_failed": "Loss while failed",
            "average_loss": "Average loss",
        }
        upkeep = {
            "name": "Component",
            "availability": "Availability",
            "failures": "Failures",
            "mtbf": f"MTBF ({self.time_unit}s)",
            "mttr": f"MTTR ({self.time_unit}s)",
        }
        groups = {"name": "Group", "members": "Members", "order": "Order of failure"}
        cuts = {
            "label": "Combination",
            "chance": "Chance of failure",
            "episodes": "Episodes",
            "downtime_share": "Downtime share",
        }
        causes = self.episodes.sort_values("duration", ascending=False, kind="stable").head(5)
        longest = {
            "unit": "Unit",
            "start": "Start",
            "duration": f"Length ({self.time_unit}s)",
            "explained_by": "Explained by",
        }
        return {
            "Verdicts": _show(shown, verdicts),
            "Importance": _show(_with_ranges(named, ["birnbaum", "loss_while_failed"]), importance),
            "Components that fail together": _show(self.groups, groups),
            "What brings the system down": _show(self.cut_sets, cuts),
            "Longest episodes": _show(causes if len(named) else causes[:0], longest),
            "Upkeep": _show(named[named.availability.notna()], upkeep),
        }


def _show(frame: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """The columns that have something to show, under their titles, to the digits that matter."""
    names = [name for name in titles if name in frame and frame[name].notna().any()]
    rounded = {
        name: frame[name].round(2)
        for name in names
        if frame[name].dtype == float and name not in _EXACT
    }
    shown = frame[names].assign(**rounded)
    return shown.rename(columns=titles).reset_index(drop=True)


def _with_ranges(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    def spelled(name: str) -> pd.Series:
        limits = frame[[name, f"{name}_low", f"{name}_high"]].dropna()
        return pd.Series(
            ["{:.2f} ({:.2f} to {:.2f})".format(*row) for row in limits.to_numpy()],
            limits.index,
            object,
        )

    return frame.assign(**{name: spelled(name) for name in names if name in frame})
