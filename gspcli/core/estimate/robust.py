"""Estimates of location and scale that ignore NaN and resist outliers."""

import numpy as np

from gspcli.model.arrays import Array, slices

MEAN_ABSOLUTE_NORMAL = np.sqrt(2 / np.pi)
"""E|z| for a standard normal z."""
MEDIAN_ABSOLUTE_NORMAL = 0.6745
"""The median of |z|."""

_CLIP_DEVIATIONS = 3.0
_CHUNK_VALUES = 2**20


def compute_medians(values: Array) -> Array:
    """Return the median of the observed `values` along the last axis, or 0 where there are none."""
    medians = np.empty(values.shape[:-1])
    for rows in slices(len(values), max(1, _CHUNK_VALUES // values[0].size)):
        counts = np.count_nonzero(~np.isnan(values[rows]), axis=-1, keepdims=True)
        middle_indices = np.concatenate([(counts - 1) // 2, counts // 2], axis=-1)
        medians[rows] = np.take_along_axis(np.sort(values[rows]), middle_indices, axis=-1).mean(-1)
    return np.nan_to_num(medians)


def compute_mean_magnitudes(values: Array) -> Array:
    """Return the mean of the observed |`values`| along the last axis, or 0 where there are none."""
    return np.nansum(abs(values), axis=-1) / np.maximum(np.count_nonzero(~np.isnan(values), axis=-1), 1)


def estimate_deviations(residuals: Array) -> Array:
    """Return the standard deviation of each row of Gaussian `residuals`, from their winsorized mean magnitude."""
    magnitudes = abs(residuals)
    limits = _CLIP_DEVIATIONS / MEDIAN_ABSOLUTE_NORMAL * compute_medians(magnitudes)
    # If most residuals are exactly 0, the others are all that can set a scale.
    limits[limits <= 1e-9 * compute_mean_magnitudes(magnitudes)] = np.inf
    return compute_mean_magnitudes(np.minimum(magnitudes, limits[:, None])) / MEAN_ABSOLUTE_NORMAL
