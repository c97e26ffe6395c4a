"""The records that prove which files a batch wrote, in a hidden directory beside the outputs.

Each output has its own file of JSON lines, so workers on different hosts need no lock. A record is appended before its
output gets its name, and earlier records stay. Wherever a process is killed, the file at the output path has a record.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gspcli.cli.batch.paths import get_location, resolve_path
from gspcli.cli.batch.provenance import FileState, Provenance, is_unchanged
from gspcli.runtime.atomic import atomic_write

RECORD_DIRECTORY = ".gspcli-batch"
_MAX_RECORD_COUNT = 8


class Record(NamedTuple):
    """One version of an output."""

    output_state: FileState
    source: str | None
    """The input file, as `get_source_name` gives it; None for the table of `--concat`."""
    provenance: Provenance | None


def find_record(output_path: str) -> Record | None:
    """Return the latest record that matches the content of `output_path`, or None if no batch wrote that content."""
    for line in reversed(_read_lines(_get_record_path(output_path))):
        with suppress(TypeError, ValueError):  # a line that a crash truncated
            output_state, source, provenance = json.loads(line)
            record = Record(FileState(*output_state), source, provenance and Provenance.from_json(provenance))
            if is_unchanged(output_path, record.output_state):
                return record
    return None


def save_record(output_path: str, record: Record) -> None:
    """Add a record for `output_path`, and discard the oldest ones if there are too many."""
    record_path = _get_record_path(output_path)
    line = json.dumps(record, separators=(",", ":")).encode()
    lines = _read_lines(record_path)
    if not lines:
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(record_path))
    if len(lines) < _MAX_RECORD_COUNT:
        with open(record_path, "ab", buffering=0) as file:
            file.write(b"\n" + line)
    else:
        with atomic_write(Path(record_path), replace=True) as replacement:
            replacement.write(b"\n".join([*lines[-_MAX_RECORD_COUNT // 2 :], line]))


def get_source_name(input_path: str, output_path: str) -> str:
    """Return the input's path relative to the output's directory, which survives moving both together."""
    input_location = get_location(input_path)
    try:
        return os.path.relpath(input_location, os.path.dirname(get_location(output_path)))
    except ValueError:  # different drives on Windows
        return input_location


def _get_record_path(output_path: str) -> str:
    """Return the path of the record file. Its name is a hash, so that no search for `*.csv` finds it."""
    directory, name = os.path.split(resolve_path(output_path))
    return os.path.join(directory, RECORD_DIRECTORY, hashlib.sha256(os.fsencode(name)).hexdigest()[:24])


def _read_lines(record_path: str) -> list[bytes]:
    try:
        with open(record_path, "rb", buffering=0) as file:
            return [line for line in file.read().splitlines() if line]
    except OSError:
        return []
