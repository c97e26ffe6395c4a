"""Reads a table of signals: a row for each node, a column for each node, or a row for each time and node."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from gspcli.errors import InputError, UsageError, counted, option
from gspcli.formats.roles import names
from gspcli.formats.roles.id_column import (
    IdColumn,
    IdMatch,
    list_id_candidates,
    reject_commented_nodes,
    resolve_id_column,
)
from gspcli.formats.roles.long_keys import resolve_long_keys
from gspcli.formats.roles.signal_columns import resolve_data_columns
from gspcli.formats.roles.signal_layout import find_label_columns, resolve_signal_header, resolve_table_axis
from gspcli.formats.roles.time_columns import reject_summary_rows, select_time_labels
from gspcli.formats.signals.join import join_by_id, validate_node_order
from gspcli.formats.signals.label_axes import heading_of, row_axes
from gspcli.formats.signals.long_table import read_long_table
from gspcli.formats.signals.missing_codes import without_text_codes
from gspcli.formats.signals.parts import paired_parts
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import find_name, find_requested_columns, select_signals
from gspcli.formats.tables.numbers import is_whole
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import text
from gspcli.model.arrow import take_rows
from gspcli.model.graph import Graph
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Axis, Layout, Signals, default_names
from gspcli.runtime.progress import note


def read_signal_table(table: RawTable, graph: Graph, layout: SignalLayout, allow_missing: bool) -> Signals:
    """Return the signals of `table` with a row for each node. Unless `allow_missing`, every node must be there."""
    if layout.node_axis == 2:
        raise UsageError(f"{option('nodes_in', 2)} does not fit {table.name}: a table has only rows and columns.")
    table = _rejoin_decimal_commas(resolve_signal_header(table, layout.header, graph.nodes))
    if not len(table):
        raise InputError(f"{table.name} is empty: it has a header and no rows.")
    reject_commented_nodes(table, graph.nodes)
    table = without_text_codes(table, layout.missing)
    if parts := _split_complex_parts(table, graph):
        real, imaginary = (read_signal_table(part, graph, layout, allow_missing) for part in parts)
        return replace(real, data=real.values + 1j * imaginary.values)
    header = IdMatch.from_labels(ids.clean(text(table.header), guarded=False), graph.nodes) if table.header else None
    if layout.node_axis == 1:
        return _read_node_columns(table, graph, layout, header, allow_missing)

    requested_id = _find_requested_id(table, layout)
    is_by_position = layout.id_column == "none"
    key = graph.reading.get("key")
    has_node_header = header is not None and (header.precision > 0.5 or header.coverage == 1)
    if not (has_node_header or is_by_position) and (keys := resolve_long_keys(table, graph.nodes, requested_id, key)):
        columns = _select_columns(table, layout, keys.columns)
        return read_long_table(table, graph, keys, columns, allow_missing, layout.needs_time)
    if requested_id is not None:
        id_column = IdColumn(requested_id, IdMatch.from_column(table, requested_id, graph.nodes))
        return _read_node_rows(table, graph, layout, id_column, allow_missing)
    if is_by_position:
        return _read_node_rows(table, graph, layout, None, allow_missing)

    _reject_other_domains(table, graph)
    selected = {find_name(name, table.header or [], table.width) for name in layout.columns}
    candidates = list_id_candidates(table, graph.nodes, key, selected)
    best = max(candidates, key=lambda candidate: (candidate.evidence, candidate.strength), default=None)
    if layout.node_axis is None and resolve_table_axis(table, len(graph.nodes), best and best.value, header) == 1:
        return _read_node_columns(table, graph, layout, header, allow_missing)
    return _read_node_rows(table, graph, layout, resolve_id_column(table, candidates), allow_missing)


def _find_requested_id(table: RawTable, layout: SignalLayout) -> int | None:
    """Return the id column that an option names. Where several files share the option, this one may lack it."""
    name = layout.id_column
    if name is None or name == "none":
        return None
    if layout.is_shared and find_name(name, table.header or [], table.width) is None:
        return None
    layout.applied.add("id_column")
    return table.find(name, option("id_column"))


def _select_columns(table: RawTable, layout: SignalLayout, assigned: set[int]) -> list[int]:
    if layout.columns:
        return find_requested_columns(table.name, table.header or [""] * table.width, layout, table.positions)
    return resolve_data_columns(table, assigned)


def _read_node_rows(
    table: RawTable, graph: Graph, layout: SignalLayout, id_column: IdColumn | None, allow_missing: bool
) -> Signals:
    columns = _select_columns(table, layout, {id_column.position} if id_column else set())
    signal_names = tuple(table.header[k] or f"x{k}" for k in columns) if table.header else default_names(len(columns))
    signals = Signals.from_columns(table.block(columns).values, signal_names, flat=len(columns) == 1)
    signals = signals.with_sources(list(map(table.heading, columns)))
    if id_column:
        return join_by_id(table.name, signals, graph, id_column.match.labels, allow_missing)
    return _join_by_position(table, signals, graph)


def _read_node_columns(
    table: RawTable, graph: Graph, layout: SignalLayout, header: IdMatch | None, allow_missing: bool
) -> Signals:
    label_columns = find_label_columns(table, len(graph.nodes), header)
    columns = sorted(set(range(table.width)) - set(label_columns))
    if not columns:
        raise InputError(f"{table.name} has no numeric column to use.")
    reject_summary_rows(table, label_columns)
    axes = _build_row_axes(table, label_columns)
    signals = select_signals(table.name, Signals(table.block(columns).values.T, axes, Layout(node_axis=1)), layout)
    if header and layout.id_column != "none":
        return join_by_id(table.name, signals, graph, take_rows(header.labels, np.array(columns)), allow_missing)
    return _join_by_position(table, signals, graph)


def _build_row_axes(table: RawTable, label_columns: list[int]) -> tuple[Axis, ...]:
    """Return the axes that the rows of a time × nodes table run through."""
    if axes := row_axes(table, label_columns):
        return axes
    if not label_columns:
        if table.empty_row_count:
            note(
                f"{table.name}: skipped {counted(table.empty_row_count, 'row')} without any value. "
                "If they are time steps, add a column of times."
            )
        return (Axis("time", tuple(map(str, range(len(table))))),)
    time_columns = select_time_labels(table, label_columns)
    labels = tuple(map(" ".join, zip(*(ids.clean(table.column(index)).to_pylist() for index in time_columns))))
    return (Axis("time", labels, heading_of(table, time_columns)),)


def _join_by_position(table: RawTable, signals: Signals, graph: Graph) -> Signals:
    n = len(graph.nodes)
    validate_node_order(table.name, graph)
    if len(signals.values) == n:
        return signals
    hint = "Add a column of ids, or give a row for each node."
    if table.header and len(table) == n - 1:
        hint = f"If its first row is data, give {option('signal_header', False)}."
    elif not table.header and len(table) == n + 1:
        hint = f"If its first row is a header, give {option('signal_header')}."
    raise InputError(f"{table.name} has {len(table):,} rows and {table.width:,} columns, for {n:,} nodes. {hint}")


def _reject_other_domains(table: RawTable, graph: Graph) -> None:
    """Raise an error for a table that gspcli writes with a row for each mode or edge."""
    normalized = [names.normalize_name(name) for name in table.header or ()]
    if any(map(names.is_node_id, normalized)):
        return
    if {"index", "eigenvalue"} <= set(normalized):
        raise InputError(
            f"{table.name} has a row for each mode (index, eigenvalue), and not for each node. "
            f"Transform its coefficients with `gspcli igft` and {option('coefficients', 'FILE')}."
        )
    if normalized[:2] == ["source", "target"]:
        endpoints = (IdMatch.from_column(table, index, graph.nodes) for index in (0, 1))
        if all((match.rows >= 0).all() for match in endpoints):
            raise InputError(
                f"{table.name} has a row for each edge (source, target), and not for each node. Give it to "
                f"`gspcli divergence` or `gspcli hodge`, or name its {option('id_column')}."
            )


def _rejoin_decimal_commas(table: RawTable) -> RawTable:
    """Rejoin a single column of decimal commas, which has no other delimiter to show that it is one column."""
    if table.delimiter != "," or table.width != 2 or table.header:
        return table
    are_halves = all(is_whole(integer) and (not decimals or decimals.isdecimal()) for integer, decimals in table.head)
    has_leading_zero = any(re.match(r"0.", decimals) for _, decimals in table.head)
    if not are_halves or not (table.titles or table.ragged or has_leading_zero):
        return table
    column = pc.binary_join_element_wise(table.column(0), table.column(1), ".", null_handling="skip")
    note(f"{table.name}: read as one column with decimal commas. If it is two columns, add a header.")
    return replace(table, store=[column], last_comment=None)


def _split_complex_parts(table: RawTable, graph: Graph) -> list[RawTable]:
    """Return the real and the imaginary table if every node has the columns NODE_re and NODE_im, and else []."""
    header = table.header or []
    pairs = paired_parts(header)
    stems = [header[index][:-3] for index in pairs]
    if len(pairs) != len(graph.nodes) or IdMatch.from_labels(text(stems), graph.nodes).coverage < 1:
        return []
    label_columns = sorted(set(range(table.width)) - {*pairs, *pairs.values()})
    part_header = [*(header[index] for index in label_columns), *stems]
    parts = (table.select_columns([*label_columns, *columns]) for columns in (pairs, pairs.values()))
    return [replace(part, header=part_header) for part in parts]
