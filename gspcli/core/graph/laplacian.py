"""The combinatorial, normalized and random-walk Laplacians, and the matrices derived from them.

There are two conventions for negative weights. By default the degrees are Σ|w|, which gives the signed Laplacian: a
negative edge contributes |w|·(xu + xv)² to the energy. With `signed_degrees` the degrees are Σw and every edge
contributes w·(xu − xv)². That requires weights for which D − W is positive semidefinite, as cotangent weights are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph._laplacian import subtract_from_diagonal
from gspcli.core.linalg.costs import COMPILE_ENTRIES
from gspcli.errors import InputError, UsageError, option, suggest
from gspcli.model.arrays import Array, index_type, is_complex, slices
from gspcli.model.sparse import diagonal, row_indices, scale, with_entries
from gspcli.runtime.jit.calls import run
from gspcli.runtime.threads import parallel_map

KINDS = ("combinatorial", "normalized", "random-walk")


@dataclass(frozen=True)
class Edges:
    """Each adjacent pair of nodes once, ordered by (source, target) with source ≤ target."""

    source: Array
    target: Array
    weight: Array
    signed_degrees: bool = False
    """A negative edge measures xu − xv like any other edge, instead of xu + xv."""

    @classmethod
    def of(cls, adjacency: csr_array, signed_degrees: bool = False) -> "Edges":
        """Return the edges of `adjacency`. A positive self-loop is omitted; a negative one is half an edge."""
        rows = row_indices(adjacency)
        is_loop = rows == adjacency.indices
        upper = np.flatnonzero((rows < adjacency.indices) | (is_loop & (adjacency.data.real < 0)))
        weight = adjacency.data[upper]
        weight[is_loop[upper]] /= 2
        return cls(rows[upper], adjacency.indices[upper], weight, signed_degrees)

    def differences(self, n: int) -> csr_array:
        """Return the m×n matrix that maps x to xu − (w/|w|)·xv on each edge, or with `signed_degrees` to xu − xv."""
        edge_count = len(self.weight)
        ones = np.ones(edge_count)
        signs = ones if self.signed_degrees else np.sign(self.weight)
        entries = np.column_stack([ones, -signs]).ravel()
        columns = np.column_stack([self.source, self.target]).ravel()
        indptr = np.arange(0, 2 * edge_count + 1, 2, dtype=index_type(2 * edge_count))
        return csr_array((entries, columns, indptr), shape=(edge_count, n))

    def get_energy_weights(self, rows: slice = slice(None)) -> Array:
        """Return the coefficients of the squared differences in xᵀLx, for the edges in `rows`."""
        return self.weight[rows] if self.signed_degrees else abs(self.weight[rows])


@dataclass(frozen=True)
class Laplacian:
    """The combinatorial, normalized or random-walk Laplacian of a symmetric weight matrix.

    The matrix may also be complex and Hermitian, with phases instead of signs. Every transpose is then conjugated.
    """

    kind: str
    adjacency: csr_array
    degrees: Array
    """The degrees in the full graph, even if `adjacency` is a subgraph."""
    signed_degrees: bool = False
    """Some weights are negative and the degrees are Σw. L is positive semidefinite but not diagonally dominant."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise UsageError(f"{self.kind!r} is not a kind of Laplacian. {suggest(str(self.kind), KINDS)}")

    @classmethod
    def from_adjacency(cls, kind: str, adjacency: csr_array, signed_degrees: bool = False) -> "Laplacian":
        """Build the Laplacian of a full graph.

        Parameters
        ----------
        kind
            One of `KINDS`.
        adjacency
            The symmetric weight matrix W.
        signed_degrees
            Whether the degrees are Σw instead of Σ|w|. It has no effect if no weight is negative.
        """
        signed_degrees = signed_degrees and is_signed(adjacency)
        return cls(kind, adjacency, degrees(adjacency, signed_degrees), signed_degrees)

    @property
    def node_count(self) -> int:
        """The number of rows."""
        return len(self.degrees)

    @property
    def is_symmetric(self) -> bool:
        """Whether L equals its transpose. If not, it is similar to its symmetric form."""
        return self.kind != "random-walk"

    @property
    def is_signed(self) -> bool:
        """Whether L is a signed or magnetic Laplacian, whose null vectors may change sign or be absent."""
        return not self.signed_degrees and is_signed(self.adjacency)

    @property
    def edges(self) -> Edges:
        """The edges, under this Laplacian's convention for negative weights."""
        return Edges.of(self.adjacency, self.signed_degrees)

    @property
    def averaging_weights(self) -> csr_array:
        """W for heuristics that average over neighbours: with `signed_degrees`, only its positive entries."""
        return drop_negative_weights(self.adjacency) if self.signed_degrees else self.adjacency

    @cached_property
    def imbalance(self) -> float:
        """The factor by which mapping from the symmetric form can magnify the error at one node: √(max d / min d).

        It is capped by the same ratio of the weights, since hubs in an evenly weighted graph magnify little.
        """
        if self.is_symmetric or not self.adjacency.nnz:
            return 1.0
        return min(_compute_root_ratio(abs(self.adjacency.data)), _compute_root_ratio(self.degrees))

    @property
    def is_graded(self) -> bool:
        """Whether some degrees are so low that the D-weighted norm does not bound the error at those nodes."""
        return self.imbalance > 1e3

    @cached_property
    def root_degrees(self) -> Array:
        """D^½ as a column, in which an isolated node counts as 1."""
        return np.sqrt(np.where(self.degrees > 0, self.degrees, 1))[:, None]

    @cached_property
    def symmetric(self) -> csr_array:
        """L itself, or for random-walk the normalized Laplacian, which is similar to it."""
        if self.kind == "combinatorial":
            return _subtract_adjacency(self.degrees, self.adjacency, np.empty(0))
        return _subtract_adjacency(np.sign(self.degrees), self.adjacency, 1 / self.root_degrees[:, 0])

    @cached_property
    def matrix(self) -> csr_array:
        """L."""
        if self.is_symmetric:
            return self.symmetric
        return diagonal(np.sign(self.degrees)) - self.transition

    @property
    def transition(self) -> csr_array:
        """D⁻¹W."""
        W = self.adjacency
        return with_entries(W, W.data / np.repeat(self.degrees, np.diff(W.indptr)))

    @property
    def gcn(self) -> csr_array:
        """D̃^-½(W + I)D̃^-½ (Kipf and Welling, 2017)."""
        inverse = 1 / np.sqrt(self.degrees + 1)
        return scale(self.adjacency + diagonal(np.ones(len(inverse))), inverse, inverse)

    @property
    def incidence(self) -> csr_array:
        """K, n×m, with KKᵀ = L; for random-walk, KKᵀ = D − W."""
        K = self.gradient(self.edges).conj(copy=False).T.tocsr()
        K.sum_duplicates()
        return K

    def gradient(self, edges: Edges) -> csr_array:
        """Return Kᵀ, where `edges` are the graph's edges."""
        self.require_incidence()
        return scale(edges.differences(self.node_count), np.sqrt(abs(edges.weight)), self._node_scales)

    def require_incidence(self) -> None:
        """Raise `InputError` if no real incidence matrix K satisfies KKᵀ = L."""
        if self.signed_degrees:
            reject_signed_degrees(self.adjacency, "the incidence matrix has the entries ±√w")

    def compute_row_sums(self) -> Array:
        """Return the conjugated row sums of KKᵀ. Summing edge differences keeps exact zeros exact."""
        edges = self.edges
        differences = scale(edges.differences(self.node_count), np.ones(len(edges.weight)), self._node_scales)
        edge_terms = edges.get_energy_weights() * (differences @ np.ones(self.node_count))
        return differences.T @ edge_terms.conj()

    @property
    def null_direction(self) -> Array:
        """A positive vector in the null space of the symmetric form, unless `is_signed`."""
        return np.ones(len(self.degrees)) if self.kind == "combinatorial" else self.root_degrees[:, 0]

    def to_symmetric(self, signals: Array) -> Array:
        """Return `signals` in the coordinates of the symmetric form."""
        return signals * self.root_degrees if self.kind == "random-walk" else signals

    def from_symmetric(self, signals: Array) -> Array:
        """Invert `to_symmetric`."""
        return signals / self.root_degrees if self.kind == "random-walk" else signals

    @property
    def _node_scales(self) -> Array:
        return 1 / self.root_degrees[:, 0] if self.kind == "normalized" else np.ones(self.node_count)


def _compute_root_ratio(magnitudes: Array) -> float:
    """Return the square root of the largest magnitude divided by that of the smallest positive one."""
    return float(np.sqrt(magnitudes.max()) / np.sqrt(magnitudes.min(where=magnitudes > 0, initial=np.inf)))


def _subtract_adjacency(values: Array, W: csr_array, scales: Array) -> csr_array:
    """Return diag(values) − diag(scales)·W·diag(scales), or diag(values) − W if `scales` is empty."""
    n = len(values)
    if W.nnz > COMPILE_ENTRIES and W.dtype == float and ((has_edges := np.diff(W.indptr) > 0) == (values != 0)).all():
        indptr = W.indptr + np.cumulative_sum(has_edges, dtype=index_type(W.nnz + n), include_initial=True)
        indices = np.empty(indptr[-1], indptr.dtype)
        data = np.empty(indptr[-1])
        irregular = np.zeros(1, np.uint8)
        arrays = W.indptr, W.indices, W.data, values, scales, indptr, indices, data, irregular
        parallel_map(lambda rows: run(subtract_from_diagonal, *arrays, rows.start, rows.stop), slices(n, 2**15))
        if not irregular[0]:
            return csr_array((data, indices, indptr), shape=W.shape)
    return diagonal(values) - (scale(W, scales, scales) if len(scales) else W)


def is_signed(adjacency: csr_array) -> bool:
    """Return whether any weight is negative or complex."""
    return is_complex(adjacency) or bool(adjacency.data.min(initial=0) < 0)


def degrees(adjacency: csr_array, signed_degrees: bool = False) -> Array:
    """Return Σ|w| for each row of `adjacency`, or Σw if `signed_degrees` is true."""
    weights = abs(adjacency.data) if not signed_degrees and is_signed(adjacency) else adjacency.data
    offsets = adjacency.indptr[:-1]
    has_edges = offsets < adjacency.indptr[1:]
    sums = np.zeros(adjacency.shape[0])
    sums[has_edges] = np.add.reduceat(weights, offsets[has_edges])
    return sums


def drop_negative_weights(adjacency: csr_array) -> csr_array:
    """Return a copy of `adjacency` without its negative entries."""
    positive = adjacency.copy()
    positive.data[positive.data < 0] = 0
    positive.eliminate_zeros()
    return positive


def reject_signed_degrees(adjacency: csr_array, reason: str) -> None:
    """Raise `InputError` if `adjacency`, a matrix of cotangent weights, has negative entries.

    Parameters
    ----------
    adjacency
        A weight matrix whose degrees are Σw.
    reason
        A clause that says why the operation needs non-negative weights.
    """
    if negative_count := np.count_nonzero(adjacency.data < 0) // 2:
        raise InputError(
            f"{reason}, but the cotangent weight is negative on {negative_count:,} of the {adjacency.nnz // 2:,} "
            f"edges. Read the mesh with {option('negative', 'drop')}, which changes the Laplacian, "
            f"or without {option('weight', 'cotangent')}."
        )
