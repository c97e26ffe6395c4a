"""Compiles a loop with Numba once, and keeps its machine code on disk.

Numba's own cache needs Numba loaded, which takes a fifth of a second. This one needs only LLVM, which loads in a sixth
of that.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm

from gspcli.runtime.jit import cache, primitives
from gspcli.runtime.jit.cache_key import compute_cache_key, find_callees
from gspcli.runtime.progress import progress

Kinds = tuple[tuple[str, int], ...]
"""Each array's dtype and number of dimensions."""

_lock = threading.Lock()
_loaded: dict[str, tuple[int, Any]] = {}  # each address, with the object that owns its memory


def address_of(loop: Callable[..., Any], lanes: int, kinds: Kinds) -> int:
    """Return the address of the loop, compiled for this processor and these arrays."""
    kernel = loop(lanes) if lanes else loop
    with _lock:
        name = compute_cache_key(kernel, (lanes, kinds, _processor(), llvm.llvm_version_info))
        if name not in _loaded:
            _loaded[name] = _from_cache(name) or _compile(name, kernel, kinds)
        return _loaded[name][0]


def _from_cache(name: str) -> tuple[int, Any] | None:
    if not (code := cache.load(name)):
        return None
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address("entry"), engine


@contextmanager
def _compiler() -> Iterator[Any]:
    """Yield Numba, switched on. NUMBA_DISABLE_JIT is for debugging the user's code, and our loops must be compiled."""
    import numba

    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        yield numba
    finally:
        numba.config.DISABLE_JIT = disabled


def _compile(name: str, kernel: Callable[..., Any], kinds: Kinds) -> tuple[int, Any]:
    with progress("compiling (first run only)", at_once=True), _compiler() as numba:
        from gspcli.runtime.jit.intrinsics import unpacker

        inner = _jitted(kernel)
        unpack = unpacker(kinds)
        compile_entry = numba.cfunc(numba.void(numba.types.CPointer(numba.int64), numba.int64, numba.int64))
        if kernel.__code__.co_argcount > len(kinds):
            compiled = compile_entry(lambda words, first, second: inner(*unpack(words), first, second))
        else:
            compiled = compile_entry(lambda words, first, second: inner(*unpack(words)))
        if code := _object_code(compiled):
            cache.store(name, code)
        return compiled.address, compiled


def _jitted(function: Any) -> Any:
    """Return the function for Numba, with the primitives and the helpers that it calls replaced by theirs."""
    import numba

    from gspcli.runtime.jit import intrinsics

    if function.__module__ == primitives.__name__:
        return getattr(intrinsics, function.__name__)
    callees = {name: _jitted(callee) for name, callee in find_callees(function).items()}
    copy = FunctionType(function.__code__, function.__globals__ | callees, closure=function.__closure__)
    return numba.njit(copy, error_model="numpy", forceinline=True, no_cpython_wrapper=True)


def _object_code(compiled: Any) -> bytes | None:
    """Return the function as an object file, unless it calls into Numba or Python and so cannot stand alone."""
    module = llvm.parse_assembly(compiled.inspect_llvm())
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.native_name:
            value.name, value.linkage = "entry", "external"
        elif not value.is_declaration:
            value.linkage = "internal"
    machine = _machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    needs = [value for value in (*module.functions, *module.global_variables) if value.is_declaration]
    return machine.emit_object(module) if all(value.name.startswith("llvm.") for value in needs) else None


@functools.cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> Any:
    triple, cpu, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, codemodel="jitdefault", jit=True)
