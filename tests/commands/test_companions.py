import json

import h5py
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.chebyshev import chebval
from oracles import assert_close, dense_laplacian, eigenpairs, filter_matrix, graphs, kinds, noise, random_graph
from scipy.spatial.distance import cdist

from gspcli.core.graph.generators import generate
from gspcli.core.graph.laplacian import KINDS


@given(graphs(signed=True), kinds)
def test_divergence_of_the_gradient_is_the_laplacian(cli, W, kind):
    cli.graph(W)
    np.save("x.npy", x := noise(len(W), 2))
    given = f"g.npy --negative signed -L {kind} -s x.npy"
    assert_close(cli.array(f"gradient {given} | divergence"), dense_laplacian(W, kind) @ x)
    assert_close((cli.array(f"gradient {given}") ** 2).sum(0), cli.array(f"energy {given}"))


def test_flow_in_a_table_may_run_either_way_in_any_order(cli):
    cli.write("g.txt", "a b 4\nb c 1\n")
    cli.write("f.csv", "source,target,flow\nc,b,5\na,b,1\n")
    assert cli.column("divergence g.txt -s f.csv", "flow") == [2, -7, 5]
    cli.write("f.csv", "source,target,flow\na,c,5\n")
    cli.refuses("divergence g.txt -s f.csv -o y.npy", "line 2", "no such edge")


@given(graphs(), st.integers(1, 4), st.sampled_from(["max", "mean"]))
def test_pooling_pairs_of_the_permuted_signal_is_the_pooled_signal(cli, W, levels, pool):
    cli.graph(W)
    np.save("x.npy", x := noise(len(W)))
    line = f"coarsen g.npy --levels {levels} --seed 3"
    order, parents = cli.array(f"{line} --permutation"), cli.array(f"{line} --parents")
    pooled = np.ma.masked_where(order < 0, x[order])
    for _ in range(levels):
        pooled = getattr(pooled.reshape(-1, 2), pool)(axis=1)
    assert_close(cli.array(f"{line} -s x.npy --pool {pool}"), pooled.filled(np.nan))
    assert sorted(order[order >= 0]) == list(range(len(W)))
    assert np.array_equal(parents[order[order >= 0], -1], np.flatnonzero(order >= 0) >> levels)
    P = np.eye(len(pooled))[parents[:, -1]]
    assert_close(cli.array(line), (P.T @ W @ P) * (1 - np.eye(len(pooled))))


def test_matching_takes_the_best_normalized_cut_and_compiles_to_the_same(cli, monkeypatch):
    cli.write("g.txt", "a b 9\nb c 1\nc d 9\nd a 1\n")
    a, b, c, d = cli.array("coarsen g.txt --parents")[:, 0]
    assert a == b != c == d
    plain = cli.array("generate sensor:n=500 | coarsen --levels 3 --parents")
    monkeypatch.setattr("gspcli.core.graph.coarsening._COMPILE_ENTRIES", 0)
    assert np.array_equal(cli.array("generate sensor:n=500 | coarsen --levels 3 --parents"), plain)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("room", [2**28, 1])
def test_fit_recovers_planted_coefficients_and_its_kernel_applies_them(cli, W, X, kind, room, monkeypatch):
    monkeypatch.setattr("gspcli.core.estimate.least_squares._FEATURE_BYTES", room)
    theta, top = noise(6), eigenpairs(W, kind)[0][-1]
    np.save("y.npy", Y := filter_matrix(W, lambda x: chebval(2 * x / top - 1, theta), kind) @ X)
    assert_close(cli.array(f"fit g.npy -L {kind} -s x.npy --observed y.npy --order 5"), theta, 1e-11)
    assert_close(cli.array(cli.err.split("apply it with: ")[1].strip() + " g.npy -s x.npy"), Y)


def test_ridge_matches_its_normal_equations_and_noise_is_not_learned(cli, W, X):
    np.save("y.npy", Y := noise(40, 3, seed=9))
    T = cli.array("filter g.npy -s x.npy -g chebyshev-basis:order=9").reshape(40, 10, 3).swapaxes(0, 1).reshape(10, -1)
    line = "fit g.npy -s x.npy --observed y.npy --order 9"
    assert_close(cli.array(f"{line} --ridge 7"), np.linalg.solve(T @ T.T + 7 * np.eye(10), T @ Y.ravel()))
    cli(f"{line} -o b.h5")
    with h5py.File("b.h5") as file:
        facts = json.loads(file["history"][-1])
    assert 0.9 < facts["error"] < facts["held_out_error"]


def test_pipes_of_layers_match_gcn_and_chebnet(cli, W, X):
    arrays = {"w1": noise(3, 5), "b": noise(5), "w2": noise(5, 2, seed=1), "theta": noise(3, 3, 4)}
    for name, array in arrays.items():
        np.save(name, array)
    A = (W + np.eye(40)) / np.sqrt(np.outer(W.sum(1) + 1, W.sum(1) + 1))
    scores = np.exp(A @ np.maximum(A @ X @ arrays["w1"] + arrays["b"], 0) @ arrays["w2"])
    first = "filter g.npy -s x.npy -g gcn --mix w1.npy --bias b.npy --activation relu"
    assert_close(
        cli.array(f"{first} | filter -g gcn --mix w2.npy --activation softmax"), scores / scores.sum(1)[:, None]
    )
    L = dense_laplacian(W, "normalized") - np.eye(40)
    expected = np.tanh(sum(T @ X @ theta for T, theta in zip([np.eye(40), L, 2 * L @ L - np.eye(40)], arrays["theta"])))
    line = "filter g.npy -L normalized --lmax 2 -s x.npy -g chebyshev-basis:order=2 --mix theta.npy --activation tanh"
    assert_close(cli.array(line), expected)
    cli.refuses("filter g.npy -s x.npy -g gcn --mix w2.npy -o y.npy", "5 × 2", "3 columns")


def great_circle(a, b):
    (p, q), (r, s) = np.radians(a), np.radians(b)
    return (
        2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((p - r) / 2) ** 2 + np.cos(p) * np.cos(r) * np.sin((q - s) / 2) ** 2))
    )


@pytest.mark.parametrize(
    ("metric", "dimensions"), [("euclidean", 3), ("euclidean", 40), ("cosine", 5), ("haversine", 2)]
)
def test_knn_matches_brute_force(cli, metric, dimensions):
    np.save("p.npy", points := 20 * noise(70, dimensions))
    distances = cdist(points, points, great_circle if metric == "haversine" else metric)
    linked = distances.argsort(1).argsort(1) <= 4
    linked = (linked | linked.T) & ~np.eye(70, dtype=bool)
    expected = linked * np.exp(-((distances / distances[linked].mean()) ** 2))
    assert_close(cli.array(f"knn p.npy -k 4 --metric {metric}"), expected)


def test_knn_takes_ids_and_attributes_and_coincident_points(cli):
    cli.write("p.csv", "town,x,y,rain\nAsh,0,0,1\nElm,0,0,2\nOak,0,0,3\nYew,0,0,4\n")
    assert cli.column("knn p.csv -k 1 | filter -a rain -g poly:1", "node") == ["Ash", "Elm", "Oak", "Yew"]
    assert cli.rows("knn p.csv -k 1 | info")["isolated"] == 0
    cli.refuses("knn p.csv -k 4 -o g.h5", "4 points")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("same_gaps", [False, True])
def test_interpolation_keeps_known_values_and_is_harmonic_between(cli, W, X, kind, same_gaps):
    gaps = np.broadcast_to(noise(40, 1 if same_gaps else 3, seed=4) > 0, X.shape)
    np.save("x.npy", np.where(gaps, np.nan, X))
    Y = cli.array(f"interpolate g.npy -L {kind} -s x.npy")
    assert np.array_equal(Y[~gaps], X[~gaps])
    assert abs((dense_laplacian(W, kind) @ Y)[gaps]).max() < 1e-12


def test_interpolation_on_an_expander_goes_by_conjugate_gradients(cli):
    graph, x = "community:n=20000,k=2", np.where(noise(20_000, seed=1) > -1, np.nan, noise(20_000))
    np.save("x.npy", x)
    y, W = cli.array(f"generate {graph} | interpolate -s x.npy --fill 0"), generate(graph, 0).adjacency
    assert abs((W.sum(1) * y - W @ y)[np.isnan(x)]).max() < 1e-10


def test_link_too_faint_to_carry_a_value_is_no_anchor(cli):
    cli.write("g.txt", "a b 1\nb c 1e-18\nc d 1\nb e 1e-18\n")
    cli.write("s.csv", "node,v\na,5\n")
    cli.refuses("interpolate g.txt -s s.csv -o y.npy", "c, d")
    assert_close(cli.array("interpolate g.txt -s s.csv --fill 0"), [5, 5, 0, 0, 5])


def test_component_with_nothing_known_needs_fill(cli):
    cli.write("g.txt", "a b\nb c\nx y\n")
    cli.write("s.csv", "node,v\na,1\nc,3\nx,\n")
    cli.refuses("interpolate g.txt -s s.csv -o y.npy", "x, y", "--fill")
    assert cli.column("interpolate g.txt -s s.csv --fill 9", "v") == [1, 2, 3, 9, 9]


@pytest.mark.parametrize(
    "W",
    [random_graph(600, 1), random_graph(600, 2, 1.5, False, orders=0), generate("star:n=99", 0).adjacency.toarray()],
)
@pytest.mark.parametrize("kind", ["combinatorial", "normalized"])
def test_density_and_heat_trace_are_within_their_stated_errors(cli, W, kind):
    cli.graph(W)
    values = eigenpairs(W, kind)[0]
    low, high, share, error = cli.array(f"density g.npy -L {kind} --bins 10").T
    exact = np.histogram(np.clip(values + 1e-10, 0, high[-1]), np.r_[low, high[-1]])[0] / len(W)
    assert (abs(share - exact) <= 4 * error + 1e-5).all() and share.sum() == pytest.approx(1)
    t, trace, error = cli.array(f"density g.npy -L {kind} --heat-trace").T
    assert trace == pytest.approx(np.exp(-np.outer(t, values)).sum(1), rel=1e-11)
    assert np.median(error / trace) < 0.02


@pytest.mark.parametrize("n", [240, 9000])
def test_cluster_recovers_planted_communities(cli, n):
    labels = cli.array(f"generate community:n={n},k=3,degree=16,mixing=0.1 | cluster -k 3")
    table = sp.coo_array((np.ones(n), (labels, np.arange(n) * 3 // n))).toarray()
    assert table.max(1).sum() >= 0.995 * n and sorted(table.argmax(1)) == [0, 1, 2]


def test_ring_has_the_power_spectrum_of_the_dft_and_circular_convolutions(cli):
    np.save("x.npy", x := noise(31))
    power, dft = cli.array("generate ring:n=31 | gft -s x.npy") ** 2, abs(np.fft.rfft(x)) ** 2 / 31
    assert_close(np.r_[power[0], power[1::2] + power[2::2]], np.r_[dft[0], 2 * dft[1:]])
    h = cli.array("generate ring:n=31 | filter --impulse 0 -g tikhonov")
    assert_close(
        cli.array("generate ring:n=31 | filter -s x.npy -g tikhonov"), np.fft.ifft(np.fft.fft(h) * np.fft.fft(x)).real
    )


def test_laplacian_of_the_grid_is_the_five_point_stencil(cli):
    image = noise(6, 9)
    np.save("x.npy", image.ravel())
    result = cli.array("generate grid:rows=6,columns=9 | filter -s x.npy -g poly:0,1").reshape(6, 9)
    stencil = 4 * image[1:-1, 1:-1] - image[:-2, 1:-1] - image[2:, 1:-1] - image[1:-1, :-2] - image[1:-1, 2:]
    assert_close(result[1:-1, 1:-1], stencil)


def test_random_graphs_follow_their_seed(cli):
    first, again, other = (cli.array(f"generate sensor:n=30 --seed {seed}") for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_coarsen_averages_attributes_over_all_members(cli, samples):
    line = "coarsen sensors.graphml --levels 3"
    clusters = cli.array(f"{line} --parents")[:, -1]
    expected = np.bincount(clusters, cli.array("filter sensors.graphml -a clean -g poly:1")) / np.bincount(clusters)
    assert_close(cli.array(f"{line} | filter -a clean -g poly:1"), expected)
