"""One batch from start to finish: plan, verify, run, concatenate and summarize."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gspcli.cli.batch.concat import choose_concat_mode, get_concat_format, write_concat
from gspcli.cli.batch.journal import Journal
from gspcli.cli.batch.paths import clear_directory_cache, is_nonempty_file
from gspcli.cli.batch.plan import Plan
from gspcli.cli.batch.recipe import Recipe
from gspcli.cli.batch.records import find_record
from gspcli.cli.batch.summary import Summary
from gspcli.cli.batch.task import Task, WriteMode
from gspcli.cli.batch.template import has_placeholder
from gspcli.cli.batch.workers import LocalWorkers, Workers, run_tasks
from gspcli.display.messages import printable
from gspcli.errors import InputError, UsageError, counted
from gspcli.runtime import process
from gspcli.runtime.progress import alert, note, progress
from gspcli.runtime.threads import thread_count

if TYPE_CHECKING:  # imported late, so that spawned workers load the numerical libraries while this process does
    from gspcli.cli.batch.pipeline import Pipeline

_INTERRUPTED_MESSAGE = "interrupted. Finished files are kept; continue with --resume."


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to run on which files, and where the results go."""

    stages: str
    paths: Sequence[Path]
    globs: Sequence[str]
    output_template: str | None
    output_format: str | None
    plot_templates: Sequence[str]
    concat_path: Path | None
    resume: bool
    force: bool

    @property
    def write_mode(self) -> WriteMode:
        """What `resume` and `force` allow for existing outputs."""
        if self.force:
            return WriteMode.REPLACE
        return WriteMode.UPDATE if self.resume else WriteMode.CREATE


def print_plan(request: Request) -> None:
    """Print each file that would be run, with its output."""
    pipeline, plan, _ = _plan_batch(request)
    if unverified_count := sum(1 for _ in plan.iterate_unverified_tasks()):
        note(
            f"{counted(unverified_count, 'output path')} would replace what may be an input. "
            "The batch will stop unless each such file equals its result."
        )
    skips_current_outputs = request.resume and not request.concat_path
    tasks = _iterate_stale_tasks(plan, pipeline.recipe, None) if skips_current_outputs else plan.iterate_tasks()
    for task in tasks:
        sys.stdout.write("\t".join(printable(path) for path in (task.path, task.output) if path) + "\n")


def run_batch(request: Request, jobs: int | None, threads: int | None, scheduler: str | None) -> None:
    """Run the batch. If any file failed, raise InputError after all the others have run.

    Parameters
    ----------
    request
        The stages, inputs and outputs.
    jobs
        The number of local workers, or of chunks in flight on a cluster.
    threads
        The number of threads for each task on a cluster.
    scheduler
        The address of a Dask scheduler, or None to run locally.
    """
    with ExitStack() as stack:
        workers = _start_workers(jobs, threads, scheduler)
        stack.callback(workers.close)
        report_interrupt = partial(copy_context().run, alert, _INTERRUPTED_MESSAGE)
        stack.enter_context(process.undo_on_signal(workers.close, report_interrupt))
        pipeline, plan, concat_mode = _plan_batch(request)
        precompute_pipeline = cache(lambda: pipeline.precompute())
        if unverified_count := plan.select_tasks(plan.iterate_unverified_tasks()):
            workers.assign_pipeline(precompute_pipeline(), unverified_count)
            _verify_outputs(workers, plan.iterate_selected_tasks(WriteMode.COMPARE), unverified_count)
        journal = _open_journal(request, stack)
        tasks = _iterate_stale_tasks(plan, pipeline.recipe, journal) if request.resume else plan.iterate_tasks()
        summary = Summary()
        if run_count := plan.select_tasks(tasks):
            workers.assign_pipeline(precompute_pipeline(), run_count)
            _collect_outcomes(workers, plan.iterate_selected_tasks(request.write_mode), run_count, summary, journal)
        summary.print_messages()
        if journal and request.concat_path and summary.failure_count < plan.task_count:
            write_concat(request.concat_path, concat_mode, plan, journal)
        if journal and summary.failure_count in (0, plan.task_count):
            journal.delete()
    if summary.failure_count:
        raise InputError(
            f"{summary.failure_count:,} of {counted(plan.task_count, 'file')} failed. "
            "Fix them, then run again with --resume."
        )
    skipped = f", {plan.task_count - run_count:,} already there" if run_count < plan.task_count else ""
    note(f"{counted(run_count, 'file')} done{skipped}.")


def _start_workers(jobs: int | None, threads: int | None, scheduler: str | None) -> Workers:
    if not scheduler:
        return LocalWorkers(jobs or thread_count())
    from gspcli.cli.batch.cluster import ClusterWorkers

    return ClusterWorkers(scheduler, jobs, threads or 1)


def _plan_batch(request: Request) -> tuple["Pipeline", Plan, WriteMode]:
    """Validate the request, and return its pipeline, its plan and the write mode for `--concat`. Nothing is written."""
    from gspcli.cli.batch.pipeline import Pipeline
    from gspcli.cli.batch.stages import list_input_templates, parse_stages
    from gspcli.cli.runner import choose_format, parse_plot_settings

    stages = parse_stages(request.stages)
    has_placeholder([request.output_template, *request.plot_templates])  # rejects unknown placeholders
    if request.concat_path:
        get_concat_format(request.concat_path)
    output_format = None
    if request.output_template:
        output_format = choose_format(Path(request.output_template), request.output_format)
    parse_plot_settings(request.plot_templates, output_format)

    clear_directory_cache()
    input_templates = [template for stage in stages for template in list_input_templates(stage)]
    concat_path = str(request.concat_path) if request.concat_path else None
    plan = Plan(request.paths, request.globs, request.output_template or None, input_templates, concat_path)
    if request.write_mode is WriteMode.CREATE:
        _reject_existing_outputs(plan, concat_path)
    concat_mode = request.write_mode
    if request.concat_path:
        concat_mode = choose_concat_mode(request.concat_path, request.write_mode, plan.is_concat_a_candidate)
    pipeline = Pipeline.create(stages, output_format, request.plot_templates, returns_tables=bool(concat_path))
    return pipeline, plan, concat_mode


def _reject_existing_outputs(plan: Plan, concat_path: str | None) -> None:
    if task := next(plan.iterate_unverified_tasks(), None):
        raise InputError(
            f"{task.output} exists, and may be an input. Send outputs elsewhere; "
            f"or, if it is the output of {task.path}, use --resume or --force."
        )
    output_paths = (task.output for task in plan.iterate_tasks())
    existing_path = concat_path if is_nonempty_file(concat_path) else next(filter(is_nonempty_file, output_paths), None)
    if existing_path:
        raise InputError(f"{existing_path} exists. Keep what is current with --resume, or replace it with --force.")


def _verify_outputs(workers: Workers, tasks: Iterator[Task], task_count: int) -> None:
    """Prove that unrecorded files at output paths are outputs and not inputs, by computing them again."""
    with progress("verifying outputs", task_count, rate=True) as advance:
        for task, outcome in run_tasks(workers, tasks):
            advance(1)
            if outcome.failure:
                raise UsageError(
                    f"{task.output} may be an input, and would be written over by the output of {task.path}. "
                    "Send outputs elsewhere; or, if it is an old output, delete it or exclude it with --glob."
                )


def _open_journal(request: Request, stack: ExitStack) -> Journal | None:
    if request.concat_path is None:
        return None
    request.concat_path.parent.mkdir(parents=True, exist_ok=True)
    journal = Journal(request.concat_path, request.resume)
    stack.callback(journal.close)
    stack.enter_context(process.undo_on_signal(journal.commit))
    return journal


def _iterate_stale_tasks(plan: Plan, recipe: Recipe, journal: Journal | None) -> Iterator[Task]:
    """Yield the tasks whose output or table is missing or stale. If only the table is, the task has no output."""
    with progress("checking outputs", plan.task_count, rate=True) as advance:
        for task in plan.iterate_tasks():
            advance(1)
            record = find_record(task.output) if task.output else None
            if task.output and not (record and recipe.is_current(task, record.provenance)):
                yield task
            elif journal and not recipe.is_current(task, journal.get_provenance(task.path)):
                yield task._replace(output=None)


def _collect_outcomes(
    workers: Workers, tasks: Iterator[Task], task_count: int, summary: Summary, journal: Journal | None
) -> None:
    with progress("files", task_count, rate=True) as advance:
        for task, outcome in run_tasks(workers, tasks):
            advance(1)
            summary.add_outcome(task, outcome)
            if journal:
                journal.set_table(task.path, outcome.table, outcome.provenance)
    if journal:
        journal.commit()
