"""Tables of node attributes, joined to the graph by id."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from gspcli.errors import InputError, counted, first_few, option
from gspcli.formats.files.source import open_source
from gspcli.formats.graphs.node_list import moved, on_nodes, resolve_node_header
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, collect_attributes
from gspcli.formats.registry import read_raw_table
from gspcli.formats.roles import names
from gspcli.formats.roles.id_column import (
    find_requested_candidates,
    list_id_candidates,
    reject_commented_nodes,
    resolve_id_column,
    validate_distinct_ids,
)
from gspcli.formats.roles.resolver import Evidence
from gspcli.formats.roles.signal_columns import report_unused_columns
from gspcli.formats.tables import ids
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Column, Text, in_one_piece
from gspcli.model.arrow import take_rows
from gspcli.model.graph import Graph
from gspcli.model.read_options import ReadOptions
from gspcli.runtime.progress import note


class _NodeTable(NamedTuple):
    labels: Text
    columns: dict[str, Column]
    metadata: dict[str, Any]
    """What to add to `Graph.reading`."""


def add_node_tables(parsed: ParsedGraph, options: ReadOptions) -> ParsedGraph:
    """Return the graph with the columns of each node table as attributes, and their other ids as isolated nodes."""
    for path in options.node_table or ():
        table = _read_node_table(path, parsed.nodes, parsed.remarks, options.id_column)
        added = take_rows(table.labels, ids.positions(table.labels, parsed.nodes) < 0)
        if len(added):
            note(f"{path} adds {counted(len(added), 'isolated node')}: {ids.in_words(added)}.")
            nodes = pa.concat_arrays([in_one_piece(parsed.nodes), added])
            if not options.node_list and not parsed.lists_nodes:
                nodes = ids.number_endpoints(nodes, nodes, guarded=False)[0]
            parsed = on_nodes(parsed, nodes, ids.positions(parsed.nodes, nodes))
        attributes = _merge_attributes(path, table, parsed.nodes, parsed.attributes)
        metadata = table.metadata if options.node_list else table.metadata | _compare_order(table, parsed.nodes)
        parsed = replace(parsed, attributes=attributes, remarks=parsed.remarks | metadata, unlabelled=False)
    return parsed


def add_node_attributes(graph: Graph, options: ReadOptions) -> Graph:
    """Return a bundle's graph with the columns of each node table as attributes. A table cannot add nodes to it."""
    for path in options.node_table or ():
        table = _read_node_table(path, graph.nodes, graph.reading, options.id_column)
        unknown = take_rows(table.labels, ids.positions(table.labels, graph.nodes) < 0)
        if len(unknown):
            raise InputError(
                f"{path} has {counted(len(unknown), 'id')} that the bundle lacks ({ids.in_words(unknown)}). "
                f"To add nodes, give {option('node_table')} to the first stage."
            )
        attributes = _merge_attributes(path, table, graph.nodes, graph.attributes)
        reading = graph.reading | table.metadata | _compare_order(table, graph.nodes)
        graph = replace(graph, attributes=attributes, reading=reading)
    return graph


def _compare_order(table: _NodeTable, nodes: Text) -> dict[str, bool]:
    """Return the metadata that rejects joins by position, if the table lists all nodes in another order."""
    rows = ids.positions(table.labels, nodes)
    is_reordered = len(rows) == len(nodes) and bool((rows[1:] < rows[:-1]).any())
    return {"order_in_doubt": True} if is_reordered else {}


def _merge_attributes(path: Path, table: _NodeTable, nodes: Text, attributes: dict[str, Column]) -> dict[str, Column]:
    if len(table.labels) < len(nodes):
        note(f"{path} has no row for {counted(len(nodes) - len(table.labels), 'node')}, whose values are missing.")
    if replaced := [name for name in table.columns if name in attributes]:
        note(f"{path} replaces the node attributes {first_few(replaced, 12)}.")
    return attributes | moved(table.columns, ids.positions(table.labels, nodes), len(nodes))


def _read_node_table(path: Path, nodes: Text, graph_metadata: dict[str, Any], requested_id: str | None) -> _NodeTable:
    with open_source(path) as source:
        table = resolve_node_header(read_raw_table(source, sheet=re.compile("(?i)nodes?|vertices")), nodes)
    if not len(table):
        raise InputError(f"{path} is empty: it has a header and no rows.")
    reject_commented_nodes(table, nodes)
    candidates = list_id_candidates(table, nodes, graph_metadata.get("key"), may_add_nodes=True)
    requested = find_requested_candidates(table, nodes, requested_id, candidates)
    is_requested = any(candidate.evidence is Evidence.OPTION for candidate in requested)
    id_column = resolve_id_column(table, candidates + requested)
    if id_column is None and is_requested:
        labels = nodes
    elif id_column is None or not id_column.match.matched_count:
        raise InputError(
            f"{path} has no id in common with the graph, whose nodes are {ids.in_words(nodes)}. Correct the ids, "
            f"name the nodes with {option('node_key')} or {option('node_list')}, or give {option('id_column')}."
        )
    else:
        labels = ids.spelled_like(id_column.match.labels, nodes)
        _reject_stray_rows(table, labels, nodes)
        validate_distinct_ids(table, labels)
    indices = [index for index in range(table.width) if id_column is None or index != id_column.position]
    if indices[:1] == [0] and table.header and not table.header[0]:
        report_unused_columns(table, [indices.pop(0)], "row numbers")
    columns = collect_attributes(table.name, (EdgeColumn.of_table(table, index) for index in indices))
    return _NodeTable(labels, columns, {"id_column": requested_id} if is_requested else {})


def _reject_stray_rows(table: RawTable, labels: Text, nodes: Text) -> None:
    """Raise an error for a row of units or of totals, which would become an isolated node."""
    for row in (0, len(labels) - 1):
        label = labels[row].as_py()
        is_stray = not names.normalize_name(label) or (row and names.is_summary(label))
        if is_stray and ids.positions(labels[row : row + 1], nodes)[0] < 0:
            raise InputError(f"{table.locate(row)}: the row {label!r} is not a node. Remove it.")
