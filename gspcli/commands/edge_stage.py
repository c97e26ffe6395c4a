"""What the commands on edge signals share: the options that name the signals, and their reading."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from gspcli.commands.results import edge_columns
from gspcli.commands.stage import GraphStage
from gspcli.core.graph.laplacian import Edges
from gspcli.errors import UsageError
from gspcli.formats.graphs.parsed_graph import names_column
from gspcli.formats.graphs.reader import read_input
from gspcli.formats.signals.concatenation import side_by_side
from gspcli.formats.signals.edge_attributes import EdgeAttributes, without_implied_weight
from gspcli.formats.tables.columns import narrowed
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals


@dataclass(frozen=True, kw_only=True)
class EdgeStage(GraphStage):
    """A command that also reads signals on the edges."""

    uses_direction = True

    edge_attribute: Annotated[list[str] | None, Option("An edge attribute, as a signal.", "ATTR", "e")] = None
    signal: Annotated[
        Path | None, Option("A table of source, target and values, or npy; by default the bundle's.", "FILE", "s")
    ] = None
    column: Annotated[list[str] | None, Option("Take only this column of -s or the bundle.", "NAME")] = None
    fill: Annotated[float | None, Option("Put this where -e has no value.", "X")] = None

    def __post_init__(self) -> None:
        if self.fill is not None and not self.edge_attribute:
            raise UsageError("--fill belongs with -e ATTR.")
        if self.column and self.edge_attribute and not self.signal:
            raise UsageError("--column narrows -s FILE, or the bundle's signal. Repeat -e for more attributes.")

    def read(self) -> Bundle:
        return read_input(self.input, self.reading, self.is_feature if self.edge_attribute else None)

    def is_feature(self, name: str) -> bool:
        """Return whether an edge column is data for this command, and so must not be guessed to be the weight."""
        return any(names_column(wanted, name) for wanted in self.edge_attribute or ())

    def prepare(self, bundle: Bundle) -> Bundle:
        graph = without_implied_weight(bundle.graph, self.edge_attribute or ())
        if graph is not bundle.graph:
            bundle = replace(bundle, graph=graph, spectrum=None, lmax=None, signals=None)
        return super().prepare(bundle.holding() if self.signal or self.edge_attribute else bundle)

    def edge_signals(self, bundle: Bundle, attributes: EdgeAttributes | None, oriented: bool) -> Signals | None:
        """Return the signals that the options name, or else the bundle's. Oriented ones are flows."""
        parts, columns = [], tuple(self.column or ())
        if self.signal:
            from gspcli.formats.signals.side_tables import read_edge_signal

            parts.append(read_edge_signal(self.signal, bundle.graph, columns, oriented))
        if self.edge_attribute:
            attributes = attributes or EdgeAttributes(bundle.graph, Edges.of(bundle.graph.adjacency))
            parts.append((attributes.flows if oriented else attributes.features)(self.edge_attribute, self.fill))
        if parts:
            return side_by_side(parts)
        if columns and not bundle.edge_signal:
            raise UsageError("--column narrows -s FILE, or the bundle's signal. For an edge attribute, use -e.")
        return bundle.edge_signal and narrowed("the bundle", bundle.edge_signal, columns)

    def flows(self, bundle: Bundle) -> Signals:
        """Return the signals as flows from each edge's earlier node to its later one, or say how to get some."""
        if flows := self.edge_signals(bundle, None, oriented=True):
            return flows
        raise UsageError("there is no signal on the edges. Give one with -e ATTR or -s FILE, or pipe in `gradient`.")


def flow_result(bundle: Bundle, flows: Signals, **facts: Any) -> Result:
    """Return a bundle that holds these flows, each from its edge's earlier node to the later one."""
    flows = replace(flows, domain="edges")

    def table() -> Table:
        return Table(edge_columns(bundle, Edges.of(bundle.graph.adjacency)), flows.names, flows.values)

    return Result(bundle.holding(flows, "edges"), "flows", table, flows.as_array, facts)
