"""Graph files as people and programs save them."""

import bz2
import gzip
import io
import lzma

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse as sp
from oracles import assert_close

TAIL = np.array([[0, 1.5, 0, 0], [1.5, 0, 2, 0], [0, 2, 0, 3], [0, 0, 3, 0]])
CLEAN = "source,target,weight\nw,x,1.5\nx,y,2\ny,z,3\n"
BARE = "w x 1.5\nx y 2\ny z 3\n"
MATRIX = "0 1.5 0 0\n1.5 0 2 0\n0 2 0 3\n0 0 3 0\n"
GRAPH = nx.relabel_nodes(nx.from_numpy_array(TAIL), dict(enumerate("wxyz")))


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "no final line end": CLEAN.strip(),
    "old mac": CLEAN.replace("\n", "\r"),
    "excel in germany": "sep=;\r\nVon;Nach;Stärke\r\nw;x;1,5\r\nx;y;2\r\ny;z;3\r\n;;\r\n".encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "bom and capitals": CLEAN.replace("source,target,weight", "\ufeffSOURCE,Target,WEIGHT"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": '"w", "x", 1.5\n"x", "y", 2\n"y", "z", 3\n',
    "all quoted": '"source","target","weight"\n"w","x","1,5"\n"x","y","2"\n"y","z","3"\n',
    "title with commas": "Links, as of May,,\nby the lab,,\n,,\n" + CLEAN,
    "title over blanks": "Links of 2024\n\nfrom to weight\n" + BARE,
    "title with no header": "Links\n" + BARE,
    "margin": ",,,\n" + "".join(f",{line},\n" for line in CLEAN.split()),
    "columns in another order": "weight,kind,to,from\n1.5,a,x,w\n2,b,y,x\n3,a,z,y\n",
    "pandas index": ",a,b,w\n0,w,x,1.5\n1,x,y,2\n2,y,z,3\n",
    "weight first": "weight,a,b\n1.5,w,x\n2,x,y\n3,y,z\n",
    "pandas positions": "0,1,2\n" + CLEAN.partition("\n")[2],
    "lower triangle": "0\n1.5 0\n0 2 0\n0 0 3 0\n",
    "r row names": '"from" "to" "weight"\n"1" "w" "x" 1.5\n"2" "x" "y" 2\n"3" "y" "z" 3\n',
    "header in a comment": "# made by hand\n#a\tb\tx\tweight\nw\tx\t9\t1.5\nx\ty\t9\t2\ny\tz\t9\t3\n",
    "comments among rows": "w x 1.5 # first\n\n% second\n  x   y\t2\n# last\ny z 3\n",
    "aligned by tabs": "w\t\tx\t1.5\nx\ty\t2\ny\t\t\tz\t3\n",
    "bars": CLEAN.replace(",", "|"),
    "other numerals": "w x +15e-1\nx y 0x1p+1\ny z 3.\n",
    "weight left out": "w x 1.5\nx y\nx y\ny z 3\n",
    "dictionaries": "w,x,{'kind': 'a, b', 'weight': np.float64(1.5)}\nx,y,{'weight': 2}\ny,z,{'weight': 3}\n",
    "note over two lines": 'from,to,weight,note\nw,x,1.5,"one\n# two"\nx,y,2,5" disk\ny,z,3,\n',
    "konect": "% sym posweighted\n1 2 1.5 99\n2 3 1 99\n3 2 1 99\n3 4 3 99\n",
    "savetxt edges": saved(lambda file: np.savetxt(file, [[9, 10, 3], [8, 9, 2], [1, 8, 1.5], [1, 1, 1]])),
    "bare matrix": MATRIX,
    "upper triangle": ",1.5,,\n,,2,\n,,,3\n,,,0\n",
    "matrix with a header": "w x y z\n" + MATRIX,
    "matrix from pandas": ",0,1,2,3\n0,0,1.5,0,0\n1,1.5,0,2,0\n2,0,2,0,3\n3,0,0,3,0\n",
    "matrix with columns reordered": "node;z;y;x;w\nw;;;1,5;NA\nx;;2;-;1,5\ny;3;;2;\nz;;3;;\n",
    "market general": "%%MatrixMarket matrix coordinate real general\n% c\n4 4 3\n1 2 1.5\n 3  2 2\n3 4 3\n",
    "market array": "%%MatrixMarket matrix array real symmetric\n4 4\n0\n1.5\n0\n0\n0\n2\n0\n0\n3\n0\n",
    "npy": saved(lambda file: np.save(file, TAIL.astype(">f4"))),
    "npz": saved(lambda file: sp.save_npz(file, sp.csc_array(TAIL))),
    "parquet": saved(lambda f: pa.parquet.write_table(pa.table({"a": [1, 2, 3], "b": [2, 3, 4], "w": [1.5, 2, 3]}), f)),
    "graphml": saved(lambda file: nx.write_graphml_xml(GRAPH, file)),
    "gml": saved(lambda file: nx.write_gml(GRAPH, file)),
    "gexf": saved(lambda file: nx.write_gexf(GRAPH, file)),
    "pajek": saved(lambda file: nx.write_pajek(GRAPH, file)),
    "pajek with twins": '% c\n*Vertices 4\n1 "a b"\n2 "a b"\n*Arcs\n1 2 1.5\n*Edges\n2 3\n3 4 3\n*Edgeslist\n2 3\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_weights_whatever_the_extension(cli, name):
    cli.write("g.gz", SPELLINGS[name])
    assert_close(cli.array("laplacian g.gz --matrix adjacency"), TAIL, 0)


LONG = "".join(f"{k},{k + 1},1\n" for k in range(5000))
DOUBTS = {
    "late bad weight": (LONG + "7,8,heavy\n", "line 5001", "'heavy'"),
    "late extra cell": (LONG + "7,8,1,1\n", "line 5001", "4 cells"),
    "late lone id": (LONG + "\n# end\n7\n", "line 5003", "endpoint"),
    "late open quote": (LONG + '7,"8,1\n9,10,1\n', "line 5001", "quote"),
    "early bad weight": ("a b\nb c x\nc d 1\nd e 2\n", "line 2", "'x'"),
    "infinite weight": ("a b 1\n\nb c inf\n", "line 3", "inf"),
    "r's missing value": ("a b 1\nb c NA\n", "line 2"),
    "negative": ("a b 1\nb c -1\n", "line 2", "--negative"),
    "header again": ("from,to\na,b\nfrom,to\nb,c\n", "line 3", "header"),
    "names with blanks": ("Rome Oslo\nOslo Bern\nNew York Rome\n", "line 3", "quotes"),
    "header or edge": ("person,friend\nann,bob\nbob,eve\n", "--header"),
    "sizes or edge": ("4 3\n0 1 0.5\n1 2 0.5\n2 3 0.5\n", "--no-header"),
    "sizes over pairs": ("4 3\n0 1\n1 2\n2 3\n", "--no-header"),
    "relation in the middle": ("a binds b\nb binds c\n", "--source"),
    "tuples": ("(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n", "--delimiter"),
    "row cut short": ("0 1 0 1\n1 0\n0 1 0 1\n1 0 1 0\n", "length"),
    "four edges or a matrix": ("1 2 1 100\n2 3 1 200\n3 4 1 300\n4 5 1 400\n", "--input-format"),
    "blanks or commas": ("a b 1,5\nb c 2,5\n", "--delimiter"),
    "thousands or decimals": ("a\tb\t1,234\nb\tc\t5\n", "line 1", "thousands"),
    "times": ("1 2 1700000001\n2 3 1700000950\n", "--unweighted"),
    "four columns": ("a b 1 2\nb c 3 4\n", "--source", "a b 1 2"),
    "numbered rows": ("id,p,q\n1,x,y\n2,y,z\n3,z,x\n", "--source"),
    "hollow three by three": ("0 1 2\n3 0 4\n5 6 0\n", "--input-format"),
    "complete without weights": ("a,b,distance\nx,y,1\ny,z,2\nx,z,3\n", "--distance", "distance"),
    "missing named weight": ("a,b,w\nx,y,1\ny,z,\n", "line 3", "--missing-weight"),
    "two kinds of label": (",p,q,r\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "labels"),
    "short market": ("%%MatrixMarket matrix coordinate pattern general\n3 3 9999999999\n1 2\n", "cut short"),
    "claimed nodes": ("%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n", "limit"),
    "claimed vertices": ("*Vertices 2000000000\n", "limit"),
    "claimed array": (saved(lambda file: np.save(file, TAIL)).replace(b"(4, 4), }    ", b"(99999,9999)}"), "claims"),
    "pickled array": (saved(lambda file: np.save(file, np.array([{}]))), "pickle"),
    "pickle": (b"\x80\x04N.", "pickle"),
    "cut gzip": (gzip.compress(LONG.encode())[:-20], "cut short"),
    "binary": (bytes(range(256)), "not text"),
    "lgl": ("# a\nb 1.5\nc 2.5\n# b\nc 0.5\n", "LGL", "--input-format"),
    "tgf": ("1 A\n2 B\n3 C\n#\n1 2\n2 3\n", "TGF", "--input-format"),
    "json": ('{"nodes": []}', "JSON"),
    "only comments": ("# nothing\n", "empty"),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_doubt_or_damage_gets_a_message_with_its_cause(cli, name):
    content, *words = DOUBTS[name]
    cli.write("g.txt", content)
    cli.refuses("info g.txt", *words)


@pytest.mark.parametrize(
    ("content", "options", "weights"),
    [
        ("a b\nb a\na b\n", "", [1]),
        ("a b\nb a\na b\n", "--duplicates sum", [2]),
        ("a b 1\nb a 5\na b 2\n", "--symmetrize mean", [4]),
        ("a b 1\nb a 5\na b 2\n", "--symmetrize sum --duplicates max", [7]),
        ("a b -2\nb a 2\nb c -3\nc b 1\n", "--negative signed", [2, -3]),
        ("a b -2\nb c 1\n", "--negative drop", [1]),
        ("a a nan\na b 0\nb c 2\n", "", [2]),
        ("a a 3\na b 1\n", "--self-loops keep", [3, 1]),
        ("s,t,km\na,b,4\nb,a,2\nb,c,6\n", "--distance km", np.exp([-1 / 4, -9 / 4])),
        ("s,t,km\na,b,0\nb,c,6\n", "--distance 3 --sigma 3", np.exp([0, -4])),
        ("s,t,travel_time\na,b,4\nb,c,6\n", "", [1, 1]),
        ("s,t,w\na,b,NA\nb,c,\nc,d,2\n", "--missing-weight 7", [7, 7, 2]),
        ("1 2 1700000001\n", "--weight 3", [1700000001]),
        ("9 a b 2\n8 b c 3\n", "--source 2 --target 3 --weight 4", [2, 3]),
        ("0 1 2\n1 2 3\n2 0 4\n", "", [2, 4, 3]),
        ("0 1 2\n1 0 3\n2 3 0\n", "", [1, 2, 3]),
        ("0 1 2\n3 0 4\n5 6 0\n", "--input-format matrix --unweighted", [1, 1, 1]),
        ("0 5 -1\n5 0 2\n-1 2 0\n", "--unweighted --negative drop", [1, 1]),
        ("a b 1,5\nb c 2,5\n", "--delimiter space", [1.5, 2.5]),
        ("a;b;1.234,5\nb;c;2\n", "", [1234.5, 2]),
    ],
)
def test_rules_for_weights(cli, content, options, weights):
    cli.write("g.txt", content)
    W = np.triu(cli.array(f"laplacian g.txt {options} --matrix adjacency"))
    assert_close(W[W != 0], weights)


@pytest.mark.parametrize(
    ("content", "options", "nodes"),
    [
        ("10 9\n-1 9\n", "", ["-1", "9", "10"]),
        ("10 9\n9 x\n", "", ["10", "9", "x"]),
        ("8 7\n7 007\n", "", ["7", "007", "8"]),
        ("1 2\n" * 30 + "0x1 2\n", "", ["1", "2", "0x1"]),
        ("9223372036854775809 9223372036854775808\n", "", ["9223372036854775808", "9223372036854775809"]),
        ("nan,NA\nNA,null\n", "", ["nan", "NA", "null"]),
        ("Köln;Zürich\n".encode("cp1252"), "", ["Köln", "Zürich"]),
        ("% bip\n1 1\n2 1\n", "", ["L1", "L2", "R1"]),
        ("1 2\n", "--node-list 4", ["0", "1", "2", "3"]),
        ("y,x\nw,x\n", "--node-list list.txt", ["w", "x", "North y", "y"]),
        (MATRIX, "--node-list list.txt", ["w", "x", "North y", "y"]),
    ],
)
def test_ids_and_their_order(cli, content, options, nodes):
    cli.write("g.txt", content)
    cli.write("list.txt", "name\nw\nx\nNorth y\ny\n")
    assert cli.column(f"spectrum g.txt {options} --vectors", "node") == nodes


def test_what_was_merged_or_dropped_is_told_once_and_shown_by_info(cli):
    cli.write("g.txt", "a b 1\na b 1\nb a 1\nc c 1\nc d 0\n")
    info = cli.rows("info g.txt")
    assert [info[key] for key in ("nodes", "edges", "components", "isolated", "total_weight")] == [4, 1, 3, 2, 2]
    assert info["repeats_merged"] == info["self_loops_dropped"] == info["zero_weights_dropped"] == 1
    assert any("1 repeated edge" in line and "1 self-loop" in line for line in cli.err.splitlines())
    cli("info g.txt -q")
    assert not cli.err


def test_limits_on_lines_and_on_expansion(cli, monkeypatch):
    monkeypatch.setattr("gspcli.formats.tables.tokenizer.MAX_LINE", 1000)
    monkeypatch.setattr("gspcli.formats.files.limits._FREE_EXPANSION", 2**20)
    cli.write("long.txt", "a b\n" + "c" * 2000)
    cli.refuses("info long.txt", "line 2", "limit")
    cli.write("bomb", bz2.compress(b"1 2\n" * 2**20))
    cli.refuses("info bomb", "limit")
