"""The one reader of delimited text, for edge lists, matrices, signals, points and node lists."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gspcli.errors import InputError, clip, counted
from gspcli.formats.files.source import Bytes, Source, release
from gspcli.formats.tables.escapes import remove_spreadsheet_escape
from gspcli.formats.tables.preamble import Row, choose_delimiter, count_titles, is_dictionary, short_header
from gspcli.formats.tables.raw_table import RawTable, RowMajor
from gspcli.formats.tables.tokenizer import BLANKS, Line, Rows, all_rows, line_at, lines_of, row_blocks, split, text_at
from gspcli.model.arrays import Text
from gspcli.model.arrow import to_arrow, to_numpy
from gspcli.runtime import memory
from gspcli.runtime.progress import note
from gspcli.runtime.threads import parallel_map

_HEAD_ROWS = 100
_HEAD_BYTES = 2**18
_MAX_PREAMBLE = 1_000_000
_WIDE = 64
_MOST_COMMENTS = 10_000
_MAX_ID_BYTES = 200
_FIRST_CELL = rb"(?![#%]\s|%)(?:[^\t,;|]++([\t,;|]) *+|[^\s,;|]++ ++)\"?"


def read_text_table(source: Source, delimiter: str | None = None, skip_titles: bool = True) -> RawTable:
    """Return the cells under any comments and titles. Whether the first row is a header is left to the caller."""
    name, data = source.name, _quote_hash_ids(source.name, source.text)
    comments, lines, declared = first_lines(name, data)
    delimiter = delimiter or declared or choose_delimiter(name, lines)
    head = _first_rows(name, data, lines, delimiter)
    if not head:
        raise InputError(f"{name} is empty: it has no rows.")
    header = short_header(head) if skip_titles else None
    titles = 0 if header or not skip_titles else count_titles(head)
    if titles:
        note(f"{name}: skipped {counted(titles, 'line')} above the table, as a title: {clip(head[0].line.text, 40)!r}.")
        header = short_header(head[titles:])
    head = head[titles + bool(header) :]
    above = [line.text for line in comments if line.number < head[0].line.number]
    table = _read_body(name, data, delimiter, head)
    _report_skipped_rows(table, above[:-1])
    cells = split(above[-1].strip(" ").lstrip("#%"), delimiter) if above else []
    header = header and [remove_spreadsheet_escape(cell) for cell in header]
    table = replace(table, header=header, titles=titles, comments=(*above, *table.comments))
    return _without_margins(replace(table, last_comment=cells if len(cells) == table.width else None))


def _quote_hash_ids(name: str, data: Bytes) -> Bytes:
    """Return `data` with quotes around each first cell such as #python, if second cells start with # as well."""
    if data.find(b"#") < 0 or (not re.search(rb"\n#\w", data) and not re.match(rb"#\w", data)):
        return data
    starts = (match.start() for match in islice(re.finditer(rb"#[\w\x80-\xff]", data), _MOST_COMMENTS))
    prefixes = (data[max(start - _MAX_ID_BYTES, 0) : start].replace(b"\r", b"\n") for start in starts)
    first_cells = (re.fullmatch(_FIRST_CELL, prefix.rpartition(b"\n")[2]) for prefix in prefixes)
    delimiter = next((match[1] or b" " for match in first_cells if match), None)
    if delimiter is None:
        return data
    first_cell = rb"(?m)^#[\w\x80-\xff][^%b\"\r\n]*+(?=%b)" % (re.escape(delimiter), re.escape(delimiter))
    quoted, count = re.subn(first_cell, rb'"\g<0>"', data)
    if count:
        note(f"{name}: # starts ids here, so {counted(count, 'line')} with a leading # counted as data.")
    return quoted


def _report_skipped_rows(table: RawTable, comment_lines: list[str]) -> None:
    """Name in a note the comment lines above the table that have the form of its rows."""
    unspaced = [line for line in comment_lines[:_HEAD_ROWS] if re.match(r"[#%]\w", line)]
    rows = [
        line for line in unspaced if table.width > 1 and len(split(line[1:], table.delimiter or ",")) == table.width
    ]
    if rows:
        note(f"{table.name}: skipped {counted(len(rows), 'comment line')}, such as {clip(rows[0], 40)!r}.")


def first_lines(name: str, data: Bytes) -> tuple[list[Line], list[Line], str | None]:
    """Return the comments and the other lines at the top, and the delimiter if a `sep=` line declares one."""
    comments: list[Line] = []
    lines: list[Line] = []
    declared, size = None, 0
    for line in lines_of(name, data):
        if line.text.lstrip(" \t").startswith(("#", "%")):
            comments.append(line)
        elif not lines and (match := re.fullmatch(r'"?sep=(.)"?[,;\s]*', line.text, re.IGNORECASE)):
            declared = match[1]
        elif line.text.strip(' \t,;"'):
            lines.append(line)
            size += len(line.text)
        if len(lines) >= _HEAD_ROWS or (size > _HEAD_BYTES and len(lines) > 3) or line.number > _MAX_PREAMBLE:
            break
    if not lines:
        cause = ": each line starts with # or %, which marks a comment. Put such ids in quotes" if comments else ""
        raise InputError(f"{name} is empty{cause}.")
    return comments, lines, declared


def _first_rows(name: str, data: Bytes, lines: list[Line], delimiter: str) -> list[Row]:
    by_offset = {line.offset: line for line in lines}
    return [
        Row(by_offset[start], cells)
        for rows in row_blocks(name, data, delimiter, lines[0].offset, lines[-1].offset)
        for start, cells in zip(rows.starts.tolist(), rows.as_lists())
        if cells and start in by_offset
    ]


def _read_body(name: str, data: Bytes, delimiter: str, head: list[Row]) -> RawTable:
    """Return the rows from the first of `head` on, as wide as the widest in `head`."""
    start, width = head[0].line.offset, max(len(row.cells) for row in head)

    def locate(row: int) -> str:
        if row < len(head):
            return f"{name}, line {head[row].line.number}"
        starts = np.concatenate([rows.starts[rows.widths > 0] for rows in all_rows(name, data, delimiter, start)])
        return f"{name}, line {line_at(name, data, int(starts[min(row, len(starts) - 1)])).number}"

    # Arrow's parser aborts the process if an allocation fails.
    memory.require(3.0 * len(data) + min(20 * len(data), 2**26), f"reading {name}", "Allow more.")
    store: list[Text] | RowMajor | None = _plain_columns(data, delimiter, width, head)
    comments: list[int] = []
    ragged = False
    empty_row_count = 0
    if store is None:
        parts = dict(enumerate(all_rows(name, data, delimiter, start)))
        comments = [offset for rows in parts.values() for offset in rows.starts[rows.widths < 0].tolist()]
        ragged = any(((rows.widths > 0) & (rows.widths < width)).any() for rows in parts.values())
        empty_row_count = _count_empty_rows(data, delimiter, list(parts.values()))
        blocks = parallel_map(lambda index: _as_rectangle(name, data, parts.pop(index), width), list(parts))
        store = RowMajor(pa.chunked_array([block[0] for block in blocks]), width)
        if width <= _WIDE:
            store = [pa.chunked_array(pieces) for pieces in zip(*blocks)]
    texts = tuple(text_at(data, offset).strip() for offset in comments[:_MOST_COMMENTS])
    if texts:
        note(
            f"{name}: skipped {counted(len(comments), 'comment line')} among the rows, such as {clip(texts[0], 40)!r}."
        )
    release(data)
    return RawTable(
        name, store, locate, comments=texts, delimiter=delimiter, ragged=ragged, empty_row_count=empty_row_count
    )


def _count_empty_rows(data: Bytes, delimiter: str, blocks: list[Rows]) -> int:
    """Return the number of rows that have only delimiters, and a row with values after them."""
    last_start = max(int(rows.starts[rows.widths > 0].max(initial=0)) for rows in blocks)
    starts = np.concatenate([rows.starts[rows.widths == 0] for rows in blocks])
    first_bytes = np.frombuffer(data, np.uint8)[starts[starts < last_start]]
    return int(np.count_nonzero(first_bytes == ord(delimiter))) if delimiter != BLANKS else 0


def _plain_columns(data: Bytes, delimiter: str, width: int, head: list[Row]) -> list[Text] | None:
    """Return the columns by Arrow's parallel parser, if the table is narrow, regular, and has nothing but cells."""
    start, names = head[0].line.offset, [str(index) for index in range(width)]
    marks = [b'"', b"#", b"%", *[b"\t"] * (delimiter == BLANKS)]
    regular = all(len(row.cells) == width and delimiter.join(row.cells) == row.line.text for row in head)
    if not regular or width > _WIDE or not delimiter.isascii() or is_dictionary(head[0].cells[-1]):
        return None
    if any(data.find(mark, start) >= 0 for mark in marks):
        return None
    try:
        columns: list[Text] = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**21, use_threads=len(data) > 2**21),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    gaps = [column.null_count for column in columns]  # they may be empty rows, or runs of blanks
    return None if all(gaps) or (any(gaps) and delimiter == BLANKS) else columns


def _as_rectangle(name: str, data: Bytes, rows: Rows, width: int) -> list[Text]:
    """Return a block's columns, with short rows filled up; or if they are many, all its cells row by row."""
    kept = rows.widths > 0
    firsts, widths, cells = rows.firsts[kept], rows.widths[kept], rows.cells
    if (widths > width).any():
        filled = np.r_[0, np.cumsum(to_numpy(cells.is_valid()))]
        overlong = filled[firsts + widths] > filled[firsts + np.minimum(widths, width)]
        if overlong.any():
            line = line_at(name, data, int(rows.starts[kept][overlong.argmax()]))
            raise InputError(
                f"{name}, line {line.number}: {widths[overlong.argmax()]} cells, where the rows above have {width}: "
                f"{clip(line.text)!r}. Put quotes around a cell that holds the delimiter."
            )
    if width > _WIDE and (widths == width).all():
        return [cells]
    memory.require(16.0 * len(widths) * width, f"reading {name}", "Are its rows of one length?")

    def pick(columns: list[int]) -> Text:
        return cells.take(to_arrow((firsts[:, None] + columns).ravel(), (widths[:, None] <= columns).ravel()))

    return [pick(list(range(width)))] if width > _WIDE else [pick([index]) for index in range(width)]


def _without_margins(cells: RawTable) -> RawTable:
    """Drop wholly empty columns at either side, unless the table is square: a triangular matrix has one."""

    def empty(index: int) -> bool:
        unnamed = not (cells.header and cells.header[index]) and not cells.head[0][index]
        return unnamed and cells.column(index).null_count == len(cells)

    start, stop = 0, cells.width
    while stop - start > 1 and empty(stop - 1):
        stop -= 1
    while stop - start > 1 and empty(start):
        start += 1
    if stop - start == cells.width or (cells.width == len(cells) > 3 and stop - start == cells.width - 1):
        return cells
    return cells.select_columns(range(start, stop))
