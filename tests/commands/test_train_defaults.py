"""The defaults of `train` and `predict`: labels, splits, class weights, preprocessing, and label leakage."""

import json
import shutil

import h5py
import numpy as np
import pytest
import scipy.io
from binary_files import anndata, collection
from oracles import assert_close, noise

NODE_COUNT = 80
PARITY = np.arange(NODE_COUNT) % 2
GRAPH = "g.edges --node-table n.csv"
LINEAR = "-m sgc:hops=0 --epochs 30"
EDGES = np.c_[np.arange(NODE_COUNT), (np.arange(NODE_COUNT) + 2) % NODE_COUNT]


def write_table(cli, path, header=True, **columns):
    rows = [",".join(map(str, row)) for row in zip(range(len(next(iter(columns.values())))), *columns.values())]
    cli.write(path, "\n".join([",".join(["node", *columns])] * header + rows) + "\n")


def read_history(path):
    with h5py.File(path) as bundle:
        return json.loads(bundle["history"][-1])


@pytest.fixture(autouse=True)
def two_rings(scratch):
    np.savetxt("g.edges", EDGES, "%d")


@pytest.mark.parametrize("code", ["-1", "-100", "9", "-999.9", "?", "unknown"])
def test_missing_code_is_not_a_class(cli, code):
    write_table(cli, "n.csv", f=PARITY, y=[index % 2 if index % 10 < 4 else code for index in range(NODE_COUNT)])
    line = f"train {GRAPH} -a f --label y --missing {code} {LINEAR} | predict"
    assert cli.column(line, "label") == list(PARITY)


def test_missing_code_leaves_text_as_text_and_numbers_as_a_regression(cli):
    write_table(cli, "n.csv", f=PARITY, y=["-1", "?", *(PARITY + 0.5)[2:]], z=["-1", "?", *["a", "b"] * 39])
    line = f"train {GRAPH} -a f --missing -1 --missing ? -m sgc:hops=0"
    assert_close(cli.array(f"{line} --label y | predict"), PARITY + 0.5, 0.02)
    assert cli.column(f"{line} --label z | predict", "label") == ["a", "b"] * 40


def test_feature_may_keep_the_value_that_marks_missing_labels(cli):
    write_table(cli, "n.csv", f=2 * PARITY - 1, y=[-1, -1, *PARITY[2:]])
    line = f"train {GRAPH} -a f --label y --missing -1 {LINEAR}"
    cli.refuses(line, "'f'", "--fill")
    assert cli.column(f"{line} --fill -1 | predict", "label") == list(PARITY)


def test_missing_code_applies_to_labels_of_whole_signals(cli):
    np.save("x.npy", noise(NODE_COUNT, 12))
    np.save("labels.npy", np.arange(12) % 3 - 1)
    line = "train g.edges -s x.npy --signal-labels labels.npy -m gcn:hidden=2,dense=2 --epochs 1"
    cli.refuses(line, "--missing -1")
    assert cli.array(f"{line} --missing -1 | predict").shape == (12, 2)


@pytest.mark.parametrize(
    ("classes", "is_ambiguous"),
    [((-1, 0, 1), True), ((-100, 1, 2, 3), True), ((-1, 1), False), ((-2, -1, 0, 1), False)],
)
def test_one_negative_code_beside_several_classes_is_ambiguous(cli, classes, is_ambiguous):
    write_table(cli, "n.csv", f=PARITY, y=np.resize(classes, NODE_COUNT))
    line = f"train {GRAPH} -a f --label y --epochs 1"
    if is_ambiguous:
        cli.refuses(line, f"--missing {classes[0]}", "--task classify")
        line += " --task classify"
    assert cli.array(f"{line} | predict").shape == (NODE_COUNT, len(classes))


@pytest.mark.parametrize("name", ["split", "Split", "train_mask"])
def test_declared_split_is_the_default(cli, name):
    is_test = np.arange(NODE_COUNT) >= 20
    columns = {name: np.where(is_test, "test", "train")}
    if name == "train_mask":
        columns = {"train_mask": ~is_test, "test_mask": is_test}
    write_table(cli, "n.csv", f=PARITY, y=PARITY ^ is_test, **columns)
    line = f"train {GRAPH} -a f --label y {LINEAR}"
    assert cli.column(line, "test") == [0]
    assert cli.column(f"{line} --split 0.6,0.2,0.2", "test") > [0.5]


def test_invalid_default_split_names_the_alternative(cli):
    write_table(cli, "n.csv", f=PARITY, y=PARITY, split=PARITY)
    cli.refuses(f"train {GRAPH} -a f --label y", "'split'", "--split 0.6,0.2,0.2")


def test_rare_class_is_weighted_and_the_score_is_its_balanced_accuracy(cli):
    is_rare = np.arange(1000) % 25 == 0
    is_test = np.arange(1000) >= 700
    parts = np.where(is_test, "test", np.where(np.arange(1000) < 400, "train", "val"))
    write_table(cli, "n.csv", f=noise(1000) + 1.5 * is_rare, y=is_rare.astype(int), split=parts)
    line = f"train {GRAPH} -a f --label y {LINEAR}"
    cli(f"{line} -o m.h5")
    predicted = np.array(cli.column("predict m.h5", "label"))
    recalls = [np.mean(predicted[is_test & (is_rare == label)] == label) for label in (0, 1)]
    assert min(recalls) > 0.6
    assert cli.column(line, "test") == [pytest.approx(np.mean(recalls))]
    assert read_history("m.h5").items() >= {"score": "balanced accuracy", "class_weight": "balanced"}.items()
    assert np.mean(cli.column(f"{line} --class-weight none | predict", "label")) < 0.02

    probabilities = cli.array(f"{line} --metric auc | predict")[:, 1]
    comparisons = probabilities[is_test & is_rare, None] > probabilities[is_test & ~is_rare]
    assert cli.column(f"{line} --metric auc", "test") == [pytest.approx(comparisons.mean())]


@pytest.mark.parametrize("argument", ["--metric auc", "--class-weight balanced"])
def test_options_of_classes_are_rejected_for_a_regression(cli, argument):
    write_table(cli, "n.csv", f=PARITY, y=PARITY + 0.5)
    cli.refuses(f"train {GRAPH} -a f --label y {argument}", argument, "--task classify", status=2)


def test_default_scaling_keeps_sparse_amounts(cli):
    rain = np.where(np.arange(NODE_COUNT) % 5, 0, np.arange(NODE_COUNT) + 1)
    write_table(cli, "n.csv", rain=rain, y=2 * rain + 0.5)
    assert cli.column(f"train {GRAPH} -a rain --label y -m sgc:hops=0", "test")[0] > 0.99


@pytest.mark.parametrize(
    "options",
    ["--center", "--standardize", "--standardize --center", "--missing 0 --fill 3 --center", "--missing M --fill 1"],
)
def test_predict_repeats_the_preprocessing_once(cli, options):
    first = ["M" if "M" in options else 0, *(17 + noise(NODE_COUNT - 1))]
    write_table(cli, "n.csv", a=first, b=5 + PARITY, c=noise(NODE_COUNT, seed=1), y=PARITY + 0.5)
    cli(f"train {GRAPH} -s n.csv --column a --column b --column c {options} --label y {LINEAR} --scale none -o m.h5")
    expected = cli.array("predict m.h5")
    with h5py.File("m.h5") as bundle:
        outputs = bundle["signal/values"][()] @ bundle["model/weights/0"][()] + bundle["model/biases/0"][()]
        target = json.loads(bundle["model/target"].attrs["settings"])
    assert_close(expected, outputs[:, 0] * target["deviation"] + target["mean"], 1e-5)
    sources = ["-s n.csv", f"-s n.csv {options}"] + ([] if "M" in options else ["", "-a c -a b -a a"])
    for source in sources:
        assert_close(cli.array(f"predict {GRAPH} {source} --trained m.h5"), expected, 1e-6)


def test_label_column_is_removed_before_preprocessing(cli):
    labels = ["", *PARITY[1:]]
    write_table(cli, "n.csv", a=noise(NODE_COUNT), b=noise(NODE_COUNT, seed=1), c=np.ones(NODE_COUNT), y=labels)
    line = f"train {GRAPH} --standardize --label y {LINEAR}"
    assert_close(cli.array(f"{line} -s n.csv | predict"), cli.array(f"{line} -a a -a b -a c | predict"))


@pytest.mark.parametrize("source", ["-a f", "-s n.csv --column f"])
def test_features_of_an_earlier_stage_must_be_given_again(cli, source):
    write_table(cli, "n.csv", f=noise(NODE_COUNT), y=PARITY)
    stage = f"filter {GRAPH} {source} -g heat"
    cli(f"{stage} | train --label y {LINEAR} -o m.h5")
    expected = cli.array("predict m.h5")
    for arguments in ("", "-a f"):
        cli.refuses(f"predict {GRAPH} {arguments} --trained m.h5", "earlier stage", "--signal FILE")
    cli.refuses("predict m.h5 | predict", "earlier stage")
    assert_close(cli.array(f"{stage} | predict --trained m.h5"), expected)
    cli(f"{stage} -o filtered.csv")
    assert_close(cli.array(f"predict {GRAPH} -s filtered.csv --trained m.h5"), expected)
    cli(f"train {GRAPH} -s filtered.csv --label y {LINEAR} -o from_file.h5")
    cli.refuses(f"predict {GRAPH} --trained from_file.h5", "differed from the node attributes")


def test_selecting_nodes_leaves_attributes_as_raw_features(cli):
    write_table(cli, "n.csv", f=noise(NODE_COUNT), y=np.arange(NODE_COUNT) // 40)
    cli(f"reduce {GRAPH} -a f --largest-component | train --label y {LINEAR} -o m.h5")
    assert_close(cli.array(f"predict {GRAPH} --trained m.h5")[::2], cli.array("predict m.h5"))


def write_arrays(path, **arrays):
    if path.endswith(".npz"):
        np.savez(path, **arrays)
    else:
        scipy.io.savemat(path, arrays)


@pytest.mark.parametrize("path", ["g.npz", "g.mat"])
def test_label_array_is_never_a_feature(cli, path):
    table = np.c_[noise(NODE_COUNT), PARITY]
    write_arrays(path, edge_index=EDGES.T, y=PARITY, copy=PARITY, table=table)
    train = "--epochs 1 --label"
    shutil.copy(path, f"moved_{path}")
    cli.refuses(f"train {path} -s moved_{path} --signal-variable y {train} y", "include the label", "'y'")
    cli.refuses(f"train {path} -s {path} --signal-variable table {train} table_1", "x1 came from")
    cli(f"train {path} -s {path} --signal-variable table --column x0 {train} table_1 --format csv")
    cli(f"train {path} -s {path} --signal-variable copy {train} y --format csv")
    write_arrays(f"earlier_{path}", y=np.roll(PARITY, 1))
    cli(f"train {path} -s earlier_{path} {train} y --format csv")


@pytest.mark.parametrize(
    "stages",
    [
        "filter {} -g heat",
        "filter {} -g heat -g poly:1",
        "filter {} -g heat --summarize rms",
        "filter {} -g heat --mix mix.npy",
        "gft {} | igft",
        "gradient {} | divergence",
        "reduce {} --largest-component",
        "coarsen {}",
    ],
)
def test_label_is_traced_through_stages_and_saved_bundles(cli, stages):
    np.savez("g.npz", edge_index=EDGES.T, y=np.arange(NODE_COUNT) // 40)
    np.save("mix.npy", np.ones((1, 3)))
    cli(f"{stages.format('g.npz -s g.npz --signal-variable y')} -o saved.h5")
    cli.refuses("train saved.h5 --label y", "include the label")
    cli.refuses("train saved.h5 -s saved.h5 --impulse 0 --label y", "include the label")


@pytest.mark.parametrize(
    "options", ["-g heat -g poly:1", "-g heat --standardize", "-g heat --time", "-g heat --activation softmax"]
)
def test_label_column_that_a_stage_renamed_or_mixed_is_rejected(cli, options):
    write_table(cli, "n.csv", f=noise(NODE_COUNT), y=PARITY)
    cli.refuses(f"filter g.edges -s n.csv {options} | train --node-table n.csv --label y", "include the label")


def test_label_column_that_a_stage_kept_apart_is_left_out(cli):
    write_table(cli, "n.csv", f=noise(NODE_COUNT), y=PARITY)
    rest = f"-g heat | train --label y {LINEAR} | predict"
    assert_close(cli.array(f"filter {GRAPH} -s n.csv {rest}"), cli.array(f"filter {GRAPH} -a f {rest}"))
    cli(f"filter {GRAPH} -s n.csv -g heat -g poly:1 | train --label y --column 1 --column 3 {LINEAR} --format csv")


def test_table_without_a_header_is_traced_by_position(cli):
    write_table(cli, "n.csv", header=False, f=noise(NODE_COUNT), y=PARITY)
    write_table(cli, "other.csv", header=False, f=noise(NODE_COUNT), g=noise(NODE_COUNT, seed=1))
    line = f"train {GRAPH} --label 'column 3' --epochs 1 --format csv"
    cli.refuses(f"{line} -s n.csv", "include the label", "x1")
    cli(f"{line} -s other.csv")


def test_anndata_embedding_that_holds_the_label_is_rejected(cli):
    anndata("cells.h5ad")
    with h5py.File("cells.h5ad", "r+") as file:
        file["obsm/score"] = np.arange(len(file["obsm/X_umap"]))[:, None] + 0.5
    cli.refuses("train cells.h5ad -s cells.h5ad --signal-variable score --label score", "score_0 came from")


def test_collection_rejects_labels_of_graphs_and_node_labels_as_their_own_features(cli):
    collection(
        "toy",
        A="1,2\n2,1\n3,4\n4,3\n",
        graph_indicator="1\n1\n2\n2\n",
        graph_labels="0\n1\n",
        node_labels="0\n1\n1\n0\n",
    )
    cli.refuses("train toy -s toy --label node_labels", "include the label")
    for line in ("train toy", "train toy -s toy", "filter toy -s toy -g heat | train"):
        cli.refuses(f"{line} --label graph_labels", "labels of graphs")
    cli("train toy --impulse 1 --label node_labels --epochs 1 --format csv")
