"""Bounded samples of signals for noise estimation, each as one vector on one graph.

Nodes are selected and ordered by their values, so that no sample depends on how the nodes are numbered.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from gspcli.core.estimate.search import sample_steps, select_evenly
from gspcli.core.graph.laplacian import degrees
from gspcli.core.graph.subgraphs import induced_subgraphs, levels
from gspcli.model.arrays import Array, inverse_permutation
from gspcli.model.sparse import with_entries, without_loops

_SAMPLE_VALUES = 30_000
_SAMPLE_ENTRIES = 600_000
_MIN_SAMPLE_VALUES = 1000
_PATCH_NODES = 300
_MIN_PATCH_EDGE_FRACTION = 0.6
_TIME_WINDOW_STEPS = 512
_TIE_BREAK_ROUNDS = 8
_SORT_KEY_COLUMNS = 64


@dataclass(frozen=True)
class GraphSample:
    """Observed values on disjoint subgraphs, with at least one subgraph for each sampled signal."""

    adjacency: csr_array
    values: Array
    signal_indices: Array
    """The signal of each value, numbered from 0. Each signal may have an offset of its own."""
    root_degrees: Array
    """The root of each node's degree in the complete graph, relative to the largest. It is positive."""


def order_nodes(adjacency: csr_array, values: Array) -> Array:
    """Return the nodes sorted by their `values` (n × d), with ties broken by the values of their neighbourhoods."""
    rng = np.random.default_rng(0)
    columns = np.nan_to_num(values[:, :: -(-values.shape[1] // _SORT_KEY_COLUMNS)])
    keys = (columns * rng.uniform(1, 2, columns.shape[1])).sum(1)
    order = keys.argsort()
    is_new = np.diff(keys[order]) != 0
    if is_new.all():
        return order
    # Colour refinement. Integer sums wrap around and do not depend on the order of their terms.
    colours = np.empty(len(keys), np.uint64)
    colours[order] = np.cumulative_sum(is_new, include_initial=True)
    pattern = with_entries(adjacency, np.ones(adjacency.nnz, np.uint64))
    for _ in range(_TIE_BREAK_ROUNDS if len(keys) <= 2 * _SAMPLE_VALUES else 2):
        colours = (colours + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        colours ^= colours >> np.uint64(29)
        colours = np.uint64(0x10001) * colours + pattern @ colours
    return colours.argsort()


def sample_nodes(adjacency: csr_array, node_order: Array) -> Array:
    """Return all nodes of a small graph or patches of a large one, in the order of `node_order`."""
    return _select_patches(adjacency, node_order, _compute_capacity(adjacency))


def sample_graph(adjacency: csr_array, values: Array, node_order: Array, is_thorough: bool) -> GraphSample:
    """Return some columns of `values`, each on the subgraph of its observed nodes. A large graph is cut to patches.

    Parameters
    ----------
    adjacency
        The n × n weight matrix.
    values
        The n × d signals, with NaN for missing values.
    node_order
        The result of `order_nodes`.
    is_thorough
        Whether to keep all nodes where patches lose most of their edges, as they do in a social network.
    """
    is_observed = ~np.isnan(values)
    observed_columns = np.flatnonzero(is_observed.any(0))
    observed_fraction = max(int(is_observed.sum()), 1) / max(len(values) * len(observed_columns), 1)
    capacity = int(_compute_capacity(adjacency) / observed_fraction)
    nodes = _select_patches(adjacency, node_order, capacity)
    node_rows = adjacency[nodes]
    subgraph = node_rows[:, nodes]
    if is_thorough and subgraph.nnz < _MIN_PATCH_EDGE_FRACTION * node_rows.nnz:
        nodes = node_order
        node_rows = adjacency[nodes]
        subgraph = node_rows[:, nodes]
    columns = select_evenly(observed_columns, -(-capacity // len(nodes)))

    selected = values[np.ix_(nodes, columns)].T.ravel()
    keys = np.flatnonzero(~np.isnan(selected))
    signal_indices, rows = np.divmod(keys, len(nodes))
    # SciPy sorts indices in place when it needs to, which would corrupt a matrix that shares them.
    stacked = without_loops(subgraph.sorted_indices())
    if len(keys) < len(selected) or len(columns) != 1:
        stacked = induced_subgraphs(stacked, keys) if len(keys) else csr_array((0, 0))
    node_degrees = degrees(node_rows)
    root_degrees = np.sqrt(np.maximum(node_degrees / (node_degrees.max() or 1), 1e-100))
    return GraphSample(stacked, selected[keys], signal_indices, root_degrees[rows])


def sample_time_paths(values: Array, node_order: Array) -> GraphSample:
    """Return some rows of `values` (n × T), each on a path through its observed steps in a few windows."""
    is_observed = ~np.isnan(values)
    nodes = node_order[np.asarray(is_observed.any(1))[node_order]]
    window_steps = max(_TIME_WINDOW_STEPS, _SAMPLE_VALUES // max(len(nodes), 1))
    steps, links = sample_steps(np.ones(values.shape[1] - 1), window_steps, is_observed)
    nodes = select_evenly(nodes, -(-_SAMPLE_VALUES // len(steps)))

    selected = values[np.ix_(nodes, steps)]
    rows, columns = np.nonzero(~np.isnan(selected))
    windows = np.cumulative_sum(links == 0, include_initial=True)[columns]
    weights = ((np.diff(rows) == 0) & (np.diff(windows) == 0)).astype(float)
    adjacency = csr_array((len(rows), len(rows)))
    if weights.any():
        adjacency = diags_array([weights, weights], offsets=[-1, 1], format="csr")
    return GraphSample(adjacency, selected[rows, columns], np.zeros(len(rows), int), np.ones(len(rows)))


def _compute_capacity(adjacency: csr_array) -> int:
    """Return the number of values in a sample, which is lower for a denser graph."""
    entries_per_node = max(adjacency.nnz / adjacency.shape[0], 1)
    return int(np.clip(_SAMPLE_ENTRIES / entries_per_node, _MIN_SAMPLE_VALUES, _SAMPLE_VALUES))


def _select_patches(adjacency: csr_array, node_order: Array, capacity: int) -> Array:
    """Return `capacity` nodes in breadth-first balls around random centres, or all nodes if that is half of them."""
    if len(node_order) <= 2 * capacity:
        return node_order
    rng = np.random.default_rng(0)
    ranks = inverse_permutation(node_order)
    is_selected = np.zeros(len(node_order), bool)  # by rank
    remaining = capacity
    centre_count = max(capacity // _PATCH_NODES, 1)
    while remaining:
        centres = rng.choice(np.flatnonzero(~is_selected), min(centre_count, remaining), replace=False)
        for level in levels(adjacency, np.sort(node_order[centres])):
            new_ranks = rng.permutation(np.sort(ranks[level]))[:remaining]
            is_selected[new_ranks] = True
            remaining -= len(new_ranks)
            if not remaining:
                break
        centre_count *= 4  # the balls have exhausted their components
    return node_order[is_selected]
