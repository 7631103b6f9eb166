"""Forecasting tasks, real and simulated. Each is a list of cases: what is seen, and what came next.

Every table has the columns `event`, `date` and `performance`; any others are covariates.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.common import DATA

RECOVERY = DATA / "recovery"
KEYS = ["event", "date"]
COOK_CUSTOMERS = 2_162_007
SECTORS = "CES1021000001 USCONS DMANEMP NDMANEMP USTPU USWTRADE USTRADE USFIRE USGOVT SRVPRD"


@dataclass(frozen=True)
class Case:
    seen: pd.DataFrame
    outcome: pd.DataFrame


def left_out(table, rows, horizon, groups=None):
    """For each group of curves: its first rows, and every curve that shares no date with it."""
    row = table.groupby("event").cumcount()
    span = table.groupby("event").date.agg(["min", "max"])
    for _, own in table.groupby(table.event if groups is None else groups):
        apart = span.index[(span["max"] < own.date.min()) | (span["min"] > own.date.max())]
        seen = pd.concat([table[table.event.isin(apart)], own[row[own.index] < rows]])
        yield Case(seen, own[row[own.index].between(rows, rows + horizon - 1)])


def rolling(table, origins, horizon):
    """Every curve up to each origin, counted in dates."""
    row = table.date.rank(method="dense") - 1
    for rows in origins:
        yield Case(table[row < rows], table[row.between(rows, rows + horizon - 1)])


def recessions():
    return list(left_out(_panel("recessions"), 12, 24))


def states():
    return list(rolling(_panel("states"), (18, 31, 44, 70), 26))


def cook_storms():
    """Storms that cut off 4,000 customers: see six hours from the first 1,000, forecast 24."""
    table = pd.read_excel(
        RECOVERY / "eaglei_cook_county" / "Cleaned_data_2020_Cook.xlsx", engine="calamine"
    )
    out = table.set_index("run_start_time").customers_out.resample("h").mean()
    storms, free = [], 0
    for peak in np.flatnonzero(out >= 4000):
        if peak >= free:
            start = np.flatnonzero(out.iloc[:peak] < 1000)[-1]
            free = start + (168 if out.iloc[start : start + 48].max() > 100_000 else 48)
            storm = out.iloc[start:free]
            storms.append(
                _curve(f"{storm.index[0]:%m-%d %H}h", storm.index, 1 - storm / COOK_CUSTOMERS)
            )
    return list(left_out(pd.concat(storms, ignore_index=True), 7, 24))


def maria():
    """The services reported in percent, as shares: see 20, 40, 60 or 90 days, forecast 30."""
    table = pd.read_csv(RECOVERY / "maria_statuspr" / "StatusPR.csv")
    table = table[(table.Unit == "percent") & (table.Resource != "Clients with electricity")]
    days = table.Year.astype(str) + table.Month + table.Day.astype(str)
    dates = pd.to_datetime(days, format="%Y%b%d")
    table = _curve(table.Resource + ", " + table.Location, dates, table.Value / 100).dropna()
    day = (table.date - table.date.min()).dt.days
    return [Case(table[day < n], table[day.between(n, n + 29)]) for n in (20, 40, 60, 90)]


def outages():
    return cook_storms() + maria()


def sectors():
    """Payrolls of ten sectors in each recession, with no covariates: see 12 months, forecast 24."""
    table = _sector_curves()
    return list(left_out(table, 12, 24, groups=table.event.str[:7]))


def sectors_alone():
    """The same sectors with no other recession to learn from: see 18 or 30 months, forecast 12."""
    table = _sector_curves()
    groups = table.groupby(table.event.str[:7])
    return [case for _, own in groups for case in rolling(own, (18, 30), 12)]


def transit():
    """Weekly ridership of New York's transit modes as shares of 2019, with no covariates."""
    table = pd.read_csv(next((RECOVERY / "mta_ridership").glob("*.csv")), index_col=0)
    table.index = pd.to_datetime(table.index)
    weekly = table.filter(like="%").sort_index().resample("W").mean().iloc[1:]
    curves = [_curve(name, weekly.index, column) for name, column in weekly.items()]
    table = pd.concat(curves, ignore_index=True).dropna()
    return list(rolling(table, (12, 20, 35, 52, 70, 100, 130), 20))


def single_curves():
    """Each recession by itself, with its covariates: see 12 or 24 months, forecast 12."""
    groups = _panel("recessions").groupby("event")
    return [case for _, own in groups for case in rolling(own, (12, 24), 12)]


def hurricanes(seed=0, lead=12, second=False):
    """Simulated hourly shares served in the counties of six storms: see 48 rows, forecast 72.

    The wind peaks about `lead` hours into each curve. With `second`, the last storm alone is
    forecast, and unlike any before it, it strikes again 30 hours after the origin.
    """
    rng = np.random.default_rng(seed)
    counties = []
    for storm in range(6):
        landfall = pd.Timestamp("2017-09-01") + pd.Timedelta(days=200 * storm)
        force, pace = rng.uniform(24, 40), rng.lognormal(np.log(45), 0.4)
        for county in range(rng.integers(6, 26)):
            again = second and storm == 5
            curve = _county(rng, force * rng.uniform(0.7, 1.1), pace, lead, again)
            start = landfall + pd.Timedelta(hours=int(rng.integers(12)))
            dates = pd.date_range(start, periods=len(curve), freq="h")
            counties.append(curve.assign(event=f"{storm} county {county}", date=dates))
    table = pd.concat(counties, ignore_index=True)
    return list(left_out(table, 48, 72, groups=table.event.str[0]))[-1 if second else 0 :]


def second_storms():
    return [case for seed in (2, 3, 4) for case in hurricanes(seed, second=True)]


def _county(rng, force, pace, lead, again):
    hour = np.arange(rng.integers(100, 260))
    pulse = np.exp(-0.5 * ((hour - lead * rng.uniform(0.7, 1.4)) / rng.uniform(4, 10)) ** 2)
    pulse += again * np.exp(-0.5 * ((hour - 78) / 6) ** 2)
    wind = (4 + force * pulse) * rng.lognormal(0, 0.12, len(hour))
    rain = rng.gamma(1, 8 * rng.random() * pulse + 0.05)
    damage = rng.lognormal(0, 0.6) * 0.08 * (np.maximum(wind - 12, 0) / 15) ** 2 * (1 + rain / 20)
    daylight = 1 + 0.7 * np.sin(2 * np.pi * (hour / 24 + rng.random()))
    crews = daylight * (wind < 14) * rng.gamma(0.7, 1 / 0.7, len(hour)) / pace
    crews *= rng.lognormal(0, 0.4)
    out, worst, served = 0.0, 0.0, []
    for hit, repair in zip(damage, crews, strict=True):
        out += (1 - out) * (1 - np.exp(-hit))
        worst = max(worst, out)
        out *= np.exp(-repair * (1.6 - out) / (0.4 + worst))
        served.append(1 - out * (rng.random() > 0.01))  # now and then a utility reports nothing
    return pd.DataFrame({"performance": np.round(served, 4), "wind": wind, "rain": rain})


def _panel(name):
    return pd.read_csv(RECOVERY / "panels" / f"{name}.csv", parse_dates=["date"])


def _curve(event, dates, values):
    columns = {"event": event, "date": dates, "performance": values}
    return pd.DataFrame({k: v if isinstance(v, str) else np.asarray(v) for k, v in columns.items()})


def _sector_curves():
    table = pd.read_csv(RECOVERY / "fred_md" / "current.csv", skiprows=[1], index_col=0)
    table.index = pd.to_datetime(table.index)
    curves = [
        _curve(f"{peak} {name}", column.index, column / column.iloc[0])
        for peak in _panel("recessions").event.unique()
        for name, column in table.loc[peak:, SECTORS.split()].head(48).items()
    ]
    return pd.concat(curves, ignore_index=True).dropna()
