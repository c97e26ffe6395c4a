"""Chooses the nodes from whose values the others are best rebuilt, one after another."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.estimate import _sampling
from gspcli.core.graph.components import component_labels
from gspcli.core.graph.laplacian import Laplacian, degrees
from gspcli.model.arrays import Array, slices
from gspcli.runtime.jit.calls import run
from gspcli.runtime.progress import progress
from gspcli.runtime.threads import parallel_map

_DENSE_NODES = 1500
_EXPLAINED = 1e-7  # a smaller share of a node's variance is left to rounding
_CANDIDATES = 8
_HUB_DEGREE = 10  # times the mean number of edges
_MODES_PER_SAMPLE = 3
_MOST_MODES = 320
_MOST_MODE_WORK = 2e7  # modes times entries of L


def sample_by_history(values: Array, k: int) -> Array:
    """Return up to k rows by the covariance of the columns, in which NaN is a gap; fewer if they explain it all."""
    deviations = np.empty(values.shape)

    def centre(rows: slice) -> float:
        block, known = deviations[rows], ~np.isnan(values[rows])
        np.subtract(values[rows], values[rows][np.arange(len(block)), known.argmax(1), None], out=block)
        np.copyto(block, 0, where=~known)  # a node whose values never vary is now exactly zero
        counts = np.maximum(known @ np.ones((block.shape[1], 1)), 1)
        np.subtract(block, block @ np.ones((block.shape[1], 1)) / counts, out=block, where=known)
        block /= np.sqrt(counts)
        return float(abs(block).max())

    deviations /= max(parallel_map(centre, _row_blocks(values))) or 1
    return _reduce_variance(deviations, k)


def _row_blocks(values: Array) -> list[slice]:
    return slices(len(values), max(16, 2**16 // values.shape[1]))


def sample_by_smoothness(W: csr_array, k: int, seed: int, taken: Array, signed_degrees: bool = False) -> Array:
    """Return k rows that begin with those already taken, for signals that are smooth on the graph."""
    if not len(taken) and (W.shape[0] <= _DENSE_NODES or _is_worth_modes(W, k)):
        taken = _reduce_variance(_smooth_factor(W, k, signed_degrees), k)
    return _spread(W, k, seed, taken) if len(taken) < k else taken


def _is_worth_modes(W: csr_array, k: int) -> bool:
    """Return whether the graph has hubs, which make all distances alike, and its lowest modes are quick to find."""
    links = np.diff(W.indptr)
    if links.max() <= _HUB_DEGREE * links.mean():
        return False
    modes = len(np.unique(component_labels(W))) + _MODES_PER_SAMPLE * k
    return modes <= _MOST_MODES and modes * (W.nnz + len(links)) <= _MOST_MODE_WORK


def _reduce_variance(factor: Array, k: int) -> Array:
    """Greedily take the node that, once known, removes most of the total variance of the covariance C = FFᵀ.

    That is the largest ‖C·ej‖²/Cjj. Conditioning on a node projects its row out of F, so C is never formed.
    """
    if factor.shape[1] > len(factor):
        values, vectors = np.linalg.eigh(factor @ factor.T)
        factor = vectors * np.sqrt(np.maximum(values, 0)) * factor.any(1, keepdims=True)
    variances = np.einsum("ij,ij->i", factor, factor)
    floor, total = _EXPLAINED * variances, 0.0
    basis, chosen = np.empty((min(k, factor.shape[1]), factor.shape[1])), list[int]()
    with progress("choosing nodes", k) as advance:
        while len(chosen) < len(basis) and (candidates := variances > floor).any():
            known = basis[: len(chosen)]
            if not total or variances.sum() < 1e-3 * total:  # start afresh, before updates lose their digits
                factor = factor - (factor @ known.T) @ known if chosen else factor
                gram, total = factor.T @ factor, variances.sum()
                norms = np.concatenate([np.vecdot(factor[rows] @ gram, factor[rows]) for rows in _row_blocks(factor)])
            node = int(np.divide(norms, variances, out=np.full(len(norms), -np.inf), where=candidates).argmax())
            direction = factor[node] - (known @ factor[node]) @ known
            direction /= np.linalg.norm(direction)
            image = gram @ direction
            column, product = factor @ direction, factor @ (image - (known @ image) @ known)
            norms += column * (column * (column @ column) - 2 * product)
            variances -= column**2
            basis[len(chosen)], floor[node] = direction, np.inf
            chosen.append(node)
            advance(1)
    return np.array(chosen, int)


def _smooth_factor(W: csr_array, k: int, signed_degrees: bool) -> Array:
    """Return F for signals whose amplitude is 1/(λ + λk): flat over the k lowest modes, and falling after them.

    A component's mean counts by its size, so that fragments do not use up the samples. Of a large graph, only the
    lowest modes are taken.
    """
    n, labels = W.shape[0], component_labels(W)
    sizes = np.bincount(labels)[labels]
    components = len(np.unique(labels))
    if n <= _DENSE_NODES:
        values, vectors = np.linalg.eigh(np.diag(degrees(W, signed_degrees)) - W.toarray())
    else:
        from gspcli.core.eigen.spectrum import Wanted, compute_spectrum

        wanted = Wanted(min(n, components + _MODES_PER_SAMPLE * k))
        lowest = compute_spectrum(
            Laplacian.from_adjacency("combinatorial", W, signed_degrees), wanted, warn_of_cut=False
        )
        assert lowest.eigenvectors is not None
        values, vectors = lowest.eigenvalues, lowest.eigenvectors
    corner = values[min(n - 1, components + k // 2)]
    corner = max(corner, 1e-9 * values[-1]) if values[-1] > 0 else 1.0
    return vectors * (corner / (np.maximum(values, 0) + corner)) * np.sqrt(np.minimum(sizes * k / n, 1))[:, None]


def _spread(W: csr_array, k: int, seed: int, taken: Array) -> Array:
    """Greedily lower the sum of the distances to the nearest sample, along edges as long as their resistance.

    Each step tries a few nodes drawn by that distance, as greedy k-means++ does, and by their number of edges.
    """
    n, random, sizes = W.shape[0], np.random.default_rng(seed), abs(W.data)
    typical = float(np.median(sizes)) if W.nnz else 1.0
    lengths = typical / np.clip(sizes, typical / 30, typical * 30)
    # Nodes that no sample reaches count as far as a component of their size could be wide.
    labels = component_labels(W)
    distances = 30.0 * np.bincount(labels)[labels] - 29
    trial, best, chosen = distances.copy(), np.zeros(1, np.int64), list[int]()
    scratch = np.empty(n, np.int32), np.zeros(n, np.uint8), np.empty(n, np.int32)
    pool, links = np.empty((0, _CANDIDATES), np.int64), np.maximum(np.diff(W.indptr), 1)
    with progress("choosing nodes", k) as advance:
        while len(chosen) < k:
            if len(chosen) < len(taken):
                candidates = taken[len(chosen) : len(chosen) + 1]
            else:
                if not len(pool):  # one pass over the nodes serves several steps
                    chances = distances * links
                    pool = random.choice(n, (1 + len(chosen) // 16, _CANDIDATES), p=chances / chances.sum())
                candidates, pool = pool[0][distances[pool[0]] > 0], pool[1:]
            if len(candidates):
                run(
                    _sampling.spread_samples, W.indptr, W.indices, lengths, candidates, distances, trial, *scratch, best
                )
                chosen.append(int(best[0]))
                advance(1)
    return np.array(chosen)
