"""The table that labels whole signals, a row for each."""

from pathlib import Path

import numpy as np

from gspcli.errors import InputError, counted, first_few
from gspcli.formats.files.source import open_source
from gspcli.formats.graphs.parsed_graph import EdgeColumn
from gspcli.formats.registry import array_in, read_raw_table
from gspcli.formats.roles.names import normalize_name
from gspcli.formats.tables import ids
from gspcli.formats.tables.columns import find_name
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import Column, text
from gspcli.model.arrow import take_rows
from gspcli.model.signals import Signals


def read_signal_labels(path: Path, signals: Signals, label: str) -> dict[str, Column]:
    """Return the table's columns by heading, in the order of the signals. A lone column is taken as `label`."""
    count = len(signals.names)
    with open_source(path) as source:
        if (array := array_in(source)) is not None:
            labels = np.atleast_1d(array.squeeze())
            if labels.shape != (count,):
                raise InputError(f"{source.name} has the shape {labels.shape}, for {counted(count, 'signal')}.")
            return {label: labels}
        table = read_raw_table(source)
    if not table.header and (find_name(label, table.head[0], 0) is not None or len(table) == count + 1):
        table = table.with_header()
    if len(table) != count:
        raise InputError(
            f"{table.name} has {counted(len(table), 'row')}, for {counted(count, 'signal')}. Give each signal a row."
        )
    rows = _rows_by_name(table, signals)
    lone = table.width == 1 and table.heading(0).lower() != "split"
    names = [label] if lone else map(table.heading, range(table.width))
    return {name: take_rows(EdgeColumn.of_table(table, index).attribute(), rows) for index, name in enumerate(names)}


def _rows_by_name(table: RawTable, signals: Signals) -> Column:
    """Return each signal's row: by name if the first column holds the signals' names, and else by position."""
    first = ids.clean(table.column(0))
    rows = ids.positions(text(signals.names), first)
    if table.width > 1 and len(np.unique(rows[rows >= 0])) == len(rows):
        return rows
    if normalize_name(table.heading(0)) == "signal" and (rows >= 0).any():
        absent = [name for name, row in zip(signals.names, rows) if row < 0]
        raise InputError(f"{table.name} names the signals, but has no row for {first_few(absent)}.")
    return np.arange(len(table))
