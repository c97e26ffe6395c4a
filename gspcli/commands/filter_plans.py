"""Plans each part of `filter` for the domain that the signal is in, and records how it is computed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gspcli.commands.response_curves import mode_curves
from gspcli.core.filters import eigenbasis, plan
from gspcli.core.filters.interval import check_kernel_interval
from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import Job
from gspcli.core.filters.plan import Accuracy
from gspcli.core.filters.rounding import check_gain_change
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.spectral.fourier import analyse, energy_shares
from gspcli.errors import InputError, UsageError
from gspcli.model.arrays import Array, Panels
from gspcli.model.result import Table
from gspcli.model.signals import Signals
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import note


def plan_kernels(
    cache: SpectrumCache, kernels: list[Kernel], x: Array, stored: Spectrum | None, accuracy: Accuracy
) -> tuple[list[Kernel], list[plan.Filter]]:
    """Return the kernels with their cutoffs settled for x, and their filters. `stored` is the basis that x is in."""
    if stored:
        shares = energy_shares(x, float(np.vdot(x, x).real))
        kernels = [eigenbasis.resolve_mode_count(kernel, stored, shares) for kernel in kernels]
        return kernels, [_on_coefficients(cache, kernel, stored, accuracy) for kernel in kernels]
    kernels = [eigenbasis.resolve_energy_share(cache, kernel, x) for kernel in kernels]
    return kernels, [plan.plan(cache, kernel, accuracy, x.shape[1]) for kernel in kernels]


def _on_coefficients(cache: SpectrumCache, kernel: Kernel, basis: Spectrum, accuracy: Accuracy) -> plan.Filter:
    if kernel.matrix != "laplacian":
        raise InputError(f"{kernel.names[0]} works on the nodes, and the bundle holds coefficients. Run `igft` first.")
    if accuracy.needs_series:
        note("coefficients are multiplied exactly, so --method and --order have no effect.")
    check_kernel_interval(cache, kernel, top=float(np.nanmax(basis.eigenvalues)))
    gains = eigenbasis.compute_mode_gains(kernel, basis, cache.known_lmax)
    check_gain_change(Job(cache, kernel, accuracy, 1), basis)
    return eigenbasis.build_coefficient_filter(gains, accuracy.dtype)


def plan_gains(
    cache: SpectrumCache, given: Signals, modes: int, stored: Spectrum | None, accuracy: Accuracy, convolve: bool
) -> tuple[Table, list[plan.Filter]]:
    """Return a gain for each mode, and its filter. To convolve, the gains are the given signals' coefficients."""
    if accuracy.needs_series:
        raise UsageError("--response and --convolve work in the full basis; leave out --method and --order.")
    if not convolve and len(given.values) != modes:
        raise InputError(
            f"--response has {len(given.values):,} gains for {modes:,} modes. "
            "For the lowest K only, use `gft -k K | filter --response … | igft`."
        )
    basis = stored or cache.basis()
    gains = analyse(cache.laplacian, basis, given.values) if convolve else given.values
    curves = mode_curves(given.names, gains, basis)
    if stored:
        return curves, [eigenbasis.build_coefficient_filter(gains.T, accuracy.dtype)]
    return curves, [eigenbasis.build_gain_filter(cache.laplacian, basis, gains.T, accuracy.dtype)]


def method_facts(kernels: list[Kernel], parts: list[plan.Filter], accuracy: Accuracy) -> dict[str, Any]:
    """Return what the history keeps of how the result was reached."""
    facts: dict[str, Any] = {"method": "+".join(dict.fromkeys(part.method for part in parts))}
    if orders := [part.order for part in parts if part.order is not None]:
        facts["order"] = max(orders)
    facts["error_bound"] = max(part.error for part in parts)
    chosen = [kernel.ideal for kernel in kernels if kernel.ideal and kernel.ideal.top_frequency is not None]
    for name in ("modes", "top_frequency") if chosen else ():
        values = [getattr(ideal, name) for ideal in chosen]
        facts[name] = values if len(values) > 1 else values[0]
    if accuracy.order is not None and orders:
        note(f"order {accuracy.order} leaves an error of at most {facts['error_bound']:.2g}·max|g|·‖x‖.")
    return facts


def joined_panels(parts: list[Panels]) -> Panels:
    """Return the parts side by side."""
    widths = [part.shape[1] for part in parts]

    def blocks() -> Iterator[tuple[int, Array]]:
        for offset, part in zip(np.cumsum([0, *widths]).tolist(), parts):
            yield from ((offset + start, block) for start, block in part.blocks())

    return Panels((parts[0].shape[0], sum(widths)), parts[0].dtype, blocks)
