"""The other tables that commands take: values by mode or by edge, and layer weights."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gspcli.core.graph.incidence import edge_numbers, flow_signs
from gspcli.core.graph.laplacian import Edges
from gspcli.errors import InputError, counted, first_few, option
from gspcli.formats.files.source import open_source
from gspcli.formats.registry import array_in, bundle_in, read_raw_table
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import has_integer_ids, is_ascending_counter
from gspcli.formats.roles.endpoints import resolve_endpoints
from gspcli.formats.roles.header import HeaderContext, make_edge_context, resolve_header
from gspcli.formats.roles.signal_columns import report_unused_columns, resolve_data_columns
from gspcli.formats.signals.array_columns import array_columns, finite_values
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import narrowed
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array
from gspcli.model.graph import Graph
from gspcli.model.signals import Signals, default_names


class ModeTable(NamedTuple):
    """Values with a row for each of some modes."""

    signals: Signals
    eigenvalues: Array | None
    """Those of the modes, if the file gives them."""
    indices: Array | None
    """The ascending indices of the modes, if the file gives them."""


def read_modes(path: Path, columns: tuple[str, ...] = ()) -> ModeTable:
    """Return the values of a file that has a row for each mode, in the order of the modes."""
    with open_source(path) as source:
        if bundle := bundle_in(source):
            if not (bundle.coefficients and bundle.spectrum):
                raise InputError(f"{source.name} holds no coefficients. Make it with `gspcli gft`.")
            eigenvalues = bundle.spectrum.eigenvalues
            stored_indices = bundle.spectrum.first + np.arange(len(eigenvalues))
            return ModeTable(narrowed(source.name, bundle.coefficients, columns), eigenvalues, stored_indices)
        if (array := array_in(source, allow_complex=True)) is not None:
            return ModeTable(narrowed(source.name, array_columns(source.name, array), columns), None, None)
        table = resolve_header(read_raw_table(source), None, HeaderContext())
    normalized = [names.normalize_name(name) for name in table.header or ()]
    if any(name in ("node", "nodeid", "vertex") for name in normalized):
        raise InputError(f"{table.name} has a row for each node, and not for each mode. Make it with `gspcli gft`.")
    keys = {name: normalized.index(name) for name in ("index", "eigenvalue") if name in normalized}
    signals = _table_columns(table, columns, set(keys.values()))
    indices = _read_mode_indices(table, keys["index"]) if "index" in keys else None
    order = np.arange(len(table)) if indices is None else indices.argsort()
    listed = table.numbers(keys["eigenvalue"]).values[order] if "eigenvalue" in keys else None
    return ModeTable(signals.holding(signals.values[order]), listed, None if indices is None else indices[order])


def _read_mode_indices(table: RawTable, column: int) -> Array:
    values = table.numbers(column).values
    is_valid = (values >= 0) & (values < 2**53) & (values == np.floor(values))
    if not is_valid.all():
        raise InputError(f"{table.locate(int(is_valid.argmin()))}: the index of a mode is an integer from 0.")
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{table.name} has several rows for mode {distinct[counts.argmax()]:.0f}. Give each one row.")
    return values.astype(np.int64)


def read_weights(path: Path) -> Array:
    """Return a layer's weights or bias."""
    with open_source(path) as source:
        if (array := array_in(source)) is not None:
            return finite_values(source.name, np.atleast_1d(array))
        table = read_raw_table(source)
    # Whole numbers in the first row are weights too, unless an empty corner shows them to be pandas's labels.
    table = resolve_header(table, None, HeaderContext(extra_row_count=0 if table.head[0][0] else None))
    return _table_columns(table, (), set()).values


def read_edge_signal(path: Path, graph: Graph, columns: tuple[str, ...], oriented: bool) -> Signals:
    """Return a row for each edge. If `oriented`, a table's row from the later node to the earlier changes sign."""
    edges = Edges.of(graph.adjacency)
    m, n = len(edges.weight), len(graph.nodes)
    with open_source(path) as source:
        if (array := array_in(source)) is not None:
            signals = narrowed(source.name, array_columns(source.name, array), columns)
            if len(signals.values) != m:
                raise InputError(f"{source.name} has {len(signals.values):,} rows, for {m:,} edges.")
            return signals
        table = read_raw_table(source)
    table = resolve_header(table, None, make_edge_context(table.head))
    if table.width < 3:
        raise InputError(f"{table.name} needs the columns source and target, and one of values.")
    ends = resolve_endpoints(table, is_declared=not table.header)
    first, second = (ids.positions(ids.clean(table.column(index)), graph.nodes) for index in ends)
    known = (first >= 0) & (second >= 0)
    rows = np.where(known, edge_numbers(edges, n, first * known, second * known), -1)
    if (rows < 0).any():
        raise InputError(f"{table.locate(int((rows < 0).argmax()))}: the graph has no such edge.")
    counts = np.bincount(rows, minlength=m)
    for bad, problem in ((counts > 1, "repeats"), (counts == 0, "has no row for")):
        if bad.any():
            pairs = [f"{graph.nodes[edges.source[k]]}–{graph.nodes[edges.target[k]]}" for k in np.flatnonzero(bad)[:6]]
            raise InputError(
                f"{table.name} {problem} {counted(int(bad.sum()), 'edge')} ({first_few(pairs)}). Give each once."
            )
    signals = _table_columns(table, columns, set(ends))
    signs = flow_signs(edges, rows, first, second)[:, None] if oriented else 1
    return signals.holding((signals.values * signs)[rows.argsort()])


def _table_columns(table: RawTable, columns: tuple[str, ...], taken: set[int]) -> Signals:
    if not len(table):
        raise InputError(f"{table.name} is empty: it has a header and no rows.")
    if (
        not columns
        and 0 not in taken
        and len(table) > 3
        and is_ascending_counter(table, 0)
        and has_integer_ids(table, 0)
    ):
        report_unused_columns(table, [0], "row numbers")
        taken = taken | {0}
    indices = [table.find(name, option("column")) for name in columns] or resolve_data_columns(table, taken)
    labels = tuple(map(table.heading, indices)) if table.header else default_names(len(indices))
    return Signals.from_columns(finite_values(table.name, table.block(indices).values), labels, flat=len(indices) == 1)
