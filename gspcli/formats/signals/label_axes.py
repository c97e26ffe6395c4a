"""Columns of labels, such as a table's times and kernels, as the axes of signals."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gspcli.formats.roles import names
from gspcli.formats.tables import ids
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Array, Text, in_one_piece
from gspcli.model.arrow import join_cells, to_numpy
from gspcli.model.signals import ADDED_AXES, Axis

_FEATURE_HEADINGS = ("feature", "variable", "parameter", "channel")


def distinct_labels(table: RawTable, columns: Sequence[int]) -> tuple[Text, Array]:
    """Return the distinct labels by first appearance, and each row's place among them. Columns join with a space."""
    guarded, cells = table.delimiter is not None, table.column(columns[0])
    if len(columns) > 1:
        cells = join_cells(*(ids.clean(table.column(index), guarded) for index in columns), separator=" ")
    raw = _encoded(cells)  # only the distinct cells need cleaning
    cleaned = _encoded(ids.clean(raw.dictionary, guarded))
    return cleaned.dictionary, to_numpy(cleaned.indices)[to_numpy(raw.indices)]


def label_axis(table: RawTable, name: str, columns: Sequence[int]) -> tuple[Axis, Array]:
    """Return the axis that some columns label, and each row's place along it."""
    labels, places = distinct_labels(table, columns)
    return Axis(name, tuple(labels.to_pylist()), heading_of(table, columns)), places


def heading_of(table: RawTable, columns: Sequence[int]) -> str:
    """Return one heading for columns of labels. Without a header, they can only be times."""
    return " ".join(table.header[index] for index in columns).strip() if table.header else "time"


def axis_name(heading: str) -> str | None:
    """Return the axis other than time that a heading stands for, if any."""
    key = names.normalize_name(heading)
    return key if key in ADDED_AXES else "feature" if key in _FEATURE_HEADINGS else None


def row_axes(table: RawTable, labels: Sequence[int]) -> tuple[Axis, ...] | None:
    """Return the axes of a time × nodes table whose rows run through several, as a bank's or a 3-D array's do."""
    named = {index: name for index in labels if (name := axis_name(table.heading(index)))}
    if not named:
        return None
    times = [index for index in labels if index not in named]
    found = {index: label_axis(table, name, [index]) for index, name in named.items()}
    if times:
        found[times[0]] = label_axis(table, "time", times)
    axes, places = (list(part) for part in zip(*(found[index] for index in sorted(found))))
    if not times:  # the steps have no labels, and are the rows of each block
        count = len(table) // int(np.prod([len(axis.labels) for axis in axes]))
        axes.append(Axis("time", tuple(map(str, range(max(count, 1))))))
        places.append(np.arange(len(table)) % max(count, 1))
    shape = [len(axis.labels) for axis in axes]
    complete = np.prod(shape) == len(table) and (np.ravel_multi_index(places, shape) == np.arange(len(table))).all()
    return tuple(axes) if complete else None


def _encoded(cells: Text) -> pa.DictionaryArray:
    return in_one_piece(cells).dictionary_encode(null_encoding="encode")
