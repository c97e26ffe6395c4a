"""Numbers the strings of pairs of columns by first appearance, row by row."""

from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError
from gspcli.formats.tables import _interning
from gspcli.model.arrays import Array, Text, as_strings, chunks_of, in_one_piece, string_parts
from gspcli.model.arrow import take_rows, to_numpy
from gspcli.runtime.jit.calls import run
from gspcli.runtime.threads import parallel_map, thread_count

_COMPILE_ROWS = 400_000
_BATCH_ROWS = 2**15
_MOST_THREADS = 4  # each adds a table, and a merge


def number_strings(pairs: list[tuple[Text, Text]]) -> tuple[Text, Array, Array]:
    """Return the distinct strings, and the codes of all left columns and of all right columns."""
    sides = [[chunk for column in side for chunk in chunks_of(as_strings(column))] for side in zip(*pairs)]
    if sum(map(len, sides[0])) >= _COMPILE_ROWS:
        return _by_compiled_loop(pa.table([pa.chunked_array(side) for side in sides], ["left", "right"]))
    both = in_one_piece(pa.chunked_array([*sides[0], *sides[1]], pa.string()))
    encoded = take_rows(both, np.arange(len(both)).reshape(2, -1).T.ravel()).dictionary_encode()
    codes = to_numpy(encoded.indices)
    return encoded.dictionary, codes[::2].copy(), codes[1::2].copy()


def _by_compiled_loop(table: pa.Table) -> tuple[Text, Array, Array]:
    """Number the strings in our own hash table. Arrow's waits for each cache miss, and takes six times as long.

    Each thread numbers a range of rows by itself; the first then takes in the others' strings.
    """
    codes = np.empty((2, len(table)), np.int32)
    bounds = np.linspace(0, len(table), min(thread_count(), _MOST_THREADS) + 1).astype(int)
    ranges = [slice(start, stop) for start, stop in pairwise(bounds)]
    first, *others = parallel_map(lambda rows: _Dictionary().number(table[rows], codes[:, rows]), ranges)
    for other, rows in zip(others, ranges[1:]):
        strings = other.strings()
        half = -(-len(strings) // 2)  # as pairs, and in order; an odd one out is given twice
        places = np.minimum(np.arange(2 * half).reshape(half, 2).T, len(strings) - 1)
        merged = np.empty((2, half), np.int32)
        first.number(pa.table([take_rows(strings, side) for side in places], ["left", "right"]), merged)
        parallel_map(partial(_look_up, merged.T.ravel()), codes[:, rows])
    return first.strings(), codes[0], codes[1]


def _look_up(table: Array, codes: Array) -> None:
    codes[:] = table[codes]


class _Dictionary:
    """The arrays of `_interning`, which grow as needed."""

    def __init__(self) -> None:
        self._slots, self._count = np.zeros(1, np.uint64), np.zeros(1, int)
        self._ends, self._known = np.zeros(1, np.int32), np.empty(0, np.uint8)

    def number(self, table: pa.Table, codes: Array) -> "_Dictionary":
        """Write the codes of the table's two columns."""
        done = 0
        self._make_room(min(len(table) // 4, 2**22), 0)  # a guess, which spares most rehashing
        for batch in filter(len, table.to_batches(_BATCH_ROWS)):
            sides = [string_parts(column) for column in batch.columns]
            self._make_room(2 * len(batch), sum(int(offsets[-1] - offsets[0]) for offsets, _ in sides))
            arrays: list[Array] = []
            for side, own in zip(sides, codes[:, done : done + len(batch)]):
                hashes = np.empty(len(batch), np.uint32)
                run(_interning.hash_strings, *side, hashes)
                arrays += [*side, hashes, own]
            run(_interning.number_pairs, self._slots, self._ends, self._known, self._count, *arrays)
            done += len(batch)
        return self

    def strings(self) -> Text:
        """Return the distinct strings."""
        return pa.StringArray.from_buffers(int(self._count[0]), pa.py_buffer(self._ends), pa.py_buffer(self._known))

    def _make_room(self, more_strings: int, more_bytes: int) -> None:
        count = int(self._count[0])
        strings, size = count + more_strings, int(self._ends[count]) + more_bytes
        if size >= 2**31:
            raise InputError("the distinct node ids are past the limit of 2 GiB in all.")
        if len(self._slots) < 2 * strings:
            old, self._slots = self._slots, np.zeros(max(4 * len(self._slots), 2 << strings.bit_length()), np.uint64)
            run(_interning.rehash, old, self._slots)
        self._ends, self._known = _grown(self._ends, strings + 1), _grown(self._known, size)


def _grown(array: Array, size: int) -> Array:
    if size <= len(array):
        return array
    larger = np.empty(4 * size, array.dtype)
    larger[: len(array)] = array
    return larger
