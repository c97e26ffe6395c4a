"""TU collections, workbooks, the files that are only named, and damage to any binary file."""

import gzip
import io
import json
import pickle
import tarfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from binary_files import PATH, anndata, attributes, collection, matlab_hdf5, mesh, read, workbook, zipped
from numpy.testing import assert_array_equal
from scipy.io import savemat

from gspcli.errors import InputError

EDGES = [["source", "target", "weight"], [1, 2, 1.2345678901234567e-12], [2, 400001, 2]]


@pytest.mark.parametrize("path", ["DS", "DS/DS_A.txt"])
def test_a_collection_is_one_graph_with_all_its_labels(cli, path):
    values = "".join(f"  {k}.5,  -{k}\n" for k in range(6))
    collection("DS", graph_labels="7\n-1\n", node_attributes=values, edge_labels="1\n1\n2\n2\n3\n3\n")
    graph = read(path)
    assert graph.nodes.tolist() == list("123456") and graph.edge_weights.tolist() == [1, 1, 1]
    found = attributes(graph)
    assert found["graph"] == [1, 1, 1, 2, 2, 2] and found["graph_labels"] == [7, 7, 7, -1, -1, -1]
    assert read(path, weight="edge_labels").edge_weights.tolist() == [1, 2, 3]
    assert_array_equal(cli.array(f"filter {path} -s {path} -g poly:1"), np.c_[np.arange(6) + 0.5, -np.arange(6)])


def test_the_files_of_a_collection_must_agree(cli):
    collection("A", node_labels="1\n2\n")
    collection("B", A="1, 7\n")
    cli.refuses("info A", "A_node_labels.txt has 2 lines, for 6 nodes")
    cli.refuses("info B", "from 1 to 6")


def test_a_sheet_is_read_as_its_text_would_be_with_every_digit(cli):
    rows = [["Links of 2020"], [], *([None, *row] for row in EDGES)]
    cli.write("g.xlsx", workbook(Empty=[], Links=rows))
    graph = read("g.xlsx")
    assert graph.nodes.tolist() == ["1", "2", "400001"] and graph.edge_weights.tolist() == [EDGES[1][2], 2]
    cli.write("bad.xlsx", workbook(Links=[[], *EDGES, ["007", "a, b", "heavy"]]))
    cli.refuses("info bad.xlsx", "line 5", "'heavy'")


def test_sheets_are_named_for_the_graph_and_for_the_signals(cli):
    cli.write("b.xlsx", workbook(Values=[["node", "t"], [400001, 0.5], [1, 1.5], [2, 2.5]], Links=EDGES))
    line = "filter b.xlsx --variable links -s b.xlsx -g poly:1"
    assert_array_equal(cli.array(f"{line} --signal-variable Values"), [1.5, 2.5, 0.5])
    assert_array_equal(cli.array(line), [1.5, 2.5, 0.5])
    assert "read the sheet 'Values'" in cli.err
    cli.refuses("info b.xlsx --variable Link", "Did you mean 'Links'?")


def test_sheets_called_edges_and_nodes_are_found_and_points_can_be_named(cli):
    nodes = [["id", "x", "y"], [1, 0, 0.5], [2, 1, 0.5], [400001, 3, 0.5]]
    cli.write("b.xlsx", workbook(About=[["Made by hand"]], Nodes=nodes, Edges=EDGES))
    assert attributes(read("b.xlsx", node_table=[Path("b.xlsx")])) == {"x": [0, 1, 3], "y": [0.5] * 3}
    assert cli.rows("knn b.xlsx --variable Nodes -k 1 | info")["edges"] == 2


def test_a_batch_finds_each_kind_once(cli):
    collection("in/DS", node_labels="1\n" * 6, graph_labels="1\n2\n")
    cli.write("in/m.obj", mesh("obj", np.eye(3), [[0, 1, 2]]))
    cli.write("in/m.mtl", "newmtl red\n")
    cli.write("in/g.json", '{"nodes": [{"id": 0}, {"id": 1}], "links": [{"source": 0, "target": 1}]}')
    cli.write("in/settings.json", '{"nodes": 94}')
    savemat("in/w.mat", {"W": np.ones((4, 4))})
    cli("batch info in --concat all.json")
    assert [row["nodes"] for row in json.loads(Path("all.json").read_text())] == [6, 2, 3, 4]


def test_a_stray_cell_does_not_make_a_sheet_of_billions(cli):
    far = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    cli.write("g.xlsx", workbook(Links=far))
    cli.refuses("info g.xlsx", "XFD1048576")


def tarred():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("edges.csv"))
    return file.getvalue()


UNREADABLE = {
    "a pickle": pickle.dumps({"W": PATH}, protocol=0),
    "can run code": pickle.dumps(PATH),
    "PyTorch": zipped({"data/data.pkl": b"\x80\x02."}),
    "zip archive": zipped({"edges.csv": "a,b\n"}),
    "tar archive": tarred(),
    "not an xlsx workbook": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "old Excel": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500),
    "graph-tool": "⛾ gt\1\0".encode(),
    "RDS": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "shapefile": (9994).to_bytes(4) + bytes(96),
    "version 4": np.array([0, 1, 1, 0, 2], "<i4").tobytes() + b"W\0" + bytes(8),
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "git annex get": b"/annex/objects/MD5E-s1--0.mat\n",
    "HTML": b"\n\n<!DOCTYPE html>\n<html></html>",
}


@pytest.mark.parametrize("mention", UNREADABLE)
def test_a_file_that_is_not_read_is_named_for_what_it_is(cli, mention):
    cli.write("g.csv", UNREADABLE[mention])
    cli.refuses("info g.csv", mention)


def write_sample(kind):
    names = np.array(["a", "bb", ""], object)
    if kind in ("mat", "compressed mat"):
        savemat("sample", {"G": {"W": sp.csc_array(PATH), "names": names}}, False, do_compression=kind != "mat")
    elif kind == "hdf5 mat":
        matlab_hdf5("sample", W=sp.csc_array(PATH), names=["a", "bb", "c"])
    elif kind == "h5ad":
        anndata("sample")
    elif kind == "npz":
        with open("sample", "wb") as file:
            sp.save_npz(file, sp.csr_array(PATH), compressed=False)
    elif kind == "xlsx":
        return workbook(Links=EDGES)
    else:
        return mesh(kind, np.eye(4, 3), [[0, 1, 2], [1, 2, 3] if "stl" in kind else [0, 1, 2, 3]])
    return Path("sample").read_bytes()


KINDS = ["mat", "compressed mat", "hdf5 mat", "h5ad", "npz", "xlsx", "off", "obj", "ascii", "binary_big_endian"]


@pytest.mark.parametrize("kind", [*KINDS, "stl", "stl-text"])
def test_a_damaged_file_is_read_or_refused_and_a_truncated_one_is_refused(kind):
    sound, random = write_sample(kind), np.random.default_rng(0)
    for _ in range(60):
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[random.integers(len(sound), size=2)] = random.choice([0, 1, 32, 45, 57, 127, 255], 2)
        damaged.tofile("damaged")
        with suppress(InputError):
            read("damaged")
    if kind != "obj":  # it has neither counts nor an end
        for share in (0.6, 0.75, 0.9):
            Path("cut").write_bytes(sound[: int(share * len(sound))])
            with pytest.raises(InputError, match=r"^cut[^\n]*$"):
                read("cut")
