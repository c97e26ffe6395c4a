"""Splits signals into groups of similar noise, so that each group can pool its evidence for one level."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.estimate.neighbours import sum_neighbours
from gspcli.core.estimate.noise import Noise, estimate_noise
from gspcli.core.estimate.noise_sample import sample_nodes
from gspcli.core.estimate.robust import MEAN_ABSOLUTE_NORMAL, compute_mean_magnitudes, compute_medians
from gspcli.core.graph.laplacian import degrees
from gspcli.model.arrays import Array, slices
from gspcli.model.sparse import without_loops

# The least width of a group, in the logarithm of roughness. Time steps are expected to share their noise.
_MIN_SIGNAL_GROUP_WIDTH = 0.2
_MIN_STEP_GROUP_WIDTH = 1.4
_MIN_SHARED_STEP_FRACTION = 0.9  # if one group has this many of the time steps, the others are events in the signal
_SAMPLING_WIDTH = 10.0  # divided by √n, it spans ±3.5 standard errors of the logarithm of a median
_MAX_GROUP_COUNT = 32
_MAX_MERGE_RATIO = 1.2  # of the highest level to the lowest
_HIGH_PASS_ORDER = 3
_PROBE_COUNT = 2  # columns of white noise, which measure the gain of a high-pass filter
_CHUNK_VALUES = 2**21


def estimate_noise_by_group(
    adjacency: csr_array, values: Array, node_order: Array, *, are_time_steps: bool, is_thorough: bool
) -> list[tuple[Array, Noise]]:
    """Return the column indices and the noise of each group of signals. Signals of equal noise form one group.

    Parameters
    ----------
    adjacency
        The n × n weight matrix.
    values
        The n × d signals, with NaN for missing values.
    node_order
        The result of `order_nodes`.
    are_time_steps
        Whether the columns are one quantity at different times.
    is_thorough
        As for `estimate_noise`.
    """
    all_columns = np.arange(values.shape[1])
    min_width = _MIN_STEP_GROUP_WIDTH if are_time_steps else _MIN_SIGNAL_GROUP_WIDTH
    labels = _label_by_roughness(adjacency, values, node_order, min_width) if len(all_columns) > 1 else all_columns
    distinct_labels, sizes = np.unique(labels, return_counts=True)
    if sizes.max() >= len(labels) * (_MIN_SHARED_STEP_FRACTION if are_time_steps else 1):
        return [(all_columns, estimate_noise(adjacency, values, node_order, is_thorough))]
    groups = [np.flatnonzero(labels == label) for label in distinct_labels]
    estimates = [estimate_noise(adjacency, values[:, columns], node_order, is_thorough) for columns in groups]

    levels = [estimate.level for estimate in estimates if estimate.level is not None]
    upper_bound = max(estimate.upper_bound for estimate in estimates)
    if len(levels) == len(groups) and max(levels) <= _MAX_MERGE_RATIO * min(levels):
        variance = np.average(np.square(levels), weights=sizes)
        return [(all_columns, Noise(float(np.sqrt(variance)), upper_bound))]
    return list(zip(groups, estimates))


def _label_by_roughness(adjacency: csr_array, values: Array, node_order: Array, min_width: float) -> Array:
    """Return a label for each column. Columns share one unless their roughness differs by more than chance."""
    nodes = sample_nodes(adjacency, node_order)
    subgraph = without_loops(adjacency[nodes][:, nodes]).sorted_indices()
    chunks = slices(values.shape[1], max(1, _CHUNK_VALUES // len(nodes)))
    roughness, counts = np.hstack([_measure_roughness(subgraph, values[nodes, chunk]) for chunk in chunks])
    is_rough = roughness > 0
    if not is_rough.any():
        return np.zeros(len(roughness))
    logarithms = np.log(roughness[is_rough])
    sampling_widths = _SAMPLING_WIDTH / np.sqrt(counts[is_rough])
    deviations = logarithms - np.median(logarithms)
    deviations[abs(deviations) < sampling_widths / 2] = 0
    width = max(min_width, float(np.median(sampling_widths)), np.ptp(logarithms) / _MAX_GROUP_COUNT)
    labels = np.zeros(len(roughness))
    if np.median(counts[is_rough]) >= _SAMPLING_WIDTH:  # the median of fewer residuals can be arbitrarily small
        labels[is_rough] = np.rint(deviations / width)
    labels[~is_rough & (counts >= _SAMPLING_WIDTH)] = labels.min() - 1
    return labels


def _measure_roughness(adjacency: csr_array, values: Array) -> Array:
    """Return two rows: the least amplitude of each column after any high-pass filter, and its number of values."""
    # The median ignores spikes, but it is 0 or a single step for low counts.
    is_integer = ~(values % 1 > 0).any(0)
    amplitudes = []
    for residuals in _generate_residuals(adjacency, values - compute_medians(values.T)):
        magnitudes = abs(residuals).T
        amplitudes.append(np.where(is_integer, compute_mean_magnitudes(magnitudes), compute_medians(magnitudes)))
    return np.array([np.min(amplitudes, axis=0), np.count_nonzero(~np.isnan(magnitudes), axis=1)])


def _generate_residuals(adjacency: csr_array, values: Array) -> Iterator[Array]:
    """Yield `values` after high-pass filters that suit different signals, each with unit gain for white noise."""
    rng = np.random.default_rng(0)
    # The difference from one random neighbour spreads spikes and steps least.
    neighbour_counts = np.diff(adjacency.indptr)
    rows = np.flatnonzero(neighbour_counts)
    if not len(rows):
        yield np.full(values.shape, np.nan)
        return
    entries = adjacency.indptr[rows] + rng.integers(neighbour_counts[rows])
    yield (values[rows] - np.sign(adjacency.data[entries, None]) * values[adjacency.indices[entries]]) / np.sqrt(2)

    # A signal may be smooth under D − W or under the normalized Laplacian, apart from an offset.
    ones = np.ones((len(values), 1))
    probes = rng.normal(size=(len(values), _PROBE_COUNT))
    for null_vector in (ones, np.sqrt(np.maximum(degrees(adjacency), 1e-100))[:, None]):
        residuals = _apply_high_pass(adjacency, values, null_vector)
        offset_response = np.nan_to_num(_apply_high_pass(adjacency, ones, null_vector))
        offsets = np.nansum(residuals * offset_response, axis=0) / ((offset_response**2).sum() + 1e-9)
        gain = compute_mean_magnitudes(_apply_high_pass(adjacency, probes, null_vector).ravel()) / MEAN_ABSOLUTE_NORMAL
        yield (residuals - offset_response * offsets) / gain


def _apply_high_pass(adjacency: csr_array, values: Array, null_vector: Array) -> Array:
    """Return `values` after repeated subtraction of the neighbours' mean, taken relative to `null_vector`."""
    residuals = values / null_vector
    for _ in range(_HIGH_PASS_ORDER):
        sums, weights = sum_neighbours(adjacency, residuals)
        residuals -= sums / np.where(weights > 0, weights, np.nan)
    return residuals * null_vector
