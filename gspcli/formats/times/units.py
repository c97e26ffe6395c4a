"""The calendar units that a column name can mean."""

import re

from gspcli.formats.roles.names import normalize_name, split_words

_PATTERN_BY_UNIT = {
    "year": "year|yr|yyyy|isoyear|epiyear|fiscalyear",
    "quarter": "quarter|qtr",
    "month": "month",
    "week": "week|wk|isoweek|epiweek|weekofyear",
    "dayofyear": "dayofyear|doy|yday|julianday",
    "day": "day|dayofmonth",
    "weekday": "weekday|dayofweek|dow",
    "hour": "hour|hr|hourofday",
    "minute": "minute",
    "second": "second",
}
UNITS = tuple(_PATTERN_BY_UNIT)
"""From the coarsest to the finest."""
_UNIT_NAME = "|".join(f"(?P<{unit}>{pattern})" for unit, pattern in _PATTERN_BY_UNIT.items())
_MAX_WORDS_PER_UNIT = 3


def get_unit(name: str) -> str | None:
    """Return the unit that a column name means, such as "week" for `ISO week` or `week_no`, or None."""
    match = re.fullmatch(f"(?:{_UNIT_NAME})(?:no|num|number|name)?", normalize_name(name))
    return match.lastgroup if match else None


def list_units(joined_names: str) -> list[str]:
    """Return the units in several column names joined by spaces, such as "year month". A date or time counts too."""
    words = split_words(joined_names)
    units = []
    start = 0
    while start < len(words):
        lengths = range(min(_MAX_WORDS_PER_UNIT, len(words) - start), 0, -1)
        matches = ((length, get_unit("".join(words[start : start + length]))) for length in lengths)
        length, unit = next((match for match in matches if match[1]), (1, None))
        if unit or words[start] in ("date", "time"):
            units.append(unit or words[start])
        start += length
    return units
