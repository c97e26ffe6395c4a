"""Search directions from residuals, for the two kinds of spectrum on which a plain polynomial filter is slow."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.eigen.polynomial_filter import (
    DeflatedOperator,
    correction_series,
    cut_with_room,
    growth_rate,
    working_precision,
)
from gspcli.core.eigen.problem import Problem, RitzPairs, Stalled
from gspcli.core.linalg import costs
from gspcli.core.linalg.lmax import spectral_bound
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import apply_panels
from gspcli.errors import AccuracyError
from gspcli.model.arrays import Array, as_real, is_complex
from gspcli.model.sparse import row_indices, scale

# These are logs of the growth that one pass gives a mode.
_MOST_GROWTH = 13.0  # for the lowest
_WANTED_GROWTH = 5.0  # for the last wanted one

_INNER_TOL = 0.1
_ROUNDING = 3e-15  # no residual needs to be smaller
_SHIFT = 1e-15  # eigenvalues below this are rounding, and are not magnified further


class CholeskyPreconditioner:
    """Rough solves with A, by an approximate Cholesky factor. It suits eigenvalues that are tiny beside the degrees.

    With Z = diag(z) for the null vector z, ZᴴAZ is a plain Laplacian, whatever the kind of A and its signs or phases.
    """

    def __init__(self, problem: Problem) -> None:
        from gspcli.core.linalg.solve import Solver

        self._null, matrix = problem.null / abs(problem.null).max(), problem.operator.matrix
        weights: csr_array = -scale(matrix, self._null[:, 0].conj(), self._null[:, 0]).real
        weights.data[row_indices(weights) == weights.indices] = 0
        weights.eliminate_zeros()
        shift = _SHIFT * abs(self._null[:, 0]) ** 2
        self._solver = Solver(weights, shift, method="approximate-cholesky", signed_degrees=True)
        self._matrix = matrix

    def directions(self, residuals: Array) -> tuple[Array, float]:
        """Return about A⁻¹·residuals, and the forecast time. The error is bounded in the norm of the residuals."""
        tols = np.maximum(_INNER_TOL, _ROUNDING / np.maximum(np.linalg.norm(residuals, axis=0), _ROUNDING / 2))
        sides = as_real(np.ascontiguousarray(self._null.conj() * residuals))
        try:
            solution = self._solver.solve(
                sides, tols.repeat(1 + is_complex(residuals)), scales=1 / abs(self._null[:, 0])
            )
        except AccuracyError:
            raise Stalled from None
        seconds = costs.rough_solve_seconds(self._matrix, residuals.shape[1], solution.iterations)
        return self._null * np.ascontiguousarray(solution.values).view(residuals.dtype), seconds


def hub_directions(
    problem: Problem, pairs: RitzPairs, lowest: float, shortfalls: Array, max_degree: int
) -> tuple[Array, float]:
    """Return directions to search in, from the filter on a matrix without hubs, and the forecast time.

    The matrix is S(A − θ)S + θ, where S shrinks only the rows of high degree and θ is the last wanted value.
    The low modes all but vanish on those rows, so it has nearly the same ones, in a far shorter spectrum.
    """
    matrix, values = problem.operator.matrix, pairs.values
    done, last = int((shortfalls > 0).argmax()), max(values[len(shortfalls) - 1], 1e-14)
    degrees = matrix.diagonal().real
    ceiling = min(3 * max(last, float(np.median(degrees))), 60 * last)
    shrink = ceiling / np.maximum(degrees - last, ceiling)
    shrunk = scale(matrix, np.sqrt(shrink), np.sqrt(shrink))
    shrunk.data[row_indices(shrunk) == shrunk.indices] += last * (1 - shrink)
    operator, bound = Operator(shrunk, problem.operator.compiled), spectral_bound(shrunk)
    scales = np.sqrt(shrink)[:, None]

    # Shrinking the hubs contracts each Ritz value's distance from θ by this factor.
    contraction = 1 / np.einsum("i,ij,ij->j", 1 / shrink, pairs.vectors.conj(), pairs.vectors).real
    shifts = last + (values - last) * contraction
    least = max(0.0, min(lowest, values[0] - min(10 * pairs.norms[0], np.ptp(values))))
    floor = last - (last - least) * contraction.max()
    cut = cut_with_room(last, min(shifts.max(), (last + 3 * bound) / 4), bound, max_degree // 4)
    degree = 2 + int(min(_MOST_GROWTH / growth_rate(floor, cut, bound), _WANTED_GROWTH / growth_rate(last, cut, bound)))
    dtype, seconds = working_precision(last, cut, bound), degree * costs.step_seconds(shrunk, len(values) - done) / 2
    null = problem.null / scales
    null_value = last - last / (abs(null) ** 2).sum(0)  # the Rayleigh quotient of what has become of the null vector
    if null.size and degree * (growth := growth_rate(null_value[0], cut, bound)) > _MOST_GROWTH + 1:
        polish = correction_series(null_value, (cut, bound), 2 + int(16 / growth))
        null += next(apply_panels(operator, polish, shrunk @ null - null_value * null, float))[1]
        known = [(null / np.linalg.norm(null), null_value[0])]
        operator = DeflatedOperator.of(operator, known, (cut, bound), degree, dtype, _MOST_GROWTH)
    search = pairs.residuals[:, done:]
    search *= scales
    search /= np.maximum(np.linalg.norm(search, axis=0), 1e-300)
    for start, panel in apply_panels(operator, correction_series(shifts[done:], (cut, bound), degree), search, dtype):
        np.multiply(panel, scales, out=search[:, start : start + panel.shape[1]])
    return search, seconds
