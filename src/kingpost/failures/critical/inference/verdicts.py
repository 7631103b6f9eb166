"""The `Selection`: a verdict on each component, with the evidence for it."""

from dataclasses import dataclass, field, replace
from math import nan

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.evidence import Evidence
from kingpost.failures.critical.inference.groups import Group
from kingpost.failures.hazard.features import Condition
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

CRITICAL, VICTIM, BYSTANDER, STAND_IN = "critical", "victim", "bystander", "stand-in"
REPEATS_LABEL, NO_EVIDENCE, NOT_TESTED = "repeats the label", "no evidence", "not tested"
DEFAULT_ALPHA = 0.05
TOO_FEW = "there are too few episodes for any cause to stand out"
_ALPHAS = 0.001, 0.5


@dataclass(frozen=True, eq=False)
class Selection:
    """Each component's verdict, with the evidence for it."""

    alpha: float
    verdicts: list[str]
    """By component."""
    evidence: list[Evidence]
    """By component: its likelihood-ratio test if it is in the model, else its marginal test."""
    gains: Floats
    """By component: what it adds to the other critical ones, on the scale of χ²."""
    conditions: dict[int, list[Condition]]
    """For each critical component, the strongest first: when it counts as abnormal."""
    groups: list[Group]
    """Of critical components."""
    stand_ins: dict[int, list[int]]
    """For each critical component: those that would explain its failures about as well."""
    roles: dict[int, str]
    """Of the attributes, the repairs and the normal states."""
    doubts: dict[int, str]
    """Why a component was not tested or, if it is critical, what else would look the same."""
    unexplained: Floats
    """(cases,) The chance that no component brought each failure."""
    divergence: Floats
    """By component: how differently it reads while the system is down."""
    aftermath: list[Evidence] | None = None
    """By component: the test that it is abnormal in the rows just after failures start."""
    modes: dict[str, tuple[Design, "Selection"]] = field(default_factory=dict)
    """The study of each failure mode on its own."""

    def having(self, *verdicts: str) -> list[int]:
        return [c for c, verdict in enumerate(self.verdicts) if verdict in verdicts]

    def for_want_of_episodes(self) -> "Selection":
        """A copy for a log with too few episodes, in which "no evidence" becomes "not tested"."""
        return replace(
            self,
            evidence=[
                test._replace(margin=nan) if verdict == NO_EVIDENCE else test
                for verdict, test in zip(self.verdicts, self.evidence, strict=True)
            ],
            verdicts=[
                NOT_TESTED if verdict == NO_EVIDENCE else verdict for verdict in self.verdicts
            ],
            doubts=dict.fromkeys(self.having(NO_EVIDENCE), TOO_FEW) | self.doubts,
        )


def check_alpha(alpha: float) -> float:
    if not _ALPHAS[0] <= alpha <= _ALPHAS[1]:
        raise InputError(f"--alpha must lie between {_ALPHAS[0]} and {_ALPHAS[1]}, not {alpha}.")
    return alpha
