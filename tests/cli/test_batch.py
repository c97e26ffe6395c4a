import csv
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet
import pytest
import scipy.sparse
from oracles import assert_close, eigenpairs, noise, random_graph
from processes import interruptible, wait_until

from gspcli.cli.app import run
from gspcli.cli.batch import cluster
from gspcli.cli.batch.journal import Journal
from gspcli.cli.batch.pipeline import Pipeline
from gspcli.cli.batch.records import RECORD_DIRECTORY
from gspcli.cli.batch.stages import parse_stages
from gspcli.cli.batch.task import Outcome, Task
from gspcli.cli.batch.workers import run_tasks

NAMES = ["plain", "two words", "it's {stem}", "$(touch pwned)", "sub/v1.2"]


@pytest.fixture
def graphs():
    Path("in/sub").mkdir(parents=True)
    Path("in/README.md").write_text("not a graph")
    weights = {name: random_graph(10, seed) for seed, name in enumerate(NAMES)}
    for name, W in weights.items():
        np.savetxt(f"in/{name}.txt.gz", W)
    return weights


def test_names_are_only_names_and_outputs_are_never_inputs(shell, graphs):
    line = "gspcli batch 'laplacian -L normalized | spectrum -k 3' in -o 'in/{rel}.out.npy'"
    assert shell(line).returncode == 0
    assert "--resume" in shell(line).stderr
    assert "5 files done" in shell(f"{line} --force").stderr
    for name, W in graphs.items():
        assert_close(np.load(f"in/{name}.out.npy"), eigenpairs(W, "normalized")[0][:3])
    assert not Path("pwned").exists()


@pytest.mark.parametrize("extension", ["csv", "json", "parquet"])
def test_concat_is_in_a_fixed_order_with_the_columns_of_all(shell, graphs, extension):
    for index, name in enumerate(graphs):
        np.save(f"in/{name}.npy", noise(10, 2 + (index == 1)))
    done = shell(f"gspcli batch 'filter -s {{dir}}/{{stem}}.npy -g poly:2' in --concat out/all.{extension}")
    assert done.returncode == 0, done.stderr
    path = Path(f"out/all.{extension}")
    readers = {
        "csv": lambda: csv.DictReader(path.read_text().splitlines()),
        "json": lambda: json.loads(path.read_text()),
    }
    rows = list(readers.get(extension, lambda: pyarrow.parquet.read_table(path).to_pylist())())
    assert [row["file"] for row in rows[::10]] == sorted(f"in/{name}.txt.gz" for name in graphs)
    assert list(rows[0]) == ["file", "node", "x0", "x1", "x2"] and float(rows[0]["x0"]) == 2 * noise(1)[0]
    assert sorted(os.listdir("out")) == [RECORD_DIRECTORY, path.name]


def test_bad_file_costs_itself_and_resume_completes_the_table(shell, graphs):
    Path("in/bad.csv").write_text("a,b,-1\n")
    line = "gspcli batch info in -o 'out/{stem}.json' --concat all.tsv"
    done = shell(line)
    assert done.returncode == 1 and "bad.csv, line 1" in done.stderr and len(list(Path("out").glob("*.json"))) == 5
    Path("in/bad.csv").write_text("a,b,1\n")
    assert "1 file done, 5 already there" in shell(f"{line} --resume").stderr
    assert len(Path("all.tsv").read_text().splitlines()) == 7


def test_notes_are_folded_only_if_they_differ_in_the_file_name_alone(shell, cli):
    for loop_count in range(1, 31):
        cli.write(f"in/{loop_count}", "a b\n" + "".join(f"n{node} n{node}\n" for node in range(loop_count)))
    cli.write("in/copy", Path("in/7").read_text())
    *notes, _ = shell("cd in; gspcli batch info . --concat ../all.csv").stderr.splitlines()
    reported = [re.fullmatch(r"gspcli batch: (2 notes like this one: )?(\d+): .*?(\d+) self-loop.*", n) for n in notes]
    assert sorted(int(match[2]) for match in reported) == list(range(1, 31))
    assert all(match[2] == match[3] for match in reported)
    assert [match[2] for match in reported if match[1]] == ["7"]


def test_equal_notes_about_side_files_are_folded(shell, cli):
    for name in "abc":
        cli.write(f"in/{name}.edges", "u v\n")
        cli.write(f"in/{name}.nodes", "u\nv\nw\n" if name != "c" else "u\nv\nz\n")
    notes = shell("gspcli batch 'info --node-list {dir}/{stem}.nodes' in --concat all.csv").stderr.splitlines()
    assert len(notes) == 3
    assert "2 notes like this one: in/a.edges: --node-list in/a.nodes" in notes[0]
    assert "in/c.edges: --node-list in/c.nodes" in notes[1]


def test_shared_graph_gets_its_basis_once(cli, samples, shell):
    stages = "gft communities.graphml -L normalized -k 3 -s {path}"
    assert Pipeline.create(parse_stages(stages)).precompute().shared_bundle.spectrum.size == 3
    assert shell(f"gspcli batch '{stages} | igft' subjects -o 'out/{{stem}}.npy'").returncode == 0
    assert_close(np.load("out/subject2.npy"), cli.array(stages.format(path="subjects/subject2.csv") + " | igft"))


@pytest.mark.parametrize(
    "stages",
    [
        "gradient -a charge | divergence",
        "coarsen | cluster -k 2",
        "density --bins 3",
        "interpolate -a charge",
        "locality --all --power 1",
    ],
)
def test_companions_give_in_a_batch_what_they_give_alone(cli, samples, shell, stages):
    assert shell(f"gspcli batch '{stages}' molecules --glob 'pyr*' -o '{{stem}}.npy'").returncode == 0
    assert_close(np.load("pyrene.npy"), cli.array(stages.replace(" ", " molecules/pyrene.graphml ", 1)))


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("'spectrum -k x' in -o 'out/{stem}.npy'", "-k"),
        ("'filter -g haet --impulse 0' in -o 'out/{stem}.npy'", "heat"),
        ("'spectrum -o x.npy' in -o 'out/{stem}.npy'", "batch itself"),
        ("'laplacian | info --unweighted' in -o 'out/{stem}.npy'", "first stage"),
        ("spectrum in -o 'out/{steam}.npy'", "stem"),
        ("spectrum in -o out/one.npy", "same file"),
        ("spectrum in -o '{path}' --format csv --force", "written over"),
        ("'energy -s {dir}/{stem}.csv' in -o '{dir}/{stem}.csv' --force", "written over"),
        ("spectrum in", "--concat"),
    ],
)
def test_mistake_is_reported_before_any_work(cli, graphs, arguments, word):
    assert run(["batch", *shlex.split(arguments)]) == 2
    assert word in cli.capture.readouterr().err and os.listdir() == ["in"]


def test_dry_run_lists_and_does_nothing(cli, graphs):
    assert "in/sub/v1.2.txt.gz\tout/sub/v1.2.h5\n" in cli("batch spectrum in -o out/{rel}.h5 --dry-run")
    assert os.listdir() == ["in"]


@pytest.fixture
def dask(environment, tmp_path_factory):
    """Start a scheduler on this machine. Yield its address, and a function that starts a worker."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, elsewhere, servers = f"tcp://127.0.0.1:{port}", tmp_path_factory.mktemp("cluster"), []

    def start(*command, **variables):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        quiet = {"env": environment | variables, "cwd": elsewhere, "stderr": subprocess.DEVNULL}
        servers.append(psutil.Popen([sys.executable, "-m", "dask", *command, *common], start_new_session=True, **quiet))
        return servers[-1]

    start("scheduler", "--port", str(port))
    yield address, partial(start, "worker", address, "--nthreads", "1")
    for server in servers:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(params=["local", "dask"])
def place(request):
    """Return the options that choose where a batch runs, and a function that gives its worker processes."""

    def spawned(*parents):
        children = [child for parent in parents for child in parent.children()]
        return [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]

    if request.param == "local":
        return ["--jobs", "2"], spawned
    address, start_worker = request.getfixturevalue("dask")
    nannies = [start_worker(), start_worker()]
    return ["--scheduler", address, "--jobs", "4"], lambda job: spawned(*nannies)


def test_resume_recomputes_the_same_outputs_locally_and_on_a_cluster(shell, cli, dask):
    address, start_worker = dask
    start_worker("--no-nanny")
    for name in "ab":
        cli.write(f"in/{name}.edges", "u v\n")
    line = "gspcli batch spectrum in -o '{dir}/{stem}.npy' --resume"
    assert "2 files done" in shell(f"{line} --scheduler {address}").stderr
    cli.write("in/b.edges", "u v\nv w\n")
    assert "1 file done, 1 already there" in shell(f"{line} --scheduler {address}").stderr
    assert "0 files done, 2 already there" in shell(line).stderr
    assert_close(np.load("in/b.npy"), [0, 1, 3])


@pytest.mark.parametrize(
    ("package", "words"), [("raise ImportError('absent')", "cannot import"), ("__version__ = '0.0.1'", "gspcli 0.0.1")]
)
def test_worker_without_this_gspcli_is_named_before_any_work(cli, graphs, dask, package, words):
    address, start_worker = dask
    cli.write("other/gspcli/__init__.py", package)
    start_worker("--no-nanny", PYTHONPATH=os.path.abspath("other"))
    cli.refuses(f"batch info in -o {{stem}}.json --scheduler {address}", "the worker at", words)


def test_cluster_without_workers_is_not_awaited_for_ever(cli, graphs, dask, monkeypatch):
    monkeypatch.setattr(cluster, "_TIMEOUT_SECONDS", 1.5)
    cli.refuses(f"batch info in -o {{stem}}.json --scheduler {dask[0]}", "no worker")


def test_output_that_appears_during_a_batch_is_kept_unless_a_dead_worker_wrote_it(cli, graphs):
    pipeline = Pipeline.create(parse_stages("info"), "csv")
    task = Task(1, "in/plain.txt.gz", "plain.txt.gz", "out.csv")
    cli.write("out.csv", "another run's")
    assert "exists" in pipeline.run_task(task).failure
    assert "not replaced" in pipeline.run_task(task.prepare_retry()).failure
    assert Path("out.csv").read_text() == "another run's"
    os.remove("out.csv")
    assert pipeline.run_task(task).failure is None
    assert pipeline.run_task(task.prepare_retry()).failure is None
    assert "nodes" in Path("out.csv").read_text()


def test_second_batch_on_one_table_is_refused(cli, graphs):
    first = Journal(Path("all.csv"), resume=False)
    first.set_table("in/plain.txt.gz", b"table", None)
    first.commit()
    cli.refuses("batch info in --concat all.csv -j 1", "another batch")
    assert first.get_table("in/plain.txt.gz") == b"table"


def test_workers_share_the_memory(shell, cli):
    for name in "ab":
        cli.write(f"in/{name}.edges", "".join(f"{node} {node + 1}\n" for node in range(20_000)))
    done = shell("gspcli batch spectrum in -o '{stem}.npy' -j 2", SLURM_MEM_PER_NODE="1000")
    shares = re.findall(r"(\d+) MB is this worker's share", done.stderr)
    assert done.returncode == 1 and len(shares) == 2 and all(200 < int(share) < 525 for share in shares)


def test_killed_worker_and_interrupt_then_resume_match_an_undisturbed_run(environment, place):
    options, workers = place
    Path("in").mkdir()
    for seed in range(300):
        scipy.sparse.save_npz(f"in/{seed}.npz", scipy.sparse.csr_array(random_graph(350, seed)))

    def start(folder, *more):
        command = ["gspcli", "batch", "spectrum -k 4", "in", "-o", folder + "/{stem}.csv", "--concat", f"{folder}.csv"]
        return psutil.Popen([*command, *options, *more], env=environment, preexec_fn=interruptible)

    def written(folder):
        return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}

    assert start("calm").wait(100) == 0
    job = start("rough")
    wait_until(lambda: len(written("rough")) > 10)
    workers(job)[0].kill()
    count = len(written("rough"))
    wait_until(lambda: len(written("rough")) > count + 10)
    job.send_signal(signal.SIGINT)
    assert job.wait(30) == 130 and not Path("rough.csv").exists()
    kept = {path: path.stat().st_mtime_ns for path in Path("rough").glob("*.csv")}
    assert start("rough", "--resume").wait(100) == 0
    assert written("rough") == written("calm") and Path("rough.csv").read_bytes() == Path("calm.csv").read_bytes()
    assert set(os.listdir("rough")) == {RECORD_DIRECTORY, *(f"{seed}.csv" for seed in range(300))}
    unchanged = [path.stat().st_mtime_ns == written_at for path, written_at in kept.items()]
    assert any(unchanged) if "--scheduler" in options else all(unchanged)  # a cluster finishes its running chunks


def test_workers_do_not_outlive_a_killed_batch(environment):
    for name in ("a.csv", "b.csv"):
        os.mkfifo(name)
    job = psutil.Popen(shlex.split("gspcli batch info a.csv b.csv -o {stem}.json -j 2"), env=environment)
    with open("a.csv", "w"), open("b.csv", "w"):  # each worker is now waiting for its file's first byte
        workers = job.children()
        job.kill()
        job.wait()
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                wait_until(lambda worker=worker: worker.status() == psutil.STATUS_ZOMBIE)
    assert len(workers) >= 2


def test_file_that_keeps_killing_its_worker_is_given_up_alone():
    class Fragile:
        slots = 2

        def submit_chunk(self, slot, chunk):
            future = Future()
            if any(task.number == 37 for task in chunk):
                future.set_exception(ChildProcessError())
            else:
                future.set_result(([Outcome(task.number) for task in chunk], 0.001))
            return future

        def handle_worker_death(self, slot, error):
            return True

        def check_health(self):
            pass

    outcomes = [outcome for _, outcome in run_tasks(Fragile(), (Task(k, "", "", None) for k in range(100)))]
    assert sorted(outcome.number for outcome in outcomes) == list(range(100))
    assert [outcome.number for outcome in outcomes if outcome.failure] == [37]
