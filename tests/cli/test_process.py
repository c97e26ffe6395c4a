"""Real processes: pipes, signals, limits and start-up."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from oracles import assert_close, filter_matrix
from processes import interruptible, wait_until

import gspcli


def listing():
    return sorted(path.name for path in Path().iterdir())


def test_bundles_and_arrays_go_through_real_pipes(shell, W, X):
    line = "cat g.npy | gzip | gspcli laplacian | gspcli gft -s <(cat x.npy) | gspcli filter -g heat"
    assert shell(f"{line} | gspcli igft --format npy | cat > y.npy").returncode == 0
    assert_close(np.load("y.npy"), filter_matrix(W, lambda x: np.exp(-x)) @ X)


def test_reports_are_tsv_in_a_pipe_and_output_may_be_a_stream(shell, W):
    assert shell("python -m gspcli info g.npy | cut -f1").stdout == "nodes\n40\n"
    assert shell("gspcli spectrum g.npy -k 1 --format csv -o /dev/stdout").stdout == "index,eigenvalue\n0,0\n"
    assert shell("gspcli --version").stdout == f"gspcli {gspcli.__version__}\n"


def test_closed_pipe_is_status_141_in_silence(shell):
    done = shell("gspcli generate ring:n=100000 --format csv | head -1; exit ${PIPESTATUS[0]}")
    assert (done.returncode, done.stderr) == (141, "")


def test_failed_upstream_stage_leaves_no_file(shell):
    done = shell("gspcli laplacian absent.csv | gspcli spectrum -o e.npy")
    assert done.returncode == 1 and "absent.csv" in done.stderr and "stage before" in done.stderr
    assert listing() == []


@pytest.mark.parametrize("extension", ["h5", "npy", "csv", "npz", "png"])
def test_full_disk_keeps_the_old_file(shell, extension):
    Path(f"out.{extension}").write_text("old")
    # Under this limit, some Pythons would leave cut-off bytecode files, and break every later run.
    limit = "export PYTHONDONTWRITEBYTECODE=1; trap '' XFSZ; ulimit -f 8"
    done = shell(f"{limit}; gspcli generate grid:n=900 -o out.{extension} --force")
    assert done.returncode == 1 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert listing() == [f"out.{extension}"] and Path(f"out.{extension}").read_text() == "old"


def test_existing_file_needs_force_before_any_work_and_keeps_its_mode(cli, W):
    cli.write("out.npy", "old")
    Path("out.npy").chmod(0o600)
    cli.refuses("spectrum absent.csv -o out.npy", "--force")
    cli.refuses("spectrum g.npy -o nowhere/out.npy", "does not exist")
    cli("spectrum g.npy -o out.npy --force")
    assert np.load("out.npy").shape == (40,) and Path("out.npy").stat().st_mode & 0o777 == 0o600


def test_later_of_two_runs_with_one_output_fails(shell, W):
    os.mkfifo("slow")  # opening it for writing returns only once the first run has checked its output
    rival = "gspcli spectrum g.npy -k 2 -o out.npy"
    done = shell(f"gspcli spectrum slow -k 3 -o out.npy & {{ {rival}; cat g.npy; }} > slow; wait $!")
    assert done.returncode == 1 and "--force" in done.stderr and np.load("out.npy").shape == (2,)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_signal_while_writing_leaves_nothing(environment, number, status):
    def is_writing():
        return any(str(Path.cwd()) in os.path.realpath(link) for link in Path(f"/proc/{job.pid}/fd").iterdir())

    command = ["gspcli", "generate", "complete:n=2500", "-o", "out.json"]
    job = psutil.Popen(command, env=environment, preexec_fn=interruptible)
    wait_until(lambda: job.memory_info().rss > 2e8 and is_writing())
    job.send_signal(number)
    assert job.wait(30) == status and listing() == []


def test_work_that_cannot_fit_is_refused_before_it_starts(shell):
    done = shell("ulimit -v 6000000; gspcli generate path:n=20000 | gspcli spectrum --threads 1 -o e.npy")
    assert done.returncode == 1 and "GB" in done.stderr and "-k" in done.stderr


def imported(shell, arguments):
    report = shell(f"python -X importtime -m gspcli {arguments} > /dev/null").stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_help_loads_no_numpy_and_a_small_job_no_compiler(shell, samples):
    modules = imported(shell, "--help")
    assert "typer" in modules and "numpy" not in modules
    modules = imported(shell, "filter sensors.csv -s temperatures.csv -g heat --method chebyshev --format csv")
    assert "scipy.sparse" in modules and not modules & {
        "numba",
        "llvmlite",
        "matplotlib",
        "h5py",
        "pandas.core",
        "rich",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        "filter sensors.csv -s temperatures.csv -g heat --format csv",
        "filter ring.edges --impulse 0 -g heat -o y.npy",
        "filter sensors.graphml -a noisy -g heat",
        "knn stations.csv -k 3 --format table",
    ],
)
def test_common_jobs_do_not_make_arrow_import_pandas(shell, cli, samples, arguments):
    cli.write("stand-in/pandas.py", "import os; os._exit(99)")
    path = os.pathsep.join(["stand-in", *sys.path])
    done = shell(f"gspcli {arguments} -q", PYTHONPATH=path)
    assert (done.returncode, done.stderr) == (0, "")


def test_c_locale_keeps_every_character(shell, cli):
    cli.write("g.csv", "Zürich,東京\n")
    assert "東京" in shell("gspcli laplacian g.csv --format table", LC_ALL="C").stdout
    assert "東京" in shell("gspcli locality g.csv --node 東京 --power 1", LC_ALL="C").stdout


def on_terminal(line, environment):
    master, slave = pty.openpty()
    subprocess.run(
        ["bash", "-c", line], stdin=slave, stdout=slave, stderr=slave, env=environment, timeout=60, check=False
    )
    os.close(slave)
    output = b""
    try:
        while chunk := os.read(master, 2**16):
            output += chunk
    except OSError:
        os.close(master)
    return output.decode()


def test_terminal_gets_a_view_and_never_binary(environment, W):
    environment |= {"TERM": "xterm"}
    assert "\x1b[36m" in on_terminal("gspcli spectrum g.npy -k 3", environment)
    assert "\x1b[36m" not in on_terminal("NO_COLOR=1 gspcli spectrum g.npy -k 3", environment)
    assert "binary" in on_terminal("gspcli spectrum g.npy --format npy", environment)
    assert "no input" in on_terminal("gspcli spectrum", environment)


def test_shell_completion_offers_options(shell):
    done = shell("gspcli", _GSPCLI_COMPLETE="complete_bash", COMP_WORDS="gspcli spectrum --lar", COMP_CWORD="2")
    assert done.stdout.split() == ["--largest"]


@pytest.mark.parametrize(
    "line", ["spectrum g.npy -k 0", "spectrum g.npy --vector", "spectra", "info g.npy -o x.docx", "gft -s -"]
)
def test_usage_error_is_one_line_with_status_2(cli, line):
    cli.refuses(line, "gspcli", status=2)
    assert cli.err.count("\n") == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_failed_write_to_a_stream_prints_only_the_error(shell):
    # Python reports errors in finalizers from 3.13 on, and before that in development mode.
    done = shell("gspcli generate ring:n=5 --format csv >/dev/full", PYTHONDEVMODE="1", PYTHONWARNINGS="ignore")
    assert (done.returncode, done.stderr) == (1, "gspcli generate: No space left on device.\n")
