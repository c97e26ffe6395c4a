"""A part of a graph, with the ids, attributes and edge records that belong to it."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.adjacency import arc_matrix, build_adjacency
from gspcli.core.graph.components import component_labels
from gspcli.model.arrays import Array, index_type
from gspcli.model.arrow import take_rows
from gspcli.model.graph import EdgeRecords, Graph

_LASTING_FACTS = ("format", "weight", "sigma", "order_in_doubt")


def largest_component(graph: Graph) -> Array:
    """Return the rows of the largest component, strongly connected in a directed graph; among equals, the first."""
    if graph.directed and graph.records:
        from scipy.sparse.csgraph import connected_components

        labels = connected_components(arc_matrix(graph), connection="strong")[1]
    else:
        labels = component_labels(graph.adjacency)
    return np.flatnonzero(labels == labels[np.bincount(labels)[labels].argmax()])


def subgraph(graph: Graph, rows: Array) -> Graph:
    """Return the nodes in these ascending rows, and the edges among them with their direction and attributes."""
    if len(rows) == len(graph.nodes):
        return graph
    reading = {name: graph.reading[name] for name in _LASTING_FACTS if name in graph.reading}
    if graph.records is None:
        part = relinked(graph, rows, graph.adjacency[rows][:, rows])
        return replace(part, reading=reading, rules=graph.rules, directed=graph.directed)
    records = _records_among(graph.records, rows)
    rules = replace(graph.rules, sigma=reading["sigma"]) if graph.rules.distance and "sigma" in reading else graph.rules
    adjacency, counts = build_adjacency(records, rules)
    part = relinked(graph, rows, adjacency)
    return replace(part, reading=reading | counts, records=records, rules=rules, directed=graph.directed)


def relinked(graph: Graph, rows: Array, adjacency: csr_array) -> Graph:
    """Return the nodes in these rows with their attributes, joined by new undirected edges."""
    attributes = {name: take_rows(column, rows) for name, column in graph.attributes.items()}
    reading = {"format": "reduced"} | ({"order_in_doubt": True} if graph.reading.get("order_in_doubt") else {})
    return Graph(take_rows(graph.nodes, rows), adjacency, attributes, reading, signed_degrees=graph.signed_degrees)


def _records_among(records: EdgeRecords, rows: Array) -> EdgeRecords:
    places = np.full(records.node_count, -1, index_type(len(rows)))
    places[rows] = np.arange(len(rows))
    source, target = places[records.source], places[records.target]
    inside = np.flatnonzero((source >= 0) & (target >= 0))
    return EdgeRecords(
        len(rows),
        source[inside],
        target[inside],
        None if records.values is None else records.values[inside],
        records.undirected if isinstance(records.undirected, bool) else records.undirected[inside],
        attributes={name: take_rows(column, inside) for name, column in records.attributes.items()},
    )
