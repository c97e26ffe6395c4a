"""Collects the notes and failures of a batch's tasks, to print at the end."""

import re
import sqlite3
from collections.abc import Iterable, Sequence

from gspcli.cli.batch.task import Note, Outcome, Task
from gspcli.runtime.progress import alert, note

_UNAMBIGUOUS_PATH = re.compile(r"[/\\]|\.[A-Za-z]")


def create_notes(texts: Iterable[str], task_path: str, input_paths: Sequence[str]) -> tuple[Note, ...]:
    """Return the distinct notes of a task, each naming its file.

    Parameters
    ----------
    texts
        The notes that the stages gave.
    task_path
        The path of the task's file.
    input_paths
        The paths that the stages opened for this task, in an order that is the same for all tasks.
    """
    return tuple(Note(_mask_paths(text, input_paths), _prefix_path(text, task_path)) for text in dict.fromkeys(texts))


class Summary:
    """The notes and failures so far. They are on disk, since every file may have its own."""

    def __init__(self) -> None:
        self.failure_count = 0
        self._database = sqlite3.connect("")
        self._database.executescript("CREATE TABLE notes (number, key, text); CREATE TABLE failures (number, text);")

    def add_outcome(self, task: Task, outcome: Outcome) -> None:
        """Store the notes or the failure of `task`."""
        rows = [(task.number, _encode_text(key), _encode_text(text)) for key, text in outcome.notes]
        self._database.executemany("INSERT INTO notes VALUES (?, ?, ?)", rows)
        if outcome.failure:
            self.failure_count += 1
            text = _prefix_path(outcome.failure, task.path)
            self._database.execute("INSERT INTO failures VALUES (?, ?)", (task.number, _encode_text(text)))

    def print_messages(self) -> None:
        """Print each distinct note once, and then the failures, in the order of the tasks."""
        # With min(), SQLite takes the other columns from the row that has the minimum.
        query = "SELECT min(number) AS first, text, count(*) FROM notes GROUP BY key ORDER BY first, rowid"
        for _, text, count in self._database.execute(query):
            prefix = "" if count == 1 else f"{count:,} notes like this one: "
            note(prefix + _decode_text(text))
        for (text,) in self._database.execute("SELECT text FROM failures ORDER BY number"):
            alert(_decode_text(text))


def _mask_paths(text: str, paths: Sequence[str]) -> str:
    """Return `text` with each of `paths` replaced by its index."""
    for index, path in sorted(enumerate(paths), key=lambda item: -len(item[1])):
        mask = f"\0{index}\0"
        if _UNAMBIGUOUS_PATH.search(path):
            text = text.replace(path, mask)
        elif _starts_with(text, path):  # elsewhere, a name such as `7` could be a count or an id
            text = mask + text.removeprefix(path)
    return text


def _starts_with(text: str, path: str) -> bool:
    return text.startswith((f"{path}:", f"{path},", f"{path} "))


def _prefix_path(text: str, path: str) -> str:
    return text if _starts_with(text, path) else f"{path}: {text}"


def _encode_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
