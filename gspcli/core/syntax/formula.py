"""Arithmetic formulas. They are parsed into a tree and evaluated node by node; nothing is run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from gspcli.core.syntax.functions import apply_function
from gspcli.errors import UsageError, clip, suggest
from gspcli.model.arrays import Array

_MAX_LENGTH = 1000
_CONSTANTS = {"pi": np.pi, "e": np.e}
_UNARY = "exp expm1 log log2 log10 log1p sqrt abs sign floor ceil sinc sin cos tan sinh cosh tanh erf erfc"
FUNCTIONS: dict[str, tuple[str, int]] = {
    **{name: (name, 1) for name in _UNARY.split()},
    **{prefix + name: ("arc" + name, 1) for prefix in ("a", "arc") for name in ("sin", "cos", "tan")},
    **dict.fromkeys(("min", "minimum"), ("minimum", 2)),
    **dict.fromkeys(("max", "maximum"), ("maximum", 2)),
    "pow": ("power", 2),
    "clip": ("clip", 3),
    "where": ("where", 3),
}
"""For each name in a formula, the name that `apply_function` takes and the number of operands."""
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


@dataclass(frozen=True)
class Formula:
    """A validated expression, and the variables that it uses."""

    tree: ast.expr
    variables: frozenset[str]

    @classmethod
    def parse(cls, text: str, allowed: tuple[str, ...]) -> "Formula":
        """Parse a formula in the `allowed` variables. `^` is a power, and `20%` is 0.2·lmax."""
        if len(text) > _MAX_LENGTH:
            raise UsageError(f"the formula is past the limit of {_MAX_LENGTH} characters.")
        source = re.sub(r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*%", r"(\1/100*lmax)", text).replace("^", "**")
        try:
            tree = ast.parse(source.strip(), mode="eval").body
            _evaluate_node(tree, dict.fromkeys(allowed, 1.0), apply_function)
        except (SyntaxError, ValueError, RecursionError, OverflowError, MemoryError):
            raise UsageError(
                f"cannot read {clip(text)!r}: write arithmetic in numbers, {' and '.join(allowed)}."
            ) from None
        names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        return cls(tree, frozenset(names).intersection(allowed))

    def __call__(self, **values: Any) -> Array:
        """Return the formula's value for these values of its variables."""
        arrays = {name: np.asarray(value, float) for name, value in values.items()}
        return np.asarray(self.evaluate(apply_function, **arrays), float)

    def evaluate(self, apply: Callable[..., Any], /, **values: Any) -> Any:
        """Evaluate the formula in another arithmetic, in which `apply` replaces `apply_function`."""
        return _evaluate_node(self.tree, values, apply)


def _evaluate_node(node: ast.expr, values: Mapping[str, Any], apply: Callable[..., Any]) -> Any:
    def call(function_name: str, *operands: ast.expr) -> Any:
        return apply(function_name, *(_evaluate_node(operand, values, apply) for operand in operands))

    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            namespace = {**_CONSTANTS, **values}
            if name not in namespace:
                raise UsageError(f"the formula has an unknown name {name!r}. {suggest(name, namespace)}")
            return namespace[name]
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in _OPERATORS:
            return call(_OPERATORS[type(operator)], operand)
        case ast.BinOp(left=left, op=binary, right=right) if type(binary) in _OPERATORS:
            return call(_OPERATORS[type(binary)], left, right)
        case ast.Compare(left=left, ops=tests, comparators=rest) if all(type(test) in _OPERATORS for test in tests):
            outcomes = [call(_OPERATORS[type(test)], a, b) for test, a, b in zip(tests, [left, *rest], rest)]
            return reduce(partial(apply, "multiply"), outcomes)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise UsageError(f"the formula has an unknown function {name!r}. {suggest(name, FUNCTIONS)}")
            function_name, arity = FUNCTIONS[name]
            if len(arguments) != arity:
                raise UsageError(f"{name}() takes {arity} values, not {len(arguments)}.")
            return call(function_name, *arguments)
    raise ValueError(node)
