"""Properties of a table column's values that count as evidence for its role."""

import numpy as np

from gspcli.formats.roles import names
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import is_gap, is_number, is_whole
from gspcli.formats.tables.raw_table import RawTable

_MAX_SEARCHED_COLUMNS = 20


def describe_column(table: RawTable, index: int) -> str:
    """Return "column 'name'", or "column 3" for a column without a name."""
    name = table.heading(index)
    return f"column {name!r}" if table.header and table.header[index] else name


def get_sample(table: RawTable, index: int) -> list[str]:
    """Return the cells of a column in the first rows."""
    return [row[index] for row in table.head]


def has_integer_sample(table: RawTable, index: int) -> bool:
    """Return True if the first cells of a column are all written as integers."""
    return all(is_whole(row[index]) for row in table.head)


def has_fractional_sample(table: RawTable, index: int) -> bool:
    """Return True if any of the first cells of a column is a number with a nonzero fractional part."""
    numbers = (cell for cell in get_sample(table, index) if not is_gap(cell) and is_number(cell))
    return any(cell.replace(",", ".").partition(".")[2].strip("0").isdecimal() for cell in numbers)


def is_distinct(table: RawTable, index: int) -> bool:
    """Return True if no value occurs twice in a column."""
    sample = get_sample(table, index)
    if len(set(sample)) < len(sample):
        return False
    return len(sample) == len(table) or not ids.repeated(table.column(index))


def is_row_counter(table: RawTable, index: int) -> bool:
    """Return True if a column, beside others, holds 0…n−1 or 1…n in any order."""
    if table.width < 2 or len(table) < 3 or not table.is_numeric(index) or has_fractional_sample(table, index):
        return False
    values = np.sort(table.numbers(index).values)
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def is_ascending_counter(table: RawTable, index: int) -> bool:
    """Return True if a column, beside others, holds 0…n−1 or 1…n in ascending order."""
    return is_row_counter(table, index) and bool((np.diff(table.numbers(index).values) == 1).all())


def is_row_number(table: RawTable, index: int) -> bool:
    """Return True if a column has the name of row numbers, and values that confirm it.

    The names that pandas writes may stand above any integers, since rows may have been filtered or concatenated.
    Others, such as `NO` or `row`, may also name a measurement, so their column must count the rows.
    """
    if not table.header or not names.is_row_number(table.header[index]) or not has_integer_sample(table, index):
        return False
    name = names.normalize_name(table.header[index])
    if name in ("no", "nr", "row"):
        return len(table) < 3 or is_row_counter(table, index)
    is_leading = index == 0 or (index == 1 and names.is_row_number(table.header[0]))
    if is_leading or not name:
        return is_leading or is_distinct(table, index)
    return is_row_counter(table, index)


def has_integer_ids(table: RawTable, index: int) -> bool:
    """Return True if a column holds distinct integers, and a later column holds fractions."""

    def has_fractions(column: int) -> bool:
        return table.is_numeric(column) and bool((np.nan_to_num(table.numbers(column).values) % 1).any())

    if not table.is_numeric(index) or has_fractions(index) or table.column(index).null_count:
        return False
    later_columns = range(index + 1, min(table.width, _MAX_SEARCHED_COLUMNS))
    return is_distinct(table, index) and any(map(has_fractions, later_columns))
