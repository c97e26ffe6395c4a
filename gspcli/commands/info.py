"""`info`: what was read, and how."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gspcli.commands.results import report_result
from gspcli.commands.stage import GraphStage
from gspcli.core.graph.components import component_labels
from gspcli.core.graph.kinds import DIRECTED_KINDS
from gspcli.model.arrays import text
from gspcli.model.bundle import Bundle
from gspcli.model.result import Result, Table

_COUNTS = (
    "repeats_merged",
    "directions_merged",
    "directions_differing",
    "self_loops_dropped",
    "zero_weights_dropped",
    "negative_weights_dropped",
    "negative_weights_flipped",
    "missing_weights_filled",
)


@dataclass(frozen=True, kw_only=True)
class Info(GraphStage):
    """A summary of the graph and of its reading."""

    directed_kinds = DIRECTED_KINDS
    uses_direction = True
    ignores_exported_matrix = True
    examples = ("gspcli info sensors.graphml", "gspcli info sensors.csv --unweighted --format json")
    reports = True

    def run(self, bundle: Bundle) -> Result:
        """Return one row, with the same columns for every graph, so that rows can be joined."""
        graph, reading = bundle.graph, bundle.graph.reading
        weights, sizes = graph.edge_weights, np.bincount(component_labels(graph.adjacency))
        signals = bundle.signals
        row: dict[str, Any] = {
            "nodes": len(graph.nodes),
            "edges": len(weights),
            "components": len(sizes),
            "isolated": (sizes == 1).sum(),
            "weighted": reading.get("weight", "") not in ("", "value") or (weights != 1).any(),
            "total_weight": weights.sum(),
            "largest_component": sizes.max(),
            "self_loops": np.count_nonzero(graph.adjacency.diagonal()),
            "format": str(reading.get("format", "")),
            "weight": str(reading.get("weight", "")),
            **{name: int(reading.get(name, 0)) for name in _COUNTS},
            "node_attributes": ", ".join(graph.attributes),
            "laplacian": bundle.kind or "combinatorial",
            "eigenpairs": bundle.spectrum.size if bundle.spectrum else 0,
            "signals": len(signals.names) if signals else 0,
            "domain": signals.domain if signals else "",
            "history": " | ".join(str(entry.get("command")) for entry in bundle.history),
            "directed": graph.directed,
            "one_way": int(reading.get("one_way", 0)) if graph.directed else 0,
            "edge_attributes": ", ".join(graph.records.attributes if graph.records else ()),
        }
        columns = {name: text([value]) if isinstance(value, str) else np.array([value]) for name, value in row.items()}
        return report_result(bundle, "info", Table(columns))
