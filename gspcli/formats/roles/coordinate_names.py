"""The names of columns and attributes that mean coordinates."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gspcli.formats.roles.names import split_words
from gspcli.model.arrays import Column

_LATITUDE = "latt?itud[eo]?s?|lats?"
_LONGITUDE = "longitud[eo]?s?|longs?|lons?|lngs?"
_AXIS_BY_WORD = {
    **{"x": 0, "y": 1, "z": 2, "xcoord": 0, "ycoord": 1, "zcoord": 2, "utmx": 0, "utmy": 1},
    **{"easting": 0, "northing": 1, "eastings": 0, "northings": 1, "rechtswert": 0, "hochwert": 1},
}
_UTM_AXIS_BY_WORD = {"e": 0, "n": 1, "east": 0, "north": 1}
_POSITION_WORD = (
    r"co?ord(inate)?s?|point|pos|position|loc|location|utm|proj(ected)?|centroid|cent(er|re)|map|grid|world|geo|"
    r"spatial|node|station|site|mni|m|km|mm|ft|feet|met(er|re)s|\d{2,}"
)
_MAX_LATITUDE = 90
_MAX_LONGITUDE = 360
_LONGITUDE_NAMES = ("lon", "lng", "longitude")  # unambiguous even without a latitude


class CoordinateSet(NamedTuple):
    """Columns whose names make them the coordinates of one position."""

    indices: tuple[int, ...]
    priority: int
    """Higher for plainer names: `lat` is preferred to `depot_lat`."""


def find_geographic_pairs(
    names: Sequence[str], latitude: str = _LATITUDE, longitude: str = _LONGITUDE
) -> list[CoordinateSet]:
    """Return each pair (latitude, longitude) among names such as `stop_lat`, `Lon (°E)` or `INTPTLAT`, best first."""
    texts = [" ".join(word for word in split_words(name) if not word.isdecimal()) for name in names]

    def index_by_affixes(pattern: str) -> dict[tuple[str, str], int]:
        matches = ((index, re.fullmatch(rf"(.*?)(?:{pattern})\b(.*)", name)) for index, name in enumerate(texts))
        return {(match[1], match[2]): index for index, match in reversed(list(matches)) if match}

    latitudes, longitudes = index_by_affixes(latitude), index_by_affixes(longitude)
    shared_affixes = sorted(latitudes.keys() & longitudes.keys(), key=lambda each: (any(each), latitudes[each]))
    if shared_affixes:
        return [CoordinateSet((latitudes[each], longitudes[each]), not any(each)) for each in shared_affixes]
    # The suffixes may differ, as in "Lat (°N)" and "Long (°E)".
    latitude_indices, longitude_indices = (
        [index for (prefix, _), index in matches.items() if not prefix or prefix.endswith(" ")]
        for matches in (latitudes, longitudes)
    )
    if not latitude_indices or not longitude_indices or min(latitude_indices) == min(longitude_indices):
        return []
    return [CoordinateSet((min(latitude_indices), min(longitude_indices)), 0)]


def find_cartesian_sets(names: Sequence[str]) -> list[CoordinateSet]:
    """Return each set of two or three axes among names such as `x`, `POINT_X` or `easting`, best first."""
    axes_by_context: dict[tuple[str, ...], dict[int, int]] = {}
    for index, name in enumerate(names):
        words = split_words(name)
        axis_by_word = _AXIS_BY_WORD | _UTM_AXIS_BY_WORD if "utm" in words else _AXIS_BY_WORD
        axis_word = next((word for word in words if word in axis_by_word), None)
        if axis_word is None:
            continue
        context = tuple(word for word in words if word != axis_word)
        if len(axis_word) > 1:
            context = ("projected", *context)
        elif not all(re.fullmatch(_POSITION_WORD, word) for word in context):
            continue  # a measured vector, such as acceleration_x
        axes_by_context.setdefault(context, {}).setdefault(axis_by_word[axis_word], index)
    sets = [
        CoordinateSet(tuple(axes[axis] for axis in sorted(axes)), not context)
        for context, axes in axes_by_context.items()
        if len(axes) > 1
    ]
    return sorted(sets, key=lambda each: -each.priority)


def geographic_columns(names: Sequence[str]) -> tuple[int, ...] | None:
    """Return the indices of the best pair of latitude and longitude, if there is one."""
    return next((pair.indices for pair in find_geographic_pairs(names)), None)


def cartesian_columns(names: Sequence[str]) -> list[int]:
    """Return the indices of the best set of Cartesian axes, or an empty list."""
    return next((list(axes.indices) for axes in find_cartesian_sets(names)), [])


def find_degree_attributes(attributes: Mapping[str, Column]) -> list[tuple[str | None, str]]:
    """Return the names of each latitude and longitude in degrees. The latitude is None for an unpaired longitude."""
    columns = {name: column for name, column in attributes.items() if isinstance(column, np.ndarray)}
    names = list(columns)
    pairs: list[tuple[str | None, str]] = []
    while indices := geographic_columns(names):
        pair = names[indices[0]], names[indices[1]]
        pairs.append(pair)
        names = [name for name in names if name not in pair]
    pairs += [(None, name) for name in names if name.lower() in _LONGITUDE_NAMES]

    def is_within(name: str | None, limit: float) -> bool:
        return name is None or not (abs(columns[name]) > limit).any()

    return [pair for pair in pairs if is_within(pair[0], _MAX_LATITUDE) and is_within(pair[1], _MAX_LONGITUDE)]
