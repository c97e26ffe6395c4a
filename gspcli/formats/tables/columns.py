"""Columns by name or position, in any format."""

from collections.abc import Sequence

from gspcli.errors import InputError, first_few, option, suggest
from gspcli.model.read_options import SignalLayout
from gspcli.model.signals import Signals


def find_name(requested: str, names: Sequence[str], count: int, positions: Sequence[int] = ()) -> int | None:
    """Return the index of a name, in its own letter case or any other, or of a position from 1 to `count`.

    `positions` gives the position of each column in its file, if they are not in that order.
    """
    if requested in names:
        return names.index(requested)
    lower_names = [name.lower() for name in names]
    if requested.strip().lower() in lower_names:
        return lower_names.index(requested.strip().lower())
    positions = positions or range(1, count + 1)
    is_position = requested.isdecimal() and len(requested) < 10 and int(requested) in positions
    return positions.index(int(requested)) if is_position else None


def find_requested_columns(
    file_name: str, names: Sequence[str], layout: SignalLayout, positions: Sequence[int] = ()
) -> list[int]:
    """Return the indices of the columns that `layout` requests. If files share it, each needs only some of them."""
    indices = []
    for requested in layout.columns:
        index = find_name(requested, names, len(names), positions)
        if index is None and not layout.is_shared:
            hint = suggest(requested, filter(None, names)) if any(names) else f"Give a position from 1 to {len(names)}."
            raise InputError(f"{file_name} has no column {requested!r} for {option('column')}. {hint}")
        if index is not None:
            if names.count(requested) > 1:
                raise InputError(f"{file_name} has several columns named {requested!r}. Give a position, from 1.")
            indices.append(index)
            layout.applied.add(f"column {requested}")
    if not indices:
        raise InputError(f"{file_name} has none of the columns {first_few(layout.columns)} for {option('column')}.")
    return indices


def select_signals(file_name: str, signals: Signals, layout: SignalLayout) -> Signals:
    """Return the signals that `layout` requests, or all if it requests none."""
    return signals.select(find_requested_columns(file_name, signals.names, layout)) if layout.columns else signals


def narrowed(file_name: str, signals: Signals, columns: tuple[str, ...]) -> Signals:
    """Return the signals with these names or positions from 1, or all if `columns` is empty."""
    return select_signals(file_name, signals, SignalLayout(columns))
