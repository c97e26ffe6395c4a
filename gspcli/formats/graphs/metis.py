"""METIS and Chaco files: a line `nodes edges [format [constraints]]`, then a line of neighbours for each node."""

from dataclasses import dataclass
from itertools import dropwhile

import numpy as np

from gspcli.errors import InputError
from gspcli.formats.files.source import Source
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph
from gspcli.formats.tables.numbers import Numbers
from gspcli.formats.tables.words import Words, first_rows, is_count
from gspcli.model.arrays import numbered
from gspcli.model.read_options import ReadOptions


@dataclass(frozen=True)
class _Header:
    nodes: int
    edges: int
    attributes: list[str]
    """The names of the numbers that start each line."""
    stride: int
    """2 if each neighbour is followed by a weight, and else 1."""

    @classmethod
    def of(cls, words: list[str]) -> "_Header | None":
        if not 2 <= len(words) <= 4 or not all(map(is_count, words)):
            return None
        flags = (words[2] if len(words) > 2 else "").zfill(3)
        constraints = max(1, int(words[3])) if len(words) > 3 else 1
        if len(flags) > 3 or flags.strip("01") or constraints > 1000:
            return None
        weights = ["weight"] if constraints == 1 else [f"weight{k + 1}" for k in range(constraints)]
        return cls(int(words[0]), int(words[1]), ["size"] * int(flags[0]) + weights * int(flags[1]), 1 + int(flags[2]))


def is_metis(source: Source) -> bool:
    """Return whether the first lines are neighbours that list one another, as the header says."""
    top, *rows = list(dropwhile(lambda row: not row, first_rows(source)))[:100] or [[]]
    header = _Header.of(top)
    if header is None or not any(rows) or len(rows) < min(header.nodes, 2) or any(rows[header.nodes :]):
        return False
    skipped, lengths = len(header.attributes), {len(row) for row in rows[: header.nodes] if row}
    if any(row and (len(row) - skipped) % header.stride for row in rows):
        return False
    arcs = [(node, word) for node, row in enumerate(rows, 1) for word in row[skipped :: header.stride]]
    if not all(is_count(word) and 1 <= int(word) <= header.nodes for _, word in arcs):
        return False
    among = {(node, int(word)) for node, word in arcs if int(word) <= len(rows)}
    if not all(node != other and (other, node) in among for node, other in among):
        return False
    # Rows of one length could be edges, unless the whole file has the number of entries that the header gives.
    return len(lengths) > 1 or _count_neighbour_entries(source, skipped) == 2 * header.edges * header.stride


def _count_neighbour_entries(source: Source, attribute_count: int) -> int:
    return int((Words.of(source).widths[1:] - attribute_count).sum())


def read_metis(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return each edge once, with ids from 1. Node sizes and weights become attributes."""
    words = Words.of(source, empty_rows=True)
    header = _Header.of(words.row(0))
    if header is None:
        raise InputError(f"{words.locate(0)}: a METIS file starts with its numbers of nodes and edges.")
    n, skipped = header.nodes, len(header.attributes)
    lines, filled = len(words.widths) - 1, int(np.flatnonzero(words.widths)[-1])
    if not filled <= n <= lines + 1:  # the last line may be an empty one without a line end
        raise InputError(f"{source.name} has {filled:,} lines of neighbours, and its METIS header says {n:,} nodes.")
    rows = np.arange(1, min(n, lines) + 1)
    listed = words.widths[rows] - skipped
    words.refuse((listed < 0) | (listed % header.stride > 0), rows, "lacks a weight that the header announces.")
    if listed.sum() != 2 * header.edges * header.stride or (skipped and n > lines):
        found = listed.sum() // header.stride
        raise InputError(
            f"{source.name} lists {found:,} neighbours, and its {header.edges:,} edges need twice as many."
        )
    numbers = words.numbers(words.cells, np.repeat(np.arange(lines + 1, dtype=np.int32), words.widths))
    attribute_cells = words.firsts[rows] + np.arange(skipped)[:, None]
    lists = np.delete(numbers, np.r_[: words.widths[0], attribute_cells.ravel()]).reshape(-1, header.stride)
    owner = np.repeat(rows.astype(np.int32), listed // header.stride)
    first, second = owner - 1, words.node_rows(lists[:, 0], owner, n)
    forward, backward = first < second, first > second
    low, high = np.minimum(first, second).astype(np.int64), np.maximum(first, second)
    keys = low * n + high
    if not np.array_equal(np.sort(keys[forward]), np.sort(keys[backward])):
        raise InputError(f"{source.name}: a node lists a neighbour that does not list it back, as METIS requires.")
    once = np.flatnonzero(~backward)
    fields = [EdgeColumn("weight", lambda: Numbers(lists[once, 1].astype(float)))] if header.stride == 2 else []
    return ParsedGraph(
        "metis",
        numbered(n, start=1),
        first[once],
        second[once],
        lambda edge: words.locate(int(owner[once[edge]])),
        fields,
        undirected=True,
        attributes=dict(zip(header.attributes, numbers[attribute_cells])),
    )
