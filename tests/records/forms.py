"""A random history whose truth is counted minute by minute, written in every form that is read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.runtime.arrays import runs

ZONE = "Europe/Berlin"
TICK = pd.Timedelta("10min")
BEGIN = pd.Timestamp("2024-10-14", tz=ZONE)
TIMES = pd.date_range(BEGIN, pd.Timestamp("2024-11-04", tz=ZONE), freq=TICK)
TWICE = TIMES.get_loc(pd.Timestamp("2024-10-27 00:00", tz="UTC"))  # the first 02:00
CAUSES = ["seal", "motor", "belt"]
UNITS = {"North / 1": ("North", 1), "North / 2": ("North", 2), "South / 1": ("South", 1)}


@dataclass
class Truth:
    """`states` is (units, causes, ticks): whether each cause has a unit down for the next tick."""

    states: np.ndarray
    heat: np.ndarray

    @classmethod
    def drawn(cls, seed):
        rng, ticks = np.random.default_rng(seed), len(TIMES) - 1
        states = np.zeros((len(UNITS), len(CAUSES), ticks), bool)
        for own in states.reshape(-1, ticks):
            for start in rng.integers(1, ticks - 60, rng.integers(6, 14)):
                own[start : start + rng.integers(1, 40)] = True
        # Local times show which 02:10 is meant only by stepping back, as this stop's do.
        states[:, :, TWICE - 1 : TWICE + 13] = False
        states[0, 0, TWICE + 4 : TWICE + 7] = True
        states[1, 1, TWICE - 20 : TWICE + 20] = True
        return cls(states, rng.normal(60, 5, (len(UNITS), ticks)).round(1))

    @cached_property
    def down(self):
        return self.states.any(1)

    @property
    def hours(self):
        return self.down.sum() / 6

    @property
    def observed(self):
        return self.down.size / 6

    @property
    def outages(self):
        return sum(len(runs(own)[0]) for own in self.down)

    def of_cause(self, cause):
        """Its number of stops, and their hours."""
        own = self.states[:, CAUSES.index(cause)]
        return sum(len(runs(one)[0]) for one in own), own.sum() / 6

    def spells(self, states, names):
        rows = [
            (unit, name, TIMES[first], TIMES[stop])
            for unit, of_unit in zip(UNITS, states, strict=True)
            for name, own in zip(names, of_unit, strict=True)
            for first, stop in zip(*runs(own), strict=True)
        ]
        table = pd.DataFrame(rows, columns=["unit", "cause", "start", "end"])
        return table.sort_values("start", kind="stable", ignore_index=True)

    @cached_property
    def stops(self):
        return self.spells(self.states, CAUSES)

    @cached_property
    def wide(self):
        columns = {name: self.states[:, k].ravel() * 1 for k, name in enumerate(CAUSES)}
        units, times = (
            np.repeat(list(UNITS), len(TIMES) - 1),
            TIMES[np.tile(range(len(TIMES) - 1), 3)],
        )
        readings = {"heat": self.heat.ravel(), "down": self.down.ravel() * 1}
        return pd.DataFrame({"unit": units, "time": times, **columns, **readings})


def _changes(log, columns):
    return log[log[columns].ne(log[columns].shift()).any(axis=1)]


def _with_offsets(table):
    return table.assign(
        **{name: table[name].map(pd.Timestamp.isoformat) for name in ("start", "end")}
    )


def _cut_at_midnight(stops):
    midnight = stops.end.dt.normalize()
    cut = (stops.start < midnight) & (midnight < stops.end)
    pieces = [stops.assign(end=stops.end.mask(cut, midnight)), stops.assign(start=midnight)[cut]]
    return pd.concat(pieces).sort_values("start", kind="stable")


def _in_several_columns(stops):
    site, pump = zip(*stops.unit.map(UNITS), strict=True)
    mechanical = stops.cause != "motor"
    columns = {"mechanical": stops.cause[mechanical], "electrical": stops.cause[~mechanical]}
    return stops[["start", "end"]].assign(site=site, pump=pump, **columns)


def _journal(stops):
    edges = stops.rename(columns={"start": "raised", "end": "cleared"})
    return edges.melt(["unit", "cause"], var_name="edge", value_name="time").sort_values("time")


def _up_and_down(truth):
    return truth.spells(np.stack([~truth.down, truth.down], 1), ["up", "down"])


def _long(truth):
    return truth.wide.melt(["unit", "time"], var_name="signal", value_name="value")


SPAN = {"since": "2024-10-14", "until": "2024-11-04"}
LIST = {"unit": "unit", "tag": "cause", "on": "start", "off": "end", **SPAN}
LOG = {"unit": "unit", "time": "time", "failure": "down"}
LONG = LOG | {"tag": "signal", "value": "value"}
STATES = {"tag": "cause", "unit": "unit", "failure": "cause", "failed_when": "down"}

FORMS = {
    "intervals": lambda truth: ([truth.stops], LIST),
    "newest first": lambda truth: ([truth.stops[::-1]], LIST),
    "UTC offsets": lambda truth: ([_with_offsets(truth.stops)], LIST | {"time_zone": None}),
    "durations": lambda truth: (
        [truth.stops.assign(end=(truth.stops.end - truth.stops.start) // pd.Timedelta("1min"))],
        LIST | {"time_unit": "min"},
    ),
    "one date and two clocks": lambda truth: (
        [
            truth.stops.assign(
                date=truth.stops.start.dt.strftime("%d.%m.%Y"),
                start=truth.stops.start.dt.strftime("%H:%M"),
                end=truth.stops.end.dt.strftime("%H:%M"),
            )
        ],
        LIST | {"on": "date,start", "off": "date,end"},
    ),
    "cut at midnight": lambda truth: ([_cut_at_midnight(truth.stops)], LIST),
    "keys in several columns": lambda truth: (
        [_in_several_columns(truth.stops)],
        LIST | {"unit": "site,pump", "tag": "mechanical,electrical"},
    ),
    "two exports": lambda truth: ([truth.stops[:40], truth.stops[40:]], LIST),
    "a list and readings": lambda truth: (
        [truth.stops, truth.wide[["unit", "time", "heat"]][::6]],
        LIST,
    ),
    "a coarse step": lambda truth: ([truth.stops], LIST | {"step": "2h"}),
    "starts and ends": lambda truth: (
        [_journal(truth.stops)],
        {"unit": "unit", "tag": "cause", "time": "time", **SPAN},
    ),
    "up and down spells": lambda truth: (
        [_up_and_down(truth)],
        STATES | {"on": "start", "off": "end"},
    ),
    "statuses": lambda truth: (
        [_up_and_down(truth).drop(columns="end")],
        STATES | {"time": "start", "held": True, "until": SPAN["until"]},
    ),
    "wide": lambda truth: ([truth.wide], LOG),
    "wide at a coarse step": lambda truth: ([truth.wide], LOG | {"step": "1h"}),
    "wide on change": lambda truth: ([_changes(truth.wide, ["unit", *CAUSES])], LOG | SPAN),
    "long": lambda truth: ([_long(truth)], LONG),
    "long on change": lambda truth: (
        [_changes(_long(truth), ["unit", "signal", "value"])],
        LONG | SPAN,
    ),
    "readings and labels": lambda truth: (
        [truth.wide[["unit", "time", "heat"]][::6]],
        {"unit": "unit", "time": "time", "labels": truth.spells(truth.down[:, None], ["down"])},
    ),
}


def written(form, truth, folder):
    """The form's CSV files, in local times, and the keywords that read them."""

    def path_of(table, name):
        zoned = table.select_dtypes("datetimetz")
        local = {name: times.dt.tz_localize(None) for name, times in zoned.items()}
        table.assign(**local).to_csv(path := folder / f"{name}.csv", index=False)
        return path

    tables, keywords = FORMS[form](truth)
    keywords = {"time_zone": ZONE} | keywords
    if "labels" in keywords:
        keywords["labels"] = path_of(keywords["labels"], "labels")
    given = {name: value for name, value in keywords.items() if value is not None}
    return [path_of(table, k) for k, table in enumerate(tables)], given
