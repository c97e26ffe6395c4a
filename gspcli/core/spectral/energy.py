"""Smoothness of signals: Dirichlet energy and total variation, in all, by node and by edge."""

import numpy as np

from gspcli.core.graph.incidence import summed_differences
from gspcli.core.graph.laplacian import Edges, Laplacian
from gspcli.model.arrays import Array, slices


def dirichlet_energy(laplacian: Laplacian, signals: Array) -> Array:
    """Return xᵀLx for each column x, summed over edges so that a smooth signal loses no digits."""
    return summed_differences(laplacian.adjacency, _scaled(laplacian, signals), 2, laplacian.signed_degrees)


def total_variation(laplacian: Laplacian, signals: Array) -> Array:
    """Return Σ w·|xu − xv| over the edges, for each column."""
    return summed_differences(laplacian.adjacency, signals, 1, laplacian.signed_degrees)


def edge_energy(laplacian: Laplacian, edges: Edges, signals: Array) -> Array:
    """Return each edge's term of the Dirichlet energy, (m, d)."""
    terms = edges.differences(len(signals)) @ _scaled(laplacian, signals)
    for rows in slices(len(terms), max(16, 2**17 // signals.shape[1])):
        # x/√d can be too large to square by itself
        terms[rows] *= terms[rows].conj() * edges.get_energy_weights(rows)[:, None]
    return np.ascontiguousarray(terms.real)


def node_energy(laplacian: Laplacian, signals: Array) -> Array:
    """Return half of each edge's term at either end, (n, d)."""
    edges = laplacian.edges
    ends = abs(edges.differences(len(signals))).T
    blocks = slices(signals.shape[1], max(4, 2**24 // max(len(edges.weight), 1)))
    return np.hstack([ends @ edge_energy(laplacian, edges, signals[:, columns]) for columns in blocks]) / 2


def _scaled(laplacian: Laplacian, signals: Array) -> Array:
    """Return the signals whose differences along edges give the energy: D^-½x for the normalized Laplacian."""
    return signals / laplacian.root_degrees if laplacian.kind == "normalized" else signals
