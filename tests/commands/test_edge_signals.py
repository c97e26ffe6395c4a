"""Edge attributes as signals: divergence -e, hodge and linegraph."""

import h5py
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from oracles import assert_close, graphs, noise, random_graph
from scipy.sparse import csr_array

from gspcli.core.graph import incidence
from gspcli.core.graph.laplacian import Edges, Laplacian, degrees

FLOWS = "source,target,goods\na,b,2\nb,c,0\nc,a,-1\nb,a,0.5\nc,c,\n"


def test_flow_column_is_not_the_weight_and_records_add_up_with_their_signs(cli):
    cli.write("f.csv", FLOWS)
    assert cli.column("divergence f.csv -e GOODS", "goods") == [2.5, -1.5, -1]
    assert cli.column("hodge f.csv -e goods", "flow") == [1.5, 1, 0]
    cli.write("f.txt", "a b -2\nb c 1\n")
    assert list(cli.array("divergence f.txt -e 3")) == [-2, 3, -1]


def test_flow_is_the_weight_too_only_when_asked(cli):
    cli.write("f.csv", "source,target,goods\na,b,4\nc,b,9\n")
    assert list(cli.array("divergence f.csv -e goods --weight goods")) == [8, -35, 27]
    assert "√w" in cli.err
    assert list(cli.array("laplacian f.csv | divergence -e goods")) == [4, -13, 9]


def test_undirected_file_gives_its_direction_as_written(cli):
    edge = '<edge source="b" target="a"><data key="weight">3</data></edge>'
    cli.write("g.graphml", f'<graphml><graph edgedefault="undirected"><node id="a"/>{edge}</graph></graphml>')
    assert cli.column("hodge g.graphml -e weight", "flow") == [-3]
    cli.refuses("laplacian g.graphml | hodge -e weight -o x.npy", "which way")


def test_cells_of_a_matrix_are_flows(cli):
    cells = cli.graph(np.array([[9.0, 3, 0], [1, 0, -2], [0, 0, 0]]))
    assert_close(cli.array("divergence g.npy -e value"), cells.sum(1) - cells.sum(0))


def test_bad_flows_are_refused_by_name(cli):
    cli.write("f.csv", "source,target,weight,goods,kind\na,b,1,2,road\nb,c,-1,,rail\n")
    line = "f.csv --negative signed -o x.npy"
    cli.refuses(f"divergence {line} -e goods", "'b' to 'c'", "--fill")
    cli.refuses(f"divergence {line} -e kind", "'road' is not a number")
    cli.refuses(f"divergence {line} -e good", "goods")
    cli.refuses(f"hodge {line} -e goods --fill 0", "--negative absolute")
    cli.refuses(f"hodge {line}", "-e ATTR", status=2)


@given(graphs())
def test_potential_is_the_least_squares_solution_of_least_norm(cli, W):
    edges = Edges.of(csr_array(cli.graph(W)))
    if not len(edges.weight):
        return
    np.save("f.npy", f := noise(len(edges.weight), 2))
    B, root = edges.differences(len(W)).toarray(), np.sqrt(edges.weight)[:, None]
    s = np.linalg.lstsq(root * B, root * f)[0]
    assert_close(cli.array("hodge g.npy -s f.npy --potential"), s)
    assert_close(cli.array("hodge g.npy -s f.npy")[:, 3:], np.c_[f[:, 1], B @ s[:, 1], f[:, 1] - B @ s[:, 1]])


def test_a_gradient_does_not_circulate(cli, W, X):
    assert_close(cli.array("gradient g.npy -s x.npy | hodge --potential"), X - X.mean(0))
    cli("gradient g.npy -s x.npy -o gradient.h5")
    with h5py.File("gradient.h5", "r+") as bundle:
        del bundle["history"]
    assert_close(cli.array("hodge gradient.h5 --column 2 --potential"), X[:, 1] - X[:, 1].mean())
    assert_close(cli.array("hodge gradient.h5 | hodge --column 1 --potential"), X[:, 0] - X[:, 0].mean())


@given(graphs())
def test_line_graph_links_the_edges_that_share_a_node(cli, W):
    B = abs(Edges.of(csr_array(cli.graph(W))).differences(len(W)).toarray())
    if len(B):
        assert_close(cli.array("linegraph g.npy"), B @ B.T - 2 * np.eye(len(B)))


def test_line_graph_carries_features_without_direction(cli):
    cli.write("f.csv", "source,target,load,kind\na,b,0,road\nc,b,-2,\nb,c,-4,rail\n")
    cli("linegraph f.csv -o l.graphml")
    nodes = dict(nx.read_graphml("l.graphml").nodes(data=True))
    assert nodes["b--c"] == {"source": "b", "target": "c", "load": -3, "kind": "rail"}
    assert list(cli.array("linegraph f.csv -e load")) == [0, -3]


def test_line_graph_of_a_huge_hub_is_refused_with_its_size(cli):
    cli.write("star.txt", "".join(f"0 {leaf}\n" for leaf in range(1, 400_001)))
    cli.refuses("linegraph star.txt -o l.h5", "79,999,800,000 edges")


def test_graphml_of_flows_keeps_the_other_attributes(cli):
    cli.write("f.csv", "source,target,goods,kind\na,b,2,road\nc,b,1,rail\n")
    cli("hodge f.csv -e goods -o h.graphml")
    edge = nx.read_graphml("h.graphml").edges["b", "c"]
    assert (edge["kind"], edge["flow"], edge["reversed"], "goods" in edge) == ("rail", -1, True, False)


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
def test_compiled_loops_agree_with_the_incidence_matrix(monkeypatch, kind):
    monkeypatch.setattr(incidence, "COMPILE_ENTRIES", 0)
    monkeypatch.setattr(incidence, "_COMPILE_LINKS", 0)
    signs = np.sign(noise(30))
    W = csr_array(random_graph(30, seed=1) * np.outer(signs, signs) + np.diag(noise(30)))
    laplacian, x, edges = Laplacian(kind, W, degrees(W)), noise(30, 3), Edges.of(W)
    assert_close(flows := incidence.gradient(laplacian, x), laplacian.incidence.T @ x)
    assert_close(incidence.divergence(laplacian, flows), laplacian.matrix @ x)
    B = edges.differences(30).toarray() != 0
    assert_close(incidence.line_graph(edges, 30).toarray(), 1.0 * (B @ B.T) - np.eye(len(B)))
