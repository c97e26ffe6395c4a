"""How a gspcli process starts and ends. These settings are global, so only the program's own processes use them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

from gspcli.runtime import atomic, platform, threads, tuning

_on_signal: list[Callable[[], None]] = []
_stopping = threading.Event()


def prepare() -> None:
    """Set what must be set before NumPy is loaded."""
    tuning.collect_garbage_rarely()
    tuning.let_idle_blas_threads_sleep()
    if limit := platform.address_space_limit():
        tuning.reserve_little_address_space()
        threads.fit_blas_into(limit)
    threads.respect_core_limit()
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115


def supervise(work: Callable[[], int]) -> NoReturn:
    """Do the work in another thread, so that this one can answer a signal even in the middle of LAPACK."""
    status = [1]
    for number in platform.STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    worker = threading.Thread(target=lambda: status.append(work()), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)  # a signal may land on another thread, and then wakes nobody
    exit_at_once(status[-1])


@contextmanager
def undo_on_signal(*steps: Callable[[], None]) -> Iterator[None]:
    """Run these clean-up steps in reverse order if a signal ends the process during the block."""
    _on_signal.extend(steps)
    try:
        yield
    finally:
        del _on_signal[-len(steps) :]


def reset_after_fork() -> None:
    """In a forked process, drop the parent's steps for a signal, and its thread pools, whose threads are not here."""
    _on_signal.clear()
    threads.forget_pools()


def stop(number: int, frame: FrameType | None = None) -> NoReturn:
    """End the process now, leaving nothing half done."""
    _stopping.set()
    for undo in (*reversed(_on_signal), atomic.discard_drafts):
        with suppress(Exception):
            undo()
    exit_at_once(128 + number)


def halt_if_stopping() -> None:
    """Go no further if a signal is ending the process, so that its clean-up is not taken for a failure."""
    if _stopping.is_set():
        threading.Event().wait()


def exit_at_once(status: int) -> NoReturn:
    """Exit without waiting for other threads or unloading modules, which can take as long as a small job."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    with suppress(OSError):
        os.close(1)  # the next stage sees the end of its input now, and not after this process's memory is freed
    os._exit(status)
