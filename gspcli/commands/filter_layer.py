"""`filter --mix`, `--bias` and `--activation`: the dense half of a neural layer."""

from dataclasses import dataclass
from pathlib import Path

from gspcli.core.filters.layer import mix_and_activate
from gspcli.errors import InputError, UsageError
from gspcli.formats.signals.side_tables import read_weights
from gspcli.model.arrays import Array, is_complex
from gspcli.model.signals import Signals


@dataclass(frozen=True)
class Layer:
    """What a neural layer does with the filtered columns."""

    mix: Array | None
    bias: Array | None
    activation: str | None

    def apply(self, features: Signals) -> Signals:
        """Return activation(features·mix + bias)."""
        mix, bias, width = self.mix, self.bias, len(features.names)
        if is_complex(features.data):
            raise UsageError(
                "--mix, --bias and --activation need real values. Use -L chung or -g shift to follow the arcs."
            )
        if mix is not None:
            mix = mix.reshape(-1, mix.shape[-1] if mix.ndim > 1 else 1)
            if len(mix) != width:
                hint = " Transpose it." if mix.shape[1] == width else " It needs a row for each, kernel by kernel."
                raise InputError(f"--mix is {len(mix)} × {mix.shape[1]}, and the filter gives {width} columns.{hint}")
            width = mix.shape[1]
            named = Signals.from_columns(features.data, [f"h{index}" for index in range(width)])
            features = named.with_node_labels(features.layout.node_labels)
        if bias is not None and bias.size != width:
            raise InputError(f"--bias has {bias.size} values for {width} columns.")
        row = None if bias is None else bias.ravel()
        output = mix_and_activate(features.values, mix, row, self.activation)
        return features.holding(output, mixes_columns=self.activation == "softmax")


def read_layer(mix: Path | None, bias: Path | None, activation: str | None) -> Layer:
    """Return the layer whose weights are in these files."""
    return Layer(read_weights(mix) if mix else None, read_weights(bias) if bias else None, activation)
