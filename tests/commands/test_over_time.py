"""--time is the operator L ⊗ I + B·I ⊗ Lt, checked against that matrix built in full."""

import numpy as np
import pytest
from oracles import assert_close, dense_laplacian, noise, random_graph
from scipy.linalg import expm

HOURS = np.array([0, 1, 2, 3, 7, 8, 9])
SERIES = noise(7, 40)


def joint(W, weight, links=(1,) * 6, kind="combinatorial"):
    path = np.diag(links, 1) + np.diag(links, -1)
    in_time = np.kron(dense_laplacian(path.astype(float)), np.eye(len(W)))
    return np.kron(np.eye(len(path)), dense_laplacian(W, kind)) + weight * in_time


@pytest.fixture
def J(W):
    np.save("x.npy", SERIES)
    return joint(W, 3)


@pytest.mark.parametrize("method", ["exact", "chebyshev"])
@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
def test_heat_is_the_exponential_of_the_joint_laplacian(cli, W, J, method, kind):
    got = cli.array(f"filter g.npy -s x.npy --time-weight 3 -g heat -L {kind} --method {method}")
    assert_close(got.ravel(), expm(-joint(W, 3, kind=kind)) @ SERIES.ravel(), 1e-7)


@pytest.mark.parametrize("method", ["exact", "chebyshev"])
def test_timestamps_set_the_order_and_the_weights(cli, W, method):
    order = [4, 0, 6, 1, 2, 5, 3]
    rows = [f"2024-03-01 {HOURS[i]:02}:00," + ",".join(map(str, SERIES[i])) for i in order]
    cli.write("x.csv", "\n".join(["time," + ",".join(map(str, range(40))), *rows]))
    expected = (expm(-joint(W, 1, 1 / np.diff(HOURS))) @ SERIES.ravel()).reshape(7, 40)
    assert_close(cli.array(f"filter g.npy -s x.csv --time -g heat --method {method}"), expected[order], 1e-7)
    cli.array("filter g.npy -s x.csv -g heat")
    assert "--time" in cli.err


def test_a_long_series_is_right_across_the_pieces_of_the_product(cli, W):
    np.save("x.npy", noise(1025, 40) + 1e6)
    exact, series = (cli.array(f"filter g.npy -s x.npy --time -g heat --method {m}") for m in ("exact", "chebyshev"))
    assert_close(exact - 1e6, series - 1e6, 1e-7)


def test_polynomials_and_ideal_kernels_act_on_the_joint_modes(cli, J):
    x, (values, U) = SERIES.ravel(), np.linalg.eigh(J)
    line = "filter g.npy -s x.npy --time-weight 3 -g"
    assert_close(cli.array(f"{line} poly:1,2,3").ravel(), x + 2 * J @ x + 3 * J @ J @ x)
    assert_close(cli.array(f"{line} lowpass:modes=9").ravel(), U[:, :9] @ U[:, :9].T @ x, 1e-9)
    assert_close(cli.array(f"{line} 'expr:x/lmax'").ravel(), J @ x / values[-1], 1e-7)
    assert 0.5 <= (cli.array(f"{line} lowpass:energy=50%") ** 2).sum() / (x @ x) < 0.55
    cli.refuses(f"{line} gcn -o y.npy", "--time", status=2)


@pytest.mark.parametrize("method", ["exact", "chebyshev"])
def test_a_bank_is_inverted_with_each_feature_apart(cli, W, J, method):
    np.save("x.npy", features := np.stack([SERIES, 5 * SERIES[::-1]], -1))
    bank = f"--time-weight 3 -g heat -g 'expr:1-exp(-x)' --method {method}"
    assert_close(
        cli.array(f"filter g.npy -s x.npy {bank}")[0, ..., 1].ravel(), expm(-J) @ features[..., 1].ravel(), 1e-7
    )
    assert_close(cli.array(f"filter g.npy -s x.npy {bank} | filter {bank} --inverse"), features, 1e-6)


@pytest.mark.parametrize("by", ["signal", "node", "edge"])
@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
def test_the_terms_sum_to_the_joint_energy(cli, W, J, by, kind):
    masses = np.tile(W.sum(1), 7) if kind == "random-walk" else 1
    total = cli.array(f"energy g.npy -s x.npy --time-weight 3 --by {by} -L {kind}").sum()
    assert total == pytest.approx(masses * SERIES.ravel() @ joint(W, 3, kind=kind) @ SERIES.ravel())


def test_bands_are_those_of_the_joint_frequencies(cli, J, monkeypatch):
    values, U = np.linalg.eigh(J)
    expected = np.histogram(values.clip(0), 3, (0, values[-1]), weights=(SERIES.ravel() @ U) ** 2)[0]
    assert_close(cli.array("energy g.npy -s x.npy --time-weight 3 --bands 3")[:, 0], expected)
    monkeypatch.setattr("gspcli.core.time.energy.EXACT_SECONDS", 0)
    assert_close(cli.array("energy g.npy -s x.npy --time-weight 3 --bands 3")[:, 0], expected, 0.05)


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
def test_filled_deviations_have_the_least_joint_energy(cli, kind):
    W = cli.graph(np.pad(random_graph(39, 1), (0, 1)))  # the last node is isolated
    hidden = noise(7, 40, seed=1) > 0.8
    hidden[3] = True
    np.save("x.npy", gaps := np.where(hidden, np.nan, SERIES + 1000))
    filled = cli.array(f"interpolate g.npy -s x.npy --time-weight 2 -L {kind}")
    assert (filled[~hidden] == gaps[~hidden]).all()
    assert abs(joint(W, 2, kind=kind) @ (filled - np.nanmean(gaps, 0)).ravel())[hidden.ravel()].max() < 1e-7


def test_a_node_that_is_never_known_follows_its_neighbours(cli):
    cli.graph(np.pad(np.diag([1.0, 1], 1) + np.diag([1.0, 1], -1), (0, 1)))
    np.save("x.npy", np.tile([1, np.nan, 5, np.nan], (6, 1)))
    cli.refuses("interpolate g.npy -s x.npy --time -o y.npy", "--fill")
    assert_close(cli.array("interpolate g.npy -s x.npy --time --fill 9"), np.tile([1, 3, 5, 9], (6, 1)))


@pytest.mark.parametrize("persistent", [True, False])
def test_the_time_weight_follows_the_data_and_its_error_is_honest(cli, W, persistent):
    truth = noise(400, 40).cumsum(0) if persistent else noise(400, 1) + 0.1 * noise(400, 40, seed=2)
    hidden = noise(400, 40, seed=3) > 1.3
    np.save("x.npy", np.where(hidden, np.nan, truth))
    error = np.sqrt(((cli.array("interpolate g.npy -s x.npy --time") - truth)[hidden] ** 2).mean())
    words = cli.err.replace(",", "").split()
    assert (float(words[words.index("weight") + 1]) > 10) == persistent
    assert float(words[-1].rstrip(".")) == pytest.approx(error, rel=0.2)


@pytest.mark.parametrize("command", ["interpolate", "denoise --strength 1"])
def test_filled_values_stay_in_the_observed_range_of_their_feature(cli, command):
    cli.graph(1 - np.eye(2))
    series = np.tile([[40.0, 15], [30, 5]], (10, 1))
    series[10:12] = [2, np.nan]
    np.save("x.npy", np.stack([series, -100 * series], -1))
    filled = cli.array(f"{command} g.npy -s x.npy --nodes-in 1 --time-weight 0.01")
    assert_close(filled[10:12, 1], np.tile([2, -200], (2, 1)))
