"""Separates a power spectrum into a decaying signal and the flat floor of white noise.

The model is P(λ) = σ² + a·g(λ), where the shape g is a Matérn spectrum (λ + κ)^−ν, a heat kernel exp(−tλ), or
constant. Any number of the lowest bands may hold excess power of their own. The posterior over all these models
is computed on a grid, from the Whittle likelihood of the band powers. A floor counts as identified only if the
models with much less noise, in which the signal's own roughness explains the top of the spectrum, are improbable.
The priors and thresholds trade missed noise against false floors; tests/benchmarks/denoise_sweep.py measures both.
"""

from dataclasses import dataclass

import numpy as np

from gspcli.core.estimate.power_spectrum import PowerSpectrum
from gspcli.model.arrays import Array

# Each Matérn shift κ goes with each exponent ν. κ and 1/t are in units of the mean eigenvalue.
_SHIFTS = np.repeat([0.003, 0.03, 0.1, 0.3, 1.0], 6)
_EXPONENTS = np.tile([0.5, 0.75, 1.0, 1.5, 2.0, 4.0], 5)
_HEAT_TIMES = np.array([0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0])
_NOISE_RATIOS = np.logspace(-5, 2, 43)  # σ² over the variance of the decaying signal, with a log-uniform prior

# The prior weight of each shape, with the constant one last. Exponents below 1 are rare.
_SHAPE_PRIORS = np.r_[np.where(_EXPONENTS < 1, 0.1, 1.0), np.ones(len(_HEAT_TIMES)), 4.0]
# Beside excess power, the shape is the tail that steps or irregular sampling leave. That is small, and falls as 1/λ
# or faster. A constant tail is the floor itself.
_SLOPES = np.r_[_EXPONENTS / (1 + _SHIFTS), _HEAT_TIMES]
_TAIL_PRIORS = _SHAPE_PRIORS * np.r_[np.where(_SLOPES < 0.9, 0.01, 1.0), 1e-300]
_TYPICAL_TAIL_FRACTION = 0.1  # of the signal's variance; larger tails have a falling prior
_EXCESS_PRIOR = 0.6  # the probability that some bands hold excess power
_EXCESS_LOG_RANGE = 4.0  # the width of the log-uniform prior on each excess

_MAX_DEGREES_OF_FREEDOM = 2000  # of a band: no model is trusted to better than 3%
_MAX_WHITE_PROBABILITY = 0.01
# The accepted probability of a false floor, by the floor's fraction of the variance: faint noise offers little gain.
_NOISE_FRACTIONS = (0.03, 0.6)
_MAX_FALSE_FLOOR_PROBABILITIES = (0.007, 0.12)
# On an irregular graph, a smooth signal leaks a faint floor that is uneven over the nodes, unlike noise.
_MAX_IRREGULAR_INFLATIONS = (1.3, 4.0)
# A floor far below the upper bound, or the top power, is an extrapolation that rests on the exact shape.
_MIN_FRACTION_OF_BOUND = 0.45
_MIN_FRACTION_OF_TOP = 0.35
_CONFIDENCE_Z = 3.2  # high, since the least of many limits is taken


@dataclass(frozen=True)
class NoiseFloor:
    """What a power spectrum shows about the variance σ² of white noise."""

    variance: float | None
    """The posterior median, or None if the floor is not identified."""
    upper_bound: float
    """An upper confidence limit that assumes nothing about the signal."""
    top_power: float
    """The mean power of the upper half of the modes."""
    is_white: bool
    """Whether a flat spectrum cannot be ruled out."""


def fit_noise_floor(spectra: list[PowerSpectrum], variance_inflation: float) -> NoiseFloor:
    """Return the noise floor of one signal.

    Parameters
    ----------
    spectra
        Its power spectra under one Laplacian, or several if the graph is irregular. A signal that is smooth under
        one leaks a flat tail into the others, so the spectrum with the least power in its upper half is fitted.
    variance_inflation
        The factor, at least 1, by which band powers vary more than those of a stationary Gaussian signal.
    """
    upper_bound = min(_bound_variance(spectrum.powers, _compute_weights(spectrum)) for spectrum in spectra)
    spectrum = min(spectra, key=_compute_top_power)
    top_power = _compute_top_power(spectrum)
    weights = _compute_weights(spectrum)
    if len(weights) < 2 or _compute_posterior(spectrum, weights)[1][-1].sum() > _MAX_WHITE_PROBABILITY:
        return NoiseFloor(None, upper_bound, top_power, is_white=True)

    variances, probabilities = _compute_posterior(spectrum, weights / variance_inflation)
    median = float(np.quantile(variances.ravel(), 0.5, weights=probabilities.ravel(), method="inverted_cdf"))
    noise_fraction = median / np.average(spectrum.powers, weights=spectrum.degrees_of_freedom)
    max_probability = np.interp(noise_fraction, _NOISE_FRACTIONS, _MAX_FALSE_FLOOR_PROBABILITIES)
    is_probable = probabilities[variances < median / 4].sum() < max_probability
    is_visible = median >= max(_MIN_FRACTION_OF_BOUND * upper_bound, _MIN_FRACTION_OF_TOP * top_power)
    max_inflation = np.interp(noise_fraction, _NOISE_FRACTIONS, _MAX_IRREGULAR_INFLATIONS)
    is_even = len(spectra) == 1 or variance_inflation <= max_inflation
    return NoiseFloor(
        median if is_probable and is_visible and is_even else None, upper_bound, top_power, is_white=False
    )


def _compute_weights(spectrum: PowerSpectrum) -> Array:
    """Return the degrees of freedom of each band, allowing for the error of the model."""
    return 1 / (1 / spectrum.degrees_of_freedom + 1 / _MAX_DEGREES_OF_FREEDOM)


def _compute_top_power(spectrum: PowerSpectrum) -> float:
    weights = _compute_weights(spectrum)
    is_upper = np.cumsum(weights) > weights.sum() / 2
    return float(np.average(spectrum.powers[is_upper], weights=weights[is_upper]))


def _bound_variance(powers: Array, weights: Array) -> float:
    """Return the least upper confidence limit on the mean power of any run of adjacent bands."""
    first, stop = np.triu_indices(len(powers) + 1, 1)
    energy_sums = np.cumulative_sum(powers * weights, include_initial=True)
    weight_sums = np.cumulative_sum(weights, include_initial=True)
    counts = weight_sums[stop] - weight_sums[first]
    means = (energy_sums[stop] - energy_sums[first]) / counts
    # A lower quantile of χ²/count (Wilson and Hilferty, 1931).
    spreads = 2 / (9 * counts)
    quantiles = np.maximum(1 - spreads - _CONFIDENCE_Z * np.sqrt(spreads), 0.05) ** 3
    return float((means / quantiles).min())


def _evaluate_shapes(spectrum: PowerSpectrum) -> Array:
    """Return a row for each shape g, with its value in each band and unit variance."""
    frequencies = spectrum.frequencies
    matern = (frequencies + _SHIFTS[:, None]) ** -_EXPONENTS[:, None]
    heat = np.exp(-_HEAT_TIMES[:, None] * (frequencies - frequencies.min()))
    shapes = np.vstack([matern, heat, np.ones(len(frequencies))])
    return shapes / np.average(shapes, axis=1, weights=spectrum.degrees_of_freedom)[:, None]


def _compute_posterior(spectrum: PowerSpectrum, weights: Array) -> tuple[Array, Array]:
    """Return σ² and the probability of each model, indexed by shape, noise ratio and number of bands with excess."""
    # At least a third of the modes must be free of excess power.
    cut_count = int(np.count_nonzero(np.cumsum(weights) - weights <= 2 / 3 * weights.sum()))
    is_modelled = np.arange(len(weights))[:, None] >= np.arange(cut_count)
    model_weights = weights[:, None] * is_modelled
    ratios = spectrum.powers / (_evaluate_shapes(spectrum)[:, None] + _NOISE_RATIOS[:, None])
    log_ratios = np.log(ratios)
    # The amplitude a has a closed-form maximum-likelihood estimate.
    amplitudes = ratios @ model_weights / model_weights.sum(0)
    deviances = model_weights.sum(0) * np.log(amplitudes) - log_ratios @ model_weights
    # A band with excess power fits exactly, unless it lies below the model.
    for cut in range(1, cut_count):
        shortfalls = np.minimum(log_ratios[..., :cut] - np.log(amplitudes[..., cut, None]), 0)
        deviances[..., cut] += (np.expm1(shortfalls) - shortfalls) @ weights[:cut]
    # If even the best model fits poorly, the likelihood is tempered, as in quasi-likelihood.
    dispersion = max(1.0, float((deviances / np.maximum(is_modelled.sum(0), 4)).min()))

    variances = amplitudes * _NOISE_RATIOS[:, None]
    signal_variances = np.maximum(np.average(spectrum.powers, weights=weights) - variances, amplitudes)
    log_priors = _compute_log_priors(amplitudes / signal_variances, weights / dispersion)
    log_posterior = log_priors - deviances / (2 * dispersion)
    probabilities = np.exp(log_posterior - log_posterior.max())
    return variances, probabilities / probabilities.sum()


def _compute_log_priors(tail_fractions: Array, weights: Array) -> Array:
    """Return the log prior of each model, with its excess powers integrated out.

    `tail_fractions` holds, for each model, the fraction of the signal's variance that the shape g carries.
    """
    cut_count = tail_fractions.shape[-1]
    occam_factors = np.minimum(np.sqrt(4 * np.pi / weights) / _EXCESS_LOG_RANGE, 0.5)
    log_priors = np.log(_EXCESS_PRIOR / cut_count * _TAIL_PRIORS)[:, None, None]
    log_priors = log_priors - np.log1p((tail_fractions / _TYPICAL_TAIL_FRACTION) ** 2)
    log_priors += np.cumulative_sum(np.log(occam_factors), include_initial=True)[:cut_count]
    log_priors[..., 0] = np.log((1 - _EXCESS_PRIOR) * _SHAPE_PRIORS)[:, None]
    return log_priors
