"""The times that the labels of an axis stand for: their order and their spacing."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc

from gspcli.errors import InputError
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.times import calendar
from gspcli.formats.times.calendar import DAY, HOUR, MINUTE, SECOND, Fields
from gspcli.formats.times.cycles import shift_repeated_hour, unwrap_cycle
from gspcli.formats.times.units import list_units
from gspcli.model.arrays import Array, text
from gspcli.model.signals import Axis

_MAX_LABEL_LENGTH = 100
_SAMPLE_SIZE = 24
_MAX_NANOSECOND_DAYS = 2**63 // DAY - 2
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = (
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_WEEKDAY = r"(mon|tue|tues|wed|wednes|thu|thur|thurs|fri|sat|satur|sun)(day)?"

_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_YEAR = r"[12]\d{3}"
_ANY_YEAR = rf"(?:{_YEAR}|\d\d)"
_DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = "|".join(
    (
        rf"{_YEAR}[-/. ]\d\d?[-/. ]\d\d?",
        rf"\d\d?[-/.] ?\d\d?[-/.] ?{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY_OF_MONTH}",
        rf"{_NAME}[-/ ]{_DAY_OF_MONTH},?[-/ ]{_ANY_YEAR}",
        rf"{_DAY_OF_MONTH}[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}",
        rf"{_YEAR}-?w\d\d-?[1-7]",
    )
)
_COMPACT_DATE = r"(?:1[89]|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_PERIOD = (
    rf"{_YEAR}[-/ m](?:0?[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}|{_NAME}[-/ ]?{_YEAR}|{_YEAR}[-/ ]{_NAME}|"
    rf"{_YEAR}[- ]?q[1-4]|q[1-4][-/ ]?{_YEAR}|{_YEAR}[- ]?w\d\d?"
)
_SECONDS = r"(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d{0,9})?"
_ZONE = (
    r" ?(?P<half>[ap]m)? ?(?P<zone>[a-z]{1,5}|[a-z]{2,12}(?:/[a-z_]{1,30}){1,2})? ?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: ?[\[(].*| [a-z]{1,5})?"
)
_TIMESTAMP_PATTERNS = (
    rf"^(?P<date>(?:(?:{'|'.join(_WEEKDAYS)})[a-z]{{0,6}},? )?(?:{_DATE}))"
    rf"(?:(?:,? {{1,9}}|[t_-])(?P<hour>\d\d?)(?:[:. h-]?(?P<minute>\d\d)(?:[:. -]?{_SECONDS})?)?{_ZONE})?$",
    rf"^(?P<date>{_COMPACT_DATE})(?:[t_ ]?(?P<hour>[01]\d|2[0-4])(?::?(?P<minute>[0-5]\d)(?::?{_SECONDS})?)?{_ZONE})?$",
    rf"^(?P<date>{_PERIOD})$",
    rf"^(?P<hour>\d{{1,6}}):(?P<minute>[0-5]\d)(?::{_SECONDS})?{_ZONE}$",
)
_NUMBER = r"[-+]?(?:\d{1,30}(?:[.,]\d{0,30})?|[.,]\d{1,30})(?:e[-+]?\d{1,2})?"
_CYCLE_LENGTHS = {"quarter": 4, "month": 12, "week": 52, "dayofyear": 365, "weekday": 7, "hour": 24}
_CLOCK_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND}


def are_timestamps(labels: Sequence[str]) -> bool:
    """Return True if `labels` are dates, clock times, or names of months. It samples them, and never raises."""
    sample = _get_sample(labels)
    return _find_pattern(sample) is not None or _are_all(sample, _MONTH) or _are_all(sample, r"\d+ days?,? [\d:.]+")


def parse_distinct_times(axis: Axis) -> Array | None:
    """Return what `parse_times` does, or raise an error if two labels are the same time."""
    times = parse_times(axis)
    if times is None:
        return None
    order = times.argsort(kind="stable")
    for index in np.flatnonzero(np.diff(times[order]) == 0)[:1]:
        first, second = axis.labels[order[index]], axis.labels[order[index + 1]]
        problem = f"the time {first!r} occurs twice" if first == second else f"{first!r} and {second!r} are one time"
        raise InputError(f"{problem}. Keep one row for each time.")
    return times


def parse_times(axis: Axis) -> Array | None:
    """Return the time of each label, in the order of the labels, or None if they are only names.

    Timestamps and durations give integer nanoseconds; dates outside the years 1678 to 2261 give integer seconds.
    Numbers count as times only on a time axis with a column name, and give their offsets from the smallest.

    Raises
    ------
    InputError
        If a label is not a valid time, or the labels can be read in two ways.
    """
    labels = axis.labels
    sample = _get_sample(labels)
    has_time_column = axis.name == "time" and axis.heading is not None
    units = list_units(axis.heading or "") if has_time_column else []
    if len(units) > 1 and (times := _parse_calendar_parts(labels, units)) is not None:
        return times
    if (times := _parse_durations(labels)) is not None:
        return times
    if pattern := _find_pattern(sample):
        return _parse_timestamps(labels, pattern)
    if not sample or max(map(len, labels)) > _MAX_LABEL_LENGTH:
        return None
    cells = [label.strip().lower() for label in labels]
    for pattern, names in ((_MONTH, _MONTHS), (_WEEKDAY, _WEEKDAYS)):
        if _are_all(sample, pattern) and _are_all(cells, pattern):
            return unwrap_cycle(labels, np.array([names.index(cell[:3]) for cell in cells]), len(names))
    return _parse_numbers(labels, cells, axis.heading or "", units) if has_time_column else None


def _get_sample(labels: Sequence[str]) -> list[str]:
    step = len(labels) // _SAMPLE_SIZE + 1
    return [label.strip().lower()[: _MAX_LABEL_LENGTH + 1] for label in labels[::step]]


def _are_all(cells: Sequence[str], pattern: str) -> bool:
    return bool(cells) and all(map(re.compile(pattern, re.ASCII).fullmatch, cells))


def _find_pattern(sample: list[str]) -> str | None:
    """Return the pattern that most of `sample` matches. Bare digits are dates only if all of them match."""
    if max(sum(map(str.isdigit, label)) for label in sample[:2] or [""]) < 2:
        return None
    required_count = len(sample) if all(map(str.isdecimal, sample)) else len(sample) // 2 + 1
    for pattern in _TIMESTAMP_PATTERNS:
        if sum(bool(re.match(pattern, label, re.ASCII)) for label in sample) >= required_count:
            return pattern
    return None


def _parse_durations(labels: Sequence[str]) -> Array | None:
    """Return the nanoseconds of labels such as "1 day, 2:00:00", if all are durations and not all are clock times."""
    ends = [label.strip().lower() for label in (*labels[:1], *labels[-1:])]
    if None in map(calendar.parse_duration, ends) or not any(label[-1:].isalpha() or "d" in label for label in labels):
        return None
    durations = [calendar.parse_duration(label.strip().lower()) for label in labels]
    return None if None in durations else _to_offsets([Decimal(duration or 0) for duration in durations])


def _parse_timestamps(labels: Sequence[str], pattern: str) -> Array:
    cells = pc.utf8_trim_whitespace(text(labels))
    times = calendar.parse_iso_timestamps(cells)
    if times is not None and np.ptp(times // DAY) < _MAX_NANOSECOND_DAYS:
        return shift_repeated_hour(times)
    fields = Fields(labels, pc.utf8_lower(cells), pattern)
    clock = np.zeros(len(labels), np.int64)
    if "hour" in fields:
        clock = calendar.compute_clock(fields)
        if "date" in fields:
            fields.require(clock <= DAY, "is not a time of day")
        clock = clock - calendar.compute_zone_offsets(fields)
    if "date" not in fields:
        return unwrap_cycle(labels, clock, DAY)
    times = _resolve_dates(fields, clock)
    zone_names = fields.get_distinct("zone")[0] if "hour" in fields else []
    if len(zone_names) == 1 and "/" in zone_names[0] and fields.is_equal("sign", "").all():
        return calendar.localize_times(times, labels[0].split()[-1])
    return times


def _resolve_dates(fields: Fields, clock: Array) -> Array:
    """Return the times in the one date format that all labels allow. In 03/04/2024, the day may come first."""
    dates, date_indices = fields.get_distinct("date")
    tokens = list(map(calendar.normalize_date, dates))
    probes = tokens[:: len(tokens) // _SAMPLE_SIZE + 1]
    formats = [f for f in calendar.DATE_FORMATS if any(np.isfinite(calendar.parse_date(t, f)) for t in probes)]
    days = {f: np.array([calendar.parse_date(t, f) for t in tokens])[date_indices] for f in formats}
    is_valid = max(map(np.isfinite, days.values()), key=np.sum, default=np.zeros(len(clock), bool))
    fields.require(is_valid, "is not a date in the format of the other times")
    candidates = []
    for date_format in (f for f in formats if np.isfinite(days[f]).all()):
        times = _add_clock(fields.labels, days[date_format].astype(np.int64), clock)
        steps = np.diff(np.unique(times))
        has_equal_steps = len(steps) > 0 and steps.max() == steps.min() < DAY
        is_day_first = date_format.startswith("%d")
        is_dotted = is_day_first and all("." in each for each in dates)  # no locale has the month first with dots
        description = "the day first" if is_day_first else "the month first"
        candidates.append(Candidate(times, Evidence.DEFAULT, description, (is_dotted, has_equal_steps)))
    return resolve_role(
        f"the time {fields.labels[0]!r}",
        "the format of the dates",
        candidates,
        "Write the dates with the year first, as in 2024-03-31.",
        are_equivalent=lambda first, second: not np.ptp(first - second),
    )


def _add_clock(labels: Sequence[str], days: Array, clock: Array) -> Array:
    """Return nanoseconds since 1970, or seconds if that would overflow."""
    if max(abs(days).max(), np.ptp(days)) < _MAX_NANOSECOND_DAYS:
        return shift_repeated_hour(days * DAY + clock)
    if (clock % SECOND).any():
        raise InputError(f"the time {labels[0]!r} and the others span too long a period for fractions of a second.")
    return days * (DAY // SECOND) + clock // SECOND


def _parse_calendar_parts(labels: Sequence[str], units: list[str]) -> Array | None:
    """Return the times of labels that have a token for each of `units`, such as "2024 13" for year and week."""
    rows = [label.lower().split() for label in labels]
    if len(set(units)) < len(units) or any(len(row) != len(units) for row in rows):
        return None
    columns = dict(zip(units, zip(*rows)))
    clock = np.zeros(len(labels), np.int64)
    if "time" in columns:
        if not are_timestamps(columns["time"]) or "date" in columns:
            return None
        cells = columns.pop("time")
        clock = calendar.compute_clock(Fields(labels, text(cells), _TIMESTAMP_PATTERNS[-1]))
    for unit in _CLOCK_UNITS.keys() & columns.keys():
        cells = columns.pop(unit)
        if not _are_all(cells, r"\d{1,4}(\.\d{1,9})?"):
            return None
        clock = clock + np.array([int(Decimal(cell) * _CLOCK_UNITS[unit]) for cell in cells])
    if not columns:
        return unwrap_cycle(labels, clock, DAY if "hour" in units else HOUR)
    if list(columns) == ["date"]:
        dates = parse_times(Axis("time", columns["date"], "date")) if are_timestamps(columns["date"]) else None
        return None if dates is None or (dates % DAY).any() else shift_repeated_hour(dates + clock)
    numbers = {unit: values for unit, cells in columns.items() if (values := _parse_part(cells, unit)) is not None}
    days = calendar.count_days(labels, numbers) if len(numbers) == len(columns) else None
    if days is None:
        return None
    times = _add_clock(labels, days, clock)
    if "year" in columns or list(columns) == ["day"]:
        return times
    return unwrap_cycle(labels, times, DAY * calendar.count_cycle_days(numbers))


def _parse_part(cells: Sequence[str], unit: str) -> Array | None:
    """Return the numbers in cells such as 3, 3.0, Q3, W03, March or Wed."""
    for part_unit, pattern, names in (("month", _MONTH, _MONTHS), ("weekday day", _WEEKDAY, _WEEKDAYS)):
        if unit in part_unit.split() and _are_all(cells, pattern):
            return np.array([names.index(cell[:3]) + 1 for cell in cells])
    if not _are_all(cells, r"[qwm]?\d{1,6}(\.0)?"):
        return None
    return np.array([int(cell.lstrip("qwm").removesuffix(".0")) for cell in cells])


def _parse_numbers(labels: Sequence[str], cells: list[str], column_name: str, units: list[str]) -> Array | None:
    """Return the times of numeric labels, which may share a prefix, as t1 and t2 do."""
    prefix = re.match(r"[^\W\d]*[ _]?", cells[0])
    if prefix and prefix[0] and all(cell.startswith(prefix[0]) for cell in cells):
        cells = [cell.removeprefix(prefix[0]).lstrip("-") for cell in cells]
    if not _are_all(cells, _NUMBER):
        return None
    if (parts := _split_year_and_period(cells, column_name, units)) is not None:
        days = calendar.count_days(labels, parts)
        assert days is not None
        return _add_clock(labels, days, np.zeros(len(cells), np.int64))
    numbers = [Decimal(cell.replace(",", ".")) for cell in cells]
    offsets = _to_offsets(numbers)
    length = _CYCLE_LENGTHS.get(units[0]) if len(units) == 1 else None
    if length is None or min(numbers) < 0 or max(numbers) > length + (units[0] in ("week", "dayofyear")):
        return offsets
    return unwrap_cycle(labels, offsets, max(length, int(max(numbers))), is_certain=False)


def _split_year_and_period(cells: list[str], column_name: str, units: list[str]) -> dict[str, Array] | None:
    """Return the year and the month, week or quarter of labels such as 202312, or None if they are plain numbers."""
    if re.search(r"step|frame|sample|epoch|scan|volume|index|idx|sec|ms", column_name.lower()):
        return None
    if not _are_all(cells, r"(1[89]|20)\d{3,5}") or len(set(map(len, cells))) > 1:
        return None
    years = np.array([int(cell[:4]) for cell in cells])
    periods = np.array([int(cell[4:]) for cell in cells])
    choices = {5: {"quarter": 4}, 6: {"month": 12, "week": 53}, 7: {"dayofyear": 366}}[len(cells[0])]
    feasible = [unit for unit, count in choices.items() if 1 <= periods.min() <= periods.max() <= count]
    named = [unit for unit in feasible if unit in units or unit in column_name.lower()]
    # Within one year, plain numbers have the same order and nearly the same spacing.
    unit = next(iter(named or (feasible if np.ptp(years) and len(cells[0]) > 5 else ())), None)
    return None if unit is None else {"year": years, unit: periods}


def _to_offsets(numbers: list[Decimal]) -> Array:
    """Return each number minus the smallest, in units of the last decimal if that fits 64 bits, and else as floats."""
    smallest = min(numbers)
    offsets = [number - smallest for number in numbers]
    decimal_count = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    if max(offsets).scaleb(decimal_count) < 2**62 and decimal_count <= 9:
        return np.array([int(offset.scaleb(decimal_count)) for offset in offsets], np.int64)
    return np.array(offsets, float)
