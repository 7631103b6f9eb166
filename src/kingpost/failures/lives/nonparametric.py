"""The share that have failed by each age, with no law assumed."""

import numpy as np
import pandas as pd

from kingpost.failures.lives.laws import Z
from kingpost.records.views.life_spans import Spans

_MOST_ROUNDS, _SETTLED = 2000, 1e-7


def failed_by_age(spans: Spans) -> pd.DataFrame:
    """Kaplan and Meier's estimate at each `age` of failure: the share `failed`, `low` and `high`.

    The 95% limits are Greenwood's, on the log-log scale. Failures that were found at inspections
    are shared among the ages at which they may have come, until that is self-consistent (Turnbull
    1976). The limits then leave out the doubt about those ages.
    """
    spans = spans[(spans.age > spans.entry) | (spans.entry == 0)]
    found, ages = spans[spans.inspected], np.unique(spans.age[spans.failed])
    exact = np.searchsorted(ages, spans.age[spans.failed & ~spans.inspected])
    exact = np.bincount(exact, minlength=len(ages))
    first, stop = (np.searchsorted(ages, edge, "right") for edge in (found.last_good, found.age))
    certain = Spans(spans.entry, spans.last_good, spans.last_good, spans.failed, spans.count)
    watched = certain.at_risk(ages, spans.count)

    hazard = 1 / np.arange(len(ages) + 1, 1, -1)
    for _ in range(_MOST_ROUNDS):
        lasts = np.r_[1, np.cumprod(1 - hazard.clip(max=1 - 1e-9))]
        inverse = 1 / (lasts[first] - lasts[stop]).clip(1e-300)
        covering, beyond = (
            (np.bincount(first, w, len(lasts)) - np.bincount(stop, w, len(lasts))).cumsum()[:-1]
            for w in (inverse, inverse * lasts[stop])
        )
        failures = exact + covering * -np.diff(lasts)
        at_risk = np.maximum(watched + covering * lasts[:-1] - beyond, failures).clip(1e-12)
        before, hazard = hazard, failures / at_risk
        if abs(hazard - before).max() < _SETTLED:
            break
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        total = -np.log1p(-hazard).cumsum()
        error = np.sqrt(np.cumsum(hazard / (at_risk - failures))) / total
        failed, low, high = (-np.expm1(-total * np.exp(side * error)) for side in (0, -Z, Z))
    return pd.DataFrame({"age": ages, "failed": np.fmax(failed, -np.expm1(-total))}).assign(
        low=low, high=high
    )
