"""Decides which files are inputs and where their outputs go. The plan is on disk, so memory use is constant."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gspcli.cli.batch.discovery import Candidate, find_candidates, list_parts
from gspcli.cli.batch.paths import get_identity, get_location, is_nonempty_file, resolve_path
from gspcli.cli.batch.records import find_record, get_source_name
from gspcli.cli.batch.task import Task, WriteMode
from gspcli.cli.batch.template import (
    fill_output_template,
    fill_template,
    get_output_directory,
    get_placeholder_values,
    has_placeholder,
)
from gspcli.errors import InputError, UsageError

# Paths are stored as bytes, since a file name need not be valid Unicode. `paths` defines location and identity.
# A candidate's role is 'input', 'side' (a stage names it), 'output', or 'ignored' (it is in the output directory).
# `reads` lists the files that are opened for the candidate at `reader`, or for all candidates if that is NULL.
_SCHEMA = """
    CREATE TABLE candidates (location PRIMARY KEY, root_index, path, relative_path, output, output_location, role);
    CREATE TABLE reads (reader, path, location, identity);
    CREATE TABLE outputs (owner, path, resolved_path, identity);
    CREATE TABLE selected (number INTEGER PRIMARY KEY, output);
"""
_MARK_SIDE_FILES = """
    CREATE INDEX reads_by_location ON reads (location);
    CREATE INDEX candidates_by_output ON candidates (output_location);
    UPDATE candidates SET role = 'side' WHERE EXISTS (
        SELECT 1 FROM reads WHERE reads.location = candidates.location AND reader IS NOT candidates.location
    );
"""
# Only a certain input, which is no other input's output, can make a file an output. Repeating this resolves chains.
_MARK_OUTPUTS = """
    UPDATE candidates SET role = 'output' WHERE role IN ('input', 'ignored') AND location IN (
        SELECT output_location FROM candidates AS owner
        WHERE role = 'input' AND output_location != location AND NOT EXISTS (
            SELECT 1 FROM candidates AS other
            WHERE other.output_location = owner.location AND other.role = 'input' AND other.location != owner.location
        )
    )
"""
_CREATE_TASKS = """
    CREATE TABLE tasks AS SELECT path, relative_path, output, location, output_location FROM candidates
    WHERE role = 'input' ORDER BY root_index, path
"""
_FIND_COLLISION = "SELECT min(owner), max(owner) FROM outputs GROUP BY resolved_path HAVING count(*) > 1"
_FIND_OVERWRITTEN_INPUT = """
    SELECT reads.path, outputs.path FROM outputs JOIN reads USING (identity)
    WHERE reader ISNULL OR reader IN (SELECT location FROM tasks)
"""
_TASK_COLUMNS = "tasks.rowid, tasks.path, tasks.relative_path"


class Plan:
    """The tasks in a fixed order: by position in `paths`, and then by name.

    Creating a plan raises UsageError if two outputs collide, or if an output is an input.

    Parameters
    ----------
    paths
        Files, or directories to search.
    globs
        If there are any, the patterns that a file in a directory must match.
    output_template
        The template of each file's output path.
    input_templates
        The templates of the files that the stages read.
    concat_path
        The path of the concatenated table.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        globs: Sequence[str],
        output_template: str | None,
        input_templates: Sequence[str],
        concat_path: str | None,
    ) -> None:
        self._database = sqlite3.connect("")  # an anonymous temporary file
        self._database.executescript(_SCHEMA)
        self._output_template = output_template
        self._input_templates = {"{path}", *filter(has_placeholder, input_templates)}
        self._add_reads(None, set(input_templates) - self._input_templates)
        output_directory = get_output_directory(output_template or "")
        resolved_directory = os.path.realpath(output_directory) if output_directory else ""
        for root_index, root in enumerate(paths):
            for candidate in find_candidates(str(root), globs, resolved_directory):
                self._add_candidate(root_index, candidate)
        self._database.executescript(_MARK_SIDE_FILES)
        self.is_concat_a_candidate = concat_path is not None and self._mark_output(concat_path)
        """Whether the file at `concat_path` would be an input if it were not the output."""
        while self._database.execute(_MARK_OUTPUTS).rowcount:
            pass
        self._database.execute(_CREATE_TASKS)
        self.task_count: int = self._database.execute("SELECT count(*) FROM tasks").fetchone()[0]
        if not self.task_count and concat_path and self.is_concat_a_candidate:
            raise UsageError(f"{concat_path} is the only input, and would be written over. Give --concat another file.")
        if not self.task_count:
            raise InputError(f"there is no graph file in {', '.join(map(str, paths))}.")
        self._validate_outputs(concat_path)

    def iterate_tasks(self) -> Iterator[Task]:
        """Yield every task."""
        return self._query_tasks(f"SELECT {_TASK_COLUMNS}, output FROM tasks ORDER BY rowid")

    def iterate_unverified_tasks(self) -> Iterator[Task]:
        """Yield, in COMPARE mode, the tasks whose output path holds a candidate that is not their recorded output."""
        query = f"""
            SELECT {_TASK_COLUMNS}, output FROM tasks
            WHERE output_location IN (SELECT location FROM candidates) ORDER BY rowid
        """
        for task in self._query_tasks(query):
            if task.output and is_nonempty_file(task.output):
                record = find_record(task.output)
                if record is None or record.source != get_source_name(task.path, task.output):
                    yield task._replace(write_mode=WriteMode.COMPARE)

    def select_tasks(self, tasks: Iterable[Task]) -> int:
        """Store `tasks` for `iterate_selected_tasks`, in place of the previous selection, and return their number."""
        self._database.execute("DELETE FROM selected")
        rows = ((task.number, _encode_path(task.output)) for task in tasks)
        return self._database.executemany("INSERT INTO selected VALUES (?, ?)", rows).rowcount

    def iterate_selected_tasks(self, write_mode: WriteMode) -> Iterator[Task]:
        """Yield the selected tasks, with `write_mode`."""
        query = (
            f"SELECT {_TASK_COLUMNS}, selected.output FROM selected JOIN tasks ON tasks.rowid = number ORDER BY number"
        )
        return (task._replace(write_mode=write_mode) for task in self._query_tasks(query))

    def _query_tasks(self, query: str) -> Iterator[Task]:
        for number, path, relative_path, output in self._database.execute(query):
            yield Task(number, os.fsdecode(path), os.fsdecode(relative_path), output and os.fsdecode(output))

    def _add_candidate(self, root_index: int, candidate: Candidate) -> None:
        location = get_location(candidate.path)
        output = None
        if not candidate.is_in_output_directory:
            values = get_placeholder_values(candidate.path, candidate.relative_path)
            self._add_reads(location, (fill_template(template, values) for template in self._input_templates))
            output = self._output_template and fill_output_template(self._output_template, values)
        role = "ignored" if candidate.is_in_output_directory else "input"
        paths = map(_encode_path, (candidate.path, candidate.relative_path, output, output and get_location(output)))
        encoded_location = _encode_path(location)
        if role == "input":  # a later PATH may name a file in the output directory
            self._database.execute("DELETE FROM candidates WHERE location = ? AND role = 'ignored'", [encoded_location])
        self._database.execute(
            "INSERT OR IGNORE INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?)",
            (encoded_location, root_index, *paths, role),
        )

    def _add_reads(self, reader: str | None, paths: Iterable[str]) -> None:
        for path in paths:
            for part in list_parts(path):
                row = (reader, part, get_location(part), get_identity(part))
                self._database.execute("INSERT INTO reads VALUES (?, ?, ?, ?)", list(map(_encode_path, row)))

    def _mark_output(self, path: str) -> bool:
        """Give the candidate at `path` the role of an output, and return whether there is one."""
        statement = "UPDATE candidates SET role = 'output' WHERE location = ?"
        return self._database.execute(statement, [_encode_path(get_location(path))]).rowcount > 0

    def _validate_outputs(self, concat_path: str | None) -> None:
        for task in self.iterate_tasks():
            self._add_output(task.path, task.output)
        self._add_output("--concat", concat_path)
        if row := self._database.execute(_FIND_OVERWRITTEN_INPUT).fetchone():
            input_path, output_path = map(os.fsdecode, row)
            alias = "" if get_location(input_path) == get_location(output_path) else f" as {output_path}"
            raise UsageError(f"{input_path} is an input, and would be written over{alias}. Send outputs elsewhere.")
        if row := self._database.execute(_FIND_COLLISION).fetchone():
            first, second = map(os.fsdecode, row)
            raise UsageError(
                f"{first} and {second} would write the same file. "
                "Tell them apart in -o with {name} or {rel}, or narrow with --glob."
            )

    def _add_output(self, owner: str, path: str | None) -> None:
        if path:
            row = (owner, path, resolve_path(path), get_identity(path))
            self._database.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", list(map(_encode_path, row)))


def _encode_path(path: str | None) -> bytes | None:
    return None if path is None else os.fsencode(path)
