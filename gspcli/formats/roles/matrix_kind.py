"""The kind of a square matrix: weights, distances, a Laplacian, or a skew-symmetric flow."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.errors import InputError, option
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.model.arrays import Array
from gspcli.model.arrow import take_rows
from gspcli.model.graph import EdgeRecords
from gspcli.model.read_options import EdgeRules

_ROLE = "the kind of matrix"
_MIN_METRIC_NODES = 5
_MAX_TRIANGLE_TESTS = 2e8
_RELATIVE_ROUNDING = 0.01  # covers numbers that were printed with three significant digits


def resolve_matrix_kind(
    file_name: str, parsed: ParsedGraph, records: EdgeRecords, rules: EdgeRules, is_feature: bool
) -> EdgeRecords:
    """Return `records` with values that mean what `rules` expect of them.

    A Laplacian D − W gives the records of W, and a skew-symmetric matrix one arc for each pair. Distances are an
    error, unless an option says how to use them. `is_feature` is True if the values are a signal, and no weights.
    """
    values = records.values
    if values is None or not len(values) or rules.distance:
        return records
    if values.min() < 0:
        if parsed.is_matrix and records.undirected is False and is_skew_symmetric(records, values):
            hint = "Each pair is read once, as an arc in the direction of its positive entry."
            resolve_role(file_name, _ROLE, [Candidate(None, Evidence.VALUES, "skew-symmetric")], hint)
            return _select_records(records, values > 0)
        if not is_feature and rules.negative is None:
            return _convert_laplacian(file_name, records, values, rules)
    elif parsed.is_matrix and not (is_feature or rules.weight or rules.unweighted):
        is_named_distance = "dist" in parsed.matrix_name.lower().replace("distr", "")
        if is_named_distance or _is_metric(records, values):
            candidates = [Candidate(kind, Evidence.VALUES, kind) for kind in ("distances", "weights")]
            reason = "Its name means distances" if is_named_distance else "It satisfies the triangle inequality"
            hint = f"{reason}. Give {option('distance', 'value')}, or {option('weight', 'value')}."
            resolve_role(file_name, _ROLE, candidates, hint)
    return records


def is_skew_symmetric(records: EdgeRecords, values: Array) -> bool:
    """Return True if each record u → v has a record v → u with the negated value, and some value is not zero."""
    largest = abs(values).max(initial=0)
    if not 0 < largest < np.inf or abs(values.sum()) > 1e-6 * abs(values).sum():
        return False
    matrix = _build_matrix(records, values)
    return bool(abs(matrix).max() > 0 and abs(matrix + matrix.T).max() <= 1e-9 * largest)


def _build_matrix(records: EdgeRecords, values: Array) -> csr_array:
    return csr_array((values, (records.source, records.target)), shape=(records.node_count,) * 2)


def _select_records(records: EdgeRecords, is_selected: Array) -> EdgeRecords:
    rows = np.flatnonzero(is_selected)
    undirected = records.undirected if isinstance(records.undirected, bool) else records.undirected[rows]
    return EdgeRecords(
        records.node_count,
        records.source[rows],
        records.target[rows],
        take_rows(records.values, rows),
        undirected,
        lambda row: records.locate(int(rows[row])),
        {name: take_rows(column, rows) for name, column in records.attributes.items()},
    )


def _convert_laplacian(file_name: str, records: EdgeRecords, values: Array, rules: EdgeRules) -> EdgeRecords:
    """Return the records of W if the matrix is D − W, and else `records`."""
    is_diagonal = records.source == records.target
    if not is_diagonal.any() or not np.isfinite(values).all() or (values[~is_diagonal] > 0).any():
        return records
    diagonal = np.bincount(records.source[is_diagonal], values[is_diagonal], records.node_count)
    weights = _build_matrix(records, np.where(is_diagonal, 0, -values))
    is_triangular = (records.source <= records.target).all() or (records.source >= records.target).all()
    if records.undirected is True or (is_triangular and not rules.directed):
        weights = weights + weights.T
    is_symmetric = abs(weights - weights.T).max() <= _RELATIVE_ROUNDING * weights.max()
    has_unit_diagonal = np.isin(diagonal.round(6), (0, 1)).all()
    quantum = _estimate_quantum(values)
    for axis in (1, 0):
        rounding = quantum * (1 + (weights != 0).sum(axis=axis)) / 2 if quantum < 1 else 0
        tolerance = np.clip(rounding, 1e-5 * diagonal, _RELATIVE_ROUNDING * diagonal)
        has_zero_sums = (abs(diagonal - weights.sum(axis=axis)) <= tolerance).all()
        if has_zero_sums and (is_symmetric or not has_unit_diagonal):
            hint = f"It is read as the graph W; with {option('negative')}, its entries are weights."
            resolve_role(file_name, _ROLE, [Candidate(None, Evidence.VALUES, "a Laplacian D − W")], hint)
            return _select_records(replace(records, values=-values), ~is_diagonal)
    if has_unit_diagonal and values.min() >= -1:
        raise InputError(
            f"{file_name} has a unit diagonal and negative entries, like a normalized Laplacian, from which the "
            f"weights cannot be recovered. Give the graph or D − W. If they are weights, give {option('negative')}."
        )
    return records


def _estimate_quantum(values: Array) -> float:
    """Return the power of ten to which all `values` were rounded, or 0 if they have more than six decimals."""
    sample = values[:: len(values) // 1000 + 1]
    for decimals in range(7):
        if np.allclose(sample, sample.round(decimals), rtol=1e-12, atol=0):
            return 10.0**-decimals
    return 0.0


def _is_metric(records: EdgeRecords, values: Array) -> bool:
    """Return True if a matrix is symmetric, not constant, and satisfies the triangle inequality up to rounding."""
    n = records.node_count
    if n < _MIN_METRIC_NODES or n * (n - 1) > 8 * len(values) or not np.isfinite(values.max()):
        return False
    is_positive = values > 0
    if (
        (records.source == records.target)[is_positive].any()
        or not is_positive.any()
        or not np.ptp(values[is_positive])
    ):
        return False
    distances = np.zeros((n, n), np.float32)
    distances[records.source, records.target] = values / values.max()
    if records.undirected is True or (records.source < records.target).all() or (records.source > records.target).all():
        distances = np.maximum(distances, distances.T)
    slack = min(1.001 * _estimate_quantum(values) / values.max(), 0.05) + 1e-6
    # The rows with the smallest and the largest entry are the most likely to violate it. The rest is a sample.
    sample_size = int(np.clip(_MAX_TRIANGLE_TESTS / n**2, 2, n))
    extreme_rows = records.source[[np.where(is_positive, values, np.inf).argmin(), values.argmax()]]
    for row in (*extreme_rows, *np.linspace(0, n - 1, sample_size).astype(int)):
        to_row = distances[row]
        if not np.allclose(to_row, distances[:, row], _RELATIVE_ROUNDING, 0):
            return False
        if not np.allclose(distances[to_row == 0], to_row, _RELATIVE_ROUNDING, slack):
            return False
        relaxed = to_row * (1 + _RELATIVE_ROUNDING) + slack / 2
        is_shortest_through_row = distances <= relaxed[:, None] + relaxed
        is_shortest_from_row = to_row <= relaxed[:, None] + slack / 2 + distances * (1 + _RELATIVE_ROUNDING)
        if not (is_shortest_through_row.all() and is_shortest_from_row.all()):
            return False
    return True
