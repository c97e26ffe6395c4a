"""Between the nodes and the edges: gradient, divergence, and the line graph."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph import _incidence
from gspcli.core.graph.laplacian import Edges, Laplacian
from gspcli.core.linalg.costs import COMPILE_ENTRIES
from gspcli.core.linalg.operator import aligned_zeros
from gspcli.model.arrays import Array, column_dots, index_type, is_complex, number_type, slices
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run, run_or_interpret
from gspcli.runtime.threads import parallel_map

_COMPILE_LINKS = 20_000  # with fewer, the interpreter is done before machine code has loaded
_BYTES_PER_LINK = 48  # two entries of W, and as much again to write them


def edge_count(adjacency: csr_array) -> int:
    """Return how many edges `Edges.of` gives, without listing them."""
    loops = adjacency.diagonal()
    return int((adjacency.nnz - np.count_nonzero(loops)) // 2 + np.count_nonzero(loops < 0))


def edge_numbers(edges: Edges, n: int, first: Array, second: Array) -> Array:
    """Return the number of the edge between each pair of nodes, or −1 where there is none."""
    if not len(first):
        return np.zeros(0, int)
    kind = index_type(max(n, len(edges.weight) + 1))
    starts = np.r_[0, np.bincount(edges.source, minlength=n).cumsum()].astype(kind)
    numbers = csr_array((np.arange(1, len(edges.weight) + 1, dtype=kind), edges.target, starts), shape=(n, n))

    def look_up(rows: slice) -> Array:
        return numbers[np.minimum(first[rows], second[rows]), np.maximum(first[rows], second[rows])] - 1

    return np.concatenate(parallel_map(look_up, slices(len(first), 2**18)))


def flow_signs(edges: Edges, numbers: Array, first: Array, second: Array) -> Array:
    """Return −1 for each flow that runs against its edge, and else 1. A negative edge's xu + xv has no direction."""
    backward = first > second
    return np.where(backward & (edges.weight[numbers] > 0) if edges.weight.min(initial=0) < 0 else backward, -1.0, 1.0)


def gradient(laplacian: Laplacian, signals: Array) -> Array:
    """Return Kᵀx, with a row for each edge."""
    laplacian.require_incidence()
    W, width = laplacian.adjacency, signals.shape[1]
    if W.nnz < COMPILE_ENTRIES or signals.dtype != float or W.dtype != float:
        return laplacian.gradient(Edges.of(W)) @ signals
    scaled = signals / laplacian.root_degrees if laplacian.kind == "normalized" else signals
    flows = np.empty((edge_count(W), width))
    run(_incidence.multiply, W.indptr, W.indices, W.data, scaled.ravel(), flows.ravel(), width, False)
    return flows


def divergence(laplacian: Laplacian, flows: Array) -> Array:
    """Return Kg, or D⁻¹Kg for random-walk, so that the divergence of a gradient is Lx."""
    laplacian.require_incidence()
    W, width = laplacian.adjacency, flows.shape[1]
    if W.nnz < COMPILE_ENTRIES or flows.dtype != float or W.dtype != float:
        sums = laplacian.gradient(Edges.of(W)).conj(copy=False).T @ flows
    else:
        sums = np.zeros((W.shape[0], width))
        run(_incidence.multiply, W.indptr, W.indices, W.data, sums.ravel(), flows.ravel(), width, True)
        if laplacian.kind == "normalized":
            sums /= laplacian.root_degrees
    return laplacian.from_symmetric(laplacian.from_symmetric(sums))


def summed_differences(adjacency: csr_array, signals: Array, power: int, signed_degrees: bool = False) -> Array:
    """Return Σ |w|·|xu − sign(w)·xv|^power over the edges, for a power of 1 or 2.

    With `signed_degrees`, the sums are Σ |w|·|xu − xv| and Σ w·|xu − xv|².
    """
    W, (n, width) = adjacency, signals.shape
    signals = np.ascontiguousarray(signals, number_type(float, signals))
    if W.nnz >= COMPILE_ENTRIES and not is_complex(W, signals):

        def on_rows(rows: slice) -> Array:
            sums = aligned_zeros((width,), float)
            run(
                _incidence.sum_differences,
                W.indptr,
                W.indices,
                W.data,
                signals.ravel(),
                power,
                int(signed_degrees),
                sums,
                rows.start,
                rows.stop,
            )
            return sums

        return np.add.reduce(parallel_map(on_rows, slices(n, max(64, min(2**14, n // 16)))))
    edges, total = Edges.of(W, signed_degrees), np.zeros(width)
    for rows in slices(len(edges.weight), max(16, 2**17 // width)):  # blocks that stay in the cache
        part = Edges(edges.source[rows], edges.target[rows], edges.weight[rows], signed_degrees)
        differences = part.differences(n) @ signals
        if power == 1:
            total += abs(part.weight) @ abs(differences)
        else:  # the weight goes in first, since x/√d can be too large to square
            total += column_dots(differences * part.get_energy_weights()[:, None], differences)
    return total


def line_graph(edges: Edges, n: int) -> csr_array:
    """Return the matrix with a 1 for each two edges that share a node. Its size is known, and checked, beforehand."""
    m, incidence = len(edges.weight), edges.differences(n).tocsc()
    incidence.sum_duplicates()  # a loop meets its node once
    degrees = np.diff(incidence.indptr).astype(np.int64)
    links = int(degrees @ (degrees - 1)) // 2
    memory.require(
        float(_BYTES_PER_LINK * links),
        f"the line graph, with {m:,} nodes and {links:,} edges,",
        f"A node of degree d gives about d²/2 edges, and the largest degree is {degrees.max():,}. Remove the hubs.",
    )
    starts, linked = np.zeros(m + 1, index_type(max(m, 2 * links))), np.empty(2 * links, index_type(max(m, 2 * links)))
    np.cumsum(degrees[edges.source] - 1 + (degrees[edges.target] - 1) * (edges.source != edges.target), out=starts[1:])
    arguments = incidence.indptr, incidence.indices, edges.source, edges.target, starts, linked
    link = partial(run_or_interpret, _incidence.link_edges, *arguments, compiled=links + m > _COMPILE_LINKS)
    parallel_map(lambda own: link(own.start, own.stop), slices(m, 2**14))
    return csr_array((np.ones(len(linked)), linked, starts), shape=(m, m))
