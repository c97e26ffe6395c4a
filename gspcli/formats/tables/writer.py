"""Writes tables as CSV, TSV and JSON. Arrow formats the numbers, with the fewest digits that keep them."""

import json
from collections.abc import Callable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.model.arrays import Column, Text, string_parts, text
from gspcli.model.arrow import join_cells, scalar, take_rows, to_arrow
from gspcli.model.result import Result, Table
from gspcli.runtime.threads import parallel_map, thread_count

_PIECE_CELLS = 2**17
_FORMULA = r"^'*[=+\-@\t\r]"
_PLAIN_NUMBER = r"^[-+]?\d+(\.\d+)?$"


def write_csv(result: Result, file: IO[bytes]) -> None:
    """Write the result's table with commas."""
    write_delimited(result.table().in_real_parts(), file, ",")


def write_tsv(result: Result, file: IO[bytes]) -> None:
    """Write the result's table with tabs."""
    write_delimited(result.table().in_real_parts(), file, "\t")


def write_delimited(table: Table, file: IO[bytes], delimiter: str, header: bool = True) -> None:
    """Write a header and the rows."""
    if header:
        file.write((delimiter.join(_escaped(text(table.headings), delimiter).to_pylist()) + "\n").encode())
    write_rows(table, file, delimiter)


def write_rows(table: Table, file: IO[bytes], delimiter: str) -> None:
    """Write the rows alone."""

    def lines(part: Table) -> Text:
        cells = [formatted(c) if isinstance(c, np.ndarray) else _escaped(c, delimiter) for c in part.columns.values()]
        if part.block is not None:
            cells.append(joined_by_row(formatted(part.block.ravel()), len(part), delimiter))
        return join_cells(join_cells(*cells, separator=delimiter), "\n")

    write_pieces(table, file, lines)


def write_json(result: Result, file: IO[bytes]) -> None:
    """Write an array of row objects, or a summary's single row as one object."""
    table, single = result.table().in_real_parts(), result.view == "info"
    file.write(b"" if single else b"[\n")
    write_json_rows(table, file)
    file.write(b"\n" if single else b"\n]\n")


def write_json_rows(table: Table, file: IO[bytes]) -> None:
    """Write an object for each row, with commas between them."""
    keys = [json.dumps(heading, ensure_ascii=False) + ": " for heading in table.headings]
    block_keys = text(keys[len(table.columns) :])

    def lines(part: Table, end: str = "},\n") -> Text:
        members = [join_cells(key, _json(c)) for key, c in zip(keys, part.columns.values())]
        if part.block is not None:
            tiled = take_rows(block_keys, np.tile(np.arange(len(block_keys)), len(part)))
            cells = join_cells(tiled, _json(part.block.ravel()))
            members.append(joined_by_row(cells, len(part), ", "))
        return join_cells("{", join_cells(*members, separator=", "), end)

    last = max(len(table) - 1, 0)
    write_pieces(table.rows(0, last), file, lines)
    write_pieces(table.rows(last, len(table)), file, lambda part: lines(part, "}"))


def write_pieces(table: Table, file: IO[bytes], lines: Callable[[Table], Text]) -> None:
    """Turn ranges of rows into text on all threads, and write them in order."""
    # Each named column costs a call for each chunk, so a wide table needs chunks of many rows.
    step = max(1, _PIECE_CELLS // (min(len(table.columns), 256) + len(table.names)))
    starts, batch = range(0, len(table), step), 4 * thread_count()
    for first in range(0, len(starts), batch):
        for piece in parallel_map(lambda start: lines(table.rows(start, start + step)), starts[first : first + batch]):
            file.write(_bytes_of(piece))


def formatted(values: Column) -> Text:
    """Return numbers as text that reads back to the same bits."""
    return (to_arrow(values) if isinstance(values, np.ndarray) else values).cast(pa.string())


def joined_by_row(cells: Text, rows: int, separator: str) -> Text:
    """Return the cells of a block, given row by row, as one string for each row."""
    offsets = np.arange(rows + 1, dtype=np.int32) * (len(cells) // rows)
    return pc.binary_join(pa.ListArray.from_arrays(to_arrow(offsets), cells), scalar(separator))


def holds_any(column: Text, characters: bytes) -> bool:
    """Return whether any of the characters occurs at all: a quick test before a slow replacement."""
    data = bytes(_bytes_of(column))
    return len(data.translate(None, characters)) < len(data)


def _bytes_of(column: Text) -> memoryview:
    offsets, data = string_parts(column)
    return data[offsets[0] : offsets[-1]].data


def _escaped(column: Text, delimiter: str) -> Text:
    """Return text that a spreadsheet will not run, and that any reader takes as one cell and no comment."""
    if holds_any(column, b"=+-@\t\r"):
        runs = pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _PLAIN_NUMBER))
        column = pc.if_else(runs, join_cells("'", column), column)
    if holds_any(column, b',;|\t"\r\n#%{'):
        quoted = join_cells('"', pc.replace_substring(column, '"', '""'), '"')
        column = pc.if_else(pc.match_substring_regex(column, f'[{delimiter};|\t"\r\n]|^[#%{{]'), quoted, column)
    return column


def _json(column: Column) -> Text:
    if isinstance(column, np.ndarray):
        return pc.if_else(to_arrow(np.isfinite(column)), formatted(column), scalar("null"))
    if holds_any(column, bytes(range(32)) + b'"\\'):
        return text([json.dumps(cell, ensure_ascii=False) for cell in column.to_pylist()])
    return join_cells('"', column, '"')
