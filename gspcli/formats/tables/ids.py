"""Node ids: from the cells of a file to row numbers, in the documented order."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import first_few
from gspcli.formats.tables.escapes import remove_spreadsheet_escapes
from gspcli.formats.tables.numbering import number_strings
from gspcli.formats.tables.numbers import cast
from gspcli.model.arrays import Array, Text, as_strings, chunks_of, in_one_piece, inverse_permutation, string_parts
from gspcli.model.arrow import scalar, take_rows, to_arrow, to_numpy
from gspcli.runtime.threads import parallel_map

_ZERO_PADDED = r"^0+(\d+)$"
_INTEGER = r"^[-+]?\d+(\.0*)?$|^-?\d(\.\d+)?[eE]\+\d\d$"
_PLAIN_INTEGER = r"^-?\d+$"
_WHOLE_FLOAT = r"^-?\d+(\.0+|,0)$|^-?\d(\.\d+)?e\+\d\d$"
_FRACTION = r"^[-+]?\d*\.\d*[1-9]0*$"


def clean(column: Text, guarded: bool = True) -> Text:
    """Return ids as one array, without padding or the apostrophe that stops a spreadsheet from running a cell."""
    ids = in_one_piece(as_strings(column))
    ids = pc.utf8_trim_whitespace(ids.fill_null(scalar("")) if ids.null_count else ids)
    return remove_spreadsheet_escapes(ids) if guarded else ids


def positions(ids: Text, nodes: Text) -> Array:
    """Return each id's row among the nodes, or −1. An id that is not found is tried in its other spellings."""
    if len(ids) == len(nodes) and in_one_piece(ids).equals(nodes):
        return np.arange(len(nodes))
    rows = _look_up(ids, nodes)
    if len(unknown := np.flatnonzero(rows < 0)):
        others = in_one_piece(take_rows(ids, unknown))
        floats = _any_match(others, _WHOLE_FLOAT) or _any_match(nodes[:16], _WHOLE_FLOAT)
        if floats and not _any_match(others, _FRACTION) and _all_match(nodes, _INTEGER):
            rows[unknown] = _look_up(_as_integers(others), _as_integers(nodes))
        elif not _is_ascii(others):
            rows[unknown] = _look_up(pc.utf8_normalize(others, "NFD"), pc.utf8_normalize(nodes, "NFD"))
        elif (unpadded_rows := _look_up_unpadded(in_one_piece(ids), in_one_piece(nodes))) is not None:
            rows[unknown] = unpadded_rows[unknown]
    return rows


def _look_up_unpadded(ids: Text, nodes: Text) -> Array | None:
    """Return the rows of integer ids if only one side pads them with zeros, as 01 against 1, and else None."""
    if pc.ascii_is_decimal(ids).false_count or pc.ascii_is_decimal(nodes).false_count:
        return None
    is_padded = [_any_match(side, _ZERO_PADDED) for side in (ids, nodes)]
    if is_padded[0] == is_padded[1]:
        return None
    padded = ids if is_padded[0] else nodes
    unpadded = pc.replace_substring_regex(padded, _ZERO_PADDED, r"\1")
    if len(unpadded.unique()) < len(padded.unique()):  # 007 beside 7 is another id
        return None
    return _look_up(unpadded, nodes) if is_padded[0] else _look_up(ids, unpadded)


def spelled_like(ids: Text, nodes: Text) -> Text:
    """Return the ids with 7.0 written as 7, if all the nodes are plain integers."""
    if pc.ascii_is_decimal(ids).false_count and _all_match(nodes, _PLAIN_INTEGER) and not _any_match(ids, _FRACTION):
        return _as_integers(ids)
    return ids


def _look_up(ids: Text, nodes: Text) -> Array:
    wanted = None
    if 8 * len(ids) < len(nodes):  # a hash table of all the nodes would cost more than a pass over them
        wanted = np.flatnonzero(to_numpy(pc.is_in(nodes, in_one_piece(ids))))
    found = pc.index_in(ids, nodes if wanted is None else take_rows(nodes, wanted))
    rows = to_numpy(pc.coalesce(found, scalar(-1).cast(found.type)))
    return rows.copy() if wanted is None else np.r_[wanted, -1][rows]


def _is_ascii(ids: Text) -> bool:
    return not pc.string_is_ascii(ids).false_count


def _any_match(ids: Text, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(ids, pattern)).as_py())


def _all_match(ids: Text, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (ids[:16], ids))


def _as_integers(ids: Text) -> Text:
    """Return the ids with 7.0 or 7,0, as pandas writes it, and 1e+05, as R does, written as integers. 007 stays."""
    ids = pc.replace_substring_regex(ids, r"^(-?(?:0|[1-9]\d*))(?:\.0+|,0)$", r"\1")
    scientific = pc.match_substring_regex(ids, r"^-?\d(\.\d+)?e\+(0\d|1[0-5])$").fill_null(scalar(False))
    values = cast(ids.filter(scientific), np.float64)
    if not len(values) or (values % 1).any() or abs(values).max() >= 2**53:
        return ids
    return pc.replace_with_mask(ids, scientific, to_arrow(values.astype(np.int64)).cast(pa.string()))


def repeated(ids: Text) -> list[str]:
    """Return the first few ids that occur more than once."""
    counts = pc.value_counts(ids)
    return counts.field("values").filter(pc.greater(counts.field("counts"), scalar(1)))[:6].to_pylist()


def in_words(ids: Text) -> str:
    """Return the first few ids as a list, for a message."""
    return first_few(ids[:6].to_pylist())


def number_declared(declared: Text, source: Text, target: Text) -> tuple[Text, Array, Array, Array]:
    """Return the nodes as declared, undeclared ones after; and the row of each declaration and endpoint."""
    nodes, first, second = _number_merging_spellings([(declared, declared), (source, target)], guarded=False)
    return nodes, first[: len(declared)], first[len(declared) :], second[len(declared) :]


def number_endpoints(source: Text, target: Text, guarded: bool = True) -> tuple[Text, Array, Array]:
    """Return the nodes, ascending if every id is an integer and else by first appearance; and endpoint rows."""
    left = _plain_integers(source)
    if left is not None and (right := left if target is source else _plain_integers(target)) is not None:
        low, high = min(left.min(), right.min()), int(max(left.max(), right.max()))
        if low >= 0 and high < 8 * len(left) + 2**16:
            return _number_small_integers(left, right, high)
    nodes, first, second = _number_merging_spellings([(source, target)], guarded)
    order = _integer_order(nodes)
    if order is None:
        return nodes, first, second
    rank = inverse_permutation(order)
    return take_rows(nodes, order), rank[first], rank[second]


def _integer_order(nodes: Text) -> Array | None:
    """Return the order that sorts the ids, if all are whole numbers, however long or padded, as 7.0 and 7e+00 are."""
    if not _all_match(nodes, _INTEGER):
        return None
    values = cast(nodes, np.float64)
    if abs(values).max() < 2**53:
        return values.argsort(kind="stable") if (values == np.floor(values)).all() else None
    exact = [Decimal(node) for node in nodes.to_pylist()]
    return np.array(sorted(range(len(exact)), key=exact.__getitem__))


def _plain_integers(column: Text) -> Array | None:
    """Return the ids as 32-bit numbers if that loses nothing: each is written as it would be printed."""
    if pa.types.is_string(column.type):
        if not all(cell.isdigit() for cell in column[:16].to_pylist()) or not all(
            parallel_map(_unpadded, chunks_of(column))
        ):
            return None
    elif not pa.types.is_integer(column.type):
        return None
    try:
        return cast(column, np.int32)
    except pa.ArrowInvalid:
        return None


def _unpadded(chunk: Text) -> bool:
    """Return whether each cell starts with 1 to 9, or is a lone character. Arrow also takes 007 and 0x7."""
    offsets, data = string_parts(chunk)
    low = np.flatnonzero(data[offsets[:-1]] < ord("1"))
    return bool((offsets[low + 1] - offsets[low] == 1).all())


def _number_small_integers(source: Array, target: Array, high: int) -> tuple[Text, Array, Array]:
    used = np.zeros(high + 1, bool)
    parallel_map(lambda ends: used.put(ends, True), (source, target))
    values = np.flatnonzero(used)
    if len(values) <= high:
        source, target = parallel_map((np.cumsum(used, dtype=np.int32) - 1).__getitem__, (source, target))
    return to_arrow(values).cast(pa.string()), source, target


def _mixes_integers_and_floats(ids: Text) -> bool:
    """Return whether all ids are whole numbers, and only some are written as plain integers."""
    if not pc.ascii_is_decimal(ids).false_count or not _all_match(ids, f"{_INTEGER}|{_WHOLE_FLOAT}"):
        return False
    return _any_match(ids, _PLAIN_INTEGER) and _any_match(ids, _WHOLE_FLOAT)


def _number_merging_spellings(pairs: list[tuple[Text, Text]], guarded: bool) -> tuple[Text, Array, Array]:
    """Number the ids. Spellings are merged that differ only in blanks, in a trailing .0, or in Unicode composition."""
    raw, first, second = number_strings(pairs)
    nodes = clean(raw, guarded)
    if _mixes_integers_and_floats(nodes):
        nodes = _as_integers(nodes)
    elif not _is_ascii(nodes):
        decomposed = pc.utf8_normalize(nodes, "NFD")
        nodes = take_rows(nodes, _look_up(decomposed, decomposed))  # the first spelling stands for all
    if nodes.equals(raw):
        return nodes, first, second
    nodes, merged, _ = number_strings([(nodes, nodes)])
    return nodes, merged[first], merged[second]
