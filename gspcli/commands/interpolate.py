"""`interpolate`: fills in missing values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gspcli.commands.results import signal_result, vertex_signal
from gspcli.commands.timing import TimeStage, in_words, merged_facts
from gspcli.core.estimate import interpolation
from gspcli.core.estimate.gap_validation import validate_time_weight
from gspcli.core.estimate.series import fill_series
from gspcli.core.graph.kinds import laplacian_of
from gspcli.core.graph.laplacian import Laplacian
from gspcli.core.time.timeline import Timeline
from gspcli.errors import InputError, first_few, option
from gspcli.formats.signals.reader import known_means
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle
from gspcli.model.result import Result
from gspcli.runtime.progress import note, progress


@dataclass(frozen=True, kw_only=True)
class GapStage(TimeStage):
    """A command that estimates missing values."""

    @property
    def keeps_gaps(self) -> bool:
        return True

    def prepare(self, bundle: Bundle) -> Bundle:
        """Leave the centring to `anchor_values`, so that --fill is in the input's units."""
        return TimeStage.prepare(replace(self, signals=replace(self.signals, center=False)), bundle)

    def anchor_values(self, bundle: Bundle, timeline: Timeline | None) -> Array:
        """Return the values, with --fill in components that have no observed one, and centred if requested."""
        signals = vertex_signal(bundle)
        values = signals.values.astype(float, copy=False)
        is_missing = np.isnan(signals.values)
        is_unreachable = is_missing
        if timeline:
            is_unreachable = np.zeros_like(is_missing)
            for columns in timeline.columns:
                is_unreachable[np.ix_(is_missing.take(columns, 1).all(1), columns)] = True
        if is_unreachable.any():
            is_unreachable = interpolation.unanchored(laplacian_of(bundle), is_unreachable)
        if is_unreachable.any():
            if self.signals.fill is None:
                raise InputError(_describe_unreachable(bundle, is_unreachable, over_time=timeline is not None))
            values = np.where(is_unreachable, self.signals.fill, values)
        if self.signals.center:
            values = values - np.where(is_missing.all(0), np.nan_to_num(values[0]), known_means(signals))
        return values


def _describe_unreachable(bundle: Bundle, is_unreachable: Array, over_time: bool) -> str:
    """Return the error message for components that have no observed value."""
    signals = vertex_signal(bundle)
    column = int(is_unreachable.any(0).argmax())
    node_ids = signals.node_ids(bundle.graph).take(np.flatnonzero(is_unreachable[:, column])[:6]).to_pylist()
    subject = "no time step has a" if over_time else f"signal {signals.names[column]!r} has no"
    hint = option("fill", "VALUE")
    if not over_time and signals.axes[0].name == "time" and not is_unreachable.all(1).any():
        hint += f", or link the time steps with {option('time')}"
    return f"{subject} known value in the component of {first_few(node_ids)}. Give such nodes one with {hint}."


@dataclass(frozen=True, kw_only=True)
class Interpolate(GapStage):
    """Gives each missing value the value of least Dirichlet energy."""

    examples = (
        "gspcli interpolate sensors.csv -s gaps.csv -o whole.csv",
        "gspcli interpolate sensors.csv -s readings.csv --time -o filled.csv",
    )

    def run(self, bundle: Bundle) -> Result:
        signals = vertex_signal(bundle)
        laplacian = laplacian_of(bundle)
        timeline = self.timeline(signals)
        values = self.anchor_values(bundle, timeline)
        missing_count = int(np.isnan(signals.values).sum())
        metadata: dict[str, Any] = {}
        if timeline and missing_count:
            filled, metadata = self._fill_over_time(laplacian, timeline, values)
        else:
            filled = interpolation.interpolate(laplacian, values)
        result = signal_result(bundle, signals.holding(filled), filled=missing_count, **metadata)
        return replace(result, before=signals)

    def _fill_over_time(self, laplacian: Laplacian, timeline: Timeline, values: Array) -> tuple[Array, dict[str, Any]]:
        features = []
        entries = []
        with progress("interpolating"):
            for columns in timeline.columns:
                series = timeline.series(values, columns)
                validation = validate_time_weight(laplacian, timeline.links, series, self.time_weight)
                filled = fill_series(laplacian, validation.time_weight * timeline.links, series)
                features.append(filled.values)
                entries.append(
                    {
                        "time_weight": validation.time_weight,
                        "held_out_error": validation.error,
                        "residual": filled.residual,
                    }
                )
        metadata = merged_facts(entries)
        if "held_out_error" in metadata:
            note(
                f"with the time weight {in_words(metadata['time_weight'])}, "
                f"gaps like these were filled with an RMS error of {in_words(metadata['held_out_error'])}."
            )
        return timeline.join(features), metadata
