"""What a result was computed from, and whether those files have changed since."""

import os
import stat
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from isal import isal_zlib

_READ_BYTES = 2**16
_MAX_ALWAYS_READ_BYTES = 2**22
"""A larger file whose size and timestamps are unchanged is assumed to be unchanged, and is not read."""


class FileState(NamedTuple):
    """The size, checksum and timestamps of a file."""

    size: int
    checksum: int
    modified_ns: int
    changed_ns: int | None
    """`st_ctime_ns`. None for an output, whose ctime changes again when it gets its name."""

    def has_same_content(self, other: "FileState") -> bool:
        """Return whether the sizes and checksums are equal."""
        return self.size == other.size and self.checksum == other.checksum


STREAM = FileState(-1, 0, 0, None)
"""The state of a pipe or a device. Reading it would consume it, so it always counts as changed."""


class Provenance(NamedTuple):
    """What one result was computed from."""

    recipe_digest: str
    input_states: tuple[FileState | None, ...]
    """None stands for a file that did not exist, such as an optional part of a TU collection."""

    @classmethod
    def from_json(cls, value: Any) -> "Provenance":
        """Return the provenance from its decoded JSON form. Raise TypeError or ValueError if it is malformed."""
        recipe_digest, states = value
        return cls(recipe_digest, tuple(None if state is None else FileState(*state) for state in states))

    def is_current(self, recipe_digest: str, input_paths: Sequence[str]) -> bool:
        """Return whether the recipe is the same, and no file in `input_paths` has changed."""
        if recipe_digest != self.recipe_digest or len(input_paths) != len(self.input_states):
            return False
        return all(map(is_unchanged, input_paths, self.input_states))


def read_state(path: str) -> FileState | None:
    """Return the state of the file at `path`, or None if there is none."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return STREAM
    with open(path, "rb", buffering=0) as file:
        return FileState(status.st_size, _compute_checksum(file), status.st_mtime_ns, status.st_ctime_ns)


def read_output_state(file: IO[bytes]) -> FileState:
    """Return the state of a readable file that has just been written."""
    file.flush()
    status = os.fstat(file.fileno())
    file.seek(0)
    return FileState(status.st_size, _compute_checksum(file), status.st_mtime_ns, None)


def is_unchanged(path: str, expected: FileState | None) -> bool:
    """Return whether the file at `path` has the content that `expected` describes. An unreadable file has not."""
    if expected is None:
        return not os.path.exists(path)
    try:
        status = os.stat(path)
        if status.st_size != expected.size:
            return False
        has_same_times = status.st_mtime_ns == expected.modified_ns and expected.changed_ns in (
            None,
            status.st_ctime_ns,
        )
        if has_same_times and status.st_size > _MAX_ALWAYS_READ_BYTES:
            return True
        actual = read_state(path)
    except OSError:
        return False
    return actual is not None and actual.has_same_content(expected)


def _compute_checksum(file: IO[bytes]) -> int:
    """Return the CRC-32 of the rest of `file`. It detects accidental changes at the speed of reading."""
    checksum = 0
    while chunk := file.read(_READ_BYTES):
        checksum = isal_zlib.crc32(chunk, checksum)
    return checksum
