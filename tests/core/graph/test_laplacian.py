from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close, dense_laplacian, graphs, kinds, laplacian, masses, noise, seeds
from scipy.sparse.csgraph import connected_components

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.graph.adjacency import EdgeRecords, build_adjacency
from gspcli.core.graph.components import component_labels
from gspcli.core.graph.generators import generate
from gspcli.core.graph.incidence import summed_differences
from gspcli.core.linalg.lmax import largest_eigenvalue, spectral_bound
from gspcli.core.spectral.energy import dirichlet_energy, node_energy
from gspcli.core.spectral.fourier import analyse, synthesise
from gspcli.model.read_options import EdgeRules


@given(graphs(signed=True), kinds)
def test_laplacian_matches_its_definition(W, kind):
    assert_close(laplacian(W, kind).matrix.toarray(), dense_laplacian(W, kind), 1e-14)


@given(graphs(signed=True), st.sampled_from(["combinatorial", "normalized"]), st.booleans())
def test_incidence_matrix_factors_the_laplacian(W, kind, loops):
    W = W + loops * np.diag(noise(len(W)))
    K = laplacian(W, kind).incidence
    assert_close((K @ K.T).toarray(), dense_laplacian(W, kind), 1e-14)


@given(graphs(signed=True), kinds)
def test_transform_keeps_the_norm_and_the_energy_and_is_undone(W, kind):
    L, x = laplacian(W, kind), noise(len(W), 2)
    basis = compute_spectrum(L, Wanted())
    coefficients = analyse(L, basis, x)
    assert_close((coefficients**2).sum(0), masses(W, kind) @ x**2)
    assert_close(basis.eigenvalues @ coefficients**2, dirichlet_energy(L, x))
    assert_close(node_energy(L, x).sum(0), masses(W, kind) @ (x * (dense_laplacian(W, kind) @ x)))
    assert_close(synthesise(L, basis, coefficients), x)


@given(graphs())
def test_components_are_scipys_compiled_or_not(monkeypatch, W):
    for threshold in (-1, np.inf):
        monkeypatch.setattr("gspcli.core.graph.components._COMPILE_ENTRIES", threshold)
        assert np.array_equal(component_labels(laplacian(W).adjacency), connected_components(W, directed=False)[1])


@given(graphs(signed=True), kinds)
def test_bound_is_never_below_the_spectrum(W, kind):
    matrix = laplacian(W, kind).symmetric
    assert spectral_bound(matrix) >= np.linalg.eigvalsh(matrix.toarray())[-1]


@pytest.mark.parametrize(("n", "slack"), [(100, 1e-13), (1500, 1e-10), (80_000, 1e-3)])
def test_lmax_of_a_path_is_never_low_and_close_above(n, slack):
    matrix = laplacian(generate(f"path:n={n}", 0).adjacency).symmetric
    truth = 4 * np.cos(np.pi / (2 * n)) ** 2
    assert truth * (1 - 1e-14) <= largest_eigenvalue(matrix, 5.0) <= truth * (1 + slack)


@given(seeds, st.sampled_from(["sum", "max"]), st.sampled_from(["max", "mean", "sum"]), st.booleans())
def test_records_merge_by_repeats_and_then_by_direction(seed, duplicates, symmetrize, undirected):
    def larger(a, b):
        return max(a, b, key=lambda value: (abs(value), value))

    random = np.random.default_rng(seed)
    (source, target), values = random.integers(0, 5, (2, 25)), random.integers(-3, 4, 25).astype(float)
    directed = np.zeros((5, 5))
    for u, v, w in zip(source, target, values):
        u, v = sorted((u, v)) if undirected else (u, v)
        directed[u, v] = (u != v) * (directed[u, v] + w if duplicates == "sum" else larger(directed[u, v], w))
    expected = np.vectorize(larger)(directed, directed.T)
    if symmetrize != "max" and not undirected:
        expected = (directed + directed.T) / (2 if symmetrize == "mean" else 1)
    rules = EdgeRules(duplicates=duplicates, symmetrize=symmetrize, negative="signed")
    W, _ = build_adjacency(EdgeRecords(5, source, target, values, undirected), rules)
    assert_close(W.toarray(), expected, 0)
    assert W.has_canonical_format and W.data.all()


@given(graphs(signed=True))
def test_compiled_mirror_gives_the_same_matrix(monkeypatch, W):
    monkeypatch.setattr("gspcli.core.graph.adjacency.COMPILE_ENTRIES", -1)
    W = W + np.diag(np.arange(len(W)) % 2)
    source, target = np.nonzero(np.triu(W))
    records = EdgeRecords(len(W), source, target, W[source, target])
    built, _ = build_adjacency(records, EdgeRules(self_loops="keep", negative="signed"))
    assert np.array_equal(built.toarray(), W) and built.has_canonical_format


def test_records_too_many_to_pack_with_their_keys_are_merged_alike():
    n, m = 2**24, 2**16
    source, values = np.arange(m) % 100, np.arange(m, dtype=float)
    W, counts = build_adjacency(EdgeRecords(n, source, n - 1 - source, values), EdgeRules())
    assert_close(W.data[:100], np.bincount(source, values), 0)
    assert counts == {"repeats_merged": m - 100, "one_way": 100}


@given(graphs(signed=True), kinds, st.booleans())
def test_compiled_laplacian_is_scipys_to_the_last_bit(W, kind, with_loops):
    W = W + with_loops * np.diag(np.arange(len(W)) % 3 - 1.0)
    expected = laplacian(W, kind).symmetric
    with mock.patch("gspcli.core.graph.laplacian.COMPILE_ENTRIES", 0):
        found = laplacian(W, kind).symmetric
    for part in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(found, part), getattr(expected, part))


@given(graphs(signed=True), st.sampled_from([1, 2]))
def test_compiled_sums_along_edges_are_the_dense_ones(W, power):
    W, x = W + np.diag(np.arange(len(W)) % 3 - 1.0), noise(len(W), 3)
    terms = abs(W)[..., None] * abs(x[:, None] - np.sign(W)[..., None] * x) ** power
    with mock.patch("gspcli.core.graph.incidence.COMPILE_ENTRIES", 0):
        assert_close(summed_differences(laplacian(W).adjacency, x, power), terms.sum((0, 1)) / 2)
