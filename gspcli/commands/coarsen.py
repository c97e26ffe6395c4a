"""`coarsen`: a smaller graph, with its signals pooled."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from gspcli.commands.options import Seed
from gspcli.commands.results import matrix_result, report_result, signal_result, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.graph import coarsening
from gspcli.core.graph.aggregation import aggregate_attributes
from gspcli.formats.roles.coordinate_names import find_degree_attributes
from gspcli.model.arrays import numbered
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.option import Option, at_most_one
from gspcli.model.result import Result, Table
from gspcli.runtime import memory


@dataclass(frozen=True, kw_only=True)
class Coarsen(SignalStage):
    """Graclus coarsening."""

    examples = (
        "gspcli coarsen sensors.graphml -a noisy --levels 2 --pool mean -o coarse.graphml",
        "gspcli coarsen sensors.graphml --levels 2 --permutation -o order.npy",
    )

    levels: Annotated[int, Option("Rounds of matching; 1 by default.", "N", min=1, max=64)] = 1
    pool: Annotated[Literal["max", "mean"], Option("How pairs of values merge: max (the default) or mean.", "RULE")] = (
        "max"
    )
    parents: Annotated[bool, Option("Give each node's cluster at each level.")] = False
    permutation: Annotated[bool, Option("Give the binary-tree order; −1 is a fake node.")] = False
    seed: Seed = 0

    def __post_init__(self) -> None:
        at_most_one(parents=self.parents, permutation=self.permutation)

    def run(self, bundle: Bundle) -> Result:
        """Return the coarse graph; its main result is the pooled signal, else W, or the parents or permutation."""
        fine = bundle.graph
        signals = vertex_signal(bundle) if bundle.signal or bundle.coefficients else None
        hierarchy = coarsening.coarsen(fine.adjacency, self.levels, self.seed, fine.signed_degrees)
        ancestors = hierarchy.compute_ancestors()
        node_count = hierarchy.adjacency.shape[0]
        graph = Graph(
            numbered(node_count),
            hierarchy.adjacency,
            aggregate_attributes(fine.attributes, ancestors[:, -1], find_degree_attributes(fine.attributes)),
            {"format": "coarsened"},
            signed_degrees=fine.signed_degrees,
        )
        if signals:
            signals = signals.holding(hierarchy.pool(signals.values, self.pool)).with_node_labels(None)
        coarse = Bundle(graph, bundle.kind, signals=signals, history=bundle.history)
        if self.parents:
            names = [f"level{level + 1}" for level in range(self.levels)]
            return report_result(coarse, "table", Table({"node": fine.nodes}, names, ancestors), ancestors)
        if self.permutation:
            size = 32.0 * node_count * 2**self.levels
            memory.require(size, f"a binary tree of {self.levels} levels", "Use fewer --levels.")
            order = hierarchy.compute_permutation()
            nodes = fine.nodes.take(np.ma.masked_less(order, 0)).fill_null("")
            table = Table({"position": np.arange(len(order)), "index": order, "node": nodes})
            return report_result(coarse, "table", table, order)
        return signal_result(coarse, signals) if signals else matrix_result(coarse, graph.adjacency)
