"""Reads any graph file or bundle, with the reader that its format names."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gspcli.errors import InputError, UsageError, option
from gspcli.formats.files.source import Source, open_source
from gspcli.formats.graphs.build import build_graph
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.registry import FORMATS, Format, detect, detect_table_format, load, main_file, read_raw_table
from gspcli.formats.roles.applicability import validate_graph_options
from gspcli.model.bundle import Bundle
from gspcli.model.read_options import ReadOptions


def read_input(
    path: Path | None, options: ReadOptions, is_feature: Callable[[str], bool] | None = None, follows_arcs: bool = False
) -> Bundle:
    """Return the bundle that a file is, or a new one with the graph in the file.

    Parameters
    ----------
    path
        The file; None or "-" is standard input.
    options
        How to read it.
    is_feature
        Return True for an edge column that the caller needs as data. No such column is inferred to be the weight.
    follows_arcs
        The caller uses the direction of the edges, so no note says that it is ignored.
    """
    with open_source(main_file(path)) as source:
        format = _choose_format(source, options)
        if format.read_graph:
            # No name refers to the parsed file here, so that build_graph can release its cells.
            reader = load(format.read_graph)
            return Bundle(build_graph(source.name, reader(source, options), options, is_feature, follows_arcs))
        from gspcli.formats.bundle import read_bundle

        _validate_bundle_options(source.name, options)
        bundle = read_bundle(source)
    reading = {name: value for name, value in bundle.graph.reading.items() if name != "id_column"}
    graph = replace(bundle.graph, directed=bundle.graph.directed or options.directed, reading=reading)
    if options.node_table:
        from gspcli.formats.graphs.node_table import add_node_attributes

        graph = add_node_attributes(graph, options)
    return replace(bundle, graph=graph)


def _choose_format(source: Source, options: ReadOptions) -> Format:
    """Return the format that `options` name or the content shows, once the options are known to apply to it."""
    readable = [name for name, format in FORMATS.items() if format.read_bundle]
    readable += [name for name, format in FORMATS.items() if format.read_graph]
    if options.input_format not in (None, *readable):
        raise UsageError(f"{option('input_format')} must be one of {', '.join(readable)}.")
    format = FORMATS[options.input_format] if options.input_format else detect(source)
    if options.input_format and format.read_graph == FORMATS["csv"].read_graph:
        container = detect_table_format(source)
        if format.name in ("xlsx", "parquet") and container is not format:
            raise InputError(f"{source.name} is {container.name}, and not {option('input_format', format.name)}.")
        if format.name == "matrix":
            validate_graph_options(source.name, replace(container, name="matrix"), replace(options, delimiter=None))
        format = container
    if format.read_graph:
        validate_graph_options(source.name, format, options)
    return format


def _validate_bundle_options(file_name: str, options: ReadOptions) -> None:
    for name, default in vars(ReadOptions()).items():
        value = getattr(options, name)
        is_allowed = name in ("input_format", "directed", "node_table", "id_column") or (name, value) == ("graph", 1)
        if value != default and not is_allowed:
            hint = f"For a file of signals, give {option('signal_variable')}." if name == "variable" else ""
            hint = hint or "Give it to the first stage."
            raise UsageError(f"{option(name)} is for graph files, and {file_name} is a bundle. {hint}")


def read_table_as_graph(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the graph in a table, which is an adjacency matrix or else an edge list."""
    from gspcli.formats.graphs.edgelist import read_edge_list
    from gspcli.formats.graphs.matrix_table import read_matrix_table

    table = read_raw_table(source, options.delimiter, sheet=options.variable or re.compile("(?i)edges?|links?"))
    as_matrix = read_matrix_table(table, options) if options.input_format != "edgelist" else None
    return as_matrix or read_edge_list(table, options)
