"""Fills the missing values of a series: its deviations from each node's mean get the least joint energy."""

from dataclasses import dataclass

import numpy as np

from gspcli.core.estimate.interpolation import interpolate
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.time.joint import solve_jointly
from gspcli.model.arrays import Array


@dataclass(frozen=True)
class FilledSeries:
    """A series with no missing values, and the relative residual of the solve that filled it."""

    values: Array
    residual: float


def compute_node_means(laplacian: Laplacian, series: Array) -> Array:
    """Return each node's mean observed value in `series` (n × T), as a column. Others get it from their neighbours."""
    is_observed = ~np.isnan(series)
    counts = is_observed.sum(1)
    means = series.sum(1, where=is_observed) / np.where(counts > 0, counts, np.nan)
    return interpolate(laplacian, means[:, None])


def find_fill_range(laplacian: Laplacian, series: Array) -> tuple[float, float]:
    """Return the limits of filled values: the observed range of `series`, unless negative weights can flip signs."""
    if laplacian.is_signed:
        return -np.inf, np.inf
    return float(np.nanmin(series)), float(np.nanmax(series))


def fill_series(laplacian: Laplacian, links: Array, series: Array) -> FilledSeries:
    """Return `series` with its missing values filled.

    Parameters
    ----------
    laplacian
        The graph.
    links
        The T − 1 weights between consecutive steps.
    series
        n × T values, with NaN for the missing ones. Every component needs an observed value.
    """
    means = compute_node_means(laplacian, series)
    solution = solve_jointly(laplacian, links, np.subtract(series, means, order="C"), 0.0)
    filled = solution.values
    filled += means
    # A node's mean plus another node's deviation can lie outside all of the data.
    np.clip(filled, *find_fill_range(laplacian, series), out=filled)
    np.copyto(filled, series, where=~np.isnan(series))
    return FilledSeries(filled, solution.residual)
