"""Backpropagation and Adam, keeping the epoch that did best on validation."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from gspcli.core.linalg.operator import Operator
from gspcli.core.networks import _loops
from gspcli.core.networks.architecture import Architecture, Schedule, Shapes
from gspcli.core.networks.models import Arrays, Network, initial_arrays, network_class
from gspcli.core.networks.products import Basis, Features, PolynomialBasis, in_tiles
from gspcli.core.networks.splits import TEST, TRAIN, VALIDATION
from gspcli.core.networks.targets import Targets
from gspcli.errors import AccuracyError, option
from gspcli.model.arrays import Array
from gspcli.model.sparse import with_entries
from gspcli.runtime import memory
from gspcli.runtime.jit.calls import run
from gspcli.runtime.progress import Advance, progress

CURVES = ("training loss", "validation loss", "validation score")
_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_RENUMBER_NODES = 30_000  # below this, the activations stay in the cache in any order


@dataclass(frozen=True)
class Problem:
    """A model, and the graph and the scaled features that it is to learn the targets from."""

    architecture: Architecture
    bases: list[Basis]
    clusters: list[Array]
    features: Features
    targets: Targets

    def network(self, arrays: Arrays, dropout: float = 0.0) -> Network:
        """Return the network that has these arrays, and changes them as it learns."""
        kind = network_class(self.architecture)
        return kind(self.architecture, arrays, self.bases, self.clusters, self.features, dropout)

    def reduced(self, last_part: int) -> "Problem":
        """Return the problem on just the nodes that reach the parts up to this one, with neighbours close in memory."""
        basis = self.bases[0]
        if self.architecture.whole_signals or not isinstance(basis, PolynomialBasis):
            return self
        n = basis.matrix.shape[0]
        needed, links = self.targets.parts <= last_part, with_entries(basis.matrix, np.ones(basis.matrix.nnz, bool))
        for _ in range(self.architecture.reach):
            if not needed.all():
                needed = needed | (links @ needed)
        if needed.all() and n < _RENUMBER_NODES:
            return self
        order = np.arange(n) if n < _RENUMBER_NODES else Operator.breadth_first(basis.matrix).order
        assert order is not None
        nodes = order[needed[order]]
        features = self.features[nodes]
        if not isinstance(features, csr_array):
            features.flags.writeable = False
        targets = replace(self.targets, values=self.targets.values[nodes], parts=self.targets.parts[nodes])
        return replace(self, bases=[basis.on(nodes)], features=features, targets=targets)


@dataclass(frozen=True)
class Run:
    """One training from one seed."""

    arrays: Arrays
    epoch: int
    """The epoch that the arrays are from, counted from 1."""
    merit: tuple[float, float]
    """What the epoch was chosen by: the higher, the better."""
    curves: Array
    """A row for each epoch, and a column for each of CURVES."""


class Adam:
    """Kingma and Ba's optimizer (2015), with weight decay added to the gradient."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self._rate, self._steps = schedule.learning_rate, 0
        self._states = [
            (
                parameter,
                np.zeros((2, parameter.value.size), parameter.value.dtype),
                schedule.weight_decay * (group == "weights" and network.architecture.decays(layer)),
            )
            for group, parameters in network.parameters.items()
            for layer, parameter in enumerate(parameters)
        ]

    def step(self) -> None:
        """Move every parameter against its last gradient."""
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in _BETAS)
        for parameter, moments, decay in self._states:
            settings = [self._rate * second**0.5 / first, _EPSILON * second**0.5, decay, *_BETAS]
            _update(parameter.value.reshape(-1), parameter.gradient.ravel(), moments, np.array(settings, moments.dtype))


def _update(values: Array, gradient: Array, moments: Array, settings: Array) -> None:
    in_tiles(lambda part: run(_loops.adam, values[part], gradient[part], *moments[:, part], settings), values)


def train(problem: Problem, shapes: Shapes, schedule: Schedule, seeds: range) -> list[Run]:
    """Train once from each seed."""
    with progress("training", len(seeds) * schedule.epochs) as advance, np.errstate(all="ignore"):
        return [_train_once(problem, shapes, schedule, np.random.default_rng(seed), advance) for seed in seeds]


def scores(problem: Problem, runs: list[Run], batch_size: int) -> Array:
    """Return each run's score on the training, validation and test sets; NaN for a set that is empty."""
    targets, table = problem.targets, np.full((len(runs), 3), np.nan)
    used = np.flatnonzero(targets.parts <= TEST)
    for row, finished in zip(table, runs):
        outputs = problem.network(finished.arrays).outputs(used, batch_size)
        for part in (TRAIN, VALIDATION, TEST):
            if (chosen := targets.parts[used] == part).any():
                row[part] = targets.objective.score(outputs[chosen], targets.values[used[chosen]])
    return table


def require_memory(
    architecture: Architecture, shapes: Shapes, features: Features, n: int, batch: int, runs: int
) -> None:
    """Refuse a model whose arrays and activations cannot fit. With no `runs`, it is only applied."""
    learned = sum(np.prod(shape, dtype=float) for group in shapes.values() for shape in group)
    inputs = features.nnz * 2.0 if isinstance(features, csr_array) else float(features.size)
    layers = shapes["weights"][: len(architecture.hidden) if architecture.whole_signals else None]
    rows, terms = float(n * batch if architecture.whole_signals else n), architecture.order + 1
    kept, widest = architecture.hops * shapes["weights"][-1][1] * rows * ("coefficients" in shapes), 0.0
    for stacked, outputs in layers:
        kept += rows * (2 * outputs + (min(stacked, terms * outputs) if terms > 1 else 0))
        widest, rows = max(widest, rows * outputs), rows / architecture.pool * (1.1 if architecture.pool > 1 else 1)
    copies = 4 if runs and not architecture.whole_signals else 2
    numbers = learned * (5 + runs if runs else 1) + copies * inputs + kept + 3 * widest + n * architecture.modes
    smaller = f", or a smaller {option('batch_size')}" if architecture.whole_signals and runs else ""
    what = f"{'training' if runs else 'applying'} {architecture.text}"
    memory.require(4 * numbers, what, f"Use fewer features or narrower layers{smaller}.")


def _train_once(problem: Problem, shapes: Shapes, schedule: Schedule, random: Generator, advance: Advance) -> Run:
    arrays = initial_arrays(problem.architecture, shapes, random)
    network = problem.network(arrays, schedule.dropout)
    objective, values = problem.targets.objective, problem.targets.values
    training, validation = problem.targets.get_members(TRAIN), problem.targets.get_members(VALIDATION)
    optimizer, curves, best = Adam(network, schedule), np.full((schedule.epochs, 3), np.nan), None
    for epoch in range(1, schedule.epochs + 1):
        order, total = random.permutation(training) if problem.architecture.whole_signals else training, 0.0
        for batch in network.batches(order, schedule.batch_size):
            loss, gradient = objective.compute_loss(network.forward(batch, random), values[batch])
            _require_finite(loss, epoch)
            network.backward(gradient)
            optimizer.step()
            total += loss * len(batch) / len(training)
            advance(len(batch) / len(training))
        curves[epoch - 1, 0] = total
        if not len(validation) and epoch < schedule.epochs:
            continue
        judged = validation if len(validation) else training
        outputs = network.outputs(judged, schedule.batch_size)
        loss, score = objective.compute_loss(outputs, values[judged])[0], objective.score(outputs, values[judged])
        _require_finite(loss, epoch)
        if len(validation):
            curves[epoch - 1, 1:] = loss, score
        merit = float(np.nan_to_num(score)), -loss
        if best is None or merit > best.merit:
            best = Run({group: [array.copy() for array in arrays[group]] for group in arrays}, epoch, merit, curves)
        if epoch - best.epoch == schedule.max_stalled_epochs:
            advance(schedule.epochs - epoch)
            return replace(best, curves=curves[:epoch])
    assert best is not None
    return best


def _require_finite(loss: float, epoch: int) -> None:
    if not np.isfinite(loss):
        raise AccuracyError(
            f"the loss is not finite in epoch {epoch}. Lower {option('learning_rate')}, "
            f"or use {option('scale', 'standard')} if the features are not scaled."
        )
