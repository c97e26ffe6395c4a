"""A graph's Laplacian, by the name of its kind."""

from dataclasses import replace

import numpy as np

from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.components import Components
from gspcli.core.graph.laplacian import KINDS, Laplacian, reject_signed_degrees
from gspcli.errors import InputError, UsageError, option
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph

MAGNETIC_KINDS = ("magnetic", "magnetic-normalized")
DIRECTED_KINDS = (*MAGNETIC_KINDS, "chung")
ALL_KINDS = (*KINDS, *DIRECTED_KINDS)
DEFAULT_CHARGE = 0.25


def laplacian_of(bundle: Bundle) -> Laplacian:
    """Return the Laplacian of the bundle's kind. It is built once for each graph."""
    graph, kind = bundle.graph, bundle.kind or "combinatorial"
    if (key := (kind, bundle.charge)) not in graph.derived:
        if kind in DIRECTED_KINDS:
            built = _directed_laplacian(graph, kind, DEFAULT_CHARGE if bundle.charge is None else bundle.charge)
        else:
            built = Laplacian.from_adjacency(kind, graph.adjacency, graph.signed_degrees)
        if built.kind != "combinatorial":
            _refuse_subnormal_degrees(graph, built.degrees)
        graph.derived[key] = built
    return graph.derived[key]


def with_kind(bundle: Bundle, kind: str | None, charge: float | None = None) -> Bundle:
    """Return the bundle under another Laplacian or charge, without what belonged to the last one."""
    kind = kind or bundle.kind
    if kind in MAGNETIC_KINDS:
        charge = float(next(given for given in (charge, bundle.charge, DEFAULT_CHARGE) if given is not None))
    elif charge is not None:
        raise UsageError(f"{option('charge')} belongs with {option('kind', 'magnetic')} or magnetic-normalized.")
    if kind in DIRECTED_KINDS and not bundle.graph.directed:
        bundle = replace(bundle, graph=replace(bundle.graph, directed=True))
    if (kind, charge) == (bundle.kind, bundle.charge):
        return bundle
    if bundle.kind is not None and (bundle.coefficients or bundle.edge_signal):
        held, back = ("coefficients", "igft") if bundle.coefficients else ("edge signal", "divergence")
        old, new = (
            option("kind", name) + (f" {option('charge', q)}" if q is not None else "")
            for name, q in ((bundle.kind, bundle.charge), (kind, charge))
        )
        raise InputError(f"the bundle's {held} came from {old}. Run `{back}` before {new}.")
    return replace(bundle, kind=kind, charge=charge, spectrum=None, lmax=None)


def _directed_laplacian(graph: Graph, kind: str, charge: float) -> Laplacian:
    from gspcli.core.graph.directed import chung_laplacian, magnetic_laplacian

    if graph.signed_degrees:
        reject_signed_degrees(graph.adjacency, f"{option('kind', kind)} takes the weights as those of directed edges")
    if kind == "chung":
        return chung_laplacian(arc_matrix(graph), Components.of(graph.adjacency))
    return magnetic_laplacian(arc_matrix(graph), charge, normalized=kind != "magnetic")


def _refuse_subnormal_degrees(graph: Graph, sums: Array) -> None:
    """Refuse two linked nodes whose degrees are both so small that 1/√(du·dv) may overflow."""
    faint = np.flatnonzero((sums > 0) & (sums < np.finfo(float).smallest_normal))
    if len(faint) and len(pairs := graph.adjacency[faint][:, faint].indices):
        row = int(faint[pairs[0]])
        raise InputError(
            f"node {graph.nodes[row].as_py()!r} has the degree {sums[row]:.2g}, which is too small to divide by. "
            "Rescale the weights, or leave out those below 1e-307."
        )
