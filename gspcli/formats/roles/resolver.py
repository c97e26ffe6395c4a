"""The one rule that assigns a role, such as the header or the id column, to a part of an input file.

A reader lists the candidates, each with its evidence. The strongest evidence wins. A tie between candidates that
give different results is an error, and a choice that rests on values alone gets a note.
"""

import operator
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from gspcli.errors import InputError
from gspcli.runtime.progress import note

_MAX_LISTED_CANDIDATES = 12


class Evidence(IntEnum):
    """The reason to assign a role to a candidate, weakest first."""

    DEFAULT = 0
    """The documented convention, which applies in the absence of any evidence."""
    VALUES = 1
    NAME = 2
    DECLARATION = 3
    """The file or its format states it."""
    OPTION = 4


class Candidate(NamedTuple):
    """One possible assignment of a role."""

    value: Any
    evidence: Evidence
    description: str
    """A noun phrase for messages, such as "column 'rank'"."""
    strength: tuple[float, ...] = ()
    """Ranks candidates of equal evidence; higher is stronger."""


def resolve_role(
    location: str,
    role: str,
    candidates: Iterable[Candidate],
    hint: str,
    *,
    are_equivalent: Callable[[Any, Any], bool] = operator.eq,
    affects_result: bool = True,
) -> Any:
    """Return the value of the candidate with the strongest evidence, or None if there is no candidate.

    Parameters
    ----------
    location
        The file name, with a line number if one applies. Messages start with it.
    role
        The role as a noun phrase, such as "the id column".
    candidates
        The possible assignments. Of equivalent ones, the first is returned.
    hint
        A sentence that names the option that assigns the role.
    are_equivalent
        Return True if two candidate values give the same result.
    affects_result
        If False, the current command does not depend on the role, so a tie gives the first candidate and a note.

    Raises
    ------
    InputError
        If the strongest candidates are not equivalent.
    """
    ranked = sorted(candidates, key=_get_rank, reverse=True)
    if not ranked:
        return None
    best = ranked[0]
    tied = [candidate for candidate in ranked[1:] if _get_rank(candidate) == _get_rank(best)]
    conflicting = [candidate for candidate in tied if not are_equivalent(best.value, candidate.value)]
    if conflicting:
        alternatives = " or ".join(each.description for each in [best, *conflicting][:_MAX_LISTED_CANDIDATES])
        message = f"{location}: {role} is ambiguous: it may be {alternatives}."
        if affects_result:
            raise InputError(f"{message} {hint}")
        note(f"{message} The first is used. {hint}")
    elif best.evidence is Evidence.VALUES:
        note(f"{location}: inferred from the values that {role} is {best.description}. {hint}")
    return best.value


def _get_rank(candidate: Candidate) -> tuple[Evidence, tuple[float, ...]]:
    return candidate.evidence, candidate.strength
