"""Long tables: a row for each time and node, and a column for each measured quantity."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gspcli.errors import InputError, first_few, option
from gspcli.formats.roles.long_keys import LongKeys
from gspcli.formats.signals.join import join_by_id
from gspcli.formats.signals.label_axes import heading_of, label_axis
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.times.labels import parse_times
from gspcli.model.arrays import Array
from gspcli.model.arrow import to_numpy
from gspcli.model.graph import Graph
from gspcli.model.signals import Axis, Layout, LongForm, Signals
from gspcli.runtime import memory
from gspcli.runtime.progress import note


def read_long_table(
    table: RawTable, graph: Graph, keys: LongKeys, columns: Sequence[int], allow_missing: bool, needs_time: bool
) -> Signals:
    """Return `columns` as signals over time, in the order of time. An absent row is a missing value."""
    _reject_empty_keys(table, keys)
    are_all_known = bool((keys.match.rows >= 0).all())
    if not are_all_known and graph.reading.get("unlabelled"):
        raise InputError(
            f"{table.name} has ids ({first_few(keys.match.labels[:6].to_pylist())}) and the matrix has none, and a "
            f"long table has no order of nodes. Name the rows of the matrix with {option('node_list', 'FILE')}."
        )
    nodes, rows = (
        (graph.nodes, keys.match.rows[keys.id_indices]) if are_all_known else (keys.match.labels, keys.id_indices)
    )
    labelled = {index: label_axis(table, name, [index]) for index, name in keys.axis_names.items()}
    features = [pair for pair in labelled.values() if pair[0].name == "feature"]
    added = [pair for pair in labelled.values() if pair[0].name != "feature"]
    axes, indices = zip(*added, _build_time_axis(table, keys, needs_time), *features)
    shape = (len(nodes), *(len(axis.labels) for axis in axes))
    subject = f"{table.name}, as {len(nodes):,} nodes at {math.prod(shape[1:]):,} times,"
    memory.require(9.0 * math.prod(shape) * len(columns), subject, "Round the times, so that the nodes share them.")
    offsets = np.ravel_multi_index((rows, *indices), shape)
    _reject_repeated_keys(table, keys, offsets, math.prod(shape))
    values = np.full((math.prod(shape), len(columns)), np.nan)
    values[offsets] = table.block(columns).values
    form = _build_form(table, keys, columns)
    if len(columns) > 1:
        axes = (*axes, Axis("feature", form.values, "feature"))
    signals = Signals(values.reshape(len(nodes), -1), axes, Layout(node_axis=1, long=form))
    return join_by_id(table.name, signals, graph, nodes, allow_missing)


def _build_time_axis(table: RawTable, keys: LongKeys, needs_time: bool) -> tuple[Axis, Array]:
    """Return the distinct times in order, and each row's index among them."""
    axis, indices = label_axis(table, "time", keys.time_columns)
    try:
        times = parse_times(axis)
    except InputError:  # a command that needs the order of the times reports it
        return axis, indices
    if times is None:
        _validate_row_order(table, keys, axis, indices, needs_time)
        return axis, indices
    _, first_indices, ranks = np.unique(times, return_index=True, return_inverse=True)
    return replace(axis, labels=tuple(axis.labels[index] for index in first_indices.tolist())), ranks[indices]


def _validate_row_order(table: RawTable, keys: LongKeys, axis: Axis, indices: Array, needs_time: bool) -> None:
    """Check that all nodes list labels that are not times in one order, which is then the order of time."""
    by_node = keys.id_indices.argsort(kind="stable")
    is_same_node = np.diff(keys.id_indices[by_node]) == 0
    if keys.axis_names or (np.diff(indices[by_node])[is_same_node] >= 0).all():
        return
    message = (
        f"{table.name}: the labels {first_few(axis.labels)} are neither times nor numbers, and the nodes list them "
        "in different orders. Sort the rows by time, or write the times as dates or numbers."
    )
    if needs_time:
        raise InputError(message)
    note(message)


def _reject_empty_keys(table: RawTable, keys: LongKeys) -> None:
    for index in (*keys.time_columns, keys.node_column):
        if table.column(index).null_count:
            row = int(to_numpy(table.column(index).is_null()).argmax())
            raise InputError(f"{table.locate(row)}, {table.heading(index)}: each row needs a time and a node.")


def _reject_repeated_keys(table: RawTable, keys: LongKeys, offsets: Array, size: int) -> None:
    is_filled = np.zeros(size, bool)
    is_filled[offsets] = True
    if np.count_nonzero(is_filled) == len(offsets):
        return
    row = int(np.setdiff1d(np.arange(len(offsets)), np.unique(offsets, return_index=True)[1])[0])
    node = keys.match.labels[int(keys.id_indices[row])].as_py()
    time = " ".join(str(table.column(index)[row].as_py()).strip() for index in keys.time_columns)
    raise InputError(
        f"{table.locate(row)} repeats node {node!r} at time {time!r}. "
        "Keep one row for each time and node; if daylight-saving time ended, add the time zone."
    )


def _build_form(table: RawTable, keys: LongKeys, columns: Sequence[int]) -> LongForm:
    """Return the column names with which a result is written as this table was."""
    time_columns = keys.time_columns
    if not table.header:
        values = ("value",) if len(columns) == 1 else tuple(f"x{index}" for index in range(len(columns)))
        order = ("time", "node") if time_columns[0] < keys.node_column else ("node", "time")
        return LongForm("node", ("time",), values, order)
    names = [name or f"x{index}" for index, name in enumerate(table.header)]
    if any(" " in row[index] for row in table.head for index in time_columns[:-1]):  # a label cannot be split again
        names[time_columns[0]] = heading_of(table, time_columns)
        time_columns = time_columns[:1]
    return LongForm(
        names[keys.node_column],
        tuple(names[index] for index in time_columns),
        tuple(names[index] for index in columns),
        tuple(names[index] for index in sorted({*keys.columns, *columns})),
    )
