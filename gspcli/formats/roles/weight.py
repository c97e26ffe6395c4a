"""The weight role: which edge column holds the weights."""

from gspcli.errors import InputError, option, suggest
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.model.read_options import EdgeRules


def resolve_weight(file_name: str, parsed: ParsedGraph, rules: EdgeRules, may_imply: bool) -> EdgeColumn | None:
    """Return the column of weights or distances, or None if the graph is unweighted.

    `may_imply` is False if the column that the format or the values imply is needed as a signal.
    """
    if rules.unweighted:
        return None
    requested = rules.weight or rules.distance
    name = requested or "weight"
    candidates = []
    for column in parsed.fields:
        strength = (column.name == name, column.name.lower() == name.strip().lower(), str(column.position) == name)
        if any(strength):
            description = f"column {column.position or repr(column.name)}"
            candidates.append(Candidate(column, Evidence.OPTION if requested else Evidence.NAME, description, strength))
    if requested and not candidates:
        choices = [column.name.removeprefix("column ") for column in parsed.fields]
        raise InputError(f"{file_name} has no edge column or attribute {requested!r}. {suggest(requested, choices)}")
    if not candidates and parsed.implied and may_imply:
        evidence = Evidence.VALUES if parsed.implied_is_guess else Evidence.DECLARATION
        candidates.append(Candidate(parsed.implied, evidence, parsed.implied.name))
    hint = f"{option('weight', 'NAME')} or {option('unweighted')} decides."
    return resolve_role(file_name, "the weight", candidates, hint)
