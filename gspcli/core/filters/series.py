"""Filters applied as polynomials of a matrix: exact ones, Chebyshev series, and mixtures of random walks.

They all run on L itself and not on its symmetric form, whose scaling by D^½ would drown a node of tiny degree.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.filters.chebyshev import MAX_ORDER, Approximation, approximate
from gspcli.core.filters.method import ROUNDING, Blocks, Candidate, Filter, Job, Run, with_exact_offsets
from gspcli.core.filters.rounding import estimate_cancellation
from gspcli.core.linalg.costs import step_seconds
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import Polynomials, apply_panels
from gspcli.model.arrays import Array
from gspcli.model.sparse import diagonal
from gspcli.runtime.progress import progress


def exact_polynomial(job: Job) -> Filter:
    """Return the filter of a kernel that is a polynomial, of L or of the GCN matrix. Only rounding is left."""
    polynomials = job.kernel.polynomials
    assert polynomials is not None
    terms = polynomials.degree + 1.0
    if job.kernel.matrix == "gcn":
        run = polynomial_run(job.laplacian.gcn, polynomials, job.columns, job.uses)
        return job.filter("polynomial", polynomials.degree, ROUNDING / 2 * terms, run)
    return _filter_of(job, "polynomial", Approximation(polynomials, 0.0, max(terms**1.5, estimate_cancellation(job))))


def chebyshev(job: Job, rival_seconds: float) -> Candidate | None:
    """Offer the shortest Chebyshev series that keeps the tolerance, or the one of the order asked for."""
    order = job.accuracy.order
    if not job.kernel.response or (job.kernel.ideal and order is None):
        return None
    # A light node sees up to `imbalance` times the error that the D-weighted norm shows.
    margin = 1.0 if job.laplacian.is_graded else max(1.0, min(job.laplacian.imbalance / 10, job.tol / 1e-11))
    job.cache.prepare()
    series = _series(job, job.cache.bound, 0.9 * job.tol / margin)
    if not series or (order is None and series.error + ROUNDING * series.sensitivity > job.tol):
        return None
    degree, matrix = series.polynomials.degree, job.laplacian.matrix
    seconds = job.uses * degree * step_seconds(matrix, job.columns)
    if job.laplacian.is_graded and order is None:
        return Candidate(2 * seconds + 4 * degree * step_seconds(matrix, 1), lambda: _checked_by_node(job, series))
    return Candidate(seconds, lambda: _filter_of(job, "chebyshev", series))


def random_walks(job: Job, rival_seconds: float) -> Candidate | None:
    """Offer Σ pk·Pᵏ, with P = I − L, for a kernel that is the mean over walks of a random length k.

    It is longer than a Chebyshev series, but no power of P magnifies an error at any node.
    """
    lengths = job.kernel.walk_lengths
    if lengths is None or not job.laplacian.is_graded or job.accuracy.needs_series or job.laplacian.signed_degrees:
        return None
    count = 256
    while (left_out := 1 - np.cumsum(chances := lengths(count), axis=1))[:, -1].max() > job.tol / 4:
        if (count := 8 * count) > MAX_ORDER:
            return None
    degree = int((left_out.max(0) > job.tol / 4).sum())
    chances = chances[:, : degree + 1]
    chances[:, -1] += left_out[:, degree]  # longer walks stop here, so that no mass is lost

    def build() -> Filter:
        walk = diagonal(np.ones(job.laplacian.node_count)) - job.laplacian.matrix
        run = polynomial_run(walk, Polynomials(chances), job.columns, job.uses, symmetric=False)
        error = 2 * abs(left_out[:, degree]).max() + ROUNDING * (degree + 1)
        return job.filter("walks", degree, error, with_exact_offsets(job, np.ones(len(chances)), run))

    return Candidate(job.uses * degree * step_seconds(job.laplacian.matrix, job.columns), build)


def polynomial_run(
    matrix: csr_array,
    polynomials: Polynomials,
    columns: int,
    uses: int = 1,
    symmetric: bool = True,
    dtype: str = "float64",
) -> Run:
    """Return the function that applies polynomials of any square matrix. The matrix is prepared on first use."""
    steps, count = max(polynomials.degree, 1), len(polynomials.coefficients)

    @cache
    def operator(transposed: bool) -> Operator:
        return Operator.prepare(matrix.T.tocsr() if transposed else matrix, uses * steps * (1 + count / 4), columns)

    def run(signals: Array, transposed: bool, paired: bool) -> Blocks:
        applied, d = polynomials, signals.shape[1]
        if paired:
            applied = replace(applied, coefficients=np.repeat(applied.coefficients, d // count, axis=0).T[None])
        with progress("filtering", steps * d) as advance:
            yield from apply_panels(operator(transposed and not symmetric), applied, signals, dtype, advance)

    return run


def _series(job: Job, bound: float, tol: float) -> Approximation | None:
    assert job.kernel.response is not None
    return approximate(job.kernel.response, bound, job.peaks, tol, np.array(job.kernel.landmarks), job.accuracy.order)


def _filter_of(job: Job, method: str, series: Approximation) -> Filter:
    """Run the recurrence on L, in single precision only if its rounding leaves room in the tolerance."""
    kernel, polynomials, laplacian = job.kernel, series.polynomials, job.laplacian
    assert kernel.response is not None
    interval = polynomials.interval
    in_range = interval and all(1e-12 < size < 1e12 for size in (interval[1], abs(polynomials.coefficients).max()))
    has_room = series.error + 6e-8 * series.sensitivity <= job.tol and not job.laplacian.is_graded
    dtype = "float32" if job.accuracy.dtype == "float32" and in_range and has_room else "float64"
    if interval and len(kernel.names) == 1:
        gains = kernel.response(np.r_[np.linspace(*interval, 65), np.clip(kernel.landmarks, *interval)])
        job.note_if_flat(gains, abs(gains).max())
    run = polynomial_run(laplacian.matrix, polynomials, job.columns, job.uses, laplacian.is_symmetric, dtype)
    error = series.error + float(np.finfo(dtype).eps) / 2 * series.sensitivity
    return job.filter(
        method, polynomials.degree, error, with_exact_offsets(job, kernel.response(np.zeros(1))[:, 0], run)
    )


def _checked_by_node(job: Job, shortest: Approximation) -> Filter | None:
    """Return a series that is finer than the D-weighted norm needs, with the largest error that it shows at any node.

    Along a chain of ever lighter nodes, Tk(L) grows and magnifies both truncation and rounding. Series on two
    intervals share neither, so their difference on a random signal measures the error.
    """
    probe = np.random.default_rng(0).choice([-1.0, 1.0], (job.laplacian.node_count, 1))
    finest, tried = max(1e-14, 2 * ROUNDING * shortest.sensitivity), []
    for tol in sorted({max(share * job.tol, finest) for share in (1e-2, 1e-4, 1e-6)}, reverse=True):
        series, other = (_series(job, stretch * job.cache.bound, tol) for stretch in (1, 1.02))
        if not series or not other:
            break
        runs = (polynomial_run(job.laplacian.matrix, each.polynomials, 1) for each in (series, other))
        with np.errstate(all="ignore"):
            first, second = (np.hstack([block for _, block in run(probe, False, False)]) for run in runs)
            error = np.nan_to_num((abs(first - second) / np.maximum(abs(second), job.peaks)).max(), nan=1)
        tried.append(replace(series, error=max(series.error, error)))
        if error <= job.tol / 4:  # other signals may show somewhat more than this one
            break
    return _filter_of(job, "chebyshev", min(tried, key=lambda series: series.error)) if tried else None
