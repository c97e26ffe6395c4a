"""Kron reduction: the graph on some nodes whose Laplacian is the Schur complement of D − W (Dörfler and Bullo, 2013).

The eliminated nodes fall into connected regions. Each region links all the kept nodes on its border to one another,
which tells the size of the result before any arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph import _kron
from gspcli.core.graph.components import component_labels
from gspcli.core.graph.laplacian import Edges, degrees
from gspcli.core.linalg import costs
from gspcli.core.linalg.ldl import Triangular, accurate_factor
from gspcli.core.linalg.operator import LANES, aligned_zeros
from gspcli.core.linalg.ordering import fill_reducing_order
from gspcli.core.linalg.solve import Solver
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array, inverse_permutation
from gspcli.model.sparse import diagonal, row_indices, without_loops
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run
from gspcli.runtime.progress import progress
from gspcli.runtime.threads import parallel_map

_BYTES_PER_EDGE = 130


@dataclass(frozen=True)
class KronReduction:
    """The reduction of a graph onto the nodes in some ascending rows."""

    adjacency: csr_array
    kept: Array
    signed_degrees: bool = False
    """The degrees are Σw. Negative weights are then allowed in `exact`, and may appear in its result."""

    def __post_init__(self) -> None:
        if not self.signed_degrees and self.adjacency.data.min(initial=0) < 0:
            raise InputError(
                "Kron reduction needs positive weights, since a signed Laplacian does not reduce to a Laplacian. "
                f"Read the graph with {option('negative', 'absolute')} or drop."
            )

    @property
    def most_edges(self) -> float:
        """A ceiling on the edges of the result. It is too high by the pairs that border several regions."""
        sizes, n = np.diff(self._borders.indptr).astype(float), len(self.kept)
        return float(min(sizes @ (sizes - 1) + self._among_kept.nnz, n * (n - 1)) / 2)

    @property
    def lost_nodes(self) -> int:
        """How many nodes lie in components that hold no kept node, and so leave no trace."""
        return int((np.diff(self._borders.indptr)[self._regions] == 0).sum())

    def exact(self) -> csr_array:
        """Return the reduced weight matrix, or refuse it if it would not fit in memory."""
        memory.require(
            _BYTES_PER_EDGE * self.most_edges,
            f"the reduced graph, with up to {self.most_edges:,.0f} edges,",
            f"Add {option('epsilon', 0.5)} for a sparse one that is close to it.",
        )
        sizes = np.diff(self._borders.indptr)
        # Regions with borders of about one size are solved together, a right-hand side serving them all.
        classes = np.where(sizes > 1, np.log2(np.maximum(sizes, 8)) // 2, 0)
        parts = [self._fill(classes == size) for size in np.unique(classes[classes > 0])]
        return self._with_fill([piece for part in parts for piece in part])

    def sampled(self, copies: int, random: np.random.Generator) -> csr_array:
        """Return a sparse approximation, whose error falls with the root of the `copies` made of each edge."""
        W, rest = self.adjacency, self._rest
        order = np.r_[rest[np.argsort(np.diff(W.indptr)[rest] * random.uniform(1, 3, len(rest)))], self.kept]
        edges, rank, n = Edges.of(W), inverse_permutation(order), len(order)
        ends = np.sort(np.c_[rank[edges.source], rank[edges.target]])
        touched = ends[:, 0] < len(rest)
        m = int(touched.sum())
        memory.require(40.0 * m * copies, "the sampled reduction", f"Use a larger {option('epsilon')}.")
        links, weights = np.empty((m * copies, 4), np.int32), np.zeros(m * copies)
        links[:m, :2], links[:m, 2], weights[:m] = ends[touched], copies, edges.weight[touched]
        heads, state = np.full(n, -1, np.int32), random.integers(2**62, size=1)
        scratch = np.zeros(n, np.int32), np.zeros((n, 2), np.int32), np.empty(n), np.empty(n + 1)
        run(_kron.eliminate_sampled, links, weights, heads, *scratch, state, m, len(rest), copies)
        left = np.flatnonzero(weights[: state[0]])
        return self._with_fill([Edges(links[left, 0] - len(rest), links[left, 1] - len(rest), weights[left])])

    @cached_property
    def _rest(self) -> Array:
        return np.delete(np.arange(self.adjacency.shape[0]), self.kept)

    @cached_property
    def _among_kept(self) -> csr_array:
        return self.adjacency[self.kept][:, self.kept]

    @cached_property
    def _among_rest(self) -> csr_array:
        return self.adjacency[self._rest][:, self._rest]

    @cached_property
    def _rest_to_kept(self) -> csr_array:
        return self.adjacency[self._rest][:, self.kept]

    @cached_property
    def _regions(self) -> Array:
        return component_labels(self._among_rest)

    @cached_property
    def _borders(self) -> csr_array:
        """A row for each region, with an entry for each kept node that it touches."""
        links = self._rest_to_kept
        return csr_array((links.data, (self._regions[row_indices(links)], links.indices)), shape=links.shape)

    def _with_fill(self, pieces: list[Edges]) -> csr_array:
        """Return the edges among the kept nodes plus these, which may repeat."""
        if not pieces:
            return self._among_kept
        source = np.concatenate([edges.source for edges in pieces])
        target = np.concatenate([edges.target for edges in pieces])
        weight = np.concatenate([edges.weight for edges in pieces])
        pieces.clear()
        upper = csr_array((weight, (source, target)), shape=self._among_kept.shape)
        return self._among_kept + (upper + upper.T)

    def _fill(self, chosen: Array) -> list[Edges]:
        """Return the edges that these regions add: Bᵀ·A⁻¹·B, for their block A of L and their links B to the border."""
        nodes = np.flatnonzero(chosen[self._regions])
        links, borders = self._rest_to_kept[nodes], self._borders[np.flatnonzero(chosen)]
        rows, region_of_slot = row_indices(links), row_indices(borders).astype(np.int64)
        # A slot is a region with one node of its border, and its column is that node's place in the border.
        keys = (np.cumsum(chosen) - 1)[self._regions[nodes[rows]]] * len(self.kept) + links.indices
        slots = np.searchsorted(region_of_slot * len(self.kept) + borders.indices, keys)
        first_slots = borders.indptr[region_of_slot]
        columns = np.arange(borders.nnz) - first_slots
        width = int(columns.max())  # the last node of a border gets its edges from the others
        solve, places, size = _solver(self._among_rest[nodes][:, nodes], links, width)
        sides = csr_array((links.data, (columns[slots], places[rows])), shape=(width + 1, size))
        collect = csr_array((links.data, (slots, places[rows])), shape=(borders.nnz, size))

        def panel_edges(first: int) -> Edges:
            block = sides[first : min(first + LANES, width)]
            panel = aligned_zeros((size, LANES), float)
            panel[block.indices, row_indices(block)] = block.data
            weights = collect @ solve(panel)
            is_edge = weights != 0 if self.signed_degrees else weights > 0
            slot, lane = np.nonzero(is_edge & (first + np.arange(LANES) < columns[:, None]))
            advance(block.shape[0])
            return Edges(borders.indices[first_slots[slot] + first + lane], borders.indices[slot], weights[slot, lane])

        with progress("eliminating nodes", width) as advance:
            return [panel_edges(0), *parallel_map(panel_edges, range(LANES, width, LANES))]


def _solver(W: csr_array, border_weights: csr_array, columns: int) -> tuple[Callable[[Array], Array], Array, int]:
    """Return a solver for the eliminated nodes' block of L; each node's row in its panel; and the panel's height.

    `border_weights` has the weights from those nodes to the retained ones. Where its row is empty, right-hand sides
    are zero and solutions unused. So a direct solve needs only the columns of the factor that the other nodes reach,
    which for a short border are few.
    """
    shift = degrees(border_weights, signed_degrees=True)
    n = len(shift)
    W = without_loops(W)
    matrix = diagonal(shift + degrees(W, signed_degrees=True)) - W
    ordering = fill_reducing_order(matrix, 2 * costs.approximate_factor_seconds(W, columns))
    if ordering and (factor := accurate_factor(matrix, ordering)):
        part = _reached_part(factor, np.diff(border_weights.indptr) > 0)
        places = np.zeros(n, int)
        places[part.order] = np.arange(len(part.order))

        def substitute(panel: Array) -> Array:
            part.substitute(panel)
            return panel

        return substitute, places, len(part.order)
    solver = Solver(W, shift, columns, "approximate-cholesky", signed_degrees=True)
    return lambda panel: solver.solve(panel, 1e-12).values, np.arange(n), n


def _reached_part(factor: Triangular, sources: Array) -> Triangular:
    """Return the columns of the factor that a solve touches, if its right-hand side is zero outside the sources."""
    reached = sources[factor.order].astype(np.uint8)
    run(_kron.mark_reach, factor.starts, factor.rows, reached)
    reached, counts = reached.view(bool), np.diff(factor.starts)
    entries, places = np.repeat(reached, counts), (np.cumsum(reached) - 1).astype(np.uint32)
    starts = np.cumulative_sum(counts[reached], include_initial=True)
    rows, values = places[factor.rows[: len(entries)][entries]], factor.values[: len(entries)][entries]
    return Triangular(starts, rows, values, factor.pivots[reached], factor.order[reached])
