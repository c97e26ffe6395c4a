"""Signals that come with no graph, so that their file must also say what the nodes are."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from scipy.sparse import csr_array

from gspcli.errors import InputError, first_few, option
from gspcli.formats.files.source import Source, open_source
from gspcli.formats.registry import Format, detect, load, read_raw_table
from gspcli.formats.roles import names
from gspcli.formats.roles.applicability import mark_applicable_options, validate_layout_applied
from gspcli.formats.roles.column_values import describe_column, get_sample, is_ascending_counter
from gspcli.formats.roles.header import HeaderContext, resolve_header
from gspcli.formats.roles.long_keys import may_be_node_column
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.roles.time_columns import is_time_part, list_time_candidates
from gspcli.formats.signals.label_axes import distinct_labels
from gspcli.formats.signals.missing_codes import without_text_codes
from gspcli.formats.signals.table import read_signal_table
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import select_signals
from gspcli.formats.tables.numbers import is_gap
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.times.labels import are_timestamps
from gspcli.model.arrays import Text, numbered, text
from gspcli.model.graph import Graph
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Signals

_MAX_LABEL_COLUMNS = 4
_MAX_SEARCHED_COLUMNS = 12


def read_nodes_and_signals(path: Path, layout: SignalLayout) -> tuple[Graph, Signals]:
    """Return the nodes, as a graph without edges, and their signals. By default a file is time × nodes."""
    with open_source(path) as source:
        format = detect(source)
        mark_applicable_options(format, layout)
        graph, signals = _read_file(source, format, layout)
    validate_layout_applied([source.name], layout)
    return graph, signals


def _read_file(source: Source, format: Format, layout: SignalLayout) -> tuple[Graph, Signals]:
    if format.read_bundle:
        bundle = load(format.read_bundle)(source)
        if not bundle.signal:
            raise InputError(f"{source.name} holds no signal on its nodes.")
        return bundle.graph, select_signals(source.name, bundle.signal, layout)
    if format.bare_arrays:
        signals = load(format.read_signals or "")(source, _build_empty_graph(numbered(0)), layout, True)
        return _build_empty_graph(numbered(signals.data.shape[0]), is_unlabelled=True), signals
    if format.read_signals:
        raise InputError(f"{source.name} is not a table or an array of signals. Save them as CSV or npy.")
    table = read_raw_table(source, sheet=layout.variable)
    # Distinct integers above fractions are ids, as they are where a graph's size leaves one extra row.
    table = resolve_header(table, layout.header, HeaderContext(extra_row_count=1), "signal_header")
    table = without_text_codes(table, layout.missing)
    if not len(table):
        raise InputError(f"{table.name} is empty: it has a header and no rows.")
    layout = replace(layout, header=bool(table.header))
    id_column = _resolve_id_column(table, layout)
    if id_column is not None:
        graph = _build_empty_graph(_reject_summary_node(table, distinct_labels(table, [id_column])[0]))
        name = table.header[id_column] if table.header else ""
        layout = replace(layout, id_column=name or str(table.get_position(id_column)))
    elif layout.node_axis == 0:
        graph = _build_empty_graph(numbered(len(table)), is_unlabelled=True)
    else:
        graph = _read_header_nodes(table, by_position=layout.id_column == "none")
        layout = replace(layout, nodes_in=layout.nodes_in or "columns")
    return graph, read_signal_table(table, graph, layout, True)


def _resolve_id_column(table: RawTable, layout: SignalLayout) -> int | None:
    """Return the column of ids, or None if the nodes are the columns or have no ids."""
    if layout.node_axis == 1 or layout.id_column == "none":
        return None
    if layout.id_column:
        return table.find(layout.id_column, option("id_column"))
    searched = range(min(table.width, _MAX_LABEL_COLUMNS) if table.header else 0)
    evidence, columns = Evidence.NAME, [index for index in searched if _is_id_name(table.heading(index))][:1]
    if not columns and layout.node_axis is None:
        evidence, columns = Evidence.VALUES, _find_long_table_ids(table)[:1]
    elif not columns and not table.is_numeric(0):
        evidence, columns = Evidence.VALUES, [0]
    candidates = [Candidate(index, evidence, describe_column(table, index)) for index in columns]
    return resolve_role(table.name, "the id column", candidates, f"{option('id_column', 'NAME')} names it.")


def _read_header_nodes(table: RawTable, by_position: bool) -> Graph:
    """Return a node for each column of a time × nodes table, after its leading columns of labels."""

    def is_label(index: int) -> bool:
        name = table.header[index] if table.header else "?"
        is_counter = index == 0 and table.width > 2 and is_ascending_counter(table, 0)
        return is_time_part(name) or names.is_row_number(name) or is_counter or not _may_be_node(table, index)

    label_count = len(list(takewhile(is_label, range(min(table.width, _MAX_LABEL_COLUMNS)))))
    if not table.header or by_position:
        return _build_empty_graph(numbered(table.width - label_count), is_unlabelled=True)
    columns = [index for index in range(label_count, table.width) if not label_count or _may_be_node(table, index)]
    nodes = ids.clean(text([table.header[index] for index in columns]), guarded=False)
    if repeated := ids.repeated(nodes):
        raise InputError(f"{table.name} has several columns named {first_few(repeated)}. Give each node one.")
    if len(nodes) < 2 <= label_count:
        raise InputError(f"{table.name} looks like a long table. Name its nodes with {option('id_column', 'NAME')}.")
    return _build_empty_graph(_reject_summary_node(table, nodes))


def _reject_summary_node(table: RawTable, nodes: Text) -> Text:
    """Return `nodes`, unless the last is a row or column of totals, which would be linked to all others."""
    if len(nodes) and names.is_summary(last := str(nodes[-1].as_py())):
        raise InputError(f"{table.name} ends with {last!r}, which summarizes the nodes and is not one. Remove it.")
    return nodes


def _find_long_table_ids(table: RawTable) -> list[int]:
    """Return the columns of text or integers that distinguish the rows of one time, if times recur."""
    searched = range(min(table.width, _MAX_SEARCHED_COLUMNS))
    time_columns = next((candidate.value for candidate in list_time_candidates(table, searched)), None)
    if not time_columns or len(distinct_labels(table, time_columns)[0]) > 0.75 * len(table):
        return []
    columns = [index for index in searched if index not in time_columns and may_be_node_column(table, index)]
    return [index for index in columns if len(distinct_labels(table, [*time_columns, index])[0]) == len(table)]


def _is_id_name(name: str) -> bool:
    return names.is_identifier(name) and not names.is_time(name) and not any(map(str.isdigit, name))


def _may_be_node(table: RawTable, index: int) -> bool:
    """Return True for a column of numbers, or an empty one: a sensor may be silent at first, or throughout."""
    cells = [cell for cell in get_sample(table, index) if not is_gap(cell)]
    return not cells or (table.is_numeric(index) and not (index == 0 and are_timestamps(cells)))


def _build_empty_graph(nodes: Text, is_unlabelled: bool = False) -> Graph:
    return Graph(nodes, csr_array((len(nodes), len(nodes))), reading={"unlabelled": is_unlabelled})
