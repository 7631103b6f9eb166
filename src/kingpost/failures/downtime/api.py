"""What failures have cost, by cause and by unit."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.accounts import Account, Lengths
from kingpost.failures.downtime import rates
from kingpost.failures.downtime.limits import with_limits
from kingpost.failures.downtime.nuisances import find_nuisances
from kingpost.failures.downtime.periods import by_lane
from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.records.history import History, Records, as_history
from kingpost.records.ledger import Ledger
from kingpost.records.part import intervals_of
from kingpost.records.schema import HistoryOptions
from kingpost.records.time.calendar import Time
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance

_RELAPSE = 0.05  # of the mean time between outages: so soon after one, another is the same trouble


@analysis
def measure_downtime(
    data: Records,
    *,
    cost: str | None = None,
    changed: Time | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> DowntimeAccount:
    """Account for a fleet's downtime by cause and by unit, from the exact times of its events.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a list of events or a log with a label.
    cost
        The column of what each event cost.
    changed
        When something was changed, to compare the rates before and after.
    seed, jobs
        As in every analysis. Nothing here is random, so they change nothing.
    **keywords
        What the columns mean, as for `read_history`: `tag`, `on`, `off`, `unit` and the rest.

    Returns
    -------
    DowntimeAccount

    Examples
    --------
    >>> import pandas as pd, kingpost
    >>> stops = pd.DataFrame({"cause": ["seal", "motor"], "start": [10, 12], "end": [14, 20]})
    >>> given = {"tag": "cause", "on": "start", "off": "end", "since": 0, "until": 100}
    >>> kingpost.measure_downtime(stops, **given).availability
    0.9
    """
    has_events = isinstance(data, History) and len(data.ledger.events) > 0
    given = {"cost": cost, "counts_failures": None if has_events else True}
    ledger = as_history(data, given | keywords).ledger
    events, notes = _failures(ledger)
    fleet, windows, lasting = ledger.fleet, ledger.windows, ledger.lasting
    hour = ledger.clock.length("hour") or 1.0
    times, cause, costs = (
        intervals_of(events),
        events.cause.cat.codes.to_numpy(),
        events.cost.to_numpy(),
    )
    observed = np.bincount(windows.unit, windows.lengths, fleet.size) / hour
    lengths = Lengths.of(times, windows, hour)
    by_unit = Account.of_outages(lengths, times.unit, observed)
    exposure = rates.Exposure.of(windows)
    share = exposure.share(times.start)

    causes, periods = _by_kind(events.cause, events, ledger, share, observed)
    if lasting:
        opener = cause[lengths.opens][np.cumsum(lengths.opens) - 1]
        causes["opened_hours"] = np.bincount(opener, lengths.added, len(causes))
        causes["share"] = causes.hours / (by_unit.hours.sum() or np.nan)
    categories = pd.DataFrame()
    if ledger.categories:
        causes["category"] = causes.name.map(ledger.categories)
        kinds = events.cause.map(ledger.categories).astype("category")
        categories = _costliest(_by_kind(kinds, events, ledger, share, observed)[0])
    units = with_limits(
        by_unit, times.unit, lengths if lasting else None, costs, np.ones(fleet.size)
    )
    units.insert(0, "name", fleet.names)
    units = units.assign(
        availability=by_unit.availability if lasting else np.nan, outages=by_unit.count
    )

    everyone = np.zeros(len(events), np.int8)
    dispersion = np.maximum(
        rates.trends(periods.sum(0, keepdims=True))[1],
        rates.unit_dispersion(everyone, times.unit, observed),
    )
    whole = Account.of_outages(lengths, everyone, observed.sum(keepdims=True))
    limits = with_limits(whole, everyone, lengths if lasting else None, costs, dispersion).iloc[0]
    compared = pd.DataFrame()
    if changed is not None:
        if not 0 < (at := float(exposure.share(ledger.clock.moment(changed, "--changed")))) < 1:
            raise InputError("--changed must lie within the time under observation.")
        compared = pd.concat([causes.name, rates.changes(cause, share, len(causes), at)], axis=1)
    causes = _costliest(causes)
    in_hours = {
        "availability": whole.availability.item(),
        "availability_low": float(1 - limits.hours_high / observed.sum()),
        "availability_high": float(1 - limits.hours_low / observed.sum()),
        "hours": whole.hours.item(),
        "summed_hours": float(lengths.whole.sum()),
        "mttr": whole.mttr.item(),
    }
    settings = {"cost": ledger.schema.cost, "changed": None if changed is None else str(changed)}
    separate = _separate_outages(times, windows, whole.mtbf.item() * hour, fleet.size)
    return DowntimeAccount(
        provenance=Provenance(ledger.schema.settings() | settings, seed, ledger.checksum),
        reading=ledger.reading,
        notes=(*notes, *_notes(ledger, events)),
        **{name: own if lasting else None for name, own in in_hours.items()},
        count=len(events),
        outages=whole.count.item(),
        cost=float(limits.cost) if ledger.schema.cost else None,
        mtbf=whole.mtbf.item(),
        unit_count=fleet.size,
        observed=float(observed.sum()),
        span=tuple(ledger.clock.times(ledger.span)),
        time_unit="hour" if ledger.clock.length("hour") else "time unit",
        causes=causes.reset_index(drop=True),
        categories=categories.reset_index(drop=True),
        units=_costliest(units[: len(fleet.keys)]).reset_index(drop=True),
        outliers=rates.outliers(fleet, separate, observed - by_unit.hours),
        changes=compared.loc[causes.index].reset_index(drop=True) if len(compared) else compared,
        nuisances=find_nuisances(ledger),
        timeline=by_lane(
            ledger,
            causes.name,
            cause,
            times.end - lengths.added * hour if lasting else times.start,
            lengths.added if lasting else None,
        ),
    )


def _failures(ledger: Ledger) -> tuple[pd.DataFrame, list[str]]:
    """The events that are failures, and the notes so far."""
    events, notes = ledger.events, list(ledger.notes)
    if not (ledger.reading.is_list or ledger.schema.failure):
        raise InputError(
            "The rows come at a steady rate, as a log's do. Give --failure, the column that says"
            " when the system is down; or --shape=events, if each row is an event."
        )
    if not events.failed.any():
        raise InputError("No failure lies in the time under observation. Check --from and --until.")
    if not events.failed.all():
        notes.append(f"{np.sum(~events.failed):,} event(s) are no failure, and do not count.")
        events = events[events.failed]
        events = events.assign(cause=events.cause.cat.remove_unused_categories())
    return events, notes


def _by_kind(
    kinds: pd.Series, events: pd.DataFrame, ledger: Ledger, share: Floats, observed: Floats
) -> tuple[pd.DataFrame, Floats]:
    """The account and the trend of each kind of event, such as a cause; and its counts by period.

    `share` is the part of the fleet's time in service that had passed at each event's start.
    """
    names, codes = kinds.cat.categories, kinds.cat.codes.to_numpy()
    order = np.argsort(codes, kind="stable")
    kind, times = codes[order], intervals_of(events)[order]
    series = kind.astype(np.int64) * len(observed) + times.unit
    lengths = Lengths.of(times, ledger.windows, ledger.clock.length("hour") or 1.0, series)
    account = Account.of_events(lengths, kind, np.full(len(names), observed.sum()))
    trends, dispersion = rates.trends(periods := rates.by_period(codes, share, len(names)))
    dispersion = np.maximum(dispersion, rates.unit_dispersion(kind, times.unit, observed))
    costs = events.cost.to_numpy()[order]
    table = with_limits(account, kind, lengths if ledger.lasting else None, costs, dispersion)
    summed = account.summed_hours if ledger.lasting else np.nan
    table = table.assign(summed_hours=summed, opened_hours=np.nan, share=np.nan)
    return pd.concat([pd.DataFrame({"name": names}), table, trends], axis=1), periods


def _separate_outages(times: Intervals, windows: Intervals, mtbf: float, units: int) -> Array:
    """Each unit's number of outages that began while it ran. Quick relapses do not count again."""
    outages = times[replace(times, end=times.end + _RELAPSE * mtbf).sweep()[0]]
    seen_running = outages.start > windows.start[windows.meeting(outages, at_the_close=True)[0]]
    return np.bincount(outages.unit[seen_running], minlength=units)


def _costliest(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["hours", "count"], ascending=False, kind="stable")


def _notes(ledger: Ledger, events: pd.DataFrame) -> list[str]:
    tied = (np.diff(events.unit) == 0) & (np.diff(events.start) == 0)
    alike = events[np.r_[tied, False] | np.r_[False, tied]].duplicated().sum()
    cost = ledger.schema.cost
    counts = {
        "event(s) have another's unit, cause and times. They add to counts, not to hours.": alike,
        "event(s) last no time, but count in MTBF and MTTR.": ledger.lasting
        * np.sum(events.start == events.end),
        f"event(s) have a negative {cost!r}, which lowers the totals.": np.sum(events.cost < 0),
        f"event(s) have no {cost!r}, and count as free.": events.cost.isna().sum() if cost else 0,
    }
    notes = [f"{count:,} {what}" for what, count in counts.items() if count]
    if ledger.reading.is_list:
        notes += [
            f"{name} holds readings, which are not used. For codes, give --categorical."
            for name in dict.fromkeys(one.table.name for one in ledger.readings.values())
        ]
    if not ledger.lasting:
        notes.append("The events have no lengths, so there are no hours and no availability.")
    if ledger.reading.held and not ledger.reading.failed_when:
        notes.append("Every status counts as down. Say which do with --failure and --failed-when.")
    return notes
