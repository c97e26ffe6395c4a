"""The attribute dictionaries that NetworkX writes after each edge, such as `{'weight': 2.0}`."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import InputError, clip
from gspcli.formats.graphs.parsed_graph import EdgeColumn
from gspcli.model.arrays import Text, chunks_of, string_parts
from gspcli.model.arrow import scalar, take_rows, to_numpy
from gspcli.runtime.threads import parallel_map

_MAX_KEY_COUNT = 200
_SAMPLE_ROWS = 100
_KEY = r"""[{,]\s{0,9}['"]([^'"]{1,999})['"]\s{0,9}:"""


def read_dictionary_columns(dictionaries: Text, locate: Callable[[int], str]) -> list[EdgeColumn]:
    """Return a column for each key that any of the `dictionaries` has. `locate` names a row in a message."""
    is_dictionary = pc.and_(pc.starts_with(dictionaries, "{"), pc.ends_with(dictionaries, "}"))
    row = pc.index(is_dictionary, scalar(False)).as_py()
    if row >= 0:
        raise InputError(f"{locate(row)}: {clip(dictionaries[row].as_py())!r} is not a {{…}} like those above it.")
    columns: dict[str, Text] = {}
    sample = dictionaries[:_SAMPLE_ROWS]
    colon_count = sum(map(_count_colons, chunks_of(dictionaries)))
    while True:
        keys = dict.fromkeys(key for cell in sample.to_pylist() for key in re.findall(_KEY, cell or ""))
        new_keys = [key for key in keys if key not in columns]
        if len(columns) + len(new_keys) > _MAX_KEY_COUNT:
            raise InputError(f"{locate(0)}: the edges have more than the limit of {_MAX_KEY_COUNT} attributes.")
        if columns and not new_keys:
            break
        columns |= {key: _extract_values(dictionaries, key) for key in new_keys or ["weight"]}
        if colon_count == sum(len(values) - values.null_count for values in columns.values()):
            break
        sample = _find_rows_with_other_keys(dictionaries, columns)[:_SAMPLE_ROWS]
    return [EdgeColumn.of(key, values, locate) for key, values in columns.items() if values.null_count < len(values)]


def _count_colons(chunk: Text) -> int:
    offsets, data = string_parts(chunk)
    return int(np.count_nonzero(data[offsets[0] : offsets[-1]] == ord(":")))


def _extract_values(dictionaries: Text, key: str) -> Text:
    pattern = rf"""[{{,]\s*['"]{re.escape(key)}['"]\s*:\s*(?:np\.\w+\()?['"]?(?P<value>[^,}}'")]*)"""
    matches = parallel_map(partial(pc.extract_regex, pattern=pattern), chunks_of(dictionaries))
    return pc.struct_field(pa.chunked_array(matches), 0)


def _find_rows_with_other_keys(dictionaries: Text, columns: dict[str, Text]) -> Text:
    """Return, without their keys in `columns`, the dictionaries that also have another key."""
    key_counts = to_numpy(pc.count_substring_regex(dictionaries, r"""['"]\s*:"""))
    extracted_counts = sum(to_numpy(values.is_valid()).astype(np.int16) for values in columns.values())
    rows = take_rows(dictionaries, np.flatnonzero(key_counts > extracted_counts))
    rows = pc.replace_substring_regex(rows, f"""['"](?:{"|".join(map(re.escape, columns))})['"]\\s*:""", "")
    return rows.filter(pc.match_substring_regex(rows, r"""[{,]\s*['"][^'"]+['"]\s*:"""))
