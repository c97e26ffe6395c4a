"""Which reading options apply to which formats. An option that cannot apply is an error, and is never ignored."""

from collections.abc import Sequence

from gspcli.errors import InputError, UsageError, counted, option
from gspcli.formats.registry import Format
from gspcli.model.graph import Graph
from gspcli.model.read_options import ReadOptions, SignalLayout

_REQUIREMENTS = {
    "header": "a table in text or Excel",
    "delimiter": "delimited text",
    "source": "an edge list",
    "target": "an edge list",
    "variable": "a file of several arrays or sheets",
    "id_column": "a table with that column",
    "nodes_in": "a table or an array",
    "time_axis": "an array",
}


def validate_graph_options(file_name: str, format: Format, options: ReadOptions) -> None:
    """Raise an error for each option that says where a graph is in its file, and that `format` has no use for."""
    for name in ("header", "delimiter", "source", "target", "variable"):
        value = getattr(options, name)
        if value is not None and not _is_applicable(name, value, format, is_graph=True):
            flag = option(name, value if isinstance(value, bool) else None)
            hint = f" For a file of signals, give {option('signal_variable')}." if name == "variable" else ""
            raise UsageError(f"{flag} needs {_REQUIREMENTS[name]}, and {file_name} is {format.name}.{hint}")
    if (options.graph or 1) > 1 and not format.has_several_graphs:
        raise InputError(f"{file_name} holds {counted(1, 'graph')}, so there is no {option('graph', options.graph)}.")


def validate_id_column_applied(options: ReadOptions, graph: Graph) -> None:
    """Raise an error if the id column that `options` name was used by no node table or node list of `graph`."""
    if options.id_column not in (None, graph.reading.get("id_column")):
        raise UsageError(
            f"{option('id_column', options.id_column)} applies to no {option('node_table')} or {option('node_list')}. "
            "Name a column of node ids in one of those."
        )


def mark_applicable_options(format: Format, layout: SignalLayout) -> None:
    """Record in `layout` each of its options that applies to a file of signals or points in `format`."""
    for name in ("header", "variable", "nodes_in", "time_axis"):
        value = getattr(layout, name)
        if value is not None and _is_applicable(name, value, format, is_graph=False):
            layout.applied.add(name)
    if layout.id_column == "none" and (format.read_table or format.by_extension or format.is_positional):
        layout.applied.add("id_column")


def validate_layout_applied(file_names: Sequence[str], layout: SignalLayout, prefix: str = "signal_") -> None:
    """Raise an error for each option of `layout` that applied to none of the files.

    `prefix` precedes the names of the header and variable options in this command.
    """
    listed = " or ".join(file_names)
    for name in ("header", "variable", "nodes_in", "time_axis", "id_column"):
        value = getattr(layout, name)
        if value is not None and name not in layout.applied:
            flag = option(prefix + name if name in ("header", "variable") else name, value)
            cause = f"so it does not apply to {listed}" if listed else f"and there is no {option('signal', 'FILE')}"
            raise UsageError(f"{flag} needs {_REQUIREMENTS[name]}, {cause}.")
    if layout.is_shared:
        validate_columns_found(file_names, layout)


def validate_columns_found(file_names: Sequence[str], layout: SignalLayout) -> None:
    """Raise an error for each column that `layout` requests, and that none of the files that share it has."""
    for column in layout.columns:
        if f"column {column}" not in layout.applied:
            raise InputError(f"there is no column {column!r} in {' or '.join(file_names)}.")


def _is_applicable(name: str, value: object, format: Format, is_graph: bool) -> bool:
    """Return True if the option has an effect on `format`, or only states what the format declares."""
    is_table = bool(format.read_table) or (format.by_extension and not is_graph)  # a table may resemble METIS or GAL
    if name == "header":
        return is_table and (value is True or format.name != "parquet")
    if name == "delimiter":
        return format.name in ("csv", "adjlist")
    if name in ("source", "target"):
        return is_table and format.name != "matrix"
    if name == "variable":
        return format.has_variables or (format.name == "tu" and not is_graph)
    if name == "nodes_in":
        return is_table or format.is_positional or value in ("rows", "0")
    return format.is_positional
