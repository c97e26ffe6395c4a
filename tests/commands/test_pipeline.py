"""What the seven commands give, alone and after one another."""

import h5py
import numpy as np
import pytest
import scipy.sparse as sp
from oracles import assert_close, dense_laplacian, eigenpairs, filter_matrix, noise
from scipy.io import mmread

from gspcli.core.graph.laplacian import KINDS


def test_matrices_match_their_definitions(cli, W):
    d, I = W.sum(1), np.eye(40)  # noqa: E741
    L = dense_laplacian(W)
    expected = {
        "adjacency": W,
        "degree": np.diag(d),
        "transition": W / d[:, None],
        "scaled": 2 * L / eigenpairs(W)[0][-1] - I,
        "scaled --lmax 4": L / 2 - I,
        "gcn": (W + I) / np.sqrt(np.outer(d + 1, d + 1)),
        "laplacian --power 3": L @ L @ L,
        "laplacian --power 0": I,
    }
    for name, matrix in expected.items():
        assert_close(cli.array(f"laplacian g.npy --matrix {name}"), matrix)


@pytest.mark.parametrize("kind", KINDS)
def test_both_domains_filter_alike_and_the_pipe_passes_the_laplacian_on(cli, W, X, kind):
    expected = X - filter_matrix(W, lambda x: 1 / (1 + x), kind) @ X
    assert_close(cli.array(f"laplacian g.npy -L {kind} | filter -s x.npy -g tikhonov --complement"), expected)
    assert_close(cli.array(f"gft g.npy -L {kind} -s x.npy | filter -g tikhonov --complement | igft"), expected)


def test_stored_basis_projects_and_says_what_it_kept(cli, W, X):
    U = eigenpairs(W)[1][:, :6]
    assert_close(cli.array("spectrum g.npy -k 6 | gft -s x.npy | igft"), U @ U.T @ X)
    assert f"{np.sum((U.T @ X) ** 2) / np.sum(X**2):.2%} of ‖x‖²" in cli.err


def test_filter_on_the_nodes_ignores_a_partial_basis_and_on_coefficients_says_so(cli, W, X):
    assert_close(cli.array("spectrum g.npy -k 3 | filter -s x.npy -g heat"), filter_matrix(W, lambda x: np.exp(-x)) @ X)
    for stage in ("filter -g heat", "energy"):
        cli.rows(f"gft g.npy -s x.npy -k 3 | {stage}")
        assert "only those 3 of 40" in cli.err


def test_nothing_stale_survives(cli, W, X):
    cli("spectrum g.npy -k 3 | laplacian -L normalized -o b.h5")
    with h5py.File("b.h5") as file:
        assert "spectrum" not in file
    assert_close(cli.array("gft g.npy -s x.npy | gft -L normalized --impulse 3 | igft"), np.eye(40)[3])
    cli.refuses("gft g.npy -s x.npy | laplacian -L normalized --format csv", "igft")
    cli.refuses("gft g.npy -s x.npy | spectrum -k 3 --format csv", "igft")
    cli.refuses("laplacian g.npy | info --unweighted", "--unweighted", "bundle", status=2)


def test_vectors_are_found_only_for_an_output_that_holds_them(cli, W, X, monkeypatch):
    values = eigenpairs(W)[0]
    assert_close(cli.array("gft g.npy -s x.npy | spectrum"), values)
    monkeypatch.delattr(np.linalg, "eigh")
    assert_close(cli.array("spectrum g.npy"), values)
    cli.refuses("spectrum g.npy --tol 1e-20 -o y.npy", "rounding", status=3)


def test_stored_pairs_are_reused_for_any_slice_that_they_hold(cli, W, monkeypatch):
    values = eigenpairs(W)[0]
    cli("spectrum g.npy -o b.h5")
    monkeypatch.setattr("gspcli.commands.basis.compute_spectrum", None)
    assert_close(cli.array("spectrum b.h5 -k 3 --largest"), values[-3:])
    assert cli.column("spectrum b.h5 -k 2 --skip-null --values-only", "index") == [1, 2]


def test_padding_has_no_value_and_no_effect(cli, W, X):
    assert cli.column("spectrum g.npy -k 42 --pad", "eigenvalue")[-2:] == [None, None]
    assert_close(cli.array("spectrum g.npy -k 42 --pad | gft -s x.npy | filter -g expr:1 | igft"), X)
    cli.refuses("spectrum g.npy -k 40 --skip-null -o e.npy", "--pad")


def test_table_of_coefficients_comes_back_only_under_its_own_basis(cli, W, X):
    cli("gft g.npy -L normalized -s x.npy -o c.csv")
    assert_close(cli.array("igft g.npy -L normalized --coefficients c.csv"), X)
    cli.refuses("igft g.npy --coefficients c.csv -o y.npy", "eigenvalues")


def test_response_and_convolution_multiply_each_mode(cli, W, X):
    U, theta = cli.array("spectrum g.npy --vectors"), noise(40)
    np.save("t.npy", theta)
    assert_close(cli.array("filter g.npy -s x.npy --response t.npy"), U * theta @ U.T @ X)
    assert_close(cli.array("gft g.npy -s x.npy | filter --convolve t.npy | igft"), U * (theta @ U) @ U.T @ X)


def test_several_kernels_are_stacked_in_order(cli, W, X):
    kernels = ["heat", "poly:0,1", "gcn", "lowpass:modes=4", "itersine:n=2"]
    alone = [cli.array(f"filter g.npy -s x.npy -g {kernel}") for kernel in kernels]
    assert_close(cli.array("filter g.npy -s x.npy -g " + " -g ".join(kernels)), np.hstack(alone))


@pytest.mark.parametrize("bank", ["mexican-hat", "meyer:n=3", "abspline", "itersine", "chebyshev-basis:order=3"])
@pytest.mark.parametrize(("method", "tol"), [("exact", 1e-10), ("chebyshev", 2e-3)])
def test_inverse_rebuilds_the_signal(cli, W, X, bank, method, tol):
    options = f"-g {bank} --method {method}"
    line = f"filter g.npy -L normalized -s x.npy {options} | filter {options} --inverse"
    assert_close(cli.array(line), X, tol)


@pytest.mark.parametrize("extension", ["npy", "h5"])
def test_bank_written_panel_by_panel_equals_the_whole(cli, W, extension, monkeypatch):
    np.save("x.npy", noise(40, 19))
    line = "filter g.npy -s x.npy -g chebyshev-basis:order=2 --complement"
    expected = cli.array(line)
    monkeypatch.setattr("gspcli.commands.results._STREAM_BYTES", 0)
    monkeypatch.setattr("gspcli.core.linalg.operator._COMPILE_WORK", 0)
    cli(f"{line} -o y.{extension}")
    assert_close(np.load("y.npy") if extension == "npy" else cli.array("filter y.h5 -g poly:1"), expected)


def test_kernel_of_the_wrong_scale_gets_a_note(cli, W, X):
    cli.array("filter g.npy -s x.npy -g heat")
    assert not cli.err
    cli.graph(W * 1e6)
    cli.array("filter g.npy -s x.npy -g heat")
    assert "flat" in cli.err


@pytest.mark.parametrize(
    ("options", "word", "status"),
    [
        ("-g haet", "'heat'", 2),
        ("-g heat:tau=1", "tau", 2),
        ("-g heat:t=-1", "negative", 2),
        ("-g lowpass", "cutoff", 2),
        ("-g expr:1/x", "not finite", 1),
        ("-g expr:1/x --method chebyshev", "not finite", 1),
        ("-g heat --dtype float32 --tol 1e-10", "float64", 3),
        ("-g lowpass:cutoff=1,width=0 --method chebyshev", "--method", 3),
        ("-g heat:t=1e4 --inverse", "cannot be rebuilt", 1),
        ("", "-g", 2),
    ],
)
def test_bad_filter_names_its_remedy(cli, W, X, options, word, status):
    cli.refuses(f"filter g.npy -s x.npy {options} -o y.npy", word, status=status)


def test_energy_of_a_ramp_on_a_path(cli):
    cli.write("g.txt", "a b 2\nb c 3\n")
    cli.write("x.txt", "1\n2\n4\n")
    expected = {"signal": "x", "dirichlet": 14, "squared_norm": 21, "rayleigh": 14 / 21, "total_variation": 8}
    assert cli.rows("energy g.txt -s x.txt") == [expected]
    assert cli.column("energy g.txt -s x.txt --by node", "x") == [1, 7, 6]
    assert cli.rows("energy g.txt -s x.txt --by edge")[1] == {"source": "b", "target": "c", "x": 12}
    assert cli.column("energy g.txt -s x.txt -L random-walk", "squared_norm") == [pytest.approx(2 + 20 + 48)]
    assert cli.column("energy g.txt -s x.txt --center", "squared_norm") == [pytest.approx(21 - 49 / 3)]


@pytest.mark.parametrize(("n", "smooth"), [(500, False), (30_000, True)])
def test_band_energy_finds_a_tone_and_adds_up(cli, n, smooth):
    x = np.cos(2 * np.pi * (n // 5) * np.arange(n) / n) + 2
    np.save("x.npy", x)
    bands = cli.array(f"generate ring:n={n} | energy -s x.npy --by band --bands 4")[:, 0]
    assert ("estimated" in cli.err) == smooth
    assert bands.sum() == pytest.approx(x @ x, rel=1e-9)
    assert_close(bands, [4 * n, n / 2, 0, 0], 1e-4 if smooth else 1e-10)


def test_sparse_exports_hold_the_same_matrix(cli, W):
    cli("laplacian g.npy -o L.npz")
    cli("laplacian g.npy -o L.mtx")
    assert np.array_equal(sp.load_npz("L.npz").toarray(), mmread("L.mtx").toarray())
    assert cli.column("laplacian g.npy", "value") == sp.load_npz("L.npz").data.tolist()
