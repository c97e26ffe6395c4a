"""Stores each file's table until `--concat` has joined them all, so that `--resume` need not recompute them."""

import json
import os
import sqlite3
import time
from pathlib import Path

from gspcli.cli.batch.provenance import Provenance
from gspcli.errors import InputError

_COMMIT_INTERVAL_SECONDS = 0.5
_LOCK_TIMEOUT_SECONDS = 0.2


class Journal:
    """A hidden SQLite file beside the concatenated table. One batch at a time can open it.

    Parameters
    ----------
    concat_path
        The path of the concatenated table.
    resume
        Whether to keep the tables of an earlier run.
    """

    def __init__(self, concat_path: Path, resume: bool) -> None:
        self._path = concat_path.with_name(f".{concat_path.name}.resume")
        self._concat_path = concat_path
        self._last_commit_time = time.monotonic()
        self._database = sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False)
        self._execute("PRAGMA synchronous = OFF")
        self._execute("BEGIN EXCLUSIVE")
        self._execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the lock across commits
        self._execute("CREATE TABLE IF NOT EXISTS results (path PRIMARY KEY, provenance, content)")
        if not resume:
            self._execute("DELETE FROM results")

    def get_table(self, input_path: str) -> bytes | None:
        """Return the serialized table of an input, if there is one."""
        row = self._execute("SELECT content FROM results WHERE path = ?", os.fsencode(input_path)).fetchone()
        return row[0] if row else None

    def get_provenance(self, input_path: str) -> Provenance | None:
        """Return the provenance of an input's table, if there is one."""
        row = self._execute("SELECT provenance FROM results WHERE path = ?", os.fsencode(input_path)).fetchone()
        return Provenance.from_json(json.loads(row[0])) if row else None

    def set_table(self, input_path: str, table: bytes | None, provenance: Provenance | None) -> None:
        """Store the serialized table of an input, or delete it if `table` is None."""
        key = os.fsencode(input_path)
        if table is None:
            self._execute("DELETE FROM results WHERE path = ?", key)
        else:
            self._execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", key, json.dumps(provenance), table)
        if time.monotonic() > self._last_commit_time + _COMMIT_INTERVAL_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Make the stored tables survive the end of this process."""
        if self._database.in_transaction:
            self._execute("COMMIT")
        self._last_commit_time = time.monotonic()

    def close(self) -> None:
        """Release the lock, and keep the file for a later run."""
        self._database.close()

    def delete(self) -> None:
        """Close and delete the file."""
        self.close()
        self._path.unlink(missing_ok=True)

    def _execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"another batch is writing {self._concat_path}. Choose another name.") from None
            raise InputError(
                f"cannot use {self._path}: {error}. Free some disk space, or delete it; then use --resume."
            ) from None
