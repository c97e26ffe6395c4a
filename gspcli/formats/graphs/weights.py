"""Converts the weight column to numbers, and keeps the other edge columns as attributes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gspcli.errors import InputError, option
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, collect_attributes
from gspcli.formats.roles.matrix_kind import resolve_matrix_kind
from gspcli.formats.roles.names import is_edge_id
from gspcli.formats.roles.weight import resolve_weight
from gspcli.model.arrays import Array
from gspcli.model.graph import EdgeRecords
from gspcli.model.read_options import EdgeRules


@dataclass(frozen=True)
class WeightedEdges:
    """A file's edges as numbers. They no longer refer to its cells."""

    records: EdgeRecords
    rules: EdgeRules
    """How to build W from the records."""
    weight_name: str
    """The name of the weight column, or "" if there is none."""
    metadata: dict[str, int]
    """What was inferred or filled in, for `Graph.reading`."""
    unused_names: list[str]
    """The numeric columns that could have been the weight, if the graph was read as unweighted by default."""


def assign_weights(
    file_name: str, parsed: ParsedGraph, rules: EdgeRules, is_feature: Callable[[str], bool] | None
) -> WeightedEdges:
    """Return the edges with their weights. A column for which `is_feature` is True is never an implied weight."""
    if rules.distance and parsed.is_matrix:
        from gspcli.formats.graphs.matrix import with_zero_distances

        parsed = with_zero_distances(parsed)
    is_implied_feature = bool(is_feature and parsed.implied and is_feature(parsed.implied.name))
    column = resolve_weight(file_name, parsed, rules, may_imply=not is_implied_feature)
    weight_name = column.name if column else ""
    values = None
    metadata = {}
    if column:
        values, filled_count = _fill_missing_weights(parsed, column, rules)
        if filled_count:
            metadata["missing_weights_filled"] = filled_count
        if parsed.implied_is_guess and not (rules.weight or rules.distance or weight_name.lower() == "weight"):
            metadata["weight_guessed"] = True
    elif parsed.is_matrix and parsed.implied:  # the cells still determine which pairs are edges
        values = parsed.implied.numbers().values
        column = None if is_implied_feature else parsed.implied
        rules = replace(rules, duplicates=rules.duplicates or "max")

    others = [other for other in parsed.fields if other is not column]
    attributes = collect_attributes(file_name, others)
    node_count = len(parsed.nodes)
    records = EdgeRecords(
        node_count, parsed.source, parsed.target, values, parsed.undirected, parsed.locate, attributes
    )
    if values is not None:
        records = resolve_matrix_kind(file_name, parsed, records, rules, is_implied_feature)
    if records.values is not None and not weight_name:
        signs = np.sign(records.values)
        records = replace(records, values=(signs != 0).astype(float) if is_implied_feature else signs)
    is_resolved = values is not None or rules.unweighted or is_feature
    unused_names = (
        [] if is_resolved else [other.name for other in others if other.numeric and not is_edge_id(other.name)]
    )
    return WeightedEdges(records, rules, weight_name, metadata, unused_names)


def is_plain_weight(name: str) -> bool:
    """Return True if a column's name says no more than that it is the weight."""
    return name.lower() in ("", "weight", "value") or name.startswith("column ")


def _fill_missing_weights(parsed: ParsedGraph, column: EdgeColumn, rules: EdgeRules) -> tuple[Array, int]:
    """Return the values of `column` with the missing ones filled in, and the number of those."""
    numbers = column.numbers()
    if numbers.absent is None:
        return numbers.values, 0
    is_missing = numbers.absent
    if rules.self_loops != "keep":
        is_missing = is_missing & (parsed.source != parsed.target)
    default = rules.missing_weight
    is_unfilled = is_missing & (default is None)
    if default is None and column.default is not None and numbers.empty is not None:
        default = column.default
        is_unfilled = is_missing & ~numbers.empty
    if is_unfilled.any():
        raise InputError(
            f"{parsed.locate(int(is_unfilled.argmax()))}: {column.name!r} has no value. "
            f"Give one with {option('missing_weight', 'X')}."
        )
    return np.where(is_missing, default or 0.0, numbers.values), int(is_missing.sum())
