"""Without outliers, the scores follow the absolute value of a standard normal variable."""

import numpy as np
import pytest
from noisy_signals import build_graph, build_signals
from scipy.stats import norm, t

from gspcli.core.estimate.denoising import group_columns
from gspcli.core.estimate.outlier_scores import convert_t_to_normal
from gspcli.core.estimate.outliers import find_outliers
from gspcli.core.time.timeline import Timeline


@pytest.mark.parametrize("graph_family", ["path", "social"])
@pytest.mark.parametrize("signal_family", ["smooth", "rough"])
@pytest.mark.parametrize(
    ("node_count", "signal_count", "over_time", "noise_spread", "noise"),
    [
        (2000, 3, False, 0, None),
        (2000, 3, False, 0, 0.3),
        (200, 40, False, 0.5, None),
        (100, 100, True, 0, None),
        (100, 100, True, 0, 0.3),
        (100, 100, True, 0.5, None),
    ],
)
def test_scores_are_standard_normal(
    graph_family, signal_family, node_count, signal_count, over_time, noise_spread, noise
):
    rng = np.random.default_rng(0)
    adjacency, points = build_graph(graph_family, node_count, rng)
    clean = build_signals(signal_family, adjacency, points, signal_count, rng)
    if over_time:
        clean = 0.1 * clean.cumsum(1)
    node_levels = 0.3 * np.exp(noise_spread * rng.normal(size=(node_count, 1)))
    values = clean + node_levels * rng.normal(size=clean.shape)
    groups = group_columns(Timeline.of([signal_count], 0), over_time)
    outliers, _ = find_outliers(adjacency, values, groups, values.size, over_time=over_time, noise=noise)
    assert 0.04 < np.mean(outliers.scores > 1.96) < 0.06
    assert np.mean(outliers.scores > 3) < 2 * 0.0027


@pytest.mark.parametrize("degrees_of_freedom", [5, 30, 1000])
def test_t_statistics_keep_their_tail_probability(degrees_of_freedom):
    statistics = np.array([0.5, 2, 4, 8])
    expected = norm.isf(t.sf(statistics, degrees_of_freedom))
    assert convert_t_to_normal(statistics, np.array(degrees_of_freedom)) == pytest.approx(expected, rel=0.02)
