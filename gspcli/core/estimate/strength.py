"""Chooses the strength of a prior, and the time weight, by Stein's unbiased risk estimate.

For a fit x of y with white noise σ, ‖x − y‖² + 2σ²·df − Nσ² estimates the squared error against the truth, where df is
the fit's degrees of freedom. For y itself that is Nσ², so a strength that does not beat it is not used.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gspcli.core.estimate.regularization import COARSE_TOL, Regularizer
from gspcli.core.estimate.search import compute_typical_degree, minimise_loss, sample_steps
from gspcli.core.estimate.total_variation import flatten
from gspcli.core.graph.laplacian import Edges
from gspcli.model.arrays import Array

_SAMPLE_VALUES = {"smooth": 120_000, "tv": 30_000}
_PROBE_VALUES = 20_000  # in all random probes together, so that their trace estimate is stable
_MIN_STEP_GAIN = 3e-4  # fraction of the noise's energy
_MIN_TOTAL_GAIN = 0.01  # fraction of the noise's energy; a smaller gain is within the error of the estimate

Risk = Callable[[float, float], float]
"""Takes a strength and a time weight, and returns the estimated squared error over that of the input."""


def choose_parameters(
    regularizer: Regularizer,
    values: Array,
    links: Array,
    noise: float,
    node_order: Array,
    *,
    strength: float | None,
    time_weight: float | None,
) -> tuple[float, float]:
    """Return the strength and the time weight of least estimated risk.

    Parameters
    ----------
    regularizer
        The graph and the prior.
    values, links
        As for `Regularizer.fit`, with `links` for a time weight of 1.
    noise
        The standard deviation of the noise.
    node_order
        The result of `order_nodes`, which assigns the random probes to nodes.
    strength, time_weight
        A value to keep, or None to choose it.
    """
    is_tv = regularizer.prior == "tv"
    if not links.any():
        time_weight = 1.0
    if strength is not None and time_weight:
        return strength, time_weight
    degree = compute_typical_degree(
        replace(regularizer.laplacian, kind="combinatorial") if is_tv else regularizer.laplacian
    )
    if not noise or strength == 0:
        return strength or 0.0, time_weight or degree

    steps, links = sample_steps(links, _SAMPLE_VALUES[regularizer.prior] // len(values), ~np.isnan(values))
    sample = values.take(steps, 1)
    if is_tv:
        risk = _build_tv_risk(regularizer, sample, links, noise)
    else:
        risk = _build_smooth_risk(regularizer, sample, links, noise, node_order)
    unit = noise if is_tv else 1.0
    if strength:
        (time_weight,), _ = minimise_loss(partial(risk, strength), [degree], 14, _MIN_STEP_GAIN)
        return strength, time_weight
    if time_weight:
        fixed_weight = time_weight
        start = unit / (degree + (2 * time_weight if links.any() else 0))
        (strength,), min_risk = minimise_loss(lambda alpha: risk(alpha, fixed_weight), [start], 20, _MIN_STEP_GAIN)
    else:  # the strengths along the graph and along time act nearly independently
        (strength, time_strength), min_risk = minimise_loss(
            lambda alpha, beta: risk(alpha, beta / alpha), [unit / (2 * degree), unit / 2], 12, _MIN_STEP_GAIN
        )
        time_weight = float(f"{time_strength / strength:.3g}")
    return strength if min_risk < 1 - _MIN_TOTAL_GAIN else 0.0, time_weight


def _build_smooth_risk(regularizer: Regularizer, sample: Array, links: Array, noise: float, node_order: Array) -> Risk:
    """Return the risk of the smooth prior. Its df is a trace, which random probes estimate."""
    is_observed = ~np.isnan(sample)
    step_count = sample.shape[1]
    probe_count = int(np.clip(_PROBE_VALUES // sample.size, 1, 32))
    probes = np.empty((len(sample), probe_count * step_count))
    probes[node_order] = np.random.default_rng(0).choice([-1.0, 1.0], probes.shape)
    probes[~np.tile(is_observed, probe_count)] = np.nan
    scaled = sample / noise
    all_links = np.tile(np.r_[links, 0.0], probe_count + 1)[:-1]

    def estimate_risk(strength: float, time_weight: float) -> float:
        fitted = regularizer.fit(np.hstack([scaled, probes]), time_weight * all_links, strength, COARSE_TOL).values
        misfit = np.nansum((fitted[:, :step_count] - scaled) ** 2)
        degrees_of_freedom = np.nansum(fitted[:, step_count:] * probes) / probe_count
        return float((misfit + 2 * degrees_of_freedom) / is_observed.sum() - 1)

    return estimate_risk


def _build_tv_risk(regularizer: Regularizer, sample: Array, links: Array, noise: float) -> Risk:
    """Return the risk of total variation. Its df is the number of plateaus."""
    edges = Edges.of(regularizer.laplacian.adjacency)
    is_observed = ~np.isnan(sample)
    start = regularizer.fit(sample, links, 0.0, COARSE_TOL).values
    if not links.any():
        start -= start.mean(0)

    def estimate_risk(strength: float, time_weight: float) -> float:
        solution = flatten(edges, time_weight * links, start, is_observed, strength, COARSE_TOL)
        misfit = ((solution.values - start) ** 2).sum(where=is_observed) / noise**2
        return float((misfit + 2 * solution.plateaus) / is_observed.sum() - 1)

    return estimate_risk
