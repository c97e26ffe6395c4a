"""The roles in a file of signals or points: ids, data columns, axes, times and coordinates."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from oracles import assert_close, noise

IDENTITY = "filter g.csv -g poly:1"
LEVELS = [10, 20, 30, 40]


def write_lines(cli, name, text):
    cli.write(name, text.replace("|", "\n") + "\n")


@pytest.fixture(autouse=True)
def path_graph(cli, scratch):
    write_lines(cli, "g.csv", "source,target|1,2|2,3|3,4")


@pytest.mark.parametrize("option", ["-s t.csv --column level", "--node-table t.csv -a level"])
@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("rank,POLYID", LEVELS),
        ("rank,tract", LEVELS),
        ("rank,other", LEVELS),
        ("id,node", LEVELS),
        ("first,second", None),
        ("id,station_id", None),
    ],
)
def test_id_column_among_two_permutations(cli, option, header, expected):
    write_lines(cli, "t.csv", f"{header},level|3,2,20|1,1,10|4,4,40|2,3,30")
    if expected and header != "rank,other":
        assert cli.array(f"{IDENTITY} {option}").tolist() == expected
    else:
        cli.refuses(f"{IDENTITY} {option}", "--id-column", header.split(",")[1])
        assert cli.array(f"{IDENTITY} {option} --id-column {header.split(',')[1]}").tolist() == LEVELS


@pytest.mark.parametrize("option", ["-s t.csv --column level", "--node-table t.csv -a level"])
def test_ranking_competes_with_a_join_by_position(cli, option):
    write_lines(cli, "t.csv", "level,rank|10,3|20,1|30,4|40,2")
    cli.refuses(f"{IDENTITY} {option}", "'rank'", "--id-column none")
    assert cli.array(f"{IDENTITY} {option} --id-column none").tolist() == LEVELS


@pytest.mark.parametrize(
    "graph", ["0 4 areas KEY|1 1|2|2 2|1 3|3 2|2 4|4 1|3", "KEY,1,2,3,4|1,0,1,0,0|2,1,0,1,0|3,0,1,0,1|4,0,0,1,0"]
)
def test_key_that_the_graph_names_beats_a_column_named_id(cli, graph):
    write_lines(cli, "g.txt", graph)
    write_lines(cli, "t.csv", "id,KEY,level|3,2,20|1,1,10|4,4,40|2,3,30")
    assert cli.array("filter g.txt -s t.csv -g poly:1").tolist() == LEVELS


def test_ids_join_whichever_side_pads_them(cli):
    write_lines(cli, "t.csv", "code,level|02,20|01,10|04,40|03,30")
    assert cli.array(f"{IDENTITY} -s t.csv").tolist() == LEVELS
    write_lines(cli, "g.csv", "source,target|001,002|002,003|003,004")
    write_lines(cli, "t.csv", "code,level|2,20|1,10|4,40|3,30")
    assert cli.array(f"{IDENTITY} --node-table t.csv -a level").tolist() == LEVELS


def test_foreign_ids_join_by_position_only_to_a_matrix_and_never_from_a_long_table(cli):
    cli.graph(np.eye(4, k=1))
    write_lines(cli, "t.csv", "county,level|101,10|105,20|103,30|109,40")
    cli.refuses(f"{IDENTITY} -s t.csv", "lacks")
    assert cli.array("filter g.npy -s t.csv -g poly:1").tolist() == LEVELS
    write_lines(cli, "long.csv", "|".join(["time,node,x", *(f"{t},{v},{t}" for t in (1, 2) for v in "pqrs")]))
    cli.refuses("filter g.npy -s long.csv -g poly:1", "--node-list")


def test_node_list_from_a_table(cli):
    write_lines(cli, "t.csv", "level,code|30,c|10,a|20,b|0,d")
    write_lines(cli, "g.csv", "a,b|b,c")
    assert cli.column(f"{IDENTITY} --node-list t.csv -s t.csv", "node") == list("cabd")


def test_every_column_is_data_or_is_named_in_a_note(cli):
    header = "node,NO,NO2,day_1,day_2,comment,zone_id,kind"
    write_lines(cli, "t.csv", "|".join([header, *(f"{v},{v * v + 4},1,2,,,7,a" for v in range(1, 5))]))
    assert list(cli.rows(f"{IDENTITY} -s t.csv --fill 0")[0]) == ["node", "NO", "NO2", "day_1", "day_2"]
    assert all(repr(name) in cli.err for name in ("comment", "zone_id", "kind"))


def test_commented_node_is_an_error(cli):
    write_lines(cli, "g.csv", 'p,q|q,"#r"')
    write_lines(cli, "t.csv", "node,x|p,1|#r,2|q,3")
    cli.refuses(f"{IDENTITY} -s t.csv --fill 0", "'#r'", "quotes")


def test_long_cell_is_text(cli):
    write_lines(cli, "t.csv", "|".join(["node,x,sequence", *(f"{v},{10 * v},{'GATC' * 50_000}" for v in range(1, 5))]))
    assert cli.array(f"{IDENTITY} -s t.csv").tolist() == LEVELS


def test_spreadsheet_escape_is_removed_from_names_and_values(cli):
    write_lines(cli, "t0.csv", "node,-log(p)|1,1|2,2|3,3|4,4")
    cli(f"{IDENTITY} -s t0.csv -o t1.csv")
    assert cli(f"{IDENTITY} -s t1.csv --format csv").startswith("node,'-log(p)\n")
    write_lines(cli, "n.csv", "node,strand|1,'+x|2,'-x|3,'+x|4,'-x")
    assert ">-x<" in cli("laplacian g.csv --node-table n.csv --format graphml")


def test_signal_files_accumulate(cli):
    np.save("a.npy", first := noise(4, 2))
    np.save("b.npy", second := noise(4, 5)[:, 2:])
    assert_close(cli.array(f"{IDENTITY} -s a.npy -s b.npy"), np.c_[first, second])
    assert cli.column("energy g.csv -s a.npy -s b.npy", "signal") == ["a:x0", "a:x1", "b:x0", "b:x1", "x2"]
    for name, values, times in (("wind", first, [1, 2]), ("rain", -first, [1, 2]), ("later", second, [3, 4, 5])):
        pd.DataFrame(values.T, pd.Index(times, name="time"), range(1, 5)).to_csv(f"{name}.csv")
    smooth = "filter g.csv -g heat --time"
    alone = cli.array(f"{smooth} -s wind.csv")
    assert_close(cli.array(f"{smooth} -s wind.csv -s rain.csv"), np.dstack([alone, -alone]))
    np.save("whole.npy", np.c_[first, second].T)
    assert_close(cli.array(f"{smooth} -s later.csv -s wind.csv"), cli.array(f"{smooth} -s whole.npy")[[2, 3, 4, 0, 1]])


def test_time_axis_of_an_array(cli):
    cohort = noise(2 * 9, 4).reshape(2, 9, 4)
    np.save("x.npy", cohort)
    for option, axis in (("", 1), ("--time-axis 0", 0)):
        expected = (cohort - cohort.mean(axis, keepdims=True)) / cohort.std(axis, keepdims=True)
        assert_close(cli.array(f"{IDENTITY} -s x.npy --standardize {option}"), expected)
    cli.refuses(f"{IDENTITY} -s x.npy --time-axis 2", "--time-axis", status=2)
    np.save("x.npy", cohort[:, :2])
    cli.refuses(f"{IDENTITY} -s x.npy --standardize", "axis 0 or axis 1", "--time-axis")
    assert_close(cli.array(f"{IDENTITY} -s x.npy"), cohort[:, :2])


def test_calendar_columns_order_a_shuffled_table(cli):
    weeks = pd.date_range("2020-12-14", periods=6, freq="7D").isocalendar()
    series = noise(6, 4)
    np.save("x.npy", series)
    wide = pd.DataFrame(series, columns=range(1, 5)).assign(week=weeks.week.values, year=weeks.year.values)
    wide.melt(["week", "year"], var_name="node").sample(frac=1, random_state=1).to_csv("long.csv", index=False)
    wide[::-1].to_csv("wide.csv", index=False)
    smooth = "filter g.csv -g heat --time"
    expected = cli.array(f"{smooth} -s x.npy")
    assert_close(cli.array(f"{smooth} -s long.csv"), expected)
    assert_close(cli.array(f"{smooth} -s wide.csv")[::-1], expected)


def test_names_of_steps_need_a_consistent_order(cli):
    rows = [f"{time},{node},1" for time in ("before", "during", "after") for node in range(1, 5)]
    write_lines(cli, "t.csv", "|".join(["time,node,x", *rows]))
    assert cli.column(f"{IDENTITY} -s t.csv --time", "time")[::4] == ["before", "during", "after"]
    write_lines(cli, "t.csv", "|".join(["time,node,x", rows[-1], *rows[:-1]]))
    cli.refuses(f"{IDENTITY} -s t.csv --time", "different orders")


def test_tables_of_modes_and_edges_are_read_as_what_they_are(cli):
    np.save("x.npy", signals := noise(4, 2))
    cli("gft g.csv -s x.npy -o c.csv")
    cli("gradient g.csv -s x.npy -o e.csv")
    cli.refuses("energy g.csv -s c.csv", "igft")
    cli.refuses("energy g.csv -s e.csv", "divergence")
    table = pd.read_csv("c.csv", float_precision="round_trip")
    table.iloc[[2, 0]].to_csv("even.csv", index=False)
    table.iloc[[3, 1]].drop(columns="eigenvalue").to_csv("odd.csv", index=False)
    assert_close(sum(cli.array(f"igft g.csv --coefficients {name}.csv") for name in ("even", "odd")), signals)


@pytest.mark.parametrize(
    "names", ["Easting,Northing", "POINT_X,POINT_Y", "utm_e,utm_n", "X (m),Y (m)", "xcoord,ycoord"]
)
def test_projected_names_are_coordinates(cli, names):
    write_lines(cli, "p.csv", f"{names},population|0,0,1|1,0,900|50,0,2|51,0,901")
    assert cli.array("knn p.csv -k 1 --unweighted").argmax(1).tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("header", ["station,date,x,y,pm", "town,date,x,y,pm", "id,date,p,q,pm"])
def test_long_table_of_points_has_a_node_for_each_id(cli, header):
    rows = [f"{node},2024-01-0{day},{x},0,{day * x + day}" for day in (1, 2) for node, x in zip("abc", (0, 1, 5))]
    write_lines(cli, "p.csv", "|".join([header, *rows]))
    assert cli.array("knn p.csv -k 1 --unweighted").tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert "'pm'" in cli.err


def test_two_sets_of_coordinates_are_ambiguous(cli):
    write_lines(cli, "p.csv", "start_lat,start_lon,end_lat,end_lon|0,0,1,1|0,1,1,5|0,5,1,2")
    cli.refuses("knn p.csv -k 1", "start_lat", "end_lat", "--coordinate")


def test_extreme_outliers_do_not_change_the_weights_of_other_points(cli):
    points = np.random.default_rng(0).random((100, 2))
    np.save("near.npy", points)
    np.save("far.npy", np.r_[points, [[1e3, 0], [0, -1e9]]])
    assert_close(cli.array("knn far.npy -k 4")[:100, :100], cli.array("knn near.npy -k 4"))


def test_sparse_signals_may_have_unsorted_indices(cli):
    sp.save_npz("x.npz", sp.csr_array(([1.0, 2], [1, 0], [0, 2, 2, 2, 2]), shape=(4, 2)), compressed=False)
    assert cli.array(f"{IDENTITY} -s x.npz")[0].tolist() == [2, 1]


def test_exported_matrix_is_not_replaced_by_the_laplacian(cli):
    for option in ("--matrix gcn", "--power 2"):
        cli.refuses(f"laplacian g.csv {option} | spectrum", "exported", "-L", status=2)
        assert_close(cli.array(f"laplacian g.csv {option} | spectrum -L normalized"), [0, 0.5, 1.5, 2])
    assert_close(cli.array("laplacian g.csv --matrix adjacency | spectrum"), cli.array("spectrum g.csv"))
