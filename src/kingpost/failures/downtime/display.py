"""A downtime account's tables as people read them: few columns, under plain headings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from kingpost.failures.downtime.indices import LONG_HOURS
from kingpost.failures.downtime.rates import BETTER, ROSE_EARLY, WORSE
from kingpost.failures.downtime.wording import SAME, availability, heading, period_name
from kingpost.runtime.result import rows_of
from kingpost.runtime.text import in_words, significant

if TYPE_CHECKING:
    from kingpost.failures.downtime.result import DowntimeAccount

_UNITS_SHOWN = 10
_INDICES = {"saidi": "SAIDI (min)", "saifi": "SAIFI", "caidi": "CAIDI (min)", "maifi": "MAIFI"}
_PLACES = {"saidi": 2, "saidi_without_major_events": 2, "saifi": 4, "maifi": 4}


def tables(account: DowntimeAccount) -> dict[str, pd.DataFrame]:
    titles, causes = _titles(account), account.causes
    causes = causes.assign(trend=causes.trend.where(causes.trend.isin([WORSE, BETTER, ROSE_EARLY])))
    changes = account.changes.assign(
        limits=[f"{row.low:.2g} to {row.high:.2g}" for row in rows_of(account.changes)]
    )
    units = account.units[: _UNITS_SHOWN if account.unit_count > 1 else 0]
    overall = ", over the whole record" * bool(len(account.periods))
    measure = account.exposure or ("size" if account.total else "running time")
    counted = "Events" if account.mtbf is None else "Separate outages"
    return {
        **dict(_of_groups(account, titles)),
        f"Indices of IEEE 1366{overall}": _indices(account),
        "Major event days, latest first": _shown(
            account.days.query("major")[::-1] if len(account.days) else account.days,
            {"day": "Day", **_INDICES, "threshold": "Threshold (min)"},
        ),
        f"By cause{overall}": _shown(causes, {"name": "Cause", **titles, "trend": "Trend"}),
        "By category": _shown(account.categories, {"name": "Category", **titles}),
        "Since the change": _shown(
            changes,
            {"name": "Cause", "before": "Before", "after": "After", "ratio": "Rate ratio"}
            | {"limits": "95% limits", "verdict": "Verdict"},
        ),
        f"Failing more than their {measure} explains": _shown(
            account.outliers,
            {"attribute": "Kind", "name": "Name", "count": counted} | {"expected": "Expected"},
        ),
        "Costliest units": _shown(
            units.drop(columns=["availability", "outages"], errors="ignore"),
            {"name": "Unit", **titles},
        ),
        "Alarms to look at": _shown(
            account.nuisances,
            {"name": "Cause", "problem": "Problem", "events": "Events"}
            | {"hours": heading(account, "summed_hours")},
        ),
    }


def _titles(account: DowntimeAccount) -> dict[str, str]:
    """The headings of the figures that are worth showing, led by the one that is ranked by."""
    hours = heading(account, "summed_hours")
    if account.total:
        titles = _INDICES | {"saidi_without_major_events": "SAIDI, no major days"}
        titles = {name: titles[name] for name in titles if name != "maifi" or account.maifi}
    elif account.size:
        titles = {name: heading(account, name) for name in ("affected_hours", "affected")}
    else:
        titles = {"summed_hours" if account.mtbf is None else "hours": hours}
    titles = {"cost": "Cost"} | titles | {"count": "Events"}
    if account.mtbf is not None and not account.total:
        titles |= {
            "outages": "Outages",
            "opened_hours": "As first cause",
            "net_hours": "Net of overlaps",
        }
        titles |= {"availability": "Availability", "mtbf": "MTBF"}
    if not account.total:
        titles["mttr"] = "MTTR"
    return titles | {"rate": f"Events per {account.exposure}"}


def _of_groups(
    account: DowntimeAccount, titles: dict[str, str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The periods, latest first; and the other groups, in the latest period if any."""
    groups, keys, when = account.groups, list(account.by), ""
    if len(periods := account.periods):
        kind = str(periods.columns[0])
        yield f"By {kind}, latest first", _shown(periods[::-1], {kind: kind.capitalize(), **titles})
        keys = keys[keys.index(kind) + 1 :]
        latest = account.latest.period if account.latest else periods[kind].iloc[-1]
        groups, when = groups[groups[kind] == latest], f"{period_name(kind, latest)}, "
        if account.latest:
            amount = {account.latest.measure: heading(account, account.latest.measure)}
            names = {"start": "Start", "unit": "Unit", "cause": "Cause", **amount}
            yield f"{when}largest events", _shown(account.largest, names)
    if not keys:
        return
    if account.contributions:
        titles = titles | {name: f"Part of {_INDICES[name]}" for name in ("saidi", "saifi")}
    if len(keys) > 1:
        # Each row's SAIDI may have its own customers, so only plain amounts are added up.
        amounts = {name: heading(account, name) for name in (account.measure, "count")}
        outer = groups.groupby(keys[0], sort=False, as_index=False)[list(amounts)].sum()
        yield (
            f"{when}{'by' if when else 'By'} {keys[0]}",
            _shown(outer, {keys[0]: keys[0], **amounts}),
        )
    if "open_hours" in groups:  # As in the table of causes, hours are those that it was open.
        groups = groups.assign(hours=groups.open_hours, net_hours=groups.hours, availability=None)
    shown = _shown(groups, dict(zip(keys, keys, strict=True)) | titles)
    yield f"{when}{'by' if when else 'By'} {in_words(keys)}", shown


def _indices(account: DowntimeAccount) -> pd.DataFrame:
    if account.saidi is None:
        return pd.DataFrame()
    names = _INDICES | {f"over_{n}_hours": f"Customers out over {n} hours" for n in LONG_HOURS}
    table = pd.DataFrame(
        {"Index": names.values(), "All days": [getattr(account, n) for n in names]}
    )
    if calm := account.without_major_events:
        table["Without major event days"] = [calm[name] for name in names]
    return table


def _shown(table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """These columns under their titles, less those that are empty or repeat another."""
    kept = table[[name for name in titles if name in table and table[name].notna().any()]].copy()
    twins = {"opened_hours": "hours", "net_hours": "hours", "saidi_without_major_events": "saidi"}
    if "outages" in kept and ("open_hours" in table or kept.outages.equals(kept["count"])):
        del kept["outages"]
    for name, twin in twins.items():
        if name in kept and (kept[name] - table[twin]).abs().max() <= SAME * table[twin].max():
            del kept[name]
    for name in {"mtbf", "mttr"} & set(kept.columns):
        kept[name] = kept[name].map(lambda mean: significant(mean, 3), "ignore")
    kept = kept.round(_PLACES)
    if "availability" in kept:
        usual = kept.availability.mean()
        kept["availability"] = kept.availability.map(lambda a: availability(a, usual), "ignore")
    return kept.rename(columns=titles)
