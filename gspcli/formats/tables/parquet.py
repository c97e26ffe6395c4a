"""Parquet tables."""

import re
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from gspcli.errors import InputError, first_few
from gspcli.formats.files.source import Source
from gspcli.formats.tables.raw_table import RawTable
from gspcli.model.arrays import MAX_TEXT_BYTES, Text, text
from gspcli.model.arrow import to_arrow
from gspcli.runtime import memory
from gspcli.runtime.progress import note

_UNNAMED_INDEX = "__index_level_0__"
_UNNAMED_LEVEL = r"^__index_level_\d+__$"
_MAX_BINARY_ID_BYTES = 20  # the shortest geometry in GeoParquet has 21


def read_parquet(source: Source, delimiter: str | None, skip_titles: bool) -> RawTable:
    """Return the columns that hold single values, with pandas's index first, as in the CSV that pandas writes."""
    name = source.name
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(source.data()))
        groups = (file.metadata.row_group(index) for index in range(file.metadata.num_row_groups))
        claimed = sum(max(group.total_byte_size, 8 * group.num_rows * group.num_columns) for group in groups)
        memory.require(3.0 * claimed, name, "Is it the right file?")
        table = file.read()
        table.validate(full=True)
        index_names = []
        for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
            table, index_name = _with_index(table, index)
            index_names.append(index_name)
        columns = {index: _convert_column(column) for index, column in enumerate(table.columns)}
        column_names = [re.sub(_UNNAMED_LEVEL, "", each.strip()) for each in table.column_names]
    except (pa.ArrowException, OSError, ValueError, AttributeError, LookupError, OverflowError, TypeError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({str(error).splitlines()[0]}).") from None
    if unusable := [repr(column_names[index]) for index, column in columns.items() if column is None]:
        note(f"{name}: left out {first_few(unusable, 8)} (lists, binary data, or over 2 GiB of text).")
    usable = [index for index, column in columns.items() if column is not None]
    if not usable or not len(table):
        raise InputError(f"{name} is empty.")
    stored_names = table.column_names
    position_by_index = {index: position for position, index in enumerate(usable, 1)}
    usable.sort(key=lambda index: stored_names[index] not in index_names)
    return RawTable(
        name,
        [columns[index] for index in usable],
        lambda row: f"{name}, row {row + 1}",
        [column_names[index] for index in usable],
        positions=tuple(position_by_index[index] for index in usable),
    )


def _with_index(table: pa.Table, index: str | dict[str, Any]) -> tuple[pa.Table, str]:
    """Return the table and the name of a pandas index. One of evenly spaced ids is stored only as a range."""
    if isinstance(index, str):
        return table, index
    name, start, step = str(index["name"] or _UNNAMED_INDEX), index["start"], index["step"]
    only_counts_rows = name == _UNNAMED_INDEX and (start, step) == (0, 1)
    if only_counts_rows or len(range(start, index["stop"], step)) != len(table):
        return table, ""
    return table.append_column(name, to_arrow(start + step * np.arange(len(table)))), name


def _convert_column(column: pa.ChunkedArray) -> Text | None:
    """Return numbers as they are and other single values as text, or None for a column that is neither."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_nested(column.type) or column.nbytes >= MAX_TEXT_BYTES:
        return None
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:  # binary data that is not UTF-8
        return _format_binary_ids(column)


def _format_binary_ids(column: pa.ChunkedArray) -> Text | None:
    """Return short binary values in hexadecimal, and those of 16 bytes as UUIDs; or None for longer ones."""
    import pyarrow.compute as pc

    lengths = pc.min_max(pc.binary_length(column)).as_py()
    if lengths["max"] > _MAX_BINARY_ID_BYTES:
        return None
    if lengths["min"] == lengths["max"] == 16:
        return text(None if cell is None else str(UUID(bytes=cell)) for cell in column.to_pylist())
    return text(None if cell is None else cell.hex() for cell in column.to_pylist())
