"""Preconditioned conjugate gradients for any positive semidefinite operator, on panels of right-hand sides."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gspcli.core.linalg import _conjugate_gradients as loops
from gspcli.core.linalg.operator import LANES, aligned_zeros, padded_width
from gspcli.errors import AccuracyError
from gspcli.model.arrays import Array, column_dots, down_columns
from gspcli.runtime.jit.calls import Argument, Loop, run
from gspcli.runtime.threads import parallel_map, thread_count

_NUMPY_NUMBERS = 20_000  # in a panel that NumPy works on, so that it stays in the cache
_THREAD_NUMBERS = 100_000  # in a panel; with fewer, waking a thread costs more than it saves
_RESTARTS = 8
_NOTHING = np.empty(0)


class NotConverged(AccuracyError):
    """The residual was still above the tolerance when the iterations ran out."""


@dataclass(frozen=True)
class Solution:
    """The solution of A·x = b for each column b, and how it was reached."""

    values: Array
    method: str
    iterations: int
    """The most that any column took."""
    residual: float
    """The largest relative residual, in the norm of the tolerance, from a fresh product with A."""


@dataclass(frozen=True)
class Rows:
    """How to pass over a panel: by NumPy, or by a compiled loop on ranges of rows side by side."""

    compiled: bool
    lanes: int
    ranges: list[tuple[int, int]]

    def run(self, loop: Loop, *arguments: Argument) -> Array:
        """Call loop(*arguments, dots, start, stop) on each range, and return the sum of their three rows of dots."""

        def on_range(bounds: tuple[int, int]) -> Array:
            dots = np.zeros((3, self.lanes))
            run(loop, *arguments, dots, *bounds, lanes=self.lanes)
            return dots

        return np.add.reduce(parallel_map(on_range, self.ranges))


@dataclass(frozen=True)
class Iteration:
    """An operator A and a preconditioner M ≈ A, as they act on panels."""

    multiply: Callable[[Array, Array, Rows], Array]
    """Sets its second argument to A times its first, and returns the inner products of their columns."""
    preconditioner: Array | Callable[[Array], None]
    """The diagonal of M⁻¹, or a function that overwrites a panel with M⁻¹ times it."""
    compiled: bool
    """Whether panels go through compiled loops. They are then 1, 2, 4 or 8 columns wide."""
    scales: Array | None = None
    """The size of a residual r is ‖scales·r‖, or with none ‖M⁻¹r‖, which estimates the error."""
    inverse_diagonal: Array | None = None
    """That of A, which is needed if there are no scales."""

    def solve_panel(self, sides: Array, tol: Array, limit: int, threads: int = 1) -> Solution:
        """Solve until each column's residual has shrunk by its `tol`. The panel `sides` is overwritten.

        The recurrence's own residual drifts from the true one. So the true one is then computed, and while it is
        too large, a correction is solved for. It is the residual of the sum of these before the sum is rounded.
        """
        threads = threads if sides.size > _THREAD_NUMBERS else 1
        bounds = np.linspace(0, len(sides), threads + 1).astype(int).tolist()
        rows, iterations = Rows(self.compiled, sides.shape[1], list(pairwise(bounds))), 0
        x, r, p, q = (aligned_zeros(sides.shape, float) for _ in range(4))
        zeros, total = np.zeros(rows.lanes), None
        cross, size = self._update_residual(rows, zeros, sides, q)
        initial = size
        for _ in range(_RESTARTS):
            r[:] = sides
            self._update_direction(rows, zeros, zeros, x, p, q)
            while (active := size > tol * initial).any() and iterations < limit:
                curvature = self.multiply(p, q, rows)
                step = _ratio(cross, curvature, active)
                before, (cross, size) = cross, self._update_residual(rows, step, r, q)
                self._update_direction(rows, step, _ratio(cross, before, active), x, p, q)
                iterations += 1
            self.multiply(x, q, rows)
            cross, size = self._update_residual(rows, zeros + 1, sides, q)
            total = x if total is None else np.add(total, x, out=total)
            if (size <= tol * initial).all() and np.isfinite(size).all():
                return Solution(total, "cg", iterations, float(_ratio(size, initial, initial > 0).max()))
            x = aligned_zeros(sides.shape, float)
        raise NotConverged(f"conjugate gradients did not reach a residual of {tol.min():.1g} in {iterations:,} steps.")

    def _update_residual(self, rows: Rows, step: Array, r: Array, q: Array) -> tuple[Array, Array]:
        """Subtract step·q from r, overwrite q with M⁻¹r, and return r·M⁻¹r and the size of r."""
        inverse = _NOTHING if callable(self.preconditioner) else self.preconditioner
        scales = _NOTHING if self.scales is None else self.scales
        if rows.compiled:
            cross, square, size = rows.run(loops.update_residual, step, inverse, scales, r, q)
        else:
            r -= step * q
            q[:] = inverse[:, None] * r if len(inverse) else r
            size = ((scales[:, None] * r[: len(scales)]) ** 2).sum(0)
        if callable(self.preconditioner):
            self.preconditioner(q)
        if not rows.compiled:
            cross, square = column_dots(r, q), column_dots(q, q)
        elif callable(self.preconditioner):
            cross, square, _ = rows.run(loops.inner_products, r, q)
        return cross, np.sqrt(size if len(scales) else square)

    @staticmethod
    def _update_direction(rows: Rows, step: Array, beta: Array, x: Array, p: Array, z: Array) -> None:
        """Add step·p to x, and then overwrite p with z + beta·p."""
        if rows.compiled:
            rows.run(loops.update_direction, step, beta, x, p, z)
        else:
            x += step * p
            p[:] = z + beta * p

    def solve(self, sides: Array, tol: float | Array, limit: int, order: Array | None = None) -> Solution:
        """Solve for any number of columns, in panels side by side. Row k of a panel is row order[k] of `sides`."""
        n, d = sides.shape
        width = min(LANES, padded_width(-(-d // thread_count()))) if self.compiled else max(LANES, _NUMPY_NUMBERS // n)
        values, tols = np.empty((n, d)), np.broadcast_to(tol, d)
        places = slice(None) if order is None else order
        row_scales = self.inverse_diagonal if self.scales is None else self.scales
        assert row_scales is not None

        def solve_columns(start: int) -> tuple[int, float]:
            columns, count = slice(start, start + width), min(width, d - start)
            panel = aligned_zeros((n, padded_width(count) if self.compiled else count), float)
            given = sides[:, columns] if order is None else np.ascontiguousarray(sides[:, columns]).take(order, 0)
            # Powers of two bring the size of each column near 1, exactly, to keep inner products in range.
            powers = np.frexp(down_columns(np.maximum, abs(given * row_scales[:, None])))[1]
            np.ldexp(given, -powers, out=panel[:, :count])
            del given
            threads = thread_count() if d <= width else 1
            solution = self.solve_panel(panel, np.resize(tols[columns], panel.shape[1]), limit, threads)
            values[places, columns] = np.ldexp(solution.values[:, :count], powers)
            return solution.iterations, solution.residual

        iterations, residual = np.max([(0, 0.0), *parallel_map(solve_columns, range(0, d, width))], axis=0)
        return Solution(values, "cg", int(iterations), float(residual))


def _ratio(top: Array, bottom: Array, wanted: Array) -> Array:
    """Return top/bottom where it is wanted and the bottom is positive, and zero elsewhere."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=wanted & (bottom > 0))
