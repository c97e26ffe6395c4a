"""Everything that determines a batch's results, in a form that `--resume` can compare."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from gspcli import __version__
from gspcli.cli.batch.discovery import list_parts
from gspcli.cli.batch.provenance import STREAM, Provenance, read_state
from gspcli.cli.batch.task import Task
from gspcli.cli.batch.template import fill_template, get_placeholder_values, has_placeholder


@dataclass(frozen=True)
class Recipe:
    """The version, the settings and the shared inputs of a batch, and the templates of each task's own inputs."""

    description: str
    input_templates: tuple[str, ...]

    @classmethod
    def create(cls, settings: object, input_templates: Sequence[str]) -> "Recipe":
        """Return the recipe. Files that all tasks share are checksummed now, once.

        Parameters
        ----------
        settings
            The stages and the output options. Its `repr` must be the same in every run, and may hold placeholders.
        input_templates
            The templates of the files that the stages read.
        """
        shared_paths = [template for template in input_templates if not has_placeholder(template)]
        shared_contents = [_describe_content(part) for path in shared_paths for part in list_parts(path)]
        own_templates = dict.fromkeys(["{path}", *filter(has_placeholder, input_templates)])
        return cls(repr((__version__, settings, shared_contents, "{path}")), tuple(own_templates))

    def read_provenance(self, task: Task, working_directory: str) -> Provenance:
        """Return the provenance of a result. Call this before reading the inputs, so that a later change shows."""
        digest, input_paths = self._instantiate(task, working_directory)
        return Provenance(digest, tuple(map(read_state, input_paths)))

    def is_current(self, task: Task, provenance: Provenance | None) -> bool:
        """Return whether a result with `provenance` is what `task` would compute now."""
        return provenance is not None and provenance.is_current(*self._instantiate(task, ""))

    def _instantiate(self, task: Task, working_directory: str) -> tuple[str, list[str]]:
        """Return the digest of the recipe for `task`, and the paths of the task's own inputs."""
        values = get_placeholder_values(task.path, task.relative_path)
        digest = hashlib.sha256(os.fsencode(fill_template(self.description, values))).hexdigest()[:32]
        paths = (os.path.join(working_directory, fill_template(template, values)) for template in self.input_templates)
        return digest, [part for path in paths for part in list_parts(path)]


def _describe_content(path: str) -> object:
    state = read_state(path)
    if state == STREAM:
        return uuid4().hex  # equal to no other run's
    return state and (state.size, state.checksum)
