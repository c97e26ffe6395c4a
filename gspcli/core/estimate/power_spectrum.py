"""The power spectrum of a signal in a few frequency bands, from Chebyshev moments and without an eigenbasis."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.estimate.noise_sample import GraphSample
from gspcli.core.graph.laplacian import Laplacian, degrees, is_signed
from gspcli.core.linalg.lmax import spectral_bound
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import chebyshev_moments
from gspcli.model.arrays import Array
from gspcli.model.sparse import row_indices, scale, with_entries

_STEP_COUNT = 64
_CELL_COUNT = 128
_WINDOW_WIDTH = 7  # in radians, times the highest order; the last Chebyshev coefficient of a window is 2e-11
_LEAKAGE = 1e-10  # fraction of the total energy that truncated windows can move into any band
_MAX_BAND_COUNT = 24
_MIN_BAND_MODES = 4
_PROBE_VALUES = 20_000  # in all random probes together; a smaller graph gets more probes
_LARGE_NODE_COUNT = 100_000  # above it, one probe and half the steps keep the cost below that of the fit
_OFFSET_FIT_ORDER = 6  # the power of λ that weights the least-squares fit of a constant
_MAX_DEGREE_RATIO = 12  # to the median degree; heavier hubs would cost the other nodes their spectral resolution


@dataclass(frozen=True)
class PowerSpectrum:
    """Bands in ascending order of frequency. White noise has the same expected power, its variance, in each."""

    frequencies: Array
    """The mean eigenvalue of each band, divided by the mean of all eigenvalues."""
    powers: Array
    """The mean squared Fourier coefficient of each band."""
    degrees_of_freedom: Array
    """Those of the χ² distribution that each power follows."""


def compute_power_spectra(sample: GraphSample) -> list[PowerSpectrum]:
    """Return the spectrum of `sample` under D − W, and on an irregular graph under both normalized Laplacians.

    Isolated nodes and the offset of each signal are excluded. The list is empty if nothing else varies.
    """
    nodes = np.flatnonzero(np.diff(sample.adjacency.indptr))
    if len(nodes) < 2:
        return []
    adjacency = _drop_isolated_nodes(sample.adjacency)
    adjacency = with_entries(adjacency, adjacency.data / abs(adjacency.data).max())
    probe_count = 1 if len(nodes) > _LARGE_NODE_COUNT else int(np.clip(_PROBE_VALUES // len(nodes), 3, 31))
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (len(nodes), probe_count))
    columns = np.column_stack([sample.values[nodes], probes])

    # Each basis is a matrix, its null vector, and the factors that take a signal to its coordinates.
    ones = np.ones(len(nodes))
    bases = [(_build_combinatorial(_limit_degrees(adjacency)), ones, ones)]
    root_degrees = sample.root_degrees[nodes] / sample.root_degrees[nodes].max()
    if root_degrees.min() < 0.99:
        normalized = scale(_build_combinatorial(adjacency), 1 / root_degrees, 1 / root_degrees)
        bases += [(normalized, root_degrees, ones), (normalized, root_degrees, root_degrees)]

    signal_indices = sample.signal_indices[nodes]
    spectra = []
    for matrix, null_vector, factors in bases:
        scaled = columns * factors[:, None]
        if not is_signed(adjacency):
            scaled = remove_component(scaled, null_vector, null_vector, signal_indices)
        if null_vector is not factors:
            # A constant is not in the null space here. Its amount is fitted at high frequencies, where it shows.
            constant = remove_component(ones[:, None], null_vector, null_vector, signal_indices)[:, 0]
            dual = constant
            for _ in range(_OFFSET_FIT_ORDER):
                dual = matrix @ dual
            scaled = remove_component(scaled, constant, dual, signal_indices)
        if abs(scaled[:, 0]).max() <= 1e-13 * abs(columns[:, 0]).max():
            return []
        mode_count = (factors**2).sum() ** 2 / (factors**4).sum()
        spectra.append(_compute_band_powers(matrix, scaled, mode_count))
    return spectra


def _drop_isolated_nodes(adjacency: csr_array) -> csr_array:
    has_edges = np.diff(adjacency.indptr) > 0
    new_indices = np.cumsum(has_edges, dtype=adjacency.indices.dtype) - 1
    indptr = adjacency.indptr[np.r_[True, has_edges]]
    return csr_array((adjacency.data, new_indices[adjacency.indices], indptr), shape=(len(indptr) - 1,) * 2)


def _build_combinatorial(adjacency: csr_array) -> csr_array:
    return Laplacian("combinatorial", adjacency, degrees(adjacency)).symmetric


def _limit_degrees(adjacency: csr_array) -> csr_array:
    """Return the weights after Metropolis scaling of the edges at hubs."""
    node_degrees = np.maximum(degrees(adjacency), 1e-100)
    factors = np.minimum(_MAX_DEGREE_RATIO * np.median(node_degrees) / node_degrees, 1)
    edge_factors = np.minimum(factors[row_indices(adjacency)], factors[adjacency.indices])
    return with_entries(adjacency, adjacency.data * edge_factors)


def remove_component(columns: Array, direction: Array, dual: Array, signal_indices: Array) -> Array:
    """Subtract from each signal in `columns` the multiple of `direction` that leaves it orthogonal to `dual`.

    Each column stacks several signals, and `signal_indices` gives the signal of each row.
    """
    duals = csr_array((dual, signal_indices, np.arange(len(columns) + 1))).T
    norms = duals @ direction
    coefficients = duals @ columns / np.where(norms > 1e-200, norms, np.inf)[:, None]
    return columns - direction[:, None] * coefficients[signal_indices]


def _compute_band_powers(matrix: csr_array, columns: Array, mode_count: float) -> PowerSpectrum:
    """Return the energy of a signal in bands of the eigenvalues of a Laplacian, relative to that of white noise.

    The signal and the probes go through the same Gaussian windows, so a repeated eigenvalue near a band boundary
    is split alike in both.

    Parameters
    ----------
    matrix
        A symmetric positive semidefinite n × n matrix that is not zero.
    columns
        The signal, and then probes of white noise with unit variance, all after the same linear preprocessing.
    mode_count
        The effective number of independent values in a probe.
    """
    probe_count = columns.shape[1] - 1
    step_count = _STEP_COUNT // 2 if len(columns) > _LARGE_NODE_COUNT else _STEP_COUNT
    operator = Operator.prepare(matrix, step_count, probe_count + 1)
    moments = chebyshev_moments(operator, spectral_bound(matrix), columns, step_count, lambda _: None)

    noise_moments = moments[:, 1:].mean(1)
    # Multiplying a measure by x + 1, which is proportional to λ, follows from x·Tk = (Tk−1 + Tk+1)/2.
    padded = np.r_[noise_moments[1], noise_moments, 0]
    frequency_moments = noise_moments + (padded[:-2] + padded[2:]) / 2
    cells = _integrate_cells(np.column_stack([moments[:, 0], noise_moments, frequency_moments]))
    modes_per_energy = mode_count / noise_moments[0]
    offsets = _find_band_offsets(cells[:, 1] * modes_per_energy)
    energies, noise_energies, frequency_sums = np.add.reduceat(cells, offsets).T

    mean_frequency = max(frequency_moments[0] / noise_moments[0], 1e-12)
    frequencies = np.maximum(frequency_sums, 0) / noise_energies / mean_frequency
    powers = (np.maximum(energies, 0) + _LEAKAGE * moments[0, 0]) / noise_energies
    return PowerSpectrum(frequencies, powers, noise_energies * modes_per_energy / (1 + 1 / probe_count))


def _integrate_cells(moments: Array) -> Array:
    """Return the smoothed mass of each column's measure in cells of equal Chebyshev angle, by ascending frequency."""
    orders = np.arange(len(moments))
    angles = np.pi * (1 - (np.arange(_CELL_COUNT) + 0.5) / _CELL_COUNT)
    damping = 2 * np.exp(-((_WINDOW_WIDTH * orders / orders[-1]) ** 2) / 2)
    damping[0] = 1
    return (np.cos(np.outer(angles, orders)) * damping) @ moments / _CELL_COUNT


def _find_band_offsets(mode_counts: Array) -> Array:
    """Return the index of the first cell of each band. Bands are narrower at low frequencies."""
    cumulative = np.cumsum(mode_counts)
    total = cumulative[-1]
    targets = total * np.linspace(0, 1, _MAX_BAND_COUNT + 1)[1:-1] ** 1.5
    min_modes = max(_MIN_BAND_MODES, total / 200)
    offsets = [0]
    assigned = 0.0
    for index in np.searchsorted(cumulative, targets):
        if min(cumulative[index] - assigned, total - cumulative[index]) >= min_modes:
            offsets.append(index + 1)
            assigned = cumulative[index]
    return np.array(offsets)
