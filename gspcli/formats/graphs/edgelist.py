"""Edge lists: a table with a row for each edge."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import InputError, clip, option
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph
from gspcli.formats.roles.edge_layout import resolve_edge_header, resolve_edge_layout, resolve_size_line
from gspcli.formats.roles.endpoints import is_edge_number, resolve_endpoints
from gspcli.formats.roles.header import describe_first_row
from gspcli.formats.roles.id_column import reject_commented_nodes
from gspcli.formats.roles.third_column import may_be_weight
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import is_number
from gspcli.formats.tables.preamble import is_dictionary
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array, Text, text
from gspcli.model.arrow import join_cells, scalar, take_rows, to_numpy
from gspcli.model.read_options import ReadOptions

_KONECT_BANNER = r"%\s*(sym|asym|bip)\b"
_KONECT_SIZES = r"%\s*(\d{1,18})(?:\s+\d+){1,2}\s*$"
_SNAP_SIZES = r"(?i)#\s*nodes:\s*\d+\s+edges:\s*(\d{1,18})\s*$"


def read_edge_list(table: RawTable, options: ReadOptions) -> ParsedGraph:
    """Return the edges of a table."""
    konect_kind = get_konect_kind(table)
    _validate_delimiter(table, options)
    if not konect_kind or options.header:
        table = resolve_edge_header(table, options)
        if table.last_comment and not table.header and options.source in table.last_comment:
            table = replace(table, header=table.last_comment)
    if not len(table):
        raise InputError(f"{table.name} is empty: it has a header and no edges.")
    if options.input_format != "edgelist":
        _validate_edge_count(table, konect_kind)
    if not konect_kind:
        resolve_edge_layout(table, options)

    weight_name = options.weight or options.distance or ("" if options.unweighted or konect_kind else None)
    endpoints = resolve_endpoints(table, options.source, options.target, weight_name, is_declared=bool(konect_kind))
    source_ids, target_ids = (_get_endpoint_cells(table, index) for index in endpoints)
    if konect_kind == "bip":
        nodes, source, target = _number_bipartite_nodes(source_ids, target_ids)
    else:
        nodes, source, target = ids.number_endpoints(source_ids, target_ids, guarded=table.delimiter is not None)
        _validate_ids(table, endpoints, nodes, source, target)
        if options.header is None and not table.header:
            resolve_size_line(table, len(nodes), is_last_node=source[0] == len(nodes) - 1)

    indices = [index for index in range(table.width) if index not in endpoints and not is_edge_number(table, index)]
    columns = [EdgeColumn.of_table(table, index) for index in indices]
    implied = None
    if table.width == 3 and is_dictionary(table.head[0][2]):
        from gspcli.formats.graphs.edge_dictionaries import read_dictionary_columns

        columns = read_dictionary_columns(table.column(2), table.locate)
    elif (konect_kind and columns) or (
        len(columns) == 1 and weight_name is None and indices[0] > min(endpoints) and may_be_weight(table, indices[0])
    ):
        implied = columns[0]
    graph = ParsedGraph("edgelist", nodes, source, target, table.locate, columns, implied, lists_nodes=False)
    if not konect_kind:
        return replace(graph, implied_is_guess=True)
    is_directed = konect_kind == "asym"
    return replace(graph, format="konect", undirected=not is_directed, declares_direction=is_directed)


def get_konect_kind(table: RawTable) -> str | None:
    """Return "sym", "asym" or "bip" if the table starts with KONECT's banner, and else None."""
    match = re.match(_KONECT_BANNER, table.comments[0]) if table.comments else None
    return match[1] if match else None


def _validate_delimiter(table: RawTable, options: ReadOptions) -> None:
    """Raise an error if the rows were not split, or were split inside an id such as (0, 1)."""
    if table.width < 2:
        raise InputError(f"{describe_first_row(table)} has 1 column, and an edge needs 2. Give {option('delimiter')}.")
    first, second = table.head[0][:2]
    closing = {"(": ")", "[": "]", "'": "'"}.get(first[:1])
    is_spreadsheet_escape = first.startswith("'") and first.lstrip("'")[:1] in "=+-@"
    if options.delimiter or not closing or is_spreadsheet_escape or closing in first[1:]:
        return
    if second[1:].partition(" ")[0].endswith(closing):
        raise InputError(
            f"{describe_first_row(table)} is split inside an id. "
            f"Put ids in double quotes, or give {option('delimiter')}."
        )


def _validate_edge_count(table: RawTable, konect_kind: str | None) -> None:
    """Raise an error if a KONECT or SNAP comment states more edges than the table has rows."""
    pattern, lines = (_KONECT_SIZES, table.comments[1:2]) if konect_kind else (_SNAP_SIZES, table.comments[:20])
    for line in lines:
        match = re.match(pattern, line.strip())
        if match and int(match[1]) > len(table):
            raise InputError(
                f"{table.name} has {len(table):,} edges, but its comment {clip(line.strip())!r} states {match[1]}, "
                f"so it may be truncated. To read it as it is, give {option('input_format', 'edgelist')}."
            )


def _get_endpoint_cells(table: RawTable, index: int) -> Text:
    column = table.column(index)
    if column.null_count:
        row = pc.index(column.is_null(), scalar(True)).as_py()
        hint = f", unless this is {option('input_format', 'adjlist')}" if table.ragged and not table.header else ""
        raise InputError(
            f"{table.locate(row)}: an endpoint is missing ({table.heading(index)}). Each edge needs two{hint}."
        )
    return column


def _number_bipartite_nodes(source_ids: Text, target_ids: Text) -> tuple[Text, Array, Array]:
    """Return the nodes L… and R… of two separate id spaces, and the node indices of the endpoints."""
    left_nodes, source, _ = ids.number_endpoints(source_ids, source_ids)
    right_nodes, target, _ = ids.number_endpoints(target_ids, target_ids)
    nodes = pa.concat_arrays([join_cells("L", left_nodes), join_cells("R", right_nodes)])
    return nodes, source, target + len(left_nodes)


def _validate_ids(table: RawTable, endpoints: tuple[int, int], nodes: Text, source: Array, target: Array) -> None:
    """Raise an error for an empty id, a repeated header, or a comment line that starts with a node's id."""
    column_names = [table.header[index] for index in endpoints] if table.header else ["", ""]
    matches = to_numpy(pc.is_in(nodes, text(["", *column_names]))).nonzero()[0]
    index_by_id = dict(zip(take_rows(nodes, matches).to_pylist(), matches))
    if "" in index_by_id:
        row = int(((source == index_by_id[""]) | (target == index_by_id[""])).argmax())
        raise InputError(f"{table.locate(row)}: an endpoint is blank. Each edge needs two.")
    if all(name in index_by_id and not is_number(name) for name in column_names):
        is_header = (source == index_by_id[column_names[0]]) & (target == index_by_id[column_names[1]])
        if is_header.any():
            raise InputError(f"{table.locate(int(is_header.argmax()))}: this row repeats the header. Remove it.")
    reject_commented_nodes(table, nodes)
