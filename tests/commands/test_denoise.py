"""Denoising minimises what it says, chooses a strength that helps, and finds planted spikes."""

import json

import h5py
import numpy as np
import pytest
from oracles import assert_close, dense_laplacian, noise
from scipy.optimize import minimize


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.fixture
def grid(cli):
    """A 20 × 20 grid in g.npy; returns its nodes' coordinates."""
    points = np.argwhere(np.ones((20, 20)))
    cli.graph(1.0 * (abs(points[:, None] - points).sum(2) == 1))
    return points.T / 20


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
@pytest.mark.parametrize("gaps", ["none", "shared", "own"])
def test_smooth_solves_its_normal_equations(cli, W, X, kind, gaps):
    known = {"none": X < 99, "shared": np.tile(X[:, :1] < 1, 3), "own": X < 1}[gaps]
    np.save("x.npy", np.where(known, X + 50, np.nan))
    got = cli.array(f"denoise g.npy -s x.npy --strength 0.7 -L {kind}")
    assert abs(known * (got - X - 50) + 0.7 * dense_laplacian(W, kind) @ got).max() < 1e-6


def test_smooth_over_time_works_on_deviations(cli, W):
    series = np.where(noise(9, 40, seed=1) < 1, noise(9, 40) + np.arange(40), np.nan)
    np.save("x.npy", series)
    got = cli.array("denoise g.npy -s x.npy --strength 0.7 --time-weight 2")
    deviations, path = got - np.nanmean(series, 0), np.eye(9, k=1) + np.eye(9, k=-1)
    roughness = deviations @ dense_laplacian(W) + 2 * dense_laplacian(path) @ deviations
    assert abs(np.nan_to_num(got - series) + 0.7 * roughness).max() < 1e-7


def test_total_variation_over_time_agrees_with_a_general_optimiser(cli, W):
    np.save("x.npy", series := noise(3, 40))
    joint = np.kron(np.eye(3), W) + 2 * np.kron(np.eye(3, k=1), np.eye(40))
    u, v = np.nonzero(np.triu(joint))
    K, y = np.eye(120)[u] - np.eye(120)[v], (series - series.mean(0)).ravel()
    limits = 0.2 * joint[u, v]
    flows = minimize(
        lambda p: (((y - p @ K) ** 2).sum() / 2, K @ (p @ K - y)),
        np.zeros(len(u)),
        jac=True,
        bounds=np.c_[-limits, limits],
        options={"ftol": 1e-16, "gtol": 1e-10},
    ).x
    got = cli.array("denoise g.npy -s x.npy --prior tv --strength 0.2 --time-weight 2 --tol 1e-12")
    assert_close((got - series.mean(0)).ravel(), y - flows @ K, 1e-5)
    assert "duality gap" in cli.err


def test_total_variation_gives_a_gap_its_heavier_neighbours_value(cli):
    cli.write("g.csv", "source,target,weight\na,b,1\nb,c,3\n")
    np.save("x.npy", [0, np.nan, 10])
    assert_close(cli.array("denoise g.csv -s x.npy --prior tv --strength 1 --tol 1e-10"), np.array([1, 9, 9]), 1e-6)


@pytest.mark.parametrize("hidden", [0, 0.3])
def test_total_variation_beats_smooth_on_steps(cli, grid, hidden):
    truth = 2.0 * (grid[0] > 0.5) + (grid[1] > 0.6)
    np.save("x.npy", np.where(np.random.default_rng(1).random(400) < hidden, np.nan, truth + 0.3 * noise(400)))
    smooth, tv = (rms(cli.array(f"denoise g.npy -s x.npy --prior {prior}") - truth) for prior in ("smooth", "tv"))
    assert tv < 0.9 * smooth < 0.3


def test_signals_in_different_units_each_get_their_own_strength(cli, grid):
    truth, sizes = np.c_[np.sin(3 * grid[0]), 1e5 + 900 * grid[1]], np.array([0.5, 100])
    np.save("x.npy", truth + sizes * noise(400, 2))
    assert ((cli.array("denoise g.npy -s x.npy") - truth).std(0) < 0.4 * sizes).all()


@pytest.mark.parametrize("prior", ["smooth", "tv"])
def test_rough_but_steady_signals_are_not_made_worse(cli, W, prior):
    truth = 10 * noise(1, 40, seed=1) + noise(100, 40, seed=2).cumsum(0) / 10
    np.save("x.npy", noisy := truth + 0.5 * noise(100, 40))
    assert rms(cli.array(f"denoise g.npy -s x.npy --prior {prior}") - truth) <= rms(noisy - truth)
    assert rms(cli.array(f"denoise g.npy -s x.npy --prior {prior} --time") - truth) <= 0.5 * rms(noisy - truth)


@pytest.mark.parametrize("options", ["", "--time", "--prior tv", "--time --prior tv --strength 1", "--noise 1"])
def test_a_constant_stays(cli, W, options):
    np.save("x.npy", constant := np.full((5, 40), 7.3))
    assert_close(cli.array(f"denoise g.npy -s x.npy {options}"), constant)


@pytest.mark.parametrize("option", ["", "--time"])
def test_planted_spikes_are_listed_worst_first(cli, grid, option):
    series = np.sin(3 * grid[0] + np.arange(30)[:, None] / 9) + 0.05 * noise(30, 400)
    truth, series[5, 5] = series[[0, 12, 29], [0, 210, 77]], np.nan
    series[[0, 12, 29], [0, 210, 77]] += [9, -3, 1]
    np.save("x.npy", series)
    rows = cli.rows(f"denoise g.npy -s x.npy --outliers 3 {option}")
    assert [(row["signal"], int(row["node"])) for row in rows] == [("x0", 0), ("x12", 210), ("x29", 77)]
    assert abs(np.array([row["expected"] for row in rows]) - truth).max() < 0.5


def test_a_pipe_gets_the_outliers_as_a_table(cli, W, X):
    assert cli("denoise g.npy -s x.npy --outliers 2").startswith("signal\tnode\tvalue\texpected\tscore\n")


@pytest.mark.parametrize("prior", ["smooth", "tv"])
@pytest.mark.parametrize(("steps", "option"), [(1, ""), (8, "--time"), (64, ""), (64, "--time")])
def test_roughness_larger_than_the_noise_is_not_smoothed_away(cli, grid, prior, steps, option):
    truth = 5 * np.sin(3 * grid[0]) + np.exp(0.8 * noise(400, seed=1)) * noise(steps, 400, seed=2)
    np.save("x.npy", noisy := truth + 0.1 * noise(steps, 400))
    assert rms(cli.array(f"denoise g.npy -s x.npy --prior {prior} {option}") - truth) <= 1.001 * rms(noisy - truth)
    assert "cannot be told from" in cli.err and "--noise" in cli.err


def test_a_signal_with_no_pattern_stays_unless_the_noise_is_given(cli, grid):
    np.save("x.npy", white := noise(400))
    assert_close(cli.array("denoise g.npy -s x.npy"), white)
    assert rms(cli.array("denoise g.npy -s x.npy --noise 1")) < 0.3


def test_sharp_steps_do_not_hide_light_noise(cli, grid):
    truth = 2.0 * (grid[0] > 0.5) + (grid[1] > 0.6)
    np.save("x.npy", truth + 0.05 * noise(400))
    assert rms(cli.array("denoise g.npy -s x.npy --prior tv") - truth) < 0.5 * 0.05
    assert "--noise" not in cli.err


def test_counts_are_smoothed_by_their_mean_variance(cli, grid):
    rates = 3 * np.exp(3 * grid[0])
    np.save("x.npy", counts := np.random.default_rng(0).poisson(rates))
    assert rms(cli.array("denoise g.npy -s x.npy") - rates) < 0.6 * rms(counts - rates)


def test_noise_on_a_large_graph_is_told_from_patches_of_it(cli):
    y, x = np.divmod(np.arange(300**2), 300)
    np.save("x.npy", np.sin(x / 40) + np.cos(y / 30) + 0.2 * np.random.default_rng(0).normal(size=300**2))
    cli("generate grid:n=90000 | denoise -s x.npy --strength 1 -o smooth.npy")
    assert float(cli.err.split("noise ")[1].split(";")[0]) == pytest.approx(0.2, rel=0.03)


@pytest.mark.parametrize("option", ["", "--strength 1"])
def test_unidentified_noise_is_null_in_the_history(cli, grid, option):
    np.save("x.npy", noise(400))
    cli(f"denoise g.npy -s x.npy {option} -o y.h5")
    with h5py.File("y.h5") as bundle:
        entry = json.loads(bundle["history"][-1])
    assert entry["noise"] is None
    assert entry["noise_bound"] == pytest.approx(1, rel=0.2)
    assert "noise 0" not in cli.err
    assert ("unchanged" in cli.err) == (not option)
