"""Classifies the gaps of a series, and finds where in time copies of them make a fair validation set.

A gap is a maximal run of missing steps at one node.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gspcli.core.estimate.search import select_evenly
from gspcli.model.arrays import Array

Position = Literal["interior", "leading", "trailing", "whole"]

_LENGTH_CLASS_RATIO = 8
_OUTAGE_FRACTION = 0.95  # of the nodes
_MIN_CONTEXT_STEPS = 8
_CONTEXT_FRACTION = 0.15  # of the steps, on either side of a gap; enough to show the phase of a repeating season
_MATCHING_VALUES = 150_000
_MIN_COVERAGE = {"interior": 0.6, "trailing": 0.9}  # of the most hidden values that any shift gives
_LEVEL_WEIGHT = 0.003  # of a difference in level against one in shape; small, so that a trend does not hide the season


@dataclass(frozen=True)
class GapClass:
    """Gaps of one position and similar length."""

    position: Position
    is_outage: bool
    """Whether nearly all nodes are missing during most of each gap."""
    nodes: Array
    starts: Array
    stops: Array

    @property
    def value_count(self) -> int:
        """The number of missing values."""
        return int((self.stops - self.starts).sum())

    @property
    def context_steps(self) -> int:
        """How many steps on either side of a gap have a bearing on it."""
        return max(_MIN_CONTEXT_STEPS, int(np.quantile(self.stops - self.starts, 0.9)))

    def build_mask(self, shape: tuple[int, ...], margin: int = 0) -> Array:
        """Return the mask of these gaps in a series of this `shape`, each extended by `margin` steps at both ends."""
        starts = np.maximum(self.starts - margin, 0)
        return build_run_mask(shape, self.nodes, starts, np.minimum(self.stops + margin, shape[1]))

    def reverse_time(self, step_count: int) -> "GapClass":
        """Return leading gaps as the trailing gaps of the reversed series."""
        return GapClass("trailing", self.is_outage, self.nodes, step_count - self.stops, step_count - self.starts)

    def select_nodes(self, nodes: Array) -> "GapClass":
        """Return the gaps at the sorted `nodes`, which are renumbered from 0."""
        is_selected = np.isin(self.nodes, nodes)
        rows = np.searchsorted(nodes, self.nodes[is_selected])
        return GapClass(self.position, self.is_outage, rows, self.starts[is_selected], self.stops[is_selected])


def find_runs(mask: Array) -> tuple[Array, Array, Array]:
    """Return the row, the start and the stop of each run of True along the rows of `mask`, in row-major order."""
    rows, columns = np.nonzero(np.diff(mask, prepend=False, append=False))
    return rows[::2], columns[::2], columns[1::2]


def build_run_mask(shape: tuple[int, ...], rows: Array, starts: Array, stops: Array) -> Array:
    """Return the mask of this `shape` that is True in the given runs, which may overlap. It inverts `find_runs`."""
    changes = np.zeros((shape[0], shape[1] + 1), np.int32)
    np.add.at(changes, (rows, starts), np.int32(1))
    np.add.at(changes, (rows, stops), np.int32(-1))
    return np.cumsum(changes, axis=1, out=changes)[:, :-1] > 0


def classify_gaps(is_missing: Array) -> Iterator[GapClass]:
    """Yield the gaps of an n × T mask, grouped by position, by length, and by whether they are outages."""
    nodes, starts, stops = find_runs(is_missing)
    positions: tuple[Position, ...] = ("interior", "leading", "trailing", "whole")
    position_indices = (starts == 0) + 2 * (stops == is_missing.shape[1])
    lengths = stops - starts
    length_classes = (np.log(lengths + 0.5) / np.log(_LENGTH_CLASS_RATIO)).astype(int)
    outage_step_counts = np.cumulative_sum(is_missing.mean(0) >= _OUTAGE_FRACTION, include_initial=True)
    is_outage = 2 * (outage_step_counts[stops] - outage_step_counts[starts]) > lengths
    keys = 8 * length_classes + 2 * position_indices + is_outage
    for key in np.flatnonzero(np.bincount(keys)):
        members = keys == key
        yield GapClass(positions[key // 2 % 4], bool(key % 2), nodes[members], starts[members], stops[members])


def rank_shifts(series: Array, gaps: GapClass, count: int) -> list[tuple[int, float]]:
    """Return up to `count` shifts back in time that move `gaps` onto observed values, each with a weight up to 1.

    The error of a fill depends on the season and the trend around the gap. So the best shifts are those at which
    the series most resembles the observed values next to the real gaps.

    Parameters
    ----------
    series
        n × T values, with NaN for the missing ones.
    gaps
        Interior gaps, which shift cyclically, or trailing gaps, which take the end of the series with them.
    count
        The largest number of shifts to return.
    """
    step_count = series.shape[1]
    nodes = select_evenly(np.flatnonzero(np.bincount(gaps.nodes)), max(1, _MATCHING_VALUES // step_count))
    gaps = gaps.select_nodes(nodes)
    values = series[nodes]
    is_candidate = _find_valid_shifts(np.isnan(values), gaps)
    mismatches, context_counts = _compare_contexts(values, gaps)
    # A shift with little context can match by chance.
    is_candidate &= 2 * context_counts >= context_counts.max(where=is_candidate, initial=0)

    shifts: list[int] = []
    separation = int(np.median(gaps.stops - gaps.starts)) // 4
    while len(shifts) < count and is_candidate.any():
        shift = int(np.where(is_candidate, mismatches, np.inf).argmin())
        shifts.append(shift)
        is_candidate[max(0, shift - separation) : shift + separation + 1] = False
    return [(shift, float(mismatches[shifts[0]] / mismatches[shift]) ** 2) for shift in shifts]


def _correlate_rows(templates: Array, rows: Array) -> Array:
    """Return Σt template[t]·row[t − s], with shape n × 2 × T: for the shifts s = 0…T−1, and for s − T."""
    size = 2 * rows.shape[1]
    products = np.fft.rfft(templates, size) * np.fft.rfft(rows, size).conj()
    return np.fft.irfft(products, size).reshape(len(rows), 2, -1)


def _find_valid_shifts(is_missing: Array, gaps: GapClass) -> Array:
    """Return which shifts move most of `gaps` onto observed values."""
    node_count, step_count = is_missing.shape
    coverages = _correlate_rows(gaps.build_mask(is_missing.shape), ~is_missing)
    if gaps.position == "trailing":
        coverages[:, 0] *= np.arange(step_count) <= find_max_shifts(gaps, node_count)[:, None]
        coverages[:, 1] = 0
    coverage = np.rint(coverages.sum((0, 1)))
    is_valid = (coverage > 0) & (coverage >= _MIN_COVERAGE[gaps.position] * coverage.max())
    if gaps.position == "trailing":
        return is_valid
    # A copy that touches another gap is longer than the real one. That is acceptable only if most copies do.
    overlaps = np.rint(_correlate_rows(gaps.build_mask(is_missing.shape, 1), is_missing).sum((0, 1)))
    return is_valid & (overlaps <= 1.2 * np.median(overlaps))


def _compare_contexts(values: Array, gaps: GapClass) -> tuple[Array, Array]:
    """Return, for each shift, the mean squared difference of the values around `gaps`, and how many it compares."""
    step_count = values.shape[1]
    is_observed = ~np.isnan(values)
    margin = max(gaps.context_steps, int(_CONTEXT_FRACTION * step_count))
    context = gaps.build_mask(values.shape, margin) & is_observed
    values = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    counts = np.rint(_correlate_rows(context, is_observed))
    sums = _correlate_rows(context * values, is_observed) - _correlate_rows(context, values)
    squares = _correlate_rows(context * values**2, is_observed) + _correlate_rows(context, values**2)
    squares -= 2 * _correlate_rows(context * values, values)
    squares -= (1 - _LEVEL_WEIGHT) * sums**2 / np.maximum(counts, 1)

    # A cyclic shift splits the context in two parts with different lags. Only the larger is compared.
    totals = counts.sum(0)
    parts = np.zeros(step_count, int) if gaps.position == "trailing" else totals.argmax(0)
    selected = parts, np.arange(step_count)
    mismatches = np.maximum(squares.sum(0)[selected], 0) / np.maximum(totals[selected], 1)
    return mismatches + 1e-9 * values.var() + 1e-300, totals[selected]


def find_max_shifts(trailing_gaps: GapClass, node_count: int) -> Array:
    """Return the largest shift of each node's trailing gap: it must leave half of the steps before the gap."""
    max_shifts = np.zeros(node_count, int)
    max_shifts[trailing_gaps.nodes] = trailing_gaps.starts // 2
    return max_shifts


def measure_gap_depths(is_missing: Array, position: Position) -> Array:
    """Return the distance in steps of each missing value from the observed ones of its node, and 0 elsewhere.

    For the `position` interior, it is the geometric mean of the distances to both sides. For trailing, it is the
    distance to the last observed step. It is also 0 where such a step does not exist.
    """
    if position == "whole":
        return is_missing.astype(float)
    step_count = is_missing.shape[1]
    steps = np.arange(step_count, dtype=np.int32)
    previous = np.maximum.accumulate(np.where(is_missing, -1, steps), axis=1)
    backward = np.where(previous >= 0, steps - previous, 0).astype(float)
    if position == "trailing":
        return backward
    return np.sqrt(backward * measure_gap_depths(is_missing[:, ::-1], "trailing")[:, ::-1])
