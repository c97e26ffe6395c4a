"""The coordinate role: which columns of a table of points give their positions."""

from gspcli.errors import option
from gspcli.formats.roles.column_values import describe_column, get_sample, is_ascending_counter
from gspcli.formats.roles.coordinate_names import find_cartesian_sets, find_geographic_pairs
from gspcli.formats.roles.header import is_consecutive
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.roles.signal_columns import report_unused_columns, resolve_data_columns
from gspcli.formats.tables.raw_table import RawTable
from gspcli.runtime.progress import note

_ROLE = "the set of coordinates"


def resolve_named_coordinates(table: RawTable, requested: list[int], metric: str | None) -> tuple[list[int], str]:
    """Return the coordinate columns that are requested or named as such, which may be none; and the metric.

    Under the haversine metric, the columns are latitude and then longitude.
    """
    searched = requested or list(range(table.width))
    column_names = [table.heading(index) for index in searched]
    geographic = find_geographic_pairs(column_names) if len(requested) in (0, 2) else []
    is_spherical = metric == "haversine" or (metric is None and bool(geographic))
    if is_spherical and not geographic and len(requested) < 3:
        geographic = find_geographic_pairs(column_names, "y", "x")
    named_sets = geographic if is_spherical else [] if requested else find_cartesian_sets(column_names) or geographic
    candidates = []
    for named_set in named_sets:
        columns = [searched[index] for index in named_set.indices]
        candidates.append(Candidate(columns, Evidence.NAME, _describe_columns(table, columns), (named_set.priority,)))
    columns = resolve_role(table.name, _ROLE, candidates, _get_hint()) or requested
    if is_spherical and metric is None:
        note(f"{table.name}: {' and '.join(map(table.heading, columns))} are degrees, so the metric is haversine.")
    return columns, "haversine" if is_spherical else metric or "euclidean"


def infer_coordinates(table: RawTable, assigned: set[int], may_have_counter: bool) -> list[int]:
    """Return every numeric column that is not `assigned`, an id or, if `may_have_counter`, a count of the rows."""
    columns = resolve_data_columns(table, assigned, "coordinate")
    if may_have_counter and len(table) > 4:
        counters = [k for k in columns if is_consecutive(get_sample(table, k)[:4]) and is_ascending_counter(table, k)]
        if len(counters) < len(columns):
            report_unused_columns(table, counters, "row numbers")
            columns = [index for index in columns if index not in counters]
    candidate = Candidate(columns, Evidence.VALUES, _describe_columns(table, columns))
    return resolve_role(table.name, _ROLE, [candidate], _get_hint())


def _get_hint() -> str:
    return f"{option('coordinate', 'NAME')} names each one."


def _describe_columns(table: RawTable, columns: list[int]) -> str:
    listed = [describe_column(table, index).removeprefix("column ") for index in columns[:12]]
    remainder = f" and {len(columns) - 12:,} more" if len(columns) > 12 else ""
    return f"({', '.join(listed)}{remainder})"
