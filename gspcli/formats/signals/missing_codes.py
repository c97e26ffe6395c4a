"""Codes that stand for a missing value, such as -999 or M."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from gspcli.formats.tables.numbers import is_number
from gspcli.formats.tables.raw_table import RawTable, RowMajor
from gspcli.model.arrays import Text, text
from gspcli.model.arrow import scalar
from gspcli.model.signals import Signals


def without_numeric_codes(signals: Signals, codes: Sequence[str]) -> Signals:
    """Return the signals with a gap wherever they hold one of the codes, also as float32 has rounded it."""
    numbers = np.array([float(code.replace(",", ".")) for code in codes if is_number(code)])
    if not len(numbers):
        return signals
    with np.errstate(over="ignore"):
        numbers = np.r_[numbers, numbers.astype(np.float32)]
    if isinstance(signals.data, csr_array) and numbers.all() and not np.isin(signals.data.data, numbers).any():
        return signals
    coded = np.isin(signals.values, numbers)
    return signals.holding(np.where(coded, np.nan, signals.values))


def without_text_codes(table: RawTable, codes: Sequence[str]) -> RawTable:
    """Return the table with empty cells in place of the codes that are no numbers."""
    import pyarrow.compute as pc

    words = [code for code in codes if not is_number(code)]

    def emptied(cells: Text) -> Text:
        if cells.type != pa.string():
            return cells
        return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(cells), text(words)), scalar(None), cells)

    if not words:
        return table
    if isinstance(table.store, RowMajor):
        return replace(table, store=RowMajor(emptied(table.store.flat), table.width))
    return replace(table, store=list(map(emptied, table.store)))
