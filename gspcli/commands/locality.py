"""`locality`: how far a filter reaches."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from gspcli.commands.options import Lmax
from gspcli.commands.results import report_result, spectrum_cache
from gspcli.commands.stage import GraphStage
from gspcli.core.filters.kernels import build_kernel, check_kernels, power_kernel
from gspcli.core.filters.locality import reach, summarise
from gspcli.errors import UsageError
from gspcli.model.arrays import Column
from gspcli.model.arrow import take_rows
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option, at_most_one
from gspcli.model.result import Result, Table


@dataclass(frozen=True, kw_only=True)
class Locality(GraphStage):
    """Measures how an impulse response decays with the distance in hops."""

    examples = (
        "gspcli locality sensors.graphml --node s17 --power 3 --walks",
        "gspcli locality sensors.graphml --all -g heat:t=2 --summary -o reach.csv",
    )
    reports = True

    node: Annotated[list[str] | None, Option("Start from this node.", "NODE")] = None
    everywhere: Annotated[bool, Option("Start from every node.", name="all")] = False
    power: Annotated[int | None, Option("Follow L to this power.", "S", min=0, max=10_000)] = None
    kernel: Annotated[str | None, Option("Follow this kernel.", "KERNEL", "g")] = None
    summary: Annotated[bool, Option("A row for each node, not for each hop.")] = False
    walks: Annotated[bool, Option("Count the walks of at most S steps to each hop.")] = False
    tol: Annotated[
        float | None, Option("Where a kernel's response counts as over; 1e-8 by default.", "X", positive=True)
    ] = None
    lmax: Lmax = None

    def __post_init__(self) -> None:
        at_most_one(node=self.node, all=self.everywhere)
        at_most_one(summary=self.summary, walks=self.walks)
        if not (self.node or self.everywhere):
            raise UsageError("say where to start, with --node NODE or --all.")
        if (self.power is None) == (self.kernel is None):
            raise UsageError("say what to follow, with one of --power S and -g KERNEL.")
        check_kernels([] if self.kernel is None else [self.kernel])

    def run(self, bundle: Bundle) -> Result:
        """Return the response of a kernel, or of a power of L, around each of the nodes, or around all."""
        graph, frequencies = bundle.graph, spectrum_cache(bundle)
        sources = np.array([graph.position(node) for node in self.node]) if self.node else np.arange(len(graph.nodes))
        if self.kernel is None:
            built = power_kernel(f"L^{self.power}", self.power or 0)
        else:
            built = build_kernel(self.kernel, lambda: self.lmax or frequencies.lmax())
        if len(built.names) > 1 or (built.ideal and built.ideal.share):
            raise UsageError("this takes one fixed kernel: not a bank, nor a share of a signal's energy.")
        if built.matrix == "shift" or (built.matrix == "ppr" and graph.directed):
            raise UsageError(
                f"{built.names[0]} follows the arcs, and locality counts hops on the symmetric graph. "
                "Use `filter --impulse NODE`; or, for ppr, merge the directions with --symmetrize max."
            )
        if self.walks and not built.polynomials:
            raise UsageError("--walks counts up to a polynomial's degree. Use it with --power, poly, cheb or gcn.")
        rows = reach(frequencies, built, sources, self.tol, self.walks, margin=not self.summary)
        columns: dict[str, Column]
        if self.summary:
            support, radius, spread = summarise(rows)
            columns = {
                "node": take_rows(graph.nodes, np.asarray(sources)),
                "support_radius": support,
                "radius_99": radius,
                "spread": spread,
            }
            return report_result(bundle, "reach", Table(columns), kernel=built.names[0])
        columns = {**vars(rows)}
        columns = {"node": take_rows(graph.nodes, sources[columns.pop("source")]), **columns}
        if not self.walks:
            del columns["walks"]
        elif rows.walks.max() < 2**53:
            columns["walks"] = rows.walks.astype(np.int64)
        return report_result(bundle, "locality", Table(columns), kernel=built.names[0])
