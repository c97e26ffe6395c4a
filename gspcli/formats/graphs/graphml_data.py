"""Formats columns as GraphML's <key> and <data> elements."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import InputError, clip
from gspcli.formats.tables.writer import formatted, holds_any, joined_by_row
from gspcli.model.arrays import Array, Column, Text, text
from gspcli.model.arrow import join_cells, scalar, take_rows, to_arrow

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_TYPE_NAMES = {"f": "double", "i": "long", "u": "long", "b": "boolean"}
_FORBIDDEN_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""What XML 1.0's production `Char` excludes. Not even a character reference can stand for these."""
_SUSPECT_BYTES = bytes(code for code in range(32) if chr(code) not in _ENTITIES) + b"\xef"
"""The first byte, in UTF-8, of each forbidden character. A surrogate cannot be in an Arrow string."""


def escape_xml(column: Text) -> Text:
    """Return `column` escaped for XML text or attribute values. Raise InputError for a character that XML forbids."""
    if holds_any(column, _SUSPECT_BYTES):
        _reject_forbidden_characters(column.to_pylist())
    if holds_any(column, "".join(_ENTITIES).encode()):
        for character, entity in _ENTITIES.items():
            column = pc.replace_substring(column, character, entity)
    return column


def format_keys(domain: str, columns: dict[str, Column]) -> bytes:
    """Return a <key> line for each of `columns`. `domain` is `node` or `edge`."""
    _reject_forbidden_characters(list(columns))
    names = escape_xml(text(columns)).to_pylist()
    lines = []
    for key, name, column in zip(_list_key_ids(domain, len(columns)), names, columns.values()):
        type_name = _TYPE_NAMES[column.dtype.kind] if isinstance(column, np.ndarray) else "string"
        lines.append(f'<key id="{key}" for="{domain}" attr.name="{name}" attr.type="{type_name}"/>\n')
    return "".join(lines).encode()


class DataFormatter:
    """Formats ranges of rows. Columns of one type are stacked, so the number of Arrow calls does not grow with them.

    Parameters
    ----------
    domain
        `node` or `edge`.
    columns
        At least one column, in the order of `format_keys`.
    """

    def __init__(self, domain: str, columns: Sequence[Column]) -> None:
        self._row_count = len(columns[0])
        self._start_tags = text(f'<data key="{key}">' for key in _list_key_ids(domain, len(columns)))
        indices_by_type = defaultdict(list)
        for index, column in enumerate(columns):
            indices_by_type[column.dtype.str if isinstance(column, np.ndarray) else "string"].append(index)
        self._blocks = [
            _concatenate_columns([columns[index] for index in indices]) for indices in indices_by_type.values()
        ]
        self._stacked_indices = np.argsort(np.concatenate(list(indices_by_type.values())))
        """The index of each column among the columns of all blocks."""

    def format_rows(self, rows: slice) -> Text:
        """Return one string for each row, with a <data> element for each value that is not NaN, null or empty."""
        row_count = rows.stop - rows.start
        values = pa.concat_arrays([self._format_block(block, rows) for block in self._blocks])
        if len(self._start_tags) == 1:
            return join_cells(self._start_tags[0], values, "</data>").fill_null(scalar(""))
        row_major_indices = np.add.outer(np.arange(row_count), self._stacked_indices * row_count).ravel()
        start_tags = take_rows(self._start_tags, np.tile(np.arange(len(self._start_tags)), row_count))
        elements = join_cells(start_tags, take_rows(values, row_major_indices), "</data>")
        return joined_by_row(elements.fill_null(scalar("")), row_count, "")

    def _format_block(self, block: Array | pa.Array, rows: slice) -> Text:
        """Return the values in `rows` as text, in column-major order, with null for a missing value."""
        if isinstance(block, np.ndarray):
            numbers = block.reshape(-1, self._row_count)[:, rows].ravel()
            return formatted(to_arrow(numbers, np.isnan(numbers)))
        indices = np.add.outer(np.arange(0, len(block), self._row_count), np.arange(rows.start, rows.stop)).ravel()
        strings = escape_xml(take_rows(block, indices).cast(pa.string()))
        return pc.if_else(pc.equal(strings, scalar("")), scalar(None), strings)


def _concatenate_columns(columns: Sequence[Column]) -> Array | pa.Array:
    """Return columns of one type end to end. Text gets 64-bit offsets, since the total may exceed 2 GiB."""
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    return pa.concat_arrays(pa.chunked_array(columns).cast(pa.large_string()).chunks or [text([])])


def _list_key_ids(domain: str, count: int) -> list[str]:
    return [f"{domain[0]}{index}" for index in range(count)]


def _reject_forbidden_characters(strings: Sequence[str | None]) -> None:
    for string in strings:
        if string and (match := _FORBIDDEN_CHARACTER.search(string)):
            code_point = ord(match[0])
            kind = "control character" if code_point < 32 else "code point"
            raise InputError(
                f"{clip(string)!r} contains the {kind} U+{code_point:04X}, which XML forbids. "
                "Remove it, or write another format."
            )
