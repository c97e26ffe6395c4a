"""`denoise`: removes noise, or lists the values that are least expected."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from gspcli.commands.interpolate import GapStage
from gspcli.commands.results import report_result, signal_result, vertex_signal
from gspcli.commands.timing import in_words, merged_facts, time_axis
from gspcli.core.estimate.denoising import (
    DenoiseDiagnostics,
    DenoiseSettings,
    denoise_on_graph,
    denoise_over_time,
    group_columns,
)
from gspcli.core.estimate.outliers import find_outliers
from gspcli.core.graph.kinds import laplacian_of
from gspcli.core.time.timeline import Timeline
from gspcli.errors import option
from gspcli.formats.signals.reader import known_means
from gspcli.model.arrays import text
from gspcli.model.arrow import take_rows
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note, progress


@dataclass(frozen=True, kw_only=True)
class Denoise(GapStage):
    """Finds the signals that best balance closeness to the observed values against roughness."""

    examples = (
        "gspcli denoise sensors.graphml -a noisy -o denoised.png",
        "gspcli denoise sensors.csv -s readings.csv --time --prior tv -o denoised.csv",
        "gspcli denoise sensors.csv -s readings.csv --time --outliers 5",
    )

    prior: Annotated[Literal["smooth", "tv"], Option("smooth (the default), or tv to keep steps.", "NAME")] = "smooth"
    strength: Annotated[float | None, Option("The weight of the prior; by default from the data.", "X", min=0)] = None
    noise: Annotated[float | None, Option("The noise's standard deviation, if it is known.", "X", min=0)] = None
    outliers: Annotated[int | None, Option("List the N least expected values instead.", "N", min=1)] = None
    tol: Annotated[
        float | None, Option("Relative error, 1e-9; for tv the duality gap, 1e-6.", "X", min=1e-13, max=0.1)
    ] = None

    @classmethod
    def reports_with(cls, options: Mapping[str, object]) -> bool:
        return options.get("outliers") is not None

    def run(self, bundle: Bundle) -> Result:
        signals = vertex_signal(bundle)
        timeline = self.timeline(signals)
        if timeline and not len(timeline.links):
            timeline = None
        if self.outliers:
            return self._list_outliers(bundle, timeline, self.outliers)
        laplacian = laplacian_of(bundle)
        values = self.anchor_values(bundle, timeline)
        settings = DenoiseSettings(
            prior=self.prior, strength=self.strength, noise=self.noise, time_weight=self.time_weight, tol=self.tol
        )
        with progress("denoising"):
            if timeline:
                denoised, diagnostics = denoise_over_time(laplacian, values, timeline, settings)
            else:
                denoised, diagnostics = denoise_on_graph(laplacian, values, *_find_features(signals), settings)
        # The history has a null noise level where none is identified.
        metadata = {"noise": None} | merged_facts([self._build_metadata(entry) for entry in diagnostics])
        self._report_parameters(metadata, diagnostics)
        result = signal_result(bundle, signals.holding(denoised), prior=self.prior, **metadata)
        return replace(result, before=signals)

    def _build_metadata(self, diagnostics: DenoiseDiagnostics) -> dict[str, Any]:
        return {
            "noise": diagnostics.noise.level,
            "noise_bound": diagnostics.noise.upper_bound,
            "strength": diagnostics.strength,
            "time_weight": diagnostics.time_weight,
            "duality_gap" if self.prior == "tv" else "residual": diagnostics.solver_error,
            "iterations": diagnostics.iterations,
        }

    def _report_parameters(self, metadata: dict[str, Any], diagnostics: list[DenoiseDiagnostics]) -> None:
        names = [name for name in ("noise", "strength", "time_weight", "duality_gap") if metadata.get(name) is not None]
        note("; ".join(f"{name.replace('_', ' ')} {in_words(metadata[name])}" for name in names) + ".")
        if self.strength is not None:
            return
        hint = f"If you know its standard deviation, give it with {option('noise')}."
        bounds = [entry.noise.upper_bound for entry in diagnostics if entry.noise.level is None]
        if bounds:
            scope = "" if len(bounds) == len(diagnostics) else f" in {len(bounds):,} of {len(diagnostics):,} signals"
            note(
                f"noise cannot be told from the signal's own roughness{scope}, so those values are unchanged. "
                f"The noise is at most about {in_words(max(bounds))}. {hint}"
            )
        elif not any(entry.strength for entry in diagnostics):
            note("at this noise level no smoothing is likely to help, so the observed values are unchanged.")

    def _list_outliers(self, bundle: Bundle, timeline: Timeline | None, count: int) -> Result:
        if self.strength is not None or self.prior != "smooth":
            note(f"{option('outliers')} scores each value by its neighbours, so the prior and strength have no effect.")
        signals = vertex_signal(bundle)
        values = signals.values - known_means(signals) if self.signals.center else signals.values
        outliers, time_weights = find_outliers(
            laplacian_of(bundle).averaging_weights,
            values,
            timeline or group_columns(*_find_features(signals)),
            count,
            over_time=timeline is not None,
            time_weight=self.time_weight,
            noise=self.noise,
        )
        table = {
            "signal": take_rows(text(signals.names), outliers.columns),
            "node": take_rows(signals.node_ids(bundle.graph), outliers.nodes),
            "value": values[outliers.nodes, outliers.columns],
            "expected": outliers.expected,
            "score": outliers.scores,
        }
        metadata = merged_facts([{"time_weight": weight} for weight in time_weights])
        return report_result(bundle, "outliers", Table(table), **metadata)


def _find_features(signals: Signals) -> tuple[Timeline, bool]:
    """Return the columns of each feature, and whether those columns are time steps."""
    features = Timeline.of([len(axis.labels) for axis in signals.axes], time_axis(signals))
    return features, any(axis.name == "time" for axis in signals.axes)
