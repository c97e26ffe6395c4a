"""LAPACK on a stack of small components at once."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.eigen.problem import Problem, Solution
from gspcli.model.arrays import Array, is_complex
from gspcli.model.sparse import row_indices
from gspcli.runtime.progress import progress

_EPSILON = float(np.finfo(float).eps)
_SUBSET_NODES = 2000  # LAPACK's driver for a few pairs holds the GIL, so on more nodes Ctrl-C would wait


def dense_bytes(size: float, vectors: bool = True, itemsize: int = 8) -> float:
    """Return the memory for one component: its matrix, LAPACK's copy and workspace, and the result."""
    return float(itemsize) * size**2 * (5 if vectors else 2)


def extract_components(matrix: csr_array, nodes: Array) -> csr_array:
    """Return the rows and columns of `nodes`, in that order. They must make up whole components."""
    rows = matrix[nodes]
    new_indices = np.empty(matrix.shape[0], rows.indices.dtype)
    new_indices[nodes] = np.arange(len(nodes))
    return csr_array((rows.data, new_indices[rows.indices], rows.indptr), shape=(len(nodes), len(nodes)))


def stack_blocks(matrix: csr_array, size: int) -> Array:
    """Return the size × size blocks of a block-diagonal matrix as a dense stack."""
    stack = np.zeros((matrix.shape[0], size), matrix.dtype)
    stack[row_indices(matrix), matrix.indices % size] = matrix.data
    return stack.reshape(-1, size, size)


def dense_pairs(
    stack: Array, null: Array | None, vectors: bool, lowest: int | None = None
) -> tuple[Array, Array | None, float]:
    """Return the eigenpairs of each matrix other than its null vector, and the relative residual.

    The null vector is first moved well below zero. A tiny eigenvalue beside it would mix with it.
    If only the `lowest` few are needed, the others may be left out. With no vectors to measure it on, the
    residual is the usual size of LAPACK's backward error.
    """
    tops = stack.diagonal(axis1=1, axis2=2).real.max(1)[:, None]
    skip = 0 if null is None else 1
    with progress("diagonalising"):
        if null is not None:
            stack -= (tops * null)[:, :, None] * null[:, None, :].conj()
        if not vectors:
            return abs(np.linalg.eigvalsh(stack)[:, skip:]), None, _EPSILON * stack.shape[1] ** 0.5
        values, basis = _lowest_few(stack, lowest and lowest + skip) or np.linalg.eigh(stack)
    values, basis = abs(values[:, skip:]), basis[:, :, skip:]
    sample = slice(None, None, -(-values.shape[1] // 64))
    residuals = stack @ basis[:, :, sample] - basis[:, :, sample] * values[:, None, sample]
    scales = np.maximum(tops, values[:, -1:])[:, None]
    return values, basis, float(np.linalg.norm(residuals / scales, axis=1).max())


def _lowest_few(stack: Array, count: int | None) -> tuple[Array, Array] | None:
    """Bisection and inverse iteration, which beat the full method on one matrix where few pairs are wanted."""
    size = stack.shape[1]
    if count is None or is_complex(stack) or len(stack) > 1 or not 5 * count < size <= _SUBSET_NODES:
        return None
    from scipy.linalg.lapack import dsyevx

    room = size * (64 if size > 200 else 8)  # more lets LAPACK work in blocks, which pays only when large
    values, vectors, found, _, failed = dsyevx(stack[0].T, range="I", il=1, iu=count, lower=1, lwork=room)
    return None if failed or found != count else (values[None, :count], vectors[None])


def dense(problem: Problem, budget: float) -> Solution:
    """Solve one problem in full, and keep what was asked for."""
    null = problem.null.T if problem.null.size else None
    values, vectors, residual = dense_pairs(problem.operator.matrix.toarray()[None], null, True, problem.count + 1)
    assert vectors is not None
    following = np.r_[values[0], np.inf][problem.count]
    return Solution(values[0, : problem.count], vectors[0, :, : problem.count], following, residual, "dense", 0)
