"""The index base: whether a file numbers its nodes from 0 or from 1."""

from gspcli.errors import option
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role


def list_feasible_bases(lowest_index: int, highest_index: int, node_count: int | None) -> list[int]:
    """Return each base, 1 before 0, for which all indices name one of `node_count` nodes, if that is known."""
    bases = [base for base in (1, 0) if base <= lowest_index]
    return [base for base in bases if node_count is None or highest_index < base + node_count]


def resolve_index_base(file_name: str, feasible_bases: list[int], format_base: int | None) -> int:
    """Return the base that the format declares if it is feasible, and else the one that the indices allow.

    If the format has no base and both are feasible, only a join by position depends on it. The result is then 1,
    with a note, and the caller must reject such a join.
    """
    candidates = []
    for base in feasible_bases:
        evidence = Evidence.DECLARATION if base == format_base else Evidence.VALUES
        candidates.append(Candidate(base, evidence, str(base)))
    hint = f"{option('node_list', 'A..B')} sets the ids."
    return resolve_role(file_name, "the number of the first node", candidates, hint, affects_result=False)
