"""Magnetic Laplacians in the eigensolvers and the recurrence, and walks along arcs."""

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm
from scipy.sparse import csr_array

import gspcli
from gspcli.core.eigen.select_solver import SOLVERS
from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.graph.components import Components
from gspcli.core.graph.directed import magnetic_laplacian, transition
from gspcli.core.linalg import operator
from gspcli.core.linalg.walks import stationary_distribution

pytestmark = pytest.mark.filterwarnings("ignore:the matrix")


def random_arcs(n, degree=3, seed=0):
    random = np.random.default_rng(seed)
    linked = (random.random((n, n)) < degree / n) & ~np.eye(n, dtype=bool) | ring(n).astype(bool)
    return linked * random.uniform(0.5, 2, (n, n))


def layered_arcs(n):
    """Every arc goes up one level, so the phases around each cycle cancel at any charge."""
    levels = np.arange(n) % 5
    return (random_arcs(n, 40) + np.eye(n, k=1)) * (levels[None] == levels[:, None] + 1)


def ring(n):
    return np.roll(np.eye(n), 1, 1)


def pagerank_matrix(W, alpha):
    sums = W.sum(1, keepdims=True)
    visits = np.linalg.inv(np.eye(len(W)) - (1 - alpha) * (W / np.where(sums > 0, sums, 1)).T)
    return visits / visits.sum(0)


@pytest.fixture(params=["SciPy", "compiled"])
def both_paths(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(operator, "_COMPILE_WORK", 0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("arcs", [random_arcs, layered_arcs])
def test_every_solver_gives_the_same_complex_pairs(solver, arcs, both_paths):
    L = magnetic_laplacian(csr_array(arcs(200)), 0.1, normalized=arcs is layered_arcs)
    found, (values, vectors) = compute_spectrum(L, Wanted(5, solver=solver)), np.linalg.eigh(L.matrix.toarray())
    leaders = (abs(vectors) >= 0.999 * abs(vectors).max(0)).argmax(0)
    assert abs(found.eigenvalues - values[:5]).max() < 1e-12
    assert abs(found.eigenvectors - (vectors / np.sign(vectors[leaders, range(200)]))[:, :5]).max() < 1e-6
    assert (found.eigenvalues[0] == 0) == (arcs is layered_arcs)


@pytest.mark.parametrize("charge", [0.25, 0.1, 0.12341, 1 / 2000])
def test_the_spectrum_of_a_directed_ring_with_its_repeats_and_null_space(charge):
    graph, values = (
        gspcli.Graph(csr_array(ring(1000)), directed=True),
        1 - np.cos(2 * np.pi * (np.arange(1000) / 1000 + charge)),
    )
    count = 6 if charge == 1 / 2000 else 5
    found = gspcli.spectrum(graph, count, "magnetic", charge=charge)
    assert abs(found.eigenvalues - np.sort(values)[:count]).max() < 1e-13
    assert (found.eigenvalues[0] == 0) == (charge in (0.25, 0.1))
    assert abs(found.eigenvectors.conj().T @ found.eigenvectors - np.eye(count)).max() < 1e-10


def test_charge_zero_gives_the_laplacian_of_the_mean():
    W = random_arcs(30)
    L = gspcli.laplacian(gspcli.Graph(W, directed=True), "magnetic-normalized", charge=0)
    assert abs(L - gspcli.laplacian(gspcli.Graph((W + W.T) / 2), "normalized")).max() < 1e-15


@pytest.mark.parametrize("method", [None, "exact", "chebyshev"])
def test_a_magnetic_filter_and_its_adjoint(method, both_paths):
    graph, x = (
        gspcli.Graph(random_arcs(320), directed=True),
        np.random.default_rng(0).normal(size=(320, 22)).view(complex),
    )
    H = gspcli.operator(graph, "heat", "magnetic", method=method)
    expected = expm(-gspcli.laplacian(graph, "magnetic").toarray()) @ x
    assert max(abs(H @ x - expected).max(), abs(H.H @ x - expected).max()) < 1e-7


def test_a_large_null_part_of_a_complex_signal_costs_no_digits():
    graph, x = gspcli.Graph(layered_arcs(100), directed=True), np.random.default_rng(0).normal(size=100)
    null = 1e8 * gspcli.spectrum(graph, 1, "magnetic", charge=0.1).eigenvectors[:, 0]
    plain, moved = (gspcli.filter(graph, y, "heat", "magnetic", charge=0.1, method="chebyshev") for y in (x, x + null))
    assert abs(moved - null - plain).max() < 1e-7


@pytest.mark.parametrize("alpha", [1, 0.15, 1e-4])
@pytest.mark.parametrize("W", [random_arcs(80), random_arcs(80) * (np.arange(80) % 9 > 0)[:, None], ring(80)])
def test_pagerank_keeps_its_bound_in_the_one_norm(W, alpha, both_paths):
    H, M = gspcli.operator(gspcli.Graph(W, directed=True), f"ppr:alpha={alpha}", tol=1e-6), pagerank_matrix(W, alpha)
    x = np.random.default_rng(0).normal(size=80)
    assert abs(H @ np.eye(80) - M).sum(0).max() <= 1e-6
    assert abs(H @ x - M @ x).sum() <= 1e-6 * abs(x).sum()
    assert abs(H.T @ x - M.T @ x).max() <= 1e-6 * abs(x).max()


def test_chungs_laplacian_is_right_on_each_component():
    W = np.zeros((52, 52))
    W[:30, :30], W[30:51, 30:51] = random_arcs(30), ring(21)
    L = gspcli.laplacian(gspcli.Graph(W, directed=True), "chung").toarray()
    assert abs(L[:30, :30] - nx.directed_laplacian_matrix(nx.DiGraph(W[:30, :30]), walk_type="random")).max() < 1e-10
    assert abs(L[30:51, 30:51] - np.eye(21) + (ring(21) + ring(21).T) / 2).max() < 1e-14  # a periodic walk
    assert not L[51].any()


def test_the_stationary_distribution_is_right_at_rarely_visited_nodes():
    W = csr_array(np.eye(200, k=1) + 2 * np.eye(200, k=-1))
    expected = W.sum(1) * 0.5 ** np.arange(200)  # by detailed balance
    found = stationary_distribution(transition(W), Components.of(W))
    assert abs(found * expected.sum() / expected - 1).max() < 1e-10
