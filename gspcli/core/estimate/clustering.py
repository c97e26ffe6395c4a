"""Spectral clustering, in which fragments and outliers do not use up clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.estimate.k_means import k_means, numbered_by_size
from gspcli.core.graph.components import Components
from gspcli.core.graph.laplacian import Laplacian, degrees
from gspcli.model.arrays import Array
from gspcli.model.sparse import row_indices, with_entries
from gspcli.model.spectrum import Spectrum

TOL = 1e-6
"""The tolerance of the modes. Labels need far less than the usual one."""

# These are shares of an average cluster's size.
_SPLINTER = 0.05
_BALANCED = 0.2

_WEIGHT_FLOOR = 0.05  # of the mean weight
_REGULARIZATION = 1.0  # of the mean degree


@dataclass(frozen=True)
class Clustering:
    """A label for each node, numbered by falling size of the cluster, and the modes that gave it."""

    labels: Array
    embedding: str
    """`lowest modes`, `broad modes` or `regularized modes`."""
    spectrum: Spectrum


def spectral_clusters(laplacian: Laplacian, lowest: Spectrum, seed: int) -> Clustering:
    """Split the nodes into as many clusters as `lowest` has modes, by k-means on them.

    Small components and loosely attached groups each take a low mode, and so a cluster. Where that happens, other
    embeddings are tried. One wins only if it raises the modularity by a good part of the 2/k² that parting two
    whole clusters gains, so a small group that is real stays.
    """
    assert lowest.eigenvectors is not None
    n, count = lowest.eigenvectors.shape
    points = lowest.eigenvectors / laplacian.root_degrees if laplacian.kind == "normalized" else lowest.eigenvectors
    best = Clustering(k_means(points, count, seed), "lowest modes", lowest)
    if _smallest_share(best.labels, count) >= _SPLINTER or not laplacian.adjacency.nnz:
        return best
    parts = Components.of(laplacian.adjacency)
    kept = parts.sizes[parts.labels] >= max(_SPLINTER * n / count, 2)
    if kept.sum() <= count:
        return best
    core = laplacian.averaging_weights if kept.all() else laplacian.averaging_weights[kept][:, kept]
    score = modularity(laplacian, best.labels)
    for name, spectrum, points in _robust_embeddings(core, count):
        labels = np.zeros(n, int)  # fragments join the largest cluster
        labels[kept] = k_means(points / np.maximum(np.linalg.norm(points, axis=1), 1e-300)[:, None], count, seed)
        if labels.max() == count - 1 and (better := modularity(laplacian, labels)) > score + 0.3 / count**2:
            best, score = Clustering(numbered_by_size(labels), name, spectrum), better
        if _smallest_share(best.labels, count) >= _BALANCED:
            break
    return best


def modularity(laplacian: Laplacian, labels: Array) -> float:
    """Return the share of the weight that lies within clusters, less what chance would put there (Newman, 2006)."""
    W, total = laplacian.adjacency, laplacian.degrees.sum()
    within = W.data[labels[row_indices(W)] == labels[W.indices]].sum()
    return float(within / total - ((np.bincount(labels, laplacian.degrees) / total) ** 2).sum())


def _smallest_share(labels: Array, count: int) -> float:
    """Return the size of the smallest cluster, as a share of the average."""
    return float(np.bincount(labels, minlength=count).min() * count / len(labels))


def _robust_embeddings(adjacency: csr_array, count: int) -> Iterator[tuple[str, Spectrum, Array]]:
    """Yield a name, a spectrum and a point for each node. The first keeps thin shapes whole; the second may not."""
    sizes = abs(adjacency.data)
    adjacency = with_entries(adjacency, np.copysign(np.maximum(sizes, _WEIGHT_FLOOR * sizes.mean()), adjacency.data))
    sums = degrees(adjacency)

    # The floor has tied outliers in. A mode that still lives on a small share of the volume is passed over.
    plain = Laplacian("normalized", adjacency, sums)
    for asked in (count, 3 * count + 4):
        spectrum = compute_spectrum(plain, Wanted(asked, tol=TOL), warn_of_cut=False)
        assert spectrum.eigenvectors is not None
        volumes = 1 / ((1 / sums) @ np.square(spectrum.eigenvectors) ** 2)
        broad = np.flatnonzero(volumes >= _SPLINTER * sums.sum() / count)
        if len(broad) >= count:
            yield "broad modes", spectrum, spectrum.eigenvectors[:, broad[:count]]
            break

    # Raising every degree lifts the eigenvalues of dangling trees (Qin and Rohe, 2013; Zhang and Rohe, 2018).
    regularized = Laplacian("normalized", adjacency, sums + _REGULARIZATION * sums.mean())
    spectrum = compute_spectrum(regularized, Wanted(count, tol=TOL), warn_of_cut=False, definite=True)
    assert spectrum.eigenvectors is not None
    yield "regularized modes", spectrum, spectrum.eigenvectors
