"""Bytes from a file, a pipe or standard input, decompressed; and bytes to text."""

import io
import mmap
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from gspcli.errors import InputError, UsageError
from gspcli.formats.files.limits import MAX_EXPANSION, largest_expansion
from gspcli.runtime import memory, platform
from gspcli.runtime.progress import Advance, progress

Bytes = bytes | mmap.mmap

_HEAD = 2**16
_CHUNK = 2**20
_COMPRESSED = (b"\x1f\x8b", *(b"BZh%d1AY" % level for level in range(1, 10)), b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd")
_WIDE_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5\xce-\xd1][\x80-\xbf]|[\xe2-\xe8][\x80-\xbf]{2}")


@dataclass(frozen=True)
class Source:
    """An input whose first bytes have been read, to tell its format. It can be read through once."""

    name: str
    head: bytes
    rest: IO[bytes]
    size: int | None
    """Known for a plain file, which can also be mapped or sought in."""
    advance: Advance
    packed: IO[bytes] | None = None
    """The compressed bytes that `rest` draws on."""

    def chunks(self) -> Iterator[bytes]:
        """Yield all the bytes, a piece at a time."""
        chunk, total = self.head, 0
        while chunk:
            total += len(chunk)
            if self.packed and total > largest_expansion(self.packed.tell()):
                raise InputError(
                    f"{self.name} expands past the limit of {MAX_EXPANSION} times its size. Decompress it first."
                )
            yield chunk
            self.advance(len(chunk))
            chunk = _read(self.name, self.rest, _CHUNK)

    @cached_property
    def head_text(self) -> str:
        """The first bytes as text, for detecting the format. They may end within a character."""
        if self.head.isascii() or _is_binary(self.head):
            return self.head.decode(errors="replace")
        return _decode_text(self.head)[0]

    def data(self, max_size: int | None = None) -> Bytes:
        """Return all the bytes. Past `max_size` of them it is an error, and no more are read."""
        self._check_size(self.size or 0, max_size)
        if self.size and self.size > _CHUNK:
            return mmap.mmap(self.rest.fileno(), 0, access=mmap.ACCESS_READ)
        return self._read_all(max_size).getvalue()

    @cached_property
    def text(self) -> Bytes:
        """All the text, as UTF-8."""
        data = utf8(self.data(), self.name)
        if data.find(b"\0") >= 0:
            raise InputError(f"{self.name} is not text, nor another format that gspcli reads. Save it as CSV in UTF-8.")
        return data

    def seekable(self) -> IO[bytes]:
        """Return the input as a file that can be sought in. A pipe has a path too, but must be read first."""
        file = self.rest if self.size else self._read_all()
        file.seek(0)
        return file

    def _check_size(self, size: int, max_size: int | None) -> None:
        if max_size is not None and size > max_size:
            raise InputError(
                f"{self.name} is past this format's limit of {max_size / 2**30:.2g} GiB. "
                "Save it as an edge list or as GraphML."
            )

    def _read_all(self, max_size: int | None = None) -> io.BytesIO:
        buffer = io.BytesIO()
        for count, chunk in enumerate(self.chunks(), 1):
            self._check_size(buffer.tell() + len(chunk), max_size)
            buffer.write(chunk)
            if count % 128 == 0:
                memory.require(buffer.tell(), f"reading {self.name} further", "Give it as a plain file.")
        return buffer


@contextmanager
def open_source(path: Path | None) -> Iterator[Source]:
    """Open a path; none, or `-`, is standard input."""
    with ExitStack() as stack:
        stream: IO[bytes]
        if path is None or str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("there is no input. Name a graph file, or pipe one in.")
            name, stream = "standard input", sys.stdin.buffer
        elif path.is_dir():
            raise InputError(f"{path} is a folder. For all the graphs in it, use `gspcli batch`.")
        else:
            name, stream = str(path), stack.enter_context(open(path, "rb"))
        status = os.fstat(stream.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) and not stream.tell() else None
        head = _read(name, stream, _HEAD)
        source = Source(name, head, stream, size, stack.enter_context(progress(f"reading {name}", size)))
        if head.startswith(_COMPRESSED):
            from xopen import xopen

            packed = io.BytesIO(source.data())
            stream = stack.enter_context(xopen(packed, "rb", threads=0))
            source = Source(name, _read(name, stream, _HEAD), stream, None, lambda amount: None, packed)
        if not source.head:
            hint = " If it comes from a pipe, the stage before this one failed." if size is None else ""
            raise InputError(f"{name} is empty.{hint}")
        yield source


def utf8(data: Bytes, name: str = "the input") -> Bytes:
    """Return text as UTF-8. It may be UTF-8, Unicode with a byte-order mark, or Windows-1252, as Excel saves it.

    Binary data is returned as it is. Text in two encodings is rejected, since one id would become two.
    """
    if np.frombuffer(data, np.uint8).max(initial=0) < 128 or _is_binary(data):
        return data
    decoded, encoding = _decode_text(data)
    if not encoding.startswith("utf") and (match := _UTF8_LETTER.search(data)):
        line = data[: match.start()].count(b"\n") + 1
        raise InputError(f"{name} mixes two encodings: line {line} is UTF-8, and others are not. Save it all as UTF-8.")
    return decoded.encode()


def _is_binary(data: Bytes) -> bool:
    return not data[:4].startswith(_WIDE_BYTE_ORDER_MARKS) and data.find(b"\0") >= 0


def _decode_text(data: Bytes) -> tuple[str, str]:
    """Return the text and the name of its encoding."""
    from bs4.dammit import UnicodeDammit

    # Latin-1 takes the five bytes that Windows-1252 lacks, so the library never guesses, and never logs.
    decoded = UnicodeDammit(bytes(data), user_encodings=["utf-8", "windows-1252", "iso-8859-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or ""


def release(data: Bytes) -> None:
    """Let go of the pages of a mapped file. They come back if it is read again."""
    if isinstance(data, mmap.mmap):
        platform.release_pages(data)


def _read(name: str, stream: IO[bytes], size: int) -> bytes:
    try:
        return stream.read(size)
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"{name} is damaged or cut short ({error}).") from None
