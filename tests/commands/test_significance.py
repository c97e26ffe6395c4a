"""Surrogates, permutation tests, the decoupling index, and summaries of many signals."""

from pathlib import Path

import numpy as np
import pytest
from oracles import assert_close, eigenpairs, masses, noise, random_graph
from scipy.integrate import trapezoid
from scipy.linalg import block_diag
from scipy.signal import lfilter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import laplacian
from scipy.stats import false_discovery_control, kstest, zscore

from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.decoupling import compute_decoupling
from gspcli.core.spectral.decoupling_significance import Preprocessing, compute_decoupling_p_values
from gspcli.core.spectral.surrogates import compute_q_values, compute_smoothness_p_values, draw_permutations

GIVEN = "g.npy -s x.npy"


@pytest.fixture
def series(W):
    """Nodes × time, smooth in part, and already standardised."""
    noise = np.random.default_rng(1).normal(size=(40, 70))
    np.save("x.npy", values := zscore(noise + W @ noise, axis=1))
    return values


def compute_basis(W, normed=False):
    return np.linalg.eigh(laplacian(W, normed=normed))[1]


def compute_index(U, modes, x):
    low = U[:, :modes] @ (U[:, :modes].T @ x)
    return np.log2(np.linalg.norm(x - low, axis=-1) / np.linalg.norm(low, axis=-1))


def assert_uniform(p):
    assert kstest(p, "uniform").pvalue > 0.01
    assert abs(np.mean(np.array(p) <= 0.05) - 0.05) < 3 * np.sqrt(0.05 * 0.95 / len(p))


@pytest.mark.parametrize("partial", ["", "-k 7"])
def test_sign_flips_keep_the_spectrum_and_treat_all_signals_alike(cli, W, X, partial):
    U = compute_basis(W)
    signs = (U.T @ cli.array(f"surrogate {GIVEN} -n 6 {partial}")).reshape(40, 6, 3) / (U.T @ X)[:, None]
    assert np.allclose(abs(signs), 1) and np.allclose(signs, signs[:, :, :1]) and 0.3 < (signs[:7] > 0).mean() < 0.7
    assert np.allclose(signs[7:], signs[7]) == bool(partial)


@pytest.mark.parametrize("partial", ["", "-k 2", "-k 9"])
@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk", "chung"])
def test_sign_flips_keep_every_mode_of_frequency_zero(cli, kind, partial):
    signs = np.ones(8) if kind == "chung" else np.sign(noise(8))
    W = cli.graph(block_diag(random_graph(12, 1), random_graph(8, 2) * np.outer(signs, signs), 1 - np.eye(2), [[0]]))
    np.save("x.npy", x := noise(len(W), 1) + 17)
    reference_kind = "normalized" if kind == "chung" else kind
    analysis = eigenpairs(W, reference_kind)[1].T * np.sqrt(masses(W, reference_kind))
    copies = cli.array(f"surrogate {GIVEN} -L {kind} --negative signed -n 12 {partial}")
    assert_close(analysis[:4] @ copies, np.tile(analysis[:4] @ x, 12))
    assert_close(abs(analysis @ copies), np.tile(abs(analysis @ x), 12))
    assert not np.allclose(copies, x)


@pytest.mark.parametrize("method", ["signs", "permute"])
def test_a_copy_depends_only_on_the_seed_and_its_number(cli, W, X, method, monkeypatch):
    line = f"surrogate {GIVEN} --method {method}"
    few = cli.array(f"{line} -n 3")
    monkeypatch.setattr("gspcli.core.spectral.surrogates._BATCH_ENTRIES", 1)
    assert np.allclose(cli.array(f"{line} -n 5")[:, :9], few)
    assert not np.allclose(cli.array(f"{line} -n 3 --seed 1"), few)


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
def test_permutation_p_counts_the_shuffles_that_are_as_smooth(cli, W, X, kind):
    np.save("x.npy", X + 3)
    observed = cli.array(f"energy {GIVEN} -L {kind}")
    energies = cli.array(f"surrogate {GIVEN} -L {kind} --method permute -n 99 | energy").reshape(99, 3)
    p = cli.column(f"energy {GIVEN} -L {kind} --permutations 99", "p")
    assert np.allclose(p, (1 + (energies <= observed).sum(0)) / 100)


@pytest.mark.parametrize(
    ("kind", "phase"), [("chung", 1), ("magnetic", 1), ("magnetic-normalized", 1j), ("combinatorial", 1j)]
)
def test_permutation_p_follows_arcs_and_complex_signals(cli, W, X, kind, phase):
    cli.graph(np.triu(W) + np.roll(np.eye(40), 1, axis=1))
    x = X + phase * (2 + X[::-1] ** 2)
    np.save("x.npy", x)
    np.save("copies.npy", x[draw_permutations(40, range(99), 0)].reshape(40, -1))
    observed, energies = (cli.array(f"energy g.npy --directed -L {kind} -s {name}.npy") for name in ("x", "copies"))
    p = cli.column(f"energy {GIVEN} --directed -L {kind} --permutations 99", "p")
    assert np.allclose(p, (1 + (energies.reshape(99, 3) <= observed).sum(0)) / 100)


def test_an_offset_changes_no_p_and_ties_are_hits(cli, W, X):
    np.save("x.npy", np.c_[X, X + 1.7e9, np.full(40, 0.1)])
    p = cli.column(f"energy {GIVEN} --permutations 199", "p")
    assert p[:3] == p[3:6] and p[6] == 1
    cli.graph(1 - np.eye(40))
    assert cli.column(f"energy {GIVEN} --permutations 199", "p") == [1] * 7


@pytest.mark.parametrize("kind", ["combinatorial", "normalized"])
def test_permutation_p_is_uniform_under_the_null(W, kind):
    L, random = Laplacian(kind, csr_array(W), W.sum(1)), np.random.default_rng(2)
    assert_uniform(
        np.hstack([compute_smoothness_p_values(L, random.exponential(size=(40, 8)), 99, k) for k in range(60)])
    )


def test_permutation_p_is_uniform_for_standardised_autocorrelated_series(W):
    L = Laplacian("normalized", csr_array(W), W.sum(1))
    p_values = []
    for trial in range(300):
        innovations = np.random.default_rng(trial).standard_t(3, size=(40, 30))
        signals = zscore(lfilter([1], [1, -0.9], innovations), axis=1)
        p_values.append(compute_smoothness_p_values(L, signals[:, -1:], 99, trial)[0])
    assert_uniform(p_values)


def simulate_null_scans(kind, distort, scan_count, copy_count):
    """Return the p-values of scans that are stationary on a dense graph, heavy-tailed and autocorrelated in time."""
    W = random_graph(30, seed=4, degree=12, orders=2)
    L = Laplacian(kind, csr_array(W), W.sum(1))
    basis = SpectrumCache(L).basis()
    amplitudes = 1 / np.sqrt(basis.eigenvalues / basis.eigenvalues.mean() + 0.1)
    settings = {"copy_count": copy_count, "is_mode_count_fixed": False, "preprocessing": Preprocessing()}
    p_values = []
    for trial in range(scan_count):
        innovations = np.random.default_rng(trial).standard_t(5, size=(30, 300))
        signals = distort(basis.eigenvectors * amplitudes @ lfilter([1], [1, -0.6], innovations))
        observed = compute_decoupling(L, basis, zscore(signals, axis=1), None)
        p_values.append(compute_decoupling_p_values(L, basis, signals[:, None], observed, seed=trial, **settings))
    return np.array(p_values)


@pytest.mark.parametrize("kind", ["normalized", "combinatorial"])
@pytest.mark.parametrize(
    "distort",
    [lambda x: x, lambda x: x * np.exp(0.4 * noise(30, 1)), lambda x: zscore(x, axis=1)],
    ids=["stationary", "node gains", "standardised"],
)
def test_decoupling_p_is_uniform_under_the_null(kind, distort):
    p_values = simulate_null_scans(kind, distort, scan_count=80, copy_count=119)
    assert 0.035 < np.mean(p_values <= 0.05) < 0.065
    assert 0.46 < np.mean(p_values <= 0.5) < 0.55


def test_decoupling_q_bounds_the_scans_with_a_false_discovery():
    p_values = simulate_null_scans("normalized", lambda x: x, scan_count=60, copy_count=1199)
    assert sum(compute_q_values(scan).min() <= 0.1 for scan in p_values) <= 10  # the 97th centile at a rate of 0.1


def test_decouple_finds_nothing_in_white_noise_despite_standardising(cli, W):
    p = []
    for trial in range(12):
        np.save("x.npy", np.random.default_rng(trial).normal(size=(200, 40)))
        p += cli.column(f"decouple {GIVEN} --surrogates 199 --seed {trial}", "p")
    assert_uniform(p)


def compute_reference_index(W, kind, signals, options):
    """Return the index and the number of low modes by the definition, for signals of nodes × series × steps."""
    if "--standardize" in options:
        signals = zscore(signals, axis=2)
    if "--center" in options:
        signals = signals - signals.mean(0)
    weighted = np.sqrt(masses(W, kind))[:, None] * zscore(signals, axis=2).reshape(len(W), -1)
    U = eigenpairs(W, kind)[1]
    energies = ((U.T @ weighted) ** 2).mean(1)
    half_count = next(k for k in range(1, len(W) + 1) if trapezoid(energies[:k]) >= trapezoid(energies) / 2)
    mode_count = 5 if "--modes 5" in options else half_count
    return compute_index(U, mode_count, weighted), mode_count


@pytest.mark.parametrize("options", ["", "--modes 5", "--center", "--standardize", "--standardize --center"])
@pytest.mark.parametrize("kind", ["normalized", "combinatorial", "random-walk"])
def test_decouple_treats_each_copy_as_the_signals(cli, W, kind, options):
    eigenvalues, U = eigenpairs(W, kind)
    signals = U / np.sqrt(np.outer(masses(W, kind), eigenvalues + 0.3)) @ noise(40, 70)
    np.save("x.npy", signals + 1e4 * noise(40, 1))
    copies = cli.array(f"surrogate {GIVEN} -L {kind} -n 49").reshape(40, 49, 1, 70).swapaxes(0, 1)
    index, mode_count = compute_reference_index(W, kind, signals[:, None], options)
    null = np.array([compute_reference_index(W, kind, copy, options)[0] for copy in copies])
    actual_index, p, q = cli.array(f"decouple {GIVEN} -L {kind} --surrogates 49 {options}")[:, 2:].T
    assert np.allclose(actual_index, index) and np.allclose(q, false_discovery_control(p))
    hits = np.minimum((null >= index).sum(0), (null <= index).sum(0))
    ties = (abs(null - index) < 2e-5).sum(0)  # in single precision, these may count for both tails
    assert ties.sum() <= 2
    assert (np.minimum(hits + 1, 25) <= np.round(25 * p)).all() and (np.round(25 * p) <= hits + ties + 1).all()
    assert "--modes" in options or f"lowest {mode_count} modes" in cli.err


def test_decoupling_p_standardises_each_series_by_itself(W):
    L = Laplacian("normalized", csr_array(W), W.sum(1))
    basis = SpectrumCache(L).basis()
    series = (basis.eigenvectors / (basis.eigenvalues + 0.3) @ noise(40, 120)).reshape(40, 2, 60)
    observed = compute_decoupling(L, basis, zscore(series, axis=2).reshape(40, -1), None)
    settings = {"copy_count": 49, "seed": 0, "is_mode_count_fixed": False, "preprocessing": Preprocessing()}
    plain, rescaled = (
        compute_decoupling_p_values(L, basis, values, observed, **settings)
        for values in (series, series * [[1], [1e9]])
    )
    assert_close(rescaled, plain)
    assert 0.3 < plain.mean() < 0.7


def test_decoupling_p_does_not_depend_on_the_units_of_each_node(cli, W, series):
    expected = cli.column(f"decouple {GIVEN} --surrogates 49", "p")
    np.save("x.npy", 1e4 + series * np.arange(1, 41)[:, None])
    assert np.allclose(cli.column(f"decouple {GIVEN} --surrogates 49", "p"), expected)


def test_default_cut_keeps_a_repeated_eigenvalue_whole(cli):
    ring = np.roll(np.eye(12), 1, axis=0) + np.roll(np.eye(12), -1, axis=0)
    order = np.random.default_rng(0).permutation(12)
    for seed in range(4):
        indices = []
        for nodes in (np.arange(12), order):
            cli.graph(ring[nodes][:, nodes])
            np.save("x.npy", noise(12, 30, seed=seed)[nodes])
            indices.append(np.array(cli.column(f"decouple {GIVEN}", "index")))
            assert "repeated" not in cli.err
        assert_close(indices[1], indices[0][order])


def test_the_index_becomes_a_node_attribute(cli, W, series):
    index = cli.column(f"decouple {GIVEN}", "index")
    assert np.allclose(cli.array(f"decouple {GIVEN} | filter -a index -g poly:1"), index)


def test_an_isolated_node_has_no_index(cli, W, series):
    W[0], W[:, 0] = 0, 0
    cli.graph(W)
    first, *others = cli.rows(f"decouple {GIVEN} --surrogates 19")
    assert first["index"] is first["p"] is first["q"] is None and all(row["q"] <= 1 for row in others)
    cli(f"decouple {GIVEN} -o index.png")
    assert Path("index.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_be_done_is_refused(cli, W, series):
    cli.refuses("decouple g.npy --impulse 0", "one signal")
    cli.refuses(f"decouple {GIVEN} --modes 40", "no modes above")
    cli.refuses(f"energy {GIVEN} --permutations 9 --by node", "--by signal", status=2)
    cli.write("long.edges", "".join(f"{k} {k + 1}\n" for k in range(60_000)))
    cli.refuses("surrogate long.edges --impulse 0", "--method permute")
    cli.refuses("decouple long.edges --impulse 0 --impulse 1", "--modes")


def test_standardising_skips_gaps_and_zeroes_constant_nodes(cli, W, series):
    values = 5 + 3 * series
    values[0], values[1, :9] = 0.1, np.nan
    np.save("x.npy", values)
    got = cli.array(f"interpolate {GIVEN} --standardize")
    assert not got[0].any() and np.allclose(got[1, 9:], zscore(series[1, 9:])) and np.allclose(got[2:], series[2:])


@pytest.mark.parametrize("streamed", [0, 2**27])
def test_summaries_have_a_column_for_each_kernel(cli, W, series, streamed, monkeypatch):
    monkeypatch.setattr("gspcli.commands.results._STREAM_BYTES", streamed)
    np.save("x.npy", series + 1)
    line = f"filter {GIVEN} -g heat -g tikhonov"
    bank = cli.array(line).reshape(40, 2, 70)
    assert np.allclose(cli.array(f"{line} --summarize mean"), bank.mean(2))
    assert np.allclose(cli.array(f"{line} --summarize rms"), np.sqrt((bank**2).mean(2)))
    assert np.allclose(cli.array(f"gft {GIVEN} --summarize mean"), cli.array(f"gft {GIVEN}").mean(1))
