"""Hours and MTBF from lists of stops with a few spoiled rows, beside two short rivals."""

from collections import Counter

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import print_table

LISTS, STOPS, UNITS = 200, 800, 10
YEAR, HOUR = pd.Timedelta("365D"), pd.Timedelta("1h")


def stops(rng, spread):
    """A year in which each unit runs and is repaired in turn. Repairs are lognormal."""
    shape = UNITS, 2 * STOPS // UNITS
    repairs = rng.lognormal(0.5, spread, shape)
    ends = np.cumsum(rng.exponential(YEAR / HOUR * UNITS / STOPS, shape) + repairs, 1)
    hours = pd.DataFrame({"start": (ends - repairs).ravel(), "end": ends.ravel()})
    frame = pd.Timestamp("2023") + (hours * HOUR).apply(lambda column: column.dt.round("s"))
    frame = frame.assign(unit=np.repeat(range(UNITS), shape[1]))[hours.end < YEAR / HOUR]
    return frame.sort_values("start", ignore_index=True)


def spoil(frame, rng, columns):
    """The list with a wrong year in these columns of up to 1% of its rows; or with no end."""
    frame = frame.copy()
    for row in rng.choice(len(frame), rng.integers(1, len(frame) // 100 + 1), replace=False):
        shift = rng.choice([-53, -10, -1, 1, 9, 19]) * YEAR
        for name in columns:
            frame.loc[row, name] += shift
        if not columns:
            frame.loc[row, "end"] = pd.NaT
    return frame


def pivot(frame):
    frame = frame[frame.end > frame.start]
    hours = (frame.end - frame.start).sum() / HOUR
    return hours, (UNITS * (frame.end.max() - frame.start.min()) / HOUR - hours) / len(frame)


def fenced(frame):
    """The pivot table within Tukey's outer fences, on the starts and on the logs of the lengths."""
    frame = frame[frame.end > frame.start]
    for values in (frame.start, np.log((frame.end - frame.start) / HOUR)):
        low, high = values.quantile([0.25, 0.75])
        frame = frame[values.between(low - 3 * (high - low), high + 3 * (high - low))[frame.index]]
    return pivot(frame)


def ours(frame):
    result = kingpost.measure_downtime(frame, on="start", off="end", unit="unit")
    return result.hours, result.mtbf


def main():
    faults = {"none": None, "no end": [], "year of both": ["start", "end"], "year of end": ["end"]}
    rows = []
    for (fault, columns), spread in ((f, s) for f in faults.items() for s in (0.7, 1.5)):
        counts = Counter()
        for rng in map(np.random.default_rng, range(1000, 1000 + LISTS)):
            truth = pivot(frame := stops(rng, spread))
            frame = frame if columns is None else spoil(frame, rng, columns)
            for name, method in (("Kingpost", ours), ("Pivot", pivot), ("Fenced", fenced)):
                try:
                    counts[name] += not np.allclose(method(frame), truth, 0.05)
                except kingpost.InputError:
                    counts["Asked"] += 1
        shares = {n: f"{counts[n] / LISTS:.0%}" for n in ("Kingpost", "Asked", "Pivot", "Fenced")}
        rows.append({"Fault": fault, "σ": spread, **shares})
    print_table(rows)


if __name__ == "__main__":
    main()
