"""Meshes: OFF, OBJ, PLY and STL."""

import numpy as np
import pytest
from binary_files import attributes, mesh, read
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay

POLYGON_FORMS = ["off", "obj", "ascii", "binary_little_endian", "binary_big_endian"]
POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5], [2, 0.5, 0]]


def pairs(graph):
    return [(u, v) for u, v in np.argwhere(graph.adjacency.toarray()).tolist() if u < v]


@pytest.mark.parametrize("form", [*POLYGON_FORMS, "stl", "stl-text"])
def test_each_side_of_the_triangles_is_one_edge(cli, form):
    cli.write("m", mesh(form, POINTS, [[0, 1, 2], [0, 2, 3], [2, 1, 4]]))
    graph = read("m")
    assert pairs(graph) == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 4), (2, 3), (2, 4)]
    assert set(graph.edge_weights) == {1} and "repeats_merged" not in graph.reading
    assert attributes(graph) == dict(zip("xyz", np.transpose(POINTS).tolist()))


@pytest.mark.parametrize("form", POLYGON_FORMS)
def test_polygons_have_no_diagonals_and_unused_vertices_stay(cli, form):
    cli.write("m", mesh(form, [*POINTS, [9, 9, 9]], [[2, 1, 4], [0, 1, 2, 3]]))
    assert pairs(read("m")) == [(0, 1), (0, 3), (1, 2), (1, 4), (2, 3), (2, 4)] and len(read("m").nodes) == 6
    cli.refuses("info m --weight cotangent", "not triangles")


def test_cotangent_weights_make_linear_functions_harmonic_inside_a_flat_mesh(cli):
    flat = np.random.default_rng(0).random((40, 2))
    triangles = Delaunay(flat)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    cli.write("m", mesh("off", flat @ rotation[:2], triangles.simplices.tolist()))
    W = read("m", weight="cotangent").adjacency.toarray()
    assert W.min() < 0
    residual = (np.diag(W.sum(1)) - W) @ flat
    assert_allclose(np.delete(residual, triangles.convex_hull.ravel(), axis=0), 0, atol=1e-11)
    area = sum(abs(np.linalg.det(flat[t[1:]] - flat[t[0]])) / 2 for t in triangles.simplices)
    assert_allclose(flat[:, 0] @ residual[:, 0], area)  # the integral of |∇x|²


def test_the_diagonal_of_a_turned_square_weighs_nothing_and_lengths_are_offered(cli):
    c, s = np.cos(0.3), np.sin(0.3)
    cli.write("m", mesh("obj", [[0, 0, 0], [c, s, 0], [c - s, s + c, 0], [-s, c, 0]], [[0, 1, 2], [0, 2, 3]]))
    assert_allclose(read("m", weight="cotangent").edge_weights, [0.5] * 4)
    assert_allclose(read("m", weight="length").edge_weights, [1, 2**0.5, 1, 1, 1])
    cli.refuses("info m --weight cotan", "'cotangent'")


@pytest.mark.parametrize(
    "text",
    [
        "# made by hand\r\nOFF\r\n\r\n3 1 3\r\n0 0 0\r\n 1  0\t0 # second\r\n0 1 0\r\n3 0 1 2 255 0 0",
        "OFF3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
        "\ufeffnOFF\n2\n3 1 0\n0 0\n1 0\n0 1\n3 0 1 2\n",
        "mtllib a.mtl\no a\nv 0 0 0\nv 1 0 0 1.0\nv 0 1 0\nvn 0 0 1\nvt 0 0\ns off\nf 1/1/1 2//1 \\\n 3/1\n",
        "v 0 0 0\nv 1 0 0\nl -2 -1\nv 0 1 0\nl -2 -1 1\n",
        "ply\r\nformat ascii 1.0\r\ncomment é\r\nelement vertex 3\r\nproperty float32 x\r\nproperty float32 y\r\n"
        "element edge 3\r\nproperty int vertex1\r\nproperty int vertex2\r\nend_header\r\n0 0\r\n1 0\r\n0 1\r\n"
        "0 1\r\n1 2\r\n2 0\r\n",
    ],
)
def test_a_triangle_in_each_dialect(cli, text):
    cli.write("m", text)
    assert_array_equal(read("m").adjacency.toarray(), 1 - np.eye(3))
    assert attributes(read("m"))["x"] == [0, 1, 0]


def test_normals_and_colours_are_attributes(cli):
    cli.write("m", "CNOFF\n3 1 0\n" + "".join(f"{k} {k * k} 0 0 0 1 {k} 5 6 255\n" for k in range(3)) + "3 0 1 2\n")
    found = attributes(read("m"))
    assert found["nz"] == [1, 1, 1] and found["red"] == [0, 1, 2] and found["blue"] == [6, 6, 6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 3\n", "the vertex 3"),
        ("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n999999999 0 1 2\n", "fewer vertices"),
        ("OFF\n3000000000 1 0\n0 0 0\n", "claims 3,000,000,000"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2\n", "the vertex 0"),
        ("v 0 0 0\nv 1 0 0\n", "no faces"),
        ("ply\nformat binary_big_endian 1.0\nelement vertex 9000000000\nproperty int x\nend_header\n1234", "claims"),
    ],
)
def test_a_faulty_mesh_is_refused_with_the_cause(cli, text, cause):
    cli.write("m", text)
    cli.refuses("info m", cause)
