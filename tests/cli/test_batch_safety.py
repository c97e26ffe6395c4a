"""A batch never writes to an input, and `--resume` recomputes exactly the stale outputs that a batch wrote."""

import os
import shutil
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from oracles import assert_close

from gspcli.cli.batch import provenance, recipe, run
from gspcli.cli.batch.records import RECORD_DIRECTORY
from gspcli.cli.batch.stages import fill_stage, list_input_templates
from gspcli.cli.invocation import Invocation
from gspcli.errors import UsageError
from gspcli.model.option import check_value
from gspcli.runtime import platform

PATH_GRAPH = "a b\nb c\n"
SIGNAL = "node,x\na,1\nb,2\nc,4\n"


class InProcessWorkers:
    """Runs tasks in the test's process, which is quicker than forking and can be monkeypatched."""

    slots = 1

    def assign_pipeline(self, pipeline, task_count):
        self.pipeline = pipeline

    def submit_chunk(self, slot, chunk):
        future = Future()
        future.set_result(([self.pipeline.run_task(task) for task in chunk], 0.001))
        return future

    def check_health(self):
        pass

    def close(self):
        pass


@pytest.fixture(autouse=True)
def graphs(cli, monkeypatch):
    monkeypatch.setattr(run, "_start_workers", lambda *arguments: InProcessWorkers())
    cli.write("in/a.edges", PATH_GRAPH)
    cli.write("in/b.edges", PATH_GRAPH + "c a\n")


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_rejected_without_writes(cli, line, *words, status=2):
    expected = read_files()
    cli.refuses(line, *words, status=status)
    assert read_files() == expected


def count_computed(cli, line):
    cli(line)
    return int(cli.err.splitlines()[-1].split()[2])


def edit_keeping_size_and_mtime(path, old, new):
    status = os.stat(path)
    Path(path).write_text(Path(path).read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("flag", ["--force", "--resume"])
@pytest.mark.parametrize(
    "arguments",
    [
        "in -o {dir}/{stem}.csv",
        "in/a.edges in/a.csv -o {dir}/{stem}.csv",
        ". -o in/{stem}.csv --glob *.csv --glob a.edges extra/a.edges",
        "in --concat in/a.csv",
        "in/a.csv --concat in/a.csv",
    ],
)
def test_graph_at_an_output_path_is_not_replaced(cli, arguments, flag):
    cli.write("in/a.csv", "x,y\ny,z\n")
    cli.write("extra/a.edges", PATH_GRAPH)
    assert_rejected_without_writes(cli, f"batch spectrum {arguments} {flag}", "in/a.csv", "input")


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("output", ["-o out/{stem}.csv", "--concat out/a.csv"])
@pytest.mark.parametrize(
    ("stages", "target"),
    [
        ("info", "in/b.edges"),
        ("energy -s side.csv", "side.csv"),
        ("info --node-table side.csv", "side.csv"),
        ("info --node-list side.csv", "side.csv"),
        ("predict --trained side.csv", "side.csv"),
        ("laplacian|energy -s {stem}.side", "b.side"),
        ("info", "in/TU_node_labels.txt"),
        ("energy in -s {path}", "in/TU_graph_indicator.txt"),
    ],
)
def test_input_is_not_replaced_through_a_link(cli, stages, target, output, link):
    cli.write("in/TU_A.txt", "1, 2\n2, 1\n")
    cli.write(target, SIGNAL)
    os.mkdir("out")
    link(os.path.abspath(target), "out/a.csv")
    assert_rejected_without_writes(cli, f"batch '{stages}' in {output} --force", target, "is an input")


def test_input_that_links_to_an_output_is_not_replaced(cli):
    cli("batch laplacian in -o out/{stem}.graphml")
    os.symlink("../out/a.graphml", "in/c.graphml")
    assert_rejected_without_writes(cli, "batch laplacian in -o out/{stem}.graphml --force", "in/c.graphml is an input")


def test_output_of_another_source_is_an_input(cli):
    cli.write("raw/a.edges", "x y\n")
    cli("batch laplacian raw -o in/{stem}.graphml")
    assert_rejected_without_writes(cli, "batch laplacian in -o {dir}/{stem}.graphml --force", "may be an input")


def test_outputs_that_link_to_one_file_collide(cli):
    os.mkdir("out")
    os.symlink("a.npy", "out/b.npy")
    assert_rejected_without_writes(cli, "batch spectrum in -o out/{stem}.npy --force", "same file")
    assert_rejected_without_writes(cli, "batch info in -o {stem}.csv --concat a.csv", "same file")


@pytest.mark.parametrize("has_records", [True, False])
@pytest.mark.parametrize(("flag", "expected_count"), [("--force", 2), ("--resume", 0)])
@pytest.mark.parametrize("template", ["{dir}/{stem}.csv", "{dir}/{stem}.out.h5", "in/out/{stem}.npy"])
def test_batch_with_outputs_among_its_inputs_can_be_repeated(cli, template, flag, expected_count, has_records):
    line = f"batch spectrum in -o {template}"
    cli(line)
    for directory in [] if has_records else list(Path().rglob(RECORD_DIRECTORY)):
        shutil.rmtree(directory)
    assert count_computed(cli, f"{line} {flag}") == expected_count
    assert count_computed(cli, f"{line.replace('spectrum', 'info')} {flag}") == 2


def test_file_named_like_the_output_of_an_output_is_an_input(cli):
    line = "batch laplacian in/ --glob a* -o {dir}/{stem}.out.graphml --force"
    cli(line)
    shutil.copy("in/a.out.graphml", "in/a.out.out.graphml")
    assert count_computed(cli, line) == 2
    assert Path("in/a.out.out.out.graphml").exists()


@pytest.mark.parametrize("has_records", [True, False])
@pytest.mark.parametrize("flag", ["--force", "--resume"])
@pytest.mark.parametrize("name", ["in/all.csv", "in/all.parquet", "all.json", "all.tsv"])
def test_concat_can_be_repeated(cli, name, flag, has_records):
    cli(f"batch info in --concat {name}")
    expected = Path(name).read_bytes()
    if not has_records:
        shutil.rmtree(Path(name).with_name(RECORD_DIRECTORY))
    cli(f"batch info in --concat {name} {flag}")
    assert Path(name).read_bytes() == expected
    cli(f"batch spectrum in --concat {name} {flag}")
    assert b"eigenvalue" in Path(name).read_bytes()


@pytest.mark.parametrize("content", ["precious\n", "file,remark\nin/a.edges,precious\n"])
def test_resume_keeps_an_unrelated_table(cli, content):
    cli.write("all.csv", content)
    cli.refuses("batch info in --concat all.csv --resume", "all.csv was not written by a batch")
    assert Path("all.csv").read_text() == content


def test_resume_keeps_an_edited_output_and_does_the_rest(cli):
    cli("batch spectrum in -o out/{stem}.csv")
    edit_keeping_size_and_mtime("out/a.csv", "index", "INDEX")
    cli.refuses("batch info in -o out/{stem}.csv --resume", "out/a.csv", "not replaced", "1 of 2 files")
    assert Path("out/a.csv").read_text().startswith("INDEX")
    assert Path("out/b.csv").read_text().startswith("nodes")


@pytest.mark.parametrize(
    ("path", "old", "new", "expected_count"),
    [
        ("in/a.edges", "b c", "a c", 1),
        ("in/b.csv", "4", "5", 1),
        ("table.csv", "4", "5", 2),
        ("nodes.txt", "a\nb", "b\na", 2),
        ("in/a.edges", "a", "a", 0),
    ],
)
@pytest.mark.parametrize("output", ["-o out/{stem}.csv", "--concat all.csv"])
def test_resume_recomputes_what_depends_on_a_changed_file(cli, output, path, old, new, expected_count):
    for name in ("in/a.csv", "in/b.csv", "table.csv"):
        cli.write(name, SIGNAL)
    cli.write("nodes.txt", "a\nb\nc\n")
    line = f"batch 'energy -s {{dir}}/{{stem}}.csv --node-table table.csv --node-list nodes.txt' in {output}"
    cli.write("in/failing.edges", "a b -1\n")  # keeps the journal of --concat
    cli.refuses(line, "1 of 3 files")
    os.remove("in/failing.edges")
    edit_keeping_size_and_mtime(path, old, new)
    assert count_computed(cli, f"{line} --resume") == expected_count
    resumed = {path: content for path, content in read_files().items() if path.suffix == ".csv"}
    cli(f"{line} --force")
    assert resumed.items() <= read_files().items()


def test_resume_recomputes_after_a_change_of_stages_options_or_version(cli, monkeypatch):
    def resume(stages, options=""):
        return count_computed(cli, f"batch '{stages}' in -o out/{{stem}}.txt --resume --format csv {options}")

    assert resume("spectrum") == 2
    assert resume("spectrum -k 2") == 2
    assert resume("gspcli spectrum   -k2 -q", "-j 1") == 0
    assert resume("spectrum -k 2", "--format json") == 2
    monkeypatch.setattr(recipe, "__version__", "99")
    assert resume("spectrum -k 2", "--format json") == 2


def test_resume_recomputes_a_plot_whose_settings_changed(cli):
    line = "batch spectrum in/a.edges -o {stem}.svg --resume --plot"
    assert [count_computed(cli, f"{line} title={title}") for title in ("one", "one", "two")] == [1, 0, 1]


def test_resume_recomputes_a_collection_that_gained_or_lost_a_part(cli):
    cli.write("tu/X_A.txt", "1, 2\n2, 1\n")
    cli.write("tu/X_graph_indicator.txt", "1\n1\n")
    line = "batch info tu -o out/{stem}.csv --resume"
    assert [count_computed(cli, line) for _ in range(2)] == [1, 0]
    cli.write("tu/X_node_labels.txt", "5\n6\n")
    assert count_computed(cli, line) == 1
    os.remove("tu/X_node_labels.txt")
    assert count_computed(cli, line) == 1


def test_records_survive_a_copy_of_the_tree(cli, monkeypatch):
    cli("batch spectrum in -o {dir}/{stem}.csv")
    shutil.copytree("in", "copy/in", copy_function=shutil.copyfile)
    monkeypatch.chdir("copy")
    assert count_computed(cli, "batch spectrum in -o {dir}/{stem}.csv --resume") == 0
    assert count_computed(cli, "batch info in -o {dir}/{stem}.csv --resume") == 2


def test_output_stays_recorded_if_its_replacement_is_interrupted(cli, monkeypatch):
    def fail(*arguments):
        raise OSError("interrupted")

    line = "batch 'spectrum -k {}' in/a.edges -o a.npy --resume"
    for mode_count in (1, 2) * 6:  # enough records to discard the oldest
        cli(line.format(mode_count))
    with monkeypatch.context() as patch:
        patch.setattr(platform, "open_nameless", lambda *arguments: None)
        patch.setattr(shutil, "copymode", fail)  # runs between saving the record and renaming the output
        cli.refuses(line.format(3), "interrupted")
    assert count_computed(cli, line.format(2)) == 0
    assert count_computed(cli, line.format(3)) == 1
    assert_close(np.load("a.npy"), [0, 1, 3])


def test_truncated_record_is_ignored(cli):
    line = "batch spectrum in/a.edges -o a.npy --resume"
    cli(line)
    (record_path,) = Path(RECORD_DIRECTORY).iterdir()
    record_path.write_bytes(record_path.read_bytes()[:-9])
    assert [count_computed(cli, line) for _ in range(2)] == [1, 0]


def test_output_is_written_where_it_cannot_be_recorded(cli):
    cli.write(RECORD_DIRECTORY, "not a directory")
    cli("batch spectrum in/a.edges -o a.npy")
    assert "cannot record" in cli.err
    assert_close(np.load("a.npy"), [0, 1, 3])


def test_large_file_is_read_only_if_its_timestamps_changed(monkeypatch):
    monkeypatch.setattr(provenance, "_MAX_ALWAYS_READ_BYTES", 0)
    state = provenance.read_state("in/a.edges")
    assert provenance.is_unchanged("in/a.edges", state._replace(checksum=0))
    assert provenance.is_unchanged("in/a.edges", state._replace(modified_ns=0))
    assert not provenance.is_unchanged("in/a.edges", state._replace(checksum=0, changed_ns=0))


def test_dry_run_of_resume_lists_the_stale_outputs(cli):
    cli("batch spectrum in -o {dir}/{stem}.npy")
    cli.write("in/b.edges", "x y\n")
    assert cli("batch spectrum in -o {dir}/{stem}.npy --resume --dry-run") == "in/b.edges\tin/b.npy\n"


@pytest.mark.parametrize("name", ["...edges", "..edges", "...edges.gz", "...gz"])
@pytest.mark.parametrize("placeholder", ["{stem}", "{rel}"])
def test_name_of_dots_stays_inside_the_output_directory(cli, name, placeholder):
    cli.write(name, PATH_GRAPH)
    cli(f"batch info {name} -o out/{placeholder}/info.csv")
    assert list(Path().rglob("info.csv")) == [Path("out", name, "info.csv")]


@pytest.mark.parametrize("template", ["out/{dir}/{stem}.csv", "out/{path}.csv"])
def test_parent_directory_in_a_placeholder_is_rejected(cli, monkeypatch, template):
    os.mkdir("work")
    monkeypatch.chdir("work")
    cli.refuses(f"batch info ../in -o {template}", "outside out", status=2)
    assert count_computed(cli, "batch info ../in -o {dir}/../results/{stem}.csv") == 2


def test_repeatable_path_options_are_inputs_and_take_placeholders():
    stage = Invocation("energy", {"signal": [Path("{stem}.csv"), Path("shared.csv")], "column": ["x"]})
    assert list_input_templates(stage) == ["{stem}.csv", "shared.csv"]
    assert fill_stage(stage, {"stem": "a"}, "/base").values["signal"] == [Path("/base/a.csv"), Path("/base/shared.csv")]
    check_value("signal", stage.values["signal"], list[Path] | None)
    with pytest.raises(UsageError, match="must be Path, not int"):
        check_value("signal", [1], list[Path] | None)
