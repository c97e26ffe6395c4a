"""The spectral density and the heat trace: exact on small components, and estimated from random vectors on large."""

from dataclasses import dataclass, replace

import numpy as np

from gspcli.core.filters.chebyshev import MAX_ORDER, approximate
from gspcli.core.linalg import costs
from gspcli.core.spectral.bands import MomentSource
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.component_split import ComponentSplit
from gspcli.core.spectral.moments import Moments, draw_probes
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array

_SERIES_ERROR = 1e-4  # of the heat trace, from truncating the Chebyshev series


@dataclass(frozen=True)
class SpectralEstimate:
    """A function of the eigenvalues at some points, with its standard errors."""

    points: Array
    """The edges of the bins, which are one more than the values; or the times."""
    values: Array
    standard_errors: Array
    method: str
    """"exact", "moments" or "exact+moments"."""
    probe_count: int
    """The number of random vectors that were used."""


def compute_density(cache: SpectrumCache, bin_count: int, probe_count: int | None, seed: int) -> SpectralEstimate:
    """Compute the fraction of the eigenvalues in each of equal bins from 0 to λmax.

    Parameters
    ----------
    cache : SpectrumCache
    bin_count : int
    probe_count : int or None
        The number of random vectors for the large components. None chooses it by their size.
    seed : int

    Returns
    -------
    SpectralEstimate
        The standard errors cover sampling and quadrature. An eigenvalue on an edge is in the bin above.
    """
    split = ComponentSplit.of(cache)
    eigenvalues = split.compute_eigenvalues()
    bins = split.divide_spectrum(eigenvalues, bin_count)
    counts = bins.sum_by_band(eigenvalues, np.ones(len(eigenvalues)))
    errors = np.zeros(bin_count)
    probe_count = _choose_probe_count(split, probe_count)
    if probe_count:
        estimate = bins.estimate_by_band(_build_probe_source(split.large_part, probe_count, seed))
        counts += estimate.energies[:, 0]
        errors = np.hypot(_compute_standard_error(estimate.energies[:, 1:]), estimate.standard_errors[:, 0])
    node_count = cache.laplacian.node_count
    return SpectralEstimate(bins.edges, counts / node_count, errors / node_count, split.method, probe_count)


def compute_heat_trace(
    cache: SpectrumCache, times: Array | None, probe_count: int | None, seed: int
) -> SpectralEstimate:
    """Compute tr exp(−tL).

    Parameters
    ----------
    cache : SpectrumCache
    times : ndarray or None
        None gives 17 times from 0.01 to 100, divided by the mean eigenvalue.
    probe_count : int or None
        The number of random vectors for the large components. None chooses it by their size.
    seed : int
    """
    split = ComponentSplit.of(cache)
    if times is None:
        times = np.geomspace(0.01, 100, 17) / (cache.laplacian.symmetric.diagonal().real.mean() or 1)
    eigenvalues = split.compute_eigenvalues()
    with np.errstate(over="ignore"):
        traces = np.array([np.exp(-time * eigenvalues).sum() for time in times])
    errors = np.zeros(len(times))
    probe_count = _choose_probe_count(split, probe_count)
    if probe_count:
        large_traces, errors = _estimate_heat_trace(split.large_part, times, probe_count, seed)
        traces += large_traces
    return SpectralEstimate(times, traces, errors, split.method, probe_count)


def _choose_probe_count(split: ComponentSplit, requested: int | None) -> int:
    """Return the number of random vectors, or 0 if no component needs them. The variance falls as 1/(probes·nodes)."""
    node_count = len(split.large_nodes)
    if not node_count:
        return 0
    if requested:
        return requested
    if node_count < 2000:
        return 64
    return 16 if node_count < 250_000 else 8


def _build_probe_source(cache: SpectrumCache, probe_count: int, seed: int) -> MomentSource:
    """Return the moments of random vectors, after their mean, which is less noisy and so locates eigenvalues better."""
    matrix = cache.laplacian.symmetric

    def compute_moments(step_count: int) -> Moments:
        moments = Moments.of_probes(matrix, cache.bound, probe_count, step_count, seed)
        return replace(moments, values=np.column_stack([moments.values.mean(1), moments.values]))

    return MomentSource(compute_moments, cache.bound, matrix.shape[0], costs.step_seconds(matrix, probe_count))


def _estimate_heat_trace(cache: SpectrumCache, times: Array, probe_count: int, seed: int) -> tuple[Array, Array]:
    """Return Hutchinson's estimate of tr exp(−tL) and its standard error. The null space is counted, not sampled."""
    laplacian = cache.laplacian
    node_count = laplacian.node_count
    series = approximate(
        lambda frequencies: np.exp(-np.outer(times, frequencies)),
        cache.bound,
        np.ones(len(times)),
        _SERIES_ERROR / node_count,
        np.empty(0),
    )
    if series is None:
        raise AccuracyError(
            f"t = {times.max():g} needs a Chebyshev order above {MAX_ORDER:,}. Use a shorter {option('time')}."
        )
    degree = series.polynomials.degree
    null_vector = laplacian.to_symmetric(cache.null_space.right[:, None])[:, 0]
    null_space = replace(cache.null_space, left=null_vector, right=null_vector)
    blocks = map(null_space.remove_from, draw_probes(node_count, probe_count, seed))
    moments = Moments.of_blocks(laplacian.symmetric, cache.bound, blocks, probe_count, degree // 2 + 1).values
    sums = series.polynomials.coefficients @ moments[: degree + 1]
    squared_norms = moments[0]
    # The squared norms should average n − dimension. Correcting for their scatter makes t = 0 give exactly n.
    mean_gains = sums.sum(1, keepdims=True) / (squared_norms.sum() or 1)
    samples = null_space.dimension + sums + mean_gains * (node_count - null_space.dimension - squared_norms)
    return samples.mean(1), np.hypot(_compute_standard_error(samples), node_count * series.error)


def _compute_standard_error(samples: Array) -> Array:
    """Return the standard error of the mean of each row."""
    return samples.std(1, ddof=1) / np.sqrt(samples.shape[1])
