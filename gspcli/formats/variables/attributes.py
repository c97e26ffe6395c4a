"""Makes node attributes of the variables that have a value, or a few, for each node."""

import math
import re
from collections import Counter

import numpy as np

from gspcli.formats.variables.variable import Variable
from gspcli.model.arrays import Array, Column, text
from gspcli.model.arrow import take_rows
from gspcli.model.graph import Graph

_MOST_COLUMNS = 20
"""A wider table is features, which are read as signals, and only when they are asked for."""
_MASK = re.compile(r"(train|val|test)(?:id|idation|ing)?_masks?(_\d+)?")


def node_attributes(variables: list[Variable], n: int) -> dict[str, Column]:
    """Return an attribute for each vector of length n, and for each column of a narrow table of n rows."""
    uses = Counter(each.short_name for each in variables)
    attributes: dict[str, Column] = {}
    for each in variables:
        attributes |= columns_of(each, each.short_name if uses[each.short_name] == 1 else each.name, n)
    return attributes | {name: column for name, column in _splits(attributes).items() if name not in attributes}


def columns_of(variable: Variable, name: str, length: int) -> dict[str, Column]:
    """Return a vector as NAME, and a table's columns as NAME_0, NAME_1…; but `xy` and `xyz` as their letters."""
    shape = variable.shape
    if variable.kind == "unreadable" or length not in shape or len(shape) > 2:
        return {}
    if variable.kind == "text":
        return {name: variable.load()} if len(shape) == 1 else {}
    width = math.prod(shape) // length
    if width > _MOST_COLUMNS or width == length > 1:
        return {}
    values = variable.load().toarray() if variable.kind == "sparse" else variable.load()
    rows = (values.T if shape[0] == length else values).reshape(width, length)
    return {key: as_attribute(row) for key, row in zip(_build_column_names(name, width), rows)}


def get_attribute_names(variable: Variable, width: int, graph: Graph) -> list[str]:
    """Return the names that the `width` columns of `variable` have, or would have, as node attributes of `graph`."""
    qualified_names = _build_column_names(variable.name, width)  # used if two variables have the same short name
    is_qualified = qualified_names[0] in graph.attributes
    return qualified_names if is_qualified else _build_column_names(variable.short_name, width)


def _build_column_names(name: str, width: int) -> list[str]:
    if width == 1:
        return [name]
    if name.lower() in ("xy", "xyz") and len(name) == width:
        return list(name.lower())
    return [f"{name}_{index}" for index in range(width)]


def as_attribute(values: Column) -> Column:
    """Return text as it is, and numbers as a copy in one of the two types that attributes have."""
    if not isinstance(values, np.ndarray):
        return values
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64)


def _splits(attributes: dict[str, Column]) -> dict[str, Column]:
    """Return each set of training, validation and test masks as one attribute, which training can take."""
    parts, codes = ["", "train", "val", "test"], dict[str, Array]()
    for name, mask in attributes.items():
        if (match := _MASK.fullmatch(name)) and isinstance(mask, np.ndarray):
            codes.setdefault(f"split{match[2] or ''}", np.zeros(len(mask), np.int8))[mask != 0] = parts.index(match[1])
    return {name: take_rows(text(parts), code) for name, code in codes.items()}
