"""The array types that every module shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from gspcli.errors import InputError
from gspcli.model.arrow import text as text
from gspcli.model.arrow import to_arrow
from gspcli.runtime import memory

Array: TypeAlias = NDArray[Any]
Text: TypeAlias = pa.Array
"""A column of strings. Arrow holds a million ids in one buffer, where Python needs a million objects."""
Column: TypeAlias = Any
"""An Array or a Text."""
MAX_TEXT_BYTES = 2**31 - 1


@dataclass(frozen=True)
class Panels:
    """A matrix that is computed a few columns at a time, so that a writer need never hold it whole."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    blocks: Callable[[], Iterator[tuple[int, Array]]]
    """Yields each block of columns after the index of its first column."""


def whole(matrix: Array | Panels) -> Array:
    """Return the matrix as one array."""
    if not isinstance(matrix, Panels):
        return matrix
    size = matrix.shape[0] * matrix.shape[1] * matrix.dtype.itemsize
    memory.require(size, "the result", "Take fewer signals, or write a bank to an npy or h5 file.")
    result = np.empty((0, 0), matrix.dtype)
    for start, block in matrix.blocks():
        if block.shape == matrix.shape:
            result = block.astype(matrix.dtype, copy=False)
            continue
        if not result.size:
            result = np.empty(matrix.shape, matrix.dtype)
        result[:, start : start + block.shape[1]] = block
    return result


def as_strings(column: Text) -> Text:
    """Return a column of any type as strings."""
    return column if column.type == pa.string() else column.cast(pa.string())


def string_parts(column: Text) -> tuple[Array, Array]:
    """Return the offsets of a column's strings, and the bytes that they point into."""
    _, offsets, data = column.buffers()
    ends = np.frombuffer(offsets or bytes(4), np.int32)[column.offset : column.offset + len(column) + 1]
    return ends, np.frombuffer(data or b"", np.uint8)


def chunks_of(column: Text) -> list[Text]:
    """Return the pieces of a column that may be in several."""
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def in_one_piece(column: Text) -> Text:
    """Return a column that may be in several pieces as one."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.type == pa.string() and column.nbytes > MAX_TEXT_BYTES:
        raise InputError("a column of ids or labels is past the limit of 2 GiB of text. Use shorter ones.")
    return column.combine_chunks()


def numbered(count: int, start: int = 0) -> Text:
    """Return the ids start, start + 1, …"""
    if count < 2**15:  # Arrow's cast is quicker, but loads all its compute functions first
        return text(map(str, range(start, start + count)))
    return to_arrow(np.arange(start, start + count)).cast(pa.string())


def slices(length: int, step: int) -> list[slice]:
    """Split 0…length into consecutive slices of `step` items; the last may be shorter."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def index_type(size: int) -> type[np.signedinteger[Any]]:
    """Return the narrowest type that SciPy takes for indices up to this size."""
    return np.int32 if size < 2**31 else np.int64


def is_complex(*arrays: Any) -> bool:
    """Return whether any of these dense or sparse arrays holds complex numbers."""
    return any(array.dtype.kind == "c" for array in arrays)


def number_type(precision: DTypeLike, *arrays: Any) -> np.dtype[Any]:
    """Return the type of this precision that is complex if any of the arrays is."""
    return np.result_type(precision, np.complex64) if is_complex(*arrays) else np.dtype(precision)


def as_real(values: Array) -> Array:
    """Return a view in which each complex column is two real ones. Rows must be contiguous."""
    return values.view(values.real.dtype)


def gaussian_noise(random: np.random.Generator, shape: tuple[int, int], like: Any, precision: Any = float) -> Array:
    """Return normal numbers in double precision, complex if `like` is. They are drawn in the given precision."""
    parts = 1 + is_complex(like)
    noise = random.standard_normal((shape[0], parts * shape[1]), precision).astype(float, copy=False)
    return noise.view(number_type(float, like))


def column_dots(left: Array, right: Array) -> Array:
    """Return the inner product of each pair of columns; for complex ones, its real part."""
    dots = np.einsum("ij,ij->j", left.real, right.real)
    return dots + np.einsum("ij,ij->j", left.imag, right.imag) if is_complex(left) and is_complex(right) else dots


def down_columns(function: np.ufunc, values: Array) -> Array:
    """Combine each column into one value. NumPy is slow on narrow rows, so many are first taken as one long row."""
    n, width = values.shape
    if n < 4096 or not 1 < width < 64 or not values.flags.c_contiguous:
        return function.reduce(values)
    whole_rows = n - n % 256
    folded = function.reduce(values[:whole_rows].reshape(-1, 256 * width)).reshape(256, width)
    return function.reduce(np.vstack([folded, values[whole_rows:]]))


def inner_products(left: Any, right: Array) -> Array:
    """Return leftᴴ·right, without a conjugated copy of the left matrix, which may be sparse."""
    if not is_complex(left):
        return left.T @ right
    if all(
        isinstance(each, np.ndarray) and is_complex(each) and each.strides[1] == each.itemsize for each in (left, right)
    ):
        parts = as_real(left).T @ as_real(right)
        return parts[::2, ::2] + parts[1::2, 1::2] + 1j * (parts[::2, 1::2] - parts[1::2, ::2])
    return (left.T @ right.conj()).conj()


def project_out(vectors: Array, block: Array) -> None:
    """Remove from each column of the block its part along the orthonormal vectors."""
    if not vectors.shape[1]:
        return
    overlap = inner_products(vectors, block)
    for rows in slices(len(block), 4096):
        block[rows] -= np.dot(vectors[rows], overlap)


def inverse_permutation(order: Array) -> Array:
    """Return the place of each of 0…n−1 in the order."""
    places = np.empty(len(order), index_type(len(order)))
    places[order] = np.arange(len(order))
    return places


def run_starts(keys: Array) -> Array:
    """Return where each run of equal keys begins."""
    fresh = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    return np.flatnonzero(fresh)
