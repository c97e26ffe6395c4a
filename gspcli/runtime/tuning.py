"""Settings that make the interpreter and its libraries faster for a short numerical job.

They are global, so only gspcli's own processes apply them. tests/benchmarks/tricks.py measures what each one saves.
"""

import gc
import os

from gspcli.runtime import platform

_M_ARENA_MAX = -8


def collect_garbage_rarely() -> None:
    """Raise the threshold of the garbage collector, since importing makes many objects and no garbage."""
    gc.set_threshold(200_000)


def let_idle_blas_threads_sleep() -> None:
    """Stop OpenBLAS's idle threads from spinning on the cores that a sparse product needs next."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def reserve_little_address_space() -> None:
    """Stop glibc and Arrow from reserving gigabytes that they never use, which `ulimit -v` would count."""
    platform.set_malloc_option(_M_ARENA_MAX, 1)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
