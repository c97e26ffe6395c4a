"""Plans g(J) for the joint Laplacian J = L ⊗ I + B·I ⊗ Lt, whose frequencies are the sums λ + B·μ.

The modes of J are products of a mode of the graph and a mode of time. Where both bases are cheap the filter is exact,
and elsewhere it is a Chebyshev series in J. Each feature's series is filtered alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gspcli.core.filters.chebyshev import MAX_ORDER, Approximation, approximate
from gspcli.core.filters.eigenbasis import keeping_share
from gspcli.core.filters.interval import check_kernel_interval
from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import ROUNDING, Accuracy, Blocks, Filter, Job, Run
from gspcli.core.linalg import costs
from gspcli.core.linalg.recurrence import apply_panels
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.fourier import analyse, synthesise
from gspcli.core.time.joint import JointOperator
from gspcli.core.time.timeline import Timeline
from gspcli.errors import AccuracyError, InputError, UsageError, option
from gspcli.model.arrays import Array
from gspcli.runtime.progress import progress

_BLOCK_VALUES = 2**18  # gains that are evaluated at once

SeriesFilter = Callable[[Array, range], Iterator[Array]]
"""Takes a series, which it may overwrite, and yields it filtered by each of some kernels."""


@dataclass
class JointSpectrum(SpectrumCache):
    """The extent of the joint spectrum. The bases are those of its two factors."""

    graph: SpectrumCache = field(kw_only=True)
    timeline: Timeline = field(kw_only=True)
    weight: float = field(kw_only=True)

    @classmethod
    def over(cls, graph: SpectrumCache, timeline: Timeline, weight: float) -> "JointSpectrum":
        """Return the joint spectrum for the time weight B."""
        return cls(graph.laplacian, graph=graph, timeline=timeline, weight=weight)

    def lmax(self) -> float:
        self.known_lmax = self.graph.lmax() + self.weight * self.timeline.top_frequency
        return self.known_lmax

    @property
    def lmax_floor(self) -> float:
        return self.graph.lmax_floor + self.weight * self.timeline.top_frequency

    @cached_property
    def bound(self) -> float:
        return self.graph.bound + self.weight * self.timeline.top_frequency * (1 + 1e-12)

    @property
    def basis_seconds(self) -> float:
        """A rough time to get both bases, and to take all series into them and back."""
        (features, steps), n = self.timeline.columns.shape, len(self.laplacian.degrees)
        in_time = 500 * steps if self.timeline.is_even else steps**2 * (1 + 2000 / n / features)
        transforms = 2 * costs.transform_seconds(n * n * steps + n * in_time, features)
        return self.graph.basis_seconds + transforms + 0.05 if self.timeline.has_modes else np.inf

    def frequencies(self, modes: slice = slice(None)) -> Array:
        """Return λ + B·μ, with a row for each of these modes of the graph."""
        return self.graph.basis().eigenvalues[modes, None] + self.weight * self.timeline.frequencies

    def analyse(self, series: Array) -> Array:
        """Return the joint Fourier coefficients, laid out as the frequencies are."""
        return self.timeline.analyse(analyse(self.laplacian, self.graph.basis(), series))

    def operator(self, symmetric: bool = False) -> JointOperator:
        """Return J, or its symmetric form, for the recurrence."""
        matrix = self.laplacian.symmetric if symmetric else self.laplacian.matrix
        return JointOperator(matrix, compiled=True, links=self.weight * self.timeline.links)


def plan_jointly(joint: JointSpectrum, kernel: Kernel, accuracy: Accuracy) -> Filter:
    """Return the operator g(J), which takes n × d signals with the columns of the timeline."""
    if kernel.matrix != "laplacian":
        raise UsageError(f"{kernel.names[0]} is no function of the Laplacian, so it cannot take {option('time')}.")
    check_kernel_interval(joint, kernel)
    job = Job(joint, kernel, accuracy, joint.timeline.columns.size)
    series = None if accuracy.method == "exact" else _series(job)
    seconds = np.inf if accuracy.needs_series else joint.basis_seconds * (1 + len(kernel.names)) / 2
    if series and (accuracy.order is not None or _error(series) <= job.tol):
        degree = series.polynomials.degree
        if kernel.polynomials or degree * costs.step_seconds(joint.laplacian.matrix, job.columns) * 2 <= seconds:
            method = "polynomial" if series.polynomials is kernel.polynomials else "chebyshev"
            return job.filter(method, degree, _error(series), _run(joint, kernel, _by_recurrence(joint, series)))
    if accuracy.method != "exact" and seconds > costs.PATIENCE:
        kind = option("kind", "normalized")
        remedy = kind if joint.laplacian.is_graded else f"a smoother kernel, or a larger {option('tol')}"
        raise AccuracyError(
            f"over nodes and time, no Chebyshev series up to order {MAX_ORDER:,} keeps {kernel.names[0]} within "
            f"{job.tol:g}{'' if accuracy.needs_series else ', and the basis is too large'}. Use {remedy}."
        )
    gains, error = _gains(joint, kernel), _basis_error(joint, job)
    if error > job.tol:
        remedy = f"Use a larger {option('tol')}, or a smoother kernel."
        raise AccuracyError(f"rounding leaves {kernel.names[0]} an error of {error:.1e}. {remedy}")
    return job.filter("exact", None, error, _run(joint, kernel, _in_bases(joint, gains)))


def resolve_joint_energy_share(joint: JointSpectrum, kernel: Kernel, signals: Array) -> Kernel:
    """Return a kernel that keeps a share of these signals' energy as one that keeps a count of joint modes."""
    if not kernel.ideal or kernel.ideal.share is None:
        return kernel
    frequencies = joint.frequencies().ravel()
    order = frequencies.argsort(kind="stable")
    energies = np.sum([joint.analyse(series).ravel() ** 2 for series in joint.timeline.split(signals)], 0)[order]
    return keeping_share(kernel, frequencies[order], energies, energies.sum(), noun="joint modes")


def _series(job: Job) -> Approximation | None:
    """Return the kernel as a polynomial, unless it is ideal, too sharp, or would be wrong at nodes of tiny degree."""
    kernel, order, laplacian = job.kernel, job.accuracy.order, job.laplacian
    if kernel.polynomials and order is None:
        return Approximation(kernel.polynomials, 0.0, (kernel.polynomials.degree + 1) ** 1.5)
    if not kernel.response or (order is None and (kernel.ideal or laplacian.is_graded)):
        return None
    tol = 0.9 * job.tol / max(1.0, min(laplacian.imbalance / 10, job.tol / 1e-11))
    return approximate(kernel.response, job.cache.bound, job.peaks, tol, np.array(kernel.landmarks), order)


def _error(series: Approximation) -> float:
    return series.error + ROUNDING * series.sensitivity


def _by_recurrence(joint: JointSpectrum, approximation: Approximation) -> SeriesFilter:
    def apply(series: Array, kernels: range) -> Iterator[Array]:
        polynomials = approximation.polynomials
        polynomials = replace(polynomials, coefficients=polynomials.coefficients[list(kernels)])
        with progress("filtering", max(polynomials.degree, 1)) as advance:
            for _, block in apply_panels(joint.operator(), polynomials, series.reshape(-1, 1), float, advance):
                yield block.reshape(series.shape)

    return apply


def _gains(joint: JointSpectrum, kernel: Kernel) -> Callable[[int, slice], Array]:
    """Return the function that gives one kernel's gains, for some modes of the graph and all those of time."""
    if kernel.ideal:
        frequencies = joint.frequencies()
        order, kept = frequencies.argsort(None, kind="stable"), np.empty(frequencies.shape, bool)
        kept.flat[order] = kernel.ideal.gains(frequencies.flat[order])[0]
        return lambda _, modes: kept[modes]

    def gains(index: int, modes: slice) -> Array:
        assert kernel.response is not None
        frequencies = np.minimum(joint.frequencies(modes), joint.known_lmax or np.inf)
        values = kernel.response(frequencies.ravel())[index].reshape(frequencies.shape)
        if not np.isfinite(values).all():
            where = frequencies[~np.isfinite(values)][0]
            raise InputError(f"{kernel.names[index]} is not finite at the eigenvalue {where:.6g}.")
        return values

    return gains


def _basis_error(joint: JointSpectrum, job: Job) -> float:
    """Return the error that inexact eigenpairs leave: their residual times the steepest change of gain."""
    residual = max(joint.graph.basis().residual, ROUNDING)
    if job.kernel.ideal or not job.kernel.response:
        return residual
    frequencies = joint.graph.basis().eigenvalues, joint.weight * joint.timeline.frequencies
    grid = np.unique(np.r_[*frequencies, np.linspace(0, frequencies[0][-1] + frequencies[1][-1], 4097)])
    grid = grid[np.r_[True, np.diff(grid) > 1e-9 * grid[-1]]]
    slopes = abs(np.diff(job.kernel.response(grid))) / job.peaks[:, None] / np.diff(grid)
    return residual * (1 + grid[-1] * float(slopes.max(initial=0, where=np.isfinite(slopes))))


def _in_bases(joint: JointSpectrum, gains: Callable[[int, slice], Array]) -> SeriesFilter:
    def apply(series: Array, kernels: range) -> Iterator[Array]:
        coefficients, rows = joint.analyse(series), max(1, _BLOCK_VALUES // series.shape[1])
        for index in kernels:
            scaled = coefficients if index == kernels[-1] else coefficients.copy()
            for start in range(0, len(scaled), rows):
                scaled[start : start + rows] *= gains(index, slice(start, start + rows))
            yield synthesise(joint.laplacian, joint.graph.basis(), joint.timeline.synthesise(scaled))

    return apply


def _run(joint: JointSpectrum, kernel: Kernel, apply: SeriesFilter) -> Run:
    """Return the function that filters each feature's series, with its offset set aside and treated exactly."""
    timeline, count = joint.timeline, len(kernel.names)
    at_zero = kernel.response(np.zeros(1))[:, 0] if kernel.response else None

    def filtered(series: Array, kernels: range) -> Iterator[Array]:
        offsets = None if at_zero is None else joint.graph.null_space.offsets(series.mean(1, keepdims=True))
        if offsets:
            series[offsets.rows] -= offsets.values
        for index, result in zip(kernels, apply(series, kernels), strict=True):
            if offsets and at_zero is not None:
                result[offsets.rows] += at_zero[index] * offsets.values
            yield result

    def run(signals: Array, transposed: bool, paired: bool) -> Blocks:
        assert not transposed or joint.laplacian.is_symmetric
        shares = np.hsplit(signals, count) if paired else [signals]
        for index, share in enumerate(shares):
            kernels = range(index, index + 1) if paired else range(count)
            features = [filtered(series, kernels) for series in timeline.split(share)]
            for kernel_index in kernels:
                yield kernel_index * share.shape[1], timeline.join(map(next, features))

    return run
