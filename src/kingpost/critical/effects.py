"""Tell the effects of failures from their causes, by when they turn abnormal."""

import numpy as np
from scipy.stats import binomtest

from kingpost.critical.contrast import Weights, g_statistic
from kingpost.critical.search import NEEDED, Inquiry, Lead
from kingpost.critical.timeline import Episodes, Flags, Timeline, at_most
from kingpost.critical.views import CHANGE, NOW, RECENT, Condition

_MOST_CELLS = 500_000


def instant_movers(inquiry: Inquiry, alone: list[Lead]) -> dict[int, float]:
    """Those that turn abnormal in the very row in which nearly every failure starts.

    With each, how often it does so harmlessly, for each failure.
    """
    study = inquiry.study
    if not len(study.lookbacks) or study.outcome.dtype != bool:
        return {}
    movers = {}
    for c in (c for c, lead in enumerate(alone) if lead.gain > len(study.anchors)):
        leads = inquiry.leads(c, inquiry.uniform())
        fires = inquiry.holds(
            max(lead for lead in leads if lead.condition.view == CHANGE).condition
        )
        if fires[study.outcome].mean() >= 0.9 and fires[~study.outcome].mean() < 0.05:
            movers[c] = fires[~study.outcome].mean() / study.start_rate
    return movers


def follows(inquiry: Inquiry, timeline: Timeline, episodes: Episodes, condition: Condition) -> bool:
    """Whether it turns abnormal far more often just after failures start than until then."""
    before, after = _turns(inquiry, timeline, episodes, condition)
    return _far_more(after.any(1), before.any(1))


def trails(
    inquiry: Inquiry, timeline: Timeline, episodes: Episodes, condition: Condition, weights: Weights
) -> bool:
    """Whether it is abnormal at some starts only because it follows them within a row.

    Then it turns far more often in the next row, and is in no way unusual a row earlier.
    """
    if not timeline.ordered:
        return False
    before, after = _turns(inquiry, timeline, episodes, condition)
    if not _far_more(after[:, 0], before[:, -1]):
        return False
    earlier = inquiry.holds(condition, timeline.moments(inquiry.study.sample.row - 1))
    missed, feared = weights
    return g_statistic(missed @ earlier, missed.sum(), feared @ earlier, feared.sum()) < NEEDED


def lasting(condition: Condition) -> Condition:
    """The state that a change leads to, or that a lookback remembers."""
    is_a_level = condition.view >= RECENT or (
        condition.view == CHANGE and not condition.side.typical_change
    )
    return condition._replace(view=NOW) if is_a_level else condition


def _turns(
    inquiry: Inquiry, timeline: Timeline, episodes: Episodes, condition: Condition
) -> tuple[Flags, Flags]:
    """(onsets, lags) where it turns abnormal: up to each onset's own row, and after it."""
    span = episodes.aftermath
    lags = np.arange(-span, span + 1)
    onsets = at_most(_MOST_CELLS // len(lags), episodes.onsets, np.random.default_rng(inquiry.seed))
    abnormal = inquiry.holds(lasting(condition), timeline.around(onsets, lags)).reshape(
        -1, len(lags)
    )
    turns = abnormal[:, 1:] & ~abnormal[:, :-1]
    return turns[:, :span], turns[:, span:]


def _far_more(these: Flags | np.bool_, those: Flags | np.bool_) -> bool:
    many, few = int(these.sum()), int(those.sum())
    return many > 2 * few and bool(binomtest(many, many + few, alternative="greater").pvalue < 0.01)
