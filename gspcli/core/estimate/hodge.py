"""The Helmholtz–Hodge decomposition of flows on edges, which is also ranking by least squares (HodgeRank)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.laplacian import Edges
from gspcli.core.linalg.conjugate_gradients import Solution
from gspcli.core.linalg.solve import Solver
from gspcli.errors import InputError, option
from gspcli.model.arrays import Array
from gspcli.runtime import memory


@dataclass(frozen=True)
class HodgeDecomposition:
    """Flows split into a gradient part and a circulation. Edge arrays have shape (m, d).

    Attributes
    ----------
    flow
        The flows f, without any factor √w.
    gradient
        The differences su − sv of the potential.
    potential
        The potential s, of shape (n, d), with the solver's diagnostics.
    explained
        The fraction of Σ w·f² in the gradient part, averaged over the flows. A zero flow counts as 1.
    """

    flow: Array
    gradient: Array
    potential: Solution
    explained: float

    @property
    def circulation(self) -> Array:
        """The part of the flows that no potential explains."""
        return self.flow - self.gradient


def decompose_flows(adjacency: csr_array, flows: Array, weighted: bool = False) -> HodgeDecomposition:
    """Find for each flow f the potential s that minimises Σ w·(f − su + sv)², with mean zero on each component.

    Parameters
    ----------
    adjacency
        The symmetric weight matrix, without negative entries.
    flows
        Real array of shape (m, d), with rows in the order and the orientation of `Edges.of`.
    weighted
        Whether `flows` holds √w·f, as the gradient Kᵀx does, instead of f.
    """
    if flows.dtype.kind == "c":
        raise InputError("the signal on the edges is complex, but a flow must be real. Use a real Laplacian.")
    edges = Edges.of(adjacency)
    if (min_weight := edges.weight.min(initial=0)) < 0:
        raise InputError(
            f"the least-squares weight of a flow cannot be negative, but an edge has the weight {min_weight:g}. "
            f"Read the graph with {option('negative', 'absolute')}, or {option('unweighted')}."
        )
    memory.require(40.0 * flows.size, "splitting the flows", f"Take fewer of them, with {option('column')}.")
    if weighted:
        flows = flows / np.sqrt(edges.weight)[:, None]
    scales = _compute_scales(flows)
    rhs = edges.differences(adjacency.shape[0]).T @ (flows * (1 / scales) * edges.weight[:, None])
    solution = Solver(adjacency, columns=flows.shape[1]).solve(rhs)
    potential = solution.values * scales
    gradient = potential[edges.source] - potential[edges.target]
    gradient_energy = edges.weight @ (gradient / scales) ** 2
    total_energy = edges.weight @ (flows / scales) ** 2
    fractions = np.divide(gradient_energy, total_energy, out=np.ones(len(total_energy)), where=total_energy > 0)
    return HodgeDecomposition(flows, gradient, replace(solution, values=potential), float(fractions.mean()))


def _compute_scales(flows: Array) -> Array:
    """Return a power of two near each flow's largest magnitude, so that squares neither overflow nor underflow."""
    return np.ldexp(1.0, np.frexp(abs(flows).max(0, initial=0))[1].clip(-1000, 1000))
