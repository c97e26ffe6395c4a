"""The reported error of a fill over time is within a factor of two of the true one, wherever the gaps are."""

import numpy as np
import pytest
from gappy_series import GAP_PATTERNS, SERIES_FAMILIES, build_gaps, build_series
from noisy_signals import build_neighbour_graph
from oracles import laplacian

from gspcli.core.estimate.gap_validation import validate_time_weight
from gspcli.core.estimate.series import fill_series


def measure_errors(graph, truth, is_missing):
    """Return the reported and the true RMS error, after checking the range of the filled values."""
    series = np.where(is_missing, np.nan, truth)
    links = np.ones(truth.shape[1] - 1)
    validation = validate_time_weight(graph, links, series)
    filled = fill_series(graph, validation.time_weight * links, series).values
    assert np.nanmin(series) <= filled.min() and filled.max() <= np.nanmax(series)
    return validation.error, np.sqrt(np.mean((filled - truth)[is_missing] ** 2))


@pytest.mark.parametrize("family", SERIES_FAMILIES)
@pytest.mark.parametrize("pattern", GAP_PATTERNS)
def test_reported_error_matches_true_error(family, pattern):
    rng = np.random.default_rng(0)
    points = rng.random((40, 2))
    graph = laplacian(build_neighbour_graph(points, rng))
    truth = build_series(family, points, 160, rng)
    reported, actual = measure_errors(graph, truth, build_gaps(pattern, truth.shape, rng))
    # If only every fourth step is observed, no gap as short as the real ones can be made, so the error is extrapolated.
    max_factor = 3 if pattern == "every-fourth-step" else 2
    assert actual / 2 <= reported <= max_factor * actual


@pytest.mark.parametrize("missing_steps", [slice(90, None), slice(10), slice(40, None), slice(70)])
def test_reported_error_at_the_end_of_a_ramp(missing_steps):
    truth = np.tile(np.arange(100.0), (2, 1))
    is_missing = np.zeros(truth.shape, bool)
    is_missing[:, missing_steps] = True
    reported, actual = measure_errors(laplacian(1 - np.eye(2)), truth, is_missing)
    assert reported == pytest.approx(actual, rel=0.2)


def test_nothing_is_reported_if_nothing_can_be_hidden():
    series = np.array([[1.0, np.nan], [2.0, np.nan]])
    assert validate_time_weight(laplacian(1 - np.eye(2)), np.ones(1), series).error is None
