"""What every method of filtering is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gspcli.core.filters.kernels import Kernel
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.errors import InputError
from gspcli.model.arrays import Array, Panels, is_complex, number_type, whole
from gspcli.runtime.progress import note

Blocks = Iterator[tuple[int, Array]]
"""Blocks of columns of a result, each after the index of its first column."""

Run = Callable[[Array, bool, bool], Blocks]
"""Takes signals, `transposed` and `paired`, and yields gj(L) or gj(L)ᵀ times the signals, kernel by kernel.

If `paired`, each kernel is applied only to its own equal share of the columns.
"""

ROUNDING = 2e-16
"""The relative error that one operation in double precision is taken to add."""

HUB_RATIO = 30
"""A spectrum counts as stretched if its top is this many times the mean degree, or the frequencies that matter."""

_FLAT = 1e-6  # gains that differ by less than this share of the peak count as alike


@dataclass(frozen=True)
class Accuracy:
    """What the user asks of a filter. None leaves it to the kernel, or to the cost."""

    tol: float | None = None
    method: str | None = None
    order: int | None = None
    dtype: str = "float64"

    @property
    def needs_series(self) -> bool:
        """Whether only a Chebyshev series will do."""
        return self.method == "chebyshev" or self.order is not None


@dataclass(frozen=True)
class Filter:
    """The linear operator g(L), or a bank of f of them, ready to be applied any number of times.

    Signals are n × d. A bank gives n × f·d, kernel by kernel.
    """

    method: str
    order: int | None
    error: float
    """A bound on ‖y − g(L)x‖/(max|g|·‖x‖)."""
    run: Run
    kernels: int
    dtype: np.dtype[Any]
    transposed: bool = False
    """Whether the operator is a function of Lᵀ, as PageRank is."""

    def apply(self, signals: Array) -> Array:
        """Return g(L)x."""
        return whole(self.panels(signals))

    def adjoint(self, signals: Array) -> Array:
        """Return g(L)ᵀx, conjugated if L is complex. A bank takes f·d columns and returns d, Σ gj(L)ᵀxj."""
        return self._summed(signals, not self.transposed)

    def combine(self, signals: Array) -> Array:
        """Return Σ gj(L)xj, the synthesis from a bank's f·d columns. If L is symmetric, it is the adjoint."""
        return self._summed(signals, self.transposed)

    def panels(self, signals: Array, complement: bool = False) -> Panels:
        """Return g(L)x, or its complement x − g(L)x, to be computed a few columns at a time."""

        def blocks() -> Blocks:
            for start, block in self._blocks(signals, self.transposed, False):
                if complement:
                    block = signals.take(np.arange(start, start + block.shape[1]), 1, mode="wrap") - block
                yield start, self._finished(block)

        return Panels((len(signals), self.kernels * signals.shape[1]), number_type(self.dtype, signals), blocks)

    def _blocks(self, signals: Array, transposed: bool, paired: bool) -> Blocks:
        """Run the filter. A real one takes the two parts of a complex signal one after the other."""
        if is_complex(self) or not is_complex(signals):
            return self.run(signals, transposed, paired)
        real, imaginary = (list(self.run(part.copy(), transposed, paired)) for part in (signals.real, signals.imag))
        return ((start, first + 1j * second) for (start, first), (_, second) in zip(real, imaginary))

    def _summed(self, signals: Array, transposed: bool) -> Array:
        precision = np.result_type(self.dtype, signals.dtype)
        terms = whole(Panels(signals.shape, precision, lambda: self._blocks(signals, transposed, self.kernels > 1)))
        return self._finished(terms.reshape(len(signals), self.kernels, -1).sum(1) if self.kernels > 1 else terms)

    def _finished(self, block: Array) -> Array:
        with np.errstate(over="ignore"):
            block = block.astype(number_type(self.dtype, block), copy=False)
        parts = (block.real, block.imag) if is_complex(block) else (block,)
        if not np.isfinite([(part.min(initial=0), part.max(initial=0)) for part in parts]).all():
            raise InputError(f"the result overflows {self.dtype}. Scale the signal or the kernel down.")
        return block


@dataclass(frozen=True)
class Candidate:
    """A method that could do the job, with its forecast time. Building it gives None if it cannot after all."""

    seconds: float
    build: Callable[[], Filter | None]


@dataclass(frozen=True)
class Job:
    """A kernel of one Laplacian, to be applied `uses` times to `columns` signals."""

    cache: SpectrumCache
    kernel: Kernel
    accuracy: Accuracy
    columns: int
    uses: int = 1

    @property
    def laplacian(self) -> Laplacian:
        """L."""
        return self.cache.laplacian

    @property
    def tol(self) -> float:
        """The largest error, as a share of max|g|·‖x‖."""
        return self.accuracy.tol or max(self.kernel.tol, 1e-4 if self.accuracy.dtype == "float32" else 0)

    @property
    def has_hubs(self) -> bool:
        """Whether a few nodes of high degree stretch the spectrum far past its bulk."""
        laplacian = self.laplacian
        return laplacian.kind == "combinatorial" and bool(self.cache.bound >= HUB_RATIO * laplacian.degrees.mean())

    @cached_property
    def peaks(self) -> Array:
        """max|g| for each kernel up to λmax. The bound may lie well past it, where g may be far larger."""
        assert self.kernel.response is not None
        if not np.isfinite(self.kernel.response(np.zeros(1))).all() and not self.laplacian.is_signed:
            raise InputError(f"{self.kernel.names[0]} is not finite at the eigenvalue 0.")
        cache = self.cache
        peaks = self.compute_peaks(0, cache.lmax_floor)
        if cache.known_lmax is None and (self.compute_peaks(0, cache.bound) > 4 * peaks).any():
            peaks = self.compute_peaks(0, cache.lmax() / 1.001)
        return np.where(peaks > 0, peaks, 1)

    def compute_peaks(self, low: float, high: float) -> Array:
        """Return the largest finite |g| of each kernel at the frequency 0 and on [low, high]."""
        assert self.kernel.response is not None
        grid = high * np.r_[np.linspace(0, 1, 1025), np.geomspace(1e-12, 1, 256)]
        gains = abs(self.kernel.response(np.r_[0, np.clip(np.r_[grid, self.kernel.landmarks], low, high)]))
        return np.where(np.isfinite(gains), gains, 0).max(1)

    def filter(self, method: str, order: int | None, error: float, run: Run) -> Filter:
        """Return the filter that a method has built. Its error is at least the rounding of the result."""
        dtype = number_type(self.accuracy.dtype, self.laplacian.adjacency)
        return Filter(method, order, max(error, float(np.finfo(dtype).eps) / 2), run, len(self.kernel.names), dtype)

    def note_if_flat(self, gains: Array, peak: float) -> None:
        """Tell the user if these gains, at nonzero frequencies, are all alike."""
        kernel = self.kernel
        counts_modes = kernel.ideal is not None and kernel.ideal.high is None
        if gains.shape[1] > 1 and not counts_modes and np.ptp(gains, axis=1).max() <= _FLAT * peak:
            note(f"{kernel.names[0]} is flat at every nonzero frequency: is its scale right for these weights?")


def with_exact_offsets(job: Job, gains_at_zero: Array, run: Run) -> Run:
    """Return `run` with the signals' offsets taken out before it, and put back after it times g(0)."""

    def around(signals: Array, transposed: bool, paired: bool) -> Blocks:
        offsets = job.cache.null_space.offsets(signals, transposed)
        if offsets is None:
            yield from run(signals, transposed, paired)
            return
        d = signals.shape[1]
        gains = np.repeat(gains_at_zero, d // len(gains_at_zero) if paired else d)
        for start, block in run(offsets.removed_from(signals), transposed, paired):
            columns = np.arange(start, start + block.shape[1])
            block = block.astype(offsets.values.dtype, copy=False)
            block[offsets.rows] += gains[columns] * offsets.values[:, columns % d]
            yield start, block

    return around
