"""Feature scaling, which is fitted during training and stored in the model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.networks.products import Features, in_tiles, tiles
from gspcli.model.arrays import Array
from gspcli.model.sparse import scale, with_entries
from gspcli.runtime.threads import parallel_map

RULES = ("rows", "columns", "standard", "none")
_MAX_SPARSE_DENSITY = 0.25
_ROUNDING = 1e-14  # a deviation this small relative to the mean is that of a constant

# Term counts, as in a bag of words, are small integers in many columns, with several in each row.
_MIN_TERM_COLUMNS = 30
_MIN_TERMS_PER_ROW = 2
_MAX_MEDIAN_COUNT = 2
_MAX_MEAN_COUNT = 10  # over the non-zero entries of any one column


def choose_storage(features: Features) -> Features:
    """Return `features` as a sparse matrix if at most a quarter of the entries are non-zero, and otherwise dense."""
    max_entries = _MAX_SPARSE_DENSITY * features.shape[0] * features.shape[1]
    if isinstance(features, csr_array):
        return features if np.count_nonzero(features.data) <= max_entries else features.toarray()
    return csr_array(features) if np.count_nonzero(features) <= max_entries else features


@dataclass(frozen=True)
class Scaling:
    """Maps each column to (x − center)/spread. The rule "rows" instead divides each row by its 1-norm."""

    rule: str
    center: Array
    spread: Array

    @classmethod
    def fit(cls, features: Features, rule: str | None, shared_spread: bool = False) -> "Scaling":
        """Fit a scaling to `features`. A sparse column that is at least half zeros is never centred.

        Parameters
        ----------
        features
            A row for each example, stored as `choose_storage` returns it.
        rule
            "rows" divides each row by its 1-norm. "standard" gives each column mean 0 and standard deviation 1.
            "columns" is "standard", except that it divides a column of mostly zeros by the root mean square of its
            non-zero entries and by the mean number of such entries in a row. "none" changes nothing. The default is
            "rows" for term counts, "columns" for other sparse non-negative features, and otherwise "standard".
        shared_spread
            Whether "standard" uses one deviation for all columns, and leaves sparse features uncentred.
        """
        row_count, column_count = features.shape
        rule = rule or ("standard" if shared_spread else _choose_rule(features))
        if rule in ("rows", "none"):
            return cls(rule, np.zeros(column_count), np.ones(column_count))
        is_sparse = isinstance(features, csr_array)
        mean, variance = _compute_sparse_moments(features) if is_sparse else _compute_dense_moments(features)
        variance[variance <= (_ROUNDING * mean) ** 2] = 0
        spread = np.sqrt(np.full(column_count, variance.mean()) if shared_spread else variance)
        if is_sparse or rule == "columns":
            nonzero_counts = (features != 0).sum(axis=0)
            is_mostly_zero = nonzero_counts <= row_count / 2
            if rule == "columns":
                nonzero_rms = np.sqrt((variance + mean**2) * row_count / np.maximum(nonzero_counts, 1))
                entries_per_row = max(nonzero_counts[is_mostly_zero].sum() / row_count, 1)
                spread = np.where(is_mostly_zero, nonzero_rms * entries_per_row, spread)
            mean[shared_spread | is_mostly_zero] = 0
        return cls(rule, mean, np.where(spread > 0, spread, 1))

    def apply(self, features: Features) -> Features:
        """Return the scaled `features` in float32; if dense, as a read-only array."""
        if isinstance(features, csr_array):
            if self.center.any():
                features = features - csr_array(np.ones((features.shape[0], 1))) @ csr_array(self.center[None])
            features = scale(features, self._compute_row_factors(features), 1 / self.spread)
            return with_entries(features, features.data.astype(np.float32))
        scaled = np.empty(features.shape, np.float32)

        def fill_tile(rows: slice) -> None:
            tile = features[rows] - self.center
            if self.rule == "rows":
                tile *= self._compute_row_factors(tile)[:, None]
            np.divide(tile, self.spread, out=scaled[rows], casting="same_kind")

        in_tiles(fill_tile, scaled)
        scaled.flags.writeable = False
        return scaled

    def _compute_row_factors(self, features: Features) -> Array:
        sums = abs(features).sum(axis=1) if self.rule == "rows" else np.ones(features.shape[0])
        return 1 / np.where(sums > 0, sums, 1.0).astype(float)


def _choose_rule(features: Features) -> str:
    if not isinstance(features, csr_array) or features.data.min(initial=0) < 0:
        return "standard"
    return "rows" if _are_term_counts(features) else "columns"


def _are_term_counts(features: csr_array) -> bool:
    """Return whether sparse non-negative `features` look like a bag of words, whose row sums are mere lengths."""
    counts = features.data[features.data != 0]
    if features.shape[1] < _MIN_TERM_COLUMNS or not len(counts) or (counts != counts.round()).any():
        return False
    nonempty_row_count = np.count_nonzero(features.sum(axis=1))
    column_means = features.sum(axis=0) / np.maximum((features != 0).sum(axis=0), 1)
    return bool(
        len(counts) >= _MIN_TERMS_PER_ROW * nonempty_row_count
        and np.median(counts) <= _MAX_MEDIAN_COUNT
        and column_means.max() <= _MAX_MEAN_COUNT
    )


def _compute_dense_moments(features: Array) -> tuple[Array, Array]:
    """Return each column's mean and variance, accumulated about its first value to avoid cancellation."""
    origin = features[0].astype(float)

    def sum_tile(rows: slice) -> Array:
        tile = features[rows] - origin
        return np.array([tile.sum(axis=0), np.einsum("ij,ij->j", tile, tile)])

    first, second = np.add.reduce(parallel_map(sum_tile, tiles(*features.shape))) / len(features)
    return origin + first, np.maximum(second - first**2, 0)


def _compute_sparse_moments(features: csr_array) -> tuple[Array, Array]:
    row_count, column_count = features.shape
    mean = np.bincount(features.indices, features.data, column_count) / row_count
    squares = np.bincount(features.indices, (features.data - mean[features.indices]) ** 2, column_count)
    zero_counts = row_count - np.bincount(features.indices, minlength=column_count)
    return mean, (squares + zero_counts * mean**2) / row_count
