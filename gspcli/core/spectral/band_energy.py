"""The energy of signals in equal bands of frequency."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gspcli.core.linalg import costs
from gspcli.core.spectral.bands import Bands, MomentSource
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.component_split import ComponentSplit
from gspcli.core.spectral.fourier import analyse, is_full_basis, squared_norms
from gspcli.core.spectral.moments import Moments
from gspcli.model.arrays import Array
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import note


@dataclass(frozen=True)
class BandEnergy:
    """The sum of the squared Fourier coefficients in each band."""

    edges: Array
    """The boundaries of the bands, from 0 to λmax."""
    energies: Array
    """A row for each band, and a column for each signal."""
    method: str
    """"exact", "moments" or "exact+moments"."""


def compute_band_energy(cache: SpectrumCache, signals: Array, band_count: int) -> BandEnergy:
    """Compute the energy of signals on the nodes by band: exactly on small components, by quadrature on large ones.

    Parameters
    ----------
    cache : SpectrumCache
        If it stores the full basis, the result is exact at any size.
    signals : ndarray of shape (n, d)
    band_count : int
    """
    laplacian = cache.laplacian
    if is_full_basis(cache.spectrum):
        basis = cache.basis()
        return sum_coefficient_energy(cache, basis, analyse(laplacian, basis, signals), band_count)
    split = ComponentSplit.of(cache)
    null_part = cache.null_space.project(signals)  # removed first, so that an offset costs the other bands no precision
    null_energy = squared_norms(laplacian, null_part)
    varying_part = np.subtract(signals, null_part, out=null_part)
    eigenvalues, mode_energies = split.compute_mode_energies(varying_part)
    bands = split.divide_spectrum(eigenvalues, band_count)
    energies = bands.sum_by_band(eigenvalues, mode_energies)
    energies[0] += null_energy
    if split.large_count:
        large = split.large_part
        large_signals = varying_part if large is cache else varying_part[split.large_nodes]
        step_seconds = costs.step_seconds(large.laplacian.symmetric, signals.shape[1])
        compute_moments = partial(Moments.of_signals, large, large_signals)
        energies += estimate_band_energy(
            bands, MomentSource(compute_moments, large.bound, len(large_signals), step_seconds)
        )
    return BandEnergy(bands.edges, energies, split.method)


def sum_coefficient_energy(cache: SpectrumCache, basis: Spectrum, coefficients: Array, band_count: int) -> BandEnergy:
    """Sum the squares of coefficients in a full or partial basis by band."""
    has_last_mode = basis.first + basis.size == cache.laplacian.node_count
    lmax = float(np.nanmax(basis.eigenvalues)) if has_last_mode else cache.lmax()
    bands = Bands.divide(lmax, band_count, is_lmax_exact=has_last_mode)
    return BandEnergy(bands.edges, bands.sum_by_band(basis.eigenvalues, abs(coefficients) ** 2), "exact")


def estimate_band_energy(bands: Bands, source: MomentSource) -> Array:
    """Return the energy by band from the moments of signals, and note the largest standard error."""
    estimate = bands.estimate_by_band(source)
    note(
        f"the bands are estimated from {estimate.moment_count:,} Chebyshev moments, with standard errors of at most "
        f"{estimate.relative_error:.1g} of a signal's energy above frequency 0."
    )
    return estimate.energies
