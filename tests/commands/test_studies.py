"""Where features meet: spreadsheets over time, several features in different units, and arcs."""

import networkx as nx
import numpy as np
import pytest

from gspcli.core.estimate import sampling
from gspcli.display.plots.page import Page

PATH = "source,target\na,b\nb,c\n"
TIMES = ["2024-03-01T00:00", "2024-03-01T01:00", "2024-03-01T05:00", "2024-03-01T06:00"]
ROWS = ["1.5,2,4", "2,5.5,1", "7,3,2.5", "1,1,8"]


def wide(heading="time,a,b,c", form="{time},{row}", footer=""):
    rows = [form.format(time=time, row=row, number=k) for k, (time, row) in enumerate(zip(TIMES, ROWS))]
    return "\n".join([heading, *rows, footer])


@pytest.mark.parametrize("command", ["filter g.csv -g heat", "infer -k 1"])
@pytest.mark.parametrize("footer", ["Total,11.5,11.5,15.5", "Mean,2.9,2.9,3.9\nMax,7,5.5,8"])
def test_a_summary_row_is_no_time_step(cli, command, footer):
    cli.write("g.csv", PATH)
    cli.write("x.csv", wide(footer=footer))
    cli.refuses(f"{command} -s x.csv", "line 6", "not a time step")


def test_a_named_signal_may_be_a_mean(cli):
    cli.write("g.csv", PATH)
    cli.write("x.csv", "statistic,a,b,c\nmedian,1,2,3\nmean,2,3,4.5\n")
    assert cli.column("energy g.csv -s x.csv", "signal") == ["median", "mean"]


def test_a_column_of_totals_is_no_node(cli):
    cli.write("x.csv", wide("time,a,b,c,Total", "{time},{row},{number}.5"))
    cli.refuses("infer -s x.csv -k 1", "'Total'")


@pytest.mark.parametrize("command", ["filter g.csv -g heat --time", "infer -k 1"])
@pytest.mark.parametrize(
    ("heading", "form"),
    [
        ("time,a,b,c,remark", "{time},{row},rain"),
        ("shift,time,a,b,c", "night,{time},{row}"),
        (",time,a,b,c", "{number},{time},{row}"),
    ],
)
def test_other_columns_do_not_join_the_time(cli, command, heading, form):
    cli.write("g.csv", PATH)
    cli.write("clean.csv", wide())
    cli.write("x.csv", wide(heading, form))
    assert cli.rows(f"{command} -s clean.csv") == cli.rows(f"{command} -s x.csv")
    assert "left out" in cli.err


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u2009", "\u202f"])
def test_any_space_may_mark_thousands(cli, space):
    cli.write("g.csv", PATH)
    cli.write("x.csv", f"node;pressure;wind\na;1{space}014,5;1,5\nb;1{space}002,0;2\nc;998,5;3\n")
    assert cli.column("filter g.csv -s x.csv -g poly:1", "pressure") == [1014.5, 1002, 998.5]


@pytest.mark.parametrize("by", ["signal", "node", "edge"])
def test_an_energy_past_the_largest_number_is_refused(cli, by):
    cli.write("g.csv", "source,target,weight\na,b,1e150\nb,c,1e150\n")
    cli.write("x.csv", "node,x\na,1e150\nb,-1e150\nc,1\n")
    cli.refuses(f"energy g.csv -s x.csv --by {by}", "1e308")


@pytest.mark.parametrize("command", ["infer -k 3", "infer -k 3 --method correlation", "sample g.npy -k 4"])
def test_the_units_of_a_feature_do_not_matter(cli, command):
    random = np.random.default_rng(0)
    cli.graph(1 - np.eye(12))
    values = random.normal(size=(40, 12, 2)).cumsum(1)
    np.save("plain.npy", values)
    np.save("units.npy", values * [1, 100] + [0, 101325] + random.normal(size=(12, 2)))
    np.testing.assert_allclose(cli.array(f"{command} -s units.npy"), cli.array(f"{command} -s plain.npy"), atol=1e-6)


@pytest.mark.parametrize(("command", "ratio"), [("gft", 100), ("energy", 100**2)])
def test_each_feature_has_its_own_curve(cli, monkeypatch, command, ratio):
    charts, chart = [], Page.chart
    monkeypatch.setattr(Page, "chart", lambda *given, **named: charts.append(chart(*given, **named)) or charts[-1])
    cli.graph(np.eye(5, k=1) + np.eye(5, k=-1))
    np.save("x.npy", np.random.default_rng(0).normal(size=(12, 5, 1)) * [1, 100])
    cli(f"{command} g.npy -s x.npy -o x.png")
    first, second = (line.get_ydata() for line in charts[0].lines)
    np.testing.assert_allclose(second, ratio * first)


@pytest.mark.parametrize(
    ("command", "is_symmetric"),
    [
        ("filter --impulse a -g ppr", False),
        ("filter --impulse a -g heat -L magnetic", False),
        ("laplacian --matrix adjacency", False),
        ("cluster -k 2", True),
        ("coarsen", True),
    ],
)
def test_a_note_says_when_the_arcs_are_not_followed(cli, command, is_symmetric):
    cli.write("g.csv", "source,target,weight\na,b,1\nb,a,2\nb,c,1\n")
    cli(f"{command} g.csv --directed --format csv")
    assert "reconciled" not in cli.err
    assert ("1 pair linked one way only, 1 pair with a different weight each way" in cli.err) == is_symmetric


def test_training_without_features_names_a_way_to_make_some(cli):
    cli.write("g.csv", PATH)
    cli.write("nodes.csv", "node,topic\na,x\nb,y\nc,x\n")
    cli.refuses("train g.csv --node-table nodes.csv --label topic", "spectrum", status=2)


@pytest.mark.parametrize("truth", [int, bool])
def test_masks_give_the_same_split_as_named_sets(cli, truth):
    sets = ["train", "val", "test", "train", "train"] * 6
    cli.write("g.csv", "source,target\n" + "".join(f"n{k},n{k + 1}\n" for k in range(29)))
    masks = [",".join(str(truth(part == name)) for name in ("train", "val", "test")) for part in sets]
    rows = [f"n{k},{np.sin(k)},{'ab'[k % 2]},{sets[k]},{masks[k]}" for k in range(30)]
    command = "train g.csv --node-table nodes.csv -a x --label topic --epochs 5 --split"
    cli.write("nodes.csv", "\n".join(["node,x,topic,part,train_mask,val_mask,test_mask", *rows]))
    assert cli.rows(f"{command} train_mask") == cli.rows(f"{command} part")
    cli.write(
        "nodes.csv", "\n".join(["node,x,topic,part,train_mask,val_mask,test_mask", "n0,0,a,train,1,0,1", *rows[1:]])
    )
    cli.refuses(f"{command} train_mask", "overlap", "test_mask")


def test_a_summary_says_that_it_pools_features(cli):
    cli.graph(1 - np.eye(5))
    np.save("x.npy", np.ones((3, 5, 2)))
    cli("gft g.npy -s x.npy --summarize rms --format csv")
    assert "pools the features" in cli.err


def test_samples_of_a_large_graph_with_hubs_beat_random_ones(monkeypatch):
    monkeypatch.setattr(sampling, "_DENSE_NODES", 100)
    random, W = np.random.default_rng(0), nx.to_scipy_sparse_array(nx.barabasi_albert_graph(600, 2, 0), dtype=float)
    L = np.diag(W.sum(1)) - W.toarray()
    signals = np.linalg.eigh(L)[1][:, :10] @ random.normal(size=(10, 30))

    def error(known):
        rest = np.setdiff1d(np.arange(600), known)
        filled = np.linalg.solve(L[np.ix_(rest, rest)], -L[np.ix_(rest, known)] @ signals[known])
        return np.linalg.norm(filled - signals[rest])

    by_chance = min(error(random.choice(600, 30, replace=False)) for _ in range(5))
    assert error(sampling.sample_by_smoothness(W, 30, 0, np.empty(0, int))) < 0.9 * by_chance
