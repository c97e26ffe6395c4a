"""`predict`: a trained model's prediction for each node, or for each whole signal."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from gspcli.commands.features import FeatureStage, extract_features
from gspcli.commands.results import report_result, vertex_signal
from gspcli.core.networks.objectives import Classification
from gspcli.core.networks.trained import TrainedModel
from gspcli.errors import InputError, first_few, option
from gspcli.formats.files.source import open_source
from gspcli.formats.registry import detect
from gspcli.model.arrays import Column, text
from gspcli.model.arrow import take_rows
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Predict(FeatureStage):
    """The forward pass of a model that `train` made."""

    examples = (
        "gspcli train papers.csv --node-table topics.csv -s words.mtx --label topic -o model.h5",
        "gspcli predict model.h5 -o predicted.csv",
        "gspcli predict papers.csv -s words.mtx --trained model.h5 -o predicted.png",
    )

    trained: Annotated[Path | None, Option("The bundle whose model to apply; by default the input's own.", "FILE")] = (
        None
    )

    def prepare(self, bundle: Bundle) -> Bundle:
        """Defer reading the signals to `run`, since the model decides how they are read."""
        return bundle

    def run(self, bundle: Bundle) -> Result:
        """Return the labels. For nodes, the bundle stores them as attributes, and the probabilities as its signal."""
        model = self._load_model(bundle)
        bundle = self._load_features(bundle, model)
        graph = bundle.graph
        signals = vertex_signal(bundle)
        features, names = extract_features(signals, graph, model.architecture.whole_signals)
        predictions = model.predict(graph.adjacency, features, names, graph.signed_degrees)
        columns: dict[str, Column]
        if isinstance(model.objective, Classification):
            array = predictions
            labels = take_rows(model.objective.classes, predictions.argmax(axis=1))
            columns = {"label": labels, "confidence": predictions.max(axis=1)}
        else:
            array = predictions[:, 0]
            columns = {"label": array}
        if model.architecture.whole_signals:
            table = Table({"signal": text(signals.names), **columns})
            return report_result(bundle, "signal labels", table, array, model=model.architecture.text)
        attributes = graph.attributes | dict(zip(("predicted", "confidence"), columns.values()))
        output = Signals.from_columns(predictions, model.objective.output_names, flat=array.ndim == 1)
        bundle = replace(bundle, graph=replace(graph, attributes=attributes)).holding(output)
        table = Table({"node": signals.node_ids(graph), **columns})
        return Result(bundle, "node labels", lambda: table, lambda: array, {"model": model.architecture.text})

    def _load_model(self, bundle: Bundle) -> TrainedModel:
        tree = bundle.model
        if self.trained:
            from gspcli.formats.bundle import read_model

            with open_source(self.trained) as source:
                tree = read_model(source) if detect(source).read_bundle else None
        if tree is None:
            hint = "" if self.trained else f", and name it with {option('trained', 'FILE')}"
            raise InputError(
                f"{self.trained or 'the input'} holds no model. Make one with `gspcli train … -o FILE.h5`{hint}."
            )
        return TrainedModel.from_tree(tree)

    def _load_features(self, bundle: Bundle, model: TrainedModel) -> Bundle:
        """Return the bundle with the model's features as its signal, preprocessed as they were in training."""
        stage = self._resolve_attributes(bundle, model)
        if not (stage.signals.signal or stage.signals.attribute or stage.signals.impulse):
            vertex_signal(bundle)  # otherwise the error would blame an option that the model added
        bundle = FeatureStage.prepare(stage._with_preprocessing(model.preprocessing), bundle)
        signals = vertex_signal(bundle)
        provenance = signals.get_provenance()
        if model.feature_source == "stage" and not provenance.is_derived and not self.signals.attribute:
            note("an earlier stage computed the model's features, so these signals are taken to be its output.")
        if not model.architecture.whole_signals and set(model.inputs) < set(signals.names):
            signals = signals.select(model.match_inputs(signals.names) or ())
        if provenance.preprocessing != model.preprocessing:
            stage = stage._with_preprocessing(model.preprocessing)
        return bundle.holding(stage.preprocess(signals, bundle.graph))

    def _resolve_attributes(self, bundle: Bundle, model: TrainedModel) -> "Predict":
        """Return this stage, with the model's inputs as its `attribute` option if nothing else supplies features."""
        options = self.signals
        if options.signal or options.impulse or (options.attribute and model.feature_source != "stage"):
            return self
        signal_names = bundle.signal.names if bundle.signal else ()
        holds_predictions = (
            "predicted" in bundle.graph.attributes and model.inputs != signal_names == model.objective.output_names
        )
        if bundle.signals and not (holds_predictions or options.attribute):
            return self
        if model.feature_source == "stage":
            raise InputError(
                f"an earlier stage computed the model's features ({first_few(model.inputs)}), so node attributes "
                "cannot replace them. Pipe that stage into `predict`, or give its output with "
                f"{option('signal', 'FILE')}."
            )
        has_attributes = not model.architecture.whole_signals and bundle.graph.attributes.keys() >= set(model.inputs)
        if has_attributes and model.feature_source == "attributes":
            return replace(self, signals=replace(options, attribute=list(model.inputs)))
        if holds_predictions:
            raise InputError(
                "the bundle's signal is what `predict` gave, and not the model's features. "
                f"Give those with {option('signal', 'FILE')}, or use the bundle that `train` wrote."
            )
        if has_attributes:
            raise InputError(
                f"the model's features ({first_few(model.inputs)}) came from a file, and differed from the node "
                f"attributes of those names. Give them with {option('signal', 'FILE')}."
            )
        return self

    def _with_preprocessing(self, preprocessing: Preprocessing) -> "Predict":
        """Return this stage with `preprocessing` added to its options. An explicit `fill` takes precedence."""
        options = self.signals
        merged = replace(
            options,
            missing=[*preprocessing.missing, *(options.missing or ())] or None,
            fill=preprocessing.fill if options.fill is None else options.fill,
            standardize=preprocessing.standardize or options.standardize,
            center=preprocessing.center or options.center,
        )
        return replace(self, signals=merged)
