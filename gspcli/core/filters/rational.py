"""Filters applied by solving linear systems, at a cost that hardly grows with α, t or λmax.

Tikhonov's filter and PageRank are the resolvent R = (I + γL)⁻¹. Heat diffusion of any length is a Chebyshev series
in R of about twenty terms, all solved with one preconditioner (van den Eshof and Hochbruck, 2006).
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from gspcli.core.filters.chebyshev import approximate
from gspcli.core.filters.kernels import Diffusion
from gspcli.core.filters.method import Blocks, Candidate, Filter, Job, with_exact_offsets
from gspcli.core.graph.laplacian import degrees
from gspcli.core.linalg import costs
from gspcli.model.arrays import Array, column_dots, is_complex
from gspcli.runtime.progress import progress

if TYPE_CHECKING:
    from gspcli.core.linalg.solve import Solver

_SOLVER_ROUNDING = 1e-14
_RANGE = 1e250  # shifts and degrees must lie within this factor of 1, so that sums and quotients stay floats
_STIFFEST = 1e31  # time·λmax/tol; beyond it, what varies in a solution is lost in the rounding of its mean
_LEAST_ITERATIONS = 15  # that a solve is taken to cost, before its forecast has been paid for
_BLOCK_NUMBERS = 2**18


@dataclass(frozen=True)
class _Rational:
    """One kernel as a function of R, which is (diag(shift) + D − W)⁻¹·diag(shift) between two diagonal scalings."""

    solver: "Solver"
    coefficients: Array | None
    """Of the Chebyshev series in R on [0, 1]; None stands for R itself."""
    tol: float
    """The error that the solves may add, as a share of ‖x‖."""

    def apply(self, signals: Array, scaling: Array) -> Array:
        """Return the filtered signals. `scaling` is the column that takes the system's unknowns to signals."""
        side_scaling = scaling / self.solver.system.shift[:, None]  # takes its right-hand sides to signals

        def resolvent(x: Array, tol: float | Array) -> Array:
            return self.solver.solve(x / side_scaling, tol, side_scaling[:, 0]).values * scaling

        if self.coefficients is None:
            return resolvent(signals, self.tol)
        # In Clenshaw's recurrence, an error in one term acts like one in its coefficient, and does not grow.
        # So each solve gets the same absolute tolerance, and the first ones, whose terms are tiny, are quick.
        peaks = abs(signals).max(0)
        x = signals / np.where(peaks > 0, peaks, 1)
        allowed = self.tol / (4 * len(self.coefficients)) * np.sqrt(column_dots(x, x))
        term, later = self.coefficients[-1] * x, np.zeros_like(x)
        for k in range(len(self.coefficients) - 2, -1, -1):
            sizes = np.sqrt(column_dots(term, term))
            moved = 2 * resolvent(term, allowed / np.where(sizes > 0, sizes, 1)) - term
            term, later = self.coefficients[k] * x + (2 if k else 1) * moved - later, term
        return term * peaks


def linear_solves(job: Job, rival_seconds: float) -> Candidate | None:
    """Offer one solve for each resolvent and a few for each exponential, unless a series in L is clearly shorter."""
    diffusions, laplacian = job.kernel.diffusions, job.laplacian
    W, columns = laplacian.adjacency, job.columns
    shortest = min((diffusion.time for diffusion in diffusions), default=0)
    if shortest <= 0 or not W.nnz or job.tol < 100 * _SOLVER_ROUNDING:
        return None
    top = 1.3 * float(laplacian.degrees.max()) if laplacian.kind == "combinatorial" else 2.0  # about λmax
    if max(diffusion.time for diffusion in diffusions) * top > _STIFFEST * job.tol:
        return None
    if is_complex(W):  # the solver is for real weights
        return None
    # R never magnifies the error at a node. A series in R can, along a chain of ever lighter nodes.
    if laplacian.is_graded and any(diffusion.exponential for diffusion in diffusions):
        return None
    # A light node sees up to `imbalance` times the error that the D-weighted norm shows, and the other way round.
    tol = max(0.9 * job.tol / min(laplacian.imbalance, 1e4), 10 * _SOLVER_ROUNDING)
    digits = np.log(2 / min(tol, 0.5))
    solves = [max(1, int(0.8 * digits)) if diffusion.exponential else 1 for diffusion in diffusions]
    series_seconds = _series_degree(job, top, digits) * job.uses * costs.step_seconds(W, columns)
    if laplacian.is_graded:
        series_seconds = np.inf
    least_seconds = costs.LOADING + job.uses * sum(solves) * _LEAST_ITERATIONS * costs.iteration_seconds(W, columns)
    if series_seconds < least_seconds:
        return None
    masses = np.ones(W.shape[0]) if laplacian.kind == "combinatorial" else laplacian.root_degrees[:, 0] ** 2
    times = [diffusion.time / count for diffusion, count in zip(diffusions, solves)]
    largest = max(laplacian.degrees.max(), masses.max())
    in_range = masses.min() > max(times) / _RANGE and largest < _RANGE * min(1, *times)
    signed_degrees = laplacian.signed_degrees
    if not in_range or not np.array_equal(degrees(W, signed_degrees), laplacian.degrees):  # they differ on a subgraph
        return None
    from gspcli.core.linalg.solve import Solver

    solvers = [
        Solver(W, masses / time, columns, uses=job.uses * count, signed_degrees=signed_degrees)
        for time, count in zip(times, solves)
    ]
    seconds = sum(solver.seconds for solver in solvers)

    def build() -> Filter | None:
        rationals = []
        for solver, diffusion, count in zip(solvers, diffusions, solves):
            if not diffusion.exponential:
                rationals.append(_Rational(solver, None, tol))
            elif (coefficients := _exponential_series(count, tol / 2)) is None:
                return None
            else:
                rationals.append(_Rational(solver, coefficients, tol / 2))
        return _filter_of(job, rationals)

    return Candidate(seconds, build) if seconds < series_seconds else None


def _series_degree(job: Job, top: float, digits: float) -> float:
    """Return about how long a Chebyshev series in L would be, without the work of finding it."""

    def degree(diffusion: Diffusion) -> float:
        return float(np.sqrt(diffusion.time * top) * (np.sqrt(digits) if diffusion.exponential else digits / 2))

    return max(map(degree, job.kernel.diffusions))


def _exponential_series(steps: int, tol: float) -> Array | None:
    """Return the Chebyshev coefficients of exp(−tλ) as a function of r = 1/(1 + tλ/steps), which no t changes."""

    def response(r: Array) -> Array:
        return np.exp(steps * (1 - 1 / np.maximum(r, 1e-9)))[None]

    series = approximate(response, 1.0, np.ones(1), tol, np.empty(0), max_order=100)
    return series.polynomials.coefficients[0] if series else None


def _filter_of(job: Job, rationals: list[_Rational]) -> Filter:
    laplacian, n = job.laplacian, job.laplacian.node_count

    def run(signals: Array, transposed: bool, paired: bool) -> Blocks:
        null, scaling = job.cache.null_space, np.ones((n, 1))
        if laplacian.kind == "normalized":
            scaling = laplacian.root_degrees
        elif laplacian.kind == "random-walk" and transposed:
            null, scaling = replace(null, left=null.right, right=null.left), laplacian.root_degrees**2
        d, width = signals.shape[1] // (len(rationals) if paired else 1), 16 * max(1, _BLOCK_NUMBERS // (16 * n))
        with progress("filtering", len(rationals) * d) as advance:
            for index, rational in enumerate(rationals):
                own = signals[:, index * d : (index + 1) * d] if paired else signals
                for start in range(0, d, width):
                    x = own[:, start : start + width].astype(float, copy=False)
                    y = rational.apply(x, scaling)
                    y += null.project(x - y)  # the gain at frequency 0 is exactly 1, so means and masses are kept
                    advance(x.shape[1])
                    yield index * d + start, y

    order = max(1 if rational.coefficients is None else len(rational.coefficients) - 1 for rational in rationals)
    return job.filter(
        "rational", order, 0.9 * job.tol + _SOLVER_ROUNDING, with_exact_offsets(job, np.ones(len(rationals)), run)
    )
