"""The bundle, the HDF5 file that commands pass to each other: its elements and their consistency checks.

Every stored name is spelled out in this module, so that renaming a field cannot change the format. A new element must
be optional, with a default that gives older bundles their previous meaning; one reader then opens every version.
"""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any
from urllib.parse import unquote

import h5py
import numpy as np
from scipy.sparse import csr_array

from gspcli.core.graph.incidence import edge_count
from gspcli.core.graph.kinds import ALL_KINDS, laplacian_of
from gspcli.errors import InputError, clip
from gspcli.formats.arrays import hdf5
from gspcli.formats.arrays.hdf5 import Damaged
from gspcli.formats.files.image import Image
from gspcli.formats.files.source import Source
from gspcli.model.arrays import Array, Column, text
from gspcli.model.bundle import Bundle
from gspcli.model.graph import EdgeRecords, Graph
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.provenance import Provenance
from gspcli.model.read_options import EdgeRules
from gspcli.model.result import Result
from gspcli.model.signals import Axis, Domain, Layout, LongForm, Signals
from gspcli.model.spectrum import Spectrum
from gspcli.runtime.threads import parallel_map

FORMAT_VERSION = 3
_SIGNAL_GROUPS: dict[Domain, str] = {"nodes": "signal", "modes": "coefficients", "edges": "edge_signal"}

# These map stored keys to field names.
_RULE_FIELDS = {
    "weight": "weight",
    "unweighted": "unweighted",
    "distance": "distance",
    "sigma": "sigma",
    "missing_weight": "missing_weight",
    "duplicates": "duplicates",
    "directed": "directed",
    "symmetrize": "symmetrize",
    "self_loops": "self_loops",
    "negative": "negative",
}
_SPECTRUM_FIELDS = {"first": "first", "residual": "residual", "method": "method", "iterations": "iterations"}


def write_bundle(result: Result, file: IO[bytes]) -> None:
    """Write the bundle of `result` to `file`. A main result that is not part of the bundle is stored as /result."""
    bundle = result.bundle
    graph = bundle.graph
    with hdf5.new_file(file) as root:
        _write_graph(root, bundle)
        hdf5.set_attributes(
            root,
            gspcli_format=FORMAT_VERSION,
            directed=graph.directed,
            signed_degrees=graph.signed_degrees or None,
            laplacian=bundle.kind,
            charge=bundle.charge,
            exported_matrix=bundle.exported_matrix,
            lmax=bundle.lmax,
            reading=json.dumps(graph.reading),
        )
        if bundle.spectrum:
            _write_spectrum(root, bundle.spectrum)
        if bundle.signals:
            _write_signals(root, bundle.signals)
        if bundle.model:
            hdf5.write_tree(root, "model", bundle.model)
        hdf5.write(root, "history", text([json.dumps(entry) for entry in bundle.history]))
        if result.report:
            hdf5.write(root, "result", _build_report(result))


def _write_graph(root: h5py.Group, bundle: Bundle) -> None:
    graph = bundle.graph
    hdf5.write(root, "nodes", graph.nodes)
    hdf5.write(root, "adjacency", graph.adjacency)
    if bundle.keeps_laplacian:
        hdf5.write(root, "laplacian", laplacian_of(bundle).matrix)
    hdf5.write(root, "node_attributes", _escape_keys(graph.attributes))
    if graph.records:
        _write_records(root, graph.records, graph.rules)


def _write_records(root: h5py.Group, records: EdgeRecords, rules: EdgeRules) -> None:
    datasets = {
        "source": records.source,
        "target": records.target,
        "values": records.values,
        "undirected": records.undirected if isinstance(records.undirected, np.ndarray) else None,
        "attributes": _escape_keys(records.attributes) or None,
    }
    group = hdf5.write(root, "edges", datasets)
    stored_rules = _encode_fields(rules, _RULE_FIELDS)
    hdf5.set_attributes(group, rules=json.dumps(stored_rules), undirected=records.undirected is True)


def _write_spectrum(root: h5py.Group, spectrum: Spectrum) -> None:
    group = hdf5.write(root, "spectrum", {"eigenvalues": spectrum.eigenvalues, "eigenvectors": spectrum.eigenvectors})
    hdf5.set_attributes(group, **_encode_fields(spectrum, _SPECTRUM_FIELDS))


def _write_signals(root: h5py.Group, signals: Signals) -> None:
    layout = signals.layout
    axes = signals.axes
    provenance = signals.get_provenance()
    datasets = {
        "values": signals.data,
        "names": text(signals.names),
        "node_labels": layout.node_labels,
        "labels": {str(index): text(axis.labels) for index, axis in enumerate(axes)} if len(axes) > 1 else None,
        "sources": None if provenance.sources == signals.names else text(provenance.sources),
    }
    hdf5.set_attributes(
        hdf5.write(root, _SIGNAL_GROUPS[signals.domain], datasets),
        node_axis=layout.node_axis,
        flat=layout.flat,
        long=layout.long and _encode_long_form(layout.long),
        axes=json.dumps([{"name": axis.name, "heading": axis.heading} for axis in axes]),
        weighted=signals.weighted or None,
        derived=provenance.is_derived,
        columnwise=provenance.is_columnwise,
        preprocessing=provenance.preprocessing and json.dumps(provenance.preprocessing.to_dict()),
    )


def _encode_long_form(form: LongForm) -> str:
    return json.dumps({"node": form.node, "times": form.times, "values": form.values, "order": form.order})


def _decode_long_form(encoded: str) -> LongForm:
    stored = json.loads(encoded)
    return LongForm(stored["node"], tuple(stored["times"]), tuple(stored["values"]), tuple(stored["order"]))


def _encode_fields(instance: object, field_names: dict[str, str]) -> dict[str, Any]:
    """Return the fields of `instance` that are not None, by stored key."""
    return {key: value for key, name in field_names.items() if (value := getattr(instance, name)) is not None}


def _decode_fields(stored: dict[str, Any], field_names: dict[str, str]) -> dict[str, Any]:
    """Return the `stored` values by field name."""
    return {field_names[key]: value for key, value in stored.items()}


def _build_report(result: Result) -> Any:
    if result.view == "matrix":
        return result.array()
    table = result.table()
    block = {"names": text(table.names), "values": table.block} if table.block is not None else {}
    return {**table.columns, **block}


def _escape_keys(columns: dict[str, Column]) -> dict[str, Column]:
    """Return `columns` under names that HDF5 allows."""
    names = (name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00") for name in columns)
    return {{".": "%2E", "": "%"}.get(name, name): column for name, column in zip(names, columns.values())}


def read_bundle(source: Source) -> Bundle:
    """Read a bundle of any supported version. Every index is validated, since JIT kernels do not check bounds."""
    with _open_bundle(source) as root:
        bundle = _read_root(root)
        return _migrate_to_version_3(bundle) if hdf5.read_attribute(root, "gspcli_format") < 3 else bundle


def read_model(source: Source) -> dict[str, Any] | None:
    """Return a bundle's trained model, or None, without reading its graph."""
    with _open_bundle(source) as root:
        return _read_model(root)


def _migrate_to_version_3(bundle: Bundle) -> Bundle:
    """Supply the signal fields that versions 1 and 2 do not store."""
    if bundle.signals is None:
        return bundle
    commands = [entry.get("command") for entry in bundle.history]
    edge_commands = [command for command in commands if command in ("gradient", "hodge")]
    weighted = bundle.signals.domain == "edges" and edge_commands[-1:] == ["gradient"]
    provenance = Provenance(bundle.signals.names, is_derived=True)
    return replace(bundle, signals=replace(bundle.signals, weighted=weighted, provenance=provenance))


@contextmanager
def _open_bundle(source: Source) -> Iterator[h5py.Group]:
    """Yield the root group of a bundle of a supported version. Exceptions in the block are reported as corruption."""
    file = source.seekable() if source.size or source.packed else Image.read_from(source)
    try:
        _reject_concatenated_bundles(source, file)
        with hdf5.open_file(file) as root:
            version = hdf5.read_attribute(root, "gspcli_format")
            if version is None:
                raise InputError(f"{source.name} is HDF5, but no gspcli bundle: it has no gspcli_format attribute.")
            if version not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"{source.name} is a bundle of format version {version}; "
                    f"this gspcli reads up to version {FORMAT_VERSION}. Upgrade gspcli."
                )
            yield root
    except (InputError, MemoryError):
        raise
    except Exception as error:  # h5py maps HDF5's errors to several unrelated classes
        cause = str(error) if isinstance(error, Damaged) else clip(str(error), 110)
        raise InputError(f"{source.name} is a damaged or truncated bundle ({cause}). Make it again.") from None


def _reject_concatenated_bundles(source: Source, file: IO[bytes] | Image) -> None:
    """Raise if a second HDF5 file follows the superblock's end-of-file address, where HDF5 would ignore it."""
    address_offset = 28 if source.head[8] >= 2 else 40 + 4 * source.head[8]
    end = int.from_bytes(source.head[address_offset : address_offset + 8], "little")
    if end < file.seek(0, 2):
        file.seek(end)
        if file.read(8) == source.head[:8]:
            raise InputError(
                f"{source.name} holds several bundles, one after another. Give one, or use `gspcli batch`."
            )


def _read_root(root: h5py.Group) -> Bundle:
    metadata = hdf5.get_attributes(root, "laplacian", "charge", "lmax", "exported_matrix")
    graph = _read_graph(root)
    node_count = len(graph.nodes)
    _require(metadata.get("laplacian", ALL_KINDS[0]) in ALL_KINDS, "it names an unknown Laplacian")
    spectrum = _read_spectrum(hdf5.member(root, "spectrum"), node_count) if "spectrum" in root else None
    row_counts: dict[str, Callable[[], int]] = {
        "nodes": lambda: node_count,
        "modes": lambda: len(spectrum.eigenvalues) if spectrum and spectrum.eigenvectors is not None else -1,
        "edges": lambda: edge_count(graph.adjacency),
    }
    signals = [
        _read_signals(hdf5.member(root, name), domain, row_counts[domain](), node_count)
        for domain, name in _SIGNAL_GROUPS.items()
        if name in root
    ]
    _require(len(signals) < 2, "it holds signals in two domains")
    if "laplacian" in root:
        hdf5.member(root, "laplacian")  # rejects a link
    history = hdf5.read_text(root, "history").to_pylist() if "history" in root else []
    return Bundle(
        graph,
        kind=metadata.get("laplacian") or ("combinatorial" if spectrum else None),
        charge=float(metadata["charge"]) if "charge" in metadata else None,
        exported_matrix=metadata.get("exported_matrix"),
        keeps_laplacian="laplacian" in root,
        spectrum=spectrum,
        signals=signals[0] if signals else None,
        lmax=float(metadata["lmax"]) if "lmax" in metadata else None,
        model=_read_model(root),
        history=tuple(dict(json.loads(entry)) for entry in history),
    )


def _read_model(root: h5py.Group) -> dict[str, Any] | None:
    return hdf5.read_tree(hdf5.member(root, "model")) if "model" in root else None


def _read_graph(root: h5py.Group) -> Graph:
    metadata = hdf5.get_attributes(root, "reading", "directed", "signed_degrees")
    node_count = len(hdf5.sound_dataset(root, "nodes", 1))
    adjacency = hdf5.read_csr(root, "adjacency", node_count, node_count)
    tasks: list[Callable[[], Any]] = [partial(hdf5.read_text, root, "nodes"), partial(_is_symmetric, adjacency)]
    nodes, is_symmetric = parallel_map(lambda task: task(), tasks)
    _require(node_count > 0 and is_symmetric, "/adjacency is not a symmetric matrix of finite weights")
    attributes = _read_columns(root, "node_attributes", node_count)
    records, rules = _read_records(hdf5.member(root, "edges"), node_count) if "edges" in root else (None, EdgeRules())
    return Graph(
        nodes,
        adjacency,
        attributes,
        reading=dict(json.loads(metadata.get("reading", "{}"))),
        records=records,
        rules=rules,
        directed=bool(metadata.get("directed")),
        signed_degrees=bool(metadata.get("signed_degrees")),
    )


def _read_columns(parent: h5py.Group, name: str, length: int) -> dict[str, Column]:
    group = hdf5.member(parent, name) if name in parent else {}
    columns = {"" if key == "%" else unquote(key): hdf5.read_column(group, key) for key in group}
    _require(all(len(column) == length for column in columns.values()), f"a column in {name} has the wrong length")
    return columns


def _read_records(group: h5py.Group, node_count: int) -> tuple[EdgeRecords, EdgeRules]:
    source = hdf5.read_column(group, "source")
    target = hdf5.read_column(group, "target")
    metadata = hdf5.get_attributes(group, "rules", "undirected")
    values = hdf5.read_numbers(group, "values", 1) if "values" in group else None
    undirected = (
        hdf5.read_column(group, "undirected").astype(bool) if "undirected" in group else bool(metadata["undirected"])
    )
    columns = [column for column in (target, values, undirected) if isinstance(column, np.ndarray)]
    in_range = all(
        endpoints.dtype.kind in "iu" and 0 <= endpoints.min(initial=0) <= endpoints.max(initial=0) < node_count
        for endpoints in (source, target)
    )
    _require(in_range and all(len(column) == len(source) for column in columns), "/edges does not fit the nodes")
    attributes = _read_columns(group, "attributes", len(source))
    records = EdgeRecords(node_count, source, target, values, undirected, attributes=attributes)
    return records, EdgeRules(**_decode_fields(json.loads(metadata["rules"]), _RULE_FIELDS))


def _read_spectrum(group: h5py.Group, node_count: int) -> Spectrum:
    values = hdf5.read_numbers(group, "eigenvalues", 1)
    vectors = hdf5.read_numbers(group, "eigenvectors", 2) if "eigenvectors" in group else None
    is_valid = vectors is None or (vectors.shape == (node_count, len(values)) and _is_finite(vectors))
    _require(is_valid, "the eigenvectors are wrong")
    return Spectrum(values, vectors, **_decode_fields(hdf5.get_attributes(group, *_SPECTRUM_FIELDS), _SPECTRUM_FIELDS))


def _read_signals(group: h5py.Group, domain: Domain, row_count: int, node_count: int) -> Signals:
    names = tuple(hdf5.read_text(group, "names").to_pylist())
    if isinstance(hdf5.member(group, "values"), h5py.Group):
        data = hdf5.read_csr(group, "values", row_count, len(names))
    else:
        data = hdf5.read_numbers(group, "values", 2)
    layout = _read_layout(group)
    axes = _read_axes(group, names, layout)
    _require(
        data.shape == (row_count, len(names))
        and 0 < len(names) == math.prod(len(axis.labels) for axis in axes)
        and 0 <= layout.node_axis <= len(axes)
        and (layout.long is None or len(layout.long.values) in (1, len(axes[-1].labels)))
        and (layout.node_labels is None or len(layout.node_labels) == node_count),
        f"{group.name} has the wrong shape",
    )
    weighted = bool(hdf5.get_attributes(group, "weighted").get("weighted"))
    return Signals(data, axes, layout, domain, weighted, _read_provenance(group, names))


def _read_layout(group: h5py.Group) -> Layout:
    metadata = hdf5.get_attributes(group, "node_axis", "across", "flat", "long")
    return Layout(
        node_axis=int(metadata.get("node_axis", metadata.get("across", 0))),  # version 1 has only `across`
        flat=bool(metadata.get("flat")),
        node_labels=hdf5.read_text(group, "node_labels") if "node_labels" in group else None,
        long=_decode_long_form(metadata["long"]) if "long" in metadata else None,
    )


def _read_axes(group: h5py.Group, names: tuple[str, ...], layout: Layout) -> tuple[Axis, ...]:
    metadata = hdf5.get_attributes(group, "axes", "label_heading")
    if "axes" not in metadata:  # version 1
        return (Axis("time" if layout.node_axis else "signal", names, metadata.get("label_heading")),)
    descriptions = json.loads(metadata["axes"])
    labels = [names]
    if len(descriptions) > 1:
        label_group = hdf5.member(group, "labels")
        labels = [tuple(hdf5.read_text(label_group, str(index)).to_pylist()) for index in range(len(descriptions))]
    return tuple(Axis(axis["name"], labels[index], axis["heading"]) for index, axis in enumerate(descriptions))


def _read_provenance(group: h5py.Group, names: tuple[str, ...]) -> Provenance:
    metadata = hdf5.get_attributes(group, "derived", "columnwise", "preprocessing")
    sources = tuple(hdf5.read_text(group, "sources").to_pylist()) if "sources" in group else names
    _require(len(sources) > 0 and None not in sources, f"{group.name}/sources is empty or has a missing value")
    preprocessing = metadata.get("preprocessing")
    return Provenance(
        sources,
        is_columnwise=bool(metadata.get("columnwise", True)),
        is_derived=bool(metadata.get("derived")),
        preprocessing=Preprocessing.from_dict(json.loads(preprocessing)) if preprocessing else None,
    )


def _is_symmetric(matrix: csr_array) -> bool:
    """Test xᵀWy = yᵀWx for random x and y, which costs about a tenth of a transpose."""
    probes = np.random.default_rng(0).random((matrix.shape[0], 2)) - 0.5
    with np.errstate(all="ignore"):
        images = matrix @ probes
        return bool(
            abs(probes[:, 0] @ images[:, 1] - probes[:, 1] @ images[:, 0]) <= 1e-11 * np.linalg.norm(images) < np.inf
        )


def _is_finite(values: Array) -> bool:
    return bool(np.isfinite(values.sum()))


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise Damaged(problem)
