"""Denoising: estimates the noise, chooses the strength of the prior from it, and fits."""

from dataclasses import dataclass, replace

import numpy as np

from gspcli.core.estimate.noise import Noise, estimate_noise
from gspcli.core.estimate.noise_groups import estimate_noise_by_group
from gspcli.core.estimate.noise_sample import order_nodes
from gspcli.core.estimate.regularization import Regularizer
from gspcli.core.estimate.series import compute_node_means, find_fill_range
from gspcli.core.estimate.strength import choose_parameters
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.time.timeline import Timeline
from gspcli.model.arrays import Array

_MAX_SEPARATE_SIGNALS = 16  # up to this many may be different quantities, and each gets its own strength
_DEFAULT_TOLERANCES = {"smooth": 1e-9, "tv": 1e-6}


@dataclass(frozen=True, kw_only=True)
class DenoiseSettings:
    """The prior, `smooth` or `tv`, and the parameters that are not to be chosen from the data."""

    prior: str = "smooth"
    strength: float | None = None
    noise: float | None = None
    time_weight: float | None = None
    tol: float | None = None


@dataclass(frozen=True)
class DenoiseDiagnostics:
    """The parameters that some columns were denoised with, and how well the solver converged."""

    noise: Noise
    strength: float
    time_weight: float | None
    """None if the columns were not linked in time."""
    solver_error: float
    """The relative residual, or for total variation the relative duality gap."""
    iterations: int


def group_columns(features: Timeline, are_time_steps: bool) -> Timeline:
    """Return the sets of columns that are one quantity: those of each of the `features`, or each of a few signals."""
    if not are_time_steps and features.columns.size <= _MAX_SEPARATE_SIGNALS:
        return Timeline.of([features.columns.size, 1], 1)
    return features


def denoise_over_time(
    laplacian: Laplacian, values: Array, timeline: Timeline, settings: DenoiseSettings
) -> tuple[Array, list[DenoiseDiagnostics]]:
    """Denoise each feature's deviations from its node means, on the product of the graph with time.

    Parameters
    ----------
    laplacian
        The graph.
    values
        The n × d signals, with NaN for missing values. Every component needs an observed value of each feature.
    timeline
        The columns of each feature in time order, and the links between steps.
    settings
        The prior and any fixed parameters.

    Returns
    -------
    denoised : Array
        n × d values with none missing.
    diagnostics : list[DenoiseDiagnostics]
        One for each feature.
    """
    regularizer = Regularizer(laplacian, settings.prior)
    results = []
    diagnostics = []
    for series in timeline.split(values):
        node_order = order_nodes(laplacian.averaging_weights, series)
        if settings.noise is None:
            noise = estimate_noise(
                laplacian.averaging_weights, series, node_order, is_thorough=settings.strength is None
            )
        else:
            noise = Noise(settings.noise, settings.noise)
        is_missing = np.isnan(series)
        fill_range = find_fill_range(laplacian, series)
        means = compute_node_means(laplacian, series)
        series -= means
        denoised, diagnostic = _choose_and_fit(regularizer, series, timeline.links, noise, node_order, settings)
        denoised += means
        np.clip(denoised, *fill_range, out=denoised, where=is_missing)
        results.append(denoised)
        diagnostics.append(diagnostic)
    return timeline.join(results), diagnostics


def denoise_on_graph(
    laplacian: Laplacian, values: Array, features: Timeline, are_time_steps: bool, settings: DenoiseSettings
) -> tuple[Array, list[DenoiseDiagnostics]]:
    """Denoise each column on the graph alone.

    Parameters
    ----------
    laplacian
        The graph.
    values
        The n × d signals, with NaN for missing values. Every component needs an observed value in each column.
    features
        The columns of each feature. Its links are ignored.
    are_time_steps
        Whether the columns of a feature are one quantity at different times.
    settings
        The prior and any fixed parameters.

    Returns
    -------
    denoised : Array
        n × d values with none missing.
    diagnostics : list[DenoiseDiagnostics]
        One for all columns, one for each feature, or one for each column: the fewest that describe the result.
    """
    regularizer = Regularizer(laplacian, settings.prior)
    node_order = order_nodes(laplacian.averaging_weights, values)
    column_count = values.shape[1]
    is_separate = group_columns(features, are_time_steps) is not features
    if is_separate:
        features = Timeline.of([column_count], 0)
    groups = []
    for columns in features.columns:
        if settings.noise is None:
            series = features.series(values, columns)
            estimates = estimate_noise_by_group(
                laplacian.averaging_weights,
                series,
                node_order,
                are_time_steps=are_time_steps,
                is_thorough=settings.strength is None,
            )
            groups += [(columns[indices], noise) for indices, noise in estimates]
        else:
            groups.append((columns, Noise(settings.noise, settings.noise)))

    if settings.strength is not None:
        no_links = np.zeros(column_count - 1)
        denoised, diagnostic = _choose_and_fit(
            regularizer, np.array(values, order="C"), no_links, groups[0][1], node_order, settings
        )
        if all(noise == diagnostic.noise for _, noise in groups):
            return denoised, [diagnostic]
        diagnostics = [replace(diagnostic, noise=noise) for _, noise in groups]
    else:
        if is_separate:
            groups = [(np.array([column]), noise) for columns, noise in groups for column in columns]
        denoised = np.empty(values.shape)
        diagnostics = []
        for columns, noise in groups:
            no_links = np.zeros(len(columns) - 1)
            fitted, diagnostic = _choose_and_fit(
                regularizer, values.take(columns, 1), no_links, noise, node_order, settings
            )
            denoised[:, columns] = fitted
            diagnostics.append(diagnostic)
    if len(groups) == len(features.columns):
        return denoised, diagnostics
    group_indices = np.empty(column_count, int)
    for index, (columns, _) in enumerate(groups):
        group_indices[columns] = index
    return denoised, [diagnostics[index] for index in group_indices]


def _choose_and_fit(
    regularizer: Regularizer, values: Array, links: Array, noise: Noise, node_order: Array, settings: DenoiseSettings
) -> tuple[Array, DenoiseDiagnostics]:
    """Choose the parameters that `settings` leaves open, and fit `values`, which may be overwritten."""
    # A given strength leaves only the time weight to choose, and any plausible noise level serves for that.
    assumed_level = noise.level or (noise.upper_bound if settings.strength else 0.0)
    strength, time_weight = choose_parameters(
        regularizer,
        values,
        links,
        assumed_level,
        node_order,
        strength=settings.strength,
        time_weight=settings.time_weight,
    )
    fit = regularizer.fit(values, time_weight * links, strength, settings.tol or _DEFAULT_TOLERANCES[settings.prior])
    reported_weight = time_weight if links.any() else None
    return fit.values, DenoiseDiagnostics(noise, strength, reported_weight, fit.error, fit.iterations)
