"""From what a reader parsed to a Graph, with one note on what was merged or dropped."""

from collections.abc import Callable
from dataclasses import fields, replace

import pyarrow as pa

from gspcli.core.graph.adjacency import build_adjacency
from gspcli.errors import InputError, counted, first_few, option
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.graphs.weights import assign_weights, is_plain_weight
from gspcli.model.graph import EdgeRecords, Graph
from gspcli.model.read_options import EdgeRules, ReadOptions
from gspcli.runtime.progress import note

_MAX_LISTED_COLUMNS = 60
_REPORTED_COUNTS = {
    "repeats_merged": ("merged", "repeated edge"),
    "directions_merged": ("merged", "pair listed both ways"),
    "directions_differing": ("reconciled", "pair with two different weights"),
    "self_loops_dropped": ("dropped", "self-loop"),
    "zero_weights_dropped": ("dropped", "zero weight"),
    "negative_weights_dropped": ("dropped", "negative weight"),
    "negative_weights_flipped": ("flipped", "negative weight"),
    "missing_weights_filled": ("filled in", "missing weight"),
}


def build_graph(
    name: str,
    parsed: ParsedGraph,
    options: ReadOptions,
    is_feature: Callable[[str], bool] | None = None,
    follows_arcs: bool = False,
) -> Graph:
    """Resolve the nodes, choose the weight, and build W. `follows_arcs` is True if the caller uses direction."""
    parsed = _with_settled_nodes(name, parsed, options)
    rules = EdgeRules(**{field.name: getattr(options, field.name) for field in fields(EdgeRules)})
    signed_degrees = parsed.signed_degrees
    if signed_degrees:
        rules = replace(rules, negative=rules.negative or "signed")
    edges = assign_weights(name, parsed, rules, is_feature)
    reading = {"format": parsed.format, "weight": edges.weight_name, **parsed.remarks, "unlabelled": parsed.unlabelled}
    directed = options.directed or (parsed.declares_direction and not options.symmetrize)
    nodes, attributes, is_matrix = parsed.nodes, parsed.attributes, parsed.is_matrix
    del parsed  # the file's cells are no longer needed, and building W takes room
    if len(edges.records.source) > 2**18:
        pa.default_memory_pool().release_unused()
    adjacency, counts = build_adjacency(edges.records, edges.rules)
    symmetric = not (counts.get("one_way") or counts.get("directions_differing"))
    redundant = symmetric and not (edges.records.attributes or is_feature) and is_plain_weight(edges.weight_name)
    records = None if redundant else replace(edges.records, locate=EdgeRecords.locate)
    graph = Graph(nodes, adjacency, attributes, reading | edges.metadata | counts, records, edges.rules, directed)
    graph = replace(graph, signed_degrees=signed_degrees)
    _report_reading(name, graph, edges.unused_names, is_matrix, keeps_direction=follows_arcs or bool(is_feature))
    return graph


def _with_settled_nodes(name: str, parsed: ParsedGraph, options: ReadOptions) -> ParsedGraph:
    """Return the graph with the ids, the order and the attributes that the options give to its nodes."""
    if parsed.point_cloud:
        raise InputError(f"{name} has points and no faces. Link them with `gspcli knn`.")
    if options.node_key or options.node_list or options.node_table:
        from gspcli.formats.graphs.node_list import with_node_key, with_node_list
        from gspcli.formats.graphs.node_table import add_node_tables

        parsed = with_node_key(name, parsed, options.node_key) if options.node_key else parsed
        parsed = with_node_list(parsed, options.node_list, options.id_column) if options.node_list else parsed
        parsed = add_node_tables(parsed, options)
    if not len(parsed.nodes):
        raise InputError(f"{name} is empty: it has no nodes.")
    return parsed


def _report_reading(name: str, graph: Graph, candidates: list[str], is_matrix: bool, keeps_direction: bool) -> None:
    """Say in one note what was merged, dropped or left unused."""
    reading, n = graph.reading, len(graph.nodes)
    usual = ["directions_merged"] * (is_matrix or graph.directed) + ["directions_differing"] * graph.directed
    phrases = [_count_phrase(key, reading[key]) for key in _REPORTED_COUNTS if key in reading and key not in usual]
    if graph.directed and not (graph.rules.directed or keeps_direction) and (lost := asymmetry(graph)):
        phrases.append(f"it declares direction, which symmetric Laplacians ignore ({lost})")
    if is_matrix and not graph.directed and reading.get("one_way") and reading.get("directions_merged"):
        phrases.append(f"made a link both ways of {counted(reading['one_way'], 'pair')} linked one way only")
    if candidates:
        choice = f"{option('weight')} or {option('distance')} can name {first_few(candidates, _MAX_LISTED_COLUMNS)}"
        if n > 1 and graph.adjacency.nnz >= n * (n - 1) and len(graph.edge_weights) == n * (n - 1) // 2:
            raise InputError(
                f"{name}: without weights, this is just a complete graph. {choice}; or say {option('unweighted')}."
            )
        phrases.append(f"read as unweighted ({choice})")
    if phrases:
        note(f"{name}: {'; '.join(phrases)}.")


def asymmetry(graph: Graph) -> str:
    """Return in words what the symmetric W loses of the arcs, or nothing if it loses nothing."""
    kinds = {"one_way": "linked one way only", "directions_differing": "with a different weight each way"}
    return ", ".join(
        f"{counted(graph.reading[key], 'pair')} {how}" for key, how in kinds.items() if graph.reading.get(key)
    )


def _count_phrase(key: str, count: int) -> str:
    verb, noun = _REPORTED_COUNTS[key]
    plural = noun.replace("pair", "pairs") if noun.startswith("pair") else noun + "s"
    return f"{verb} {count:,} {noun if count == 1 else plural}"
