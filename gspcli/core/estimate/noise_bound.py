"""An upper bound on Gaussian noise from the distribution of differences, which spikes and steps do not inflate.

A contrast is a linear combination of values with unit norm. Noise of deviation σ multiplies its characteristic
function φ(u) by exp(−σ²u²/2), so σ² ≤ −2·log φ(u)/u² for every u, whatever the signal is.
"""

import numpy as np

from gspcli.model.arrays import Array

_BIN_COUNT = 2**15
_BINS_PER_DECILE = 64  # histogram bins between 0 and the lowest decile of the absolute contrasts
_MAIN_LOBE_Z = 5.0  # standard errors by which φ must exceed zero, from u = 0 up
_SIDE_LOBE_Z = 7.0  # the same for a later peak, which discrete levels give; hundreds of u are tried
_CONFIDENCE_Z = 1.5
_SELECTION_MARGIN = 1.07  # the least of many limits is biased low


def bound_gaussian_variance(contrasts: Array, independent_count: int, resolution: float = 0.0) -> float:
    """Return an upper confidence limit on the variance of Gaussian noise in `contrasts`.

    Parameters
    ----------
    contrasts
        A vector of contrasts that would be near zero without noise. NaN is ignored.
    independent_count
        The number of independent values that they were computed from.
    resolution
        The spacing of the contrasts, if the data is quantized. Rounding makes φ periodic.

    Returns
    -------
    float
        The limit, or infinity if there are too few contrasts.
    """
    magnitudes = abs(contrasts[~np.isnan(contrasts)])
    count = min(len(magnitudes), independent_count)
    if count < _MAIN_LOBE_Z**2:
        return np.inf
    if not magnitudes.any():
        return 0.0
    decile = max(float(np.quantile(magnitudes, 0.1)), resolution / 4, 1e-9 * float(magnitudes.max()))
    bin_width = decile / _BINS_PER_DECILE
    # Wrapping around the histogram's period does not change cos(u·x) at the frequencies of its FFT.
    bins = np.rint(magnitudes / bin_width).astype(np.int64) % _BIN_COUNT
    characteristic = np.fft.rfft(np.bincount(bins, minlength=_BIN_COUNT)).real / len(bins)

    indices = np.arange(1, _BIN_COUNT // 32)
    frequencies = 2 * np.pi * indices / (_BIN_COUNT * bin_width)
    means = characteristic[indices]
    standard_errors = np.sqrt(np.maximum((1 + characteristic[2 * indices]) / 2 - means**2, 0) / count)
    lower_limits = means - _CONFIDENCE_Z * standard_errors - 1 / count
    z_scores = means * np.sqrt(2 * count)
    is_significant = np.logical_and.accumulate(z_scores > _MAIN_LOBE_Z) | (z_scores > _SIDE_LOBE_Z)
    is_usable = is_significant & (lower_limits > 0) & (frequencies * resolution <= np.pi)
    limits = -2 * np.log(lower_limits[is_usable]) / frequencies[is_usable] ** 2
    return _SELECTION_MARGIN * float(limits.min(initial=np.inf))


def find_resolution(values: Array) -> float:
    """Return the typical spacing of quantized `values`, or 0 if most of them are distinct. NaN is ignored."""
    observed = values[~np.isnan(values)]
    levels, counts = np.unique(observed, return_counts=True)
    is_repeated = counts > 1
    if np.count_nonzero(is_repeated) < 2 or 2 * counts[is_repeated].sum() < len(observed):
        return 0.0
    return float(np.median(np.diff(levels[is_repeated])))
