"""Gains that differ from node to node, in signals that are otherwise stationary on the graph.

The model is x = diag(g)·U·c, with uncorrelated Fourier coefficients c. Sign flips of c preserve its distribution, so
surrogates must be drawn from x/g. Sensors of unequal sensitivity have such gains, and so do standardised signals.
"""

import numpy as np

from gspcli.core.spectral.surrogates import draw_signs
from gspcli.model.arrays import Array

_REFERENCE_COPIES = 15
_REJECTION_RATIO = 1.2  # of the largest misfit among the reference copies
_ENERGY_FLOOR = 0.05  # of the mean; with fewer steps than nodes, the likelihood is otherwise unbounded
_DAMPING = 0.2  # the undamped iteration oscillates
_MAX_ITERATIONS = 200
_TOLERANCE = 1e-4
_STANDARDIZED_SPREAD = 1e-2  # of the norms; it allows for values that were rounded in a text file


def estimate_node_gains(vectors: Array, eigenvalues: Array, signals: Array, weights: Array) -> Array:
    """Estimate the gain of each node by maximum likelihood, unless the signals are consistent with equal gains.

    Parameters
    ----------
    vectors : ndarray of shape (n, n)
        The orthonormal basis U.
    eigenvalues : ndarray of shape (n,)
    signals : ndarray of shape (n, r)
        Centred signals, or any matrix with the same Gram matrix signals·signalsᵀ.
    weights : ndarray of shape (n, 1)
        The factors that take signals to the coordinates of `vectors`: D^½ for the random-walk Laplacian.

    Returns
    -------
    ndarray of shape (n,)
        The gains, up to a common factor, with the sampling noise of the fit left in the signals.
        All are 1 if the misfit of the signals is like that of their surrogates.
    """
    norms = np.linalg.norm(signals, axis=1)
    is_varying = norms > 0
    if not is_varying.any():
        return np.ones(len(signals))
    # Standardising can bias the test while its misfit is too small to detect.
    is_standardized = np.ptp(norms[is_varying]) < _STANDARDIZED_SPREAD * norms.max()
    signals = weights * signals
    if not is_standardized and _is_stationary(vectors, eigenvalues, signals):
        return np.ones(len(signals))
    gains = _fit_gains(vectors, signals, np.where(is_varying, norms, norms.max()), is_varying)
    # The fit also removes the sampling noise that looks like gains, which would leave the surrogates too much alike.
    # A copy has equal gains by construction, so its fit is a draw of that noise, and is put back.
    copy = vectors @ (draw_signs(eigenvalues, range(1), seed=0)[:-1] * (vectors.T @ (signals / gains[:, None])))
    gains /= _fit_gains(vectors, copy, np.ones(len(copy)), is_varying)
    return gains / gains.max()


def _fit_gains(vectors: Array, signals: Array, initial_gains: Array, is_varying: Array) -> Array:
    """Return the gains at which the misfit vanishes. Those of constant nodes keep their initial values."""
    gains = initial_gains.copy()
    for _ in range(_MAX_ITERATIONS):
        step = _DAMPING * _compute_misfit(vectors, vectors.T @ (signals / gains[:, None]))[is_varying]
        gains[is_varying] *= np.exp(step)
        if abs(step).max() < _TOLERANCE:
            break
    return gains


def _is_stationary(vectors: Array, eigenvalues: Array, signals: Array) -> bool:
    """Return whether the misfit of the signals is within the range of that of their sign-flipped copies."""
    coefficients = vectors.T @ signals
    signs = draw_signs(eigenvalues, range(_REFERENCE_COPIES), seed=0)[:-1]
    reference = max(np.linalg.norm(_compute_misfit(vectors, column[:, None] * coefficients)) for column in signs.T)
    return bool(np.linalg.norm(_compute_misfit(vectors, coefficients)) <= _REJECTION_RATIO * reference + _TOLERANCE)


def _compute_misfit(vectors: Array, coefficients: Array) -> Array:
    """Return log(observed/expected) of diag(Σ⁻¹·xxᵀ), where Σ is the stationary covariance with the same spectrum.

    It is zero at the maximum of the likelihood, and positive at a node whose gain is too large.
    """
    energies = np.einsum("ij,ij->i", coefficients, coefficients)
    precisions = 1 / (energies + _ENERGY_FLOOR * energies.mean())
    observed = np.einsum("ij,ij->i", vectors @ coefficients, vectors @ (precisions[:, None] * coefficients))
    expected = np.einsum("ij,ij,j->i", vectors, vectors, precisions * energies)
    ratios = np.divide(observed, expected, out=np.ones_like(observed), where=expected > 0)
    return np.log(ratios.clip(0.25, 4))
