"""Connected components, largest first, and the null space that they span."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_array, csr_array

from gspcli.core.graph._connectivity import label_components, spread_phases
from gspcli.core.graph.laplacian import Laplacian
from gspcli.model.arrays import Array, is_complex
from gspcli.model.sparse import bare_pattern
from gspcli.runtime.jit.calls import is_loaded, run, run_or_interpret

_COMPILE_ENTRIES = 40_000  # with fewer, the work is over before machine code has loaded


@dataclass(frozen=True)
class Components:
    """Components numbered by falling size, and among equals by their first node."""

    labels: Array
    sizes: Array
    nodes: Array
    """All nodes, component by component."""
    starts: Array
    """Where each component begins in `nodes`."""

    @classmethod
    def of(cls, adjacency: csr_array) -> "Components":
        """Return the components of a symmetric matrix."""
        labels = component_labels(adjacency)
        sizes = np.bincount(labels)
        nodes = np.arange(len(labels))
        if len(sizes) > 1:
            first = np.empty(len(sizes), int)
            first[labels[::-1]] = nodes[::-1]
            order = np.lexsort((first, -sizes))
            labels, sizes = order.argsort()[labels], sizes[order]
            members = csr_array((np.ones(len(labels), bool), labels, np.arange(len(labels) + 1)))
            nodes = members.tocsc().indices  # a counting sort
        return cls(labels, sizes, nodes, np.cumsum(sizes) - sizes)

    @property
    def first_nodes(self) -> Array:
        """The first node of each component."""
        return self.nodes[self.starts]

    def reduce(self, function: np.ufunc, values: Array) -> Array:
        """Combine a value at each node into one for each component."""
        return function.reduceat(values[self.nodes], self.starts)


def component_labels(adjacency: csr_array) -> Array:
    """Return a label for each node that is the same within a component."""
    labels = np.arange(adjacency.shape[0], dtype=np.int32)
    if adjacency.nnz + len(labels) > _COMPILE_ENTRIES or is_loaded():
        run(label_components, *bare_pattern(adjacency), labels)
        return labels
    forest = labels.tolist()  # the interpreter is quickest on lists
    label_components(adjacency.indptr.tolist(), adjacency.indices.tolist(), forest)
    return np.array(forest, np.int32)


def null_vectors(laplacian: Laplacian, components: Components) -> Array:
    """Return each component's unit null vector on its own nodes; it is zero where there is none.

    A signed component has one only if it is balanced: then its double cover falls in two, and the
    halves give the signs. A complex one has one only if the phases around every cycle cancel.
    """
    W, vectors = laplacian.adjacency, laplacian.null_direction
    if is_complex(W):
        vectors = vectors * _null_phases(W, components, vectors)
    elif laplacian.is_signed:
        positive, negative = W > 0, W < 0
        cover = block_array([[positive, negative], [negative, positive]], format="csr")
        signs = np.sign(np.subtract(*np.split(component_labels(cover), 2)))
        vectors = vectors * signs * signs[components.first_nodes][components.labels]
    norms = np.sqrt(np.bincount(components.labels, abs(vectors) ** 2))
    return vectors / np.where(norms > 0, norms, 1)[components.labels]


def _null_phases(adjacency: csr_array, components: Components, sizes: Array) -> Array:
    """Return the phase of the null vector at each node, or zero. It is 1 where `sizes` first comes near its peak."""
    n, labels = len(sizes), components.labels
    near_peak = sizes >= 0.999 * components.reduce(np.maximum, sizes)[labels]
    roots = components.reduce(np.minimum, np.where(near_peak, np.arange(n), n))
    phases, fits = np.zeros(n, complex), np.ones(len(roots), np.int8)
    arguments = adjacency.indptr, adjacency.indices, adjacency.data, roots, *np.zeros((2, n), np.int32), phases, fits
    run_or_interpret(spread_phases, *arguments, compiled=adjacency.nnz + n > _COMPILE_ENTRIES / 4 or is_loaded())
    return phases * fits[labels]
