"""`decouple`: how closely each node's activity follows the graph."""

from dataclasses import dataclass, replace
from typing import Annotated

from gspcli.commands.basis import with_basis, with_full_basis
from gspcli.commands.options import Seed
from gspcli.commands.results import report_result, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.graph.kinds import laplacian_of, with_kind
from gspcli.core.spectral.decoupling import compute_decoupling
from gspcli.core.spectral.decoupling_significance import compute_decoupling_p_values
from gspcli.core.spectral.statistics import extract_series, standardized
from gspcli.core.spectral.surrogates import compute_q_values
from gspcli.errors import InputError, counted
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.option import Option
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals


@dataclass(frozen=True, kw_only=True)
class Decouple(SignalStage):
    """The structural-decoupling index of Preti and Van De Ville (2019)."""

    directed_kinds = ("chung",)
    examples = (
        "gspcli decouple communities.graphml -s subjects/subject1.csv --surrogates 999 -o index.csv",
        "gspcli decouple communities.graphml -s subjects/subject1.csv --modes 3 -o index.png",
    )
    reports = True

    modes: Annotated[
        int | None, Option("The number of low modes; by default those with half the energy.", "K", min=1)
    ] = None
    surrogates: Annotated[int | None, Option("Add p and q, from this many copies.", "N", min=1, max=10**7)] = None
    seed: Seed = 0

    @property
    def needs_time(self) -> bool:
        return True

    def cleaned(self, signals: Signals, graph: Graph) -> Signals:
        """Defer --standardize and --center to `run`, since surrogates are drawn before them."""
        options = replace(self.signals, standardize=False, center=False)
        return SignalStage.cleaned(replace(self, signals=options), signals, graph)

    def precompute(self, bundle: Bundle) -> Bundle:
        node_count = len(bundle.graph.nodes)
        bundle = with_kind(bundle, bundle.kind or "normalized")
        if (self.modes or 1) >= node_count:
            raise InputError(
                f"a graph of {counted(node_count, 'node')} has no modes above the lowest {self.modes or 1:,}."
            )
        if self.modes and not self.surrogates:
            return with_basis(bundle, self.modes)
        return with_full_basis(bundle, "Give --modes K and no --surrogates, which needs only the lowest K.")

    def run(self, bundle: Bundle) -> Result:
        """Return each node's norms of the low and the high part, their log ratio, and its significance."""
        measured = vertex_signal(bundle)
        preprocessing = Preprocessing(standardize=self.signals.standardize, center=self.signals.center)
        if preprocessing.standardize or preprocessing.center:
            bundle = bundle.holding(self._preprocess(measured, bundle.graph))
        signals = standardized(vertex_signal(bundle))
        bundle = self.precompute(bundle)
        laplacian = laplacian_of(bundle)
        basis = bundle.spectrum
        assert basis is not None
        decoupling = compute_decoupling(laplacian, basis, signals.values, self.modes)
        measures = {"coupled": decoupling.coupled, "decoupled": decoupling.decoupled, "index": decoupling.index}
        if self.surrogates:
            measures["p"] = compute_decoupling_p_values(
                laplacian,
                basis,
                extract_series(measured),
                decoupling,
                copy_count=self.surrogates,
                seed=self.seed,
                is_mode_count_fixed=self.modes is not None,
                preprocessing=preprocessing,
            )
            measures["q"] = compute_q_values(measures["p"])
        table = Table({"node": signals.node_ids(bundle.graph), **measures})
        bundle = replace(bundle, graph=replace(bundle.graph, attributes=bundle.graph.attributes | measures))
        top_frequency = float(basis.eigenvalues[decoupling.mode_count - 1])
        return report_result(bundle, "decoupling", table, modes=decoupling.mode_count, top_frequency=top_frequency)

    def _preprocess(self, signals: Signals, graph: Graph) -> Signals:
        """Apply the steps that `cleaned` deferred. It has already replaced the missing values."""
        options = replace(self.signals, missing=None, fill=None)
        return SignalStage.cleaned(replace(self, signals=options), signals, graph)
