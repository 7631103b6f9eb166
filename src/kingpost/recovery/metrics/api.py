"""Find every event in a table of curves, and measure it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from math import inf, nan
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from kingpost.curves.launch import from_launch
from kingpost.curves.scale import Scale
from kingpost.curves.survey import survey
from kingpost.curves.system import add_up
from kingpost.curves.timescale import Timescale, format_time
from kingpost.files.names import listing
from kingpost.files.sources import Source
from kingpost.records.curves import Curve, as_curves
from kingpost.records.schema import CurveOptions
from kingpost.records.time.calendar import Step
from kingpost.recovery.metrics.result import Resilience, WithinLimits
from kingpost.recovery.metrics.tables import Tables
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance


@analysis
def measure_resilience(
    data: Source,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    total: float | str | None = None,
    baseline: float | str | None = None,
    lower_is_better: bool | None = None,
    bounds: tuple[float, float] | None = None,
    min_depth: float | None = None,
    held: bool | None = None,
    keep_cycles: bool = False,
    system: bool = False,
    window: float | None = None,
    max_depth: float | None = None,
    max_time: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[CurveOptions],
) -> Resilience:
    """Date the events in each curve, and give their depth, loss, pace and resilience indices.

    Parameters
    ----------
    data
        A file, a pandas or Polars frame, or a table from `tables`, with a row for each time.
    performance, time, event
        The columns of the values, of their times, and of the names that tell curves apart.
    ignore
        Numeric columns that are not to be covariates: one name or several.
    total
        Customers served: a number, or a column.
    baseline
        Normal performance: a number, or a column for one that moves. Estimated unless given.
    lower_is_better
        True as for customers out. If None, more is better unless the data put that in doubt.
    bounds
        The least and the most that performance can be.
    min_depth
        Shallower dips are not events. Estimated from the noise unless given.
    held
        Each value holds until the next row, as up or down does. If False, rows are joined by
        lines. If None they are too, unless they are so uneven that it matters.
    keep_cycles
        Leave daily, weekly and yearly cycles in, so that a closed day counts as a loss.
    system
        Measure the curves' total, as regions of one system, in place of each. A number for
        `total` is then the system's.
    window
        Zobel's T*, in the result's `time_unit`. The record's length unless given.
    max_depth, max_time
        Give the chance that an event stays within these limits (Chang and Shinozuka).
    seed, jobs
        As in every analysis. Nothing here is random or slow, so they change nothing.
    **keywords
        `where`, `use`, `gaps`; the table `covariates`; `on`, `off`, `until`, `step` and `time_unit`
        for tickets whose size is `performance`; and those of `tables.open_table`, such as `sheet`.

    Returns
    -------
    Resilience

    Examples
    --------
    >>> import kingpost
    >>> storms = kingpost.simulate_recoveries(events=3).data
    >>> columns = {"performance": "performance", "time": "date", "event": "event"}
    >>> len(kingpost.measure_resilience(storms, **columns, baseline=1).events)
    3
    """
    sizes = {"min_depth": min_depth, "window": window, "max_depth": max_depth, "max_time": max_time}
    for name, size in sizes.items():
        if size is not None and not 0 <= size < inf:
            raise InputError(f"--{name.replace('_', '-')} must be a number, zero or more.")
    curves = as_curves(
        data,
        performance,
        time,
        event,
        ignore,
        total,
        baseline,
        lower_is_better,
        bounds,
        held=held,
        summed=system,
        with_covariates=False,
        even_rows=False,
        **keywords,
    )
    scale = Scale.of(curves, baseline, bounds)
    usable = [curve for curve in curves.curves if np.isfinite(curve.performance).sum() >= 2]
    if not usable:
        raise InputError(
            f"No curve has two values of {curves.performance_name!r}. "
            "Check --performance and --event."
        )
    too_short = [curve.event for curve in curves.curves if curve not in usable]
    harm = scale.upside_down(usable)
    usable = [curve for curve in usable if curve not in harm]
    held, remarks = bool(curves.reading.held), list[str]()
    if system:
        summed, scale, remarks = _added_up(usable, scale, held)
        usable = [summed if isinstance(total, str) else replace(summed, total=total)]
    whole = scale.whole(usable)
    clock = Timescale.of(Step.infer(*(curve.time for curve in usable)))
    surveyor = partial(
        survey,
        scale=scale,
        clock=clock,
        whole=whole,
        min_depth=min_depth,
        held=held,
        keep_cycles=keep_cycles,
        cut_at_gaps=not curves.from_tickets and keywords.get("gaps") != "bridged",
        pool_counts=True,
    )
    launched = [from_launch(curve, surveyor) for curve in usable]
    surveys = [one for one, _ in launched]
    tickets = {}
    if curves.tickets is not None:
        tickets = dict(iter(curves.tickets.groupby("event")))
        tickets = {surveys[0].name: curves.tickets} if system else tickets
    tables = [Tables(one, window, held, early, tickets.get(one.name)) for one, early in launched]
    firsts = np.cumsum([1, *(len(one.events) for one in surveys[:-1])])
    numbered = list(zip(tables, firsts.tolist(), strict=True))
    events = _stack([s.event_table(first) for s, first in numbered])
    notes = remarks + _notes(tables)
    if too_short:
        notes.append(f"Left out, with fewer than two values: {listing(too_short)}.")
    if harm:
        notes.append(
            f"Left out, as less seems to be better: {listing(curve.event for curve in harm)}. "
            "Measure apart, with --where and --lower-is-better."
        )
    return Resilience(
        provenance=Provenance(asdict(scale) | {"held": held}, seed, curves.checksum),
        reading=curves.reading,
        notes=(*curves.notes, *notes),
        performance=curves.performance_name,
        time_unit=clock.unit,
        lower_is_better=scale.lower_is_better,
        events=events,
        shocks=_stack([s.shock_table(first) for s, first in numbered]),
        stages=_stack([s.stage_table(first) for s, first in numbered]),
        curves=pd.DataFrame([s.whole_record() for s in tables]),
        within_limits=_within_limits(events, max_depth, max_time),
        series=_stack([s.series() for s in tables]),
    )


def _added_up(regions: Sequence[Curve], scale: Scale, held: bool) -> tuple[Curve, Scale, list[str]]:
    """The total at the times when it is known. A value that is `held` is known until the next."""
    total = add_up(regions, scale)
    if held or total.seen.all():
        return total.curve, total.scale, [total.note]
    if total.seen.sum() < 2:
        raise InputError("--system adds up curves that run at the same time, and these do not.")
    unseen = total.curve.time[~total.seen]
    note = (
        f"The total is unknown at {len(unseen):,} of {len(total.seen):,} times, the first being "
        f"{format_time(unseen[0])}, since a hard-hit region has no rows. They are left out."
    )
    return total.curve.rows(total.seen), total.scale, [total.note, note]


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


def _within_limits(
    events: pd.DataFrame, max_depth: float | None, max_time: float | None
) -> WithinLimits | None:
    if max_depth is None and max_time is None:
        return None
    beyond = events.depth > (inf if max_depth is None else max_depth)
    beyond |= events.duration > (inf if max_time is None else max_time)
    within = int((~beyond & events.recovered.notna() & events.start_seen).sum())
    judged = within + int(beyond.sum())
    if not judged:
        return WithinLimits(max_depth, max_time, 0, 0, nan, 0.0, 1.0)
    low, high = binomtest(within, judged).proportion_ci()
    return WithinLimits(max_depth, max_time, within, judged, within / judged, low, high)


def _notes(tables: list[Tables]) -> list[str]:
    """Each remark once, with the curves that it is about unless it is about all."""
    about = defaultdict(list)
    for one in tables:
        for remark in one.remarks():
            about[remark].append(one.survey.name)
    return [
        remark if len(names) == len(tables) else f"{listing(names)}: {remark}"
        for remark, names in about.items()
    ]
