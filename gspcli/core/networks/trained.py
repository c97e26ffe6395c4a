"""A trained model: everything needed to apply it, and its stored form as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from gspcli.core.networks.architecture import Architecture
from gspcli.core.networks.bases import LAPLACIANS, LaplacianChoice, layer_bases
from gspcli.core.networks.models import Arrays, network_class
from gspcli.core.networks.objectives import Classification, Objective, Regression
from gspcli.core.networks.products import Features
from gspcli.core.networks.scaling import RULES, Scaling, choose_storage
from gspcli.core.networks.training import require_memory
from gspcli.errors import AccuracyError, InputError, UsageError, counted, first_few
from gspcli.model.arrays import Array, text
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.signals import default_names
from gspcli.runtime.progress import note

Tree = dict[str, Any]
FeatureSource = Literal["attributes", "file", "stage"]
"""The training features were raw data that node attributes of the same names can supply; or were read from a file and
differed from the attributes of those names; or were computed by an earlier stage."""


@dataclass(frozen=True)
class TrainedModel:
    """A network's learned arrays, with the description of its inputs and outputs."""

    architecture: Architecture
    arrays: Arrays
    laplacian: LaplacianChoice
    clusters: list[Array]
    inputs: tuple[str, ...]
    """The name of each feature column; for whole signals, the id of each node."""
    scaling: Scaling
    objective: Objective
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    """What the caller applied to the features before training, and must apply before `predict`."""
    feature_source: FeatureSource = "attributes"

    def predict(
        self, adjacency: csr_array, features: Features, names: Sequence[str], signed_degrees: bool = False
    ) -> Array:
        """Return the class probabilities, or the predicted value, for each row of `features`.

        Parameters
        ----------
        adjacency
            The symmetric weight matrix.
        features
            A row for each node; for a model of whole signals, a row for each signal.
        names
            The name of each column of `features`.
        signed_degrees
            Whether the degrees are Σw instead of Σ|w|.
        """
        columns = self.match_inputs(tuple(names))
        if columns is not None:
            features = features[:, columns]
            adjacency = adjacency[columns][:, columns] if self.architecture.whole_signals else adjacency
        features = choose_storage(features)
        batch_size = self.architecture.schedule.batch_size
        shapes = {group: [array.shape for array in arrays] for group, arrays in self.arrays.items()}
        require_memory(self.architecture, shapes, features, adjacency.shape[0], batch_size, runs=0)
        bases = layer_bases(self.architecture, adjacency, self.laplacian, self.clusters, signed_degrees)
        network_type = network_class(self.architecture)
        network = network_type(self.architecture, self.arrays, bases, self.clusters, self.scaling.apply(features))
        outputs = network.outputs(np.arange(features.shape[0]), batch_size)
        if not np.isfinite(outputs).all():
            raise AccuracyError(
                "the model's output is not finite: the features are far larger than in training. Check their units."
            )
        return self.objective.decode_outputs(outputs)

    def match_inputs(self, names: tuple[str, ...]) -> list[int] | None:
        """Return the index in `names` of each of the model's inputs, or None if the columns are used in their order."""
        if names == self.inputs:
            return None
        noun = "node" if self.architecture.whole_signals else "feature column"
        indices = {name: index for index, name in enumerate(names)}
        missing = [name for name in self.inputs if name not in indices]
        unnamed = names == default_names(len(names)) or self.inputs == default_names(len(self.inputs))
        if len(names) != len(self.inputs) and (missing or unnamed or self.architecture.whole_signals):
            raise InputError(
                f"the model was trained on {counted(len(self.inputs), noun)} ({first_few(self.inputs)}), "
                f"but the input has {len(names):,} ({first_few(names)})."
            )
        if missing and unnamed:
            note(f"the feature columns are taken in their order, as {first_few(self.inputs)}.")
            return None
        if missing:
            raise InputError(
                f"the input lacks {counted(len(missing), noun)} that the model was trained on: {first_few(missing)}. "
                f"It has {first_few(names)}."
            )
        return [indices[name] for name in self.inputs]

    def to_tree(self) -> Tree:
        """Return the stored form: nested dictionaries of arrays, text and JSON values."""
        tree: Tree = {
            "architecture": self.architecture.text,
            "whole_signals": self.architecture.whole_signals,
            "residual": self.architecture.residual,
            "laplacian": self.laplacian.kind,
            "lmax": self.laplacian.lmax,
            "inputs": text(self.inputs),
            "feature_source": self.feature_source,
            "preprocessing": self.preprocessing.to_dict(),
            "scaling": {"rule": self.scaling.rule, "centre": self.scaling.center, "spread": self.scaling.spread},
        }
        if isinstance(self.objective, Classification):
            tree["classes"] = self.objective.classes
        else:
            tree["target"] = {"mean": self.objective.mean, "deviation": self.objective.deviation}
        groups = self.arrays | ({"clusters": self.clusters} if self.clusters else {})
        for group, arrays in groups.items():
            tree[group] = {str(index): array for index, array in enumerate(arrays)}
        return tree

    @classmethod
    def from_tree(cls, tree: Tree) -> "TrainedModel":
        """Invert `to_tree`. Every shape and index is validated, since JIT kernels do not check bounds."""
        try:
            return cls._parse_tree(tree)
        except (KeyError, TypeError, ValueError, AttributeError, UsageError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"the bundle's model is damaged ({cause}). Train it again.") from None

    @classmethod
    def _parse_tree(cls, tree: Tree) -> "TrainedModel":
        architecture = Architecture.parse(tree["architecture"], bool(tree["whole_signals"]), bool(tree["residual"]))
        inputs = tuple(tree["inputs"].to_pylist())
        lmax = tree.get("lmax")
        _require(tree["laplacian"] in LAPLACIANS, f"the Laplacian {tree['laplacian']!r} is unknown")
        _require(lmax is None or lmax > 0, f"lmax is {lmax}")
        objective = _read_objective(tree)
        clusters = _read_clusters(tree, architecture, len(inputs))
        arrays = {
            group: [_read_array(tree, group, str(index), shape, np.float32) for index, shape in enumerate(shapes)]
            for group, shapes in architecture.shapes(len(inputs), len(objective.output_names), clusters).items()
        }
        # Models in bundles of format 2 have neither of these.
        preprocessing = Preprocessing.from_dict(tree["preprocessing"]) if "preprocessing" in tree else Preprocessing()
        feature_source = tree.get("feature_source", "attributes")
        _require(feature_source in get_args(FeatureSource), f"the feature source {feature_source!r} is unknown")
        laplacian = LaplacianChoice(tree["laplacian"], lmax)
        scaling = _read_scaling(tree, len(inputs))
        return cls(architecture, arrays, laplacian, clusters, inputs, scaling, objective, preprocessing, feature_source)


def _read_scaling(tree: Tree, input_count: int) -> Scaling:
    rule = tree["scaling"]["rule"]
    _require(rule in RULES, f"the scaling rule {rule!r} is unknown")
    center = _read_array(tree, "scaling", "centre", (input_count,), float)
    spread = _read_array(tree, "scaling", "spread", (input_count,), float)
    _require((spread > 0).all(), "scaling/spread is not positive")
    return Scaling(rule, center, spread)


def _read_clusters(tree: Tree, architecture: Architecture, node_count: int) -> list[Array]:
    layers = []
    for layer in range(len(architecture.hidden) if architecture.whole_signals else 0):
        clusters = _read_array(tree, "clusters", str(layer), (node_count,), np.int64)
        _require(0 <= clusters.min() <= clusters.max() < node_count, f"clusters/{layer} is out of range")
        sizes = np.bincount(clusters)
        _require(0 < sizes.min() <= sizes.max() <= architecture.pool, f"clusters/{layer} does not fit the pooling")
        layers.append(clusters)
        node_count = len(sizes)
    return layers


def _read_objective(tree: Tree) -> Objective:
    if "target" in tree:
        return Regression(float(tree["target"]["mean"]), float(tree["target"]["deviation"]))
    classes = tree["classes"]
    _require(isinstance(classes, pa.Array) or classes.ndim == 1, "classes is not one-dimensional")
    return Classification(classes)


def _read_array(tree: Tree, group: str, key: str, shape: tuple[int, ...], dtype: type) -> Array:
    array = tree[group][key]
    is_valid = isinstance(array, np.ndarray) and array.shape == shape and np.isfinite(array).all()
    _require(is_valid, f"{group}/{key} should be {' × '.join(map(str, shape))} finite numbers")
    return np.ascontiguousarray(array, dtype)


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
