"""Turns residuals into scores that are standard normal where there is no outlier.

The variance of the residuals is estimated globally and locally, and the two are combined as in the moderated t
statistic (Smyth, 2004): the more the local variances differ beyond chance, the more weight they get. The t
statistic is then mapped to the normal deviate with the same tail probability.
"""

from dataclasses import dataclass, replace

import numpy as np

from gspcli.model.arrays import Array

DEGREES_OF_FREEDOM_PER_VALUE = 0.7
"""What each residual adds to a robust scale estimate. Neighbouring residuals are correlated."""

_MATCHED_QUANTILE = 0.9
_MATCHED_SCORE = 1.645  # that quantile of |z|
_NORMAL_INTERQUARTILE_RANGE = 1.349
_MAX_PRIOR_DEGREES_OF_FREEDOM = 1e4
_MAX_LOG_VARIANCE = 0.5  # a wider prior would rank small deviations in calm periods above real spikes


@dataclass(frozen=True)
class VariancePrior:
    """The scaled inverse χ² distribution of the local variances of residuals."""

    variance: float
    degrees_of_freedom: float
    min_deviation: float
    """A lower limit on every standard deviation, such as that of known noise."""
    correction: float = 1.0
    """The factor on each standard deviation that gives the scores the 90th percentile of a normal variable."""

    @classmethod
    def fit(cls, residuals: Array, deviations: Array, counts: Array, min_deviation: float) -> "VariancePrior":
        """Return the prior that fits local standard `deviations`, each estimated from `counts` of the `residuals`."""
        is_usable = (deviations > 0) & (counts >= np.median(counts))
        if not is_usable.any():
            return cls(1.0, _MAX_PRIOR_DEGREES_OF_FREEDOM, min_deviation)
        lower, median, upper = np.quantile(2 * np.log(deviations[is_usable]), [0.25, 0.5, 0.75])
        # The variance of log χ²(ν) is trigamma(ν/2), which is about 2/ν + 2/ν².
        local_freedom = DEGREES_OF_FREEDOM_PER_VALUE * counts[is_usable].mean()
        excess = ((upper - lower) / _NORMAL_INTERQUARTILE_RANGE) ** 2 - 2 / local_freedom - 2 / local_freedom**2
        excess = float(np.clip(excess, 2 / _MAX_PRIOR_DEGREES_OF_FREEDOM, _MAX_LOG_VARIANCE))
        prior = cls(float(np.exp(median)), float((1 + np.sqrt(1 + 2 * excess)) / excess), 0.0)

        scores = prior.compute_scores(residuals, deviations, counts)
        scores = scores[scores > 1e-9]
        correction = float(np.quantile(scores, _MATCHED_QUANTILE)) / _MATCHED_SCORE if len(scores) else 1.0
        return replace(prior, min_deviation=min_deviation, correction=correction)

    def moderate_deviations(self, deviations: Array, counts: Array) -> Array:
        """Return the posterior standard deviations, given local `deviations` from `counts` residuals each."""
        local_freedom = DEGREES_OF_FREEDOM_PER_VALUE * counts
        sums = self.degrees_of_freedom * self.variance + local_freedom * deviations**2
        moderated = self.correction * np.sqrt(sums / (self.degrees_of_freedom + local_freedom))
        return np.maximum(moderated, self.min_deviation)

    def compute_scores(self, residuals: Array, deviations: Array, counts: Array) -> Array:
        """Return the score of each of the `residuals`."""
        degrees_of_freedom = self.degrees_of_freedom + DEGREES_OF_FREEDOM_PER_VALUE * counts
        return convert_t_to_normal(residuals / self.moderate_deviations(deviations, counts), degrees_of_freedom)


def convert_t_to_normal(statistics: Array, degrees_of_freedom: Array) -> Array:
    """Return the |z| with the same tail probability as each of the t `statistics` (Wallace, 1959)."""
    factors = (8 * degrees_of_freedom + 1) / (8 * degrees_of_freedom + 3)
    return factors * np.sqrt(degrees_of_freedom * np.log1p(statistics**2 / degrees_of_freedom))
