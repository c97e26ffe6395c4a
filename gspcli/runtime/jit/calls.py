"""Calls a compiled loop. Its arguments go as a block of 64-bit words: a number, or an array's address and shape."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Loop = Callable[..., Any]
Argument = NDArray[Any] | int | float
Kinds = tuple[tuple[str, int], ...]
"""Each argument's dtype and number of dimensions, which is 0 for a number."""

_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def run(loop: Loop, *arguments: Argument, lanes: int = 0) -> None:
    """Call loop(*arguments), compiled and without the GIL. With `lanes`, call loop(lanes)(*arguments).

    Arrays must be C-contiguous. The loop may call functions of its own module, and those of `primitives`.
    """
    (address,), words = bind([loop], *arguments, lanes=lanes)
    _ENTRY(address)(words.ctypes.data, 0, 0)


def run_or_interpret(loop: Loop, *arguments: Argument, compiled: bool) -> None:
    """Call loop(*arguments), as plain Python unless `compiled`. A short loop is over before LLVM has loaded."""
    if compiled:
        run(loop, *arguments)
    else:
        loop(*arguments)


def is_loaded() -> bool:
    """Return whether this process has already paid for loading LLVM, so that even a short loop is worth compiling."""
    return _address.cache_info().currsize > 0


def bind(loops: list[Loop], *arguments: Argument, lanes: int = 0) -> tuple[list[int], NDArray[np.int64]]:
    """Return C functions of (words, two integers), and the words that stand for the arguments while they live.

    A loop with two more parameters than there are arguments gets the two integers too, as a C callback needs.
    """
    words: list[int] = []
    kinds = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            assert argument.flags.c_contiguous and argument.ndim
            words += (argument.ctypes.data, *argument.shape)
            kinds.append((argument.dtype.str, argument.ndim))
        elif isinstance(argument, float | np.floating):
            words.append(int(np.float64(argument).view(np.int64)))
            kinds.append(("f8", 0))
        else:
            words.append(int(argument))
            kinds.append(("i8", 0))
    return [_address(loop, lanes, tuple(kinds)) for loop in loops], np.array(words, np.int64)


@cache
def _address(loop: Loop, lanes: int, kinds: Kinds) -> int:
    from gspcli.runtime.jit.machine_code import address_of

    return address_of(loop, lanes, kinds)
