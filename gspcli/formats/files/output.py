"""Where results go: standard output, a stream, or a file that appears whole or not at all."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gspcli.errors import InputError, option
from gspcli.runtime.atomic import atomic_write


def check_destination(path: Path, force: bool) -> None:
    """Refuse, before any work, a file that would be lost or cannot be made."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if path.is_file() and path.stat().st_size and not force and not is_stream(path):
        raise InputError(f"{path} exists. Replace it with {option('force')}, or choose another name.")
    folder = path.resolve().parent
    if not is_stream(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write {path}: its folder {'is read-only' if folder.is_dir() else 'does not exist'}.")


@contextmanager
def open_output(path: Path | None, force: bool) -> Iterator[IO[bytes]]:
    """Yield a file that gets the path as its name when the block ends well. No path means standard output.

    Without `force`, it is an error if another run has written that file in the meantime.
    """
    if path is None or is_stream(path):
        # Closing `writer` discards the buffer after an error. Otherwise the garbage collector would try to flush it.
        with (
            open(sys.stdout.fileno() if path is None else path, "ab" if path else "wb", 0, closefd=bool(path)) as raw,
            _UnseekableWriter(raw) as writer,
        ):
            stream = io.BufferedWriter(writer)
            yield stream
            stream.flush()
        return
    try:
        with atomic_write(path.resolve() if path.is_symlink() else path, replace=force) as file:
            yield file
    except FileExistsError:
        raise InputError(
            f"{path} exists: something else wrote it during this run. "
            f"Replace it with {option('force')}, or choose another name."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from None


def is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, a device or an open descriptor, which cannot be renamed over."""
    if str(path).startswith(("/dev/fd/", "/dev/std", "/proc/self/fd/")):
        return True
    return path.exists() and not stat.S_ISREG(path.stat().st_mode)


class _UnseekableWriter(io.RawIOBase):
    """Writes only forward. A redirect could seek, but may be appending, and cannot be read back."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw

    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        return self._raw.write(data)  # type: ignore[call-overload]
