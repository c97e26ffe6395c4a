"""Finds the graph among a file's variables: a square matrix, or an edge index."""

import math
import re
from dataclasses import replace

import numpy as np

from gspcli.errors import InputError, option
from gspcli.formats.graphs.matrix import from_dense, from_sparse
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, check_claim, describe_edges
from gspcli.formats.roles.index_base import list_feasible_bases, resolve_index_base
from gspcli.formats.tables.numbers import Numbers
from gspcli.formats.variables.attributes import columns_of, node_attributes
from gspcli.formats.variables.variable import Variable, find_variable, listed
from gspcli.model.arrays import Array, index_type, numbered

_OF_EDGES = re.compile(r"edge|link|arcs|^e$|^w$|^weights?$", re.IGNORECASE)
_OF_NODES = re.compile(r"node|vert|feat|label|mask|coord|^(x|y|xy|xyz|pos)$", re.IGNORECASE)
_NODE_COUNT = re.compile(r"n|(n|num)_?(nodes?|vertices)", re.IGNORECASE)
_WEIGHT = re.compile(r"(edge_?)?weights?|w", re.IGNORECASE)


def graph_in(name: str, variables: list[Variable], wanted: str | None, first_index: int = 0) -> ParsedGraph:
    """Return the graph, with the other variables that fit it as attributes.

    `first_index` is the number that the file's language gives to the first node.
    """
    chosen = find_variable(name, variables, wanted, "variable") if wanted else _only_graph(name, variables)
    others = [each for each in variables if each is not chosen and each.kind != "unreadable"]
    if _is_square(chosen):
        graph = matrix_graph(name, chosen)
    elif _is_edge_index(chosen):
        graph, others = _indexed_graph(name, chosen, others, first_index)
    else:
        raise InputError(
            f"{name}: {chosen} is neither a square matrix nor an edge index of whole numbers, 2 × m or m × 2."
        )
    return replace(graph, attributes=node_attributes(others, len(graph.nodes)))


def matrix_graph(name: str, variable: Variable) -> ParsedGraph:
    """Return the entries of a square matrix, dense or sparse."""
    matrix = variable.load()
    graph = from_sparse(name, matrix.tocoo(copy=False)) if variable.kind == "sparse" else from_dense(name, matrix)
    return replace(graph, matrix_name=variable.short_name)


def _only_graph(name: str, variables: list[Variable]) -> Variable:
    matrices = [each for each in variables if _is_square(each) and (each.shape[0] > 1 or len(variables) == 1)]
    orders = {each.shape[0] for each in matrices}
    pairs = [each for each in variables if 2 in each.shape and not _is_square(each)]
    # Two columns with a row for each of a matrix's nodes are coordinates or labels.
    named = [each for each in pairs if _OF_EDGES.search(each.short_name) and _is_edge_index(each)]
    indices = named or [each for each in pairs if not orders & set(each.shape) and _is_edge_index(each)]
    found = matrices + indices
    if len(found) > 1:
        raise InputError(f"{name} holds several graphs: {listed(found)}. Choose one with {option('variable', 'NAME')}.")
    if not found:
        raise InputError(
            f"{name} holds no square matrix and no edge index (2 × m or m × 2). It has {listed(variables)}."
        )
    return found[0]


def _is_square(variable: Variable) -> bool:
    shape = variable.shape
    two_edges = shape == (2, 2) and "edge" in variable.short_name.lower()
    return variable.numeric and len(shape) == 2 and shape[0] == shape[1] and not two_edges


def _is_edge_index(variable: Variable) -> bool:
    if variable.kind != "dense" or len(variable.shape) != 2 or 2 not in variable.shape or min(variable.shape) == 0:
        return False
    values = variable.load()
    if variable.shape in ((1, 2), (2, 1)) and not _OF_EDGES.search(variable.short_name):
        return False  # a size or a range
    whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and (values == np.floor(values)).all())
    return bool(whole and values.min() >= 0 and values.max() < 2**53)


def _indexed_graph(
    name: str, index: Variable, others: list[Variable], first_index: int
) -> tuple[ParsedGraph, list[Variable]]:
    """Return the graph of an edge index, and the variables that are not about its edges."""
    in_rows = index.shape[0] == 2 and (index.shape[1] != 2 or "index" in index.short_name.lower())
    ends = index.load() if in_rows else index.load().T
    m = ends.shape[1]
    start, n = _resolve_numbering(name, ends, others, first_index)
    check_claim(name, n, m)
    source, target = (end.astype(index_type(n + 1)) - start for end in ends)
    of_edges = [each for each in others if m in each.shape and (m != n or _OF_EDGES.search(each.short_name))]
    columns = (column for each in of_edges if each.numeric for column in columns_of(each, each.short_name, m).items())
    fields = [_edge_column(*column) for column in columns]
    weight = next((field for field in fields if _WEIGHT.fullmatch(field.name)), None)
    nodes = numbered(n, start)
    locate = describe_edges(name, nodes, source, target)
    graph = ParsedGraph("edge index", nodes, source, target, locate, fields, weight, unlabelled=True)
    return graph, [each for each in others if each not in of_edges]


def _edge_column(name: str, values: Array) -> EdgeColumn:
    return EdgeColumn(name, lambda: Numbers(values.astype(float)))


def _resolve_numbering(name: str, endpoints: Array, others: list[Variable], format_base: int) -> tuple[int, int]:
    """Return the number of the first node, and the node count. Only other variables can show isolated nodes."""
    lowest, highest = int(endpoints.min()), int(endpoints.max())
    counts = _list_node_counts(others, highest, endpoints.shape[1])
    count = next((count for count in counts if list_feasible_bases(lowest, highest, count)), None)
    base = resolve_index_base(name, list_feasible_bases(lowest, highest, count), format_base)
    return base, count or highest + 1 - base


def _list_node_counts(variables: list[Variable], highest_index: int, edge_count: int) -> list[int]:
    """Return the sizes that may be the node count, the most reliable first."""
    counts = [
        int(each.load().item())
        for each in variables
        if each.kind == "dense" and math.prod(each.shape) == 1 and _NODE_COUNT.fullmatch(each.short_name)
    ]
    about_nodes = [
        each for each in variables if _OF_NODES.search(each.short_name) and not _OF_EDGES.search(each.short_name)
    ]
    # The shorter side of a table, if both are long enough, may be its features, so vectors come first.
    counts += [max(each.shape) for each in about_nodes if each.shape and max(each.shape) == math.prod(each.shape)]
    counts += [size for each in about_nodes for size in each.shape[:1]]
    sizes = (size for each in variables for size in each.shape if size != edge_count)
    return counts + [size for size in sizes if size in (highest_index, highest_index + 1)]
