"""What failures have cost: by cause, by unit, by period and by any column."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from kingpost.failures.downtime import indices, rates
from kingpost.failures.downtime.books import Books
from kingpost.failures.downtime.charges import Charges
from kingpost.failures.downtime.columns import read_keys, unit_amounts
from kingpost.failures.downtime.groups import group_table
from kingpost.failures.downtime.growth import fit_growth
from kingpost.failures.downtime.latest import compare_latest
from kingpost.failures.downtime.nuisances import find_nuisances
from kingpost.failures.downtime.periods import Periods, by_lane
from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.files import cells
from kingpost.files.names import as_list, listing
from kingpost.records.history import History, Records, as_history
from kingpost.records.ledger import Ledger
from kingpost.records.schema import HistoryOptions, refuse_options
from kingpost.records.time.calendar import Time
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import together
from kingpost.runtime.result import Provenance

_COINCIDING = 0.1  # of one system's events may begin while it is already down


@analysis
def measure_downtime(
    data: Records,
    *,
    cost: str | None = None,
    by: str | Sequence[str] = (),
    exposure: str | None = None,
    size: str | None = None,
    total: float | str | None = None,
    major_threshold: float | None = None,
    changed: Time | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> DowntimeAccount:
    """Account for a fleet's downtime by cause, unit and period, from the exact times of its events.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a list of events or a log with a label.
    cost
        The column of what each event cost. The ranking then follows it.
    by
        ``"day"``, ``"week"``, ``"month"``, ``"quarter"``, ``"year"``, or a column of the list or
        the register; or several of those, to fill `groups`.
    exposure
        The column of what a unit's failures should grow with, such as its length or running hours.
    size
        The column of each ticket's customers. Without `cost`, the ranking follows customer-hours.
    total
        With `size`, the customers served, for the indices of IEEE 1366: a number, or a column with
        each unit's.
    major_threshold
        The daily SAIDI, in minutes, above which a day is a major event. By the 2.5 beta method
        unless given.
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
    by = list(map(str, as_list(by)))
    is_read = isinstance(data, History) and len(data.ledger.events) > 0
    given = {"cost": cost, "size": size, "itemised": bool(by or exposure or size) or None}
    given |= {} if is_read else {"counts_failures": True, "undated": True}
    ledger = as_history(data, given | keywords).ledger
    events, notes = _failures(ledger)
    charges = _charges(ledger, total, major_threshold, notes)
    amounts = None
    if exposure is not None:
        exposure, amounts = _exposure(exposure, ledger, notes)
    books = Books(ledger, events, charges, amounts)
    plain = total is not None or _is_plain(books)
    ranked_by = _measure(ledger, plain)

    of_causes, of_units = together(
        partial(_of_causes, books, ranked_by),
        partial(_of_units, books, ranked_by, plain, exposure or str(total)),
    )
    answer = of_causes | of_units | _customers(charges)
    if by:
        assert charges is not None
        answer |= _grouped(by, books, charges, plain, ranked_by, notes)
    if ledger.reading.is_tally:
        refuse_options({"--changed": changed}, "Without --time or --on, the events have no times.")
    changes = pd.DataFrame()
    if changed is not None:
        changes = books.changes(changed, _costliest(books.causes, ranked_by).index)
    settings = {"cost": ledger.schema.cost, "changed": None if changed is None else str(changed)}
    return DowntimeAccount(
        provenance=Provenance(ledger.schema.settings() | settings, seed, ledger.checksum),
        reading=ledger.reading,
        notes=(*notes, *_notes(books, plain)),
        **answer,
        ranked_by=ranked_by,
        size=size,
        exposure=exposure,
        changes=changes,
    )


def _of_causes(books: Books, ranked_by: str) -> dict[str, Any]:
    """The result's fields that tell the causes apart."""
    causes = _costliest(books.causes, ranked_by)
    return {
        "causes": causes.reset_index(drop=True),
        "categories": _costliest(books.categories, ranked_by).reset_index(drop=True),
        "nuisances": find_nuisances(books.ledger),
        "timeline": _timeline(books, causes.name, ranked_by),
    }


def _of_units(books: Books, ranked_by: str, plain: bool, exposure: str) -> dict[str, Any]:
    """The result's fields for each unit, and for the whole fleet."""
    ledger, units = books.ledger, _costliest(books.units, ranked_by).reset_index(drop=True)
    found = books.totals(plain) | {
        "units": units.assign(availability=np.nan) if plain else units,
        "outliers": books.outliers(exposure, plain),
    }
    if not ledger.reading.is_tally:
        separate = slice(None) if plain or not ledger.lasting else books.lengths.opens
        found["growth"], found["mcf"] = fit_growth(books.times.start[separate], ledger)
    return found


def _failures(ledger: Ledger) -> tuple[pd.DataFrame, list[str]]:
    """The events that are failures, and the notes so far."""
    events, notes = ledger.events, list(ledger.notes)
    if not (ledger.reading.is_list or ledger.schema.failure):
        raise InputError(
            "The rows come at a steady rate, as a log's do. Give --failure, the column that says"
            " when the system is down; or --shape=events, if each row is an event."
        )
    if ledger.schema.size and not ledger.reading.is_list:
        raise InputError("--size is for a list of tickets. For a log of those out, use `metrics`.")
    if not events.failed.any():
        raise InputError(
            "No failure lies in the time under observation. Check --from and --until. To report on"
            " a month that had none, read from an earlier one, with --by=month."
        )
    if not events.failed.all():
        notes.append(f"{np.sum(~events.failed):,} event(s) are no failure, and do not count.")
        events = events[events.failed]
        events = events.assign(cause=events.cause.cat.remove_unused_categories())
    return events, notes


def _charges(
    ledger: Ledger, total: float | str | None, threshold: float | None, notes: list[str]
) -> Charges | None:
    """What each listed event is charged, if the ledger has them. Appends to `notes`."""
    if isinstance(total, str) and (number := cells.number(total)) is not None:
        total = number
    if not ledger.schema.size:
        refuse_options({"--total": total}, "Without --size, no event has a number of customers.")
    if total is None:
        refuse_options({"--major-threshold": threshold}, "Without --total, there is no SAIDI.")
    elif not (ledger.lasting and ledger.clock.length("minute")):
        raise InputError("SAIDI is in minutes, so --total needs --off, and dates or --time-unit.")
    elif ledger.schema.planned_times:
        raise InputError(
            "SAIDI counts every minute of a ticket, so --total does not go with planned hours. Mark"
            " the planned tickets, as in --planned=type=PM."
        )
    for flag, given in (("--total", total), ("--major-threshold", threshold)):
        if not isinstance(given, str | None) and not 0 < given < inf:
            raise InputError(f"{flag} must be a number above zero.")
    if ledger.entries is None:
        return None
    served = unit_amounts(total, "--total", ledger)[1] if isinstance(total, str) else total
    if isinstance(served, np.ndarray) and np.isnan(served).any():
        lacking = ledger.fleet.names[np.isnan(served)]
        raise InputError(f"--total: {total!r} has no number for {listing(lacking)}. Fill them in.")
    charges = Charges.of(ledger, served, threshold)
    if isinstance(served, np.ndarray) and ledger.schema.fleet is None:
        notes.append(
            f"The customers served are the {charges.total:,.0f} of the units that have tickets. If"
            " others had none, give a register as --fleet."
        )
    if ledger.schema.size:
        sizes = charges.amounts.affected
        if sizes.min() < 0:
            raise InputError(f"--size: {ledger.schema.size!r} has negative numbers. Correct them.")
        if sizes.max() > (charges.total or inf):
            raise InputError(
                f"A ticket has {sizes.max():,.0f} in {ledger.schema.size!r}, which is more than all"
                f" {charges.total:,.0f} customers. Check --total."
            )
    notes += charges.notes
    return charges


def _exposure(name: str, ledger: Ledger, notes: list[str]) -> tuple[str, Floats]:
    """The column's name, and each unit's amount or NaN. Appends to `notes`."""
    name, amounts = unit_amounts(name, "--exposure", ledger)
    if not (known := amounts > 0).all():
        notes.append(
            f"{np.sum(~known):,} unit(s) have no {name!r}, and are left out of the rates and of the"
            " test of units."
        )
    return name, np.where(known, amounts, np.nan)


def _is_plain(books: Books) -> bool:
    """Whether the events are not the stops of known units, so that nothing has an availability.

    So it is with tickets, each of which is for a few of the customers, and with a list that names
    no unit and whose events overlap as those of many machines do.
    """
    ledger, opens = books.ledger, books.lengths.opens
    if ledger.reading.is_tally or not (ledger.reading.is_list and ledger.lasting):
        return ledger.reading.is_tally
    has_units = bool(ledger.reading.units or ledger.schema.fleet)
    during = np.count_nonzero(books.lengths.added < books.lengths.whole)
    overlap = during > 0 and bdtrc(during - 1, len(opens), _COINCIDING) < rates.ALPHA
    return bool((overlap or not has_units) if ledger.schema.size else overlap and not has_units)


def _measure(ledger: Ledger, plain: bool) -> str:
    """The column by which causes, units and groups are ranked."""
    if ledger.schema.cost:
        return "cost"
    if ledger.schema.size:
        return "affected_hours" if ledger.lasting else "affected"
    return "count" if not ledger.lasting else "summed_hours" if plain else "hours"


def _costliest(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    if table.empty:
        return table
    return table.sort_values(
        [*{measure: 0, "hours": 0, "count": 0}], ascending=False, kind="stable"
    )


def _customers(charges: Charges | None) -> dict[str, Any]:
    """The result's fields that come from the tickets' sizes."""
    if charges is None:
        return {}
    whole = charges.whole
    found: dict[str, Any] = {
        name: float(whole[name]) for name in ("affected", "affected_hours") if name in whole
    }
    if charges.total is None:
        return found
    found |= indices.named(whole) | {"total": charges.total}
    if len(days := charges.days) and days.threshold.notna().any():
        found |= {
            "without_major_events": indices.named(whole, calm=True),
            "major_threshold": float(days.threshold.dropna().iloc[-1]),
            "major_event_days": tuple(days.day[days.major].dt.strftime("%Y-%m-%d")),
        }
    return found | {"days": days}


def _grouped(
    by: list[str], books: Books, charges: Charges, plain: bool, ranked_by: str, notes: list[str]
) -> dict[str, Any]:
    """The result's fields that come from `by`. Appends to `notes`."""
    ledger = books.ledger
    kinds, keys = read_keys(by, ledger, charges.entries)
    began, (first, last) = charges.entries.began, ledger.span
    # The instant at which observation ends opens no period, unless an event began just then.
    span = min(first, began.min()), max(last - ledger.clock.dated, began.max())
    table = partial(
        group_table, ledger, charges, plain=plain, ranked_by=ranked_by, exposure=books.exposure
    )
    groups = table(Periods.covering(*span, kinds, ledger.clock), keys)
    found: dict[str, Any] = {
        "by": tuple(groups.columns[: len(kinds) + len(keys)]),
        "groups": groups,
    }
    own_customers = isinstance(charges.served, np.ndarray) and all(key.of_units for key in keys)
    found["contributions"] = bool(charges.total and keys and not own_customers)
    if unknown := [key.name for key in keys if key.partial and not plain]:
        notes.append(
            f"The list does not show which units belong to each {listing(unknown)}, so the groups"
            " have no availability. Give a register with that column as --fleet."
        )
    if not kinds:
        return found
    if books.exposure is not None:
        notes.append("Periods have no rates, since it is not known how the exposure fell in time.")
    periods = Periods.covering(*span, kinds[-1:], ledger.clock)
    measure = "saidi" if charges.total and ranked_by != "cost" else ranked_by
    found["periods"] = table(periods, ())
    if compared := compare_latest(ledger, charges, periods, measure):
        found["latest"], found["largest"] = compared
    return found


def _timeline(books: Books, causes: pd.Series, ranked_by: str) -> pd.DataFrame:
    """What the ranking follows, in equal periods, for the first of these `causes`."""
    ledger, charges, times = books.ledger, books.charges, books.times
    if ledger.reading.is_tally:
        return pd.DataFrame()
    lanes = partial(by_lane, ledger, causes)
    if ranked_by in ("hours", "summed_hours"):
        hours = books.lengths.added if ranked_by == "hours" else books.lengths.whole
        return lanes(books.cause, times.end - hours * books.hour, hours, lasting=True)
    if charges is None:
        costs = books.events.cost.fillna(0).to_numpy() if ranked_by == "cost" else None
        return lanes(books.cause, times.start, costs, lasting=False)
    entries = charges.entries
    cause = books.events.cause.cat.categories.get_indexer(pd.Index(entries.cause))
    return lanes(
        cause, entries.start.to_numpy(), charges.amounts[ranked_by].to_numpy(), lasting=False
    )


def _notes(books: Books, plain: bool) -> list[str]:
    ledger, events, charges = books.ledger, books.events, books.charges
    tied = (np.diff(events.unit) == 0) & (np.diff(events.start) == 0)
    alike = events[np.r_[tied, False] | np.r_[False, tied]].duplicated().sum()
    carried = 0
    if charges is not None:
        assert ledger.entries is not None
        rows = ledger.entries.rows.loc[charges.entries.index]
        carried = np.sum(rows["first"] & (rows.start < charges.entries.began))
        if ledger.schema.size:
            alike = rows.duplicated(["unit", "cause", "start", "end", "affected"]).sum()
    cost = ledger.schema.cost
    counts = {
        "event(s) have another's unit, cause and times. Each is counted.": alike,
        "event(s) were under way at the start. Their count and cost fall in the first period, and"
        " any customers are left out.": carried,
        "event(s) last no time, but count in MTBF and MTTR.": (ledger.lasting and not plain)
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
