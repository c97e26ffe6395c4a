"""Times whole commands with and without each trick in gspcli/runtime. One that buys under 10% should go.

python tests/benchmarks/tricks.py [--data FOLDER] [--nodes N] [--only TEXT]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import inputs
from run import HERE, measure


def jobs(n):
    """Yield each job's name, its command, how often to run it, and the tricks that should help it most."""
    small = f"gspcli filter {inputs.edges('mesh', 200)} -s {inputs.signals(200, 1)} -g heat"
    start_up = ["own conversion of options", "exit at once"]
    yield "small filter", small, 15, start_up
    mesh, one = inputs.edges("mesh", n), inputs.signals(n, 1)
    yield "large filter", f"gspcli filter {mesh} -s {one} -g heat", 5, ["own machine-code cache"]
    yield "text ids", f"gspcli info {inputs.edges('scattered', n, 'text')}", 3, ["released pages"]
    piped = f"gspcli laplacian {inputs.edges('mesh', n // 4)} | gspcli filter -s {inputs.signals(n // 4, 1)} -g heat"
    piped += " | gspcli filter -g heat"
    yield "pipe", piped, 5, ["loading while waiting"]
    yield "spectrum", f"gspcli spectrum {inputs.edges('communities', n // 10)} -k 16", 2, ["sleeping BLAS threads"]
    scattered = f"gspcli filter {inputs.edges('scattered', n)} -s {inputs.signals(n, 16)} -g heat:t=10"
    yield "filter without locality", scattered, 2, ["prefetch"]
    yield "GraphML", f"gspcli info {inputs.graphml('scattered', n // 10)}", 2, ["compiled XML handlers"]
    batch = f"gspcli batch 'spectrum -k 8' {inputs.folder(n // 1000)} -o 'ours.d/{{stem}}.npy' --force"
    yield "batch", batch, 2, ["forked workers"]


def best_run(command, repeats, without=""):
    """Return the best time and the peak memory. Where a trick lies in the machine code, that is kept apart."""
    cache = f"NUMBA_CACHE_DIR={Path('no-prefetch').resolve()}" if without == "prefetch" else ""
    shell_function = f"gspcli() {{ {cache} {sys.executable} {HERE / 'without_trick.py'} '{without}' \"$@\"; }}"
    shell_function += "; unset OPENBLAS_THREAD_TIMEOUT"
    output = "" if " -o " in command else "-o ours.npy"
    return measure(f"{shell_function}; {command} -q {output}", "ours.npy", 60, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=Path(tempfile.gettempdir(), "gspcli-benchmarks"), type=Path)
    parser.add_argument("--nodes", default=400_000, type=int, help="the size of the large jobs")
    parser.add_argument("--only", default="", help="measure the tricks whose names hold this")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    os.chdir(options.data)
    print("| trick | job | with, s | MB | without, s | MB | slower without |\n|---|---|--:|--:|--:|--:|--:|")
    for job, command, repeats, tricks in jobs(options.nodes):
        if tricks := [trick for trick in tricks if options.only in trick]:
            seconds, peak = best_run(command, repeats)
        for trick in tricks:
            plain_seconds, plain_peak = best_run(command, repeats, trick)
            figures = f"{seconds:.3f} | {peak / 1e6:.0f} | {plain_seconds:.3f} | {plain_peak / 1e6:.0f}"
            print(f"| {trick} | {job} | {figures} | {plain_seconds / seconds - 1:.0%} |", flush=True)


if __name__ == "__main__":
    main()
