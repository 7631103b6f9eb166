"""The Aralia fault trees: events found, and Birnbaum values beside exact ones from a BDD."""

import operator
import xml.etree.ElementTree as ET
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
from dd.autoref import BDD

import kingpost
from benchmarks.common import DATA, print_table
from kingpost.simulate.hourly import CUT_SETS
from kingpost.simulate.parts import any_cut_set

CHANCE = 0.01
UNRELATED = 50


class FaultTree:
    def __init__(self, path):
        root = ET.parse(path).getroot()
        self.gates = {gate.get("name"): gate[-1] for gate in root.iter("define-gate")}
        self.events = list(dict.fromkeys(self._events(self.gates["r1"], set())))

    def _events(self, node, seen):
        """Depth first, which is a good order for a BDD."""
        if (name := node.get("name")) is None:
            for child in node:
                yield from self._events(child, seen)
        elif name not in self.gates:
            yield name
        elif name not in seen:
            seen.add(name)
            yield from self._events(self.gates[name], seen)

    def top(self, values):
        """The top event, from anything with &, | and ~ for each basic event."""
        return self._value(self.gates["r1"], dict(values.items()))

    def _value(self, node, known):
        if (name := node.get("name")) is not None:
            if name not in known:
                known[name] = self._value(self.gates[name], known)
            return known[name]
        inputs = [self._value(child, known) for child in node]
        if node.tag == "not":
            return ~inputs[0]
        if node.tag == "xor":
            return reduce(lambda a, b: (a & ~b) | (~a & b), inputs)
        least = int(node.get("min", len(inputs) if node.tag == "and" else 1))
        ways = (reduce(operator.and_, some) for some in combinations(inputs, least))
        return reduce(operator.or_, ways)

    def exact(self):
        """Each event's Birnbaum importance and criticality."""
        bdd = BDD()
        bdd.declare(*self.events)
        top = self.top({event: bdd.var(event) for event in self.events})
        chances = np.full((len(self.events), 1 + 2 * len(self.events)), CHANCE)
        for i, row in enumerate(chances):
            row[1 + 2 * i : 3 + 2 * i] = 1, 0
        risks = _probability(top, dict(zip(self.events, chances, strict=True)), {})
        birnbaum = pd.Series(risks[1::2] - risks[2::2], self.events)
        return birnbaum, birnbaum * CHANCE / risks[0]

    def draw(self, rows, seed):
        names = self.events + [f"unrelated{k}" for k in range(UNRELATED)]
        log = pd.DataFrame(
            np.random.default_rng(seed).random((rows, len(names))) < CHANCE, columns=names
        )
        return log.assign(failure=self.top(log)).astype(np.int8)


def _probability(node, chances, known):
    if node.negated:
        return 1 - _probability(~node, chances, known)
    if node.var is None:
        return 1.0
    if int(node) not in known:
        low, high = (_probability(child, chances, known) for child in (node.low, node.high))
        known[int(node)] = low + chances[node.var] * (high - low)
    return known[int(node)]


def errors(log, result, exact):
    """Absolute errors of Birnbaum values: ours, and a plain difference of failure rates."""
    ours = result.components.set_index("name").birnbaum[exact.index]
    plain = pd.Series({c: log.failure.groupby(log[c]).mean().diff().iloc[-1] for c in exact.index})
    return pd.DataFrame({"ours": ours - exact, "plain": plain - exact}).abs()


def storms(seed):
    log = kingpost.simulate_plant("storms", seed=seed).data
    failed = log.filter(regex="^C").to_numpy(bool).T
    exact = {}
    for i in range(len(failed)):
        on, off = (
            any_cut_set(np.where(np.arange(len(failed))[:, None] == i, state, failed), CUT_SETS)
            for state in (True, False)
        )
        exact[f"C{i + 1}"] = on.mean() - off.mean()
    return errors(
        log, kingpost.find_critical(log, failure="failure", time="time"), pd.Series(exact)
    )


def main():
    trees = {
        path.stem: FaultTree(path) for path in sorted((DATA / "critical/aralia").glob("*.xml"))
    }
    truths = {name: tree.exact() for name, tree in trees.items()}
    for independent in (True, False):
        rows, pooled = [], []
        for name, tree in trees.items():
            log, (birnbaum, criticality) = tree.draw(50_000, 0), truths[name]
            result = kingpost.find_critical(log, failure="failure", independent_rows=independent)
            wanted = set(criticality.index[criticality >= 0.03])
            pooled.append(errors(log, result, birnbaum))
            rows.append(
                {
                    "Tree": name,
                    "Failures": int(log.failure.sum()),
                    "Criticality ≥ 3%": len(wanted),
                    "Found": len(wanted & set(result.named)),
                    "Unrelated named": sum(c.startswith("unrelated") for c in result.named),
                    "Birnbaum error, to plain": pooled[-1].ours.mean() / pooled[-1].plain.mean(),
                }
            )
        error = pd.concat(pooled).mean()
        totals = {key: sum(row[key] for row in rows) for key in list(rows[0])[1:-1]}
        print("With --independent-rows" if independent else "Rows taken to be in time order")
        print_table([*rows, {"Tree": "all", **totals, "": error.ours / error.plain}])
    error = pd.concat(map(storms, range(10)))
    critical = error.loc[[f"C{n}" for n in range(1, 11)]].mean()
    print(
        f"storms, Birnbaum error to plain: {error.ours.mean() / error.plain.mean():.2f} on all",
        end="",
    )
    print(f", {critical.ours / critical.plain:.2f} on the critical components")


if __name__ == "__main__":
    main()
