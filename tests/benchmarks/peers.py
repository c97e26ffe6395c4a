"""The scripts that an expert would write instead: python peers.py NAME ARGUMENT… OUTPUT

Each imports only what it uses, and is told whatever gspcli has to find out for itself, such as the order.
"""

import sys

import numpy as np


def read(path):
    """Return W from an edge list by pandas on Arrow, or from Matrix Market or SNAP's format."""
    import scipy.sparse as sp

    if path.endswith(".mtx"):
        from scipy.io import mmread

        W = sp.csr_array(mmread(path), dtype=float)
        return W - sp.diags_array(W.diagonal())
    import pandas as pd

    if path.endswith(".csv"):
        table = pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow")
    else:
        table = pd.read_csv(path, sep="\t", comment="#", header=None)
    ends = pd.concat([table.iloc[:, 0], table.iloc[:, 1]], ignore_index=True)
    codes, ids = pd.factorize(ends, sort=ends.dtype.kind == "i")
    weights = table["weight"].to_numpy() if "weight" in table else np.ones(len(table))
    W = sp.csr_array((weights, tuple(np.split(codes.astype(np.int32), 2))), shape=(len(ids), len(ids)))
    W = W.maximum(W.T)
    return W - sp.diags_array(W.diagonal()) if W.diagonal().any() else W


def laplacian_of(W, kind="combinatorial"):
    import scipy.sparse as sp

    degrees = W.sum(1)
    L = (sp.diags_array(degrees) - W).tocsr()
    if kind == "combinatorial":
        return L
    scale = sp.diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    return (scale @ L @ scale).tocsr()


def save_laplacian(W, out):
    import scipy.sparse as sp

    sp.save_npz(out, laplacian_of(W), compressed=False)


def pandas_laplacian(path, out):
    save_laplacian(read(path), out)


def igraph_laplacian(path, out):
    sys.modules["matplotlib"] = None  # igraph would load it, where it is installed
    import igraph
    import scipy.sparse as sp

    graph = igraph.Graph.Read_GraphML(path)
    W = sp.csr_array((graph.es["weight"], tuple(np.array(graph.get_edgelist()).T)), shape=(graph.vcount(),) * 2)
    save_laplacian(W + W.T, out)


def networkx_laplacian(path, out):
    import networkx as nx

    save_laplacian(nx.to_scipy_sparse_array(nx.read_graphml(path)), out)


def pandas_table(path, out):
    import pandas as pd

    L = laplacian_of(read(path)).tocoo()
    pd.DataFrame({"source": L.row, "target": L.col, "value": L.data}).to_csv(out, index=False)


def igraph_graphml(path, out):
    import igraph
    import scipy.sparse as sp

    W = sp.triu(read(path)).tocoo()
    igraph.Graph(W.shape[0], np.c_[W.row, W.col], edge_attrs={"weight": W.data.tolist()}).write_graphml(out)


def pygsp_graph(W, kind):
    import pygsp

    return pygsp.graphs.Graph(W, lap_type=kind)


def pygsp_filter(path, signals, kind, kernel, order, lmax, out):
    """A heat filter needs only a bound on λmax. A bank needs λmax, and then takes ours, to give the same bank."""
    import pygsp

    graph = pygsp_graph(read(path), kind)
    if kernel == "heat":
        graph.estimate_lmax(method="bounds")
        bank = pygsp.filters.Heat(graph, scale=graph.lmax)
    else:
        graph.estimate_lmax()
        graph._lmax = float(lmax)
        bank = pygsp.filters.MexicanHat(graph, 6)
    x = np.load(signals)
    coefficients = pygsp.filters.compute_cheby_coeff(bank, m=int(order), i=0)
    if bank.Nf > 1:
        coefficients = [pygsp.filters.compute_cheby_coeff(bank, m=int(order), i=i) for i in range(bank.Nf)]
    y = pygsp.filters.cheby_op(graph, np.array(coefficients), x if x.shape[1] > 1 else x[:, 0])
    np.save(out, y.reshape(bank.Nf, len(x), -1))


def networkx_pygsp(path, out):
    import networkx as nx
    import pygsp

    source = nx.read_graphml(path)
    graph = pygsp_graph(nx.to_scipy_sparse_array(source), "combinatorial")
    graph.estimate_lmax()
    x = np.array([value for _, value in source.nodes(data="value")])
    np.save(out, pygsp.filters.Heat(graph, scale=graph.lmax).filter(x, order=30))


def pygsp_basis(path, kind, k, out):
    graph = pygsp_graph(read(path), kind)
    graph.compute_fourier_basis(int(k) or None)
    np.save(out, graph.U)


def scipy_spectrum(path, kind, k, recipe, out):
    """The null space is written down, and the rest comes from the largest component, as gspcli would have it."""
    import scipy.sparse as sp
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, splu

    W = read(path)
    count, labels = connected_components(W, connection="strong")
    if count > 1:
        giant = labels == np.bincount(labels).argmax()
        W = W[giant][:, giant]
    L, k = laplacian_of(W, kind), int(k)
    n, top = L.shape[0], 2 * L.diagonal().max()
    random = np.random.default_rng(0)
    if recipe == "shift-invert":
        shifted = (L + 1e-9 * top * sp.eye_array(n)).tocsc()
        factor = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        values, _ = eigsh(L, k, sigma=-1e-9 * top, OPinv=LinearOperator(L.shape, factor.solve, dtype=float), tol=1e-10)
    elif recipe == "lanczos":
        flipped = (top * sp.eye_array(n) - L).tocsr()
        values = top - eigsh(flipped, k, which="LA", tol=1e-10, ncv=max(2 * k + 1, 40), v0=random.random(n))[0]
    else:
        jacobi, start = sp.diags_array(1 / L.diagonal()), random.standard_normal((n, k))
        values, _ = lobpcg(L, start, M=jacobi, largest=False, tol=1e-10 * top / 2, maxiter=5000)
    np.save(out, np.sort(values))


def networkx_loop(folder, out):
    from pathlib import Path

    import networkx as nx

    Path(out).mkdir(exist_ok=True)
    for path in Path(folder).iterdir():
        W = nx.to_numpy_array(nx.read_graphml(path))
        np.save(Path(out, path.stem), np.linalg.eigvalsh(np.diag(W.sum(1)) - W)[:8])


def scipy_energy(path, signals, out):
    x = np.load(signals)
    np.save(out, np.einsum("ij,ij->j", x, laplacian_of(read(path)) @ x))


def scipy_info(path, out):
    from scipy.sparse.csgraph import connected_components

    W = read(path)
    np.save(out, [W.shape[0], W.nnz // 2, connected_components(W)[0]])


def scipy_locality(path, out):
    from scipy.sparse.csgraph import dijkstra

    W = read(path)
    L, response = laplacian_of(W), np.eye(1, W.shape[0])[0]
    for _ in range(3):
        response = L @ response
    hops = dijkstra(W, indices=0, unweighted=True, limit=4)
    near = np.isfinite(hops)
    np.save(out, np.bincount(hops[near].astype(int), response[near] ** 2) / (response @ response))


def dense_gft(path, signals, out):
    vectors = np.linalg.eigh(laplacian_of(read(path)).toarray())[1]
    np.save(out, vectors.T @ np.load(signals))


def pygsp_divergence(path, signals, out):
    graph = pygsp_graph(read(path), "combinatorial")
    graph.compute_differential_operator()
    np.save(out, graph.div(graph.grad(np.load(signals))))


def scipy_interpolate(path, signals, out):
    import scipy.sparse as sp
    from scipy.sparse.linalg import cg

    L, x = laplacian_of(read(path)), np.load(signals)
    for column in x.T:
        gap = np.isnan(column)
        rows = L[gap]
        system = rows[:, gap]
        column[gap] = cg(system, -rows @ np.nan_to_num(column), rtol=1e-12, M=sp.diags_array(1 / system.diagonal()))[0]
    np.save(out, x)


def scipy_heat_trace(path, order, out):
    """Hutchinson's estimate of tr exp(−L) on the normalized Laplacian, with two moments for each product."""
    import scipy.sparse as sp
    from scipy.special import ive

    L = laplacian_of(read(path), "normalized")
    shifted = (L - sp.eye_array(L.shape[0])).tocsr()
    before = np.random.default_rng(0).choice([-1.0, 1.0], (L.shape[0], 16))
    current = shifted @ before
    moments = [np.vdot(before, before), np.vdot(before, current)]
    for _ in range(int(order) // 2):
        before, current = current, 2 * (shifted @ current) - before
        moments += [2 * np.vdot(before, before) - moments[0], 2 * np.vdot(before, current) - moments[1]]
    k = np.arange(len(moments))
    np.save(out, [(np.where(k, 2, 1) * (-1) ** k * ive(k, 1)) @ moments / 16])


def scipy_fit(path, signals, observed, out):
    import scipy.sparse as sp

    L = laplacian_of(read(path), "normalized")
    shifted, terms = (L - sp.eye_array(L.shape[0])).tocsr(), [np.load(signals)]
    terms.append(shifted @ terms[0])
    for _ in range(7):
        terms.append(2 * (shifted @ terms[-1]) - terms[-2])
    np.save(out, np.linalg.lstsq(np.array([term.ravel() for term in terms]).T, np.load(observed).ravel())[0])


def scipy_gcn(path, signals, weights, out):
    import scipy.sparse as sp

    W = read(path)
    W = W + sp.eye_array(W.shape[0])
    scale = 1 / np.sqrt(W.sum(1))[:, None]
    np.save(out, np.maximum(scale * (W @ (scale * np.load(signals))) @ np.load(weights), 0))


def scipy_knn(points, out):
    import scipy.sparse as sp
    from scipy.spatial import KDTree

    x = np.load(points)
    distances, found = KDTree(x).query(x, 11, workers=-1)
    W = sp.csr_array((distances[:, 1:].ravel(), found[:, 1:].ravel(), np.arange(len(x) + 1) * 10), shape=(len(x),) * 2)
    W = W.maximum(W.T)
    W.data = np.exp(-((W.data / W.data.mean()) ** 2))
    sp.save_npz(out, W, compressed=False)


def sklearn_cluster(path, k, out):
    from sklearn.cluster import SpectralClustering

    model = SpectralClustering(int(k), affinity="precomputed", eigen_solver="lobpcg", random_state=0)
    np.save(out, model.fit_predict(read(path)))


def pyamg_coarsen(path, levels, out):
    """PyAMG's compiled pairwise aggregation: a matching like Graclus's, by another score."""
    import scipy.sparse as sp
    from pyamg.aggregation.aggregate import pairwise_aggregation

    L = laplacian_of(read(path))
    for _ in range(int(levels)):
        P = pairwise_aggregation(L, matchings=1, theta=0)[0].astype(float)
        L = (P.T @ L @ P).tocsr()
    sp.save_npz(out, L, compressed=False)


def pygsp_grid(side, out):
    import pygsp
    import scipy.sparse as sp

    sp.save_npz(out, pygsp.graphs.Grid2d(int(side)).W, compressed=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
