import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

pytestmark = pytest.mark.usefixtures("samples")
GRAPH = "papers.csv --node-table topics.csv"
PAPERS = f"{GRAPH} -s words.mtx --label topic --split split --epochs 80"
TRIALS = "communities.graphml -s trials.csv --signal-labels tasks.csv --batch-size 10 --epochs 12"
POOLED = "hidden=4:4,pool=2,dense=16"


def topics():
    return np.loadtxt("topics.csv", str, delimiter=",", skiprows=1)


def write_topics(rows):
    np.savetxt("topics.csv", rows, "%s", ",", header="node,topic,split", comments="")


@pytest.mark.parametrize("model", ["gcn", "chebnet", "spectral:modes=8", "sgc", "appnp:hops=4", "gpr:hops=4"])
def test_each_model_learns_and_its_saved_form_gives_the_reported_score(cli, model):
    cli(f"train {PAPERS} -m {model} -o model.h5")
    with h5py.File("model.h5") as bundle:
        reported = bundle["result/test"][0]
    _, topic, part = topics().T
    predicted = np.array(cli.column("predict model.h5", "label"))
    assert reported == np.mean((predicted == topic)[part == "test"]) > 0.7


def test_saved_weights_run_through_filter(cli):
    cli(f"train {PAPERS} -m chebnet --scale none -o model.h5")
    with h5py.File("model.h5") as bundle:
        for name in ("weights/0", "weights/1", "biases/0", "biases/1"):
            np.save(name.replace("/", ""), bundle["model"][name])
    layer = "filter -L normalized --lmax 2 -g chebyshev-basis:order=2 --mix weights{0}.npy --bias biases{0}.npy"
    expected = cli.array(f"{layer.format(0)} model.h5 --activation relu | {layer.format(1)} --activation softmax")
    np.testing.assert_allclose(cli.array("predict model.h5"), expected, atol=1e-5)


def test_the_model_depends_on_the_seed_and_not_on_test_labels_or_the_features_form(cli):
    before = cli.array(f"train {PAPERS} | predict")
    assert not np.array_equal(cli.array(f"train {PAPERS} --seed 1 | predict"), before)
    rows = topics()
    rows[rows[:, 2] == "test", 1] = "other"
    write_topics(rows)
    np.save("words.npy", scipy.io.mmread("words.mtx").toarray())
    assert np.array_equal(cli.array(f"train {PAPERS.replace('.mtx', '.npy')} | predict"), before)


def test_the_run_that_is_best_on_validation_is_kept(cli):
    line = f"train {PAPERS} --runs 4 --epochs 30"
    scores, (_, topic, part) = cli.column(line, "validation"), topics().T
    predicted = np.array(cli.column(f"{line} | predict", "label"))
    assert np.mean((predicted == topic)[part == "val"]) == max(scores) > min(scores)


def test_gpr_stops_200_epochs_after_its_best(cli):
    line = "train communities.graphml -s trials.csv --label group -m gpr:hidden=2,hops=1 --learning-rate 1e-30"
    assert cli.column(line, "epoch") == [1]
    for options, epochs in (("", 201), ("--epochs 210", 210)):
        cli(f"{line} {options} -o model.h5 --force")
        with h5py.File("model.h5") as bundle:
            assert json.loads(bundle["history"][-1])["epochs"] == epochs


def test_regression_answers_in_the_labels_units_and_finds_its_features_by_name(cli):
    cli("train sensors.graphml -a noisy -a x -a clean --label clean -m chebnet --dropout 0 --epochs 60 -o model.h5")
    assert "left out of the features" in cli.err
    clean, predicted = cli.array("filter sensors.graphml -a clean -g poly:1"), cli.array("predict model.h5")
    assert np.mean((predicted - clean) ** 2) < 0.2 * clean.var()
    for features in ("", "-a y -a x -a noisy"):
        assert np.array_equal(cli.array(f"predict sensors.graphml {features} --trained model.h5"), predicted)
    cli.refuses("predict sensors.graphml -a x -a y --trained model.h5", "lacks", "noisy")
    cli.refuses("predict papers.csv -s words.mtx --trained model.h5", "2 feature columns", "60")


@pytest.mark.parametrize("model", [f"gcn:{POOLED}", f"chebnet:{POOLED}", f"spectral:{POOLED},modes=6"])
def test_whole_signals_are_labelled(cli, model):
    cli(f"train {TRIALS} -m {model} --learning-rate 0.01 -o model.h5")
    predicted = cli.column("predict communities.graphml -s trials.csv --trained model.h5", "label")
    assert np.mean(np.array(predicted) == np.loadtxt("tasks.csv", str, skiprows=1)) > 0.85


def test_signal_labels_are_joined_by_name_and_bring_their_split(cli):
    trials, tasks = np.loadtxt("trials.csv", delimiter=",", skiprows=1), np.loadtxt("tasks.csv", str, skiprows=1)
    np.save("trials.npy", trials)
    rows = [f"x{k},{task},{'train' if k < 60 else 'test'}\n" for k, task in enumerate(tasks)]
    line = f"train {TRIALS.replace('trials.csv', 'trials.npy')} -m gcn:{POOLED} --epochs 2"
    answers = []
    for order in (rows, rows[::-1]):
        cli.write("tasks.csv", "signal,label,split\n" + "".join(order))
        answers.append(cli.array(f"{line} | predict"))
    assert np.array_equal(*answers)
    assert cli.column(line, "validation") == [None]
    cli.write("tasks.csv", "signal,label,split\n" + "".join(rows[1:]))
    cli.refuses(line, "89 rows", "90 signals")


def test_lone_classes_isolated_nodes_and_rows_of_zeros_just_work(cli):
    write_topics([*topics(), ("300", "drama", ""), ("301", "algebra", "")])
    np.save("words.npy", np.vstack([scipy.io.mmread("words.mtx").toarray(), np.zeros((2, 60))]))
    for model in ("gcn", "chebnet -L random-walk", "spectral:modes=8 -L combinatorial"):
        odds = cli.array(
            f"train {GRAPH} -s words.npy --label topic --split 0.6,0.2,0.2 --epochs 3 -m {model} | predict"
        )
        assert odds.shape == (302, 4)
        np.testing.assert_allclose(odds.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--label subject", 1, ["no node attribute 'subject'"]),
        ("--split topic", 1, ["nothing to train on", "algebra"]),
        ("--label split", 1, ["only one class", "train"]),
        ("--task regress", 1, ["holds text"]),
        ("-s temperatures.csv", 1, ["temperatures.csv"]),
        ("-m gcn:hidden=900000:900000", 1, ["memory", "narrower"]),
        ("-m chebnet:order=9 -L combinatorial --lmax 2", 1, ["--lmax 2", "explode"]),
        ("--learning-rate 1e30", 3, ["not finite", "--learning-rate"]),
        ("-m gcnn", 2, ["'gcn'"]),
        ("-m gcn:order=2", 2, ["order does not belong"]),
        ("-m gcn:hidden=0", 2, ["above 0"]),
        ("-m chebnet:pool=2", 2, ["--signal-labels"]),
        ("--split 60,20,20", 2, ["three fractions"]),
    ],
)
def test_bad_input_is_refused(cli, options, status, words):
    cli.refuses(f"train {PAPERS} {options} -o model.h5", *words, status=status)
    assert not Path("model.h5").exists()


def test_many_whole_numbers_need_a_task(cli):
    write_topics([(node, node, part) for node, _, part in topics()])
    cli.refuses(f"train {PAPERS}", "300 distinct whole numbers", "--task")
    assert cli.array(f"train {PAPERS} --task regress | predict").shape == (300,)


@pytest.mark.parametrize(
    ("path", "value"), [("weights/0", np.ones((3, 3))), ("biases/1", None), ("clusters/0", np.arange(60) - 1)]
)
def test_a_damaged_model_is_refused(cli, path, value):
    cli(f"train {TRIALS} -m gcn:{POOLED} --epochs 1 -o model.h5")
    with h5py.File("model.h5", "r+") as bundle:
        del bundle["model"][path]
        if value is not None:
            bundle["model"][path] = value
    cli.refuses("predict model.h5", "damaged")
    cli.refuses("predict papers.csv -s words.mtx", "no model", "--trained")


def test_batch_trains_and_predicts(cli):
    options = "--impulse 0 --impulse 1 --label charge --split 1,0,0 --epochs 2"
    cli(f"batch 'train {options}' molecules --concat scores.csv")
    assert len(Path("scores.csv").read_text().splitlines()) == 1 + 4
    cli(f"train molecules/decane.graphml {options} -o model.h5")
    cli("batch 'predict --impulse 0 --impulse 1 --trained model.h5' molecules --concat values.csv")
    assert len(Path("values.csv").read_text().splitlines()) == 1 + 6 + 10 + 10 + 16


def test_results_have_views_and_plots(cli):
    assert "test accuracy: mean" in cli(f"train {PAPERS} --runs 2 --format table")
    assert "algebra (" in cli(f"train {PAPERS} | predict --format table")
    assert "kept: epoch" in cli(f"train {PAPERS} -m chebnet --format svg")
    assert "chemistry" in cli(f"train {PAPERS} | predict --format svg")
    assert "listen" in cli(f"train {TRIALS} -m gcn:{POOLED} | predict --format svg")


def test_predict_never_takes_its_own_answers_for_features(cli):
    np.save("three.npy", scipy.io.mmread("words.mtx").toarray()[:, : len(set(topics()[:, 1]))])
    cli(f"train {PAPERS.replace('words.mtx', 'three.npy')} | predict -o answered.h5")
    assert cli.status("predict answered.h5") == 1 and "what `predict` gave" in cli.err
    line = "train sensors.graphml -a noisy --label clean --epochs 5 | predict"
    assert np.array_equal(cli.array(f"{line} | predict"), cli.array(line))
