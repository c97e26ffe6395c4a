"""Weighted means over the observed neighbours of each node."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.laplacian import degrees
from gspcli.model.arrays import Array
from gspcli.model.sparse import scale, with_entries, without_loops


def sum_neighbours(adjacency: csr_array, values: Array) -> tuple[Array, Array]:
    """Return Σ w·x and Σ |w| over the observed neighbours of each node, for n × d `values`. Loops are ignored."""
    is_observed = ~np.isnan(values)
    if adjacency.diagonal().any():
        adjacency = without_loops(adjacency)
    mask = is_observed[:, :1] if is_observed.all() else is_observed
    return adjacency @ np.where(is_observed, values, 0), abs(adjacency) @ mask


def sum_squared_weights(adjacency: csr_array, values: Array) -> Array:
    """Return Σ w² over the observed neighbours of each node, for n × d `values`."""
    return sum_neighbours(with_entries(adjacency, adjacency.data**2), values)[1]


def compute_neighbour_contrasts(adjacency: csr_array, signal: Array, null_vector: Array | None = None) -> Array:
    """Return each value minus its neighbours' mean, scaled to unit norm, or NaN where it has no neighbour.

    Parameters
    ----------
    adjacency
        The n × n weight matrix, with no loops.
    signal
        A vector of n values, with none missing.
    null_vector
        The positive signal whose contrasts are to be 0. By default it is constant.
    """
    totals = degrees(adjacency)
    totals = np.where(totals > 1e-100 * totals.max(), totals, np.nan)
    scales = np.ones(len(signal)) if null_vector is None else null_vector
    means = scale(adjacency, scales / totals, 1 / scales)
    squares = with_entries(means, means.data**2).sum(1)
    return np.where(np.isnan(totals), np.nan, (signal - means @ signal) / np.sqrt(1 + squares))
