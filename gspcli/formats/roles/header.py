"""The header role: whether the first row of a table holds column names."""

import re
from dataclasses import replace
from typing import NamedTuple

from gspcli.errors import clip, option
from gspcli.formats.roles import names
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables.numbers import is_gap, is_number, is_whole, mostly_numbers
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.tokenizer import BLANKS
from gspcli.runtime.progress import note

_MAX_SAMPLED_COLUMNS = 200
HEADER = Candidate(True, Evidence.VALUES, "a header")


class HeaderContext(NamedTuple):
    """What a reader knows about a table beyond its cells."""

    id_column_count: int = 0
    """The number of leading columns in which text may be data."""
    extra_row_count: int | None = None
    """The number of rows beyond those that the data needs, if it is known."""
    has_expected_names: bool = False
    """The first row holds names that the reader expects in a header, such as all node ids."""
    starts_with_node: bool = False
    """The first row starts with a known node id."""


def resolve_header(
    table: RawTable,
    requested: bool | None,
    context: HeaderContext,
    option_name: str | None = None,
    further_candidates: tuple[Candidate, ...] = (),
) -> RawTable:
    """Return `table` with its header, which is its first row, the comment line above it, or none.

    Parameters
    ----------
    table
        A table as it was read. If its format declares a header, it is returned unchanged.
    requested
        The value of the header option.
    context
        What the reader knows about the data.
    option_name
        The name of the header option, or None if the file has no such option.
    further_candidates
        Candidates that are specific to the reader. The value True means that the first row is a header.
    """
    if table.header or requested is False:
        return table
    if requested:
        return table.with_header()
    evidence = find_header_evidence(table.head, context)
    candidates = [*further_candidates]
    if evidence is not None:
        candidates.append(HEADER._replace(evidence=evidence))
    hint = "If it is data, add a row of column names above it."
    if option_name:
        hint = f"{option(option_name)} or {option(option_name, False)} decides."
    if candidates and resolve_role(describe_first_row(table), "this row", candidates, hint):
        return table.with_header()
    return _use_comment_as_header(table, context)


def describe_first_row(table: RawTable) -> str:
    """Return the file name, the line number and the text of the first row, for a message."""
    row = (table.delimiter or ",").join(table.head[0]).strip(table.delimiter)
    return f"{table.locate(0)}: {clip(row)!r}"


def make_edge_context(rows: list[list[str]], source_name: str | None = None) -> HeaderContext:
    """Return the context of an edge list, whose ids recur. `source_name` is the requested source column."""
    later_ids = {cell for row in rows[1:] for cell in row[:2]}
    recurring_ids = later_ids.intersection(rows[0][:2]) - {"", "0", "1"}
    has_source_name = bool(source_name and not source_name.isdecimal() and source_name in rows[0])
    return HeaderContext(2, None, has_source_name, bool(recurring_ids))


def find_header_evidence(rows: list[list[str]], context: HeaderContext) -> Evidence | None:
    """Return the evidence that the first of `rows`, which have equal lengths, is a header; or None if it is data."""
    first_row = rows[0][:_MAX_SAMPLED_COLUMNS]
    later_rows = rows[1:]
    if context.has_expected_names or _has_edge_column_names(first_row):
        return Evidence.NAME
    if context.starts_with_node:
        return None
    if not later_rows:
        has_only_text = len(_find_text_cells(first_row)) == len(first_row) > 1
        return Evidence.NAME if has_only_text and not context.id_column_count else None
    if _has_names_where_data_cannot_be(first_row, later_rows, context):
        return Evidence.NAME
    has_empty_corner = not first_row[0] and all(row[0] for row in later_rows)
    if context.id_column_count:
        if has_empty_corner:
            return Evidence.NAME
        ids = [cell for row in later_rows for cell in row[: context.id_column_count]]
        has_positions = len(first_row) > 1 and first_row[0] == "0" and is_consecutive(first_row)
        return Evidence.VALUES if has_positions and not any(map(is_number, ids)) else None
    return Evidence.VALUES if _has_integer_labels(first_row, later_rows, has_empty_corner, context) else None


def is_consecutive(cells: list[str]) -> bool:
    """Return True if `cells` are consecutive ascending integers."""
    if not is_whole(cells[0]) or len(cells[0]) >= 20:
        return False
    start = int(cells[0])
    return cells == [str(start + offset) for offset in range(len(cells))]


def _find_text_cells(row: list[str]) -> list[int]:
    return [index for index, cell in enumerate(row) if not is_gap(cell) and not is_number(cell)]


def _has_names_where_data_cannot_be(first_row: list[str], later_rows: list[list[str]], context: HeaderContext) -> bool:
    """Return True if the first row has text above numbers, or a name such as `id` or `time`."""
    text_indices = _find_text_cells(first_row)
    if not text_indices:
        return False
    has_number = any(map(is_number, first_row))
    for index in text_indices:
        column = [row[index] for row in later_rows if not is_gap(row[index])]
        if index >= context.id_column_count and mostly_numbers(column):
            return True
        if column and not has_number and all(map(is_number, column)):
            return True
    first_text = first_row[text_indices[0]]
    if context.extra_row_count == 1:
        return True
    if context.id_column_count:
        return text_indices[0] == 0 and names.is_node_id(first_text)
    return len(text_indices) == len(first_row) or names.is_node_id(first_text) or names.is_time(first_text)


def _has_integer_labels(
    first_row: list[str], later_rows: list[list[str]], has_empty_corner: bool, context: HeaderContext
) -> bool:
    """Return True if the first row holds distinct integers, such as ids or years, that label the columns."""
    has_corner = has_empty_corner or bool(_find_text_cells(first_row))
    labels = first_row[1:] if has_corner else first_row
    if not labels or len(set(labels)) < len(labels) or not all(map(is_whole, labels)) or context.extra_row_count == 0:
        return False
    if has_empty_corner:
        return True
    is_above_fractions = any(is_number(c) and not is_whole(c) for row in later_rows for c in row[-len(labels) :])
    if context.extra_row_count is None:  # with no row count as evidence, the integers must be positions or years
        return is_above_fractions and is_consecutive(labels)
    return is_above_fractions or (context.extra_row_count == 1 and labels[0] == "0" and is_consecutive(labels))


def _has_edge_column_names(cells: list[str]) -> bool:
    if all(map(str.isdecimal, cells[:2])) and len(cells) < 3:
        return False
    return bool(names.find_endpoint_pairs(cells[:50])) or "weight" in map(names.normalize_name, cells[2:50])


def _use_comment_as_header(table: RawTable, context: HeaderContext) -> RawTable:
    """Return `table` with the comment line above it as its header, if that line holds column names."""
    cells = table.last_comment
    if not cells or any(map(is_number, cells)):
        return table
    if _has_edge_column_names(cells):
        return replace(table, header=cells)
    if {row[index] for row in table.head for index in range(min(table.width, 2))}.intersection(cells):
        note(f"{table.name}: skipped {clip(table.comments[-1])!r} as a comment. If it is a row, quote its first cell.")
        return table
    is_prose = re.search(r"[,;] |:|\.$", table.comments[-1].strip())
    is_delimited = table.delimiter != BLANKS or (not context.id_column_count and all(map(str.isidentifier, cells)))
    return replace(table, header=cells) if is_delimited and not is_prose else table
