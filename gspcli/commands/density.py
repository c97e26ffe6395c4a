"""`density`: the spectral density, or the heat trace."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from gspcli.commands.options import Seed
from gspcli.commands.results import report_result, spectrum_cache
from gspcli.commands.stage import GraphStage
from gspcli.core.graph.kinds import DIRECTED_KINDS
from gspcli.core.spectral.density import compute_density, compute_heat_trace
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option, at_most_one
from gspcli.model.result import Result, Table


@dataclass(frozen=True, kw_only=True)
class Density(GraphStage):
    """The distribution of the eigenvalues: exact on small components, and estimated on large ones."""

    directed_kinds = DIRECTED_KINDS
    examples = (
        "gspcli density sensors.graphml --bins 12",
        "gspcli density sensors.graphml -L normalized --heat-trace -o signature.csv",
    )

    bins: Annotated[int | None, Option("Equal bins from 0 to λmax; 20 by default.", "N", min=1, max=2000)] = None
    heat_trace: Annotated[bool, Option("Give tr exp(−tL) instead.")] = False
    time: Annotated[list[float] | None, Option("A time for --heat-trace.", "T", min=0)] = None
    probes: Annotated[
        int | None, Option("Random vectors for large components; by default 64, 16 or 8, by their size.", "N", min=2)
    ] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        at_most_one(bins=self.bins, heat_trace=self.heat_trace or bool(self.time))

    def run(self, bundle: Bundle) -> Result:
        """Return the fraction of the eigenvalues in each bin, or the heat trace at each time."""
        cache = spectrum_cache(bundle)
        metadata: dict[str, float] = {}
        if self.heat_trace or self.time:
            view = "heat trace"
            estimate = compute_heat_trace(cache, np.array(self.time) if self.time else None, self.probes, self.seed)
            columns = {"t": estimate.points, "heat_trace": estimate.values}
        else:
            view = "density"
            estimate = compute_density(cache, self.bins or 20, self.probes, self.seed)
            columns = {"low": estimate.points[:-1], "high": estimate.points[1:], "density": estimate.values}
            metadata["lmax"] = float(estimate.points[-1])
        table = Table(columns | {"standard_error": estimate.standard_errors})
        return report_result(bundle, view, table, None, method=estimate.method, probes=estimate.probe_count, **metadata)
