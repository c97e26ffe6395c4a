"""Node keys and node lists: other ids, another order, and isolated nodes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError, counted, first_few, option, suggest
from gspcli.formats.files.source import open_source
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.registry import read_raw_table
from gspcli.formats.roles import names
from gspcli.formats.roles.header import HeaderContext, resolve_header
from gspcli.formats.roles.id_column import (
    IdMatch,
    find_requested_candidates,
    list_id_candidates,
    resolve_id_column,
    resolve_point_ids,
)
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import find_name
from gspcli.formats.tables.numbers import is_number
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.tokenizer import BLANKS
from gspcli.model.arrays import Array, Column, Text, numbered, text
from gspcli.model.arrow import scalar, take_rows, to_arrow
from gspcli.model.read_options import node_range
from gspcli.runtime import memory
from gspcli.runtime.progress import note

_MAX_SEARCHED_COLUMNS = 12


def with_node_key(name: str, parsed: ParsedGraph, key: str) -> ParsedGraph:
    """Return the graph with ids from a node attribute."""
    if key not in parsed.attributes:
        hint = suggest(key, parsed.attributes)
        raise InputError(f"{name} has no node attribute {key!r} for {option('node_key')}. {hint}")
    column = parsed.attributes[key]
    nodes = ids.clean(pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column, guarded=False)
    blank = ids.positions(text([""]), nodes)[0]
    if blank >= 0:
        raise InputError(f"{name}: node {parsed.nodes[int(blank)].as_py()!r} has no {key!r}, so that cannot be the id.")
    if twice := ids.repeated(nodes):
        raise InputError(f"{name}: several nodes share a {key!r} ({first_few(twice)}), so that cannot be the id.")
    return replace(parsed, nodes=nodes, unlabelled=False, remarks=parsed.remarks | {"key": key})


def with_node_list(parsed: ParsedGraph, given: str, requested_id: str | None = None) -> ParsedGraph:
    """Return the graph on the listed nodes, in their order. A list as long as an unlabelled matrix names its rows."""
    n, named = len(parsed.nodes), option("node_list", given if given.isdecimal() else Path(given))
    if (numbers := node_range(given)) is not None:
        memory.require(64.0 * len(numbers), named, "Is the number right?")
        nodes = numbered(len(numbers), numbers.start)
    else:
        key = parsed.remarks.get("key")
        nodes, is_requested = _read_ids(Path(given), parsed.nodes, parsed.unlabelled, requested_id, key)
        nodes = nodes if parsed.unlabelled else ids.spelled_like(nodes, parsed.nodes)
        if is_requested:
            parsed = replace(parsed, remarks=parsed.remarks | {"id_column": requested_id})
    if twice := ids.repeated(nodes):
        raise InputError(f"{given} lists these nodes more than once: {first_few(twice)}.")
    if parsed.unlabelled and len(nodes) == n:
        return replace(parsed, nodes=nodes, unlabelled=False)
    rows = ids.positions(parsed.nodes, nodes)
    if (rows < 0).any():
        if parsed.unlabelled:
            raise InputError(f"{named} has {len(nodes):,} ids for the matrix's {n:,} rows.")
        lacking = take_rows(parsed.nodes, rows < 0)
        raise InputError(f"{named} lacks {counted(len(lacking), 'node')} of the graph: {ids.in_words(lacking)}.")
    if len(nodes) > n:
        added = take_rows(nodes, np.bincount(rows, minlength=len(nodes)) == 0)
        note(f"{named} adds {counted(len(added), 'isolated node')}: {ids.in_words(added)}.")
    return on_nodes(parsed, nodes, rows)


def read_chosen_nodes(path: Path, nodes: Text) -> Array:
    """Return the ascending rows of the nodes that a list, or a column of a table, names."""
    listed, _ = _read_ids(path, nodes, unlabelled=False)
    rows = ids.positions(listed, nodes)
    if not len(rows):
        raise InputError(f"{path} lists no node.")
    if (rows < 0).any():
        unknown = take_rows(listed, rows < 0)
        raise InputError(f"{path} has {counted(len(unknown), 'id')} that the graph lacks: {ids.in_words(unknown)}.")
    return np.unique(rows)


def on_nodes(parsed: ParsedGraph, nodes: Text, rows: Array) -> ParsedGraph:
    """Return the graph on other nodes, given the row among them of each of its own."""
    attributes = moved(parsed.attributes, rows, len(nodes))
    source, target = rows[parsed.source], rows[parsed.target]
    return replace(parsed, nodes=nodes, source=source, target=target, attributes=attributes, unlabelled=False)


def moved(columns: dict[str, Column], rows: Array, length: int) -> dict[str, Column]:
    """Return columns of this length, with each value in its new row, and missing values in the others."""
    origins = np.full(length, -1)
    origins[rows] = np.arange(len(rows))
    absent = origins < 0

    def move(column: Column) -> Column:
        if not isinstance(column, np.ndarray):
            return column.take(to_arrow(origins, absent))
        return np.where(absent, np.nan, column[origins]) if absent.any() else column[origins]

    return {name: move(column) for name, column in columns.items()}


def resolve_node_header(table: RawTable, nodes: Text) -> RawTable:
    """Return a table that has a row for each of some `nodes` with its header, if it has one."""
    if table.header:
        return table
    searched = range(min(table.width, _MAX_SEARCHED_COLUMNS))
    matches = [IdMatch.from_column(table, index, nodes) for index in searched]
    index = max(searched, key=lambda index: matches[index].matched_count)
    is_node = bool(matches[index].rows[0] >= 0)
    has_names = not (is_node or is_number(table.head[0][index]))
    return resolve_header(table, None, HeaderContext(has_expected_names=has_names, starts_with_node=is_node))


def _read_ids(
    path: Path, nodes: Text, unlabelled: bool, requested_id: str | None = None, key: str | None = None
) -> tuple[Text, bool]:
    """Return the ids in a list, a row, or the id column of a table; and whether that column is `requested_id`."""
    with open_source(path) as source:
        table = read_raw_table(source, titles=False)
    if len(table) == 1 and not table.header:
        return ids.clean(text(table.head[0])), False
    has_id_name = any(map(names.is_node_id, table.header or table.head[0]))
    if table.delimiter == BLANKS and table.width > 1 and (table.ragged or not has_id_name):
        lines = _whole_lines(table)
        cells = max(IdMatch.from_column(table, index, nodes).matched_count for index in range(min(table.width, 8)))
        if unlabelled or IdMatch.from_labels(lines, nodes).matched_count >= cells:
            table = replace(table, store=[lines], last_comment=None)
    table = resolve_header(table, None, _make_header_context(table, nodes, unlabelled))
    if not len(table):
        return text([]), False
    if unlabelled:  # the values are no evidence, since the matrix has no ids to compare them with
        is_requested = requested_id is not None and find_name(requested_id, table.header or [], 0) is not None
        index = resolve_point_ids(table, requested_id if is_requested else None, True) if table.width > 1 else 0
        return ids.clean(table.column(index or 0)), is_requested
    candidates = list_id_candidates(table, nodes, key, may_add_nodes=True) if table.width > 1 else []
    candidates = [candidate for candidate in candidates if candidate.value]
    requested = find_requested_candidates(table, nodes, requested_id, candidates) if requested_id != "none" else []
    id_column = resolve_id_column(table, candidates + requested)
    return ids.clean(table.column(id_column.position if id_column else 0)), bool(requested)


def _make_header_context(table: RawTable, nodes: Text, unlabelled: bool) -> HeaderContext:
    first_row = table.head[0]
    if unlabelled:
        return HeaderContext(has_expected_names=len(table) == len(nodes) + 1, starts_with_node=True)
    is_node = bool((ids.positions(ids.clean(text(first_row[:_MAX_SEARCHED_COLUMNS])), nodes) >= 0).any())
    has_id_name = any(names.is_identifier(cell) or names.is_entity(cell) for cell in first_row)
    has_id_name = has_id_name or names.normalize_name(first_row[0]) in ("label", "labels", "x")
    # In a list an unknown first id is an isolated node, but in a table a row of unknown words is the header.
    are_words = table.width > 1 and not any(map(is_number, first_row))
    return HeaderContext(1, None, (has_id_name or are_words) and not is_node, is_node)


def _whole_lines(cells: RawTable) -> Text:
    """Return names with blanks in them, which the table reader took for columns."""
    import pyarrow.compute as pc

    return ids.clean(
        pc.binary_join_element_wise(*map(cells.column, range(cells.width)), scalar(" "), null_handling="skip")
    )
