"""The order in which to eliminate the nodes of a sparse matrix, and with it what the factor will cost."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.linalg import costs
from gspcli.core.linalg._minimum_degree import COLUMNS, HASHES, minimum_degree
from gspcli.core.linalg.operator import aligned_zeros
from gspcli.model.arrays import Array, index_type
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run

_STEPS_PER_ENTRY = 5  # a mesh or a road map takes under 3
_STEPS_PER_SECOND = 3e6  # beyond those, the search may take a few percent of the time that the factor is allowed


@dataclass(frozen=True)
class Ordering:
    """The nodes in a fill-reducing order, the time that their factor will take, and its number of entries."""

    nodes: Array
    seconds: float
    entries: float


def fill_reducing_order(matrix: csr_array, seconds: float = np.inf) -> Ordering | None:
    """Return an order for a symmetric pattern with its diagonal; None if the factor would take longer, or not fit.

    Hubs go last, since the search would take time in the square of their degree.
    """
    n, nnz = matrix.shape[0], matrix.nnz
    kind, nodes, totals = index_type(2 * nnz + n), np.empty(n, np.int32), np.zeros(3)
    limits = np.array([_STEPS_PER_ENTRY * nnz + _STEPS_PER_SECOND * seconds, seconds / costs.FLOP_SECONDS])
    scratch = aligned_zeros((n, COLUMNS), kind), np.empty(2 * nnz + n, kind), np.full((2, n + HASHES), -1, kind)
    run(minimum_degree, matrix.indptr, matrix.indices.astype(kind), *scratch, nodes, 10 * n**0.5, limits, totals)
    steps, flops, entries = totals
    if steps == np.inf or flops > limits[1] or (seconds < np.inf and not memory.fits(24 * entries)):
        return None
    return Ordering(nodes, costs.factor_seconds(n, flops), entries)
