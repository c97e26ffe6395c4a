"""AnnData's h5ad files, in the present layout and in those of versions before 0.8 and 0.7."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
from scipy.sparse import hstack, vstack

from gspcli.errors import InputError, first_few, option
from gspcli.formats.arrays.hdf5 import member, open_file
from gspcli.formats.files.limits import reporting_damage
from gspcli.formats.files.source import Source
from gspcli.formats.graphs.parsed_graph import ParsedGraph
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import find_requested_columns
from gspcli.formats.variables.attributes import as_attribute, get_attribute_names, node_attributes
from gspcli.formats.variables.graph import matrix_graph
from gspcli.formats.variables.hdf5_values import as_column, children, read_attribute, read_values, text_attribute
from gspcli.formats.variables.variable import Variable, compressed_matrix, find_variable, listed
from gspcli.model.arrays import Array, Column, Text, as_strings, index_type
from gspcli.model.graph import Graph
from gspcli.model.points import Points
from gspcli.model.read_options import ReadOptions, SignalLayout
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note

_BLOCK_ENTRIES = 2**22


def read_anndata(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the graph of the cells, with the columns of obs and the narrow embeddings as attributes."""
    name = source.name
    with _opened(source) as root:
        graphs = _matrices(name, root, "obsp", "uns/neighbors")
        usual = [each for each in graphs if each.short_name == "connectivities"][:1] or graphs
        if options.variable:
            usual = [find_variable(name, graphs + _matrices(name, root, "X"), options.variable, "variable")]
        if not usual:
            raise InputError(f"{name} holds no graph of its cells. Run scanpy.pp.neighbors, and save it again.")
        if len(usual) > 1:
            raise InputError(
                f"{name} holds several graphs: {listed(usual)}. Choose one with {option('variable', 'NAME')}."
            )
        graph = matrix_graph(name, usual[0])
        nodes, attributes = _cells(name, root, usual[0])
        return replace(graph, nodes=nodes, attributes=attributes, unlabelled=False)


def read_anndata_points(source: Source, layout: SignalLayout) -> Points:
    """Return the cells as points: by default their principal components, as scanpy takes them, or else X."""
    from gspcli.formats.variables.points import points_in

    name = source.name
    with _opened(source) as root:
        matrices = _matrices(name, root, "X", "layers", "obsm")
        default = "X_pca" if any(each.short_name == "X_pca" for each in matrices) else "X"
        chosen = find_variable(name, matrices, layout.variable or default, "variable")
        nodes, attributes = _cells(name, root, chosen)
        points = points_in(name, [chosen], replace(layout, variable=chosen.name))
    if not layout.variable:
        note(f"{name}: took {chosen} for the points. {option('variable')} can name another matrix.")
    return replace(points, nodes=nodes, attributes=attributes)


def _cells(name: str, root: h5py.Group, matrix: Variable) -> tuple[Text, dict[str, Column]]:
    """Return the names and the attributes of the cells, for each of which the matrix must have a row."""
    nodes = _index(name, member(root, "obs"))
    if len(nodes) != matrix.shape[0]:
        raise InputError(f"{name}: {matrix} does not fit its {len(nodes):,} cells.")
    if twice := ids.repeated(nodes):
        raise InputError(f"{name} repeats cell names ({first_few(twice)}). Run obs_names_make_unique(), and save it.")
    columns = {key: column for key, column in _obs_columns(name, root) if len(column) == len(nodes)}
    return nodes, columns | node_attributes(_matrices(name, root, "obsm"), len(nodes))


def read_anndata_signals(source: Source, graph: Graph, layout: SignalLayout, allow_gaps: bool) -> Signals:
    """Return X or another matrix with a row for each cell, joined by id. Only the wanted genes are kept in memory."""
    from gspcli.formats.signals.join import join_by_id

    name = source.name
    with _opened(source) as root:
        matrices = _matrices(name, root, "X", "layers", "raw", "raw.X", "obsm")
        chosen = find_variable(name, matrices, layout.variable or "X", "signal_variable")
        cells = _index(name, member(root, "obs"))
        if chosen.name.startswith("obsm/"):
            names = [f"{chosen.short_name}_{k}" for k in range(chosen.shape[1])]
        else:
            genes = {"raw/X": "raw/var", "raw.X": "raw.var"}.get(chosen.name, "var")
            names = _index(name, _element(root, genes)).to_pylist()
        if chosen.shape != (len(cells), len(names)):
            raise ValueError(f"{chosen} does not fit {len(cells):,} cells and {len(names):,} genes")
        picked = find_requested_columns(name, names, layout) if layout.columns else []
        element = _element(root, chosen.name)
        values = _some_columns(name, element, chosen, picked) if picked else chosen.load()
    data = values.astype(float, copy=False) if isinstance(values, np.ndarray) else values.tocsr()
    signals = Signals.from_columns(data, [names[k] for k in picked] or names, flat=len(picked) == 1)
    if chosen.name.startswith("obsm/"):
        all_sources = get_attribute_names(chosen, len(names), graph)
        signals = signals.with_sources([all_sources[k] for k in picked] or all_sources)
    return signals if cells.equals(graph.nodes) else join_by_id(name, signals, graph, cells, allow_gaps)


@contextmanager
def _opened(source: Source) -> Iterator[h5py.Group]:
    with reporting_damage(source.name), open_file(source.seekable()) as root:
        yield root


def _element(root: h5py.Group, path: str) -> Any:
    """Return the element at a path, or None if there is none. A link on the way is an error."""
    element = root
    for key in path.split("/"):
        if not isinstance(element, h5py.Group) or key not in list(element):
            return None
        element = member(element, key)
    return element


def _matrices(name: str, root: h5py.Group, *paths: str) -> list[Variable]:
    """Return the matrices that lie at these paths, or just below them."""
    found = []
    for path in paths:
        element = _element(root, path)
        if isinstance(element, h5py.Dataset) and element.dtype.names:  # before 0.7, obsm was one array of records
            for key in element.dtype.names:
                shape = (len(element), *element.dtype[key].shape)
                found.append(Variable(f"{path}/{key}", "dense", shape, partial(read_values, name, element, key)))
        elif isinstance(element, h5py.Group) and not _sparse_layout(element):
            found += [_matrix(name, f"{path}/{key}", child) for key, child in children(element)]
        elif element is not None:
            found.append(_matrix(name, path, element))
    return [each for each in found if each.numeric and len(each.shape) == 2]


def _sparse_layout(group: h5py.Group) -> str | None:
    layout = (text_attribute(group, "encoding-type") or text_attribute(group, "h5sparse_format"))[:3]
    return layout if layout in ("csr", "csc") else None


def _matrix(name: str, path: str, element: Any) -> Variable:
    if isinstance(element, h5py.Dataset) and element.dtype.kind in "biuf":
        return Variable(path, "dense", element.shape or (), partial(read_values, name, element))
    if not (layout := _sparse_layout(element)):
        return Variable(path, "unreadable")
    shape = tuple(map(int, read_attribute(element, "shape" if "shape" in element.attrs else "h5sparse_shape")))

    def load() -> Any:
        parts = (read_values(name, member(element, part)) for part in ("data", "indices", "indptr"))
        return compressed_matrix(name, layout == "csr", shape, *parts)

    return Variable(path, "sparse", shape, load)


def _some_columns(name: str, element: Any, matrix: Variable, columns: list[int]) -> Array:
    """Return a few columns of a matrix, which is read a part at a time."""
    n, width = matrix.shape
    if element is None:
        return matrix.load()[:, columns]
    if matrix.kind == "dense":
        distinct, order = np.unique(columns, return_inverse=True)
        return read_values(name, element, np.s_[:, distinct], 8 * n * len(distinct))[:, order]
    indptr, by_rows = read_values(name, member(element, "indptr")).astype(np.int64), _sparse_layout(element) == "csr"
    if len(indptr) != (n if by_rows else width) + 1:
        raise ValueError(f"{matrix} has the wrong number of offsets")

    def part(start: int, stop: int) -> Any:
        first, last = indptr[start], indptr[stop]
        span, size = np.s_[first:last], last - first
        data, indices = (read_values(name, member(element, key), span, 8 * size) for key in ("data", "indices"))
        shape = (stop - start, width) if by_rows else (n, stop - start)
        offsets = (indptr[start : stop + 1] - first).astype(index_type(size))
        return compressed_matrix(name, by_rows, shape, data, indices, offsets)

    if not by_rows:
        return hstack([part(column, column + 1) for column in columns]).toarray()
    step = max(1, _BLOCK_ENTRIES * n // max(int(indptr[-1]), 1))
    return vstack([part(start, min(start + step, n))[:, columns] for start in range(0, n, step)]).toarray()


def _index(name: str, table: Any) -> Text:
    """Return the names of a table's rows."""
    if isinstance(table, h5py.Dataset):
        index = as_column(read_values(name, table, table.dtype.names[0]))
    else:
        index = _column(name, member(table, text_attribute(table, "_index") or "_index"))
    return as_strings(pa.array(index) if isinstance(index, np.ndarray) else index)


def _obs_columns(name: str, root: h5py.Group) -> Iterator[tuple[str, Column]]:
    """Yield the columns of obs but its index, with categories as their labels."""
    obs = member(root, "obs")
    if isinstance(obs, h5py.Dataset):  # before 0.7: records, whose categories lie in uns
        records = read_values(name, obs)
        for key in obs.dtype.names[1:]:
            labels = _element(root, f"uns/{key}_categories")
            yield (
                key,
                as_attribute(as_column(records[key])) if labels is None else _labelled(name, records[key], labels),
            )
        return
    elements = dict(children(obs))
    for key in as_column(np.atleast_1d(read_attribute(obs, "column-order", ())).astype(object)).to_pylist():
        if key in elements and (column := _column(name, elements[key])) is not None:
            yield key, column


def _column(name: str, element: Any) -> Column | None:
    """Return a column of a table, or None if it is of a kind that attributes cannot hold."""
    if isinstance(element, h5py.Dataset):
        if element.ndim != 1 or element.dtype.kind not in "biufSO":
            return None
        values = read_values(name, element)
        if "categories" in element.attrs:  # in 0.7
            return _labelled(name, values, element.file[read_attribute(element, "categories")])
        return as_attribute(as_column(values))
    parts = dict(children(element))
    if {"codes", "categories"} <= parts.keys():
        return _labelled(name, read_values(name, parts["codes"]), parts["categories"])
    if {"values", "mask"} <= parts.keys():
        return _masked(
            as_attribute(as_column(read_values(name, parts["values"]))), read_values(name, parts["mask"]) != 0
        )
    return None


def _labelled(name: str, codes: Array, categories: Any) -> Column:
    """Return the category of each code, of which −1 is none."""
    if isinstance(categories, h5py.Group):
        categories = member(categories, "values")
    labels = as_attribute(as_column(np.atleast_1d(read_values(name, categories))))
    return _masked(labels.take(np.maximum(codes, 0)), codes < 0) if len(labels) else np.full(len(codes), np.nan)


def _masked(column: Column, missing: Array) -> Column:
    if not missing.any():
        return column
    if isinstance(column, np.ndarray):
        return np.where(missing, np.nan, column)
    return column.take(pa.array(np.arange(len(column)), mask=missing))
