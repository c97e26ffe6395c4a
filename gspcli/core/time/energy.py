"""What the edges in time add to the energy of signals, and the joint energy by band."""

import numpy as np

from gspcli.core.linalg import costs
from gspcli.core.linalg.recurrence import chebyshev_moments
from gspcli.core.spectral.band_energy import BandEnergy, estimate_band_energy
from gspcli.core.spectral.bands import Bands, MomentSource
from gspcli.core.spectral.component_split import EXACT_SECONDS
from gspcli.core.spectral.moments import Moments
from gspcli.core.time.filters import JointSpectrum
from gspcli.core.time.timeline import Timeline
from gspcli.model.arrays import Array, slices
from gspcli.runtime.progress import progress

_BLOCK_ENTRIES = 2**18


def compute_time_terms(timeline: Timeline, weight: float, signals: Array, power: int, is_halved: bool = True) -> Array:
    """Return weight·w·|x(t+1) − x(t)|^power at each node and step, where w is the timeline's weight of that step.

    Parameters
    ----------
    timeline : Timeline
    weight : float
        The time weight B.
    signals : ndarray of shape (n, d)
    power : int
        2 for the Dirichlet energy, and 1 for the total variation.
    is_halved : bool
        If True, half of each term goes to either step; otherwise all of it goes to the earlier step.
    """
    step_weights = weight * timeline.links / (2 if is_halved else 1)

    def compute_terms(series: Array) -> Array:
        terms = np.diff(series)
        np.abs(terms, out=terms)
        terms **= power
        terms *= step_weights
        series[:, :-1] = terms
        series[:, -1] = 0
        if is_halved:
            series[:, 1:] += terms
        return series

    return timeline.join(map(compute_terms, timeline.split(signals)))


def compute_joint_band_energy(joint: JointSpectrum, signals: Array, band_count: int) -> BandEnergy:
    """Compute each feature's energy in equal bands of joint frequency: exactly if both bases are quick to compute.

    Parameters
    ----------
    joint : JointSpectrum
    signals : ndarray of shape (n, d)
        The columns are those of `joint.timeline`.
    band_count : int
    """
    all_series = joint.timeline.split(signals)
    if joint.timeline.has_modes and joint.graph.basis_seconds < EXACT_SECONDS:
        bands = Bands.divide(float(joint.frequencies(slice(-1, None)).max()), band_count, is_lmax_exact=True)
        energies = np.column_stack([_sum_by_band(joint, series, bands) for series in all_series])
        return BandEnergy(bands.edges, energies, "exact")
    bands = Bands.divide(joint.lmax(), band_count, is_lmax_exact=False)
    null_energies, columns = zip(*(_split_null_part(joint, series) for series in all_series))

    def compute_moments(step_count: int) -> Moments:
        operator = joint.operator(symmetric=True)
        with progress("moments", step_count * len(columns)) as advance:
            values = [chebyshev_moments(operator, joint.bound, column, step_count, advance) for column in columns]
        return Moments(np.hstack(values), joint.bound)

    step_seconds = 2 * costs.step_seconds(joint.laplacian.symmetric, signals.shape[1])
    energies = estimate_band_energy(bands, MomentSource(compute_moments, joint.bound, len(columns[0]), step_seconds))
    energies[0] += null_energies
    return BandEnergy(bands.edges, energies, "moments")


def _sum_by_band(joint: JointSpectrum, series: Array, bands: Bands) -> Array:
    coefficients = joint.analyse(series)
    blocks = slices(len(series), 1 + _BLOCK_ENTRIES // series.shape[1])
    sums = [bands.sum_by_band(joint.frequencies(rows).ravel(), coefficients[rows].ravel() ** 2) for rows in blocks]
    return np.sum(sums, axis=0)


def _split_null_part(joint: JointSpectrum, series: Array) -> tuple[float, Array]:
    """Return the energy of a series at frequency 0, and the rest as one column. The series is overwritten."""
    null_part = joint.graph.null_space.project(series.mean(1, keepdims=True))
    null_energy = series.shape[1] * float((joint.laplacian.to_symmetric(null_part) ** 2).sum())
    series -= null_part
    return null_energy, joint.laplacian.to_symmetric(series).reshape(-1, 1)
