"""What is known of a Laplacian's spectrum."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.eigen.dense import dense_bytes
from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.components import Components
from gspcli.core.graph.kinds import laplacian_of
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.graph.null_space import NullSpace
from gspcli.core.linalg import costs
from gspcli.core.linalg.lmax import largest_eigenvalue, spectral_bound
from gspcli.core.spectral.fourier import is_full_basis
from gspcli.errors import option
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle
from gspcli.model.spectrum import Spectrum
from gspcli.runtime import memory
from gspcli.runtime.threads import parallel_map


@dataclass
class SpectrumCache:
    """A Laplacian, with facts that are each computed when first needed."""

    laplacian: Laplacian
    spectrum: Spectrum | None = None
    known_lmax: float | None = None
    incoming: Callable[[], csr_array] | None = None
    """For a directed graph, gives Wᵀ: the arcs that come into each node."""
    has_graph_weights: bool = True
    """False for Chung's Laplacian, whose weights are a walk's flows."""
    lowest: Spectrum | None = field(default=None, init=False)
    """The modes that `find_lowest` last found."""

    @classmethod
    def of_bundle(cls, bundle: Bundle) -> "SpectrumCache":
        """Return what the bundle knows of its spectrum."""
        incoming = partial(arc_matrix, bundle.graph, transposed=True) if bundle.graph.directed else None
        return cls(laplacian_of(bundle), bundle.spectrum, bundle.lmax, incoming, bundle.kind != "chung")

    def of_kind(self, kind: str) -> "SpectrumCache":
        """Return an empty cache for another Laplacian of the same graph."""
        return SpectrumCache(replace(self.laplacian, kind=kind))

    def prepare(self) -> None:
        """Find the null space while L and its bound are built. Each takes a few passes over W."""
        groups = attrgetter("null_space"), attrgetter("bound", "lmax_floor")
        parallel_map(lambda facts: facts(self), groups)

    def lmax(self) -> float:
        """Return the true λmax. It does not depend on which eigenpairs happen to be stored."""
        if self.known_lmax is None:
            self.known_lmax = largest_eigenvalue(self.laplacian.symmetric, self.bound)
        return self.known_lmax

    @property
    def lmax_floor(self) -> float:
        """λmax if it is known, and otherwise the largest diagonal entry, which is at least half of it."""
        return self.known_lmax or float(self.laplacian.matrix.diagonal().real.max())

    @cached_property
    def bound(self) -> float:
        """A proven bound above the spectrum."""
        is_bounded_by_two = self.laplacian.kind != "combinatorial" and not self.laplacian.signed_degrees
        return 2 + 1e-12 if is_bounded_by_two else spectral_bound(self.laplacian.symmetric)

    @cached_property
    def null_space(self) -> NullSpace:
        """The modes of frequency 0."""
        return NullSpace.of(self.laplacian, Components.of(self.laplacian.adjacency))

    @cached_property
    def sizes(self) -> Array:
        """The sizes of the components."""
        return self.null_space.components.sizes.astype(float)

    @property
    def basis_seconds(self) -> float:
        """A rough time to get the full basis; infinite if it would not fit."""
        if is_full_basis(self.spectrum):
            return 0.0
        fits = memory.fits(self._dense_bytes + self.laplacian.adjacency.dtype.itemsize * (self.sizes**2).sum())
        return (
            costs.real_multiplications(self.laplacian.adjacency) * costs.basis_seconds(self.sizes) if fits else np.inf
        )

    def basis(self) -> Spectrum:
        """Return the full basis."""
        if self.spectrum is None or not is_full_basis(self.spectrum):
            remedy = f"Use a smooth kernel without {option('method', 'exact')}, or only the lowest modes."
            memory.require(self._dense_bytes, "the full basis", remedy)
            self.spectrum = compute_spectrum(self.laplacian, Wanted(sparse=True))
        padded = self.spectrum.size < len(self.spectrum.eigenvalues)
        return self.spectrum.lowest(self.spectrum.size) if padded else self.spectrum

    def find_lowest(self, count: int) -> Spectrum:
        """Return the lowest modes, as accurately as rounding allows."""
        self.lowest = compute_spectrum(self.laplacian, Wanted(count, tol=1e-13, sparse=True), warn_of_cut=False)
        return self.lowest

    @property
    def _dense_bytes(self) -> float:
        return dense_bytes(self.sizes[0], itemsize=self.laplacian.adjacency.dtype.itemsize)
