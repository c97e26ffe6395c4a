"""`hodge`: the part of a flow that a potential explains, and the part that circulates."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from gspcli.commands.edge_stage import EdgeStage, flow_result
from gspcli.commands.results import signal_result
from gspcli.core.estimate.hodge import decompose_flows
from gspcli.core.graph.laplacian import reject_signed_degrees
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note

_PARTS = ("flow", "gradient", "circulation")


@dataclass(frozen=True, kw_only=True)
class Hodge(EdgeStage):
    """The Helmholtz–Hodge decomposition."""

    examples = (
        "gspcli hodge trade.graphml -e tonnes -o parts.csv",
        "gspcli hodge trade.graphml -e tonnes --potential -o ranking.csv",
        "gspcli hodge trade.graphml -e tonnes | gspcli linegraph --column circulation | gspcli energy",
    )

    potential: Annotated[bool, Option("Give the potential at each node, and not the parts on each edge.")] = False

    def run(self, bundle: Bundle) -> Result:
        """Replace each flow with itself, its gradient part and its circulation, or with its potential."""
        graph = bundle.graph
        if graph.signed_degrees:
            reject_signed_degrees(graph.adjacency, "hodge weights each flow's squared residual by its edge's weight")
        flows = self.flows(bundle)
        decomposition = decompose_flows(graph.adjacency, flows.values, flows.weighted)
        if flows.weighted and (graph.edge_weights != 1).any():
            note("the signal is a gradient, √w·(xu − xv), so the flow is the signal divided by √w.")
        potential = decomposition.potential
        diagnostics = {
            "method": potential.method,
            "iterations": potential.iterations,
            "residual": potential.residual,
            "explained": decomposition.explained,
        }
        if self.potential:
            names = _build_column_names(flows.names, ("potential",))
            signals = Signals.from_columns(potential.values, names, flat=len(names) == 1)
            return signal_result(bundle, signals, **diagnostics)
        names = _build_column_names(flows.names, _PARTS)
        parts = np.stack([decomposition.flow, decomposition.gradient, decomposition.circulation], axis=2)
        signals = Signals.from_columns(parts.reshape(len(parts), len(names)), names)
        return replace(flow_result(bundle, signals, **diagnostics), before=flows)


def _build_column_names(flow_names: tuple[str, ...], parts: tuple[str, ...]) -> list[str]:
    return [part if len(flow_names) == 1 else f"{flow}:{part}" for flow in flow_names for part in parts]
