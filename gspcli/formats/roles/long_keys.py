"""The key roles of a long table, which has a row for each time and node."""

from dataclasses import dataclass

import numpy as np

from gspcli.errors import option
from gspcli.formats.roles import id_column, names
from gspcli.formats.roles.column_values import describe_column, has_integer_sample
from gspcli.formats.roles.id_column import IdMatch
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.roles.time_columns import list_time_candidates, resolve_time_columns
from gspcli.formats.signals.label_axes import axis_name, distinct_labels
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array, Text

_MAX_WIDTH = 200  # a wider table is time × nodes, or nodes × time


@dataclass(frozen=True)
class LongKeys:
    """The columns that identify the value in each row."""

    time_columns: list[int]
    node_column: int
    axis_names: dict[int, str]
    """The name of the axis that each further key column labels."""
    match: IdMatch
    """The distinct ids, looked up among the nodes."""
    id_indices: Array
    """Each row's index among the distinct ids."""

    @property
    def columns(self) -> set[int]:
        """All key columns."""
        return {*self.time_columns, self.node_column, *self.axis_names}


def resolve_long_keys(table: RawTable, nodes: Text, requested: int | None, key: str | None) -> LongKeys | None:
    """Return the key columns if the table is long: it has times, and a column in which the nodes recur.

    `requested` is the id column that an option names, and `key` the name that the graph's file gives to its ids.
    """
    if not 3 <= table.width <= _MAX_WIDTH:
        return None
    time_candidates = list_time_candidates(table, [index for index in range(table.width) if index != requested])
    if not time_candidates:
        return None
    time_like = {index for candidate in time_candidates for index in candidate.value}
    remaining = [index for index in range(table.width) if index not in time_like and index != requested]
    axis_names = {k: name for k in remaining if not table.is_numeric(k) and (name := axis_name(table.heading(k)))}
    searched = [k for k in remaining if k not in axis_names and may_be_node_column(table, k)]
    if requested is not None:
        searched = [requested]
    elif any(_is_named(table, index) for index in searched):  # then other integers are measurements
        searched = [
            index
            for index in searched
            if _is_named(table, index) or not table.is_numeric(index) or _is_key_name(table, index, key)
        ]
    candidates = [_make_candidate(table, index, nodes, requested, key) for index in searched]
    viable = [candidate for candidate in candidates if candidate is not None]
    if not viable:
        return None
    best = max(viable, key=lambda candidate: (candidate.evidence, candidate.strength))
    best_index, best_match, _ = best.value
    if len(best_match.labels) == len(table):
        return None
    # Integers may be ids by chance: in a time × nodes table, where no time recurs, or in one that joins by position.
    is_certain = best.evidence > Evidence.VALUES or _is_named(table, best_index)
    is_certain = is_certain or (not table.is_numeric(best_index) and best_match.precision > 0.5)
    if not is_certain:
        time_count = len(distinct_labels(table, time_candidates[0].value)[0])
        if not time_count < len(table) != len(nodes):
            return None
    hint = f"{option('id_column', 'NAME')} names it."
    index, match, id_indices = resolve_role(table.name, id_column.ROLE, viable, hint, are_equivalent=_are_same_nodes)
    return LongKeys(resolve_time_columns(table, time_candidates), index, axis_names, match, id_indices)


def may_be_node_column(table: RawTable, index: int) -> bool:
    """Return True if a column of a long table may hold ids, judged by its name and its first cells."""
    if _is_named(table, index) or not table.is_numeric(index):
        return True
    return has_integer_sample(table, index) and not names.is_quantity(table.heading(index)) and index < 12


def _is_named(table: RawTable, index: int) -> bool:
    return names.is_identifier(table.heading(index))


def _is_key_name(table: RawTable, index: int, key: str | None) -> bool:
    return key is not None and table.heading(index).lower() == key.lower()


def _make_candidate(
    table: RawTable, index: int, nodes: Text, requested: int | None, key: str | None
) -> Candidate | None:
    labels, id_indices = distinct_labels(table, [index])
    match = IdMatch.from_labels(labels, nodes)
    name = table.heading(index)
    is_text = not table.is_numeric(index)
    holds_ids = match.precision > 0.5
    has_node_count = is_text and len(labels) == len(nodes)
    if index == requested:
        evidence = Evidence.OPTION
    elif holds_ids and _is_key_name(table, index, key):
        evidence = Evidence.DECLARATION
    elif holds_ids and (_is_named(table, index) or names.is_entity(name)):
        evidence = Evidence.NAME
    elif (holds_ids and is_text) or (match.precision == 1 and not is_text):
        evidence = Evidence.VALUES
    elif _is_named(table, index) or has_node_count:  # ids, though not the graph's: the join reports that
        evidence = Evidence.DEFAULT
    else:
        return None
    strength: tuple[float, ...] = (is_text and holds_ids, match.fit, names.is_node_id(name))
    if evidence is Evidence.DEFAULT:
        strength = (_is_named(table, index), has_node_count, -index)
    return Candidate((index, match, id_indices), evidence, describe_column(table, index), strength)


def _are_same_nodes(first: tuple[int, IdMatch, Array], second: tuple[int, IdMatch, Array]) -> bool:
    return np.array_equal(first[1].rows[first[2]], second[1].rows[second[2]])
