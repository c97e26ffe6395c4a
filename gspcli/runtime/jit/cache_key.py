"""The cache key of a JIT kernel: a digest of everything that affects its machine code."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

from gspcli.runtime.jit import primitives

_COMPILER_SOURCES = ("intrinsics.py", "machine_code.py")
_COMPILER_PACKAGES = ("numba", "llvmlite", "numpy")
_NUMBA_CONFIG_FILE = Path(".numba_config.yaml")
_SETTING_PREFIXES = ("NUMBA_", "LLVMLITE_")
# Any other setting, including one that a later Numba adds, is assumed to affect code generation.
_IGNORED_SETTINGS = ("NUMBA_CACHE_DIR", "NUMBA_DISABLE_JIT", "NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER")


def compute_cache_key(kernel: Callable[..., Any], specialization: object) -> str:
    """Return the name under which the machine code of `kernel` is cached. Numba is not imported.

    Parameters
    ----------
    kernel
        The Python function to compile.
    specialization
        Whatever else selects the code, such as the argument types and the target CPU. Its `repr` is hashed.
    """
    source_paths = {*_iterate_source_paths(kernel), *(Path(__file__).with_name(name) for name in _COMPILER_SOURCES)}
    sources = sorted(path.read_bytes() for path in source_paths)
    identity = repr((kernel.__qualname__, sources, specialization, _describe_compiler()))
    return f"{kernel.__name__}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"


def find_callees(function: Callable[..., Any]) -> dict[str, FunctionType]:
    """Return the global Python functions that `function` refers to, by name."""
    scope = function.__globals__
    return {name: scope[name] for name in function.__code__.co_names if isinstance(scope.get(name), FunctionType)}


def _iterate_source_paths(function: Callable[..., Any]) -> Iterator[Path]:
    """Yield the source files of `function` and its callees. Primitives are compiled from `intrinsics` instead."""
    if function.__module__ != primitives.__name__:
        yield Path(function.__code__.co_filename)
        for callee in find_callees(function).values():
            yield from _iterate_source_paths(callee)


@cache
def _describe_compiler() -> tuple[object, ...]:
    """Return the compiler's versions and settings. Numba fixes its optimization level once in each process too."""
    versions = [version(package) for package in _COMPILER_PACKAGES]
    settings = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith(_SETTING_PREFIXES) and name not in _IGNORED_SETTINGS
    )
    config = _NUMBA_CONFIG_FILE.read_bytes() if os.path.isfile(_NUMBA_CONFIG_FILE) else b""
    return sys.implementation.cache_tag, versions, settings, config
