"""The noise level and the denoised values are right by simulation; benchmarks/denoise_sweep.py is the full sweep."""

import numpy as np
import pytest
from noisy_signals import GRAPH_FAMILIES, build_graph, build_smooth_signals, build_waves, generate_cases
from oracles import assert_close, laplacian
from scipy.sparse import csr_array

from gspcli.core.estimate import noise_sample
from gspcli.core.estimate.denoising import DenoiseSettings, denoise_on_graph, denoise_over_time
from gspcli.core.linalg.conjugate_gradients import Iteration
from gspcli.core.time.timeline import Timeline


def run_denoise(adjacency, values, **settings):
    """Return the denoised values, and the reported noise levels with NaN for none."""
    features = Timeline.of([values.shape[1]], 0)
    denoised, diagnostics = denoise_on_graph(laplacian(adjacency), values, features, False, DenoiseSettings(**settings))
    return denoised, np.array([entry.noise.level for entry in diagnostics], float)


def compute_rms(values):
    return np.sqrt(np.mean(values**2))


def test_sweep_never_does_harm_and_removes_heavy_noise():
    ratios = []
    heavy_noise_ratios = []
    noise_quotients = []
    for case in generate_cases(40, seed=7, node_counts=(300,)):
        denoised, levels = run_denoise(case.adjacency, case.noisy)
        ratios.append(case.compute_error_ratio(denoised))
        if case.noise_fraction >= 0.5 and case.signal_family in ("smooth", "count"):
            heavy_noise_ratios.append(ratios[-1])
        quotients = levels / case.compute_noise_levels()
        noise_quotients.extend(quotients[~np.isnan(quotients)])
    assert max(ratios) <= 1.1
    assert np.median(heavy_noise_ratios) < 0.6
    assert np.mean(abs(np.log2(noise_quotients)) > 1) < 0.01


@pytest.mark.parametrize(("level", "max_ratio"), [(0.05, 1.0), (1.0, 0.72), (3.0, 0.45)])
def test_random_walk_is_not_mistaken_for_noise(level, max_ratio):
    rng = np.random.default_rng(1)
    clean = rng.normal(size=(2000, 1)).cumsum(0)
    noisy = clean + level * rng.normal(size=clean.shape)
    denoised, _ = run_denoise(build_graph("path", 2000, rng)[0], noisy)
    assert compute_rms(denoised - clean) <= max_ratio * compute_rms(noisy - clean)


@pytest.mark.parametrize("family", GRAPH_FAMILIES)
@pytest.mark.parametrize("signal_count", [1, 20])
def test_white_signal_is_unchanged(family, signal_count):
    rng = np.random.default_rng(2)
    adjacency, _ = build_graph(family, 400, rng)
    values = rng.normal(size=(400, signal_count))
    denoised, levels = run_denoise(adjacency, values)
    assert (denoised == values).all()
    assert np.isnan(levels).all()


@pytest.mark.parametrize("node_count", [500, 5000])
@pytest.mark.parametrize("is_count", [False, True])
def test_result_does_not_depend_on_node_order(node_count, is_count, monkeypatch):
    monkeypatch.setattr(noise_sample, "_SAMPLE_VALUES", 2000)  # the larger graph is cut to patches
    rng = np.random.default_rng(3)
    adjacency, points = build_graph("neighbour", node_count, rng)
    clean = 4 + build_waves(points, 1, rng)
    noisy = rng.poisson(clean).astype(float) if is_count else clean + 0.5 * rng.normal(size=clean.shape)
    order = rng.permutation(node_count)
    denoised, levels = run_denoise(adjacency, noisy)
    permuted, permuted_levels = run_denoise(adjacency[order][:, order], noisy[order])
    assert levels == pytest.approx(compute_rms(noisy - clean), rel=0.15)
    assert permuted_levels == pytest.approx(levels, rel=1e-9)
    assert_close(permuted, denoised[order], 1e-7)


@pytest.mark.parametrize("settings", [{}, {"strength": 1.0}])
def test_each_of_many_columns_gets_its_own_noise_level(settings):
    rng = np.random.default_rng(4)
    adjacency, points = build_graph("path", 600, rng)
    clean = build_waves(points, 24, rng)
    true_levels = np.tile([0.02, 0.2, 2.0], 8)
    denoised, levels = run_denoise(adjacency, clean + true_levels * rng.normal(size=clean.shape), **settings)
    assert levels == pytest.approx(true_levels, rel=0.15)
    assert ((denoised - clean).std(0) < 0.6 * true_levels).all()


def test_low_poisson_counts_are_smoothed():
    rng = np.random.default_rng(5)
    adjacency, points = build_graph("path", 400, rng)
    rates = (1 + 0.8 * np.sin(15 * points)) * np.repeat([0.1, 5], [16, 4])
    counts = rng.poisson(rates).astype(float)
    denoised, levels = run_denoise(adjacency, counts)
    assert levels == pytest.approx(np.sqrt(rates.mean(0)), rel=0.15)
    assert compute_rms(denoised - rates) < 0.3 * compute_rms(counts - rates)


def test_counts_measured_with_small_error_are_not_smoothed():
    rng = np.random.default_rng(6)
    adjacency, points = build_graph("path", 1000, rng)
    counts = rng.poisson(6 + 4 * np.sin(15 * points))
    denoised, _ = run_denoise(adjacency, counts + 0.05 * rng.normal(size=counts.shape))
    assert compute_rms(denoised - counts) < 0.055


def test_rounding_does_not_hide_noise():
    rng = np.random.default_rng(7)
    adjacency, points = build_graph("path", 1000, rng)
    _, levels = run_denoise(adjacency, np.rint(10 * np.sin(15 * points) + 2 * rng.normal(size=(1000, 1))))
    assert levels == pytest.approx(2, rel=0.1)


def test_large_social_graph_is_not_cut_to_patches(monkeypatch):
    monkeypatch.setattr(noise_sample, "_SAMPLE_VALUES", 1000)
    rng = np.random.default_rng(8)
    adjacency, _ = build_graph("social", 5000, rng)
    clean = build_smooth_signals(adjacency, 1, rng)
    _, levels = run_denoise(adjacency, clean + 0.2 * rng.normal(size=clean.shape))
    assert levels == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("prior", ["smooth", "tv"])
@pytest.mark.parametrize("missing_fraction", [0, 0.3])
def test_noise_level_over_time_ignores_node_offsets(prior, missing_fraction):
    rng = np.random.default_rng(9)
    adjacency, points = build_graph("neighbour", 30, rng)
    clean = 10 * rng.normal(size=(30, 1)) + np.sin(np.arange(100) / 10 + points[:, :1])
    noisy = np.where(rng.random(clean.shape) < missing_fraction, np.nan, clean + 0.3 * rng.normal(size=clean.shape))
    settings = DenoiseSettings(prior=prior)
    denoised, (diagnostics,) = denoise_over_time(laplacian(adjacency), noisy, Timeline.of([100], 0), settings)
    assert diagnostics.noise.level == pytest.approx(0.3, rel=0.1)
    assert compute_rms(denoised - clean) < 0.6 * 0.3


def test_many_columns_on_a_tiny_graph_share_few_solver_panels(monkeypatch):
    panel_widths = []
    solve_panel = Iteration.solve_panel

    def record_panel(self, rhs, *arguments):
        panel_widths.append(rhs.shape[1])
        return solve_panel(self, rhs, *arguments)

    monkeypatch.setattr(Iteration, "solve_panel", record_panel)
    weights = np.eye(4, k=1) + np.eye(4, k=-1)
    values = np.random.default_rng(10).normal(size=(4, 50_000))
    denoised, _ = run_denoise(csr_array(weights), values, strength=2.0)
    assert_close(denoised, np.linalg.solve(np.eye(4) + 2 * (np.diag(weights.sum(1)) - weights), values))
    assert len(panel_widths) <= 20


def test_light_noise_beside_steps_on_a_weighted_graph():
    rng = np.random.default_rng(11)
    adjacency, points = build_graph("mesh", 900, rng)
    weights = adjacency * rng.uniform(0.01, 1, adjacency.shape)
    clean = np.floor(3 * points[:, :1]) * rng.normal(size=4)
    _, levels = run_denoise(csr_array(weights + weights.T), clean + 0.003 * rng.normal(size=clean.shape))
    assert levels == pytest.approx(0.003, rel=0.1)


def test_spikes_on_a_signal_that_scales_with_degree_are_not_noise():
    rng = np.random.default_rng(12)
    adjacency, points = build_graph("neighbour", 2000, rng)
    background = build_waves(points, 1, rng) * np.sqrt(adjacency.sum(1))[:, None]
    clean = background + 0.5 * (rng.random(background.shape) < 0.1)
    denoised, levels = run_denoise(adjacency, clean + 0.01 * rng.normal(size=clean.shape))
    assert compute_rms(denoised - clean) < 0.011
    assert not (levels > 0.02).any()
