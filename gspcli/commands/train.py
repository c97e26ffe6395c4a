"""`train`: a spectral graph network that labels nodes, or whole signals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from gspcli.commands.features import FeatureStage, extract_features, mark_preprocessed
from gspcli.commands.options import Seed
from gspcli.commands.results import report_result, vertex_signal
from gspcli.core.networks.architecture import SCHEDULES, Architecture, Schedule
from gspcli.core.networks.bases import LAPLACIANS, LaplacianChoice
from gspcli.core.networks.fitting import TrainingResult, fit_model
from gspcli.core.networks.labels import TASKS, is_constant_per_group
from gspcli.core.networks.metrics import METRICS
from gspcli.core.networks.objectives import Classification
from gspcli.core.networks.responses import frequency_responses
from gspcli.core.networks.scaling import RULES
from gspcli.core.networks.splits import DEFAULT_FRACTIONS, choose_default_split, decode_split, parse_fractions
from gspcli.core.networks.targets import CLASS_WEIGHTS, Targets, make_targets
from gspcli.core.networks.trained import FeatureSource
from gspcli.core.networks.training import CURVES
from gspcli.errors import InputError, UsageError, first_few, option, suggest
from gspcli.formats.signals.label_codes import mask_missing_labels
from gspcli.formats.signals.sources import find_conflicting_columns
from gspcli.model.arrays import Column
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.option import Option
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note

_SAMPLE = "papers.csv --node-table topics.csv -s words.mtx --label topic"


@dataclass(frozen=True, kw_only=True)
class Train(FeatureStage):
    """Backpropagation and Adam."""

    examples = (
        f"gspcli train {_SAMPLE} --metric balanced --runs 3",
        f"gspcli train {_SAMPLE} -m gpr -o curves.png",
        "gspcli train sensors.graphml -a noisy --label clean -m chebnet:order=5 --dropout 0",
        "gspcli train communities.graphml -s trials.csv --signal-labels tasks.csv -m chebnet:hidden=8,pool=2,dense=32",
    )

    model: Annotated[
        str, Option(f"{', '.join(SCHEDULES)}, with settings after a colon. The first is the default.", "MODEL", "m")
    ] = "gcn"
    label: Annotated[str | None, Option("The node attribute to learn; or a column of --signal-labels.", "ATTR")] = None
    signal_labels: Annotated[Path | None, Option("Label whole signals: a table with a row for each.", "FILE")] = None
    split: Annotated[
        str | None,
        Option(
            f"An attribute of train, val and test, or fractions; by default split, or else {DEFAULT_FRACTIONS}.", "ATTR"
        ),
    ] = None
    task: Annotated[str | None, Option("classify or regress; by default, by the labels.", "TASK", choices=TASKS)] = None
    class_weight: Annotated[
        str | None,
        Option("balanced or none; by default, balanced for two very unequal classes.", "RULE", choices=CLASS_WEIGHTS),
    ] = None
    metric: Annotated[
        str | None,
        Option(
            "The score: accuracy, balanced or auc; by default balanced if weighted.", "NAME", choices=tuple(METRICS)
        ),
    ] = None
    scale: Annotated[
        str | None, Option("rows, columns, standard or none; by default, by the features.", "RULE", choices=RULES)
    ] = None
    residual: Annotated[bool, Option("Add each hidden layer's input to its output.")] = False
    epochs: Annotated[int | None, Option("Passes over the training set.", "N", min=1, max=10**6)] = None
    learning_rate: Annotated[float | None, Option("Adam's step size.", "X", positive=True)] = None
    dropout: Annotated[float | None, Option("The fraction of values zeroed in training.", "X", min=0, max=0.99)] = None
    weight_decay: Annotated[float | None, Option("Add X·W to the gradient of W.", "X", min=0)] = None
    batch_size: Annotated[int | None, Option("Whole signals in each step; 100 by default.", "N", min=1)] = None
    runs: Annotated[int, Option("Train from N seeds, and keep the best on validation.", "N", min=1, max=10**4)] = 1
    lmax: Annotated[float | None, Option("The λmax that chebnet maps to 1.", "X", positive=True)] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        name = self._architecture.name
        parse_fractions(self.split or DEFAULT_FRACTIONS)
        if not (self.label or self.signal_labels):
            raise UsageError(f"one of {option('label', 'ATTR')} and {option('signal_labels', 'FILE')} is required.")
        if self.batch_size and not self.signal_labels:
            raise UsageError(f"{option('batch_size')} requires {option('signal_labels')}. Nodes train in one batch.")
        if self.lmax and name != "chebnet":
            raise UsageError(f"{option('lmax')} applies only to chebnet, and the model is {name}. Omit it.")

    @property
    def _architecture(self) -> Architecture:
        return Architecture.parse(self.model, self.signal_labels is not None, self.residual)

    @property
    def _schedule(self) -> Schedule:
        """The model's default schedule, overridden by the options. An explicit `epochs` disables early stopping."""
        default = self._architecture.schedule
        return Schedule(
            epochs=self.epochs or default.epochs,
            learning_rate=self.learning_rate or default.learning_rate,
            dropout=default.dropout if self.dropout is None else self.dropout,
            weight_decay=default.weight_decay if self.weight_decay is None else self.weight_decay,
            batch_size=self.batch_size or default.batch_size,
            max_stalled_epochs=None if self.epochs else default.max_stalled_epochs,
        )

    def run(self, bundle: Bundle) -> Result:
        """Return each run's scores, and the bundle with the best run's model."""
        graph = bundle.graph
        architecture = self._architecture
        laplacian = self._choose_laplacian(bundle)
        label = self.label or "label"
        if not self.signal_labels:
            _reject_graph_labels(graph, label)
        if not bundle.signals:
            raise UsageError(
                "there are no features to learn from. Give them with -s FILE or -a ATTRIBUTE. If the graph is all "
                "there is, `gspcli spectrum -k 32 --vectors -o modes.npy` makes some."
            )
        signals = vertex_signal(bundle)
        if self.signal_labels:
            from gspcli.formats.signals.labels import read_signal_labels

            columns = read_signal_labels(self.signal_labels, signals, label)
        else:
            columns = graph.attributes
            signals = _exclude_label(signals, label)
        split = self.split or choose_default_split(columns, label)
        targets = self._make_targets(graph, columns, label, split)
        feature_source = _identify_feature_source(signals, graph)
        signals = mark_preprocessed(self.preprocess(signals, graph), self.preprocessing)
        features, names = extract_features(signals, graph, architecture.whole_signals)
        training = fit_model(
            graph.adjacency,
            features,
            names,
            targets,
            architecture,
            schedule=self._schedule,
            laplacian=laplacian,
            scale=self.scale,
            runs=self.runs,
            seed=self.seed,
            signed_degrees=graph.signed_degrees,
        )
        model = replace(training.model, preprocessing=self.preprocessing, feature_source=feature_source)
        bundle = replace(bundle.holding(signals), model=model.to_tree())
        scores = dict(zip(("train", "validation", "test"), training.scores.T))
        table = Table({"run": np.arange(1, self.runs + 1), "epoch": training.epochs, **scores})
        return replace(
            report_result(bundle, "training", table, None, **self._describe_training(training, split)),
            response=partial(frequency_responses, architecture, model.arrays, training.bases),
            curves=Table({"epoch": np.arange(len(training.curves)) + 1}, CURVES, training.curves),
        )

    def _choose_laplacian(self, bundle: Bundle) -> LaplacianChoice:
        architecture = self._architecture
        if not architecture.uses_laplacian:
            if self.laplacian.laplacian:
                note(f"{option('kind')} changes nothing here: {architecture.name} always uses the gcn matrix.")
            return LaplacianChoice()
        if bundle.kind not in (None, *LAPLACIANS):
            raise UsageError(f"{architecture.name} cannot use {option('kind', bundle.kind)}. {suggest('', LAPLACIANS)}")
        return LaplacianChoice(bundle.kind or LaplacianChoice.kind, self.lmax)

    def _make_targets(self, graph: Graph, columns: Mapping[str, Column], label: str, split: str) -> Targets:
        def resolve_name(name: str) -> str:
            if not self.signal_labels:
                return graph.attribute(name)[0]
            for column_name in columns:
                if column_name.lower() == name.lower():
                    return column_name
            raise InputError(f"{self.signal_labels} has no column {name!r}. {suggest(name, columns)}")

        label = resolve_name(label)
        labels = mask_missing_labels(columns[label], self.preprocessing.missing)
        parts = parse_fractions(split) or decode_split(resolve_name(split), columns)
        return make_targets(labels, label, parts, self.task, self.seed, self.class_weight, self.metric)

    def _describe_training(self, training: TrainingResult, split: str) -> dict[str, Any]:
        """Return the entries for the history."""
        model = training.model
        schedule = self._schedule
        entries = {
            "model": model.architecture.text,
            "score": model.objective.score_name,
            "kept_run": training.best_run + 1,
            "scale": model.scaling.rule,
            "laplacian": model.laplacian.kind if model.architecture.uses_laplacian else None,
            "epochs": len(training.curves),
            "learning_rate": schedule.learning_rate,
            "dropout": schedule.dropout,
            "weight_decay": schedule.weight_decay,
            "batch_size": schedule.batch_size if self.signal_labels else None,
            "patience": schedule.max_stalled_epochs,
            "split": split,
        }
        if isinstance(model.objective, Classification):
            entries["class_weight"] = "none" if model.objective.class_weights is None else "balanced"
        return {key: value for key, value in entries.items() if value is not None}


def _exclude_label(signals: Signals, label: str) -> Signals:
    """Return `signals` without any column named `label`, and raise if another column came from the label's data."""
    selected = [index for index, name in enumerate(signals.names) if name.lower() != label.lower()]
    if not selected:
        raise InputError(f"the only feature is {label!r}, which is the label. Give others to learn it from.")
    if len(selected) < len(signals.names):
        note(f"{label!r} is the label, and so is left out of the features.")
        signals = signals.select(selected)
    provenance = signals.get_provenance()
    if not provenance.has_source(label):
        return signals
    column_count = len(signals.names)
    leaking_names = [
        name
        for index, name in enumerate(signals.names)
        if provenance.select_columns([index], column_count).has_source(label)
    ]
    verb = "computed" if provenance.is_derived else "read"
    raise InputError(
        f"the features include the label: {first_few(leaking_names)} came from the data of {label!r}. Where they are "
        f"{verb}, choose other features with {option('column')}, {option('signal_variable')} or {option('attribute')}."
    )


def _reject_graph_labels(graph: Graph, label: str) -> None:
    """Raise if the attribute `graph` divides the nodes into graphs, and `label` has one value in each."""
    name, labels = graph.attribute(label)
    if "graph" in graph.attributes and is_constant_per_group(labels, graph.attributes["graph"]):
        raise InputError(
            f"{name!r} has one value for each graph of the collection, and training on labels of graphs is not "
            f"supported: a split by node would test on the graphs that it trains on. Give {option('label')} an "
            "attribute of nodes."
        )


def _identify_feature_source(signals: Signals, graph: Graph) -> FeatureSource:
    """Return where `signals` came from, which decides whether `predict` may substitute node attributes."""
    if signals.get_provenance().is_derived:
        return "stage"
    return "file" if find_conflicting_columns(signals, signals.names, graph) else "attributes"
