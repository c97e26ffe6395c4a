"""Dates, clock times, time zones and durations as integers.

Arrow parses ISO 8601 and splits all other labels into fields. `datetime.strptime` parses each distinct date.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gspcli.errors import InputError
from gspcli.model.arrays import Array, Text
from gspcli.model.arrow import scalar, to_arrow, to_numpy

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%Y %b %d", "%b %d %Y", "%d %b %Y", "%b %d %y", "%d %b %y"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%G w %V", "%G w %V %u", "%Y q %q", "q %q %Y"),
)
"""The formats of dates whose tokens are separated by single spaces. %q is a quarter."""
_PART_FORMATS = {
    (): "%Y",
    ("quarter",): "%Y %q",
    ("month",): "%Y %m",
    ("day",): "%Y %j",
    ("dayofyear",): "%Y %j",
    ("day", "month"): "%Y %d %m",
}
"""The date format of a year followed by these units, in alphabetical order."""
_ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "akst": -9, "akdt": -8},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}
_DURATION_UNITS = {
    "weeks?|wks?|w": 7 * DAY,
    "days?|d": DAY,
    "hours?|hrs?|h": HOUR,
    "minutes?|mins?|m": MINUTE,
    "seconds?|secs?|s": SECOND,
    "milliseconds?|msec|ms": 10**6,
    "microseconds?|us|µs|μs": 10**3,
    "nanoseconds?|ns": 1,
}
_DURATION_TERM = rf"([-+]?\d{{1,12}}(?:\.\d{{1,9}})?) ?({'|'.join(_DURATION_UNITS)})(?![a-z]),? ?"
_DURATION = rf"((?:{_DURATION_TERM}){{0,8}})(?:\+?(?P<clock>\d\d?:\d\d:\d\d(?:\.\d{{1,9}})?))?"


def normalize_date(label: str) -> str:
    """Return a lower-case date as tokens separated by single spaces, without a weekday or an ordinal suffix."""
    label = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\b", "", label)
    if re.fullmatch(r"\d{8}", label):
        return f"{label[:4]} {label[4:6]} {label[6:]}"
    tokens = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th|m(?=\d))", " ", label))
    return " ".join(token[:3] if re.fullmatch(_MONTH, token) else token for token in tokens)


@lru_cache(2**16)
def parse_date(tokens: str, date_format: str) -> float:
    """Return the days since 1970 of a normalized date in one of `DATE_FORMATS`, or NaN if it is not such a date."""
    fields = dict(zip(date_format.split(), tokens.split()))
    if len(fields) != tokens.count(" ") + 1 or len(fields) != date_format.count(" ") + 1:
        return np.nan
    if "%q" in fields:
        fields["%m"] = {"1": "1", "2": "4", "3": "7", "4": "10"}.get(fields.pop("%q"), "")
    if "%V" in fields:
        fields.setdefault("%u", "1")
    if len(fields.get("%y", "00")) != 2 or not fields.get("%Y", "1").startswith(("1", "2")):
        return np.nan
    try:
        return datetime.strptime(" ".join(fields.values()), " ".join(fields)).toordinal() - _EPOCH_ORDINAL
    except ValueError:
        return np.nan


def parse_duration(label: str) -> int | None:
    """Return the nanoseconds of a lower-case duration such as `0 days 01:30:00`, `90 min` or `PT1H30M`, or None."""
    if iso := re.fullmatch(r"p((?:\d{1,9}[wd]){0,2})(?:t([\d.hms]{2,60}))?", label):
        label = iso[1] + (iso[2] or "")
    match = re.fullmatch(_DURATION, label) if 0 < len(label) < 100 else None
    if match is None:
        return None
    total = 0
    for number, unit_name in re.findall(_DURATION_TERM, match[1]):
        unit = next(size for pattern, size in _DURATION_UNITS.items() if re.fullmatch(pattern, unit_name))
        total += _scale_decimal(number, unit)
    if match["clock"]:
        total += sum(map(_scale_decimal, match["clock"].split(":"), (HOUR, MINUTE, SECOND)))
    return total


def _scale_decimal(number: str, unit: int) -> int:
    integer, _, decimals = number.partition(".")
    return int(integer + decimals) * unit // 10 ** len(decimals)


def parse_iso_timestamps(labels: Text) -> Array | None:
    """Return the nanoseconds since 1970 if all labels are ISO 8601, all with an offset or all without; else None."""
    for zone in (None, "UTC"):
        try:
            return to_numpy(labels.cast(pa.timestamp("ns", zone)).cast(pa.int64()))
        except pa.ArrowInvalid:
            continue
    return None


class Fields:
    """The parts of each label, by the group names of a pattern that all labels match."""

    def __init__(self, labels: Sequence[str], cells: Text, pattern: str) -> None:
        self.labels = labels
        parts = pc.extract_regex(cells, pattern)
        self.require(to_numpy(parts.is_valid()), "is not written like the other times")
        self._columns: dict[str, Text] = {field.name: parts.field(field.name) for field in parts.type}

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def require(self, is_valid: Array, problem: str) -> None:
        """Raise an error that names the first label that is not valid."""
        if not is_valid.all():
            raise InputError(f"the time {self.labels[int(is_valid.argmin())]!r} {problem}. Correct it.")

    def get_distinct(self, name: str) -> tuple[list[str], Array]:
        """Return the distinct values of a field, and each label's index among them."""
        encoded = self._columns[name].dictionary_encode()
        return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)

    def get_integers(self, name: str, digit_count: int = 1) -> Array:
        """Return a field of digits as integers, after padding it with zeros on the right to `digit_count`."""
        return to_numpy(pc.utf8_rpad(self._columns[name], digit_count, "0").cast(pa.int64()))

    def is_equal(self, name: str, value: str) -> Array:
        """Return whether a field of each label equals `value`."""
        return to_numpy(pc.equal(self._columns[name], scalar(value)))


def compute_clock(fields: Fields) -> Array:
    """Return the nanoseconds since local midnight."""
    hour, minute, second = map(fields.get_integers, ("hour", "minute", "second"))
    is_am, is_pm = fields.is_equal("half", "am"), fields.is_equal("half", "pm")
    fields.require((minute < 60) & (second < 61), "is not a time of day")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    return HOUR * hour + MINUTE * minute + SECOND * second + fields.get_integers("fraction", 9)


def compute_zone_offsets(fields: Fields) -> Array:
    """Return the nanoseconds by which each label is ahead of UTC. A numeric offset takes precedence over a name.

    If all labels have the same zone name and no offset, the name need not be known, since it cancels.
    """
    has_offset = ~fields.is_equal("sign", "")
    offsets = HOUR * fields.get_integers("zone_hour") + MINUTE * fields.get_integers("zone_minute")
    offsets = np.where(fields.is_equal("sign", "-"), -offsets, offsets)
    zone_names, zone_indices = fields.get_distinct("zone")
    if has_offset.all() or (len(zone_names) == 1 and not has_offset.any()):
        return offsets
    hours = np.array([_ZONE_HOURS.get(name, np.nan) for name in zone_names])[zone_indices]
    problem = "has no known time zone, and other times have another. Write each zone as an offset, such as -04:00"
    if not (is_known := has_offset | np.isfinite(hours)).all():
        raise InputError(f"the time {fields.labels[int(is_known.argmin())]!r} {problem}.")
    return np.where(has_offset, offsets, HOUR * np.nan_to_num(hours).astype(np.int64))


def localize_times(times: Array, zone_name: str) -> Array:
    """Return the UTC nanoseconds of local `times` in an IANA zone such as Europe/Paris."""
    try:
        localized = pc.assume_timezone(to_arrow(times).cast(pa.timestamp("ns")), zone_name)
    except pa.ArrowInvalid as error:
        raise InputError(f"{error}. Write each zone as an offset, such as +02:00.") from None
    return to_numpy(localized.cast(pa.int64()))


def count_days(labels: Sequence[str], parts: dict[str, Array]) -> Array | None:
    """Return the days since 1970 of calendar `parts`, by unit, or None if those units do not make a date.

    Without a year, it is a leap year only if the parts need one.
    """
    units = tuple(sorted(parts.keys() - {"year"}))
    if "year" not in parts and units in (("day",), ("weekday",)):
        return parts[units[0]]
    years = parts.get("year", np.full(len(labels), 2000 if count_cycle_days(parts) == 366 else 2001))
    years = np.where(years < 69, years + 2000, np.where(years < 100, years + 1900, years))
    if units in (("week",), ("day", "week"), ("week", "weekday")):
        return _count_week_days(labels, years, parts["week"]) + parts.get("day", parts.get("weekday", 0))
    if units not in _PART_FORMATS:
        return None
    rows = zip(years.tolist(), *(parts[unit].tolist() for unit in units))
    days = np.array([parse_date(" ".join(map(str, row)), _PART_FORMATS[units]) for row in rows])
    if np.isnan(days).any():
        raise InputError(f"the time {labels[int(np.isnan(days).argmax())]!r} is not a date. Correct it.")
    return days.astype(np.int64)


def count_cycle_days(parts: Mapping[str, Array]) -> int:
    """Return the number of days after which calendar `parts` without a year repeat."""
    if "month" not in parts and "dayofyear" not in parts:
        return 7 * 52 if "week" in parts else 7
    has_leap_day = np.any(np.equal(parts.get("month", 0), 2) & np.equal(parts.get("day", 0), 29))
    return 366 if has_leap_day or np.any(np.equal(parts.get("dayofyear", 0), 366)) else 365


def _count_week_days(labels: Sequence[str], years: Array, weeks: Array) -> Array:
    """Return the days of numbered weeks. A year has 53 weeks if it has a week 53, and else as many as in ISO 8601.

    Epidemiological weeks have their long years elsewhere than ISO weeks, so the data takes precedence.
    """
    if not (is_valid := (weeks >= 0) & (weeks <= 53) & (years < 9999)).all():
        raise InputError(f"the time {labels[int(is_valid.argmin())]!r} is not a week of a year. Correct it.")
    all_years = range(int(years.min()), int(years.max()) + 1)
    long_years = set(years[weeks == 53].tolist())
    is_iso = all(date(year, 12, 28).isocalendar().week == 53 for year in long_years)
    if is_iso:
        long_years = {year for year in all_years if date(year, 12, 28).isocalendar().week == 53}
    first_weeks = np.cumsum([0, *(52 + (year in long_years) for year in all_years)])
    return 7 * (first_weeks[years - all_years.start] + weeks)
