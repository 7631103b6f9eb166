"""What failures have cost, by cause and by unit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kingpost.failures.downtime import rates
from kingpost.failures.downtime.accounts import account
from kingpost.failures.downtime.nuisances import find_nuisances
from kingpost.failures.downtime.periods import by_lane
from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.files.names import as_list
from kingpost.files.table import TableLike
from kingpost.records.calendar import Time
from kingpost.records.events.fleet import read_moment
from kingpost.records.events.history import History, merge_overlaps, read_history
from kingpost.records.events.lists import Roles
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance

_RELAPSE = 0.05  # of the mean time between outages: so soon after one, another is the same trouble


@analysis
def measure_downtime(
    data: TableLike | Sequence[TableLike],
    *,
    tag: str,
    on: str | None = None,
    off: str | None = None,
    time: str | None = None,
    held: bool = False,
    value: str | None = None,
    failed_state: str | float | None = None,
    failure: str | None = None,
    failed_when: str | float | None = None,
    unit: str | None = None,
    cost: str | None = None,
    fleet: int | TableLike | None = None,
    since: Time | None = None,
    until: Time | None = None,
    time_unit: str | None = None,
    where: str | Sequence[str] = (),
    changed: Time | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> DowntimeAccount:
    """Account for a fleet's downtime by cause and by unit, from the exact times of its events.

    Parameters
    ----------
    data
        A table with a row for each event. Several, in a list, are joined on unit and time.
    tag
        The column of each event's cause.
    on, off
        The columns of its start, and of its end or its duration.
    time
        In place of those, the column of the rows' times. Each row is then a moment; or a start or
        an end, if a column has words such as "raised" and "cleared".
    held
        Each row is a status, which holds until its unit's next row.
    value, failed_state
        The column that says whether a row is a start or an end, and what it shows in a start.
    failure, failed_when
        A column, and its values, that mark the events that count; or a cause that alone does.
        Every event counts unless given.
    unit, cost
        The columns of the machine's name, and of what the event cost.
    fleet
        The number of units, or a register with a row for each. Those with events unless given.
    since, until
        When observation began and ended. The span of the records unless given.
    time_unit
        What bare numbers count, such as ``"days"``.
    where
        Conditions on the rows, such as ``"cause!=test"``. A cause or a status that is left out so
        still shows when its unit was observed.
    changed
        When something was changed, to compare the rates before and after.
    seed, jobs
        As in every analysis. Nothing here is random, so they change nothing.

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
    roles = Roles(
        tag=tag,
        on=on,
        off=off,
        time=time,
        held=held,
        value=value,
        failed_state=failed_state,
        unit=unit,
        failure=failure,
        failed_when=failed_when,
        cost=cost,
        time_unit=time_unit,
        where=as_list(where),
    )
    history = read_history(data, roles, fleet, since, until)
    events, hour, notes = history.events, history.hour or 1.0, list(history.notes)
    if not events.failed.all():
        notes.append(f"{np.sum(~events.failed):,} event(s) are no failure, and do not count.")
        events = events[events.failed].assign(
            tag=lambda own: own.tag.cat.remove_unused_categories()
        )
    if not len(events):
        raise InputError("No failure lies in the time under observation. Check --from and --until.")
    place, start, end, costs = (
        events[name].to_numpy() for name in ("unit", "start", "end", "cost")
    )
    cause, observed = (
        events.tag.cat.codes.to_numpy(),
        (history.fleet.ends - history.fleet.begins) / hour,
    )
    opens, added = merge_overlaps(place, start, end)
    hours = added / hour if history.lasting else None
    exposure = rates.Exposure.of(history.fleet)
    share = exposure.share(start)

    causes, periods = _causes(events, share, observed, hour if history.lasting else None)
    if hours is not None:
        opener = cause[opens][np.cumsum(opens) - 1]
        causes["opened_hours"] = np.bincount(opener, hours, len(causes))
        causes["share"] = causes.hours / (hours.sum() or np.nan)
    units = account(place, hours, costs, observed, np.ones(len(observed)))
    units.insert(0, "name", history.fleet.names)
    units["availability"] = 1 - units.hours / np.where(observed > 0, observed, np.nan)
    dispersion = max(
        rates.trends(periods.sum(0, keepdims=True))[1][0],
        rates.unit_dispersion(0 * cause, place, observed)[0],
    )
    whole = account(
        0 * cause, hours, costs, observed.sum(keepdims=True), np.array([dispersion])
    ).iloc[0]
    running = observed - units.hours.fillna(0).to_numpy()
    independent = np.bincount(
        place[_independent(place, start, end, opens, running.sum() * hour)], minlength=len(observed)
    )
    compared = pd.DataFrame()
    if changed is not None:
        at = float(exposure.share(read_moment(changed, history.source, history.clock, "--changed")))
        if not 0 < at < 1:
            raise InputError("--changed must lie within the time under observation.")
        compared = pd.concat([causes.name, rates.changes(cause, share, len(causes), at)], axis=1)
    causes = _costliest(causes)
    up = [float(1 - whole[name] / observed.sum()) for name in ("hours", "hours_high", "hours_low")]
    return DowntimeAccount(
        provenance=Provenance(_settings(fleet, since, until, changed), seed, history.checksum),
        reading=history.reading,
        notes=(*notes, *_notes(history, events, cost)),
        availability=up[0] if history.lasting else None,
        availability_low=up[1] if history.lasting else None,
        availability_high=up[2] if history.lasting else None,
        hours=float(whole.hours) if history.lasting else None,
        count=len(events),
        outages=int(opens.sum()),
        cost=float(whole.cost) if cost else None,
        mtbf=float(running.sum() / opens.sum()),
        mttr=float(whole.hours / opens.sum()) if history.lasting else None,
        unit_count=len(observed),
        observed=float(observed.sum()),
        span=tuple(history.times(history.span)),
        time_unit="hour" if history.hour else "time unit",
        causes=causes.reset_index(drop=True),
        units=_costliest(units[: history.fleet.named]).reset_index(drop=True),
        outliers=rates.outliers(history.fleet, independent, running),
        changes=compared.loc[causes.index].reset_index(drop=True) if len(compared) else compared,
        nuisances=find_nuisances(history),
        timeline=by_lane(
            history, causes.name, cause, end - added if history.lasting else start, hours
        ),
    )


def _causes(
    events: pd.DataFrame, share: Floats, observed: Floats, hour: float | None
) -> tuple[pd.DataFrame, Floats]:
    """The account and the trend of each cause, and its counts by period."""
    names, cause = events.tag.cat.categories, events.tag.cat.codes.to_numpy()
    order = np.argsort(cause, kind="stable")
    own, place = cause[order], events.unit.to_numpy()[order]
    hours = None
    if hour:
        group = own.astype(np.int64) * len(observed) + place
        hours = (
            merge_overlaps(group, events.start.to_numpy()[order], events.end.to_numpy()[order])[1]
            / hour
        )
    trends, dispersion = rates.trends(periods := rates.by_period(cause, share, len(names)))
    dispersion = np.maximum(dispersion, rates.unit_dispersion(own, place, observed))
    table = account(
        own, hours, events.cost.to_numpy()[order], np.full(len(names), observed.sum()), dispersion
    )
    unknown = {"opened_hours": np.nan, "share": np.nan}
    return pd.concat(
        [pd.DataFrame({"name": names}), table.assign(**unknown), trends], axis=1
    ), periods


def _independent(place: Array, start: Floats, end: Floats, opens: Flags, running: float) -> Flags:
    """The events that open an outage, but for quick relapses."""
    return merge_overlaps(place, start, end + _RELAPSE * running / opens.sum())[0]


def _costliest(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["hours", "count"], ascending=False, kind="stable")


def _notes(history: History, events: pd.DataFrame, cost: str | None) -> list[str]:
    tied = (np.diff(events.unit) == 0) & (np.diff(events.start) == 0)
    alike = events[np.r_[tied, False] | np.r_[False, tied]].duplicated().sum()
    counts = {
        "event(s) have another's unit, cause and times. They add to counts, not to hours.": alike,
        "event(s) last no time, but count in MTBF and MTTR.": history.lasting
        * np.sum(events.start == events.end),
        f"event(s) have no {cost!r}, and count as free.": events.cost.isna().sum() if cost else 0,
    }
    notes = [f"{count:,} {what}" for what, count in counts.items() if count]
    notes += [
        f"{own.table.name} holds readings, which are not used. For codes, give --categorical."
        for own in history.readings
    ]
    if not history.lasting:
        notes.append("The events have no lengths, so there are no hours and no availability.")
    if history.reading.held and not history.reading.failed_when:
        notes.append("Every status counts as down. Say which do with --failure and --failed-when.")
    return notes


def _settings(fleet: object, since: object, until: object, changed: object) -> dict[str, object]:
    """The arguments that may be a table or a time, in a form that can be saved."""
    moments = {"since": since, "until": until, "changed": changed}
    plain = {
        name: own if own is None or isinstance(own, int | float) else str(own)
        for name, own in moments.items()
    }
    return plain | {"fleet": fleet if fleet is None or isinstance(fleet, int) else "a register"}
