"""Equal bands of frequency from 0 to λmax, and the rule that an eigenvalue on a boundary is in the band above."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.spectral.moments import Moments
from gspcli.core.spectral.quadrature import estimate_cdf, predict_rule_seconds
from gspcli.model.arrays import Array

_EIGENVALUE_ERROR = 1e-12  # of λmax
_LANCZOS_LMAX_ERROR = 2e-7  # the relative amount by which a converged Lanczos value may have been raised
_STEPS_PER_BAND = 16
_MIN_STEPS_PER_BAND = 3
_MIN_STEPS = 64
_PREFERRED_MAX_STEPS = 1024  # the quadrature costs steps², so beyond this each band gets fewer
_TARGET_ERROR = 1e-3  # of a signal's energy
_REFINEMENT_FACTOR = 3
_REFINEMENT_SECONDS = 1.5  # estimated time


@dataclass(frozen=True)
class MomentSource:
    """Signals whose Chebyshev moments can be computed to any order."""

    compute_moments: Callable[[int], Moments]
    """Takes the number of steps of the recurrence."""
    bound: float
    eigenvalue_count: int
    step_seconds: float
    """The estimated time for one step on all signals."""


@dataclass(frozen=True)
class BandEstimate:
    """Energies by Gauss quadrature, with a row for each band and a column for each signal."""

    energies: Array
    standard_errors: Array
    moment_count: int

    @property
    def relative_error(self) -> float:
        """The largest standard error, as a fraction of its signal's energy."""
        totals = self.energies.sum(0)
        return float((self.standard_errors / np.where(totals > 0, totals, 1)).max())


@dataclass(frozen=True)
class Bands:
    """Equal bands that cover the spectrum."""

    edges: Array
    """The count + 1 boundaries, from 0 to λmax."""
    thresholds: Array
    """The inner boundaries, lowered by the rounding errors of λmax and of an eigenvalue."""

    @classmethod
    def divide(cls, lmax: float, count: int, *, is_lmax_exact: bool) -> "Bands":
        """Divide [0, lmax] into `count` bands. `is_lmax_exact` is False if lmax comes from Lanczos iteration."""
        edges = np.linspace(0, lmax or 1.0, count + 1)
        lmax_error = 0 if is_lmax_exact else _LANCZOS_LMAX_ERROR
        return cls(edges, edges[1:-1] * (1 - lmax_error) - _EIGENVALUE_ERROR * edges[-1])

    @property
    def count(self) -> int:
        """The number of bands."""
        return len(self.edges) - 1

    def sum_by_band(self, eigenvalues: Array, weights: Array) -> Array:
        """Sum the rows of `weights`, one for each eigenvalue, by band. A NaN eigenvalue is padding."""
        band_indices = np.searchsorted(self.thresholds, np.nan_to_num(eigenvalues), side="right")
        size = len(band_indices)
        membership = csr_array((np.ones(size), band_indices, np.arange(size + 1)), shape=(size, self.count))
        return membership.T @ weights

    def estimate_by_band(self, source: MomentSource) -> BandEstimate:
        """Estimate the energy by band, with more moments while the error is large and they are cheap."""
        bands_in_interval = self.count * source.bound / self.edges[-1]
        preferred_steps = np.clip(_STEPS_PER_BAND * bands_in_interval, _MIN_STEPS, _PREFERRED_MAX_STEPS)
        step_count = int(max(preferred_steps, _MIN_STEPS_PER_BAND * bands_in_interval))
        while True:
            estimate = self._apply_quadrature(source.compute_moments(step_count), source.eigenvalue_count)
            step_count *= _REFINEMENT_FACTOR
            seconds = step_count * source.step_seconds + estimate.energies.shape[1] * predict_rule_seconds(step_count)
            if estimate.relative_error <= _TARGET_ERROR or seconds > _REFINEMENT_SECONDS:
                return estimate

    def _apply_quadrature(self, moments: Moments, eigenvalue_count: int) -> BandEstimate:
        totals = moments.values[0]
        thresholds = self.thresholds[self.thresholds < moments.bound]
        top_count = self.count - len(thresholds)
        cdf, errors = estimate_cdf(moments, thresholds, eigenvalue_count)
        cdf = np.vstack([np.zeros_like(totals), cdf, np.tile(totals, (top_count, 1))])
        errors = np.pad(errors, ((1, top_count), (0, 0)))
        return BandEstimate(np.diff(cdf, axis=0), np.hypot(errors[:-1], errors[1:]), len(moments.values))
