"""Graclus coarsening and pooling, as ChebNet uses them (Defferrard, Bresson and Vandergheynst, 2016)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph._matching import match
from gspcli.core.graph.adjacency import build_adjacency
from gspcli.core.graph.laplacian import degrees
from gspcli.model.arrays import Array
from gspcli.model.graph import EdgeRecords
from gspcli.model.read_options import EdgeRules
from gspcli.model.sparse import bare_pattern, row_indices
from gspcli.runtime.jit.calls import run_or_interpret

_VOLUME_SCALE = 2.0**64  # an exact factor, so that even a subnormal volume has a finite reciprocal
_COMPILE_ENTRIES = 200_000


@dataclass(frozen=True)
class Hierarchy:
    """The coarsest graph, and for each level the cluster of each node of the level below."""

    adjacency: csr_array
    parents: list[Array]

    def compute_ancestors(self) -> Array:
        """Return each original node's cluster at each level, with shape (n, levels)."""
        columns = [self.parents[0]]
        for parents in self.parents[1:]:
            columns.append(parents[columns[-1]])
        return np.column_stack(columns)

    def compute_permutation(self) -> Array:
        """Return the leaves of the binary trees rooted at the coarsest nodes, in order; −1 is a fake node."""
        order = np.arange(self.adjacency.shape[0])
        for parents in reversed(self.parents):
            order = np.vstack([_find_children(parents), [-1, -1]])[order].ravel()
        return order

    def pool(self, signals: Array, rule: str) -> Array:
        """Pool matched pairs level by level, by the `rule` "max" or "mean". An unmatched node keeps its value."""
        for parents in self.parents:
            first, second = _find_children(parents).T
            left = signals[first]
            right = signals[np.where(second < 0, first, second)]
            signals = np.maximum(left, right) if rule == "max" else (left + right) / 2
        return signals


def coarsen(adjacency: csr_array, levels: int, seed: int, signed_degrees: bool = False) -> Hierarchy:
    """Match nodes greedily by w·(1/du + 1/dv), in random order at the first level and then by increasing volume.

    Parameters
    ----------
    adjacency
        The symmetric weight matrix.
    levels
        The number of rounds of matching.
    seed
        The seed of the first level's order.
    signed_degrees
        Whether the degrees are Σw instead of Σ|w|.
    """
    compiled = adjacency.nnz >= _COMPILE_ENTRIES
    volumes = degrees(adjacency, signed_degrees)
    order = np.random.default_rng(seed).permutation(len(volumes))
    all_parents = []
    for _ in range(levels):
        inverse = 1 / np.where(volumes > 0, volumes * _VOLUME_SCALE, 1)
        rows = row_indices(adjacency)
        scores = adjacency.data * _VOLUME_SCALE * (inverse[rows] + inverse[adjacency.indices])
        parents = np.full(len(volumes), -1, np.int32)
        run_or_interpret(match, *bare_pattern(adjacency), scores, order, parents, compiled=compiled)
        all_parents.append(parents.astype(np.int64))
        volumes = np.bincount(parents, volumes)  # edges inside a cluster still count toward its volume
        upper = np.flatnonzero(rows < adjacency.indices)
        records = EdgeRecords(
            len(volumes), parents[rows[upper]], parents[adjacency.indices[upper]], adjacency.data[upper], True
        )
        adjacency, _ = build_adjacency(records, EdgeRules(negative="signed"))
        order = volumes.argsort(kind="stable")
    return Hierarchy(adjacency, all_parents)


def _find_children(parents: Array) -> Array:
    """Return each cluster's two members in ascending order, with −1 as the second of a singleton."""
    nodes = np.arange(len(parents))
    children = np.empty((parents.max() + 1, 2), np.int64)
    children[parents[::-1], 0] = nodes[::-1]
    children[parents, 1] = nodes
    children[children[:, 0] == children[:, 1], 1] = -1
    return children
