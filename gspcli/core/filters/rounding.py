"""How much a kernel magnifies rounding errors: in computed eigenvalues, and in the terms of a polynomial."""

from dataclasses import replace

import numpy as np

from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import ROUNDING, Job
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array
from gspcli.model.spectrum import Spectrum

_RELATIVE_EIGENVALUE_ERROR = 2e-15


def estimate_averaging_factor(node_count: int) -> float:
    """Return the factor by which rounding errors shrink in a sum over all nodes, such as a Rayleigh quotient."""
    return min(1.0, 30 / float(np.sqrt(node_count)))


def estimate_eigenvalue_error(job: Job, spectrum: Spectrum) -> float:
    """Return the absolute error that rounding leaves in the computed eigenvalues."""
    node_count = job.laplacian.node_count
    scale = max(job.cache.lmax_floor, float(np.nanmax(spectrum.eigenvalues)))
    if spectrum.size == node_count:
        return max(spectrum.residual, ROUNDING) * scale
    return estimate_averaging_factor(node_count) * ROUNDING * scale


def estimate_gain_change(job: Job, eigenvalues: Array, eigenvalue_error: float) -> float:
    """Return the largest change of a gain within the error of its eigenvalue, relative to the kernel's peak.

    It is about 1 if an eigenvalue lies on a jump. The eigenvalue 0 is exact, and so is one that equals the known λmax.
    An ideal kernel has its own rule for eigenvalues on its cutoff, and gives 0.
    """
    kernel = job.kernel
    lmax = job.cache.known_lmax or 0.0
    values = np.sort(eigenvalues[(eigenvalues > 0) & (abs(eigenvalues - lmax) > 1e-13 * lmax)])
    if kernel.ideal or not kernel.response or not len(values):
        return 0.0
    radii = np.maximum(eigenvalue_error, _RELATIVE_EIGENVALUE_ERROR * values)
    landmarks = np.array(kernel.landmarks)
    landmarks = landmarks[(landmarks > 0) & (landmarks <= values[-1] + radii[-1])]
    nearest = np.searchsorted((values[:-1] + values[1:]) / 2, landmarks)
    is_near = abs(landmarks - values[nearest]) <= radii[nearest]
    gains = kernel.response(values)
    changes = [kernel.response(np.maximum(values - radii, values / 2)) - gains, kernel.response(values + radii) - gains]
    if is_near.any():
        changes.append(kernel.response(landmarks[is_near]) - gains[:, nearest[is_near]])
    peaks = np.maximum(_compute_finite_peaks(gains), job.compute_peaks(0, max(values[-1], job.cache.lmax_floor)))
    return float((_compute_finite_peaks(np.hstack(changes)) / np.where(peaks > 0, peaks, 1)).max())


def check_gain_change(job: Job, spectrum: Spectrum) -> None:
    """Raise AccuracyError if rounding in the eigenvalues of `spectrum` changes a gain by more than the tolerance."""
    change = estimate_gain_change(job, spectrum.eigenvalues, estimate_eigenvalue_error(job, spectrum))
    if change > job.tol:
        raise build_rounding_error(job, change)


def estimate_cancellation(job: Job) -> float:
    """Return Σ|θk|·λmaxᵏ/max|g| for a polynomial in powers of L, or 1 for any other kernel."""
    polynomials = job.kernel.polynomials
    if polynomials is None or polynomials.interval is not None or job.kernel.matrix != "laplacian":
        return 1.0
    coefficients = polynomials.coefficients
    if (coefficients >= 0).all() or (coefficients <= 0).all():
        return 1.0
    magnitudes = replace(polynomials, coefficients=abs(coefficients))

    def compute_ratio(top_of_terms: float, top_of_gains: float) -> float:
        with np.errstate(all="ignore"):
            peaks = abs(polynomials(np.linspace(0, top_of_gains, 1025))).max(1)
            return float(np.nan_to_num(magnitudes(np.array([top_of_terms]))[:, 0] / peaks, nan=1).max())

    # λmax is computed only if the bounds on either side of it leave a doubt.
    upper_ratio = compute_ratio(job.cache.bound, job.cache.lmax_floor)
    if ROUNDING * upper_ratio <= 1e-4 * job.tol:
        return upper_ratio
    return compute_ratio(job.cache.lmax(), job.cache.lmax())


def build_rounding_error(job: Job, error: float) -> AccuracyError:
    """Return the exception for a filter whose rounding error exceeds the tolerance."""
    is_float32_too_coarse = job.accuracy.dtype == "float32" and job.tol < 1e-7
    hint = option("dtype", "float64") if is_float32_too_coarse else "a smoother kernel"
    if job.laplacian.is_graded:
        hint += f"; the error is at nodes of tiny degree, which {option('kind', 'normalized')} does not magnify"
    elif error > 0.1 and not job.kernel.polynomials:
        hint += "; for a jump at an eigenvalue, use lowpass, highpass or bandpass with width=0"
    return AccuracyError(
        f"rounding leaves {job.kernel.names[0]} an error of {error:.1e}, above the tolerance {job.tol:g}. "
        f"Use {option('tol', float(f'1e{np.ceil(np.log10(min(error, 1))):.0f}'))}, or {hint}."
    )


def build_sampling_error(kernel: Kernel) -> AccuracyError:
    """Return the exception for a formula that could not be bounded between its samples."""
    return AccuracyError(
        f"{kernel.names[0]} varies too quickly, or cancels too much, for its error to be bounded within the tolerance. "
        f"Simplify the formula, or use {option('method', 'exact')} if the graph is small enough for its basis."
    )


def _compute_finite_peaks(rows: Array) -> Array:
    return abs(rows).max(1, initial=0, where=np.isfinite(rows))
