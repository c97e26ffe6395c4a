import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from oracles import assert_close

FIXTURES = Path(__file__).parent / "bundles"


def elements(path):
    """Return every dataset and attribute of a file."""
    found = {}

    def visit(name, element):
        found.update({f"{name}@{key}": np.asarray(value).tolist() for key, value in element.attrs.items()})
        if isinstance(element, h5py.Dataset):
            found[name] = element[...].tolist()

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return found


def remove_retired_attributes(old, new):
    """Remove from `old` the attributes that version 3 does not write, after checking that `new` has their content."""
    for group in ("signal", "coefficients", "edge_signal"):
        if f"{group}/names" in old:
            assert old.pop(f"{group}@across") == (new[f"{group}@node_axis"] > 0)
            heading = old.pop(f"{group}@label_heading", None)
            assert json.loads(new[f"{group}@axes"])[-1]["heading"] == (None if heading is None else heading.decode())
            assert not {f"{group}@across", f"{group}@label_heading"} & new.keys()


@pytest.mark.parametrize("domain", ["signal", "coefficients", "edge_signal"])
def test_version_1_bundle_opens_whole(cli, domain):
    """These files were written by version 0.1.0, and must never be made again."""
    path = FIXTURES / f"version-1-{domain}.h5"
    cli(f"laplacian {path} -o again.h5")
    old, new = elements(path), elements("again.h5")
    assert new.pop("history")[:-1] == old.pop("history")
    assert (old.pop("@gspcli_format"), new.pop("@gspcli_format")) == (1, 3)
    remove_retired_attributes(old, new)
    assert_close(new.pop("laplacian/data"), old.pop("laplacian/data"), 1e-15)
    assert {key: new[key] for key in old} == old and f"{domain}/values" in old
    back = {"signal": "filter {} -g poly:1", "coefficients": "igft {}", "edge_signal": "divergence {}"}[domain]
    expected = [[1, 2, 4], [0, -1, 0.5]] if domain != "edge_signal" else [[-1, -0.8, 2], [1, -1.3, 1.5]]
    assert_close(cli.array(back.format(path)), expected)
    assert cli.column(back.format(path), "time") == ["08:00", "08:05"]


@pytest.mark.parametrize("content", ["axes", "long", "complex", "model"])
def test_version_2_bundle_opens_whole(cli, content):
    """These files were written by version 0.2.0, and must never be made again."""
    path = FIXTURES / f"version-2-{content}.h5"
    cli(f"laplacian {path} -o again.h5")
    old = {key: value for key, value in elements(path).items() if not key.startswith("result")}  # a stage's own report
    new = elements("again.h5")
    assert new.pop("history")[:-1] == old.pop("history")
    assert (old.pop("@gspcli_format"), new.pop("@gspcli_format")) == (2, 3)
    remove_retired_attributes(old, new)
    assert {key: new[key] for key in old} == old
    assert new["edges/undirected"] == [False, True, False] and new["edges/attributes/flow"] == [5, 6, 7]
    assert new["edges/attributes/kind"] == [b"road", b"rail", b"road"]


def test_version_2_signals_keep_their_axes_and_their_layout(cli):
    same = f"filter {FIXTURES}/version-2-{{}}.h5 -g poly:1"
    assert_close(cli.array(same.format("axes")), np.arange(24).reshape(4, 2, 3))
    assert_close(cli.array(same.format("model")), [[1, 0, 0], [2, 0, 0], [0, 0, 4], [0, 3, 0]])
    assert cli.rows(same.format("long"))[6] == {"time": "2024-01-02", "node": "Zürich", "level": 6}


def test_version_2_complex_coefficients_keep_their_charge(cli):
    path = FIXTURES / "version-2-complex.h5"
    assert_close(cli.array(f"igft {path}"), [1, 2, 4, 8])
    assert_close(cli.array(f"laplacian {path}")[0], [0.5, -0.5 * np.exp(0.2j * np.pi), 0, 0])


def test_version_2_model_predicts_as_it_did(cli):
    rows = cli.rows(f"predict {FIXTURES}/version-2-model.h5")
    assert [row["label"] for row in rows] == ["red", "red", "blue", "blue"]
    assert_close([row["confidence"] for row in rows], [0.8410539, 0.8518695, 0.6170777, 0.9465868], 1e-6)


@pytest.mark.parametrize("name", ["version-2-gradient", "version-2-hodge", "version-3-gradient"])
def test_edge_signal_keeps_its_convention(cli, name):
    """The gradient of (11, 12, 14, 18) carries the factor √w, and the flow that `hodge` made of it does not."""
    line = "hodge --column 1 --potential"
    expected = [-2.75, -1.75, 0.25, 4.25]
    assert_close(cli.array(f"{line} {FIXTURES}/{name}.h5"), expected)
    assert_close(cli.array(f"laplacian {FIXTURES}/{name}.h5 | {line}"), expected)


@pytest.mark.parametrize(("version", "expected"), [(2, [0.6139990636706, 2, 2, 4.8860009363294]), (3, [0, 0.5, 2, 4])])
def test_cotangent_weights_keep_the_degrees_of_their_spectrum(cli, version, expected):
    assert_close(np.linalg.eigvalsh(cli.array(f"laplacian {FIXTURES}/version-{version}-cotangent.h5")), expected)


def test_version_2_regression_predicts_as_it_did(cli):
    """It was trained with --center, which version 2 does not record in the model."""
    path = FIXTURES / "version-2-regression.h5"
    expected = [2.1271644, 1.7262370, 2.9047183, 6.3648710]
    assert_close(cli.array(f"predict {path}"), expected, 1e-6)
    assert_close(cli.array(f"predict {path} -a level --center"), expected, 1e-6)
    assert_close(cli.array(f"predict {path} -a level"), [25.913545, 38.586921, 39.820327, 24.626426], 1e-6)


@pytest.mark.parametrize("content", ["gradient", "cotangent", "sources", "model"])
def test_version_3_bundle_opens_whole(cli, content):
    """These files are frozen, and must never be made again."""
    path = FIXTURES / f"version-3-{content}.h5"
    cli(f"laplacian {path} -o again.h5")
    old = {key: value for key, value in elements(path).items() if not key.startswith("result")}
    new = elements("again.h5")
    assert new.pop("history")[:-1] == old.pop("history")
    assert {key: new[key] for key in old} == old


def test_version_3_keeps_preprocessing_and_sources(cli):
    for arguments in ("", "-a level"):
        predicted = cli.array(f"predict {FIXTURES}/version-3-model.h5 {arguments}")
        assert_close(predicted, [2.3103991, 1.1925073, 3.3534514, 6.1003284], 1e-6)
    cli.refuses(f"train {FIXTURES}/version-3-sources.h5 --label kind", "poly:1:kind, poly:0,1:kind came from")


def test_layout_is_plain_hdf5_with_anndata_tags_and_no_timestamps(cli, samples):
    line = "laplacian sensors.graphml | spectrum -k 3 | filter -a noisy -g heat --method chebyshev -o b.h5 --force"
    cli(line)
    first, found = Path("b.h5").read_bytes(), elements("b.h5")
    assert found["@gspcli_format"] == 3 and found["nodes"][:2] == [b"s0", b"s1"]
    assert found["laplacian@encoding-type"] == "csr_matrix" and found["adjacency@shape"] == [200, 200]
    assert found["nodes@encoding-type"] == "string-array" and found["signal/values@encoding-type"] == "array"
    last = json.loads(found["history"][-1])
    assert last["method"] == "chebyshev" and last["error_bound"] <= 1e-8 and "heat" in last["arguments"]
    cli(line)
    assert Path("b.h5").read_bytes() == first


def replace_with(name, value):
    def edit(file):
        del file[name]
        file[name] = value(file) if callable(value) else value

    return edit


def claim(file):
    del file["nodes"]
    file.create_dataset("nodes", (10**12,), "S4", chunks=(10,))


def external(file):
    del file["signal/values"]
    file.create_dataset("signal/values", (40, 3), float, external=[("x.npy", 128, 960)])


@pytest.mark.parametrize(
    ("edit", "word"),
    [
        (lambda file: file.attrs.modify("gspcli_format", 4), "version 4"),
        (lambda file: file.attrs.pop("gspcli_format"), "no gspcli bundle"),
        (lambda file: file["adjacency/indices"].__setitem__(3, 40), "CSR"),
        (lambda file: file["adjacency/indices"].__setitem__(3, -1), "CSR"),
        (lambda file: file["adjacency/indptr"].__setitem__(3, 10**6), "CSR"),
        (lambda file: file["adjacency/data"].__setitem__(3, 77), "symmetric"),
        (lambda file: file["adjacency/data"].__setitem__(3, np.nan), "finite"),
        (replace_with("signal/values", np.zeros((39, 3))), "shape"),
        (replace_with("signal", h5py.ExternalLink("other.h5", "/signal")), "never followed"),
        (replace_with("nodes", h5py.SoftLink("/history")), "never followed"),
        (lambda file: file["signal"].attrs.create("preprocessing", np.bytes_("{}")), "damaged"),
        (external, "never followed"),
        (claim, "claims"),
    ],
)
def test_wrong_bundle_is_refused_before_any_loop_sees_it(cli, W, X, edit, word):
    cli("filter g.npy -s x.npy -g heat -o b.h5")
    with h5py.File("b.h5", "r+") as file:
        edit(file)
    cli.refuses("energy b.h5", word)


def test_no_flipped_bit_changes_a_result_in_silence(cli, W, X):
    cli("gft g.npy -s x.npy -k 4 -o b.h5")
    whole, expected = Path("b.h5").read_bytes(), cli("igft b.h5 --format csv")
    for place in range(3, len(whole), 211):
        cli.write("c.h5", whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        assert cli.status("igft c.h5 --format csv") == 1 or cli.out == expected
    cli.write("c.h5", whole[:-100])
    cli.refuses("info c.h5", "truncated")
    cli.write("c.h5", whole * 2)
    cli.refuses("info c.h5", "several bundles")
