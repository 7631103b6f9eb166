"""Alarms that chatter or were left open, and so swell the counts or the hours."""

import numpy as np
import pandas as pd

from kingpost.failures.accounts import Lengths
from kingpost.records.ledger import Ledger

CHATTERS, LEFT_OPEN = "chatters", "left open"
_MINUTE = 1 / 60  # hours. An alarm chatters if it comes three times in one, as ISA-18.2 has it.


def find_nuisances(ledger: Ledger) -> pd.DataFrame:
    """A row for each cause and kind: its name, the problem, and the events and hours concerned."""
    events, hour = ledger.events, ledger.clock.length("hour")
    tag = events.cause.cat.codes.to_numpy()
    chatters, stale = (
        np.zeros(len(events), bool),
        events.unfinished.to_numpy() & (not ledger.reading.held),
    )
    if hour and not ledger.schema.size:  # Tickets that come together are for different customers.
        times, before = ledger.times, ledger.times.previous(tag)
        third = np.flatnonzero(
            (times.start - times.start[before] <= _MINUTE * hour) & (before >= 0)
        )
        three = np.array([before[before[third]], before[third], third])
        took = times.start[third] - times.start[three[0]]
        # Starts at one and the same time only share a date, or the beginning of observation.
        chatters[three[:, (three[0] >= 0) & (took > 0) & (took <= _MINUTE * hour)]] = True
    tables = []
    for problem, flagged in ((LEFT_OPEN, stale), (CHATTERS, chatters)):
        rows = np.flatnonzero(flagged)
        hours = Lengths.of(ledger.times[rows], ledger.windows, hour or 1, tag[rows]).added
        names = events.cause.iloc[rows].astype(str)
        tables.append(pd.DataFrame({"name": names, "problem": problem, "hours": hours}))
    found = (
        pd.concat(tables)
        .groupby(["name", "problem"], as_index=False)
        .hours.agg(events="size", hours="sum")
    )
    return pd.DataFrame(found).sort_values(
        ["hours", "events"], ascending=False, kind="stable", ignore_index=True
    )
