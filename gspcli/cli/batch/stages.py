"""Parses the STAGES argument of a batch, and fills its placeholders."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from gspcli.cli.batch.template import fill_template, has_placeholder
from gspcli.cli.invocation import Invocation, construct
from gspcli.commands.options import OutputOptions
from gspcli.commands.stage import GraphStage, Stage
from gspcli.errors import UsageError
from gspcli.model.read_options import ReadOptions, node_range


def parse_stages(text: str) -> tuple[Invocation, ...]:
    """Parse and validate `STAGE | STAGE …`. If the first stage names no input, it reads `{path}`."""
    from gspcli.cli.app import parse

    stages: list[Invocation] = []
    for words in _split_stages(text):
        stage = parse(words[1:] if words[0] == "gspcli" and words[1:] else words)
        if isinstance(stage, int) or not issubclass(stage.declaration, Stage):
            raise UsageError(f"`{' '.join(words)}` is not a stage.")
        _validate_stage(stage, is_first=not stages)
        if not stages and "input" in stage.values and stage.values["input"] is None:
            stage = replace(stage, values={**stage.values, "input": Path("{path}")})
        if not has_variable_settings(stage):
            stage.command()  # validates the combination of options
        stages.append(stage)
    variable_stages = list(filter(depends_on_file, stages))
    if not variable_stages:
        raise UsageError("the stages never use the files. Leave out the first one's input, or use {path}.")
    return tuple(stages)


def list_input_templates(stage: Invocation) -> list[str]:
    """Return the templates of the files that `stage` reads."""
    return [str(value) for name, value in stage.iterate_values() if _is_path(name, value)]


def depends_on_file(stage: Invocation) -> bool:
    """Return whether any option of `stage` has a placeholder."""
    return has_placeholder(list(stage.values.values()))


def has_variable_settings(stage: Invocation) -> bool:
    """Return whether a value other than a path has a placeholder, and so can only be validated for each file."""
    return has_placeholder([value for name, value in stage.iterate_values() if not _is_path(name, value)])


def fill_stage(stage: Invocation, placeholder_values: dict[str, str], working_directory: str) -> Invocation:
    """Return `stage` with its placeholders replaced, and its relative paths joined to `working_directory`."""

    def fill_value(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [fill_value(name, item) for item in value]
        if _is_path(name, value):
            return type(value)(os.path.join(working_directory, fill_template(str(value), placeholder_values)))
        return fill_template(value, placeholder_values) if isinstance(value, str) else value

    values = {name: fill_value(name, value) for name, value in stage.values.items() if value}
    arguments = tuple(fill_template(argument, placeholder_values) for argument in stage.arguments)
    return Invocation(stage.name, stage.values | values, arguments)


def _validate_stage(stage: Invocation, is_first: bool) -> None:
    if replace(construct(OutputOptions, stage.values), quiet=False) != OutputOptions():
        raise UsageError(f"give -o, --format, --plot, --force and --threads to batch itself, not to {stage.name}.")
    if not is_first and (
        not issubclass(stage.declaration, GraphStage)
        or stage.values["input"]
        or construct(ReadOptions, stage.values) != ReadOptions()
    ):
        raise UsageError(f"only the first stage can read or make a graph, and {stage.name} comes later.")
    if "-" in list_input_templates(stage):
        raise UsageError(f"{stage.name} cannot read standard input in a batch.")


def _split_stages(text: str) -> list[list[str]]:
    """Split at each | outside quotes, and each stage into words, as a shell would. Nothing is expanded."""
    stages = []
    unclosed_text = ""
    for segment in text.split("|"):
        try:
            stages.append(shlex.split(unclosed_text + segment))
            unclosed_text = ""
        except ValueError:
            unclosed_text += segment + "|"
    if unclosed_text or not all(stages):
        raise UsageError("the stages have an open quote, or one of them is empty.")
    return stages


def _is_path(name: str, value: object) -> bool:
    """Return whether a single value of the option `name` is a path."""
    return isinstance(value, Path) or (name == "node_list" and isinstance(value, str) and node_range(value) is None)
