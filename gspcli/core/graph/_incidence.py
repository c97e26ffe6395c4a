"""Loops over the edges of a symmetric CSR matrix, in the order of `Edges`. Signals come as flat rows of `width`."""

import numpy as np

from gspcli.model.arrays import Array
from gspcli.runtime.jit.primitives import fetch, sqrt


def multiply(
    starts: Array, indices: Array, weights: Array, on_nodes: Array, on_edges: Array, width: int, adjoint: int
) -> None:
    """Set each edge's values to √|w|·(xu − sign(w)·xv); or add the adjoint of that to the nodes' values."""
    edge, last = 0, len(indices) - 1
    for u in range(len(starts) - 1):
        for entry in range(starts[u], starts[u + 1]):
            fetch(on_nodes, width * max(indices[min(entry + 32, last)], u))
            v, w = np.int64(indices[entry]), weights[entry]
            if v < u or (v == u and w >= 0):
                continue
            root, sign = sqrt(abs(w) if v > u else -w / 2), np.sign(w)
            for k in range(width):
                if adjoint:
                    flow = root * on_edges[edge * width + k]
                    on_nodes[u * width + k] += flow
                    on_nodes[v * width + k] -= sign * flow
                else:
                    on_edges[edge * width + k] = root * (on_nodes[u * width + k] - sign * on_nodes[v * width + k])
            edge += 1


def sum_differences(
    starts: Array,
    indices: Array,
    weights: Array,
    on_nodes: Array,
    power: int,
    signed_degrees: int,
    sums: Array,
    first: int,
    stop: int,
) -> None:
    """Add the terms of `summed_differences` to `sums`, for the edges whose earlier node is in `first`…`stop`."""
    width, last = len(sums), len(indices) - 1
    for u in range(first, stop):
        for entry in range(starts[u], starts[u + 1]):
            fetch(on_nodes, width * max(indices[min(entry + 32, last)], u))
            v, w = np.int64(indices[entry]), weights[entry]
            if v >= u:
                size, sign = abs(w) if v > u else abs(w) / 2, np.sign(w)
                if signed_degrees:
                    size *= sign if power == 2 else 1.0
                    sign = 1.0
                for k in range(width):
                    difference = abs(on_nodes[u * width + k] - sign * on_nodes[v * width + k])
                    sums[k] += size * difference * (difference if power == 2 else 1.0)


def link_edges(
    starts: Array, incident: Array, source: Array, target: Array, places: Array, linked: Array, start: int, stop: int
) -> None:
    """List for a range of edges the others at its two ends, ascending, by merging the ends' sorted lists of edges."""
    count, place = len(source), places[start]
    for edge in range(start, stop):
        fetch(starts, target[min(edge + 16, count - 1)])
        fetch(incident, starts[target[min(edge + 8, count - 1)]])
        left, left_end = starts[source[edge]], starts[source[edge] + 1]
        right, right_end = starts[target[edge]], starts[target[edge] + 1]
        while left < left_end or right < right_end:
            first = incident[left] if left < left_end else count
            second = incident[right] if right < right_end else count
            left += first <= second
            right += second <= first
            if min(first, second) != edge:
                linked[place] = min(first, second)
                place += 1
