"""Storms replayed as a storm room lives them: the time by which 90% is back, update after update.

Each storm that takes a day or more to clear is forecast every three hours from three past its peak.

python -m benchmarks.storms [times] [regions] [--records FOLDER]

A folder of other records has a CSV file for each utility, with the columns event, unit, time and
value, in local time.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import DATA, print_table

LIBRARY = DATA / "recovery" / "library" / "curves"
ZONES = {  # The library's times are UTC.
    "outage_bchydro": "America/Vancouver",
    "outage_lgeku": "America/New_York",
    "outage_pge": "America/Los_Angeles",
    "outage_southeast_counties": "America/New_York",
}
OUT = {"performance": "value", "time": "time", "lower_is_better": True}
HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Storm:
    utility: str
    name: str
    regions: pd.DataFrame
    """Customers out: a row for each time and a column for each region."""

    @property
    def total(self):
        return self.regions.ffill().fillna(0).sum(axis=1)


def read_storms(folder=None):
    paths = sorted(Path(folder).glob("*.csv")) if folder else [LIBRARY / f"{n}.csv" for n in ZONES]
    for path in paths:
        table = pd.read_csv(path, parse_dates=["time"])
        if not folder:
            table["time"] = table.time.dt.tz_localize("UTC").dt.tz_convert(ZONES[path.stem])
        for name, rows in table.groupby("event"):
            wide = rows.pivot_table("value", "time", "unit")
            yield Storm(
                path.stem, name, wide.drop(columns=["total"] * (wide.shape[1] > 1), errors="ignore")
            )


def cleared(out):
    """The first row after the peak at which the median of three is a tenth of it. None if none."""
    after = out.rolling(3, center=True, min_periods=1).median()[out.idxmax() :]
    return next(iter(after.index[after <= out.max() / 10]), None)


def updates(out, least=24):
    """The origins of a curve that takes `least` hours or more to clear."""
    peak, end = out.idxmax(), cleared(out)
    if end is None or end - peak < least * HOUR:
        return []
    due = pd.date_range(peak + 3 * HOUR, end, freq="3h", inclusive="left")
    rows = out.index.get_indexer(due, "ffill")
    return out.index[np.unique(rows[rows >= 3])]  # A forecast needs four rows.


def exponential(out, by_day=0.6):
    """The rival: decay at the rate since the peak, shrunk to a typical one, and faster by day."""
    hours = pd.date_range(out.idxmax(), periods=3000, freq="h")
    worked = np.cumsum(1 + by_day * np.cos(2 * np.pi * (hours.hour.to_numpy() - 15) / 24))
    now, left = (out.index[-1] - hours[0]) // HOUR, max(out.iloc[-1] / out.max(), 0.1)
    rate = (12 / 20 - np.log(left)) / (12 + worked[now] - worked[0])
    ahead = np.interp(worked[now] + np.log(10 * left) / rate, worked, np.arange(3000)) - now
    return ahead * np.array([1, 0.55, 1.8])


def hours_left(result, event, origin):
    """To 90%, and the ends of the 80% range. None left if no event is seen; NaN if not in sight."""
    rows = result.recovery[(result.recovery.share == 0.9) & (result.recovery.event == event)]
    if rows.empty:
        return np.zeros(3)
    times = rows[["date", "earliest_80", "latest_80"]].iloc[0]
    return np.array([np.nan if pd.isna(time) else (time - origin) / HOUR for time in times])


def ours(out):
    seen = out.rename("value").rename_axis("time").reset_index()
    return hours_left(kingpost.forecast(seen, **OUT, horizon=1), "", out.index[-1])


def row(key, out, origin, ahead):
    likely, early, late = np.nan_to_num(ahead, nan=1000) - (cleared(out) - origin) / HOUR
    return {"key": key, "error": likely, "width": late - early, "held": early <= 0 <= late}


def replay(storms, forecaster, least=24):
    return pd.DataFrame(
        row((storm.utility, storm.name), out, origin, forecaster(out[:origin]))
        for storm in storms
        for out in [storm.total]
        for origin in updates(out, least)
    )


def scores(rows):
    return {
        "Curves": rows.key.nunique(),
        "Updates": len(rows),
        "Miss": f"{rows.error.abs().mean():.1f}",
        "Move": f"{rows.groupby('key').error.diff().abs().mean():.1f}",
        "Width": f"{rows.width.mean():.0f}",
        "Holds": f"{rows.held.mean():.0%}",
    }


def times(storms):
    forecasters = {
        "Kingpost": ours,
        "An exponential since the peak": lambda out: exponential(out, 0),
        "The same, faster by day": exponential,
    }
    for least in (24, 6):
        print(f"Storms that took {least} hours or more to clear:\n")
        print_table(
            [{"": name} | scores(replay(storms, one, least)) for name, one in forecasters.items()]
        )


def regions(storms):
    """The system from its regions and from its total; the regions together and one by one."""
    found = {name: [] for name in ("System", "The total alone", "Regions", "Each region alone")}
    for storm in (storm for storm in storms if storm.regions.shape[1] > 1):
        total = storm.total
        long = storm.regions.stack().dropna().rename("value").reset_index()
        for origin in updates(total, 12):
            result = kingpost.forecast(
                long[long.time <= origin], **OUT, event="unit", system=True, horizon=1
            )
            for name, ahead in {
                "System": hours_left(result, "(system)", origin),
                "The total alone": ours(total[:origin]),
            }.items():
                found[name].append(row(storm.name, total, origin, ahead))
            for region, column in storm.regions.items():
                out = column.dropna()
                if origin in out.index[3:] and out.idxmax() < origin < (cleared(out) or origin):
                    for name, ahead in {
                        "Regions": hours_left(result, region, origin),
                        "Each region alone": ours(out[:origin]),
                    }.items():
                        found[name].append(row((storm.name, region), out, origin, ahead))
    print_table([{"": name} | scores(pd.DataFrame(rows)) for name, rows in found.items()])


def main():
    parts = {part.__name__: part for part in (times, regions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--records", type=Path)
    options = parser.parse_args()
    storms = list(read_storms(options.records))
    for part in options.parts:
        parts[part](storms)


if __name__ == "__main__":
    main()
