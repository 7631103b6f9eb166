"""How often the true cause of one incident comes first, and among the first three, beside peers.

Arguments choose the methods: kingpost, z-score, baro, dowhy; or `normal`, for false alarms.
"""

import re
import sys
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import kingpost
from benchmarks.common import DATA, print_table, timed

LATHE, SHOP, TEP = (DATA / "critical" / name for name in ("lathe", "pet_shop", "tennessee_eastman"))
LONG = {"time": "time_s", "tag": "node", "value": "value"}


class Case(NamedTuple):
    log: pd.DataFrame
    options: dict
    causes: set


@cache
def read(path):
    dtype = {"node": "category", "value": "category"} if LATHE in path.parents else None
    table = pd.read_csv(path, dtype=dtype)
    return table.astype({"time": "M8[s]"}) if "time" in table else table


def lathe(graph=True):
    for row in read(LATHE / "truth.csv").itertuples():
        options = {
            "at": row.at,
            "normal": read(LATHE / "normal.csv.gz"),
            "symptom": row.symptoms.split(),
            **LONG,
        }
        options |= {"graph": read(LATHE / "graph.csv")} if graph else {}
        yield Case(read(LATHE / row.file), options, set(row.causes.split()))


def shop(level):
    for row in read(SHOP / "truth.csv").itertuples():
        if row.file.startswith(level):
            files = {
                "normal": read(SHOP / level / "normal.csv.gz"),
                "graph": read(SHOP / level / "graph.csv"),
            }
            options = {
                "time": "time",
                "at": row.at,
                "symptom": [row.symptom],
                "components": "^([^|]+)",
            }
            yield Case(read(SHOP / row.file), options | files, {row.cause})


def eastman(fault):
    return pd.DataFrame(
        np.loadtxt(TEP / f"d{fault}_te.dat"), columns=read(TEP / "variables.csv").name
    )


def tennessee():
    for fault in ("04", "11", "14"):
        yield Case(eastman(fault), {"at": 161, "normal": eastman("00")}, {"XMV_10", "XMEAS_9"})


def services(graph=False, seeds=range(1000, 1100)):
    for made in (kingpost.simulate_incident(seed=seed) for seed in seeds):
        options = {"time": "time", "at": made.truth["at"], "components": "^(.+)_"}
        options |= {"graph": made.graph, "symptom": [made.truth["symptom"]]} if graph else {}
        yield Case(made.data, options, {made.truth["cause"]})


SETS = {
    "Lathe": lathe,
    "Lathe, no graph": lambda: lathe(graph=False),
    "Shop, low traffic": lambda: shop("low"),
    "Shop, high traffic": lambda: shop("high"),
    "Tennessee Eastman, no graph": tennessee,
    "Simulated services": lambda: services(True, range(1000, 1040)),
    "The same, no graph or symptom": services,
}


def ours(case):
    return list(kingpost.explain_incident(case.log, **case.options).suspects.name)


_wide = {}


def wide(table):
    """A long log as numbers, once a second. True is 1, and text is blank."""
    if id(table) not in _wide:
        values = pd.to_numeric(
            table.value.astype(str).replace({"True": "1", "False": "0"}), errors="coerce"
        )
        last = values.groupby([np.ceil(table.time_s), table.node.astype(str)]).last().unstack()
        _wide[id(table)] = last.reindex(np.arange(last.index.max() + 1)).ffill()
    return _wide[id(table)]


def split(case):
    """For the peers: normal running, and the rows from the incident on."""
    log, normal, at = case.log, case.options.get("normal"), case.options["at"]
    if "tag" in case.options:
        log, normal = wide(log), wide(normal)
    elif "time" in log:
        log, normal, at = (
            log.set_index("time"),
            None if normal is None else normal.set_index("time"),
            pd.Timestamp(at),
        )
    else:
        at -= 1
    before, after = log[log.index < at], log[log.index >= at]
    normal = before if normal is None else normal.reindex(columns=log.columns)
    # A signal that normal running lacks is measured from the log's first row.
    return normal.fillna(log.iloc[0][normal.isna().all()]), after


def owner(case, signal):
    return re.search(case.options.get("components", "(.*)"), signal)[1]


def by_score(case, centre, spread):
    """Components by the largest score of any of their signals but the symptoms."""
    normal, after = split(case)
    scores = ((after - centre(normal)).abs() / spread(normal).replace(0, 1)).max()
    scores = scores.drop(case.options.get("symptom", [])).sort_values(ascending=False)
    return list(dict.fromkeys(owner(case, signal) for signal in scores.index))


def z_score(case):
    return by_score(case, pd.DataFrame.mean, pd.DataFrame.std)


def baro(case):
    """BARO's scorer: distance from the median in interquartile ranges, or in units if that is 0."""
    return by_score(case, pd.DataFrame.median, lambda own: own.quantile(0.75) - own.quantile(0.25))


def dowhy(case):
    """DoWhy's attribution of the symptom's worst row, with linear mechanisms. It needs a graph."""
    import networkx as nx
    from dowhy import gcm

    if "graph" not in case.options:
        return None
    gcm.config.disable_progress_bars()
    gcm.util.general.set_random_seed(0)
    (normal, after), symptom = split(case), case.options["symptom"][0]
    target = owner(case, symptom)
    # It takes one signal a component: the one that measures what the symptom does.
    like = {
        name: owner(case, name)
        for name in normal
        if name == owner(case, name) + symptom.removeprefix(target)
    }
    normal, after = (own[list(like)].rename(columns=like) for own in (normal, after))
    usual = normal.median().fillna(0)
    normal, after = normal.fillna(usual), after.fillna(usual)
    graph = nx.DiGraph(list(case.options["graph"].itertuples(index=False)))
    for node in [node for node in graph if node not in normal]:
        graph.add_edges_from((a, b) for a in list(graph.pred[node]) for b in list(graph.succ[node]))
        graph.remove_node(node)
    graph = graph.subgraph({target, *nx.ancestors(graph, target)}).copy()
    while not nx.is_directed_acyclic_graph(graph):
        graph.remove_edge(*nx.find_cycle(graph)[-1])
    model = gcm.InvertibleStructuralCausalModel(graph)
    for node in graph:
        linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        model.set_causal_mechanism(
            node, linear if graph.in_degree(node) else gcm.EmpiricalDistribution()
        )
    gcm.fit(model, normal[:: len(normal) // 5000 + 1])
    worst = after.iloc[[(after[target] - normal[target].median()).abs().argmax()]]
    quick = gcm.shapley.ShapleyConfig(
        gcm.shapley.ShapleyApproximationMethods.PERMUTATION, num_permutations=10, n_jobs=1
    )
    shares = gcm.attribute_anomalies(
        model,
        target,
        worst,
        attribute_mean_deviation=True,
        num_distribution_samples=300,
        shapley_config=quick,
    )
    return sorted(set(shares) - {target}, key=lambda node: (-abs(shares[node][0]), node))


def normal_stretches():
    """Later stretches of each set's normal running, as incidents beside the earlier 70% of it."""
    for level in ("low", "high"):
        rows, case = read(SHOP / level / "normal.csv.gz"), next(shop(level))
        options = case.options | {"normal": rows[:412], "at": 3, "symptom": []}
        yield f"Shop, {level} traffic", [(rows[k : k + 5], options) for k in range(412, 585, 5)]
    rows = eastman("00")
    yield (
        "Tennessee Eastman",
        [(rows[k : k + 60], {"normal": rows[:672], "at": 31}) for k in range(672, 901, 12)],
    )
    rows, cases = read(LATHE / "normal.csv.gz"), []
    end = rows.time_s.max()
    options = {"normal": rows[rows.time_s < 0.7 * end], "graph": read(LATHE / "graph.csv"), **LONG}
    for start in np.linspace(0.7 * end, end - 200, 40):
        held = (
            rows[rows.time_s <= start].groupby("node", observed=True).tail(1).assign(time_s=start)
        )
        log = pd.concat([held, rows[rows.time_s.between(start, start + 165, "right")]])
        last = log.groupby("node", observed=True).tail(1).assign(time_s=start + 165)
        cases.append((pd.concat([log, last]), options | {"at": start + 140}))
    yield "Lathe", cases


def main():
    methods = {"kingpost": ours, "z-score": z_score, "baro": baro, "dowhy": dowhy}
    chosen, rows = sys.argv[1:] or [*methods, "normal"], []
    for title, cases in SETS.items() if set(chosen) & methods.keys() else ():
        row, cases = {"Set": title}, list(cases())
        for name in (name for name in chosen if name in methods):
            ranked = [methods[name](case) for case in cases]
            hits = [
                [bool(case.causes & set(own[:k])) for k in (1, 3)]
                for case, own in zip(cases, ranked, strict=True)
                if own is not None
            ]
            row[name] = "{:.2f} / {:.2f}".format(*np.mean(hits, 0)) if hits else "–"
        print(row, file=sys.stderr, flush=True)
        rows.append(row)
    if rows:
        print_table(rows)
    if "normal" in chosen:
        rows = []
        for title, cases in normal_stretches():
            count = sum(kingpost.explain_incident(log, **own).unusual for log, own in cases)
            rows.append({"Normal running": title, "Unusual": f"{count} of {len(cases)}"})
        print_table(rows)
        made = kingpost.simulate_incident(components=75, rows=2000)
        seconds = timed(lambda: kingpost.explain_incident(made.data, at=made.truth["at"]))[1]
        print(f"300 signals and 2,000 rows: {seconds:.1f} s")


if __name__ == "__main__":
    main()
