"""The matrix diag(s) + L of a graph, kept as s and the weights so that neither is lost in rounding the other."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.components import Components, null_vectors
from gspcli.core.graph.laplacian import Laplacian, degrees, drop_negative_weights
from gspcli.core.linalg import _system
from gspcli.core.linalg.conjugate_gradients import Rows
from gspcli.model.arrays import Array, column_dots, inverse_permutation
from gspcli.model.sparse import bare_pattern, row_indices
from gspcli.runtime.jit.calls import run


@dataclass(frozen=True)
class System:
    """A = diag(shift) + D − W, for a real symmetric W, with D = Σ|w| and a shift that is nowhere negative."""

    adjacency: csr_array
    shift: Array
    signed_degrees: bool = False
    """D = Σw instead. Weights and shifts may then be negative, provided that A is positive semidefinite."""

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of A, but for self-loops, which count as other edges do. A row of zeros counts as 1."""
        diagonal = self.shift + degrees(self.adjacency, self.signed_degrees)
        return np.where(diagonal > 0, diagonal, 1)

    @cached_property
    def null_space(self) -> csr_array:
        """An orthonormal basis, as rows: one for each component that has no shift and is balanced in its signs."""
        n = len(self.shift)
        if self.shift.all():
            return csr_array((0, n))
        parts = Components.of(self.adjacency)
        unshifted = np.bincount(parts.labels, self.shift) == 0
        if not unshifted.any():
            return csr_array((0, n))
        vectors = null_vectors(Laplacian("combinatorial", self.adjacency, self.diagonal, self.signed_degrees), parts)
        basis = csr_array((vectors[parts.nodes], parts.nodes, np.r_[parts.starts, n]), shape=(len(unshifted), n))
        return basis[np.flatnonzero(unshifted & (vectors[parts.first_nodes] != 0))]

    def without_null_part(self, columns: Array) -> Array:
        """Return the columns projected on the range of A.

        A null part that is mere rounding stays. Spread over nodes of tiny degree, it would swamp their own values.
        """
        null = self.null_space
        if not null.shape[0]:
            return columns
        parts = null @ columns
        parts[abs(parts) <= 1e-14 * (abs(null) @ abs(columns))] = 0
        return columns - null.T @ parts

    def grounded(self) -> "System":
        """Return a definite system with the same solutions, but for their null part.

        Each singular component gets a shift at its node of largest degree.
        """
        null = self.null_space
        if not null.shape[0]:
            return self
        heaviest = null.indices[np.lexsort((-self.diagonal[null.indices], row_indices(null)))[null.indptr[:-1]]]
        shift = self.shift.copy()
        shift[heaviest] = self.diagonal[heaviest]
        return replace(self, shift=shift)

    def to_dominant(self) -> "System":
        """Return a diagonally dominant system that bounds this one from above, for use as its preconditioner."""
        if not self.signed_degrees:
            return self
        return System(drop_negative_weights(self.adjacency), np.maximum(self.shift, 0))

    def reordered(self, order: Array) -> "System":
        """Return the system whose row k is this one's row order[k]."""
        W = self.adjacency
        indptr, indices, data = renumber(*bare_pattern(W), W.data, order, inverse_permutation(order))
        indices, indptr = indices.view(W.indices.dtype), indptr.view(W.indptr.dtype)
        return System(csr_array((data, indices, indptr), shape=W.shape), self.shift[order], self.signed_degrees)

    def multiply(self, panel: Array, image: Array, rows: Rows) -> Array:
        """Set `image` to A·panel, and return the inner products of their columns.

        It sums |w|·(xu ∓ xv), which stays accurate where heavy edges join nearly equal values.
        """
        W = self.adjacency
        if rows.compiled:
            arrays = *bare_pattern(W), W.data, self.shift
            return rows.run(_system.multiply, *arrays, int(self.signed_degrees), panel, image)[0]
        signs = np.ones(W.nnz) if self.signed_degrees else np.sign(W.data)
        differences = np.repeat(panel, np.diff(W.indptr), 0) - signs[:, None] * panel[W.indices]
        sums = csr_array((signs * W.data, np.arange(W.nnz), W.indptr), shape=(len(panel), W.nnz))
        image[:] = sums @ differences + self.shift[:, None] * panel
        return column_dots(panel, image)


def renumber(starts: Array, indices: Array, data: Array, order: Array, rank: Array) -> tuple[Array, Array, Array]:
    """Return the three arrays of compressed rows, with the rows in `order` and each index replaced by its `rank`."""
    renumbered = np.zeros_like(starts), np.empty(starts[-1], indices.dtype), np.empty(starts[-1])
    run(_system.copy_rows, starts, indices, data, order, rank, *renumbered)
    return renumbered
