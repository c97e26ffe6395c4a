"""HDF5 elements with AnnData's encoding tags. Data and structure carry checksums; links are never followed."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import h5py
import numpy as np
import pyarrow as pa
from h5py import h5a, h5d, h5p, h5s, h5t
from scipy.sparse import csr_array

from gspcli.formats.files.image import Image
from gspcli.model.arrays import Array, Column, Panels, Text, in_one_piece, index_type, string_parts, text
from gspcli.model.arrow import scalar, to_arrow
from gspcli.runtime import memory

_CHUNK_BYTES = 2**19
_COMPACT_BYTES = 60_000
_MAX_EXPANSION = 1000
_MAX_DEPTH = 4
_TEXT = h5py.string_dtype()
_TEXT_TYPE, _SCALAR = h5t.py_create(_TEXT, logical=True), h5s.create(h5s.SCALAR)


class Damaged(Exception):
    """A part of a bundle is missing or wrong."""


class _DeferredWriteErrors:
    """Holds back a write error until HDF5 has closed the file, which it cannot do once a write has failed."""

    def __init__(self, file: IO[bytes] | Image) -> None:
        self.file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any) -> Any:
            try:
                return 0 if self.error else getattr(self.file, name)(*arguments)
            except OSError as error:
                self.error = error
                return 0

        return call


class _CheckedHeaps:
    """Checks each heap of strings as HDF5 reads it. They have no checksum, and damage can make HDF5 loop for ever."""

    def __init__(self, file: IO[bytes] | Image) -> None:
        self.file, self.read, self.seek, self.tell = file, file.read, file.seek, file.tell

    def readinto(self, buffer: Any) -> int:
        count = self.file.readinto(buffer)  # type: ignore[union-attr]
        head = bytes(memoryview(buffer)[:16])
        if head.startswith(b"GCOL\1"):
            start, end = self.tell() - count, self.seek(0, 2)
            self.seek(start)
            heap = self.read(min(int.from_bytes(head[8:], "little"), end - start))
            self.seek(start + count)
            _check_heap(np.frombuffer(heap, "<u8", len(heap) // 8).tolist())
        return count


def _check_heap(words: list[int]) -> None:
    """Walk a global heap. Each object is a word with its index, a word with its size, and its bytes."""
    place, end = 2, len(words)
    while place + 1 < end and words[place] & 0xFFFF:
        place += 2 + (words[place + 1] + 7) // 8
    if place > end or (place + 1 < end and words[place + 1] != 8 * (end - place)):  # object 0 is the free rest
        raise Damaged("a heap of strings is wrongly divided")


def open_file(file: IO[bytes] | Image) -> h5py.File:
    """Open an HDF5 file for reading."""
    return h5py.File(_CheckedHeaps(file), "r")


@contextmanager
def new_file(file: IO[bytes]) -> Iterator[h5py.Group]:
    """Yield the root of a new HDF5 file. HDF5 cannot stream, so a pipe gets a whole image from memory."""
    image = None if file.seekable() else Image()
    target = _DeferredWriteErrors(image or file)
    with h5py.File(target, "w", libver=("v110", "v110"), rdcc_nbytes=2 * _CHUNK_BYTES) as root:
        yield root
    if target.error:
        raise target.error
    if image:
        image.write_to(file)


def write(group: h5py.Group, name: str, value: Any) -> Any:
    """Write a dictionary, a sparse matrix, an array or a column of text; return the new element."""
    if isinstance(value, dict):
        return _tagged(_group(group, name, value), "dict", "0.1.0")
    if isinstance(value, csr_array):
        element = _group(group, name, {"data": value.data, "indices": value.indices, "indptr": value.indptr})
        set_attributes(element, shape=value.shape)
        return _tagged(element, "csr_matrix", "0.1.0")
    if isinstance(value, Panels):
        element = _dataset(group, name, value.shape, value.dtype, min(value.shape[1], 16))
        for start, block in value.blocks():
            element[:, start : start + block.shape[1]] = block
        return _tagged(element, "array", "0.2.0")
    array = value if isinstance(value, np.ndarray) else _padded(value)
    element = _dataset(group, name, array.shape, array.dtype)
    if array.dtype.hasobject:
        element[...] = array
    elif array.size:
        element.id.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(array))
    return _tagged(element, "array" if array is value else "string-array", "0.2.0")


def _group(parent: h5py.Group, name: str, parts: dict[str, Any]) -> h5py.Group:
    group = parent.create_group(name, track_order=True)
    for key, part in parts.items():
        if part is not None:
            write(group, key, part)
    return group


def _dataset(
    group: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any, width: int | None = None
) -> h5py.Dataset:
    """Make a dataset by h5py's low-level calls: in a batch, the high-level ones would cost more than the work."""
    row, layout = (width,) if width else shape[1:], h5p.create(h5p.DATASET_CREATE)
    size = shape[0] * math.prod(row) * dtype.itemsize
    layout.set_obj_track_times(False)
    if size <= _COMPACT_BYTES and not width:
        layout.set_layout(h5d.COMPACT if size and not dtype.hasobject else h5d.CONTIGUOUS)  # compact: in the header
    elif not dtype.hasobject:
        layout.set_chunk((-(-shape[0] // -(-size // _CHUNK_BYTES)), *row))
        layout.set_fletcher32()
        layout.set_fill_time(h5d.FILL_TIME_NEVER)
    kind = h5t.py_create(dtype, logical=True)
    return h5py.Dataset(h5d.create(group.id, name.encode(), kind, h5s.create_simple(shape), dcpl=layout))


def _tagged(element: Any, kind: str, version: str) -> Any:
    for name, value in ((b"encoding-type", kind), (b"encoding-version", version)):
        h5a.create(element.id, name, _TEXT_TYPE, _SCALAR).write(np.array(value, _TEXT))
    return element


def _padded(column: Text) -> Array:
    """Return text at a fixed width, which HDF5 moves as one block; unless a long outlier would waste room."""
    column = in_one_piece(column.fill_null(scalar("")) if column.null_count else column)
    offsets, data = string_parts(column)
    lengths = np.diff(offsets)
    width = int(lengths.max(initial=1))
    if width * len(column) > 2**20 + 4 * int(lengths.sum()) + 32 * len(column):
        return np.array(column.to_pylist(), h5py.string_dtype())
    cells = np.zeros((len(column), width), np.uint8)
    cells[np.arange(width) < lengths[:, None]] = data[offsets[0] : offsets[-1]]
    return cells.view(h5py.string_dtype(length=width))[:, 0]


def set_attributes(element: Any, **values: Any) -> None:
    """Set those that are not None. Text of fixed length lies in the checksummed header, not in a heap."""
    for name, value in values.items():
        if isinstance(value, str):
            value = np.array(value.encode(), h5py.string_dtype(length=max(1, len(value.encode()))))
        if value is not None:
            array = np.asarray(value)
            space = h5s.create_simple(array.shape)
            h5a.create(element.id, name.encode(), h5t.py_create(array.dtype, logical=True), space).write(array)


def get_attributes(element: Any, *names: str) -> dict[str, Any]:
    """Return those of the attributes that are there, as Python values."""
    values = {name: np.asarray(read_attribute(element, name)).item() for name in names if name in element.attrs}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def member(group: h5py.Group, name: str) -> Any:
    """Return an element that lies wholly in this file."""
    link = group.get(name, getlink=True)
    if not isinstance(link, h5py.HardLink):
        raise Damaged(f"{name} is missing" if link is None else f"{name} is a link, and links are never followed")
    element = group[name]
    if isinstance(element, h5py.Dataset):
        _check_storage(element)
    return element


def read_dataset(dataset: h5py.Dataset, selection: Any = ...) -> Array:
    """Return a dataset's values, or some of them. Every reader of HDF5 files gets them here."""
    _check_storage(dataset)
    _check_type(dataset.dtype)
    return dataset[selection]


def read_attribute(element: Any, key: str, default: Any = None) -> Any:
    """Return an attribute's value. Every reader of HDF5 files gets it here."""
    if key not in element.attrs:
        return default
    _check_type(element.attrs.get_id(key).dtype)
    return element.attrs[key]


def _check_storage(dataset: h5py.Dataset) -> None:
    if dataset.is_virtual or dataset.external:
        raise Damaged(f"{dataset.name} is a link to data in other files, and links are never followed")


def _check_type(dtype: np.dtype[Any]) -> None:
    """Refuse sequences of varying length. A damaged type of strings looks like one, and reading it crashes HDF5."""
    if h5py.check_vlen_dtype(dtype.base) not in (None, str, bytes):
        raise Damaged("a value is of an unknown type")
    for key in dtype.base.names or ():
        _check_type(dtype.base[key])


def sound_dataset(group: h5py.Group, name: str, dimensions: int) -> h5py.Dataset:
    """Return a dataset whose shape its stored bytes can bear out."""
    dataset = member(group, name)
    if dataset.ndim != dimensions or dataset.nbytes > 2**20 + _MAX_EXPANSION * min(
        dataset.id.get_storage_size(), dataset.file.id.get_filesize()
    ):
        raise Damaged(f"{dataset.name} claims the shape {dataset.shape}")
    return dataset


def _values(group: h5py.Group, name: str, dimensions: int) -> Array:
    dataset = sound_dataset(group, name, dimensions)
    memory.require(dataset.nbytes, f"the bundle's {dataset.name}", "Use a machine with more.")
    return read_dataset(dataset)


def read_numbers(group: h5py.Group, name: str, dimensions: int) -> Array:
    """Return a dataset of numbers, in double precision."""
    values = _values(group, name, dimensions)
    return values.astype(complex if values.dtype.kind == "c" else float, casting="same_kind", copy=False)


def read_text(group: h5py.Group, name: str) -> Text:
    """Return a dataset of strings."""
    column = read_column(group, name)
    return to_arrow(column).cast(pa.string()) if isinstance(column, np.ndarray) else column


def read_column(group: h5py.Group, name: str) -> Column:
    """Return a dataset of numbers or of strings."""
    values = _values(group, name, 1)
    if values.dtype.kind in "biufc":
        return values
    if values.dtype.kind != "S":
        return text([value.decode() for value in values])
    lengths = np.strings.str_len(values)
    cells = values.view(np.uint8).reshape(len(values), values.itemsize)
    buffers = (np.r_[0, np.cumsum(lengths)].astype(np.int32), cells[np.arange(values.itemsize) < lengths[:, None]])
    column = pa.StringArray.from_buffers(len(values), *map(pa.py_buffer, buffers))
    column.validate(full=True)
    return column


def write_tree(group: h5py.Group, name: str, tree: dict[str, Any]) -> None:
    """Write nested dictionaries of arrays and columns of text. Other values go in the JSON attribute `settings`."""
    arrays = {key: value for key, value in tree.items() if isinstance(value, np.ndarray | pa.Array | pa.ChunkedArray)}
    element = write(group, name, arrays)
    branches = {key: value for key, value in tree.items() if isinstance(value, dict)}
    set_attributes(
        element, settings=json.dumps({k: v for k, v in tree.items() if k not in arrays and k not in branches})
    )
    for key, branch in branches.items():
        write_tree(element, key, branch)


def read_tree(group: h5py.Group, depth: int = 0) -> dict[str, Any]:
    """Return what `write_tree` wrote."""
    if depth > _MAX_DEPTH:
        raise Damaged(f"{group.name} nests past {_MAX_DEPTH} levels")
    tree = dict(json.loads(get_attributes(group, "settings").get("settings", "{}")))
    for name in group:
        if isinstance(element := member(group, name), h5py.Group):
            tree[name] = read_tree(element, depth + 1)
        else:
            tree[name] = read_column(group, name) if element.ndim == 1 else _values(group, name, element.ndim)
    return tree


def read_csr(group: h5py.Group, name: str, n: int, width: int) -> csr_array:
    """Return an n × width matrix with sorted, distinct indices that all lie within it."""
    parts = member(group, name)
    data, indices, indptr = (read_numbers(parts, "data", 1), _values(parts, "indices", 1), _values(parts, "indptr", 1))
    sound = (
        {indices.dtype.kind, indptr.dtype.kind} <= {"i", "u"}
        and tuple(read_attribute(parts, "shape", ())) == (n, width)
        and (len(indptr), indptr[0], indptr[-1], len(indices)) == (n + 1, 0, len(data), len(data))
        and (indptr[1:] >= indptr[:-1]).all()
        and (not len(indices) or 0 <= indices.min() <= indices.max() < width)
    )
    if not sound:
        raise Damaged(f"the CSR arrays of {parts.name} do not describe a {n:,} × {width:,} matrix")
    kind = index_type(max(n, width, len(data)))
    matrix = csr_array((data, indices.astype(kind, copy=False), indptr.astype(kind, copy=False)), shape=(n, width))
    matrix.sum_duplicates()
    if not data.all():
        matrix.eliminate_zeros()
    return matrix
