from unittest import mock

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from oracles import graphs, laplacian
from scipy.sparse.linalg import splu

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.linalg import _minimum_degree as loop
from gspcli.core.linalg.ldl import Factor
from gspcli.core.linalg.ordering import fill_reducing_order

FAMILIES = {
    "grid": lambda: nx.grid_2d_graph(50, 50),
    "solid": lambda: nx.grid_graph([12, 12, 12]),
    "hubs": lambda: nx.barabasi_albert_graph(2000, 2, seed=0),
    "wheel": lambda: nx.wheel_graph(900),
    "cliques": lambda: nx.relaxed_caveman_graph(60, 12, 0.1, seed=0),
    "twins": lambda: nx.lexicographic_product(nx.random_regular_graph(3, 300, seed=0), nx.empty_graph(3)),
    "complete": lambda: nx.complete_graph(150),
}


def definite(W):
    return sp.csr_array(sp.diags_array(abs(W).sum(1) + 1) - W)


def matrix_of(graph):
    return definite(nx.to_scipy_sparse_array(graph, dtype=float))


@given(graphs())
def test_order_holds_each_node_once_and_bounds_the_fill(W):
    found = fill_reducing_order(A := definite(W))
    assert sorted(found.nodes) == list(range(W.shape[0]))
    assert len(Factor(A, 0.0, found).triangular.rows) <= found.entries


@pytest.mark.parametrize("family", FAMILIES)
def test_fill_is_foretold_and_as_low_as_that_of_superlu(family):
    A = matrix_of(FAMILIES[family]())
    found = fill_reducing_order(A)
    entries = len(Factor(A, 0.0, found).triangular.rows)
    theirs = splu(A.tocsc(), "MMD_AT_PLUS_A", 0, relax=1, options={"SymmetricMode": True}).L.nnz - A.shape[0]
    assert sorted(found.nodes) == list(range(A.shape[0]))
    assert entries <= found.entries <= 1.05 * entries
    assert entries <= 1.2 * theirs


def test_a_tree_has_no_fill():
    assert fill_reducing_order(matrix_of(nx.random_labeled_tree(3000, seed=0))).entries == 2999


def test_search_gives_up_on_an_expander():
    A = matrix_of(nx.random_regular_graph(6, 5000, seed=0))
    assert fill_reducing_order(A, 0.01) is None
    assert fill_reducing_order(A, 100).seconds > 0.01


def test_a_few_long_links_do_not_hide_that_a_grid_factors_well():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(140, 140))
    graph.add_edges_from(np.random.default_rng(0).choice(140**2, (100, 2), replace=False).tolist())
    assert compute_spectrum(laplacian(nx.to_scipy_sparse_array(graph, dtype=float)), Wanted(8)).method == "shift-invert"


def test_interpreted_search_gives_the_same_order_when_it_must_compact_its_cliques():
    A = matrix_of(FAMILIES["solid"]())
    n, order, totals = A.shape[0], np.empty(A.shape[0], int), np.zeros(3)
    room = np.zeros((n, loop.COLUMNS), int), np.empty(A.nnz, int), np.full((2, n + loop.HASHES), -1)
    with mock.patch.object(loop, "_compact", wraps=loop._compact) as compact:
        loop.minimum_degree(A.indptr, A.indices.astype(int), *room, order, 10 * n**0.5, np.full(2, np.inf), totals)
    assert compact.called and np.array_equal(order, fill_reducing_order(A).nodes)
