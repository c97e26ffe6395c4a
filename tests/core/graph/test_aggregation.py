import numpy as np
import pyarrow as pa
import pytest
from oracles import assert_close

from gspcli.core.graph.aggregation import aggregate_attributes
from gspcli.formats.roles.coordinate_names import find_degree_attributes

PAIRS = np.array([0, 0, 1, 1])


def aggregate_columns(columns, clusters):
    return aggregate_attributes(columns, clusters, find_degree_attributes(columns))


def test_numbers_are_averaged_without_missing_values():
    columns = {"height": np.array([1, 2, 6, np.nan, 4, np.nan]), "graph": np.array([7, 7, 7, 8, 8, 9])}
    means = aggregate_columns(columns, np.array([0, 0, 0, 1, 1, 2]))
    np.testing.assert_array_equal(means["height"], [3, 4, np.nan])
    assert means["graph"].tolist() == [7, 8, 9] and means["graph"].dtype.kind == "i"


def test_text_takes_the_majority_and_then_the_earliest():
    column = pa.array(["a", "b", "b", "z", "c", None, "", "", "d", None])
    modes = aggregate_columns({"kind": column}, np.array([0, 0, 0, 1, 1, 2, 2, 2, 2, 3]))
    assert modes["kind"].to_pylist() == ["b", "z", "d", None]


@pytest.mark.parametrize(
    ("latitude", "longitude"), [("lat", "lng"), ("stop_lat", "stop_lon"), ("Latitude", "Longitude")]
)
def test_degrees_are_averaged_on_the_sphere(latitude, longitude):
    columns = {latitude: np.array([0, 0, 80, 80]), longitude: np.array([179.5, -178.5, 0, 180])}
    means = aggregate_columns(columns, PAIRS)
    assert_close(means[latitude], [0, 90])
    assert means[longitude][0] == pytest.approx(-179.5)


def test_each_pair_of_coordinates_and_an_unpaired_longitude_keep_their_range():
    east = np.array([359, 3, 200, 210])
    columns = {"from_lat": np.zeros(4), "from_lon": east, "to_lat": np.zeros(4), "to_lon": east[::-1]}
    means = aggregate_columns(columns, PAIRS)
    assert_close(means["from_lon"], [1, 205])
    assert_close(means["to_lon"], [205, 1])
    assert_close(aggregate_columns({"lon": east}, PAIRS)["lon"], [1, 205])


def test_coordinates_beyond_the_range_of_degrees_are_plain_numbers():
    means = aggregate_columns({"lat": np.array([0, 1000, 5, 5]), "lon": np.array([-170, 170, 1, 3])}, PAIRS)
    assert (means["lat"].tolist(), means["lon"].tolist()) == ([500, 5], [0, 2])
