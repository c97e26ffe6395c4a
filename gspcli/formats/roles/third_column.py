"""The role of the only column beside the endpoints of an edge table: a weight, or an attribute."""

from gspcli.errors import InputError, clip, option
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import get_sample
from gspcli.formats.roles.header import describe_first_row
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.tokenizer import BLANKS
from gspcli.runtime.progress import note

_UNIX_TIME_RANGE = (3.15e8, 4.1e9)  # the years 1980 to 2100, in seconds


def may_be_weight(table: RawTable, index: int) -> bool:
    """Return True if column `index`, the only one besides the endpoints, is a candidate for the weight."""
    name = table.heading(index)
    if table.header:
        has_other_meaning = names.is_edge_id(name) or names.is_time_or_distance(name) or names.is_category(name)
        return table.is_numeric(index) and not has_other_meaning
    sample = [cell for cell in get_sample(table, index) if cell]
    if table.is_numeric(index):
        _resolve_time_or_weight(table, index, sample)
        return True
    if sample and table.ragged and table.delimiter == BLANKS:
        row = get_sample(table, index).index(sample[0])
        raise InputError(f"{table.locate(row)}: 3 cells, where other rows have 2. Put quotes around ids with spaces.")
    if sample:
        note(f"{table.name}: {name} is not numeric ({clip(sample[0], 20)!r}), so the graph is unweighted.")
    return False


def _resolve_time_or_weight(table: RawTable, index: int, sample: list[str]) -> None:
    """Raise an error if an unnamed column of numbers may hold Unix times."""
    are_round = all(cell.removesuffix(".0").endswith("0000000") for cell in sample)
    if not are_round and all(map(_is_unix_time, sample)):
        candidates = [Candidate(each, Evidence.VALUES, each) for each in ("a weight", "a Unix time")]
        hint = f"Give {option('weight', index + 1)} or {option('unweighted')}."
        resolve_role(describe_first_row(table), table.heading(index), candidates, hint)


def _is_unix_time(cell: str) -> bool:
    """Return True if `cell` is a plausible Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    digits = cell.removesuffix(".0")
    if not digits.isdecimal() or len(digits) >= 20:
        return False
    earliest, latest = _UNIX_TIME_RANGE
    return any(earliest <= int(digits) / unit <= latest for unit in (1, 1e3, 1e6, 1e9))
