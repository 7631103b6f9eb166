"""The columns of a result's tables as people see them: titled and rounded."""

import pandas as pd

from kingpost.runtime.text import percent

_TITLES = {  # where they are not the columns' own names
    "name": "Component",
    "critical": "Selected",
    "inclusion": "Share of splits",
    "p_value": "Adjusted p",
    "risk_when": "Risk rises when",
    "risk_achievement_worth": "RAW",
    "risk_reduction_worth": "RRW",
    "mtbf": "MTBF ({}s)",
    "mttr": "MTTR ({}s)",
    "order": "Order of failure",
    "label": "Combination",
    "chance": "Chance of failure",
    "duration": "Length ({}s)",
    "stand_ins": "Hard to tell from",
    "lead": "Lead ({}s)",
    "seen_before": "Seen before",
    "stability": "Same in rechecks",
}
_WITH_RANGE = "birnbaum", "loss_while_failed"
_SHARES = "downtime_share", "chance", "stability"
_EXACT = ("p_value", "availability", "inclusion", "threshold", "average_loss")


def titled(frame: pd.DataFrame, columns: str, unit: str = "", **titles: str) -> pd.DataFrame:
    """The non-empty `columns`, a blank-separated list, with display titles and rounded values."""
    shown = {}
    for name in columns.split():
        if name not in frame or (column := frame[name]).isna().all():
            continue
        if name in _WITH_RANGE:
            limits = frame[[name, f"{name}_low", f"{name}_high"]].dropna()
            column = limits.apply(lambda row: "{:z.2f} ({:z.2f} to {:z.2f})".format(*row), axis=1)
        elif name == "lost":
            column = column.round(0 if column.max() >= 100 else 1)
        elif name in _SHARES:
            column = column.map(percent, na_action="ignore")
        elif column.dtype == float and name not in _EXACT:
            column = column.round(2)
        shown[(_TITLES | titles).get(name, name.replace("_", " ").capitalize()).format(unit)] = (
            column
        )
    return pd.DataFrame(shown, frame.index).reset_index(drop=True)
