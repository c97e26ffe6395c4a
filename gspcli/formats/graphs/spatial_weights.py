"""GeoDa's and PySAL's spatial weights. Both formats start with `nodes`, or with `0 nodes layer key`."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from gspcli.errors import InputError, counted, first_few, option
from gspcli.formats.files.source import Source
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, check_claim
from gspcli.formats.roles.index_base import list_feasible_bases, resolve_index_base
from gspcli.formats.tables import ids
from gspcli.formats.tables.words import Words, first_rows, is_count
from gspcli.model.arrays import Array, numbered
from gspcli.model.arrow import scalar, take_rows, to_numpy
from gspcli.model.read_options import ReadOptions
from gspcli.runtime.progress import note

_ROWS_JUDGED = 60


def is_gal(source: Source) -> bool:
    """Return whether lines `id count` alternate with lines of that many neighbours."""
    header, *rows = list(filter(None, first_rows(source)))[:_ROWS_JUDGED] or [[]]
    lines, seen = iter(rows), 0
    for row in lines:
        if len(row) != 2 or not row[1].isdecimal():
            return False
        if row[1] != "0" and (neighbours := next(lines, None)) and str(len(neighbours)) != row[1]:
            return False
        seen += 1
    claimed = _claimed_nodes(header) or 0
    short_list_of_pairs = len(rows) < _ROWS_JUDGED - 1 and all(len(row) == 2 for row in rows)  # perhaps of edges
    return 1 < seen <= claimed and (seen == claimed or not short_list_of_pairs)


def read_gal(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the neighbours of a GAL file, with the nodes in its order."""
    words = Words.of(source)
    n, declaring = _node_count(words), _declaring_rows(words)
    words.refuse(words.widths[declaring] != 2, declaring, "should be a node and its number of neighbours.")
    counts = words.numbers(words.column(declaring, 1), declaring)
    linked = declaring[counts != 0]
    listed = np.r_[words.widths, 0][linked + 1]
    words.refuse(listed != counts[counts != 0], linked, "is followed by another number of neighbours.")
    if len(declaring) != n:
        raise InputError(f"{source.name} has {len(declaring):,} nodes, and its first line says {n:,}. Is it cut short?")
    listing = np.zeros(len(words.widths), bool)
    listing[linked + 1] = True
    declared = ids.clean(words.column(declaring, 0), guarded=False)
    neighbours = take_rows(words.cells, np.repeat(listing, words.widths))
    if twice := ids.repeated(declared):
        raise InputError(f"{source.name} lists these nodes more than once: {first_few(twice)}.")
    lines, target = np.repeat(linked + 1, listed), ids.positions(neighbours, declared)
    words.refuse(target < 0, lines, "names a neighbour that has no entry of its own.")
    first = np.repeat(np.flatnonzero(counts), listed)
    return ParsedGraph("gal", declared, first, target, words.locator(lines), remarks=_read_key(words))


def read_gwt(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the pairs of a GWT file. Their `value` may be a distance or a weight, so it is used only on request."""
    words = Words.of(source)
    n, rows = _node_count(words), np.arange(1, len(words.widths))
    words.refuse(words.widths[rows] != 3, rows, "should be two nodes and a value.")
    if not len(rows):
        raise InputError(f"{source.name} is empty: it has a header and no pairs.")
    nodes, first, second = ids.number_endpoints(words.column(rows, 0), words.column(rows, 1), guarded=False)
    if len(nodes) > n:
        raise InputError(f"{source.name} has {len(nodes):,} nodes, and its first line says {n:,}.")
    locate = words.locator(rows)
    graph = ParsedGraph("gwt", nodes, first, second, locate, [EdgeColumn.of("value", words.column(rows, 2), locate)])
    graph = replace(graph, remarks=_read_key(words))
    if len(nodes) == n:
        return graph
    return _add_isolated_nodes(source.name, graph, n, are_named_later=bool(options.node_list or options.node_table))


def _add_isolated_nodes(name: str, graph: ParsedGraph, n: int, are_named_later: bool) -> ParsedGraph:
    """Return the graph with all its `n` nodes, if the ids are record numbers and so show which ones no pair names."""
    check_claim(name, n, len(graph.source))
    numbers = ids.positions(graph.nodes, numbered(n + 1))
    bases = list_feasible_bases(int(numbers.min()), int(numbers.max()), n)
    if len(bases) != 1 and are_named_later:
        return replace(graph, lists_nodes=False)
    if not bases:
        count = counted(n - len(graph.nodes), "isolated node")
        note(f"{name} does not name {count}. {option('node_list')} or {option('node_table')} can add them.")
        return graph
    base = resolve_index_base(name, bases, format_base=None)
    remarks = graph.remarks
    if len(bases) > 1:
        remarks = remarks | {"order_in_doubt": True, "order_cause": "the graph's nodes may count from 0 or from 1"}
    rows = numbers - base
    return replace(
        graph, nodes=numbered(n, base), source=rows[graph.source], target=rows[graph.target], remarks=remarks
    )


def _read_key(words: Words) -> dict[str, str]:
    """Return the name of the id variable, which ends a header `0 nodes layer key`, as metadata for joins."""
    header = words.row(0)
    return {"key": header[-1]} if len(header) > 3 else {}


def _claimed_nodes(header: list[str]) -> int | None:
    count = header[len(header) > 1] if header and (len(header) == 1 or header[0] in ("0", "1")) else ""
    return int(count) if is_count(count) else None


def _node_count(words: Words) -> int:
    if (n := _claimed_nodes(words.row(0))) is None:
        raise InputError(f"{words.locate(0)}: spatial weights start with `nodes`, or with `0 nodes layer key`.")
    return n


def _declaring_rows(words: Words) -> Array:
    """Return the rows `id count`. They are every other one, but for islands, whose line of neighbours is empty."""
    pairs = np.flatnonzero(words.widths == 2)
    one_row_only = np.zeros(len(words.widths), bool)
    islands = 0
    for row in pairs[to_numpy(pc.equal(words.column(pairs, 1), scalar("0")))].tolist():
        if row and (row + islands) % 2:  # and else these are two neighbours, the second called 0
            one_row_only[row], islands = True, islands + 1
    return np.flatnonzero((np.arange(len(words.widths)) + np.cumsum(one_row_only) - one_row_only) % 2)
