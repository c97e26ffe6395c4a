"""What travels along a pipe: a graph, and what has been computed on it."""

from dataclasses import dataclass, replace
from typing import Any

from gspcli.model.graph import Graph
from gspcli.model.signals import Domain, Signals
from gspcli.model.spectrum import Spectrum


@dataclass(frozen=True)
class Bundle:
    """A graph with its spectrum, its signals and a trained model, each of which may be absent."""

    graph: Graph
    kind: str | None = None
    """The Laplacian, once a stage has named or used one."""
    keeps_laplacian: bool = False
    """L is written with the bundle, for other programs. gspcli builds it again from W."""
    spectrum: Spectrum | None = None
    signals: Signals | None = None
    lmax: float | None = None
    """The true λmax, once a stage has needed it."""
    model: dict[str, Any] | None = None
    """A trained network as plain data: arrays, columns of text, JSON values, and dictionaries of those."""
    history: tuple[dict[str, Any], ...] = ()
    charge: float | None = None
    """That of a magnetic Laplacian."""
    exported_matrix: str | None = None
    """The matrix that the last stage exported, if it is neither L nor W."""

    @property
    def signal(self) -> Signals | None:
        """The signals, if they are on the nodes."""
        return self._on("nodes")

    @property
    def coefficients(self) -> Signals | None:
        """The signals, if they are on the modes."""
        return self._on("modes")

    @property
    def edge_signal(self) -> Signals | None:
        """The signals, if they are on the edges."""
        return self._on("edges")

    def recording(self, entry: dict[str, Any]) -> "Bundle":
        """Return the bundle with one more stage in its history."""
        return replace(self, history=(*self.history, entry))

    def holding(self, signals: Signals | None = None, domain: Domain = "nodes") -> "Bundle":
        """Return the bundle with `signals`, on `domain`, in place of any that it had.

        Signals without a provenance are taken to be computed from all columns of those that they replace.
        """
        if signals and signals.provenance is None and self.signals:
            signals = replace(signals, provenance=self.signals.get_provenance().to_derived(mixes_columns=True))
        if signals and signals.domain != domain:
            signals = replace(signals, domain=domain)
        if signals and signals.weighted and domain != "edges":
            signals = replace(signals, weighted=False)
        return replace(self, signals=signals)

    def _on(self, domain: Domain) -> Signals | None:
        return self.signals if self.signals and self.signals.domain == domain else None
