"""`energy`: how smooth the signals are."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

import numpy as np

from gspcli.commands.basis import with_basis
from gspcli.commands.options import Seed
from gspcli.commands.results import basis_of_coefficients, edge_columns, report_result, spectrum_cache, vertex_signal
from gspcli.commands.timing import TimeStage, time_axis
from gspcli.core.filters.plan import Accuracy, worth_keeping_basis
from gspcli.core.graph.kinds import DIRECTED_KINDS, laplacian_of
from gspcli.core.graph.laplacian import Edges
from gspcli.core.spectral.band_energy import compute_band_energy, sum_coefficient_energy
from gspcli.core.spectral.energy import dirichlet_energy, edge_energy, node_energy, total_variation
from gspcli.core.spectral.fourier import squared_norms, synthesise
from gspcli.core.spectral.surrogates import compute_smoothness_p_values
from gspcli.core.time.energy import compute_joint_band_energy, compute_time_terms
from gspcli.core.time.filters import JointSpectrum
from gspcli.core.time.timeline import Timeline
from gspcli.errors import InputError, UsageError
from gspcli.model.arrays import Array, number_type, text
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option, at_most_one
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals
from gspcli.model.spectrum import Spectrum
from gspcli.runtime import memory


@dataclass(frozen=True, kw_only=True)
class Energy(TimeStage):
    """Dirichlet energy and total variation."""

    directed_kinds = DIRECTED_KINDS
    examples = (
        "gspcli energy sensors.graphml -a clean -a noisy",
        "gspcli energy sensors.csv -s temperatures.csv --center --by band --bands 8",
        "gspcli energy sensors.graphml -a noisy --permutations 999",
    )
    reports = True

    by: Annotated[
        Literal["signal", "node", "edge", "band"] | None, Option("signal (the default), node, edge or band.", "WHAT")
    ] = None
    bands: Annotated[int | None, Option("Equal bands from 0 to λmax; 10 by default.", "N", min=1, max=1000)] = None
    permutations: Annotated[
        int | None, Option("Add p, from this many shuffles of the nodes.", "N", min=1, max=10**7)
    ] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.permutations and (self.bands or self.by not in (None, "signal")):
            raise UsageError("--permutations belongs with --by signal.")
        at_most_one(time=self.over_time, permutations=self.permutations)
        if self.bands and self.by not in (None, "band"):
            raise UsageError("--bands belongs with --by band.")

    @property
    def is_by_band(self) -> bool:
        """Whether the result is a table of bands."""
        return self.by == "band" or self.bands is not None

    def precompute(self, bundle: Bundle) -> Bundle:
        if self.is_by_band and worth_keeping_basis(spectrum_cache(bundle), Accuracy()):
            return with_basis(bundle)
        return bundle

    def run(self, bundle: Bundle) -> Result:
        """Return the energy of each signal: in all, by node, by edge or by band."""
        with np.errstate(over="ignore", invalid="ignore"):
            result = self._measure(bundle)
        energies = result.array()
        if isinstance(energies, np.ndarray) and not np.isfinite(energies).all():
            raise InputError("the energy is past 1e308, the largest number. Rescale the signals or the weights.")
        return result

    def _measure(self, bundle: Bundle) -> Result:
        laplacian = laplacian_of(bundle)
        signals = vertex_signal(bundle) if self.over_time else bundle.coefficients or vertex_signal(bundle)
        timeline = self.timeline(signals)
        basis = basis_of_coefficients(bundle) if bundle.coefficients else None
        if self.is_by_band:
            return self._measure_bands(bundle, signals, timeline, basis)
        if basis:
            x = synthesise(laplacian, basis, signals.values)
        else:
            x = signals.values.astype(number_type(float, signals.data), copy=False)
        if self.by == "node":
            return self._measure_nodes(bundle, signals, x, timeline)
        if self.by == "edge":
            return self._measure_edges(bundle, signals, x, timeline)
        return self._measure_signals(bundle, signals, x, timeline)

    def _measure_signals(self, bundle: Bundle, signals: Signals, x: Array, timeline: Timeline | None) -> Result:
        laplacian = laplacian_of(bundle)
        dirichlet = dirichlet_energy(laplacian, x)
        norms = squared_norms(laplacian, x)
        variation = total_variation(laplacian, x)
        if timeline:
            dirichlet += compute_time_terms(timeline, self.time_weight or 1.0, laplacian.to_symmetric(x), 2).sum(0)
            variation += compute_time_terms(timeline, self.time_weight or 1.0, x, 1).sum(0)
        columns = {
            "signal": text(signals.names),
            "dirichlet": dirichlet,
            "squared_norm": norms,
            "rayleigh": dirichlet / np.where(norms > 0, norms, np.nan),
            "total_variation": variation,
        }
        if self.permutations:
            columns["p"] = compute_smoothness_p_values(laplacian, x, self.permutations, self.seed)
        return report_result(bundle, "energy", Table(columns), dirichlet)

    def _measure_nodes(self, bundle: Bundle, signals: Signals, x: Array, timeline: Timeline | None) -> Result:
        laplacian = laplacian_of(bundle)
        terms = node_energy(laplacian, x)
        if timeline:
            terms += compute_time_terms(timeline, self.time_weight or 1.0, laplacian.to_symmetric(x), 2)
        table = Table({"node": signals.node_ids(bundle.graph)}, signals.names, terms)
        return report_result(bundle, "node energy", table, terms)

    def _measure_edges(self, bundle: Bundle, signals: Signals, x: Array, timeline: Timeline | None) -> Result:
        laplacian = laplacian_of(bundle)
        edges = laplacian.edges
        memory.require(8.0 * len(edges.weight) * x.shape[1], "a term for each edge and signal", "Use --by node.")
        terms = edge_energy(laplacian, edges, x)
        if timeline:  # an edge in time is listed as a loop at its node
            weight = self.time_weight or 1.0
            time_terms = compute_time_terms(timeline, weight, laplacian.to_symmetric(x), 2, is_halved=False)
            terms = np.vstack([terms, time_terms])
            nodes = np.arange(len(x))
            edges = Edges(
                np.r_[edges.source, nodes], np.r_[edges.target, nodes], np.r_[edges.weight, [weight] * len(x)]
            )
        table = Table(edge_columns(bundle, edges), signals.names, terms)
        return report_result(bundle, "joint edges" if timeline else "edges", table, terms)

    def _measure_bands(
        self, bundle: Bundle, signals: Signals, timeline: Timeline | None, basis: Spectrum | None
    ) -> Result:
        cache = spectrum_cache(bundle)
        band_count = self.bands or 10
        names = signals.names
        if timeline:
            joint = JointSpectrum.over(cache, timeline, self.time_weight or 1.0)
            result = compute_joint_band_energy(joint, signals.values, band_count)
            features = product(*(axis.labels for index, axis in enumerate(signals.axes) if index != time_axis(signals)))
            names = tuple(":".join(labels) or "energy" for labels in features)
        elif basis:
            result = sum_coefficient_energy(cache, basis, signals.values, band_count)
        else:
            result = compute_band_energy(cache, signals.values, band_count)
        table = Table({"low": result.edges[:-1], "high": result.edges[1:]}, names, result.energies)
        return report_result(
            bundle, "bands", table, result.energies, method=result.method, lmax=float(result.edges[-1])
        )
