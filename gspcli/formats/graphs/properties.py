"""What the formats with named properties on nodes and edges share: from their records to a ParsedGraph."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import InputError, counted, option
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, describe_edges, node_attribute
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import Numbers
from gspcli.model.arrays import Array, Text, run_starts, text
from gspcli.model.arrow import scalar, to_arrow, to_numpy
from gspcli.runtime import memory

MAX_DEPTH = 1000
_MAX_CELLS_PER_VALUE = 500
_FREE_CELL_COUNT = 2**23
Columns = dict[str, Text]
Item = TypeVar("Item")

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_POINT = rf"^[\s(\[]*(?P<x>{_NUMBER})[\s,]+(?P<y>{_NUMBER})(?:[\s,]+(?P<z>{_NUMBER}))?[\s)\]!]*$"


def take(strings: Text, places: Array) -> Text:
    """Return the strings at these places, with null for −1."""
    absent = np.count_nonzero(places < 0)
    if absent == len(places):
        return pa.nulls(absent, pa.string())
    return strings.take(to_arrow(places, places < 0 if absent else None))


def is_among(strings: Text, words: Collection[str]) -> Array:
    """Return whether each string is one of the words."""
    return to_numpy(pc.is_in(strings, text(list(words))))


def null_if_empty(strings: Text) -> Text:
    """Return the strings with null for each empty one."""
    return pc.if_else(pc.equal(strings, scalar("")), scalar(None), strings)


def parents_of(depths: Array) -> tuple[Array, list[Array]]:
    """Return the parent of each item of a tree that is listed depth first, or −1; and the items of each level."""
    order = depths.astype(np.int16, copy=False).argsort(kind="stable")
    levels = [order[start:stop] for start, stop in pairwise([0, *np.bincount(depths).cumsum().tolist()])]
    parents = np.full(len(depths), -1, np.int32)
    for above, level in pairwise(levels):
        parents[level] = above[above.searchsorted(level) - 1]
    return parents, levels


def choose_graph(name: str, graphs: Sequence[Item], which: int | None) -> Item:
    """Return a file's only graph, or the one that the user chose, counted from 1."""
    if (which is None and len(graphs) > 1) or (which or 1) > len(graphs):
        raise InputError(
            f"{name} holds {counted(len(graphs), 'graph')}. Choose one with {option('graph', 'N')}, from 1."
        )
    return graphs[(which or 1) - 1]


def group_by_key(name: str, keys: Text, rows: int) -> Iterator[tuple[str, Array]]:
    """Yield each distinct key with its places, if there is room for a column of so many rows for each."""
    encoded = keys.dictionary_encode()
    distinct, codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
    check_table_size(name, rows, len(distinct), len(keys))
    order = codes.astype(np.min_scalar_type(len(distinct))).argsort(kind="stable")
    yield from zip(distinct, np.split(order, np.bincount(codes).cumsum()[:-1]))


def check_table_size(name: str, row_count: int, key_count: int, value_count: int) -> None:
    """Reject attributes whose table, with a column for each key, would far exceed their `value_count` or the memory."""
    cell_count = row_count * key_count
    if key_count > _MAX_CELLS_PER_VALUE and cell_count > max(_FREE_CELL_COUNT, _MAX_CELLS_PER_VALUE * value_count):
        raise InputError(
            f"{name} has {key_count:,} different attributes on {row_count:,} elements, past the limit of "
            f"{_MAX_CELLS_PER_VALUE} missing values for each value. Give the elements the same attribute names."
        )
    memory.require(16.0 * cell_count, f"{name}, with a column for each of its attributes,", "Use fewer attributes.")


def pivot(name: str, rows: int, owners: Array, keys: Text, values: Text, as_lists: bool = False) -> Columns:
    """Return a column for each key, from records that each give one row's value for one key.

    Of several values for one cell the last counts. With `as_lists`, for sorted owners, they become `[1, 2]`.
    """
    columns = {}
    for key, records in group_by_key(name, keys, rows):
        places = np.full(rows, -1)
        places[owners[records]] = records
        columns[key] = take(values, places)
        if as_lists and len(starts := run_starts(owners[records])) < len(records):
            lists = pa.ListArray.from_arrays(np.append(starts, len(records)), values.take(records))
            places[owners[records[starts]]] = np.where(np.diff(lists.offsets) > 1, np.arange(len(starts)), -1)
            joined = pc.binary_join_element_wise("[", pc.binary_join(lists, ", "), "]", "")
            columns[key] = pc.coalesce(take(joined, places), columns[key])
    return columns


def with_coordinates(columns: Columns) -> Columns:
    """Return the columns with a `pos` such as `1,2` or `[1, 2, 3]` turned into x, y and z."""
    if "pos" not in columns or "x" in columns or "y" in columns:
        return columns
    points = pc.extract_regex(columns["pos"], _POINT)
    if points.null_count > columns["pos"].null_count:
        return columns
    axes = {axis: null_if_empty(values) for axis, values in zip("xyz", points.flatten())}
    others = {key: column for key, column in columns.items() if key != "pos"}
    return {axis: values for axis, values in axes.items() if values.null_count < len(values)} | others


def without_flat_z(columns: Columns) -> Columns:
    """Return a drawing's columns without a z that is the same for all nodes, as programs write for a flat one."""
    is_flat = "z" in columns and len(columns["z"].drop_null().unique()) < 2
    return {key: column for key, column in columns.items() if key != "z" or not is_flat}


def number_nodes(name: str, declared: Text, sources: Text, targets: Text) -> tuple[Text, Array, Array]:
    """Return the nodes, undeclared ones last, and each edge's endpoints as rows. No id may be declared twice."""
    for word, noun, column in (("id", "node", declared), ("source", "edge", sources), ("target", "edge", targets)):
        if column.null_count:
            raise InputError(f"{name}: {noun} number {pc.index(column.is_null(), True).as_py() + 1:,} has no {word}.")
    nodes, rows, first, second = ids.number_declared(declared, sources, targets)
    if len(again := np.flatnonzero(rows != np.arange(len(rows)))):
        raise InputError(f"{name}: two nodes have the id {nodes[int(rows[again[0]])].as_py()!r}. Give each its own.")
    return nodes, first, second


def labels_as_ids(labels: Text | None, n: int) -> Text | None:
    """Return the labels as ids, if each of the n nodes has its own."""
    if labels is None or len(labels) < n or labels.null_count:
        return None
    cleaned = ids.clean(labels, guarded=False)
    return cleaned if len(cleaned.unique()) == n else None


def property_graph(
    name: str,
    format: str,
    topology: tuple[Text, Array, Array],
    on_nodes: Columns,
    on_edges: Columns,
    undirected: bool | Array | None,
    text_keys: Collection[str] = (),
    varying: dict[str, int] | None = None,
    locate: Callable[[int], str] | None = None,
) -> ParsedGraph:
    """Return the graph of these nodes, sources and targets, with columns of text as their attributes.

    `undirected` is one answer for all edges or one for each, or None if the file does not say.
    A node column may stop short of the undeclared nodes. It becomes numbers if it can, unless it is in `text_keys`.
    `varying` names the edge columns that vary in time, each with such an edge. They cannot be the weight.
    """
    nodes, sources, targets = topology
    locate = locate or describe_edges(name, nodes, sources, targets)
    fields = {key: EdgeColumn.of(key, column, locate) for key, column in on_edges.items()}
    for key, row in (varying or {}).items():
        fields[key] = replace(fields[key], numbers=partial(_refuse_varying, locate(row), key), numeric=False)
    attributes = {}
    for key, column in on_nodes.items():
        if len(column) < len(nodes):
            column = pa.concat_arrays([column, pa.nulls(len(nodes) - len(column), pa.string())])
        attributes[key] = column if key in text_keys else node_attribute(column)
    if isinstance(undirected, np.ndarray) and (undirected.all() or not undirected.any()):
        undirected = bool(undirected.all())
    return ParsedGraph(
        format,
        nodes,
        sources,
        targets,
        locate,
        list(fields.values()),
        undirected=False if undirected is None else undirected,
        attributes=attributes,
        declares_direction=undirected is not None and undirected is not True,
    )


def _refuse_varying(place: str, key: str) -> Numbers:
    raise InputError(
        f"{place}: its {key} varies in time. Export one moment of this dynamic graph, or say {option('unweighted')}."
    )
