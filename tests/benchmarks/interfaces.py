"""Times every command in the shell, after a pipe and in a batch, beside a bare script whose answer must agree.

    python tests/benchmarks/interfaces.py [--data FOLDER] [--only NAME]… [--ways WAY,…] GRAPH…

GRAPH is a number of nodes, for a generated network of towns, or a graph file, whose largest component is taken.
A cell is gspcli's seconds, and the script's seconds over those. In a pipe, `laplacian` reads the graph and the command
follows it; a command that makes a graph comes first. A batch has 200 small files or 4 large ones.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp
from cases import largest_component, same_array, same_magnitudes, same_matrix, script
from peers import read
from run import measure
from suites.edge_signals import same_size_and_degrees
from suites.graphs import mostly_same_edges

WAYS = ("shell", "pipe", "batch")


def write_table(path, **columns):
    pyarrow.csv.write_csv(
        pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    )


def study_of(graph):
    """Return the folder that holds a graph and all the files that the commands need with it."""
    study = Path(f"study-{Path(graph).name.split('.')[0]}")
    if (study / "model.h5").exists():
        return study
    study.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    if graph.isdigit():
        source, target, _ = inputs.shuffled_edges("towns", int(graph))
    else:
        source, target = sp.triu(read(str(largest_component(graph))), 1, "coo").coords
    n, m = max(source.max(), target.max()) + 1, len(source)
    write_table(study / "edges.csv", source=source, target=target, weight=random.lognormal(0, 0.5, m).round(4))
    write_table(study / "flows.csv", source=source, target=target, flow=random.lognormal(size=m).round(4))
    labels, x = random.integers(0, 4, n), random.normal(size=(n, 4))
    split = random.choice(["train", "val", "test"], n)
    write_table(study / "labels.csv", node=np.arange(n), label=labels, split=split)
    places = random.random((3, max(300, n // 25)))
    arrays = {
        "x": x,
        "observed": random.normal(size=(n, 4)),
        "gaps": np.where(random.random((n, 1)) < 0.3, np.nan, x),
        "history": random.normal(size=(n, 24)) * 0.8 ** np.arange(24),
        "features": np.float32(3 * np.eye(4, 16)[labels] + random.normal(size=(n, 16))),
        "coefficients": np.eye(16, 4),
        "points": random.standard_t(5, (n, 3)),
        "series": np.sin(4 * random.normal(size=(100, 3)) @ places) + 0.1 * random.normal(size=(100, places.shape[1])),
    }
    for name, array in arrays.items():
        np.save(study / name, array)
    line = f"{JOBS['train'].command} --scale none {{study}}/edges.csv -q -o {{study}}/model.h5".format(study=study)
    subprocess.run([sys.executable, "-m", "gspcli", *line.split()], check=True)
    return study


def on_column(index, tol=1e-6):
    return partial(same_array, tol=tol, view=lambda table: table[:, index])


def same_by(summary, tol=1e-6):
    """For answers whose order, signs or random draws differ."""
    return lambda ours, theirs: np.allclose(summary(np.load(ours)), summary(np.load(theirs)), tol, 0)


def similar_size(ours, theirs):
    return 0.5 < sp.load_npz(ours).shape[0] / sp.load_npz(theirs).shape[0] < 2


def same_mean_frequency(ours, theirs):
    """The script's bands end at 2, and gspcli's at λmax, which lies a little lower."""
    shares = [np.load(ours), np.load(theirs)]
    shares[0] = shares[0][:, 2] if len(shares[0]) == 20 else shares[0]
    means = [np.arange(0.5, len(each)) @ each / len(each) / each.sum(0) for each in shares]
    return ((means[0] / means[1] > 0.97) & (means[0] / means[1] < 1.3)).all()


def as_many_clusters(ours, theirs):
    return len(np.unique(np.load(ours))) == len(np.unique(np.load(theirs)))


def as_accurate(ours, theirs):
    """The two draw different weights and masks."""
    return np.load(ours)[0, -1] > np.load(theirs)[0] - 0.1


@dataclass
class Job:
    command: str
    agree: Callable = same_array
    suffix: str = ".npy"
    input: str = "edges.csv"
    makes_graph: bool = False


X, NORMALIZED = "-s {study}/x.npy", "-L normalized"
TASK = "--node-table {study}/labels.csv --label label --split split -s {study}/features.npy"
JOBS = {
    "info": Job("info", partial(same_array, view=lambda row: row[0, :3])),
    "laplacian": Job(f"laplacian {NORMALIZED}", same_matrix, ".npz"),
    "generate": Job("generate grid:rows={side},columns={side}", same_matrix, ".npz", "", True),
    "knn": Job("knn", same_matrix, ".npz", "points.npy", True),
    "infer": Job("infer -s", mostly_same_edges, ".npz", "series.npy", True),
    "coarsen": Job("coarsen --levels 2", similar_size, ".npz"),
    "reduce": Job("reduce --largest-component", same_matrix, ".npz"),
    "linegraph": Job("linegraph", same_size_and_degrees, ".npz"),
    "spectrum": Job(f"spectrum {NORMALIZED} -k 16"),
    "density": Job(f"density {NORMALIZED}", same_mean_frequency),
    "gft": Job(f"gft {NORMALIZED} {X} -k 16", same_magnitudes),
    "igft": Job(f"igft {NORMALIZED} --coefficients {{study}}/coefficients.npy", same_magnitudes),
    "filter": Job(f"filter {NORMALIZED} {X} -g heat"),
    "locality": Job("locality --all --power 2 --summary", on_column(-1)),
    "energy": Job(f"energy {X}"),
    "bands": Job(f"energy {NORMALIZED} {X} --by band", same_mean_frequency),
    "decouple": Job(f"decouple {NORMALIZED} -s {{study}}/history.npy --modes 16", on_column(-1, 1e-5)),
    "surrogate": Job(f"surrogate {NORMALIZED} {X} -n 8 -k 16", same_by(lambda x: (x**2).sum(0))),
    "gradient": Job(f"gradient {X}", same_by(lambda flows: np.sort(abs(flows), 0))),
    "divergence": Job("divergence -e flow", input="flows.csv"),
    "hodge": Job("hodge -e flow --potential", input="flows.csv"),
    "interpolate": Job("interpolate -s {study}/gaps.npy"),
    "denoise": Job(f"denoise {X} --strength 1"),
    "sample": Job("sample -s {study}/history.npy -k 8"),
    "cluster": Job("cluster -k 8", as_many_clusters),
    "fit": Job(f"fit {NORMALIZED} --lmax 2 {X} --observed {{study}}/observed.npy --order 8"),
    "train": Job(f"train {TASK} -m gcn:hidden=32 --epochs 10", as_accurate),
    "predict": Job("predict -s {study}/features.npy --trained {study}/model.h5", partial(same_array, tol=1e-5)),
}


def copies(path, count):
    """Return a folder with so many links to one file."""
    folder = path.with_suffix(".d")
    if not folder.exists():
        folder.mkdir()
        for index in range(count):
            os.link(path, folder / f"{index}{path.suffix}")
    return folder


def cells(name, study, ways, repeats):
    """Yield the table's cells for one command: its peak memory in the shell, and each way's time and ratio."""
    job, n = JOBS[name], len(np.load(study / "x.npy", mmap_mode="r"))
    stage, path = job.command.format(study=study, side=int(n**0.5)), study / job.input
    alone, script_seconds = f"gspcli {stage} {path if job.input else ''}", {}
    for way in ways:
        source, ours, theirs, written = path, f"ours{job.suffix}", f"theirs{job.suffix}", ""
        if way == "shell":
            line = f"{alone} -q -o {ours}"
        elif way == "pipe" and job.makes_graph:
            line = f"{alone} -q | gspcli laplacian --matrix adjacency -q -o {ours}"
        elif way == "pipe":
            line = f"gspcli laplacian {path} -q | gspcli {stage} -q -o {ours}"
        elif not job.input:  # it reads no file
            yield ""
            continue
        else:
            source, ours, theirs, written = (
                copies(path, 200 if n < 5000 else 4),
                "ours.d",
                "theirs.d",
                f"/0{job.suffix}",
            )
            line = f"gspcli batch '{stage} {{path}}' {source} -q -o 'ours.d/{{stem}}{job.suffix}'"
        seconds, peak = measure(line, ours, 300, repeats)
        if theirs not in script_seconds:
            threads = "OMP_NUM_THREADS=1 " * (way == "batch")
            peer = script("commands", name, study, source if job.input else "-", theirs)
            script_seconds[theirs] = measure(threads + peer, theirs, 300, repeats)[0]
        if not (seconds and script_seconds[theirs]):
            yield f"{seconds or 0:.2f} {'no script finished' if seconds else 'FAILED'}"
        else:
            verdict = "" if job.agree(ours + written, theirs + written) else " DISAGREES"
            yield f"{seconds:.2f} {script_seconds[theirs] / seconds:.1f}x{verdict}"
        if way == "shell":
            yield f"{peak / 1e6:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="+", metavar="GRAPH", type=lambda x: x if x.isdigit() else os.path.abspath(x))
    parser.add_argument("--data", default=Path(tempfile.gettempdir(), "gspcli-benchmarks"), type=Path)
    parser.add_argument("--only", action="append", choices=JOBS, metavar="NAME", help="time only this command")
    parser.add_argument("--ways", default=WAYS, type=lambda text: text.split(","), help=",".join(WAYS))
    parser.add_argument("--repeats", default=3, type=int)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    os.chdir(options.data)
    for graph in options.graphs:
        study, headings = study_of(graph), " | ".join(options.ways).replace("shell", "shell | MB")
        print(f"\n| {Path(graph).name} | {headings} |\n|---|{'--:|' * len(headings.split('|'))}")
        for name in options.only or JOBS:
            print(f"| {name} | {' | '.join(cells(name, study, options.ways, options.repeats))} |", flush=True)


if __name__ == "__main__":
    main()
