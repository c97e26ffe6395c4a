"""The approximate minimum degree order (Amestoy, Davis and Duff, 1996), which gives up once it is too costly.

Eliminating a node joins its neighbours into a clique, which is kept as a list of members under the pivot's number.
Each remaining node lists first its cliques, and then those neighbours that no clique covers. Nodes with equal lists are
merged, and are eliminated together.

What is known of a node or a clique lies in one row of `state`, and so in one line of the cache.
"""

import numpy as np

from gspcli.model.arrays import Array

START, LENGTH = 0, 1  # of a node's list in `lists`, or of a clique's members in `members`
CLIQUES = 2  # how many of a node's list are cliques
WEIGHT = 3  # how many nodes it stands for: 0 once it is gone, and negated while it is in the newest clique
DEGREE = 4  # a bound on the weight of a node's neighbours; or a clique's weight, which is 0 once another covers it
AFTER, BEFORE = 5, 6  # in the chain of the nodes of one degree; or the next node of one hash, and that hash
RING = 7  # the next of the nodes that were merged with it
MARK, OUTSIDE = 8, 9  # the last pivot to visit it, or −1; and a clique's weight outside the newest clique
COLUMNS = 16
HASHES = 2**12
_LISTED = -2


def minimum_degree(
    indptr: Array,
    lists: Array,
    state: Array,
    members: Array,
    chains: Array,
    order: Array,
    hub_degree: float,
    limits: Array,
    totals: Array,
) -> None:
    """Fill `order`, and add to `totals` the steps taken, the factor's flops and its entries.

    The steps become infinite if they or the flops are set to pass their `limits`. `lists` comes as the matrix's
    indices, and `state` as zeros. `chains` comes as −1, and holds the first node of each degree, and of each hash.
    """
    by_degree, by_hash, n = chains[0], chains[1], len(order)
    for node in range(len(order) - 1, -1, -1):
        length = indptr[node + 1] - indptr[node]
        state[node, START], state[node, LENGTH], state[node, RING], state[node, MARK] = indptr[node], length, node, -1
        if length > hub_degree:
            n -= 1
            order[n], height = node, len(order) - 1 - n
            totals[1], totals[2] = totals[1] + float(height) * height, totals[2] + height
        else:
            state[node, WEIGHT], state[node, DEGREE] = 1, max(length - 1, 0)
            _link(state, by_degree, node)
    done = least = filled = 0
    head_start = 0.02 + 1e5 / (len(lists) + 1)  # in a small graph, steps are quick and may be uneven
    while done < n:
        while by_degree[least] < 0:
            least += 1
        pivot = by_degree[least]
        if filled + n - done > len(members):
            filled = _compact(state, members, order[:done])
        end = _gather_clique(state, lists, members, by_degree, pivot, filled)
        clique = members[filled:end]
        totals[0] += _measure_overlaps(state, lists, clique, pivot)
        for node in clique:
            _shorten_list(state, lists, by_hash, node, pivot)
        size = 0
        for node in clique:
            if state[node, WEIGHT] and by_hash[state[node, BEFORE]] >= 0:
                _merge_twins(state, lists, by_hash, state[node, BEFORE])
        for node in clique:
            size -= state[node, WEIGHT]

        node, height = pivot, size + len(order) - n
        while True:
            order[done], node, done = node, state[node, RING], done + 1
            totals[1] += float(height) * height
            totals[2] += height
            height += 1
            if node == pivot:
                break
        state[pivot, START], state[pivot, DEGREE], state[pivot, MARK] = filled, size, -1
        for node in clique:
            weight = -state[node, WEIGHT]
            if weight:
                state[node, WEIGHT], state[node, DEGREE] = weight, min(state[node, DEGREE] + size, n - done) - weight
                members[filled], filled, least = node, filled + 1, min(least, state[node, DEGREE])
                _link(state, by_degree, node)
        state[pivot, LENGTH] = filled - state[pivot, START]
        to_come = float(size) * size * size / 3  # the clique itself is yet to be factored
        if totals[0] > limits[0] * (head_start + done / n) or totals[1] + to_come > limits[1]:
            totals[0] = np.inf
            return


def _link(state: Array, by_degree: Array, node: int) -> None:
    first = by_degree[state[node, DEGREE]]
    state[node, AFTER], state[node, BEFORE], by_degree[state[node, DEGREE]] = first, -1, node
    if first >= 0:
        state[first, BEFORE] = node


def _unlink(state: Array, by_degree: Array, node: int) -> None:
    after, before = state[node, AFTER], state[node, BEFORE]
    if after >= 0:
        state[after, BEFORE] = before
    if before >= 0:
        state[before, AFTER] = after
    else:
        by_degree[state[node, DEGREE]] = after


def _gather_clique(state: Array, lists: Array, members: Array, by_degree: Array, pivot: int, end: int) -> int:
    """Append the pivot's neighbours to `members`, and return the new end. The new clique covers the pivot's own."""
    _unlink(state, by_degree, pivot)
    state[pivot, WEIGHT], start, cliques = 0, state[pivot, START], state[pivot, CLIQUES]
    for index in range(cliques + 1):
        found = lists[start + cliques : start + state[pivot, LENGTH]]
        if index < cliques:
            old = lists[start + index]
            found = members[state[old, START] : state[old, START] + state[old, LENGTH] * (state[old, DEGREE] > 0)]
            state[old, DEGREE] = 0
        for node in found:
            if state[node, WEIGHT] > 0:
                _unlink(state, by_degree, node)
                state[node, WEIGHT], members[end], end = -state[node, WEIGHT], node, end + 1
    return end


def _measure_overlaps(state: Array, lists: Array, clique: Array, pivot: int) -> int:
    """Find how much of each clique that meets the new one lies outside it. Return the length of its members' lists."""
    steps = 0
    for node in clique:
        steps += state[node, LENGTH]
        for other in lists[state[node, START] : state[node, START] + state[node, CLIQUES]]:
            outside = state[other, OUTSIDE] if state[other, MARK] == pivot else state[other, DEGREE]
            state[other, MARK], state[other, OUTSIDE] = pivot, outside + state[node, WEIGHT]
    return steps


def _shorten_list(state: Array, lists: Array, by_hash: Array, node: int, pivot: int) -> None:
    """Put the new clique in a member's list in place of all that it covers, and bound the degree outside it."""
    start = end = state[node, START]
    degree = total = 0
    for other in lists[start : start + state[node, CLIQUES]]:
        if state[other, OUTSIDE] > 0:
            lists[end], end, degree, total = other, end + 1, degree + state[other, OUTSIDE], total + other
        else:
            state[other, DEGREE] = 0
    border = end
    for other in lists[start + state[node, CLIQUES] : start + state[node, LENGTH]]:
        if state[other, WEIGHT] > 0:
            lists[end], end, degree, total = other, end + 1, degree + state[other, WEIGHT], total + other
    if end == start:  # it has no other neighbours, so it goes with the pivot
        _join_rings(state, pivot, node)
        return
    lists[end] = lists[border]
    lists[border] = pivot
    state[node, CLIQUES], state[node, LENGTH] = border + 1 - start, end + 1 - start
    state[node, DEGREE], key = min(state[node, DEGREE], degree), total & (HASHES - 1)
    state[node, AFTER], state[node, BEFORE], by_hash[key] = by_hash[key], key, node


def _merge_twins(state: Array, lists: Array, by_hash: Array, key: int) -> None:
    """Merge the nodes of one hash whose lists are equal, and empty its chain."""
    node, by_hash[key] = by_hash[key], -1
    while state[node, AFTER] >= 0:
        if state[node, WEIGHT]:
            own, twin = lists[state[node, START] : state[node, START] + state[node, LENGTH]], state[node, AFTER]
            for other in own:
                state[other, MARK] = _LISTED
            while twin >= 0:
                equal = state[twin, WEIGHT] != 0 and state[twin, LENGTH] == len(own)
                for other in lists[state[twin, START] : state[twin, START] + len(own) * equal]:
                    equal &= state[other, MARK] == _LISTED
                if equal:
                    state[node, WEIGHT] += state[twin, WEIGHT]
                    _join_rings(state, node, twin)
                twin = state[twin, AFTER]
            for other in own:
                state[other, MARK] = -1
        node = state[node, AFTER]


def _join_rings(state: Array, kept: int, gone: int) -> None:
    state[kept, RING], state[gone, RING] = state[gone, RING], state[kept, RING]
    state[gone, WEIGHT] = state[gone, DEGREE] = 0


def _compact(state: Array, members: Array, eliminated: Array) -> int:
    """Move the cliques that are left to the front, and return where they end."""
    end = 0
    for clique in eliminated:
        if state[clique, DEGREE]:
            for index in range(state[clique, LENGTH]):
                members[end + index] = members[state[clique, START] + index]
            state[clique, START], end = end, end + state[clique, LENGTH]
    return end
