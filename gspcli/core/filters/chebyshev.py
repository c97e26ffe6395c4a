"""Chebyshev series of a kernel, cut at the least order that keeps a tolerance."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gspcli.core.linalg.recurrence import Polynomials
from gspcli.model.arrays import Array

Response = Callable[[Array], Array]
"""Takes frequencies, and gives a row of gains for each kernel."""

MAX_ORDER = 2**17
_MIN_SAMPLES = 2**12
_STENCIL_SIZE = 32


@dataclass(frozen=True)
class Approximation:
    """Polynomials that approximate kernels, and their error."""

    polynomials: Polynomials
    error: float
    """The largest |p − g| on the interval, relative to that kernel's peak."""
    sensitivity: float
    """The relative rounding error, in units of the machine epsilon."""


def approximate(
    response: Response,
    bound: float,
    peaks: Array,
    tol: float,
    breakpoints: Array,
    order: int | None = None,
    max_order: float = MAX_ORDER,
) -> Approximation | None:
    """Return the shortest Chebyshev series on [0, bound] within tol·peak, or the one of a given order.

    The series is exact at 0, so that it treats a signal's constant part as the kernel does.

    Parameters
    ----------
    response : Response
    bound : float
    peaks : ndarray
        max|g| of each kernel, which errors are relative to.
    tol : float
    breakpoints : ndarray
        Frequencies at which a kernel may have a feature that is too narrow for a grid. The error is measured there,
        and on a grid at least four times as fine as the order.
    order : int, optional
        A fixed degree, for which `tol` is ignored.
    max_order : float
        The grid is not refined beyond what this order needs.

    Returns
    -------
    Approximation or None
        None if no order suffices, or if a gain is not finite.
    """
    size = max(_MIN_SAMPLES, 4 << (order or 0).bit_length())
    while True:
        grid = bound * np.cos(np.linspace(0, np.pi / 2, size + 1)) ** 2
        grid[-1] = 0.0
        gains = response(grid) / peaks[:, None]
        if not np.isfinite(gains).all():
            return None
        series = _compute_dct(gains) / size
        series[:, [0, -1]] /= 2
        degree = _find_least_order(series, gains, tol) if order is None else order
        if degree is not None:
            points = breakpoints[(breakpoints >= 0) & (breakpoints <= bound)]
            breakpoint_gains = response(points) / peaks[:, None]
            if not np.isfinite(breakpoint_gains).all():
                return None
            truncated = _truncate_series(series, gains, degree)
            breakpoint_errors = abs(_interpolate_series(truncated, size, points / bound) - breakpoint_gains)
            error = max(_measure_error(series, gains, degree), float(breakpoint_errors.max(initial=0)))
            if error <= tol or order is not None:
                slope = abs(np.diff(_evaluate_on_grid(truncated, size)) / np.diff(grid)).max() * bound
                sensitivity = float(slope / 2 + abs(truncated).sum(1).max() * np.sqrt(degree + 1))
                return Approximation(Polynomials(truncated * peaks[:, None], (0.0, bound)), error, sensitivity)
        if size >= 4 * min(max_order, MAX_ORDER):
            return None
        size *= 2


def _find_least_order(series: Array, gains: Array, tol: float) -> int | None:
    """Return the lowest degree within tol, by bisection, or None if it takes a finer grid to tell."""
    high = (series.shape[1] - 1) // 4
    if _measure_error(series, gains, high) > tol:
        return None
    # A dropped coefficient costs at least half its size; the dropped tail, and making up for it at 0, twice its sum.
    low = int(np.flatnonzero(abs(series).max(0) > 2 * tol).max(initial=0))
    high = min(high, int((np.cumsum(abs(series[:, :0:-1]), 1).max(0) > tol / 2.2).sum()))
    while low < high:
        middle = (low + high) // 2
        if _measure_error(series, gains, middle) <= tol:
            high = middle
        else:
            low = middle + 1
    return high


def _truncate_series(series: Array, gains: Array, degree: int) -> Array:
    """Return the series up to a degree, with its error at 0 distributed over the terms.

    The corrections add up only near 0 (they form a Dirichlet kernel), so the error elsewhere hardly grows.
    """
    truncated = series[:, : degree + 1]
    at_zero = (-1.0) ** np.arange(degree + 1)
    return truncated + np.outer(gains[:, -1] - truncated @ at_zero, at_zero / (degree + 1))


def _measure_error(series: Array, gains: Array, degree: int) -> float:
    """Return the largest error; between samples a ripple can be some percent higher than at them."""
    return 1.05 * float(
        abs(_evaluate_on_grid(_truncate_series(series, gains, degree), gains.shape[1] - 1) - gains).max()
    )


def _evaluate_on_grid(series: Array, size: int) -> Array:
    """Return the Chebyshev series' values at the size + 1 points of the grid."""
    return np.fft.rfft(series, 2 * size).real


def _interpolate_series(series: Array, size: int, points: Array) -> Array:
    """Return the series' values at points of [0, 1], by local interpolation on the grid of `_evaluate_on_grid`.

    The grid is at least four times as fine as the degree, so this is accurate to rounding. Unlike a direct sum, its
    cost for each point does not grow with the degree.
    """
    values = _evaluate_on_grid(series, size)
    positions = np.arctan2(np.sqrt(1 - points), np.sqrt(points)) * (2 * size / np.pi)
    first_indices = np.floor(positions).astype(int) - _STENCIL_SIZE // 2 + 1
    numerators = np.zeros((len(series), len(points)))
    denominators = np.zeros(len(points))
    for offset in range(_STENCIL_SIZE):
        indices = first_indices + offset
        distances = positions - indices
        weights = (-1) ** offset * math.comb(_STENCIL_SIZE - 1, offset) / np.where(distances == 0, 1e-100, distances)
        numerators += weights * values[:, size - abs(size - abs(indices))]  # the values are even about both ends
        denominators += weights
    return numerators / denominators


def _compute_dct(samples: Array) -> Array:
    """Return the DCT of type I. Importing `scipy.fft` for it would add over a tenth to a small command's time."""
    return np.fft.rfft(np.hstack([samples, samples[:, -2:0:-1]])).real
