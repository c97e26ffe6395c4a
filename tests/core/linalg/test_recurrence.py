from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from oracles import assert_close, dense_laplacian, filter_matrix, laplacian, noise, random_graph

from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import Polynomials, apply_panels, chebyshev_moments
from gspcli.model.arrays import Panels, down_columns, whole

W = random_graph(90, seed=1, connected=False)
L = laplacian(W, "normalized").symmetric


@pytest.fixture(params=["scipy", "compiled", "renumbered"])
def operator(request):
    return Operator.prepare(L, 1e12, 1) if request.param == "renumbered" else Operator(L, request.param == "compiled")


def applied(operator, polynomials, x, dtype=float):
    shape = len(x), x.shape[1] * len(polynomials.coefficients)
    return whole(Panels(shape, np.dtype(dtype), lambda: apply_panels(operator, polynomials, x, dtype)))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_step_matches_dense_at_every_width(operator, dtype):
    series = noise(2, 8)
    matrices = [filter_matrix(W, lambda values, row=row: chebval(values - 1, row), "normalized") for row in series]
    for width in [*range(1, 36), 70]:
        x = noise(90, width)
        result = applied(operator, Polynomials(series, (0.0, 2.0)), x, dtype)
        assert_close(result, np.hstack([matrix @ x for matrix in matrices]), 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("degree", range(8))
def test_every_term_of_a_power_series_is_added_once(operator, degree):
    x, series, dense = noise(90, 2), noise(1, degree + 1), dense_laplacian(W, "normalized")
    expected = sum(c * np.linalg.matrix_power(dense, k) @ x for k, c in enumerate(series[0]))
    assert_close(applied(operator, Polynomials(series), x), expected)


def test_each_column_can_have_its_own_polynomial(operator):
    x, series = noise(90, 19), Polynomials(noise(1, 6, 19), (0.0, 2.0))
    alone = [applied(operator, replace(series, coefficients=series.coefficients[..., j]), x[:, [j]]) for j in range(19)]
    assert_close(applied(operator, series, x), np.hstack(alone))


def test_moments_are_quadratic_forms_of_chebyshev_polynomials(operator):
    x = noise(90, 3)
    terms = applied(Operator(L), Polynomials(np.eye(11), (0.0, 2.0)), x).reshape(90, 11, 3)
    assert_close(chebyshev_moments(operator, 2.0, x, 5, lambda amount: None), np.einsum("ij,ikj->kj", x, terms))


def test_threads_do_not_change_a_bit(monkeypatch):
    matrix = laplacian(random_graph(2500, seed=2, degree=30)).symmetric
    x, series, results = noise(2500, 16), Polynomials(noise(1, 9), (0.0, 200.0)), []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(applied(Operator(matrix, compiled=True), series, x))
    assert np.array_equal(*results)


@pytest.mark.parametrize("shape", [(5000, 3), (4096, 63), (100, 4), (5000, 1)])
@pytest.mark.parametrize("function", [np.add, np.fmin, np.maximum])
def test_folded_rows_reduce_as_numpy_reduces_them(shape, function):
    assert_close(down_columns(function, noise(*shape)), function.reduce(noise(*shape)))
