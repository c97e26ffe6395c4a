"""Learns the Chebyshev coefficients of a filter by least squares."""

from dataclasses import dataclass

import numpy as np

from gspcli.core.filters.interval import check_chebyshev_interval
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import Polynomials, apply_panels
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.errors import option
from gspcli.model.arrays import Array, slices
from gspcli.runtime import memory
from gspcli.runtime.progress import progress
from gspcli.runtime.threads import parallel_map

_FEATURE_BYTES = 2**28
_MAX_FOLD_COUNT = 5


@dataclass(frozen=True)
class ChebyshevFit:
    """Coefficients θ fitted to all nodes, and RMS errors relative to the RMS of all outputs."""

    coefficients: Array
    error: float
    held_out_error: float
    """The median over the folds of the error on a fold, of a fit without it. NaN if there is no fold."""
    rank: int


def draw_folds(node_count: int, fraction: float, seed: int) -> Array:
    """Return `fold_labels` for `fit_chebyshev`: up to five disjoint random folds, each a `fraction` of the nodes."""
    fold_size = int(fraction * node_count)
    if not fold_size:
        return np.zeros(node_count, int)
    labels = 1 + np.random.default_rng(seed).permutation(node_count) // fold_size
    return np.where(labels <= min(node_count // fold_size, _MAX_FOLD_COUNT), labels, 0)


def fit_chebyshev(
    cache: SpectrumCache, lmax: float, inputs: Array, outputs: Array, order: int, ridge: float, fold_labels: Array
) -> ChebyshevFit:
    """Minimise ‖Y − Σ θk·Tk(L̃)X‖² + ridge·‖θ‖², in the norm that makes L symmetric.

    The features pass through a QR factorisation a few signals at a time. Normal equations would square
    the condition number, and all features at once would be order + 1 copies of the signals.
    They are X itself and (Tk − Tk(0))X, so that an offset in X reaches only the first.

    Parameters
    ----------
    cache
        The Laplacian, and what is known of its spectrum.
    lmax
        L̃ is 2L/lmax − I.
    inputs, outputs
        X and Y, both n × d.
    order
        The highest k.
    ridge
        The weight of ‖θ‖².
    fold_labels
        The validation fold of each node, from 1, or 0 for a node that is never held out.
    """
    check_chebyshev_interval(cache, lmax, order)
    laplacian = cache.laplacian
    node_count, signal_count = inputs.shape
    column_bytes = 16.0 * node_count * (order + 2)
    memory.require(column_bytes, f"order {order}, on one signal,", f"Use a lower {option('order')}.")
    width = 1 << int(np.log2(np.clip(_FEATURE_BYTES / column_bytes, 1, 16 if node_count > 2000 else 256)))
    operator = Operator.prepare(laplacian.symmetric, 2 * order, signal_count)
    at_zero = (-1.0) ** np.arange(order + 1)
    terms = np.eye(order + 1)[1:]
    terms[:, 0] = -at_zero[1:]
    polynomials = Polynomials(terms, (0.0, lmax))
    groups = [np.flatnonzero(fold_labels == label) for label in range(int(fold_labels.max()) + 1)]
    factors = [np.zeros((order + 2, order + 2)) for _ in groups]
    with progress("fitting", signal_count) as advance:
        for start in range(0, signal_count, width):
            signals = inputs[:, start : start + width]
            features = np.empty((order + 2, *signals.shape))
            features[0] = laplacian.to_symmetric(signals)
            features[-1] = laplacian.to_symmetric(outputs[:, start : start + width])
            offsets = cache.null_space.offsets(signals)
            centred = laplacian.to_symmetric(offsets.removed_from(signals)) if offsets else features[0]
            for first, block in apply_panels(operator, polynomials, centred, float) if order else ():
                k, column = divmod(first, signals.shape[1])
                features[k + 1, :, column : column + block.shape[1]] = block
            factors = [_append_rows(factor, features, rows) for factor, rows in zip(factors, groups)]
            advance(signals.shape[1])

    def merge_factors(parts: list[Array]) -> Array:
        """Return the R factor of all rows of `parts`, for the features TkX."""
        factor = _compute_r_factor(np.vstack(parts))
        factor[0, 1:-1] += factor[0, 0] * at_zero[1:]
        return factor

    complete = merge_factors(factors)
    coefficients, rank = _solve_least_squares(complete, ridge)
    # The outputs of a fold are no yardstick: those of an impulse vanish at most nodes.
    output_norm = float(np.linalg.norm(complete[:, -1])) or 1.0
    fold_errors = []
    for label in range(1, len(groups)):
        trained, _ = _solve_least_squares(merge_factors(factors[:label] + factors[label + 1 :]), ridge)
        residual_norm = _compute_residual_norm(merge_factors([factors[label]]), trained)
        fold_errors.append(residual_norm * np.sqrt(node_count / len(groups[label])) / output_norm)
    held_out_error = float(np.median(fold_errors)) if fold_errors else np.nan
    error = _compute_residual_norm(complete, coefficients) / output_norm
    return ChebyshevFit(coefficients, error, held_out_error, rank)


def _append_rows(factor: Array, features: Array, rows: Array) -> Array:
    """Return the R factor of the rows that `factor` represents together with these `rows` of the `features`."""
    feature_count = len(features)
    height = max(256, 8 * feature_count)  # LAPACK is fastest on blocks that fit the L1 cache

    def factor_chunk(chunk: slice) -> Array:
        columns = features.take(rows[chunk], 1).reshape(feature_count, -1)
        stacked = columns.shape[1] // height * height
        blocks = columns[:, :stacked].reshape(feature_count, -1, height).transpose(1, 2, 0)
        return _compute_r_factor(np.vstack([*_compute_r_factor(blocks), columns[:, stacked:].T]))

    chunks = slices(len(rows), max(1, 8192 // features.shape[2]))
    return _compute_r_factor(np.vstack([factor, *parallel_map(factor_chunk, chunks)]))


def _compute_r_factor(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _solve_least_squares(factor: Array, ridge: float) -> tuple[Array, int]:
    """Return the coefficients and the rank, from the R factor of the features with the outputs as a last column."""
    count = factor.shape[1] - 1
    system = np.vstack([factor, np.sqrt(ridge) * np.eye(count, count + 1)])
    # An offset makes the first equation so large that the others fall below `rcond`. Scaled down, it still holds.
    limit = max(100 * abs(factor[1:, :-1]).max(), 1e6 * np.sqrt(ridge))
    if 0 < limit < abs(system[0, 0]):
        system[0] *= limit / abs(system[0, 0])
    solution, _, rank, _ = np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=1e-13)
    return solution, int(rank)


def _compute_residual_norm(factor: Array, coefficients: Array) -> float:
    return float(np.linalg.norm(factor @ np.r_[coefficients, -1]))
