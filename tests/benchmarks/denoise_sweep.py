"""Measures `denoise` with default settings against the truth, on seeded graphs, signals and noise.

python tests/benchmarks/denoise_sweep.py [--cases N] [--seed N] [--other-graphs] [--nodes N ...] [--options TEXT]

The ratio is the RMS error of the result divided by that of the input. The gspcli that this Python imports is measured.
"""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from scipy.io import mmwrite

from gspcli.cli.app import run

sys.path.insert(0, str(Path(__file__).parents[1]))
from noisy_signals import GRAPH_FAMILIES, OTHER_GRAPH_FAMILIES, generate_cases


def measure_case(case, directory, options):
    """Return the error ratio, and the reported noise level of each column over the true one, or NaN."""
    graph_path, signal_path, output_path = (f"{directory}/{name}" for name in ("g.mtx", "x.npy", "y.h5"))
    mmwrite(graph_path, case.adjacency, symmetry="symmetric")
    np.save(signal_path, case.noisy)
    arguments = ["denoise", graph_path, "-s", signal_path, "--nodes-in", "rows", "-o", output_path, "--force", "-q"]
    if status := run([*arguments, *shlex.split(options)]):
        sys.exit(f"denoise exited with status {status}.")
    with h5py.File(output_path) as bundle:
        denoised = bundle["signal/values"][()]
        reported = np.array(json.loads(bundle["history"][-1])["noise"], float)
    true_levels = case.compute_noise_levels()
    is_reported = (reported > 0) & (true_levels > 0)
    return case.compute_error_ratio(denoised), np.where(is_reported, reported, np.nan) / np.maximum(true_levels, 1e-300)


def print_summary(label, results):
    ratios = np.array([ratio for _, ratio, _ in results])
    noise_ratios = [quotients[~np.isnan(quotients)] for _, _, quotients in results]
    reported = [quotients for quotients in noise_ratios if len(quotients)]
    wrong_count = sum(quotients.min() < 0.5 or quotients.max() > 2 for quotients in reported)
    print(
        f"{label:22} {len(ratios):5} {np.median(ratios):7.2f} {np.exp(np.log(ratios).mean()):8.2f} "
        f"{(ratios > 1.1).sum():5} {(ratios > 2).sum():4} {ratios.max():7.2f} {len(reported):9} {wrong_count:9}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--other-graphs", action="store_true", help=f"use {', '.join(OTHER_GRAPH_FAMILIES)}")
    parser.add_argument("--nodes", type=int, nargs="+", default=[100, 300, 1000, 3000])
    parser.add_argument("--options", default="", help="further options of denoise")
    arguments = parser.parse_args()

    graph_families = OTHER_GRAPH_FAMILIES if arguments.other_graphs else GRAPH_FAMILIES
    results = []
    with tempfile.TemporaryDirectory() as directory:
        for index, case in enumerate(generate_cases(arguments.cases, arguments.seed, graph_families, arguments.nodes)):
            ratio, quotients = measure_case(case, directory, arguments.options)
            labels = case.graph_family, case.signal_family, f"noise {case.noise_fraction:.0%}"
            if ratio > 1.1 or (quotients < 0.5).any() or (quotients > 2).any():
                extremes = f"{np.fmin.reduce(quotients):.2f} to {np.fmax.reduce(quotients):.2f}"
                print(f"case {index}: {', '.join(labels)}, {case.noisy.shape}: ratio {ratio:.2f}, noise × {extremes}")
            results.append((labels, ratio, quotients))

    print(f"{'':22} cases  median geo.mean  >1.1   >2   worst  reported  off by 2")
    print_summary("all", results)
    for axis in range(3):
        for label in sorted({labels[axis] for labels, _, _ in results}, key=lambda label: (len(label), label)):
            print_summary(label, [result for result in results if result[0][axis] == label])


if __name__ == "__main__":
    main()
