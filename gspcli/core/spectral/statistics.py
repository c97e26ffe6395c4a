"""Statistics of each node across its signals."""

import numpy as np

from gspcli.errors import InputError, counted, first_few
from gspcli.model.arrays import Array, Panels
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note


def standardized(signals: Signals) -> Signals:
    """Standardise each node along time, separately for each feature and each kernel; see `standardize_values`."""
    values, time_axis = _unflatten_values(signals)
    standardized_values = standardize_values(values, time_axis)
    return signals.holding(standardized_values.reshape(len(values), -1), mixes_columns=True)


def extract_series(signals: Signals) -> Array:
    """Return the values as nodes × series × steps, where each series is what `standardized` treats as a unit."""
    values, time_axis = _unflatten_values(signals)
    return np.moveaxis(values, time_axis, -1).reshape(len(values), -1, values.shape[time_axis])


def standardize_values(values: Array, axis: int) -> Array:
    """Scale values to mean 0 and standard deviation 1 along an axis.

    Parameters
    ----------
    values : ndarray
        Nodes are the first axis. NaN marks a missing value, and stays NaN.
    axis : int
        The time axis.

    Returns
    -------
    ndarray
        The standardised values. A constant series becomes 0.
    """
    if values.shape[axis] < 2:
        raise InputError("there is one signal, and a node needs several to have a deviation. Give signals over time.")
    missing_mask = np.isnan(values)
    observed_mask = ~missing_mask if missing_mask.any() else np.True_
    counts = np.maximum(values.shape[axis] - missing_mask.sum(axis, keepdims=True), 1)
    means = values.sum(axis, keepdims=True, where=observed_mask, dtype=np.result_type(values, float)) / counts
    centred = values - means
    deviations = np.sqrt((abs(centred) ** 2).sum(axis, keepdims=True, where=observed_mask) / counts)
    is_constant = deviations <= 4e-16 * np.sqrt(counts) * abs(means)  # only the rounding error of the mean is left
    has_values = ~missing_mask.all(axis, keepdims=True)
    if constant_count := int((is_constant & has_values).reshape(len(values), -1).any(1).sum()):
        note(f"the values of {counted(constant_count, 'node')} never vary, so they are standardised to 0.")
    centred /= np.where(is_constant, np.inf, deviations)
    return centred


def summarized(signals: Signals, statistic: str | None) -> Signals:
    """Reduce the signals to one column for each kernel.

    Parameters
    ----------
    signals : Signals
        A bank that is computed in column blocks is summed block by block, and never stored in full.
    statistic : {"mean", "rms"} or None
        The statistic of each row. None returns `signals` unchanged.
    """
    if statistic is None:
        return signals
    for features in (axis.labels for axis in signals.axes if axis.name == "feature" and len(axis.labels) > 1):
        note(f"the summary pools the features {first_few(features)}, whatever their units.")
    data = signals.data
    first_axis = signals.axes[0]
    names = first_axis.labels if first_axis.name == "kernel" else (statistic,)
    width = data.shape[1] // len(names)
    sums = np.zeros((data.shape[0], len(names)), np.result_type(data.dtype, float) if statistic == "mean" else float)
    for start, block in data.blocks() if isinstance(data, Panels) else [(0, signals.values)]:
        for kernel in range(start // width, (start + block.shape[1] - 1) // width + 1):
            part = block[:, max(kernel * width - start, 0) : (kernel + 1) * width - start]
            sums[:, kernel] += (part if statistic == "mean" else abs(part) ** 2).sum(1, dtype=sums.dtype)
    values = sums / width if statistic == "mean" else np.sqrt(sums / width)
    if np.finfo(data.dtype).bits == 32 and not np.iscomplexobj(values):
        values = values.astype(np.float32)
    return Signals.from_columns(values, names, flat=len(names) == 1).with_node_labels(signals.layout.node_labels)


def _unflatten_values(signals: Signals) -> tuple[Array, int]:
    """Return the values with one dimension for the nodes and one for each axis, and the dimension of time."""
    shape = [len(axis.labels) for axis in signals.axes]
    time_index = next((index for index, axis in enumerate(signals.axes) if axis.name == "time"), len(shape) - 1)
    return signals.values.reshape(-1, *shape), time_index + 1
