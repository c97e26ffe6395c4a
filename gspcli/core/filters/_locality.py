"""A breadth-first search around one source after another, which adds up a response hop by hop.

`ball` has three rows: the nodes as they are found, each node's place among those, and where each hop ends.
`values` are kept by place. Each loop appends to `rows` the fields of `Reach`, and counts them in `filled`.
"""

from gspcli.model.arrays import Array


def follow_polynomial(
    starts: Array,
    neighbours: Array,
    column_starts: Array,
    column_rows: Array,
    entries: Array,
    terms: Array,
    sources: Array,
    radius: int,
    threshold: float,
    counts_walks: int,
    ball: Array,
    values: Array,
    rows: Array,
    filled: Array,
) -> None:
    """Apply a polynomial of a matrix, given by columns, to each impulse. `terms` has a, b, c and the coefficient."""
    found, places, ends = ball[0], ball[1], ball[2]
    response, walks = values[0], values[1]
    for index in range(len(sources)):
        found[0], places[sources[index]], ends[0], hops = sources[index], 0, 1, 0
        while hops < radius and _add_hop(starts, neighbours, found, places, ends, hops):
            hops += 1
        current, previous = values[2], values[3]
        for place in range(ends[hops]):
            response[place] = walks[place] = current[place] = previous[place] = 0
        response[0], current[0], walks[0] = terms[0, 3], 1, counts_walks
        for k in range(1, len(terms)):
            inner, outer = ends[min(k - 1, hops)], ends[min(k, hops)]
            for place in range(inner):
                previous[place] = terms[k, 1] * current[place] + terms[k, 2] * previous[place]
            for place in range(inner):
                value = terms[k, 0] * current[place]
                for entry in range(column_starts[found[place]], column_starts[found[place] + 1]):
                    previous[places[column_rows[entry]]] += entries[entry] * value
            for place in range(outer):
                response[place] += terms[k, 3] * previous[place]
            current, previous = previous, current
        for k in range(1, len(terms) * counts_walks):  # (A + I)ᵏ, with A binary
            for place in range(ends[min(k - 1, hops)]):
                current[place] = walks[place]
            for place in range(ends[min(k - 1, hops)]):
                for neighbour in neighbours[starts[found[place]] : starts[found[place] + 1]]:
                    walks[places[neighbour]] += current[place]
        filled[0] += _tally(response, walks, ends[: hops + 1], threshold, index, rows[filled[0] :])


def follow_responses(
    starts: Array,
    neighbours: Array,
    responses: Array,
    sources: Array,
    threshold: float,
    ball: Array,
    values: Array,
    rows: Array,
    filled: Array,
) -> None:
    """Search until one hop past the last value above the threshold in each given response."""
    found, places, ends = ball[0], ball[1], ball[2]
    for index in range(len(sources)):
        found[0], places[sources[index]], ends[0], hops = sources[index], 0, 1, 0
        unmet = 0
        for value in responses[index]:
            unmet += abs(value) > threshold
        while True:
            was_over = not unmet
            for place in range(ends[hops - 1] if hops else 0, ends[hops]):
                values[0, place] = responses[index, found[place]]
                unmet -= abs(values[0, place]) > threshold
            if was_over or not _add_hop(starts, neighbours, found, places, ends, hops):
                break
            hops += 1
        filled[0] += _tally(values[0], values[1], ends[: hops + 1], threshold, index, rows[filled[0] :])


def _add_hop(starts: Array, neighbours: Array, found: Array, places: Array, ends: Array, hop: int) -> bool:
    """Find the nodes one hop further out, and return whether there are any. Stale places need no clearing."""
    size = ends[hop]
    for node in found[ends[hop - 1] if hop else 0 : ends[hop]]:
        for neighbour in neighbours[starts[node] : starts[node + 1]]:
            if places[neighbour] >= size or found[places[neighbour]] != neighbour:
                found[size], places[neighbour] = neighbour, size
                size += 1
    ends[hop + 1] = size
    return size > ends[hop]


def _tally(response: Array, walks: Array, ends: Array, threshold: float, source: int, rows: Array) -> int:
    """Write a row for each hop, and return how many reach to one past the last nonzero value."""
    peak, total, first, last = 1e-300, 0.0, 0, 0
    for value in response[: ends[-1]]:
        peak = max(peak, abs(value))
    for hop in range(len(ends)):
        nonzero, largest, energy, count = 0, 0.0, 0.0, 0.0
        for place in range(first, ends[hop]):
            size = abs(response[place])
            nonzero, largest = nonzero + (size > threshold), max(largest, size)
            energy, count = energy + (size / peak) * (size / peak), count + walks[place]
        rows[hop, 0], rows[hop, 1], rows[hop, 2], rows[hop, 3] = source, hop, ends[hop] - first, nonzero
        rows[hop, 4], rows[hop, 5], rows[hop, 6] = largest, energy, count
        total, first, last = total + energy, ends[hop], hop if nonzero else last
    for hop in range(len(ends)):
        rows[hop, 5] /= 1.0 if total == 0 else total
    return min(last + 2, len(ends))
