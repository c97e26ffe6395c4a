"""A graph: its nodes, its edges as their file listed them, and the symmetric weight matrix made from those."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scipy.sparse import csr_array

from gspcli.errors import InputError, suggest
from gspcli.model.arrays import Array, Column, Text
from gspcli.model.arrow import scalar
from gspcli.model.read_options import EdgeRules
from gspcli.model.sparse import row_indices


@dataclass(frozen=True)
class EdgeRecords:
    """The edges as a file lists them, repeats and loops included, with endpoints as row numbers."""

    node_count: int
    source: Array
    target: Array
    values: Array | None = None
    """The weight or the distance of each record."""
    undirected: bool | Array = False
    """Whether the file declares all records, or each one, undirected."""
    locate: Callable[[int], str] = "edge {}".format
    """Names a record in a message."""
    attributes: dict[str, Column] = field(default_factory=dict)
    """The file's other columns."""


@dataclass(frozen=True)
class Graph:
    """Node ids, the symmetric weight matrix W, and a column for each node attribute."""

    nodes: Text
    adjacency: csr_array
    attributes: dict[str, Column] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    """How the file was read, and what was merged or dropped."""
    records: EdgeRecords | None = None
    """What W was made from. None means that W says it all: there is no direction and no edge attribute."""
    rules: EdgeRules = field(default_factory=EdgeRules)
    """The rules that made W from the records."""
    directed: bool = False
    """The file declares direction, or the user said that its records are arcs."""
    signed_degrees: bool = False
    """The degrees are Σw instead of Σ|w|. Only for weights that keep D − W positive semidefinite: cotangent weights."""

    @cached_property
    def derived(self) -> dict[object, Any]:
        """Matrices that have been built from this graph, which the stages of a batch then share."""
        return {}

    @property
    def edge_weights(self) -> Array:
        """The weight of each linked pair of different nodes, once."""
        W = self.adjacency
        return W.data[row_indices(W) < W.indices]

    @property
    def edge_attributes(self) -> dict[str, Column]:
        """A value for each record, by name. The column that weighs the edges is among them."""
        if self.records is None:
            return {}
        weight = self.reading.get("weight")
        return ({weight: self.records.values} if weight else {}) | self.records.attributes

    def position(self, node: str) -> int:
        """Return the row of the node with this id."""
        import pyarrow.compute as pc

        row: int = pc.index(self.nodes, scalar(node.strip())).as_py()
        if row < 0:
            raise InputError(f"the graph has no node {node!r}. {suggest(node, self.nodes[:50_000].to_pylist())}")
        return row

    def attribute(self, name: str) -> tuple[str, Column]:
        """Return a node attribute, named in any letter case, with the name as the graph spells it."""
        for key in (*self.attributes.keys() & {name}, *self.attributes):
            if key.lower() == name.lower():
                return key, self.attributes[key]
        raise InputError(f"the graph has no node attribute {name!r}. {suggest(name, self.attributes)}")
