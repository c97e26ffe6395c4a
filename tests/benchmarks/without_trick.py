"""Runs gspcli with one of its tricks patched out: python without_trick.py TRICK ARGUMENTS…

A patch is applied just after its module has loaded, so that nothing is imported earlier than usual.
"""

import sys
from importlib.machinery import SourceFileLoader


def nothing(original):
    return lambda *arguments: None


def after_importing_numba(load):
    """Numba's own cache would cost at least its import."""
    return lambda name: __import__("numba") and load(name)


# Each trick's module below gspcli, the name to replace there, and what makes the replacement from the original.
PATCHES = {
    "own conversion of options": ("cli.app", "_Command", lambda ours: ours.__bases__[-1]),
    "exit at once": ("runtime.process", "exit_at_once", lambda _: sys.exit),
    "sleeping BLAS threads": ("runtime.tuning", "let_idle_blas_threads_sleep", nothing),
    "released pages": ("runtime.platform", "release_pages", nothing),
    "loading while waiting": ("runtime.preload", "load_while_waiting", nothing),
    "forked workers": ("runtime.platform", "can_fork", nothing),
    "own machine-code cache": ("runtime.jit.cache", "load", after_importing_numba),
    "prefetch": ("runtime.jit.intrinsics", "_hint", nothing),
    "compiled XML handlers": ("runtime.expat", "element_lister", nothing),
}


def patch_on_import(module_name, name, replacement):
    execute = SourceFileLoader.exec_module

    def execute_and_patch(loader, module):
        execute(loader, module)
        if module.__name__ == f"gspcli.{module_name}":
            setattr(module, name, replacement(getattr(module, name)))

    SourceFileLoader.exec_module = execute_and_patch


if __name__ == "__main__":
    if trick := sys.argv.pop(1):
        patch_on_import(*PATCHES[trick])
    from gspcli.__main__ import main

    main()
