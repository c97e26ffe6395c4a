"""Chooses the time weight of a fill, and estimates its error, by hiding observed values and filling them again.

Each class of gaps is validated on copies with its own position and length. A copy that merges with a real gap, or
that must be shortened, is deeper or shallower than the original, so the errors are reweighted to the real depths.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gspcli.core.estimate.gap_patterns import (
    GapClass,
    build_run_mask,
    classify_gaps,
    find_max_shifts,
    find_runs,
    measure_gap_depths,
    rank_shifts,
)
from gspcli.core.estimate.interpolation import unanchored
from gspcli.core.estimate.search import compute_typical_degree, minimise_loss, sample_steps, select_evenly
from gspcli.core.estimate.series import compute_node_means, find_fill_range
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.time.joint import solve_jointly
from gspcli.model.arrays import Array

_SAMPLE_VALUES = 500_000  # in the trials of all classes together
_SCANNED_VALUES = 6_000_000  # the size of the series times the number of trials of a class
_MAX_TRIAL_COUNT = 16
_ENOUGH_HIDDEN_VALUES = 20_000
_MIN_TRIAL_WEIGHT = 0.02
_HIDDEN_FRACTION = 0.1  # of the observed values where gaps are everywhere; more would make the trial too hard
_MAX_HIDDEN_FRACTION_OF_NODE = 0.3  # of the observed values of the nodes that have any hidden
_BINS_PER_OCTAVE = 2
_BIN_COUNT = 32 * _BINS_PER_OCTAVE
_MAX_ERROR_EXPONENT = {"interior": 4.0, "trailing": 2.0, "whole": 0.0}  # of the MSE in the depth, for smooth data
_SLOPE_BANDWIDTH = 0.3  # in the logarithm of the depth
_SLOPE_RIDGE = 1e-4
_SOLVE_TOL = 1e-6


@dataclass(frozen=True)
class Validation:
    """A time weight, and the estimated error of the values that it fills."""

    time_weight: float
    error: float | None
    """The root mean square error, or None if no observed value can be hidden."""


@dataclass(frozen=True)
class _Trial:
    """Some steps of a series, with observed values hidden."""

    deviations: Array
    """The deviations from the node means, with NaN for missing and hidden values."""
    links: Array
    is_scored: Array
    truths: Array
    """The hidden deviation at each scored value."""
    fill_limits: Array
    """Two rows, with the lowest and the highest deviation that each scored value may get."""
    depths: Array
    weight: float


@dataclass(frozen=True)
class _ClassValidation:
    """The trials of one class of gaps, and the depths of its real missing values."""

    trials: list[_Trial]
    bin_counts: Array
    bin_log_depths: Array
    max_exponent: float


def validate_time_weight(
    laplacian: Laplacian, links: Array, series: Array, time_weight: float | None = None
) -> Validation:
    """Return the time weight with the least estimated error at the missing values of `series`, and that error.

    Parameters
    ----------
    laplacian
        The graph.
    links
        The T − 1 weights between consecutive steps, for a time weight of 1.
    series
        n × T values, with NaN for the missing ones. Every component needs an observed value.
    time_weight
        The only weight to try. By default, it is searched for.
    """
    gap_classes = list(classify_gaps(np.isnan(series)))
    budget = _SAMPLE_VALUES // max(len(gap_classes), 1)
    validations = [_prepare_class(laplacian, links, series, gaps, budget) for gaps in gap_classes]
    validations = [validation for validation in validations if validation.trials]
    if not validations:
        return Validation(time_weight or 1.0, None)
    trials = [trial for validation in validations for trial in validation.trials]
    # The trials are solved together, as one series with no link from one to the next.
    all_links = np.concatenate([np.r_[trial.links, 0.0] for trial in trials])[:-1]
    offsets = np.cumsum([trial.deviations.shape[1] for trial in trials])[:-1]
    value_count = sum(validation.bin_counts.sum() for validation in validations)

    def estimate_error(weight: float, tol: float) -> float:
        deviations = np.ascontiguousarray(np.hstack([trial.deviations for trial in trials]))
        filled = iter(np.hsplit(solve_jointly(laplacian, weight * all_links, deviations, 0.0, tol).values, offsets))
        total = sum(_estimate_squared_error(validation, filled) for validation in validations)
        return float(np.sqrt(total / value_count))

    if time_weight is None:
        min_gain = 1e-4 * np.concatenate([trial.truths for trial in trials]).std()
        start = 4 * compute_typical_degree(laplacian)
        (time_weight,), _ = minimise_loss(lambda weight: estimate_error(weight, 1e-3), [start], 14, min_gain)
    return Validation(time_weight, estimate_error(time_weight, _SOLVE_TOL))


def _prepare_class(laplacian: Laplacian, links: Array, series: Array, gaps: GapClass, budget: int) -> _ClassValidation:
    """Return the trials of `gaps`, which hold about `budget` values together."""
    if gaps.position == "leading":
        return _prepare_class(laplacian, links[::-1], series[:, ::-1], gaps.reverse_time(series.shape[1]), budget)
    trials = []
    max_count = int(np.clip(_SCANNED_VALUES // series.size, 1, _MAX_TRIAL_COUNT))
    for is_hidden, weight in _copy_gaps(laplacian, series, gaps, max_count):
        if weight >= _MIN_TRIAL_WEIGHT and is_hidden.any():
            trial = _build_trial(laplacian, links, series, gaps, is_hidden, weight, budget)
            if len(trial.truths):
                trials.append(trial)
        if sum(trial.deviations.size for trial in trials) >= budget:
            break
        if sum(len(trial.truths) for trial in trials) >= _ENOUGH_HIDDEN_VALUES:
            break

    nodes = select_evenly(np.flatnonzero(np.bincount(gaps.nodes)), max(1, _SAMPLE_VALUES // series.shape[1]))
    mask = gaps.select_nodes(nodes).build_mask((len(nodes), series.shape[1]))
    depths = measure_gap_depths(mask, gaps.position)[mask]
    counts, log_depths = _average_by_depth(depths, np.ones(len(depths)), np.log(depths))
    bin_counts = counts * gaps.value_count / len(depths)
    return _ClassValidation(trials, bin_counts, log_depths, _MAX_ERROR_EXPONENT[gaps.position])


def _copy_gaps(laplacian: Laplacian, series: Array, gaps: GapClass, count: int) -> Iterator[tuple[Array, float]]:
    """Yield up to `count` masks of observed values to hide, each with a weight. A mask may end before `series`."""
    rng = np.random.default_rng(0)
    node_count = len(series)
    is_observed = ~np.isnan(series)
    if gaps.position == "whole":
        nodes = rng.permutation(np.flatnonzero(is_observed.any(1)))
        batch_size = max(1, int(_HIDDEN_FRACTION * len(nodes)))
        for start in range(0, min(len(nodes), count * batch_size), batch_size):
            is_selected = np.isin(np.arange(node_count), nodes[start : start + batch_size])
            yield _keep_anchors(laplacian, is_observed, is_observed & is_selected[:, None], True), 1.0
        return
    mask = gaps.build_mask(series.shape)
    for shift, weight in rank_shifts(series, gaps, count):
        if gaps.position == "trailing":
            # The steps after the copy are cut off, since the real gap has none either.
            is_shiftable = shift <= find_max_shifts(gaps, node_count)
            is_hidden = mask[:, shift:] & is_observed[:, :-shift] & is_shiftable[:, None]
        else:
            is_hidden = _thin_runs(np.roll(mask, -shift, axis=1) & is_observed, is_observed, rng)
        if not gaps.is_outage:
            _thin_nodes(is_hidden, is_observed, mask, rng)
        yield _keep_anchors(laplacian, is_observed[:, : is_hidden.shape[1]], is_hidden, False), weight


def _thin_runs(is_hidden: Array, is_observed: Array, rng: np.random.Generator) -> Array:
    """Return `is_hidden` without random runs, so that most values stay observed. Simultaneous runs stay together."""
    nodes, starts, stops = find_runs(is_hidden)
    observed_count = np.count_nonzero(is_observed[is_hidden.any(1)])
    fraction = _MAX_HIDDEN_FRACTION_OF_NODE * observed_count / max(int((stops - starts).sum()), 1)
    if fraction >= 1 or not len(starts):
        return is_hidden
    distinct_starts = rng.permutation(np.unique(starts))
    is_selected = np.isin(starts, distinct_starts[: max(1, round(fraction * len(distinct_starts)))])
    return build_run_mask(is_hidden.shape, nodes[is_selected], starts[is_selected], stops[is_selected])


def _thin_nodes(is_hidden: Array, is_observed: Array, gap_mask: Array, rng: np.random.Generator) -> None:
    """Drop random nodes from `is_hidden`, so that about as many are missing at a step as during the real gaps."""
    hidden_counts = is_hidden.sum(0)
    if not hidden_counts.any():
        return
    observed_counts = is_observed.sum(0)
    observed_at_gaps = np.average(observed_counts, weights=gap_mask.sum(0))
    observed_at_copies = np.average(observed_counts[: len(hidden_counts)], weights=hidden_counts)
    allowed = max(observed_at_copies - observed_at_gaps, _HIDDEN_FRACTION * observed_at_copies)
    nodes = rng.permutation(np.flatnonzero(is_hidden.any(1)))
    node_count = round(len(nodes) * allowed / np.average(hidden_counts, weights=hidden_counts))
    is_hidden[nodes[max(1, node_count) :]] = False


def _keep_anchors(laplacian: Laplacian, is_observed: Array, is_hidden: Array, may_empty_nodes: bool) -> Array:
    """Return `is_hidden` without the nodes whose mean would become unknown."""
    is_empty = np.asarray((is_hidden | ~is_observed).all(1, keepdims=True))
    return is_hidden & ~(unanchored(laplacian, is_empty) if may_empty_nodes else is_empty)


def _build_trial(
    laplacian: Laplacian, links: Array, series: Array, gaps: GapClass, is_hidden: Array, weight: float, budget: int
) -> _Trial:
    step_count = is_hidden.shape[1]
    remaining = np.where(is_hidden, np.nan, series[:, :step_count])
    # Cutting off the last steps can leave a component with no value. It contains no hidden one, so any mean serves.
    is_empty = np.asarray(np.isnan(remaining).all(1, keepdims=True))
    if is_empty.any():
        remaining[unanchored(laplacian, is_empty)[:, 0]] = np.nanmean(remaining)
    means = compute_node_means(laplacian, remaining)

    steps, step_links = _select_steps(links[: step_count - 1], gaps, is_hidden, budget)
    deviations = remaining[:, steps] - means
    # A gap that reaches a cut has no observed end there, and is not scored.
    cuts = np.flatnonzero(step_links == 0) + 1
    windows = np.hsplit(np.isnan(deviations), cuts)
    depths = np.hstack([measure_gap_depths(window, gaps.position) for window in windows])
    is_scored = is_hidden[:, steps] & (depths > 0)
    scored_means = np.broadcast_to(means, deviations.shape)[is_scored]
    fill_limits = np.array(find_fill_range(laplacian, remaining))[:, None] - scored_means
    truths = series[:, steps][is_scored] - scored_means
    return _Trial(deviations, step_links, is_scored, truths, fill_limits, depths[is_scored], weight)


def _select_steps(links: Array, gaps: GapClass, is_hidden: Array, budget: int) -> tuple[Array, Array]:
    """Return the steps around the hidden values, or windows of them within `budget` values, and their links."""
    context = 1 if gaps.position == "whole" else gaps.context_steps
    hidden_counts = np.cumulative_sum(is_hidden.any(0), include_initial=True)
    steps = np.arange(is_hidden.shape[1])
    is_near = hidden_counts[np.minimum(steps + context + 1, len(steps))] > hidden_counts[np.maximum(steps - context, 0)]
    steps = steps[is_near]
    links = np.where(np.diff(steps) == 1, links[steps[:-1]], 0.0)
    if gaps.position == "trailing":
        return steps, links
    indices, links = sample_steps(links, budget // len(is_hidden), is_hidden[:, steps], max(16, 4 * context))
    return steps[indices], links


def _average_by_depth(depths: Array, weights: Array, values: Array) -> tuple[Array, Array]:
    """Return the total weight and the weighted mean of `values` in each logarithmic bin of `depths`."""
    bins = np.rint(_BINS_PER_OCTAVE * np.log2(depths)).astype(int)
    totals = np.bincount(bins, weights, _BIN_COUNT)
    return totals, np.bincount(bins, weights * values, _BIN_COUNT) / np.where(totals > 0, totals, 1)


def _estimate_squared_error(validation: _ClassValidation, filled_trials: Iterator[Array]) -> float:
    """Return the sum of squared errors at the real missing values, taking one filled array for each trial."""
    trials = validation.trials
    errors = np.concatenate(
        [np.clip(next(filled_trials)[trial.is_scored], *trial.fill_limits) - trial.truths for trial in trials]
    )
    depths = np.concatenate([trial.depths for trial in trials])
    weights = np.concatenate([np.full(len(trial.depths), trial.weight) for trial in trials])
    totals, mean_squares = _average_by_depth(depths, weights, errors**2)
    log_depths = _average_by_depth(depths, weights, np.log(depths))[1]
    if not mean_squares.any():
        return 0.0
    # A bin with a small fraction of the weight is too noisy to stand for many real values.
    real_fractions = validation.bin_counts / validation.bin_counts.sum()
    is_covered = totals > 0.1 * real_fractions * totals.sum()
    totals = totals[is_covered]
    log_depths = log_depths[is_covered]
    log_squares = np.log(np.maximum(mean_squares[is_covered], 1e-12 * mean_squares.max()))

    # Beyond the depths of the trials, the error follows the power law of the nearest ones.
    real_log_depths = validation.bin_log_depths
    nearest = np.clip(real_log_depths, log_depths[0], log_depths[-1])
    end = log_depths[-1] if real_fractions @ (real_log_depths - nearest) > 0 else log_depths[0]
    weights = totals * np.exp(-abs(log_depths - end) / _SLOPE_BANDWIDTH)
    centred = log_depths - np.average(log_depths, weights=weights)
    # If the trials have only one depth, the ridge term gives the middle of the possible exponents.
    covariance = np.average(centred * log_squares, weights=weights) + _SLOPE_RIDGE * validation.max_exponent / 2
    slope = covariance / (np.average(centred**2, weights=weights) + _SLOPE_RIDGE)
    exponent = np.clip(slope, 0, validation.max_exponent)
    predicted = np.interp(real_log_depths, log_depths, log_squares) + exponent * (real_log_depths - nearest)
    return float(validation.bin_counts @ np.exp(predicted))
