"""TU Dortmund's graph collections (Morris et al., 2020): NAME_A.txt, and the files beside it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gspcli.errors import InputError, option
from gspcli.formats.files.limits import reporting_damage
from gspcli.formats.files.source import Source, open_source
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, describe_edges
from gspcli.formats.tables.numbers import Numbers
from gspcli.formats.variables.attributes import columns_of
from gspcli.formats.variables.variable import Variable
from gspcli.model.arrays import Array, Column, index_type, numbered
from gspcli.model.arrow import take_rows, to_numpy
from gspcli.model.graph import Graph
from gspcli.model.read_options import ReadOptions, SignalLayout
from gspcli.model.signals import Signals
from gspcli.runtime import memory


def read_collection(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return all the graphs as one, with ids from 1. Each node has the number and the labels of its graph."""
    name, graph_of = source.name, _graph_numbers(source)
    n, ends = len(graph_of), _numbers(source)
    if ends.shape[1] != 2 or ends.dtype.kind != "i" or not 1 <= ends.min() <= ends.max() <= n:
        raise InputError(
            f"{name}: each line must be two node numbers from 1 to {n:,}, the length of the graph indicator."
        )
    first, second = ends.T.astype(index_type(n)) - 1

    def columns(kind: str, count: int) -> dict[str, Column]:
        parts = _parts(source, kind, count)
        return {key: column for part in parts for key, column in columns_of(part, part.name, count).items()}

    of_graphs = {key: values[graph_of - 1] for key, values in columns("graph", int(graph_of.max())).items()}
    attributes = {"graph": graph_of} | columns("node", n) | of_graphs
    fields = [_make_edge_column(*column) for column in columns("edge", len(first)).items()]
    nodes = numbered(n, start=1)
    locate = describe_edges(name, nodes, first, second)
    collection = ParsedGraph("tu", nodes, first, second, locate, fields, attributes=attributes, unlabelled=True)
    return collection if options.graph is None else _select_graph(name, collection, graph_of, options.graph)


def _select_graph(name: str, collection: ParsedGraph, graph_numbers: Array, number: int) -> ParsedGraph:
    """Return one graph of the collection. Its nodes keep their ids."""
    is_member = graph_numbers == number
    if not is_member.any():
        raise InputError(f"{name} holds {graph_numbers.max():,} graphs, and has no {option('graph', number)}.")
    edges = np.flatnonzero(is_member[collection.source] & is_member[collection.target])
    new_indices = np.cumsum(is_member) - 1
    nodes = take_rows(collection.nodes, is_member)
    source, target = new_indices[collection.source[edges]], new_indices[collection.target[edges]]
    fields = [_make_edge_column(column.name, column.numbers().values[edges]) for column in collection.fields]
    attributes = {key: column[is_member] for key, column in collection.attributes.items()}
    locate = describe_edges(name, nodes, source, target)
    return ParsedGraph("tu", nodes, source, target, locate, fields, attributes=attributes, unlabelled=True)


def _make_edge_column(name: str, values: Array) -> EdgeColumn:
    return EdgeColumn(name, lambda: Numbers(values.astype(float)))


def read_collection_signals(source: Source, graph: Graph, layout: SignalLayout, allow_gaps: bool) -> Signals:
    """Return the nodes' attributes, or else their labels, by position."""
    from gspcli.formats.variables.signals import signals_in

    parts = _parts(source, "node", len(_graph_numbers(source)))
    return signals_in(source.name, parts if layout.variable else parts[-1:], graph, layout)


def _part(source: Source, part: str) -> Path:
    return Path(f"{source.name.removesuffix('A.txt')}{part}.txt")


def _graph_numbers(source: Source) -> Array:
    """Return the number of each node's graph."""
    with open_source(_part(source, "graph_indicator")) as indicator:
        numbers = _numbers(indicator)
    if numbers.shape[1] != 1 or numbers.dtype.kind != "i" or numbers.min() < 1:
        raise InputError(f"{indicator.name}: each line must be the number of a graph, from 1.")
    return numbers[:, 0]


def _parts(source: Source, kind: str, count: int) -> list[Variable]:
    """Return the labels and the attributes of the nodes, the edges or the graphs, as far as there are any."""
    found = []
    for key in (f"{kind}_labels", f"{kind}_attributes"):
        if (path := _part(source, key)).is_file():
            with open_source(path) as part:
                found.append(Variable.of(key, _numbers(part)))
            if found[-1].shape[0] != count:
                raise InputError(
                    f"{path} has {found[-1].shape[0]:,} lines, for {count:,} {kind}s. Is a file cut short?"
                )
    return found


def _numbers(source: Source) -> Array:
    """Return lines of numbers between commas, as a table."""
    data = source.text
    memory.require(8.0 * len(data) + 2**26, f"reading {source.name}", "Allow more.")
    with reporting_damage(source.name):
        layout = pyarrow.csv.ReadOptions(autogenerate_column_names=True, use_threads=len(data) > 2**20)
        table = np.array([to_numpy(column) for column in pyarrow.csv.read_csv(pa.BufferReader(data), layout).columns])
        if table.dtype.kind not in "if":
            raise ValueError("it holds more than numbers")
    return table.T
