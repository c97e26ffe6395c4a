"""What a model needs of a graph: a basis for each layer's filters, and the clusters that pooling joins."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.coarsening import coarsen
from gspcli.core.graph.components import Components, null_vectors
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.linalg.lmax import largest_eigenvalue, spectral_bound
from gspcli.core.networks.architecture import Architecture
from gspcli.core.networks.products import Basis, FourierBasis, PolynomialBasis
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array
from gspcli.model.sparse import diagonal, without_loops

LAPLACIANS = ("normalized", "combinatorial", "random-walk")
_LARGEST_TERM = 1000
_MODE_TOLERANCE = 1e-7  # the precision of float32


@dataclass(frozen=True)
class LaplacianChoice:
    """The Laplacian of `chebnet` and `spectral`, and the λmax that `chebnet` maps to 1, if one was given."""

    kind: str = "normalized"
    lmax: float | None = None


def pooling_clusters(
    architecture: Architecture, adjacency: csr_array, seed: int, signed_degrees: bool = False
) -> list[Array]:
    """Return for each layer the cluster of each of its nodes. A model that labels nodes has none."""
    if not architecture.whole_signals:
        return []
    levels, layers = architecture.pool.bit_length() - 1, len(architecture.hidden)
    if not levels:
        return [np.arange(adjacency.shape[0])] * layers
    parents = coarsen(adjacency, levels * layers, seed, signed_degrees).parents
    clusters = parents[::levels]
    for level in range(1, levels):
        clusters = [above[below] for below, above in zip(clusters, parents[level::levels])]
    return clusters


def layer_bases(
    architecture: Architecture,
    adjacency: csr_array,
    choice: LaplacianChoice,
    clusters: list[Array],
    signed_degrees: bool = False,
) -> list[Basis]:
    """Return the basis of the graph, and then of each coarser graph that a layer works on."""
    bases = [_basis(architecture, adjacency, choice, signed_degrees)]
    for cluster in clusters[:-1]:
        members = csr_array((np.ones(len(cluster)), (np.arange(len(cluster)), cluster)))
        adjacency = without_loops((members.T @ adjacency @ members).tocsr())
        adjacency.sum_duplicates()
        bases.append(_basis(architecture, adjacency, choice, signed_degrees))
    return bases


def _basis(architecture: Architecture, adjacency: csr_array, choice: LaplacianChoice, signed_degrees: bool) -> Basis:
    laplacian = Laplacian.from_adjacency(choice.kind, adjacency, signed_degrees)
    if architecture.name == "spectral":
        return _lowest_modes(laplacian, architecture.modes)
    if not architecture.uses_laplacian:
        return PolynomialBasis.of(laplacian.gcn, chebyshev=False, symmetric=True)
    lmax = _interval_end(laplacian, choice.lmax, architecture.order)
    shifted = laplacian.matrix * (2 / lmax) - diagonal(np.ones(adjacency.shape[0]))
    return replace(PolynomialBasis.of(shifted, chebyshev=True, symmetric=choice.kind != "random-walk"), lmax=lmax)


def _interval_end(laplacian: Laplacian, given: float | None, order: int) -> float:
    """Return the λmax to use, and refuse a given one under which the Chebyshev terms explode."""
    is_bounded_by_two = laplacian.kind != "combinatorial" and not laplacian.signed_degrees
    if is_bounded_by_two and (given or 2.0) >= 2:
        return given or 2.0
    found = largest_eigenvalue(laplacian.symmetric, spectral_bound(laplacian.symmetric))
    if given and found > given and order * np.arccosh(2 * found / given - 1) > np.arccosh(_LARGEST_TERM):
        raise InputError(
            f"{option('lmax', f'{given:g}')} is far below this Laplacian's λmax of {found:.4g}, so the Chebyshev terms "
            "would explode. Leave it out."
        )
    return given or found or 1.0


def _lowest_modes(laplacian: Laplacian, count: int) -> FourierBasis:
    """Return the null space and `count` − 1 more modes, of which those that a small graph lacks are zero.

    Were each component's null vector to count, a graph with many fragments would have no modes left for the rest.
    """
    from gspcli.core.eigen.spectrum import Wanted, compute_spectrum

    n, components = laplacian.node_count, Components.of(laplacian.adjacency)
    entries = laplacian.from_symmetric(null_vectors(laplacian, components)[:, None])[:, 0]
    null = csr_array((entries.astype(np.float32), components.labels, np.arange(n + 1)))
    frequencies, modes = np.zeros(1), np.zeros((n, count - 1), np.float32)
    if count > 1 and laplacian.symmetric.data.any():
        wanted = Wanted(count - 1, skip_null=True, tol=_MODE_TOLERANCE)
        spectrum = compute_spectrum(laplacian, wanted, warn_of_cut=False)
        frequencies, modes[:, : spectrum.size] = np.r_[0, spectrum.eigenvalues], spectrum.eigenvectors
    mass = (laplacian.root_degrees**2).astype(np.float32) if laplacian.kind == "random-walk" else None
    return FourierBasis(frequencies, null, modes, mass)
