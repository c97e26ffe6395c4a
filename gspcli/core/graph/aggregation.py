"""Aggregates node attributes over clusters of nodes."""

from collections.abc import Mapping, Sequence

import numpy as np

from gspcli.model.arrays import Array, Column, Text, in_one_piece, run_starts
from gspcli.model.arrow import to_arrow, to_numpy


def aggregate_attributes(
    attributes: Mapping[str, Column], clusters: Array, degree_names: Sequence[tuple[str | None, str]]
) -> dict[str, Column]:
    """Return each attribute with one value per cluster.

    Numbers are averaged; latitudes and longitudes in degrees are averaged on the sphere. Text takes the most frequent
    value, and on a tie that of the earliest node. Missing values are ignored, unless a cluster has no others.

    Parameters
    ----------
    attributes
        Columns with a value for each node.
    clusters
        Each node's cluster. Every index from 0 to the largest must occur.
    degree_names
        The names of each latitude, or None, and longitude.
    """
    numeric = {name: column for name, column in attributes.items() if isinstance(column, np.ndarray)}
    means = {name: _average_numbers(column, clusters) for name, column in numeric.items()}
    for latitude, longitude in degree_names:
        latitudes = numeric[latitude] if latitude else np.zeros(len(clusters))
        mean_latitudes, means[longitude] = _average_on_sphere(latitudes, numeric[longitude], clusters)
        if latitude:
            means[latitude] = mean_latitudes
    return {
        name: means[name] if name in means else _find_modes(column, clusters) for name, column in attributes.items()
    }


def _average_numbers(values: Array, clusters: Array) -> Array:
    """Return the mean of each cluster's values other than NaN. A cluster of equal values keeps that value exactly."""
    common, is_constant = _find_common_values(values, clusters)
    if is_constant.all():
        return common  # preserves an integer type
    observed = ~np.isnan(values)
    counts = np.bincount(clusters, observed)
    sums = np.bincount(clusters, np.where(observed, values, 0))
    return np.where(is_constant, common, sums / np.where(counts > 0, counts, np.nan))


def _find_common_values(values: Array, clusters: Array) -> tuple[Array, Array]:
    """Return one value from each cluster, and whether all values in that cluster equal it."""
    common = np.empty(clusters.max() + 1, values.dtype)
    common[clusters] = values
    return common, np.bincount(clusters, values != common[clusters]) == 0


def _average_on_sphere(latitudes: Array, longitudes: Array, clusters: Array) -> tuple[Array, Array]:
    """Return the latitude and the longitude of each cluster's mean unit vector, in degrees.

    Nodes that lack either coordinate are ignored. Longitudes are in 0…360 if any input exceeds 180, else in −180…180.
    """
    phi = np.radians(latitudes, dtype=float)
    theta = np.radians(longitudes, dtype=float)
    vectors = np.array([np.cos(phi) * np.cos(theta), np.cos(phi) * np.sin(theta), np.sin(phi)])
    vectors[:, np.isnan(phi + theta)] = np.nan
    x, y, z = (_average_numbers(component, clusters) for component in vectors)
    mean_latitudes = np.degrees(np.arctan2(z, np.hypot(x, y)))
    mean_longitudes = np.degrees(np.arctan2(y, x))
    if (longitudes > 180).any():
        mean_longitudes %= 360
    common_latitudes, same_latitude = _find_common_values(latitudes, clusters)
    common_longitudes, same_longitude = _find_common_values(longitudes, clusters)
    is_one_point = same_latitude & same_longitude  # avoids the rounding of the round trip
    return (
        np.where(is_one_point, common_latitudes, mean_latitudes),
        np.where(is_one_point, common_longitudes, mean_longitudes),
    )


def _find_modes(column: Text, clusters: Array) -> Text:
    """Return each cluster's most frequent string. Null and empty strings rank below all others."""
    column = in_one_piece(column)
    encoded = column.dictionary_encode(null_encoding="encode")
    codes = to_numpy(encoded.indices)
    is_present = np.array([bool(value) for value in encoded.dictionary.to_pylist()])
    keys = clusters.astype(np.int64) * len(is_present) + codes
    _, first_rows, counts = np.unique(keys, return_index=True, return_counts=True)
    votes = np.where(is_present[codes[first_rows]], counts, 0)
    ranked_rows = first_rows[np.lexsort((first_rows, -votes, clusters[first_rows]))]
    return column.take(to_arrow(ranked_rows[run_starts(clusters[ranked_rows])]))
