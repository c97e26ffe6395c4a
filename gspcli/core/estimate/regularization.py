"""Fits values under a smooth or a total-variation prior of a given strength."""

from dataclasses import dataclass

import numpy as np

from gspcli.core.estimate.interpolation import interpolate
from gspcli.core.estimate.total_variation import flatten
from gspcli.core.graph.laplacian import Edges, Laplacian, is_signed
from gspcli.core.linalg.solve import Solver
from gspcli.core.time.joint import solve_jointly
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array, column_dots, down_columns

COARSE_TOL = 1e-3
"""The tolerance of solves that only choose parameters or a starting point."""


@dataclass(frozen=True)
class RegularizedFit:
    """Fitted values, and how well the solver converged."""

    values: Array
    error: float
    """The relative residual, or for total variation the relative duality gap."""
    iterations: int


@dataclass(frozen=True)
class Regularizer:
    """A prior on a graph: `smooth` or `tv`."""

    laplacian: Laplacian
    prior: str

    def __post_init__(self) -> None:
        if self.prior == "tv" and is_signed(self.laplacian.adjacency):
            raise InputError(
                f"total variation needs positive weights, but the lowest is {self.laplacian.adjacency.data.min():g}. "
                f"Use {option('prior', 'smooth')}."
            )

    def fit(self, values: Array, links: Array, strength: float, tol: float) -> RegularizedFit:
        """Return the values that minimise the misfit plus `strength` times the prior's penalty.

        Parameters
        ----------
        values
            The n × d signals, with NaN for missing values. They may be overwritten.
        links
            The d − 1 weights between consecutive columns; all 0 for independent signals.
        strength
            The weight of the prior. With 0, only the missing values change.
        tol
            The bound on `RegularizedFit.error`.
        """
        if not strength:
            return RegularizedFit(self._fill_missing(values, links, tol), 0.0, 0)
        if self.prior == "smooth":
            return self._fit_smooth(values, links, strength, tol)
        is_observed = ~np.isnan(values)
        start = self._fill_missing(values, links, COARSE_TOL)
        offsets = 0 if links.any() else start.mean(0)
        solution = flatten(Edges.of(self.laplacian.adjacency), links, start - offsets, is_observed, strength, tol)
        return RegularizedFit(solution.values + offsets, solution.gap, solution.sweeps)

    def _fill_missing(self, values: Array, links: Array, tol: float) -> Array:
        is_missing = np.isnan(values)
        if not (links.any() and is_missing.any()):
            return interpolate(self.laplacian, values)
        return np.where(is_missing, solve_jointly(self.laplacian, links, values.copy(), 0.0, tol).values, values)

    def _fit_smooth(self, values: Array, links: Array, strength: float, tol: float) -> RegularizedFit:
        laplacian = self.laplacian
        if links.any():
            solution = solve_jointly(laplacian, links, values, strength, tol)
            return RegularizedFit(solution.values, solution.residual, solution.iterations)
        # The normalized energy of x is the combinatorial energy of D^-½x. An offset has none, and is subtracted.
        is_observed = ~np.isnan(values)
        root = laplacian.root_degrees if laplacian.kind == "normalized" else 1.0
        mass = np.ones((len(values), 1)) if laplacian.kind == "combinatorial" else laplacian.root_degrees**2
        weights = mass * is_observed * (not laplacian.is_signed)
        weight_sums = np.maximum(down_columns(np.add, weights), 1e-300)
        offsets = root * column_dots(weights / root, np.where(is_observed, values, 0)) / weight_sums
        values = values - offsets
        if (is_observed == is_observed[:, :1]).all():
            shift = (mass * is_observed[:, :1])[:, 0] / strength
            solver = Solver(laplacian.adjacency, shift, values.shape[1], signed_degrees=laplacian.signed_degrees)
            solution = solver.solve(np.where(is_observed, values, 0) * (mass / root / strength), tol)
            return RegularizedFit(solution.values * root + offsets, solution.residual, solution.iterations)
        solution = solve_jointly(laplacian, links, np.ascontiguousarray(values), strength, tol)
        return RegularizedFit(solution.values + offsets, solution.residual, solution.iterations)
