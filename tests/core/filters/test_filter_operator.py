"""A planned filter is a linear operator, right at every node and blind to offsets, whatever its method."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import assert_close, dense_laplacian, filter_matrix, laplacian, noise, random_graph
from scipy.linalg import block_diag, expm

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.estimate.least_squares import fit_chebyshev
from gspcli.core.filters import krylov
from gspcli.core.filters.kernels import build_kernel, build_kernels
from gspcli.core.filters.method import Job
from gspcli.core.filters.plan import Accuracy, plan
from gspcli.core.graph.generators import generate
from gspcli.core.graph.laplacian import KINDS
from gspcli.core.spectral.band_energy import compute_band_energy
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.density import compute_heat_trace
from gspcli.core.spectral.energy import dirichlet_energy
from gspcli.core.spectral.fourier import analyse, synthesise
from gspcli.core.spectral.moments import Moments
from gspcli.errors import UsageError

METHODS = [None, "exact", "chebyshev"]


def planned(W, text, kind="combinatorial", **accuracy):
    cache = SpectrumCache(laplacian(W, kind))
    return plan(cache, build_kernel(text, cache.lmax), Accuracy(**accuracy))


def with_light_nodes(shape):
    """Return a graph with far leaves, a far pair, or a chain of ever lighter nodes."""
    edges = {
        "leaf": [(3, 40, 1e-90), (4, 40, 3e-91)],
        "leaves": [(3, 40, 1e-90), (9, 41, 1e-30), (9, 42, 1e-150), (5, 43, 1e-13)],
        "pair": [(3, 40, 1e-42), (40, 41, 1e-40)],
        "chain": [(39 + k, 40 + k, 1e-3 ** (k + 1)) for k in range(4)],
    }[shape]
    W = np.pad(random_graph(40, seed=2), (0, max(edge[1] for edge in edges) - 39))
    for u, v, weight in edges:
        W[u, v] = W[v, u] = weight
    return W


def pieces():
    """Return a graph with a plain, a balanced and a frustrated component and an isolated node, and its null signs."""
    signs = np.sign(noise(20))
    parts = random_graph(30, 1), random_graph(20, 2) * np.outer(signs, signs), np.eye(3) - 1, [[0]]
    return block_diag(*parts), np.r_[np.ones(30), -0.3 * signs, np.zeros(3), 2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["heat", "ppr", "gcn:hops=2", "poly:1,2,3", "meyer:n=3"])
def test_adjoint_is_the_transpose(text, kind, method):
    W = pieces()[0]
    operator, n = planned(W, text, kind, method=method), len(W)
    matrices = np.hsplit(operator.apply(np.eye(n)), operator.kernels)
    y = noise(n, 2 * operator.kernels) + 100
    shares = np.hsplit(y, operator.kernels)
    assert_close(operator.adjoint(y), sum(matrix.T @ share for matrix, share in zip(matrices, shares)))
    assert_close(operator.combine(y), sum(matrix @ share for matrix, share in zip(matrices, shares)))


@pytest.mark.parametrize("function", [lambda x: np.exp(-x), lambda x: math.exp(-x)])
def test_kernel_may_be_any_function(function):
    W, x = random_graph(30, 1), noise(30, 2)
    operator = plan(SpectrumCache(laplacian(W)), function, Accuracy(method="chebyshev"))
    assert_close(operator.apply(x), filter_matrix(W, lambda values: np.exp(-values)) @ x, 1e-7)


def test_share_of_energy_is_no_fixed_operator_and_a_misspelt_kind_no_laplacian():
    with pytest.raises(UsageError, match="modes=K"):
        planned(random_graph(5, 1), "lowpass:energy=50%")
    with pytest.raises(UsageError, match="Did you mean 'normalized'"):
        laplacian(random_graph(5, 1), "normalised")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["leaf", "leaves", "pair", "chain"])
def test_walk_filters_are_right_at_nodes_of_tiny_degree(shape, method):
    W = with_light_nodes(shape)
    L, x, identity = dense_laplacian(W, "random-walk"), noise(len(W), 2), np.eye(len(W))
    matrices = {
        "heat:t=3": expm(-3 * L),
        "tikhonov:alpha=4": np.linalg.inv(identity + 4 * L),
        "expr:exp(-x^2)": expm(-L @ L),
        "poly:0,1,1": L + L @ L,
        "ppr": 0.15 * np.linalg.inv(0.15 * identity + 0.85 * L.T),
    }
    for text, matrix in matrices.items():
        operator = planned(W, text, "random-walk", method=method)
        assert_close(operator.apply(x), matrix @ x, 2e-8)
        assert_close(operator.adjoint(x), matrix.T @ x, 2e-8)


@pytest.mark.parametrize("shape", ["leaf", "leaves", "pair", "chain"])
def test_transform_and_ideal_filters_are_right_at_nodes_of_tiny_degree(shape):
    W = with_light_nodes(shape)
    L, x = laplacian(W, "random-walk"), noise(len(W), 2)
    basis = compute_spectrum(L, Wanted())
    assert_close(synthesise(L, basis, analyse(L, basis, x)), x, 1e-8)
    # The projector on the frequencies below 0.7, from Newton's iteration for the sign of a matrix.
    sign = dense_laplacian(W, "random-walk") - 0.7 * np.eye(len(W))
    for _ in range(40):
        sign = (sign + np.linalg.inv(sign)) / 2
    low = (np.eye(len(W)) - sign) / 2
    assert_close(planned(W, "lowpass:cutoff=0.7,width=0", "random-walk").apply(x), low @ x, 1e-7)
    assert_close(planned(W, "lowpass:cutoff=0.7,width=0", "random-walk").adjoint(x), low.T @ x, 1e-7)
    assert_close(planned(W, "highpass:cutoff=0.7,width=0", "random-walk").apply(x), x - low @ x, 1e-7)


def test_normalized_energy_is_finite_beside_the_smallest_weight():
    W = np.array([[0, 1, 0], [1, 0, 1e-320], [0, 1e-320, 0]])
    assert_close(dirichlet_energy(laplacian(W, "normalized"), np.array([[1.0], [2], [3]])), [10], 1e-3)


def test_pagerank_keeps_its_mass_at_isolated_nodes_too():
    W = abs(pieces()[0])
    for method in METHODS:
        assert_close(planned(W, "ppr", method=method).apply(np.eye(len(W))).sum(0), np.ones(len(W)), 1e-13)


@pytest.mark.parametrize("accuracy", [{"method": "exact"}, {"method": "chebyshev"}, {"order": 4}])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("text", "gain"), [("heat:t=5", 1), ("expr:x/(1+x)", 0), ("poly:0,1,1,1", 0)])
def test_offset_on_each_component_only_meets_the_gain_at_zero(text, gain, kind, accuracy):
    W, signs = pieces()
    offset = 1e9 * signs[:, None] * (laplacian(W).root_degrees if kind == "normalized" else 1)
    operator, x = planned(W, text, kind, **accuracy), noise(len(W), 2)
    assert_close(operator.apply(x + offset) - gain * offset, operator.apply(x), 5e-6)


def test_single_precision_keeps_the_variation_on_an_offset():
    W, x = random_graph(50, 1), noise(50, 1)
    operator = planned(W, "expr:x/(1+x)", method="chebyshev", dtype="float32")
    assert_close(operator.apply(x + 1e9), filter_matrix(W, lambda values: values / (1 + values)) @ x, 1e-3)


def test_series_leaves_exact_zeros_beyond_its_order():
    operator = planned(generate("path:n=400", 0).adjacency, "heat")
    assert not operator.apply(np.eye(400, 1))[operator.order + 1 :].any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [50, 5000])
def test_offset_stays_in_the_lowest_band(n, kind):
    cache, x = SpectrumCache(laplacian(generate(f"path:n={n}", 0).adjacency, kind)), noise(n, 1)
    offset = 1e7 * cache.null_space.right[:, None]
    plain, far = (compute_band_energy(cache, signal, 4).energies for signal in (x, x + offset))
    assert_close(far[1:], plain[1:], 1e-6)
    assert_close(far.sum(), (cache.laplacian.to_symmetric(x + offset) ** 2).sum())


@pytest.mark.parametrize("ridge", [0, 1e-9])
def test_fit_sees_past_an_offset(ridge):
    W, x, theta = random_graph(200, 1), noise(200, 2), np.array([0.5, -0.4, 0.3, 0.2, -0.1, 0.05, 0.1])
    cache = SpectrumCache(laplacian(W))
    y = filter_matrix(W, lambda values: np.polynomial.chebyshev.chebval(2 * values / cache.lmax() - 1, theta)) @ x
    gain = theta @ (-1.0) ** np.arange(7)
    found = fit_chebyshev(cache, cache.lmax(), x + 1e10, y + gain * 1e10, 6, ridge, np.arange(200) < 40)
    assert found.rank == 7
    assert_close(found.coefficients, theta, 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["exact", "exact+moments"])
def test_heat_trace_runs_from_the_nodes_to_the_balanced_components(kind, method, monkeypatch):
    if method != "exact":
        monkeypatch.setattr("gspcli.core.spectral.component_split.EXACT_SECONDS", 0)
        monkeypatch.setattr("gspcli.core.spectral.component_split._ALWAYS_EXACT_NODES", 1)
    W = pieces()[0]
    trace = compute_heat_trace(SpectrumCache(laplacian(W, kind)), np.array([0, 3e3]), 4, 0)
    assert trace.method == method
    assert_close(trace.values, [len(W), 3], 1e-5)


def power_law(n):
    """Return the W in which each node picks three others, with chances that fall as rank^-0.9."""
    chances = np.arange(1.0, n + 1) ** -0.9
    picked = np.random.default_rng(0).choice(n, 3 * n, p=chances / chances.sum())
    W = sp.csr_array((np.ones(3 * n), (np.arange(3 * n) // 3, picked)), shape=(n, n))
    return sp.triu(W + W.T, 1).sign() + sp.tril(W + W.T, -1).sign()


def test_lanczos_keeps_its_bound_on_a_graph_with_hubs():
    W, x = power_law(1200).toarray(), noise(1200, 4) * [1, 0, 0, 1e200] + [0, 0, 7, 0]
    cache = SpectrumCache(laplacian(W))
    (bank,) = build_kernels(["lowpass:cutoff=1.5", "heat:t=3"], cache.lmax)
    operator = krylov.resolvent_lanczos(Job(cache, bank, Accuracy(), 4), np.inf).build()
    values, U = np.linalg.eigh(dense_laplacian(W))
    low, heat = (U @ (gains[:, None] * (U.T @ x)) for gains in bank.response(abs(values)))
    sizes = np.tile([1, 1, 1, 1e200], 2)
    assert np.linalg.norm((operator.apply(x) - np.hstack([low, heat])) / sizes, axis=0).max() <= 1e-8 * 1200**0.5
    assert_close(operator.adjoint(x)[:, 0], low[:, 0] + heat[:, 2], 1e-8)


def test_hubs_send_a_sharp_kernel_to_lanczos():
    assert planned(power_law(100_000), "lowpass:cutoff=1").method == "lanczos"


def test_moments_in_single_precision_match_those_in_double():
    n = 300_000
    matrix = laplacian(generate(f"ring:n={n}", 0).adjacency).symmetric
    probes = np.random.default_rng(0).integers(0, 2, (n, 2), np.int8) * 2.0 - 1
    single, double = Moments.of_probes(matrix, 4.0, 2, 40), Moments.of_blocks(matrix, 4.0, [probes], 2, 40)
    assert_close(single.values, double.values, 1e-5)
