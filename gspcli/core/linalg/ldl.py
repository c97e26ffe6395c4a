"""Sparse LDLᵀ factors of A − σI, without pivoting."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import bsr_array, csc_matrix, csr_array

from gspcli.core.linalg import _elimination, _triangular
from gspcli.core.linalg.operator import LANES, aligned_zeros, padded_width
from gspcli.core.linalg.ordering import Ordering, fill_reducing_order
from gspcli.model.arrays import Array, as_real, inverse_permutation
from gspcli.model.sparse import bare_pattern, row_indices
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run

_LOST_PIVOT = 1e-9  # of its diagonal entry; a smaller pivot is largely rounding


class Triangular(NamedTuple):
    """An LDLᵀ factor: the columns of L below its unit diagonal, D, and the node that each row stands for."""

    starts: Array
    rows: Array
    values: Array
    pivots: Array
    order: Array

    def substitute(self, panel: Array) -> None:
        """Overwrite a panel of 1, 2, 4 or 8 columns, whose rows are in `order`, with (LDLᵀ)⁻¹ times it."""
        self.forward(panel, 0)
        self.backward(panel, 0)

    def forward(self, panel: Array, offset: int) -> None:
        """Solve with L, or with these columns of a larger factor, in which they start at `offset`."""
        run(_triangular.forward, self.starts, self.rows, self.values, panel, offset, lanes=panel.shape[1])

    def backward(self, panel: Array, offset: int) -> None:
        """Solve with DLᵀ likewise."""
        run(_triangular.backward, self.starts, self.rows, self.values, self.pivots, panel, offset, lanes=panel.shape[1])


class Factor:
    """LDLᵀ of A − σI, several rows at a time. A must have its diagonal stored. `order` gives the nodes' rows."""

    def __init__(self, matrix: csr_array, shift: float, ordering: Ordering | None = None) -> None:
        ordering = ordering or fill_reducing_order(matrix)
        assert ordering is not None
        n, pattern, rank = matrix.shape[0], bare_pattern(matrix), inverse_permutation(ordering.nodes)
        parents, scratch, places = np.empty(n, np.int32), np.empty(n + 1, np.int32), np.empty(n + 1, np.int32)
        run(_elimination.find_parents, *pattern, ordering.nodes, rank, parents, scratch)
        run(_elimination.postorder, parents, np.ones(n + 1, np.int32), places)
        rank, parents = places[rank], places[parents][inverse_permutation(places[:n])]
        self.order, starts = inverse_permutation(rank), np.zeros(n + 1, np.int64)
        run(_elimination.count_columns, *pattern, self.order, rank, parents, scratch, starts[1:])
        entries = int(np.cumsum(starts, out=starts)[-1])
        memory.require(12.0 * entries, "the sparse factor", "Use a machine with more.")
        self._reordered_matrix = *pattern, self.order, rank, parents, matrix.data
        self.triangular = Triangular(starts, np.empty(entries, np.uint32), np.empty(entries), np.empty(n), self.order)
        self.shift = np.nan
        self.move(shift)

    def move(self, shift: float) -> None:
        """Factor again at another shift, in the same order."""
        if shift != self.shift:
            n, self.shift = len(self.triangular.order), shift
            self.triangular.pivots[:] = -shift
            scratch = aligned_zeros((n, LANES), float), np.empty(n, np.int64), *np.empty((2, n), np.int32)
            run(_elimination.eliminate, *self._reordered_matrix, *self.triangular[:4], *scratch, lanes=LANES)

    def count_below(self, shift: float) -> int:
        """Move to the shift, and return how many eigenvalues lie below it, by Sylvester's law of inertia."""
        self.move(shift)
        return int((self.triangular.pivots < 0).sum())

    def solve(self, rows: Array) -> Array:
        """Return (A − σI)⁻¹ times each of a few rows, which are in `order`, as the result is."""
        panel = aligned_zeros((rows.shape[1], padded_width(len(rows))), float)
        panel[:, : len(rows)] = rows.T
        self.triangular.substitute(panel)
        return panel.T[: len(rows)]


class HermitianFactor(Factor):
    """The factor of a complex A + iB, as that of the real [[A, −B], [B, A]] with each node's two rows together."""

    def __init__(self, matrix: csr_array, shift: float, ordering: Ordering | None = None) -> None:
        real, imaginary, n = matrix.data.real, matrix.data.imag, matrix.shape[0]
        blocks = np.column_stack([real, -imaginary, imaginary, real]).reshape(-1, 2, 2)
        doubled = bsr_array((blocks, matrix.indices, matrix.indptr), shape=(2 * n, 2 * n)).tocsr()
        pairs = ordering and replace(
            ordering, nodes=np.column_stack([2 * ordering.nodes, 2 * ordering.nodes + 1]).ravel()
        )
        super().__init__(doubled, shift, pairs)
        self.order = np.arange(n)  # the factor's own order may part a real row from its imaginary one

    def count_below(self, shift: float) -> int:
        """Count as for a real matrix. The real form has each eigenvalue twice."""
        return (super().count_below(shift) + 1) // 2

    def solve(self, rows: Array) -> Array:
        """Return (A + iB − σI)⁻¹ times each of a few complex rows."""
        parts, order = as_real(np.ascontiguousarray(rows, complex)), self.triangular.order
        solution = np.empty(parts.shape)
        solution[:, order] = super().solve(parts.take(order, 1))
        return solution.view(complex)


def accurate_factor(matrix: csr_array, ordering: Ordering | None = None) -> Triangular | None:
    """Return the factor of a definite matrix, or None if cancellation has ruined a pivot."""
    factor = Factor(matrix, 0.0, ordering).triangular
    return factor if (factor.pivots > _LOST_PIVOT * matrix.diagonal()[factor.order]).all() else None


def small_factor(matrix: csr_array) -> Callable[[Array], None] | None:
    """Do the same by QDLDL, which is done before machine code has loaded. Return what solves a panel in place."""
    import qdldl

    rows = row_indices(matrix)
    lower = matrix.indices <= rows
    starts = np.cumulative_sum(np.bincount(rows[lower]), dtype=rows.dtype, include_initial=True)
    try:
        solver = qdldl.Solver(csc_matrix((matrix.data[lower], matrix.indices[lower], starts), matrix.shape), upper=True)
    except RuntimeError:  # a pivot is zero
        return None

    def substitute(panel: Array) -> None:
        panel.T[:] = [solver.solve(column) for column in panel.T]

    _, pivots, order = solver.factors()
    return substitute if (pivots > _LOST_PIVOT * matrix.diagonal()[order]).all() else None
