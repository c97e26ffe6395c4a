"""Frequencies at which to sample a formula, so that none of its features lies between the samples.

The interval is subdivided until ball arithmetic proves that, on each cell, the formula is either constant up to
rounding, or analytic and bounded on a disk four times as wide. On a cell of the second kind, the polynomial through 17
Chebyshev points is then within 1e-12 of the peak (Bernstein's theorem), so these samples determine the formula. Around
a jump or a kink, the cells shrink until the samples include every floating-point number.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gspcli.core.filters.kernels import Kernel
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.syntax.balls import Ball, enclose_function, enclose_with_rounding
from gspcli.core.syntax.formula import Formula
from gspcli.model.arrays import Array

_INITIAL_CELLS = 16
_SUBDIVISIONS = 4
_MAX_CELLS = 2**18
_DISK_RATIO = 4
_MAX_GROWTH = 100  # on the disk, relative to the peak
_FLAT_RADIUS = 1e-15  # of the peak
_STABLE_ERROR = 1e-12  # of the peak
_MIN_RELATIVE_WIDTH = 1e-30  # of the interval; it ends the subdivision towards 0
_SAMPLE_POSITIONS = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2


def add_breakpoints(kernel: Kernel, cache: SpectrumCache) -> Kernel:
    """Return the kernel with sample points for its formulas on [0, cache.bound] among its landmarks.

    If a formula needs too many cells, the result has `is_sampling_reliable` set to False. A kernel without formulas
    is returned unchanged.
    """
    for formula, lmax in kernel.formulas:
        points, is_complete = find_breakpoints(formula, lmax, cache.bound)
        kernel = replace(
            kernel,
            landmarks=(*kernel.landmarks, *points.tolist()),
            formulas=(),
            is_sampling_reliable=kernel.is_sampling_reliable and is_complete,
        )
    return kernel


def find_breakpoints(formula: Formula, lmax: float, bound: float) -> tuple[Array, bool]:
    """Find sample points that determine a formula on [0, bound].

    Parameters
    ----------
    formula : Formula
        A formula in x and lmax.
    lmax : float
        The value of the variable lmax.
    bound : float

    Returns
    -------
    points : ndarray
        Ascending. There are none where the formula is constant, and none at all unless `is_complete`.
    is_complete : bool
        False if the subdivision stopped at the limit on the number of cells.
    """
    lows, highs = _subdivide(np.zeros(1), np.array([bound]), _INITIAL_CELLS)
    samples = [np.empty(0)]
    peak = 0.0
    cell_count = 0
    while len(lows) and (cell_count := cell_count + len(lows)) <= _MAX_CELLS:
        widths = highs - lows
        disks = Ball(lows + widths / 2, _DISK_RATIO * widths / 2)
        image = Ball.of(formula.evaluate(enclose_function, x=disks, lmax=lmax))
        peak = max(peak, float(abs(image.center).max(initial=0, where=np.isfinite(image.center))))
        is_flat = np.broadcast_to(image.radius <= _FLAT_RADIUS * peak, lows.shape)
        is_resolved = (
            (image.radius <= _MAX_GROWTH * peak)
            | (widths <= np.maximum(8 * np.spacing(highs), _MIN_RELATIVE_WIDTH * bound))
            | _is_undefined(lambda x: formula(x=x, lmax=lmax), lows, highs)
        )
        is_sampled = is_resolved & ~is_flat
        samples.append((lows[is_sampled, None] + widths[is_sampled, None] * _SAMPLE_POSITIONS).ravel())
        lows, highs = _subdivide(lows[~is_resolved], highs[~is_resolved], _SUBDIVISIONS)
    if len(lows):
        return np.empty(0), False
    return _drop_artifacts(formula, lmax, np.unique(np.concatenate(samples)), peak), True


def _drop_artifacts(formula: Formula, lmax: float, points: Array, peak: float) -> Array:
    """Drop the points beside a removable singularity, whose values are only rounding error.

    An example is (1 − exp(−x))/x near 0. Such a value is 0/0; or its rounding error is more than a small change of x
    explains, and covers its distance from the line between the accurate values on either side.
    """
    if len(points) < 3:
        return points
    rounded = Ball.of(formula.evaluate(enclose_with_rounding, x=points, lmax=lmax))
    shifted = Ball.of(formula.evaluate(enclose_function, x=Ball(points, 64 * np.spacing(points)), lmax=lmax))
    values, errors, _ = np.broadcast_arrays(rounded.center, rounded.radius, points)
    is_finite = np.isfinite(values)
    is_isolated_nan = np.isnan(values) & np.r_[False, is_finite[:-2] & is_finite[2:], False]
    is_unstable = is_finite & np.isfinite(errors) & (errors > np.maximum(_STABLE_ERROR * peak, shifted.radius))
    is_accurate = is_finite & ~is_unstable
    if not is_accurate.any():
        return points
    expected = np.interp(points, points[is_accurate], values[is_accurate])
    return points[~(is_isolated_nan | (is_unstable & (abs(values - expected) <= errors)))]


def _is_undefined(function: Callable[[Array], Array], lows: Array, highs: Array) -> Array:
    """Return whether a function is not finite at both ends of each cell. Its samples then rule out a series."""
    return ~(np.isfinite(function(lows)) | np.isfinite(function(highs)))


def _subdivide(lows: Array, highs: Array, count: int) -> tuple[Array, Array]:
    """Split each cell into `count` equal cells."""
    edges = np.linspace(lows, highs, count + 1, axis=1)
    return edges[:, :-1].ravel(), edges[:, 1:].ravel()
