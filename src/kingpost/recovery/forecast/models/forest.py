"""Extremely randomised regression trees (Geurts et al. 2006), a whole forest in one kernel.

scikit-learn's would take three quarters of a forecast's time. Here one pass over a node's rows
tries a cut on `LANES` features at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.bart.random import Stream, below, new_stream, uniform
from kingpost.jit import part, routine
from kingpost.lanes import LANES, Singles, aligned_zeros, if_less, lanes, lanes_in
from kingpost.recovery.forecast.panel import Rows
from kingpost.recovery.forecast.state import Floats

LEAF = 5
"""The fewest rows in one."""

# A node's rows are sample[start:stop]. Its children are `left` and the next; a leaf has 0.
_NODE = np.dtype(
    [("value", np.float32), ("cut", np.float32)]
    + [(name, np.int32) for name in ("feature", "left", "start", "stop")]
)
_LOW, _HIGH, _CUT, _COUNT, _WEIGHT, _TOTAL = range(6)


class _Data(NamedTuple):
    features: Singles
    """(rows, features and padding)"""
    weight: Singles
    weighted: Singles
    """The target times the weight."""


class Forest(NamedTuple):
    nodes: NDArray[Any]
    """(trees, most nodes)"""

    @classmethod
    def grow(
        cls, features: Floats, target: Floats, weight: Floats, samples: Rows, seed: int
    ) -> "Forest":
        """A tree for each of (trees, rows) `samples`. Each node tries half of the features."""
        count = features.shape[1]
        width, weight = -(-count // LANES) * LANES, weight / weight.mean()
        padded = aligned_zeros(len(features) * width // LANES, LANES).reshape(-1, width)
        padded[:, :count] = features
        data = _Data(padded, weight.astype(np.float32), (weight * target).astype(np.float32))
        nodes = np.zeros((len(samples), 2 * samples.shape[1] // LEAF + 1), _NODE)
        room = aligned_zeros(6 * width // LANES, LANES).reshape(6, width)
        stream = new_stream(np.random.SeedSequence(seed))
        _grow(data, samples.copy(), np.arange(count), room, stream, nodes)
        return cls(nodes)

    def votes(self, features: Floats) -> Floats:
        """(rows, trees)"""
        votes = np.empty((len(features), len(self.nodes)))
        _vote(self.nodes, np.ascontiguousarray(features, np.float32), votes)
        return votes


@routine
def _grow(
    data: _Data, samples: Rows, order: Rows, room: Singles, stream: Stream, nodes: NDArray[Any]
) -> None:
    for t in range(len(samples)):
        tree, at, end = nodes[t], 0, 1
        tree[0]["stop"] = samples.shape[1]
        while at < end:
            node = tree[at]
            at += 1
            rows = samples[t, node["start"] : node["stop"]]
            weight = total = 0.0
            for row in rows:
                weight += data.weight[row]
                total += data.weighted[row]
            node["value"] = total / weight
            if rows.size < 2 * LEAF:
                continue
            _draw_cuts(data, rows, order, room, stream)
            feature = _best_feature(data, rows, order, room, weight, total)
            if feature >= 0:
                node["feature"], node["cut"], node["left"] = feature, room[_CUT, feature], end
                middle = node["start"] + _partition(data.features[:, feature], rows, node["cut"])
                tree[end]["start"], tree[end]["stop"] = node["start"], middle
                tree[end + 1]["start"], tree[end + 1]["stop"] = middle, node["stop"]
                end += 2


@part
def _draw_cuts(data: _Data, rows: Rows, order: Rows, room: Singles, stream: Stream) -> None:
    """Shuffle some features to the front of `order`, and cut each anywhere in its range."""
    features, blocks = lanes_in(data.features), room.shape[1] // LANES
    for block in range(blocks):
        low = high = features[rows[0] * blocks + block]
        for row in rows:
            own = features[row * blocks + block]
            low, high = if_less(own, low, own, low), if_less(high, own, own, high)
        lanes_in(room[_LOW])[block], lanes_in(room[_HIGH])[block] = low, high
    for place in range(_tried(order)):
        other = place + below(stream, order.size - place)
        order[place], order[other] = order[other], order[place]
        least, most = room[_LOW, order[place]], room[_HIGH, order[place]]
        room[_CUT, order[place]] = least + uniform(stream) * (most - least)


@part
def _best_feature(
    data: _Data, rows: Rows, order: Rows, room: Singles, weight: float, total: float
) -> int:
    """The one whose cut leaves the least squared error; -1 if none leaves two whole leaves."""
    features, blocks = lanes_in(data.features), room.shape[1] // LANES
    for block in range(blocks):
        cut = lanes_in(room[_CUT])[block]
        counts = weights = totals = lanes(0)
        for row in rows:
            right = if_less(cut, features[row * blocks + block], 1, 0)
            counts += right
            weights += right * data.weight[row]
            totals += right * data.weighted[row]
        lanes_in(room[_COUNT])[block] = counts
        lanes_in(room[_WEIGHT])[block], lanes_in(room[_TOTAL])[block] = weights, totals
    best, most = -1, -1.0
    for feature in order[: _tried(order)]:
        own_weight, own_total = room[_WEIGHT, feature], room[_TOTAL, feature]
        if LEAF <= room[_COUNT, feature] <= rows.size - LEAF and 0 < own_weight < weight:
            explained = own_total**2 / own_weight + (total - own_total) ** 2 / (weight - own_weight)
            if explained > most:
                best, most = feature, explained
    return best


@part
def _tried(order: Rows) -> int:
    return max(1, order.size // 2)


@part
def _partition(values: Singles, rows: Rows, cut: float) -> int:
    """Put first the rows that go left, without a branch to mispredict, and count them."""
    count = 0
    for place in range(rows.size):
        row = rows[place]
        rows[place], rows[count] = rows[count], row
        count += not values[row] > cut
    return count


@routine
def _vote(nodes: NDArray[Any], features: Singles, votes: Floats) -> None:
    for t in range(len(nodes)):
        tree = nodes[t]
        for row in range(len(features)):
            node = tree[0]
            while node["left"]:
                node = tree[node["left"] + (features[row, node["feature"]] > node["cut"])]
            votes[row, t] = node["value"]
