"""`risk` on fleets with known hazards, and on real fleets that are cut by date, beside two rivals.

Arguments: `sweep`, with the first seed after it; `real`; or folders of further fleets. Each of
those has `events.csv` (unit, time, and perhaps end) and perhaps `register.csv`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import kingpost
from benchmarks.common import DATA, print_table, timed
from kingpost.simulate.parts import wandering

DAYS, FLEETS, CUTS, SPAN = 1000, 200, (0.6, 0.75, 0.9), 0.1
START = pd.Timestamp("2020-01-01")
KINDS = "alike", "attribute", "frailty", "wear", "idle signals", "signal"


def known_fleet(seed):
    """Its kind, the arguments of `estimate_risk`, and the true chance of each unit by name."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    units = int(10 ** rng.uniform(1, 2.7 if "signal" in kind else 5))
    span = 10 * int(10 ** rng.uniform(0, np.log10(DAYS / 20)))
    failures = min(10 ** rng.uniform(1.4, 3.7), 8 * units)
    born = 10 * rng.integers(0, 0.09 * DAYS, units) * (rng.random() < 0.5) * (np.arange(units) > 0)
    factor, register = np.ones(units), pd.DataFrame({"unit": range(units)})
    register = register.assign(make=rng.choice([*"abc"], units), size=rng.lognormal(0, 0.7, units))
    if kind == "attribute":
        factor = register["size"].to_numpy() * np.where(register.make == "a", 3, 1)
    elif kind == "frailty":
        factor = rng.gamma(1, 1, units)
    shape = rng.uniform(1.5, 3) if kind == "wear" else 1
    factor = factor * failures / np.sum(factor * (DAYS - born) ** shape)
    if "signal" in kind:
        return kind, *logged(factor, born, span, kind == "signal", rng)
    unit = np.repeat(np.arange(units), rng.poisson(factor * (DAYS - born) ** shape))
    time = born[unit] + (DAYS - born[unit]) * rng.random(len(unit)) ** (1 / shape)
    truth = -np.expm1(-factor * ((DAYS - born + span) ** shape - (DAYS - born) ** shape))
    given = {
        "data": pd.DataFrame({"unit": unit, "time": dated(time), "cause": "fault"}),
        "tag": "cause",
        "fleet": register.assign(installed=dated(born)),
        "since": START,
        "until": dated([DAYS])[0],
    }
    return kind, given | {"within": f"{span}d"}, pd.Series(truth).rename(str)


def logged(rate, born, span, related, rng):
    """A row every ten days, with three wandering signals. The first may multiply the rate."""
    units, rows, memory = len(rate), DAYS // 10, 0.95
    signals = wandering((3, units, rows), memory, rng)

    def chance(signal):
        return -np.expm1(-10 * rate[0] * np.exp(related * (signal - 0.5)))

    failed = rng.random((units, rows)) < chance(signals[0])
    signal, lasts = signals[0, :, -1], np.ones((500, units))
    for _ in range(span // 10):
        signal = memory * signal + np.sqrt(1 - memory**2) * rng.normal(size=lasts.shape)
        lasts *= 1 - chance(signal)
    unit, row = np.divmod(np.arange(units * rows), rows)
    log = pd.DataFrame(signals.reshape(3, -1).T).add_prefix("s")
    log = log.assign(unit=unit, time=dated(10 * row), failure=failed.ravel())[
        10 * row >= born[unit]
    ]
    given = {"data": log, "failure": "failure", "within": f"{span}d"}
    return given, pd.Series(1 - lasts.mean(0)).rename(str)


def dated(days):
    return START + pd.to_timedelta(np.round(np.multiply(days, 86_400)), "s")


def judge_known(seed):
    """One standard error is the fit's alone: that of a rate from so many failures."""
    kind, given, truth = known_fleet(seed)
    result = kingpost.estimate_risk(**given, unit="unit", time="time")
    chances, true = result.units.probability, truth[result.units.unit].sum()
    error, alike = abs(result.expected_failures / true - 1), kind in ("alike", "idle signals")
    return {
        "Fleet": kind,
        "Total is near": error <= max(0.2, 2 / np.sqrt(result.failures)),
        "With the count's own error": error
        <= max(0.2, 2 * np.sqrt(1 / result.failures + 1 / true)),
        "Equal units are within 20%": chances.max() <= 1.2 * chances.min() if alike else np.nan,
    }


def sweep(first=1000):
    found = pd.DataFrame([judge_known(seed) for seed in range(first, first + FLEETS)])
    found = found.set_index("Fleet").astype(float)
    table = found.groupby(level=0, sort=False).mean()
    table.loc["all"] = found.mean()
    return table.reset_index().to_dict("records")


def lanl():
    events = pd.read_csv(DATA / "critical/lanl/failures.csv.gz", dtype=str).dropna(subset="nodenum")
    times = {
        new: pd.to_datetime(events[old], format="mixed")
        for new, old in (("time", "Prob Started"), ("end", "Prob Fixed"))
    }
    return events[["System", "nodenum"]].assign(**times), {"unit": ["System", "nodenum"]}


def gpu_cluster():
    events = pd.read_csv(DATA / "critical/gpu_cluster/faults.csv", parse_dates=["start", "end"])
    return events.rename(columns={"start": "time", events.columns[0]: "unit"})[
        ["unit", "time", "end"]
    ], {"fleet": 400}


def azure_fleet():
    events, register = (
        pd.read_csv(DATA / f"critical/azure_fleet/PdM_{name}.csv").rename(
            columns={"machineID": "unit"}
        )
        for name in ("failures", "machines")
    )
    return events.assign(time=pd.to_datetime(events.datetime))[["unit", "time"]], {
        "fleet": register
    }


def of_folder(folder):
    events, register = pd.read_csv(folder / "events.csv"), folder / "register.csv"
    events = events.assign(
        **{name: pd.to_datetime(events[name]) for name in {"time", "end"} & {*events}}
    )
    return events.filter(["unit", "time", "end"]), {
        "fleet": pd.read_csv(register)
    } if register.exists() else {}


def gamma_poisson(count, years, kind):
    """The rate of a unit's kind, times (1 + its failures) / (1 + those expected of it)."""
    rate = count.groupby(kind).transform("sum") / years.groupby(kind).transform("sum")
    return rate * (1 + count) / (1 + rate * years)


def auc(score, failed):
    ranks, hits = rankdata(np.float32(score)), failed.sum()
    return (ranks[failed].sum() - hits * (hits + 1) / 2) / hits / (len(failed) - hits)


def judge_real(name, events, options):
    """At each cut, fitted on all that came before, for the next tenth of the record."""
    options = {"unit": "unit"} | options
    keys = events[np.atleast_1d(options["unit"])].astype(str).agg(" / ".join, axis=1)
    first, length = events.time.min(), events.time.max() - events.time.min()
    for share in CUTS:
        cut, span = (first + share * length).floor("D"), (SPAN * length).floor("D")
        early = events[events.time <= cut].assign(cause="fault")
        times = {"on": "time", "off": "end"} if "end" in events else {"time": "time"}
        given = {**times, **options, "tag": "cause", "until": cut, "within": span}
        result, seconds = timed(
            lambda early=early, given=given: kingpost.estimate_risk(early, **given)
        )
        units = result.units.set_index("unit")
        failed = units.index.isin(keys[events.time.between(cut, cut + span, "right")])
        count = keys[early.index].value_counts().reindex(units.index, fill_value=0)
        years, kind = (
            pd.Series((cut - first).days / 365, units.index),
            units.index.str.count(" / ") * 0,
        )
        if isinstance(register := options.get("fleet"), pd.DataFrame):
            register = register.set_axis(register.unit.astype(str)).reindex(units.index)
            if "installed" in register:
                years = np.fmin(
                    years, (cut - pd.to_datetime(register.installed)).dt.days.clip(1) / 365
                )
            kinds = register.drop(columns=["unit", "installed"], errors="ignore").select_dtypes(
                exclude="number"
            )
            kind = kinds.iloc[:, 0].fillna("") if kinds.shape[1] else kind
        elif options["unit"] != "unit":
            kind = units.index.str.partition(" / ").get_level_values(0)
        yield {
            "Fleet": name,
            "Cut": f"{cut:%Y-%m}",
            "Expected": round(result.expected_failures),
            "Range": f"{result.expected_failures_low} to {result.expected_failures_high}",
            "Failed": int(failed.sum()),
            "AUC": auc(units.probability, failed),
            "Past rate's": auc(count / years, failed),
            "Gamma–Poisson's": auc(gamma_poisson(count, years, kind), failed),
            "Seconds": seconds,
        }


def main():
    part, *more = sys.argv[1:] or ["real"]
    if part == "sweep":
        print_table(sweep(*map(int, more)))
        return
    fleets = {read.__name__: read() for read in (lanl, gpu_cluster, azure_fleet) if part == "real"}
    fleets = fleets or {Path(one).name: of_folder(Path(one)) for one in (part, *more)}
    print_table([row for name, fleet in fleets.items() for row in judge_real(name, *fleet)])


if __name__ == "__main__":
    main()
