"""Hands tasks to workers in chunks, and survives a worker's death. The workers here are local processes."""

import math
import multiprocessing
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from gspcli.cli.batch.paths import clear_directory_cache
from gspcli.cli.batch.task import Outcome, Task
from gspcli.errors import InputError
from gspcli.runtime import memory, platform, process
from gspcli.runtime.threads import limit_threads, thread_count

if TYPE_CHECKING:  # a worker sets up its process before it loads the numerical libraries
    from gspcli.cli.batch.pipeline import Pipeline

_CHUNK_SECONDS = 0.15
_LARGEST_CHUNK = 128
_CHECK_SECONDS = 2.0
_EARLY_STARTS = 4
_LIBRARIES = "gspcli.cli.batch.pipeline"
_DIED = "its worker died, perhaps killed for lack of memory. Try it alone, or with fewer --jobs."


class _Assignment(NamedTuple):
    """What a local worker is to run, and with how many threads and bytes."""

    pipeline: "Pipeline"
    threads: int
    memory: float


_assignment: _Assignment | None = None  # in a local worker


class Workers(Protocol):
    """Slots that each run one chunk at a time."""

    slots: int

    def assign_pipeline(self, pipeline: "Pipeline", task_count: int) -> None:
        """Set the pipeline for the next `task_count` tasks."""

    def check_health(self) -> object:
        """Raise if the chunks that are under way can never finish."""

    def submit_chunk(self, slot: int, chunk: list[Task]) -> Any:
        """Start a chunk, and return its future."""

    def handle_worker_death(self, slot: int, error: BaseException) -> bool:
        """Return whether a future's error means that its worker died, and replace the worker if so."""

    def close(self) -> None:
        """Stop all work."""


def run_tasks(workers: Workers, tasks: Iterator[Task]) -> Iterator[tuple[Task, Outcome]]:
    """Yield each task with its outcome, as they finish.

    Chunks grow while files are quick. When a worker dies, its files run again one by one, and only a file
    that kills a worker by itself twice is given up.
    """
    finished: queue.SimpleQueue[tuple[int, list[Task], bool, Any]] = queue.SimpleQueue()
    suspects: deque[tuple[Task, bool]] = deque()
    idle, size, last_check = list(range(workers.slots)), 1, time.monotonic()
    while True:
        while idle:
            task, last_try = suspects.popleft() if suspects else (None, False)
            chunk = [task] if task else list(islice(tasks, size))
            if not chunk:
                break
            entry = idle.pop(), chunk, last_try
            workers.submit_chunk(entry[0], chunk).add_done_callback(
                lambda future, entry=entry: finished.put((*entry, future))
            )
        if len(idle) == workers.slots:
            return
        if time.monotonic() > last_check + _CHECK_SECONDS:
            workers.check_health()
            last_check = time.monotonic()
        try:
            slot, chunk, last_try, future = finished.get(timeout=_CHECK_SECONDS)
        except queue.Empty:
            continue
        process.halt_if_stopping()
        idle.append(slot)
        try:
            outcomes, seconds = future.result()
        except BaseException as error:
            if not workers.handle_worker_death(slot, error):
                raise InputError(f"the workers failed: {error}. Finished files are kept; use --resume.") from None
            if last_try:
                yield chunk[0], Outcome(chunk[0].number, _DIED)
            else:
                suspects.extend((task.prepare_retry(), len(chunk) == 1) for task in chunk)
            continue
        size = max(1, min(int(len(chunk) * _CHUNK_SECONDS / max(seconds, 1e-6)), 4 * size, _LARGEST_CHUNK))
        yield from zip(chunk, outcomes)


def run_chunk(chunk: list[Task], pipeline: "Pipeline", threads: int) -> tuple[list[Outcome], float]:
    """Run some tasks in a worker; return their outcomes, and the time that they took."""
    start = time.monotonic()
    limit_threads(threads)
    clear_directory_cache()
    return [pipeline.run_task(task) for task in chunk], time.monotonic() - start


class LocalWorkers:
    """A pool of one process for each slot, so that a death is known to belong to one chunk."""

    def __init__(self, jobs: int) -> None:
        self.slots, self._pools = jobs, dict[int, ProcessPoolExecutor]()
        self._assigned: set[int] = set()
        # Before this process has done any work, a fork is safe, and saves a worker from loading the libraries again.
        # Elsewhere the first workers load them while this process plans.
        if forks := platform.can_fork():
            import_module(_LIBRARIES)
        for slot in range(min(jobs, _EARLY_STARTS)):
            self._get_pool(slot, "fork" if forks else "spawn").submit(int)

    def assign_pipeline(self, pipeline: "Pipeline", task_count: int) -> None:
        busy = min(self.slots, task_count)
        worker_memory = memory.available_to_all() / busy if busy > 1 else math.inf
        self._assignment = _Assignment(pipeline, max(1, thread_count() // busy), worker_memory)
        self._assigned.clear()

    def check_health(self) -> None:
        """Do nothing: a pool notices the death of its process by itself."""

    def submit_chunk(self, slot: int, chunk: list[Task]) -> Any:
        try:
            future = self._get_pool(slot).submit(
                _run_locally, chunk, None if slot in self._assigned else self._assignment
            )
        except BrokenExecutor as error:  # killed while idle
            self.handle_worker_death(slot, error)
            return self.submit_chunk(slot, chunk)
        self._assigned.add(slot)
        return future

    def handle_worker_death(self, slot: int, error: BaseException) -> bool:
        self._pools.pop(slot).shutdown()
        self._assigned.discard(slot)
        return isinstance(error, BrokenExecutor)

    def close(self) -> None:
        for child in multiprocessing.active_children():
            child.terminate()
        for child in multiprocessing.active_children():
            child.join(0.5)
            child.kill()
        while self._pools:
            self._pools.popitem()[1].shutdown(cancel_futures=True)

    def _get_pool(self, slot: int, start_method: str = "spawn") -> ProcessPoolExecutor:
        if slot not in self._pools:
            self._pools[slot] = ProcessPoolExecutor(1, multiprocessing.get_context(start_method), _start_worker)
        return self._pools[slot]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            process.stop(signal.SIGTERM)

    process.reset_after_fork()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, process.stop)
    threading.Thread(target=follow_parent, daemon=True).start()
    process.prepare()
    limit_threads(1)
    import_module(_LIBRARIES)


def _run_locally(chunk: list[Task], assignment: _Assignment | None) -> tuple[list[Outcome], float]:
    """Run a chunk. The assignment, which may hold a large basis, comes with a worker's first chunk only."""
    global _assignment
    if assignment:
        _assignment = assignment
        memory.limit_worker(memory.in_use() + assignment.memory)
    assert _assignment is not None
    return run_chunk(chunk, _assignment.pipeline, _assignment.threads)
