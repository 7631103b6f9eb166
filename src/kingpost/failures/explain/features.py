"""The network's inputs for each signal: its evidence, its timing, and its relation to others.

Every feature is a ratio or a share, so neither names nor units play a part.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import dijkstra

from kingpost.failures.explain.evidence import PARTS, POWER, by_signal, by_view, pool
from kingpost.failures.explain.normal import View
from kingpost.failures.explain.onset import Located
from kingpost.failures.explain.showing import Showing
from kingpost.failures.explain.system import System
from kingpost.runtime.arrays import Array, Floats, Integers, Singles, quotient

_MOST_TRACED = 100  # components, the strongest, whose causes are followed back through the graph
Columns = Iterator[Array | float]
"""Features. Each is (signals,), or the same for all."""


def list_features(system: System, found: Located, showing: Showing) -> Singles:
    """(signals, features)"""
    length = found.stop - found.start
    whole = found.evidence.ratios(np.array([found.start]), length)[..., 0]
    since = showing.start - system.earliness[np.arange(len(whole[0, 0])), showing.start]
    delay = quotient(since - found.start, length / PARTS + 1)
    strength, throughout = _beyond_usual(showing.strength), _beyond_usual(by_signal(whole))
    kinship = list(_kinship(system, found, showing))
    akin = strength * kinship[0].clip(0) * (kinship[1] + 2) / 2
    columns = [
        *_evidence(system, found, showing, whole),
        *_timing(system, found, showing, delay),
        *_nature(system, found, showing),
        *kinship,
        *(
            column
            for size in (strength, throughout, akin)
            for column in _among_others(system, size, delay)
        ),
        *(column for size in (strength, akin) for column in _in_graph(system, size, delay)),
        *_in_general(system, found, whole),
    ]
    return np.array(np.broadcast_arrays(*columns), np.float32).T


def ways_to_symptoms(system: System, strength: Floats) -> Integers:
    """(components,) The next on the most abnormal path to a symptom. Negative if there is none."""
    noticed = np.unique(system.component[system.is_symptom])
    costs = system.causes(_costs(system.by_component(_beyond_usual(strength))))
    return np.asarray(dijkstra(costs, indices=noticed, return_predecessors=True, min_only=True)[1])


def _logged(sizes: Array) -> Array:
    """A doubly logarithmic compression, so that very large evidence saturates."""
    return np.asarray(2 * np.arcsinh(np.log1p(np.abs(sizes)) / 2))


def _beyond_usual(evidence: Array) -> Floats:
    return _logged((evidence - 1).clip(0)).astype(float)


def _evidence(system: System, found: Located, showing: Showing, whole: Singles) -> Columns:
    """By view: in its best window, in the whole incident, at its start, and in all the rest."""
    evidence, length = found.evidence, found.stop - found.start
    yield from _logged(showing.ratios).reshape(-1, whole.shape[-1])
    yield from _logged(by_view(whole))
    yield from _logged(
        by_view(evidence.ratios(np.array([found.start]), 2 * length // PARTS + 1)[..., 0])
    )
    begun = min(found.start, found.noticed)
    part = (system.rows - begun) // PARTS or 1
    parts = evidence.ratios(np.arange(begun, system.rows - part + 1, part), part)
    yield from _logged(parts[0]).mean(axis=-1)
    yield from np.sign(whole[0, [View.LEVEL, View.JITTER]]) * _logged(
        whole[0, [View.LEVEL, View.JITTER]]
    )
    yield _logged(by_signal(showing.ratios) / (1 + showing.worst))
    yield _logged(showing.worst)
    yield _logged(showing.already)
    yield system.by_component(_logged(showing.already))[system.component]


def _timing(system: System, found: Located, showing: Showing, delay: Floats) -> Columns:
    length, lasted = found.stop - found.start, showing.stop - showing.start
    yield np.sign(delay) * _logged(delay)
    yield np.sign(showing.start - found.start)
    yield np.tanh((showing.start - found.noticed) / length)
    yield np.tanh((showing.stop - found.stop) / length)
    yield np.tanh(np.log(lasted / length) / 2)
    yield 1 / np.sqrt(lasted)
    yield showing.start == system.first
    yield _logged(np.expm1(showing.timeliness))


def _nature(system: System, found: Located, showing: Showing) -> Columns:
    """What kind of signal it is, and by what factor a reading rose or fell."""
    departures = found.evidence.departures
    yield from (system.is_state, system.is_listed, system.is_symptom, departures.least[View.LEVEL])
    yield from departures.partner[[View.GIVEN_OTHERS, View.GIVEN_CAUSES]] >= 0
    rows = np.linspace(showing.start, showing.stop - 1, PARTS, axis=1).round().astype(int)
    now, usual = (
        np.take_along_axis(one, rows, 1) for one in (departures.numbers.values, departures.expected)
    )
    now, usual = (
        np.abs(one.mean(axis=1)) + departures.numbers.least
        for one in (np.where(np.isnan(now), usual, now), usual)
    )
    change = np.log(now / usual) * ~system.is_state
    yield from 2 * np.arcsinh(np.sqrt([change.clip(0), (-change).clip(0)]))


def _kinship(system: System, found: Located, showing: Showing) -> Iterator[Array]:
    """Each signal's similarity to the symptoms or, with none, to all signals that departed.

    The four features compare its course through the incident, its direction, its resolution, and
    its course in normal running.
    """
    departures, length = found.evidence.departures, found.stop - found.start
    weights = (1 + _beyond_usual(showing.strength)) ** POWER - 1
    weights = system.is_symptom * (1 + weights) if system.is_symptom.any() else weights
    weights, level = quotient(weights, weights.sum()), departures.series[View.LEVEL]

    def correlation(series: Singles) -> Array:
        series = series - series.mean(axis=1, keepdims=True)
        series = quotient(series, np.linalg.norm(series, axis=1, keepdims=True))
        together = weights.astype(np.float32) @ series
        return quotient(series @ together, float(np.linalg.norm(together)))

    yield correlation(
        showing.traces[:, max(found.start - length, system.first) : found.stop + length]
    )
    signs = np.tanh(level[:, found.start : found.stop].mean(axis=1))
    yield signs * (weights @ signs)
    yield np.abs(departures.least[View.LEVEL] - weights @ departures.least[View.LEVEL])
    yield np.abs(correlation(level[:, departures.normal]))


def _among_others(system: System, strength: Floats, delay: Floats) -> Columns:
    """A signal's strength beside that of all others, of its own component, and of earlier ones."""
    suspect, order = strength * ~system.is_symptom, np.argsort(delay, kind="stable")
    mass = np.bincount(system.component, suspect**2)
    yield from (strength, strength - suspect.max())
    yield (system.by_component(suspect) - suspect.max())[system.component]
    sooner = np.r_[0, np.maximum.accumulate(suspect[order])]
    yield from sooner[np.searchsorted(delay[order], [delay, delay - 1])]
    yield np.log1p(mass)[system.component] / 2
    yield np.log1p(np.abs(mass.sum() - mass))[system.component] / 2


def _costs(power: Floats) -> Floats:
    """The path cost of stepping back to each component: higher the less abnormal it is."""
    return np.asarray(np.exp(-2 * power))


def _in_graph(system: System, strength: Floats, delay: Floats) -> Columns:
    """A component's strength beside its causes' and effects', and how much it could account for."""
    power, weights = system.by_component(strength), strength**POWER
    since = quotient(*(np.bincount(system.component, one) for one in (delay * weights, weights)))
    links, columns = np.empty((2, 0), int) if system.links is None else system.links, []
    for there, here in (links, links[::-1]):
        order, (strongest, lead) = (
            np.argsort(power[there], kind="stable"),
            np.zeros((2, len(power))),
        )
        strongest[here[order]] = power[there[order]]
        lead[here[order]] = np.tanh((since[here] - since[there])[order] / 2)
        columns += [strongest, lead * strongest.clip(max=1)]
    costs, traced = system.causes(_costs(power)), np.argsort(-power, kind="stable")[:_MOST_TRACED]
    ways, shares = dijkstra(costs, indices=traced), quotient(power[traced] ** 2, power @ power)
    way = dijkstra(costs, indices=np.unique(system.component[system.is_symptom]), min_only=True)
    columns += [
        shares @ np.exp(-ways),
        shares @ np.isfinite(ways),
        np.exp(-way),
        np.isfinite(way),
        way == 0,
    ]
    return (column[system.component] * (system.links is not None) for column in columns)


def _in_general(system: System, found: Located, whole: Singles) -> Columns:
    """Features of the whole incident: its pooled evidence, and how well that is calibrated."""
    scan, evidence, length = found.scan, found.evidence, found.stop - found.start
    yield from (system.links is not None, system.at is None, system.first > 0, system.is_over)
    yield from (
        bool(system.is_symptom.any()),
        found.start == system.first,
        np.arcsinh(found.odds / 2),
    )
    yield _logged(by_signal(whole)[system.is_symptom].max(initial=0))
    noticed = found.noticed
    rest = system.rows - noticed
    windows = (
        (int(scan.length[found.window]), scan.evidence[:, found.window]),
        (length, by_signal(whole)),
    )
    for size, sizes in windows:
        yardstick = evidence.yardstick(size)
        yield from np.arcsinh(pool(sizes) - [yardstick.usual, yardstick.pooled.max()])
        beaten = np.mean(yardstick.pooled >= pool(sizes))
        yield 2 * np.tanh(np.sqrt(beaten * max(rest / size, 1)))
        yield from (np.sqrt(min(size / evidence.normal_rows, 1)), 1 / np.sqrt(size))
    yield _logged(np.array(len(system.values)))
    yield from np.tanh((found.start - noticed) / np.array([length, PARTS * rest]))
    yield found.stop <= noticed
    yield np.tanh((system.rows - found.stop) / length)
