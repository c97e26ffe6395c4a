"""Reads GraphML: nodes and edges with <data>, whose names, types and defaults are declared in <key> elements."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from gspcli.errors import InputError
from gspcli.formats.files.source import Source
from gspcli.formats.graphs import properties
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.graphs.properties import Columns
from gspcli.formats.graphs.xml_document import TEXT, Document, Schema
from gspcli.formats.tables import ids
from gspcli.model.arrays import Array, text
from gspcli.model.arrow import scalar, to_numpy
from gspcli.model.read_options import ReadOptions

_SCHEMA = Schema(
    common={"node": ("id",), "edge": ("source", "target", "directed"), "data": ("key", TEXT)},
    rare=("graph", "key", "default", "hyperedge", ":NodeLabel"),
    opaque=("data", "default"),
)


@dataclass(frozen=True)
class _Key:
    name: str
    type: str = ""
    default: str | None = None


def read_graphml(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return one of the file's graphs, with any nested graphs flattened into it."""
    name, document = source.name, Document(source, _SCHEMA)
    graph = properties.choose_graph(name, document.outermost_graphs(), options.graph)
    if len(document.find("hyperedge", graph)):
        raise InputError(f"{name} has hyperedges, which these Laplacians cannot hold. Replace them with edges.")

    declared, edges = document.find("node", graph), document.find("edge", graph)
    nodes, rows, sources, targets = ids.number_declared(
        document.column("node", "id", declared, required=True),
        *(document.column("edge", end, edges, required=True) for end in ("source", "target")),
    )
    row_of = np.full(len(document), -1, np.int32)
    row_of[declared], row_of[edges] = rows, np.arange(len(edges))
    keys = {tag: _keys(document, tag) for tag in ("node", "edge")}
    on_nodes, on_edges = _data_columns(document, graph, keys, row_of, {"node": len(nodes), "edge": len(edges)})
    labels = _yed_labels(document, row_of, len(nodes))
    text_keys = {key.name for key in keys["node"].values() if key.type == "string"} | (labels.keys() - on_nodes.keys())
    topology, undirected = (nodes, sources, targets), _undirected(document, edges)
    return properties.property_graph(name, "graphml", topology, labels | on_nodes, on_edges, undirected, text_keys)


def _keys(document: Document, tag: str) -> dict[str, _Key]:
    """Return the keys for nodes or for edges, by id. They may come late, and one id may serve both."""
    defaults = {document.parents[index]: document.rare[index][TEXT] for index in document.find("default")}
    declared = [(document.rare[index], defaults.get(index) or None) for index in document.find("key")]
    return {
        key.get("id", ""): _Key(key.get("attr.name", key.get("id", "")).strip(), key.get("attr.type", ""), default)
        for scope in ("all", tag)
        for key, default in declared
        if key.get("for", "all") == scope
    }


def _data_columns(
    document: Document, graph: int, keys: dict[str, dict[str, _Key]], row_of: Array, counts: dict[str, int]
) -> list[Columns]:
    """Return a column for each name, on nodes and on edges. NetworkX gives a name two keys if it has two types."""
    data = document.find("data", graph)
    owners, values = document.parents[data], document.column("data", TEXT, data)
    encoded = document.column("data", "key", data, required=True).dictionary_encode()
    key_ids, codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
    filled, tables = to_numpy(pc.binary_length(values)) > 0, []
    for tag, count in counts.items():
        defaults = {key.name: key.default for key in keys[tag].values() if key.default}
        own = np.flatnonzero(document.has_tag(tag, owners) & filled)
        used = np.flatnonzero(np.bincount(codes[own]))
        properties.check_table_size(document.name, count, len(defaults) + len(used), len(own))
        places = {name: np.full(count, -1) for name in defaults}
        for code in used:
            name, entries = (keys[tag].get(key_ids[code]) or _Key(key_ids[code])).name, own[codes[own] == code]
            places.setdefault(name, np.full(count, -1))[row_of[owners[entries]]] = entries
        columns = {name: properties.take(values, found) for name, found in places.items()}
        tables.append(columns | {name: columns[name].fill_null(scalar(default)) for name, default in defaults.items()})
    return tables


def _yed_labels(document: Document, row_of: Array, n: int) -> Columns:
    """Return the labels that yEd keeps deep inside a node's drawing."""
    labels: dict[int, str] = {}
    for index in np.flatnonzero(document.has_tag(":NodeLabel")).tolist():
        owner = index
        while owner > 0 and (document.hidden[owner] or document.has_tag("data", owner)):
            owner = document.parents[owner]
        if document.has_tag("node", owner) and row_of[owner] >= 0 and (label := document.rare[index][TEXT]):
            labels.setdefault(row_of[owner], label)
    return {"label": text([labels.get(row) for row in range(n)])} if labels else {}


def _undirected(document: Document, edges: Array) -> Array | None:
    """Return whether each edge is undirected, by its attribute or its graph's default; None if neither is given."""
    graphs, stated = document.find("graph"), document.column("edge", "directed", edges)
    defaults = [document.rare[graph].get("edgedefault", "").strip().lower() for graph in graphs]
    by_default = np.zeros(len(document), bool)
    by_default[graphs] = [default == "undirected" for default in defaults]
    flags = by_default[document.parents[edges]]
    if stated.null_count == len(stated):
        return flags if any(defaults) else None
    denied = properties.is_among(pc.utf8_lower(pc.utf8_trim_whitespace(stated)), ("false", "0"))
    return np.where(to_numpy(stated.is_valid()), denied, flags)
