"""The meaning of a network's outputs: classes or values. Each objective has a loss, a score and predictions."""

from dataclasses import dataclass

import numpy as np

from gspcli.core.networks.metrics import METRICS
from gspcli.model.arrays import Array, Column

_MIN_LOGIT = -40.0  # a lower one would leave subnormal numbers in the gradient, which are very slow


@dataclass(frozen=True)
class Classification:
    """Softmax and cross-entropy. A target is the index of a class, or −1 for a class that the model lacks.

    Attributes
    ----------
    classes
        The label of each output.
    metric
        The key in `METRICS` of the score.
    class_weights
        The factor on the loss of each class's examples, or None for 1.
    """

    classes: Column
    metric: str = "accuracy"
    class_weights: Array | None = None

    @property
    def output_names(self) -> tuple[str, ...]:
        """A name for each output."""
        return tuple(map(str, self.classes.tolist()))

    @property
    def score_name(self) -> str:
        """The name of what `score` returns."""
        return METRICS[self.metric].display_name

    def compute_loss(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        """Return the mean weighted loss, and its gradient with respect to `outputs`."""
        logits = _shift_logits(outputs)
        target_entries = targets, np.arange(len(targets))
        gradient = np.exp(np.maximum(logits, _MIN_LOGIT))
        totals = gradient.sum(axis=0)
        losses = np.log(totals) - logits[target_entries]
        gradient /= totals
        gradient[target_entries] -= 1
        if self.class_weights is not None:
            weights = self.class_weights[targets]
            losses *= weights
            gradient *= weights
        return float(np.mean(losses, dtype=float)), np.divide(gradient.T, len(targets), order="C")

    def score(self, outputs: Array, targets: Array) -> float:
        """Return the value of `metric`."""
        return METRICS[self.metric].compute(outputs, targets)

    def decode_outputs(self, outputs: Array) -> Array:
        """Return the probability of each class."""
        odds = np.exp(_shift_logits(outputs), dtype=float)
        return np.divide(odds.T, odds.sum(axis=0)[:, None], order="C")


@dataclass(frozen=True)
class Regression:
    """Squared error. The network's output is the value standardised with `mean` and `deviation`."""

    mean: float
    deviation: float
    output_names = ("value",)
    score_name = "R²"

    def compute_loss(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        """Return the mean loss, and its gradient with respect to `outputs`."""
        errors = outputs - (targets[:, None] - self.mean) / self.deviation
        return float(np.mean(errors**2)), (2 / len(targets) * errors).astype(outputs.dtype)

    def score(self, outputs: Array, targets: Array) -> float:
        """Return R², which is NaN if the targets are all equal."""
        if targets.min() == targets.max():
            return np.nan
        return float(1 - np.mean((self.decode_outputs(outputs)[:, 0] - targets) ** 2) / targets.var())

    def decode_outputs(self, outputs: Array) -> Array:
        """Return the values, as a column in the labels' units."""
        return outputs.astype(float) * self.deviation + self.mean


Objective = Classification | Regression


def _shift_logits(outputs: Array) -> Array:
    """Subtract each example's largest output. The result has a row per class, which NumPy reduces much faster."""
    logits = np.array(outputs.T, order="C")
    logits -= logits.max(axis=0)
    return logits
