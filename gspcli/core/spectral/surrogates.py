"""Random copies of signals that keep some of their structure, and the significance tests built on them.

A copy depends only on the seed and its index, so a longer run extends a shorter one, on any number of threads.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gspcli.core.graph.components import Components
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.graph.null_space import NullSpace
from gspcli.core.linalg import costs
from gspcli.core.spectral.fourier import analyse, is_full_basis, synthesise
from gspcli.model.arrays import Array, Panels, column_dots
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import progress
from gspcli.runtime.threads import parallel_map

_BATCH_ENTRIES = 2**18
TIE_TOLERANCE = 1e-10
"""Statistics that differ by less than this fraction of their scale are equal. A tie counts against significance."""


def split_batches(count: int, entries_per_copy: int) -> list[range]:
    """Split the indices of `count` copies into batches that are large enough for BLAS and fit in the cache."""
    batch_size = max(1, _BATCH_ENTRIES // entries_per_copy)
    return [range(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def draw_signs(eigenvalues: Array, copies: range, seed: int) -> Array:
    """Draw ±1 for each mode and copy, with +1 for the modes of frequency 0.

    Returns
    -------
    ndarray of shape (len(eigenvalues) + 1, len(copies))
        The last row is the sign of the part of a signal that lies outside a partial basis.
    """
    row_count = len(eigenvalues) + 1
    generator = np.random.PCG64(seed).advance(copies.start * row_count)
    signs = np.where(generator.random_raw((len(copies), row_count)).T & 1, 1.0, -1.0)
    signs[:-1][eigenvalues == 0] = 1
    return signs


def draw_permutations(node_count: int, copies: range, seed: int) -> Array:
    """Draw a permutation of the nodes for each copy, as a column."""
    return np.column_stack([np.random.default_rng([seed, copy]).permutation(node_count) for copy in copies])


def flip_signs(laplacian: Laplacian, basis: Spectrum, signals: Array, count: int, seed: int) -> Panels:
    """Return copies U·diag(s)·Uᵀx with random signs s (Pirondini and others, 2016).

    Every copy has the power spectrum of the signals, and their part of frequency 0.

    Parameters
    ----------
    laplacian : Laplacian
    basis : Spectrum
        The lowest modes, or all. The nonzero frequencies outside a partial basis share one sign.
    signals : ndarray of shape (n, d)
    count : int
        The number of copies.
    seed : int

    Returns
    -------
    Panels of shape (n, count·d)
        All signals of the first copy, then of the second, and so on.
    """
    node_count, signal_count = signals.shape
    null_part = NullSpace.of(laplacian, Components.of(laplacian.adjacency)).project(signals)
    varying_part = signals - null_part
    coefficients = analyse(laplacian, basis, varying_part)
    remainder = None if is_full_basis(basis) else varying_part - synthesise(laplacian, basis, coefficients)
    entries_per_copy = min(signals.size, _BATCH_ENTRIES * signal_count // 32 + 1)

    def generate_blocks() -> Iterator[tuple[int, Array]]:
        for copies in split_batches(count, entries_per_copy):
            signs = draw_signs(basis.eigenvalues, copies, seed)[:, :, None]
            flipped = (signs[:-1] * coefficients[:, None]).reshape(len(coefficients), -1)
            block = synthesise(laplacian, basis, flipped).reshape(node_count, len(copies), signal_count)
            if remainder is not None:
                block += signs[-1] * remainder[:, None]
            block += null_part[:, None]
            yield copies.start * signal_count, block.reshape(node_count, -1)

    return Panels((node_count, count * signal_count), coefficients.dtype, generate_blocks)


def permute_nodes(signals: Array, count: int, seed: int) -> Panels:
    """Return `count` copies of the signals, each with its own permutation of the nodes, laid out as in `flip_signs`."""
    node_count, signal_count = signals.shape

    def generate_blocks() -> Iterator[tuple[int, Array]]:
        for copies in split_batches(count, signals.size):
            permutations = draw_permutations(node_count, copies, seed)
            yield copies.start * signal_count, signals[permutations].reshape(node_count, -1)

    return Panels((node_count, count * signal_count), signals.dtype, generate_blocks)


def compute_smoothness_p_values(laplacian: Laplacian, signals: Array, count: int, seed: int) -> Array:
    """Test each signal's Dirichlet energy against permutations of the nodes.

    With x = c + r for a constant c, the energy is rᵀLr + 2c·(L1)ᵀr plus a term that no permutation changes. That
    term is omitted, so that an offset costs no precision.

    Parameters
    ----------
    laplacian : Laplacian
    signals : ndarray of shape (n, d)
    count : int
        The number of permutations.
    seed : int

    Returns
    -------
    ndarray of shape (d,)
        (1 + hits)/(1 + count), where a hit is a permutation whose energy is no larger than the signal's.
    """
    node_count, signal_count = signals.shape
    form = replace(laplacian, kind="combinatorial") if laplacian.kind == "random-walk" else laplacian
    seconds = count * costs.shuffle_seconds(form.adjacency, signal_count)
    costs.require_time(seconds, f"{count:,} shuffles", "Ask for fewer, or take fewer signals.")
    matrix = form.symmetric.toarray() if form.symmetric.nnz > node_count**2 / 10 else form.symmetric
    row_sums = form.compute_row_sums()
    means = signals.mean(0, dtype=np.result_type(signals, float))
    centred = np.ascontiguousarray(signals - means)

    def compute_energies(permutations: Array) -> Array:
        block = np.take(centred, permutations, axis=0).reshape(node_count, -1)
        quadratic = column_dots(block, matrix @ block).reshape(-1, signal_count)
        return (quadratic + 2 * means.conj() * (row_sums @ block).reshape(-1, signal_count)).real

    norms = np.linalg.norm(centred, axis=0)
    scale = norms * (form.symmetric.diagonal().real.mean() * norms + abs(means) * np.linalg.norm(row_sums))
    threshold = compute_energies(np.arange(node_count)[:, None]) + TIE_TOLERANCE * scale

    def count_hits(copies: range) -> Array:
        hit_counts = (compute_energies(draw_permutations(node_count, copies, seed)) <= threshold).sum(0)
        advance(len(copies))
        return hit_counts

    with progress("shuffling", count) as advance:
        mapper = map if isinstance(matrix, np.ndarray) else parallel_map  # BLAS has threads of its own
        hit_counts = np.sum(list(mapper(count_hits, split_batches(count, signals.size))), axis=0)
    return (1 + hit_counts) / (1 + count)


def compute_q_values(p_values: Array) -> Array:
    """Return the q-values of Benjamini and Hochberg (1995). A NaN is not counted as a test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(np.isfinite(p_values))]
    adjusted = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(adjusted[::-1])[::-1]
    return q_values
