"""Signals over time, or more signals than fit on a page, as heat maps with a row for each node."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gspcli.display.messages import plot_label
from gspcli.display.plots.colours import paired_scales, scale_of
from gspcli.display.plots.drawing import MARK
from gspcli.display.plots.on_graph import MOST_PANELS, Panel, panels_of
from gspcli.display.plots.page import Page, name_ticks
from gspcli.display.plots.settings import split_names
from gspcli.display.plots.spectra import curves_of, response
from gspcli.formats.times.labels import parse_times
from gspcli.model.arrays import Array
from gspcli.model.result import Result
from gspcli.model.signals import Axis, Signals

_FEW_STEPS = 3
_MOST_MAPS = 6
_MOST_CELLS = (400, 1100)  # down and across


def long_axis(signals: Signals) -> int:
    """Return which axis is time, or else has the most labels."""
    axes = signals.axes
    return max(range(len(axes)), key=lambda k: (axes[k].name == "time", axes[k].name != "kernel", len(axes[k].labels)))


def is_series(page: Page, signals: Signals) -> bool:
    """Return whether there are too many steps to draw each on the graph, and the user has not picked out some."""
    along = signals.axes[long_axis(signals)]
    many = len(along.labels) > (_FEW_STEPS if along.name == "time" else MOST_PANELS)
    if page.settings.signals is None:
        return many
    series = {*_series_names(signals), *(label for axis in signals.axes if axis is not along for label in axis.labels)}
    return many and {*split_names(page.settings.signals, list(series))} <= series


def heat_maps(page: Page, result: Result, marked: tuple[Array, Array] | None = None) -> None:
    """Draw a map for each kernel or feature, or one before and one after; `marked` are nodes and columns to ring."""
    after, before = result.bundle.signal, result.before
    assert after is not None
    along, names = after.axes[long_axis(after)], _series_names(after)
    times = parse_times(along)
    order = np.arange(len(along.labels)) if times is None else times.argsort(kind="stable")
    sizes = [len(axis.labels) for axis in after.axes]
    columns = np.moveaxis(np.arange(len(after.names)).reshape(sizes), long_axis(after), -1).reshape(len(names), -1)
    paired = before is not None and before.names == after.names and after.values.dtype.kind != "c"
    shown = page.chosen(names, 1 if paired else _MOST_MAPS) if len(names) > 1 else [0]
    columns, panels = columns[shown][:, order], list[Panel]()
    ids, steps_are = after.node_ids(result.bundle.graph).to_pylist(), "steps" if along.name == "time" else "signals"
    for index, steps in zip(shown, columns):
        name, new = plot_label(names[index]), after.values[:, steps]
        if before and paired:
            pair = _pooled(before.values[:, steps]), _pooled(new)
            titles = (f"{name}, {when}".removeprefix("value, ") for when in ("before", "after"))
            panels += map(Panel, titles, [name] * 2, pair, paired_scales(page.settings, *map(_bulk, pair)))
        else:
            title = name if len(names) > 1 else f"{len(ids):,} nodes × {len(steps):,} {steps_are}"
            parts = panels_of(page, title, name, _pooled(new))
            panels += [replace(parts[0], scale=scale_of(page.settings, _bulk(parts[0].values))), *parts[1:]]
    if (np.array([len(ids), len(order)]) > _MOST_CELLS).any():
        page.caption("Each cell is the mean over a few neighbouring rows or columns.")
    gains = curves_of(result)
    count = len(panels) + paired + bool(gains)
    cells = page.panels(count, (8.0, 4.4) if count == 1 else (5.8, 3.0), 1 + (count > 1), stretch=paired)
    labels = [along.labels[step] for step in order]
    for axes, panel in zip(cells, panels):
        bounds = (-0.5, len(order) - 0.5, len(ids) - 0.5, -0.5)
        image = axes.imshow(panel.values, aspect="auto", extent=bounds, interpolation_stage="data", **panel.scale)
        page.colour_bar(image, axes, panel.label)
        axes.set(title=panel.title, ylabel="node")
        name_ticks(axes.yaxis, ids, int(4 * page.cell_size[1]), size=7)
        _label_steps(page, axes, along, labels)
        if np.isnan(panel.values).any():
            page.caption("Grey values are missing.")
    if before and paired:
        _trace(cells[len(panels)], before.values[:, columns[0]], after.values[:, columns[0]], ids)
        cells[len(panels)].set_ylabel(page.bars[0].ax.get_ylabel())
        _label_steps(page, cells[len(panels)], along, labels)
    if gains:
        response(cells[-1], gains)
    for axes, steps in zip(cells, columns if marked else ()):
        assert marked is not None
        which, places = np.flatnonzero(np.isin(marked[1], steps)), steps.argsort()
        x = places[np.searchsorted(steps, marked[1][which], sorter=places)]
        style: Any = {"facecolors": "none", "clip_on": False, "rasterized": page.is_crowded(len(x))}
        axes.scatter(x, marked[0][which], 70, edgecolors="white", linewidths=2.6, **style)
        axes.scatter(x, marked[0][which], 70, edgecolors=MARK, linewidths=1.3, **style)


def _series_names(signals: Signals) -> list[str]:
    """Return a name for each combination of the labels of the axes besides the long one."""
    others = [axis.labels for index, axis in enumerate(signals.axes) if index != long_axis(signals)]
    if others:
        return list(map(":".join, product(*others)))
    return [signals.layout.long.values[0] if signals.layout.long else "value"]


def _bulk(values: Array) -> Array:
    """Return the values that a scale should span: all, unless a very few would take up most of it."""
    known = values[np.isfinite(values)]
    ends = np.quantile(known, [0.002, 0.998]) if len(known) > 1000 else known
    return ends if len(known) and 0 < np.ptp(ends) < 0.4 * np.ptp(known) else known


def _pooled(values: Array) -> Array:
    """Return the means over blocks, so that there are no more than a screen has pixels. Mostly missing is missing."""
    if (np.array(values.shape) <= _MOST_CELLS).all():
        return values
    known = np.isfinite(values)
    sums, counts, sizes = np.where(known, values, 0), known, np.ones((1, 1))
    for axis, length in enumerate(values.shape):
        ends = np.linspace(0, length, min(length, _MOST_CELLS[axis]) + 1).astype(int)
        sums, counts = np.add.reduceat(sums, ends[:-1], axis), np.add.reduceat(counts, ends[:-1], axis, np.int32)
        sizes = sizes * np.expand_dims(np.diff(ends), 1 - axis)
    return np.where(2 * counts >= sizes, sums / np.maximum(counts, 1), np.nan)


def _label_steps(page: Page, axes: Axes, along: Axis, labels: Sequence[str]) -> None:
    def broken(label: str) -> str:
        return re.sub(r"(?<=\d)[T ](?=\d+:)", "\n", label)

    sample = [broken(plot_label(label)) for label in labels[:: len(labels) // 50 + 1]]
    letters = max(len(line) for label in sample for line in label.split("\n"))
    name_ticks(axes.xaxis, labels, min(8, int((page.cell_size[0] - 1.6) * 14 / (letters + 3))), size=8)
    axes.set_xticks(axes.get_xticks(), [broken(text.get_text()) for text in axes.get_xticklabels()])
    axes.set_xlabel(plot_label(along.heading or along.name))


def _trace(axes: Axes, before: Array, after: Array, ids: Sequence[str]) -> None:
    """Draw one node's values before and after: one with many gaps, or else one that changed by a typical amount."""
    gaps = np.isnan(before)
    counts = gaps.sum(axis=1) % gaps.shape[1]  # a node with no known value has nothing to compare
    changes = np.nansum((after - before) ** 2, axis=1)
    node = int(counts.argmax() if counts.any() else changes.argsort()[len(changes) // 2])
    changed = np.nansum(abs(after[node] - before[node])) > 0
    if changed:
        axes.plot(before[node], color="0.65", linewidth=0.7, label="before")
    axes.plot(after[node], color="C0", linewidth=0.9, label="after" if changed else "known")
    if len(filled := np.flatnonzero(gaps[node])):
        axes.plot(
            filled, after[node, filled], ".", color=MARK, markersize=3, label="filled", rasterized=len(filled) > 999
        )
    axes.set_title(f"node {plot_label(ids[node])}", loc="left")
    axes.margins(x=0)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, handlelength=1, columnspacing=0.8)
