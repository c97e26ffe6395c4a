"""The cotangent Laplacian has the degrees Σw in every command. References are dense finite-element matrices."""

import numpy as np
import pytest
import scipy.linalg
from binary_files import mesh
from oracles import assert_close, noise
from scipy.sparse import csr_array
from scipy.spatial import Delaunay

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.filters.krylov import resolvent_lanczos
from gspcli.core.graph.laplacian import KINDS, Laplacian
from gspcli.core.linalg.solve import METHODS, Solver

MESH = "m.off --weight cotangent"


def build_mesh(node_count, seed=0):
    """Return a stretched Delaunay triangulation, in which many triangles are obtuse."""
    points = np.random.default_rng(seed).random((node_count, 2))
    return np.c_[points * [4, 1], 0.2 * np.sin(4 * points[:, 0])], Delaunay(points).simplices


def assemble_stiffness(points, triangles):
    """Return ∫∇φi·∇φj for the piecewise linear basis, without computing any angle."""
    L = np.zeros((len(points), len(points)))
    for triangle in triangles:
        opposite_edges = points[np.roll(triangle, 1)] - points[np.roll(triangle, -1)]
        area = np.linalg.norm(np.cross(*opposite_edges[:2])) / 2
        L[np.ix_(triangle, triangle)] += opposite_edges @ opposite_edges.T / (4 * area)
    return L


def write_mesh(cli, points, triangles):
    cli.write("m.off", mesh("off", points, triangles.tolist()))
    return assemble_stiffness(points, triangles)


def apply_kernel(L, kind, kernel, x):
    masses = np.ones(len(L)) if kind == "combinatorial" else L.diagonal()
    values, vectors = scipy.linalg.eigh(L, np.diag(masses))
    left = np.sqrt(masses) if kind == "normalized" else np.ones(len(L))
    return left * (vectors @ (kernel(np.maximum(values, 0)) * (vectors.T @ (masses / left * x))))


def to_adjacency(L):
    return csr_array(np.diag(L.diagonal()) - L)


@pytest.fixture
def L(cli):
    stiffness = write_mesh(cli, *build_mesh(60))
    assert (np.triu(stiffness, 1) > 0).sum() > 20
    return stiffness


@pytest.fixture(scope="module")
def large_stiffness():
    return assemble_stiffness(*build_mesh(700))


@pytest.fixture
def large_L(cli, large_stiffness):
    points, triangles = build_mesh(700)
    cli.write("m.off", mesh("off", points, triangles.tolist()))
    return large_stiffness


@pytest.mark.parametrize(
    "line",
    [
        f"laplacian {MESH}",
        f"laplacian {MESH} --negative signed",
        f"spectrum {MESH} -k 3 | cluster -k 2 | laplacian",
        f"reduce {MESH} --largest-component | laplacian",
    ],
)
def test_laplacian_is_the_stiffness_matrix(cli, L, line):
    assert_close(cli.array(line), L)


def test_explicit_rule_for_negative_weights_applies(cli, L):
    W = np.maximum(to_adjacency(L).toarray(), 0)
    assert_close(cli.array(f"laplacian {MESH} --negative drop"), np.diag(W.sum(1)) - W)


@pytest.mark.parametrize("kind", ["combinatorial", "normalized"])
def test_spectrum_of_several_components(cli, kind):
    parts = [build_mesh(size, seed) for seed, size in enumerate((30, 12, 8, 5))]
    offsets = np.cumsum([0, *(len(points) for points, _ in parts)])
    triangles = np.vstack([own + offset for (_, own), offset in zip(parts, offsets)])
    L = write_mesh(cli, np.vstack([points for points, _ in parts]), triangles)
    expected = scipy.linalg.eigvalsh(L, None if kind == "combinatorial" else np.diag(L.diagonal()))
    assert_close(cli.array(f"spectrum {MESH} -L {kind} -k 9"), expected[:9])
    assert_close(cli.array(f"spectrum {MESH} -L {kind} -k 3 --largest"), expected[-3:])
    assert_close(cli.array(f"reduce {MESH} --largest-component | laplacian"), L[:30, :30])


@pytest.mark.parametrize("solver", ["shift-invert", "subspace", "approximate-cholesky"])
def test_sparse_eigensolvers(large_stiffness, solver):
    laplacian = Laplacian.from_adjacency("normalized", to_adjacency(large_stiffness), signed_degrees=True)
    expected = scipy.linalg.eigvalsh(large_stiffness, np.diag(large_stiffness.diagonal()), subset_by_index=(0, 5))
    assert_close(compute_spectrum(laplacian, Wanted(6, solver=solver)).eigenvalues, expected)


@pytest.mark.parametrize("shift", [0.0, 0.01])
@pytest.mark.parametrize("method", [None, *METHODS])
def test_linear_solvers(large_stiffness, method, shift):
    expected = noise(700, 2)
    expected -= expected.mean(0)
    solver = Solver(to_adjacency(large_stiffness), shift, 2, method, signed_degrees=True)
    assert_close(solver.solve(large_stiffness @ expected + shift * expected, 1e-12).values, expected, 1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ("heat:t=0.5 --method chebyshev", lambda x: np.exp(-0.5 * x)),
        ("tikhonov:alpha=1e4", lambda x: 1 / (1 + 1e4 * x)),
    ],
)
def test_filters_keep_their_tolerance(cli, large_L, kind, options, kernel):
    np.save("x.npy", x := noise(700) + 100)
    actual = cli.array(f"laplacian {MESH} -L {kind} | filter -s x.npy -g {options}")
    assert np.linalg.norm(actual - apply_kernel(large_L, kind, kernel, x)) <= 1e-8 * np.linalg.norm(x)


def test_lanczos_filter_for_hubs(cli, large_L, monkeypatch):
    monkeypatch.setattr("gspcli.core.filters.plan._methods", lambda job: [resolvent_lanczos])
    np.save("x.npy", x := noise(700))
    expected = apply_kernel(large_L, "combinatorial", lambda x: np.exp(-2 * x), x)
    assert np.linalg.norm(cli.array(f"filter {MESH} -s x.npy -g heat:t=2") - expected) <= 1e-8 * np.linalg.norm(x)


@pytest.mark.parametrize("threshold", [0, 10**9])
def test_energy_is_the_quadratic_form(cli, L, monkeypatch, threshold):
    monkeypatch.setattr("gspcli.core.graph.incidence.COMPILE_ENTRIES", threshold)
    np.save("x.npy", x := noise(60) + 100)
    (row,) = cli.rows(f"energy {MESH} -s x.npy")
    assert row["dirichlet"] == pytest.approx(x @ L @ x)
    assert row["total_variation"] == pytest.approx((abs(L) * abs(x[:, None] - x)).sum() / 2)
    for grouping in ("node", "edge", "band"):
        expected = x @ x if grouping == "band" else x @ L @ x
        assert cli.array(f"energy {MESH} -s x.npy --by {grouping}").sum() == pytest.approx(expected)


def test_permutation_test_ignores_an_offset(cli, L):
    np.save("x.npy", noise(60, 1) + np.array([0, 1000]))
    plain, shifted = cli.column(f"energy {MESH} -s x.npy --permutations 99", "p")
    assert plain == shifted


def test_interpolation_is_harmonic(cli, large_L):
    x = noise(700) + 100
    missing = np.arange(700) % 5 > 0
    np.save("x.npy", np.where(missing, np.nan, x))
    x[missing] = -np.linalg.solve(large_L[missing][:, missing], large_L[missing][:, ~missing] @ x[~missing])
    assert_close(cli.array(f"interpolate {MESH} -s x.npy"), x)


def test_denoising_solves_the_tikhonov_system(cli, L):
    np.save("x.npy", x := noise(60) + 100)
    assert_close(cli.array(f"denoise {MESH} -s x.npy --strength 2"), np.linalg.solve(np.eye(60) + 2 * L, x), 1e-8)


def test_outlier_is_found_on_an_offset(cli, L):
    x = 0.01 * noise(60) + 100
    x[17] += 1
    np.save("x.npy", x)
    assert cli.column(f"denoise {MESH} -s x.npy --outliers 1", "node") == ["17"]


def test_coarsening_is_the_galerkin_projection(cli, L):
    clusters = cli.array(f"coarsen {MESH} --parents")[:, 0]
    P = np.eye(clusters.max() + 1)[clusters]
    assert_close(cli.array(f"coarsen {MESH} | laplacian"), P.T @ L @ P)


def test_kron_reduction_is_the_schur_complement(cli, L):
    selected = np.arange(60) % 3 == 0
    cli.write("keep.txt", "\n".join(map(str, np.flatnonzero(selected))))
    coupling = L[~selected][:, selected]
    expected = L[selected][:, selected] - coupling.T @ np.linalg.solve(L[~selected][:, ~selected], coupling)
    assert_close(cli.array(f"reduce {MESH} --keep keep.txt | laplacian"), expected)


def test_chebnet_covers_eigenvalues_above_two(cli, L):
    lmax = scipy.linalg.eigvalsh(L, np.diag(L.diagonal()))[-1]
    assert lmax > 2.1
    line = f"train {MESH} -a x -a y --label z -m chebnet --epochs 3"
    assert_close(cli.array(f"{line} | predict"), cli.array(f"{line} --lmax {lmax} | predict"), 1e-5)


@pytest.mark.parametrize(
    "line",
    [
        f"gradient {MESH} -a x",
        f"divergence {MESH} -e cotangent",
        f"hodge {MESH} -e cotangent",
        f"laplacian {MESH} --matrix incidence",
        f"laplacian {MESH} -L magnetic",
        f"reduce {MESH} --epsilon 0.5",
    ],
)
def test_commands_that_need_positive_weights_say_so(cli, L, line):
    cli.refuses(line, "cotangent weight is negative", "--negative drop")
