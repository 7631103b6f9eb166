"""The records of a simulated water utility: its pumping stations, and the storms that hit it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.runtime.arrays import runs
from kingpost.simulate.plants import simulate_plant
from kingpost.simulate.recoveries import simulate_recoveries

# In the order of the logic plant's: one alone, a pair, two of three, one with either of two, one.
CRITICAL = (
    "bearing", "pump A", "pump B", "filter 1", "filter 2", "filter 3",
    "mains feed", "generator", "fuel pump", "outlet valve",
)  # fmt: skip
_OTHERS = (
    "door alarm", "flow meter", "heater", "hoist", "level sensor",
    "lighting", "modem", "sampler", "sump pump", "vent fan",
)  # fmt: skip
_STATIONS, _HOURS = 12, 182 * 24
_WEAR, _WARNING = 72, 10  # hours for which a bearing shakes before it fails; and left to the last
_CUSTOMERS, _DAYS_AHEAD = 120_000, 36


class Utility(NamedTuple):
    log: pd.DataFrame
    """Each hour and station: which components had failed, its `vibration`, and if it was `down`."""
    stops: pd.DataFrame
    """The list that operators keep, which blames whatever failed last."""
    storms: pd.DataFrame
    """Customers out each day, with the crews and the spending. The last storm is going on."""
    plan: pd.DataFrame
    """The crews and the spending for the rest of that storm."""


def simulate_utility(seed: int) -> Utility:
    """The records as they stand some hours before a bearing fails, so that there is a risk."""
    stations = [_station(number, seed) for number in range(_STATIONS)]
    latest = max(
        station.time[station.bearing.diff() == 1].max()
        for station in stations
        if station.bearing[1:].any()
    )
    now = latest - pd.Timedelta(hours=_WARNING)
    stations = [station[station.time <= now] for station in stations]
    storms = simulate_recoveries("recovery-triage", seed=seed).data
    out = (_CUSTOMERS * (1 - storms.pop("performance"))).clip(lower=0).round()
    storms = storms.assign(
        date=storms.date + (now.normalize() - storms.date.iloc[-_DAYS_AHEAD - 1]),
        **{"customers out": out},
    )
    return Utility(
        pd.concat(stations, ignore_index=True),
        pd.concat(map(_stops, stations), ignore_index=True),
        storms[:-_DAYS_AHEAD],
        storms[-_DAYS_AHEAD:].drop(columns="customers out"),
    )


def _station(number: int, seed: int) -> pd.DataFrame:
    names = dict(zip((f"C{n}" for n in range(1, 21)), CRITICAL + _OTHERS, strict=True))
    plant = simulate_plant("logic", seed=_STATIONS * seed + number, components=30, rows=_HOURS)
    log = plant.data[["time", *names, "failure"]].rename(columns=names | {"failure": "down"})
    hours = log.index.to_series()
    left = hours.where(log.bearing == 1).bfill() - hours
    wear = (1 - left / _WEAR).clip(lower=0).fillna(0)
    noise = np.random.default_rng([seed, number]).normal(0, 0.3, _HOURS)
    return log.assign(vibration=(2 + 4 * wear + noise).round(2), station=f"station {number + 1}")


def _stops(log: pd.DataFrame) -> pd.DataFrame:
    starts, ends = runs(log.down.to_numpy() == 1)
    states = log[list(CRITICAL)].to_numpy()
    blamed = np.argmax(2 * states[starts] - states[starts - 1] * states[starts], axis=1)
    return pd.DataFrame(
        {
            "station": log.station[0],
            "cause": np.array(CRITICAL)[blamed],
            "start": log.time[0] + pd.to_timedelta(starts, "h"),
            "end": log.time[0] + pd.to_timedelta(ends, "h"),
        }
    )
