"""The apostrophe that keeps a spreadsheet from running a cell, such as -log10(p), as a formula."""

import re

from gspcli.model.arrays import Text

_ESCAPED = r"^'('*[=+\-@\t\r])"


def remove_spreadsheet_escape(cell: str) -> str:
    """Return `cell` without the apostrophe that the table writer adds."""
    return re.sub(_ESCAPED, r"\1", cell) if cell.startswith("'") else cell


def remove_spreadsheet_escapes(column: Text) -> Text:
    """Return a column of strings without the apostrophes that the table writer adds."""
    import pyarrow.compute as pc

    if pc.any(pc.starts_with(column, "'")).as_py():
        return pc.replace_substring_regex(column, _ESCAPED, r"\1")
    return column
