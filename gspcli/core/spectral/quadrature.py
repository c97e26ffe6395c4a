"""The energy below given frequencies, by Gauss quadrature from Chebyshev moments.

The rule is the one that Lanczos iteration gives. Unlike a smoothed series, it puts a node on each eigenvalue that holds
much of the energy, so it can tell on which side of a frequency that eigenvalue lies.
"""

import numpy as np

from gspcli.core.spectral._quadrature import diagonalize_jacobi
from gspcli.core.spectral.moments import Moments
from gspcli.model.arrays import Array, slices
from gspcli.runtime.jit.calls import run
from gspcli.runtime.threads import parallel_map

_COLUMNS_PER_BLOCK = 32
_REGULARIZATION = {"float64": 1e-10, "float32": 1e-5}
"""The initial weight of the Chebyshev measure that is added, so that rounded moments are still a measure's."""
_POSITION_ERROR = {"float64": 1e-12, "float32": 1e-6}
"""How far rounding in the recurrence may move an eigenvalue, on [−1, 1]."""
_SMOOTH_RATIO = 1.5
"""If two rules spread masses within this ratio around a point, neither is better, and they are averaged."""
_PEAK_RATIO = 2.5
"""A node with this many times the weight of both neighbours stands for a single eigenvalue."""
_WEAK_PEAK_DISTANCE = 0.03
"""So does a lower peak that lies within this fraction of the spacing of the nodes from a point."""


def estimate_cdf(moments: Moments, frequencies: Array, eigenvalue_count: int) -> tuple[Array, Array]:
    """Estimate each signal's energy strictly below each frequency.

    Parameters
    ----------
    moments : Moments
        2m + 1 moments, for a rule of m nodes.
    frequencies : ndarray of shape (f,)
        Ascending, and within (0, moments.bound).
    eigenvalue_count : int
        The size of the matrix.

    Returns
    -------
    energies : ndarray of shape (f, d)
        Monotonic in the frequency. An eigenvalue that cannot be told from a frequency is not below it.
    errors : ndarray of shape (f, d)
        The standard error that the finite number of nodes causes.
    """
    points = 2 * frequencies / moments.bound - 1 - _POSITION_ERROR[moments.dtype]
    totals = moments.values[0]
    normalized = moments.values / np.where(totals > 0, totals, 1)
    normalized[0] = 1

    def estimate_block(columns: slice) -> Array:
        return _estimate_fractions(normalized[:, columns], points, _REGULARIZATION[moments.dtype])

    blocks = parallel_map(estimate_block, slices(len(totals), _COLUMNS_PER_BLOCK))
    fractions, errors, spreads = np.concatenate(blocks, axis=2)
    errors = np.hypot(errors, np.minimum(spreads, 2 / eigenvalue_count) / 4)  # the true CDF rises in steps
    return totals * np.maximum.accumulate(fractions.clip(0, 1)), totals * errors


def predict_rule_seconds(node_count: int) -> float:
    """Return the estimated time that `estimate_cdf` takes for each signal, with a rule of this many nodes."""
    return 4e-8 * node_count**2


def _estimate_fractions(moments: Array, points: Array, regularization: float) -> Array:
    """Return the CDFs of probability measures on [−1, 1] as 3 × points × measures; see `_interpolate_rule`."""
    alphas, betas, regularizations = _compute_regularized_recurrence(moments, regularization)
    # A rule splits an eigenvalue between two nodes if it falls midway between those of the continuous part. The nodes
    # of consecutive rules interlace, so at each point one of two rules has no such pair.
    rules = [_compute_gauss_rules(alphas[:size], betas[:size]) for size in (len(alphas), len(alphas) - 1)]
    estimates = np.empty((3, len(points), moments.shape[1]))
    for column in range(moments.shape[1]):
        first, second = (_interpolate_rule(nodes[column], weights[column], points) for nodes, weights in rules)
        estimates[:, :, column] = np.where(first[2] <= second[2], first, second)
        is_smooth = np.maximum(first[2], second[2]) < _SMOOTH_RATIO * estimates[2, :, column]
        estimates[0, is_smooth, column] = (first[0] + second[0])[is_smooth] / 2
        disagreement = np.minimum(abs(first[0] - second[0]), estimates[2, :, column] / 2)
        estimates[1, :, column] = np.maximum(estimates[1, :, column], disagreement / 2)
    estimates[0] -= np.outer(1 - np.arccos(points.clip(-1, 1)) / np.pi, regularizations)
    return estimates


def _compute_regularized_recurrence(moments: Array, regularization: float) -> tuple[Array, Array, Array]:
    """Return α and β for each measure plus a multiple of the Chebyshev measure, and that multiple.

    The multiple grows until the recurrence is positive definite. Only moment 0 of the Chebyshev measure is not zero.
    """
    alphas, betas = np.zeros((2, len(moments) // 2, moments.shape[1]))
    regularizations = np.full(moments.shape[1], regularization)
    pending = np.flatnonzero(np.isfinite(moments).all(0))
    while len(pending):
        shifted = moments[:, pending]
        shifted[0] += regularizations[pending]
        alphas[:, pending], betas[:, pending] = _compute_recurrence(shifted)
        is_valid = (abs(alphas[:, pending]) < 1).all(0) & (betas[1:, pending] < 1).all(0)
        pending = pending[~is_valid]
        regularizations[pending] *= 10
    return alphas, betas, regularizations


def _compute_recurrence(moments: Array) -> tuple[Array, Array]:
    """Return the coefficients of βₖ₊₁pₖ₊₁ = (x − αₖ)pₖ − βₖpₖ₋₁, the orthonormal polynomials of each measure.

    This is the modified Chebyshev algorithm, on the integrals of pₖ·Tₗ for l ≥ k. β₀ is the square root of the mass.
    A column is NaN from where its moments stop being those of a positive measure.
    """
    size = len(moments) // 2
    alphas, betas = np.empty((2, size, moments.shape[1]))
    betas[0] = np.sqrt(moments[0])
    current = moments / betas[0]
    previous = np.zeros_like(current)
    with np.errstate(all="ignore"):
        for k in range(size):
            # x·Tₗ = (Tₗ₊₁ + Tₗ₋₁)/2, except that x·T₀ = T₁. Row j of `current` is l = k + j.
            leading_factor = 0.5 if k else 1.0
            alphas[k] = (leading_factor * current[1] - betas[k] * previous[0]) / current[0]
            if k + 1 < size:
                following = (current[2:] + current[:-2]) / 2
                following -= alphas[k] * current[1:-1]
                following -= betas[k] * previous[1 : len(current) - 1]
                betas[k + 1] = np.sqrt(leading_factor * following[0] / current[0])
                following /= betas[k + 1]
                previous = current[1:]
                current = following
    return alphas, betas


def _compute_gauss_rules(alphas: Array, betas: Array) -> tuple[Array, Array]:
    """Return the ascending nodes and their weights, with a row for each measure."""
    nodes = alphas.T.copy()
    off_diagonals = np.zeros(nodes.shape)
    off_diagonals[:, :-1] = betas[1:].T
    first_entries = np.zeros(nodes.shape)
    first_entries[:, 0] = 1
    run(diagonalize_jacobi, nodes, off_diagonals, first_entries)
    order = nodes.argsort(axis=1)
    weights = (betas[0, :, None] * first_entries) ** 2
    return np.take_along_axis(nodes, order, 1), np.take_along_axis(weights, order, 1)


def _interpolate_rule(nodes: Array, weights: Array, points: Array) -> Array:
    """Return the CDF at each point, its error, and the mass that is spread between the two nodes around the point.

    The smaller weight of two adjacent nodes is spread evenly between them, and the rest stays on the nodes. That is
    linear interpolation where the weights vary smoothly, and a step at a node that stands for one eigenvalue.
    """
    nodes = np.r_[-3, -2, nodes, 2, 3]
    weights = np.r_[0, 0, weights, 0, 0]
    lower = np.searchsorted(nodes, points) - 1
    before, left, right, after = (weights[lower + offset] for offset in (-1, 0, 1, 2))
    position = (points - nodes[lower]) / (nodes[lower + 1] - nodes[lower])
    spread = np.minimum(left, right)
    cdf = np.cumsum(weights)[lower] + spread * (position - 0.5)
    # The continuous part pulls the node of an eigenvalue aside, by up to its weight relative to the eigenvalue's.
    neighbour = np.maximum(before, right)
    is_peak = (left > _PEAK_RATIO * neighbour) | ((left > neighbour) & (position < _WEAK_PEAK_DISTANCE))
    is_on_point = is_peak & (position * left <= right / 2)
    cdf = np.where(is_on_point, np.cumsum(weights)[lower - 1] + np.minimum(before, right) / 2, cdf)
    roughness = np.maximum(abs(2 * left - before - right), abs(2 * right - left - after))
    return np.array([cdf, np.minimum(roughness, 2 * spread) / 8, spread])
