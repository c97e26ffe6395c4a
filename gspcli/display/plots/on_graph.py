"""Plots that are one picture of the graph, or a grid of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from gspcli.core.graph.laplacian import degrees
from gspcli.display.messages import plot_label
from gspcli.display.plots.colours import DARKENING, Scale, class_scale, phase_scale, scale_of
from gspcli.display.plots.drawing import MOST_ARROWS, Drawing
from gspcli.display.plots.page import Page, name_ticks
from gspcli.errors import counted
from gspcli.model.arrays import Array
from gspcli.model.result import Result

MOST_PANELS = 9
_NAMED_CLASSES = _NAMED_SAMPLES = 20


@dataclass(frozen=True)
class Panel:
    """Real values to show in colour, with a title, and a label for the colour bar."""

    title: str
    label: str
    values: Array
    scale: Scale


def panels_of(page: Page, title: str, label: str, values: Array, skewed: bool = False) -> list[Panel]:
    """Return one panel for real values; for complex ones, their magnitude and their phase."""
    if values.dtype.kind != "c":
        return [Panel(title, label, values, scale_of(page.settings, values, skewed=skewed))]
    return [
        Panel(f"{title}, magnitude", f"|{label}|", abs(values), scale_of(page.settings, abs(values))),
        Panel(f"{title}, phase", f"phase of {label} (rad)", np.angle(values), phase_scale()),
    ]


def show(drawing: Drawing, axes: Axes, panel: Panel) -> None:
    """Draw a panel's values on the nodes."""
    drawing.page.colour_bar(drawing.nodes(axes, panel.values, panel.scale), axes, panel.label)
    axes.set_title(panel.title)


def show_all(page: Page, result: Result, panels: Sequence[Panel]) -> Drawing:
    """Draw a grid of panels, and name the nodes if there is room."""
    drawing = Drawing(page, result.bundle.graph)
    for axes, panel in zip(drawing.panels(len(panels)), panels):
        show(drawing, axes, panel)
    if len(panels) == 1:
        drawing.name_if_few(page.cells[0])
    return drawing


def show_classes(drawing: Drawing, axes: Axes, classes: Array, names: Sequence[str], label: str) -> None:
    """Draw a colour for each class, and name them on the colour bar."""
    drawn = drawing.nodes(axes, classes, class_scale(drawing.page.settings, len(names)))
    bar = drawing.page.colour_bar(drawn, axes, label)
    name_ticks(bar.ax.yaxis, names, _NAMED_CLASSES)
    bar.minorticks_off()


def graph(page: Page, result: Result) -> None:
    """Draw the graph, with the nodes coloured by their degrees."""
    W, weights = result.bundle.graph.adjacency, result.bundle.graph.edge_weights
    title = f"{counted(W.shape[0], 'node')}, {counted(len(weights), 'edge')}"
    label = "degree" if (weights == 1).all() else "weighted degree"
    show_all(page, result, panels_of(page, title, label, degrees(W, result.bundle.graph.signed_degrees), skewed=True))


def modes(page: Page, result: Result) -> None:
    """Draw eigenvectors, each with its eigenvalue."""
    table, spectrum = result.table(), result.bundle.spectrum
    assert spectrum is not None and spectrum.eigenvectors is not None
    vectors, panels = spectrum.eigenvectors, list[Panel]()
    names = [name.removesuffix("_re") for name in table.names if not name.endswith("_im")]
    for index in page.chosen(names, 6 if vectors.dtype.kind == "c" else MOST_PANELS):
        title = f"{names[index]}, λ = {spectrum.eigenvalues[index]:.4g}"
        panels += panels_of(page, title, names[index], vectors[:, index])
    show_all(page, result, panels)


def _columns(page: Page, names: Sequence[str], block: Array | None) -> list[tuple[str, Array]]:
    assert block is not None
    return [(plot_label(names[index]), block[:, index]) for index in page.chosen(names, MOST_PANELS)]


def node_energy(page: Page, result: Result) -> None:
    """Draw each node's part of the Dirichlet energy."""
    table = result.table()
    columns = _columns(page, table.names, table.block)
    show_all(page, result, [panels_of(page, name, f"energy of {name}", values)[0] for name, values in columns])


def edge_values(page: Page, result: Result) -> None:
    """Draw a colour and a width for each edge."""
    table = result.table()
    form = "energy of {}" if result.report else "{}"
    columns = _columns(page, table.names, table.block)
    panels = [panel for name, values in columns for panel in panels_of(page, name, form.format(name), values)]
    drawing = Drawing(page, result.bundle.graph)
    for axes, panel in zip(drawing.panels(len(panels)), panels):
        page.colour_bar(drawing.along_edges(axes, panel.values, panel.scale), axes, panel.label)
        axes.set_title(panel.title)


def flows(page: Page, result: Result) -> None:
    """Draw the size of each flow, and on a small graph an arrow along its sign. The parts of a flow share a scale."""
    signals = result.bundle.edge_signal
    assert signals is not None
    if signals.values.dtype.kind == "c":
        edge_values(page, result)
        return
    form = "gradient of {}" if result.bundle.history[-1]["command"] == "gradient" else "{}"
    columns = [(form.format(name), values) for name, values in _columns(page, signals.names, signals.values)]
    drawing = Drawing(page, result.bundle.graph)
    parts = [abs(values) for _, values in columns] if result.before else []
    count = len(signals.values) * (1 if page.settings.edges is None else page.settings.edges)
    arrows = count <= 2 * MOST_ARROWS or len(drawing.points) <= 250
    for axes, (name, values) in zip(drawing.panels(len(columns)), columns):
        scale = scale_of(page.settings, abs(values), np.zeros(1), *parts, palette=DARKENING)
        page.colour_bar(drawing.along_edges(axes, abs(values), scale, values if arrows else None), axes, f"|{name}|")
        axes.set_title(name)
        drawing.name_if_few(axes)
    if arrows:
        page.caption("Arrows point along the flow.")


def clusters(page: Page, result: Result) -> None:
    """Draw a colour for each cluster."""
    labels, drawing = result.table().columns["cluster"], Drawing(page, result.bundle.graph)
    (axes,), count = drawing.panels(1), int(labels.max()) + 1
    show_classes(drawing, axes, labels, list(map(str, range(count))), "cluster")
    drawing.name_if_few(axes)
    axes.set_title(f"{count:,} clusters")


def samples(page: Page, result: Result) -> None:
    """Draw the chosen nodes in rings, and colour them by rank."""
    ranks = np.asarray(result.bundle.graph.attributes["rank"])
    chosen = np.flatnonzero(ranks > 0)
    drawing = show_all(page, result, panels_of(page, f"{len(chosen):,} of {len(ranks):,} nodes chosen", "rank", ranks))
    drawing.ring(page.cells[0], chosen)
    if len(chosen) <= _NAMED_SAMPLES < len(ranks) / 2:
        drawing.name(page.cells[0], chosen, result.bundle.graph.nodes.take(chosen).to_pylist())


def decoupling(page: Page, result: Result) -> None:
    """Draw the structural-decoupling index, with a ring where it is significant."""
    columns, title = result.table().columns, f"structural decoupling, above {result.facts['modes']} modes"
    drawing = show_all(page, result, panels_of(page, title, "log₂(decoupled / coupled)", columns["index"]))
    if "q" in columns:
        drawing.ring(page.cells[0], np.flatnonzero(columns["q"] < 0.05))
        page.caption("Rings mark the nodes with q < 0.05." if (columns["q"] < 0.05).any() else "No node has q < 0.05.")
