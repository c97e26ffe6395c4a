"""Chooses positive parameters of unknown scale, with few evaluations of an expensive loss."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gspcli.core.graph.laplacian import Laplacian
from gspcli.model.arrays import Array

_WINDOW_COUNT = 8
_MIN_WINDOW_STEPS = 16


def minimise_loss(
    loss: Callable[..., float], start: Sequence[float], octaves: int, min_gain: float = 0.0
) -> tuple[tuple[float, ...], float]:
    """Return the parameters of least loss, rounded to three digits, and that loss.

    This is a compass search, by factors of 4, 2 and √2.

    Parameters
    ----------
    loss
        A function of the parameters.
    start
        Their initial values.
    octaves
        The largest number of doublings or halvings of each.
    min_gain
        A move must lower the loss by more than this.
    """

    def convert_exponents(exponents: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(float(f"{value * 2**exponent:.3g}") for value, exponent in zip(start, exponents))

    evaluate = cache(lambda exponents: loss(*convert_exponents(exponents)))
    best = (0.0,) * len(start)
    for stride in (2, 1, 0.5):
        repeat = True
        while repeat:
            repeat = False
            for axis in range(len(start)):
                for move in (stride, -stride):
                    while abs(best[axis] + move) <= octaves:
                        candidate = (*best[:axis], best[axis] + move, *best[axis + 1 :])
                        if not evaluate(candidate) < evaluate(best) - min_gain:
                            break
                        best = candidate
                        repeat = stride > 1
    return convert_exponents(best), evaluate(best)


def compute_typical_degree(laplacian: Laplacian) -> float:
    """Return the mean of L's nonzero diagonal entries, which sets the scale of strengths and time weights."""
    diagonal = laplacian.symmetric.diagonal()
    return float(diagonal[diagonal > 0].mean()) if (diagonal > 0).any() else 1.0


def select_evenly(indices: Array, count: int) -> Array:
    """Return at most `count` evenly spaced entries of `indices`."""
    count = min(count, len(indices))
    return indices[((np.arange(count) + 0.5) * len(indices) / max(count, 1)).astype(int)]


def sample_steps(links: Array, count: int, is_useful: Array, min_width: int = _MIN_WINDOW_STEPS) -> tuple[Array, Array]:
    """Return about `count` steps in evenly spaced windows, and the links between them, which are 0 at a cut.

    Parameters
    ----------
    links
        The T − 1 weights between consecutive steps.
    count
        The number of steps to aim for.
    is_useful
        An n × T mask. Each window contains at least one such value.
    min_width
        The least number of steps in a window, if the steps are linked.
    """
    width = max(count // _WINDOW_COUNT, min_width if links.any() else 1)
    if max(count, width) > len(links):
        return np.arange(len(links) + 1), links
    windows = select_evenly(np.unique(np.flatnonzero(is_useful.any(0)) // width), max(1, count // width))
    steps = (width * windows[:, None] + np.arange(width)).ravel()
    steps = steps[steps <= len(links)]
    return steps, np.where(np.diff(steps) == 1, links[steps[:-1]], 0.0)
