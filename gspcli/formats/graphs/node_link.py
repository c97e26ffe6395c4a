"""Reads node-link JSON, as NetworkX, D3 and Cytoscape write it."""

import json
import re
from itertools import chain
from typing import Any

import pyarrow as pa

from gspcli.errors import InputError
from gspcli.formats.files.source import Source, utf8
from gspcli.formats.graphs import properties
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.graphs.properties import MAX_DEPTH, Columns
from gspcli.formats.tables import ids
from gspcli.model.arrays import Array, Text, numbered, text
from gspcli.model.read_options import ReadOptions
from gspcli.runtime import memory

_ID_KEYS = ("id", "key", "name", "label")
_END_KEYS = (("source", "target"), ("from", "to"))
_WRAPPERS = ("data", "attributes", "position")
"""Objects whose members count as the node's or the edge's own."""
_NUMBER_AS_SOURCE = re.compile(rb'"(?:source|from)"\s*:\s*\d')
_BYTES_PER_BYTE = 12  # as Python's objects


def read_node_link(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the graph. Links name their nodes by id or, as in D3 and NetworkX 1, by position."""
    name, data = source.name, source.data()
    memory.require(_BYTES_PER_BYTE * len(data), f"reading {name}", "Save it as an edge list or as GraphML.")
    data = utf8(data, name)
    try:
        document = json.loads(str(data, "utf-8"), parse_int=str, parse_float=str, parse_constant=str)
        node_records, edge_records, directed = _records(name, document)
        on_nodes, on_edges = _columns(name, node_records), _columns(name, edge_records)
    except json.JSONDecodeError as error:
        hint = " Is it cut short?" if error.pos >= len(error.doc.rstrip()) or "Unterminated" in error.msg else ""
        hint = " Take out any comment or ``` line." if error.doc.startswith(("/", "`"), error.pos) else hint
        raise InputError(f"{name}, line {error.lineno}: bad JSON: {error.msg.removesuffix(' at')}.{hint}") from None
    except RecursionError:
        raise InputError(f"{name}: its lists and objects nest past the limit of about {MAX_DEPTH:,}.") from None
    except UnicodeError:
        raise InputError(f"{name} holds a \\u escape or a byte that is no character.") from None

    absent = pa.nulls(len(edge_records), pa.string())
    end_keys = next((keys for keys in _END_KEYS if keys[0] in on_edges), _END_KEYS[0])
    ends = [on_edges.pop(key, absent) for key in end_keys]
    for key in ("id", "key"):  # they only tell parallel edges apart
        on_edges.pop(key, None)
    numeric_ends = bool(_NUMBER_AS_SOURCE.search(data))
    by_position = isinstance(document, dict) and isinstance(document.get("graph"), list)  # as in early NetworkX
    topology = _topology(name, on_nodes, len(node_records), ends, numeric_ends, by_position)
    undirected = None if directed is None else not directed
    return properties.property_graph(
        name, "json", topology, properties.with_coordinates(on_nodes), on_edges, undirected
    )


def _records(name: str, document: Any) -> tuple[list[Any], list[Any], bool | None]:
    """Return the nodes, the edges, and whether they are directed, if the file says."""
    top = document if isinstance(document, dict) else {"elements": document}
    graph = top.get("elements", top if "nodes" in top else top.get("graph", top))
    if (
        isinstance(graph, list)
        and graph
        and all(isinstance(e, dict) and isinstance(e.get("data"), dict) for e in graph)
    ):
        graph = {  # Cytoscape's one list of both
            "nodes": [element for element in graph if not {"source", "target"} <= element["data"].keys()],
            "edges": [element for element in graph if {"source", "target"} <= element["data"].keys()],
        }
    if isinstance(graph, dict):
        nodes, edges = graph.get("nodes", []), graph.get("links", graph.get("edges", [] if "elements" in top else None))
        if isinstance(nodes, list) and isinstance(edges, list):
            directed = graph.get("directed", top.get("directed"))
            nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
            if set(map(type, edges)) <= {dict}:
                return nodes, edges, directed if isinstance(directed, bool) else None
    raise InputError(
        f'{name} is JSON, but no node-link graph: that has a list of "nodes", and of "links" or "edges" '
        "with a source and a target. Save a table as CSV."
    )


def _columns(name: str, records: list[dict[str, Any]]) -> Columns:
    """Return a column of text for each key of the records. A list or an object is kept as JSON."""
    keys = dict.fromkeys(chain.from_iterable(records))
    properties.check_table_size(name, len(records), len(keys), sum(map(len, records)))
    columns: Columns = {}
    for key in keys:
        values = [record.get(key) for record in records]
        types = set(map(type, values)) - {type(None)}
        if dict in types and key in chain(*_END_KEYS):
            columns[key] = text([_as_text(_end_of_link(value)) for value in values])
        elif key in _WRAPPERS and types == {dict}:
            columns = _columns(name, [value or {} for value in values]) | columns
        elif types:
            key.encode()  # a lone surrogate in a name would fail later, where it is written
            columns[key] = text(values if types == {str} else [*map(_as_text, values)])
    return columns


def _as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return f"[{', '.join(str(_as_text(item)) for item in value)}]"
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _end_of_link(end: Any) -> Any:
    """Return what names a link's end. D3's simulation replaces each end with the node itself."""
    return next((end[key] for key in (*_ID_KEYS, "index") if key in end), None) if isinstance(end, dict) else end


def _topology(
    name: str, on_nodes: Columns, n: int, ends: list[Text], numeric_ends: bool, by_position: bool
) -> tuple[Text, Array, Array]:
    """Return the nodes and each edge's endpoints as rows, and take the ids out of the node columns.

    The ends are ids, if all are; or else positions; or else the values of a column in which each node has its own.
    If they are none of these, those that are not ids are further nodes.
    """
    has_ids = "id" in on_nodes or not n
    declared = on_nodes.pop("id") if "id" in on_nodes else numbered(n)
    by_id = properties.number_nodes(name, declared, *ends)
    if has_ids and len(by_id[0]) == n and not by_position:
        return by_id
    keys = [key for key in dict.fromkeys((*_ID_KEYS, *on_nodes)) if key in on_nodes]
    distinct = {key: names for key in keys if (names := properties.labels_as_ids(on_nodes[key], n)) is not None}
    nodes = by_id[0][:n] if has_ids else next((distinct[key] for key in _ID_KEYS if key in distinct), None)
    ends = [ids.clean(end, guarded=False) for end in ends]
    for names in (numbered(n), *distinct.values()) if numeric_ends else (*distinct.values(), numbered(n)):
        sources, targets = (ids.positions(end, names) for end in ends)
        if (sources >= 0).all() and (targets >= 0).all():
            return names if nodes is None else nodes, sources, targets
    if has_ids:
        return by_id
    known = declared if nodes is None or numeric_ends else nodes
    stray = properties.number_nodes(name, known, *ends)[0][n].as_py()
    raise InputError(f"{name}: a link ends at {stray!r}, which is no node's name, nor its position from 0.")
