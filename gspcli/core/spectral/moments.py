"""Chebyshev moments of the spectral measure of signals, which need no eigenvectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.linalg.operator import Operator
from gspcli.core.linalg.recurrence import chebyshev_moments
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.model.arrays import Array, is_complex
from gspcli.runtime.progress import progress

_PROBES_PER_BLOCK = 16
_FLOAT32_MIN_NODES = 20_000


@dataclass(frozen=True)
class Moments:
    """xᵀTk(Ã)x, where Ã is a Hermitian matrix with [0, bound] mapped to [−1, 1]."""

    values: Array
    """A row for each k, and a column for each signal x."""
    bound: float
    dtype: str = "float64"
    """The precision of the recurrence that computed them."""

    @classmethod
    def of_blocks(
        cls,
        matrix: csr_array,
        bound: float,
        blocks: Iterable[Array],
        column_count: int,
        step_count: int,
        dtype: str = "float64",
    ) -> "Moments":
        """Return 2·step_count + 1 moments of signals that come in blocks, with `column_count` columns in all."""
        operator = Operator.prepare(matrix, step_count, column_count)
        with progress("moments", step_count * column_count) as advance:
            values = [chebyshev_moments(operator, bound, block, step_count, advance, dtype) for block in blocks]
        return cls(np.hstack(values), bound, dtype)

    @classmethod
    def of_signals(cls, cache: SpectrumCache, signals: Array, step_count: int) -> "Moments":
        """Return the moments of signals on the nodes."""
        laplacian = cache.laplacian
        if is_complex(signals) and not is_complex(laplacian.adjacency):
            real, imaginary = (cls.of_signals(cache, part, step_count).values for part in (signals.real, signals.imag))
            return cls(real + imaginary, cache.bound)
        blocks = [laplacian.to_symmetric(signals)]
        return cls.of_blocks(laplacian.symmetric, cache.bound, blocks, signals.shape[1], step_count)

    @classmethod
    def of_probes(cls, matrix: csr_array, bound: float, probe_count: int, step_count: int, seed: int = 0) -> "Moments":
        """Return the moments of random vectors, whose mean is the trace.

        A large graph uses single precision, whose rounding error is far below the scatter among the probes.
        """
        node_count = matrix.shape[0]
        dtype = "float32" if node_count >= _FLOAT32_MIN_NODES and 1e-12 < bound < 1e12 else "float64"
        return cls.of_blocks(matrix, bound, draw_probes(node_count, probe_count, seed), probe_count, step_count, dtype)

    def compute_smoothed_cdf(self, frequencies: Array) -> Array:
        """Return each signal's energy below each frequency, smoothed by Jackson's kernel, and so monotonic.

        This is the kernel polynomial method (Weiße, Wellein, Alvermann and Fehske, 2006).
        """
        count = len(self.values)
        k = np.arange(1, count)
        unit = np.pi / (count + 1)
        damping = ((count - k + 1) * np.cos(k * unit) + np.sin(k * unit) / np.tan(unit)) / (count + 1)
        angles = np.arccos(np.clip(2 * frequencies / self.bound - 1, -1, 1))
        series = -2 * np.sin(np.outer(angles, k)) * damping / (np.pi * k)
        return np.outer(1 - angles / np.pi, self.values[0]) + series @ self.values[1:]


def draw_probes(node_count: int, probe_count: int, seed: int) -> Iterator[Array]:
    """Yield blocks of random ±1 vectors (Hutchinson, 1990)."""
    rng = np.random.default_rng(seed)
    for start in range(0, probe_count, _PROBES_PER_BLOCK):
        yield rng.integers(0, 2, (node_count, min(_PROBES_PER_BLOCK, probe_count - start)), np.int8) * 2.0 - 1
