"""The options for reading graphs and signals. None always means the documented default."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from gspcli.errors import UsageError, option
from gspcli.model.option import Option, at_most_one

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class EdgeRules:
    """Which value weighs an edge, and how the edges of a file become the weight matrix."""

    weight: Annotated[str | None, Option("The column or attribute of weights.", "NAME")] = None
    unweighted: Annotated[bool, Option("Every linked pair weighs 1.")] = False
    distance: Annotated[str | None, Option("Weigh by exp(−d²/σ²) of this column or attribute.", "NAME")] = None
    sigma: Annotated[float | None, Option("σ for distances; by default their mean.", "X", positive=True)] = None
    missing_weight: Annotated[float | None, Option("The weight of edges that have none.", "X")] = None
    duplicates: Annotated[
        Literal["sum", "max"] | None, Option("Repeated edges: sum (the default if weighted) or max.", "RULE")
    ] = None
    directed: Annotated[bool, Option("An edge list's rows, or a matrix's cells, are arcs.")] = False
    symmetrize: Annotated[
        Literal["max", "mean", "sum"] | None, Option("Merge two directions by max (the default), mean or sum.", "RULE")
    ] = None
    self_loops: Annotated[Literal["drop", "keep"] | None, Option("Self-loops: drop (the default) or keep.", "RULE")] = (
        None
    )
    negative: Annotated[
        Literal["signed", "absolute", "drop"] | None,
        Option("Negative weights: signed, absolute or drop; by default an error.", "RULE"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReadOptions(EdgeRules):
    """How to read a graph file: the rules for its edges, where in it the graph is, and which nodes there are."""

    input_format: Annotated[str | None, Option("The file's format; by default its content decides.", "NAME")] = None
    header: Annotated[bool | None, Option("Whether the first row is a header.")] = None
    delimiter: Annotated[str | None, Option("One character, or tab, space, comma or semicolon.", "CHAR")] = None
    source: Annotated[str | None, Option("The column of first endpoints.", "NAME")] = None
    target: Annotated[str | None, Option("The column of second endpoints.", "NAME")] = None
    graph: Annotated[int | None, Option("Which of a file's graphs, from 1.", "N", min=1)] = None
    variable: Annotated[str | None, Option("Which matrix or sheet, in a file of several.", "NAME")] = None
    node_key: Annotated[str | None, Option("Take ids from this attribute.", "ATTR")] = None
    node_list: Annotated[
        str | None, Option("Set the order, add isolated nodes, or name a matrix's rows.", "FILE|N|A..B")
    ] = None
    node_table: Annotated[list[Path] | None, Option("A table of node attributes, joined by id.", "FILE")] = None
    id_column: Annotated[
        str | None, Option("The column of ids in tables of nodes and signals; none joins by position.", "NAME")
    ] = None

    def __post_init__(self) -> None:
        at_most_one(weight=self.weight, unweighted=self.unweighted, distance=self.distance)
        at_most_one(distance=self.distance, duplicates=self.duplicates)
        at_most_one(distance=self.distance, symmetrize=self.symmetrize)
        at_most_one(directed=self.directed, symmetrize=self.symmetrize)
        if self.sigma and not self.distance:
            raise UsageError(f"{option('sigma')} belongs with {option('distance', 'NAME')}.")
        if self.delimiter is not None:
            character = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(character) != 1 or character in '"\r\n':
                raise UsageError(f"{option('delimiter')} takes one character, or tab, space, comma or semicolon.")
            object.__setattr__(self, "delimiter", character)


@dataclass(frozen=True)
class SignalLayout:
    """Where in a file the signals are."""

    columns: tuple[str, ...] = ()
    id_column: str | None = None
    header: bool | None = None
    nodes_in: str | None = None
    """rows, columns, or the number of an array's axis."""
    variable: str | None = None
    missing: tuple[str, ...] = ()
    """The codes that stand for a missing value."""
    time_axis: int | None = None
    needs_time: bool = False
    """The command depends on which axis is time, and on the order of the steps."""
    is_shared: bool = False
    """Several files are read with these options, so that each may lack a column that they name."""
    applied: set[str] = field(default_factory=set, compare=False)
    """The options that have applied to a file so far. Readers add to it."""

    @property
    def node_axis(self) -> int | None:
        """The axis that `nodes_in` names."""
        return None if self.nodes_in is None else int({"rows": "0", "columns": "1"}.get(self.nodes_in, self.nodes_in))


def node_range(node_list: str) -> range | None:
    """Return the ids that a node list of the form N or A..B means, or None if it names a file."""
    if match := re.fullmatch(r"(-?\d{1,18})\.\.(-?\d{1,18})", node_list):
        return range(int(match[1]), int(match[2]) + 1)
    return range(min(int(node_list), 2**62)) if node_list.isdecimal() else None
