"""Adjacency matrices in a table, with or without labels, and how they are told from edge lists."""

from dataclasses import replace

import numpy as np

from gspcli.errors import InputError, first_few, option
from gspcli.formats.graphs.edgelist import get_konect_kind
from gspcli.formats.graphs.matrix import from_dense
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.roles import names
from gspcli.formats.roles.header import HeaderContext, describe_first_row, resolve_header
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import is_gap, is_number
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array, Text, text
from gspcli.model.read_options import ReadOptions


def read_matrix_table(table: RawTable, options: ReadOptions) -> ParsedGraph | None:
    """Return the edges of a table that is a matrix, or None if it is not one."""
    forced = options.input_format == "matrix"
    named = table.header or table.head[0]
    if not forced and (table.width < 3 or options.source or options.target or names.find_endpoint_pairs(named[:50])):
        return None
    if not forced and get_konect_kind(table):
        return None
    if options.header or _is_square_below_labels(table):
        table = resolve_header(table, options.header, HeaderContext(has_expected_names=True))
    labelled_rows = table.width == len(table) + 1 and bool(len(table)) and (table.header or not table.is_numeric(0))
    columns = range(1 if labelled_rows else 0, table.width)
    sample = [cell for row in table.head for cell in row[columns.start : 50] if not is_gap(cell)]
    if len(columns) != len(table) or 2 * sum(map(is_number, sample)) < len(sample) + (not forced):
        if forced or (table.width > 20 and sum(map(is_number, sample)) > 0.9 * len(sample)):
            raise InputError(
                f"{table.name} has {len(table):,} rows of {table.width:,} cells, and an adjacency matrix is square. "
                f"If it is an edge list, name {option('source')} and {option('target')}."
            )
        return None
    rows = ids.clean(table.column(0)) if labelled_rows else None
    across = ids.clean(text(table.header[columns.start :]), guarded=False) if table.header else None
    order = _column_order(rows, across) if rows is not None and across is not None else None
    if rows is not None and across is not None and order is None:
        if not forced and table.header and table.header[0]:
            return None
        raise InputError(f"{table.name}: the rows and the columns have different labels, so it is no adjacency matrix.")
    if not forced and len(columns) <= 3 and order is None and not _small_table_is_matrix(table, columns):
        return None
    if table.ragged and not all(not any(row[k + columns.start + 1 :]) for k, row in enumerate(table.head)):
        raise InputError(f"{table.name}: its rows differ in length. A matrix needs all its cells, or a lower triangle.")
    if not forced and table.width in (4, 5) and not table.header and not labelled_rows and _may_be_edges(table):
        _resolve_matrix_or_edges(table)
    numbers = table.block(columns)
    values = numbers.values if numbers.empty is None else np.where(numbers.empty, 0, numbers.values)
    absent = numbers.absent
    if absent is not None and numbers.empty is not None:
        absent = absent & ~numbers.empty
    if order is not None:
        values, absent = values[:, order], None if absent is None else absent[:, order]
    nodes = across if rows is None else rows
    if nodes is not None and (twice := ids.repeated(nodes)):
        raise InputError(f"{table.name}: these labels come more than once: {first_few(twice)}.")
    graph = from_dense(table.name, values, nodes, table.locate, absent)
    corner = table.header[0] if table.header and labelled_rows else ""
    return replace(graph, remarks={"key": corner}) if corner else graph


def _is_square_below_labels(table: RawTable) -> bool:
    """Return whether the first row has a label for each row below it. One label may be empty, as Gephi writes it."""
    first, below = table.head[0], table.head[1:]
    if not below or len(set(first[1:])) < len(first) - 1 or not (all(first[1:]) or not all(row[0] for row in below)):
        return False
    if len(table) == table.width + 1:
        named = bool(first[0]) and not names.is_identifier(first[0])
        return named and (table.width > 3 or not any(map(is_number, first)))
    if len(table) != table.width:
        return False
    if any(first[1:]) and not any(map(is_number, first[1:])):
        return True
    empty_diagonal = all(not row[k] for k, row in enumerate(table.head)) and first[1:3] not in (["0", "1"], ["1", "2"])
    if is_number(first[0]) or empty_diagonal:
        return False
    return bool((ids.positions(text(row[0] for row in below), text(first[1:])) >= 0).all())


def _column_order(rows: Text, across: Text) -> Array | None:
    """Return the column of each row's label. R turns the heading `a b` into `a.b`, and `1` into `X1`."""
    order = ids.positions(rows, across)
    if order.min() >= 0:
        return order
    pairs = enumerate(zip(rows.to_pylist(), across.to_pylist()), 1)
    coincident = (
        names.normalize_name(top) in (names.normalize_name(side), "x" + names.normalize_name(side), f"v{k}")
        for k, (side, top) in pairs
    )
    return np.arange(len(rows)) if all(coincident) else None


def _small_table_is_matrix(table: RawTable, columns: range) -> bool:
    """Tell three edges from a 3×3 matrix."""
    if len(columns) < 3 or not all(map(table.is_numeric, columns)):
        return False
    values = np.nan_to_num(table.block(columns).values)
    zero_diagonal = not values.diagonal().any()
    if zero_diagonal and (values == values.T).all():
        return True
    if zero_diagonal:
        _resolve_matrix_or_edges(table)
    return columns.start == 1 or bool((values[:, :2] % 1).any())


def _may_be_edges(table: RawTable) -> bool:
    """Return whether a small bare square starts with two columns of ids, and has no mark of a matrix."""
    values = np.nan_to_num(table.block(range(table.width)).values)
    marked = (values == values.T).all() or not np.ptp(values.diagonal()) or (values == 0).mean() > 0.25
    return not marked and not (values[:, :2] % 1).any()


def _resolve_matrix_or_edges(table: RawTable) -> None:
    """Raise the error for a table that is valid both as a matrix and as an edge list."""
    candidates = [Candidate(each, Evidence.VALUES, each) for each in ("a matrix", "an edge list")]
    hint = (
        f"Give {option('input_format', 'matrix')} or edgelist; "
        f"the latter may need {option('source')} and {option('target')}."
    )
    resolve_role(describe_first_row(table), "the layout of this table", candidates, hint)
