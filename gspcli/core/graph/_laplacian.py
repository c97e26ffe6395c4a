"""A Laplacian from its weights in one pass, where SciPy would make two matrices on the way."""

import numpy as np

from gspcli.model.arrays import Array
from gspcli.runtime.jit.primitives import fetch


def subtract_from_diagonal(
    indptr: Array,
    indices: Array,
    weights: Array,
    diagonal: Array,
    scales: Array,
    new_indptr: Array,
    new_indices: Array,
    new_data: Array,
    irregular: Array,
    start: int,
    stop: int,
) -> None:
    """Fill some rows of diag(diagonal) − diag(scales)·W·diag(scales); with no scales, of diag(diagonal) − W.

    Each row that has entries gains one. `irregular` is set if that is wrong, for a self-loop or an entry that vanishes.
    """
    last = len(indices) - 1
    for row in range(start, stop):
        own = place = np.uint64(new_indptr[row])
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[np.uint64(entry)], -weights[np.uint64(entry)]
            if len(scales):
                fetch(scales, indices[min(entry + 32, last)])
                value *= scales[row] * scales[np.uint64(column)]
            if column == row or value == 0:
                irregular[0] = True
            shift = np.uint64(column > row or own < place)  # the diagonal entry goes before the first later column
            new_indices[place + shift], new_data[place + shift] = column, value
            own, place = own + np.uint64(1) - shift, place + np.uint64(1)
        if indptr[row] < indptr[row + 1]:
            new_indices[own], new_data[own] = row, diagonal[row]
