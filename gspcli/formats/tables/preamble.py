"""Judges the first lines of delimited text: the delimiter, any title, and a header that lacks a cell."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from gspcli.errors import InputError, clip, option
from gspcli.formats.roles.header import HeaderContext, find_header_evidence, make_edge_context
from gspcli.formats.roles.names import find_endpoint_pairs
from gspcli.formats.tables.numbers import is_number
from gspcli.formats.tables.tokenizer import BLANKS, Line

_DICTIONARY_START = re.compile(r"""\{\s*+['"}]""")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_TRAILING_COMMENT = re.compile(r"(?s)\s#(\s.*)?$")
_MOST_TITLES = 10
_CELLS = 50  # of a wide row, only the first are looked at


class Row(NamedTuple):
    """One row of cells, and the line on which it starts."""

    line: Line
    cells: list[str]


def is_dictionary(cell: str) -> bool:
    """Return True if `cell` is an attribute dictionary, as NetworkX writes it."""
    return cell.rstrip().endswith("}") and bool(_DICTIONARY_START.match(cell))


def _collapse_dictionary(line: str) -> str:
    """Return `line` with {} in place of a final attribute dictionary, whose commas are not delimiters."""
    start = _DICTIONARY_START.search(line) if line.rstrip().endswith("}") else None
    return line[: start.start()] + "{}" if start else line


def choose_delimiter(name: str, lines: list[Line]) -> str:
    """Return the delimiter that the most lines hold; failing any, blanks."""
    texts = [_collapse_dictionary(_QUOTED.sub("q", line.text[:100_000])) for line in lines]
    mark = commonest_delimiter(texts)
    if mark is None:
        return BLANKS
    words, counts = (
        {len(_TRAILING_COMMENT.sub("", text).split()) for text in texts},
        {text.count(mark) for text in texts},
    )
    aligned = len(words) == 1 and min(words) > 1  # blanks would give a regular table too
    if aligned and mark == "\t":
        mixed = all(map(is_number, texts[-1].split())) and min(words) > max(counts) + 1
        return BLANKS if len(counts) > 1 or mixed or all("\t\t" in text for text in texts) else mark
    if aligned and 0 in counts and not any(re.search(r"[,;|] ", text) for text in texts):
        return BLANKS
    if mark == "," and aligned and min(words) > 2 and all(re.fullmatch(r"[^,]* -?\d++,\d++", text) for text in texts):
        rival = "blanks"
    elif mark == ";" and all(re.search(r"[^\d],[^ ]|,[^\d ]", text) for text in texts):
        rival = "commas"  # which are neither decimal nor prose
    else:
        return mark
    raise InputError(
        f"{name}, line {lines[0].number}: {clip(lines[0].text)!r} could be split at {mark!r} or at {rival}. "
        f"Settle it with {option('delimiter')}."
    )


def commonest_delimiter(texts: list[str]) -> str | None:
    """Return the mark that nearly every line holds, below any title; among several, the least likely in a cell."""
    lines_with = {}
    for mark in "\t;,|":
        holds = [mark in (text if text.count("\t") > 1 else text.strip()) for text in texts]
        below = holds[holds.index(True) :] if any(holds) else []
        if below and sum(below) >= 0.75 * len(below) and len(holds) - len(below) <= min(_MOST_TITLES, len(below) + 1):
            lines_with[mark] = sum(holds)
    enough = max(2, 0.75 * len(texts))
    best = max(lines_with, key=lambda mark: min(lines_with[mark], enough), default=None)
    if best == ";" and lines_with.get(",", 0) > lines_with[";"]:
        above = texts[-lines_with[";"] - 1]  # a header of commas, over cells that hold lists
        return "," if above.count(",") == texts[-1].count(",") > 1 else best
    return best


def count_titles(rows: list[Row]) -> int:
    """Return how many of the first rows are a title above the table."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    for index, (row, below) in enumerate(pairwise(rows[: _MOST_TITLES + 1])):
        apart = below.line.number > row.line.number + 1
        if _starts_table(rows[index:], width) and not (apart and _starts_table(rows[index + 1 :], width)):
            return index
        wordy = any(cell and not is_number(cell) for cell in row.cells[:_CELLS])
        if not wordy or (len(row.cells) == width == _filled(row) and not apart):
            break
    titles = (_cannot_be_a_row(row, below, rows[-1], width) for row, below in pairwise(rows[: _MOST_TITLES + 1]))
    return [*titles, False].index(False)


def _starts_table(rows: list[Row], width: int) -> bool:
    """Return whether the first row is a header of words that spans the table."""
    top = rows[0].cells
    if len(top) != width or len(rows) < 2 or _filled(rows[0]) < min(max(width - 1, 1), _filled(rows[1]) - 1):
        return False
    cells = [(row.cells + [""] * _CELLS)[: min(width, _CELLS)] for row in rows[:12]]
    # A narrow first row may be an edge with an invalid weight.
    context = make_edge_context(cells) if width < 4 and top[0] else HeaderContext(id_column_count=2)
    return not any(map(is_number, cells[0])) and find_header_evidence(cells, context) is not None


def _cannot_be_a_row(row: Row, below: Row, last: Row, width: int) -> bool:
    """Return whether a line is a lone word or prose, and so a title even with no header under it."""
    numbers, usual = (sum(map(is_number, each.cells[:_CELLS])) for each in (row, last))
    lone = _filled(row) == 1 < _filled(last) and bool(row.cells[0]) and not numbers
    prose = len(row.cells) > max(width, 2 * numbers) and (usual > 1 or below.line.number > row.line.number + 1)
    return lone or prose


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def short_header(head: list[Row]) -> list[str] | None:
    """Return the header, if it lacks a cell over the row names, as R writes it."""
    first, widths = head[0], {len(row.cells) for row in head[1:]}
    if widths != {len(first.cells) + 1} or any(not row.cells[-1] for row in head[1:]):
        return None
    quoted = first.line.text.count('"') == 2 * len(first.cells) and head[1].line.text.lstrip().startswith('"')
    if quoted and len(first.cells) == 2 and first.cells[1] in {cell for row in head[1:] for cell in row.cells[:2]}:
        return None
    labels = [row.cells[0] for row in head[1:]]
    square = len(first.cells) > 2 and first.cells[: len(labels)] == labels
    named = (
        len(first.cells) > 2 and not any(map(is_number, first.cells)) and head[1].line.number == first.line.number + 1
    )
    return ["", *first.cells] if quoted or square or named or find_endpoint_pairs(first.cells[:50]) else None
