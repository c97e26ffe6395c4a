"""Bundles through real pipes, which cannot seek."""

import io
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from oracles import noise

from gspcli.formats.files import image


@pytest.fixture
def piped(cli, W, monkeypatch):
    """Return a function that runs a stage between two pipes, and gives its status and its output."""
    monkeypatch.setattr(image, "_BLOCK", 70_001)
    cli("generate grid:n=2500 | laplacian -o first.h5")
    np.save("x.npy", noise(2500, 1))
    os.mkfifo("in")
    os.mkfifo("out")

    def run(stage, content):
        with ThreadPoolExecutor(2) as pool:
            pool.submit(Path("in").write_bytes, content)
            output = pool.submit(Path("out").read_bytes)
            with open("out", "wb"):  # so that the reader ends even if the stage never writes
                status = cli.status(f"{stage} in -o out --format h5")
        return status, output.result()

    return run


def contents(content):
    """Return every dataset and attribute, but not the history, which names the files."""
    with h5py.File(io.BytesIO(content)) as root:
        names = ["/"]
        root.visit(names.append)
        arrays = {name: root[name][...] for name in names if isinstance(root[name], h5py.Dataset) and name != "history"}
        return arrays | {(name, key): value for name in names for key, value in root[name].attrs.items()}


@pytest.mark.parametrize(
    "stages",
    [
        ["filter -s x.npy -g heat", "filter -g heat", "energy"],
        ["gft -s x.npy -k 3", "filter -g heat", "igft"],
        ["filter -s x.npy -g heat -L normalized"],
        ["spectrum -k 2", "spectrum -k 3", "coarsen"],
    ],
)
def test_pipe_gives_what_files_give(cli, piped, stages):
    cli(" | ".join([shlex.join([*stages[0].split(), "first.h5"]), *stages[1:]]) + " -o last.h5")
    content = Path("first.h5").read_bytes()
    for stage in stages:
        status, content = piped(stage, content)
        assert status == 0, cli.err
    np.testing.assert_equal(contents(content), contents(Path("last.h5").read_bytes()))
    assert len(content) < 1.2 * Path("last.h5").stat().st_size


def test_damage_in_a_piped_bundle_is_caught(cli, piped):
    content = bytearray(piped("filter -s x.npy -g heat", Path("first.h5").read_bytes())[1])
    assert piped("filter -g heat", content[:-100]) == (1, b"") and "truncated" in cli.err
    with h5py.File(io.BytesIO(content)) as root:
        content[root["adjacency/data"].id.get_chunk_info(0).byte_offset] ^= 1
    assert piped("filter -g heat", content) == (1, b"") and "damaged" in cli.err
