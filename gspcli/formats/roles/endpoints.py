"""The endpoint role: which two columns of an edge table hold the source and the target."""

import re
from functools import partial
from itertools import combinations

from gspcli.errors import InputError, option
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import (
    describe_column,
    get_sample,
    has_fractional_sample,
    has_integer_sample,
    is_distinct,
)
from gspcli.formats.roles.header import describe_first_row, is_consecutive
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables import ids
from gspcli.formats.tables.raw_table import RawTable

Pair = tuple[int, int]

_MAX_SEARCHED_COLUMNS = 12
_OVERLAP_SAMPLE_ROWS = 5000
_MIN_OVERLAP = 0.25  # of the distinct values of two columns, the fraction that occurs in both


def resolve_endpoints(
    table: RawTable,
    source_name: str | None = None,
    target_name: str | None = None,
    weight_name: str | None = None,
    is_declared: bool = False,
) -> Pair:
    """Return the indices of the source column and the target column.

    Parameters
    ----------
    table
        An edge table whose header has been resolved.
    source_name, target_name
        The columns that options name.
    weight_name
        The column that an option names as the weight; "" if the graph is unweighted; None if no option says.
    is_declared
        The format declares that the first two columns are the endpoints.
    """
    columns = _list_eligible_columns(table, weight_name)
    source = table.find(source_name, option("source")) if source_name else None
    target = table.find(target_name, option("target")) if target_name else None
    if source is not None or target is not None:
        return _complete_pair(table, columns, source, target)
    hint = f"{option('source')} and {option('target')} name the endpoints, and {option('weight')} any weight."
    if table.ragged and not table.header:
        hint += f" If each row is a node and its neighbours, give {option('input_format', 'adjlist')}."
    if (table.width == 2 and not table.header) or is_declared:
        candidates = [_make_candidate(table, (0, 1), Evidence.DEFAULT)]
    elif table.header:
        candidates = _list_named_candidates(table) or _list_inferred_candidates(table, columns)
    else:
        candidates = _list_unnamed_candidates(table, columns, weight_name)
    location = table.name if table.header else describe_first_row(table)
    return resolve_role(
        location, "the pair of endpoints", candidates, hint, are_equivalent=partial(_are_same_edges, table)
    )


def is_edge_number(table: RawTable, index: int) -> bool:
    """Return True if a column is the row index that pandas, R or a spreadsheet writes before the endpoints."""
    if not table.header or table.width < 3 or index > 1 or not names.is_row_number(table.header[index]):
        return False
    if has_integer_sample(table, index):
        return True
    return index == 0 and not table.header[0]


def _list_eligible_columns(table: RawTable, weight_name: str | None) -> list[int]:
    """Return the columns that may be endpoints, in order. Columns named as a weight or a time come last."""

    def is_attribute(index: int) -> bool:
        name = table.heading(index)
        if name.lower() in ("weight", (weight_name or "").lower()):
            return True
        return table.width > 2 and names.normalize_name(name) in ("year", "date", "time", "datetime", "timestamp")

    columns = [index for index in range(table.width) if not is_edge_number(table, index)]
    return sorted(columns if len(columns) > 1 else range(table.width), key=is_attribute)


def _complete_pair(table: RawTable, columns: list[int], source: int | None, target: int | None) -> Pair:
    """Return the endpoints, of which options name at least one. The other is its named partner, or the first free."""
    header = table.header or []
    pairs = names.find_endpoint_pairs(header) + names.find_paired_names(header)
    known = target if source is None else source
    pairs.sort(key=lambda pair: known not in pair)
    preferred = [index for pair in pairs[:1] for index in (pair if source is None else pair[::-1])]
    other = next(index for index in (*preferred, *columns) if index != known)
    source = other if source is None else source
    target = other if target is None else target
    if source == target:
        raise InputError(f"{table.name}: {option('source')} and {option('target')} name the same column.")
    return source, target


def _make_candidate(table: RawTable, pair: Pair, evidence: Evidence, strength: float = 0) -> Candidate:
    description = " and ".join(describe_column(table, index) for index in pair)
    return Candidate(pair, evidence, description, (strength,))


def _list_named_candidates(table: RawTable) -> list[Candidate]:
    """Return the pairs whose names mean endpoints. The literal names `source` and `target` are the strongest."""
    candidates = []
    for pair in names.find_endpoint_pairs(table.header or []):
        is_literal = [names.normalize_name(table.heading(index)) for index in pair] == ["source", "target"]
        candidates.append(_make_candidate(table, pair, Evidence.NAME, is_literal))
    return candidates


def _list_inferred_candidates(table: RawTable, columns: list[int]) -> list[Candidate]:
    """Return the first two columns, and any other pair that paired names or shared values support."""
    leading = (columns[0], columns[1])
    if len(columns) == 2:
        return [_make_candidate(table, leading, Evidence.DEFAULT)]
    searched = [index for index in columns[:_MAX_SEARCHED_COLUMNS] if _may_hold_ids(table, index)]
    paired = [pair for pair in names.find_paired_names(table.header or []) if set(pair) <= set(searched)]
    if any(set(pair) == set(leading) for pair in paired):
        return [_make_candidate(table, leading, Evidence.NAME)]
    values = {index: _get_distinct_values(table, index) for index in {*leading, *searched}}
    leading_overlap = _compute_overlap(values, leading)
    if leading_overlap and len(values[leading[0]]) < min(len(table), _OVERLAP_SAMPLE_ROWS):
        return [_make_candidate(table, leading, Evidence.VALUES)]  # ids recur within and between the two columns
    for pair in paired:
        preceding = columns[: columns.index(min(pair))]
        if len(preceding) == 1 or all(is_distinct(table, index) for index in preceding):
            return [_make_candidate(table, pair, Evidence.NAME)]

    required_overlap = 0 if _is_counter(table, leading[0]) else leading_overlap  # a counter overlaps by chance

    def is_alternative(pair: Pair) -> bool:
        has_many_values = len(values[pair[0]] | values[pair[1]]) > min(len(values[index]) for index in leading)
        return has_many_values and _compute_overlap(values, pair) > max(_MIN_OVERLAP, required_overlap)

    alternatives = [pair for pair in combinations(searched, 2) if pair != leading and is_alternative(pair)]
    first_name = names.normalize_name(table.heading(leading[0]))
    if re.fullmatch(r"(edge|link)?(id|no|n)?", first_name) and _is_counter(table, leading[0]):
        alternatives.append((columns[1], columns[2]))
    return [_make_candidate(table, pair, Evidence.VALUES) for pair in dict.fromkeys([leading, *alternatives])]


def _list_unnamed_candidates(table: RawTable, columns: list[int], weight_name: str | None) -> list[Candidate]:
    """Return the first two columns of a table without a header, and another pair if the table may start otherwise."""
    pairs = [(columns[0], columns[1])]
    starts_with_counter = _is_counter(table, columns[0])
    if table.width > 3:
        if starts_with_counter or weight_name is None:
            pairs.append((columns[1], columns[2]))
    elif not table.is_numeric(2):
        first, second, third = (set(get_sample(table, index)) - {""} for index in range(3))
        has_text_in_middle = not table.is_numeric(1)
        has_relation_in_middle = has_text_in_middle and not first & second and len(third) > len(second)
        if starts_with_counter and has_text_in_middle:
            pairs.append((1, 2))
        elif has_relation_in_middle or len(first & third) > len(first & second):
            pairs.append((0, 2))
    return [_make_candidate(table, pair, Evidence.DEFAULT) for pair in pairs]


def _may_hold_ids(table: RawTable, index: int) -> bool:
    name = table.heading(index)
    is_measurement = names.is_quantity(name) or names.is_time_or_distance(name) or names.normalize_name(name) == "w"
    are_years = all(re.fullmatch(r"(19|20)\d\d|", cell) for cell in get_sample(table, index))
    return not is_measurement and not are_years and not has_fractional_sample(table, index)


def _is_counter(table: RawTable, index: int) -> bool:
    sample = get_sample(table, index)
    return len(sample) > 2 and sample[0] in ("0", "1") and is_consecutive(sample)


def _get_distinct_values(table: RawTable, index: int) -> set[str]:
    return set(ids.clean(table.column(index)[:_OVERLAP_SAMPLE_ROWS]).to_pylist())


def _compute_overlap(values: dict[int, set[str]], pair: Pair) -> float:
    """Return the Jaccard index of the distinct values of two columns."""
    first, second = values[pair[0]], values[pair[1]]
    return len(first & second) / len(first | second)


def _are_same_edges(table: RawTable, first: Pair, second: Pair) -> bool:
    """Return True if two pairs of named columns label the same edges, as a pair of ids and a pair of names do."""
    if not table.header or set(first) & set(second):
        return False
    labels = {(row[a], row[b]) for row in table.head for a, b in zip(first, second)}
    return len(labels) == len({a for a, _ in labels}) == len({b for _, b in labels})
