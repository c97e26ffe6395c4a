"""A filter's gains against frequency, for the terminal view and the plot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gspcli.core.filters.eigenbasis import find_flat_tail
from gspcli.core.filters.kernels import Ideal, Kernel
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.model.arrays import Array
from gspcli.model.result import Table
from gspcli.model.spectrum import Spectrum

_FREQUENCIES = {"laplacian": "frequency λ", "gcn": "frequency λ of I − Â", "ppr": "frequency λ of I − P"}
_POINTS = 601


def kernel_curves(cache: SpectrumCache, kernels: Sequence[Kernel], stored: Spectrum | None) -> Table:
    """Return the gains from 0 to λmax, or only near 0 if they vary only there.

    The frequencies of gcn and ppr are those of their own matrices, which end at 2.
    """
    shown = [_in_frequency(kernel, stored or cache.spectrum or cache.lowest) for kernel in kernels]
    shown = [kernel for kernel in shown if kernel.response and kernel.matrix in _FREQUENCIES]
    tops = [(cache.lmax() or 1.0) if kernel.matrix == "laplacian" else 2.0 for kernel in shown]
    ends = [min(top, 5 * (find_flat_tail(k, top, np.ones(1), 1e-3)[0] or top)) for k, top in zip(shown, tops)]
    grid, matrices = np.linspace(0, max(ends, default=0), _POINTS), {kernel.matrix for kernel in shown}
    names, rows = list[str](), [np.empty((0, _POINTS))]
    for kernel, top in zip(shown, tops):
        assert kernel.response is not None
        own = _FREQUENCIES[kernel.matrix].removeprefix("frequency ")
        names += [f"{name} ({own})" if len(matrices) > 1 and own != "λ" else name for name in kernel.names]
        rows.append(kernel.response(1 - grid if kernel.matrix == "gcn" else np.minimum(grid, top)))
        rows[-1] = np.where(grid <= top, rows[-1], np.nan)
    heading = _FREQUENCIES[matrices.pop() if len(matrices) == 1 else "laplacian"]
    return Table({heading: grid}, names, np.vstack(rows).T)


def mode_curves(names: Sequence[str], gains: Array, spectrum: Spectrum) -> Table:
    """Return gains that were given mode by mode, against the modes' frequencies."""
    return Table({_FREQUENCIES["laplacian"]: spectrum.eigenvalues[: spectrum.size]}, names, gains[: spectrum.size])


def as_applied(curves: Table, complement: bool, inverse: bool) -> Table:
    """Return the gains that the signal met, under names that say so."""
    assert curves.block is not None
    form = "1 − {}" if complement else "dual of {}" if inverse else "{}"
    return Table(curves.columns, [*map(form.format, curves.names)], 1 - curves.block if complement else curves.block)


def _in_frequency(kernel: Kernel, spectrum: Spectrum | None) -> Kernel:
    """Return a kernel that counts modes as one that cuts between the last of them and the next."""
    if not kernel.ideal or kernel.ideal.modes is None or spectrum is None:
        return kernel
    values, count = spectrum.eigenvalues[: spectrum.size], min(kernel.ideal.modes - spectrum.first, spectrum.size)
    if count > 0:
        ideal = Ideal(high=float(values[count - 1 : count + 1].mean()), complement=kernel.ideal.complement)
    else:
        ideal = Ideal(high=np.inf, complement=not kernel.ideal.complement)
    return replace(kernel, ideal=ideal, response=ideal.gains)
