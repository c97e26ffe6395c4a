"""Matrix Market files, through SciPy."""

import io
import re
from dataclasses import replace
from functools import partial, reduce
from typing import IO, Any

import numpy as np
import scipy.io
from scipy.sparse import coo_array, csr_array, diags_array

from gspcli.errors import InputError, clip
from gspcli.formats.files.source import Source
from gspcli.formats.graphs.matrix import from_dense, from_entries
from gspcli.formats.graphs.parsed_graph import ParsedGraph, check_claim
from gspcli.formats.tables.numbers import Numbers
from gspcli.formats.tables.tokenizer import lines_of
from gspcli.model.arrays import Array, numbered
from gspcli.model.read_options import ReadOptions
from gspcli.model.result import Result
from gspcli.runtime.threads import parallel_map

_FLOAT_INDEX = re.compile(rb"(?m)^[ \t]*+(?:\d++[ \t]++)?\d*+[.eE]")
_INDICES = re.compile(rb"(?m)^[ \t]*(\S+)[ \t]+(\S+)")
_BAD_ENTRY = re.compile(rb"(?i)(?<!\S)(?!(?:-?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d+)?|nan|inf|infinity))(?!\S))\S+")


def read_market(source: Source, options: ReadOptions) -> ParsedGraph:
    """Return the entries, with ids from 1. A symmetric file declares itself undirected."""
    matrix, symmetric, pattern = _stored_entries(source)
    name, n = source.name, matrix.shape[0]
    if n != matrix.shape[1]:
        raise InputError(f"{name} is {n:,} × {matrix.shape[1]:,}, and an adjacency matrix is square.")
    if isinstance(matrix, np.ndarray):
        graph = from_dense(name, np.tril(matrix) if symmetric else matrix, numbered(n, start=1))
    else:
        graph = from_entries(name, n, matrix.row, matrix.col, Numbers(matrix.data), numbered(n, start=1))
    fields = [] if pattern else [replace(graph.fields[0], position=3)]
    graph = replace(graph, fields=fields, implied=None if pattern else fields[0])
    return replace(graph, format="mtx", undirected=symmetric, unlabelled=True)


def read_market_matrix(source: Source) -> Array | csr_array:
    """Return the matrix, of any shape: sparse if the file lists coordinates, and else dense."""
    matrix, symmetric, _ = _stored_entries(source)
    if isinstance(matrix, np.ndarray):
        return matrix
    sparse = csr_array(matrix)
    return sparse + sparse.T - diags_array(sparse.diagonal()) if symmetric else sparse


def write_market(result: Result, file: IO[bytes]) -> None:
    """Write every stored entry, in coordinate form."""
    scipy.io.mmwrite(buffer := io.BytesIO(), result.matrix(), symmetry="general")  # it seeks, which a pipe cannot
    file.write(buffer.getbuffer())


def _stored_entries(source: Source) -> tuple[Array | coo_array, bool, bool]:
    """Return the matrix, of which a sparse symmetric file holds half; whether it is symmetric; and whether a pattern.

    SciPy reads 1,5 and 1-5 as 1 and ignores what the banner does not announce, so it gets checked entries and a true
    banner.
    """
    name, data = source.name, source.text
    lines = (line for line in lines_of(name, data) if line.text.strip())
    banner = next(lines).text.lower().split()
    for kind in {"complex", "hermitian", "vector"}.intersection(banner):
        raise InputError(
            f"{name} is of the kind {kind!r}. gspcli reads real matrices, general, symmetric or skew-symmetric."
        )
    dense = "array" in banner
    symmetry = next((kind for kind in ("symmetric", "skew-symmetric") if kind in banner), "general")
    symmetric = symmetry == "symmetric"
    lines = (line for line in lines if not line.text.lstrip().startswith(("%", "#")))
    size_line, first = next(lines, None), next(lines, None)
    if size_line is None or not re.fullmatch(r"\s*+\b\d{1,18}\b" * (2 if dense else 3) + r"\s*", size_line.text):
        raise InputError(f"{name}: the size line, of rows, columns and entries, is missing or wrong.")
    rows, columns, *counts = map(int, size_line.text.split())
    triangle_size = rows * (rows + 1 if symmetric else rows - 1) // 2
    entries = counts[0] if counts else rows * columns if symmetry == "general" else triangle_size
    if 2 * entries > len(data) or (symmetry != "general" and rows != columns):
        raise InputError(f"{name} cannot hold what its size line says: {clip(size_line.text)!r}. Is it cut short?")
    check_claim(name, max(rows, columns), entries)
    width = len(first.text.partition("#")[0].split()) if first else 1 if dense else 3
    pattern = width == 2 and "pattern" in banner
    if first and width != (1 if dense else 2 if pattern else 3):
        raise InputError(f"{name}, line {first.number}: an entry is a row, a column and, unless a pattern, a value.")
    start = first.number if first else 3
    body = _plain_entries(name, data[first.offset :], start, width, entries, dense) if first else b""
    kind = f"{'array' if dense else 'coordinate'} {'pattern' if pattern else 'real'}"
    top = f"%%MatrixMarket matrix {kind} {'general' if symmetric and not dense else symmetry}\n{size_line.text}\n"
    try:
        matrix: Any = scipy.io.mmread(io.BytesIO(b"".join([top.encode(), body, b"\n"])), spmatrix=False)
    except (ValueError, OverflowError) as error:
        cause = re.sub(r"^Line (\d+)", lambda line: f"line {int(line[1]) - 3 + start}", str(error)).rstrip(".")
        raise InputError(f"{name}, {cause}." + " Is it cut short?" * ("Truncated" in cause)) from None
    return matrix, symmetric, pattern


def _plain_entries(name: str, body: bytes, first_line: int, width: int, entries: int, dense: bool) -> bytes:
    """Return the entries without comments and plus signs, and with indices as integers. Anything else is an error."""
    body = body if b"\n" in body else body.replace(b"\r", b"\n")
    marks = body.translate(None, b"0123456789").lower().replace(b"e+", b"e")
    misplaced = (b"..", b"--", b"e.", b"ee", b".-", b"e-.", b"e-e")
    words, are_whole = _count_words(body, b"e" in marks, b"-" in marks)
    if marks.translate(None, b".e- \t\r\n") or _holds_any(marks, misplaced) or not are_whole:
        body = re.sub(rb"[%#].*|(?<!\S)\+", b"", body)
        if bad := _BAD_ENTRY.search(body):
            line = first_line + body.count(b"\n", 0, bad.start())
            raise InputError(f"{name}, line {line}: {clip(bad[0].decode(errors='replace'))!r} is not a number.")
        words = _count_words(body, False, False)[0]
    if words != width * entries:
        for line, cells in enumerate(map(bytes.split, io.BytesIO(body)), first_line):
            if len(cells) > width:
                raise InputError(f"{name}, line {line}: {len(cells)} numbers, where the first entry has {width}.")
    before_a_blank = _holds_any(marks, (b". ", b".\t", b"e ", b"e\t"))
    if not dense and (before_a_blank or (width == 2 and marks.strip())) and _FLOAT_INDEX.search(body):
        return _INDICES.sub(partial(_whole_indices, name, first_line), body)
    return body


def _holds_any(data: bytes, words: tuple[bytes, ...]) -> bool:
    """Return whether a word of two or three bytes occurs. Python's own search is slow among so few kinds of byte."""
    words = tuple(word for word in words if all(byte in data for byte in word))

    def holds(piece: Array) -> bool:
        places = {byte: piece == byte for byte in set(b"".join(words))}
        shifted = ([places[byte][k : k + 1 - len(word) or None] for k, byte in enumerate(word)] for word in words)
        return any(reduce(np.logical_and, letters).any() for letters in shifted)

    return any(parallel_map(holds, _pieces(data, 2)))


def _count_words(body: bytes, has_exponents: bool, has_minus: bool) -> tuple[int, bool]:
    """Return how many words there are, and whether each minus sign and exponent stands where a number has one."""

    def count(piece: Array) -> tuple[int, bool]:
        blank, is_stray = piece <= ord(" "), False
        if has_exponents or has_minus:
            exponent, minus = piece | 32 == ord("e"), piece == ord("-")
            stray = (minus[1:] & ~(blank[:-1] | exponent[:-1])) | ((exponent[:-1] | minus[:-1]) & blank[1:])
            is_stray = bool(stray.any())
        return int(np.count_nonzero(blank[:-1] & ~blank[1:])), is_stray

    words, strays = np.sum([(body[:1] > b" ", body[-1:] in b"eE-"), *parallel_map(count, _pieces(body, 1))], 0)
    return int(words), not strays


def _pieces(data: bytes, overlap: int) -> list[Array]:
    """Return pieces that stay in the cache."""
    return [np.frombuffer(data, np.uint8)[start : start + 2**18 + overlap] for start in range(0, len(data), 2**18)]


def _whole_indices(name: str, first_line: int, match: re.Match[bytes]) -> bytes:
    """Return a row and a column such as 1.0 or 1e+00, which NumPy's savetxt writes, as integers."""
    row, column = (np.nan if _BAD_ENTRY.match(word) else float(word) for word in match.groups())
    if not (row.is_integer() and column.is_integer()):
        line = first_line + match.string.count(b"\n", 0, match.start())
        found = clip(b" and ".join(match.groups()).decode())
        raise InputError(f"{name}, line {line}: a row and a column are whole numbers, not {found}.")
    return b"%d %d" % (row, column)
