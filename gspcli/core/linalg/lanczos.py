"""The block Lanczos recurrence, and what a short run of it shows of a spectrum."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gspcli.core.linalg.operator import Operator
from gspcli.model.arrays import Array, gaussian_noise, project_out


def lanczos(
    multiply: Callable[[Array, Array, Array], Array], orthonormalize: Callable[[Array], Array], start: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the diagonal block α, and the block β below it, of a Hermitian operator A in a growing Krylov basis.

    A block of vectors is an array's rows, and `start` is an orthonormal one, which is overwritten.
    `multiply(current, previous, β)` overwrites `previous` with A·current − β̄·previous, and returns its inner
    products with `current`. `orthonormalize(block)` does so in place, and returns the β for which
    old = βᵀ·new. It may also remove what rounding has left of earlier blocks.
    """
    current, previous, beta = start, np.zeros_like(start), np.zeros((len(start), len(start)))
    while True:
        alpha = multiply(current, previous, beta)
        previous -= np.dot(alpha.T, current)
        beta = orthonormalize(previous)
        yield alpha, beta
        current, previous = previous, current


@dataclass(frozen=True)
class SpectrumEstimate:
    """A ceiling on λmax, and the tridiagonal matrix of the Lanczos run that gave it."""

    ceiling: float
    diagonal: Array
    off_diagonal: Array

    def quadrature(self) -> tuple[Array, Array]:
        """Return Gauss points, ascending, and about what share of the eigenvalues each stands for."""
        points, vectors = np.linalg.eigh(tridiagonal(self.diagonal, self.off_diagonal))
        return points, vectors[0] ** 2


def estimate_spectrum(
    operator: Operator, null: Array, bound: float, slack: float, precise_steps: int = 0
) -> SpectrumEstimate:
    """Find a ceiling at most a share `slack` above λmax. During the first `precise_steps`, aim for full precision."""
    n = operator.matrix.shape[0]
    limit = max(precise_steps, math.ceil((_confidence(n) / math.sqrt(slack / (1 + slack)) + 1) / 2))
    start = gaussian_noise(np.random.default_rng(0), (1, n), operator.matrix)
    project_out(null, start.T)
    normalize_rows(start)
    no_sums, no_weights = np.empty((0, n, 1), start.dtype), np.empty((0, 3, 1))

    def multiply(current: Array, previous: Array, beta: Array) -> Array:
        return operator.step((1 / bound, 0, -beta.item()), current.T, previous.T, no_sums, no_weights)[1:]

    alphas, betas, next_check = [], [], 8
    for k, (alpha, beta) in enumerate(lanczos(multiply, normalize_rows, start), 1):
        alphas.append(alpha.item())
        betas.append(beta.item())
        if k < min(next_check, limit) and betas[-1] >= 1e-12:
            continue
        next_check = k + max(4, k // 8)
        value, last_entry = _top_of_tridiagonal(alphas, betas[:-1])
        ritz, residual = bound * value, bound * betas[-1] * last_entry
        if residual <= (1e-11 if k < precise_steps else 1e-7) * ritz:
            ceiling = ritz + residual
        elif k >= precise_steps and ritz * (1 + slack) >= bound:
            ceiling = bound
        elif k >= limit:
            ceiling = ritz / (1 - ritz_error(n, k))
        else:
            continue
        break
    return SpectrumEstimate(min(bound, ceiling), bound * np.array(alphas), bound * np.array(betas[:-1]))


def ritz_error(n: int, steps: int) -> float:
    """Return the share by which the top Ritz value may lie below λmax, after Lanczos steps from a random start.

    After k steps on n nodes, it is low by a share ε with probability at most 1.648·√n·exp(−√ε·(2k − 1))
    (Kuczyński and Woźniakowski, 1992), here held to 1e-3.
    """
    return (_confidence(n) / (2 * steps - 1)) ** 2


def tridiagonal(alphas: Array | list[float], betas: Array | list[float]) -> Array:
    """Return the lower triangle of a Lanczos run's matrix, which is all that NumPy's eigensolvers read."""
    return np.diag(alphas) + np.diag(betas, -1)


def row_lengths(rows: Array) -> Array:
    """Return the 2-norm of each row."""
    return np.sqrt(np.vecdot(rows, rows).real)


def normalize_rows(rows: Array) -> Array:
    """Scale each row to length 1 in place, and return the diagonal matrix of the lengths."""
    lengths = row_lengths(rows)
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return np.diag(lengths)


def _confidence(n: int) -> float:
    return math.log(1648 * math.sqrt(n))


def _top_of_tridiagonal(diagonal: list[float], off_diagonal: list[float]) -> tuple[float, float]:
    """Return the largest eigenvalue, and the size of its vector's last entry."""
    k = len(diagonal)
    if k < 300:  # which spares the loading of scipy.linalg
        values, vectors = np.linalg.eigh(tridiagonal(diagonal, off_diagonal))
    else:
        from scipy.linalg import eigh_tridiagonal

        values, vectors = eigh_tridiagonal(diagonal, off_diagonal, select="i", select_range=(k - 1, k - 1))
    return float(values[-1]), abs(float(vectors[-1, -1]))
