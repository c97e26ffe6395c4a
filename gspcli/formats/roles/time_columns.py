"""The time role: which columns of a table give the time of a row."""

import re
from collections.abc import Sequence
from functools import partial

from gspcli.errors import InputError
from gspcli.formats.roles import names
from gspcli.formats.roles.column_values import describe_column, get_sample
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.formats.roles.signal_columns import report_unused_columns
from gspcli.formats.signals.label_axes import distinct_labels
from gspcli.formats.tables.numbers import is_gap
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.times.labels import are_timestamps
from gspcli.formats.times.units import UNITS, get_unit

_MAX_FOOTER_ROWS = 5
_OTHER_TIME_NAMES = (
    r"period|scan|wave|elapsed|time(point|index|idx|id|slot|bin|sec|seconds|min|h|utc)|yearmonth|yearweek|yyyymm"
)
_QUALIFIER = r"(?i:[ap]\.?m\.?)|[-+]\d\d:?\d\d|UTC|Z|[A-Z]{2,3}T"  # a part of a timestamp: PM, or a time zone
_AMBIGUOUS_NAMES = ("t", "volume", "days", "hours", "minutes", "seconds")  # they may also name a measurement
_CLOCK_UNITS = ("hour", "minute", "second")


def is_time_part(name: str) -> bool:
    """Return True if `name` means a time, or a calendar unit such as a month."""
    return names.is_time(name) or get_unit(name) is not None


def list_time_candidates(table: RawTable, columns: Sequence[int]) -> list[Candidate]:
    """Return the candidates, among `columns`, for the time. The value of each is a list of columns, coarsest first."""
    normalized = {index: names.normalize_name(table.heading(index)) for index in columns}
    named = [k for k in columns if names.is_time(normalized[k]) or re.fullmatch(_OTHER_TIME_NAMES, normalized[k])]
    named += [index for index in columns if normalized[index] in _AMBIGUOUS_NAMES[1:]]
    units = {index: get_unit(table.heading(index)) for index in columns}
    parts = [index for unit in UNITS for index in columns if units[index] == unit]
    samples = {
        index: [cell for cell in get_sample(table, index) if not is_gap(cell)]
        for index in columns
        if index in named or not table.is_numeric(index)
    }
    timestamps = [index for index, sample in samples.items() if are_timestamps(sample)]
    timestamps = [index for index in timestamps if not (units[index] in ("month", "weekday") and len(parts) > 1)]
    clocks = [index for index in timestamps if re.match(r"\d+:", samples[index][0])]
    dates = [index for index in timestamps if index not in clocks]

    def make_candidate(indices: list[int], *strength: float) -> Candidate:
        evidence = Evidence.NAME if {*named, *parts}.intersection(indices) else Evidence.VALUES
        return Candidate(indices, evidence, " with ".join(describe_column(table, k) for k in indices), strength)

    if dates:
        hours = [index for index in parts if units[index] in _CLOCK_UNITS]
        time_of_day = clocks[:1] or hours or [k for k in named if normalized[k] == "time" and k not in dates]
        groups = [[k] if any(":" in cell for cell in samples[k]) else [k, *time_of_day] for k in dates]
        return [make_candidate(group, len(distinct_labels(table, group)[0])) for group in groups]
    if clocks:
        days = [index for index in parts if units[index] not in _CLOCK_UNITS]
        return [make_candidate([*days, index]) for index in clocks]
    counters = [index for index in named if index not in parts and normalized[index] not in _AMBIGUOUS_NAMES]
    if counters:
        return [make_candidate([index], "time" in normalized[index]) for index in counters]
    if parts:
        return [make_candidate(_drop_derived_parts(parts, units))]
    return [make_candidate([index], normalized[index] == "t") for index in named]


def resolve_time_columns(table: RawTable, candidates: list[Candidate]) -> list[int]:
    """Return the time columns among `candidates`, or an empty list if there is no candidate."""
    hint = "To choose another, name that column `time`, and rename or remove the rest."
    are_equivalent = partial(_are_same_steps, table)
    return resolve_role(table.name, "the time", candidates, hint, are_equivalent=are_equivalent) or []


def select_time_labels(table: RawTable, label_columns: list[int]) -> list[int]:
    """Return those `label_columns` of a time × nodes table that give the time; all, if the time alone repeats."""
    if len(label_columns) < 2 or any(re.fullmatch(_QUALIFIER, table.head[0][index]) for index in label_columns):
        return label_columns
    time_columns = resolve_time_columns(table, list_time_candidates(table, label_columns))
    if not time_columns or len(distinct_labels(table, time_columns)[0]) < len(table):
        return label_columns
    others = [index for index in label_columns if index not in time_columns]
    report_unused_columns(table, others, "neither the time nor a node")
    return time_columns


def reject_summary_rows(table: RawTable, label_columns: list[int]) -> None:
    """Raise an error for a row such as Total below the time steps. Among named signals, a mean may be one of them."""
    start = max(len(table) - _MAX_FOOTER_ROWS, 1)
    for index in label_columns[:1]:
        for row, cell in enumerate(table.column(index)[start:].to_pylist(), start):
            label = str(cell).strip()
            if names.is_summary(label) and ("total" in label.lower() or list_time_candidates(table, label_columns)):
                raise InputError(f"{table.locate(row)}: the row {label!r} is not a time step. Remove it.")


def _drop_derived_parts(parts: list[int], units: dict[int, str | None]) -> list[int]:
    """Return the calendar columns without those that finer ones determine, such as a quarter beside a month."""
    present = {units[index] for index in parts}
    derived = set()
    if "dayofyear" in present:
        derived = {"quarter", "month", "week", "day", "weekday"}
    elif {"month", "day"} <= present:
        derived = {"quarter", "week", "weekday"}
    elif "month" in present or "week" in present:
        derived = {"quarter"}
    return [index for index in parts if units[index] not in derived]


def _are_same_steps(table: RawTable, first: list[int], second: list[int]) -> bool:
    """Return True if two sets of columns group the rows in the same way, as start and end times do."""
    counts = {len(distinct_labels(table, columns)[0]) for columns in (first, second, first + second)}
    return len(counts) == 1
