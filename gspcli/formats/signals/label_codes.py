"""Codes that stand for a missing label, such as -1 or unknown."""

from collections.abc import Sequence

import numpy as np

from gspcli.formats.graphs.parsed_graph import node_attribute
from gspcli.formats.signals.missing_codes import without_numeric_codes
from gspcli.model.arrays import Column, text
from gspcli.model.signals import Signals


def mask_missing_labels(labels: Column, codes: Sequence[str]) -> Column:
    """Return `labels` with each of `codes` replaced by NaN or null.

    A column that was text only because of such a code is converted to numbers.
    """
    if codes and not isinstance(labels, np.ndarray):
        cells = labels.to_pylist()
        masked = [None if cell is not None and cell.strip() in codes else cell for cell in cells]
        if masked != cells:
            labels = node_attribute(text(masked))
    if codes and isinstance(labels, np.ndarray) and labels.dtype.kind in "iuf":
        signals = Signals.from_columns(labels[:, None], ("label",))
        labels = without_numeric_codes(signals, codes).values[:, 0]
    return labels
