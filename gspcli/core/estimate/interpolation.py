"""Missing values of least Dirichlet energy: Luu·xu = −Luk·xk, with u the unknown nodes and k the known ones."""

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.components import Components, null_vectors
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.graph.subgraphs import induced_subgraphs
from gspcli.core.linalg.conjugate_gradients import NotConverged
from gspcli.core.linalg.solve import Solver
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array, down_columns
from gspcli.model.sparse import row_indices, with_entries
from gspcli.runtime.progress import progress
from gspcli.runtime.threads import parallel_map

_BATCH_UNKNOWNS = 2**18
_ERROR_TOL, _RESIDUAL_TOL = 1e-11, 1e-13
_FAINT = 1e-11


def unanchored(laplacian: Laplacian, missing: Array) -> Array:
    """Return, for each node and signal, whether its whole component has no known value.

    An edge that is lost in the rounding of both its ends' degrees cannot carry a value, and does not count.
    """
    W, degrees = laplacian.adjacency, laplacian.degrees
    if W.nnz and abs(W.data).min() < _FAINT * degrees.max():
        W = with_entries(W, abs(W.data) >= _FAINT * np.minimum(degrees[row_indices(W)], degrees[W.indices])).copy()
        W.eliminate_zeros()
    return np.broadcast_to(_over_components(Components.of(W), np.logical_and, missing), missing.shape)


def interpolate(laplacian: Laplacian, signals: Array) -> Array:
    """Return the signals with each NaN filled in. Every component must have a known value.

    Only the deviations from each component's mean are solved for, so an offset costs no accuracy.
    """
    missing, W = np.isnan(signals), laplacian.adjacency
    if not missing.any():
        return signals
    parts, signed = Components.of(W), W.data.min() < 0
    # The normalized energy of x is the combinatorial energy of D^-½x; the random-walk energy is the combinatorial one.
    root = laplacian.root_degrees if laplacian.kind == "normalized" else None
    values = signals if root is None else signals / root
    signs = np.sign(null_vectors(laplacian, parts))[:, None] if signed else np.ones((1, 1))
    weights = ~missing * laplacian.root_degrees**2
    weights /= _over_components(parts, np.add, weights)
    low, high = (_over_components(parts, extreme, values) for extreme in (np.fmin, np.fmax))
    deviations = np.where(missing, 0, values)
    weights *= deviations
    offsets = signs * _over_components(parts, np.add, signs * weights if signed else weights)
    del weights
    np.subtract(deviations, offsets, out=deviations, where=~missing)
    # Signals that share a system share its tolerance, so each is brought to the same size.
    sizes = down_columns(np.maximum, abs(deviations if root is None else deviations * root))
    deviations /= np.where(sizes > 0, sizes, 1)

    _fill_gaps(W, deviations, missing, None if root is None else 1 / root[:, 0], laplacian.signed_degrees)
    deviations *= sizes
    deviations += offsets
    if not signed:  # by the maximum principle, anything beyond the known range is rounding
        np.clip(deviations, low, high, out=deviations)
    return np.where(missing, deviations if root is None else deviations * root, signals)


def _over_components(parts: Components, function: np.ufunc, values: Array) -> Array:
    """Combine each column within each component. The result broadcasts against the values."""
    if len(parts.sizes) == 1:
        return down_columns(function, values)[None]
    return parts.reduce(function, values)[parts.labels]


def _fill_gaps(W: csr_array, values: Array, missing: Array, scales: Array | None, signed_degrees: bool) -> None:
    """Overwrite the missing values, which come as zeros. `scales` are those of the residual, as in `Solver.solve`."""
    n, d = values.shape
    # Scaling W changes no solution, and lifts the faintest weights clear of underflow.
    W = with_entries(W, np.ldexp(W.data, 200 - np.frexp(abs(W.data).max())[1]))
    sizes, same_gaps = abs(W) if W.data.min() < 0 and not signed_degrees else W, (missing == missing[:, :1]).all()
    pull, anchoring = parallel_map(
        lambda pair: pair[0] @ pair[1], [(W, values), (sizes, ~missing[:, : 1 if same_gaps else d])]
    )

    def solve(keys: Array, shift: Array, sides: Array) -> Array:
        solver = Solver(induced_subgraphs(W, keys), shift, sides.shape[1], signed_degrees=signed_degrees)
        try:
            if scales is None:
                return solver.solve(sides, _ERROR_TOL).values
            return solver.solve(sides, _RESIDUAL_TOL, scales[keys % n]).values
        except NotConverged:
            remedy = f"Narrow their range, or use {option('unweighted')}."
            raise AccuracyError(f"the weights are too uneven to solve for the missing values. {remedy}") from None

    if same_gaps:
        rows = np.flatnonzero(missing[:, 0])
        values[rows] = solve(rows, anchoring[rows, 0], pull[rows])
        return
    # Signals with gaps of their own go in batches, each as one block-diagonal system.
    width = max(1, int(_BATCH_UNKNOWNS / (missing.sum() / d + W.nnz / 64)))
    with progress("interpolating", d) as advance:

        def fill(start: int) -> None:
            keys = np.flatnonzero(missing[:, start : start + width].T)
            if len(keys):
                places = keys % n, start + keys // n
                values[places] = solve(keys, anchoring[places], pull[places][:, None])[:, 0]
            advance(width)

        parallel_map(fill, range(0, d, width))
