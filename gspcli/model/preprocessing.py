"""The signal options that change values before a command uses them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Preprocessing:
    """The preprocessing steps, in the order in which they are applied. The default changes nothing.

    Attributes
    ----------
    missing
        Codes that stand for a missing value.
    fill
        The replacement for missing values.
    standardize
        Whether each node is given mean 0 and standard deviation 1 across the signals.
    center
        Whether each signal's mean is subtracted.
    """

    missing: tuple[str, ...] = ()
    fill: float | None = None
    standardize: bool = False
    center: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form, which consists of JSON values."""
        return {
            "missing": list(self.missing),
            "fill": self.fill,
            "standardize": self.standardize,
            "center": self.center,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Preprocessing":
        """Invert `to_dict`. Raise `KeyError`, `TypeError` or `ValueError` if `stored` is malformed."""
        return cls(
            missing=tuple(map(str, stored["missing"])),
            fill=None if stored["fill"] is None else float(stored["fill"]),
            standardize=bool(stored["standardize"]),
            center=bool(stored["center"]),
        )
