"""Edge records to the weight matrix W: every rule for repeats, directions, loops and signs."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph import _mirroring
from gspcli.core.linalg.costs import COMPILE_ENTRIES
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array, index_type, run_starts, slices
from gspcli.model.graph import EdgeRecords, Graph
from gspcli.model.read_options import EdgeRules
from gspcli.runtime.jit.calls import run
from gspcli.runtime.threads import parallel_map

_OUTLIER_RATIO = 10
_LARGEST_WEIGHT = 1e150  # squares and sums of squares must stay finite


def build_adjacency(records: EdgeRecords, rules: EdgeRules) -> tuple[csr_array, dict[str, float]]:
    """Return the symmetric W, and the counts of what was merged or dropped on the way."""
    if (listed := _matrix_from_sorted_records(records, rules)) is not None:
        return listed, {"directions_merged": listed.nnz // 2}
    counts: dict[str, float] = {}
    keys, values = _merged_arcs(records, rules, counts)
    keys >>= 1
    if records.undirected is not True:
        keys, values = _symmetrize(records.node_count, keys, values, rules, counts)
    if rules.distance is not None and records.values is not None:
        counts["sigma"] = rules.sigma or _compute_default_sigma(values)
        values = _gaussian(values, counts["sigma"])
    if not values.all():
        counts["zero_weights_dropped"] = int((values == 0).sum())
        keys, values = keys[values != 0], values[values != 0]
    return _from_upper_triangle(records.node_count, keys, values), {name: n for name, n in counts.items() if n}


def arc_matrix(graph: Graph, transposed: bool = False) -> csr_array:
    """Return the matrix whose entry (u, v) weighs the arc u → v, by the same rules as W but for symmetry.

    If `transposed`, each row lists the arcs that come into its node.
    """
    records = graph.records
    if records is None or records.undirected is True:
        return graph.adjacency
    if (key := ("arcs", transposed)) not in graph.derived:
        n = records.node_count
        if graph.reading.get("repeats_merged"):
            keys, values = _merged_arcs(records, graph.rules, {})
            (earlier, later), backward = _endpoints(n, keys >> 1), (keys & 1).astype(bool)
            source, target = np.where(backward, later, earlier), np.where(backward, earlier, later)
        else:  # no rule for repeats applies, which spares the sort
            source, target, given, _ = _checked_records(records, graph.rules, {})
            values = np.ones(len(source)) if given is None else given
        if graph.rules.distance is not None and records.values is not None:
            values = _gaussian(values, graph.reading["sigma"])
        ends = [end.astype(index_type(n), copy=False) for end in ((target, source) if transposed else (source, target))]
        arcs = csr_array((values, tuple(ends)), (n, n), dtype=float)
        arcs.eliminate_zeros()
        graph.derived[key] = arcs
    return graph.derived[key]


def _matrix_from_sorted_records(records: EdgeRecords, rules: EdgeRules) -> csr_array | None:
    """Return W if the records are its entries by rows or by columns, so that no rule applies and nothing is sorted."""
    n, values, (major, minor) = records.node_count, records.values, (records.source, records.target)
    if values is None or len(values) < 2 or records.undirected is not False or rules.distance or rules.symmetrize:
        return None
    major, minor = (major, minor) if major[0] < minor[0] else (minor, major)
    if (major[1:] < major[:-1]).any() or minor.min() != major[0] or (major == minor).any():
        return None
    if not 0 < values.min() <= values.max() <= _LARGEST_WEIGHT or major.sum(dtype=int) != minor.sum(dtype=int):
        return None
    kind = index_type(max(n, len(values)))
    indptr = np.zeros(n + 1, kind)
    np.cumsum(np.bincount(major, minlength=n), out=indptr[1:])
    matrix = csr_array((values, minor.astype(kind, copy=False), indptr), shape=(n, n), dtype=float)
    if not matrix.has_canonical_format:
        return None
    mirrored = matrix.T.tocsr()
    same = all(np.array_equal(getattr(matrix, part), getattr(mirrored, part)) for part in ("indptr", "indices", "data"))
    return mirrored if same else None


def _merged_arcs(records: EdgeRecords, rules: EdgeRules, counts: dict[str, float]) -> tuple[Array, Array]:
    """Return the sorted key of each distinct arc, and its weight or its shortest distance."""
    keys, values = _sort_by_pair(records.node_count, *_checked_records(records, rules, counts))
    combine: np.ufunc | None = np.minimum
    if rules.distance is None or values is None:
        combine = np.add if (rules.duplicates or ("max" if values is None else "sum")) == "sum" else None
    keys, values, counts["repeats_merged"] = _merge(keys, np.ones(len(keys)) if values is None else values, combine)
    return keys, values


def _checked_records(
    records: EdgeRecords, rules: EdgeRules, counts: dict[str, float]
) -> tuple[Array, Array, Array | None, bool | Array]:
    """Drop self-loops, and refuse or correct the other weights; return source, target, values and undirected."""
    source, target, values, undirected = records.source, records.target, records.values, records.undirected
    keep = source != target if rules.self_loops != "keep" else np.ones(len(source), bool)
    counts["self_loops_dropped"] = len(keep) - int(np.count_nonzero(keep))

    def refuse(bad: Array, problem: str) -> None:
        if values is not None and bad.any():
            row = int(bad.argmax())
            raise InputError(f"{records.locate(row)}: {problem.format(values[row])}")

    if values is not None and len(values) and not 0 <= values.min() <= values.max() <= _LARGEST_WEIGHT:
        refuse(keep & ~np.isfinite(values), f"the weight is {{}}. Correct it, or say {option('unweighted')}.")
        refuse(keep & (abs(values) > _LARGEST_WEIGHT), "the weight {:g} is past the limit of 1e150. Rescale it.")
        negative = keep & (values < 0)
        if rules.negative == "absolute":
            values, counts["negative_weights_flipped"] = abs(values), int(negative.sum())
        elif rules.negative == "drop":
            keep, counts["negative_weights_dropped"] = keep & ~negative, int(negative.sum())
        elif rules.distance is not None:
            refuse(negative, f"the distance {{:g}} is negative. Choose {option('negative', 'absolute')} or drop.")
        elif rules.negative is None:
            refuse(
                negative,
                'the weight {:g} is negative: a sign, or a code for "no edge"? '
                f"Choose {option('negative', 'signed')}, absolute or drop.",
            )
    if not keep.all():
        source, target, values = source[keep], target[keep], None if values is None else values[keep]
        undirected = undirected if isinstance(undirected, bool) else undirected[keep]
    if not isinstance(undirected, bool):  # among directed edges, an undirected one runs both ways
        back = undirected & (source != target)
        source, target = np.r_[source, target[back]], np.r_[target, source[back]]
        values, undirected = None if values is None else np.r_[values, values[back]], False
    return source, target, values, undirected


def _sort_by_pair(
    n: int, source: Array, target: Array, values: Array | None, undirected: bool | Array
) -> tuple[Array, Array | None]:
    """Return sorted keys whose bits are (earlier node, later node, direction), and the values beside them."""
    keys = np.minimum(source, target).astype(np.uint64)
    keys <<= _bits(n)
    np.bitwise_or(keys, np.maximum(source, target), out=keys, dtype=np.uint64, casting="unsafe")
    keys <<= 1
    if undirected is not True:
        keys |= source > target
    if values is None:
        _sort(keys)
        return keys, None
    spare = _bits(len(keys))
    lost = max(0, 2 * _bits(n) + 1 + spare - 64)
    packed = keys >> lost if lost else keys
    packed <<= spare  # a sort that carries the row numbers in spare bits is several times faster than argsort
    rows = np.arange(len(keys), dtype=np.uint64)
    packed |= rows
    _sort(packed)
    np.bitwise_and(packed, (1 << spare) - 1, out=rows)
    if lost:  # the keys are now in order but for their last bits, which a merge sort soon mends
        keys = _gathered(keys, rows, packed)
        order = keys.argsort(kind="stable")
        keys, rows = keys[order], rows[order]
    else:
        keys >>= spare
    return keys, _gathered(values, rows, np.empty(len(keys)))


def _gathered(values: Array, rows: Array, out: Array) -> Array:
    """Set `out` to values[rows], on all threads."""
    pieces = slices(len(rows), 2**18)
    parallel_map(lambda piece: values.take(rows[piece].view(np.int64), out=out[piece], mode="clip"), pieces)
    return out


def _sort(keys: Array) -> None:
    """Sort in place; if there are many, as two halves at once."""
    if len(keys) < 2**18:
        keys.sort()
    else:
        keys.partition(len(keys) // 2)
        parallel_map(np.ndarray.sort, np.array_split(keys, [len(keys) // 2]))


def _merge(keys: Array, values: Array, combine: np.ufunc | None) -> tuple[Array, Array, int]:
    """Combine the values of equal keys; with no rule, take the larger magnitude, and on a tie the positive."""
    if not (keys[1:] == keys[:-1]).any():
        return keys, values, 0
    starts = run_starts(keys)
    merged = (combine or np.maximum).reduceat(values, starts)
    if combine is None and values.min() < 0:
        least = np.minimum.reduceat(values, starts)
        merged = np.where(merged >= -least, merged, least)
    return keys[starts], merged, len(keys) - len(starts)


def _symmetrize(n: int, keys: Array, values: Array, rules: EdgeRules, counts: dict[str, float]) -> tuple[Array, Array]:
    """Merge the two directions of each pair."""
    adds, both = rules.symmetrize in ("mean", "sum"), np.flatnonzero(keys[1:] == keys[:-1])
    linked = values != 0 if rules.distance is None else np.ones(len(keys), bool)
    if rules.self_loops == "keep":
        linked &= np.not_equal(*_endpoints(n, keys))
    counts["one_way"] = int(np.count_nonzero(linked) - 2 * np.count_nonzero(linked[both] & linked[both + 1]))
    counts["directions_differing"] = int((values[both] != values[both + 1]).sum())
    if len(both):
        combine = np.add if adds else None if rules.distance is None else np.minimum
        keys, values, counts["directions_merged"] = _merge(keys, values, combine)
    if adds:
        values = np.where(np.equal(*_endpoints(n, keys)), 2 * values, values) / (2 if rules.symmetrize == "mean" else 1)
    return keys, values


def _compute_default_sigma(distances: Array) -> float:
    """Return the mean distance, without extreme outliers: those of the longest fifth that lie beyond a tenfold jump."""
    if not distances.any():
        return 1.0
    start = len(distances) - len(distances) // 5 - 1
    longest = np.partition(distances, start)[start:]
    if longest.max() >= _OUTLIER_RATIO * longest[0]:
        longest.sort()
        jumps = np.flatnonzero((longest[1:] >= _OUTLIER_RATIO * longest[:-1]) & (longest[:-1] > 0))
        if len(jumps):
            distances = distances[distances <= longest[jumps[0]]]
    return float(distances.mean())


def _gaussian(distances: Array, sigma: float) -> Array:
    return np.exp(-((distances / sigma) ** 2))


def _from_upper_triangle(n: int, keys: Array, values: Array) -> csr_array:
    """Return the symmetric matrix with this upper triangle."""
    earlier, later = _endpoints(n, keys)
    indptr = np.zeros(n + 1, index_type(2 * len(keys)))
    if 2 * len(keys) > COMPILE_ENTRIES:
        run(_mirroring.count_entries, earlier, later, indptr[1:])
        np.cumsum(indptr, out=indptr)
        indices, data = np.empty(indptr[-1], indptr.dtype), np.empty(indptr[-1])
        halves = (later, earlier, indptr[:-1].copy(), 1), (earlier, later, indptr[1:] - 1, -1)

        def fill(half: tuple[Array, Array, Array, int]) -> None:
            run(_mirroring.fill_half, half[0], half[1], values, half[2], indices, data, half[3])

        parallel_map(fill, halves)
        return csr_array((data, indices, indptr), shape=(n, n))
    below = earlier != later
    rows, columns = np.concatenate([later[below], earlier]), np.concatenate([earlier[below], later])
    order = rows.astype(np.min_scalar_type(n)).argsort(kind="stable")  # narrow keys get a radix sort
    np.cumsum(np.bincount(rows, minlength=n), out=indptr[1:])
    return csr_array((np.concatenate([values[below], values])[order], columns[order], indptr), shape=(n, n))


def _endpoints(n: int, keys: Array) -> tuple[Array, Array]:
    """Unpack the earlier and the later node from keys that have no direction bit."""
    earlier, later = np.empty((2, len(keys)), index_type(n))
    np.right_shift(keys, _bits(n), out=earlier, casting="unsafe")
    np.bitwise_and(keys, (1 << _bits(n)) - 1, out=later, casting="unsafe")
    return earlier, later


def _bits(count: int) -> int:
    """Return how many bits it takes to number this many things."""
    return max(1, (count - 1).bit_length())
