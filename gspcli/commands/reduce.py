"""`reduce`: a graph with fewer nodes or fewer edges."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from gspcli.commands.options import Seed
from gspcli.commands.results import matrix_result, signal_result, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.kinds import DIRECTED_KINDS
from gspcli.core.graph.laplacian import reject_signed_degrees
from gspcli.core.graph.reduction import largest_component, relinked, subgraph
from gspcli.errors import InputError, UsageError, counted
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.option import Option
from gspcli.model.result import Result
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Reduce(SignalStage):
    """Takes the largest component, then the Kron reduction, then a sparsifier, as far as each is asked for."""

    directed_kinds = DIRECTED_KINDS
    uses_direction = True
    examples = (
        "gspcli reduce sensors.graphml --largest-component -o connected.graphml",
        "gspcli sample sensors.graphml -k 30 | gspcli reduce sensors.graphml --keep - -o few.graphml",
        "gspcli generate complete:n=200 | gspcli reduce --epsilon 0.5 -o thin.graphml",
    )

    largest_component: Annotated[bool, Option("Keep that component; if directed, the strongly connected one.")] = False
    keep: Annotated[Path | None, Option("Kron reduction onto the nodes in this list or table.", "FILE")] = None
    epsilon: Annotated[float | None, Option("Drop edges, keeping every xᵀLx within 1 ± E.", "E", positive=True)] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if not (self.largest_component or self.keep or self.epsilon):
            raise UsageError("say how to reduce the graph: --largest-component, --keep FILE or --epsilon E.")
        if self.epsilon and self.epsilon >= 1:
            raise UsageError("--epsilon must be less than 1.")

    @property
    def keeps_gaps(self) -> bool:
        return self.signals.fill is None

    def run(self, bundle: Bundle) -> Result:
        """Return the reduced graph. Its main result is the signal on the nodes that are left, or with none W."""
        if (self.keep or self.epsilon) and bundle.kind in DIRECTED_KINDS:
            raise UsageError(f"--keep and --epsilon have no meaning under -L {bundle.kind}. Give -L combinatorial.")
        whole = bundle.graph
        signals = vertex_signal(bundle) if bundle.signal or bundle.coefficients else None
        rows = largest_component(whole) if self.largest_component else np.arange(len(whole.nodes))
        graph, facts = subgraph(whole, rows), dict[str, Any]()
        if self.keep or self.epsilon:
            kept = self._kept(whole, signals, rows) if self.keep else np.arange(len(rows))
            graph, facts = self._rewired(graph, kept)
            rows = rows[kept]
        facts = {"nodes": len(rows), "edges": len(graph.edge_weights), **facts}
        if graph is not whole:
            if bundle.edge_signal:
                note("the signal on the edges is dropped, since the edges have changed.")
            bundle = Bundle(graph, bundle.kind, model=bundle.model, history=bundle.history, charge=bundle.charge)
        if signals is None:
            return matrix_result(bundle, arc_matrix(graph) if graph.directed else graph.adjacency, **facts)
        signals = signals.select_rows(rows)
        return signal_result(bundle, signals, **facts)

    def _kept(self, graph: Graph, signals: Signals | None, rows: Array) -> Array:
        """Return the places among `rows` of the nodes that --keep lists."""
        from gspcli.formats.graphs.node_list import read_chosen_nodes

        assert self.keep
        listed = read_chosen_nodes(self.keep, signals.node_ids(graph) if signals else graph.nodes)
        kept = np.flatnonzero(np.isin(rows, listed))
        if not len(kept):
            raise InputError(f"no node of {self.keep} is in the largest component.")
        if len(kept) < len(listed):
            note(f"left out {counted(len(listed) - len(kept), 'listed node')} outside the largest component.")
        return kept

    def _rewired(self, graph: Graph, kept: Array) -> tuple[Graph, dict[str, Any]]:
        """Return the Kron reduction, its sparsifier, or the graph's own; and the bounds that were measured."""
        from gspcli.core.graph.kron import KronReduction
        from gspcli.core.graph.sparsifier import sparsify, sparsify_reduction

        W, facts = graph.adjacency, {}
        if self.epsilon and graph.signed_degrees:
            reject_signed_degrees(W, "--epsilon samples edges with probability proportional to their weight")
        kron = KronReduction(W, kept, graph.signed_degrees) if len(kept) < len(graph.nodes) else None
        if kron and kron.lost_nodes:
            note(f"dropped {counted(kron.lost_nodes, 'node')} in components that hold no kept node.")
        if self.epsilon:
            thin = sparsify_reduction(kron, self.epsilon, self.seed) if kron else sparsify(W, self.epsilon, self.seed)
            W, facts = thin.adjacency, {"lower_bound": thin.lower, "upper_bound": thin.upper}
            if thin.lower == thin.upper == 1:
                note(f"the graph is already sparse enough for --epsilon {self.epsilon:g}, so no edge is dropped.")
            else:
                edges = (W.nnz - np.count_nonzero(W.diagonal())) // 2
                note(f"with {edges:,} edges, every xᵀLx is {thin.lower:.3f} to {thin.upper:.3f} times what it was.")
        elif kron:
            W = kron.exact()
        if W is graph.adjacency:
            return graph, facts
        if graph.records and (graph.directed or graph.records.attributes):
            note("the new edges come from the symmetric W, and have no direction and no attributes.")
        return relinked(graph, kept, W), facts
