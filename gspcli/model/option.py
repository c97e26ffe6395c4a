"""Options are declared once, as annotated fields of a dataclass. The command line and Python both read them there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from gspcli.errors import UsageError, option, suggest

Group = TypeVar("Group")


@dataclass(frozen=True)
class Option:
    """What a field's type cannot say. The option is named after the field, and a list may be given repeatedly."""

    help: str
    metavar: str = ""
    short: str = ""
    """A one-letter spelling."""
    name: str = ""
    """The name, where the field cannot have it."""
    positional: bool = False
    min: float | None = None
    max: float | None = None
    positive: bool = False
    choices: Sequence[str] = ()
    """The allowed words, where they come from a table and so cannot be a Literal."""
    complete: Callable[[str], list[str]] | None = None
    """Gives the shell's completions of a partly typed value."""

    def problem(self, value: object) -> str | None:
        """Return what is wrong with a value of the right type, if anything."""
        if isinstance(value, list | tuple):
            return next(filter(None, map(self.problem, value)), None)
        if self.choices and value is not None and value not in self.choices:
            return f"{value!r} is not one of {', '.join(self.choices)}."
        if not isinstance(value, Real):
            return None
        if not isinstance(value, Integral) and not math.isfinite(value):
            return "it must be a finite number."
        if self.positive and value <= 0:
            return "it must be above zero."
        if self.min is not None and value < self.min:
            return f"it must be at least {self.min:,}."
        return f"it must be at most {self.max:,}." if self.max is not None and not value <= self.max else None


@dataclass(frozen=True)
class OptionGroup:
    """Marks a field whose type is itself a dataclass of options, which several commands share."""

    title: str


def alternatives(kind: Any) -> tuple[Any, ...]:
    """Return the members of a union of types, or else the type itself."""
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def check_value(name: str, value: object, kind: Any, described: Option | None = None) -> None:
    """Refuse the named option's value, unless it has the declared type and lies within the declared limits."""
    kinds = alternatives(kind)
    item_types = [get_args(member)[0] for member in kinds if get_origin(member) is list]
    if item_types and isinstance(value, list):
        for item in value:
            check_value(name, item, item_types[0], described)
        return
    words = [word for each in kinds if get_origin(each) is Literal for word in get_args(each)]
    classes = tuple({int: Integral, float: Real}.get(each, each) for each in kinds if get_origin(each) is None)
    if words and value is not None:
        problem = Option("", choices=words).problem(str(value))
    elif not isinstance(value, classes):
        problem = f"it must be {' or '.join(each.__name__ for each in kinds)}, not {type(value).__name__}."
    else:
        problem = described.problem(value) if described else None
    if problem:
        raise UsageError(f"{name}: {problem}")


def checked(declaration: type[Group], given: dict[str, Any]) -> Group:
    """Return a dataclass of options from a Python caller's keywords."""
    declared = get_type_hints(declaration, include_extras=True)
    for name, value in given.items():
        if name not in declared:
            raise UsageError(f"there is no option {name!r}. {suggest(name, declared)}")
        check_value(option(name), value, *get_args(declared[name]))
    return declaration(**given)


def at_most_one(**given: object) -> None:
    """Refuse options that exclude each other."""
    names = [option(name) for name, value in given.items() if value is not None and value is not False and value != []]
    if len(names) > 1:
        raise UsageError(f"{' and '.join(names)} exclude each other. Give one of them.")
