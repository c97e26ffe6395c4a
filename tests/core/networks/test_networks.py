from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from oracles import random_graph
from scipy.sparse import block_diag, csr_array, random_array

from gspcli.core.networks import layers
from gspcli.core.networks.architecture import Architecture, Schedule
from gspcli.core.networks.bases import LaplacianChoice, layer_bases, pooling_clusters
from gspcli.core.networks.models import initial_arrays, network_class
from gspcli.core.networks.objectives import Classification, Regression
from gspcli.core.networks.products import PolynomialBasis, product
from gspcli.core.networks.scaling import Scaling, choose_storage
from gspcli.core.networks.splits import TEST, TRAIN, UNUSED, VALIDATION
from gspcli.core.networks.targets import Targets, make_targets
from gspcli.core.networks.training import Adam, Problem

N = 24
W = csr_array(random_graph(N, seed=1))
rng = np.random.default_rng


def network(text, features, signals=False, residual=False, kind="normalized", dropout=0.0):
    """A network of 3 outputs in float64, with no array at a special value."""
    architecture = Architecture.parse(text, signals, residual)
    clusters = pooling_clusters(architecture, W, 0)
    bases = [
        PolynomialBasis.of(basis.matrix, basis.chebyshev, False, float) if isinstance(basis, PolynomialBasis) else basis
        for basis in layer_bases(architecture, W, LaplacianChoice(kind), clusters)
    ]
    random = rng(2)
    start = initial_arrays(architecture, architecture.shapes(features.shape[1], 3, clusters), random)
    arrays = {group: [array + random.normal(0, 0.2, array.shape) for array in start[group]] for group in start}
    if isinstance(features, np.ndarray):
        features.flags.writeable = False
    return network_class(architecture)(architecture, arrays, bases, clusters, features, dropout)


def assert_gradients(net, objective, targets):
    examples, random = np.arange(0, 2 * len(targets), 2), rng(3)

    def loss():
        return objective.compute_loss(net.forward(examples, rng(4)), targets)

    net.backward(loss()[1])
    for parameter in (parameter for group in net.parameters.values() for parameter in group):
        step = 1e-6 * random.normal(size=parameter.value.shape)
        parameter.value += step
        above = loss()[0]
        parameter.value -= 2 * step
        below = loss()[0]
        parameter.value += step
        assert (above - below) / 2 == pytest.approx((parameter.gradient * step).sum(), rel=1e-5)
        assert abs(parameter.gradient).max() > 0


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("gcn:hidden=5:7", {}),
        ("gcn:hidden=6:6", {"residual": True}),
        ("chebnet:hidden=7:5,order=3", {}),
        ("chebnet:hidden=6:6,order=4", {"kind": "random-walk", "residual": True}),
        ("chebnet:hidden=5,order=0", {"kind": "combinatorial"}),
        ("spectral:hidden=5,modes=9", {}),
        ("spectral:hidden=5,modes=40", {"kind": "random-walk"}),
        ("sgc", {}),
        ("appnp:hidden=5,hops=3", {}),
        ("gpr:hidden=5,hops=3", {}),
    ],
)
def test_gradients_on_nodes_match_finite_differences(text, settings, sparse):
    features = random_array((N, 6), density=0.5, format="csr", rng=0) if sparse else rng(0).normal(size=(N, 6))
    net = network(text, features, dropout=0.3, **settings)
    assert_gradients(net, Classification(np.arange(3)), np.arange(10) % 3)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("text", ["chebnet:order=3,pool=4", "gcn:pool=2", "spectral:modes=8,pool=1"])
def test_gradients_on_whole_signals_match_finite_differences(text, residual):
    net = network(f"{text},hidden=7:7,dense=15", rng(0).normal(size=(4, N)), True, residual, dropout=0.3)
    assert_gradients(net, Classification(np.arange(3)), np.arange(2))


def test_the_gradient_of_the_squared_error_matches_finite_differences():
    objective, (outputs, step), targets = Regression(5.0, 2.0), rng(0).normal(size=(2, 8, 1)), np.arange(8.0)
    change = objective.compute_loss(outputs + step, targets)[0] - objective.compute_loss(outputs - step, targets)[0]
    assert change / 2 == pytest.approx((objective.compute_loss(outputs, targets)[1] * step).sum())


@pytest.mark.parametrize("text", ["gcn", "chebnet:order=3", "spectral:modes=24", "sgc:hops=3", "appnp", "gpr"])
def test_models_are_their_formulas(text):
    X, dense = rng(0).normal(size=(N, 6)), W.toarray()
    net = network(text, X)
    name, values = net.architecture.name, {key: [p.value for p in group] for key, group in net.parameters.items()}
    A = (dense + np.eye(N)) / np.sqrt(np.outer(dense.sum(1) + 1, dense.sum(1) + 1))
    frequencies, U = np.linalg.eigh(np.eye(N) - dense / np.sqrt(np.outer(dense.sum(1), dense.sum(1))))
    T = [U * np.polynomial.Chebyshev.basis(k)(frequencies - 1) @ U.T for k in range(4)]
    H = X
    for index, (weights, bias) in enumerate(zip(values["weights"], values["biases"])):
        H = np.maximum(H, 0) if index else H
        if name == "spectral":
            H = U @ (values["gains"][index] * (U.T @ H @ weights)) + bias
        else:
            terms = {"gcn": [A], "chebnet": T, "sgc": [A @ A @ A]}.get(name, [np.eye(N)])
            H = np.hstack([term @ H for term in terms]) @ weights + bias
    start = H
    for _ in range(10 * (name == "appnp")):
        H = 0.9 * A @ H + 0.1 * start
    if name == "gpr":
        H = sum(theta * np.linalg.matrix_power(A, k) @ H for k, theta in enumerate(values["coefficients"][0]))
    np.testing.assert_allclose(net.forward(np.arange(N)), H, atol=1e-5 * abs(H).max())


@pytest.mark.parametrize("width", [1, 7, 200])
def test_the_sparse_product_takes_any_shape(width):
    M = random_array((3000, 50), density=0.1, format="csr", rng=0, dtype=np.float32)
    x, first, second = (rng(seed).random((rows, width), np.float32) for seed, rows in enumerate((50, 3000, 3000)))
    expected = 2 * (M @ x) + 3 * first + 4 * second
    np.testing.assert_allclose(product(M, x, 2.0, [(3.0, first), (4.0, second)]), expected, rtol=1e-5)


def test_dropout_is_independent_between_values_and_between_draws():
    dropout, random = layers.Dropout(0.3), rng(0)
    one, other = (dropout.forward(np.ones((40_000, 16), np.float32), random) for _ in range(2))
    assert np.unique(one) == pytest.approx([0, 1 / 0.7])
    assert abs(one.mean(axis=0) - 1).max() < 0.02
    assert abs(np.corrcoef(np.hstack([one, np.roll(one, 1, 0), other]).T) - np.eye(48)).max() < 0.025


def test_pooling_takes_each_clusters_maximum():
    clusters, x = np.array([1, 0, 1, 2, 1, 0]), rng(0).normal(size=(6, 3, 2))
    expected = [x[clusters == cluster].max(axis=0) for cluster in range(3)]
    assert np.array_equal(layers.MaxPool(clusters).forward(x, None), expected)


@pytest.mark.parametrize("kind", ["combinatorial", "random-walk"])
def test_components_share_one_spectral_gain(kind):
    pieces = csr_array(block_diag([W, [[0, 2], [2, 0]], [[0]]]))
    (basis,) = layer_bases(Architecture.parse("spectral:modes=25"), pieces, LaplacianChoice(kind), [])
    x = rng(0).normal(size=(N + 3, 2))
    assert np.count_nonzero(basis.frequencies) == 24
    np.testing.assert_allclose(
        layers.SpectralGains(basis, layers.Parameter(np.ones((25, 2)))).forward(x, None), x, atol=1e-5
    )


def test_adam_is_its_formula():
    net = network("sgc", rng(0).normal(size=(N, 6)))
    (weights,), (bias,) = net.parameters.values()
    optimizer, expected, mean, square = Adam(net, Schedule(1, 0.1, 0, 0.5)), weights.value.copy(), 0, 0
    for step in (1, 2, 3):
        weights.gradient, bias.gradient = rng(step).normal(size=(6, 3)), np.zeros(3)
        slope, before = weights.gradient + 0.5 * expected, bias.value.copy()
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        expected -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        optimizer.step()
        np.testing.assert_allclose(weights.value, expected)
        assert np.array_equal(bias.value, before)


@pytest.mark.parametrize("text", ["gcn:hidden=4:4", "chebnet", "appnp:hops=3"])
def test_nodes_out_of_reach_are_left_out_and_change_nothing(text):
    path = csr_array(np.eye(60, k=1) + np.eye(60, k=-1))
    architecture, parts = Architecture.parse(text), np.where(np.isin(np.arange(60), (20, 22)), TRAIN, UNUSED)
    X = rng(0).normal(size=(60, 4))
    targets = Targets(Classification(np.arange(4)), np.zeros(60, int), parts)
    bases = layer_bases(architecture, path, LaplacianChoice(), [])
    whole = Problem(architecture, bases, [], Scaling.fit(X, "none").apply(X), targets)
    arrays, part = initial_arrays(architecture, architecture.shapes(4, 4), rng(1)), whole.reduced(VALIDATION)
    assert len(part.features) == 3 + 2 * architecture.reach
    np.testing.assert_allclose(
        *(each.network(arrays).forward(each.targets.get_members(TRAIN)) for each in (part, whole)), 1e-5
    )


def test_scaling_keeps_sparse_features_sparse_and_the_digits_of_offset_ones():
    X = random_array((400, 30), density=0.05, rng=0).toarray()
    sparse = choose_storage(X)
    sums = Scaling.fit(sparse, "rows").apply(sparse).sum(axis=1)
    np.testing.assert_allclose(sums, X.any(axis=1), atol=1e-6)
    X[:, 0], X[:, 1] = -1e3 + 1e-6 * rng(0).normal(size=400), 0.1
    scaling = Scaling.fit(sparse := choose_storage(X), None)
    assert scaling.apply(sparse).nnz <= sparse.nnz
    for scaled in (scaling.apply(sparse).toarray(), scaling.apply(X), Scaling.fit(X, None).apply(X)):
        np.testing.assert_allclose(np.delete(scaled, 1, 1).std(axis=0), 1, rtol=1e-4)
        assert abs(scaled[:, 1]).max() < 1e-6
    assert replace(scaling, rule="rows").apply(np.zeros((2, 30)) + scaling.center).max() == 0


def test_a_drawn_split_keeps_its_shares_in_each_class():
    labels = pa.array(["b"] * 50 + ["a"] * 10 + ["lone", None, ""])
    targets = make_targets(labels, "kind", (0.6, 0.2, 0.2), None, 0)
    assert targets.objective.classes.to_pylist() == ["a", "b", "lone"]
    counts = [np.bincount(targets.values[targets.get_members(part)], minlength=3) for part in (TRAIN, VALIDATION, TEST)]
    assert np.array_equal(counts, [[6, 30, 1], [2, 10, 0], [2, 10, 0]])
    assert list(targets.parts[-2:]) == [UNUSED, UNUSED]


def test_a_class_that_only_the_test_set_has_gets_no_output():
    targets = make_targets(np.array([10, 9, 9, 3.0]), "kind", np.array([TRAIN, TRAIN, TEST, TEST]), None, 0)
    assert (list(targets.objective.classes), list(targets.values)) == ([9, 10], [1, 0, 0, -1])
