"""The solver for Laplacian systems (diag(s) + L)·x = b: conjugate gradients, with a preconditioner chosen by forecast.

For diag(s) + α·L, divide s and b by α. For values held fixed at some nodes, solve for the others, each with the
weight of its edges to the fixed ones as its shift.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.linalg import costs
from gspcli.core.linalg.approximate_cholesky import approximate_cholesky
from gspcli.core.linalg.conjugate_gradients import Iteration, NotConverged, Solution
from gspcli.core.linalg.ldl import accurate_factor, small_factor
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.ordering import Ordering, fill_reducing_order
from gspcli.core.linalg.system import System
from gspcli.model.arrays import Array
from gspcli.model.sparse import diagonal

METHODS = ("jacobi", "approximate-cholesky", "ldl")

_SMALL_NODES, _SMALL_ENTRIES = 400, 12_000  # within either, an exact factor is done before machine code has loaded
_TINY_ENTRIES = 1000  # below this, the call overhead of a compiled 8-column panel exceeds its arithmetic
_LIMIT = 2000  # iterations; a factor needs a few dozen
_EVEN_WEIGHTS = 1e4  # a wider range can hide a loosely attached cluster's error from Jacobi's residual
_DOMINANT_SLOWDOWN = 10  # a factor without the negative weights needs many more iterations on thin triangles
_JACOBI_MARGIN = 1e-3  # by how much a residual scaled by the diagonal may understate the error


@dataclass(frozen=True)
class _Prepared:
    """A preconditioner, with the system in the order that suits it."""

    method: str
    iteration: Iteration
    order: Array | None
    limit: int = _LIMIT


class Solver:
    """Solves (diag(shift) + D − W)·x = b, planned once for about `uses` solves with `columns` columns each.

    W is real and symmetric, and may be signed; the shift is nowhere negative. Where the system is singular, the
    result is that of the pseudo-inverse. `method` is one of METHODS, and by default the one of least forecast work.
    For `signed_degrees`, see `System`.
    """

    def __init__(
        self,
        adjacency: csr_array,
        shift: float | Array = 0.0,
        columns: int = 1,
        method: str | None = None,
        uses: float = 1,
        signed_degrees: bool = False,
    ) -> None:
        shifts = np.zeros(adjacency.shape[0]) + shift
        has_negative_terms = signed_degrees and min(adjacency.data.min(initial=0), shifts.min(initial=0)) < 0
        self.system = System(adjacency, shifts, bool(has_negative_terms))
        self._columns, self._method, self._uses = columns, method, uses
        self._current: _Prepared | None = None
        self._ordering: Ordering | None = None
        self._lock = Lock()

    @property
    def method(self) -> str:
        """The preconditioner in use."""
        return self._prepared.method

    def solve(self, sides: Array, tol: float | Array = 1e-10, scales: Array | None = None) -> Solution:
        """Solve for each column of `sides`, to one tolerance or to one for each, or raise `NotConverged`.

        With `scales`, ‖scales·(b − A·x)‖ ≤ tol·‖scales·b‖. Without, the same holds for the preconditioned residual,
        which estimates the error in x, at nodes of tiny degree as at any other.
        """
        if scales is None and self.method == "jacobi" and not self._method and self._has_faint_shift():
            self._current = self._approximate_factor()
        sides, prepared = self.system.without_null_part(sides), self._prepared
        places = slice(None) if prepared.order is None else prepared.order
        if scales is None:
            iteration = replace(prepared.iteration, inverse_diagonal=1 / self.system.diagonal[places])
        else:
            iteration = replace(prepared.iteration, scales=scales[places])
        margin = _JACOBI_MARGIN if scales is None and prepared.method == "jacobi" else 1
        try:
            solution = iteration.solve(sides, margin * tol, prepared.limit, prepared.order)
        except NotConverged:
            if self._method or prepared.method == "approximate-cholesky":
                raise
            self._current = self._approximate_factor()
            return self.solve(sides, tol, scales)
        return replace(solution, values=self.system.without_null_part(solution.values), method=prepared.method)

    @property
    def seconds(self) -> float:
        """A rough time for all the solves, set-up included, for choosing between this and other methods."""
        return min(self._seconds_by_method.values())

    @property
    def _prepared(self) -> _Prepared:
        with self._lock:  # not `cached_property`, whose lock before Python 3.12 makes all solvers take turns
            self._current = self._current or self._prepare()
            return self._current

    def _prepare(self) -> _Prepared:
        method = self._method or min(self._seconds_by_method, key=self._seconds_by_method.__getitem__)
        if method == "jacobi":
            system, order = self._breadth_first
            # The forecast can be wrong. Give up once the approximate factor would have been clearly quicker.
            work = system.adjacency, self._columns
            limit = int(1.5 * costs.approximate_factor_seconds(*work) / costs.iteration_seconds(*work))
            limit = 100 * _LIMIT if self._method else limit
            return _Prepared(method, Iteration(system.multiply, 1 / self.system.diagonal[order], True), order, limit)
        return (method == "ldl" and self._exact_factor()) or self._approximate_factor()

    @cached_property
    def _seconds_by_method(self) -> dict[str, float]:
        """A forecast for each preconditioner that is worth considering."""
        W, columns, uses = self.system.adjacency, self._columns, self._uses
        iteration = uses * costs.iteration_seconds(W, columns)
        if self._is_small:
            return {"ldl": 0.01 + 30 * iteration}
        seconds = {"approximate-cholesky": costs.approximate_factor_seconds(W, columns, uses)}
        if self.system.signed_degrees:
            seconds["approximate-cholesky"] *= _DOMINANT_SLOWDOWN
        seconds["jacobi"] = self._forecast_jacobi_iterations() * iteration
        if min(seconds.values()) > 2 * costs.factor_seconds(W.shape[0], 0.0):  # the forecast itself takes time
            system, order = self._breadth_first
            if found := fill_reducing_order(self._matrix(system), min(seconds.values())):
                substitutions = uses * costs.substitution_seconds(found.entries, columns)
                seconds["ldl"] = found.seconds + 2 * (substitutions + iteration)
                self._ordering = replace(found, nodes=order[found.nodes])
        return seconds

    @property
    def _is_small(self) -> bool:
        return bool(len(self.system.shift) <= _SMALL_NODES or self.system.adjacency.nnz <= _SMALL_ENTRIES)

    def _has_faint_shift(self) -> bool:
        """Return whether some nodes may hang on a shift so faint that Jacobi's residual would not show their error."""
        shares = self.system.shift / self.system.diagonal
        return bool(shares.min(where=shares > 0, initial=1) * _EVEN_WEIGHTS < 1)

    def _forecast_jacobi_iterations(self) -> float:
        """Judge by how soon a random walk is absorbed by the shift, or has crossed the graph."""
        shift, sums, weights = self.system.shift, self.system.diagonal, self.system.adjacency.data
        absorbed = (shift / sums).min()
        if not len(weights) or absorbed > 0.02:
            return float(13 / np.sqrt(max(absorbed, 0.02)))
        sizes = weights if weights.min() >= 0 else abs(weights)
        if sizes.max() > _EVEN_WEIGHTS * sizes.min():
            return np.inf
        W = self._breadth_first[0].adjacency
        rows = np.linspace(0, len(shift) - 1, 256).astype(int)
        rows = rows[W.indptr[rows] < W.indptr[rows + 1]]
        # A node's farthest neighbour lies about one breadth-first level away.
        level = np.mean([abs(W.indices[W.indptr[row] : W.indptr[row + 1]] - row).max() for row in rows] or [1])
        crossing = 25 + 8 * len(shift) / max(level, 1)
        absorbed = shift.sum() / sums.sum() / 6  # the slowest part of the graph decides, and not the mean
        return float(min(crossing, 13 / np.sqrt(max(absorbed, 1e-12))))

    @cached_property
    def _breadth_first(self) -> tuple[System, Array]:
        """The system renumbered so that neighbours lie close together, and the node in each of its rows."""
        operator = Operator.breadth_first(self.system.adjacency)
        assert operator.order is not None
        return replace(self.system, adjacency=operator.matrix, shift=self.system.shift[operator.order]), operator.order

    def _approximate_factor(self) -> _Prepared:
        system, order = self._breadth_first
        factor = approximate_cholesky(replace(system, shift=self.system.grounded().shift[order]).to_dominant())
        iteration = Iteration(system.reordered(factor.order).multiply, factor.substitute, True)
        del self._breadth_first
        return _Prepared("approximate-cholesky", iteration, order[factor.order])

    def _exact_factor(self) -> _Prepared | None:
        """Return None if cancellation has ruined a pivot, which cannot happen to the approximate factor."""
        matrix = self._matrix(self.system.grounded())
        is_tiny_and_wide = matrix.nnz <= _TINY_ENTRIES and self._columns > 4 * matrix.shape[0]
        if is_tiny_and_wide or (self._is_small and matrix.nnz * self._columns * self._uses <= 30 * _SMALL_ENTRIES):
            substitute = small_factor(matrix)
            if substitute and is_tiny_and_wide:
                substitute = _precompute_inverse(substitute, matrix.shape[0])
            return substitute and _Prepared("ldl", Iteration(self.system.multiply, substitute, False), None, 50)
        if (factor := accurate_factor(matrix, self._ordering)) is None:
            return None
        iteration = Iteration(self.system.reordered(factor.order).multiply, factor.substitute, True)
        return _Prepared("ldl", iteration, factor.order, 50)

    @staticmethod
    def _matrix(system: System) -> csr_array:
        return diagonal(system.diagonal) - system.adjacency


def _precompute_inverse(substitute: Callable[[Array], None], node_count: int) -> Callable[[Array], None]:
    """Return an equivalent in-place solver that handles all columns of a panel in one dense product."""
    inverse = np.eye(node_count)
    substitute(inverse)

    def multiply_by_inverse(panel: Array) -> None:
        panel[:] = inverse @ panel

    return multiply_by_inverse
