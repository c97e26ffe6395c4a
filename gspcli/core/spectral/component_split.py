"""Splits a graph into the components that are quick to diagonalise, and a remainder whose spectrum is estimated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from gspcli.core.eigen.dense import dense_bytes, extract_components, stack_blocks
from gspcli.core.linalg import costs
from gspcli.core.spectral.bands import Bands
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.model.arrays import Array, run_starts, slices
from gspcli.runtime import memory
from gspcli.runtime.progress import progress

EXACT_SECONDS = 3.0
"""The estimated time that may be spent on diagonalising: about 3,200 nodes in one component."""
_ALWAYS_EXACT_NODES = 100
_STACK_ENTRIES = 2**20


@dataclass(frozen=True)
class ComponentSplit:
    """The large components of a graph, and the small ones that are diagonalised."""

    cache: SpectrumCache
    large_count: int
    """The number of large components. They come first, since components are numbered by falling size."""

    @classmethod
    def of(cls, cache: SpectrumCache) -> "ComponentSplit":
        """Take all components of up to 100 nodes as small, and then the next smallest while the budget lasts."""
        cache.prepare()
        adjacency = cache.laplacian.adjacency
        sizes = cache.sizes[cache.sizes > _ALWAYS_EXACT_NODES]
        large_count = len(sizes)
        seconds = 0.0
        for size in sizes[::-1]:
            seconds += costs.real_multiplications(adjacency) * costs.dense_seconds(size)
            if seconds > EXACT_SECONDS or not memory.fits(dense_bytes(size, itemsize=adjacency.dtype.itemsize)):
                break
            large_count -= 1
        return cls(cache, large_count)

    @property
    def method(self) -> str:
        """The name of the method for the history: "exact", "moments" or "exact+moments"."""
        if not self.large_count:
            return "exact"
        return "moments" if self.large_count == len(self.cache.sizes) else "exact+moments"

    @cached_property
    def large_nodes(self) -> Array:
        """The nodes of the large components, ascending."""
        return np.flatnonzero(self.cache.null_space.components.labels < self.large_count)

    @cached_property
    def large_part(self) -> SpectrumCache:
        """The graph of the large components, whose nodes are `large_nodes`."""
        if self.large_count == len(self.cache.sizes):
            return self.cache
        laplacian = self.cache.laplacian
        adjacency = extract_components(laplacian.adjacency, self.large_nodes)
        return SpectrumCache(replace(laplacian, adjacency=adjacency, degrees=laplacian.degrees[self.large_nodes]))

    def compute_eigenvalues(self) -> Array:
        """Return the eigenvalues of the small components, unsorted. Those of the null space are exactly 0."""
        parts = [self._zero_null_values(nodes, np.linalg.eigvalsh(stack)) for nodes, stack in self._iterate_stacks()]
        return np.concatenate([np.empty(0), *parts])

    def compute_mode_energies(self, signals: Array) -> tuple[Array, Array]:
        """Return the eigenvalues of the small components, and a row of squared Fourier coefficients for each."""
        eigenvalues = [np.empty(0)]
        energies = [np.empty((0, signals.shape[1]))]
        for nodes, stack in self._iterate_stacks():
            values, vectors = np.linalg.eigh(stack)
            weights = self.cache.laplacian.root_degrees[nodes] if not self.cache.laplacian.is_symmetric else 1
            coefficients = vectors.conj().transpose(0, 2, 1) @ (weights * signals[nodes])
            eigenvalues.append(self._zero_null_values(nodes, values))
            energies.append(abs(coefficients.reshape(nodes.size, -1)) ** 2)
        return np.concatenate(eigenvalues), np.concatenate(energies)

    def divide_spectrum(self, eigenvalues: Array, band_count: int) -> Bands:
        """Return equal bands up to λmax of the whole graph, given the eigenvalues of the small components."""
        small_lmax = float(eigenvalues.max(initial=0))
        large_lmax = self.large_part.lmax() if self.large_count else 0.0
        return Bands.divide(max(small_lmax, large_lmax), band_count, is_lmax_exact=small_lmax >= large_lmax)

    def _iterate_stacks(self) -> Iterator[tuple[Array, Array]]:
        """Yield the nodes (components × size) and the dense symmetric Laplacians of small components of one size."""
        components = self.cache.null_space.components
        sizes = components.sizes[self.large_count :]
        if not len(sizes):
            return
        nodes = components.nodes[components.starts[self.large_count] :]
        matrix = extract_components(self.cache.laplacian.symmetric, nodes)
        offsets = np.r_[0, np.cumsum(sizes)]
        with progress("diagonalising", len(nodes)) as advance:
            for first, stop in pairwise([*run_starts(sizes), len(sizes)]):
                size = int(sizes[first])
                for members in slices(stop - first, max(1, _STACK_ENTRIES // size**2)):
                    rows = slice(offsets[first + members.start], offsets[first + members.stop])
                    yield nodes[rows].reshape(-1, size), stack_blocks(matrix[rows, rows], size)
                    advance(rows.stop - rows.start)

    def _zero_null_values(self, nodes: Array, eigenvalues: Array) -> Array:
        """Flatten the ascending eigenvalues of some components, with rounding error removed from the zeros."""
        eigenvalues[self.cache.null_space.right[nodes[:, 0]] != 0, 0] = 0
        return abs(eigenvalues).ravel()
