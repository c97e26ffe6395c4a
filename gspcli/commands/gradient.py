"""`gradient`: differences along the edges."""

from dataclasses import dataclass, replace

from gspcli.commands.edge_stage import flow_result
from gspcli.commands.results import vertex_signal, with_default_laplacian
from gspcli.commands.stage import SignalStage
from gspcli.core.graph.incidence import edge_count, gradient
from gspcli.core.graph.kinds import laplacian_of
from gspcli.model.bundle import Bundle
from gspcli.model.result import Result
from gspcli.runtime import memory


@dataclass(frozen=True, kw_only=True)
class Gradient(SignalStage):
    """The adjoint of `divergence`; their product is L."""

    examples = ("gspcli gradient sensors.graphml -a noisy -o slopes.csv",)

    def run(self, bundle: Bundle) -> Result:
        """Replace the signal with Kᵀx on the edges."""
        signals, laplacian = vertex_signal(bundle), laplacian_of(bundle)
        size = 8.0 * edge_count(laplacian.adjacency) * len(signals.names)
        memory.require(size, "the gradient", "Take fewer signals, with --column.")
        flows = replace(signals.holding(gradient(laplacian, signals.values)), weighted=True)
        return flow_result(with_default_laplacian(bundle), flows)
