"""Relates the columns of signals to the node attributes that were read from the same data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.model.graph import Graph
from gspcli.model.provenance import Provenance
from gspcli.model.signals import Signals


def resolve_sources(signals: Signals, graph: Graph) -> Signals:
    """Return `signals` with an explicit provenance, in which coincidences of names are removed.

    Two files may each have an array or a column `y`. A source name identifies an attribute only if their values agree.
    """
    provenance = signals.get_provenance()
    if not provenance.is_derived and len(provenance.sources) == len(signals.names):
        conflicts = set(find_conflicting_columns(signals, provenance.sources, graph))
        sources = tuple("" if index in conflicts else name for index, name in enumerate(provenance.sources))
        provenance = replace(provenance, sources=sources)
    return replace(signals, provenance=provenance)


def find_conflicting_columns(signals: Signals, names: Sequence[str], graph: Graph) -> list[int]:
    """Return each index j at which column j of `signals` differs from the numeric node attribute ``names[j]``.

    Names that are not numeric attributes are skipped, and so are nodes at which either value is missing.
    """
    attribute_names = {name.lower() for name in graph.attributes}
    conflicts = []
    for index, name in enumerate(names):
        if name.lower() not in attribute_names:
            continue
        _, attribute = graph.attribute(name)
        if not isinstance(attribute, np.ndarray):
            continue
        column = signals.matrix[:, [index]]
        values = (column.toarray() if isinstance(column, csr_array) else column)[:, 0]
        if ((values != attribute) & ~np.isnan(values) & ~np.isnan(attribute)).any():
            conflicts.append(index)
    return conflicts


def concatenate_provenance(parts: Sequence[Signals]) -> Provenance:
    """Return the provenance of the columns of all `parts`, in order."""
    provenances = [part.get_provenance().select_columns(range(len(part.names)), len(part.names)) for part in parts]
    return Provenance(
        sources=tuple(name for provenance in provenances for name in provenance.sources),
        is_columnwise=all(provenance.is_columnwise for provenance in provenances),
        is_derived=any(provenance.is_derived for provenance in provenances),
    )
