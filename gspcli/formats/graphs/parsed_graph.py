"""What every graph reader gives: nodes and edges as the file lists them, before a weight is chosen."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gspcli.errors import InputError
from gspcli.formats.tables.escapes import remove_spreadsheet_escapes
from gspcli.formats.tables.numbers import BadNumber, Numbers, mostly_numbers, parse_numbers
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import MAX_TEXT_BYTES, Array, Column, Text, as_strings, in_one_piece
from gspcli.runtime import memory
from gspcli.runtime.progress import note

MAX_CLAIMED_NODES = 10_000_000


@dataclass(frozen=True)
class EdgeColumn:
    """A column or attribute of the edges, which is parsed only if it is chosen."""

    name: str
    numbers: Callable[[], Numbers]
    numeric: bool = True
    position: int | None = None
    default: float | None = None
    cells: Callable[[], Text] | None = None
    """Gives the column as it was written, where it may hold more than numbers."""
    is_escaped: bool = False
    """Its text may have the apostrophes that protect it in a spreadsheet."""

    def attribute(self) -> Column:
        """Return the column to keep as an attribute: numbers if that loses nothing, and else text."""
        if self.cells is None:
            return self.numbers().values
        column = node_attribute(self.cells())
        if isinstance(column, np.ndarray):
            return column
        if self.numeric and any("," in cell for cell in _first_cells(column, 50)):
            with suppress(InputError):  # only its table can tell what the commas mean
                return self.numbers().values
        return remove_spreadsheet_escapes(column) if self.is_escaped else column

    @classmethod
    def of_table(cls, table: RawTable, index: int) -> "EdgeColumn":
        """Return a table's column. It defaults to 1 only where rows without a header may end before it."""
        default = 1.0 if table.ragged and not table.header else None
        numbers, cells = partial(table.numbers, index), partial(table.column, index)
        is_escaped = table.delimiter is not None
        position = table.get_position(index)
        return cls(table.heading(index), numbers, table.is_numeric(index), position, default, cells, is_escaped)

    @classmethod
    def of(cls, name: str, column: Text, locate: Callable[[int], str]) -> "EdgeColumn":
        """Return an attribute of a format in which each edge lists its own. `weight` then defaults to 1."""

        def parse_column() -> Numbers:
            try:
                return parse_numbers(column)
            except BadNumber as bad:
                raise InputError(f"{locate(bad.row)}, {name}: {bad.problem}") from None

        default = 1.0 if name.lower() == "weight" else None
        return cls(name, parse_column, mostly_numbers(_first_cells(column, 50)), default=default, cells=lambda: column)


@dataclass(frozen=True)
class ParsedGraph:
    """Nodes in their order, and each edge record's endpoints as rows."""

    format: str
    nodes: Text
    source: Array
    target: Array
    locate: Callable[[int], str]
    fields: list[EdgeColumn] = field(default_factory=list)
    implied: EdgeColumn | None = None
    """What weighs the edges if no field is called `weight`."""
    undirected: bool | Array = False
    attributes: dict[str, Column] = field(default_factory=dict)
    unlabelled: bool = False
    """The ids are only row numbers."""
    declares_direction: bool = False
    """The file states that some or all of its edges are directed."""
    remarks: dict[str, Any] = field(default_factory=dict)
    """Further facts for `Graph.reading`."""
    point_cloud: bool = False
    """The file is a mesh without faces: it holds points, and no graph."""
    implied_is_guess: bool = False
    """Nothing in the format says that `implied` is a weight: it is just the only other column."""
    lists_nodes: bool = True
    """The file gives the nodes an order. That of a bare list of edges is only the reader's."""
    matrix_name: str = ""
    """The name of the variable, in a file of several matrices."""
    signed_degrees: bool = False
    """See `Graph.signed_degrees`. Negative weights then need no rule."""

    @property
    def is_matrix(self) -> bool:
        """Whether the records are the cells of a matrix."""
        return self.implied is not None and self.implied.name == "value" and not self.implied_is_guess


def collect_attributes(file_name: str, columns: Iterable[EdgeColumn]) -> dict[str, Column]:
    """Return `columns` as attributes. A repeated name gets a suffix, and text past the size limit is left out."""
    attributes: dict[str, Column] = {}
    suffixes: Counter[str] = Counter()
    for column in columns:
        if column.cells is not None and column.cells().nbytes >= MAX_TEXT_BYTES and not column.numeric:
            note(f"{file_name}: left out {column.name!r}, whose text is past the limit of 2 GiB.")
            continue
        name = column.name
        while name in attributes:
            suffixes[column.name] += 1
            name = f"{column.name}_{suffixes[column.name] + 1}"
        if name != column.name and suffixes.total() == 1:
            note(f"{file_name} has several columns named {column.name!r}. The later ones are {name!r} and so on.")
        attributes[name] = column.attribute()
    return attributes


def names_column(wanted: str, name: str) -> bool:
    """Return whether a user's word means an edge column: its name in any letter case, or its number if it has none."""
    return name.lower() in (wanted.strip().lower(), f"column {wanted}")


def check_claim(name: str, nodes: int, entries: int) -> None:
    """Refuse a number of nodes that a header claims, and the file's entries do not bear out."""
    if nodes > MAX_CLAIMED_NODES + 2 * entries:
        raise InputError(f"{name} claims {nodes:,} nodes: past the limit of {MAX_CLAIMED_NODES:,} without an edge.")
    memory.require(64.0 * nodes, f"{name}, with {nodes:,} nodes,", "Check its header.")


def node_attribute(column: Text) -> Column:
    """Return a column as numbers if that loses nothing, and else as the text that it is."""
    import pyarrow.compute as pc

    column = in_one_piece(as_strings(column))
    sample = _first_cells(column, 20)
    if not mostly_numbers(sample) or any(cell[:1] == "0" and cell[1:2].isdigit() for cell in sample):
        return column
    try:
        values = parse_numbers(column).values
    except BadNumber:
        return column
    if not all(cell.lstrip("-").isdigit() for cell in sample) or (values != np.floor(values))[~np.isnan(values)].any():
        return values
    if pc.any(pc.match_substring_regex(column, r"^\s*0\d|\d{16}")).as_py():
        return column  # codes and long ids, which a float would change
    return values.astype(np.int64) if (abs(values) < 2**53).all() else values


def _first_cells(column: Text, count: int) -> list[str]:
    return list(map(str.strip, (column.drop_null() if column.null_count else column)[:count].to_pylist()))


def describe_edges(name: str, nodes: Text, source: Array, target: Array) -> Callable[[int], str]:
    """Return what names an edge in a message, for formats that keep no line numbers."""
    return lambda row: f"{name}, edge {nodes[int(source[row])].as_py()!r} to {nodes[int(target[row])].as_py()!r}"
