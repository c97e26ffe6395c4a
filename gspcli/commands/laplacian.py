"""`laplacian`: L, or one of the matrices that go with it."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from scipy.sparse import csr_array

from gspcli.commands.options import Lmax
from gspcli.commands.results import matrix_result, spectrum_cache, with_default_laplacian
from gspcli.commands.stage import GraphStage
from gspcli.core.filters.interval import check_scaled_power
from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.directed import transition
from gspcli.core.graph.kinds import DIRECTED_KINDS, laplacian_of
from gspcli.errors import InputError, UsageError
from gspcli.model.arrays import numbered
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result
from gspcli.model.sparse import diagonal
from gspcli.runtime import memory


@dataclass(frozen=True, kw_only=True)
class Laplacian(GraphStage):
    """Exports one of the graph's matrices, and passes L on in the bundle."""

    directed_kinds = DIRECTED_KINDS
    uses_direction = True
    ignores_exported_matrix = True
    examples = (
        "gspcli laplacian sensors.graphml -L normalized -o L.npz",
        "gspcli laplacian sensors.csv --matrix gcn --power 2 -o gcn.mtx",
        "gspcli laplacian sensors.graphml -L normalized | gspcli spectrum -k 4",
    )

    matrix: Annotated[
        Literal["laplacian", "adjacency", "degree", "incidence", "transition", "scaled", "gcn"],
        Option("Export adjacency, degree, incidence, transition, scaled or gcn instead.", "NAME"),
    ] = "laplacian"
    power: Annotated[int, Option("Export the matrix to this power.", "S", min=0, max=10_000)] = 1
    lmax: Lmax = None

    def run(self, bundle: Bundle) -> Result:
        """Return the named matrix to a power; the bundle that goes on holds L."""
        name, power = self.matrix, self.power
        bundle = replace(with_default_laplacian(bundle), keeps_laplacian=True)
        L, n, facts = laplacian_of(bundle), len(bundle.graph.nodes), dict[str, Any](matrix=name)
        if name == "incidence" and power != 1:
            raise UsageError("the incidence matrix is not square, so it has no --power.")
        if bundle.kind == "chung" and name == "gcn":
            raise UsageError("the gcn matrix has no form for -L chung. Use another -L, or --matrix scaled.")
        wants_arcs = self.reading.directed or bundle.graph.rules.directed or bundle.kind in DIRECTED_KINDS
        if wants_arcs and not L.signed_degrees and name in ("adjacency", "transition"):
            matrix = arc_matrix(bundle.graph) if name == "adjacency" else transition(arc_matrix(bundle.graph))
        elif name == "scaled":
            cache = spectrum_cache(bundle)
            lmax = self.lmax or cache.lmax() or 1.0
            check_scaled_power(cache, lmax, power)
            matrix, facts["lmax"] = L.matrix * (2 / lmax) - diagonal(np.ones(n)), lmax
        elif name == "degree":
            matrix = diagonal(L.degrees.copy())
            matrix.eliminate_zeros()
        else:
            matrix = getattr(L, "matrix" if name == "laplacian" else name)
        columns = numbered(matrix.shape[1]) if name == "incidence" else None
        if power != 1 or name not in ("laplacian", "adjacency"):  # those two are the graph itself
            bundle = replace(bundle, exported_matrix=name if power == 1 else f"{name}^{power}")
        result = matrix_result(bundle, matrix if power == 1 else _power(matrix, power), columns, **facts)
        return replace(result, report=(name, power) != ("laplacian", 1))


def _power(matrix: csr_array, power: int) -> csr_array:
    n = matrix.shape[0]
    result = diagonal(np.ones(n))
    for step in range(1, power + 1):
        sample = result[:: max(1, n // 200)]
        entries = (sample @ matrix).nnz * n / sample.shape[0]
        memory.require(20 * entries, f"power {step} of this matrix", "To apply it to a signal, use `filter -g poly:…`.")
        result = result @ matrix
        if not np.isfinite(result.data).all():
            raise InputError(f"power {step} of this matrix overflows. Use a lower --power.")
    result.sort_indices()
    return result
