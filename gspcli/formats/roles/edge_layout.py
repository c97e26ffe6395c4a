"""The layout role of a table that is read as a graph: an edge list, or something that only resembles one."""

import re

import pyarrow.compute as pc

from gspcli.errors import option
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import get_sample, is_distinct
from gspcli.formats.roles.endpoints import is_edge_number
from gspcli.formats.roles.header import HEADER, describe_first_row, make_edge_context, resolve_header
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.tables import ids
from gspcli.formats.tables.numbers import is_number, is_whole, mostly_numbers
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.tokenizer import BLANKS
from gspcli.model.arrays import as_strings, text
from gspcli.model.read_options import ReadOptions

_EDGE = Candidate(False, Evidence.VALUES, "an edge")
_RELATION_NAME = (
    r"parent|child|neighbo|friend|manager|boss|supervis|advis|mentor|partner|spouse|contact|follow|stream|link|depend|"
    r"connect|adjacent|nearest|successor|predecessor|^(next|prev|other)|^(to|tonode|knows|cites|refs?)$|(ed|s)(to|by|with)$"
)
_ATTRIBUTE_NAME = r"label|name|class|category|colou?r|value|x|y|lat|latitude|lon|lng|longitude"


def resolve_edge_header(table: RawTable, options: ReadOptions) -> RawTable:
    """Return an edge table with its header, if it has one."""
    context = make_edge_context(table.head, options.source)
    is_open = options.header is None and not table.header and len(table) > 1 and not context.starts_with_node
    candidates = _list_first_row_candidates(table) if is_open else ()
    return resolve_header(table, options.header, context, "header", candidates)


def resolve_edge_layout(table: RawTable, options: ReadOptions) -> None:
    """Raise an error if the table may be something other than an edge list, and no option says that it is one."""
    if options.input_format:
        return
    descriptions = [_detect_sectioned_format(table)]
    if not (options.source or options.target):
        weight_name = (options.weight or options.distance or "weight").lower()
        if table.heading(0).lower() not in ("weight", weight_name):
            descriptions.append(_detect_node_table(table))
        if not (options.weight or options.distance):
            descriptions.append(_detect_adjacency_list(table))
    alternatives = [description for description in descriptions if description]
    if alternatives:
        candidates = [Candidate(each, Evidence.VALUES, each) for each in ("an edge list", *alternatives)]
        hint = f"For an edge list, give {option('input_format', 'edgelist')}, "
        hint += f"or {option('source')} and {option('target')}."
        resolve_role(describe_first_row(table), "the layout of this table", candidates, hint)


def _list_first_row_candidates(table: RawTable) -> tuple[Candidate, ...]:
    """Return the interpretations of a first row whose ids do not recur in the rows just below it."""
    first_row = table.head[0]
    endpoints = first_row[:2]
    later_ids = [cell for row in table.head[1:] for cell in row[:2]]
    if first_row == ["0", "1", "2"] and all(map(is_number, later_ids)):  # pandas's default column names
        is_ambiguous = len(table) > 2 and len(set(later_ids)) < len(later_ids) and not _do_ids_recur(table)
        return (HEADER, _EDGE) if is_ambiguous else ()
    if any(map(is_number, first_row)) or not all(endpoints):
        return ()
    stem = endpoints[0][:-1]  # V1 and V2 are ids if V3 is one, and names if the ids are like TP53
    has_new_stem = not any(re.fullmatch(rf"{re.escape(stem)}(\d+|[A-Za-z])", cell) for cell in later_ids)
    are_paired = bool(names.find_paired_names(endpoints)) and has_new_stem
    are_nouns = list(map(_is_common_column_name, endpoints))
    is_named = (are_paired and bool(stem)) or (all(are_nouns) and not all(map(str.isalpha, later_ids)))
    are_words = all(re.fullmatch(r"[^\W\d]\D{2,}", cell) for cell in first_row) or first_row in (["u", "v"], ["i", "j"])
    has_new_shape = {*map(_get_shape, endpoints)}.isdisjoint(map(_get_shape, later_ids))
    has_recurring_ids = len(set(later_ids)) < len(later_ids) or len(table) > len(table.head)
    stands_out = table.delimiter != BLANKS and (are_paired or has_new_shape or any(are_nouns))  # CSV favours headers
    is_suspect = (are_words or stands_out) and has_recurring_ids and len(table) > 2
    if not (is_named or is_suspect) or _do_ids_recur(table):
        return ()
    return (HEADER._replace(evidence=Evidence.NAME),) if is_named else (HEADER, _EDGE)


def _is_common_column_name(cell: str) -> bool:
    has_meaning = names.is_entity(cell) or names.is_identifier(cell) or names.is_category(cell)
    return has_meaning and not any(map(str.isdigit, cell))


def _get_shape(cell: str) -> str:
    """Return the classes of the characters in `cell`, with runs collapsed: "A0" for TP53, and "Aa" for Gene."""
    classes = ("0" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char for char in cell)
    return "".join(dict.fromkeys(classes))


def _do_ids_recur(table: RawTable) -> bool:
    """Return True if either id of the first row occurs in a later row."""
    first_ids = text(table.head[0][:2])
    columns = (pc.utf8_trim_whitespace(as_strings(table.column(index)[1:])) for index in (0, 1))
    return any(pc.any(pc.is_in(column, first_ids)).as_py() for column in columns)


def resolve_size_line(table: RawTable, node_count: int, is_last_node: bool) -> None:
    """Raise an error if the first row may be the numbers of nodes and edges.

    `is_last_node` is True if its first cell is the last of the `node_count` nodes.
    """
    first_row = table.head[0]
    counts_edges = first_row[1] == str(len(table) - 1) and first_row[0].isdecimal() and not any(first_row[2:])
    counts_nodes = is_last_node and first_row[0] in (str(node_count - 1), str(node_count))
    if len(table) > 2 and counts_edges and (counts_nodes or table.ragged):
        candidates = [_EDGE, Candidate(True, Evidence.VALUES, "the numbers of nodes and edges")]
        hint = f"Start it with # to skip it, or give {option('header', False)}."
        resolve_role(describe_first_row(table), "this row", candidates, hint)


def _detect_sectioned_format(table: RawTable) -> str | None:
    """Describe the format if its # lines are no comments: they name a node, or end a list of nodes."""
    comments = [line.strip() for line in table.comments]
    owners = {line[2:] for line in comments if re.fullmatch(r"# \S+", line)}
    starts_with_counter = get_sample(table, 0)[:2] in (["0", "1"], ["1", "2"])
    if comments == ["#"] and starts_with_counter and table.locate(0).endswith(" 1"):
        format_name, probe_ids = "TGF", table.column(1)[-1:]
    elif table.width == 2 and len(owners) == len(comments) > 1 and table.is_numeric(1):
        format_name, probe_ids = "LGL", text(list(owners))
    else:
        return None
    starts_a_row = (ids.positions(table.column(0), probe_ids) >= 0).any()
    return f"{format_name} (which must be exported as GraphML)" if starts_a_row else None


def _detect_node_table(table: RawTable) -> str | None:
    """Describe the table if each row is about one node, and not about an edge."""
    if table.header and names.find_endpoint_pairs(table.header):
        return None
    first = int(is_edge_number(table, 0))
    if table.header and names.is_time(table.header[first]) and names.is_node_id(table.header[first + 1]):
        return f"signals with a row for each time and node (for {option('signal')})"
    keys, others = get_sample(table, first), get_sample(table, first + 1)
    if len(set(keys)) < len(keys):
        return None
    if table.header:
        is_node_table = _has_node_table_names(table, first, keys, others)
    else:  # as in 400001, 37.36, -121.90
        are_fractions = all(is_number(cell) and cell.partition(".")[2].strip("0").isdecimal() for cell in others)
        is_node_table = are_fractions and len(keys) > 2 and table.width > 2 and set(keys).isdisjoint(others)
    if is_node_table and is_distinct(table, first):
        return f"a table of nodes (for {option('node_table')} or `gspcli knn`)"
    return None


def _has_node_table_names(table: RawTable, first: int, keys: list[str], others: list[str]) -> bool:
    """Return True if column `first` has the name of a key, and the next column that of an attribute."""
    assert table.header is not None
    key_name, other_name = table.header[first : first + 2]
    normalized_key, normalized_other = names.normalize_name(key_name), names.normalize_name(other_name)
    is_relation = (
        re.search(_RELATION_NAME, normalized_other)
        or re.fullmatch(rf"{re.escape(normalized_key)}\d?", normalized_other)
        or (names.is_identifier(other_name) and not names.is_node_id(other_name))
    )
    shared_count = len(set(keys) & set(others))
    if is_relation or (not table.is_numeric(first) and shared_count > len(set(others)) / 2):
        return False
    if _has_paired_endpoints(table, first):
        return False
    is_attribute = re.fullmatch(_ATTRIBUTE_NAME, normalized_other) and normalized_key != "x"
    if names.is_node_id(key_name) or not key_name or is_attribute:
        return True
    key_type = _classify_cells(keys)
    has_other_type = names.is_identifier(key_name) or key_type != _classify_cells(others) or key_type == "fractions"
    return has_other_type and len(keys) > 2 and not shared_count


def _has_paired_endpoints(table: RawTable, key_index: int) -> bool:
    """Return True if two columns after the key have paired names, such as bus0 and bus1, and share an id."""
    for pair in names.find_paired_names(table.header or []):
        first, second = (get_sample(table, index) for index in pair)
        is_measurement = names.is_quantity(table.heading(pair[0])) or _classify_cells(first + second) == "fractions"
        stem = "".join(filter(str.isalpha, table.heading(pair[0]).lower()))
        if min(pair) > key_index and not is_measurement and stem not in ("x", "f", "t") and set(first) & set(second):
            return True
    return False


def _classify_cells(cells: list[str]) -> str:
    if not mostly_numbers(cells):
        return "text"
    return "integers" if all(map(is_whole, filter(is_number, cells))) else "fractions"


def _detect_adjacency_list(table: RawTable) -> str | None:
    """Describe the table if its rows differ in length, and its further cells are more like ids than like weights."""
    if not table.ragged or table.header or table.width < 3 or table.head[0][2].startswith("{"):
        return None
    if table.column(1).null_count:  # the missing endpoint is reported with its line
        return None
    third_cells = [cell for cell in get_sample(table, 2) if cell]
    if table.is_numeric(2):
        allowed_short_rows = 0 if table.head[0][2] else 1  # a short first row may be the numbers of nodes and edges
        has_short_rows = table.column(2).null_count > allowed_short_rows
        are_ids = table.is_numeric(1) and all(map(is_whole, third_cells)) and has_short_rows
    else:
        is_one_name_with_whitespace = table.delimiter == BLANKS and len(third_cells) == 1
        do_ids_recur = any(row[0] in third_cells or row[1] in third_cells for row in table.head)
        are_ids = do_ids_recur and not is_one_name_with_whitespace
    return (
        f"an adjacency list, since its rows differ in length (for {option('input_format', 'adjlist')})"
        if are_ids
        else None
    )
