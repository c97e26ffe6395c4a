"""Seeded graphs, clean signals and noise for measuring `denoise` against a known truth."""

from dataclasses import dataclass
from itertools import product

import networkx as nx
import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, eye_array
from scipy.sparse.csgraph import dijkstra, laplacian
from scipy.sparse.linalg import cg
from scipy.spatial import Delaunay, KDTree

GRAPH_FAMILIES = ("path", "mesh", "neighbour", "social")
OTHER_GRAPH_FAMILIES = ("small-world", "communities", "lattice-3d", "tree", "neighbour-5d", "clustered-social")
SIGNAL_FAMILIES = ("smooth", "rough", "piecewise", "sparse", "count")
NOISE_FRACTIONS = (0.01, 0.03, 0.1, 0.3, 0.5, 1.0, 2.0)
SIGNAL_COUNTS = (1, 1, 1, 3, 10, 30, 100)


@dataclass(frozen=True)
class Case:
    """A graph, with clean and noisy signals in columns."""

    graph_family: str
    signal_family: str
    noise_fraction: float
    adjacency: csr_array
    clean: np.ndarray
    noisy: np.ndarray

    def compute_error_ratio(self, denoised):
        """Return the RMS error of `denoised` divided by that of the input."""
        return float(np.linalg.norm(denoised - self.clean) / np.linalg.norm(self.noisy - self.clean))

    def compute_noise_levels(self):
        """Return the RMS noise of each column."""
        return np.sqrt(np.mean((self.noisy - self.clean) ** 2, axis=0))


def generate_cases(count, seed, graph_families=GRAPH_FAMILIES, node_counts=(100, 300, 1000, 3000)):
    """Yield `count` cases that cycle through all pairs of a graph family and a signal family."""
    pairs = list(product(graph_families, SIGNAL_FAMILIES))
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        graph_family, signal_family = pairs[index % len(pairs)]
        adjacency, points = build_graph(graph_family, int(rng.choice(node_counts)), rng)
        signal_count = min(int(rng.choice(SIGNAL_COUNTS)), max(1, 300_000 // adjacency.shape[0]))
        noise_fraction = float(rng.choice(NOISE_FRACTIONS))
        clean = build_signals(signal_family, adjacency, points, signal_count, rng)
        if signal_family == "count":
            # The mean rate makes the Poisson noise `noise_fraction` of the standard deviation of the rates.
            clean *= clean.mean(0) / (noise_fraction**2 * clean.var(0))
            noisy = rng.poisson(clean).astype(float)
        else:
            levels = noise_fraction * clean.std(0)
            if signal_count > 1 and rng.random() < 0.3:
                levels *= 10 ** rng.uniform(-1, 0, signal_count)
            noisy = clean + levels * rng.normal(size=clean.shape)
        yield Case(graph_family, signal_family, noise_fraction, adjacency, clean, noisy)


def build_graph(family, node_count, rng):
    """Return the adjacency matrix of a graph with about `node_count` nodes, and their coordinates or None."""
    seed = int(rng.integers(2**31))
    if family.startswith("neighbour"):
        points = rng.random((node_count, 5 if family == "neighbour-5d" else 2))
        return build_neighbour_graph(points, rng), points
    if family == "mesh" and rng.random() < 0.5:
        points = rng.random((node_count, 2))
        triangles = Delaunay(points).simplices
        targets = np.roll(triangles, 1, axis=1).ravel()
        return symmetrize(triangles.ravel(), targets, np.ones(len(targets)), node_count).sign(), points
    if dimension := {"path": 1, "mesh": 2, "lattice-3d": 3}.get(family):
        side = round(node_count ** (1 / dimension))
        graph = nx.grid_graph([side] * dimension)
        return nx.to_scipy_sparse_array(graph, dtype=float), np.reshape(list(graph), (-1, dimension)) / side
    builders = {
        "social": lambda: nx.barabasi_albert_graph(node_count, int(rng.choice([2, 3, 5])), seed),
        "small-world": lambda: nx.watts_strogatz_graph(node_count, 6, 0.05, seed),
        "communities": lambda: nx.planted_partition_graph(5, node_count // 5, 40 / node_count, 2 / node_count, seed),
        "tree": lambda: nx.random_labeled_tree(node_count, seed=seed),
        "clustered-social": lambda: nx.powerlaw_cluster_graph(node_count, 4, 0.6, seed),
    }
    return nx.to_scipy_sparse_array(builders[family](), dtype=float), None


def build_neighbour_graph(points, rng):
    """Return a k-nearest-neighbour graph with unit or Gaussian weights."""
    neighbour_count = int(rng.choice([4, 6, 10]))
    distances, neighbours = (part[:, 1:].ravel() for part in KDTree(points).query(points, neighbour_count + 1))
    weights = np.exp(-((distances / distances.mean()) ** 2)) if rng.random() < 0.5 else np.ones(len(distances))
    return symmetrize(np.repeat(np.arange(len(points)), neighbour_count), neighbours, weights, len(points))


def symmetrize(sources, targets, weights, node_count):
    matrix = coo_array((weights, (sources, targets)), shape=(node_count, node_count)).tocsr()
    return matrix.maximum(matrix.T)


def build_signals(family, adjacency, points, signal_count, rng):
    """Return clean signals of one family, in columns. Those of the family `count` are Poisson rates."""
    shape = adjacency.shape[0], signal_count
    if family == "smooth" and points is not None and rng.random() < 0.5:
        return build_waves(points, signal_count, rng)
    if family == "smooth":
        return build_smooth_signals(adjacency, signal_count, rng) + rng.choice([0, 20])
    if family == "rough":
        return build_rough_signals(adjacency, signal_count, rng)
    if family == "count":
        return np.exp(0.6 * np.clip(build_smooth_signals(adjacency, signal_count, rng), -3, 3))
    if family == "piecewise":
        region_count = int(rng.choice([3, 5, 12]))
        centres = rng.choice(shape[0], region_count, replace=False)
        regions = dijkstra(adjacency, indices=centres, unweighted=True).argmin(0)
        return rng.normal(size=(region_count, signal_count))[regions]
    is_spike = rng.random(shape) < rng.choice([0.01, 0.05, 0.15])
    is_spike[rng.integers(shape[0], size=signal_count), np.arange(signal_count)] = True
    spikes = is_spike * (rng.normal(size=shape) if rng.random() < 0.5 else 1.0)
    return spikes + rng.choice([0, 0, 0.3]) * build_smooth_signals(adjacency, signal_count, rng)


def build_waves(points, signal_count, rng):
    """Return sums of three plane waves in the coordinates."""
    wave_vectors = rng.choice([2, 5, 10]) * rng.normal(size=(3, points.shape[1], signal_count))
    return np.sin(points @ wave_vectors + rng.uniform(0, 2 * np.pi, (3, 1, signal_count))).sum(0)


def build_smooth_signals(adjacency, signal_count, rng):
    """Return standardized white noise after diffusion, or after two Tikhonov solves."""
    signals = rng.normal(size=(adjacency.shape[0], signal_count))
    degrees = np.maximum(adjacency.sum(1), 1e-12)[:, None]
    method = rng.choice(["walk", "normalized", "tikhonov"])
    if method == "tikhonov":
        system = eye_array(len(signals)) + rng.choice([3, 20, 100]) / degrees.mean() * laplacian(adjacency)
        for _ in range(2):
            signals = solve_columns(system, signals)
    else:
        for _ in range(rng.choice([10, 40, 150])):
            signals = (signals + adjacency @ signals / degrees) / 2
            signals -= signals.mean(0)  # otherwise the rest decays below the rounding of the mean
    signals -= signals.mean(0)
    if method == "normalized":
        signals *= np.sqrt(degrees)
    return signals / signals.std(0)


def build_rough_signals(adjacency, signal_count, rng):
    """Return a Gaussian Markov field with covariance (κI + L)⁻¹, or white noise after a few diffusion steps."""
    shape = adjacency.shape[0], signal_count
    degrees = np.maximum(adjacency.sum(1), 1e-12)[:, None]
    if rng.random() < 0.25:
        signals = rng.normal(size=shape)
        for _ in range(rng.choice([1, 2])):
            signals = (signals + adjacency @ signals / degrees) / 2
        return signals
    shift = rng.choice([0.001, 0.03, 0.3]) * degrees.mean()
    edges = coo_array(adjacency)
    flows = np.sqrt(edges.data / 2)[:, None] * rng.normal(size=(edges.nnz, signal_count))
    rhs = np.sqrt(shift) * rng.normal(size=shape)
    np.add.at(rhs, edges.row, flows)
    np.subtract.at(rhs, edges.col, flows)
    return solve_columns(shift * eye_array(shape[0]) + laplacian(adjacency), rhs)


def solve_columns(system, rhs):
    system = system.tocsr()
    preconditioner = diags_array(1 / system.diagonal())
    return np.column_stack([cg(system, column, rtol=1e-8, M=preconditioner)[0] for column in rhs.T])
