"""Assigns each example to the training, validation or test set."""

import re
from collections.abc import Mapping

import numpy as np

from gspcli.core.networks.labels import encode_labels
from gspcli.errors import InputError, UsageError, first_few, option
from gspcli.model.arrays import Array, Column
from gspcli.runtime.progress import note

TRAIN, VALIDATION, TEST, UNUSED = range(4)
DEFAULT_FRACTIONS = "0.6,0.2,0.2"
_PARTS_BY_NAME = {"train": TRAIN, "val": VALIDATION, "valid": VALIDATION, "validation": VALIDATION, "test": TEST}
_BOOLEANS = {"1": True, "true": True, "0": False, "false": False, "none": False, "": False}
_DEFAULT_COLUMNS = ("split", "train_mask")
_NUMBERED_SPLIT = re.compile(r"split_\d+|.*train_mask.*", re.IGNORECASE)

Fractions = tuple[float, float, float]
"""The fractions of the examples to draw for training, validation and test."""


def parse_fractions(split: str) -> Fractions | None:
    """Parse a split such as 0.6,0.2,0.2. Return None if `split` is not a list of numbers."""
    try:
        fractions = [float(part) for part in split.split(",")]
    except ValueError:
        return None
    is_valid = fractions[0] > 0 and all(fraction >= 0 for fraction in fractions) and sum(fractions) <= 1 + 1e-9
    if len(fractions) != 3 or not is_valid:
        raise UsageError(
            f"{option('split', split)} must be three fractions, for training, validation and test, as in "
            f"{DEFAULT_FRACTIONS}. The first must be above 0, and their sum at most 1."
        )
    return fractions[0], fractions[1], fractions[2]


def choose_default_split(columns: Mapping[str, Column], label: str) -> str:
    """Return the name of the column that declares a split, or `DEFAULT_FRACTIONS` if there is none."""
    names = {name.lower(): name for name in columns if name.lower() != label.lower()}
    for candidate in _DEFAULT_COLUMNS:
        if candidate in names:
            return names[candidate]
    if others := [name for name in columns if _NUMBERED_SPLIT.fullmatch(name)]:
        note(f"the split is drawn at random. To use the attribute {others[0]!r}, give {option('split', others[0])}.")
    return DEFAULT_FRACTIONS


def decode_split(name: str, columns: Mapping[str, Column]) -> Array:
    """Return each example's part, as `TRAIN`, `VALIDATION`, `TEST` or `UNUSED`.

    Parameters
    ----------
    name
        The column that holds train, val and test; or a mask such as train_mask, as PyTorch Geometric and DGL store
        them, which is then combined with val_mask and test_mask.
    columns
        All columns, by name.
    """
    if "train" in name.lower() and _to_mask(columns[name]) is not None:
        return _decode_masks(name, columns)
    values, codes = encode_labels(columns[name])
    parts = [_PARTS_BY_NAME.get(str(value).strip().lower(), UNUSED) for value in values]
    if TRAIN not in parts:
        content = f"only {first_few(list(values))}" if len(values) else "nothing"
        raise InputError(
            f"there is nothing to train on: the split {name!r} should hold train, val and test, but holds {content}. "
            f"Correct it, or draw a split with {option('split', DEFAULT_FRACTIONS)}."
        )
    if unused := [value for value, part in zip(values, parts) if part == UNUSED]:
        note(f"where {name!r} is {first_few(unused)}, the label is not used: the sets are train, val and test.")
    return np.array([*parts, UNUSED])[codes]


def draw_split(strata: Array, fractions: Fractions, seed: int) -> Array:
    """Return a random stratified split, with at least one member of each stratum in training. Stratum −1 is unused."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.flatnonzero(strata >= 0))
    order = order[strata[order].argsort(kind="stable")]
    sizes = np.bincount(strata[order])
    end_offsets = np.maximum(np.floor(sizes[:, None] * np.cumsum(fractions) + 0.5), 1)
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    parts = np.full(len(strata), UNUSED)
    parts[order] = (ranks[:, None] >= end_offsets[strata[order]]).sum(axis=1)
    return parts


def _decode_masks(train_name: str, columns: Mapping[str, Column]) -> Array:
    parts = np.full(len(columns[train_name]), UNUSED)
    names = {name.lower(): name for name in columns}
    for token, part in _PARTS_BY_NAME.items():
        name = train_name if part == TRAIN else names.get(re.sub("train(ing)?", token, train_name.lower(), count=1))
        if name is None or (mask := _to_mask(columns[name])) is None:
            continue
        if (parts[mask] != UNUSED).any():
            raise InputError(f"the masks overlap: {name!r} marks what is already in another set. Put each in one.")
        parts[mask] = part
    return parts


def _to_mask(column: Column) -> Array | None:
    """Convert a column of 0 and 1, or of true and false, to Booleans. Return None for any other column."""
    if isinstance(column, np.ndarray):
        values = np.nan_to_num(column)
        return values == 1 if np.isin(values, (0, 1)).all() else None
    flags = [_BOOLEANS.get(str(cell).strip().lower()) for cell in column.to_pylist()]
    return None if None in flags else np.array(flags)
