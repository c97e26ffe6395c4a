"""gspcli's Python functions. They check their input once, and then call the code that the commands call."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse

from gspcli.core.eigen.spectrum import Wanted, compute_spectrum
from gspcli.core.filters.eigenbasis import resolve_energy_share
from gspcli.core.filters.kernels import Kernel, build_kernel, kernel_of_function
from gspcli.core.filters.plan import Accuracy, plan
from gspcli.core.graph.adjacency import arc_matrix
from gspcli.core.graph.kinds import ALL_KINDS, with_kind
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.errors import InputError, UsageError, explain, first_few, option, options_as_keywords, suggest
from gspcli.formats.graphs.build import build_graph
from gspcli.formats.graphs.matrix import from_dense, from_sparse
from gspcli.formats.graphs.networkx_graph import from_networkx
from gspcli.formats.graphs.reader import read_input
from gspcli.formats.registry import Format
from gspcli.formats.roles.applicability import validate_graph_options, validate_id_column_applied
from gspcli.formats.tables import ids
from gspcli.model.arrays import Array, text
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option, check_value, checked
from gspcli.model.read_options import ReadOptions
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.progress import Collector, listening

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

KernelLike = str | Callable[[Array], Array]
_POSITIVE = Option("", positive=True)


class Note(UserWarning):
    """Something that a command would say on standard error, such as what was merged or dropped."""


@contextmanager
def _as_library() -> Iterator[None]:
    """Name options as keywords, turn notes into warnings, and failures of the system into gspcli's errors."""
    collector = Collector()
    try:
        with options_as_keywords(), listening(collector):
            yield
    except OSError as error:
        raise InputError(explain(error)[0]) from error
    for note in dict.fromkeys(collector.notes):
        warnings.warn(note, Note, stacklevel=4)


class Graph:
    """A weighted graph, from a square NumPy or SciPy matrix or from a NetworkX graph.

    `nodes` gives ids to a matrix's rows. The other keywords are the reading options, such as `negative="signed"`.
    """

    def __init__(self, source: Any, nodes: Iterable[object] | None = None, **options: Any) -> None:
        with _as_library():
            if hasattr(source, "is_directed") and hasattr(source, "adj"):
                name, parsed = "the graph", from_networkx("the graph", source)
            elif issparse(source):
                name, parsed = "the matrix", from_sparse("the matrix", coo_array(source))
            else:
                name, parsed = "the matrix", from_dense("the matrix", _numbers("the matrix", source, "biuf"))
            if nodes is not None:
                labels = text([str(node) for node in nodes])
                if len(labels) != len(parsed.nodes):
                    raise InputError(f"there are {len(labels):,} ids for {len(parsed.nodes):,} nodes.")
                if twice := ids.repeated(labels):
                    raise InputError(f"these ids come more than once: {first_few(twice)}.")
                parsed = replace(parsed, nodes=labels, unlabelled=False)
            read_options = _read_options(options)
            validate_graph_options(name, Format("not a file"), read_options)
            if read_options.input_format:
                raise UsageError(f"{option('input_format')} is for files. Give it to `read_graph`.")
            self._hold(Bundle(build_graph(name, parsed, read_options)), read_options)

    def _hold(self, bundle: Bundle, options: ReadOptions) -> "Graph":
        validate_id_column_applied(options, bundle.graph)
        self._graph = bundle.graph
        self._spectra: dict[tuple[str, float | None], SpectrumCache] = {}
        return self

    @property
    def nodes(self) -> list[str]:
        """The ids, in the order of the rows of every matrix and signal."""
        return self._graph.nodes.to_pylist()

    @property
    def adjacency(self) -> csr_array:
        """A copy of the symmetric weight matrix W."""
        return self._graph.adjacency.copy()

    @property
    def arcs(self) -> csr_array:
        """A copy of the matrix whose entry (u, v) weighs the arc u → v."""
        return arc_matrix(self._graph).copy()

    @property
    def directed(self) -> bool:
        """Whether the source declares direction, or `directed=True` was given."""
        return self._graph.directed

    @property
    def attributes(self) -> dict[str, Array]:
        """A copy of each node attribute."""
        columns = self._graph.attributes.items()
        return {name: np.array(c if isinstance(c, np.ndarray) else c.to_pylist()) for name, c in columns}

    def __repr__(self) -> str:
        return f"<gspcli.Graph of {len(self._graph.nodes):,} nodes and {len(self._graph.edge_weights):,} edges>"


def read_graph(path: str | os.PathLike[str], **options: Any) -> Graph:
    """Return the graph in a file or a bundle. The keywords are the reading options, such as `weight="length"`."""
    with _as_library():
        check_value("path", path, str | os.PathLike)
        read_options = _read_options(options)
        return Graph.__new__(Graph)._hold(read_input(Path(path), read_options), read_options)


def laplacian(graph: Graph, kind: str = "combinatorial", *, charge: float | None = None) -> csr_array:
    """Return the Laplacian of this kind."""
    with _as_library():
        return _spectrum_cache(graph, kind, charge).laplacian.matrix.copy()


def spectrum(
    graph: Graph,
    k: int | None = None,
    kind: str = "combinatorial",
    *,
    charge: float | None = None,
    largest: bool = False,
    skip_null: bool = False,
    vectors: bool = True,
    tol: float = Wanted.tol,
) -> Spectrum:
    """Return the k smallest or largest eigenpairs in ascending order, or all of them, with ‖Lu − λu‖ ≤ tol·λmax."""
    with _as_library():
        L = _spectrum_cache(graph, kind, charge).laplacian
        check_value("k", k, int | None, _POSITIVE)
        check_value("tol", tol, float, _POSITIVE)
        if k and k > len(L.degrees):
            raise InputError(f"{option('k', k)} is more than the {len(L.degrees):,} nodes.")
        found = compute_spectrum(L, Wanted(k and int(k), bool(largest), bool(skip_null), bool(vectors), tol))
        if k and found.size < k:
            raise InputError(f"only {found.size:,} eigenvalues are not zero. Lower {option('k')}.")
        return found


def filter(
    graph: Graph,
    x: ArrayLike,
    kernel: KernelLike,
    kind: str = "combinatorial",
    *,
    charge: float | None = None,
    tol: float | None = None,
    method: str | None = None,
    order: int | None = None,
    lmax: float | None = None,
) -> Array:
    """Return g(L)x, where x has a row for each node. A bank's kernels come one after another along the second axis."""
    with _as_library():
        cache = _spectrum_cache(graph, kind, charge)
        signals = _signals(x, len(cache.laplacian.degrees))
        _check_index(x, graph)
        columns = signals.reshape(len(signals), -1)
        built = resolve_energy_share(cache, _kernel(cache, kernel, lmax), columns)
        filtered = plan(cache, built, _accuracy(tol, method, order), columns.shape[1]).apply(columns)
        return filtered.reshape(signals.shape if len(built.names) == 1 else (len(signals), -1, *signals.shape[2:]))


def operator(
    graph: Graph,
    kernel: KernelLike,
    kind: str = "combinatorial",
    *,
    charge: float | None = None,
    tol: float | None = None,
    method: str | None = None,
    order: int | None = None,
    lmax: float | None = None,
) -> "LinearOperator":
    """Return g(L) as an operator that is planned once. That of a bank of f kernels has f·n rows, kernel by kernel."""
    from scipy.sparse.linalg import LinearOperator

    with _as_library():
        cache = _spectrum_cache(graph, kind, charge)
        planned = plan(cache, _kernel(cache, kernel, lmax), _accuracy(tol, method, order), uses=100)
    n, count = len(cache.laplacian.degrees), planned.kernels

    def forward(x: Array) -> Array:
        with _as_library():
            return np.vstack(np.hsplit(planned.apply(_signals(x, n).reshape(n, -1)), count))

    def backward(x: Array) -> Array:
        with _as_library():
            return planned.adjoint(np.hstack(np.vsplit(_signals(x, count * n).reshape(count * n, -1), count)))

    return LinearOperator((count * n, n), forward, backward, forward, planned.dtype, backward)


def _read_options(given: dict[str, Any]) -> ReadOptions:
    as_text = {name: str(value) for name, value in given.items() if name == "node_list" and value is not None}
    tables = given.get("node_table")
    paths = [] if tables is None else list(tables) if isinstance(tables, list | tuple) else [tables]
    for path in paths:
        check_value(option("node_table"), path, str | os.PathLike)
    options = checked(ReadOptions, {name: value for name, value in (given | as_text).items() if name != "node_table"})
    return replace(options, node_table=list(map(Path, paths)) or None)


def _spectrum_cache(graph: Graph, kind: str, charge: float | None) -> SpectrumCache:
    if not isinstance(graph, Graph):
        raise UsageError(f"the graph is a {type(graph).__name__}. Make it a graph with gspcli.Graph(…).")
    if kind not in ALL_KINDS:
        raise UsageError(f"there is no Laplacian {kind!r}. {suggest(str(kind), ALL_KINDS)}")
    check_value("charge", charge, float | None, Option("", min=-1, max=1))
    if (kind, charge) not in graph._spectra:
        graph._spectra[kind, charge] = SpectrumCache.of_bundle(with_kind(Bundle(graph._graph), kind, charge))
    return graph._spectra[kind, charge]


def _kernel(cache: SpectrumCache, kernel: KernelLike, lmax: float | None) -> Kernel:
    check_value("lmax", lmax, float | None, _POSITIVE)
    if isinstance(kernel, str):
        return build_kernel(kernel, lambda: lmax or cache.lmax())
    if not callable(kernel):
        raise UsageError("the kernel must be text, such as 'heat:t=2', or a function of the frequency.")
    return kernel_of_function(kernel)


def _accuracy(tol: float | None, method: str | None, order: int | None) -> Accuracy:
    check_value("tol", tol, float | None, _POSITIVE)
    check_value("method", method, str | None, Option("", choices=("exact", "chebyshev")))
    check_value("order", order, int | None, Option("", min=0, max=2**17))
    return Accuracy(tol, method, order)


def _numbers(name: str, given: ArrayLike, kinds: str) -> Array:
    try:
        array = np.asarray(given.toarray() if issparse(given) else given)  # type: ignore[union-attr]
    except ValueError:
        raise InputError(f"{name} has rows of different lengths.") from None
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} holds {array.dtype}, where real numbers are needed.")
    return array.astype(np.result_type(array.dtype, float), copy=False)


def _check_index(given: object, graph: Graph) -> None:
    """Refuse a pandas Series or DataFrame whose index lists the graph's nodes in another order."""
    index = getattr(given, "index", None)
    if index is None or not hasattr(index, "tolist") or index.tolist() == list(range(len(index))):
        return
    labels, nodes = list(map(str, index.tolist())), list(graph.nodes)
    if labels != nodes and set(labels) == set(nodes):
        raise InputError("the signal's index has the nodes in another order than the graph. Put it in that of `nodes`.")


def _signals(given: ArrayLike, n: int) -> Array:
    signals = _numbers("the signal", given, "biufc")
    if signals.shape[:1] != (n,) or not signals.size:
        raise InputError(f"the signal has the shape {signals.shape}, and needs a row for each of the {n:,} nodes.")
    if np.ma.is_masked(given) or not np.isfinite(signals).all():
        raise InputError("the signal has a missing or infinite value. Fill it in first.")
    return signals
