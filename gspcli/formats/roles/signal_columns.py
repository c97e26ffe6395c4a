"""The signal role: which columns of a table hold data."""

import re
from collections.abc import Collection

from gspcli.errors import InputError, clip, first_few, option
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import (
    get_sample,
    has_fractional_sample,
    has_integer_sample,
    is_distinct,
    is_row_number,
)
from gspcli.formats.tables.numbers import is_gap
from gspcli.formats.tables.raw_table import RawTable
from gspcli.runtime.progress import note


def resolve_data_columns(table: RawTable, assigned: Collection[int], option_name: str = "column") -> list[int]:
    """Return every numeric column that is not an id or a row number, and name the other columns in a note.

    `assigned` are the columns that have another role. `option_name` is the option that selects columns.
    """
    reasons = {index: _find_exclusion_reason(table, index) for index in range(table.width) if index not in assigned}
    columns = [index for index, reason in reasons.items() if reason is None]
    if not columns:
        raise InputError(
            f"{table.name} has no numeric column to use; its first row is {clip(', '.join(table.head[0]))!r}. "
            f"Name one with {option(option_name)}."
        )
    empty_columns = [index for index, reason in reasons.items() if reason == "empty"]
    for index in _select_series_members(table, empty_columns, columns):
        reasons[index] = None
    excluded = [f"{clip(table.heading(index), 30)!r} ({reason})" for index, reason in reasons.items() if reason]
    if excluded:
        note(f"{table.name}: left out {', '.join(excluded[:8])}{', …' if len(excluded) > 8 else ''}.")
    return [index for index, reason in reasons.items() if reason is None]


def report_unused_columns(table: RawTable, columns: Collection[int], reason: str) -> None:
    """Name in a note the columns that are left out for one `reason`, if there are any."""
    if columns:
        note(f"{table.name}: left out {first_few([repr(table.heading(index)) for index in columns], 8)} ({reason}).")


def _find_exclusion_reason(table: RawTable, index: int) -> str | None:
    """Return why a column is not data, or None if it is."""
    if not table.is_numeric(index):
        cells = [cell for cell in get_sample(table, index) if not is_gap(cell)]
        if not cells:
            return "empty"
        example = next((cell for cell in cells if re.match(r"\W?\d", cell)), None)
        return "text" if example is None else f"not plain numbers, as in {clip(example, 20)!r}"
    name = table.header[index] if table.header else None
    if name is None:
        return None
    if table.width > 1 and is_row_number(table, index):
        return "row numbers"
    if names.is_identifier(name) and not has_fractional_sample(table, index):
        return "ids"
    is_upper_case_id = len(name) > 4 and name.endswith("ID") and name not in ("COVID", "LIPID", "HUMID")
    return "ids" if is_upper_case_id and has_integer_sample(table, index) and is_distinct(table, index) else None


def _select_series_members(table: RawTable, empty_columns: list[int], data_columns: list[int]) -> list[int]:
    """Return the empty columns that are signals with every value missing: they are named like a data column.

    The names of a series differ only in their digits, as 2020-01-02 or day_2 do, or are all times.
    """
    if not empty_columns:
        return []
    from gspcli.formats.times.labels import are_timestamps

    def get_template(index: int) -> str:
        name = table.heading(index)
        return "timestamp" if are_timestamps([name]) else re.sub(r"\d+", "0", name)

    templates = set(map(get_template, data_columns))
    return [index for index in empty_columns if get_template(index) in templates]
