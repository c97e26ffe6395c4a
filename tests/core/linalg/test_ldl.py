import numpy as np
import scipy.sparse as sp
from hypothesis import given
from oracles import assert_close, graphs, laplacian, noise

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.graph.generators import generate
from gspcli.core.linalg.ldl import Factor, small_factor
from gspcli.core.linalg.ordering import Ordering


@given(graphs())
def test_factor_solves_and_counts_as_dense_lapack_does(W):
    A = sp.csr_array(laplacian(W, "normalized").symmetric + sp.eye_array(W.shape[0]))
    values, sides = np.linalg.eigvalsh(A.toarray()), noise(7, W.shape[0])
    factor = Factor(A, 0.0)
    assert_close(factor.solve(sides) @ A[factor.order][:, factor.order], sides)
    small_factor(A)(panel := sides.T.copy())
    assert_close(A @ panel, sides.T)
    for shift in (0.5, 1.2345, 1.9876, 2.5432, 3.5):
        assert factor.count_below(shift) == (values < shift).sum()


def test_entries_that_cancel_leave_a_sound_factor():
    A = sp.csr_array(np.ones((20, 20)) + np.diag(np.r_[1:20, 0.0]))
    for order in (np.arange(20), np.arange(20)[::-1]):  # the row of ones, taken first, clears all others
        B = A[order][:, order]
        factor = Factor(B, 0.0, Ordering(np.arange(20, dtype=np.int32), 0, 0))
        assert_close(factor.solve(np.eye(8, 20)) @ B[factor.order][:, factor.order], np.eye(8, 20))


def test_shift_invert_finds_every_copy_of_a_torus_eigenvalue():
    ring = 4 * np.sin(np.pi * np.arange(40) / 40) ** 2
    L = laplacian(generate("torus:n=1600", 0).adjacency)
    found = compute_spectrum(L, Wanted(21, solver="shift-invert"))
    assert_close(found.eigenvalues, np.sort(np.add.outer(ring, ring), None)[:21])
