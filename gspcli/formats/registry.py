"""The one table of file formats. A format's module, and its libraries, load only when it is chosen."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from gspcli.errors import InputError
from gspcli.formats.files.source import Source
from gspcli.formats.unreadable import UNREADABLE
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle


@dataclass(frozen=True)
class Format:
    """A file format. Each function is given as `module:function`, below `gspcli.formats`."""

    name: str
    extensions: str = ""
    """Separated by blanks. They choose the format of an output, and are left out of batch's {stem}."""
    sniff: bytes | str | None = None
    """A regular expression that the file starts with: of its raw bytes, or of its text."""
    read_graph: str | None = None
    """(Source, ReadOptions) -> ParsedGraph"""
    read_signals: str | None = None
    """(Source, Graph, SignalLayout, allow_gaps) -> Signals; a format with `read_table` needs none."""
    read_table: str | None = None
    """(Source, delimiter, skip_titles) -> RawTable"""
    read_points: str | None = None
    """(Source, SignalLayout) -> Points; for a format that may hold points with no graph and no table."""
    read_bundle: str | None = None
    """(Source) -> Bundle"""
    read_array: str | None = None
    """(name, bytes, allow_complex) -> Array; for a format that is one dense array and nothing else."""
    write: str | None = None
    """(Result, binary file) -> None"""
    text: bool = False
    """What is written may go to a terminal."""
    refusal: str | None = None
    """For a format that is recognised and never read: what the file is, and the way out."""
    confirm: str | None = None
    """(Source) -> bool, asked once `sniff` has matched, where other formats start in the same way."""
    by_extension: bool = False
    """Its content cannot always be told from a table's, so its extensions choose it too."""
    has_variables: bool = False
    """A file holds several named arrays or sheets. Its `read_table` takes the wanted name as a fourth argument."""
    bare_arrays: bool = False
    """It holds arrays without ids, so its signals can be read before there is a graph."""
    parts: tuple[str, ...] = ()
    """For a format of several files in one folder: how their names end. The first is the one that is opened."""
    has_several_graphs: bool = False
    """A file may hold more than one graph."""

    @property
    def is_positional(self) -> bool:
        """Whether its signals are arrays, which are joined by position."""
        return self.bare_arrays or bool(self.parts)


_TABLE = "graphs.reader:read_table_as_graph"
_ZIP = rb"(?s)PK\x03\x04.{26}"  # the name of the first member follows
_MESH_COMMENTS = r"(?:\s*+#[^\r\n]*+)*+\s*"
_OBJ_PREAMBLE = r"(?:\s*+(?:#|(?:mtllib|usemtl|[ogs]|v[nt])\b)[^\r\n]*+)*+\s*"
_TU_VALUES = (f"_{of}_{what}.txt" for of in ("node", "edge", "graph") for what in ("labels", "attributes"))
_TU_PARTS = ("_A.txt", "_graph_indicator.txt", *_TU_VALUES)
_DOT_GAP = r"(?:\s|(?:#|//)[^\r\n]*+|/\*.*?\*/)*+"

# fmt: off
FORMATS = {format.name: format for format in (
    Format("h5ad", "h5ad", rb"\x89HDF\r\n\x1a\n", "variables.anndata:read_anndata",
           "variables.anndata:read_anndata_signals", read_points="variables.anndata:read_anndata_points",
           confirm="variables.hdf5_values:is_anndata", has_variables=True),
    Format("h5", "h5 hdf5", rb"\x89HDF\r\n\x1a\n", read_signals="signals.reader:read_bundle_signals",
           read_bundle="bundle:read_bundle", write="bundle:write_bundle"),
    Format("npy", "npy", rb"\x93NUMPY", "arrays.npy:read_npy", "signals.reader:read_npy_signals",
           read_points="signals.points:read_npy_points", read_array="arrays.npy:read_array",
           write="arrays.npy:write_npy", bare_arrays=True),
    Format("xlsx", "xlsx xlsm", _ZIP + rb"(?:\[Content_Types\]|_rels/|docProps/|xl/)", _TABLE,
           read_table="tables.excel:read_workbook", has_variables=True),
    Format("npz", "npz", _ZIP + rb"[^\0]{1,200}\.npy", "variables.npz:read_npz", "variables.npz:read_npz_signals",
           read_points="variables.npz:read_npz_points", write="arrays.npy:write_npz", has_variables=True,
           bare_arrays=True),
    Format("mat", "mat", rb"(?s)MATLAB \d\.\d MAT-file|.{124}(?:\0[\x01\x02]IM|[\x01\x02]\0MI)",
           "variables.matlab:read_matlab", "variables.matlab:read_matlab_signals",
           read_points="variables.matlab:read_matlab_points", has_variables=True, bare_arrays=True),
    Format("ply", "ply", rb"(?:\xef\xbb\xbf)?ply\s+(?:format|comment)\s", "meshes.ply:read_ply"),
    Format("parquet", "parquet pq", rb"PAR1\x15", _TABLE, read_table="tables.parquet:read_parquet"),
    *(Format(name, sniff=sniff, refusal=refusal) for name, sniff, refusal in UNREADABLE),
    Format("stl", "stl", rb"(?s).{83}[\0-\x08].{50}", "meshes.stl:read_stl", confirm="meshes.stl:is_binary_stl"),
    Format("stl-text", "", r"(?i)\s*solid\b[^\r\n]*+\s*facet\s", "meshes.stl:read_stl"),
    Format("off", "off", _MESH_COMMENTS + r"(?:ST)?C?N?4?n?OFF"
           r"(?:[ \t]*(?:#.*|BINARY)?[\r\n]\s*[#\d\0]|[ \t]*\d+ +\d+ +\d)", "meshes.off:read_off"),
    Format("obj", "obj", _OBJ_PREAMBLE + r"v(?:[ \t]+[-+]?[\d.][-+.\deE]*+){3}", "meshes.obj:read_obj"),
    Format("tu", "", r"\s*\d+, ?\d+\s", "graphs.tu:read_collection", "graphs.tu:read_collection_signals",
           confirm="registry:has_graph_indicator", parts=_TU_PARTS, has_several_graphs=True),
    Format("mtx", "mtx mm", r"(?i)\s*%+\s*MatrixMarket", "arrays.matrix_market:read_market",
           "signals.reader:read_market_signals", read_points="variables.points:read_market_points",
           write="arrays.matrix_market:write_market", text=True, bare_arrays=True),
    Format("gexf", "gexf", r"(?s)(?:\s|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>|<\?.*?>)*+<(?:\w+:)?gexf\b",
           "graphs.gexf:read_gexf", has_several_graphs=True),
    Format("graphml", "graphml xml", r"\s*(?:<\?xml|<!|<(?:\w+:)?graph(?:ml)?[\s>])", "graphs.graphml:read_graphml",
           write="graphs.graphml_writer:write_graphml", text=True, has_several_graphs=True),
    Format("pajek", "net paj", r"(?i)(?:\s*+%[^\r\n]*+)*+\s*\*(?:vertices|network)\b", "graphs.pajek:read_pajek",
           has_several_graphs=True),
    Format("gml", "gml",
           r'(?:\s*+(?:#[^\r\n]*+|(?!graph\b)[A-Za-z]\w*+[ \t]++(?:"[^"]*+"|[-\d.]++(?=\s))))*+'
           r"\s*graph\s*\[", "graphs.gml:read_gml", has_several_graphs=True),
    Format("json", "json cyjs", r'(?:\s*+(?://|```).*+)*+\s*(?:\{\s*"|\[\s*[\[{])', "graphs.node_link:read_node_link",
           write="tables.writer:write_json", text=True),
    Format("dot", "dot gv", rf"""(?is){_DOT_GAP}(?:strict\s+)?(?:di)?graph\b{_DOT_GAP}(?:"(?:[^"\\]|\\.)*+"|[\w.-]*+)"""
           rf"{_DOT_GAP}\{{(?!'|\}}\s*\S)", "graphs.dot:read_dot", has_several_graphs=True),
    Format("dimacs", "dimacs col clq gr", r"(?:\s*+c[^\r\n]*+)*+\s*p[ \t]+[a-z]{2,}[ \t]+\d+[ \t]+\d+\s+[cnea]\s",
           "graphs.dimacs:read_dimacs"),
    Format("gwt", "gwt kwt", r"\s*[01] +\d+ +[^\d\s][^\r\n]* \S+(?:[ \t]*[\r\n]\s*\S+[ \t]+\S+[ \t]+[-+.\deE]+){2}\s",
           "graphs.spatial_weights:read_gwt", by_extension=True),
    Format("gal", "gal", r"\s*(?:0 +\d+ +\S[^\r\n]*|\d+)[ \t]*[\r\n]\s*\S+[ \t]+\d", "graphs.spatial_weights:read_gal",
           confirm="graphs.spatial_weights:is_gal", by_extension=True),
    Format("metis", "metis mgraph",
           r"(?:\s*+%[^\r\n]*+)*+\s*[1-9]\d*[ \t]+\d+(?:[ \t]+[01]+(?:[ \t]+\d+)?)?[ \t]*[\r\n]",
           "graphs.metis:read_metis", confirm="graphs.metis:is_metis", by_extension=True),
    Format("adjlist", "adjlist", r"#[^\r\n]*+\s++# GMT \w{3} |(?:\s*[^\s:,;#%]+:(?:[ \t][^\r\n:]*)?(?=[\r\n])){2}",
           "graphs.adjacency_list:read_adjacency_list", by_extension=True),
    Format("edgelist", "edges edgelist el ncol cites", read_graph=_TABLE),
    Format("matrix", read_graph=_TABLE),
    Format("tsv", "tsv tab", write="tables.writer:write_tsv", text=True),
    Format("csv", "csv txt dat", "", _TABLE, read_table="tables.reader:read_text_table",
           write="tables.writer:write_csv", text=True),
)}
# fmt: on
"""In the order of sniffing. Any text that is nothing else is a delimited table."""
_SNIFFED = {kind: [format for format in FORMATS.values() if type(format.sniff) is kind] for kind in (bytes, str)}
_compiled: Callable[[Any], re.Pattern[Any]] = cache(re.compile)


@cache
def load(function: str) -> Callable[..., Any]:
    """Return one of a format's functions."""
    module, _, name = function.partition(":")
    return getattr(import_module(f"gspcli.formats.{module}"), name)


def detect(source: Source) -> Format:
    """Return the format by content, since extensions mislead; they decide only for text that could be a table."""
    found = _first_match(source, source.head)
    found = found or _first_match(source, source.head_text)
    assert found is not None
    if found.refusal:
        raise InputError(f"{source.name} is {found.refusal}")
    extensions = set(source.name.lower().split("/")[-1].split(".")[1:][-2:])  # the last may be that of a compressor
    named = (format for format in FORMATS.values() if format.by_extension and extensions & {*format.extensions.split()})
    return next(named, found) if found.name == "csv" and extensions.isdisjoint(found.extensions.split()) else found


def _first_match(source: Source, head: Any) -> Format | None:
    for format in _SNIFFED[type(head)]:
        if _compiled(format.sniff).match(head) and (not format.confirm or load(format.confirm)(source)):
            return format
    return None


def has_graph_indicator(source: Source) -> bool:
    """Return whether a list of pairs belongs to a TU collection. It is here so that other lists load no more code."""
    edges, indicator = _TU_PARTS[:2]
    return source.name.endswith(edges) and Path(source.name.removesuffix(edges) + indicator).is_file()


def main_file(path: Path | None) -> Path | None:
    """Return the file to open: the path itself, unless it is the folder of one graph in several files."""
    if path is None or not path.is_dir():
        return path
    found = [file for format in FORMATS.values() for end in format.parts[:1] for file in path.glob(f"*{end}")]
    return found[0] if len(found) == 1 else path


def is_side_file(path: str) -> bool:
    """Return whether a file is read along with another, and is no input by itself."""
    return any(
        path.endswith(end) and Path(path.removesuffix(end) + format.parts[0]).is_file()
        for format in FORMATS.values()
        for end in format.parts[1:]
    )


def bundle_in(source: Source) -> Bundle | None:
    """Return the bundle that a file is, or None if it is in another format."""
    reader = detect(source).read_bundle
    return load(reader)(source) if reader else None


def array_in(source: Source, allow_complex: bool = False) -> Array | None:
    """Return the dense array that a file is, or None if it is in another format."""
    reader = detect(source).read_array
    return load(reader)(source.name, source.data(), allow_complex) if reader else None


def detect_table_format(source: Source) -> Format:
    """Return the format of a file that must hold a table."""
    format = detect(source)
    if format.by_extension:  # a table of integers may resemble METIS or GAL
        return FORMATS["csv"]
    if not format.read_table:
        raise InputError(f"{source.name} is {format.name}, where a table is needed.")
    return format


def read_raw_table(
    source: Source, delimiter: str | None = None, titles: bool = True, sheet: str | re.Pattern[str] | None = None
) -> Any:
    """Return the RawTable of a file in any format that holds a table."""
    format = detect_table_format(source)
    return load(format.read_table or "")(source, delimiter, titles, *[sheet] * format.has_variables)
