"""The axis roles of an array of signals: which axis holds the nodes, and which the times."""

from gspcli.errors import InputError, UsageError, option
from gspcli.formats.roles.resolver import Candidate, Evidence, resolve_role
from gspcli.model.read_options import SignalLayout


def resolve_node_axis(file_name: str, shape: tuple[int, ...], node_count: int, layout: SignalLayout) -> int:
    """Return the axis of the nodes. If `node_count` is 0, the nodes are not known, and it is 1 by default."""
    requested = layout.node_axis
    if len(shape) == 1 and layout.nodes_in == "columns":  # a vector is a row as much as a column
        requested = 0
    if not node_count:
        axis = 1 if requested is None else requested
        if len(shape) not in (2, 3) or axis >= len(shape) or not all(shape):
            raise InputError(f"{file_name} has the shape {shape}. It needs an axis of times and an axis of nodes.")
        return axis
    axes = [axis for axis, length in enumerate(shape) if length == node_count and requested in (None, axis)]
    axes = [axis for axis in axes if axis != layout.time_axis] or axes
    if not axes or len(shape) > 3 or not all(shape):
        subject = "one of them" if requested is None else f"the axis that {option('nodes_in')} names"
        raise InputError(
            f"{file_name} has the shape {shape}. It may have up to 3 axes, and {subject} must be the "
            f"{node_count:,} nodes."
        )
    # The rows of a square matrix are the nodes by convention.
    candidates = [Candidate(axis, Evidence.DEFAULT, f"axis {axis}") for axis in axes[: 1 if len(shape) == 2 else None]]
    hint = f"{option('nodes_in', 'AXIS')} names it, from 0."
    return resolve_role(f"{file_name}, of shape {shape}", "the axis of the nodes", candidates, hint)


def resolve_time_axis(file_name: str, shape: tuple[int, ...], node_axis: int, layout: SignalLayout) -> int | None:
    """Return the axis of the times: by default the longest besides `node_axis`. A vector has none."""
    axes = [axis for axis in range(len(shape)) if axis != node_axis]
    if layout.time_axis is not None:
        if layout.time_axis not in axes:
            raise UsageError(
                f"{option('time_axis', layout.time_axis)} does not fit {file_name}, which has the shape {shape} "
                f"and its nodes along axis {node_axis}."
            )
        return layout.time_axis
    evidence = Evidence.VALUES if len(axes) > 1 else Evidence.DEFAULT
    candidates = [Candidate(axis, evidence, f"axis {axis}", (shape[axis],)) for axis in axes]
    hint = f"{option('time_axis', 'N')} names it, from 0."
    location = f"{file_name}, of shape {shape}"
    return resolve_role(location, "the time axis", candidates, hint, affects_result=layout.needs_time)
