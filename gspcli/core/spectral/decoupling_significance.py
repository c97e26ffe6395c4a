"""The surrogate test of the structural-decoupling index.

Copies are drawn from the signals as they were measured. Each copy then goes through every step that the signals go
through: centring, standardising, and the choice of the low modes. Standardised signals are not stationary, so copies
drawn from them would have another distribution than the data, and p-values that are too small.
"""

import numpy as np

from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.linalg import costs
from gspcli.core.spectral.decoupling import Decoupling, compute_index, count_half_energy_modes, find_eigenspace_ends
from gspcli.core.spectral.node_gains import estimate_node_gains
from gspcli.core.spectral.surrogates import TIE_TOLERANCE, draw_signs, split_batches
from gspcli.errors import option
from gspcli.model.arrays import Array
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import progress

_FLOAT32_MAX_INDEX = 4  # beyond it, the smaller part loses too many digits to cancellation
_FLOAT32_MAX_RANGE = 1e4
_FLOAT32_TIE_TOLERANCE = 1e-5


def compute_decoupling_p_values(
    laplacian: Laplacian,
    basis: Spectrum,
    series: Array,
    observed: Decoupling,
    *,
    copy_count: int,
    seed: int,
    is_mode_count_fixed: bool,
    preprocessing: Preprocessing,
) -> Array:
    """Return each node's two-sided p-value among the indices of copies with sign-flipped Fourier coefficients.

    Parameters
    ----------
    laplacian : Laplacian
    basis : Spectrum
        All modes.
    series : ndarray of shape (n, series, steps)
        The signals before `preprocessing` and standardising.
    observed : Decoupling
        The result for the signals.
    copy_count : int
    seed : int
    is_mode_count_fixed : bool
        If False, each copy chooses its own low modes, as the signals did.
    preprocessing : Preprocessing

    Returns
    -------
    ndarray of shape (n,)
        Twice the smaller tail, each as (1 + hits)/(1 + copy_count); NaN where there is no index.
    """
    node_count, series_count, step_count = series.shape
    entries_per_copy = node_count * series_count * min(node_count, step_count)
    seconds = costs.transform_seconds(node_count * entries_per_copy, copy_count)
    costs.require_time(seconds, f"{copy_count:,} surrogates", f"Lower {option('surrogates')}.")
    sampler = _IndexSampler(laplacian, basis, series, observed, is_mode_count_fixed, preprocessing)
    upper_tail = np.ones(node_count)
    lower_tail = np.ones(node_count)
    with progress("surrogates", copy_count) as advance:
        for copies in split_batches(copy_count, entries_per_copy):
            signs = draw_signs(basis.eigenvalues, copies, seed)[:-1]
            excess = sampler.compute_indices(signs) - observed.index[:, None]
            upper_tail += (~(excess < -sampler.tie_tolerance)).sum(1)
            lower_tail += (~(excess > sampler.tie_tolerance)).sum(1)
            advance(len(copies))
    p_values = np.minimum(1, 2 * np.minimum(upper_tail, lower_tail) / (1 + copy_count))
    return np.where(np.isnan(observed.index), np.nan, p_values)


class _IndexSampler:
    """Computes the index of sign-flipped copies.

    Norms over time depend only on the Gram matrix of a series, so a factor of it with at most n columns replaces the
    time steps. A batch of copies is an array of nodes × copies × series × columns.
    """

    def __init__(
        self,
        laplacian: Laplacian,
        basis: Spectrum,
        series: Array,
        observed: Decoupling,
        is_mode_count_fixed: bool,
        preprocessing: Preprocessing,
    ) -> None:
        assert basis.eigenvectors is not None
        weights = laplacian.to_symmetric(np.ones((len(series), 1)))
        orthonormal_vectors = weights * basis.eigenvectors
        factors = _factor_series(series)
        gains = [estimate_node_gains(orthonormal_vectors, basis.eigenvalues, factor, weights) for factor in factors]
        coefficients = [
            orthonormal_vectors.T @ (weights / gain[:, None] * factor) for factor, gain in zip(factors, gains)
        ]
        norms = np.linalg.norm(factors, axis=2).T
        is_well_scaled = max(_compute_range(norms), _compute_range(weights)) < _FLOAT32_MAX_RANGE
        is_float32 = is_well_scaled and not (abs(observed.index) > _FLOAT32_MAX_INDEX).any()
        dtype = np.float32 if is_float32 else np.float64
        vector_scale = abs(basis.eigenvectors).max()

        self.tie_tolerance = _FLOAT32_TIE_TOLERANCE if is_float32 else TIE_TOLERANCE
        self._vectors = (basis.eigenvectors / vector_scale).astype(dtype)
        self._analysis = (vector_scale * weights * orthonormal_vectors).T.astype(dtype)
        self._node_weights = ((vector_scale * weights[:, 0]) ** 2).astype(dtype)
        self._coefficients = (vector_scale * np.stack(coefficients, axis=1)).astype(dtype)
        self._gains = np.transpose(gains).astype(dtype)[:, None, :, None]
        self._is_varying = norms[:, None] > 0
        self._preprocessing = preprocessing
        self._eigenspace_ends = find_eigenspace_ends(basis.eigenvalues)
        self._observed_mode_count = observed.mode_count
        self._is_mode_count_fixed = is_mode_count_fixed or len(self._eigenspace_ends) == 1

    def compute_indices(self, signs: Array) -> Array:
        """Return the index of each node (row) in the copy of each column of `signs`."""
        flipped = signs.astype(self._vectors.dtype)[:, :, None, None] * self._coefficients[:, None]
        copies = _multiply_batch(self._vectors, flipped)
        if self._preprocessing.center:
            if self._preprocessing.standardize:
                self._standardize(copies, self._is_varying)
            else:
                copies *= self._gains
            copies -= copies.mean(0)
        self._standardize(copies, self._is_varying | self._preprocessing.center)
        low_coefficients = self._compute_low_coefficients(copies)
        low_part = _multiply_batch(self._vectors[:, : len(low_coefficients)], low_coefficients)
        high_part = np.subtract(copies, low_part, out=copies)
        return compute_index(np.sqrt(_sum_squares(low_part)), np.sqrt(_sum_squares(high_part)))

    @staticmethod
    def _standardize(copies: Array, is_varying: Array) -> None:
        """Scale each series to norm 1 in place, or to 0 where `is_varying` is False."""
        norms = np.sqrt(np.vecdot(copies, copies))
        copies *= np.divide(1, norms, out=np.zeros_like(norms), where=is_varying & (norms > 0))[..., None]

    def _compute_low_coefficients(self, copies: Array) -> Array:
        """Return the coefficients of the lowest modes, with zeros beyond each copy's own cut."""
        if self._is_mode_count_fixed:
            return _multiply_batch(self._analysis[: self._observed_mode_count], copies)
        ends = self._eigenspace_ends
        total_energy = self._node_weights @ _sum_squares(copies)
        last_energy = _sum_squares(_multiply_batch(self._analysis[ends[-2] :], copies)).mean(0)
        likely_count = ends[ends.searchsorted(min(1.1 * self._observed_mode_count + 4, ends[-1]))]
        for computed_count in (likely_count, ends[-1]):
            coefficients = _multiply_batch(self._analysis[:computed_count], copies)
            mode_counts = count_half_energy_modes(_sum_squares(coefficients), ends, total_energy, last_energy)
            if mode_counts.max() <= computed_count:
                break
        coefficients = coefficients[: mode_counts.max()]
        coefficients[np.arange(len(coefficients))[:, None] >= mode_counts] = 0
        return coefficients


def _factor_series(series: Array) -> Array:
    """Return a factor of the Gram matrix of each centred series, as series × nodes × columns, scaled to at most 1."""
    shifted = series.astype(float) - series[:, :, :1]  # a constant series becomes exactly zero
    centred = shifted - shifted.mean(2, keepdims=True)
    factors = np.swapaxes(np.linalg.qr(centred.transpose(1, 2, 0), mode="r"), 1, 2)
    peaks = abs(factors).max(axis=(1, 2), keepdims=True)
    return factors / np.where(peaks > 0, peaks, 1)


def _compute_range(magnitudes: Array) -> float:
    """Return the ratio of the largest to the smallest positive value."""
    return float(magnitudes.max() / magnitudes.min(where=magnitudes > 0, initial=np.inf))


def _multiply_batch(matrix: Array, batch: Array) -> Array:
    """Multiply a matrix by the first axis of a batch."""
    return (matrix @ batch.reshape(len(batch), -1)).reshape(len(matrix), *batch.shape[1:])


def _sum_squares(batch: Array) -> Array:
    """Sum the squares of a batch over its series and columns."""
    rows = batch.reshape(*batch.shape[:2], -1)
    return np.vecdot(rows, rows)
