"""Encodes a column of labels, and determines what kind of labels they are."""

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError, first_few, option
from gspcli.model.arrays import Array, Column, in_one_piece
from gspcli.model.arrow import to_arrow, to_numpy

TASKS = ("classify", "regress")
_MAX_INFERRED_CLASSES = 100


def encode_labels(column: Column) -> tuple[Array, Array]:
    """Return the sorted distinct values of `column`, and each row's index among them, which is −1 if it is missing."""
    encoded = (to_arrow(column) if isinstance(column, np.ndarray) else in_one_piece(column)).dictionary_encode()
    values = np.array(encoded.dictionary.to_pylist(), object if pa.types.is_string(encoded.dictionary.type) else None)
    present = np.flatnonzero(values != "" if values.dtype == object else values == values)
    distinct, ranks = np.unique(values[present], return_inverse=True)
    indices = np.full(len(values) + 1, -1)
    indices[present] = ranks
    if distinct.dtype.kind == "f" and (abs(distinct) < 2**53).all() and (distinct == distinct.round()).all():
        distinct = distinct.astype(np.int64)
    return distinct, indices[np.nan_to_num(to_numpy(encoded.indices), nan=-1).astype(int)]


def is_classification(distinct: Array, name: str, task: str | None) -> bool:
    """Return whether the labels are classes, and raise `InputError` if that is ambiguous.

    Parameters
    ----------
    distinct
        The sorted distinct labels, from `encode_labels`.
    name
        The labels' name, for messages.
    task
        One of `TASKS`, or None to infer it from `distinct`.
    """
    kind = distinct.dtype.kind
    if kind == "f" and not np.isfinite(distinct).all():
        raise InputError(f"{name!r} holds an infinite value. Leave such a cell empty.")
    if kind == "O" and task == "regress":
        raise InputError(f"{name!r} holds text ({first_few(list(distinct))}), and only numbers can be regressed.")
    if task:
        return task == "classify"
    if kind in "iu" and len(distinct) > _MAX_INFERRED_CLASSES:
        raise InputError(
            f"{name!r} holds {len(distinct):,} distinct whole numbers, which may be classes or amounts. "
            f"Say which with {option('task', 'classify')} or {option('task', 'regress')}."
        )
    if kind == "i" and len(distinct) > 2 and distinct[0] < 0 <= distinct[1]:
        code = distinct[0]
        raise InputError(
            f"{name!r} holds {code} beside {first_few(list(distinct[1:]))}, so {code} may mark missing labels. If it "
            f"does, give {option('missing', code)}; if it is a class, give {option('task', 'classify')}."
        )
    return kind != "f"


def is_constant_per_group(labels: Column, groups: Column) -> bool:
    """Return whether `labels` has a single value in each of `groups`, of which at least one has several members."""
    _, label_codes = encode_labels(labels)
    _, group_codes = encode_labels(groups)
    if group_codes.min() < 0 or not 0 < group_codes.max() < len(group_codes) - 1:
        return False
    group_labels = np.empty(group_codes.max() + 1, int)
    group_labels[group_codes] = label_codes
    return bool((group_labels[group_codes] == label_codes).all())
