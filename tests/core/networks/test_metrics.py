"""Scores, class weights and the default scaling rule."""

import numpy as np
import pytest
from oracles import assert_close, noise
from scipy.sparse import csr_array
from scipy.special import softmax

from gspcli.core.networks.metrics import compute_auc, compute_balanced_accuracy
from gspcli.core.networks.objectives import Classification
from gspcli.core.networks.scaling import Scaling
from gspcli.core.networks.splits import TRAIN
from gspcli.core.networks.targets import make_targets


def test_auc_is_the_mean_fraction_of_ordered_pairs():
    logits = np.tile(noise(20, 4), (3, 1))  # repeated rows give ties
    targets = np.random.default_rng(0).integers(-1, 3, 60)
    probabilities = softmax(logits, axis=1)
    signs = [np.sign(probabilities[targets == k, k, None] - probabilities[targets != k, k]) for k in range(3)]
    assert compute_auc(logits, targets) == pytest.approx(np.mean([(sign.mean() + 1) / 2 for sign in signs]))
    assert np.isnan(compute_auc(logits, np.zeros(60, int)))


def test_balanced_accuracy_is_the_mean_recall_of_the_classes_present():
    logits = np.eye(4)[[0, 0, 0, 2, 2, 0]]
    assert compute_balanced_accuracy(logits, np.array([0, 0, 0, 0, 2, -1])) == pytest.approx((0.75 + 1 + 0) / 3)


@pytest.mark.parametrize(
    ("sizes", "class_weight", "is_weighted"),
    [
        ((101, 10), None, True),
        ((100, 10), None, False),
        ((101, 10), "none", False),
        ((200, 200, 2), None, False),
        ((200, 200, 2), "balanced", True),
    ],
)
def test_weighted_classes_count_equally(sizes, class_weight, is_weighted):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    objective = make_targets(labels, "y", np.full(len(labels), TRAIN), class_weight=class_weight).objective
    logits = noise(len(labels), len(sizes))
    losses = -np.log(softmax(logits, axis=1)[np.arange(len(labels)), labels])
    expected = np.mean(np.bincount(labels, losses) / sizes) if is_weighted else losses.mean()
    assert objective.compute_loss(logits, labels)[0] == pytest.approx(expected)
    assert objective.metric == ("balanced" if is_weighted else "accuracy")


def test_gradient_of_the_weighted_loss_matches_finite_differences():
    objective = Classification(np.arange(3), class_weights=np.array([0.2, 1, 7]))
    logits, step = noise(2, 9, 3)
    targets = np.arange(9) % 3
    above, below = (objective.compute_loss(logits + size * step, targets)[0] for size in (1e-6, -1e-6))
    assert (above - below) / 2e-6 == pytest.approx((objective.compute_loss(logits, targets)[1] * step).sum())


def test_only_term_counts_lose_their_row_magnitudes():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.1, (300, 80)).astype(float)
    assert Scaling.fit(csr_array(counts), None).rule == "rows"
    amounts = rng.integers(1, 500, counts.shape) * (counts > 0)
    one_hot = np.eye(80)[rng.integers(0, 80, 300)]
    for features in (amounts, counts / 3, counts[:, :5], np.c_[counts, amounts[:, 0]], one_hot):
        features = csr_array(features, dtype=float)
        scaling = Scaling.fit(features, None)
        assert scaling.rule == "columns"
        assert_close(scaling.apply(features).toarray() * scaling.spread, features.toarray(), 1e-6)


def test_column_scaling_is_independent_of_units_and_storage():
    features = np.c_[np.random.default_rng(0).poisson(0.1, (300, 40)), 2000 + noise(300)]
    expected = Scaling.fit(features, "columns").apply(features)
    assert_close([expected[:, -1].mean(), expected[:, -1].std()], [0, 1], 1e-5)
    rescaled = csr_array(features * np.logspace(-6, 6, 41))
    assert_close(Scaling.fit(rescaled, None).apply(rescaled).toarray(), expected, 1e-5)
