"""Tables that could be misread without a word."""

from pathlib import Path

import numpy as np
import pytest
from oracles import assert_close

from gspcli.display.plots.coordinates import own_coordinates
from gspcli.formats.graphs.reader import read_input
from gspcli.formats.roles.coordinate_names import geographic_columns
from gspcli.model.read_options import ReadOptions

PLACES = np.random.default_rng(0).uniform([68, 10], [72, 30], (30, 2))
STATIONS = 400001 + np.random.default_rng(1).permutation(5000)[:30]


def write_columns(cli, name, header, *columns):
    cli.write(name, header + "\n" * bool(header) + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns)))


def neighbours(cli, options=""):
    np.save("p.npy", PLACES)
    return cli.array(f"knn p.npy -k 3 {options}")


@pytest.mark.parametrize(
    ("header", "leading"),
    [
        ("station,a,b", [STATIONS]),
        ("buoy,a,b", [STATIONS]),
        ("", [STATIONS]),
        ("", [STATIONS.astype(float)]),
        ("", [range(30)]),
        (",a,b", [range(1, 31)]),
        (",buoy,a,b", [range(30), STATIONS]),
        ("zone_id,site,a,b", [STATIONS % 3, STATIONS]),
    ],
)
def test_ids_and_row_numbers_are_no_coordinates(cli, header, leading):
    write_columns(cli, "p.csv", header, *leading, *PLACES.T)
    assert_close(cli.array("knn p.csv -k 3"), neighbours(cli))


def test_whole_coordinates_stay_coordinates_when_so_headed_or_declared(cli):
    np.save("p.npy", np.c_[STATIONS, PLACES[:, 0]])
    for header, options in (("x,y", ""), ("", "--id-column none")):
        write_columns(cli, "p.csv", header, STATIONS, PLACES[:, 0])
        assert_close(cli.array(f"knn p.csv -k 3 {options}"), cli.array("knn p.npy -k 3"))


@pytest.mark.parametrize(
    ("header", "options"),
    [("stop_lon,stop_lat", ""), ("Lng,Lat", "--coordinate lng --coordinate lat"), ("x,y", "--metric haversine")],
)
def test_degrees_lie_on_a_sphere(cli, header, options):
    write_columns(cli, "p.csv", header, *PLACES.T[::-1])
    assert_close(cli.array(f"knn p.csv -k 3 {options}"), neighbours(cli, "--metric haversine"))
    assert_close(cli.array("knn p.csv -k 3 --metric euclidean"), neighbours(cli))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["id", "decimalLongitude", "decimalLatitude"], (2, 1)),
        (["INTPTLAT", "INTPTLONG"], (0, 1)),
        (["Lat (°N)", "Long (°E)"], (0, 1)),
        (["end_lat", "start_lng", "start_lat", "end_lng"], (0, 3)),
        (["flat", "colon", "latency", "long"], None),
    ],
)
def test_headings_of_degrees(names, expected):
    assert geographic_columns(names) == expected


def test_row_numbers_are_no_weights_or_signals(cli):
    write_columns(cli, "x.csv", "", range(1, 31), *PLACES.T)
    np.save("x.npy", x := np.eye(30))
    assert_close(cli.array("generate ring:n=30 | filter -s x.npy -g poly:1 --mix x.csv"), x @ PLACES)
    write_columns(cli, "s.csv", "", STATIONS, *PLACES.T)
    cli.graph(np.roll(x, 1, 0))
    assert_close(cli.array("filter g.npy -s s.csv -g poly:1"), PLACES)


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("1,2.0\n2,3.0\n", ["1", "2", "3"]),
        ("5 1e+05\n100000 7\n", ["5", "7", "100000"]),
        ("1.0 2.0\n2.0 3.0\n", ["1.0", "2.0", "3.0"]),
        ("007 2.0\n7 2\n", ["2", "007", "7"]),
        ("1 1.0\n1.1 1.10\n", ["1", "1.0", "1.1", "1.10"]),
    ],
)
def test_whole_numbers_in_two_spellings_are_one_id(cli, content, nodes):
    cli.write("g", content)
    assert cli.column("spectrum g --vectors", "node") == nodes


@pytest.mark.parametrize("graph", ["1 2\n2 3\n", "1.0 2.0\n2.0 3.0\n"])
@pytest.mark.parametrize(
    "table", ["id,v\n3.0,30\n1,10\n2.0,20\n", "v,id\n30,3\n10,1\n20,2\n", "t,3.0,1.0,2.0\n0,30,10,20\n"]
)
def test_either_spelling_joins(cli, graph, table):
    cli.write("g", graph)
    cli.write("s", table)
    assert_close(cli.array("filter g -s s -g poly:1").ravel(), [10, 20, 30])


def test_either_spelling_serves_in_a_node_list_and_a_node_table(cli):
    cli.write("g", "1 2\n2 3\n")
    cli.write("n", "id,v\n3.0,30\n1.0,10\n2.0,20\n")
    assert_close(cli.array("filter g --node-list n --node-table n -a v -g poly:1"), [30, 10, 20])


@pytest.mark.parametrize(
    "content",
    [
        "id,label\n1,red\n2,red\n3,blue\n",
        "id,target\n0,1\n1,0\n2,1\n",
        "name,age\nann,30\nbob,41\n",
        "station,lat,lon\n7,1.5,2.5\n8,3.5,4.5\n",
        "401,37.36,-121.9\n407,37.25,-121.8\n403,37.11,-121.7\n402,37.12,-121.6\n",
    ],
)
def test_table_of_nodes_is_no_edge_list(cli, content):
    cli.write("g", content)
    cli.refuses("info g", "table of nodes", "--node-table")


@pytest.mark.parametrize("content", ["id,parent\n2,1\n3,1\n", "name,knows\nann,bob\nbob,eve\neve,bob\n"])
def test_list_of_links_headed_by_id_is_an_edge_list(cli, content):
    cli.write("g", content)
    assert cli.rows("info g")["edges"] == 2


def test_only_coincident_points_are_linked_at_distance_zero(cli):
    points = np.array([0, 0, 1, 3, 3, 3.0])
    distances = abs(points - points[:, None])
    np.savetxt("d.txt", np.tril(distances))
    np.save("d.npy", distances)
    for name in ("d.txt", "d.npy"):
        W = cli.array(f"laplacian {name} --distance value --sigma 1 --matrix adjacency")
        assert_close(W, np.exp(-(distances**2)) - np.eye(6))
    cli.write("twins.txt", "0 0 1 0\n0 0 1 0\n1 1 0 2\n0 0 2 0\n")
    assert cli.rows("info twins.txt --distance value")["edges"] == 3


def test_two_encodings_in_one_file_are_refused(cli):
    cli.write("g", "Bern,Zürich\n".encode() + "Zürich,Chur\n".encode("cp1252"))
    cli.refuses("info g", "two encodings", "line 1")


def test_guessed_weight_is_told(cli):
    cli.write("g", "1 2 1000000000000.0\n")
    assert cli.rows("info g")["total_weight"] == 1e12
    assert "the weight is column 3" in cli.err
    cli("info g --weight 3")
    assert not cli.err


def test_matrix_may_have_an_empty_label(cli):
    cli.write("g", '"";"a";"";"c"\n"a";0;2;0\n"";2;0;3\n"c";0;3;0\n')
    assert_close(cli.array("laplacian g --matrix adjacency"), [[0, 2, 0], [2, 0, 3], [0, 3, 0]])


def test_composed_and_decomposed_accents_are_one_id(cli):
    cli.write("g", "Bern,Z\u00fcrich\nZu\u0308rich,Chur\n")
    cli.write("s", "id,v\nZu\u0308rich,2\nBern,1\nChur,3\n")
    assert_close(cli.array("filter g -s s -g poly:1"), [1, 2, 3])


def test_labelled_matrix_may_have_a_title_of_several_cells(cli):
    cli.write("g", "Details,Values,,\n,a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n")
    assert cli.rows("info g")["total_weight"] == 3


def test_plots_find_degrees_with_a_prefix(cli):
    write_columns(cli, "p.csv", "stop_lat,stop_lon", *PLACES.T)
    cli("knn p.csv -k 3 -o g.h5")
    assert_close(own_coordinates(read_input(Path("g.h5"), ReadOptions()).graph).points, PLACES[:, ::-1])
