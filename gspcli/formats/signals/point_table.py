"""Points from a table, or from the attributes of a graph's nodes."""

import numpy as np

from gspcli.errors import InputError, first_few, option
from gspcli.formats.files.source import Source
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, collect_attributes
from gspcli.formats.registry import Format, load, read_raw_table
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import describe_column, get_sample, is_distinct
from gspcli.formats.roles.coordinate_names import cartesian_columns, geographic_columns
from gspcli.formats.roles.coordinates import infer_coordinates, resolve_named_coordinates
from gspcli.formats.roles.header import HeaderContext, resolve_header
from gspcli.formats.roles.id_column import resolve_point_ids, validate_distinct_ids
from gspcli.formats.roles.signal_columns import report_unused_columns
from gspcli.formats.roles.time_columns import list_time_candidates
from gspcli.formats.signals.label_axes import distinct_labels
from gspcli.formats.tables import ids
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array, numbered
from gspcli.model.arrow import to_arrow
from gspcli.model.points import Points
from gspcli.model.read_options import ReadOptions, SignalLayout
from gspcli.runtime.progress import note

_MAX_SEARCHED_COLUMNS = 50


def read_point_table(source: Source, format: Format, layout: SignalLayout, metric: str | None) -> Points:
    """Return the rows of a table, or the nodes of a graph or mesh, as points."""
    if format.read_graph and not (format.read_table or format.by_extension):
        table = _build_node_table(source.name, load(format.read_graph)(source, ReadOptions()), layout)
    else:
        table = read_raw_table(source, sheet=layout.variable)
        table = resolve_header(table, layout.header, HeaderContext(), "header")
    if not len(table):
        raise InputError(f"{table.name} is empty: it has a header and no rows.")
    requested = [table.find(name, option("coordinate")) for name in layout.columns]
    coordinates, metric = resolve_named_coordinates(table, requested, metric)
    table, id_column, varying = _merge_rows_by_id(table, layout.id_column, coordinates)
    if id_column is None:
        id_column = resolve_point_ids(table, layout.id_column, bool(coordinates))
    assigned = varying if id_column is None else varying | {id_column}
    coordinates = coordinates or infer_coordinates(table, assigned, may_have_counter=layout.id_column != "none")
    nodes = numbered(len(table)) if id_column is None else ids.clean(table.column(id_column))
    if id_column is not None:
        validate_distinct_ids(table, nodes)
    positions = np.ascontiguousarray(table.block(coordinates).values)
    excluded = assigned.union(coordinates) if len(coordinates) > 3 else assigned
    columns = [EdgeColumn.of_table(table, index) for index in range(table.width) if index not in excluded]
    attributes = collect_attributes(table.name, columns)
    if len(coordinates) <= 3:
        attributes |= dict(zip(map(table.heading, coordinates), positions.T))
    return Points(nodes, positions, attributes, metric)


def _build_node_table(file_name: str, graph: ParsedGraph, layout: SignalLayout) -> RawTable:
    attribute_names = list(graph.attributes)
    if not (layout.columns or cartesian_columns(attribute_names) or geographic_columns(attribute_names)):
        hint = f" Choose from {first_few(attribute_names, 12)} with {option('coordinate')}." if attribute_names else ""
        raise InputError(f"{file_name} is {graph.format}, and its nodes have no coordinates.{hint}")
    columns = [to_arrow(each) if isinstance(each, np.ndarray) else each for each in graph.attributes.values()]
    header = ["id", *attribute_names]
    return RawTable(file_name, [graph.nodes, *columns], lambda row: f"{file_name}, node {row + 1}", header)


def _merge_rows_by_id(
    table: RawTable, requested_id: str | None, coordinates: list[int]
) -> tuple[RawTable, int | None, set[int]]:
    """Reduce a long table, which repeats each point at several times, to a row for each point.

    Return the table, its id column, and the columns that vary within a point. Any other table is returned
    unchanged, with None and an empty set.
    """
    if requested_id == "none" or table.width > _MAX_SEARCHED_COLUMNS:
        return table, None, set()
    has_times = bool(list_time_candidates(table, [index for index in range(table.width) if index not in coordinates]))
    if requested_id:
        searched = [table.find(requested_id, option("id_column"))]
    else:
        searched = _list_recurring_ids(table, coordinates, has_times)
    for index in searched if has_times or coordinates else ():
        labels, id_indices = distinct_labels(table, [index])
        if len(labels) in (1, len(table)):
            continue
        first_rows = np.unique(id_indices, return_index=True)[1]
        varying = {k for k in range(table.width) if not _is_constant_per_id(table, k, first_rows[id_indices])}
        constant_numbers = [k for k in range(table.width) if k != index and k not in varying and table.is_numeric(k)]
        if varying.isdisjoint(coordinates) and constant_numbers:
            note(f"{table.name}: {describe_column(table, index)} repeats its ids, so each id is one point.")
            report_unused_columns(table, sorted(varying), "varies within a point")
            return table.select_rows(first_rows), index, varying
        if has_times and _has_one_row_per_time(table, index):
            raise InputError(
                f"{table.name} has a row for each time and {table.heading(index)}, and no coordinates that are the "
                f"same in all rows of an id. Give a row for each point, or {option('id_column', 'none')}."
            )
    return table, None, set()


def _list_recurring_ids(table: RawTable, coordinates: list[int], has_times: bool) -> list[int]:
    """Return the columns that may name the points of a long table, named ids first."""
    named = [index for index, name in enumerate(table.header or ()) if names.is_identifier(name)]
    if not has_times and (any(is_distinct(table, index) for index in named) or _has_distinct_text(table, 0)):
        return []
    others = [k for k in range(table.width) if names.is_entity(table.heading(k)) or not table.is_numeric(k)]
    if not coordinates and not named:  # with no other evidence, repeated text is a category
        others = [index for index in others if names.is_entity(table.heading(index))]
    times = {index for candidate in list_time_candidates(table, others) for index in candidate.value}
    return [index for index in dict.fromkeys(named + others) if index not in times and index not in coordinates]


def _has_distinct_text(table: RawTable, index: int) -> bool:
    return not table.is_numeric(index) and all(get_sample(table, index)) and is_distinct(table, index)


def _is_constant_per_id(table: RawTable, index: int, first_row_of_id: Array) -> bool:
    codes = distinct_labels(table, [index])[1]
    return bool((codes == codes[first_row_of_id]).all())


def _has_one_row_per_time(table: RawTable, id_column: int) -> bool:
    """Return True if the table is a panel: its times recur, and an id with a time identifies a row."""
    time_columns = list_time_candidates(table, [k for k in range(table.width) if k != id_column])[:1]
    if not time_columns or len(distinct_labels(table, time_columns[0].value)[0]) > len(table) / 2:
        return False
    return len(distinct_labels(table, [id_column, *time_columns[0].value])[0]) == len(table)
