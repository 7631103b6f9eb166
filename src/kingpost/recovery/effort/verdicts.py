"""Whether the data can tell what each effort does."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student

from kingpost.files.names import listing
from kingpost.recovery.effort.fit import Fit
from kingpost.recovery.effort.law import Law, unexplained
from kingpost.recovery.effort.records import Records

Verdict = Literal["helps", "no clear effect", "hinders", "cannot tell"]

_FEWEST_EVENTS = 5
_FALSE_ALARM = 0.01  # Two-sided, unless the sign is stated.
_OWN_VARIATION = 0.03  # The share of an effort's variance that nothing else may explain.
_WEAKER = 0.8  # An effort that is at best this share of a proven one can be left idle.
_SLIGHT = np.log(1.2)  # A speed-up too small to plan on.


class Finding(NamedTuple):
    verdict: Verdict
    reason: str = ""


def too_little(records: Records, names: list[str]) -> str | None:
    """Why no fit is worth trying, if none is."""
    needed = _FEWEST_EVENTS + len(names) - 1
    if records.events < needed:
        return (
            f"the data holds {records.events} recoveries, and telling effort from luck takes "
            f"{needed} or more. Add events, and name the column that tells them apart in --event."
        )
    fixed = [names[effort] for effort in never_changed(records)]
    return f"{listing(fixed)} never changed during a recovery." if fixed else None


def never_changed(records: Records) -> list[int]:
    """The efforts that had one amount in all recoveries."""
    amounts = [records.covariates[c.curve][c.rows[:-1], : records.efforts] for c in records.found]
    return (
        np.flatnonzero(pd.DataFrame(np.vstack(amounts)).nunique() < 2).tolist() if amounts else []
    )


def judge(fit: Fit, signs: list[int]) -> list[Finding]:
    """A sign is 1 for an effort that cannot hinder, -1 for one that cannot help, 0 if unstated."""
    effects, errors = fit.effects
    levels = np.where(signs, _FALSE_ALARM, _FALSE_ALARM / 2)
    clear = np.abs(effects) > student.isf(levels, fit.freedom) * errors
    if np.any(clear & (effects > 0)):
        # Once one effort clearly helps, the others get a looser test: leaving out a weak effort
        # costs more than funding a useless one.
        clear |= effects > student.isf(levels * 5, fit.freedom) * errors
    at_best = effects + student.isf(0.05, fit.freedom) * errors
    slight = max(_SLIGHT, _WEAKER * np.max(effects * clear))
    findings = []
    for i, sign in enumerate(signs):
        if reason := _entangled(fit.law, i):
            finding = Finding("cannot tell", f"{reason}, so any speed-up shown may not be its own")
        elif clear[i] and effects[i] * sign < 0:
            finding = Finding("cannot tell", "the records contradict the sign that was stated")
        elif clear[i] and effects[i] > 0:
            finding = Finding("helps")
        elif clear[i] and not sign and effects[i] < -_SLIGHT:
            reason = (
                "more of it goes with slower repair, which suggests an unrecorded cause of both"
            )
            finding = Finding("cannot tell", reason)
        elif sign < 0:
            finding = Finding("hinders")
        elif at_best[i] < slight:
            finding = Finding("no clear effect")
        elif effects[i] > student.isf(0.025, fit.freedom) * errors[i]:
            reason = (
                "the events are too few or too noisy: it seems to help at 95% confidence, but a "
                "plan takes 99%"
            )
            finding = Finding("cannot tell", reason)
        else:
            finding = Finding("cannot tell", "the events are too few or too noisy")
        findings.append(finding)
    return findings


def _entangled(law: Law, which: int) -> str:
    """Why an effort's effect is not identifiable, if it is collinear with other columns; or ""."""
    active = law.segments.active
    effort = law.effort[which, active]
    others = np.delete(law.effort, which, axis=0)[:, active]
    size = law.segments.shortfall[0] * active
    situation = np.concatenate([law.confounders, law.course, size[None]])[:, active]
    for features, reason in [
        (np.vstack([others, others**2]), "it always moved in step with another effort"),
        (situation, "it always followed the damage, the time of day or another column"),
        (np.vstack([others, situation]), "it never varied apart from the other columns"),
    ]:
        if unexplained(effort, features).var() < _OWN_VARIATION * effort.var():
            return reason
    return ""
