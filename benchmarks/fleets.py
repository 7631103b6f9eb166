"""`downtime` on simulated fleets: its limits' coverage, and its tests' error rates.

Arguments choose the parts: errors, months. All unless given.
"""

import sys

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import print_table

UNITS, SPAN, REPAIR = 40, 10_000, 4  # and hours
RATES = {"seal": 2e-4, "motor": 5e-5, "belt": 2e-5}  # a unit and hour
ROLES = {"tag": "cause", "on": "start", "off": "end", "unit": "unit", "time_unit": "h"}
REGISTER = pd.DataFrame({"unit": range(UNITS), "model": list("ABCD") * (UNITS // 4)})


def fleet(seed, scale=1.0, spread=0.0, burst=1, growth=0.0, worse=None, thin=0.0):
    """Poisson failures with lognormal repairs.

    Units' rates have the coefficient of variation `spread`, and `worse` maps some to a factor. A
    failure is `burst` events in quick succession. Rates rise with time to the power `growth`.
    In the first share `thin` of the time, only one in three is recorded.
    """
    rng, parts = np.random.default_rng(seed), []
    frailty = rng.gamma(spread**-2, spread**2, UNITS) if spread else np.ones(UNITS)
    frailty *= pd.Series(worse or {}, dtype=float).reindex(range(UNITS), fill_value=1).to_numpy()
    for cause, rate in RATES.items():
        unit = np.repeat(np.arange(UNITS), rng.poisson(scale * rate * SPAN * frailty))
        start = SPAN * rng.random(len(unit)) ** (1 / (1 + growth))
        start = (start[:, None] + 10 * np.arange(burst)).ravel()
        end = start + REPAIR * rng.lognormal(-0.5, 1, len(start))
        parts.append(
            pd.DataFrame({"unit": unit.repeat(burst), "cause": cause, "start": start, "end": end})
        )
    events = pd.concat(parts, ignore_index=True)
    return events[(events.start >= thin * SPAN) | (rng.random(len(events)) < 1 / 3)]


def outcomes(runs, **world):
    """The share of limits that hold the truth, and of runs in which each test finds something."""
    rows = []
    for seed in range(runs):
        given = {"fleet": REGISTER, "since": 0, "until": SPAN, "changed": 0.6 * SPAN}
        found = kingpost.measure_downtime(fleet(seed, **world), **ROLES, **given)
        causes = found.causes
        rate = causes.name.map(RATES) * world.get("scale", 1) * world.get("burst", 1)
        rate *= 1 + sum(factor - 1 for factor in world.get("worse", {}).values()) / UNITS
        truth = {"hours": rate * UNITS * SPAN * REPAIR, "mtbf": 1 / rate - REPAIR, "mttr": REPAIR}
        held = {
            name: ((causes[f"{name}_low"] <= own) & (own <= causes[f"{name}_high"])).mean()
            for name, own in truth.items()
        }
        kinds = set(found.outliers.attribute)
        rows.append(
            held
            | {
                "trend": causes.trend.isin(["better", "worse"]).any(),
                "growth": found.growth is not None and found.growth.verdict in ("better", "worse"),
                "change": found.changes.verdict.isin(["better", "worse"]).any(),
                "unit": "unit" in kinds,
                "model": "model" in kinds,
            }
        )
    return pd.DataFrame(rows).mean()


def errors():
    worlds = {
        "Alike, 108 failures": {},
        "Alike, 27": {"scale": 0.25},
        "Alike, 1,080": {"scale": 10},
        "In bursts of three": {"burst": 3},
        "Units differ": {"spread": 0.7},
        "Rates rise in proportion to time": {"growth": 1},
        "Rates rise as the root of time": {"growth": 0.5},
        "Alike, 1,080, of which the first 15% are thinly recorded": {"scale": 10, "thin": 0.15},
        "One unit fails five times as often": {"worse": {0: 5}},
        "One model fails 2.5 times as often": {"worse": dict.fromkeys(range(0, UNITS, 4), 2.5)},
    }
    print_table(
        [
            {"Fleet": name} | outcomes(400, **world).map("{:.0%}".format).to_dict()
            for name, world in worlds.items()
        ]
    )


def latest_outcomes(runs, last=1.0, slower=1.0, **world):
    """How often a year's last month is called changed, by `downtime` and by two control charts.

    In that month the failures come `last` times as often, and repairs take `slower` times as long.
    """
    rows, year = [], pd.Timestamp("2024")
    for seed in range(runs):
        events = fleet(seed, scale=3 * last, **world)
        days = events.start * 365 / SPAN
        is_last = days >= 334
        lengths = (events.end - events.start) * np.where(is_last, slower, 1)
        events["start"] = year - pd.DateOffset(years=1) + pd.to_timedelta(days, "D")
        events["end"] = events.start + pd.to_timedelta(lengths, "h")
        kept = np.random.default_rng(seed).random(len(events)) < 1 / last
        events = events[(kept | is_last) & (days < 365)]
        given = {"fleet": UNITS, "since": "2023-01-01", "until": year, "by": "month"}
        given["empty_ends"] = "open"  # A repair may outlast the year.
        latest = kingpost.measure_downtime(events, **ROLES, **given).latest
        *earlier, now = lengths[events.index].groupby(events.start.dt.month).sum()
        rows.append(
            {
                "downtime": bool({latest.verdict, latest.count_verdict} & {"better", "worse"}),
                "Beyond 2σ": abs(now - np.mean(earlier)) > 2 * np.std(earlier, ddof=1),
                "25% from the month before": abs(now / earlier[-1] - 1) > 0.25,
            }
        )
    return pd.DataFrame(rows).mean()


def months():
    worlds = {
        "As usual": {},
        "As usual, in bursts of three": {"burst": 3},
        "Twice the failures": {"last": 2},
        "Three times the failures": {"last": 3},
        "Repairs three times as long": {"slower": 3},
    }
    print_table(
        [
            {"Last month": name} | latest_outcomes(400, **world).map("{:.0%}".format).to_dict()
            for name, world in worlds.items()
        ]
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "months"):
        globals()[part]()
