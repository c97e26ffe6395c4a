"""The structural-decoupling index: how much of each node's activity lies outside the graph's lowest modes.

Preti and Van De Ville (2019), Decoupling of brain function from structure reveals regional behavioral specialization
in humans. Nature Communications 10, 4747.
"""

from dataclasses import dataclass

import numpy as np

from gspcli.core.eigen.canonical_basis import ties
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.spectral.fourier import analyse, synthesise
from gspcli.errors import counted
from gspcli.model.arrays import Array
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import note

_NEGLIGIBLE_NORM = 1e-12  # of the norm of a standardised series: a part that is only rounding error


@dataclass(frozen=True)
class Decoupling:
    """The split of standardised signals into a low and a high part."""

    coupled: Array
    """Each node's norm over time of the low part."""
    decoupled: Array
    """Each node's norm over time of the high part."""
    index: Array
    """log₂(decoupled/coupled), or NaN where either is zero."""
    mode_count: int
    """The number of modes in the low part."""


def compute_decoupling(laplacian: Laplacian, basis: Spectrum, signals: Array, mode_count: int | None) -> Decoupling:
    """Compute the structural-decoupling index of each node.

    Parameters
    ----------
    laplacian : Laplacian
    basis : Spectrum
        At least the lowest `mode_count` modes; all modes if `mode_count` is None.
    signals : ndarray of shape (n, d)
        Signals that are standardised at each node.
    mode_count : int or None
        The number of modes in the low part. None chooses it by `count_half_energy_modes`.
    """
    coefficients = analyse(laplacian, basis, signals)
    eigenspace_ends = find_eigenspace_ends(basis.eigenvalues)
    if mode_count is None:
        energies = np.einsum("ij,ij->i", coefficients, coefficients)[:, None]
        last_energy = energies[eigenspace_ends[:-1].max(initial=0) :].mean()
        mode_count = int(count_half_energy_modes(energies, eigenspace_ends, energies.sum(), last_energy)[0])
        top_frequency = basis.eigenvalues[mode_count - 1]
        note(
            f"the low part is the lowest {counted(mode_count, 'mode')}, up to λ = {top_frequency:.4g}: "
            "half of the energy."
        )
    if mode_count not in eigenspace_ends:
        note(
            f"the cut falls within a repeated eigenvalue ({basis.eigenvalues[mode_count - 1]:.6g}), "
            "so the index depends on the choice of basis."
        )
    low_part = synthesise(laplacian, basis.lowest(mode_count), coefficients[:mode_count])
    norms = np.array([np.linalg.norm(low_part, axis=1), np.linalg.norm(signals - low_part, axis=1)])
    coupled, decoupled = np.where(norms > _NEGLIGIBLE_NORM * np.sqrt(signals.shape[1]), norms, 0)
    index = compute_index(coupled, decoupled)
    if undefined_count := int(np.isnan(index).sum()):
        note(f"there is no index for {counted(undefined_count, 'node')} whose low or high part is zero.")
    return Decoupling(coupled, decoupled, index, mode_count)


def compute_index(coupled: Array, decoupled: Array) -> Array:
    """Return log₂ of the ratio of the norms, or NaN where one of them is zero."""
    with np.errstate(all="ignore"):
        return np.where((coupled > 0) & (decoupled > 0), np.log2(decoupled / coupled), np.nan)


def find_eigenspace_ends(eigenvalues: Array) -> Array:
    """Return the index after the last mode of each distinct eigenvalue."""
    return np.flatnonzero(np.r_[~ties(eigenvalues, eigenvalues[-1]), True]) + 1


def count_half_energy_modes(
    energies: Array, eigenspace_ends: Array, total_energy: float | Array, last_energy: float | Array
) -> Array:
    """Count the fewest lowest modes that hold half the area under an energy spectrum, by the trapezoid rule.

    Energies are averaged within a repeated eigenvalue, and the count never cuts one, so it does not depend on the
    choice of basis.

    Parameters
    ----------
    energies : ndarray of shape (m, c)
        The energy of the m lowest modes in each of c spectra. `m` is one of `eigenspace_ends`.
    eigenspace_ends : ndarray
        The result of `find_eigenspace_ends` for all modes.
    total_energy, last_energy : float or ndarray of shape (c,)
        The energy of all modes, and the mean energy of a mode of the largest eigenvalue.

    Returns
    -------
    ndarray of shape (c,)
        The counts, which leave out at least the largest eigenvalue. A count above m means that m modes are too few.
    """
    offsets = np.r_[0, eigenspace_ends[eigenspace_ends <= len(energies)]]
    sums = np.add.reduceat(energies, offsets[:-1])
    means = sums / np.diff(offsets)[:, None]
    areas = np.cumsum(sums, axis=0) - (means[0] + means) / 2
    total_area = total_energy - (means[0] + last_energy) / 2
    eigenspace_index = (areas < total_area / 2).sum(0)
    allowed_counts = eigenspace_ends[:-1] if len(eigenspace_ends) > 1 else eigenspace_ends - 1
    return allowed_counts.take(eigenspace_index, mode="clip")
