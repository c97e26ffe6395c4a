"""The spectral density, the heat trace and the energy by band: exact on small components, calibrated on large."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from oracles import assert_close, eigenpairs, laplacian, masses, noise, random_graph
from scipy.linalg import block_diag
from scipy.special import comb

from gspcli.core.graph.generators import generate
from gspcli.core.spectral.band_energy import compute_band_energy
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.density import compute_density, compute_heat_trace

KINDS = ["combinatorial", "normalized", "random-walk"]


@pytest.fixture
def estimated(monkeypatch):
    """Treat every component of over 100 nodes as large."""
    monkeypatch.setattr("gspcli.core.spectral.component_split.EXACT_SECONDS", 0)


def sum_by_band(eigenvalues, edges, weights=None):
    indices = np.searchsorted(edges[1:-1], eigenvalues + 1e-9, side="right")
    return np.bincount(indices, weights, len(edges) - 1)


def build_hypercube(dimension):
    nodes = np.arange(2**dimension)
    neighbours = nodes[:, None] ^ (1 << np.arange(dimension))
    return sp.csr_array((np.ones(neighbours.size), (nodes.repeat(dimension), neighbours.ravel())))


@pytest.mark.parametrize("kind", KINDS)
def test_small_graph_is_exact(cli, kind):
    W = cli.graph(block_diag(random_graph(150, 1), random_graph(20, 2), 1 - np.eye(2), [[0]]))
    eigenvalues = eigenpairs(W, kind)[0]
    low, high, density, errors = cli.array(f"density g.npy -L {kind}").T
    assert high[-1] == pytest.approx(eigenvalues[-1], rel=1e-13) and not errors.any()
    assert_close(density, sum_by_band(eigenvalues, np.r_[low, high[-1]]) / len(W), 1e-15)
    times, traces, errors = cli.array(f"density g.npy -L {kind} --heat-trace").T
    assert_close(traces, np.exp(-np.outer(times, eigenvalues)).sum(1), 1e-12)
    assert not errors.any()


@pytest.mark.parametrize("kind", KINDS)
def test_small_components_beside_a_large_one_are_exact(estimated, kind):
    small = block_diag(*(10 * random_graph(size, size) for size in (7, 7, 30, 60)), 1 - np.eye(2))
    large = generate("ring:n=400", 0).adjacency.toarray()
    order = np.random.default_rng(0).permutation(len(small) + 400)
    order[order < 400] = np.arange(400)  # interleaved, with the ring's nodes in their own order
    whole = SpectrumCache(laplacian(block_diag(large, small)[order][:, order], kind))
    eigenvalues, U = eigenpairs(small, kind)
    times = np.array([0.01, 1])
    actual, alone = (compute_heat_trace(c, times, 4, 0) for c in (whole, SpectrumCache(laplacian(large, kind))))
    assert actual.method == "exact+moments"
    assert_close(actual.values - alone.values, np.exp(-np.outer(times, eigenvalues)).sum(1))
    assert_close(actual.standard_errors, alone.standard_errors)
    x = noise(len(small), 1)
    bands = compute_band_energy(whole, np.r_[np.zeros((400, 1)), x][order], 8)
    coefficients = U.T @ (np.sqrt(masses(small, kind)) * x[:, 0])
    assert_close(bands.energies[:, 0], sum_by_band(eigenvalues, bands.edges, coefficients**2))


def test_large_collection_of_small_graphs_is_exact():
    W = sp.kron(sp.eye(20_000), generate("ring:n=6", 0).adjacency)
    density = compute_density(SpectrumCache(laplacian(W)), 4, None, 0)
    assert density.method == "exact"
    assert_close(density.values, np.array([1, 2, 0, 3]) / 6, 1e-15)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dimension", [6, 12, 15])  # exact, double precision, and single precision
def test_eigenvalue_on_a_boundary_is_in_the_band_above(dimension, kind):
    cache = SpectrumCache(laplacian(0.1 * build_hypercube(dimension), kind))
    expected = comb(dimension, np.arange(dimension))
    expected[-1] += 1
    density = compute_density(cache, dimension, 8, 0)
    assert (abs(density.values - expected / 2**dimension) <= 5 * density.standard_errors + 1e-15).all()
    assert density.standard_errors.max() < 0.01
    # The parity of k bits is a mode of the k-th distinct eigenvalue.
    bits = (np.arange(2**dimension)[:, None] >> np.arange(dimension - 1)) & 1
    energies = compute_band_energy(cache, (-1.0) ** bits.cumsum(1), dimension).energies
    assert_close(energies / energies.sum(0), np.eye(dimension)[:, 1:], 1e-9)


@pytest.mark.parametrize(("offset", "band"), [(0, 1), (1, 1), (-1, 0)])
def test_tone_in_noise_is_on_its_own_side_of_a_boundary(offset, band):
    n = 4000
    tone = np.cos(2 * np.pi * (n // 4 + offset) * np.arange(n) / n)
    x = tone + 0.3 * noise(n)
    bands = compute_band_energy(SpectrumCache(laplacian(generate(f"ring:n={n}", 0).adjacency)), x[:, None], 2)
    expected = sum_by_band(2 - 2 * np.cos(2 * np.pi * np.arange(n) / n), bands.edges, abs(np.fft.fft(x)) ** 2 / n)
    assert bands.method == "moments" and expected.argmax() == band
    assert_close(bands.energies[:, 0], expected, 2e-3)


def test_joint_frequency_on_a_boundary_is_in_the_band_above(cli):
    x = np.r_[0, noise(3999)]
    np.save("x.npy", np.tile(x - x[1:].mean() * (x != 0), (2, 1)))  # constant in time, at the eigenvalue 1
    bands = cli.array("generate star:n=4000 | energy -L normalized -s x.npy --time --bands 4")[:, 0]
    assert "estimated" in cli.err
    assert_close(bands / bands.sum(), [0, 1, 0, 0], 1e-9)


@pytest.mark.parametrize("kind", ["combinatorial", "normalized"])
@pytest.mark.parametrize(
    "graph",
    [
        nx.barabasi_albert_graph(900, 1, 1),
        nx.grid_2d_graph(30, 30),
        nx.connected_watts_strogatz_graph(900, 4, 0.2, seed=1),
    ],
    ids=["tree", "grid", "small world"],
)
def test_standard_errors_are_calibrated(estimated, monkeypatch, graph, kind):
    monkeypatch.setattr("gspcli.core.spectral.bands._REFINEMENT_SECONDS", 0)
    cache = SpectrumCache(laplacian(nx.to_scipy_sparse_array(graph), kind))
    eigenvalues = np.linalg.eigvalsh(cache.laplacian.symmetric.toarray())
    density_scores, trace_scores = [], []
    for seed in range(6):
        density = compute_density(cache, 10, 16, seed)
        errors = density.values - sum_by_band(eigenvalues, density.points) / 900
        density_scores += [np.linalg.norm(errors) / np.linalg.norm(density.standard_errors)]
        trace = compute_heat_trace(cache, np.array([0.1, 1, 10]), 16, seed)
        errors = trace.values - np.exp(-np.outer(trace.points, eigenvalues)).sum(1)
        trace_scores += list(errors / trace.standard_errors)
    for scores in (density_scores, trace_scores):
        assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 2


@pytest.mark.parametrize("kind", ["magnetic", "magnetic-normalized", "chung"])
@pytest.mark.parametrize("node_count", [30, 300])
def test_directed_laplacians(cli, estimated, node_count, kind):
    cli.graph(np.triu(random_graph(node_count, 1)) + np.roll(np.eye(node_count), 1, axis=1))
    eigenvalues = cli.array(f"spectrum g.npy -L {kind}")
    times, traces, errors = cli.array(f"density g.npy -L {kind} --heat-trace").T
    assert (abs(traces - np.exp(-np.outer(times, eigenvalues)).sum(1)) <= 4 * errors + 1e-11).all()
    low, high, density, errors = cli.array(f"density g.npy -L {kind} --bins 5").T
    assert (abs(density - sum_by_band(eigenvalues, np.r_[low, high[-1]]) / node_count) <= 4 * errors + 1e-15).all()


@pytest.mark.parametrize("node_count", [50, 150])
def test_band_energy_of_zero_and_overflowing_signals(cli, estimated, node_count):
    np.save("x.npy", np.zeros(node_count))
    assert not cli.array(f"generate ring:n={node_count} | energy -s x.npy --by band").any()
    cli.graph(1e100 * random_graph(node_count, 1))
    np.save("x.npy", 1e140 * noise(node_count))
    cli.refuses("energy g.npy -L random-walk -s x.npy --by band", "1e308")
