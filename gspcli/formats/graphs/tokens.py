"""A text file as columns of tokens, so that GML, DOT and Pajek are parsed by array operations."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gspcli.errors import InputError, clip
from gspcli.formats.files.source import Source, utf8
from gspcli.formats.graphs import _tokens
from gspcli.formats.graphs.properties import MAX_DEPTH, take
from gspcli.model.arrays import MAX_TEXT_BYTES, Array, Text
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run

_BYTES_PER_TOKEN = 48  # with the arrays that a parser derives from them


@dataclass(frozen=True)
class Tokens:
    """Each token's kind (see `_tokens`), its line, and its text without any quotes."""

    file_name: str
    kinds: Array
    lines: Array
    strings: Text

    def text(self, places: Array) -> Text:
        """Return the text of the tokens at these places, with null for −1."""
        return take(self.strings, places)

    def locate(self, place: int) -> str:
        """Return the file and the line of a token, for a message."""
        return f"{self.file_name}, line {self.lines[place]}"

    def refuse(self, places: Array, problem: str) -> None:
        """Raise an error about the first of these tokens, if there is any. Its text replaces {} in the problem."""
        if len(places):
            place = int(places[0])
            raise InputError(f"{self.locate(place)}: {problem.replace('{}', repr(clip(self.strings[place].as_py())))}")

    def depths(self, brackets: str, limit: int = MAX_DEPTH) -> Array:
        """Return how many of these brackets are open after each token, and check that they pair up."""
        opens, closes = (self.kinds == ord(bracket) for bracket in brackets)
        depths = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
        self.refuse(np.flatnonzero(depths < 0), "this {} closes nothing.")
        self.refuse(np.flatnonzero(depths > limit), f"this {{}} nests past the limit of {limit:,}.")
        if depths[-1]:
            unclosed = np.flatnonzero(opens & (depths == depths[-1]))[-1:]
            self.refuse(unclosed, "this {} is never closed. Is the file cut short?")
        return depths


def read_tokens(source: Source, roles: dict[int, str], dot: bool = False) -> Tokens:
    """Return a file's tokens. `roles` gives the characters that are neither blanks nor parts of words."""
    name, data = source.name, np.frombuffer(utf8(source.data(MAX_TEXT_BYTES), source.name), np.uint8)
    if len(data) > MAX_TEXT_BYTES:  # it grew when it was converted to UTF-8
        raise InputError(f"{name} is past this format's limit of 2 GiB. Save it as an edge list or as GraphML.")
    table = np.full(256, _tokens.LETTER, np.uint8)
    for role, characters in {_tokens.BLANK: " \t\n\r\f\v\x1a", **roles}.items():
        table[list(characters.encode())] = role

    def scan(count: int, size: int) -> tuple[Tokens, list[int]]:
        kinds, content = np.empty(count, np.uint8), np.empty(size, np.uint8)
        lines, ends, totals = np.empty(count, np.int32), np.zeros(count + 1, np.int32), np.zeros(3, np.int64)
        run(_tokens.scan, data, table, int(dot), kinds, lines, ends, content, totals)
        strings = pa.StringArray.from_buffers(count, pa.py_buffer(ends), pa.py_buffer(content))
        return Tokens(name, kinds, lines, strings), totals.tolist()

    count, size, unclosed = scan(0, 0)[1]
    if unclosed:
        raise InputError(f"{name}, line {unclosed}: a quote or a comment opens and never closes.")
    if not count:
        raise InputError(f"{name} is empty.")
    memory.require(_BYTES_PER_TOKEN * count + size, f"reading {name}", "Save it as an edge list or as GraphML.")
    return scan(count, size)[0]


def runs(starts: Array, counts: Array, step: int = 1) -> tuple[Array, Array]:
    """Return so many places from each start on, and for each place the index of its start."""
    owners = np.repeat(np.arange(len(starts)), counts)
    return starts[owners] + step * (np.arange(len(owners)) - (counts.cumsum() - counts)[owners]), owners
