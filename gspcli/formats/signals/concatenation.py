"""Combines several sets of signals on the same rows into one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from gspcli.errors import InputError
from gspcli.formats.signals.sources import concatenate_provenance
from gspcli.model.signals import Axis, Signals, default_names


def side_by_side(parts: Sequence[Signals]) -> Signals:
    """Return the columns of all `parts`, along a single axis."""
    if len(parts) == 1:
        return parts[0]
    names = tuple(name for part in parts for name in part.names)
    if any(issparse(part.data) for part in parts):
        data = hstack([csr_array(part.data) for part in parts], format="csr")
    else:
        data = np.hstack([part.values for part in parts])
    signals = Signals.from_columns(data, names).with_node_labels(parts[0].layout.node_labels)
    return replace(signals, provenance=concatenate_provenance(parts))


def concatenate_signals(parts: Sequence[Signals], stems: Sequence[str]) -> Signals:
    """Return the signals of several files, whose names without extensions are `stems`, as one set.

    Tables over the same times become features, and other signals over time follow each other. In any other case
    the columns stand side by side, and a name that several files have gets the prefix "STEM:".
    """
    if len(parts) == 1:
        return parts[0]
    _validate_node_labels(parts, stems)
    if len(set(stems)) < len(stems):
        stems = [f"{stem}{number}" for number, stem in enumerate(stems, 1)]
    first = parts[0]
    if all(part.axes[0].name == "time" for part in parts):
        has_time_labels = first.axes[0].heading is not None
        if has_time_labels and all(len(part.axes) == 1 and part.names == first.names for part in parts):
            return _stack_features(parts, stems)
        if all(part.axes[1:] == first.axes[1:] for part in parts):
            return _concatenate_times(parts)
    counts = Counter(name for part in parts for name in set(part.names))
    names = [f"{stem}:{name}" if counts[name] > 1 else name for part, stem in zip(parts, stems) for name in part.names]
    return replace(side_by_side(parts), axes=(Axis("signal", tuple(names)),))


def _validate_node_labels(parts: Sequence[Signals], stems: Sequence[str]) -> None:
    """Raise an error if two files give the rows of an unlabelled matrix different ids."""
    labelled = [(stem, labels) for stem, part in zip(stems, parts) if (labels := part.layout.node_labels) is not None]
    for stem, labels in labelled[1:]:
        if not labels.equals(labelled[0][1]):
            raise InputError(
                f"{labelled[0][0]} and {stem} list different ids, or the same ids in different orders, and the matrix "
                "has none. Name its rows with a node list."
            )


def _stack_features(parts: Sequence[Signals], stems: Sequence[str]) -> Signals:
    first = parts[0]
    names = tuple(stems)
    layout = replace(first.layout, long=None)
    if first.layout.long and all(part.layout.long for part in parts):
        value_names = tuple(part.layout.long.values[0] for part in parts if part.layout.long)
        names = value_names if len(set(value_names)) == len(parts) else names
        keys = [name for name in first.layout.long.order if name not in first.layout.long.values]
        layout = replace(layout, long=replace(first.layout.long, values=names, order=(*keys, *names)))
    values = np.stack([part.values for part in parts], axis=-1)
    return Signals(values.reshape(len(values), -1), (first.axes[0], Axis("feature", names, "feature")), layout)


def _concatenate_times(parts: Sequence[Signals]) -> Signals:
    first = parts[0]
    labels = tuple(label for part in parts for label in part.axes[0].labels)
    own_labels = first.axes[0].labels
    if own_labels == default_names(len(own_labels)):
        labels = default_names(len(labels))
    elif own_labels == tuple(map(str, range(len(own_labels)))) and len(set(labels)) < len(labels):
        labels = tuple(map(str, range(len(labels))))
    axes = (replace(first.axes[0], labels=labels), *first.axes[1:])
    return Signals(side_by_side(parts).data, axes, first.layout)
