"""What a command hands to the writers and the displays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gspcli.model.arrays import Array, Column, Panels, as_real, is_complex, whole
from gspcli.model.bundle import Bundle
from gspcli.model.signals import Signals


@dataclass(frozen=True)
class Table:
    """Headed columns, followed by a block of numbers with a name for each of its columns."""

    columns: dict[str, Column]
    names: Sequence[str] = ()
    block: Array | None = None

    def __len__(self) -> int:
        return len(self.block) if self.block is not None else len(next(iter(self.columns.values())))

    @property
    def headings(self) -> list[str]:
        """All headings, made distinct: a signal may be called `node`."""
        headings = dict.fromkeys(self.columns)
        for name in self.names:
            while name in headings:
                name += "_"
            headings[name] = None
        return list(headings)

    @property
    def cells(self) -> list[Column]:
        """All columns, in the order of the headings."""
        return [*self.columns.values(), *(() if self.block is None else self.block.T)]

    def rows(self, start: int, stop: int) -> "Table":
        """Return a range of rows."""
        block = None if self.block is None else self.block[start:stop]
        return Table({name: column[start:stop] for name, column in self.columns.items()}, self.names, block)

    def in_real_parts(self) -> "Table":
        """Return the table with NAME_re and NAME_im in place of each complex column."""
        columns: dict[str, Column] = {}
        for name, column in self.columns.items():
            split = isinstance(column, np.ndarray) and is_complex(column)
            columns |= {f"{name}_re": column.real, f"{name}_im": column.imag} if split else {name: column}
        if self.block is None or not is_complex(self.block):
            return Table(columns, self.names, self.block)
        names = [f"{name}_{part}" for name in self.names for part in ("re", "im")]
        return Table(columns, names, as_real(np.ascontiguousarray(self.block)))

    def numbers(self) -> Array:
        """Return the numeric columns as one array."""
        return np.column_stack([column for column in self.cells if isinstance(column, np.ndarray)])


@dataclass(frozen=True)
class Result:
    """The bundle to pass on, and the main result in the forms that a writer may ask for."""

    bundle: Bundle
    view: str
    """What the main result is, which decides its terminal view and its plot."""
    table: Callable[[], Table]
    array: Callable[[], Array | Panels | csr_array]
    facts: dict[str, Any] = field(default_factory=dict)
    """Method and achieved error, for the history."""
    report: bool = False
    """The bundle has no place of its own for the main result."""
    before: Signals | None = None
    """A filter's input."""
    response: Callable[[], Table] | None = None
    """A filter's gains against frequency."""
    curves: Table | None = None
    """The losses and the score in each epoch of training."""
    quantity: str = "{}"
    """What a plot calls a signal, with {} for its name."""

    def matrix(self) -> csr_array:
        """Return the main result as a sparse matrix."""
        array = self.array()
        if isinstance(array, csr_array):
            return array
        dense = whole(array)
        return csr_array(dense.reshape(len(dense), math.prod(dense.shape[1:])))
