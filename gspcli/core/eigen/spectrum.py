"""The spectrum of a whole graph, put together from its components'."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array

from gspcli.core.eigen.canonical_basis import canonical, ties
from gspcli.core.eigen.dense import dense_bytes, dense_pairs, extract_components, stack_blocks
from gspcli.core.eigen.tiny_degrees import check_tiny_degrees, correct_tiny_degrees, has_tiny_degrees
from gspcli.core.graph.components import Components, null_vectors
from gspcli.core.graph.laplacian import Laplacian
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array, run_starts
from gspcli.model.spectrum import Spectrum
from gspcli.runtime import memory
from gspcli.runtime.progress import note

_DENSE_NODES = 500
_STACK_ENTRIES = 2**22


@dataclass(frozen=True)
class Wanted:
    """Which eigenpairs to find. With fewer than `count` to be had, all of them."""

    count: int | None = None
    largest: bool = False
    skip_null: bool = False
    vectors: bool = True
    tol: float = 1e-10
    sparse: bool = False
    """The vectors may come as a sparse matrix, which on many components is far smaller."""
    solver: str | None = None
    """One of `select_solver.SOLVERS` for every component that is large enough for it, whatever the cost."""


@dataclass(frozen=True)
class _Batch:
    """Pairs of components of one size, from the wanted end inward."""

    members: Array
    values: Array
    """A row for each member; the last column has no vector, and only shows whether a value repeats."""
    vectors: Array | None
    residual: float
    method: str = "dense"
    iterations: int = 0


def compute_spectrum(
    laplacian: Laplacian, wanted: Wanted, warn_of_cut: bool = True, definite: bool = False
) -> Spectrum:
    """Return eigenpairs of L, ascending; the vectors are orthonormal, for random-walk in the D inner product.

    `definite` says that the degrees exceed the sums of the weights, so that there are no null vectors.
    """
    n = laplacian.node_count
    parts = Components.of(laplacian.adjacency)
    null = np.zeros(n, laplacian.adjacency.dtype) if definite else null_vectors(laplacian, parts)
    singular = np.flatnonzero(null[parts.first_nodes])
    count = min(wanted.count or n, n - wanted.skip_null * len(singular))
    from_top = wanted.largest and count < n - len(singular)
    if wanted.largest or wanted.skip_null:
        zeros = singular[len(singular) - max(0, count - n + len(singular)) :]
    else:
        zeros = singular[:count]
    needed = count - len(zeros)
    sparse = wanted.sparse and len(parts.sizes) > 16
    if wanted.vectors:
        entries = 5 * float((parts.sizes * np.minimum(parts.sizes, count)).sum()) if sparse else float(n) * count
        memory.require(null.itemsize * entries, f"a basis of {n:,} × {count:,}", _ask_for_fewer())

    scales = parts.reduce(np.maximum, laplacian.symmetric.diagonal().real)  # each within a factor of 2 of its λmax
    batches = list(_solve_components(laplacian, parts, null, scales, needed, from_top, wanted)) if needed else []
    values, owners, repeats = _select_values(batches, scales, needed, from_top)
    if warn_of_cut and (repeats or 0 < len(zeros) < len(singular)):
        at = values[0 if from_top else -1] if repeats else 0
        note(f"the last of the {count:,} modes cuts a repeated eigenvalue ({at:.6g}): only part of it is kept.")
    residual = max((batch.residual for batch in batches), default=0.0)
    if residual > wanted.tol:
        raise AccuracyError(f"rounding leaves a residual of {residual:.1e}·λmax. Use a {option('tol')} above that.")

    values, vectors = np.append(np.zeros(len(zeros)), values), None
    if wanted.vectors:
        blocks = _vector_blocks(laplacian, batches, parts, scales, owners, len(zeros), wanted.tol)
        vectors = _assemble(laplacian, parts, null, zeros, blocks, count, sparse)
        if laplacian.kind == "random-walk" and not wanted.sparse:  # a filter's own basis is checked where it is summed
            check_tiny_degrees(laplacian, values, vectors, wanted.tol)
    first = n - count if wanted.largest else wanted.skip_null * len(singular)
    method = "+".join(sorted({batch.method for batch in batches})) or "null-space"
    iterations = sum(batch.iterations for batch in batches)
    return Spectrum(values, vectors, first, residual, method, iterations)


def _ask_for_fewer() -> str:
    return f"Ask for the K smallest with {option('k', 'K')}."


def _solve_components(
    laplacian: Laplacian, parts: Components, null: Array, scales: Array, needed: int, from_top: bool, wanted: Wanted
) -> Iterator[_Batch]:
    """Yield the candidates of every component that can have one, the largest components first."""
    L, sign = laplacian.symmetric, -1 if from_top else 1
    has_null = null[parts.first_nodes] != 0
    groups = [np.arange(*ends) for ends in pairwise([*run_starts(parts.sizes), len(parts.sizes)])]
    best_possible = -2 * scales if from_top else _lowest_possible(laplacian, parts) * has_null
    if laplacian.signed_degrees:  # both bounds assume diagonal dominance
        best_possible = np.full(len(scales), -np.inf)
    best = np.empty(0)
    for group in (g[has_null[g] == flag] for g in groups for flag in (False, True)):
        size = int(parts.sizes[group[0]]) if len(group) else 0
        keep = min(needed, size - int(has_null[group[0]])) if size else 0
        sparse = size > (60 if wanted.solver else _DENSE_NODES) and 6 * keep < size
        stride = 1 if sparse else max(1, _STACK_ENTRIES // max(size, 1) ** 2)
        for start in range(0, len(group) if keep else 0, stride):
            members = group[start : start + stride]
            if len(best) == needed:
                members = members[best_possible[members] <= best[-1] + 1e-9 * abs(best[-1])]
            if not len(members):
                continue
            nodes = parts.nodes[parts.starts[members][:, None] + np.arange(size)]
            block = L if nodes.size == L.shape[0] and len(members) == 1 else extract_components(L, nodes.ravel())
            own_null = null[nodes] if has_null[members[0]] else None
            solve = _sparse_batch if sparse else _dense_batch
            batch = solve(block, members, own_null, keep, from_top, wanted)
            best = np.sort(np.append(best, sign * batch.values[:, :-1]))[:needed]
            yield batch


def _lowest_possible(laplacian: Laplacian, parts: Components) -> Array:
    """Return a bound below each component's first nonzero eigenvalue: a path's, with the lightest edge."""
    if len(parts.sizes) == 1:
        return np.zeros(1)
    lightest = abs(laplacian.adjacency.data).min(initial=np.inf)
    mass = 1 if laplacian.kind == "combinatorial" else parts.reduce(np.maximum, laplacian.root_degrees[:, 0]) ** 2
    return 4 * lightest / parts.sizes.astype(float) ** 2 / mass


def _dense_batch(
    block: csr_array, members: Array, null: Array | None, keep: int, from_top: bool, wanted: Wanted
) -> _Batch:
    """Solve components of one size, which lie along the diagonal of the block, in one call of LAPACK."""
    size = block.shape[0] // len(members)
    what = f"the dense solver, for {keep:,} eigenpairs of a component of {size:,} nodes,"
    memory.require(dense_bytes(size, wanted.vectors, block.dtype.itemsize), what, _ask_for_fewer())
    values, vectors, residual = dense_pairs(
        stack_blocks(block, size), null, wanted.vectors, None if from_top else keep + 1
    )
    step = -1 if from_top else 1
    values = np.append(values[:, ::step], np.full((len(members), 1), step * np.inf), 1)[:, : keep + 1]
    if vectors is not None:
        vectors = vectors[:, :, ::step][:, :, :keep]
        vectors = vectors.copy() if 2 * keep < size else vectors
    return _Batch(members, values, vectors, residual)


def _sparse_batch(
    block: csr_array, members: Array, null: Array | None, keep: int, from_top: bool, wanted: Wanted
) -> _Batch:
    """Solve one large component by an iterative or a sparse direct method."""
    from gspcli.core.eigen.select_solver import extreme_pairs

    own_null = np.empty((block.shape[0], 0), block.dtype) if null is None else null.T
    found = extreme_pairs(block, own_null, keep, wanted.tol, from_top, wanted.solver)
    values = np.r_[found.values, found.following][None]
    return _Batch(members, values, found.vectors[None], float(found.residual), found.method, found.iterations)


def _select_values(batches: list[_Batch], scales: Array, needed: int, from_top: bool) -> tuple[Array, Array, bool]:
    """Return the wanted values ascending, the component of each, and whether the next one ties with them."""
    if not batches:
        return np.empty(0), np.empty(0, int), False
    sign = -1 if from_top else 1
    values = sign * np.concatenate([batch.values[:, :-1].ravel() for batch in batches])
    owners = np.concatenate([np.repeat(batch.members, batch.values.shape[1] - 1) for batch in batches])
    order = values.argsort(kind="stable")
    values, owners = values[order], owners[order]
    tied = ties(values, np.minimum(scales[owners[1:]], scales[owners[:-1]]))
    owners = owners[np.lexsort((sign * owners, np.cumulative_sum(~tied, include_initial=True)))][:needed]
    beyond = min(float((sign * batch.values[:, -1]).min()) for batch in batches)
    following = min(beyond, values[needed]) if len(values) > needed else beyond
    repeats = bool(ties(np.array([values[needed - 1], following]), scales[owners[-1]])[0])
    return sign * values[:needed][::sign], owners[::sign], repeats


def _vector_blocks(
    laplacian: Laplacian,
    batches: list[_Batch],
    parts: Components,
    scales: Array,
    owners: Array,
    offset: int,
    tol: float,
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield, for each component with chosen pairs, its nodes, their columns, and its canonical vectors."""
    by_owner = owners.argsort(kind="stable")
    starts = np.searchsorted(owners[by_owner], np.arange(len(parts.sizes) + 1))
    for batch in batches:
        assert batch.vectors is not None
        for index in np.flatnonzero(starts[batch.members + 1] > starts[batch.members]):
            member = batch.members[index]
            columns = by_owner[starts[member] : starts[member + 1]]
            values, vectors = batch.values[index, : len(columns)], batch.vectors[index, :, : len(columns)]
            if batch.values[index, 0] > batch.values[index, -1]:
                values, vectors = values[::-1], vectors[:, ::-1]
            nodes = parts.nodes[parts.starts[member] :][: parts.sizes[member]]
            vectors = canonical(values, vectors, scales[member])
            if laplacian.kind == "random-walk" and has_tiny_degrees(degrees := laplacian.degrees[nodes]):
                correct_tiny_degrees(extract_components(laplacian.adjacency, nodes), degrees, values, vectors, tol)
            yield nodes, offset + columns, vectors


def _assemble(
    laplacian: Laplacian,
    parts: Components,
    null: Array,
    zeros: Array,
    blocks: Iterator[tuple[Array, Array, Array]],
    count: int,
    sparse: bool,
) -> Array:
    """Return the n × count basis: the null vectors of the components in `zeros`, and then the blocks."""
    n = len(null)
    column_of = np.full(len(parts.sizes), -1)
    column_of[zeros] = np.arange(len(zeros))
    rows = np.flatnonzero(column_of[parts.labels] >= 0)
    if sparse:
        pieces = [(null[rows], rows, column_of[parts.labels[rows]])]
        pieces += [(block.ravel(), np.repeat(r, len(c)), np.tile(c, len(r))) for r, c, block in blocks]
        entries, rows, columns = (np.concatenate(piece) for piece in zip(*pieces))
        entries *= laplacian.from_symmetric(np.ones((n, 1)))[rows, 0]
        return coo_array((entries, (rows, columns)), shape=(n, count)).tocsr()
    vectors = np.zeros((n, count), null.dtype)
    vectors[rows, column_of[parts.labels[rows]]] = null[rows]
    for nodes, columns, block in blocks:
        if columns[-1] - columns[0] == len(columns) - 1:
            vectors[slice(None) if len(nodes) == n else nodes, columns[0] : columns[-1] + 1] = block
        else:
            vectors[np.ix_(nodes, columns)] = block
    return laplacian.from_symmetric(vectors)
