"""Cells to numbers, as people and programs write them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gspcli.errors import clip
from gspcli.model.arrays import Array, Text, as_strings, text
from gspcli.model.arrow import scalar, to_arrow, to_numpy
from gspcli.runtime.threads import parallel_map

_ABSENT = ("na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "–", "?", ".")
_SPACED = "'’ \u00a0\u2009\u202f"  # marks between thousands: apostrophes, and plain, no-break and thin spaces
_NUMBER = re.compile(
    rf"[-+−]?(?:(?:\d[\d,.{_SPACED}]*|[.,]\d+)(?:e[-+−]?\d+)?|nan|inf|infinity|0x[\da-f.]+p[-+]?\d+)", re.IGNORECASE
)
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?")
_DECORATED = r"\(([^()]+)\)|(.+)-|-?[$€£¥] ?(.+)|(.+?)\s?(?:[%$€£¥]|°[CF]?)"
_MAX_NUMBER_LENGTH = 400  # bounds the cost of the patterns; the largest float has 309 digits
_DATE_OR_ADDRESS = re.compile(r"\d+\.\d{1,2}\.\d+.*|(\d+\.){3}\d{1,2}|\d+( \d{1,2})+")
_EXPONENT = r"([eE][-+]?\d+)?$"
_POINT_STYLE = rf"^[-+]?(\d*|[1-9]\d{{0,2}}([,{_SPACED}]\d{{3}})+)(\.\d*)?{_EXPONENT}"
_COMMA_STYLE = rf"^[-+]?(\d*|[1-9]\d{{0,2}}([.{_SPACED}]\d{{3}})+)(,\d*)?{_EXPONENT}"


class BadNumber(Exception):
    """A cell that is not a number, or that could be either of two."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


@dataclass(frozen=True)
class Numbers:
    """Values, with NaN in the gaps."""

    values: Array
    empty: Array | None = None
    """Which cells hold nothing."""
    absent: Array | None = None
    """Which hold nothing, or a word such as NA."""


def is_number(cell: str) -> bool:
    """Return whether a cell looks like a number in some convention."""
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return True
    start = cell[:_MAX_NUMBER_LENGTH]
    return bool(_NUMBER.fullmatch(start)) and not _DATE_OR_ADDRESS.fullmatch(start)


def is_whole(cell: str) -> bool:
    """Return whether a cell is written as an integer."""
    return cell.removeprefix("-").isdecimal()


def is_gap(cell: str) -> bool:
    """Return whether a cell says that there is no value."""
    return not cell or cell.lower() in _ABSENT


def mostly_numbers(cells: list[str]) -> bool:
    """Return whether these cells are a numeric column. A stray word then is an error, not a reason to skip it."""
    if cells and all(map(_PLAIN.fullmatch, cells)):
        return True
    filled = [is_number(cell) or _is_decorated_number(cell) for cell in cells if not is_gap(cell)]
    return bool(filled) and 2 * sum(filled) >= len(filled)


def _is_decorated_number(cell: str) -> bool:
    """Return True for a number with a currency or a unit, or with an accountant's sign."""
    match = re.fullmatch(_DECORATED, cell) if len(cell) <= _MAX_NUMBER_LENGTH else None
    return match is not None and is_number(match[match.lastindex or 0])


def parse_numbers(column: Text, decimal_comma: bool = False) -> Numbers:
    """Return a column's numbers. `decimal_comma` settles 1,234, if no other cell does."""
    try:
        values = cast(column, np.float64)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return _parse_leniently(as_strings(column), decimal_comma)
    empty = to_numpy(column.is_null()) if column.null_count else None
    return Numbers(values, empty, empty)


def cast(column: Text, dtype: type[np.generic]) -> Array:
    """Return a column as an array, converting pieces of it in parallel."""
    result, kind = np.empty(len(column), dtype), pa.from_numpy_dtype(dtype)

    def convert(start: int) -> None:
        result[start : start + 2**16] = to_numpy(column[start : start + 2**16].cast(kind, safe=dtype != np.float64))

    parallel_map(convert, range(0, len(column), 2**16))
    return result


def _parse_leniently(column: Text, decimal_comma: bool) -> Numbers:
    import pyarrow.compute as pc

    cells = pc.replace_substring(pc.utf8_trim_whitespace(column.fill_null(scalar(""))), "−", "-")
    if pc.any(pc.match_substring_regex(cells, r"[)\-]$|[^ -~]")).as_py():  # accountants' negatives, and wide digits
        cells = pc.replace_substring_regex(
            pc.utf8_normalize(cells, "NFKC"), r"^\((\d[^()]*)\)$|^(\d[\d.,]*)-$", r"-\1\2"
        )
    empty = to_numpy(pc.equal(cells, scalar("")))
    gaps = pc.is_in(pc.utf8_lower(cells), text(["", *_ABSENT]))
    plain = _without_grouping(pc.if_else(gaps, scalar("nan"), cells), decimal_comma)
    try:
        values = cast(plain, np.float64)
    except pa.ArrowInvalid:
        values = np.array([_one_number(row, cell, cells) for row, cell in enumerate(plain.to_pylist())])
    return Numbers(values, empty, to_numpy(gaps))


def _without_grouping(cells: Text, decimal_comma: bool) -> Text:
    """Return cells with a decimal point and no thousands marks, whichever convention the column follows."""
    import pyarrow.compute as pc

    if not pc.any(pc.match_substring_regex(cells, f"[,{_SPACED}]")).as_py():
        return cells
    point, comma = (to_numpy(pc.match_substring_regex(cells, style)) for style in (_POINT_STYLE, _COMMA_STYLE))
    for_point, for_comma = point & ~comma, comma & ~point
    if for_point.any() and for_comma.any():
        row = int(max(for_point.argmax(), for_comma.argmax()))
        raise BadNumber(row, f"{cells[row].as_py()!r} mixes decimal points and commas in one column. Use one.")
    if not (for_point.any() or for_comma.any() or decimal_comma):
        doubtful = point & to_numpy(pc.match_substring(cells, ","))
        if doubtful.any():
            row = int(doubtful.argmax())
            raise BadNumber(row, f"in {cells[row].as_py()!r} the comma may mark decimals or thousands. Use neither.")
    if for_comma.any() or (decimal_comma and not for_point.any()):
        plain = cells
        if pc.any(pc.match_substring_regex(cells, f"[.{_SPACED}]")).as_py():
            plain = pc.replace_substring_regex(cells, f"[.{_SPACED}]", "")
        return pc.if_else(to_arrow(comma), pc.replace_substring(plain, ",", "."), cells)
    return pc.if_else(to_arrow(point), pc.replace_substring_regex(cells, f"[,{_SPACED}]", ""), cells)


def _one_number(row: int, cell: str, written: Text) -> float:
    try:
        if cell.lower() in ("true", "false"):
            return float(cell.lower() == "true")
        return float.fromhex(cell) if "0x" in cell.lower() else float(cell.replace("_", "?"))
    except (ValueError, OverflowError):
        raise BadNumber(row, f"{clip(written[row].as_py())!r} is not a number.") from None
