"""How far a filter reaches: its response to an impulse, held against breadth-first distances."""

from dataclasses import dataclass, replace
from itertools import accumulate, islice

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.filters import _locality
from gspcli.core.filters.breakpoints import add_breakpoints
from gspcli.core.filters.chebyshev import approximate
from gspcli.core.filters.interval import check_kernel_interval
from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import ROUNDING, Job
from gspcli.core.filters.plan import Accuracy, plan
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.graph.subgraphs import induced_subgraphs, levels
from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import Polynomials
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array, run_starts, slices
from gspcli.runtime.jit.calls import Argument, Loop, run_or_interpret
from gspcli.runtime.progress import Advance, progress
from gspcli.runtime.threads import parallel_map

_BATCH_ROWS = 2**16
_FEW_SOURCES = 64
_COMPILE_WORK = 30_000  # entries visited; the interpreter is done with fewer before machine code has loaded
_SMALL_BALL = 0.2  # of the graph; a node of a ball costs about five times as much as one of the whole graph


@dataclass(frozen=True)
class Reach:
    """A row for each source and hop."""

    source: Array
    """The position of the source among those asked for."""
    hop: Array
    nodes: Array
    nonzero: Array
    max_abs: Array
    energy_share: Array
    walks: Array


def reach(
    cache: SpectrumCache, kernel: Kernel, sources: Array, tol: float | None, walks: bool, margin: bool = True
) -> Reach:
    """Return the response around each source. With `margin`, the first hop past it is sure to be there too."""
    check_kernel_interval(cache, kernel)
    kernel = replace(add_breakpoints(kernel, cache), built_for=None)
    tol = tol or kernel.tol
    with progress("locality", len(sources)) as advance, np.errstate(over="ignore", invalid="ignore"):
        polynomial, threshold = kernel.polynomials, 0.0
        if polynomial is None:  # a value then counts as nonzero above tol·max|g|
            peak = 1.0
            if kernel.response and not kernel.ideal:
                peak = float(Job(cache, kernel, Accuracy(), 1).peaks.max())
            polynomial, threshold = _short_series(cache, kernel, sources, tol / 4, peak), tol * peak
        if polynomial is None:
            rows = _on_whole_graph(cache, kernel, sources, tol, threshold, advance)
        else:
            on_gcn, radius = kernel.matrix == "gcn", polynomial.degree + margin
            rows = _within_balls(cache.laplacian, on_gcn, polynomial, sources, radius, threshold, walks, advance)
    if not np.isfinite(rows[4:]).all():
        raise InputError(f"the response overflows. Use a lower power, or {option('kind', 'normalized')}.")
    return Reach(*rows[:4].astype(int), *rows[4:])


def summarise(rows: Reach) -> tuple[Array, Array, Array]:
    """Return for each source its last hop with a response, the hop that holds 99%, and Σ hop²·share."""
    starts = run_starts(rows.source)
    support = np.maximum.reduceat(rows.hop * (rows.nonzero > 0), starts)
    before = np.cumsum(rows.energy_share) - rows.energy_share
    inner = before - before[starts][rows.source]
    radius = np.maximum.reduceat(rows.hop * ((inner < 0.99 - 1e-9) & (rows.energy_share > 0)), starts)
    return support, radius, np.add.reduceat(rows.hop**2 * rows.energy_share, starts)


def _short_series(cache: SpectrumCache, kernel: Kernel, sources: Array, tol: float, peak: float) -> Polynomials | None:
    """Return a Chebyshev series for the kernel, if it is so short that its balls are far smaller than the graph."""
    laplacian, n = cache.laplacian, cache.laplacian.node_count
    smooth = kernel.matrix == "laplacian" and not kernel.ideal and kernel.is_sampling_reliable
    if not (kernel.response and smooth and n > 5000) or laplacian.is_graded:
        return None
    series = approximate(kernel.response, cache.bound, np.array([peak]), tol, np.array(kernel.landmarks), max_order=1)
    if not series or ROUNDING * series.sensitivity >= tol:
        return None
    centres = sources[:: -(-len(sources) // 4)]
    rings = islice(levels(laplacian.adjacency, np.arange(len(centres)) * n + centres), series.polynomials.degree + 2)
    small = all(total < _SMALL_BALL * n * len(centres) for total in accumulate(map(len, rings)))
    return series.polynomials if small else None


def _within_balls(
    laplacian: Laplacian,
    on_gcn: bool,
    polynomial: Polynomials,
    sources: Array,
    radius: int,
    threshold: float,
    walks: bool,
    advance: Advance,
) -> Array:
    """Apply a polynomial within each source's own ball."""
    W = laplacian.adjacency
    if len(sources) <= _FEW_SOURCES:  # the rest of the graph is never looked at
        nodes = np.sort(np.concatenate([*islice(levels(W, np.unique(sources)), radius + 1)]))
        W, centres = induced_subgraphs(W, nodes), np.searchsorted(nodes, sources)
    else:
        renumbered = Operator.breadth_first(W)
        assert renumbered.order is not None and renumbered.rank is not None
        nodes, W, centres = renumbered.order, renumbered.matrix, renumbered.rank[sources].astype(int)
    part = Laplacian(laplacian.kind, W, laplacian.degrees[nodes], signed_degrees=laplacian.signed_degrees)
    columns = part.gcn if on_gcn else part.matrix if part.is_symmetric else part.matrix.T.tocsr()
    terms = np.c_[[polynomial.factors(k) for k in range(polynomial.degree + 1)], polynomial.coefficients[0]]
    arguments = W.indptr, W.indices, columns.indptr, columns.indices, columns.data, terms
    order, hops = centres.argsort(kind="stable"), min(radius + 1, len(nodes))  # nearby sources share the cache
    compiled = len(sources) * len(terms) * columns.nnz > _COMPILE_WORK

    def follow(batch: slice) -> Array:
        own = centres[order[batch]]
        given = *arguments, own, radius, threshold, walks
        found = _rows_of(_locality.follow_polynomial, given, W, len(own) * hops, compiled)
        found[:, 0] = order[batch][found[:, 0].astype(int)]
        advance(len(own))
        return found

    step = max(1, min(_BATCH_ROWS // hops, len(sources) // 64))
    rows = np.concatenate(parallel_map(follow, slices(len(sources), step if compiled else len(sources))))
    return rows.take(rows[:, 0].argsort(kind="stable"), 0).T


def _on_whole_graph(
    cache: SpectrumCache, kernel: Kernel, sources: Array, tol: float, threshold: float, advance: Advance
) -> Array:
    """Filter impulses on the whole graph, with one plan for all of them."""
    W, n, parts = cache.laplacian.adjacency, cache.laplacian.node_count, []
    width = min(max(16, 2**22 // n), len(sources))
    operator = plan(cache, kernel, Accuracy(tol=tol / 2), width, uses=-(-len(sources) // width))
    for batch in slices(len(sources), width):
        own = sources[batch]
        impulses = np.zeros((n, len(own)))
        impulses[own, np.arange(len(own))] = 1
        arguments = W.indptr, W.indices, np.ascontiguousarray(operator.apply(impulses).T), own, threshold
        parts.append(
            _rows_of(_locality.follow_responses, arguments, W, len(own) * n, len(sources) * W.nnz > _COMPILE_WORK)
        )
        parts[-1][:, 0] += batch.start
        advance(len(own))
    return np.concatenate(parts).T


def _rows_of(loop: Loop, arguments: tuple[Argument, ...], adjacency: csr_array, most: int, compiled: bool) -> Array:
    """Run one of the two loops, and return the rows that it wrote."""
    n, rows, filled = adjacency.shape[0], np.empty((most, 7)), np.zeros(1, int)
    run_or_interpret(
        loop, *arguments, np.zeros((3, n + 1), np.int32), np.zeros((4, n)), rows, filled, compiled=compiled
    )
    return rows[: filled[0]].copy()
