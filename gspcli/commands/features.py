"""What `train` and `predict` share: turning a bundle's signals into the features of a model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from gspcli.commands.stage import SignalStage
from gspcli.core.networks.products import Features
from gspcli.errors import InputError
from gspcli.model.graph import Graph
from gspcli.model.preprocessing import Preprocessing
from gspcli.model.signals import Signals


@dataclass(frozen=True, kw_only=True)
class FeatureStage(SignalStage):
    """A command that selects the feature columns before it preprocesses them, so that other columns have no effect."""

    @property
    def preprocessing(self) -> Preprocessing:
        """The preprocessing that the signal options request."""
        options = self.signals
        return Preprocessing(tuple(options.missing or ()), options.fill, options.standardize, options.center)

    def cleaned(self, signals: Signals, graph: Graph) -> Signals:
        """Return `signals` unchanged; the command calls `preprocess` later."""
        return signals

    def preprocess(self, signals: Signals, graph: Graph) -> Signals:
        """Return `signals` after `preprocessing`."""
        return SignalStage.cleaned(self, signals, graph)


def extract_features(signals: Signals, graph: Graph, whole_signals: bool) -> tuple[Features, tuple[str, ...]]:
    """Return a row for each node, or with `whole_signals` for each signal, and the names of the columns."""
    matrix = signals.matrix
    if np.iscomplexobj(matrix):
        raise InputError("the signals are complex, but a network takes only real features. Give their two parts.")
    if not whole_signals:
        return matrix, signals.names
    return matrix.T.tocsr() if isinstance(matrix, csr_array) else matrix.T, tuple(graph.nodes.to_pylist())


def mark_preprocessed(signals: Signals, preprocessing: Preprocessing) -> Signals:
    """Return `signals` with the record that they are the output of `preprocessing`."""
    return replace(signals, provenance=replace(signals.get_provenance(), preprocessing=preprocessing))
