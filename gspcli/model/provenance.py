"""Where the values of signals came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gspcli.model.preprocessing import Preprocessing


@dataclass(frozen=True)
class Provenance:
    """The input columns that signals were computed from. It holds no paths, so it remains valid in a saved bundle.

    Attributes
    ----------
    sources
        For each input column, the name that it has when its file is read as node attributes. The name is empty if the
        graph's attribute of that name is known to be different data.
    is_columnwise
        Whether column j depends only on ``sources[j % len(sources)]``. Otherwise it may depend on every source.
    is_derived
        Whether any value has been changed since it was read.
    preprocessing
        What `train` applied to obtain exactly these values, so that `predict` does not apply it twice.
    """

    sources: tuple[str, ...]
    is_columnwise: bool = True
    is_derived: bool = False
    preprocessing: Preprocessing | None = None

    def to_derived(self, mixes_columns: bool = False) -> "Provenance":
        """Return the provenance of values computed from these, column by column unless `mixes_columns`."""
        return Provenance(self.sources, self.is_columnwise and not mixes_columns, is_derived=True)

    def select_columns(self, columns: Sequence[int], column_count: int) -> "Provenance":
        """Return the provenance of `columns`, which index signals of `column_count` columns."""
        source_count = len(self.sources)
        if not self.is_columnwise or column_count % source_count:
            return replace(self, is_columnwise=False)
        return replace(self, sources=tuple(self.sources[column % source_count] for column in columns))

    def has_source(self, name: str) -> bool:
        """Return whether any column depends on the node attribute `name`, ignoring letter case."""
        return name.lower() in map(str.lower, self.sources)
