"""Many subgraphs of one graph side by side. A key, copy·n + node, names a node in one of them."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from gspcli.model.arrays import Array, run_starts


def neighbours(adjacency: csr_array, keys: Array) -> tuple[Array, Array, Array]:
    """Return the keys of all neighbours, key by key; their places in the matrix; and how many each key has."""
    nodes = keys % adjacency.shape[0]
    starts = adjacency.indptr[nodes].astype(np.int64)
    counts = adjacency.indptr[nodes + 1] - starts
    entries = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    entries += np.arange(len(entries))
    return np.repeat(keys - nodes, counts) + adjacency.indices[entries], entries, counts


def levels(adjacency: csr_array, keys: Array) -> Iterator[Array]:
    """Yield sorted keys, and then those at each further hop, each copy searched by itself."""
    before = keys[:0]
    while len(keys):
        yield keys
        found = np.sort(neighbours(adjacency, keys)[0])
        found = found[run_starts(found)]
        before, keys = keys, found[~(_contains(keys, found) | _contains(before, found))]


def induced_subgraphs(matrix: csr_array, keys: Array) -> csr_array:
    """Return the block-diagonal matrix of the entries among sorted keys, in time linear in their rows' entries."""
    if keys[-1] < matrix.shape[0] < 50 * len(keys):  # a large part of one copy, which SciPy slices faster
        return matrix[keys][:, keys]
    found, entries, counts = neighbours(matrix, keys)
    places = np.minimum(np.searchsorted(keys, found), len(keys) - 1)
    inside = keys[places] == found
    indptr = np.r_[0, np.cumsum(inside)][np.r_[0, np.cumsum(counts)]]
    return csr_array((matrix.data[entries[inside]], places[inside], indptr), shape=(len(keys), len(keys)))


def _contains(sorted_keys: Array, keys: Array) -> Array:
    """Return whether each key is among the sorted ones."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)] == keys
