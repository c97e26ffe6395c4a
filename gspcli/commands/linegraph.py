"""`linegraph`: the edges become the nodes, so that every command works on their features."""

from dataclasses import dataclass, replace

import numpy as np

from gspcli.commands.edge_stage import EdgeStage
from gspcli.commands.results import edge_columns, matrix_result, signal_result
from gspcli.core.graph.incidence import line_graph
from gspcli.core.graph.laplacian import Edges
from gspcli.errors import InputError, counted
from gspcli.formats.graphs.reader import read_input
from gspcli.formats.graphs.weights import is_plain_weight
from gspcli.formats.roles.coordinate_names import cartesian_columns, geographic_columns
from gspcli.formats.signals.edge_attributes import EdgeAttributes
from gspcli.model.arrays import Column, Text, numbered
from gspcli.model.arrow import join_cells
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.result import Result
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Linegraph(EdgeStage):
    """Links the edges that share a node."""

    examples = (
        "gspcli linegraph trade.graphml | gspcli filter -a tariff -g heat -o smooth_tariffs.csv",
        "gspcli gradient sensors.graphml -a noisy | gspcli linegraph -o slopes.graphml",
    )

    def read(self) -> Bundle:
        return read_input(self.input, self.reading, self.is_feature)

    def is_feature(self, name: str) -> bool:
        return super().is_feature(name) or not is_plain_weight(name)

    def run(self, bundle: Bundle) -> Result:
        """Return the line graph. Its main result is the edge signal, now on the nodes, or else its W."""
        graph, edges = bundle.graph, Edges.of(bundle.graph.adjacency)
        if not len(edges.weight):
            raise InputError("the graph has no edges, so its line graph would have no nodes.")
        adjacency, on_edges = line_graph(edges, len(graph.nodes)), EdgeAttributes(graph, edges)
        signals = self.edge_signals(bundle, on_edges, oriented=False)
        if bundle.signal or bundle.coefficients:
            note("the signal on the nodes is left behind. `gradient` would take it to the edges first.")
        ends = edge_columns(bundle, edges)
        attributes = ends | _midpoints(graph, edges) | _carried(on_edges)
        lined = Graph(_edge_ids(graph.nodes, ends), adjacency, attributes, {"format": "line graph"})
        result = Bundle(lined, bundle.kind, history=bundle.history)
        if signals is None:
            return matrix_result(result, adjacency)
        return signal_result(result, replace(signals, layout=replace(signals.layout, node_labels=None)))


def _edge_ids(nodes: Text, ends: dict[str, Column]) -> Text:
    """Return SOURCE--TARGET for each edge, or numbers if hyphens in the nodes' ids make two of those the same."""
    import pyarrow.compute as pc

    ids = join_cells(ends["source"], ends["target"], separator="--")
    if pc.any(pc.match_substring(nodes, "-")).as_py() and len(ids.unique()) < len(ids):
        note("two edges would have the same id, SOURCE--TARGET, so all are numbered from 0.")
        return numbered(len(ids))
    return ids


def _carried(on_edges: EdgeAttributes) -> dict[str, Column]:
    """Return the edges' weights and attributes. One that is called source or target gives way to the ends."""
    graph = on_edges.graph
    is_weighted = graph.reading.get("weight") or (on_edges.edges.weight != 1).any()
    carried = {"weight": on_edges.edges.weight} if is_weighted else {}
    columns = {name: column for name, column in graph.edge_attributes.items() if name.lower() not in carried}
    if columns and on_edges.repeats:
        note(f"took the mean number, or the first text, of {counted(on_edges.repeats, 'pair')} with several records.")
    return carried | {
        name + "_original" * (name in ("source", "target")): on_edges.merged(column) for name, column in columns.items()
    }


def _midpoints(graph: Graph, edges: Edges) -> dict[str, Column]:
    """Return the coordinates of the middle of each edge, so that the line graph is drawn where the graph is."""
    numeric = {name: column for name, column in graph.attributes.items() if isinstance(column, np.ndarray)}
    names = list(numeric)
    geographic, middles = geographic_columns(names) or (), {}
    for index in (*geographic, *cartesian_columns(names)):
        start, end = (numeric[names[index]][rows].astype(float) for rows in (edges.source, edges.target))
        if index in geographic[1:]:  # the short way round
            end -= 360 * np.round((end - start) / 360)
        middles[names[index]] = start / 2 + end / 2
    return middles
