"""Values from the HDF5 files of other programs, within the limits on size, and without following links."""

from collections.abc import Iterator
from typing import Any

import h5py

from gspcli.formats.arrays.hdf5 import Damaged, member, read_dataset
from gspcli.formats.arrays.hdf5 import read_attribute as read_attribute
from gspcli.formats.files.limits import check_expansion
from gspcli.formats.files.source import Source
from gspcli.model.arrays import Array, Column
from gspcli.model.arrow import text


def is_anndata(source: Source) -> bool:
    """Return whether an HDF5 file has AnnData's tables of cells and of genes."""
    if not source.size:  # a pipe can be read only once; but no bundle has HDF5's oldest superblock, as these do
        return source.head[8:9] == b"\0"
    try:
        with h5py.File(source.seekable(), "r") as root:
            return {"obs", "var"} <= set(root)
    except Exception:  # the reader that is chosen reports the damage
        return source.name.endswith(".h5ad")
    finally:
        source.rest.seek(len(source.head))


def children(group: h5py.Group) -> Iterator[tuple[str, Any]]:
    """Yield each member that lies wholly in this file, after its name."""
    for key in group:
        try:
            yield key, member(group, key)
        except Damaged:
            continue


def read_values(name: str, dataset: h5py.Dataset, selection: Any = ..., size: int | None = None) -> Array:
    """Return a dataset, or a selection from it that takes `size` bytes."""
    check_expansion(name, dataset.nbytes if size is None else size, dataset.file.id.get_filesize())
    values = read_dataset(dataset, selection)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def as_column(values: Array) -> Column:
    """Return numbers as they are, and strings as text."""
    if values.dtype.kind in "biuf":
        return values
    cells = values.tolist()
    return text(map(bytes.decode, cells) if cells and isinstance(cells[0], bytes) else cells)


def text_attribute(element: Any, key: str) -> str:
    """Return an attribute that holds a string, or an empty one if there is none."""
    value = read_attribute(element, key, "")
    return value.decode() if isinstance(value, bytes) else str(value)
