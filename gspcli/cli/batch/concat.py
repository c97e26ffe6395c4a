"""Writes the table of `--concat`, and decides whether it may replace an existing file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gspcli.cli.batch.journal import Journal
from gspcli.cli.batch.output import UnrecordedOutputError, write_output
from gspcli.cli.batch.paths import is_nonempty_file
from gspcli.cli.batch.plan import Plan
from gspcli.cli.batch.records import find_record
from gspcli.cli.batch.task import WriteMode
from gspcli.errors import UsageError
from gspcli.runtime.progress import progress

_FORMATS = ("csv", "tsv", "json", "parquet")
_TABLE_START = re.compile(rb'file[,\t]|\[\n(\{"file": |\n\])|PAR1')


def get_concat_format(path: Path) -> str:
    """Return the format that the extension of `path` names. Raise UsageError if `--concat` cannot write it."""
    format = path.suffix.lower()[1:]
    if format not in _FORMATS:
        raise UsageError(f"--concat writes .{', .'.join(_FORMATS)}; {path} is none of them.")
    return format


def choose_concat_mode(path: Path, requested_mode: WriteMode, may_be_input: bool) -> WriteMode:
    """Return the write mode for the table. Raise now if the file at `path` can be neither replaced nor verified.

    Parameters
    ----------
    path
        The value of `--concat`.
    requested_mode
        The mode that `--force` or `--resume` asks for.
    may_be_input
        Whether the search for graphs found the file, so that even `--force` needs proof that it is an output.
    """
    if not is_nonempty_file(str(path)) or (requested_mode is WriteMode.REPLACE and not may_be_input):
        return requested_mode
    record = find_record(str(path))
    if record is not None and record.source is None:
        return requested_mode
    with path.open("rb") as file:
        if _TABLE_START.match(file.read(16)):
            return WriteMode.COMPARE
    if may_be_input:
        raise UsageError(f"{path} is an input, and would be written over. Give --concat another file.")
    raise UnrecordedOutputError(str(path))


def write_concat(path: Path, mode: WriteMode, plan: Plan, journal: Journal) -> None:
    """Write the tables in `journal` as one, in the order of `plan`."""
    from gspcli.formats.tables.concatenated import write_concatenated

    def iterate_tables() -> Iterator[bytes]:
        return filter(None, (journal.get_table(task.path) for task in plan.iterate_tasks()))

    def serialize(file: IO[bytes]) -> None:
        write_concatenated(iterate_tables, file, get_concat_format(path))

    with progress(f"writing {path}"):
        write_output(str(path), serialize, mode)
