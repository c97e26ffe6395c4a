"""GraphML output is well-formed, keeps every value, and needs no more Arrow calls for more columns."""

import json
from pathlib import Path

import networkx
import numpy as np
import pyarrow.compute
import pytest

FORBIDDEN = ["\x00", "\x0b", "\x1f", "\ufffe", "\uffff"]
ALLOWED = ["\t", "\n", "\r", "\x7f", "\x85", "\u2028", "\ufb01", "\ufffd", "\U0001fffe", "<&\"'>"]


def write_node_link(nodes, edge_attributes=()):
    link = {"source": nodes[0]["id"], "target": nodes[1]["id"], **dict(edge_attributes)}
    Path("g.json").write_text(json.dumps({"nodes": nodes, "links": [link]}))


@pytest.mark.parametrize("character", FORBIDDEN)
@pytest.mark.parametrize("position", ["id", "node name", "node value", "edge name", "edge value"])
def test_character_that_xml_forbids_is_rejected(cli, position, character):
    strings = dict.fromkeys(["id", "node name", "node value", "edge name", "edge value"], "plain")
    strings[position] = f"a{character}b"
    nodes = [{"id": strings["id"], strings["node name"]: strings["node value"]}, {"id": "ab"}]
    write_node_link(nodes, {strings["edge name"]: strings["edge value"]})
    cli.refuses("laplacian g.json --unweighted -o g.graphml", f"U+{ord(character):04X}", "XML forbids")
    assert not Path("g.graphml").exists()


def test_characters_that_xml_allows_are_kept(cli):
    strings = [f"a{character}b" for character in ALLOWED]
    write_node_link([{"id": string, string: string} for string in strings])
    cli("laplacian g.json -o g.graphml")
    assert dict(networkx.read_graphml("g.graphml").nodes.data()) == {string: {string: string} for string in strings}


def test_interleaved_types_and_missing_values_are_kept_across_chunks(cli):
    def create_node(row):
        values = {f"c{column}": (row + 0.5, f"r{row}c{column}", row * column)[column % 3] for column in range(150)}
        del values[f"c{3 * (row % 50) + row % 2}"]
        return values

    expected = {f"n{row}": create_node(row) for row in range(900)}
    write_node_link([{"id": node, **values} for node, values in expected.items()])
    cli("laplacian g.json -o g.graphml")
    assert dict(networkx.read_graphml("g.graphml").nodes.data()) == expected


def test_renamed_attribute_replaces_no_other(cli):
    write_node_link([{"id": node, "x": 1.5, "x_original": 7.5} for node in "ab"])
    cli("filter g.json -a x -g poly:2 -o g.graphml")
    assert networkx.read_graphml("g.graphml").nodes["a"] == {"x": 3, "x_original": 7.5, "x_original_original": 1.5}


def test_arrow_call_count_does_not_grow_with_the_columns(cli, monkeypatch):
    join = pyarrow.compute.binary_join_element_wise
    calls = []
    monkeypatch.setattr(pyarrow.compute, "binary_join_element_wise", lambda *parts: calls.append(1) or join(*parts))
    cli.write("g.edges", "0 1\n1 2\n2 3\n")

    def count_calls(column_count):
        np.save("x.npy", np.ones((4, column_count)))
        calls.clear()
        cli("filter g.edges -s x.npy -g poly:1 -o g.graphml --force")
        return len(calls)

    assert count_calls(10) == count_calls(1000) > 0
