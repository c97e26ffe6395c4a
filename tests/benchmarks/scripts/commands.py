"""Each command as a bare script: python commands.py NAME STUDY INPUT OUTPUT

These are as lean as a script can be. They take the ids for row numbers, check nothing, and load no pandas. If INPUT is
a folder, its files are shared among forked workers, and OUTPUT is a folder too.
"""

import os
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from peers import laplacian_of

MODES = 16


def columns(path):
    if os.path.getsize(path) < 10**6:
        source, target, values = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    else:
        import pyarrow.csv

        table = pyarrow.csv.read_csv(path).combine_chunks()
        source, target, values = (np.from_dlpack(column.chunk(0)) for column in table.columns)
    return source.astype(np.int32), target.astype(np.int32), values


def read(path):
    source, target, weights = columns(path)
    n = max(source.max(), target.max()) + 1
    W = sp.csr_array((weights, (source, target)), shape=(n, n))
    return W + W.T


def incidence(source, target, sizes):
    entries, ends = np.c_[sizes, -sizes].ravel(), np.c_[source, target].ravel()
    return sp.csr_array((entries, ends, np.arange(0, len(ends) + 1, 2, dtype=np.int32)))


def has_hubs(matrix):
    return np.diff(matrix.indptr).max() > 300


def lowest_modes(L, count=MODES, tol=1e-10):
    """Dense on a small graph, Lanczos on one with hubs, and else shift-invert."""
    n = L.shape[0]
    if n < 600:
        values, vectors = np.linalg.eigh(L.toarray())
        return values[:count], vectors[:, :count]
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    if has_hubs(L):
        values, vectors = eigsh((2 * sp.eye_array(n) - L).tocsr(), count, which="LA", tol=tol, ncv=40)
        return 2 - values[::-1], vectors[:, ::-1]
    shifted = (L + 1e-9 * sp.eye_array(n)).tocsc()
    factor = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return eigsh(L, count, sigma=-1e-9, OPinv=LinearOperator(L.shape, factor.solve, dtype=float), tol=tol)


def normalized(path):
    return laplacian_of(read(path), "normalized")


def shifted_normalized(W, dtype=float):
    """The normalized Laplacian less the identity."""
    scale = sp.diags_array(W.sum(1) ** -0.5)
    return (-scale @ W @ scale).astype(dtype)


def chebyshev_terms(A, x, degree):
    before, current = x, A @ x
    yield from (before, current)
    twice = 2 * A
    for _ in range(degree - 1):
        new = twice @ current
        new -= before
        before, current = current, new
        yield new


def band_sums(A, x, bands):
    """The kernel polynomial method, with the order and the damping of gspcli, and λmax taken to be 2."""
    moments, before = [], None
    for term in chebyshev_terms(A, x, 16 * bands):
        if before is not None:
            moments.append(np.einsum("ij,ij->j", before, term))
        moments.append(np.einsum("ij,ij->j", term, term))
        before = term
    moments = np.array(moments, float)
    moments[2::2], moments[3::2] = 2 * moments[2::2] - moments[0], 2 * moments[3::2] - moments[1]
    count = len(moments)
    k, unit, angles = np.arange(1, count), np.pi / (count + 1), np.arccos(np.linspace(-1, 1, bands + 1))
    damping = ((count - k + 1) * np.cos(k * unit) + np.sin(k * unit) / np.tan(unit)) / (count + 1)
    series = np.c_[1 - angles / np.pi, -2 * np.sin(np.outer(angles, k)) * damping / (np.pi * k)]
    return np.diff(series @ moments, axis=0)


def info(study, path):
    from scipy.sparse.csgraph import connected_components

    W = read(path)
    return np.array([W.shape[0], W.nnz // 2, connected_components(W, connection="strong")[0]])


def laplacian(study, path):
    return normalized(path)


def generate(study, path):
    side = int(len(np.load(study / "x.npy", mmap_mode="r")) ** 0.5)
    line = sp.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
    return sp.kronsum(line, line, format="csr")


def knn(study, path):
    from scipy.spatial import KDTree

    x = np.load(path)
    tree = KDTree(x, balanced_tree=False)
    distances, found = np.empty((len(x), 11)), np.empty((len(x), 11), int)
    distances[tree.indices], found[tree.indices] = tree.query(x[tree.indices], 11, workers=-1)
    W = sp.csr_array((distances[:, 1:].ravel(), found[:, 1:].ravel(), np.arange(len(x) + 1) * 10), shape=(len(x),) * 2)
    W = W.maximum(W.T)
    W.data = np.exp(-((W.data / W.data.mean()) ** 2))
    return W


def infer(study, path):
    import graphs

    return graphs.infer(path, 8)


def coarsen(study, path):
    from pyamg.aggregation.aggregate import pairwise_aggregation

    L = laplacian_of(read(path))
    for _ in range(2):
        P = pairwise_aggregation(L, matchings=1, theta=0)[0].astype(float)
        L = (P.T @ L @ P).tocsr()
    return L


def reduce(study, path):
    from scipy.sparse.csgraph import connected_components

    W = read(path)
    labels = connected_components(W, connection="strong")[1]
    kept = labels == np.bincount(labels).argmax()
    return W if kept.all() else W[kept][:, kept]


def linegraph(study, path):
    B = abs(incidence(*columns(path)).sign())
    return B @ B.T.tocsr() - 2 * sp.eye_array(B.shape[0], format="csr")


def spectrum(study, path):
    return lowest_modes(normalized(path))[0]


def density(study, path):
    A = shifted_normalized(read(path), np.float32)
    n = A.shape[0]
    probes = np.random.default_rng(0).choice(np.float32([-1, 1]), (n, 64 if n < 2000 else 16 if n < 250_000 else 8))
    return band_sums(A, probes, 20).mean(1) / n


def gft(study, path):
    return lowest_modes(normalized(path))[1].T @ np.load(study / "x.npy")


def igft(study, path):
    return lowest_modes(normalized(path))[1] @ np.load(study / "coefficients.npy")


def heat(A, x):
    """Degree 9 is the least that keeps 1e-8."""
    weights = np.polynomial.chebyshev.chebinterpolate(lambda t: np.exp(-1 - t), 9)
    return sum(weight * term for weight, term in zip(weights, chebyshev_terms(A, x, 9)))


def filter(study, path):
    return heat(shifted_normalized(read(path)), np.load(study / "x.npy"))


def locality(study, path):
    """The spread of L² around each node: a neighbour counts 1, and any other node but itself 4."""
    W = read(path)
    L = laplacian_of(W)
    energy = (L @ L).power(2)
    total, near = energy.sum(1), energy.multiply(W > 0).sum(1)
    return (near + 4 * (total - near - energy.diagonal())) / total


def energy(study, path):
    x, (source, target, weights) = np.load(study / "x.npy"), columns(path)
    return weights @ (x.take(source, 0) - x.take(target, 0)) ** 2


def bands(study, path):
    return band_sums(shifted_normalized(read(path)), np.load(study / "x.npy"), 10)


def decouple(study, path):
    x, U = np.load(study / "history.npy"), lowest_modes(normalized(path))[1]
    x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    low = U @ (U.T @ x)
    return np.log2(np.linalg.norm(x - low, axis=1) / np.linalg.norm(low, axis=1))


def surrogate(study, path):
    x, U = np.load(study / "x.npy"), lowest_modes(normalized(path))[1]
    coefficients, signs = U.T @ x, np.random.default_rng(0).choice([-1, 1], (8, MODES + 1, 1))
    rest = x - U @ coefficients
    return np.hstack([U @ (each[1:] * coefficients) + each[0] * rest for each in signs])


def gradient(study, path):
    source, target, weights = columns(path)
    return incidence(source, target, np.sqrt(weights)) @ np.load(study / "x.npy")


def divergence(study, path):
    source, target, flows = columns(path)
    n = max(source.max(), target.max()) + 1
    return np.bincount(source, flows, n) - np.bincount(target, flows, n)


def hodge(study, path):
    from solver import solve

    source, target, flows = columns(path)
    B = incidence(source, target, np.ones(len(flows)))
    L = (B.T @ B).tocsr()
    potential = solve(L, B.T @ flows[:, None], "jacobi" if has_hubs(L) else "approx-chol", 1e-10)
    return potential - potential.mean()


def interpolate(study, path):
    import solver

    return solver.interpolate("jacobi", read(path), np.load(study / "gaps.npy"))


def denoise(study, path):
    import solver

    return solver.tikhonov("jacobi", read(path), np.load(study / "x.npy"), 1)


def sample(study, path):
    """Greedy variance reduction, on the covariance's factor."""
    F, chosen = np.load(study / "history.npy"), []
    F -= F.mean(1, keepdims=True)
    for _ in range(8):
        chosen.append((np.einsum("ij,ij->i", F @ (F.T @ F), F) / (np.einsum("ij,ij->i", F, F) + 1e-9)).argmax())
        direction = F[chosen[-1]] / np.linalg.norm(F[chosen[-1]])
        F -= np.outer(F @ direction, direction)
    return np.array(chosen)


def cluster(study, path):
    from scipy.cluster.vq import kmeans2

    W = read(path)
    points = lowest_modes(laplacian_of(W, "normalized"), 8, 1e-6)[1] / np.sqrt(W.sum(1))[:, None]
    return kmeans2(points, 8, 30, minit="++", seed=0)[1]


def fit(study, path):
    terms = np.array([*chebyshev_terms(shifted_normalized(read(path)), np.load(study / "x.npy"), 8)]).reshape(9, -1)
    return np.linalg.solve(terms @ terms.T, terms @ np.load(study / "observed.npy").ravel())


def train(study, path):
    import training

    return np.array([training.gcn(study, 10, "32")])


def predict(study, path):
    import h5py

    W = read(path)
    A = -shifted_normalized(W + sp.eye_array(W.shape[0]), np.float32)
    with h5py.File(study / "model.h5") as file:
        first, second, bias, last = (file[f"model/{part}/{k}"][()] for part in ("weights", "biases") for k in (0, 1))
    hidden = np.maximum(A @ np.load(study / "features.npy") @ np.float32(first) + np.float32(bias), 0)
    scores = np.exp(A @ (hidden @ np.float32(second)) + last)
    return scores / scores.sum(1, keepdims=True)


def answer(name, study, path, output):
    result = globals()[name](Path(study), str(path))
    sp.save_npz(output, result, compressed=False) if sp.issparse(result) else np.save(output, result)


if __name__ == "__main__":
    name, study, path, output = sys.argv[1:]
    if os.path.isdir(path):
        from multiprocessing import get_context

        os.mkdir(output)
        with get_context("fork").Pool() as pool:
            pool.starmap(answer, [(name, study, file, Path(output, file.stem)) for file in Path(path).iterdir()])
    else:
        answer(name, study, path, output)
