"""Plots of training and of a model's answers."""

import numpy as np

from gspcli.display.messages import plot_label
from gspcli.display.plots.colours import scale_of
from gspcli.display.plots.drawing import Drawing
from gspcli.display.plots.on_graph import Panel, show, show_classes
from gspcli.display.plots.page import Page, legend, name_ticks, whole_ticks
from gspcli.model.result import Result

_NAMED_CLASSES = 20


def training(page: Page, result: Result) -> None:
    """Draw the kept run's losses and validation score by epoch, and its filters' gains by frequency."""
    assert result.curves is not None and result.response is not None
    facts, (epochs, training_loss, validation_loss, score) = result.facts, result.curves.cells
    kept, validated = result.table().columns["epoch"][facts["kept_run"] - 1], np.isfinite(score).any()
    page.suptitle(plot_label(facts["model"]))
    losses, *scores, gains = page.panels(2 + validated, (4.1, 3.4))
    marker = "o" if len(epochs) <= 20 else ""
    losses.plot(epochs, training_loss, marker=marker, markersize=3, label="training")
    losses.set(title="learning curves", ylabel="squared error" if facts["score"] == "R²" else "cross-entropy")
    for axes in scores:
        losses.plot(epochs, validation_loss, "C1", marker=marker, markersize=3, label="validation")
        axes.plot(epochs, score, "C1", marker=marker, markersize=3)
        axes.set(title="validation score", ylabel=facts["score"])
    for axes in (losses, *scores):
        axes.axvline(kept, color="0.5", linestyle=":", label=f"kept: epoch {kept}")
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(whole_ticks())
    losses.legend()
    responses = result.response()
    frequencies, *curves = responses.cells
    for name, curve in zip(responses.names, curves):
        gains.plot(frequencies, curve, ".-" if facts["model"].startswith("spectral") else "-", label=plot_label(name))
    title = "frequency response" if len(curves) == 1 else "strongest filters"
    gains.set(title=title, xlabel="frequency λ" + ("" if "laplacian" in facts else " of I − Â"), ylabel="gain g(λ)")
    legend(gains)


def node_labels(page: Page, result: Result) -> None:
    """Draw the predicted classes on the graph, and the confidence in them; or the predicted values."""
    columns, signals, drawing = result.table().columns, result.bundle.signal, Drawing(page, result.bundle.graph)
    assert signals is not None
    classified = "confidence" in columns
    *labelled, shaded = drawing.panels(1 + classified)
    for axes in labelled:
        show_classes(drawing, axes, signals.values.argmax(axis=1), signals.names, "class")
        axes.set_title("predicted class")
    values, name = (columns["confidence"], "confidence") if classified else (columns["label"], "predicted value")
    show(drawing, shaded, Panel(name, name, values, scale_of(page.settings, values)))


def signal_labels(page: Page, result: Result) -> None:
    """Draw each signal's predicted class, shaded by the confidence in it; or its predicted value."""
    table = result.table()
    axes, places = page.chart(xlabel="signal", title="predictions"), np.arange(len(table))
    style = {"s": np.clip(4000 / len(table), 3, 30), "rasterized": page.is_crowded(len(table))}
    axes.xaxis.set_major_locator(whole_ticks())
    if "confidence" not in table.columns:
        axes.scatter(places, table.columns["label"], **style)
        axes.set_ylabel("predicted value")
        return
    classes, rows = np.unique(table.columns["label"].tolist(), return_inverse=True)
    confidence = table.columns["confidence"]
    drawn = axes.scatter(places, rows, c=confidence, **scale_of(page.settings, confidence, np.ones(1)), **style)
    page.colour_bar(drawn, axes, "confidence")
    name_ticks(axes.yaxis, list(classes), _NAMED_CLASSES)
    axes.set_ylabel("predicted class")
