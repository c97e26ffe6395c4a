"""Times the Python functions beside bare SciPy in one process, and checks that their answers agree.

    python tests/benchmarks/functions.py [--data FOLDER] GRAPH…

GRAPH is as for interfaces.py. A cell is gspcli's milliseconds, and SciPy's time over that. Each call gets a new
`Graph`, so that nothing is remembered; only the operator is prepared beforehand, on both sides.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from interfaces import study_of
from peers import laplacian_of

import gspcli

sys.path.insert(0, str(Path(__file__).resolve().with_name("scripts")))

import commands


def best_time(call, prepare):
    """Return the least time of several calls, and the answer."""
    times = []
    while len(times) < 2 or (sum(times) < 1 and len(times) < 50):
        argument = prepare()
        start = time.perf_counter()
        answer = call(argument)
        times.append(time.perf_counter() - start)
    return min(times), answer


def checked_copy(W):
    assert not (W != W.T).nnz and np.isfinite(W.data).all()
    return W.copy()


def cells(study):
    """Yield each function's name and its cell."""
    path, x = study / "edges.csv", np.load(study / "x.npy")
    W = commands.read(path)
    H, A = gspcli.operator(gspcli.Graph(W), "heat", "normalized"), commands.shifted_normalized(W)
    pairs = {
        "read_graph": (lambda _: gspcli.read_graph(path), lambda: commands.read(path)),
        "Graph": (lambda _: gspcli.Graph(W), lambda: checked_copy(W)),
        "laplacian": (lambda graph: gspcli.laplacian(graph, "normalized"), lambda: laplacian_of(W, "normalized")),
        "spectrum": (
            lambda graph: gspcli.spectrum(graph, commands.MODES, "normalized").eigenvalues,
            lambda: commands.lowest_modes(laplacian_of(W, "normalized"))[0],
        ),
        "filter": (
            lambda graph: gspcli.filter(graph, x, "heat", "normalized"),
            lambda: commands.heat(commands.shifted_normalized(W), x),
        ),
        "operator": (lambda _: H @ x, lambda: commands.heat(A, x)),
    }
    for name, (ours, theirs) in pairs.items():
        seconds, answer = best_time(ours, lambda: gspcli.Graph(W))
        their_seconds, expected = best_time(lambda call: call(), lambda call=theirs: call)
        agrees = abs(getattr(answer, "adjacency", answer) - expected).max() < 1e-6
        yield name, f"{1e3 * seconds:.4g} {their_seconds / seconds:.1f}x{'' if agrees else ' DISAGREES'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="+", metavar="GRAPH", type=lambda x: x if x.isdigit() else os.path.abspath(x))
    parser.add_argument("--data", default=Path(tempfile.gettempdir(), "gspcli-benchmarks"), type=Path)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    os.chdir(options.data)
    columns = {Path(graph).name: dict(cells(study_of(graph))) for graph in options.graphs}
    print(f"| function | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
