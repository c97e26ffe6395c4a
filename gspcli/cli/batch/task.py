"""The messages between a batch and its workers: a task for each file, and its outcome."""

from enum import Enum, auto
from typing import NamedTuple

from gspcli.cli.batch.provenance import Provenance


class WriteMode(Enum):
    """What happens if an output path already holds a non-empty file."""

    CREATE = auto()
    """Fail."""
    COMPARE = auto()
    """Leave the file as it is. Record it as an output if it equals the result, and fail otherwise."""
    UPDATE = auto()
    """Replace the file if it is a recorded output, and otherwise act as COMPARE."""
    REPLACE = auto()
    """Replace the file."""


class Task(NamedTuple):
    """One input file, and its output path if that is to be written."""

    number: int
    path: str
    relative_path: str
    """The path relative to the directory that was searched."""
    output: str | None
    write_mode: WriteMode = WriteMode.CREATE

    def prepare_retry(self) -> "Task":
        """Return the task for another attempt. The worker that died may have written the output already."""
        return self._replace(write_mode=WriteMode.UPDATE) if self.write_mode is WriteMode.CREATE else self


class Note(NamedTuple):
    """A note about one input file."""

    key: str
    """Equal for notes that differ only in the file's name."""
    text: str


class Outcome(NamedTuple):
    """The result of a task."""

    number: int
    failure: str | None = None
    notes: tuple[Note, ...] = ()
    table: bytes | None = None
    """The serialized table for `--concat`."""
    provenance: Provenance | None = None
