"""Fits a model to a graph, features and targets: scaling, training from several seeds, and selection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gspcli.core.networks import training
from gspcli.core.networks.architecture import Architecture, Schedule
from gspcli.core.networks.bases import LaplacianChoice, layer_bases, pooling_clusters
from gspcli.core.networks.products import Basis, Features
from gspcli.core.networks.scaling import Scaling, choose_storage
from gspcli.core.networks.splits import TRAIN, VALIDATION
from gspcli.core.networks.targets import Targets
from gspcli.core.networks.trained import TrainedModel
from gspcli.errors import option
from gspcli.model.arrays import Array
from gspcli.runtime.progress import note


@dataclass(frozen=True)
class TrainingResult:
    """The selected model, and the record of every run.

    Attributes
    ----------
    model
        The model of the run that scored best on validation.
    best_run
        That run's index.
    epochs
        The selected epoch of each run, counted from 1.
    scores
        Each run's score on the training, validation and test sets, with shape (runs, 3). An empty set gives NaN.
    curves
        For the best run, a row for each epoch and a column for each of `training.CURVES`.
    bases
        The graph operator of each layer.
    """

    model: TrainedModel
    best_run: int
    epochs: Array
    scores: Array
    curves: Array
    bases: list[Basis]


def fit_model(
    adjacency: csr_array,
    features: Features,
    names: Sequence[str],
    targets: Targets,
    architecture: Architecture,
    *,
    schedule: Schedule,
    laplacian: LaplacianChoice,
    scale: str | None = None,
    runs: int = 1,
    seed: int = 0,
    signed_degrees: bool = False,
) -> TrainingResult:
    """Train `architecture` once per seed, and select the run that scores best on validation.

    Parameters
    ----------
    adjacency
        The symmetric weight matrix.
    features
        A row for each node; for a model of whole signals, a row for each signal.
    names
        The name of each column of `features`.
    targets
        The label and the part of each row of `features`.
    architecture
        The model to train.
    schedule
        The settings of the optimizer.
    laplacian
        The Laplacian of the models that use one.
    scale
        One of `scaling.RULES`; by default it is chosen from the features.
    runs
        The number of runs, whose seeds are `seed`, `seed` + 1, and so on.
    seed
        The first run's seed, which also seeds the pooling.
    signed_degrees
        Whether the degrees are Σw instead of Σ|w|.
    """
    features = choose_storage(features)
    clusters = pooling_clusters(architecture, adjacency, seed, signed_degrees)
    shapes = architecture.shapes(len(names), len(targets.objective.output_names), clusters)
    batch_size = min(schedule.batch_size, features.shape[0])
    training.require_memory(architecture, shapes, features, adjacency.shape[0], batch_size, runs)
    if not len(targets.get_members(VALIDATION)):
        note("there is no validation set, so the last epoch is kept.")
    hidden_shapes = shapes["weights"][: len(architecture.hidden)]
    if architecture.residual and not any(map(architecture.is_residual, hidden_shapes)):
        note(f"{option('residual')} changes nothing here: no hidden layer is as wide as its input.")

    visible_features = features[targets.get_members(TRAIN)] if architecture.whole_signals else features
    scaling = Scaling.fit(visible_features, scale, shared_spread=architecture.whole_signals)
    bases = layer_bases(architecture, adjacency, laplacian, clusters, signed_degrees)

    def build_problem() -> training.Problem:  # called twice, so that training holds only its own reordered copy
        return training.Problem(architecture, bases, clusters, scaling.apply(features), targets)

    results = training.train(build_problem().reduced(VALIDATION), shapes, schedule, range(seed, seed + runs))
    scores = training.scores(build_problem(), results, batch_size)
    best_run = max(range(runs), key=lambda index: results[index].merit)
    best = results[best_run]
    model = TrainedModel(architecture, best.arrays, laplacian, clusters, tuple(names), scaling, targets.objective)
    return TrainingResult(model, best_run, np.array([result.epoch for result in results]), scores, best.curves, bases)
