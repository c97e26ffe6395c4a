"""Writes an output of a batch together with its record."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from gspcli.cli.batch.paths import is_nonempty_file
from gspcli.cli.batch.provenance import FileState, Provenance, read_output_state, read_state
from gspcli.cli.batch.records import RECORD_DIRECTORY, Record, find_record, save_record
from gspcli.cli.batch.task import WriteMode
from gspcli.errors import InputError
from gspcli.formats.files.output import is_stream, open_output
from gspcli.runtime.progress import note


def write_output(
    path: str,
    serialize: Callable[[IO[bytes]], None],
    mode: WriteMode,
    source: str | None = None,
    provenance: Provenance | None = None,
) -> None:
    """Write a file atomically, and record that a batch wrote it. Missing directories are created.

    Parameters
    ----------
    path
        The output path.
    serialize
        Writes the content to a binary file.
    mode
        What to do if `path` already holds a non-empty file.
    source, provenance
        The fields of the `Record`.
    """

    def record_output(state: FileState) -> None:
        try:
            save_record(path, Record(state, source, provenance))
        except OSError as error:
            note(f"cannot record the output in {RECORD_DIRECTORY}: {error.strerror}. --resume will compute it again.")

    if mode is WriteMode.UPDATE and not is_nonempty_file(path):
        mode = WriteMode.CREATE
    if mode is WriteMode.COMPARE or (mode is WriteMode.UPDATE and find_record(path) is None):
        record_output(_require_same_content(path, serialize))
        return
    output_path = Path(path)
    if not output_path.parent.is_dir():
        output_path.parent.mkdir(parents=True, exist_ok=True)
    is_recorded = not is_stream(output_path)
    with open_output(output_path, force=mode is not WriteMode.CREATE) as file:
        serialize(file)
        if is_recorded:
            record_output(read_output_state(file))


class UnrecordedOutputError(InputError):
    """An output path holds a file that no batch is known to have written."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} was not written by a batch, or has been modified since, so it is not replaced. "
            "Move or delete it, or choose another output path."
        )


def _require_same_content(path: str, serialize: Callable[[IO[bytes]], None]) -> FileState:
    """Return the state of the file at `path`. Raise unless `serialize` writes the same content."""
    with tempfile.TemporaryFile(dir=os.path.dirname(path) or ".", prefix=".") as file:
        serialize(file)
        expected = read_output_state(file)
    actual = read_state(path)
    if actual is None or not actual.has_same_content(expected):
        raise UnrecordedOutputError(path)
    return actual._replace(changed_ns=None)
