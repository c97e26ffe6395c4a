"""What every eigensolver takes and gives, and the Rayleigh–Ritz step that they share."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.ordering import Ordering
from gspcli.core.linalg.recurrence import multiply
from gspcli.model.arrays import Array, column_dots, inner_products, project_out

SUBSPACE_METHODS = ("chebyshev", "preconditioned", "approximate-cholesky")


class Stalled(Exception):
    """A solver gives up, so that another can be tried."""


@dataclass(frozen=True)
class Problem:
    """Find the `count` lowest eigenpairs of one component's matrix, other than those in `null`."""

    operator: Operator
    null: Array
    count: int
    tol: float
    """The largest residual."""
    bound: float
    """No eigenvalue is above this. The matrix is scaled so that λmax is at least 1."""
    ordering: Ordering | None = None
    """For a sparse factor, if one has been found."""

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.null)

    def thresholds(self, values: Array | float) -> Array:
        """Return the residual to reach: the tolerance, and less where a tiny value would have no digits."""
        return np.minimum(0.8 * self.tol, 3e-2 * np.maximum(values, 1e-12))


@dataclass(frozen=True)
class Solution:
    """Converged pairs, ascending."""

    values: Array
    vectors: Array
    following: float
    """The next eigenvalue if it repeats the last one, and otherwise something above that."""
    residual: float
    method: str
    iterations: int


@dataclass(frozen=True)
class RitzPairs:
    """The best approximations to eigenpairs within a subspace, ascending."""

    values: Array
    vectors: Array
    residuals: Array
    norms: Array


def block_bytes(matrix: csr_array, count: int) -> float:
    """Return the memory for iterating on this many pairs."""
    return 7.0 * matrix.dtype.itemsize * matrix.shape[0] * (count + 16)


def whiten(basis: Array) -> tuple[Array, bool]:
    """Return the matrix that orthonormalises the columns and drops dependent ones, and whether it is accurate."""
    gram = inner_products(basis, basis)
    if not np.isfinite(gram).all():
        raise Stalled
    scales = 1 / np.sqrt(np.maximum(gram.diagonal().real, 1e-300))
    spread, directions = np.linalg.eigh(gram * scales * scales[:, None])
    kept = spread > 1e-15 * len(spread) * spread[-1]
    return scales[:, None] * directions[:, kept] / np.sqrt(spread[kept]), bool(spread[0] > 1e-2 * spread[-1])


def rayleigh_ritz(operator: Operator, basis: Array, locked: Array, keep: int) -> RitzPairs:
    """Return the lowest Ritz pairs in the basis's span, orthogonal to the locked vectors. The basis is overwritten."""
    for _ in range(4):
        project_out(locked, basis)
        whitening, accurate = whiten(basis)
        if accurate:
            break
        basis = basis @ whitening
    else:
        raise Stalled
    images = multiply(operator, basis)
    projected = whitening.conj().T @ inner_products(basis, images) @ whitening
    values, rotation = np.linalg.eigh((projected + projected.conj().T) / 2)
    graded = values[:keep][-1] < 1e-4 * values[-1]
    values, rotation = values[:keep], whitening @ rotation[:, :keep]
    vectors, residuals = basis @ rotation, images @ rotation
    if graded:  # rounding in proportion to the values left out has mixed those kept
        projected = inner_products(vectors, residuals)
        values, rotation = np.linalg.eigh((projected + projected.conj().T) / 2)
        vectors, residuals = vectors @ rotation, residuals @ rotation
    residuals -= np.multiply(vectors, values, out=images[:, : len(values)])
    if locked.shape[1] > 1:  # the errors of locked vectors are not these pairs' to mend
        project_out(locked, residuals)
    return RitzPairs(values, vectors, residuals, np.sqrt(column_dots(residuals, residuals)))
