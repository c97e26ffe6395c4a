"""The elementary functions of formulas, by their names in NumPy and SciPy."""

from typing import Any

import numpy as np

from gspcli.model.arrays import Array

_SPECIAL_FUNCTIONS = ("erf", "erfc")


def apply_function(name: str, *operands: Any) -> Array:
    """Apply a function of NumPy or scipy.special, and return floats. Invalid operands give NaN, without a warning."""
    if name in _SPECIAL_FUNCTIONS:
        import scipy.special

        function = getattr(scipy.special, name)
    else:
        function = getattr(np, name)
    with np.errstate(all="ignore"):
        return np.asarray(function(*operands), float)
