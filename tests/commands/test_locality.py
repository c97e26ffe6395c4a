import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close, dense_laplacian, filter_matrix, graphs, kinds, random_graph
from scipy.sparse.csgraph import shortest_path
from scipy.special import ive

from gspcli.core.graph import laplacian


@given(graphs(signed=True), kinds, st.integers(0, 4))
def test_power_of_the_laplacian_vanishes_beyond_its_hop_count(cli, W, kind, power):
    cli.graph(W)
    hops = shortest_path(W != 0, unweighted=True)
    response = np.linalg.matrix_power(dense_laplacian(W, kind), power)
    walks = np.linalg.matrix_power((W != 0) + np.eye(len(W)), power)
    rows = cli.rows(f"locality g.npy --negative signed -L {kind} --all --power {power} --walks")
    for row in rows:
        node = int(row["node"])
        ring = hops[node] == row["hop"]
        assert (row["nodes"], row["walks"]) == (ring.sum(), walks[node, ring].sum())
        assert row["max_abs"] == pytest.approx(abs(response[ring, node]).max(), rel=1e-9, abs=1e-12)
        assert row["hop"] <= power or (row["hop"] == power + 1 and row["nonzero"] == 0)
    assert len({row["node"] for row in rows}) == len(W)


def test_kernel_is_followed_one_hop_past_the_tolerance(cli):
    W = cli.graph(np.eye(60, k=1) + np.eye(60, k=-1))
    response = filter_matrix(W, lambda x: np.exp(-x))[0]
    last, shares = np.flatnonzero(response > 1e-5).max(), response**2 / (response @ response)
    assert_close(cli.column("locality g.npy --node 0 -g heat --tol 1e-5", "energy_share"), shares[: last + 2], 1e-9)
    assert cli.rows("locality g.npy --node 0 -g heat --tol 1e-5 --summary") == [
        {
            "node": "0",
            "support_radius": last,
            "radius_99": np.searchsorted(shares.cumsum(), 0.99),
            "spread": pytest.approx(np.arange(60) ** 2 @ shares),
        }
    ]


def test_polynomial_never_builds_the_whole_laplacian(cli, monkeypatch):
    sizes, real = [], laplacian.diagonal
    monkeypatch.setattr(laplacian, "diagonal", lambda values: sizes.append(len(values)) or real(values))
    assert cli.column("generate grid:n=10000 | locality --node 5050 --power 2", "nodes") == [1, 4, 8, 12]
    assert max(sizes) == 25


def test_mistyped_node_gets_the_nearest(cli, samples):
    cli.refuses("locality sensors.graphml --node S177x --power 1", "'s177'")


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
@pytest.mark.parametrize("kernel", ["--power 3", "-g heat:t=0.2"])
def test_compiled_search_from_every_node_gives_the_dense_shares(cli, kind, kernel):
    W = cli.graph(random_graph(150, 0, connected=False))
    hops, L = shortest_path(W != 0, unweighted=True), dense_laplacian(W, kind)
    response = L @ L @ L if "power" in kernel else filter_matrix(W, lambda x: np.exp(-0.2 * x), kind)
    shares = response**2 / np.maximum((response**2).sum(0), 1e-300)
    rows = cli.rows(f"locality g.npy -L {kind} --all {kernel}")
    assert [int(row["node"]) for row in rows if not row["hop"]] == list(range(150))
    rings = [(int(row["node"]), hops[int(row["node"])] == row["hop"]) for row in rows]
    assert [row["nodes"] for row in rows] == [ring.sum() for _, ring in rings]
    assert_close([row["energy_share"] for row in rows], [shares[ring, node].sum() for node, ring in rings], 1e-7)
    spreads = (np.nan_to_num(hops, posinf=0) ** 2 * shares).sum(0)
    assert_close(cli.column(f"locality g.npy -L {kind} --all {kernel} --summary", "spread"), spreads, 1e-7)


def test_kernel_within_balls_is_that_on_the_whole_graph(cli):
    shares = cli.column("generate ring:n=6000 | locality --all -g heat --tol 1e-6", "energy_share")
    energies = ive(np.arange(len(shares) // 6000), 2) ** 2 * np.r_[1, [2] * (len(shares) // 6000 - 1)]
    assert_close(shares, np.tile(energies / energies.sum(), 6000), 1e-6)
