"""Finds the graph files under a path, and the files that are read along with each."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from gspcli.errors import counted
from gspcli.formats.registry import FORMATS, is_side_file, main_file
from gspcli.runtime.progress import note

_NON_GRAPH_NAME = re.compile(
    r"^(readme|licen[cs]e|copying|changelog|makefile|thumbs\.db|desktop\.ini)(\.txt)?$|~$|"
    r"\.(md|rst|html?|pdf|png|svg|jpe?g|gif|py|pyc|ipynb|r|m|sh|log|mtl|ya?ml|toml|ini|bib|docx?|bak)$",
    re.IGNORECASE,
)
_JSON_GRAPH_KEY = re.compile(rb'"(nodes|links|edges|elements)"\s*:\s*[\[{]')
_JSON_HEAD_BYTES = 2**16
_PART_SUFFIXES = [format.parts for format in FORMATS.values() if format.parts]


class Candidate(NamedTuple):
    """A file that may be a graph."""

    path: str
    relative_path: str
    is_in_output_directory: bool = False


def find_candidates(root: str, globs: Sequence[str], output_directory: str) -> Iterator[Candidate]:
    """Yield the files that may be graphs. Hidden files are skipped.

    Parameters
    ----------
    root
        A directory to search, or a file, which is always yielded.
    globs
        If there are any, only matching files are yielded. Otherwise documents, pictures and code are skipped.
    output_directory
        The resolved path of the output directory, or an empty string. If it is below `root`, its files are marked.
    """
    if not os.path.isdir(root):
        os.stat(root)  # raises if the file is missing
        yield Candidate(root, os.path.basename(root))
        return
    pending = [("", False)]
    visited = {os.path.realpath(root)}
    skipped_count = 0
    while pending:
        directory, is_output = pending.pop()
        for entry in os.scandir(os.path.join(root, directory)):
            relative_path = os.path.join(directory, entry.name)
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                resolved_path = os.path.realpath(entry.path)
                if resolved_path in visited or (is_output and entry.is_symlink()):
                    continue
                visited.add(resolved_path)
                pending.append((relative_path, is_output or resolved_path == output_directory))
            elif is_side_file(entry.path):
                continue
            elif not globs and (_NON_GRAPH_NAME.search(entry.name) or _is_non_graph_json(entry)):
                if not is_output:
                    skipped_count += 1
            elif (entry.is_file() or entry.is_symlink()) and _matches_globs(relative_path, globs):
                yield Candidate(relative_path if root == "." else entry.path, relative_path, is_output)
    if skipped_count:
        note(f"{root}: passed over {counted(skipped_count, 'file')} named like documents, pictures or code.")


def list_parts(path: str) -> list[str]:
    """Return every file that reading `path` may open, including optional parts that do not exist."""
    if os.path.isdir(path):
        path = str(main_file(Path(path)))
        if os.path.isdir(path):
            return sorted(entry.path for entry in os.scandir(path) if entry.is_file())
    for suffixes in _PART_SUFFIXES:
        if path.endswith(suffixes[0]):
            return [path.removesuffix(suffixes[0]) + suffix for suffix in suffixes]
    return [path]


def _is_non_graph_json(entry: os.DirEntry[str]) -> bool:
    """Return whether a file is JSON that lists no nodes or edges, such as settings or metadata."""
    if not entry.name.lower().endswith(".json"):
        return False
    if not entry.is_file() or not os.access(entry, os.R_OK):
        return True
    with open(entry, "rb") as file:
        return not _JSON_GRAPH_KEY.search(file.read(_JSON_HEAD_BYTES))


def _matches_globs(relative_path: str, globs: Sequence[str]) -> bool:
    """Return whether the path or the name matches one of `globs`, or there are none."""
    names = (relative_path, os.path.basename(relative_path))
    patterns = [*globs, *(glob.replace("**/", "") for glob in globs)]
    return not globs or any(fnmatch(name, pattern) for name in names for pattern in patterns)
