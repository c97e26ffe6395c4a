"""The coordinates that a graph brings along, as node attributes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from gspcli.display.plots.settings import split_names
from gspcli.errors import InputError, UsageError
from gspcli.formats.roles.coordinate_names import geographic_columns
from gspcli.model.arrays import Array, Column
from gspcli.model.graph import Graph

_NUMBERED = ("coords", "coordinates", "coord", "pos", "spatial", "x_umap", "x_tsne")
_OSMNX = {"osmid", "street_count"}  # its x and y are degrees, unless they have been projected
_FLAT = 200  # a third axis that is this many times longer or shorter is in other units, or a mere relief


@dataclass(frozen=True)
class Coordinates:
    """A point for each node, in two or three dimensions, with the names of the axes if they are the graph's own."""

    points: Array
    names: tuple[str, ...] = ()
    geographic: bool = False
    """The axes are longitude and latitude, in degrees."""


def own_coordinates(graph: Graph, chosen: str | None = None) -> Coordinates | None:
    """Return the chosen attributes, or those whose names say that they are coordinates, if there are any."""
    if chosen:
        names = [graph.attribute(name)[0] for name in split_names(chosen, list(graph.attributes))]
        if len(names) not in (2, 3):
            raise UsageError(f"a plot takes two or three coordinates, and {chosen!r} names {len(names)}.")
        points = _points(graph, names)
        if not np.isfinite(points).all(axis=1).any():
            raise InputError(f"no node has a number for each of {', '.join(names)}, so they cannot be coordinates.")
        return _completed(graph, points, names)
    attributes = list(graph.attributes)
    from_points = graph.reading.get("format") == "knn" and len(attributes) in (2, 3)  # whatever their columns' names
    for names in _candidates(attributes) + [attributes] * from_points:
        points = _points(graph, names)
        plane = points[np.isfinite(points[:, 0] + points[:, 1])]
        if 2 * len(plane) > len(points) and (width := max(np.ptp(plane[:, 0]), np.ptp(plane[:, 1]))):
            heights = plane[:, -1][np.isfinite(plane[:, -1])]
            solid = 2 * len(heights) > len(plane) and 1 / _FLAT < np.ptp(heights) / width < _FLAT
            return _completed(graph, points[:, : 2 + solid], names[: 2 + solid])
    return None


def _candidates(attributes: list[str]) -> list[list[str]]:
    spelled, degrees = {name.lower(): name for name in attributes}, geographic_columns(attributes)
    groups = [
        ["x", "y", "z"],
        [attributes[index].lower() for index in reversed(degrees or ())],
        [f"dn_position_{axis}" for axis in "xyz"],
        *([f"{name}_{axis}" for axis in range(3)] for name in _NUMBERED),
    ]
    return [[spelled[key] for key in keys if key in spelled] for keys in groups if keys and {*keys[:2]} <= {*spelled}]


def _points(graph: Graph, names: list[str]) -> Array:
    return np.array([_numbers(graph.attributes[name]) for name in names]).T


def _numbers(column: Column) -> Array:
    try:
        return np.asarray(column if isinstance(column, np.ndarray) else column.cast(pa.float64()), float)
    except pa.ArrowInvalid:
        return np.full(len(column), np.nan)


def _completed(graph: Graph, points: Array, names: list[str]) -> Coordinates:
    if not np.isfinite(points).all():
        points = _among_neighbours(points, abs(graph.adjacency))
    in_degrees = geographic_columns(names) == (1, 0) or (names == ["x", "y"] and bool(_OSMNX & {*graph.attributes}))
    geographic = in_degrees and len(names) == 2 and abs(points[:, 1]).max() <= 90
    if geographic and np.ptp(points[:, 0]) > 180:  # the map may lie across the 180th meridian
        centre = np.angle(np.exp(1j * np.radians(points[:, 0])).mean(), deg=True)
        around = points[:, 0] - 360 * np.round((points[:, 0] - centre) / 360)
        points = np.c_[around, points[:, 1]] if np.ptp(around) < 180 else points
    return Coordinates(points, tuple(names), geographic)


def _among_neighbours(points: Array, links: csr_array) -> Array:
    """Put each node that lacks coordinates among its neighbours, or else in a corner."""
    for _ in range(10):
        known = np.isfinite(points.sum(1))
        if known.all():
            return points
        with np.errstate(invalid="ignore"):
            means = links @ np.where(known[:, None], points, 0) / (links @ known)[:, None]
        points = np.where(known[:, None], points, means)
    return np.where(np.isfinite(points), points, np.nanmin(points, axis=0))
