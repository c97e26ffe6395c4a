"""Seeded benchmark inputs, made on first use and kept in the data folder."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy.spatial import Delaunay, KDTree


def kept(make):
    """Make a function of (path, arguments) into one that returns its output, of the suffix that ends its docstring."""

    suffix = make.__doc__.split()[-1]

    @functools.wraps(make)
    def path_of(*arguments):
        path = Path("-".join(map(str, (make.__name__, *arguments))) + suffix)
        if not path.exists():
            make(draft := Path("draft" + suffix), *arguments)
            os.replace(draft, path)
        return path

    return path_of


def mesh(n, random):
    corners = Delaunay(random.random((n, 2))).simplices
    return corners.ravel(), np.roll(corners, 1, 1).ravel()


def neighbours(n, random):
    points = random.random((n, 3))
    return np.repeat(np.arange(n), 10), KDTree(points).query(points, 11, workers=-1)[1][:, 1:].ravel()


def social(n, random, links=5):
    """Preferential attachment: each new node copies the ends of earlier edges."""
    source = np.arange(n * links) // links
    pick = (random.random(len(source)) * 2 * links * source).astype(np.int64)
    while (copied := (pick % 2 == 1)).any():
        pick[copied] = pick[pick[copied] // 2]
    return source, source[pick // 2]


def roads(n, random):
    """A planar spanning tree, with a third as many edges again."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    points = random.random((n, 2))
    corners = Delaunay(points).simplices
    u, v = distinct(corners.ravel(), np.roll(corners, 1, 1).ravel(), n)
    lengths = np.linalg.norm(points[u] - points[v], axis=1)
    tree = minimum_spanning_tree(coo_array((lengths, (u, v)), shape=(n, n))).tocoo()
    extra = (lengths < np.median(lengths) * 1.3) & (random.random(len(u)) < 0.3)
    return np.r_[tree.row, u[extra]], np.r_[tree.col, v[extra]]


def towns(n, random):
    """Streets in towns of very different sizes, and a long link for every 500 nodes."""
    town = random.choice(count := 3 + n // 2000, n, p=(shares := 1 / np.arange(1, count + 1)) / shares.sum())
    points = random.random((count, 2))[town] + random.standard_t(4, (n, 2)) * 0.03 * np.sqrt(shares)[town, None]
    corners, far = Delaunay(points).simplices, random.integers(0, n, (2, n // 500))
    return np.r_[corners[:, 0], corners[:, 1], far[0]], np.r_[corners[:, 1], corners[:, 2], far[1]]


def communities(n, random):
    source = np.repeat(np.arange(n), 8)
    inside = source // (n // 8) * (n // 8) + random.integers(0, n // 8, len(source))
    return source, np.where(random.random(len(source)) < 0.25, random.integers(0, n, len(source)), inside)


def chain(n, random):
    return np.arange(n - 1), np.arange(1, n)


def star(n, random):
    return np.zeros(n - 1, int), np.arange(1, n)


def pieces(n, random):
    """Random trees of twenty nodes."""
    nodes = np.flatnonzero(np.arange(n) % 20)
    return nodes, nodes - random.integers(1, nodes % 20 + 1)


def dense(n, random):
    return np.triu_indices(n, 1)


def scattered(n, random):
    """Five random edges for each node, on top of a ring."""
    return np.r_[np.arange(n), random.integers(0, n, 4 * n)], np.r_[np.arange(1, n), 0, random.integers(0, n, 4 * n)]


FAMILIES = {
    f.__name__: f for f in (mesh, neighbours, social, roads, towns, communities, chain, star, pieces, dense, scattered)
}


def distinct(u, v, n):
    keys = np.sort((np.minimum(u, v).astype(np.int64) * n + np.maximum(u, v))[u != v])
    return np.divmod(keys[np.r_[True, np.diff(keys) > 0]], n)


def shuffled_edges(family, n):
    """Return each edge once, with ids, rows and directions all shuffled."""
    random = np.random.default_rng(0)
    u, v = distinct(*FAMILIES[family](n, random), n)
    ids, order, flip = np.random.default_rng(1).permutation(n), random.permutation(len(u)), random.random(len(u)) < 0.5
    return ids[np.where(flip, u, v)][order], ids[np.where(flip, v, u)][order], random.uniform(0.5, 1.5, len(u)).round(4)


@kept
def edges(path, family, n, style="plain"):
    """An edge list that is plain, weighted, or weighted with text ids: .csv"""
    u, v, w = shuffled_edges(family, n)
    if style == "text":
        names = pa.array([f"user_{k:07d}" for k in range(n)])
        u, v = names.take(u), names.take(v)
    columns = {"source": u, "target": v} | ({} if style == "plain" else {"weight": w})
    with open(path, "wb") as file:
        file.write((",".join(columns) + "\n").encode())
        pyarrow.csv.write_csv(
            pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        )


def write_graphml(path, n, u, v, w):
    with open(path, "w") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.write('  <key id="d1" for="edge" attr.name="weight" attr.type="double" />\n')
        file.write('  <key id="d0" for="node" attr.name="value" attr.type="double" />\n')
        file.write('  <graph edgedefault="undirected">\n')
        for k in range(n):
            file.write(f'    <node id="n{k}">\n      <data key="d0">{np.sin(k):.5f}</data>\n    </node>\n')
        for a, b, c in zip(u.tolist(), v.tolist(), w.tolist()):
            file.write(f'    <edge source="n{a}" target="n{b}">\n      <data key="d1">{c}</data>\n    </edge>\n')
        file.write("  </graph>\n</graphml>\n")


@kept
def graphml(path, family, n):
    """A weighted graph with a node attribute, laid out as NetworkX writes it: .graphml"""
    write_graphml(path, n, *shuffled_edges(family, n))


@kept
def folder(path, count):
    """Graphs of 30 to 150 nodes: .d"""
    path.mkdir()
    random = np.random.default_rng(0)
    for index, n in enumerate(random.integers(30, 151, count)):
        u, v = distinct(np.r_[1:n, random.integers(0, n, n)], np.r_[0 : n - 1, random.integers(0, n, n)], n)
        write_graphml(path / f"g{index:06}.graphml", n, u, v, random.uniform(0.5, 1.5, len(u)).round(4))


@kept
def crowd(path, count):
    """Tiny edge lists, a thousand to a folder: .d"""
    for index in range(count):
        (path / str(index // 1000)).mkdir(parents=True, exist_ok=True)
        (path / f"{index // 1000}/{index}.txt").write_text(f"0 1 1\n1 2 {index + 1}\n")


@kept
def resaved(path, n, form):
    """A weighted mesh in another format, or another spelling of text: .any"""
    u, v, w = shuffled_edges("mesh", n)
    rows = {"aligned": "{:>9} {:>9}\t{}", "quoted": '"n {}";"n {}";{}', "dictionaries": "{} {} {{'weight': {}}}"}
    if form in rows:
        text = "\n".join(map(rows[form].format, u.tolist(), v.tolist(), w.tolist()))
        path.write_text(text.replace(".", ",") if form == "quoted" else text)
    elif form == "parquet":
        pyarrow.parquet.write_table(pa.table({"source": u, "target": v, "weight": w}), path)
    elif form in ("gzip", "zstd"):
        path.write_bytes(pa.compress(edges("mesh", n, "weighted").read_bytes(), form, asbytes=True))
    elif form in ("gml", "gexf", "pajek"):
        graph = nx.Graph()
        graph.add_weighted_edges_from(zip(u.tolist(), v.tolist(), w.tolist()))
        getattr(nx, f"write_{form}")(graph, path)
    else:
        command = ["laplacian", edges("mesh", n, "weighted"), "--matrix", "adjacency", "--format", form, "-o", path]
        subprocess.run([sys.executable, "-m", "gspcli", *command], check=True)


@kept
def signals(path, n, d, hidden=0.0, seed=0):
    """Gaussian signals, with a share of NaN: .npy"""
    random = np.random.default_rng(seed)
    values = random.standard_normal((n, d))
    np.save(path, np.where(random.random((n, d)) < hidden, np.nan, values) if hidden else values)
