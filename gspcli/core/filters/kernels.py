"""The kernels g(λ), and the table that names them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gspcli.core.filters import wavelets
from gspcli.core.filters.chebyshev import Response
from gspcli.core.linalg.recurrence import Polynomials
from gspcli.core.syntax.formula import Formula
from gspcli.core.syntax.functions import apply_function
from gspcli.core.syntax.name_spec import OutOfRange, Specification
from gspcli.errors import InputError
from gspcli.model.arrays import Array

Lmax = Callable[[], float]
"""Gives λmax, which is computed only if a kernel asks."""


@dataclass(frozen=True)
class Ideal:
    """Keeps the modes above `low` and up to `high`, a count of the lowest, or a share of the energy."""

    low: float | None = None
    high: float | None = None
    modes: int | None = None
    share: float | None = None
    complement: bool = False
    top_frequency: float | None = None
    """That of the last mode, once a share of energy has become a count."""

    def gains(self, eigenvalues: Array, first: int = 0) -> Array:
        """Return 0 or 1 for consecutive modes, given the first one's index."""
        if self.modes is not None:
            kept = first + np.arange(len(eigenvalues)) < self.modes
        else:
            assert self.high is not None
            slack = 1e-14 * eigenvalues.max(initial=0)
            kept = eigenvalues <= self.high * (1 + 1e-10) + slack
            if self.low:
                kept &= eigenvalues > self.low * (1 + 1e-10) + slack
        return (kept != self.complement).astype(float)[None]


@dataclass(frozen=True)
class Diffusion:
    """The response exp(−time·λ) if `exponential`, and otherwise 1/(1 + time·λ)."""

    time: float
    exponential: bool = False


@dataclass(frozen=True)
class Kernel:
    """One filter or a bank, with a name for each row of its response."""

    names: tuple[str, ...]
    response: Response | None
    """None if the gains depend on more than the frequency."""
    polynomials: Polynomials | None = None
    ideal: Ideal | None = None
    landmarks: tuple[float, ...] = ()
    """Frequencies near which the response may change faster than a grid can see."""
    matrix: str = "laplacian"
    """What it is a function of: "laplacian", or the matrix of "gcn", "ppr" or "shift"."""
    tol: float = 1e-8
    built_for: float | None = None
    """The λmax up to which a Chebyshev polynomial or a wavelet bank is meant to be used."""
    chebyshev_degree: int = 0
    """The highest Chebyshev term, which grows quickly past `built_for`."""
    walk_lengths: Callable[[int], Array] | None = None
    """If g(λ) = Σ pk·(1 − λ)ᵏ for some probabilities pk, this gives the first so many: a row for each kernel."""
    diffusions: tuple[Diffusion, ...] = ()
    """One for each kernel if all are of this form, which linear solves can apply."""
    formulas: tuple[tuple[Formula, float], ...] = ()
    """Each formula of the response with its value of lmax, until `add_breakpoints` has turned it into landmarks."""
    is_sampling_reliable: bool = True
    """False if a formula may have features that neither a grid nor the landmarks show."""


def kernel_of_function(function: Callable[[Array], Array]) -> Kernel:
    """Return the kernel whose gains a Python function gives, for an array of frequencies or for one at a time."""
    try:
        with np.errstate(all="ignore"):
            function(np.array([0.5, 1.0]))
    except (TypeError, ValueError):  # as `math.exp` and `if` raise on an array
        function = np.vectorize(function, otypes=[float])
    return _single("the kernel", function)


def build_kernel(text: str, lmax: Lmax) -> Kernel:
    """Return the kernel that `NAME:key=value,…` describes."""
    specification = Specification.parse(text, "kernel", KERNELS, lmax)
    kernel = KERNELS[specification.name](specification)
    specification.finish()
    return kernel


def build_kernels(texts: Sequence[str], lmax: Lmax) -> list[Kernel]:
    """Return the kernels in order, with neighbours that can share a recurrence joined into one bank."""
    kernels: list[Kernel] = []
    for text in texts:
        kernel = build_kernel(text, lmax)
        if kernels and is_function_of_laplacian(kernel) and is_function_of_laplacian(kernels[-1]):
            kernel = stack([kernels.pop(), kernel])
        kernels.append(kernel)
    return kernels


def check_kernels(texts: Sequence[str]) -> None:
    """Refuse a mistake before the graph is read, as far as it shows without λmax."""
    for text in texts:
        try:
            build_kernel(text, lambda: 1.0)
        except OutOfRange:
            if "%" not in text and "lmax" not in text:
                raise


def is_function_of_laplacian(kernel: Kernel) -> bool:
    """Return whether the kernel is an ordinary g(L): neither ideal nor on a matrix of its own."""
    return kernel.matrix == "laplacian" and kernel.ideal is None


def stack(kernels: Sequence[Kernel]) -> Kernel:
    """Return the bank of all the kernels' rows."""
    responses = [kernel.response for kernel in kernels if kernel.response]
    walks = [kernel.walk_lengths for kernel in kernels if kernel.walk_lengths]
    diffusions = tuple(diffusion for kernel in kernels for diffusion in kernel.diffusions)
    return Kernel(
        tuple(name for kernel in kernels for name in kernel.names),
        lambda x: np.vstack([response(x) for response in responses]),
        landmarks=tuple(point for kernel in kernels for point in kernel.landmarks),
        tol=min(kernel.tol for kernel in kernels),
        built_for=min((kernel.built_for for kernel in kernels if kernel.built_for), default=None),
        chebyshev_degree=max(kernel.chebyshev_degree for kernel in kernels),
        walk_lengths=(lambda count: np.vstack([walk(count) for walk in walks])) if len(walks) == len(kernels) else None,
        diffusions=diffusions if all(kernel.diffusions for kernel in kernels) else (),
        formulas=tuple(formula for kernel in kernels for formula in kernel.formulas),
        is_sampling_reliable=all(kernel.is_sampling_reliable for kernel in kernels),
    )


def canonical_dual(bank: Kernel, top: float) -> Kernel:
    """Return gj/Σg², the least-squares synthesis of a bank on the frequencies up to `top`."""
    response = bank.response
    assert response is not None
    points = np.r_[np.linspace(0, top, 4097), np.clip(bank.landmarks, 0, top)]
    power = (response(points) ** 2).sum(0)
    if not power.min() > 1e-24 * power.max():
        raise InputError(
            f"the kernels all vanish near λ = {points[power.argmin()]:.4g}, so the signal cannot be rebuilt. "
            "Use a bank that covers the spectrum."
        )

    def dual(x: Array) -> Array:
        gains = response(x)
        # No eigenvalue lies above `top`, but the Chebyshev interval may reach where the bank vanishes.
        return gains / ((gains**2).sum(0) + power.max() * (10 * np.maximum(x / (top or 1) - 1, 0)) ** 4)

    return replace(bank, response=dual, polynomials=None, walk_lengths=None, diffusions=())


def _single(name: str, response: Callable[[Array], Array], *landmarks: float) -> Kernel:
    def rows(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.broadcast_to(np.asarray(response(x), float), x.shape)[None]

    return Kernel((name,), rows, landmarks=landmarks)


def _polynomial(names: tuple[str, ...], polynomials: Polynomials, matrix: str = "laplacian") -> Kernel:
    return Kernel(names, polynomials, polynomials, matrix=matrix)


def _chebyshev_polynomial(names: tuple[str, ...], coefficients: Array, lmax: float) -> Kernel:
    degree = int(np.flatnonzero(coefficients.any(0)).max(initial=0))
    return replace(_polynomial(names, Polynomials(coefficients, (0.0, lmax))), built_for=lmax, chebyshev_degree=degree)


def _heat(given: Specification) -> Kernel:
    t = given.number("t", 1.0)

    def poisson(count: int) -> Array:
        with np.errstate(divide="ignore"):
            return np.exp(np.cumsum(np.r_[-t, np.log(t / np.arange(1, count))]))[None]

    kernel = _single(given.text, lambda x: np.exp(-t * x))
    return replace(kernel, walk_lengths=poisson, diffusions=(Diffusion(t, exponential=True),))


def _geometric(stop: float, count: int) -> Array:
    """Return the chances of each length, for a walk that stops before each step with the chance `stop`."""
    return stop * (1 - stop) ** np.arange(count, dtype=float)[None]


def _tikhonov(given: Specification) -> Kernel:
    alpha = given.number("alpha", 1.0)
    kernel = _single(given.text, lambda x: 1 / (1 + alpha * x))
    return replace(kernel, walk_lengths=partial(_geometric, 1 / (1 + alpha)), diffusions=(Diffusion(alpha),))


def _ideal(given: Specification, ideal: Ideal) -> Kernel:
    response = None if ideal.high is None else ideal.gains
    edges = tuple(edge for edge in (ideal.low, ideal.high) if edge is not None)
    return Kernel((given.text,), response, ideal=ideal, landmarks=edges)


def _roll_off(x: Array, cutoff: float, width: float) -> Array:
    """Return a smooth step from 1 down to 0 around the cutoff; a negative width makes it rise."""
    return apply_function("erfc", (x - cutoff) / width) / 2


def _half_band(given: Specification, high: bool) -> Kernel:
    """Return `highpass` or `lowpass`: ideal for modes, energy or a width of 0, and otherwise smooth."""
    if given.has("modes"):
        return _ideal(given, Ideal(modes=given.count("modes", least=0), complement=high))
    if given.has("energy"):
        return _ideal(given, Ideal(share=given.share("energy"), complement=high))
    cutoff = given.number("cutoff")
    width = given.number("width", cutoff / 10)
    if not width:
        return _ideal(given, Ideal(high=cutoff, complement=high))
    return _single(given.text, lambda x: _roll_off(x, cutoff, -width if high else width), cutoff)


def _bandpass(given: Specification) -> Kernel:
    low, high = given.number("low"), given.number("high")
    if low >= high:
        raise OutOfRange(f"{given.text}: low must be below high.")
    width = given.number("width", (high - low) / 10)
    if not width:
        return _ideal(given, Ideal(low, high))

    def compute_gains(x: Array) -> Array:
        if not low:
            return _roll_off(x, high, width)
        relative_band = (high - low) / width
        if relative_band > 1e-3:
            return _roll_off(x, high, width) - _roll_off(x, low, width)
        # The difference would cancel, so use its Taylor series about the centre of the band.
        offsets = np.clip((x - (low + high) / 2) / width, -30, 30)
        return (
            relative_band / np.sqrt(np.pi) * np.exp(-(offsets**2)) * (1 + relative_band**2 * (2 * offsets**2 - 1) / 12)
        )

    return _single(given.text, compute_gains, low, (low + high) / 2, high)


def _poly(given: Specification) -> Kernel:
    return _polynomial((given.text,), Polynomials(np.array([given.numbers()])))


def _shift(given: Specification) -> Kernel:
    return _polynomial((given.text,), Polynomials(np.array([given.numbers()])), "shift")


def _cheb(given: Specification) -> Kernel:
    return _chebyshev_polynomial((given.text,), np.array([given.numbers()]), given.lmax() or 1.0)


def _chebyshev_basis(given: Specification) -> Kernel:
    count = given.count("order", least=0, most=1000) + 1
    return _chebyshev_polynomial(tuple(f"T{k}" for k in range(count)), np.eye(count), given.lmax() or 1.0)


def _expr(given: Specification) -> Kernel:
    formula = Formula.parse(given.rest(), ("x", "lmax"))
    lmax = given.lmax() if "lmax" in formula.variables else 1.0
    return replace(_single(given.text, lambda x: formula(x=x, lmax=lmax)), formulas=((formula, lmax),))


def power_kernel(name: str, power: int, matrix: str = "laplacian") -> Kernel:
    """Return the kernel that applies a matrix `power` times."""
    return _polynomial((name,), Polynomials(np.eye(1, power + 1, power)), matrix)


def _gcn(given: Specification) -> Kernel:
    return power_kernel(given.text, given.count("hops", 1, least=0, most=100_000), "gcn")


def _ppr(given: Specification) -> Kernel:
    alpha = given.share("alpha", 0.15)
    kernel = _single(given.text, lambda x: alpha / (alpha + (1 - alpha) * x))
    return replace(
        kernel, matrix="ppr", walk_lengths=partial(_geometric, alpha), diffusions=(Diffusion((1 - alpha) / alpha),)
    )


def _bank(given: Specification, bank: Callable[[Array, int], Array]) -> Kernel:
    n, lmax = given.count("n", 6, least=2, most=256), given.lmax() or 1.0
    names = tuple(f"{given.name}{index}" for index in range(n))
    return Kernel(names, lambda x: bank(x / lmax, n), tol=1e-4, built_for=lmax)


KERNELS: dict[str, Callable[[Specification], Kernel]] = {
    "heat": _heat,
    "tikhonov": _tikhonov,
    "lowpass": partial(_half_band, high=False),
    "highpass": partial(_half_band, high=True),
    "bandpass": _bandpass,
    "poly": _poly,
    "cheb": _cheb,
    "expr": _expr,
    "gcn": _gcn,
    "ppr": _ppr,
    "shift": _shift,
    "chebyshev-basis": _chebyshev_basis,
    "mexican-hat": partial(_bank, bank=wavelets.mexican_hat),
    "meyer": partial(_bank, bank=wavelets.meyer),
    "abspline": partial(_bank, bank=wavelets.abspline),
    "itersine": partial(_bank, bank=wavelets.itersine),
}
