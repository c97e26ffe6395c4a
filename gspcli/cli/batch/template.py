"""Placeholders. They are substituted into parsed values, so a file name is never parsed as an option."""

import os
import re
from functools import cache
from pathlib import PurePath

from gspcli.errors import UsageError, suggest

_NAMES = ("path", "stem", "name", "dir", "rel")
_PLACEHOLDER = re.compile(r"\{(\w*)\}")


def has_placeholder(value: object) -> bool:
    """Return whether `str(value)` contains a placeholder. Raise UsageError for an unknown one."""
    names = _PLACEHOLDER.findall(str(value))
    for name in names:
        if name not in _NAMES:
            raise UsageError(f"there is no placeholder {{{name}}}. {suggest(name, _NAMES)}")
    return bool(names)


def get_placeholder_values(path: str, relative_path: str) -> dict[str, str]:
    """Return each placeholder's value for the file at `path`, which is at `relative_path` in the searched directory."""
    directory, name = os.path.split(path)
    stem = _get_stem(name)
    relative_stem = os.path.join(os.path.dirname(relative_path), stem)
    return {"path": path, "stem": stem, "name": name, "dir": directory or ".", "rel": relative_stem}


def fill_template(template: str, values: dict[str, str]) -> str:
    """Return `template` with its placeholders replaced. Braces in `values` are not expanded."""
    return _PLACEHOLDER.sub(lambda match: values[match[1]], template)


def get_output_directory(template: str) -> str:
    """Return the directory that `template` names before its first placeholder, or an empty string."""
    return os.path.dirname(template.partition("{")[0])


def fill_output_template(template: str, values: dict[str, str]) -> str:
    """Return the output path. Raise UsageError if a `..` from `values` takes it out of the output directory."""
    output_path = fill_template(template, values)
    directory = get_output_directory(template)
    if ".." not in output_path or os.path.normpath(directory) == ".":
        return output_path
    template_parts = PurePath(template[len(directory) :]).parts
    is_inside = PurePath(os.path.abspath(output_path)).is_relative_to(os.path.abspath(directory))
    if not is_inside and ".." not in template_parts:
        raise UsageError(
            f"the output of {values['path']} would be {output_path}, which is outside {directory}. "
            "Use {rel} or {stem} in -o."
        )
    return output_path


def _get_stem(name: str) -> str:
    """Return `name` without its extension, unless only dots would remain: `..` would name another directory."""
    stem = _compile_extension_pattern().sub("", name, count=1)
    return stem if stem.strip(".") else name


@cache
def _compile_extension_pattern() -> re.Pattern[str]:
    """Return a pattern for any format's extension, followed by any compression suffix."""
    from gspcli.formats.registry import FORMATS

    extensions = (extension for format in FORMATS.values() for extension in format.extensions.split())
    alternatives = "|".join(map(re.escape, extensions))
    return re.compile(rf"(?<=[^/])(\.({alternatives}))?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
