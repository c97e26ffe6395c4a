"""Converts labels to the targets of training, with the loss and the score that suit them."""

from dataclasses import dataclass

import numpy as np

from gspcli.core.networks.labels import encode_labels, is_classification
from gspcli.core.networks.objectives import Classification, Objective, Regression
from gspcli.core.networks.splits import TEST, TRAIN, UNUSED, VALIDATION, Fractions, draw_split
from gspcli.errors import InputError, UsageError, counted, first_few, option
from gspcli.model.arrays import Array, Column, text
from gspcli.runtime.progress import note

CLASS_WEIGHTS = ("balanced", "none")
_IMBALANCE_RATIO = 10


@dataclass(frozen=True)
class Targets:
    """The expected output of each example, and its part of the split. An example without a label is `UNUSED`."""

    objective: Objective
    values: Array
    parts: Array

    def get_members(self, part: int) -> Array:
        """Return the indices of the examples in `part`."""
        return np.flatnonzero(self.parts == part)


def make_targets(
    labels: Column,
    name: str,
    split: Array | Fractions,
    task: str | None = None,
    seed: int = 0,
    class_weight: str | None = None,
    metric: str | None = None,
) -> Targets:
    """Build the targets for a column of labels.

    Parameters
    ----------
    labels
        A label for each example. NaN, null and the empty string are missing.
    name
        The labels' name, for messages.
    split
        Each example's part, or the fractions in which to draw the parts.
    task
        "classify" or "regress". By default, text and integers are classes.
    seed
        The seed of a drawn split.
    class_weight
        One of `CLASS_WEIGHTS`. By default, two classes are balanced if one has under a tenth as many training examples
        as the other.
    metric
        A key of `metrics.METRICS`. By default "balanced" if the classes are weighted, and "accuracy" otherwise.
    """
    distinct, codes = encode_labels(labels)
    if not len(distinct):
        raise InputError(f"there is nothing to train on: {name!r} is empty throughout.")
    classify = is_classification(distinct, name, task)
    if isinstance(split, tuple):
        split = draw_split(codes if classify else np.minimum(codes, 0), split, seed)
    parts = np.where(codes < 0, UNUSED, split)
    training_codes = np.unique(codes[parts == TRAIN])
    if not len(training_codes):
        raise InputError(f"there is nothing to train on: no member of the training set has a {name!r}.")
    if len(training_codes) == 1:
        noun = "class" if classify else "value"
        raise InputError(
            f"the training set has only one {noun} of {name!r}, {first_few(list(distinct[training_codes]))}. "
            "Learning needs at least two."
        )
    if not classify:
        if class_weight == "balanced" or metric:
            argument = option("metric", metric) if metric else option("class_weight", class_weight)
            raise UsageError(
                f"{argument} applies to classes, but {name!r} is regressed. Omit it, or give "
                f"{option('task', 'classify')}."
            )
        values = distinct.astype(float)[codes]
        training_values = values[parts == TRAIN]
        return Targets(Regression(training_values.mean(), training_values.std()), values, parts)
    if len(untrained := np.setdiff1d(codes[parts <= TEST], training_codes)):
        untrained_labels = first_few(list(distinct[untrained]))
        note(f"the training set has no example of {counted(len(untrained), 'label')} in {name!r}: {untrained_labels}.")
    output_codes = np.unique(codes[parts <= VALIDATION])  # a class that only the test set has must not shape the model
    output_indices = np.full(len(distinct) + 1, -1)
    output_indices[output_codes] = np.arange(len(output_codes))
    values = output_indices[codes]
    classes = text(list(distinct[output_codes])) if distinct.dtype == object else distinct[output_codes]
    weights = _compute_class_weights(np.bincount(values[parts == TRAIN], minlength=len(classes)), class_weight)
    metric = metric or ("accuracy" if weights is None else "balanced")
    return Targets(Classification(classes, metric, weights), values, parts)


def _compute_class_weights(counts: Array, class_weight: str | None) -> Array | None:
    """Return weights inversely proportional to the training `counts`, with mean 1 over the examples, or None."""
    sizes = counts[counts > 0]
    if class_weight is None and len(sizes) == 2 and _IMBALANCE_RATIO * sizes.min() < sizes.max():
        note(
            f"the two classes have {sizes.min():,} and {sizes.max():,} training examples, so they are weighted to "
            f"count equally. {option('class_weight', 'none')} disables that."
        )
    elif class_weight != "balanced":
        return None
    return np.where(counts > 0, sizes.mean() / np.maximum(counts, 1), 1.0)
