"""A table as it was read, before anyone has said what its columns mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError, suggest
from gspcli.formats.tables.columns import find_name
from gspcli.formats.tables.escapes import remove_spreadsheet_escape
from gspcli.formats.tables.numbers import BadNumber, Numbers, is_gap, mostly_numbers, parse_numbers
from gspcli.model.arrays import Array, Text, as_strings, chunks_of
from gspcli.model.arrow import take_rows

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class RowMajor:
    """The cells of a wide table in one array, since a column each would cost more than the cells."""

    flat: Text
    width: int

    def pick(self, rows: Array, columns: Array) -> Text:
        """Return these cells, row by row."""
        return take_rows(self.flat, (rows[:, None] * self.width + columns).ravel())


@dataclass(frozen=True)
class RawTable:
    """Columns of cells, in which an empty one is null."""

    name: str
    store: list[Text] | RowMajor
    locate: Callable[[int], str]
    """Gives the file and line of a row, for a message."""
    header: list[str] | None = None
    last_comment: list[str] | None = None
    """The last comment line above the table, if it has a cell for each column."""
    comments: tuple[str, ...] = ()
    titles: int = 0
    """The number of lines that were skipped as a title."""
    delimiter: str | None = None
    ragged: bool = False
    """Some rows were shorter than others, and were filled up with empty cells."""
    empty_row_count: int = 0
    """The number of rows of empty cells that were skipped between the other rows."""
    positions: tuple[int, ...] = ()
    """Each column's position in its file, from 1, if the reader has moved or left out columns."""

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.store.width if isinstance(self.store, RowMajor) else len(self.store)

    def __len__(self) -> int:
        return len(self.store.flat) // self.width if isinstance(self.store, RowMajor) else len(self.store[0])

    def column(self, index: int) -> Text:
        """Return one column."""
        if isinstance(self.store, RowMajor):
            return self.store.pick(np.arange(len(self)), np.array([index]))
        return self.store[index]

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows, as text without padding."""
        count, width = max(3, min(_SAMPLE_ROWS, _SAMPLE_CELLS // self.width)), self.width
        if isinstance(self.store, RowMajor):
            cells = _strings(self.store.flat[: count * width])
            return [cells[start : start + width] for start in range(0, len(cells), width)]
        return [list(row) for row in zip(*(_strings(column[:count]) for column in self.store))]

    def with_header(self) -> "RawTable":
        """Return the table with its first row as the header."""
        store = self.store
        rest = RowMajor(store.flat[self.width :], self.width) if isinstance(store, RowMajor) else [c[1:] for c in store]
        locate = self.locate  # which must not keep the cells alive
        header = [remove_spreadsheet_escape(name) for name in self.head[0]]
        return replace(self, store=rest, header=header, locate=lambda row: locate(row + 1))

    def select_columns(self, columns: Sequence[int]) -> "RawTable":
        """Return the table with only these columns."""
        store: list[Text] | RowMajor
        if isinstance(self.store, RowMajor):
            store = RowMajor(self.store.pick(np.arange(len(self)), np.array(columns)), len(columns))
        else:
            store = [self.store[index] for index in columns]
        header, last_comment = (row and [row[index] for index in columns] for row in (self.header, self.last_comment))
        return replace(self, store=store, header=header, last_comment=last_comment, positions=())

    def select_rows(self, rows: Array) -> "RawTable":
        """Return the table with only these rows."""
        locate = self.locate
        store = [take_rows(self.column(index), rows) for index in range(self.width)]
        return replace(self, store=store, locate=lambda row: locate(int(rows[row])))

    def get_position(self, index: int) -> int:
        """Return the position of a column in its file, from 1."""
        return self.positions[index] if self.positions else index + 1

    def heading(self, index: int) -> str:
        """Return a column's heading, or with none its position."""
        return (self.header[index] if self.header else "") or f"column {index + 1}"

    def find(self, wanted: str, asked_by: str) -> int:
        """Return the column with this heading, or at this 1-based position."""
        headings = self.header or []
        if headings.count(wanted) > 1:
            raise InputError(f"{self.name} has several columns named {wanted!r}. Give {asked_by} a position, from 1.")
        index = find_name(wanted, headings, self.width, self.positions)
        if index is None:
            hint = suggest(wanted, filter(None, headings)) if headings else f"Give a position from 1 to {self.width}."
            raise InputError(f"{self.name} has no column {wanted!r} for {asked_by}. {hint}")
        return index

    def is_numeric(self, index: int, skip: int = 0) -> bool:
        """Return whether a column holds numbers, judged by its first cells that hold anything."""
        sample = [row[index] for row in self.head[skip:]]
        if all(map(is_gap, sample)) and len(self) > len(self.head):
            sample = _strings(self.column(index)[skip:].drop_null().unique()[:_SAMPLE_ROWS])
        return mostly_numbers(sample)

    def numbers(self, index: int) -> Numbers:
        """Return one column's numbers."""
        try:
            return parse_numbers(self.column(index), self.delimiter == ";")
        except BadNumber as bad:
            raise InputError(f"{self.locate(bad.row)}, {self.heading(index)}: {bad.problem}") from None

    def block(self, columns: Sequence[int]) -> Numbers:
        """Return several columns' numbers, as (rows, columns)."""
        rows, store = len(self), self.store
        if isinstance(store, RowMajor):
            flat = store.flat if len(columns) == self.width else store.pick(np.arange(rows), np.array(columns))
        elif len({store[index].type for index in columns}) == 1:
            flat = pa.chunked_array(
                [part for index in columns for part in chunks_of(store[index])], store[columns[0]].type
            )
        else:
            flat = pa.chunked_array([part for index in columns for part in chunks_of(as_strings(store[index]))])
        by_rows = isinstance(store, RowMajor)
        try:
            numbers = parse_numbers(flat, self.delimiter == ";")
        except BadNumber as bad:
            row, column = divmod(bad.row, len(columns)) if by_rows else divmod(bad.row, rows)[::-1]
            raise InputError(f"{self.locate(row)}, {self.heading(columns[column])}: {bad.problem}") from None

        def shaped(values: Array) -> Array:
            return values.reshape(rows, len(columns), order="C" if by_rows else "F")

        masks = (None if mask is None else shaped(mask) for mask in (numbers.empty, numbers.absent))
        return Numbers(shaped(numbers.values), *masks)


def _strings(column: Text) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in column.to_pylist()]
