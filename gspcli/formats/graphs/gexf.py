"""Reads GEXF, Gephi's format, in versions 1.0 to 1.3."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import first_few
from gspcli.formats.files.source import Source
from gspcli.formats.graphs import properties
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.graphs.properties import Columns
from gspcli.formats.graphs.xml_document import TEXT, Document, Schema
from gspcli.model.arrays import Array, Text, text
from gspcli.model.arrow import scalar, take_rows, to_numpy
from gspcli.model.read_options import ReadOptions
from gspcli.runtime.progress import note

_OWN_ATTRIBUTES = {"node": ("label", "pid"), "edge": ("weight", "label", "kind")}
_SCHEMA = Schema(
    common={
        "node": ("id", *_OWN_ATTRIBUTES["node"]),
        "edge": ("source", "target", "type", *_OWN_ATTRIBUTES["edge"]),
        "attvalue": ("for", "id", "value"),  # version 1.0 says id, where later ones say for
        ":position": ("x", "y", "z"),
    },
    rare=("graph", "attributes", "attribute", "default", "meta"),
    opaque=("meta",),
)


def read_gexf(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the graph. A hierarchy is flattened, and a dynamic graph has every node and edge of any time."""
    name, document = source.name, Document(source, _SCHEMA)
    graph = properties.choose_graph(name, document.outermost_graphs(), options.graph)
    declared, edges = document.find("node", graph), document.find("edge", graph)
    ends = (document.column("edge", end, edges) for end in ("source", "target"))
    topology = properties.number_nodes(name, document.column("node", "id", declared), *ends)
    row_of = np.full(len(document) + 1, -1, np.int32)  # the last place serves the parent −1
    row_of[declared], row_of[edges] = np.arange(len(declared)), np.arange(len(edges))

    on_nodes, text_keys, varying = _columns(document, graph, "node", declared, row_of)
    on_nodes = _positions(document, graph, row_of, len(declared)) | on_nodes
    on_nodes = {key: column for key, column in on_nodes.items() if key not in varying}
    if varying:
        note(f"{name}: left out the node attributes that vary in time ({first_few(list(varying), 8)}).")
    on_edges, _, varying = _columns(document, graph, "edge", edges, row_of)
    on_edges.pop("networkx_key", None)
    default_type = document.rare[graph].get("defaultedgetype", "undirected")
    types = pc.utf8_lower(
        pc.utf8_trim_whitespace(document.column("edge", "type", edges).fill_null(scalar(default_type)))
    )
    undirected = ~properties.is_among(types, ("directed", "dir"))  # a mutual edge runs both ways
    return properties.property_graph(name, "gexf", topology, on_nodes, on_edges, undirected, text_keys, varying)


def _columns(
    document: Document, graph: int, tag: str, elements: Array, row_of: Array
) -> tuple[Columns, set[str], dict[str, int]]:
    """Return the columns of the nodes or the edges; which are text; and which vary in time, each with such a row."""
    declarations = {
        index: document.rare[index]
        for index in document.find("attribute", graph).tolist()
        if document.rare.get(document.parents[index], {}).get("class", "node") == tag
    }
    titles = {index: (given.get("title") or given.get("id", "")).strip() for index, given in declarations.items()}
    titles |= {index: "weight" for index, title in titles.items() if tag == "edge" and title.lower() == "weight"}
    title_of_id = {declarations[index].get("id"): title for index, title in titles.items()}

    entries = document.find("attvalue", graph)
    properties.check_table_size(document.name, len(elements), len(titles), len(entries))
    entries = entries[document.has_tag(tag, document.parents[document.parents[entries]])]
    rows = row_of[document.parents[document.parents[entries]]]
    keys = pc.coalesce(
        *(document.column("attvalue", key, entries) for key in ("for", "id")), scalar("")
    ).dictionary_encode()
    names = text([title_of_id.get(key, key) for key in keys.dictionary.to_pylist()]).take(keys.indices)
    values = document.column("attvalue", "value", entries, required=True)
    columns, varying = {}, {}
    for title, records in properties.group_by_key(document.name, names, len(elements)):
        places = np.full(len(elements), -1)
        places[rows[records]] = records
        columns[title] = properties.null_if_empty(properties.take(values, places))
        overwritten = records[places[rows[records]] != records]
        if len(
            changes := overwritten[
                _differ(take_rows(values, overwritten), take_rows(values, places[rows[overwritten]]))
            ]
        ):
            varying[title] = int(rows[changes[0]])

    for key in _OWN_ATTRIBUTES[tag]:
        if (own := properties.null_if_empty(document.column(tag, key, elements))).null_count < len(own):
            columns[key] = pc.coalesce(columns.get(key, own), own)
    for index in document.find("default", graph).tolist():
        if (title := titles.get(document.parents[index], "")) and (default := document.rare[index][TEXT]):
            columns[title] = columns.get(title, pa.nulls(len(elements), pa.string())).fill_null(scalar(default))
    text_keys = {titles[index] for index, given in declarations.items() if given.get("type", "").endswith("string")}
    return columns, text_keys, varying


def _differ(first: Text, second: Text) -> Array:
    """Return whether each pair of values differs by more than a trailing `.0`."""
    return to_numpy(pc.not_equal(*(pc.replace_substring_regex(side, r"\.0*$", "") for side in (first, second))))


def _positions(document: Document, graph: int, row_of: Array, count: int) -> Columns:
    """Return the nodes' places in the drawing."""
    positions = document.find(":position", graph)
    positions = positions[document.has_tag("node", document.parents[positions])]
    places = np.full(count, -1)
    places[row_of[document.parents[positions]]] = np.arange(len(positions))
    axes = {axis: properties.take(document.column(":position", axis, positions), places) for axis in "xyz"}
    return properties.without_flat_z({axis: values for axis, values in axes.items() if values.null_count < count})
