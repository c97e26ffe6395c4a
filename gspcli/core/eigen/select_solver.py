"""Picks the solver for one large component, and moves on to the next if it stalls."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.eigen.dense import dense, dense_bytes
from gspcli.core.eigen.problem import SUBSPACE_METHODS, Problem, Solution, Stalled, block_bytes
from gspcli.core.eigen.shift_invert import shift_invert
from gspcli.core.linalg import costs
from gspcli.core.linalg.lmax import spectral_bound
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.ordering import Ordering, fill_reducing_order
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array, is_complex
from gspcli.model.sparse import diagonal, with_entries
from gspcli.runtime import memory

_SURFACE_FLOPS = 2  # times the entries to the power 1.5; a plane mesh takes about 1
_SURFACE_ENTRIES = 14  # in a row; where there are more, iteration needs fewer steps


def _subspace_iteration(problem: Problem, budget: float, method: str | None = None) -> Solution:
    """Load block iteration only when it is tried. Meshes and road maps do without it."""
    from gspcli.core.eigen.subspace import subspace_iteration

    return subspace_iteration(problem, budget, method)


SOLVERS: dict[str, Callable[[Problem, float], Solution]] = {
    "dense": dense,
    "shift-invert": shift_invert,
    "subspace": _subspace_iteration,
    **{method: partial(_subspace_iteration, method=method) for method in SUBSPACE_METHODS},
}


def extreme_pairs(
    matrix: csr_array, null: Array, count: int, tol: float, largest: bool, solver: str | None = None
) -> Solution:
    """Return the `count` lowest pairs beside the null vector, or the highest in falling order."""
    n = matrix.shape[0]
    memory.require(block_bytes(matrix, count), f"finding {count:,} eigenpairs", f"Ask for fewer with {option('k')}.")
    unit = 2.0 ** np.floor(np.log2(matrix.diagonal().real.max()))  # a power of two scales without rounding
    matrix = with_entries(matrix, matrix.data / unit)
    top = float(matrix.diagonal().real.max())  # λmax is no less
    bound = spectral_bound(matrix, rounds=3 if largest else 0)
    if largest:
        matrix, null = diagonal(np.full(n, bound)) - matrix, null[:, :0]

    def restored(values: Array | float) -> Array:
        return np.asarray(unit * (bound - values if largest else abs(values)))

    far_from_zero = largest or (is_complex(matrix) and not null.size)
    operator = Operator.breadth_first(matrix) if matrix.nnz < n * n / 8 else Operator(matrix, compiled=True)
    problem = Problem(
        operator.renumbered(), null if operator.order is None else null[operator.order], count, tol * top, bound
    )
    plan = [(solver, costs.PATIENCE, None)] if solver else _plan(operator.matrix, count, far_from_zero)
    for name, budget, ordering in plan:
        try:
            found = SOLVERS[name](replace(problem, ordering=ordering), budget)
        except Stalled:
            continue
        if found.residual <= tol * top:
            vectors = operator.scatter(found.vectors, count)
            following = float(restored(found.following))
            values, residual = restored(found.values), found.residual / top
            return replace(found, values=values, vectors=vectors, following=following, residual=residual)
    raise AccuracyError(
        f"no solver reached a residual of {tol:g}·λmax on a component of {n:,} nodes. "
        f"A larger {option('tol')}, a smaller {option('k')} or {option('kind', 'normalized')} would help."
    )


def _plan(matrix: csr_array, count: int, far_from_zero: bool) -> Iterator[tuple[str, float, Ordering | None]]:
    """Yield solvers in the order to try them, with their budgets. Iteration may cost what a direct method would.

    A factor goes first if it is quicker than iteration usually is, or if it fills in like a surface's, on which
    iteration is slow. That holds only for eigenvalues near zero. Phases that do not cancel usually lift them all.
    """
    n, work = matrix.shape[0], costs.real_multiplications(matrix)
    factor_work = work**1.5  # a complex matrix is factored as a real one of twice the size
    dense_fits = memory.fits(dense_bytes(n, itemsize=matrix.dtype.itemsize))
    dense_seconds = work * costs.dense_seconds(n) if dense_fits else np.inf
    budget = min(costs.PATIENCE, dense_seconds)
    entries = min(matrix.nnz, _SURFACE_ENTRIES * n)
    usual = (count + 8) * costs.mode_seconds(matrix) * (entries / matrix.nnz) ** 0.5 / (3 * factor_work)
    ordering = fill_reducing_order(matrix, max(usual, _SURFACE_FLOPS * entries**1.5 * costs.FLOP_SECONDS))
    if ordering and not far_from_zero:
        yield "shift-invert", costs.PATIENCE, ordering
        yield "subspace", costs.PATIENCE, None
    else:
        if ordering:
            budget = min(
                budget, costs.shift_invert_seconds(factor_work * ordering.seconds, work * ordering.entries, count)
            )
        yield "subspace", max(budget, 0.3), None
        if ordering := ordering or fill_reducing_order(matrix, budget / (2 * factor_work)):
            yield "shift-invert", costs.PATIENCE, ordering
    if dense_seconds < costs.PATIENCE:
        yield "dense", costs.PATIENCE, None
