"""Writes the graph as GraphML, with its signals as attributes."""

from collections.abc import Callable, Sequence
from typing import IO

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.incidence import edge_numbers
from gspcli.core.graph.laplacian import Edges
from gspcli.formats.graphs.graphml_data import DataFormatter, escape_xml, format_keys
from gspcli.formats.tables.writer import write_pieces
from gspcli.model.arrays import Array, Column, Text
from gspcli.model.arrow import join_cells, take_rows
from gspcli.model.graph import Graph
from gspcli.model.result import Result, Table
from gspcli.model.sparse import row_indices

_HEADER = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'

Columns = dict[str, Column]


def write_graphml(result: Result, file: IO[bytes]) -> None:
    """Write the graph with its direction and attributes. An attribute with a signal's name becomes NAME_original."""
    graph = result.bundle.graph
    node_ids = escape_xml(graph.nodes)
    node_columns = _merge_columns(graph.attributes, _get_node_signals(result))
    edge_signals = _get_result_columns(result, ("edges", "flows"))
    is_directed = graph.directed and not edge_signals  # an edge signal has one value for each pair of nodes
    sources, targets, edge_columns = _list_edges(graph, is_directed, edge_signals)
    if edge_signals:
        input_names = result.before.names if result.before else ()
        edge_columns = _merge_columns(_get_edge_attributes(graph, sources, targets, input_names), edge_columns)

    def format_node_tags(rows: slice) -> list[Text | str]:
        return ['<node id="', node_ids[rows], '">']

    def format_edge_tags(rows: slice) -> list[Text | str]:
        source_ids = take_rows(node_ids, sources[rows])
        target_ids = take_rows(node_ids, targets[rows])
        return ['<edge source="', source_ids, '" target="', target_ids, '">']

    file.write(_HEADER + format_keys("node", node_columns) + format_keys("edge", edge_columns))
    file.write(f'<graph edgedefault="{"directed" if is_directed else "undirected"}">\n'.encode())
    _write_elements(file, "node", len(node_ids), format_node_tags, node_columns)
    _write_elements(file, "edge", len(sources), format_edge_tags, edge_columns)
    file.write(b"</graph>\n</graphml>\n")


def _write_elements(
    file: IO[bytes], domain: str, count: int, format_start_tags: Callable[[slice], list[Text | str]], columns: Columns
) -> None:
    """Write `count` elements named `domain`, one on each line, with their values from `columns`."""
    formatter = DataFormatter(domain, list(columns.values())) if columns else None

    def format_lines(chunk: Table) -> Text:
        first_row = int(chunk.columns["row"][0])
        rows = slice(first_row, first_row + len(chunk))
        data = [formatter.format_rows(rows)] if formatter else []
        return join_cells(*format_start_tags(rows), *data, f"</{domain}>\n")

    # The table holds only row indices, since slicing every column for every chunk is quadratic. Names set its width.
    write_pieces(Table({"row": np.arange(count)}, ["source", "target", *columns]), file, format_lines)


def _merge_columns(attributes: Columns, results: Columns) -> Columns:
    """Return `attributes` followed by `results`. An attribute gives up a name that a result has."""
    merged: Columns = {}
    for name, column in attributes.items():
        if name in results:
            while name in results or name in attributes or name in merged:
                name += "_original"
        merged[name] = column
    return merged | results


def _get_node_signals(result: Result) -> Columns:
    columns = _get_result_columns(result, ("vectors", "node energy"))
    signal = result.bundle.signal
    if columns or not signal:
        return columns
    table = Table({}, signal.names, signal.values).in_real_parts()
    return dict(zip(table.headings, table.cells))


def _get_result_columns(result: Result, views: tuple[str, ...]) -> Columns:
    """Return the numeric block of the result's table by column name, if the result has one of `views`."""
    if result.view not in views:
        return {}
    table = result.table().in_real_parts()
    return dict(list(zip(table.headings, table.cells))[len(table.columns) :])


def _list_edges(graph: Graph, is_directed: bool, signals: Columns) -> tuple[Array, Array, Columns]:
    """Return the sources, targets and columns: of each record if records have attributes, else of each edge."""
    W = arc_matrix(graph) if is_directed else graph.adjacency
    if graph.records and not signals and (graph.records.attributes or graph.rules.distance):
        return _list_records(graph, W, is_directed)
    rows = row_indices(W)
    selected = slice(None) if is_directed else np.flatnonzero(rows <= W.indices)
    sources = rows[selected]
    targets = W.indices[selected]
    weights = W.data[selected]
    columns: Columns = {"weight": weights}
    has_signal = (sources != targets) | (weights < 0)  # positive self-loops have no row in the incidence matrix
    for name, values in signals.items():
        column = np.zeros(len(weights))
        column[has_signal] = values
        columns[f"{name}_" if name.lower() == "weight" else name] = column
    return sources, targets, columns


def _get_edge_attributes(graph: Graph, sources: Array, targets: Array, excluded_names: Sequence[str]) -> Columns:
    """Return the edges' attributes if each edge has one record, and `reversed` if any record ran the other way."""
    records = graph.records
    if not records:
        return {}
    columns = graph.edge_attributes if graph.reading.get("weight") != "weight" else None
    excluded = set(excluded_names)
    columns = {name: column for name, column in (columns or records.attributes).items() if name not in excluded}
    if not columns:
        return {}
    edges = Edges(sources, targets, np.ones(len(sources)))
    edge_indices = edge_numbers(edges, len(graph.nodes), records.source, records.target)
    rows = np.flatnonzero(edge_indices >= 0)
    if len(rows) != len(sources):
        return {}
    rows = rows[edge_indices[rows].argsort()]
    is_reversed = records.source[rows] > records.target[rows]
    attributes = {name: take_rows(column, rows) for name, column in columns.items()}
    return _merge_columns(attributes, {"reversed": is_reversed} if is_reversed.any() else {})


def _list_records(graph: Graph, W: csr_array, is_directed: bool) -> tuple[Array, Array, Columns]:
    """Return the records that became edges. An edge's weight is divided among its records, so that they sum to it."""
    records = graph.records
    assert records is not None
    sources, targets = records.source, records.target
    rows = np.arange(len(sources))
    if is_directed:  # an undirected record becomes two arcs
        mirrored = np.flatnonzero(records.undirected & (sources != targets))
        sources, targets = np.r_[sources, targets[mirrored]], np.r_[targets, sources[mirrored]]
        rows = np.r_[rows, mirrored]
    weights = W[sources, targets] if len(rows) else np.zeros(0)
    sources, targets, rows, weights = (column[weights != 0] for column in (sources, targets, rows, weights))
    first, second = (sources, targets) if is_directed else (np.minimum(sources, targets), np.maximum(sources, targets))
    edge_indices = np.unique(first.astype(np.int64) * W.shape[0] + second, return_inverse=True)[1]
    magnitudes = np.ones(len(rows)) if records.values is None or graph.rules.distance else abs(records.values[rows])
    fractions = magnitudes / np.bincount(edge_indices, magnitudes)[edge_indices]
    columns = graph.edge_attributes if graph.reading.get("weight") != "weight" else records.attributes
    attributes = {name: take_rows(column, rows) for name, column in columns.items()}
    return sources, targets, _merge_columns(attributes, {"weight": weights * fractions})
