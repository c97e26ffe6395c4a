"""Comparable forms of paths. Many different paths can name one file."""

import os
from functools import lru_cache

_resolve_directory = lru_cache(1024)(os.path.realpath)


def clear_directory_cache() -> None:
    """Forget resolved directories. A cluster's workers outlive a batch, and links may change between batches."""
    _resolve_directory.cache_clear()


def get_location(path: str) -> str:
    """Return the absolute path with its directory resolved. A file that is a symbolic link keeps its own name."""
    directory, name = os.path.split(path)
    return os.path.join(_resolve_directory(os.path.join(os.getcwd(), directory)), name)


def resolve_path(path: str) -> str:
    """Return the absolute path with all symbolic links resolved."""
    return os.path.realpath(path) if os.path.islink(path) else get_location(path)


def get_identity(path: str) -> str:
    """Return a key that is equal for all paths to one file: through symbolic links, hard links or letter case."""
    try:
        status = os.stat(path)
    except OSError:
        return resolve_path(path)
    # Some network file systems report inode 0 for every file.
    return f"{status.st_dev}:{status.st_ino}" if status.st_ino else resolve_path(path)


def is_nonempty_file(path: str | None) -> bool:
    """Return whether `path` is a regular file with content. An empty file may always be replaced."""
    return path is not None and os.path.isfile(path) and os.path.getsize(path) > 0
