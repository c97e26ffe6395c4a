"""Signals: values on the nodes, modes or edges of a graph, along further named axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from gspcli.model.arrays import Array, Panels, Text, whole
from gspcli.model.arrow import take_rows
from gspcli.model.graph import Graph
from gspcli.model.provenance import Provenance
from gspcli.runtime import memory

Domain = Literal["nodes", "modes", "edges"]
Matrix: TypeAlias = Array | csr_array | Panels
ADDED_AXES = ("kernel", "copy")
"""The axes that commands prepend to those of the input."""


@dataclass(frozen=True)
class Axis:
    """One axis besides the domain's: signal, time, feature, kernel or copy."""

    name: str
    labels: tuple[str, ...]
    heading: str | None = None
    """The name of the labels' column in a table with a row per label. If None, that column is omitted."""


@dataclass(frozen=True)
class LongForm:
    """The column names of a table that has a row for each time and node."""

    node: str
    times: tuple[str, ...]
    """Several if, for example, date and time of day are separate. A time label is then their cells joined by spaces."""
    values: tuple[str, ...]
    """If there are several, they are the labels of the last axis."""
    order: tuple[str, ...]
    """All column names, in file order."""


@dataclass(frozen=True)
class Layout:
    """The layout of the signals' file, so that writers can give results the same layout."""

    node_axis: int = 0
    """The index of the node axis in the file: 1 for time × nodes."""
    flat: bool = False
    """The input was a 1-D array or a single column."""
    node_labels: Text | None = None
    """The ids that a table assigned to the rows of an unlabelled matrix."""
    long: LongForm | None = None


@dataclass(frozen=True)
class Signals:
    """A row for each node, mode or edge, and a column for each combination of the axes' labels, the last fastest."""

    data: Matrix
    axes: tuple[Axis, ...]
    layout: Layout = Layout()
    domain: Domain = "nodes"
    weighted: bool = False
    """For edge signals: each value is √w times a flow, as in the gradient Kᵀx."""
    provenance: Provenance | None = None
    """None stands for columns that have just been read under their own names."""

    @classmethod
    def from_columns(cls, data: Matrix, names: Sequence[str], flat: bool = False) -> "Signals":
        """Return signals with a single axis, whose labels are `names`."""
        return cls(data, (Axis("signal", tuple(names)),), Layout(flat=flat))

    @cached_property
    def values(self) -> Array:
        """The columns as one dense array."""
        if not isinstance(self.data, csr_array):
            return whole(self.data)
        memory.require(8.0 * math.prod(self.data.shape), "making the sparse signals dense", "Take fewer columns.")
        return self.data.toarray()

    @property
    def matrix(self) -> Array | csr_array:
        """The columns as one array, which is sparse if they are stored so."""
        return self.data if isinstance(self.data, csr_array) else self.values

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each column: its labels, joined by colons."""
        if len(self.axes) == 1:
            return self.axes[0].labels
        return tuple(map(":".join, product(*(axis.labels for axis in self.axes))))

    def get_provenance(self) -> Provenance:
        """Return `provenance`, with its default resolved."""
        return self.provenance or Provenance(self.names)

    def with_sources(self, sources: Sequence[str]) -> "Signals":
        """Return the signals marked as unchanged copies of the node attributes named `sources`."""
        return replace(self, provenance=Provenance(tuple(sources)))

    def holding(self, data: Matrix, mixes_columns: bool = False) -> "Signals":
        """Return signals with the same axes and layout, and with `data` computed from the current values.

        Parameters
        ----------
        data
            The new values.
        mixes_columns
            Whether a column of `data` may depend on other columns than the one that it replaces.
        """
        return replace(self, data=data, provenance=self.provenance and self.provenance.to_derived(mixes_columns))

    def node_ids(self, graph: Graph) -> Text:
        """Return the ids to show beside the rows."""
        return graph.nodes if self.layout.node_labels is None else self.layout.node_labels

    def with_node_labels(self, labels: Text | None) -> "Signals":
        """Return the signals with `labels` as the ids of their rows. None selects the graph's ids."""
        return replace(self, layout=replace(self.layout, node_labels=labels))

    def stacked(self, axis: Axis, data: Matrix) -> "Signals":
        """Return `data` as one block shaped like these signals for each label of `axis`, the new first axis."""
        return replace(self.holding(data), axes=(axis, *self.axes), layout=replace(self.layout, flat=False))

    def select(self, columns: Sequence[int]) -> "Signals":
        """Return the `columns` with these indices, along a single axis."""
        labels = tuple(self.names[column] for column in columns)
        has_one_axis = len(self.axes) == 1
        axis = replace(self.axes[0], labels=labels) if has_one_axis else Axis("signal", labels, "signal")
        node_axis = min(self.layout.node_axis, 1)
        long = self.layout.long if has_one_axis else None
        layout = replace(self.layout, node_axis=node_axis, flat=len(columns) == 1 and not node_axis, long=long)
        provenance = self.provenance and self.provenance.select_columns(columns, len(self.names))
        return replace(self, data=self.matrix[:, list(columns)], axes=(axis,), layout=layout, provenance=provenance)

    def select_rows(self, rows: Array) -> "Signals":
        """Return the signals on the nodes with the indices `rows`."""
        labels = self.layout.node_labels
        return replace(self, data=self.matrix[rows]).with_node_labels(labels and take_rows(labels, rows))

    def as_array(self) -> Matrix:
        """Return the values in the shape of the input.

        If the input had one axis besides the domain's, added axes are merged into it. Otherwise they come first.
        """
        added_count = sum(axis.name in ADDED_AXES for axis in self.axes)
        if len(self.axes) - added_count > 1:
            values = self.values.reshape(-1, *(len(axis.labels) for axis in self.axes))
            return np.moveaxis(values, 0, added_count + self.layout.node_axis)
        if self.layout.flat:
            return self.values[:, 0]
        return self.values.T if self.layout.node_axis and self.domain == "nodes" else self.data


def default_names(count: int) -> tuple[str, ...]:
    """Return names for `count` unnamed signals."""
    return ("x",) if count == 1 else tuple(f"x{index}" for index in range(count))
