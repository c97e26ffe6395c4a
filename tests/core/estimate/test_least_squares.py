"""The errors that `fit` reports agree with the true error of its filter on new noise."""

import numpy as np
import pytest
from oracles import filter_matrix, laplacian, noise, random_graph

from gspcli.core.estimate.least_squares import draw_folds, fit_chebyshev
from gspcli.core.spectral.cache import SpectrumCache


@pytest.mark.parametrize("is_impulse", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_reported_errors_match_true_error(is_impulse, seed):
    weights = random_graph(100, seed)
    inputs = np.eye(100, 1, -seed) if is_impulse else noise(100, 1, seed=seed)
    clean = filter_matrix(weights, lambda eigenvalues: np.exp(-eigenvalues / 4)) @ inputs
    level = 0.05 * clean.std()
    outputs = clean + level * noise(100, 1, seed=100 + seed)
    cache = SpectrumCache(laplacian(weights))
    lmax = cache.lmax()
    fit = fit_chebyshev(cache, lmax, inputs, outputs, 4, 0.0, draw_folds(100, 0.2, seed))

    response = np.polynomial.Chebyshev(fit.coefficients, domain=(0, lmax))
    bias = filter_matrix(weights, response) @ inputs - clean
    true_error = np.sqrt((np.sum(bias**2) + 100 * level**2) / np.sum(outputs**2))
    assert true_error / 2 < fit.error < 2 * true_error
    assert true_error / 2 < fit.held_out_error < 2 * true_error


@pytest.mark.parametrize(
    ("fraction", "sizes"), [(0, [22]), (0.1, [12, 2, 2, 2, 2, 2]), (0.4, [6, 8, 8]), (0.9, [3, 19])]
)
def test_folds_have_the_requested_size(fraction, sizes):
    assert np.bincount(draw_folds(22, fraction, seed=0)).tolist() == sizes
