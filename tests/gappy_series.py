"""Seeded series and patterns of missing values for measuring `interpolate --time` against a known truth."""

import numpy as np

SERIES_FAMILIES = ("trend", "season", "trend-and-season", "random-walk", "noisy-season")
GAP_PATTERNS = (
    "random",
    "mostly-missing",
    "runs",
    "leading",
    "trailing",
    "staggered-ends",
    "outage",
    "random-and-trailing",
    "every-fourth-step",
    "whole-nodes",
)


def build_series(family, points, step_count, rng):
    """Return nodes × steps values whose level, slope and phase vary smoothly with the nodes' `points`."""
    shape = len(points), step_count
    times = np.arange(step_count)
    levels = 20 + 5 * points[:, :1] + rng.normal(size=(len(points), 1))
    trend = 30 * (1 + points[:, 1:]) * times / step_count
    season = (4 + 3 * points[:, 1:]) * np.sin(
        2 * np.pi * times / rng.uniform(24, 60) + points[:, :1] + rng.uniform(0, 7)
    )
    if family == "random-walk":
        return levels + rng.normal(size=shape).cumsum(1)
    if family == "noisy-season":
        return levels + season + 2 * rng.normal(size=shape)
    pattern = {"trend": trend, "season": season, "trend-and-season": trend + season}[family]
    return levels + pattern + 0.02 * rng.normal(size=shape)


def build_gaps(pattern, shape, rng):
    """Return a nodes × steps mask of missing values."""
    node_count, step_count = shape
    times = np.broadcast_to(np.arange(step_count), shape)
    length = int(rng.integers(6, step_count // 8))
    start = int(rng.integers(step_count // 4, step_count // 2))
    runs = rng.random((node_count, step_count // length + 1)) < 0.2
    return {
        "random": rng.random(shape) < 0.2,
        "mostly-missing": rng.random(shape) < 0.8,
        "runs": np.repeat(runs, length, axis=1)[:, :step_count],
        "leading": times < length,
        "trailing": times >= step_count - length,
        "staggered-ends": times >= step_count - rng.integers(-length, 3 * length, (node_count, 1)),
        "outage": (times >= start) & (times < start + length),
        "random-and-trailing": (rng.random(shape) < 0.1) | (times >= step_count - length),
        "every-fourth-step": times % 4 > 0,
        "whole-nodes": np.broadcast_to(rng.permutation(node_count)[:, None] < node_count // 5, shape),
    }[pattern]
