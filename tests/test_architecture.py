import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from gspcli.cli.command_table import COMMANDS

PACKAGE = Path(__file__).parents[1] / "gspcli"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}
MAY_IMPORT = {
    "runtime": "",
    "model": "runtime",
    "core": "model runtime",
    "formats": "core model runtime",
    "display": "formats core model runtime",
    "api": "formats core model runtime",
    "commands": "formats core model runtime",
    "cli": "commands formats display core model runtime",
}
LIBRARY_HOMES = {"typer": "cli", "rich": "display", "matplotlib": "display", "h5py": "formats", "click": None}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def layer(module):
    return module.split(".")[1] if "." in module else ""


def strings(tree):
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


@pytest.mark.parametrize("own", MAY_IMPORT)
def test_imports_point_one_way(own):
    allowed = {own, "", "errors", *MAY_IMPORT[own].split()}
    used = {(module, name) for module, tree in MODULES.items() if layer(module) == own for name in imports(tree)}
    assert used and not [pair for pair in used if pair[1].startswith("gspcli") and layer(pair[1]) not in allowed]
    assert not [pair for pair in used if LIBRARY_HOMES.get(pair[1].split(".")[0], own) != own]


def test_there_is_no_import_cycle_even_through_late_imports():
    order = list(TopologicalSorter({name: set(imports(tree)) for name, tree in MODULES.items()}).static_order())
    assert set(MODULES) <= set(order)


def test_no_message_below_the_commands_spells_out_a_flag():
    below = (name for name in MODULES if layer(name) in ("core", "formats", "model", "runtime", "api"))
    flag = re.compile(r"(?<![\w!<-])--[a-z]{2}|(?<= )-[kLsgao]\b")
    assert not [(name, text) for name in below for text in strings(MODULES[name]) if flag.search(text)]


def test_generic_code_names_no_command():
    generic = (name for name in MODULES if layer(name) == "cli" and name != "gspcli.cli.command_table")
    stages = {name for name, entry in COMMANDS.items() if not entry.module}
    assert not [(name, text) for name in generic for text in strings(MODULES[name]) if text in stages]
