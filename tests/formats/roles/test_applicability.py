"""No reading option is silently ignored, in any format."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from input_files import NAMES, write_input
from scipy.io import mmwrite, savemat

import gspcli

GRAPH_OPTIONS = ["--delimiter :", "--source zz", "--target zz", "--graph 9", "--variable zz", "--node-key zz"]
GRAPH_OPTIONS += ["--weight zz", "--distance zz", "--id-column zz", "--input-format parquet"]
SIGNAL_OPTIONS = ["--signal-variable zz", "--column zz", "--id-column zz", "--nodes-in 2", "--time-axis 2"]
TABLES = ("csv", "xlsx", "parquet")
PATH = nx.path_graph(3)
SIGNALS = np.arange(6.0).reshape(3, 2)
GRAPH_WRITERS = {
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "npy": lambda graph, name: np.save(name, nx.to_numpy_array(graph)),
    "npz": lambda graph, name: sp.save_npz(name, nx.to_scipy_sparse_array(graph)),
    "xlsx": lambda graph, name: nx.to_pandas_edgelist(graph).to_excel(name, index=False),
}
SIGNAL_WRITERS = {
    "csv": lambda name: pd.DataFrame(SIGNALS, columns=["p", "q"]).to_csv(name, index=False),
    "xlsx": lambda name: pd.DataFrame(SIGNALS, columns=["p", "q"]).to_excel(name, index=False),
    "parquet": lambda name: pd.DataFrame(SIGNALS, columns=["p", "q"]).to_parquet(name),
    "npy": lambda name: np.save(name, SIGNALS),
    "npz": lambda name: np.savez(name, x=SIGNALS),
    "mat": lambda name: savemat(name, {"x": SIGNALS}),
    "mtx": lambda name: mmwrite(name, SIGNALS),
}


@pytest.mark.parametrize(
    "name", [name for name in NAMES if not name.startswith(("signal", "T/T_n", "T/T_e", "T/T_g"))] + list(GRAPH_WRITERS)
)
def test_graph_option_that_cannot_apply_is_an_error(cli, name):
    if name in GRAPH_WRITERS:
        GRAPH_WRITERS[name](PATH, f"g.{name}")
    line = f"info g.{name}" if name in GRAPH_WRITERS else write_input(name)
    expected = cli(line)
    is_table = name.endswith((*TABLES, ".edges"))
    for option in GRAPH_OPTIONS + ([] if is_table else ["--header", "--no-header"]):
        assert cli.status(f"{line} {option}") in (1, 2) or (name, option) == ("g.adjlist", "--delimiter :"), option
    if not name.startswith("T/"):
        assert cli(f"{line} --graph 1 --self-loops drop") == expected


@pytest.mark.parametrize("extension", [*SIGNAL_WRITERS, "h5", None])
def test_signal_option_that_cannot_apply_is_an_error(cli, extension):
    cli("generate path:n=3 -o g.h5")
    if extension == "h5":
        cli("filter g.h5 --impulse 1 -g heat -o x.h5")
    elif extension:
        SIGNAL_WRITERS[extension](f"x.{extension}")
    line = f"energy g.h5 -s x.{extension}" if extension else "energy g.h5 --impulse 0"
    expected = cli(line)
    for option in SIGNAL_OPTIONS + ([] if extension in TABLES else ["--signal-header"]):
        assert cli.status(f"{line} {option}") in (1, 2), option
    if extension:
        assert cli(f"{line} --nodes-in rows") == expected


def test_graph_option_selects_from_a_collection(cli):
    line = write_input("T/T_A.txt")
    parts = [cli.rows(f"{line} --graph {number}") for number in (1, 2)]
    assert [sum(part[key] for part in parts) for key in ("nodes", "edges")] == [6, cli.rows(line)["edges"]]


def test_points_and_python_reject_options_too(cli):
    np.save("x.npy", SIGNALS)
    for option in ("--header", "--variable zz", "--id-column zz"):
        cli.refuses(f"knn x.npy -k 1 {option}", option.split()[0], status=2)
    cli.refuses("infer -s x.npy --signal-header", "--signal-header", status=2)
    for keywords in ({"delimiter": ","}, {"target": "a"}, {"graph": 2}, {"id_column": "a"}, {"input_format": "csv"}):
        with pytest.raises(gspcli.Error, match=next(iter(keywords))):
            gspcli.Graph(PATH, **keywords)


def test_option_applies_to_each_file_that_it_can(cli):
    cli.write("g.csv", "1,2\n2,3\n")
    cli.write("t.csv", "p,q,level\n3,1,9\n1,2,1\n2,3,4\n")
    cli.write("u.csv", "node,rain\n1,0\n2,0\n3,2\n")
    np.save("x.npy", [0.0, 1, 1])
    line = "energy g.csv --node-table t.csv --id-column p -s u.csv -s x.npy -a level --node-list 1..3"
    assert cli.column(line, "dirichlet") == [4, 1, 34]
    assert cli.column("energy g.csv -s t.csv -s u.csv --id-column q --column level --column rain", "dirichlet") == [
        73,
        4,
    ]
    cli.refuses("energy g.csv -s u.csv -s u.csv --column rain --column zz", "'zz'")
    cli.refuses("info g.csv --node-table u.csv --id-column p", "--id-column", status=2)
