"""Files of several named arrays: MATLAB, npz and AnnData."""

import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse as sp
from binary_files import GENES, PATH, anndata, attributes, matlab_hdf5, read
from numpy.testing import assert_array_equal
from scipy.io import savemat

ARCS = np.array([[0, 1, 0], [0, 0, 2], [0, 0, 0.0]])


def level5(compressed):
    def cells(value):
        return np.array(value, object) if isinstance(value, list) else value

    return lambda path, **values: savemat(path, {k: cells(v) for k, v in values.items()}, do_compression=compressed)


def npz(path, **values):
    with open(path, "wb") as file:
        np.savez_compressed(file, **values)


MATLAB = pytest.mark.parametrize("save", [level5(False), level5(True), matlab_hdf5], ids=["6", "7", "7.3"])
ANY = pytest.mark.parametrize("save", [level5(True), matlab_hdf5, npz], ids=["7", "7.3", "npz"])


@MATLAB
@pytest.mark.parametrize("store", [np.array, sp.csc_array])
def test_a_matlab_matrix_keeps_its_direction_and_brings_its_attributes(cli, save, store):
    save("g.mat", A=store(ARCS), xy=np.arange(6.0).reshape(3, 2), names=["Zürich", "b", "cc"], age=np.array([7, 8, 9]))
    assert_array_equal(read("g.mat").records.source, [0, 1])
    assert_array_equal(read("g.mat").adjacency.toarray(), PATH)
    expected = {"x": [0, 2, 4], "y": [1, 3, 5], "names": ["Zürich", "b", "cc"], "age": [7, 8, 9]}
    assert attributes(read("g.mat")) == expected
    assert read("g.mat", node_key="names").nodes.tolist() == expected["names"]


@MATLAB
def test_the_fields_of_a_struct_go_by_their_path_or_their_own_name(cli, save):
    save("g.mat", G={"W": sp.csc_array(PATH), "A": np.sign(PATH), "N": 3, "plot": {"size": np.ones(3)}})
    cli.refuses("info g.mat", "--variable", "G.W (3×3)", "G.A")
    cli.refuses("info g.mat --variable V", "no variable 'V'")
    for name in ("W", "G.W", "w"):
        assert_array_equal(read("g.mat", variable=name).adjacency.toarray(), PATH)
    assert list(read("g.mat", variable="W").attributes) == ["size"]


@ANY
@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_an_edge_index_has_its_weights_and_the_isolated_nodes_that_labels_show(save, turn):
    edges, weights = np.array([[0, 1], [1, 2], [0, 3]]), np.array([1, 2, 0.5])
    save("g.mat", edge_index=turn(edges), edge_weight=weights, y=np.arange(6), pos=np.ones((6, 2), int))
    graph = read("g.mat")
    assert graph.adjacency.shape == (6, 6) and graph.edge_weights.tolist() == [1, 0.5, 2]
    assert set(graph.attributes) == {"y", "pos_0", "pos_1"}


def test_an_edge_index_counts_as_its_language_does_unless_the_file_shows_otherwise():
    edges = np.array([[1.0, 2], [2, 3], [1, 3]])
    savemat("g.mat", {"E": edges})
    np.savez("g.npz", edges=edges)
    np.savez("one.npz", edges=edges, labels=np.ones(3), extra=np.ones(7))
    assert read("g.mat").nodes.tolist() == read("one.npz").nodes.tolist() == ["1", "2", "3"]
    assert read("g.npz").nodes.tolist() == ["0", "1", "2", "3"]


@ANY
def test_signals_are_the_one_array_that_fits_or_the_one_that_is_named(cli, save):
    cli.graph(PATH)
    save("one.mat", W=PATH, x=np.array([1.0, 2, 3]), rate=np.array([0.72]))
    assert_array_equal(cli.array("filter one.mat -s one.mat -g poly:1"), [1, 2, 3])
    save("two.mat", bold=GENES, other=GENES.T)
    cli.refuses("energy g.npy -s two.mat", "--signal-variable", "bold (3×4)", "other (4×3)")
    assert_array_equal(cli.array("filter g.npy -s two.mat --signal-variable other -g poly:1"), GENES.T)
    cli.refuses("info two.mat", "no square matrix", "bold (3×4)")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_every_layout_that_scipy_saves_is_read(cli, layout):
    sp.save_npz("g.npz", sp.csr_array(ARCS).asformat(layout))
    sp.save_npz("x.npz", sp.csr_array(GENES).asformat(layout))
    arcs = read("g.npz").records
    assert_array_equal(sp.coo_array((arcs.values, (arcs.source, arcs.target)), (3, 3)).toarray(), ARCS)
    assert_array_equal(cli.array("filter g.npz -s x.npz -g poly:1"), GENES)


def test_groups_of_arrays_are_matrices_and_pickles_beside_them_are_passed_over(cli):
    matrices = {"adj_": sp.csr_array(PATH), "attr_matrix.": sp.csr_array(GENES)}
    parts = {k + part: getattr(m, part) for k, m in matrices.items() for part in ("data", "indices", "indptr", "shape")}
    masks = {"train_mask": [True, False, False], "val_mask": [False, False, True]}
    np.savez("g.npz", **parts, **masks, metadata=np.array({"a": 1}), names=["a", "é", "c"])
    graph = read("g.npz")
    assert_array_equal(graph.adjacency.toarray(), PATH)
    assert attributes(graph)["split"] == ["train", "", "val"] and attributes(graph)["names"] == ["a", "é", "c"]
    assert_array_equal(cli.array("filter g.npz -s g.npz --signal-variable attr_matrix -g poly:1"), GENES)
    cli.refuses("info g.npz --variable metadata", "pickled")


@pytest.mark.parametrize("version", ["0.6", "0.7", "0.8"])
def test_anndata_of_each_layout_gives_the_cells_graph(version):
    anndata("a.h5ad", version)
    graph = read("a.h5ad")
    assert_array_equal(graph.adjacency.toarray(), PATH)
    assert graph.nodes.tolist() == ["a", "b", "c"]
    assert attributes(graph) == {"kind": ["B", None, "T"], "n": [7, 8, 9], "X_umap_0": [0, 2, 4], "X_umap_1": [1, 3, 5]}


@pytest.mark.parametrize("version", ["0.6", "0.8"])
@pytest.mark.parametrize("store", [np.array, sp.csr_array, sp.csc_array])
def test_genes_are_read_by_name_and_joined_by_cell(cli, monkeypatch, version, store):
    monkeypatch.setattr("gspcli.formats.variables.anndata._BLOCK_ENTRIES", 4)
    anndata("a.h5ad", version, store(GENES))
    cli.write("g.csv", "source,target\nc,b\nb,a\n")
    assert_array_equal(cli.array("filter a.h5ad -s a.h5ad -g poly:1"), GENES)
    assert_array_equal(cli.array("filter a.h5ad -s a.h5ad --column g3 -g poly:1"), GENES[:, 3])
    assert_array_equal(cli.array("filter g.csv -s a.h5ad --column g3 --column g0 -g poly:1"), GENES[::-1, [3, 0]])
    cli.refuses("energy a.h5ad -s a.h5ad --column G33", "'g3'")


def test_other_graphs_and_layers_of_anndata_can_be_named(cli):
    anndata("a.h5ad")
    cli.refuses("info a.h5ad --variable distances", "--distance value", "--weight value")
    assert_array_equal(read("a.h5ad", variable="distances", weight="value").adjacency.toarray(), 5 * PATH)
    assert_array_equal(cli.array("filter a.h5ad -s a.h5ad --signal-variable counts -g poly:1"), 2 * GENES)
    with h5py.File("a.h5ad", "r+") as root:
        del root["obsp"]
    cli.refuses("info a.h5ad", "no graph", "neighbors")


def test_containers_come_through_pipes(shell):
    anndata("a.h5ad")
    matlab_hdf5("g.mat", W=PATH)
    shell("cat a.h5ad | gspcli laplacian --matrix adjacency -o a.npy")
    shell("gzip < g.mat | gspcli laplacian --matrix adjacency -o g.npy")
    assert_array_equal([np.load("a.npy"), np.load("g.npy")], [PATH, PATH])


def test_a_variable_is_refused_for_a_file_that_has_none(cli):
    cli.graph(PATH)
    cli.refuses("info g.npy --variable W", "--signal-variable", status=2)


def test_hdf5_links_are_not_followed(cli):
    anndata("a.h5ad")
    anndata("b.h5ad")
    matlab_hdf5("g.mat", x=np.ones(3))
    with h5py.File("a.h5ad", "r+") as cells, h5py.File("g.mat", "r+") as matlab:
        del cells["obsp"]
        cells["obsp"] = h5py.ExternalLink("b.h5ad", "obsp")
        PATH.tofile("raw")
        matlab.create_dataset("W", (3, 3), float, external=[("raw", 0, 72)])
    cli.refuses("info a.h5ad", "links are never followed")
    cli.refuses("info g.mat", "no square matrix")


def test_a_damaged_type_of_strings_is_not_handed_to_hdf5(cli):
    anndata("a.h5ad")
    sound, strings = Path("a.h5ad").read_bytes(), b"\x19\x01\x00\x00\x10\x00\x00\x00"
    assert strings in sound
    cli.write("a.h5ad", sound.replace(strings, b"\x19\x65" + strings[2:]))
    cli.refuses("info a.h5ad", "damaged")


def test_claimed_sizes_expansion_and_nesting_are_limited(cli):
    matlab_hdf5("claim.mat")
    with h5py.File("claim.mat", "r+") as root:
        root.create_dataset("W", (10**5, 10**5), float, chunks=True)
    cli.refuses("info claim.mat", "limit")
    packed = zlib.compress(struct.pack("<II", 14, 2**31))
    cli.write(
        "packed.mat", b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed
    )
    cli.refuses("info packed.mat", "limit of 200")
    np.savez("far.npz", edges=[[0, 1], [1, 2], [2, 10**12]])
    cli.refuses("info far.npz", "limit")
    nested = PATH
    for _ in range(40):
        nested = {"a": nested}
    for save in (level5(False), matlab_hdf5):
        save("deep.mat", s=nested)
        cli.refuses("info deep.mat", "32 levels")
        Path("deep.mat").unlink()
