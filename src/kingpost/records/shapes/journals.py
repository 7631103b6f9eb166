"""Alarm journals, in which an event's start, acknowledgement and end are separate rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files import cells
from kingpost.files.names import listing, words
from kingpost.files.table import Table
from kingpost.records.columns.ends import Listing, completed
from kingpost.records.columns.labels import failed_state, is_yes, same_state
from kingpost.records.schema import Schema
from kingpost.records.time.outliers import too_long
from kingpost.runtime.arrays import Array, Flags, Integers
from kingpost.runtime.errors import InputError

_OPENS = words("activated active begin came open opened raise raised set start started")
_CLOSES = words("clear cleared close closed end ended inactive reset resolved went")
_FEWEST_TURNS, _ONCE_A_TURN = 5, 0.6  # A turn is two rows: on, and off.
_MOST_SPELLINGS = 10
_PAIRED = 0.5  # of a journal's ends close an event. The rest repeat a state, or precede the log.


def read_journal(
    listing: Listing,
    rows: pd.DataFrame,
    tags: list[str],
    schema: Schema,
    notes: list[str],
) -> tuple[pd.DataFrame | None, str | None]:
    """Pair the start rows of an alarm journal with its end rows. Appends to `notes`.

    `rows` has the rows of the `listing`'s table as events. Returns
    the start rows with their ends filled in, and the name of the column that says start or end.
    Both are None if there is no such column, or the rows do not pair up.
    """
    table, series = listing.table, listing.series
    if schema.value:
        edges: str | None = table.find(schema.value, "--value")
    else:
        edges = edge_column(table.select(name for name in table.columns if name not in tags))
    if edges is None:
        return None, None
    order, remarks = in_order(rows.start.to_numpy(), series), [f"{edges!r} marks starts and ends."]
    rows, series = rows.iloc[order], series[order]
    signs = _opening_rows(
        table.take(order), edges, series, rows.start.to_numpy(), schema.failed_state
    )
    paired = _pair_edges(rows, series, signs, remarks)
    if schema.value or np.isfinite(paired.end).sum() >= _PAIRED * np.sum(signs < 0):
        notes += remarks
        return _with_lost_ends(paired, listing, notes), edges
    notes.append(
        f"The words in {edges!r} do not pair up, so each row is an event. If they are starts "
        f"and ends, give --value={edges!r}."
    )
    return None, None


def _with_lost_ends(events: pd.DataFrame, listing: Listing, notes: list[str]) -> pd.DataFrame:
    """A journal's events, with the median length for any whose end row is judged to be lost."""
    rows, ends = events.index.to_numpy(), events.end.to_numpy()
    if np.isfinite(ends).all():
        return events
    listing = replace(
        listing,
        table=listing.table.take(rows),
        unit=listing.unit[rows],
        series=listing.series[rows],
    )
    blank, never = np.where(np.isinf(ends), np.nan, ends), np.zeros(len(ends), bool)
    _, ends, remarks = completed(listing, events.start.to_numpy(), blank, np.isnan(ends), never)
    notes += remarks
    return events.assign(end=ends)


def in_order(times: Array, series: Array) -> Integers:
    """Row positions sorted by series and time. Ties are reversed if the file is newest first."""
    rows = np.argsort(series, kind="stable")
    steps = np.diff(times[rows])[np.diff(series[rows]) == 0]
    rows = np.arange(len(times))[:: -1 if np.sum(steps < 0) > np.sum(steps > 0) else 1]
    return rows[np.lexsort((times[rows], series[rows]))]


def edge_column(table: Table) -> str | None:
    """The name of the first column of start and end words, like "raised", "cleared"; or None."""
    for name in table.columns:
        if name not in table.numeric and len(states := _states(table, name)) in (2, 3):
            roles = [
                (bool(words(state) & _OPENS), bool(words(state) & _CLOSES)) for state in states
            ]
            if roles.count((True, False)) == roles.count((False, True)) == 1:
                return name
    return None


def _states(table: Table, name: str) -> list[str]:
    """A column's distinct values as text, or an empty list if it has more than a few."""
    stored = table.loaders[name]()
    few = stored[:1000].nunique() <= _MOST_SPELLINGS and stored.nunique() <= _MOST_SPELLINGS
    return list(table.text(name).cat.categories) if few else []


def find_acknowledgements(table: Table, name: str, series: Array) -> Flags:
    """Which rows of a three-state column are acknowledgements of an alarm. Rows must be sorted.

    The state's word must begin with "ack". If another third state behaves like an acknowledgement,
    InputError asks the user. States in a fixed cycle, such as run, fault and repair, are left
    alone.
    """
    if name in table.categorical or len(states := _states(table, name)) != 3:
        return np.zeros(len(table), bool)
    codes, within = table.text(name).cat.codes.to_numpy(), np.diff(series) == 0
    doubtful = []
    for code, state in enumerate(states):
        others = codes != code
        if any(word.startswith("ack") for word in words(state)):
            return np.asarray(~others)
        turns = np.diff(codes[others])[np.diff(series[others]) == 0] != 0
        before = codes[:-1][within & (codes[1:] == code) & others[:-1]]
        fits = _FEWEST_TURNS <= len(before) <= _ONCE_A_TURN * others.sum() and turns.mean() > 0.95
        if (
            fits
            and not words(state) & (_OPENS | _CLOSES)
            and (len(set(before)) > 1 or cells.is_numeral(state))
        ):
            doubtful.append(state)
    if doubtful:
        raise InputError(
            f"{name!r} goes round {listing(states)}. If one of them is an acknowledgement, it would"
            f" end an alarm, so leave it out as in --where '{name}!={doubtful[-1]}'. If all are"
            f" states, give --categorical={name!r}."
        )
    return np.zeros(len(table), bool)


def _opening_rows(
    table: Table, name: str, series: Array, times: Array, state: str | float | None
) -> Integers:
    """By the column `name`: 1 for a row that starts an event, -1 for one that ends it, else 0.

    `state` is the value that means a start. If None it is inferred, or InputError is raised.
    """
    texts = table.text(name).mask(find_acknowledgements(table, name, series))
    states = [str(word) for word in texts.dropna().unique()]
    if state is not None:
        opening = [word for word in states if same_state(word, str(state))]
    else:
        worded = [word for word in states if words(word) & _OPENS and not words(word) & _CLOSES]
        opening = worded or [word for word in states if word == failed_state(states)]
        if not opening and len(states) == 2:
            # 1 is a start, unless that would keep events open for most of the time.
            spacings = np.diff(times, append=0) * (np.diff(series, append=-1) == 0)
            opening = [
                word
                for word in states
                if is_yes(word) and 2 * spacings[texts == word].sum() < spacings.sum()
            ]
    if len(opening) != 1:
        raise InputError(
            f"{name!r} holds {listing(states)}. Say which starts an event with --failed-state."
        )
    return np.where(texts.isna(), 0, np.where(texts == opening[0], 1, -1))


def _pair_edges(
    rows: pd.DataFrame, series: Array, signs: Integers, notes: list[str]
) -> pd.DataFrame:
    """Match a journal's start rows to its end rows, and return the starts with their end times.

    `signs` is 1 for a start and -1 for an end. If every start in a series gets an end of its own,
    they are matched first in, first out, and may overlap. Otherwise a repeated start or end is
    ignored. The two rows' costs are added, unless they are equal. Appends to `notes`.
    """
    edges = rows[["start", "cost"]].assign(series=series, sign=signs)[signs != 0]
    begun = edges.groupby("series").sign.cummax() > 0
    edges = edges[begun]
    by_series = edges.groupby("series").sign
    depth, repeats = by_series.cumsum(), edges.sign == by_series.shift()
    # The last row may start an event that is still open.
    left = (depth - (edges.sign > 0)).groupby(edges.series).transform("last")
    balanced = (depth.groupby(edges.series).transform("min") >= 0) & (left == 0)
    # A start that is repeated only long afterwards has lost the end between.
    following = edges.groupby("series")[["start", "sign"]].shift(-1)
    lengths = (following.start - edges.start).where(edges.sign > 0)
    silent = ~balanced & (following.sign > 0)
    silent &= too_long(lengths.to_numpy(), lengths[following.sign < 0].to_numpy())
    repeats &= ~silent.shift(fill_value=False)
    unended = silent.groupby((~repeats).cumsum()).transform("any")
    counts = {
        "acknowledgement(s) or blank row(s) end nothing.": np.sum(signs == 0),
        "row(s) end what was not seen to start, and are left out.": np.sum(~begun),
        "row(s) repeat a state, and change nothing.": np.sum(repeats & ~balanced),
        "event(s) start while a like one is open, and overlap it.": np.sum(
            balanced & repeats & (edges.sign > 0)
        ),
    }
    notes += [f"{count:,} {what}" for what, count in counts.items() if count]
    lone = rows.loc[edges.index[unended & ~repeats]].assign(end=np.nan)
    edges = edges[(balanced | ~repeats) & ~unended]
    edges = edges.assign(turn=edges.groupby(["series", "sign"]).cumcount())
    starts, ends = (edges[edges.sign == sign] for sign in (1, -1))
    closing = (
        starts[["series", "turn"]]
        .merge(ends, how="left", on=["series", "turn"])
        .set_index(starts.index)
    )
    cost = starts.cost.add(closing.cost.mask(closing.cost == starts.cost), fill_value=0)
    paired = rows.loc[starts.index].assign(end=closing.start.fillna(np.inf), cost=cost)
    return pd.DataFrame(pd.concat([paired, lone]) if len(lone) else paired)
