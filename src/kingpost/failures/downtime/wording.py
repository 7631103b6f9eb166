"""A downtime account in sentences: its summary, and what to do next."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.failures.downtime.nuisances import LEFT_OPEN
from kingpost.failures.downtime.rates import BETTER, FEWEST, ROSE_EARLY, TOO_FEW, WORSE
from kingpost.runtime.result import Row, format_cell
from kingpost.runtime.text import counted, in_words, rounded

if TYPE_CHECKING:
    from kingpost.failures.downtime.latest import Latest
    from kingpost.failures.downtime.result import DowntimeAccount

_LEADING = 3
_ENOUGH_TO_PLAN = 12  # outages
_OVERLAPPING = 3  # events an outage
SAME = 0.01  # Two counts of hours that differ by less than this share tell the same story.
_SWOLLEN = 0.1  # of the hours: so much from alarms that were left open belongs in the summary


def summary(account: DowntimeAccount) -> str:
    parts = _latest, _whole, _indices, _costliest, _one_event, _growth, _trends
    return " ".join(filter(None, (part(account) for part in parts)))


def next_step(account: DowntimeAccount) -> str:
    first, hours = account.causes.name.iloc[0], account.hours
    merges = account.count > _OVERLAPPING * account.outages
    if merges and hours and np.isclose(account.summed_hours or 0, hours, SAME):
        return "Events follow each other, as states do. Check that --failure marks only stops."
    if _left_open(account):
        return (
            "Check the ends of the events under 'Alarms to look at', and correct any that are "
            f"wrong. If they stand, start with {first}."
        )
    if len(account.causes) == 1 and len(account.units) > 1:
        first = f"{account.units.name.iloc[0]}, the costliest unit"
    elif (latest := account.latest) and latest.value > 0 and latest.leader != first:
        when = period_name(latest.kind, latest.period)
        first += f", the costliest over the whole record. In {when} that was {latest.leader}"
    return f"Start with {first}. {_more(account)}".strip()


def heading(account: DowntimeAccount, measure: str) -> str:
    """What a column of amounts is called, such as "Customer-hours"."""
    hours = f"{account.time_unit}s"
    return {
        "count": "Events",
        "cost": "Cost",
        "hours": f"{hours.capitalize()} down",
        "summed_hours": hours.capitalize(),
        "affected": "Customers" if account.total else str(account.size),
        "affected_hours": "Customer-hours" if account.total else f"{account.size} × {hours}",
        "saidi": "SAIDI (min)",
    }[measure]


def period_name(kind: str, name: str) -> str:
    """A period as people say it, such as "May 2024"."""
    return f"{pd.Timestamp(name):%B %Y}" if kind == "month" else name


def availability(value: float, like: float | None = None) -> str:
    """A share as a percentage, with places enough to show how far it, or `like`, is from 100%."""
    lost = max(100 - 100 * (value if like is None else like), 0) or 1
    return f"{value:z.{int(np.clip(1 - np.floor(np.log10(lost)), 2, 6))}%}"


def moved(value: float, before: float) -> str:
    """Such as "up 40%", or "3.5 times as much"."""
    if (same := np.isclose(value, before)) or before <= 0 or value < 0:
        return "unchanged" if same else "up" if value > before else "down"
    if value >= 2 * before:
        return f"up {rounded(value / before)}-fold"
    return f"{'up' if value > before else 'down'} {abs(value / before - 1):.0%}"


def _amount(account: DowntimeAccount, measure: str, value: float) -> str:
    """Such as "12 hours down", or "a cost of 900"."""
    number = format_cell(value)
    if measure in ("cost", "saidi"):
        return f"a cost of {number}" if measure == "cost" else f"a SAIDI of {number} minutes"
    return f"{number} {_in_a_sentence(account, measure)}"


def _in_a_sentence(account: DowntimeAccount, measure: str) -> str:
    is_users = measure.startswith("affected") and not account.total
    return heading(account, measure) if is_users else heading(account, measure).lower()


class Covered(NamedTuple):
    """The part of a period that the record covers."""

    name: str
    days: float
    is_whole: bool


def compared_periods(account: DowntimeAccount) -> list[Covered]:
    """The latest period, and the one before."""
    assert account.latest is not None
    latest, (first, last) = account.latest, account.span
    periods, day, found = account.periods.set_index(latest.kind), pd.Timedelta(days=1), []
    for key in (latest.period, latest.previous):
        name, start, end = period_name(latest.kind, key), periods.start[key], periods.end[key]
        whole = end - start
        if first >= start + day:
            name, start = f"{name} from {format_time(first)}", first
        if last < end - day:
            name, end = f"{name} up to {format_time(last)}", last
        found.append(Covered(name, (end - start) / day, end - start == whole))
    return found


def _latest(account: DowntimeAccount) -> str:
    """The latest period beside the one before."""
    if (latest := account.latest) is None:
        return ""
    now, before = compared_periods(account)
    row: Row = account.periods.set_index(latest.kind).loc[latest.period]
    if not row["count"] and not latest.value and latest.usual_count >= FEWEST:
        return (
            f"The list has no event in {now.name}, where about {rounded(latest.usual_count)} are"
            " usual. Check that it is complete."
        )
    said = f"{now.name} had {_amount(account, latest.measure, latest.value)}"
    if latest.measure != "count":
        said += f" from {counted(int(row['count']), 'event')}"
    are_whole = now.is_whole and before.is_whole
    change = moved(latest.value, latest.previous_value * (are_whole or now.days / before.days))
    said += f", against {format_cell(latest.previous_value)} in {before.name}: {change}"
    if not are_whole:
        said += " for each day"
    elif len(account.causes) > 1 and latest.cause_change:
        sign = "+" if latest.cause_change > 0 else "−"
        said += f", most of all in {latest.cause} ({sign}{format_cell(abs(latest.cause_change))})"
    if (calm := row.get("saidi_without_major_events")) is not None and calm != row.saidi:
        said += f". It had major event days, without which its SAIDI was {format_cell(calm)}"
    return f"{said}. {_against_usual(account, latest)}"


def _against_usual(account: DowntimeAccount, latest: Latest) -> str:
    if latest.earlier > 1:
        earlier = counted(latest.earlier, latest.kind)
        usual = f"the {rounded(latest.usual, 3)} that the {earlier} before suggest"
    else:
        usual = f"the {latest.kind} before"
    if latest.verdict in (WORSE, BETTER):
        said = f"the {latest.kind} was {latest.verdict} than {usual}, by more than chance."
    elif latest.count_verdict in (WORSE, BETTER):
        side = "more" if latest.count_verdict == WORSE else "fewer"
        count = rounded(latest.usual_count, 3)
        said = f"it had {side} events than the usual {count}, by more than chance."
    elif latest.verdict == TOO_FEW:
        said = "events are too few to tell that from chance."
    else:
        said = f"chance could explain the {latest.kind}'s difference from {usual}."
    return (
        f"Major event days aside, {said}"
        if account.major_event_days
        else said[0].upper() + said[1:]
    )


def _whole(account: DowntimeAccount) -> str:
    span = " from {} to {}".format(*map(format_time, account.span)) if account.span else ""
    fleet = counted(account.unit_count, "unit") if account.unit_count > 1 else "The system"
    cost = "" if account.cost is None else f" They cost {format_cell(account.cost)}."
    if account.rate is not None:
        cost += f" That is {rounded(account.rate, 3)} events per {account.exposure}."
    if account.hours is None or account.availability is None:
        events = f"{counted(account.count, 'event')}{span}"
        said = f"The list has {events}" if account.mtbf is None else f"{fleet} had {events}"
        measure = "summed_hours" if account.size is None else "affected_hours"
        if (amount := getattr(account, measure)) is None:
            return f"{said}, by an exact count.{cost}"
        return f"{said}, which add up to {_amount(account, measure, amount)}.{cost}"
    unit = account.time_unit + "s" * (account.hours != 1)
    now, low, high = (
        availability(float(share or 0), account.availability)
        for share in (account.availability, account.availability_low, account.availability_high)
    )
    said = (
        f"{fleet} lost {format_cell(account.hours)} {unit} in {counted(account.outages, 'outage')}"
        f"{span}, for an availability of {now}; in the long run, expect {low} to {high} (95%"
        f" range).{cost}"
    )
    if doubtful := _left_open(account):
        said += (
            f" But up to {format_cell(min(doubtful, account.hours))} of the {account.time_unit}s"
            " are from events that have no end, and may only have been left open."
        )
    return said


def _indices(account: DowntimeAccount) -> str:
    if account.saidi is None:
        return ""
    said = (
        f"Over that whole time, SAIDI was {format_cell(account.saidi)} minutes, SAIFI"
        f" {format_cell(account.saifi)} and CAIDI {format_cell(account.caidi)} minutes"
    )
    if not (account.major_event_days and (calm := account.without_major_events)):
        return said + ("." if account.major_threshold is None else ", with no major event day.")
    days = counted(len(account.major_event_days), "major event day")
    three = in_words(format_cell(calm[name]) for name in ("saidi", "saifi", "caidi"))
    return f"{said}; without {days}, they were {three}."


def _costliest(account: DowntimeAccount) -> str:
    if len(account.causes) < 2 and not (account.reading and account.reading.events):
        return ""
    measure, top = account.measure, account.causes[:_LEADING]
    amounts = (f"{n:,}" if measure == "count" else format_cell(n) for n in top[measure])
    leading = in_words(f"{name} ({n})" for name, n in zip(top.name, amounts, strict=True))
    if measure in ("count", "cost"):
        return f"The {'commonest' if measure == 'count' else 'costliest'}: {leading}."
    return f"The costliest, in {_in_a_sentence(account, measure).removesuffix(' down')}: {leading}."


def _one_event(account: DowntimeAccount) -> str:
    """Where a leading cause owes its place to a single event, which may be a mistyped one."""
    top = account.causes[:_LEADING]
    if "longest" not in top or account.measure not in ("hours", "summed_hours"):
        return ""
    resting = top[(2 * top.longest > top.summed_hours) & (top["count"] >= FEWEST)]
    return " ".join(
        f"Of {name}'s {count:,} events, one alone lasted {format_cell(longest)}"
        f" {account.time_unit}s, which is more than all the others together."
        for name, count, longest in resting[["name", "count", "longest"]].itertuples(index=False)
    )


def _growth(account: DowntimeAccount) -> str:
    if (growth := account.growth) is None:
        return ""
    if growth.verdict == ROSE_EARLY:
        return (
            "The rate of failures stepped up in the first third of the record, and shows no clear"
            " rise since. If the list was incomplete at first, give a later --from."
        )
    if growth.verdict not in (WORSE, BETTER):
        return "The rate of failures shows no clear trend." if account.by else ""
    low, high = sorted(map(abs, (growth.change_low, growth.change_high)))
    return (
        f"It is getting {growth.verdict}: the rate of failures is now {abs(growth.change):.0%}"
        f" {'higher' if growth.change > 0 else 'lower'} than halfway through the record ({low:.0%}"
        f" to {high:.0%}; Crow–AMSAA β = {growth.beta:.2f})."
    )


def _trends(account: DowntimeAccount) -> str:
    compared = len(account.changes) > 0
    verdicts, said = account.changes.verdict if compared else account.causes.trend, []
    for verdict in (WORSE, BETTER):
        names = list(account.causes.name[verdicts == verdict])
        is_said = len(account.causes) == 1 and account.growth and account.growth.verdict == verdict
        if names and (compared or not is_said):
            lead = f"{verdict.capitalize()} since the change" if compared else f"Getting {verdict}"
            said.append(f"{lead}: {in_words(names)}.")
    return " ".join(said) or "No cause has clearly changed." * compared


def _left_open(account: DowntimeAccount) -> float:
    """The hours of events that may have been left open, if they are enough to matter."""
    odd = account.nuisances
    hours = odd.hours[(odd.problem == LEFT_OPEN) & odd.name.isin(account.causes.name)].sum()
    return float(hours) if account.hours and hours > _SWOLLEN * account.hours else 0


def _more(account: DowntimeAccount) -> str:
    """What else could be asked or said."""
    if not account.span:
        return "If the list says when events happened, give --time, or --on and --off, for trends."
    if account.size:
        return "For SAIDI and SAIFI, give the customers served as --total." * (not account.total)
    if account.hours is None:
        return "If the list says how long events lasted, give --on and --off for hours."
    if account.availability is None:
        return (
            "Events overlap as those of several machines do, so there is no availability. For one,"
            " name the machines with --unit; or give --fleet=1, if all befell one system."
        )
    if account.outages < _ENOUGH_TO_PLAN:
        return "With so few outages, the order of the causes may well change."
    return (
        "`kingpost harden`, with the same columns and --count 3, says what fixing the worst would"
        " save."
    )
