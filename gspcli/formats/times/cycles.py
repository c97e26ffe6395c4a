"""Times that start again: hours that pass midnight, months that pass the new year, and daylight-saving time."""

from collections.abc import Sequence

import numpy as np

from gspcli.errors import InputError
from gspcli.formats.times.calendar import DAY, HOUR
from gspcli.model.arrays import Array

_DAYS_FROM_SUNDAY_TO_EPOCH = 4


def unwrap_cycle(labels: Sequence[str], times: Array, period: int, is_certain: bool = True) -> Array:
    """Return times within a cycle with `period` added each time that the cycle starts again.

    Times that are in order, forward or backward, are unwrapped in that order. Shuffled times are returned unchanged,
    unless their longest gap suggests that they start within the cycle, which is an error. If not `is_certain`, the
    times may also be elapsed ones, such as hours 0, 1, 2, 24, so only a short step counts as a new cycle.
    """
    steps = np.diff(times)
    if (steps > 0).all():
        return times
    distinct = np.unique(times)
    has_repeats = len(distinct) < len(times)
    for direction in (1, -1):
        is_wrap = direction * steps < -period / 2
        unwrapped = times + direction * period * np.r_[0, np.cumsum(is_wrap)]
        unwrapped_steps = direction * np.diff(unwrapped)
        is_regular = is_certain or unwrapped_steps[is_wrap].max(initial=0) <= period / 4
        # Shuffled times also increase once unwrapped, but in long steps and over several cycles.
        is_compact = has_repeats or np.ptp(unwrapped) < period or unwrapped_steps.max() <= period / 2
        if (unwrapped_steps > 0).all() and is_regular and is_compact:
            return unwrapped
    gaps = np.diff(distinct)
    gap_across_cycles = distinct[0] + period - distinct[-1]
    if len(gaps) and gap_across_cycles > 0 and gaps.max() > max(2 * gap_across_cycles, period / 4):
        start = labels[int(np.argmax(times == distinct[gaps.argmax() + 1]))]
        raise InputError(
            f"the times are not in order, and may start at {start!r} or at {labels[int(times.argmin())]!r}. "
            "Sort the rows by time, or write full dates."
        )
    return times


def shift_repeated_hour(times: Array) -> Array:
    """Return local times with an hour added wherever daylight-saving time ends, if they then increase throughout.

    The clock is set back by an hour in the night before a Sunday, so that this hour occurs twice.
    """
    steps = np.diff(times)
    since_saturday_night = (times[1:] % (7 * DAY) + _DAYS_FROM_SUNDAY_TO_EPOCH * DAY + HOUR) % (7 * DAY)
    is_set_back = (steps <= 0) & (steps > -HOUR) & (since_saturday_night <= 4 * HOUR)
    if not is_set_back.any():
        return times
    shifted = times + HOUR * np.r_[0, np.cumsum(is_set_back)]
    is_once_a_year = (np.diff(times[1:][is_set_back]) > 180 * DAY).all()
    return shifted if is_once_a_year and (np.diff(shifted) > 0).all() and np.median(steps) <= HOUR else times
