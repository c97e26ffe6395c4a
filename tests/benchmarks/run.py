"""Times whole gspcli commands beside peer scripts, and checks that their answers agree.

    python tests/benchmarks/run.py [--data FOLDER] [--graph FILE]… [--only TEXT] [SUITE…]

The ratio is the fastest agreeing peer's time over gspcli's. Each time is the best of a few runs.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import cases

HERE = Path(__file__).resolve().parent
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
"""Settings that would slow either side."""
SUITES = cases.SUITES | {
    name: suite
    for path in sorted(HERE.glob("suites/*.py"))
    for name, suite in import_module(f"suites.{path.stem}").SUITES.items()
}


def measure(command, output, limit, repeats):
    """Return the best time and the peak memory; no time if the command failed or ran past the limit."""
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # gspcli sets this, and it doubles the speed of LOBPCG too
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    times = []
    while len(times) < repeats and sum(times) < 12:
        shutil.rmtree(output) if Path(output).is_dir() else Path(output).unlink(missing_ok=True)
        line = [sys.executable, "-S", HERE / "measure.py", f"({command}) >/dev/null 2>errors.log", str(limit)]
        seconds, peak, status = map(float, subprocess.check_output(line, env=environment).split())
        if status:
            if seconds < limit:
                print(f"  failed: {command}\n  {Path('errors.log').read_text()[-300:]}", file=sys.stderr)
            return None, peak
        times.append(seconds)
    return min(times), peak


def run_case(case, repeats):
    """Print a row for the case, and return its ratio."""
    ours, theirs = "ours" + case.suffix, "theirs" + case.suffix
    command = f"{case.command} -q -o {case.template or ours}"
    if repeats == 1:  # a first run may compile loops
        measure(command, ours, 900, 1)
    seconds, peak = measure(command, ours, 900, repeats)
    if seconds is None:
        print(f"| {case.name} | FAILED |")
        return None
    best, remarks = None, []
    for name, arguments in case.peers().items():
        limit = case.limit if best is None or case.report_all else 1.2 * best[0]
        command = (
            arguments
            if isinstance(arguments, str)
            else " ".join(map(str, [sys.executable, HERE / "peers.py", *arguments]))
        )
        theirs_seconds, theirs_peak = measure(f"{command} {theirs}", theirs, limit, repeats)
        if theirs_seconds is None:
            remarks += [f"{name} over {limit:.0f} s"] if best is None or case.report_all else []
        elif not case.agree(ours, theirs):
            remarks.append(f"{name} DISAGREES, in {theirs_seconds:.2f} s")
        elif best is None or theirs_seconds < best[0]:
            best = theirs_seconds * case.peer_scale, theirs_peak, name
        elif case.report_all:
            remarks.append(f"{name} {theirs_seconds:.2f} s, {theirs_peak / 1e6:.0f} MB")
    if best is None and remarks and all(" over " in remark for remark in remarks):
        best = case.limit, 0, "none finished, so at least"
    peer = f"{best[2]} | {best[0]:.2f} | {best[1] / 1e6:.0f} | {best[0] / seconds:.2f}" if best else "| | |"
    print(f"| {case.name} | {seconds:.2f} | {peak / 1e6:.0f} | {peer} | {'; '.join(remarks)} |", flush=True)
    return best and best[0] / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--data", default=Path(tempfile.gettempdir(), "gspcli-benchmarks"), type=Path)
    parser.add_argument("--graph", action="append", default=[], type=os.path.abspath, help="one more for `spectrum`")
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    parser.add_argument("--repeats", default=3, type=int)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    os.chdir(options.data)
    for suite in options.suites or SUITES:
        print(f"\n| {suite} | gspcli s | MB | peer | s | MB | ratio | |\n|---|--:|--:|---|--:|--:|--:|---|")
        groups = {}
        for case in SUITES[suite](options.graph):
            if options.only in case.name and (ratio := run_case(case, options.repeats)) and case.group:
                groups.setdefault(case.group, []).append(ratio)
        for group, ratios in groups.items():
            print(
                f"| {group}: "
                f"geometric mean of {len(ratios)} | | | | | | {math.prod(ratios) ** (1 / len(ratios)):.2f} | |"
            )


if __name__ == "__main__":
    main()
