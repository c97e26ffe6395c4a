"""Estimates the standard deviation σ of white noise from the floor of the power spectrum.

White noise has the same floor in every orthonormal basis: along the graph, along the columns, and along the graph
in differences of columns. Each basis gives an upper bound on σ, and may identify the floor. Spikes and steps also
have a flat spectrum, but they are not Gaussian, so the edges that cross them are removed first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.estimate.neighbours import compute_neighbour_contrasts
from gspcli.core.estimate.noise_bound import bound_gaussian_variance, find_resolution
from gspcli.core.estimate.noise_floor import NoiseFloor, fit_noise_floor
from gspcli.core.estimate.noise_sample import GraphSample, sample_graph, sample_time_paths
from gspcli.core.estimate.power_spectrum import compute_power_spectra, remove_component
from gspcli.model.arrays import Array
from gspcli.model.sparse import row_indices, with_entries

_MIN_TIME_STEPS = 4
_JUMP_DEVIATIONS = 4.0  # an edge contrast beyond this many σ crosses a spike or a step
_MIN_JUMP_ENERGY = 0.15  # fraction of the energy of the edge contrasts; below it, no edge is removed
_MAX_REMAINDER_RATIO = 1.3  # of the other contrasts' variance to σ²; above it, the jumps are just a heavy tail
_BOUND_SLACK = 1.2  # a floor may exceed an upper bound on σ² by this factor
_MIN_GAUSSIAN_FRACTION = 0.6  # of the Gaussian bound on σ²; an extrapolation below it is too uncertain to use
_MIN_POISSON_DISPERSION = 0.8  # variance over mean
_MAX_POISSON_DISPERSION = 1.25


@dataclass(frozen=True)
class Noise:
    """An estimate of the standard deviation of the noise."""

    level: float | None
    """The estimate, or None if noise cannot be distinguished from the signal."""
    upper_bound: float


def estimate_noise(adjacency: csr_array, values: Array, node_order: Array, is_thorough: bool) -> Noise:
    """Return the noise level that the columns of `values` share.

    Parameters
    ----------
    adjacency
        The n × n weight matrix.
    values
        The n × d signals, with NaN for missing values. Time steps must be in order.
    node_order
        The result of `order_nodes`.
    is_thorough
        Whether to process a whole large graph where a sample of it would identify less. See `sample_graph`.
    """
    samples = [sample for sample in _draw_samples(adjacency, values, node_order, is_thorough) if sample.adjacency.nnz]
    if not samples:
        return Noise(None, float(np.nanmax(values) - np.nanmin(values)))
    floors = [_fit_floor(sample) for sample in samples]
    observed = samples[0].values
    if observed.min() >= 0 and not (observed % 1).any() and _is_poisson(floors, observed.mean()):
        level = float(np.sqrt(observed.mean()))
        return Noise(level, level)

    resolution = find_resolution(observed) / np.sqrt(2)
    variances, gaussian_bounds = zip(
        *(_exclude_jumps(floor, sample, resolution) for floor, sample in zip(floors, samples))
    )
    gaussian_bound = min(gaussian_bounds)
    variance_bound = min(gaussian_bound, *(floor.upper_bound for floor in floors))
    if not variance_bound:
        return Noise(0.0, 0.0)
    variance = min((variance for variance in variances if variance is not None), default=np.inf)
    if variance > gaussian_bound:
        # Part of the floor is heavy-tailed roughness, which also inflates the bound. Extrapolate to none.
        variance = 2 * gaussian_bound - variance
        if variance < _MIN_GAUSSIAN_FRACTION * gaussian_bound:
            variance = np.inf
    if variance > _BOUND_SLACK * variance_bound:
        return Noise(None, float(np.sqrt(variance_bound)))
    return Noise(float(np.sqrt(variance)), float(np.sqrt(max(variance, variance_bound))))


def _draw_samples(adjacency: csr_array, values: Array, node_order: Array, is_thorough: bool) -> Iterator[GraphSample]:
    yield sample_graph(adjacency, values, node_order, is_thorough)
    if values.shape[1] >= _MIN_TIME_STEPS:
        yield sample_time_paths(values, node_order)
    # Disjoint pairs keep the noise of the differences independent.
    differences = (values[:, 1::2] - values[:, :-1:2]) / np.sqrt(2)
    is_distinct = (abs(differences) > 0).any(0)  # a repeated column has no noise of its own
    if is_distinct.any():
        yield sample_graph(adjacency, differences[:, is_distinct], node_order, is_thorough)


def _fit_floor(sample: GraphSample) -> NoiseFloor:
    spectra = compute_power_spectra(sample)
    if not spectra:
        return NoiseFloor(None, 0.0, 0.0, is_white=True)
    # Roughness that is concentrated on a few nodes has few degrees of freedom, which its kurtosis shows.
    squares = compute_neighbour_contrasts(sample.adjacency, sample.values) ** 2
    squares /= np.nanmean(squares) or 1
    return fit_noise_floor(spectra, variance_inflation=max(1.0, float(np.nanmean(squares**2)) / 3))


def _is_poisson(floors: list[NoiseFloor], mean: float) -> bool:
    """Return whether counts have a pattern, and above it the variance of a Poisson distribution, which is `mean`."""
    if all(floor.is_white for floor in floors):
        return False
    lowest = min(floors, key=lambda floor: floor.upper_bound)
    return lowest.upper_bound >= _MIN_POISSON_DISPERSION * mean and lowest.top_power <= _MAX_POISSON_DISPERSION * mean


def _exclude_jumps(floor: NoiseFloor, sample: GraphSample, resolution: float) -> tuple[float | None, float]:
    """Return the variance of `floor` without the spikes and steps of `sample`, and a bound on its Gaussian part."""
    adjacency = sample.adjacency
    values = sample.values
    contrasts = (values[row_indices(adjacency)] - np.sign(adjacency.data) * values[adjacency.indices]) / np.sqrt(2)
    edge_bound = bound_gaussian_variance(contrasts, len(values), resolution)
    gaussian_bound = edge_bound
    for residuals in (compute_neighbour_contrasts(adjacency, values), _compute_normalized_contrasts(sample)):
        gaussian_bound = min(gaussian_bound, bound_gaussian_variance(residuals, len(values), resolution))

    variance = floor.variance
    if not floor.is_white and (variance or np.inf) > gaussian_bound:
        is_jump = _find_jumps(contrasts, edge_bound)
        if is_jump.any():
            pruned = with_entries(adjacency, adjacency.data * ~is_jump).copy()
            pruned.eliminate_zeros()
            variance = _fit_floor(replace(sample, adjacency=pruned)).variance
    return variance, gaussian_bound


def _compute_normalized_contrasts(sample: GraphSample) -> Array:
    """Return neighbour contrasts that vanish for a constant plus a smooth signal of the normalized Laplacian."""
    contrasts = compute_neighbour_contrasts(sample.adjacency, sample.values, sample.root_degrees)
    of_constant = compute_neighbour_contrasts(sample.adjacency, np.ones(len(contrasts)), sample.root_degrees)
    is_defined = ~np.isnan(contrasts)
    direction = np.where(abs(of_constant) > 1e-9, of_constant, 0)[is_defined]
    return remove_component(contrasts[is_defined, None], direction, direction, sample.signal_indices[is_defined])[:, 0]


def _find_jumps(contrasts: Array, gaussian_bound: float) -> Array:
    """Return which `contrasts` are far outside a Gaussian core with a variance of up to `gaussian_bound`."""
    squares = contrasts**2
    is_jump = squares > _JUMP_DEVIATIONS**2 * gaussian_bound
    if is_jump.all() or squares[is_jump].sum() <= _MIN_JUMP_ENERGY * squares.sum():
        return np.zeros_like(is_jump)
    return is_jump & (squares[~is_jump].mean() <= _MAX_REMAINDER_RATIO * gaussian_bound)
