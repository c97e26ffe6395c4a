"""Finds the values that their neighbours, in the graph and in time, predict worst."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.estimate.neighbours import sum_neighbours, sum_squared_weights
from gspcli.core.estimate.outlier_scores import DEGREES_OF_FREEDOM_PER_VALUE, VariancePrior, convert_t_to_normal
from gspcli.core.estimate.robust import (
    MEAN_ABSOLUTE_NORMAL,
    compute_mean_magnitudes,
    compute_medians,
    estimate_deviations,
)
from gspcli.core.estimate.search import minimise_loss
from gspcli.core.graph.laplacian import degrees
from gspcli.core.time.timeline import Timeline
from gspcli.model.arrays import Array
from gspcli.model.sparse import with_entries

_CHUNK_VALUES = 2**20
_SAMPLE_VALUES = 200_000
_LOCAL_STEPS = 4  # on either side of a value; their residuals give its local variance
_MARGIN_STEPS = _LOCAL_STEPS + 6  # on either side of a value; its score depends on them
_MIN_SIGNALS_PER_NODE = 16  # with this many, each node has its own median and variance
_SUSPECT_DEVIATIONS = 3.0  # beyond this, a value may be excluded from the predictions of its neighbours
_MEDIAN_VARIANCES = np.array([0, 1, 0.5, 0.449, 0.298])  # of the median of 0 to 4 standard normal values
_MIN_STRATUM_NODES = 150
_MAX_STRATUM_COUNT = 12


@dataclass(frozen=True)
class Outliers:
    """Values with high scores."""

    nodes: Array
    columns: Array
    expected: Array
    """What the neighbours predict."""
    scores: Array
    """The absolute residual as a standard normal deviate."""


def find_outliers(
    adjacency: csr_array,
    values: Array,
    groups: Timeline,
    count: int,
    *,
    over_time: bool,
    time_weight: float | None = None,
    noise: float | None = None,
) -> tuple[Outliers, list[float]]:
    """Return the `count` values with the highest scores, highest first.

    Parameters
    ----------
    adjacency
        The n × n weight matrix.
    values
        The n × d signals, with NaN for missing values.
    groups
        The sets of columns that are one quantity, in time order.
    count
        The largest number of outliers to return.
    over_time
        Whether the nearest steps of a node take part in its prediction.
    time_weight
        Their weight. By default, the one with the least mean absolute residual.
    noise
        The standard deviation of the noise, if it is known. No residual is assumed to vary less.

    Returns
    -------
    outliers : Outliers
    time_weights : list[float]
        One for each group, or none without `over_time`.
    """
    parts = []
    time_weights = []
    for columns, series in zip(groups.columns, groups.split(values)):
        if over_time:
            part, weight = _find_in_series(adjacency, groups.links, series, count, time_weight, noise or 0.0)
            time_weights.append(weight)
        else:
            part = _find_on_graph(adjacency, series, count, noise or 0.0)
        parts.append(Outliers(part.nodes, columns[part.columns], part.expected, part.scores))
    return _merge_outliers(parts, count), time_weights


def _find_in_series(
    adjacency: csr_array, links: Array, series: Array, count: int, time_weight: float | None, noise: float
) -> tuple[Outliers, float]:
    node_count, step_count = series.shape
    medians = compute_medians(series)[:, None]

    def build_predictor(start: int, stop: int) -> "_SeriesPredictor":
        return _SeriesPredictor(adjacency, links[start : stop - 1], series[:, start:stop] - medians)

    radius = max(_MARGIN_STEPS, _SAMPLE_VALUES // (2 * node_count))
    middle = int(np.median(np.r_[np.flatnonzero(~np.isnan(series).all(0)), step_count // 2]))
    sample = build_predictor(max(0, middle - radius), middle + radius)
    if time_weight is None:
        mean_degree = abs(adjacency).sum() / node_count or 1.0
        (time_weight,), _ = minimise_loss(
            lambda weight: float(compute_mean_magnitudes(sample.compute_residuals(weight).ravel())),
            [4 * mean_degree],
            10,
        )
    contrasts = sample.compute_residuals(time_weight) / sample.compute_norms(time_weight)
    prior = VariancePrior.fit(contrasts, *_estimate_local_deviations(contrasts), noise)

    parts = []
    width = max(4 * _MARGIN_STEPS, _CHUNK_VALUES // node_count)
    for start in range(0, step_count, width):
        margin = min(start, _MARGIN_STEPS)
        chunk = build_predictor(start - margin, start + width + _MARGIN_STEPS)
        residuals = chunk.compute_residuals(time_weight)
        norms = chunk.compute_norms(time_weight)
        deviations, counts = _estimate_local_deviations(residuals / norms)
        limits = norms * prior.moderate_deviations(deviations, counts)
        residuals = chunk.compute_residuals(time_weight, _replace_suspects(adjacency, chunk.values, residuals, limits))
        scores = prior.compute_scores(residuals / norms, deviations, counts)
        interior = slice(margin, margin + width)
        part = _select_highest(series[:, start : start + width], residuals[:, interior], scores[:, interior], count)
        parts.append(Outliers(part.nodes, part.columns + start, part.expected, part.scores))
    return _merge_outliers(parts, count), time_weight


def _find_on_graph(adjacency: csr_array, values: Array, count: int, noise: float) -> Outliers:
    has_node_statistics = values.shape[1] >= _MIN_SIGNALS_PER_NODE
    centred = values - compute_medians(values)[:, None] if has_node_statistics else values
    adjacency = with_entries(adjacency, adjacency.data / (abs(adjacency).sum() / len(values) or 1))
    sums, weights = sum_neighbours(adjacency, centred)
    weights = np.where(weights > 1e-9, weights, np.nan)
    norms = np.sqrt(1 + sum_squared_weights(adjacency, centred) / weights**2)
    residuals = centred - sums / weights

    contrasts = residuals / norms
    if has_node_statistics:
        signal_deviations = _estimate_signal_deviations(contrasts)
        contrasts /= signal_deviations
        node_deviations = estimate_deviations(contrasts)[:, None]
        counts = np.count_nonzero(~np.isnan(contrasts), axis=1, keepdims=True)
        prior = VariancePrior.fit(contrasts, node_deviations, counts, 0.0)
        deviations = signal_deviations * prior.moderate_deviations(node_deviations, counts)
        degrees_of_freedom = prior.degrees_of_freedom + DEGREES_OF_FREEDOM_PER_VALUE * counts
    else:
        deviations, counts = _estimate_deviations_by_degree(contrasts, degrees(adjacency))
        degrees_of_freedom = DEGREES_OF_FREEDOM_PER_VALUE * np.maximum(counts, 1)
    deviations = norms * np.maximum(np.where(deviations > 0, deviations, np.inf), noise)

    trusted = _replace_suspects(adjacency, centred, residuals, deviations)
    residuals = centred - sum_neighbours(adjacency, trusted)[0] / weights
    return _select_highest(values, residuals, convert_t_to_normal(residuals / deviations, degrees_of_freedom), count)


def _estimate_signal_deviations(contrasts: Array) -> Array:
    """Return the standard deviation of each column of `contrasts`, shrunk towards that of the others."""
    deviations = estimate_deviations(contrasts.T)
    counts = np.count_nonzero(~np.isnan(contrasts), axis=0)
    return VariancePrior.fit(contrasts, deviations, counts, 0.0).moderate_deviations(deviations, counts)


def _estimate_deviations_by_degree(contrasts: Array, node_degrees: Array) -> tuple[Array, Array]:
    """Return the standard deviation of each contrast among nodes of similar degree, and the size of that sample.

    A signal's own roughness is larger at nodes of lower degree.
    """
    stratum_count = int(np.clip(len(contrasts) // _MIN_STRATUM_NODES, 1, _MAX_STRATUM_COUNT))
    boundaries = np.quantile(node_degrees, np.arange(1, stratum_count) / stratum_count, method="lower")
    strata = np.searchsorted(boundaries * (1 + 1e-9), node_degrees)
    # Equal degrees can leave a stratum too small. It joins the one before.
    is_large = np.bincount(strata) >= _MIN_STRATUM_NODES / 2
    strata = np.maximum(np.cumsum(is_large), 1)[strata]
    deviations = np.empty(contrasts.shape)
    counts = np.empty(contrasts.shape)
    for stratum in np.unique(strata):
        rows = strata == stratum
        deviations[rows] = estimate_deviations(contrasts[rows].T)
        counts[rows] = np.count_nonzero(~np.isnan(contrasts[rows]), axis=0)
    return deviations, counts


class _SeriesPredictor:
    """Predicts each value by the weighted mean of its neighbours and of the median of its four nearest steps."""

    def __init__(self, adjacency: csr_array, links: Array, values: Array) -> None:
        self.adjacency = adjacency
        self.values = values
        step_count = values.shape[1]
        padded = np.pad(values, ((0, 0), (2, 2)), constant_values=np.nan)
        lengths = np.r_[np.inf, np.inf, 1 / links, np.inf, np.inf]
        before = lengths[1 : step_count + 1]
        after = lengths[2 : step_count + 2]
        distances = np.array([before + lengths[:step_count], before, after, after + lengths[3:]]).T
        nearest = np.stack([padded[:, shift : shift + step_count] for shift in (0, 1, 3, 4)], -1)
        nearest[:, distances > 4 * distances.min(1, keepdims=True)] = np.nan  # across a break in time
        is_observed = ~np.isnan(nearest)
        self.medians = compute_medians(nearest)
        self.median_variances = _MEDIAN_VARIANCES[is_observed.sum(-1)]
        self.median_weights = (is_observed / distances).sum(-1) / 1.5
        self.neighbour_sums, self.neighbour_weights = sum_neighbours(adjacency, values)

    def compute_residuals(self, time_weight: float, trusted: Array | None = None) -> Array:
        """Return each value minus its prediction, which takes the neighbours' values from `trusted` if given."""
        sums = self.neighbour_sums if trusted is None else sum_neighbours(self.adjacency, trusted)[0]
        sums = sums + time_weight * self.median_weights * self.medians
        return self.values - sums / self._sum_weights(time_weight)

    def compute_norms(self, time_weight: float) -> Array:
        """Return the standard deviation that white noise of unit variance gives each residual."""
        squares = sum_squared_weights(self.adjacency, self.values)
        squares = squares + (time_weight * self.median_weights) ** 2 * self.median_variances
        return np.sqrt(1 + squares / np.maximum(self._sum_weights(time_weight) ** 2, 1e-300))

    def _sum_weights(self, time_weight: float) -> Array:
        totals = self.neighbour_weights + time_weight * self.median_weights
        return np.where(totals > 0, totals, np.nan)


def _estimate_local_deviations(contrasts: Array) -> tuple[Array, Array]:
    """Return the standard deviation of the `contrasts` in the steps around each, and how many those are."""
    is_observed = ~np.isnan(contrasts)
    sums = np.zeros(contrasts.shape)
    counts = np.zeros(contrasts.shape)
    for totals, terms in ((sums, np.where(is_observed, abs(contrasts), 0)), (counts, is_observed)):
        for shift in range(1, _LOCAL_STEPS + 1):
            totals[:, shift:] += terms[:, :-shift]
            totals[:, :-shift] += terms[:, shift:]
    return sums / np.maximum(counts, 1) / MEAN_ABSOLUTE_NORMAL, counts


def _replace_suspects(adjacency: csr_array, values: Array, residuals: Array, deviations: Array) -> Array:
    """Return `values` with its prediction for each one whose residual is large, and larger than its neighbours'.

    A spike also raises the residuals of its neighbours, but not above the mean residual around them.
    """
    magnitudes = abs(residuals)
    sums, weights = sum_neighbours(abs(adjacency), magnitudes)
    is_suspect = (magnitudes > _SUSPECT_DEVIATIONS * deviations) & (magnitudes * weights > 1.25 * sums)
    return np.where(is_suspect, values - residuals, values)


def _select_highest(values: Array, residuals: Array, scores: Array, count: int) -> Outliers:
    """Return the `count` values with the highest `scores`, in no order."""
    indices = np.flatnonzero(~np.isnan(scores))
    if len(indices) > count:
        indices = indices[np.argpartition(-scores.flat[indices], count)[:count]]
    nodes, columns = np.unravel_index(indices, scores.shape)
    return Outliers(nodes, columns, values[nodes, columns] - residuals[nodes, columns], scores[nodes, columns])


def _merge_outliers(parts: list[Outliers], count: int) -> Outliers:
    """Return the `count` highest scores of all `parts`, highest first."""
    nodes = np.concatenate([part.nodes for part in parts])
    columns = np.concatenate([part.columns for part in parts])
    expected = np.concatenate([part.expected for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    order = np.lexsort((nodes, columns, -scores))[:count]
    return Outliers(nodes[order], columns[order], expected[order], scores[order])
