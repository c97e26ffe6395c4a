"""Runs a batch on a Dask cluster whose workers see the same files."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

from gspcli import __version__
from gspcli.cli.batch.pipeline import Pipeline
from gspcli.cli.batch.task import Outcome, Task
from gspcli.cli.batch.workers import run_chunk
from gspcli.errors import InputError
from gspcli.runtime import memory
from gspcli.runtime.progress import progress

_TIMEOUT_SECONDS = 60.0
# Asked for through the standard library, since a worker that lacks gspcli cannot even unpack a function of ours.
_VERSION, _LIBRARIES = "gspcli:__version__", "gspcli.cli.runner:__name__"


class ClusterWorkers:
    """The workers of a Dask scheduler. Each must have this version of gspcli."""

    def __init__(self, address: str, jobs: int | None, threads: int) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "--scheduler needs Dask. Install gspcli with its extra: pip install '.[cluster]'."
            ) from None
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._dask, self._address, self._threads, self.slots = distributed, address, threads, jobs or 0
        self._checked: set[str] = set()

    def assign_pipeline(self, pipeline: Pipeline, task_count: int) -> None:
        self._last_worker_seen = time.monotonic()
        with progress("waiting for a worker"):
            while not (threads := self.check_health()):
                time.sleep(0.1)
        try:
            version = self._call_with_timeout(self._client.run_on_scheduler, resolve_name, _VERSION)
        except ImportError as error:
            version = error
        _require_same_version("the scheduler", version)
        # A task, unlike scattered data, is made again if the worker that held it dies.
        self._pipeline = self._client.submit(replace, pipeline, working_directory=os.getcwd(), pure=False)
        self.slots = self.slots or max(64, 2 * threads)

    def check_health(self) -> int:
        """Ask new workers for their version, and return how many threads all the workers have."""
        threads = self._call_with_timeout(self._client.nthreads)
        for worker, version in self._query_workers(_VERSION, set(threads) - self._checked).items():
            _require_same_version(f"the worker at {worker}", version)
        for worker, answer in self._query_workers(_LIBRARIES, set(threads) - self._checked).items():
            _require_same_version(f"the worker at {worker}", answer if isinstance(answer, Exception) else __version__)
            self._checked.add(worker)
        if self._checked & set(threads):
            self._last_worker_seen = time.monotonic()
            return sum(threads.values())
        if time.monotonic() > self._last_worker_seen + _TIMEOUT_SECONDS:
            raise InputError(
                f"the scheduler at {self._address} has had no worker for {_TIMEOUT_SECONDS:.0f} seconds. "
                "Start one with `dask worker`, and go on with --resume."
            )
        return 0

    def submit_chunk(self, slot: int, tasks: list[Task]) -> Any:
        chunk = _Chunk(tasks, f"gspcli-{uuid4().hex}")
        future = self._client.submit(_run_on_worker, chunk, self._pipeline, self._threads, key=chunk.name)
        future.add_done_callback(lambda _: self._dask.Event(chunk.name, self._client).clear())
        return future

    def handle_worker_death(self, slot: int, error: BaseException) -> bool:
        return isinstance(error, self._dask.KilledWorker)

    def close(self) -> None:
        self._client.close(timeout=2)

    def _query_workers(self, name: str, workers: set[str]) -> dict[str, Any]:
        """Return the value of a name on each worker, or its error. Workers that have just left are omitted."""
        if not workers:
            return {}
        answers = self._call_with_timeout(
            self._client.run, resolve_name, name, workers=list(workers), on_error="return"
        )
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}

    def _call_with_timeout(self, request: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Make a call to the cluster, which by itself would wait for ever."""
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(request, *arguments, **keywords).result(_TIMEOUT_SECONDS)
        except OSError:
            raise InputError(
                f"the cluster at {self._address} does not answer. Finished files are kept; use --resume."
            ) from None
        finally:
            pool.shutdown(wait=False)


def _require_same_version(who: str, version: object) -> None:
    if version != __version__:
        problem = f"cannot import gspcli ({version})" if isinstance(version, Exception) else f"has gspcli {version}"
        raise InputError(f"{who} {problem}. Install version {__version__} on every node.")


@dataclass(frozen=True)
class _Chunk:
    """Some tasks, in a class of their own because Dask would search a list of tuples for its keys."""

    tasks: list[Task]
    name: str


def _run_on_worker(chunk: _Chunk, pipeline: Pipeline, threads: int) -> tuple[list[Outcome], float]:
    import distributed

    if memory_limit := distributed.get_worker().memory_manager.memory_limit:
        memory.limit_worker(memory_limit)
    started = distributed.Event(chunk.name)  # Dask runs a dead worker's chunk again, and does not say so
    tasks = [task.prepare_retry() for task in chunk.tasks] if started.is_set() else chunk.tasks
    started.set()
    return run_chunk(tasks, pipeline, threads)
