"""Rough forecasts of how long numerical work takes, in seconds on a small machine.

They only choose between methods that are all accurate, so a factor of two does no harm.
"""

import numpy as np
from scipy.sparse import csr_array

from gspcli.errors import InputError
from gspcli.model.arrays import Array, is_complex

LOADING = 0.03
"""To load compiled loops or a solver's library."""

COMPILE_ENTRIES = 300_000
"""On a matrix with more, even one pass is compiled. Reading such a graph has already loaded the machine code."""
FLOP_SECONDS = 2e-10
"""For each multiplication in a sparse factor."""
PATIENCE = 1200.0
"""No method with a longer forecast is started."""


def require_time(seconds: float, what: str, remedy: str) -> None:
    """Refuse work whose forecast is above PATIENCE."""
    if seconds > PATIENCE:
        raise InputError(f"{what} would take about {seconds / 60:,.0f} minutes. {remedy}")


def step_seconds(matrix: csr_array, columns: int) -> float:
    """Return the time for one step of a recurrence on this many columns, which go in panels of 16."""
    columns *= 2 if is_complex(matrix) else 1
    panels = -(-columns // 16)
    return float(5e-11 * (matrix.nnz + 5 * matrix.shape[0]) * (columns + 6 * panels) + 4e-5 * panels)


def real_multiplications(matrix: csr_array) -> int:
    """Return how many real multiplications it takes to multiply two entries of this matrix."""
    return 4 if is_complex(matrix) else 1


def dense_seconds(sizes: Array | float) -> float:
    """Return the time for all eigenpairs of components of these sizes."""
    return float(np.sum(6e-11 * sizes**3 + 1e-7 * sizes**2))


def basis_seconds(sizes: Array) -> float:
    """Return the time to find the full Fourier basis and put it together, given the components' sizes."""
    return dense_seconds(sizes) + 1e-4 * len(sizes)


def transform_seconds(entries: float, columns: int) -> float:
    """Return the time to take columns into a basis with this many entries, and back."""
    return 4e-11 * entries * columns


def shuffle_seconds(adjacency: csr_array, columns: int) -> float:
    """Return the time to shuffle the rows of some signals once, and to find their energies."""
    n = adjacency.shape[0]
    return float(2e-8 * n + min(5e-10 * adjacency.nnz, 1e-10 * n * n) * columns + 4e-9 * n * columns)


def mode_seconds(matrix: csr_array) -> float:
    """Return the time that each of a few lowest eigenpairs takes to find."""
    return 60 * step_seconds(matrix, 16)


def negligible_seconds(nodes: int) -> float:
    """Return the time below which a job is over before another method could have been weighed against it."""
    return 0.03 + 2e-6 * nodes


def rayleigh_ritz_seconds(nodes: int, columns: int) -> float:
    """Return the time to orthonormalise a block of vectors and rotate it to Ritz vectors."""
    return nodes * columns * (columns * 1e-10 + 1e-8) + 1e-3


def rough_solve_seconds(matrix: csr_array, columns: int, iterations: int) -> float:
    """Return the time for a few iterations of conjugate gradients with an approximate Cholesky factor."""
    return 5 * (iterations + 1) * step_seconds(matrix, columns)


def factor_seconds(nodes: int, flops: float) -> float:
    """Return the time to order a sparse matrix and factor it."""
    return FLOP_SECONDS * flops + 1.5e-6 * nodes


def shift_invert_seconds(factoring: float, factor_entries: float, count: int) -> float:
    """Return the time for eigenpairs by a sparse factor, which is made once to solve and once to check."""
    return 2 * factoring + 5e-9 * count * factor_entries


def iteration_seconds(matrix: csr_array, columns: int) -> float:
    """Return the time for one iteration of conjugate gradients with a diagonal preconditioner."""
    return float((6e-10 * (matrix.nnz + 5 * matrix.shape[0]) + 1e-4) * (0.7 + 0.3 * columns))


def approximate_factor_seconds(adjacency: csr_array, columns: int, uses: float = 1) -> float:
    """Return the time to build the approximate Cholesky factor, and to solve `uses` times for so many columns."""
    nearly_exact = adjacency.nnz < 2 * adjacency.shape[0]  # as it is on a forest
    building, iterations = (20, 3) if nearly_exact else (60, 32)
    return building * iteration_seconds(adjacency, 1) + 2.5 * uses * iterations * iteration_seconds(adjacency, columns)


def substitution_seconds(entries: float, columns: int) -> float:
    """Return the time for the two triangular solves with a factor of this many entries."""
    return 1.2e-9 * entries * (0.7 + 0.3 * columns)
