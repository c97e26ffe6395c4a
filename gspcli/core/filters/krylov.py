"""Filters on graphs with hubs, by Lanczos on the resolvent R = σ(σI + L)⁻¹: g(L)x ≈ ‖x‖·V·f(T)·e1, with f(R) = g(L).

A hub of degree d adds an eigenvalue near d, far above the rest. A Chebyshev series in L must cover the empty stretch
up to it, so its order grows with √d. R folds that stretch into a corner near 0, and is quick to apply, since the
diagonal alone preconditions a hub well.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gspcli.core.filters.chebyshev import approximate
from gspcli.core.filters.eigenbasis import find_flat_tail
from gspcli.core.filters.method import HUB_RATIO, Blocks, Candidate, Job
from gspcli.core.linalg import costs
from gspcli.core.linalg.lanczos import lanczos, normalize_rows, tridiagonal
from gspcli.core.linalg.solve import Solver
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array, column_dots, is_complex
from gspcli.runtime import memory
from gspcli.runtime.progress import progress

_MAX_ORDER = 1000
_BASIS_BYTES = 2**31
_FINEST_SOLVE = 1e-13
_COARSEST_SOLVE = 1e-4


def resolvent_lanczos(job: Job, rival_seconds: float) -> Candidate | None:
    """Offer Lanczos on the resolvent for a job with hubs, if the spectrum ends far past the frequencies that matter."""
    laplacian, kernel, bound = job.laplacian, job.kernel, job.cache.bound
    if kernel.ideal or is_complex(laplacian.adjacency):  # the solver is for real weights
        return None
    shift = 1.5 * (find_flat_tail(kernel, bound, job.peaks, 0.05)[0] or bound)
    if bound < HUB_RATIO * shift:
        return None
    resolvent = _Resolvent(job, shift)
    least = float(resolvent.of(bound))
    frequencies = np.clip(kernel.landmarks, 0, bound)
    landmarks = resolvent.of(frequencies) - least
    assert kernel.response is not None
    mapping_errors = abs(resolvent.gains(landmarks + least) - kernel.response(frequencies)) / job.peaks[:, None]
    if not (mapping_errors <= job.tol).all():
        return None  # a feature is so narrow that it is lost in the rounding of the eigenvalues of R
    series = approximate(
        lambda r: resolvent.gains(r + least), 1 - least, job.peaks, job.tol, landmarks, None, _MAX_ORDER
    )
    if series is None:
        return None
    order = series.polynomials.degree + 1  # Lanczos takes about as many steps at most, and often far fewer
    solve_tol, basis_bytes = job.tol / (8 * series.sensitivity * np.sqrt(order)), 8 * laplacian.node_count * order
    if solve_tol < _FINEST_SOLVE or not memory.fits(2 * basis_bytes):
        return None
    width = 1 << int(np.log2(np.clip(_BASIS_BYTES / basis_bytes, 1, 8)))
    width = width if memory.fits(2 * width * basis_bytes) else 1
    iterations = 4 * np.sqrt(1 + 2 * laplacian.degrees.mean() / shift)  # of each solve, on average
    seconds = job.uses * order * iterations * costs.iteration_seconds(laplacian.adjacency, job.columns)

    def run(signals: Array, transposed: bool, paired: bool) -> Blocks:
        d, count = signals.shape[1], len(kernel.names)
        with progress("filtering", d) as advance:
            for start in range(0, d, width):
                block = signals[:, start : start + width]
                null_part = job.cache.null_space.project(block)
                values = resolvent.filtered(block - null_part, solve_tol, 3 * order + 30)
                values += resolvent.gains(np.ones(1))[:, :, None] * null_part
                if paired:
                    columns = np.arange(block.shape[1])
                    yield start, values[(start + columns) // (d // count), :, columns].T
                else:
                    yield from ((index * d + start, values[index]) for index in range(count))
                advance(block.shape[1])

    return Candidate(costs.LOADING + seconds, lambda: job.filter("lanczos", None, job.tol, run))


@dataclass(frozen=True)
class _Resolvent:
    """R = σ(σI + L)⁻¹ for the shift σ, and the kernel as a function of its eigenvalues r."""

    job: Job
    shift: float

    def of(self, frequencies: Array | float) -> Array:
        """Return the eigenvalues of R at these frequencies."""
        return np.asarray(self.shift / (self.shift + frequencies))

    def gains(self, values: Array) -> Array:
        """Return f(r), a row for each kernel."""
        assert self.job.kernel.response is not None
        return self.job.kernel.response(self.shift * (1 / np.clip(values, self.of(self.job.cache.bound), 1) - 1))

    def filtered(self, signals: Array, solve_tol: float, limit: int) -> Array:
        """Return f(R)x as kernels × nodes × signals. Each signal has its own recurrence, and all share the solves.

        A solve's error counts for less the smaller the error that is left, so later solves are coarser
        (Simoncini and Szyld, 2003). They get half of the tolerance, and cutting the recurrence gets the other half.
        """
        job, (n, d) = self.job, signals.shape
        peaks = np.maximum(abs(signals).max(0), 1e-300)
        start = np.ascontiguousarray((signals / peaks).T)
        norms, unit_scales = normalize_rows(start).diagonal(), np.ones(n)
        basis, alphas, betas, errors, next_check = [], [], [], np.ones(d), 1

        def multiply(current: Array, previous: Array, beta: Array) -> Array:
            basis.append(current.copy())
            tols = np.minimum(solve_tol / np.clip(errors, 1e-30, 1), _COARSEST_SOLVE)
            previous *= -beta.diagonal()[:, None]
            previous += self.shift * self._solver.solve(current.T, tols, unit_scales).values.T
            return np.diag(column_dots(previous.T, current.T))

        for k, (alpha, beta) in enumerate(lanczos(multiply, normalize_rows, start), 1):
            alphas.append(alpha.diagonal())
            betas.append(beta.diagonal())
            if k < next_check:
                continue
            weights, bounds = zip(*map(self._weights_and_error, np.transpose(alphas), np.transpose(betas)))
            errors, next_check = np.array(bounds), k + 1 + k // 20
            if errors.max() <= job.tol / 2:
                break
            if k >= limit:
                raise AccuracyError(
                    f"Lanczos leaves {job.kernel.names[0]} an error of {errors.max():.1e}. "
                    f"Use a larger {option('tol')}, or {option('method', 'chebyshev')}."
                )
        total = np.zeros((len(job.kernel.names), d, n))
        for step, vectors in zip(np.transpose(weights), basis):
            total += (step * norms * peaks)[:, :, None] * vectors
        return total.transpose(0, 2, 1)

    def _weights_and_error(self, alphas: Array, betas: Array) -> tuple[Array, float]:
        """Return f(T)·e1 for each kernel, and a bound on the error as a share of max|g|·‖x‖.

        The error is h(R) times the next Lanczos vector, where h(r) = β·ekᵀ(f(T) − f(r))(T − r)⁻¹e1. That needs only
        the three-term recurrence, so it still holds once the vectors have lost their orthogonality.
        """
        values, vectors = np.linalg.eigh(tridiagonal(alphas, betas[:-1]))
        gains, ends = self.gains(values), betas[-1] * vectors[0] * vectors[-1]
        points, gains_at_points = self._grid
        gaps = values[:, None] - points
        gaps[abs(gaps) < 1e-9] = np.inf  # the quotient would be rounding, and the next point stands in for it
        sums = np.vstack([gains * ends, ends]) @ np.reciprocal(gaps, out=gaps)
        errors = abs(sums[:-1] - gains_at_points * sums[-1]) / self.job.peaks[:, None]
        return (gains * vectors[0]) @ vectors.T, 1.1 * float(errors.max())

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        """The points at which the error is measured, and the gains there."""
        least = self.of(self.job.cache.bound)
        points = least + (1 - least) * np.sin(np.linspace(0, np.pi / 2, 4 * _MAX_ORDER + 97)) ** 2
        points = np.r_[points, np.maximum(self.of(np.array(self.job.kernel.landmarks)), least)]
        return points, self.gains(points)

    @cached_property
    def _solver(self) -> Solver:
        laplacian = self.job.laplacian
        return Solver(laplacian.adjacency, self.shift, method="jacobi", signed_degrees=laplacian.signed_degrees)
