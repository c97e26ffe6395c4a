"""Scores of a classifier. Each takes logits of shape (examples, classes) and each example's class index.

The index −1 stands for a class that the model has no output for.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gspcli.model.arrays import Array


def compute_accuracy(logits: Array, targets: Array) -> float:
    """Return the fraction of examples whose largest logit is that of their class."""
    return float(np.mean(logits.argmax(axis=1) == targets))


def compute_balanced_accuracy(logits: Array, targets: Array) -> float:
    """Return the mean recall of the classes that occur in `targets`."""
    counts = np.bincount(targets + 1)
    hits = np.bincount(targets + 1, logits.argmax(axis=1) == targets)
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def compute_auc(logits: Array, targets: Array) -> float:
    """Return the area under the ROC curve of each class against the rest, averaged over the classes in `targets`.

    A tie counts as half. The result is NaN if `targets` has only one class.
    """
    logits = logits.astype(float)
    log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    areas = []
    for index in range(logits.shape[1]):
        is_positive = targets == index
        if is_positive.any() and not is_positive.all():
            positives = log_probabilities[is_positive, index]
            negatives = np.sort(log_probabilities[~is_positive, index])
            doubled_ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
            areas.append(doubled_ranks.mean() / (2 * len(negatives)))
    return float(np.mean(areas)) if areas else np.nan


class Metric(NamedTuple):
    """A score for which higher is better, with its name in the history and in plots."""

    display_name: str
    compute: Callable[[Array, Array], float]


METRICS = {
    "accuracy": Metric("accuracy", compute_accuracy),
    "balanced": Metric("balanced accuracy", compute_balanced_accuracy),
    "auc": Metric("AUC", compute_auc),
}
