"""Points, from a table, an array, or the nodes of a graph or mesh: their ids and their coordinates."""

from dataclasses import replace
from pathlib import Path

from gspcli.formats.arrays.npy import read_array
from gspcli.formats.files.source import Source, open_source
from gspcli.formats.registry import detect, load
from gspcli.formats.roles.applicability import mark_applicable_options, validate_layout_applied
from gspcli.formats.signals.array_columns import array_columns
from gspcli.formats.tables.columns import narrowed
from gspcli.model.arrays import numbered
from gspcli.model.points import Points
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Signals


def read_points(path: Path | None, layout: SignalLayout, metric: str | None) -> Points:
    """Return the points in a file of any format. With no metric given, the headings choose it."""
    with open_source(path) as source:
        format = detect(source)
        mark_applicable_options(format, layout)
        if not format.read_points and layout.id_column:
            layout.applied.add("id_column")
        validate_layout_applied([source.name], layout, prefix="")
        if not format.read_points:
            from gspcli.formats.signals.point_table import read_point_table

            return read_point_table(source, format, layout, metric)
        points: Points = load(format.read_points)(source, layout)
    names = ("latitude", "longitude") if metric == "haversine" else "xyz"
    axes = dict(zip(names, points.coordinates.T)) if points.coordinates.shape[1] <= 3 else {}
    return replace(points, attributes=axes | points.attributes, metric=metric or points.metric)


def read_npy_points(source: Source, layout: SignalLayout) -> Points:
    """Return the rows of an npy file."""
    return array_points(source.name, array_columns(source.name, read_array(source.name, source.data())), layout)


def array_points(name: str, columns: Signals, layout: SignalLayout) -> Points:
    """Return a point for each row of an array."""
    coordinates = narrowed(name, columns, layout.columns).values
    return Points(numbered(len(coordinates)), coordinates, {})
