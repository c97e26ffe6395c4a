"""Filters applied through eigenvectors: all of them, or only those where the kernel still varies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gspcli.core.eigen.canonical_basis import ties
from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import ROUNDING, Blocks, Candidate, Filter, Job, Run
from gspcli.core.filters.rounding import estimate_averaging_factor, estimate_eigenvalue_error, estimate_gain_change
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.linalg import costs
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.fourier import analyse, energy_shares, squared_norms, synthesise
from gspcli.core.spectral.moments import Moments
from gspcli.errors import AccuracyError, InputError
from gspcli.model.arrays import Array, number_type
from gspcli.model.spectrum import Spectrum
from gspcli.runtime import memory
from gspcli.runtime.progress import note

_SLOW_SECONDS = 5.0  # estimated time, above which a few eigenvectors are worth considering


def propose_full_basis(job: Job, best_seconds: float) -> Candidate | None:
    """Propose U·g(Λ)·Uᵀ with every eigenpair."""
    cache = job.cache
    entries = job.laplacian.node_count**2 if cache.spectrum else (cache.sizes**2).sum()
    seconds = cache.basis_seconds + job.uses * costs.transform_seconds(entries, job.columns * len(job.kernel.names))
    # At nodes of tiny degree the modes cancel one another, so there a series that works is to be preferred.
    is_last_resort = job.laplacian.is_graded and not job.kernel.ideal and best_seconds < np.inf
    if seconds > (10 * _SLOW_SECONDS if is_last_resort else costs.PATIENCE):
        return None
    return Candidate(
        seconds + costs.PATIENCE if is_last_resort else seconds, lambda: build_basis_filter(job, cache.basis())
    )


def propose_lowest_modes(job: Job, best_seconds: float) -> Candidate | None:
    """Propose to use only the modes below the frequency where the kernel becomes constant."""
    if best_seconds <= _SLOW_SECONDS:
        return None
    return _propose_truncation(job, best_seconds, np.ones(1) if job.kernel.ideal else job.peaks)


def _propose_truncation(job: Job, best_seconds: float, peaks: Array) -> Candidate | None:
    """Return the candidate of `propose_lowest_modes`, whose truncation error is relative to `peaks`."""
    cache = job.cache
    ideal = job.kernel.ideal
    cutoff, limit_gains = find_flat_tail(job.kernel, cache.bound, peaks, job.tol / 4)
    if (
        not ideal
        and best_seconds < costs.PATIENCE
        and (cutoff or 0) > np.median(job.laplacian.matrix.diagonal().real) / 10
    ):
        return None  # that is near the bulk of the spectrum, however far hubs stretch its top
    count = (ideal.modes or 0) if ideal else 0
    estimated_count = count if cutoff is None else _estimate_mode_count(cache, cutoff)
    max_count = max(_compute_mode_limit(cache, best_seconds), cache.lowest.size if cache.lowest else 0)
    if estimated_count > max_count or not np.isfinite(limit_gains).all():
        return None

    def is_sufficient(spectrum: Spectrum) -> bool:
        return spectrum.size > count and (cutoff is None or spectrum.eigenvalues[-1] > (1 + 1e-9) * cutoff)

    def build() -> Filter | None:
        spectrum = _find_sufficient_modes(cache, is_sufficient, estimated_count, max_count)
        if spectrum is None:
            return None
        if ideal:
            return build_basis_filter(job, spectrum, limit_gains)
        # A peak between 0 and the first nonzero eigenvalue, as that of 1/λ, must not loosen the tolerance.
        first_frequency = float(spectrum.eigenvalues.min(where=spectrum.eigenvalues > 0, initial=cache.lmax_floor))
        spectrum_peaks = job.compute_peaks(first_frequency, cache.lmax_floor)
        spectrum_peaks = np.where(spectrum_peaks > 0, spectrum_peaks, peaks)
        if (spectrum_peaks < peaks / 2).any():
            stricter = _propose_truncation(job, best_seconds, np.minimum(peaks, spectrum_peaks))
            return stricter.build() if stricter else None
        return build_basis_filter(job, spectrum, limit_gains, job.tol / 4)

    seconds = max(0, estimated_count - len(cache.sizes)) * costs.mode_seconds(job.laplacian.symmetric)
    is_last_resort = job.laplacian.is_graded and not ideal
    return Candidate(seconds + costs.PATIENCE if is_last_resort else seconds, build)


def build_basis_filter(job: Job, spectrum: Spectrum, limit_gains: Array | None = None, error: float = 0.0) -> Filter:
    """Return the filter U·g(Λ)·Uᵀ. With the lowest modes only, all others get the gains `limit_gains`."""
    gains = compute_mode_gains(job.kernel, spectrum, job.cache.known_lmax)
    nonzero = spectrum.eigenvalues > 0
    if nonzero.sum() > 1 and np.ptp(spectrum.eigenvalues[nonzero]) > 1e-9 * spectrum.eigenvalues[nonzero][0]:
        job.note_if_flat(gains[:, nonzero], abs(gains).max())
    gain_change = estimate_gain_change(job, spectrum.eigenvalues, estimate_eigenvalue_error(job, spectrum))
    error += max(_estimate_mixing_error(job.laplacian, spectrum, gains), gain_change)
    method = "exact" if limit_gains is None else "lowest-modes"
    if limit_gains is None and job.laplacian.is_graded:  # a low-degree node's mode lies at 1; omit it from the sum
        limit_gains = gains[:, abs(spectrum.eigenvalues - 1).argmin()]
    return job.filter(method, None, error, _build_gain_run(job.laplacian, spectrum, gains, limit_gains))


def build_gain_filter(laplacian: Laplacian, spectrum: Spectrum, gains: Array, dtype: str) -> Filter:
    """Return the bank U·diag(θ)·Uᵀ, for each row θ of gains."""
    return _build_exact_filter(
        _build_gain_run(laplacian, spectrum, gains), len(gains), number_type(dtype, gains, laplacian.adjacency)
    )


def build_coefficient_filter(gains: Array, dtype: str) -> Filter:
    """Return the bank that multiplies Fourier coefficients by each row of gains."""

    def run(coefficients: Array, transposed: bool, paired: bool) -> Blocks:
        blocks = np.hsplit(coefficients, len(gains)) if paired else [coefficients] * len(gains)
        return ((index * block.shape[1], gains[index, :, None] * block) for index, block in enumerate(blocks))

    return _build_exact_filter(run, len(gains), number_type(dtype, gains))


def _build_exact_filter(run: Run, kernels: int, dtype: np.dtype[Any]) -> Filter:
    return Filter("exact", None, float(np.finfo(dtype).eps), run, kernels, np.dtype(dtype))


def _build_gain_run(laplacian: Laplacian, spectrum: Spectrum, gains: Array, limit_gains: Array | None = None) -> Run:
    """Return the function that multiplies each mode by its gain, for each row of gains."""
    vectors = spectrum.eigenvectors
    assert vectors is not None

    def run(signals: Array, transposed: bool, paired: bool) -> Blocks:
        dual = transposed and not laplacian.is_symmetric
        coefficients = vectors.T @ signals if dual else analyse(laplacian, spectrum, signals)
        d = signals.shape[1] // (len(gains) if paired else 1)
        for index, row in enumerate(gains):
            columns = slice(index * d, (index + 1) * d) if paired else slice(None)
            rest = 0.0 if limit_gains is None else limit_gains[index]
            scaled = (row - rest)[:, None] * coefficients[:, columns]
            block = laplacian.root_degrees**2 * (vectors @ scaled) if dual else synthesise(laplacian, spectrum, scaled)
            yield index * d, block + rest * signals[:, columns] if rest else block

    return run


def compute_mode_gains(kernel: Kernel, spectrum: Spectrum, lmax: float | None = None) -> Array:
    """Return a row of gains for each kernel and a column for each mode; padding gets zero."""
    values = spectrum.eigenvalues[: spectrum.size]
    if lmax is not None:  # the same number from two solvers may differ in its last digits
        values = np.where(abs(values - lmax) <= 1e-13 * lmax, lmax, values)
    if kernel.ideal:
        gains = kernel.ideal.gains(values, spectrum.first)
        if (ties(values, values.max(initial=0)) & (np.diff(gains[0]) != 0)).any():
            note(f"{kernel.names[0]} cuts a repeated eigenvalue, so the result depends on the basis rule.")
    else:
        assert kernel.response is not None
        gains = kernel.response(values)
    if not np.isfinite(gains).all():
        row, column = np.argwhere(~np.isfinite(gains))[0]
        raise InputError(f"{kernel.names[row]} is not finite at the eigenvalue {values[column]:.6g}.")
    return np.pad(gains, ((0, 0), (0, len(spectrum.eigenvalues) - len(values))))


def find_flat_tail(kernel: Kernel, bound: float, peaks: Array, tol: float) -> tuple[float | None, Array]:
    """Return the frequency past which the gains are constant within tol, and those gains.

    For a count of modes, the frequency is not known beforehand.
    """
    if kernel.ideal:
        return kernel.ideal.high, np.array([float(kernel.ideal.complement)])
    assert kernel.response is not None
    grid = bound * np.r_[np.geomspace(1e-16, 1, 4000), np.linspace(0, 1, 4000)]
    grid = np.unique(np.r_[grid, np.clip(kernel.landmarks, 0, bound)])
    gains = kernel.response(grid)
    varies = ~(abs(gains - gains[:, -1:]) <= tol * peaks[:, None]).all(0)
    return float(grid[min(np.flatnonzero(varies).max(initial=0) + 1, len(grid) - 1)]), gains[:, -1]


def resolve_energy_share(cache: SpectrumCache, kernel: Kernel, signals: Array) -> Kernel:
    """Return a kernel that keeps a fraction of these signals' energy as one that keeps a count of modes.

    Any other kernel is returned as it is. The modes that were found stay in the cache.
    """
    if not kernel.ideal or (fraction := kernel.ideal.share) is None:
        return kernel
    laplacian = cache.laplacian
    spectrum = None
    total = float(squared_norms(laplacian, signals).sum())

    def compute_fractions(spectrum: Spectrum) -> Array:
        return energy_shares(analyse(laplacian, spectrum, signals), total)

    if cache.basis_seconds > _SLOW_SECONDS:
        grid = cache.bound * np.sin(np.linspace(0, np.pi / 2, 1024)) ** 2
        below = Moments.of_signals(cache, signals, 256).compute_smoothed_cdf(grid).sum(1)
        estimate = _estimate_mode_count(
            cache, float(grid[min(np.searchsorted(below, fraction * below[-1]), len(grid) - 1)])
        )
        if estimate <= (max_count := _compute_mode_limit(cache, cache.basis_seconds)):
            spectrum = _find_sufficient_modes(
                cache, lambda modes: compute_fractions(modes)[:-1].sum() >= fraction, estimate, max_count
            )
    if spectrum is None and cache.basis_seconds > costs.PATIENCE:
        raise build_mode_limit_error(kernel)
    spectrum = spectrum or cache.basis()
    return resolve_mode_count(kernel, spectrum, compute_fractions(spectrum))


def resolve_mode_count(kernel: Kernel, spectrum: Spectrum, fractions: Array) -> Kernel:
    """Return the kernel with the fewest modes that hold its fraction of the energy, given each mode's."""
    if not kernel.ideal or kernel.ideal.share is None:
        return kernel
    return keeping_share(kernel, spectrum.eigenvalues, fractions[: spectrum.size], first=spectrum.first)


def keeping_share(
    kernel: Kernel, frequencies: Array, energies: Array, total: float = 1.0, first: int = 0, noun: str = "modes"
) -> Kernel:
    """Count the modes, ascending from index `first`, that hold the kernel's fraction of `total`, and note them."""
    assert kernel.ideal is not None and kernel.ideal.share is not None
    count = int((np.cumsum(energies) - energies < kernel.ideal.share * total * (1 - 1e-12)).sum())
    top = float(frequencies[count - 1]) if count else 0.0
    verb = "removes" if kernel.ideal.complement else "keeps"
    note(f"{kernel.names[0]} {verb} {count:,} of the lowest {noun}, up to the frequency {top:.6g}.")
    return replace(kernel, ideal=replace(kernel.ideal, share=None, modes=first + count, top_frequency=top))


def build_mode_limit_error(kernel: Kernel) -> AccuracyError:
    """Return the error for an ideal kernel whose modes cannot all be found."""
    return AccuracyError(
        f"{kernel.names[0]} needs more eigenvectors than a graph this large allows. Give it a cutoff and a width."
    )


def _estimate_mixing_error(laplacian: Laplacian, spectrum: Spectrum, gains: Array) -> float:
    """Return the error that inexact eigenpairs leave: their residual times the steepest change of gain.

    With only the lowest modes, each one's residual mixes it with those not computed, which are past the last.
    Among themselves they are mixed only by rounding, which is noise and averages out over the n nodes.
    """
    values = spectrum.eigenvalues
    n = laplacian.node_count
    top = float(laplacian.symmetric.diagonal().real.max())
    gains = gains / np.maximum(abs(gains).max(1, keepdims=True), 1e-300)
    distinct = ~ties(values, top)
    steepness = top * float((abs(np.diff(gains))[:, distinct] / np.diff(values)[distinct]).max(initial=0))
    if len(values) == n:
        return max(spectrum.residual, ROUNDING) * (1 + steepness)
    assert spectrum.eigenvectors is not None
    # The null vectors are exact. There is one for each component, which can be too many to store densely.
    null_count = int(np.count_nonzero(values == 0))
    below = slice(null_count, int(np.flatnonzero(distinct).max(initial=-1)) + 1)
    vectors = spectrum.eigenvectors[:, below]
    vectors = vectors if isinstance(vectors, np.ndarray) else vectors.toarray()
    residuals = np.sqrt(squared_norms(laplacian, laplacian.matrix @ vectors - vectors * values[below]))
    averaging_factor = estimate_averaging_factor(n)
    rounding = np.minimum(residuals, 8 * ROUNDING * top)
    residuals -= (1 - averaging_factor) * rounding
    leakage = residuals * abs(gains[:, below] - gains[:, -1:]) / (values[-1] - values[below])
    return float(np.linalg.norm(leakage, axis=1).max() + ROUNDING * (1 + averaging_factor * steepness))


def _estimate_mode_count(cache: SpectrumCache, frequency: float) -> int:
    """Return an estimate of how many eigenvalues lie below a frequency."""
    steps = 3 * np.sqrt(cache.bound / max(frequency, 1e-300))
    if steps > 250:  # too low to resolve, so probably few
        return 16
    moments = Moments.of_probes(cache.laplacian.symmetric, cache.bound, 8, int(steps) + 32)
    return int(moments.compute_smoothed_cdf(np.array([frequency])).mean())


def _find_sufficient_modes(
    cache: SpectrumCache, is_sufficient: Callable[[Spectrum], bool], estimate: int, max_count: int
) -> Spectrum | None:
    """Double the number of lowest modes until `is_sufficient` holds. Return None if `max_count` are too few."""
    if cache.lowest and is_sufficient(cache.lowest):
        return cache.lowest
    n = cache.laplacian.node_count
    count = int(1.2 * estimate) + 8  # the spare modes keep the needed ones away from those not computed
    while not is_sufficient(spectrum := cache.find_lowest(min(count, n))) and count < n:
        if count >= max_count:
            return None
        count = min(2 * count, max_count)
    return spectrum


def _compute_mode_limit(cache: SpectrumCache, best_seconds: float) -> int:
    """Return how many modes can be found within `best_seconds`, in a few minutes, and in memory."""
    n = cache.laplacian.node_count
    count = int(min(np.sqrt(3e11 / n), best_seconds / costs.mode_seconds(cache.laplacian.symmetric)))
    while count > 1 and not memory.fits(64.0 * n * (count + 16)):
        count //= 2
    return len(cache.sizes) + count
