"""Signals on the nodes, from files, attributes and impulses."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, issparse, sparray

from gspcli.errors import InputError, counted, option
from gspcli.formats.files.limits import LARGEST_VALUE
from gspcli.formats.files.source import Source, open_source
from gspcli.formats.registry import detect, load, main_file, read_raw_table
from gspcli.formats.roles.applicability import mark_applicable_options
from gspcli.formats.roles.array_axes import resolve_node_axis, resolve_time_axis
from gspcli.formats.signals.concatenation import concatenate_signals
from gspcli.formats.signals.join import join_by_id, validate_node_order
from gspcli.formats.tables.columns import select_signals
from gspcli.formats.tables.numbers import BadNumber, parse_numbers
from gspcli.model.arrays import Array
from gspcli.model.graph import Graph
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Axis, Layout, Signals, default_names


def read_signal_files(paths: Sequence[Path], graph: Graph, layout: SignalLayout, allow_missing: bool) -> Signals:
    """Return the signals in all the files as one set, with a row for each node."""
    parts = [read_signals(path, graph, layout, allow_missing) for path in paths]
    return concatenate_signals(parts, [path.name.partition(".")[0] for path in paths])


def read_signals(path: Path, graph: Graph, layout: SignalLayout, allow_gaps: bool = False) -> Signals:
    """Return the signals in a file of any format, with a row for each node."""
    with open_source(main_file(path)) as source:
        format = detect(source)
        mark_applicable_options(format, layout)
        if format.read_signals:
            return load(format.read_signals)(source, graph, layout, allow_gaps)
        from gspcli.formats.signals.table import read_signal_table

        return read_signal_table(read_raw_table(source, sheet=layout.variable), graph, layout, allow_gaps)


def read_npy_signals(source: Source, graph: Graph, layout: SignalLayout, allow_gaps: bool) -> Signals:
    """Return the signals in an npy file, by position."""
    from gspcli.formats.arrays.npy import read_array

    return signals_by_position(source.name, read_array(source.name, source.data(), allow_complex=True), graph, layout)


def read_market_signals(source: Source, graph: Graph, layout: SignalLayout, allow_gaps: bool) -> Signals:
    """Return the signals in a Matrix Market file, by position."""
    from gspcli.formats.arrays.matrix_market import read_market_matrix

    return signals_by_position(source.name, read_market_matrix(source), graph, layout)


def read_bundle_signals(source: Source, graph: Graph, layout: SignalLayout, allow_gaps: bool) -> Signals:
    """Return the signals in another bundle, joined by id."""
    from gspcli.formats.bundle import read_bundle

    name, other = source.name, read_bundle(source)
    if not other.signal:
        hint = " Run `igft` on it." if other.coefficients else ""
        raise InputError(f"{name} holds no signal on its nodes.{hint}")
    signals = select_signals(name, other.signal, layout)
    if not other.graph.nodes.equals(graph.nodes):
        signals = signals.with_node_labels(None)
    return join_by_id(name, signals, graph, other.graph.nodes, allow_gaps)


def signals_by_position(name: str, array: Array | sparray, graph: Graph, layout: SignalLayout) -> Signals:
    """Return the signals in a dense array of up to three axes, or in a sparse matrix. One axis is the nodes."""
    validate_node_order(name, graph)
    if array.ndim == 2 and array.shape[0] == array.shape[1] and layout.time_axis == 0 and layout.nodes_in is None:
        layout = replace(layout, nodes_in="columns")
    node_axis = resolve_node_axis(name, array.shape, len(graph.nodes), layout)
    time_axis = resolve_time_axis(name, array.shape, node_axis, layout)
    if issparse(array):
        data = csr_array(array.T if node_axis else array, dtype=float)
        if not data.has_canonical_format:
            data = data.copy()  # its arrays may be read-only views of the file
            data.sum_duplicates()
    else:
        data = np.moveaxis(array, node_axis, 0).reshape(array.shape[node_axis], -1)
        data = data.astype(np.result_type(array.dtype, float), copy=False)
    axes = [Axis("time" if node_axis else "signal", default_names(data.shape[1]))]
    if array.ndim == 3:
        kinds = {axis: "time" if axis == time_axis else "feature" for axis in range(3) if axis != node_axis}
        axes = [Axis(kind, tuple(map(str, range(array.shape[axis]))), kind) for axis, kind in kinds.items()]
    return select_signals(name, Signals(data, tuple(axes), Layout(node_axis, flat=array.ndim == 1)), layout)


def attribute_signal(graph: Graph, name: str) -> Signals:
    """Return a node attribute as a signal."""
    found, column = graph.attribute(name)
    try:
        values = column.astype(float) if isinstance(column, np.ndarray) else parse_numbers(column).values
    except BadNumber as bad:
        raise InputError(f"attribute {found!r} of node {graph.nodes[bad.row].as_py()!r}: {bad.problem}") from None
    return Signals.from_columns(values[:, None], (found,), flat=True)


def impulse_signal(graph: Graph, node: str) -> Signals:
    """Return the signal that is 1 at a node and 0 elsewhere."""
    values = np.zeros((len(graph.nodes), 1))
    values[graph.position(node)] = 1
    return Signals.from_columns(values, (f"impulse:{node}",), flat=True)


def completed(signals: Signals, graph: Graph, fill: float | None = None, keep_gaps: bool = False) -> Signals:
    """Return the signals with `fill` in their gaps. With none, a gap is an error, unless gaps are to be kept."""
    stored = signals.data.data if isinstance(signals.data, csr_array) else signals.values
    if (abs(np.array([stored.min(initial=0), stored.max(initial=0)], complex)) <= LARGEST_VALUE).all():
        return signals
    values = signals.values
    gaps = np.isnan(values)
    bad = (abs(values) > np.float64(LARGEST_VALUE)) | (gaps & (fill is None and not keep_gaps))
    if bad.any():
        row, column = np.argwhere(bad)[0]
        nodes = signals.node_ids(graph)
        place = f"signal {signals.names[column]!r} at node {nodes[int(row)].as_py()!r}"
        if not gaps[row, column]:
            size = "infinite" if np.isinf(values[row, column]) else f"past the limit of {LARGEST_VALUE:g}"
            raise InputError(f"{place} is {size}. Correct it.")
        raise InputError(
            f"{place} has no value ({counted(int(gaps.sum()), 'gap')} in all). "
            f"Give one with {option('fill', 'VALUE')}, or estimate it with `gspcli interpolate`."
        )
    return signals if keep_gaps else signals.holding(np.where(gaps, fill or 0.0, values))


def known_means(signals: Signals) -> Array:
    """Return the mean of each signal's known values."""
    known = ~np.isnan(signals.values)
    return signals.values.sum(0, where=known) / np.maximum(known.sum(0), 1)
