"""An SVG plot is well-formed XML, whatever characters the input's ids, names and labels hold."""

from xml.etree import ElementTree

import numpy as np
import pytest

SUFFIX = "\x01\ufffe\uffff-->&"
NODES = [f"{letter}{SUFFIX}" for letter in "abcdef"]


@pytest.fixture(autouse=True)
def inputs(cli):
    def write_table(name, header, *columns):
        rows = [header, *zip(*columns)]
        cli.write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))

    values = np.random.default_rng(0).random((12, 6))
    write_table("g.csv", ["source", "target", f"e{SUFFIX}"], NODES, NODES[1:], values[0])
    write_table("x.csv", ["node", f"u{SUFFIX}", f"v{SUFFIX}", f"w{SUFFIX}"], NODES, *values[:3])
    write_table("labels.csv", ["node", "label"], NODES, NODES[:2] * 3)
    write_table("series.csv", [f"time{SUFFIX}", *NODES], [f"t{step}{SUFFIX}" for step in range(12)], *values.T)


@pytest.mark.parametrize(
    "line",
    [
        f"filter g.csv -s x.csv -g heat --plot 'title={SUFFIX}' --plot 'label={SUFFIX}'",
        f"info g.csv --node-table x.csv --plot 'coordinates=u{SUFFIX}:v{SUFFIX}:w{SUFFIX}'",
        "filter g.csv -s series.csv -g heat",
        "energy g.csv -s series.csv",
        "energy g.csv -s x.csv",
        "gft g.csv -s x.csv",
        f"hodge g.csv -e 'e{SUFFIX}'",
        f"locality g.csv --node '{NODES[0]}' -g heat",
        "train g.csv -s x.csv --node-table labels.csv --label label --epochs 1 | predict",
    ],
)
def test_svg_escapes_characters_that_xml_forbids(cli, line):
    cli(f"{line} -o plot.svg")
    root = ElementTree.parse("plot.svg", ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True)))
    assert any("\\ufffe" in comment.text for comment in root.iter(ElementTree.Comment))
