"""One real curve with no history: the 675 cuts of the library, beside an exponential and Chronos-2.

The prior was trained on none of these curves.

python -m benchmarks.lone_curves [--no-chronos | --history]
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import kingpost
from benchmarks.common import DATA, print_table

LIBRARY = DATA / "recovery" / "library"
ONE_SYSTEM = "outage_lgeku", "outage_bchydro", "outage_pge", "stock_falls"
SHARES = 0.5, 0.9, 0.95, 0.99


@dataclass(frozen=True)
class Task:
    domain: str
    source: str
    stage: str
    curve: pd.DataFrame
    seen: int
    horizon: int

    @property
    def past(self):
        return self.curve[["time", "value"]][: self.seen]

    @property
    def ahead(self):
        return self.curve[["time", "value"]][self.seen : self.seen + self.horizon]

    @property
    def sign(self):
        """Values times this are worse when higher."""
        return 1 if self.curve.worse.iloc[0] == "higher" else -1

    @property
    def harm(self):
        return self.sign * (self.curve.value - self.curve.normal)

    @property
    def depth(self):
        return self.harm[: self.seen].max()

    def true_date(self, share):
        """None if the curve ends first, or the share was restored before the origin."""
        if self.harm[self.seen - 1] <= (1 - share) * self.depth:
            return None
        lasting = self.harm.rolling(3, center=True, min_periods=1).median()[self.seen :]
        dates = self.curve.time[self.seen :][lasting <= (1 - share) * self.depth]
        return dates.iloc[0] if len(dates) else None


def read_tasks():
    curves = pd.concat(
        pd.read_csv(path, parse_dates=["time"], keep_default_na=False)
        for path in sorted((LIBRARY / "curves").glob("*.csv"))
    )
    groups = curves.groupby(["source", "event", "unit"])
    by_key = {key: rows.reset_index(drop=True) for key, rows in groups}
    cuts = pd.read_csv(LIBRARY / "tasks.csv", parse_dates=["origin"], keep_default_na=False)
    return [
        Task(
            cut.domain, cut.source, cut.stage, curve, (curve.time <= cut.origin).sum(), cut.horizon
        )
        for cut in cuts.itertuples()
        for curve in [by_key[cut.source, cut.event, cut.unit]]
    ]


def ours(task):
    """With default settings. It is told the direction and the times, and nothing else."""
    roles = {"performance": "value", "time": "time", "lower_is_better": task.sign > 0}
    return kingpost.forecast(task.past, **roles, future=task.ahead[["time"]])


def with_history(task, curves):
    """Also given the source's events that ended before this one began. None if under three."""
    earlier = [curve for curve in curves if curve.time.iloc[-1] < task.curve.time[0]]
    if len(earlier) < 3:
        return None
    seen = pd.concat([*earlier, task.curve[: task.seen]])[["event", "time", "value"]]
    roles = {"performance": "value", "time": "time", "event": "event"}
    future = task.ahead[["time"]].assign(event=task.curve.event[0])
    return kingpost.forecast(seen, **roles, lower_is_better=task.sign > 0, future=future)


def history(tasks):
    """For the sources that hold many events of one system."""
    rows = []
    for source in ONE_SYSTEM:
        own = [task for task in tasks if task.source == source]
        curves = {task.curve.event[0]: task.curve for task in own}.values()
        pairs = [(task, found) for task in own if (found := with_history(task, curves))]
        own, results = zip(*pairs, strict=True)
        row = {"Source": f"`{source}`", "Tasks": len(own)}
        for name, found in {"Alone": map(ours, own), "With earlier events": results}.items():
            sums = score(own, [result.forecast for result in found]).sum(numeric_only=True)
            row[name] = f"{sums.error / sums.naive:.2f} ({sums[80] / sums.rows:.0%})"
        rows.append(row)
    print_table(rows)


def exponential(task):
    """Harm decays at its mean rate since the peak, towards zero or the level before the fall."""
    values = task.sign * task.past.value.to_numpy()
    time, ahead = (
        (rows.time - task.past.time.iloc[-1]).dt.total_seconds() for rows in (task.past, task.ahead)
    )
    peak = len(values) - 1 - values[::-1].argmax()
    normal = 0 if task.sign > 0 else np.quantile(values[: peak + 1], 0.25)
    harm = values - normal
    rate = 0
    if peak < len(values) - 1 and harm[-1] > 0:
        rate = min(np.polyfit(time[peak:], np.log(harm[peak:].clip(harm[peak] / 100)), 1)[0], 0)
    return pd.DataFrame({"value": task.sign * (normal + harm[-1] * np.exp(rate * ahead))})


def chronos(tasks):
    from chronos import Chronos2Pipeline

    model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    levels = {"lower_95": 0.025, "lower_80": 0.1, "value": 0.5, "upper_80": 0.9, "upper_95": 0.975}
    for task in tasks:
        [quantiles], _ = model.predict_quantiles(
            [task.past.value.to_numpy(np.float32)], len(task.ahead), list(levels.values())
        )
        yield pd.DataFrame(quantiles[0].numpy(), columns=list(levels))


def score(tasks, forecasts):
    """A row for each task. Errors are in units of the depth so far."""
    rows = []
    for task, table in zip(tasks, forecasts, strict=True):
        actual = task.ahead.value.to_numpy()
        row = {"domain": task.domain, "past_peak": task.stage != "falling", "rows": len(actual)}
        row["error"] = np.abs(table.value.to_numpy() - actual).mean() / task.depth
        row["naive"] = np.abs(task.past.value.iloc[-1] - actual).mean() / task.depth
        for level in (80, 95):
            low, high = (table.get(f"{end}_{level}", np.nan) for end in ("lower", "upper"))
            row[level] = (
                np.sum((low <= actual) & (actual <= high)) if "lower_80" in table else np.nan
            )
        rows.append(row)
    return pd.DataFrame(rows)


def by_domain(scores):
    sums = scores.groupby("domain")[["error", "naive"]].sum()
    return sums.error / sums.naive


def headline(scores):
    whole, past_peak = by_domain(scores), by_domain(scores[scores.past_peak])
    figures = {"Score": whole.mean(), **whole.rename(str.capitalize)}
    figures |= {"Past the peak": past_peak.mean(), "Power, past the peak": past_peak.power}
    held = {f"In {level}% band": scores[level].sum() / scores.rows.sum() for level in (80, 95)}
    return {name: f"{figure:.3f}" for name, figure in figures.items()} | {
        name: f"{share:.0%}" if share else "" for name, share in held.items()
    }


def date_ranges(tasks, results, share):
    """For power past the peak. An open range, or none, counts as a miss."""
    rows = []
    for task, result in zip(tasks, results, strict=True):
        if task.domain == "power" and task.stage != "falling" and (true := task.true_date(share)):
            found = result.recovery[result.recovery.share == share].dropna()
            held = len(found) and found.earliest_80.item() <= true <= found.latest_80.item()
            rows.append((len(found), held))
    closed, held = np.mean(rows, axis=0)
    return {
        "Restored": f"{share:.0%}",
        "Tasks": len(rows),
        "Closed": f"{closed:.0%}",
        "Closed, and holds the date": f"{held:.0%}",
    }


def timed(task):
    """The result, and the CPU seconds that it took."""
    began = time.process_time()
    return ours(task), time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-chronos", action="store_true")
    parser.add_argument("--history", action="store_true", help="try past events instead")
    options = parser.parse_args()
    tasks = read_tasks()
    if options.history:
        history(tasks)
        return
    ours(tasks[0])  # To warm the process.
    with threadpool_limits(1):
        results, seconds = zip(*map(timed, tasks), strict=True)
    forecasts = {"Kingpost": [r.forecast for r in results], "Exponential": map(exponential, tasks)}
    if not options.no_chronos:
        began = time.process_time()
        forecasts["Chronos-2"] = list(chronos(tasks))
        print(
            f"Chronos-2 took {(time.process_time() - began) / np.sum(seconds):.1f} times our CPU."
        )
    mean, worst = 1000 * np.mean(seconds), 1000 * np.quantile(seconds, 0.95)
    print(f"CPU a curve: {mean:.0f} ms on average, and under {worst:.0f} ms in 95% of tasks.\n")
    print_table([{"Forecaster": name} | headline(score(tasks, f)) for name, f in forecasts.items()])
    print_table([date_ranges(tasks, results, share) for share in SHARES])


if __name__ == "__main__":
    main()
