"""Machine code is kept between runs, and trusted only where nobody else could have written it."""

import os
from pathlib import Path

import pytest

from gspcli.runtime.jit import cache, cache_key
from gspcli.runtime.progress import Collector, listening

SCRIPT = """
import sys, numpy as np
from gspcli.runtime.jit.calls import run

def double(values):
    for index in range(len(values)):
        values[index] *= 2

run(double, values := np.arange(3))
print(values, "compiled" if "numba" in sys.modules else "loaded")
"""


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    return Path("cache/gspcli")


def test_loop_is_compiled_once_even_with_numba_switched_off(shell, cli):
    cli.write("script.py", SCRIPT)
    assert shell("python script.py", NUMBA_DISABLE_JIT="1").stdout == "[0 2 4] compiled\n"
    assert shell("python script.py").stdout == "[0 2 4] loaded\n"
    assert shell("python script.py", NUMBA_CACHE_DIR="script.py/unwritable").stdout == "[0 2 4] compiled\n"


@pytest.mark.parametrize("setting", ["NUMBA_OPT=0", "NUMBA_CPU_NAME=generic", "NUMBA_LOOP_VECTORIZE=0"])
def test_code_compiled_with_a_setting_is_not_loaded_without_it(shell, cli, setting):
    cli.write("script.py", SCRIPT)
    assert shell(f"{setting} python script.py").stdout == "[0 2 4] compiled\n"
    assert shell("python script.py").stdout == "[0 2 4] compiled\n"


def test_cache_key_depends_on_compiler_version_and_config_file_but_not_on_thread_count(monkeypatch):
    def compute_key():
        cache_key._describe_compiler.cache_clear()
        key = cache_key.compute_cache_key(compute_key, ())
        cache_key._describe_compiler.cache_clear()
        return key

    default_key = compute_key()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert compute_key() == default_key
    Path(".numba_config.yaml").write_text("opt: 0")
    configured_key = compute_key()
    monkeypatch.setattr(cache_key, "version", lambda package: "0.0.1")
    assert len({default_key, configured_key, compute_key()}) == 3


def test_damaged_or_renamed_code_is_not_loaded(folder):
    cache.store("loop", b"code")
    (folder / "other").write_bytes(content := (folder / "loop").read_bytes())
    (folder / "loop").write_bytes(content[:-1])
    assert cache.load("loop") is None and cache.load("other") is None


@pytest.mark.parametrize("bit", [0o020, 0o002])
def test_file_that_others_can_write_is_not_loaded_and_is_replaced(folder, bit):
    cache.store("loop", b"code")
    (folder / "loop").chmod(0o600 | bit)
    assert cache.load("loop") is None
    cache.store("loop", b"code")
    assert cache.load("loop") == b"code"


def test_folder_that_others_can_write_is_not_used(folder):
    cache.store("loop", b"code")
    folder.chmod(0o1777)
    with listening(heard := Collector()):
        cache.store("new", b"code")
    assert cache.load("loop") is None and os.listdir(folder) == ["loop"] and "other users" in heard.notes[0]


def test_code_of_another_user_is_not_loaded(folder, monkeypatch):
    cache.store("loop", b"code")
    if user := os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: user + 1)
    else:
        os.chown(folder / "loop", 12345, -1)
    assert cache.load("loop") is None
