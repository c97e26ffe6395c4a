"""Random walks along arcs: sums over all their lengths, and where they settle. Their matrices are not symmetric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array, eye_array

from gspcli.core.graph.components import Components
from gspcli.core.linalg import costs
from gspcli.core.linalg.lu import sparse_lu
from gspcli.core.linalg.operator import Operator, aligned_zeros
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array, column_dots
from gspcli.runtime.threads import parallel_map

_QUICK_STEPS = 400  # a walk that has not settled by then mixes slowly, and a factor is considered
_BALANCE = 1e-13  # the most that a node's inflow and outflow may differ, as a share of them
_LEAST_CHANCE = 1e-290

Solve = Callable[[Array], Array]


@dataclass(frozen=True)
class WalkSums:
    """Gives y = Σ αβᵏAᵏx over all k, with β = 1 − α, for a matrix whose columns (or rows) sum to at most 1.

    In the 1-norm (or the maximum norm) ‖A‖ ≤ 1, so the error is at most ‖r‖, where r = x − (I − βA)y/α.
    """

    matrix: csr_array
    alpha: float
    norm: float
    """1 or infinity."""
    columns: int = 1

    def solve(self, signals: Array, tol: float, relative_to_result: bool = False) -> Array:
        """Return y within tol·‖x‖ for each column, or within tol·‖y‖."""
        result, operator = np.empty(signals.shape), self._operator

        def fill(columns: slice) -> None:
            peaks = np.maximum(abs(signals[:, columns]).max(0), 1e-300)
            panel = self._summed(operator.gather(signals[:, columns] / peaks, float), tol, relative_to_result)
            result[:, columns] = operator.scatter(panel, len(peaks)) * (self.alpha * peaks)

        for group in operator.panels(signals.shape[1], float):
            parallel_map(fill, group)
        return result

    def _summed(self, term: Array, tol: float, relative_to_result: bool) -> Array:
        """Return Σ βᵏAᵏx, which is y/α.

        The terms soon shrink by a steady ratio ρ. Taking the rest of the sum to be geometric then leaves the residual
        (next − ρ·term)/(1 − ρ), which falls as quickly as the walk mixes, however small α is.
        """
        operator, beta, start = self._operator, 1 - self.alpha, term.copy()
        total, following = aligned_zeros(term.shape, float), aligned_zeros(term.shape, float)
        adds_term = np.zeros((1, 3, term.shape[1]))
        adds_term[0, 1] = 1
        sizes, due, last = self._size(term), 4, (0, np.inf)
        for step in count(1):
            operator.step((beta, 0.0, 0.0), term, following, total[None], adds_term)
            if step == due:
                ratios = np.clip(column_dots(following, term) / np.maximum(column_dots(term, term), 1e-300), 0, beta)
                if relative_to_result:
                    sizes = self.alpha * self._size(total)
                errors = self._size(following - ratios * term) / (1 - ratios)
                if (excess := float((errors / np.maximum(tol * sizes, 1e-300)).max())) <= 1:
                    return total + term * (ratios / (1 - ratios))
                if step > _QUICK_STEPS and np.log(excess) > self.alpha * step and self._factor:
                    return self._refined(start, self._factor, tol * sizes)
                if step * costs.step_seconds(self.matrix, term.shape[1]) > costs.PATIENCE / 4:
                    raise self._too_slow()
                rate = np.log(last[1] / excess) / (step - last[0])  # look again when it may be done
                wait = np.clip(np.ceil(np.log(excess) / rate), 1, step) if 0 < rate < np.inf else step
                due, last = step + int(wait), (step, excess)
            term, following = following, term
        raise AssertionError

    def _refined(self, signals: Array, solve: Solve, allowed: Array) -> Array:
        """Solve by the factor, with iterative refinement until each column's residual is within what is allowed."""
        total, residual = np.zeros(signals.shape), signals
        for _ in range(4):
            total += solve(residual)
            residual = signals - total + (1 - self.alpha) * (self._operator.matrix @ total)
            if (self._size(residual) <= allowed).all():
                return total
        raise self._too_slow()

    def _size(self, panel: Array) -> Array:
        return np.linalg.norm(panel, self.norm, axis=0)

    def _too_slow(self) -> AccuracyError:
        return AccuracyError(
            f"PageRank with alpha={self.alpha:g} does not settle on these arcs. Raise alpha or {option('tol')}."
        )

    @cached_property
    def _operator(self) -> Operator:
        return Operator.prepare(self.matrix, min(_QUICK_STEPS, 10 / self.alpha), self.columns)

    @cached_property
    def _factor(self) -> Solve | None:
        matrix = self._operator.matrix
        return _factored(eye_array(matrix.shape[0], format="csr") - (1 - self.alpha) * matrix)


def stationary_distribution(walk: csr_array, components: Components) -> Array:
    """Return the φ with Pᵀφ = φ that sums to 1 on each component, which must be strongly connected.

    The equation holds at each node relative to that node's own φ, however small it is.
    """
    incoming, isolated = walk.T.tocsr(), np.diff(walk.indptr) == 0
    tolerance = _BALANCE + 2e-16 * np.diff(incoming.indptr) ** 0.5 * 8
    chances = np.ones(walk.shape[0])
    for step in range(int(costs.PATIENCE / 4 / costs.iteration_seconds(walk, 1))):
        inflow = incoming @ chances + isolated * chances
        if chances.min() < _LEAST_CHANCE:
            raise AccuracyError(
                f"the walk visits some nodes less than {_LEAST_CHANCE:g} as often as others, which Chung's Laplacian "
                f"cannot hold. Use {option('kind', 'magnetic-normalized')}."
            )
        if step % 8 == 0 and (abs(inflow - chances) <= tolerance * chances).all():
            return chances / components.reduce(np.add, chances)[components.labels]
        chances += 0.8 * (inflow - chances)  # a walk that may also stay put settles even where its cycles have a period
        if step == _QUICK_STEPS and (solved := _visits_between_returns(incoming, chances, components)) is not None:
            chances = solved
    raise AccuracyError(
        f"the walk on these arcs mixes too slowly for Chung's Laplacian. Use {option('kind', 'magnetic-normalized')}."
    )


def _visits_between_returns(incoming: csr_array, guess: Array, components: Components) -> Array | None:
    """Fix φ at 1 on a much visited node of each component, and solve for the others, if a factor is affordable."""
    free = np.ones(len(guess), bool)
    free[np.lexsort((-guess, components.labels))[components.starts]] = False
    rows = incoming[free]
    solve = _factored(eye_array(rows.shape[0], format="csr") - rows[:, free])
    if solve is None:
        return None
    visits = (~free).astype(float)
    visits[free] = solve(rows @ visits)
    return visits


def _factored(matrix: csr_array) -> Solve | None:
    """Return the solver of an LU factor of a diagonally dominant matrix, unless it would take too long."""
    from gspcli.core.linalg.ordering import fill_reducing_order

    if not fill_reducing_order((abs(matrix) + abs(matrix.T)).tocsr(), costs.PATIENCE / 100):
        return None
    return sparse_lu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
