"""`sample`: the nodes that are most worth measuring."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from gspcli.commands.options import Seed
from gspcli.commands.results import report_result, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.estimate.sampling import sample_by_history, sample_by_smoothness
from gspcli.core.time.features import on_one_scale
from gspcli.errors import InputError, counted
from gspcli.model.arrow import take_rows
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result, Table
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Sample(SignalStage):
    """Sensor placement, from past signals or from the graph alone."""

    reports = True
    examples = (
        "gspcli sample sensors.graphml -k 12 -o chosen.png",
        "gspcli infer -s readings.csv | gspcli sample -k 3",
    )

    k: Annotated[int, Option("The number of nodes to choose.", "K", min=1)]
    seed: Seed = 0

    @property
    def keeps_gaps(self) -> bool:
        return self.signals.fill is None

    def run(self, bundle: Bundle) -> Result:
        """List the nodes best first, and keep their ranks as the node attribute `rank`. The array is their rows."""
        graph, nodes, rows = bundle.graph, bundle.graph.nodes, np.empty(0, int)
        if self.k > len(nodes):
            raise InputError(f"-k {self.k} is more than the {len(nodes):,} nodes.")
        if bundle.signal or bundle.coefficients:
            history = vertex_signal(bundle)
            nodes, rows = history.node_ids(graph), sample_by_history(on_one_scale(history), self.k)
            if len(rows) < self.k:
                note(f"the signals vary enough to choose {counted(len(rows), 'node')}; the graph chose the rest.")
        facts = {"from_signals": len(rows), "from_graph": self.k - len(rows)}
        rows = sample_by_smoothness(graph.adjacency, self.k, self.seed, rows, graph.signed_degrees)
        ranks = np.full(len(nodes), np.nan)
        ranks[rows] = order = np.arange(1, self.k + 1)
        bundle = replace(bundle, graph=replace(graph, attributes={**graph.attributes, "rank": ranks}))
        return report_result(bundle, "samples", Table({"rank": order, "node": take_rows(nodes, rows)}), rows, **facts)
