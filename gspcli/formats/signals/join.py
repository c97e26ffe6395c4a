"""Joins signals to the nodes of a graph, by id or by position."""

from dataclasses import replace

import numpy as np

from gspcli.errors import InputError, counted, option
from gspcli.model.arrays import Array, Text
from gspcli.model.arrow import take_rows
from gspcli.model.graph import Graph
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note


def validate_node_order(file_name: str, graph: Graph) -> None:
    """Raise an error if the order of the nodes is ambiguous, so that a file without ids cannot be joined."""
    if graph.reading.get("order_in_doubt"):
        cause = graph.reading.get("order_cause", "the node table lists the nodes in another order than the graph")
        raise InputError(
            f"{file_name} has no ids, and {cause}. To set the order, give {option('node_list')} a table or a list "
            "of the ids, or a range A..B."
        )


def join_by_id(file_name: str, signals: Signals, graph: Graph, labels: Text, allow_missing: bool) -> Signals:
    """Return `signals`, whose rows have the ids `labels`, in the order of the graph's nodes.

    An unlabelled matrix takes foreign ids by position. Unless `allow_missing`, every node must have a row.
    """
    from gspcli.formats.tables import ids

    n = len(graph.nodes)
    rows = ids.positions(labels, graph.nodes)
    unit = "column" if signals.layout.node_axis and not signals.layout.long else "row"
    known_rows = rows[rows >= 0]
    if len(known_rows) < len(labels) == n and graph.reading.get("unlabelled"):
        is_shifted_range = (np.diff(known_rows) == 1).all()
        if len(known_rows) < n / 2 or is_shifted_range:
            note(f"{file_name} has ids and the matrix has none, so its {unit}s are the nodes by position.")
            return signals.with_node_labels(labels)
    _validate_ids(file_name, graph, labels, rows, unit, allow_missing)
    if len(rows) == n and (np.diff(rows) == 1).all():
        return signals
    values = np.full((n, len(signals.names)), np.nan, np.result_type(signals.data.dtype, float))
    values[rows] = signals.values
    return replace(signals, data=values)


def _validate_ids(file_name: str, graph: Graph, labels: Text, rows: Array, unit: str, allow_missing: bool) -> None:
    from gspcli.formats.tables.ids import in_words

    counts = np.bincount(rows[rows >= 0], minlength=len(graph.nodes))
    problems = []
    if (rows < 0).any():
        unknown = take_rows(labels, rows < 0)
        problems.append(f"has {counted(len(unknown), 'id')} that the graph lacks ({in_words(unknown)})")
    if (counts > 1).any():
        repeated = take_rows(graph.nodes, counts > 1)
        problems.append(f"repeats {counted(len(repeated), 'id')} ({in_words(repeated)})")
    hint = f"Add them, or fill them in with {option('fill', 'VALUE')} or `gspcli interpolate`."
    if problems:
        hint = (
            f"Correct the ids, add isolated nodes with {option('node_list')}, "
            f"or choose another {option('id_column')} (or none)."
        )
    if not counts.all() and (problems or not allow_missing):
        absent = take_rows(graph.nodes, counts == 0)
        problems.append(f"has no {unit} for {counted(len(absent), 'node')} ({in_words(absent)})")
    if problems:
        raise InputError(f"{file_name} {', and '.join(problems)}. {hint}")
