"""The product with diag(s) + L as a sum of differences along edges, and the renumbering of sparse rows."""

from collections.abc import Callable

import numpy as np

from gspcli.model.arrays import Array
from gspcli.runtime.jit.primitives import fetch, fma, load, prefetch, splat, store

_AHEAD = 64  # entries to look ahead, to hide the latency of memory


def multiply(lanes: int) -> Callable[..., None]:
    """Return the loop that sets a range of rows of `image` to A·panel, and `dots[0]` to panel·image on them."""

    def product(
        indptr: Array,
        indices: Array,
        data: Array,
        shift: Array,
        signed_degrees: int,
        panel: Array,
        image: Array,
        dots: Array,
        start: int,
        stop: int,
    ) -> None:
        energy = zero = splat(0.0, lanes)
        last = np.uint64(len(indices) - 1)
        for row in range(np.uint64(start), np.uint64(stop)):
            here = load(panel, row, zero)
            total = fma(splat(shift[row], lanes), here, zero)
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
                if lanes > 2:
                    prefetch(panel, indices[min(entry + np.uint64(_AHEAD), last)], zero)
                weight = data[entry] if signed_degrees else abs(data[entry])
                sign = splat(-1.0 if signed_degrees else np.copysign(1.0, -data[entry]), lanes)
                total = fma(splat(weight, lanes), fma(sign, load(panel, indices[entry], zero), here), total)
            store(image, row, total)
            energy = fma(total, here, energy)
        store(dots, 0, energy)

    return product


def copy_rows(
    starts: Array,
    indices: Array,
    data: Array,
    order: Array,
    rank: Array,
    new_starts: Array,
    new_indices: Array,
    new_data: Array,
) -> None:
    """Copy the rows in `order`, with each index replaced by its `rank`."""
    filled = 0
    for row in range(len(order)):
        if row + 16 < len(order):
            fetch(starts, order[row + 16])
            fetch(indices, starts[order[row + 8]])
            fetch(data, starts[order[row + 8]])
        for entry in range(np.uint64(starts[order[row]]), np.uint64(starts[order[row] + 1])):
            new_indices[filled], new_data[filled] = rank[indices[entry]], data[entry]
            filled += 1
        new_starts[row + 1] = filled
