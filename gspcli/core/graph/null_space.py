"""The null space of a Laplacian, and the part of a signal that lies in it.

Measurements often sit on a large constant, as pressures near 101325 do. A Laplacian sends that part to zero, so
it can be set aside and treated exactly, and the numerical work sees only what varies.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.components import Components, null_vectors
from gspcli.core.graph.laplacian import Laplacian
from gspcli.model.arrays import Array, slices
from gspcli.runtime.threads import parallel_map

_SAMPLES = 5  # nodes of each component at which an offset is looked for


@dataclass(frozen=True)
class Offsets:
    """A null vector for each signal, stored only on the rows where some are not zero."""

    rows: Array | slice
    values: Array
    """A column for each signal; one row stands for all if they are the same."""

    def removed_from(self, signals: Array) -> Array:
        """Return the signals without their offsets."""
        if isinstance(self.rows, slice):
            return signals - self.values
        rest = signals.astype(self.values.dtype)
        rest[self.rows] -= self.values
        return rest


@dataclass(frozen=True)
class NullSpace:
    """One vector on each component that is not frustrated by negative weights or by phases."""

    components: Components
    right: Array
    """All the vectors that L sends to zero, added up. It is zero on a component that has none."""
    left: Array
    """The same for Lᵀ. It differs from `right` only for the random-walk Laplacian."""

    @classmethod
    def of(cls, laplacian: Laplacian, components: Components) -> "NullSpace":
        """Return the null space of a Laplacian with these components."""
        signed = laplacian.is_signed
        signs = np.sign(null_vectors(laplacian, components)) if signed else np.ones(len(components.labels))
        if laplacian.kind == "combinatorial":
            return cls(components, signs, signs)
        left = signs * laplacian.null_direction
        if laplacian.kind == "normalized":
            return cls(components, left, left)
        return cls(components, signs, left * laplacian.null_direction)

    @property
    def dimension(self) -> int:
        """The multiplicity of the eigenvalue 0."""
        return int(np.count_nonzero(self.right[self.components.first_nodes]))

    def project(self, signals: Array) -> Array:
        """Return the part of each signal at frequency 0: for D − W, its mean on each component."""
        return self._coordinates(signals).take(self.components.labels, 0) * self.right[:, None]

    def remove_from(self, signals: Array) -> Array:
        """Return the signals less that part. They are overwritten, unless the part is complex and they are not."""
        coordinates, labels = self._coordinates(signals), self.components.labels
        signals = signals.astype(coordinates.dtype, copy=False)

        def subtract(rows: slice) -> None:
            signals[rows] -= coordinates.take(labels[rows], 0) * self.right[rows, None]

        parallel_map(subtract, slices(len(signals), 2**13))
        return signals

    def _coordinates(self, signals: Array) -> Array:
        """Return the multiple of each component's null vector that is in each signal."""
        labels, n = self.components.labels, len(signals)
        starts = np.arange(n + 1, dtype=labels.dtype)
        sums = csr_array((self.left.conj(), labels, starts), shape=(n, len(self.components.sizes))).T
        norms = (sums @ self.right).real
        return sums @ signals / np.where(norms > 0, norms, 1)[:, None]

    def offsets(self, signals: Array, transposed: bool = False) -> Offsets | None:
        """Return null vectors that hold most of each signal, on the components where one does.

        A few nodes of each component tell. Where they differ much there is no offset to lose digits to, and the
        signal is left alone: that costs nothing, and keeps the exact zeros around an impulse.
        """
        parts, direction = self.components, self.left if transposed else self.right
        samples = parts.nodes[parts.starts + np.outer(np.arange(_SAMPLES), parts.sizes) // _SAMPLES]
        with np.errstate(all="ignore"):  # a component without a null vector gives NaN, which compares as false
            ratios = signals[samples] / direction[samples, None]
            levels = np.where((abs(ratios - ratios[0]) < abs(ratios[0]) / 8).all(0), ratios[0], 0)
        if not levels.any():
            return None
        if len(levels) == 1:
            return Offsets(slice(None), levels if (direction == 1).all() else direction[:, None] * levels)
        rows = np.flatnonzero(np.count_nonzero(levels, axis=1)[parts.labels])
        return Offsets(rows, direction[rows, None] * levels[parts.labels[rows]])
