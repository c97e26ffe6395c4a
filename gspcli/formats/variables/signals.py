"""Finds the signals among a file's variables."""

from dataclasses import replace

from gspcli.errors import InputError, option
from gspcli.formats.signals.reader import signals_by_position
from gspcli.formats.tables.columns import select_signals
from gspcli.formats.variables.attributes import get_attribute_names
from gspcli.formats.variables.variable import Variable, find_variable, listed
from gspcli.model.graph import Graph
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Signals


def signals_in(name: str, variables: list[Variable], graph: Graph, layout: SignalLayout) -> Signals:
    """Return the variable that is named, or else the one with an axis of length n, as signals by position."""
    n = len(graph.nodes)
    if layout.variable:
        chosen = find_variable(name, variables, layout.variable, "signal_variable")
    else:
        fitting = [each for each in variables if each.numeric and (n in each.shape if n else _is_table(each))]
        found = [each for each in fitting if each.shape != (n, n)] or fitting  # a square one is likely the graph
        if not found:
            wanted = f"with a value for each of {n:,} nodes" if n else "of times and nodes"
            raise InputError(f"{name} holds no array {wanted}. It has {listed(variables)}.")
        if len(found) > 1:
            choice = option("signal_variable", "NAME")
            raise InputError(f"{name} holds several signals: {listed(found)}. Choose one with {choice}.")
        (chosen,) = found
    values = chosen.load()
    if chosen.kind == "dense" and chosen.shape in ((n, 1), (1, n)):  # MATLAB has no arrays of one axis
        values = values.ravel()
    signals = signals_by_position(name, values, graph, replace(layout, columns=()))
    signals = signals.with_sources(get_attribute_names(chosen, len(signals.names), graph))
    return select_signals(name, signals, layout)


def _is_table(variable: Variable) -> bool:
    return sum(length > 1 for length in variable.shape) > 1
