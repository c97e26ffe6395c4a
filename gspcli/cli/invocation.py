"""A parsed command line, and the way from its flat options to the dataclasses that declare them."""

import inspect
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from gspcli.cli.command_table import load
from gspcli.errors import UsageError, option
from gspcli.model.option import Option, OptionGroup, alternatives, check_value


@dataclass(frozen=True)
class Parameter:
    """One option or argument of a command."""

    name: str
    type: Any
    option: Option
    default: Any
    group: str | None = None
    """The title of the shared group that it belongs to."""

    @property
    def required(self) -> bool:
        """Whether it has no default."""
        return self.default is MISSING

    def converted(self, given: Any) -> Any:
        """Return the checked value of what was typed: a word, several words, a flag's setting, or nothing."""
        name = self.option.metavar if self.option.positional else option(self.option.name or self.name)
        name = f"-{self.option.short}" if self.option.short else name
        if given is None or given in ([], ()):
            if self.required:
                raise UsageError(f"{name} is missing.")
            return self.default
        kind = next(each for each in alternatives(self.type) if each is not type(None))
        if get_origin(kind) is list:
            return [replace(self, type=get_args(kind)[0]).converted(word) for word in given]
        try:
            value = kind(given) if kind in (int, float, Path) else given
        except ValueError:
            raise UsageError(f"{name}: {given!r} is not {'a whole number' if kind is int else 'a number'}.") from None
        check_value(name, value, kind, self.option)
        return value


@cache
def _declared(declaration: Any) -> list[tuple[str, Any, Option | OptionGroup, Any]]:
    """Return the name, type, description and default of each option field: a class's own before those it inherits."""
    depth = {name: index for index, base in enumerate(declaration.__mro__) for name in inspect.get_annotations(base)}
    described = (field for field in fields(declaration) if get_origin(field.type) is Annotated)
    ordered = sorted(described, key=lambda field: depth[field.name])
    return [(field.name, *get_args(field.type), field.default) for field in ordered]  # type: ignore[misc]


def parameters(declaration: Any, group: str | None = None) -> list[Parameter]:
    """Return all the options of a command, with its shared groups spelled out."""
    found = []
    for name, kind, description, default in _declared(declaration):
        if isinstance(description, OptionGroup):
            found += parameters(kind, description.title)
        else:
            found.append(Parameter(name, kind, description, default, group))
    return found


def construct(declaration: Any, values: dict[str, Any]) -> Any:
    """Return a command, or one group of options, from the flat values. Options that clash are refused."""
    return declaration(**{
        name: construct(kind, values) if isinstance(description, OptionGroup) else values[name]
        for name, kind, description, _ in _declared(declaration)
    })  # fmt: skip


@dataclass(frozen=True)
class Invocation:
    """A command's name with the values of all its options. It is plain data, so it can be sent to a worker."""

    name: str
    values: dict[str, Any]
    arguments: tuple[str, ...] = ()
    """The words as they were typed, for the history."""

    @property
    def declaration(self) -> Any:
        """The command's dataclass."""
        return load(self.name)

    def iterate_values(self) -> Iterator[tuple[str, Any]]:
        """Yield each option's name with its value, or with each item if the option is repeatable."""
        for name, value in self.values.items():
            for item in value if isinstance(value, list | tuple) else [value]:
                yield name, item

    def command(self, **settled: Any) -> Any:
        """Return the command, ready to run, with some values settled by the caller."""
        return construct(self.declaration, self.values | settled)
