"""The header of a signal table, and its axis role: whether the nodes are its rows or its columns."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from gspcli.errors import option
from gspcli.formats.roles import names
from gspcli.formats.roles.header import HeaderContext, resolve_header
from gspcli.formats.roles.id_column import IdColumn, IdMatch
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.roles.time_columns import is_time_part
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import is_gap, is_number, is_whole
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Text, text

_MAX_LABEL_COLUMNS = 4


def resolve_signal_header(table: RawTable, requested: bool | None, nodes: Text) -> RawTable:
    """Return a table of signals on `nodes` with its header, if it has one."""
    if table.header or requested is not None:
        return resolve_header(table, requested, HeaderContext())
    if table.last_comment and IdMatch.from_labels(text(table.last_comment), nodes).precision > 0.5:
        return replace(table, header=table.last_comment)
    first_row, n = table.head[0], len(nodes)
    match = IdMatch.from_labels(ids.clean(text(first_row)), nodes)
    text_indices = [index for index, cell in enumerate(first_row[:200]) if not is_gap(cell) and not is_number(cell)]
    corner_width = 0 if is_number(first_row[0]) else 1
    if len(text_indices) == 1 < table.width and match.rows[text_indices[0]] >= 0:
        lists_nodes = match.coverage == 1 < n
        starts_with_node = True
    else:
        labels = list(filter(is_number, first_row))
        is_square = len(table) == n == table.width
        lists_nodes = match.coverage == 1 and len(labels) == n > 2 and all(map(is_whole, labels)) and not is_square
        may_be_partial = 1 < table.width != n != len(table) - 1 and all(map(is_whole, first_row))
        starts_with_node = may_be_partial and IdMatch.from_column(table, 0, nodes).precision > 0.5
    has_node_columns = len(table) == n == table.width - corner_width  # so the row count is no evidence
    extra_row_count = -1 if has_node_columns else len(table) - n
    context = HeaderContext(0, extra_row_count, lists_nodes and len(table) > 1, starts_with_node)
    return resolve_header(table, None, context, "signal_header")


def resolve_table_axis(table: RawTable, n: int, id_column: IdColumn | None, header: IdMatch | None) -> int:
    """Return 0 if the table has a row for each of the `n` nodes, and 1 if it has a column for each.

    `id_column` is the best candidate for the id column, and `header` is the header looked up among the nodes.
    """
    column_fit = id_column.match.fit if id_column else 0
    is_named = id_column is not None and names.is_node_id(table.heading(id_column.position))
    header_coverage = header.coverage if header else 0
    in_rows = Candidate(0, Evidence.NAME, "the rows")
    in_columns = Candidate(1, Evidence.NAME, "the columns")
    candidates = [in_rows._replace(evidence=Evidence.DEFAULT)]
    if column_fit == 1:
        candidates = [in_rows, in_columns] if header_coverage == 1 and not is_named else [in_rows]
    elif header and (header_coverage == 1 or (header.precision > 0.5 and header_coverage > column_fit)):
        candidates = [in_columns] if header_coverage == 1 or len(table) != n else candidates
    elif id_column and id_column.match.precision > 0.5 and (is_named or not table.is_numeric(id_column.position)):
        candidates = [in_rows]
    elif len(table) != n and table.width - len(find_label_columns(table, n, None)) == n:
        candidates = [in_columns._replace(evidence=Evidence.VALUES)]
    hint = f"{option('nodes_in', 'rows')} or columns decides."
    return resolve_role(table.name, "the axis of the nodes", candidates, hint)


def find_label_columns(table: RawTable, n: int, header: IdMatch | None) -> list[int]:
    """Return the columns that label the rows, in a table of time × nodes."""

    def is_label(index: int) -> bool:
        if not table.is_numeric(index):
            return True
        if not table.header:
            return False
        name = table.header[index]
        is_corner = header is not None and header.coverage == 1 and index == 0 and not is_number(name)
        return is_corner or is_time_part(name) or names.is_row_number(name)

    if header and (header.precision > 0.5 or header.coverage == 1):
        return list(filter(is_label, np.flatnonzero(header.rows < 0).tolist()))
    return list(takewhile(is_label, range(min(table.width - n, _MAX_LABEL_COLUMNS))))
