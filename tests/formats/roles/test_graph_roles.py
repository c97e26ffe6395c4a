"""The roles in a graph file: header, endpoints, weight, kind of matrix and index base."""

import json
import uuid

import h5py
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse as sp
from oracles import assert_close, noise, random_graph
from scipy.io import mmwrite, savemat
from scipy.spatial.distance import cdist

from gspcli.errors import InputError
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.runtime.progress import recorded_notes


def read_edges(cli, arguments):
    rows = cli.rows(f"laplacian {arguments} --matrix adjacency")
    return {f"{row['source']} {row['target']}": row["value"] for row in rows if row["source"] < row["target"]}


def write_lines(cli, name, text):
    cli.write(name, text.replace("|", "\n") + "\n")


def test_strongest_evidence_wins_ties_fail_and_values_get_a_note():
    by_value, by_name = Candidate(1, Evidence.VALUES, "one"), Candidate(2, Evidence.NAME, "two")
    with recorded_notes() as notes:
        assert resolve_role("f", "the role", [by_value, by_name, by_name], "Hint.") == 2
        assert not notes
        assert resolve_role("f", "the role", [by_value], "Hint.") == 1
    assert notes == ["f: inferred from the values that the role is one. Hint."]
    with pytest.raises(InputError, match=r"two or three\. Hint"):
        resolve_role("f", "the role", [by_value, by_name, Candidate(3, Evidence.NAME, "three")], "Hint.")


def test_inferred_role_goes_into_the_history(cli):
    cli.write("g.csv", "p,q,2\n")
    cli("laplacian g.csv -o g.h5")
    with h5py.File("g.h5") as bundle:
        assert "the weight is column 3" in json.loads(bundle["history"][0])["notes"][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("V1,V2|p,q|q,r", {"p q": 1, "q r": 1}),
        ("X1,X2|XIST,p|p,q", {"XIST p": 1, "p q": 1}),
        ("Regulator,Target|p,q|r,s", {"p q": 1, "r s": 1}),
        ("V1,V2|V3,V4", {"V1 V2": 1, "V3 V4": 1}),
        ("V1,V2|" + "p,q|" * 300 + "V2,p", {"V1 V2": 1, "p q": 1, "V2 p": 1}),
        ("line,From Bus,To Bus|L1,5,6|L2,7,8", {"5 6": 1, "7 8": 1}),
        ("name,bus0,bus1,s_nom|L1,p,q,9|L2,q,r,9", {"p q": 1, "q r": 1}),
        ("src_ip,src_port,dst_ip,dst_port|p,80,q,90|q,90,r,80", {"p q": 1, "q r": 1}),
        ("year,exporter,importer|2020,p,q|2020,q,r", {"p q": 1, "q r": 1}),
        ("user,item,stars|1,7,5|2,8,3|3,7,4", {"1 7": 5, "2 8": 3, "3 7": 4}),
        ("drug,protein,c1,c2|d,p,1,2|e,p,2,1|d,q,1,1", {"d p": 1, "e p": 1, "d q": 1}),
        ("source,target,edge_type|p,q,0|q,r,2", {"p q": 1, "q r": 1}),
        ("#go,#c|#c,p", {"#c #go": 1, "#c p": 1}),
        ("p #q|#q r", {"#q p": 1, "#q r": 1}),
        ("source,target,colour|p,q,#f00|#q,r,#0f0", {"p q": 1}),
        ("p q {}|" * 150 + "q r {'Weight': 3, 'at': '10:30'}", {"p q": 150, "q r": 3}),
        ("graph { p--q [key=k, weight=2]; q--p [key=k, weight=3]; p--q [weight=4] }", {"p q": 7}),
        ("graph { edge [key=k]; p--q [weight=2]; p--q [weight=3] }", {"p q": 5}),
        ("strict graph { p--q [key=k, weight=2]; p--q [key=j, weight=3] }", {"p q": 2}),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_edges_are_read(cli, text, expected):
    write_lines(cli, "g.txt", text)
    assert read_edges(cli, "g.txt") == expected


@pytest.mark.parametrize(
    ("text", "messages", "option", "edge_count"),
    [
        ("A,B|TP53,MDM2|MDM2,ATM", ["header", "edge"], "--header", 2),
        ("road,p,q|1,1,2|2,1,3|3,2,3|4,3,4", ["'road'", "'q'", "--source"], "--source p --target q", 4),
        ("origin,destination,from,to|p,q,1,2|q,r,1,5", ["'origin'", "'from'"], "--source origin", 2),
        ("source,target,weight,weight|p,q,1,2", ["column 3", "column 4"], "--weight 4", 1),
        ("source,target,weight|p,q,|q,r,2", ["line 2", "--missing-weight"], "--missing-weight 1", 2),
        ("p,q,1|q,r,|r,s,2", ["line 2", "--missing-weight"], "--missing-weight 0", 2),
        ("# Nodes: 5 Edges: 4|1 2|2 3", ["states 4", "truncated"], "--input-format edgelist", 2),
        ("% sym unweighted|% 9 5 5|1 2|2 3", ["states 9"], "--input-format edgelist", 2),
        ("1,-0.5,0|-0.5,1,-0.7|0,-0.7,1", ["normalized Laplacian"], "--negative signed", 2),
    ],
)
def test_ambiguous_file_names_the_option_that_decides(cli, text, messages, option, edge_count):
    write_lines(cli, "g.txt", text)
    cli.refuses("info g.txt", *messages)
    assert cli.rows(f"info g.txt {option}")["edges"] == edge_count


def test_note_lists_every_candidate_for_the_weight(cli):
    names = [f"channel_{letter}" for letter in "cdefghklmn"] + ["combined_score"]
    write_lines(cli, "g.csv", f"node1,node2,{','.join(names)}|p,q{',1' * 11}|q,r{',2' * 11}")
    cli("info g.csv")
    assert "combined_score" in cli.err


def test_direction_is_reported_as_ignored_only_where_it_is(cli):
    cli.write("g.dot", "digraph { p -> q -> r }")
    for kernel, is_ignored in (("heat", True), ("ppr", False)):
        cli.array(f"filter g.dot --impulse p -g {kernel}")
        assert ("ignore" in cli.err) == is_ignored


@pytest.mark.parametrize("form", ["full", "lower triangle", "rounded", "float32", "coincident", "large"])
def test_metric_needs_an_option(cli, form):
    points = 100 * noise(700 if form == "large" else 12, 2)
    if form == "coincident":
        points[0] = points[1]
    distances = cdist(points, points)
    variants = {"lower triangle": np.tril(distances), "rounded": distances.round(), "float32": distances.astype("f4")}
    np.save("d.npy", variants.get(form, distances))
    cli.refuses("info d.npy", "--distance value", "--weight value")
    assert cli.rows("info d.npy --weight value")["total_weight"] == pytest.approx(distances.sum() / 2, 1e-2)


def test_dense_weights_are_not_a_metric(cli):
    for seed in range(10):
        points = np.random.default_rng(seed).random((12, 2))
        for weights in (
            np.exp(-(cdist(points, points) ** 2) / 0.1),
            1 / (cdist(points, points) + 0.01),
            np.ones((12, 12)),
        ):
            np.save("w.npy", weights * (1 - np.eye(12)))
            assert cli.rows("info w.npy")["edges"] == 66


@pytest.mark.parametrize("name", ["L.npy", "L.npz", "L.mtx", "L.csv", "symmetric.mtx", "rounded.txt"])
def test_saved_laplacian_is_read_as_its_graph(cli, W, name):
    laplacian = np.diag(W.sum(1)) - W
    if name.startswith("L"):
        cli(f"laplacian g.npy -o {name}")
    mmwrite("symmetric.mtx", sp.coo_array(laplacian), symmetry="symmetric")
    np.savetxt("rounded.txt", laplacian, "%.4f")
    assert_close(cli.array(f"laplacian {name} --matrix adjacency"), W, 1e-4)
    assert "Laplacian" in cli.err


@pytest.mark.parametrize("arguments", ["f.npy", "sparse.mtx", "dense.mtx", "f.csv"])
def test_skew_symmetric_flow_counts_once(cli, arguments):
    potential = np.array([3.0, -1, 0, -2])
    flow = potential[:, None] - potential
    np.save("f.npy", flow)
    mmwrite("sparse.mtx", sp.coo_array(flow), symmetry="skew-symmetric")
    mmwrite("dense.mtx", flow, symmetry="skew-symmetric")
    cli.write("f.csv", "source,target,value\n" + "".join(f"{u},{v},{flow[u, v]}\n" for u, v in np.argwhere(flow)))
    assert_close(cli.column(f"hodge {arguments} -e value --potential", "potential"), potential)


@pytest.mark.parametrize(
    ("name", "edges", "isolated_index"),
    [
        ("g.mat", [[1, 2], [2, 3], [1, 3]], 3),
        ("g.mat", [[0, 1], [1, 2], [0, 2]], 3),
        ("g.npz", [[1, 2], [2, 3], [1, 3]], 0),
    ],
)
def test_edge_index_counts_as_its_language_does(cli, name, edges, isolated_index):
    variables = {"edges": np.array(edges), "x": np.eye(4)[isolated_index]}
    savemat("g.mat", variables)
    np.savez("g.npz", **variables)
    assert cli.column(f"energy {name} -a x", "dirichlet") == [0]


def test_gwt_base_matters_only_to_a_join_by_position(cli):
    write_lines(cli, "g.gwt", "0 3 areas Unknown|1 2 1|2 1 1")
    write_lines(cli, "x.csv", "9|1|1")
    write_lines(cli, "t.csv", "id,x|0,9|1,1|2,1")
    assert cli.rows("info g.gwt")["nodes"] == 3
    cli.refuses("energy g.gwt -s x.csv", "from 0 or from 1", "--node-list")
    assert cli.column("energy g.gwt -s x.csv --node-list 0..2", "dirichlet") == [0]
    assert cli.column("energy g.gwt -s x.csv --node-list 1..3", "dirichlet") == [64]
    assert cli.column("energy g.gwt --node-table t.csv -a x", "dirichlet") == [0]


def test_metis_whose_first_rows_have_equal_lengths(cli):
    graph = nx.cycle_graph(range(1, 301))
    graph.add_edge(200, 250)
    write_lines(cli, "g.graph", "|".join(["300 301", *(" ".join(map(str, graph[node])) for node in graph)]))
    assert cli.rows("info g.graph")["format"] == "metis"


@pytest.mark.parametrize("index", [["p", "q"], ["p"]])
@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_pandas_index_holds_endpoints(cli, index, extension):
    table = pd.DataFrame({"p": [1, 1, 2], "q": [2, 3, 4], "calls": [0.5, 2, 3]}).set_index(index)
    getattr(table, f"to_{extension.replace('xlsx', 'excel')}")(f"g.{extension}")
    assert read_edges(cli, f"g.{extension}") == {"1 2": 0.5, "1 3": 2, "2 4": 3}


def test_parquet_with_binary_columns(cli):
    ids = [uuid.UUID(int=2**127 + index) for index in range(3)]
    columns = {"source": [ids[0].bytes, ids[1].bytes], "target": [ids[1].bytes, ids[2].bytes]}
    pd.DataFrame({**columns, "geometry": [b"\xff" * 41] * 2}).to_parquet("g.parquet")
    assert read_edges(cli, "g.parquet") == {f"{ids[0]} {ids[1]}": 1, f"{ids[1]} {ids[2]}": 1}
    assert "'geometry'" in cli.err


def test_text_column_past_the_limit_is_left_out(cli, monkeypatch):
    monkeypatch.setattr("gspcli.formats.tables.parquet.MAX_TEXT_BYTES", 1000)
    pd.DataFrame({"source": ["p"], "target": ["q"], "abstract": ["x" * 2000]}).to_parquet("g.parquet")
    assert read_edges(cli, "g.parquet") == {"p q": 1} and "'abstract'" in cli.err


@pytest.mark.parametrize(
    "rows",
    [
        [["source", "target", "weight"], ["p", "q", "=1+1"]],
        [[None, *"pqr"], ["p", 0, "=2", 0], ["q", 2, 0, 1], ["r", 0, 1, 0]],
    ],
)
def test_formula_without_a_stored_value_is_missing(cli, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save("g.xlsx")
    cli.refuses("info g.xlsx", "formula", "--missing-weight")
    assert read_edges(cli, "g.xlsx --missing-weight 2")["p q"] == 2


@pytest.mark.parametrize("size", [1000, 65_536, 65_537])
def test_mixed_encodings_are_rejected_at_any_size(cli, size):
    data = "Genève,p\n".encode() + "Genève,q\n".encode("cp1252")
    cli.write("g.csv", data + b"p," + b"r" * (size - len(data) - 2))
    cli.refuses("info g.csv", "two encodings")


def test_limits_reject_before_the_work(cli, monkeypatch):
    nodes = [{"id": index, f"key{index}": 1} for index in range(4200)]
    cli.write("g.json", json.dumps({"nodes": nodes, "links": []}))
    cli.refuses("info g.json", "4,201 different attributes")
    monkeypatch.setattr("gspcli.formats.graphs.tokens.MAX_TEXT_BYTES", 100)
    monkeypatch.setattr("gspcli.formats.graphs.tokens.utf8", None)
    nx.write_gml(nx.from_numpy_array(random_graph(5, 0)), "g.gml")
    cli.refuses("info g.gml", "limit")


def test_empty_result_as_matrix_market(cli):
    cli.write("g.txt", "p p\nq q\n")
    assert cli("gradient g.txt --impulse p --format mtx").split()[-3:] == ["0", "1", "0"]
