"""Ball arithmetic: interval arithmetic on disks of the complex plane with real centres.

A finite radius of f(ball) proves that f, restricted to the real axis, continues to a function that is analytic and
bounded on the disk. A branch, a kink or a pole within the disk gives an infinite radius.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gspcli.core.syntax.functions import apply_function
from gspcli.model.arrays import Array


@dataclass(frozen=True)
class Ball:
    """The disks |z − center| ≤ radius."""

    center: Array
    radius: Array

    @classmethod
    def of(cls, value: Any) -> "Ball":
        """Return a ball unchanged, and a number as a ball of radius 0."""
        return value if isinstance(value, Ball) else cls(np.asarray(value, float), np.zeros(()))

    @property
    def clearance(self) -> Array:
        """The distance from the disk to 0; zero or negative if it contains 0."""
        return abs(self.center) - self.radius


def enclose_function(name: str, *operands: Any) -> Ball:
    """Return a ball that contains the values of a function of `apply_function` on balls or numbers."""
    balls = [Ball.of(operand) for operand in operands]
    center = apply_function(name, *(ball.center for ball in balls))
    with np.errstate(all="ignore"):
        radius = _RADIUS_RULES[name](*balls)
        is_constant = sum(ball.radius for ball in balls) == 0
        if np.isinf(center).any():
            is_constant = is_constant | _overflows_throughout(name, center, balls)
    return Ball(center, np.where(is_constant, 0, np.where(np.isnan(radius), np.inf, radius)))


def enclose_with_rounding(name: str, *operands: Any) -> Ball:
    """Return the ball of `enclose_function`, widened by the rounding error of its centre."""
    ball = enclose_function(name, *operands)
    return Ball(ball.center, ball.radius + np.finfo(float).eps * abs(ball.center))


def _overflows_throughout(name: str, center: Array, balls: list[Ball]) -> Array:
    """Return where a function is the same infinity on the whole disk, as exp is in 1/(1 + exp(1000·x))."""
    overflows = np.isinf(center)
    for side in (-1, 1):
        overflows &= apply_function(name, *(ball.center + side * ball.radius for ball in balls)) == center
    for ball in balls:  # an even function has its minimum between the two ends
        overflows &= (ball.radius == 0) | (ball.clearance > 0)
    return overflows


def _restrict(condition: Array, radius: Array | float) -> Array:
    """Return the radius where the function is known to be analytic, and infinity elsewhere."""
    return np.where(condition, radius, np.inf)


def _is_separated(first: Ball, second: Ball) -> Array:
    return abs(first.center - second.center) > first.radius + second.radius


def _bound_sum(first: Ball, second: Ball) -> Array:
    return first.radius + second.radius


def _bound_product(first: Ball, second: Ball) -> Array:
    return abs(first.center) * second.radius + abs(second.center) * first.radius + first.radius * second.radius


def _bound_quotient(numerator: Ball, denominator: Ball) -> Array:
    change = numerator.radius + abs(numerator.center / denominator.center) * denominator.radius
    return _restrict(denominator.clearance > 0, change / denominator.clearance)


def _bound_power(base: Ball, exponent: Ball) -> Array:
    magnitude = abs(base.center)
    power = exponent.center
    is_polynomial = (exponent.radius == 0) & (power >= 0) & (power == np.floor(power))
    polynomial_radius = (magnitude + base.radius) ** power * -np.expm1(-power * np.log1p(base.radius / magnitude))
    logarithm = Ball(np.log(magnitude), _bound_log(base))
    general_radius = _bound_exp(Ball(power * logarithm.center, _bound_product(exponent, logarithm)))
    return np.where(is_polynomial & (power > 0), polynomial_radius, np.where(is_polynomial, 0, general_radius))


def _bound_exp(ball: Ball) -> Array:
    return np.exp(ball.center + ball.radius) * -np.expm1(-ball.radius)


def _bound_log(ball: Ball) -> Array:
    return _restrict(ball.clearance > 0, -np.log1p(-ball.radius / abs(ball.center)))


def _bound_addition_formula(value: Array, derivative: Array, radius: Array) -> Array:
    """Bound the change of sin, cos, sinh or cosh, given its value and derivative at the centre."""
    return abs(value) * (2 * np.sinh(radius / 2) ** 2) + abs(derivative) * np.sinh(radius)


def _bound_sin(ball: Ball) -> Array:
    return _bound_addition_formula(np.sin(ball.center), np.cos(ball.center), ball.radius)


def _bound_cos(ball: Ball) -> Array:
    return _bound_addition_formula(np.cos(ball.center), np.sin(ball.center), ball.radius)


def _bound_tan(ball: Ball) -> Array:
    return _bound_quotient(Ball(np.sin(ball.center), _bound_sin(ball)), Ball(np.cos(ball.center), _bound_cos(ball)))


def _bound_tanh(ball: Ball) -> Array:
    step = np.tan(ball.radius)
    near_radius = _restrict(ball.radius < np.pi / 4, step / (1 - abs(np.tanh(ball.center)) * step))
    tail_radius = _restrict(ball.clearance > 0, 4 / np.expm1(2 * ball.clearance))
    return np.minimum(near_radius, tail_radius)


def _bound_sinc(ball: Ball) -> Array:
    return np.pi / 2 * ball.radius * np.cosh(np.pi * ball.radius)


def _bound_arcsin(ball: Ball) -> Array:
    distance = 1 - abs(ball.center) - ball.radius  # to the nearer branch point
    return _restrict(distance > 0, ball.radius / np.sqrt(distance * (1 + ball.clearance)))


def _bound_arctan(ball: Ball) -> Array:
    distance = np.hypot(1, ball.center) - ball.radius  # to the branch points ±i
    return _restrict(distance > 0, ball.radius / distance**2)


def _bound_erf(ball: Ball) -> Array:
    largest_exponent = ball.radius**2 - np.maximum(ball.clearance, 0) ** 2
    return 2 / np.sqrt(np.pi) * ball.radius * np.exp(largest_exponent)


def _bound_rounding(ball: Ball) -> Array:
    return _restrict(abs(ball.center - np.round(ball.center)) > ball.radius, 0)


def _bound_comparison(first: Ball, second: Ball) -> Array:
    return _restrict(_is_separated(first, second), 0)


def _bound_maximum(first: Ball, second: Ball) -> Array:
    return _restrict(_is_separated(first, second), np.where(first.center > second.center, first.radius, second.radius))


def _bound_minimum(first: Ball, second: Ball) -> Array:
    return _bound_maximum(Ball(-first.center, first.radius), Ball(-second.center, second.radius))


def _bound_selection(condition: Ball, first: Ball, second: Ball) -> Array:
    is_decided = (condition.radius == 0) | (condition.clearance > 0)
    return _restrict(is_decided, np.where(condition.center != 0, first.radius, second.radius))


_RADIUS_RULES: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("add", "subtract"), _bound_sum),
    **dict.fromkeys(("negative", "positive"), lambda ball: ball.radius),
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal"), _bound_comparison),
    **dict.fromkeys(("exp", "expm1"), _bound_exp),
    **dict.fromkeys(("floor", "ceil"), _bound_rounding),
    **dict.fromkeys(("arcsin", "arccos"), _bound_arcsin),
    **dict.fromkeys(("erf", "erfc"), _bound_erf),
    "multiply": _bound_product,
    "divide": _bound_quotient,
    "power": _bound_power,
    "sqrt": lambda ball: _bound_power(ball, Ball.of(0.5)),
    "log": _bound_log,
    "log2": lambda ball: _bound_log(ball) / np.log(2),
    "log10": lambda ball: _bound_log(ball) / np.log(10),
    "log1p": lambda ball: _bound_log(Ball(1 + ball.center, ball.radius)),
    "abs": lambda ball: _restrict(ball.clearance > 0, ball.radius),
    "sign": lambda ball: _restrict(ball.clearance > 0, 0),
    "sinc": _bound_sinc,
    "sin": _bound_sin,
    "cos": _bound_cos,
    "tan": _bound_tan,
    "sinh": lambda ball: _bound_addition_formula(np.sinh(ball.center), np.cosh(ball.center), ball.radius),
    "cosh": lambda ball: _bound_addition_formula(np.cosh(ball.center), np.sinh(ball.center), ball.radius),
    "tanh": _bound_tanh,
    "arctan": _bound_arctan,
    "minimum": _bound_minimum,
    "maximum": _bound_maximum,
    "clip": lambda ball, low, high: _bound_minimum(enclose_function("maximum", ball, low), high),
    "where": _bound_selection,
}
"""For each function, a bound on |f(z) − f(centre)| over the disks of its operands."""
