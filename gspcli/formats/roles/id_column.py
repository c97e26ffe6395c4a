"""The id role: which column of a table names the nodes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gspcli.errors import InputError, clip, first_few, option
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import (
    describe_column,
    get_sample,
    has_fractional_sample,
    has_integer_ids,
    has_integer_sample,
    is_ascending_counter,
    is_distinct,
    is_row_counter,
    is_row_number,
)
from gspcli.formats.roles.header import is_consecutive
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import find_name
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.tokenizer import BLANKS
from gspcli.model.arrays import Array, Text, text

ROLE = "the id column"
_MAX_LEADING_COLUMNS = 12
_MAX_SEARCHED_WIDTH = 1000  # in a wider table, only the leading columns and the named ones are searched


@dataclass(frozen=True)
class IdMatch:
    """A column or a row of a table, looked up among the node ids."""

    labels: Text
    rows: Array
    """The node index of each label, or −1."""
    node_count: int
    matched_count: int
    """The number of distinct nodes among the labels."""

    @classmethod
    def from_labels(cls, labels: Text, nodes: Text) -> "IdMatch":
        """Look up `labels` among `nodes`."""
        rows = ids.positions(labels, nodes)
        is_matched = np.zeros(len(nodes) + 1, bool)  # the last entry takes the unknown labels
        is_matched[rows] = True
        return cls(labels, rows, len(nodes), int(is_matched[:-1].sum()))

    @classmethod
    def from_column(cls, table: RawTable, index: int, nodes: Text) -> "IdMatch":
        """Look up a column of `table` among `nodes`."""
        return cls.from_labels(ids.clean(table.column(index), guarded=table.delimiter is not None), nodes)

    @property
    def precision(self) -> float:
        """The fraction of the labels that are distinct nodes."""
        return self.matched_count / max(len(self.labels), 1)

    @property
    def coverage(self) -> float:
        """The fraction of the nodes that are among the labels."""
        return self.matched_count / self.node_count

    @property
    def fit(self) -> float:
        """The smaller of precision and coverage, which is 1 if the labels are exactly the nodes."""
        return min(self.precision, self.coverage)

    @property
    def has_repeats(self) -> bool:
        """Whether several labels are the same node."""
        return int(np.count_nonzero(self.rows >= 0)) > self.matched_count


class IdColumn(NamedTuple):
    """A column of ids."""

    position: int
    match: IdMatch


def list_id_candidates(
    table: RawTable,
    nodes: Text,
    key: str | None = None,
    data_columns: Collection[int | None] = (),
    may_add_nodes: bool = False,
) -> list[Candidate]:
    """Return the candidates for the id column. The value of each is an `IdColumn`, or None for a join by position.

    Parameters
    ----------
    table
        A table with a row for each node.
    nodes
        The ids of the graph.
    key
        The name that the graph's file gives to its ids.
    data_columns
        Columns that an option has selected as data.
    may_add_nodes
        The table may have ids that the graph lacks.
    """
    if table.width == 1 and not may_add_nodes:
        return []
    columns = [IdColumn(k, IdMatch.from_column(table, k, nodes)) for k in _list_searched_columns(table, key)]
    candidates = []
    for column in columns:
        candidate = _make_named_candidate(table, column, key)
        if candidate is None and column.position not in data_columns:
            candidate = _make_value_candidate(table, column, may_add_nodes)
        if candidate is not None:
            candidates.append(candidate)
    if all(candidate.evidence is Evidence.VALUES for candidate in candidates):
        candidates = _weigh_rankings(table, candidates)
    return candidates or _list_unmatched_candidates(table, columns)


def find_requested_candidates(
    table: RawTable, nodes: Text, requested: str | None, others: list[Candidate]
) -> list[Candidate]:
    """Return the candidate that the id option names in a node table, as a list of at most one.

    The option may be meant for a signal table. It applies here if this table has such a column of distinct node
    ids, or, for "none", if a join by position is possible and no better than any of the `others`.
    """
    if requested == "none":
        has_ids = any(each.evidence > Evidence.DEFAULT for each in others) and all(each.value for each in others)
        return [] if has_ids or len(table) != len(nodes) else [Candidate(None, Evidence.OPTION, "none")]
    index = find_name(requested, table.header or [], table.width) if requested else None
    if index is None:
        return []
    column = IdColumn(index, IdMatch.from_column(table, index, nodes))
    has_named_ids = any(each.evidence >= Evidence.NAME and each.value.position != index for each in others)
    if has_named_ids and (column.match.has_repeats or not column.match.matched_count):
        return []
    return [Candidate(column, Evidence.OPTION, describe_column(table, index))]


def resolve_id_column(table: RawTable, candidates: list[Candidate]) -> IdColumn | None:
    """Return the id column among `candidates`, or None if the rows are joined by position."""
    hint = f"{option('id_column', 'NAME')} names it, and {option('id_column', 'none')} joins by position."
    return resolve_role(table.name, ROLE, candidates, hint, are_equivalent=_are_same_join)


def resolve_point_ids(table: RawTable, requested: str | None, has_named_coordinates: bool) -> int | None:
    """Return the id column of a table that defines its own nodes, or None if they are numbered.

    The column may repeat its ids, as that of a long table does. Unless `has_named_coordinates`, a first column of
    integers is taken for ids so that it does not become a coordinate.
    """
    if requested:
        return None if requested == "none" else table.find(requested, option("id_column"))
    candidates = []
    for index, name in enumerate(table.header or ()):
        if names.is_identifier(name) and (names.is_node_id(name) or is_distinct(table, index)):
            strength = (names.normalize_name(name).endswith("id"), -index)  # all of them name the same rows
            candidates.append(Candidate(index, Evidence.NAME, describe_column(table, index), strength))
    leading = None if candidates else _find_leading_ids(table, has_named_coordinates)
    if leading is not None:
        candidates.append(Candidate(leading, Evidence.VALUES, describe_column(table, leading)))
    return resolve_role(table.name, ROLE, candidates, f"If it is data, give {option('id_column', 'none')}.")


def reject_commented_nodes(table: RawTable, nodes: Text) -> None:
    """Raise an error if a line that was skipped as a comment starts with the id of a node, such as #python."""
    if not table.comments:
        return
    delimiter = table.delimiter or BLANKS
    first_cells = [line.strip().replace("\t", delimiter).partition(delimiter)[0].strip() for line in table.comments]
    for index in np.flatnonzero(ids.positions(text(first_cells), nodes) >= 0)[:1]:
        raise InputError(
            f"{table.name}: {clip(table.comments[index])!r} starts like a comment, but {first_cells[index]!r} is a "
            "node. Put it in quotes."
        )


def validate_distinct_ids(table: RawTable, labels: Text) -> None:
    """Raise an error if any of a table's ids occurs twice."""
    if repeated := ids.repeated(labels):
        raise InputError(
            f"{table.name} repeats ids: it has several rows for {first_few(repeated)}. "
            f"Give each node one row, or choose another {option('id_column')}."
        )


def _find_leading_ids(table: RawTable, has_named_coordinates: bool) -> int | None:
    """Return the first column, after any row numbers, if it holds distinct text or integers."""
    if not table.is_numeric(0):
        return 0 if is_distinct(table, 0) else None
    if has_named_coordinates:
        return None
    has_named_row_numbers = table.width > 2 and is_row_number(table, 0)
    has_unnamed_row_numbers = table.width > 3 and is_ascending_counter(table, 0) and has_integer_ids(table, 1)
    index = int(has_named_row_numbers or has_unnamed_row_numbers)
    if is_row_number(table, index):
        return None
    return index if has_integer_ids(table, index) or is_ascending_counter(table, index) else None


def _list_searched_columns(table: RawTable, key: str | None) -> list[int]:
    """Return the columns that may hold ids, judged by the first rows. This spares looking up measurements."""
    named = []
    unnamed: list[int] = []
    for index in range(table.width):
        name = table.heading(index)
        is_searched = index < _MAX_LEADING_COLUMNS or table.width <= _MAX_SEARCHED_WIDTH
        if _is_key(name, key) or names.is_node_id(name) or (is_searched and names.is_identifier(name)):
            named.append(index)
        elif is_searched and len(unnamed) < 2 * _MAX_LEADING_COLUMNS and _may_hold_ids(table, index):
            unnamed.append(index)
    return sorted(named + unnamed)


def _may_hold_ids(table: RawTable, index: int) -> bool:
    if not table.is_numeric(index):
        return True
    sample = get_sample(table, index)
    is_mostly_distinct = len(set(sample)) >= 0.8 * len(sample)
    is_integer = index == 0 or not has_fractional_sample(table, index)
    return is_mostly_distinct and is_integer and not names.is_time(table.heading(index))


def _is_key(name: str, key: str | None) -> bool:
    return bool(key) and name.lower() == str(key).lower()


def _make_named_candidate(table: RawTable, column: IdColumn, key: str | None) -> Candidate | None:
    """Return the candidate for a column whose name means an id, if its values are ids of the graph."""
    name, match = table.heading(column.position), column.match
    description = describe_column(table, column.position)
    if _is_key(name, key) and match.matched_count:
        return Candidate(column, Evidence.DECLARATION, description)
    if max(match.precision, match.coverage) <= 0.5:
        return None
    normalized = names.normalize_name(name)
    if names.is_node_id(name):
        specificity = 2 if normalized.startswith(("node", "vertex")) else 1
    elif match.has_repeats:  # as parent_id does
        return None
    elif names.is_identifier(name) or normalized.endswith("id"):
        specificity = 1
    elif names.is_entity(name):
        specificity = 0
    else:
        return None
    return Candidate(column, Evidence.NAME, description, (specificity, match.matched_count))


def _make_value_candidate(table: RawTable, column: IdColumn, may_add_nodes: bool) -> Candidate | None:
    """Return the candidate for a column with enough of the graph's ids. Numbers may be ids by chance."""
    index, match = column
    if not match.matched_count:
        return None
    if table.is_numeric(index) and not may_add_nodes:
        required_precision = 1 if is_row_number(table, index) else 0.8
        if match.precision < required_precision or not (_is_leading(table, index) or match.coverage >= 0.5):
            return None
    # A row index that counts up is more likely a leftover than the ids, if a column after it holds them too.
    is_leftover = is_row_number(table, index) and is_consecutive(get_sample(table, index))
    strength = (match.matched_count, not match.has_repeats, not is_leftover)
    return Candidate(column, Evidence.VALUES, describe_column(table, index), strength)


def _weigh_rankings(table: RawTable, candidates: list[Candidate]) -> list[Candidate]:
    """Account for columns that may be rankings, which hold the same numbers as consecutive ids do.

    Such a column is data if its name says so and another column holds the ids. If it has no competitor, and follows
    a measurement or is named as one, it competes with a join by position.
    """

    def is_named_ranking(candidate: Candidate) -> bool:
        index = candidate.value.position
        return names.is_quantity(table.heading(index)) and is_row_counter(table, index)

    remaining = [candidate for candidate in candidates if not is_named_ranking(candidate)] or candidates
    if not remaining:
        return []
    best = max(remaining, key=lambda candidate: candidate.strength)
    index, match = best.value
    may_be_ranking = is_row_counter(table, index) and not is_row_number(table, index) and match.fit == 1
    if not may_be_ranking or (_is_leading(table, index) and not is_named_ranking(best)):
        return remaining
    by_position = Candidate(None, Evidence.VALUES, "none (rows in the order of the nodes)", best.strength)
    if (np.diff(match.rows) == 1).all():  # both give the same join, so it only remains whether the column is data
        others = (other for other in range(table.width) if other != index and not is_row_number(table, other))
        has_other_data = any(table.is_numeric(k) and not names.is_entity(table.heading(k)) for k in others)
        return remaining if has_other_data and not is_named_ranking(best) else []
    return [*remaining, by_position]


def _is_leading(table: RawTable, index: int) -> bool:
    """Return True if no column of measurements precedes column `index`."""
    return all(not table.is_numeric(earlier) or is_row_number(table, earlier) for earlier in range(index))


def _list_unmatched_candidates(table: RawTable, columns: list[IdColumn]) -> list[Candidate]:
    """Return a column that holds ids, though not the graph's. The join then fails, unless the graph is unlabelled."""

    def is_id_like(index: int) -> bool:
        name, sample = table.heading(index), get_sample(table, index)
        if len(set(sample)) < len(sample) or is_row_number(table, index):
            return False
        if not table.is_numeric(index) or names.is_identifier(name):
            return True
        if index or not has_integer_sample(table, index):
            return False
        if table.header:
            return names.is_entity(name) or any(len(cell) > 1 and cell[0] == "0" for cell in sample)
        has_fixed_width = len({len(cell) for cell in sample}) == 1 and len(sample[0]) > 4
        return len(sample) > 4 and (has_fixed_width or is_consecutive(sample)) and has_integer_ids(table, index)

    named = [column for column in columns if names.is_node_id(table.heading(column.position))]
    matching = named or [column for column in columns if is_id_like(column.position)]
    return [Candidate(column, Evidence.DEFAULT, describe_column(table, column.position)) for column in matching[:1]]


def _are_same_join(first: IdColumn | None, second: IdColumn | None) -> bool:
    return first is not None and second is not None and np.array_equal(first.match.rows, second.match.rows)
