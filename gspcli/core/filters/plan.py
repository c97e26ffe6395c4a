"""Plans the filter g(L): chooses the cheapest method that keeps the tolerance, and prepares it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gspcli.core.filters import eigenbasis, series
from gspcli.core.filters.breakpoints import add_breakpoints
from gspcli.core.filters.chebyshev import MAX_ORDER
from gspcli.core.filters.interval import check_kernel_interval
from gspcli.core.filters.kernels import Kernel, kernel_of_function
from gspcli.core.filters.method import Accuracy as Accuracy
from gspcli.core.filters.method import Candidate, Job
from gspcli.core.filters.method import Filter as Filter
from gspcli.core.filters.rounding import build_rounding_error, build_sampling_error
from gspcli.core.linalg.costs import negligible_seconds
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.errors import AccuracyError, UsageError, option
from gspcli.model.arrays import Array

_ALWAYS_EXACT = 300  # nodes
_SHARED_BASIS = 3000  # nodes

Method = Callable[[Job, float], Candidate | None]
"""Takes the job and the best forecast so far, and offers to do the job or declines."""


def plan(
    cache: SpectrumCache,
    kernel: Kernel | Callable[[Array], Array],
    accuracy: Accuracy | None = None,
    columns: int = 1,
    uses: int = 1,
) -> Filter:
    """Return the operator g(L), for a kernel or for any function of an array of frequencies.

    It takes any signals, and is quickest if it is applied about `uses` times to about `columns` of them.
    A kernel that keeps a share of energy must first go through `eigenbasis.resolve_energy_share`.
    """
    kernel = kernel if isinstance(kernel, Kernel) else kernel_of_function(kernel)
    if kernel.ideal and kernel.ideal.share is not None:
        raise UsageError(f"{kernel.names[0]} depends on the signal, so it is no fixed operator. Give it modes=K.")
    if kernel.matrix == "shift" or (kernel.matrix == "ppr" and cache.incoming):
        return _along_arcs(Job(cache, kernel, accuracy or Accuracy(), columns, uses))
    if kernel.matrix == "gcn" and not cache.has_graph_weights:
        raise UsageError(
            f"{kernel.names[0]} has no form for {option('kind', 'chung')}. Use poly, shift, or another Laplacian."
        )
    if kernel.matrix == "ppr":  # I − WD⁻¹ is the transpose of the random-walk Laplacian
        walk = cache if cache.laplacian.kind == "random-walk" else cache.of_kind("random-walk")
        return replace(plan(walk, replace(kernel, matrix="laplacian"), accuracy, columns, uses), transposed=True)
    check_kernel_interval(cache, kernel)
    job = Job(cache, add_breakpoints(kernel, cache), accuracy or Accuracy(), columns, uses)
    errors = []
    for found in _cheapest_first(job):
        if found.error <= job.tol or job.accuracy.order is not None:
            return found
        errors.append(found.error)
    raise build_rounding_error(job, min(errors)) if errors else _no_method(job)


def worth_keeping_basis(cache: SpectrumCache, accuracy: Accuracy) -> bool:
    """Return whether to find the full basis once, before many separate jobs on one graph are planned."""
    small = cache.laplacian.node_count <= _SHARED_BASIS and cache.spectrum is None
    return not accuracy.needs_series and (small or accuracy.method == "exact")


def _along_arcs(job: Job) -> Filter:
    """Return a filter that follows the direction of the edges, for which there is only one method."""
    from gspcli.core.filters import arcs

    incoming = job.cache.incoming() if job.cache.incoming else job.laplacian.adjacency
    if job.kernel.matrix == "shift":
        return arcs.shift_polynomial(job, incoming)
    found = arcs.pagerank(job, incoming)
    if found.error > job.tol:
        raise build_rounding_error(job, found.error)
    return found


def _methods(job: Job) -> Iterator[Method]:
    """Yield the methods to consider, the slowest to forecast last. Rare ones are loaded only when their turn comes."""
    if not job.kernel.is_sampling_reliable:
        yield from () if job.accuracy.needs_series else (eigenbasis.propose_full_basis,)
        return
    if job.accuracy.needs_series:
        yield series.chebyshev
        return
    if job.kernel.diffusions:
        from gspcli.core.filters.rational import linear_solves

        yield linear_solves
    yield from (series.chebyshev, series.random_walks)
    if job.has_hubs:
        from gspcli.core.filters.krylov import resolvent_lanczos

        yield resolvent_lanczos
    yield from (eigenbasis.propose_full_basis, eigenbasis.propose_lowest_modes)


def _cheapest_first(job: Job) -> Iterator[Filter]:
    """Yield the filters that the user's choices allow. Each is built only if those before it fell short."""
    kernel, accuracy, n = job.kernel, job.accuracy, job.laplacian.node_count
    wants_basis = accuracy.method == "exact" and not job.laplacian.is_graded
    if kernel.matrix == "gcn" or (kernel.polynomials and accuracy.order is None and not wants_basis):
        yield series.exact_polynomial(job)
        return
    small = n <= _ALWAYS_EXACT and not accuracy.needs_series
    if small if kernel.ideal else wants_basis or (small and not job.laplacian.is_graded):
        yield eigenbasis.build_basis_filter(job, job.cache.basis())
        return
    candidates: list[Candidate] = []
    best = np.inf
    for method in _methods(job):
        if candidate := method(job, best):
            candidates.append(candidate)
            best = min(best, candidate.seconds)
        if best <= negligible_seconds(n) and not job.laplacian.is_graded:
            break
    for candidate in sorted(candidates, key=lambda candidate: candidate.seconds):
        if found := candidate.build():
            yield found


def _no_method(job: Job) -> AccuracyError:
    name = job.kernel.names[0]
    if not job.kernel.is_sampling_reliable:
        return build_sampling_error(job.kernel)
    if job.accuracy.needs_series:
        return AccuracyError(
            f"no Chebyshev series up to order {MAX_ORDER:,} follows {name} within {job.tol:g}. Use a smoother "
            f"kernel, a larger {option('tol')}, or leave out {option('method')} and {option('order')}."
        )
    if job.kernel.ideal:
        return eigenbasis.build_mode_limit_error(job.kernel)
    return AccuracyError(
        f"{name} is too sharp for a Chebyshev series within {job.tol:g}, and the graph too large for its basis. "
        f"Use a smoother kernel, a larger {option('tol')}, or {option('kind', 'normalized')}."
    )
