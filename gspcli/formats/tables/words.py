"""Text as lines of words, for formats whose lines differ in length."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError, clip
from gspcli.formats.files.source import Source
from gspcli.formats.tables.numbers import BadNumber, cast, parse_numbers
from gspcli.formats.tables.tokenizer import BLANKS, all_rows, line_at
from gspcli.model.arrays import Array, Text, in_one_piece
from gspcli.model.arrow import to_arrow
from gspcli.runtime import memory


@dataclass(frozen=True)
class Words:
    """All the words of a file, and how they fall into rows. Comment lines are left out."""

    source: Source
    cells: Text
    widths: Array
    starts: Array
    """The offset of each row in the file."""

    @classmethod
    def of(
        cls, source: Source, delimiter: str | None = None, empty_rows: bool = False, quoting: bool = False
    ) -> "Words":
        """Split a file at blanks, or at a delimiter. It must hold a word."""
        memory.require(10.0 * len(source.text), f"reading {source.name}", "Allow more.")
        blocks = all_rows(source.name, source.text, delimiter or BLANKS, quoting=quoting)
        if not any(len(block.cells) for block in blocks):
            raise InputError(f"{source.name} is empty: it has only comments.")
        widths, starts = np.concatenate([b.widths for b in blocks]), np.concatenate([b.starts for b in blocks])
        kept = (widths > 0) | (empty_rows & (widths == 0) & np.logical_or.accumulate(widths > 0))
        return cls(source, in_one_piece(pa.chunked_array([b.cells for b in blocks])), widths[kept], starts[kept])

    @cached_property
    def firsts(self) -> Array:
        """The index in `cells` of each row's first word."""
        return np.cumsum(self.widths) - self.widths

    def row(self, index: int) -> list[str]:
        """Return the words of one row."""
        return [cell or "" for cell in self.cells.slice(int(self.firsts[index]), int(self.widths[index])).to_pylist()]

    def column(self, rows: Array, position: int) -> Text:
        """Return the word at this position in each of these rows, or null where a row is shorter."""
        return self.cells.take(to_arrow(self.firsts[rows] + position, self.widths[rows] <= position))

    def locate(self, row: int) -> str:
        """Return the file and line of a row, for a message."""
        return f"{self.source.name}, line {line_at(self.source.name, self.source.text, int(self.starts[row])).number}"

    def locator(self, rows: Array) -> Callable[[int], str]:
        """Return what locates an edge, given the row that lists each."""
        return lambda edge: self.locate(int(rows[edge]))

    def refuse(self, bad: Array, rows: Array, problem: str) -> None:
        """Raise an error that shows the first of these rows that is bad, if any is."""
        if bad.any():
            row = int(rows[bad.argmax()])
            raise InputError(f"{self.locate(row)}: {clip(' '.join(self.row(row)))!r} {problem}")

    def numbers(self, cells: Text, rows: Array) -> Array:
        """Return the numbers in some words, which lie in these rows."""
        try:
            with suppress(pa.ArrowInvalid):
                if not cells.null_count:
                    return cast(cells, np.int64)
            return parse_numbers(cells).values
        except BadNumber as bad:
            raise InputError(f"{self.locate(int(rows[bad.row]))}: {bad.problem}") from None

    def node_rows(self, numbers: Array, rows: Array, n: int) -> Array:
        """Return node numbers from 1 to n as rows from 0."""
        valid = (numbers >= 1) & (numbers <= n) & (numbers.dtype.kind == "i" or numbers == np.floor(numbers))
        self.refuse(~valid, rows, f"needs node numbers from 1 to {n:,}.")
        return numbers.astype(np.int32) - 1


def is_count(word: str) -> bool:
    """Return whether a word is a whole number without a sign, and fits in 64 bits."""
    return word.isdecimal() and len(word) < 19


def first_rows(source: Source) -> list[list[str]]:
    """Return the words of a file's first complete lines, without comments, to tell its format."""
    lines = source.head_text[:8192].splitlines()
    return [
        line.split() for line in lines[: -1 if len(source.head) > 8192 else None] if line.lstrip()[:1] not in ("%", "#")
    ]
