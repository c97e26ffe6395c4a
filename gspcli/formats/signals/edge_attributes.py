"""The attributes of a file's edge records, as one value for each edge of the graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gspcli.core.graph.adjacency import build_adjacency
from gspcli.core.graph.incidence import edge_numbers, flow_signs
from gspcli.core.graph.laplacian import Edges
from gspcli.errors import InputError, counted, option, suggest
from gspcli.formats.files.limits import LARGEST_VALUE
from gspcli.formats.graphs.parsed_graph import describe_edges, names_column
from gspcli.formats.roles.matrix_kind import is_skew_symmetric
from gspcli.formats.tables.numbers import BadNumber, parse_numbers
from gspcli.model.arrays import Array, Column, index_type
from gspcli.model.arrow import take_rows, to_arrow, to_numpy
from gspcli.model.graph import EdgeRecords, Graph
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note

_NODE_METADATA = ("format", "unlabelled", "order_in_doubt", "order_cause", "key", "id_column")


@dataclass(frozen=True)
class EdgeAttributes:
    """Joins a graph's records to its edges. Several records may share an edge, and a loop or a zero weight has none."""

    graph: Graph
    edges: Edges

    @cached_property
    def records(self) -> EdgeRecords:
        """The graph's records, or its edges if W says it all."""
        return self.graph.records or EdgeRecords(len(self.graph.nodes), self.edges.source, self.edges.target)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """A value for each record, by name."""
        weight = self.graph.reading.get("weight")
        return {weight: self.edges.weight} if weight and not self.graph.records else self.graph.edge_attributes

    @cached_property
    def numbers(self) -> Array:
        """The edge of each record, or −1."""
        return edge_numbers(self.edges, len(self.graph.nodes), self.records.source, self.records.target)

    @cached_property
    def repeats(self) -> int:
        """How many edges have more than one record."""
        if np.count_nonzero(self.numbers >= 0) == len(self.edges.weight):  # each edge has at least one
            return 0
        return int(np.count_nonzero(np.bincount(self.numbers + 1)[1:] > 1))

    def flows(self, names: Sequence[str], fill: float | None) -> Signals:
        """Return attributes as net flows from each edge's earlier node to its later one."""
        found, columns = zip(*map(self._numeric, names))
        if self.graph.records is None:
            raise InputError(
                f"the bundle does not say which way {found[0]!r} runs on each edge. Give this command the graph's file."
            )
        source, target, linked = self.records.source, self.records.target, self.numbers >= 0
        signs, sums = flow_signs(self.edges, self.numbers, source, target), []
        for name, values in zip(found, columns):
            values = values if fill is None else np.where(np.isnan(values), fill, values)
            self._refuse_gaps(name, values, linked)
            if lost := np.count_nonzero((source != target) & ~linked & (abs(values) > 0)):
                note(f"left out {name!r} of {counted(int(lost), 'record')} between nodes that no weight links.")
            flow = self._sums(values * signs)
            if self.repeats and is_skew_symmetric(self.records, np.where(linked, values, 0)):
                note(f"{name!r} is skew-symmetric: each pair is listed both ways with opposite signs, and counts once.")
                flow /= 2
            sums.append(flow)
        if self.repeats:
            note(f"took the net flow of {counted(self.repeats, 'pair')} with several records.")
        return Signals.from_columns(np.column_stack(sums), found, flat=len(found) == 1)

    def features(self, names: Sequence[str], fill: float | None) -> Signals:
        """Return attributes as values without direction. Gaps stay, unless they are filled."""
        found, columns = zip(*map(self._numeric, names))
        values = np.column_stack([self.merged(column) for column in columns])
        values = values if fill is None else np.where(np.isnan(values), fill, values)
        return Signals.from_columns(values, found, flat=len(found) == 1)

    def merged(self, column: Column) -> Column:
        """Return a value for each edge: of several numbers the mean, and of several texts the first."""
        if not self.repeats:
            return take_rows(column, self.first_records)
        if isinstance(column, np.ndarray) and column.dtype != bool:
            known = ~np.isnan(column)
            counts = self._sums(known)
            return self._sums(np.where(known, column, 0)) / np.where(counts > 0, counts, np.nan)
        if isinstance(column, np.ndarray):
            return self._sums(column) > 0
        firsts = self._first(np.flatnonzero(to_numpy(column.is_valid())))
        return column.take(to_arrow(firsts, firsts < 0))

    @cached_property
    def first_records(self) -> Array:
        """The first record of each edge."""
        return self._first(np.arange(len(self.numbers)))

    def _first(self, records: Array) -> Array:
        firsts = np.full(
            len(self.edges.weight) + 1, -1, index_type(len(self.numbers))
        )  # the last place takes the records without an edge
        firsts[self.numbers[records[::-1]]] = records[::-1]
        return firsts[:-1]

    def _sums(self, values: Array) -> Array:
        if not self.repeats:
            return values.take(self.first_records).astype(float, copy=False)
        return np.bincount(self.numbers + 1, values, len(self.edges.weight) + 1)[1:].astype(float, copy=False)

    def _numeric(self, wanted: str) -> tuple[str, Array]:
        for name in (*self.columns.keys() & {wanted}, *self.columns):
            if names_column(wanted, name):
                column = self.columns[name]
                try:
                    values = column if isinstance(column, np.ndarray) else parse_numbers(column).values
                    return name, values.astype(float, copy=False)
                except BadNumber as bad:
                    raise InputError(f"{self._place(name, bad.row)}: {bad.problem}") from None
        raise InputError(f"the graph has no edge attribute {wanted!r}. {suggest(wanted, self.columns)}")

    def _refuse_gaps(self, name: str, values: Array, linked: Array) -> None:
        if (bad := linked & ~(abs(values) <= LARGEST_VALUE)).any():
            row = int(bad.argmax())
            if not np.isnan(values[row]):
                raise InputError(f"{self._place(name, row)}: {values[row]:g} is past the limit of {LARGEST_VALUE:g}.")
            gaps = counted(int(np.isnan(values[linked]).sum()), "gap")
            raise InputError(
                f"{self._place(name, row)} has no value ({gaps} in all). Give one with {option('fill', 'VALUE')}."
            )

    def _place(self, name: str, row: int) -> str:
        return describe_edges(f"attribute {name!r}", self.graph.nodes, self.records.source, self.records.target)(row)


def without_implied_weight(graph: Graph, wanted: Sequence[str]) -> Graph:
    """Return the graph unweighted if its weight is a wanted attribute, and neither an option nor its name chose it."""
    name, records, rules = str(graph.reading.get("weight", "")), graph.records, graph.rules
    implied = name.lower() not in ("", "weight") and not (rules.weight or rules.distance)
    if not (implied and records and any(names_column(each, name) for each in wanted)):
        return graph
    note(f"an earlier stage took {name} for the weight. From here on it is a signal, and every edge weighs 1.")
    records = replace(records, values=None, attributes=graph.edge_attributes)
    adjacency, counts = build_adjacency(records, rules)
    lasting = {key: fact for key, fact in graph.reading.items() if key in _NODE_METADATA}
    return replace(graph, adjacency=adjacency, records=records, reading={**lasting, "weight": "", **counts})
