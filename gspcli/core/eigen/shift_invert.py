"""Block Lanczos on (A − σI)⁻¹, for graphs with small separators, certified by counting inertia."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gspcli.core.eigen.problem import Problem, RitzPairs, Solution, Stalled, rayleigh_ritz
from gspcli.core.linalg.lanczos import lanczos, row_lengths
from gspcli.core.linalg.ldl import Factor, HermitianFactor
from gspcli.model.arrays import Array, gaussian_noise, inner_products, is_complex
from gspcli.runtime.progress import Advance, progress
from gspcli.runtime.threads import parallel_map

_FIRST_SHIFT = -1e-13
_ROUNDS = 16
_GROWTH = 2e3  # the most that a step may magnify rounding errors, and leave them for the next


def shift_invert(problem: Problem, budget: float) -> Solution:
    """Solve in rounds: each locks what has converged, until the factor's inertia shows that none is missing."""
    n, count, nulls, matrix = problem.size, problem.count, problem.null.shape[1], problem.operator.matrix
    with progress("factoring"):
        factor = (HermitianFactor if is_complex(matrix) else Factor)(matrix, _FIRST_SHIFT, problem.ordering)
    random = np.random.default_rng(0)
    values, vectors, norms = np.empty(0), np.empty((n, 0), matrix.dtype), np.empty(0)
    shift, wanted, slack, steps = _FIRST_SHIFT, count, 1e-9, 0
    for attempt in range(_ROUNDS):
        factor.move(shift)
        locked = np.hstack([problem.null, vectors])
        width = 4 if count < 100 and not attempt else 8
        with progress("solving", wanted) as advance:
            finish, last, taken = _one_round(problem, factor, locked, wanted, width, random, advance)
        steps += taken
        jobs: list[Callable[[], Any]] = [finish]
        edge = np.inf if attempt or last is None else last * (1 + 1e-7) + 2 * float(problem.thresholds(last)) + 1e-13
        if edge < np.inf:  # most often the first round is all there is, so count at the same time
            jobs.append(partial(factor.count_below, edge))
        with progress("checking"):
            pairs, *below = parallel_map(lambda job: job(), jobs)
        good = pairs.norms <= problem.thresholds(pairs.values)
        if below == [nulls + count] and good.sum() == count and pairs.values[-1] + pairs.norms[-1] < edge:
            return Solution(pairs.values, pairs.vectors, np.inf, pairs.norms.max(), "shift-invert", steps)
        order = np.r_[values, pairs.values[good]].argsort()
        values, norms = np.r_[values, pairs.values[good]][order], np.r_[norms, pairs.norms[good]][order]
        vectors = np.hstack([vectors, pairs.vectors[:, good]])[:, order]
        if last is None and not good.all():
            value, norm = pairs.values[~good][0], pairs.norms[~good][0]
            target = value - max(2 * norm, 1e-3 * (value - shift))  # right at an eigenvalue, rounding drowns the others
            shift = _closer_shift(factor, shift, target, values, nulls)
        wanted = count - len(values)
        if wanted > 0:
            continue
        with progress("checking"):
            missing, repeated = _count_missing(factor, values, count, nulls, slack, norms)
        if not missing:
            if attempt:  # vectors of different rounds have not yet been rotated together
                pairs = rayleigh_ritz(problem.operator, vectors, problem.null, count)
            following = pairs.values[-1] if repeated else np.inf
            return Solution(pairs.values, pairs.vectors, following, pairs.norms.max(), "shift-invert", steps)
        if missing < 0 or (attempt and not (pairs.values[good] < values[count - 1]).any()):
            slack = min(100 * slack, 1e-5)  # rounding in the pivots, not a miss
        wanted = min(max(missing, 1), count, n - nulls - len(values))
        if not wanted:
            break
    raise Stalled


def _one_round(
    problem: Problem,
    factor: Factor,
    locked: Array,
    wanted: int,
    width: int,
    random: np.random.Generator,
    advance: Advance,
) -> tuple[Callable[[], RitzPairs], float | None, int]:
    """Run Lanczos on the inverse until the wanted pairs look converged, or the basis is full.

    Return a function that forms the pairs, the last one's eigenvalue if they converged, and the number of steps.
    """
    n, held = locked.shape
    capacity = min(5 * (problem.count + 16), n - held - width) // width * width
    if capacity < wanted:
        raise Stalled
    basis, order = _Basis(np.empty((held + capacity + width, n), locked.dtype), held, random), factor.order
    basis.rows[:held] = locked[order].T
    projection = np.zeros((capacity + width, capacity), locked.dtype)

    def multiply(current: Array, previous: Array, beta: Array) -> Array:
        np.subtract(factor.solve(current), np.dot(beta.conj(), previous), out=previous)
        if not np.isfinite(previous).all():
            raise Stalled
        return inner_products(current.T, previous.T)

    def orthonormalize(block: Array) -> Array:
        # Orthogonality to older blocks decays too slowly to need mending at each step, unless the images cancel.
        step = (basis.size - held) // width
        local = step % 2 and step > 2 and held <= 1 and row_lengths(block).min() > abs(projection).max() / _GROWTH
        return basis.append(block, held if local else basis.size)

    start = gaussian_noise(random, (width, n), locked)
    basis.append(start, held)
    next_check, done = 2 * wanted, 0
    for size, blocks in zip(range(width, capacity + 1, width), lanczos(multiply, orthonormalize, start)):
        projection[size - width : size + width, size - width : size] = np.vstack(blocks)
        if size < min(next_check, capacity):
            continue
        next_check = size + size // 24
        inverses, rotation = np.linalg.eigh(projection[:size, :size])
        inverses, rotation = inverses[: -wanted - 1 : -1], rotation[:, : -wanted - 1 : -1]
        inverses = np.maximum(inverses, 1e-16 * inverses[0])
        # One more application of the inverse is free, and leaves this residual in A.
        spill = projection[size : size + width, :size] @ rotation / inverses
        small = np.linalg.norm(spill, axis=0) / inverses <= problem.thresholds(factor.shift + 1 / inverses) * 0.9
        advance(small.sum() - done)
        done = small.sum()
        if small.all():
            break

    def finish() -> RitzPairs:
        vectors = np.empty((n, wanted), locked.dtype)
        vectors[order] = basis.rows[held : held + size + width].T @ np.vstack([rotation, spill])
        del basis.rows
        return rayleigh_ritz(problem.operator, vectors, locked, wanted)

    return finish, factor.shift + 1 / inverses[-1] if small.all() else None, size // width


@dataclass
class _Basis:
    """Room for orthonormal rows, of which the first `size` are filled."""

    rows: Array
    size: int
    random: np.random.Generator

    def append(self, block: Array, against: int) -> Array:
        """Orthonormalise the block in place, against itself and the first `against` rows, and append it.

        Return the β for which old = βᵀ·new. A row that vanishes is replaced by a random one.
        """
        first, beta, lengths = self.size, np.zeros((len(block), len(block)), block.dtype), row_lengths(block)
        self._remove(block, 0, against)
        for index, before in enumerate(lengths):
            row = block[index : index + 1]
            beta[:index, index] = self._remove(row, first, self.size)[:, 0]
            length = float(np.linalg.norm(row))
            for _ in range(3):  # cancellation leaves rounding errors that are no longer small
                if length > 0.05 * before:
                    break
                beta[:index, index] += self._remove(row, 0, self.size)[first:, 0]
                before, length = length, float(np.linalg.norm(row))
            else:
                row[:] = self.random.standard_normal(row.shape)
                self._remove(row, 0, self.size)
                length = 0.0
            beta[index, index] = length
            row /= length or np.linalg.norm(row)
            self.rows[self.size] = row[0]
            self.size += 1
        return beta

    def _remove(self, block: Array, start: int, stop: int) -> Array:
        """Subtract the block's part along these rows, and return its coordinates."""
        overlap = inner_products(self.rows[start:stop].T, block.T)
        if len(overlap):
            block -= np.dot(overlap.T, self.rows[start:stop])
        return overlap


def _count_missing(
    factor: Factor, values: Array, count: int, nulls: int, slack: float, norms: Array
) -> tuple[int, bool]:
    """Return how many eigenvalues below the last wanted one are not among `values`, and whether it repeats."""
    last = values[count - 1]
    margin = max(slack * last, 2 * norms[count - 1], 1e-13)

    def surplus(direction: int) -> int:
        edge = last + direction * margin
        while (abs(values - edge) < margin / 2).any():  # too near to say which side it is on
            edge += direction * margin
        return factor.count_below(edge) - nulls - int((values < edge).sum()) if edge > 1e-13 else 0

    if surplus(+1) == 0:
        return 0, bool(len(values) > count and values[count] < last + margin)
    return surplus(-1), True


def _closer_shift(factor: Factor, shift: float, target: float, found: Array, nulls: int) -> float:
    """Return a shift toward the target with nothing unfound below it. Clustered values then spread out."""
    for share in (1, 0.99, 0.9, 0.5):
        trial = shift + share * (target - shift)
        if trial > max(shift, 1e-12) and factor.count_below(trial) == nulls + (found < trial).sum():
            return trial
    return shift
