"""A sparse matrix, real or complex, made ready for many products: SciPy for small jobs, compiled for large."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from gspcli.core.linalg import _step
from gspcli.core.linalg.costs import COMPILE_ENTRIES
from gspcli.model.arrays import Array, as_real, column_dots, is_complex, number_type, slices
from gspcli.model.sparse import bare_pattern, with_entries
from gspcli.runtime.jit.calls import run
from gspcli.runtime.threads import parallel_map, thread_count

_COMPILE_WORK = 4e7  # multiply-adds that take SciPy a little longer than machine code takes to load
_PANEL_BYTES = 128
_THREAD_WORK = 6_000_000  # bytes touched in a step; below this, waking a thread costs more than it saves

LANES = 8
"""The most columns of double precision that a compiled solve takes at once."""

Factors = tuple[float, float, float]
"""The a, b and c of one step of a three-term recurrence."""


@dataclass(frozen=True)
class Operator:
    """A matrix A, whose rows may be renumbered."""

    matrix: csr_array
    compiled: bool = False
    order: Array | None = None
    """The node in each row."""
    rank: Array | None = None
    """The row of each node."""

    @classmethod
    def prepare(cls, matrix: csr_array, steps: float, columns: int) -> "Operator":
        """Return the operator that is quickest for this many products with this many columns."""
        n, columns = matrix.shape[0], columns * (4 if is_complex(matrix) else 1)
        if steps * (columns + 1.5) * (matrix.nnz + 5 * n) < _COMPILE_WORK and matrix.nnz < COMPILE_ENTRIES:
            return cls(matrix)
        if steps * (columns + 2) < 24 or matrix.nnz > n * n / 8:  # too few steps, or no order is better
            return cls(matrix, compiled=True)
        return cls.breadth_first(matrix)

    @classmethod
    def breadth_first(cls, matrix: csr_array) -> "Operator":
        """Return the compiled operator with its rows renumbered, so that neighbours lie close together."""
        n = matrix.shape[0]
        order, rank = np.empty(n, np.int32), np.full(n, -1, np.int32)
        indptr, indices, data = np.zeros_like(matrix.indptr), np.empty_like(matrix.indices), np.empty_like(matrix.data)
        run(_step.breadth_first, *bare_pattern(matrix), matrix.data, order, rank, indptr, indices, data)
        return cls(csr_array((data, indices, indptr), shape=(n, n)), True, order, rank)

    def renumbered(self) -> "Operator":
        """Return the operator for signals that are already in its own order."""
        return replace(self, order=None, rank=None)

    def panels(self, columns: int, dtype: DTypeLike) -> list[list[slice]]:
        """Split columns into the panels that go through the recurrence, in groups to run side by side."""
        width, together = _PANEL_BYTES // number_type(dtype, self.matrix).itemsize, 1
        if not self.compiled:
            width = max(16, 2**16 // self.matrix.shape[0])
        if not self._splits_rows(_PANEL_BYTES):
            together = thread_count()
        elif self.compiled and thread_count() > 1 and self._has_large_bandwidth():
            width, together = width // 2, 2
        panels = slices(columns, width)
        return [panels[group] for group in slices(len(panels), together)]

    def gather(self, signals: Array, dtype: DTypeLike) -> Array:
        """Return a fresh panel that holds these columns, padded to a power of two if compiled.

        `dtype` gives the precision. The panel is complex if the matrix is.
        """
        n, width = signals.shape
        panel = aligned_zeros((n, padded_width(width) if self.compiled else width), number_type(dtype, self.matrix))
        _copy_rows(signals, self.order, panel[:, :width])
        return panel

    def scatter(self, panel: Array, width: int) -> Array:
        """Return the first columns of a panel, in the order of the nodes."""
        if self.rank is None:
            return panel[:, :width]
        signals = np.empty((len(panel), width), panel.dtype)
        _copy_rows(panel[:, :width], self.rank, signals)
        return signals

    def step(self, factors: Factors, current: Array, previous: Array, sums: Array, weights: Array) -> Array:
        """Overwrite `previous` with new = a·A·current + b·current + c·previous.

        Also add weights[k]·(previous, current, new) to each sums[k], lane by lane. With no sums,
        return the inner products of new with itself and with current, as real parts; otherwise zeros.
        """
        matrix = self._single if current.real.dtype == np.float32 else self.matrix
        if not self.compiled:
            new = matrix @ current
            new *= factors[0]
            new += factors[1] * current
            new += factors[2] * previous
            for total, (first, second, third) in zip(sums, weights):
                total += first * previous + second * current + third * new
            previous[:] = new
            if len(sums):
                return np.zeros((2, new.shape[1]))
            return np.array([column_dots(new, new), column_dots(new, current)])
        loop, width = _step.fused_complex_step if is_complex(matrix) else _step.fused_step, current.shape[1]
        if is_complex(matrix):
            weights = weights.repeat(2, axis=2)
            current, previous, sums = as_real(current), as_real(previous), as_real(sums)
        scalars = np.array([*factors, 1], current.dtype)
        arrays = *bare_pattern(matrix), matrix.data, scalars, current, previous, sums, weights

        def on_rows(rows: tuple[int, int]) -> Array:
            dots = np.empty((2, current.shape[1]), current.dtype)
            run(loop, *arrays, dots, *rows, lanes=current.shape[1])
            return dots.reshape(2, width, -1).sum(2) if is_complex(matrix) else dots

        return np.add.reduce(
            parallel_map(on_rows, self._row_ranges if self._splits_rows(current[0].nbytes) else [(0, len(current))])
        )

    def _splits_rows(self, row_bytes: int) -> bool:
        """Return whether a step is long enough to share among threads."""
        return bool(self.matrix.nnz * (12 + row_bytes // 8) + 3 * row_bytes * self.matrix.shape[0] > _THREAD_WORK)

    def _has_large_bandwidth(self) -> bool:
        """Return whether edges join far-off rows. Threads that share a panel then keep taking each other's cache."""
        entries = np.arange(0, self.matrix.nnz, 1 + self.matrix.nnz // 200, dtype=self.matrix.indptr.dtype)
        spans = abs(self.matrix.indices[entries] - self.matrix.indptr.searchsorted(entries))
        return bool(spans.mean() > self.matrix.shape[0] / 10)

    @cached_property
    def _single(self) -> csr_array:
        return with_entries(self.matrix, self.matrix.data.astype(number_type(np.float32, self.matrix)))

    @cached_property
    def _row_ranges(self) -> list[tuple[int, int]]:
        """Ranges of equal work; on a large matrix, several for each thread, so that none waits long."""
        work = self.matrix.indptr + 4 * np.arange(len(self.matrix.indptr))
        parts = thread_count() * int(np.clip(work[-1] // 1_000_000, 1, 8))
        return list(pairwise(np.searchsorted(work, np.linspace(0, work[-1], parts + 1, dtype=int)).tolist()))


def padded_width(columns: int) -> int:
    """Return the next power of two, since compiled loops work on whole SIMD vectors."""
    return 1 << (columns - 1).bit_length()


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line, so that no row of a panel straddles more lines than it must."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _PANEL_BYTES, np.uint8)
    start = -raw.ctypes.data % _PANEL_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


def _copy_rows(source: Array, rows: Array | None, target: Array) -> None:
    """Set target to source[rows], in pieces that stay in the cache."""

    def copy(piece: slice) -> None:
        if rows is None:
            target[piece] = source[piece]
        else:  # `take` is faster, but would first copy all of a strided source
            target[piece] = source.take(rows[piece], 0) if source.flags.c_contiguous else source[rows[piece]]

    parallel_map(copy, slices(len(target), 2**14))
