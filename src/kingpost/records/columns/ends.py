"""Decide whether an interval with no believable end is still open, or has lost its end."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.table import Table
from kingpost.records.time.clock import Clock
from kingpost.records.time.intervals import Intervals, search
from kingpost.records.time.outliers import INFLUENTIAL, inner_span, overhanging, too_long
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError

_MOST_UNKNOWN = 0.25  # of the ends. Real lists of outages lack a tenth.
_MISSED = 5  # events. A unit that misses so many of its usual ones has really been out of action.


@dataclass(frozen=True)
class Listing:
    """What else is known of the rows of a list of intervals."""

    table: Table
    clock: Clock
    unit: Array
    """The number of each row's unit."""
    series: Array
    """The number of each row's combination of unit and cause."""
    since: float | None = None
    until: float | None = None
    """When observation began and ended, if that is known from elsewhere."""


def completed(
    listing: Listing, starts: Floats, ends: Floats, unknown: Flags, ongoing: Flags
) -> tuple[Floats, Floats, list[str]]:
    """The starts and ends, with infinity where still open and the median length where unknown.

    A blank end is NaN, as is one that a word marks as `unknown` or as `ongoing`. A time that gives
    a length unlike all others, and lies further from the record than that is long, counts as blank.
    Also returns notes. Raises InputError if too many ends are unknown, or a few are in doubt.
    """
    table, choice = listing.table, listing.table.options.get("empty_ends")
    first, last = inner_span(starts, ends)
    first = first if listing.since is None else min(first, listing.since)
    last = last if listing.until is None else max(last, listing.until)
    beyond = (starts < first) | (ends > last)
    lengths = ends - starts
    unlikely = beyond & (lengths > np.fmax.reduce(lengths, initial=np.nan, where=~beyond))
    if not (unlikely | np.isnan(ends)).any():
        return starts, ends, []
    lengths[beyond] = np.nan
    unlikely &= too_long(ends - starts, lengths)
    late, absurd = unlikely & (ends > last), unlikely & (ends > 2 * last - first)
    # If most late ends are absurd, the list closes forgotten events long afterwards.
    ends = np.where(late if 2 * absurd.sum() > late.sum() else absurd, np.nan, ends)
    early, late = unlikely & (starts < first), unlikely & (ends > last)
    blank, room = np.isnan(ends) & ~unknown, _time_to_next(starts, listing.series)
    no_start = np.zeros(len(starts), bool)
    if choice == "unknown":
        unknown, no_start = unknown | (blank & ~ongoing) | late, early
    elif choice is None:
        unknown, finishes = unknown | (blank & (room > 0)), np.fmax(starts, ends)
        # Without a given end of observation, all of a late interval's length is at stake.
        reach = np.where(late & (listing.until is None), ends, last)
        judged = (blank & ~unknown & ~ongoing) | late
        unknown |= _lost(listing, starts, np.where(judged, reach - starts, 0), late, lengths, "end")
        written = starts >= 2 * first - last
        no_start = _lost(listing, -finishes, (finishes - first) * early, written, lengths, "start")
    if unknown.sum() > max(1, _MOST_UNKNOWN * len(ends)) or (
        unknown.any() and np.isnan(ends).all()
    ):
        raise InputError(
            f"{table.place(unknown.argmax())}: the end is unknown, as in {unknown.sum():,} of the"
            f" {len(ends):,}. Fill them in."
        )
    known = pd.Series(np.where(unlikely, np.nan, ends - starts))
    usual = known.groupby(listing.series).transform("median").fillna(known.median()).to_numpy()
    still_open = np.isnan(ends) & ~unknown
    notes = [
        f"{rows.sum():,} interval(s) {what}: {table.places(rows)}."
        for rows, what in (
            (unknown, "whose end is unknown or impossible get the median length of their like"),
            (no_start, "whose start lies long before the record get the median length too"),
            (still_open, "with no end, or an impossible one, are taken to be still open"),
        )
        if rows.any()
    ]
    # Just short of the next start, which would otherwise seem to continue the interval.
    guessed = np.fmin(starts + usual, np.nextafter(starts + room, -np.inf))
    ends = np.select([unknown, still_open], [guessed, np.inf], ends)
    return np.where(no_start, ends - usual, starts), ends, notes


def _time_to_next(starts: Floats, series: Array) -> Floats:
    """The time from each start to the next later one of its series, or NaN if there is none."""
    moments = Intervals.sorted(Intervals(series, starts, starts))
    later = search(moments.unit, moments.start, series, starts, inclusive=True)
    same_series = np.r_[moments.unit, -1][later] == series
    return np.where(same_series, np.r_[moments.start, np.nan][later] - starts, np.nan)


def _lost(
    listing: Listing, starts: Floats, ages: Floats, written: Flags, lengths: Floats, side: str
) -> Flags:
    """Which rows have lost their ends, of those that seem to have lasted for these `ages`.

    Suspects are few, far older than the known `lengths` make likely, and together add much to the
    total. One with a blank end is lost if its unit went on to have other events, and is open if the
    unit has long been quiet. InputError asks about the rest, and about ends that are `written`.
    With times negated, this judges starts instead.
    """
    suspects, total = too_long(ages, lengths), np.nansum(lengths)
    if suspects.sum() > max(2, FEW * len(ages)) or ages[suspects].sum() <= INFLUENTIAL * total:
        return np.zeros(len(ages), bool)
    of_unit = pd.Series(starts).groupby(listing.unit)
    went_on = of_unit.transform("max").to_numpy() > starts
    others = of_unit.transform("size").to_numpy() - 1
    quiet = ~went_on & (others * ages > _MISSED * (starts - starts.min()))
    far = overhanging(starts, starts + ages, starts.min(), starts.max())[1]
    doubtful = suspects & np.where(written, went_on | far, ~went_on & ~quiet)
    if ages[doubtful].sum() > FEW * total:
        hour = listing.clock.length("hour")
        least, most = np.array([total, total + ages[doubtful].sum()]) / (hour or 1)
        raise InputError(
            f"In {listing.table.places(doubtful)}, the interval has no {side} among the other rows'"
            " times, and would last far longer than is usual. If it does, the lengths add up to"
            f" {most:,.0f}{' hours' * bool(hour)}: give --empty-ends=open, and the span of"
            f" observation if you know it. If its {side} is unknown, they add up to about"
            f" {least:,.0f}: correct it, or give --empty-ends=unknown."
        )
    return np.asarray(suspects & went_on & ~written)
