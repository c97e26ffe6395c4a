"""The six models as users name them, the arrays that each learns, and the settings that each trains with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from gspcli.core.syntax.name_spec import OutOfRange, Specification
from gspcli.errors import UsageError, option
from gspcli.model.arrays import Array

Shapes = dict[str, list[tuple[int, ...]]]
"""The shape of each learned array, by group: weights, biases, gains and coefficients."""


@dataclass(frozen=True)
class Schedule:
    """How a model is trained."""

    epochs: int
    learning_rate: float
    dropout: float
    weight_decay: float
    batch_size: int = 100
    max_stalled_epochs: int | None = None
    """Training stops after this many epochs in a row that are no better on validation."""


SCHEDULES = {
    "gcn": Schedule(200, 0.01, 0.5, 5e-4),  # Kipf and Welling, 2017
    "chebnet": Schedule(200, 0.01, 0.5, 5e-4),  # as they train it on nodes
    "spectral": Schedule(200, 0.01, 0.5, 5e-4),  # likewise; Bruna and others, 2014, label only whole signals
    "sgc": Schedule(100, 0.2, 0.0, 5e-6),  # Wu and others, 2019
    "appnp": Schedule(200, 0.01, 0.5, 5e-4),  # Gasteiger and others, 2019, with the epochs and decay of GCN
    "gpr": Schedule(1000, 0.01, 0.5, 5e-4, max_stalled_epochs=200),  # Chien and others, 2021
}
_SIGNAL_SCHEDULE = Schedule(20, 0.001, 0.5, 5e-4)  # Defferrard and others, 2016, at Adam's usual rate
_CONVOLUTIONAL = ("gcn", "chebnet", "spectral")
_MOST_HOPS = 1000


@dataclass(frozen=True)
class Architecture:
    """A model before it meets data."""

    name: str
    whole_signals: bool
    """It labels each signal, and not each node."""
    residual: bool
    hidden: tuple[int, ...] = ()
    order: int = 0
    modes: int = 0
    hops: int = 0
    alpha: float = 0.1
    pool: int = 1
    dense: int = 0
    text: str = ""
    """The name with all its settings, which `parse` reads back."""

    @classmethod
    def parse(cls, text: str, whole_signals: bool = False, residual: bool = False) -> "Architecture":
        """Read a model such as `chebnet:hidden=32:64,order=9`."""
        given = Specification.parse(text, "model", SCHEDULES, lambda: 2.0)
        name = given.name
        model = cls(name, whole_signals, residual)
        if whole_signals and name not in _CONVOLUTIONAL:
            raise UsageError(f"{name} labels only nodes. For whole signals, choose from {', '.join(_CONVOLUTIONAL)}.")
        if not whole_signals and (given.has("pool") or given.has("dense")):
            raise UsageError(f"{text}: pool and dense are for whole signals, labelled with {option('signal_labels')}.")
        if name != "sgc":
            model = replace(model, hidden=given.counts("hidden", 16 if name in _CONVOLUTIONAL else 64))
        if name == "chebnet":
            model = replace(model, order=given.count("order", 2, 0, _MOST_HOPS))
        if name == "spectral":
            model = replace(model, modes=given.count("modes", 64))
        if name == "appnp":
            model = replace(model, alpha=given.share("alpha", 0.1))
        if name not in _CONVOLUTIONAL:
            model = replace(model, hops=given.count("hops", 2 if name == "sgc" else 10, 0, _MOST_HOPS))
        if whole_signals:
            model = replace(model, pool=given.count("pool", 4, 1, 256), dense=given.count("dense", 512))
            if model.pool.bit_count() != 1:
                raise OutOfRange(f"{text}: pool must be a power of two, since Graclus joins nodes in pairs.")
        given.finish()
        values = {key: getattr(model, key) for key in given.asked} | (
            {"hidden": ":".join(map(str, model.hidden))} if model.hidden else {}
        )
        return replace(model, text=f"{name}:" + ",".join(f"{key}={value}" for key, value in values.items()))

    @property
    def schedule(self) -> Schedule:
        """The default settings of training."""
        return _SIGNAL_SCHEDULE if self.whole_signals else SCHEDULES[self.name]

    @property
    def uses_laplacian(self) -> bool:
        """Whether it filters with a Laplacian, and not with the gcn matrix."""
        return self.name in ("chebnet", "spectral")

    @property
    def reach(self) -> int:
        """How many hops away a node's features can matter to another node, in a polynomial model."""
        if self.name not in _CONVOLUTIONAL:
            return self.hops
        return (len(self.hidden) + 1) * (self.order if self.name == "chebnet" else 1)

    def shapes(self, columns: int, outputs: int, clusters: Sequence[Array] = ()) -> Shapes:
        """Return the arrays to learn from this many feature columns; for whole signals, from pooling's clusters."""
        widths = [1, *self.hidden] if self.whole_signals else [columns, *self.hidden, outputs]
        weights = [((self.order + 1) * before, after) for before, after in pairwise(widths)]
        if self.whole_signals:
            weights += [((int(clusters[-1].max()) + 1) * widths[-1], self.dense), (self.dense, outputs)]
        shapes: Shapes = {"weights": [*weights], "biases": [(after,) for _, after in weights]}
        if self.name == "spectral":
            shapes["gains"] = [(self.modes, width) for width in widths[1:]]
        if self.name == "gpr":
            shapes["coefficients"] = [(self.hops + 1,)]
        return shapes

    def is_residual(self, weights: tuple[int, ...]) -> bool:
        """Return whether a hidden layer with weights of this shape adds its input, which must be as wide."""
        return self.residual and weights[0] == (self.order + 1) * weights[1]

    def decays(self, layer: int) -> bool:
        """Return whether weight decay acts on a layer's weights. Each paper has its own rule."""
        if self.whole_signals:
            return layer >= len(self.hidden)
        return layer == 0 or self.name == "gpr"
