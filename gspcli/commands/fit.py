"""`fit`: the Chebyshev filter that best takes one signal to another."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np

from gspcli.commands.options import Lmax, Seed
from gspcli.commands.results import report_result, spectrum_cache, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.estimate.least_squares import draw_folds, fit_chebyshev
from gspcli.core.graph.kinds import laplacian_of
from gspcli.errors import InputError
from gspcli.formats.roles.applicability import validate_columns_found
from gspcli.formats.signals.reader import read_signals
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result, Table
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Fit(SignalStage):
    """Least squares on the Chebyshev basis."""

    examples = (
        "gspcli filter sensors.graphml -a noisy -g heat --format csv | "
        "gspcli fit sensors.graphml -a noisy --observed - --order 6",
    )

    observed: Annotated[Path, Option("What the filter should make of the signals.", "FILE")]
    order: Annotated[int, Option("The degree of the filter.", "K", min=0, max=1000)]
    observed_column: Annotated[list[str] | None, Option("Take only this column of --observed.", "NAME")] = None
    ridge: Annotated[float, Option("Add X·‖θ‖² to the squared error.", "X", min=0)] = 0.0
    holdout: Annotated[float, Option("Share of nodes for the held-out error; 0.2 by default.", "X", min=0, max=0.9)] = (
        0.2
    )
    lmax: Lmax = None
    seed: Seed = 0

    @property
    def signal_paths(self) -> list[Path]:
        return [*super().signal_paths, self.observed]

    def run(self, bundle: Bundle) -> Result:
        """Return θ0…θK, and report the errors and the kernel that applies them."""
        layout = replace(self.make_layout(bundle.graph), columns=tuple(self.observed_column or ()))
        observed = read_signals(self.observed, bundle.graph, layout, allow_gaps=self.signals.fill is not None)
        self.validate_signal_options(bundle.graph)
        validate_columns_found([str(self.observed)], layout)
        observed = self.cleaned(observed, bundle.graph)
        signals = vertex_signal(bundle)
        inputs = signals.values
        outputs = observed.values
        if inputs.shape != outputs.shape:
            raise InputError(
                f"there are {inputs.shape[1]} signals and {outputs.shape[1]} observed ones. Give them in pairs."
            )
        has_same_names = set(signals.names) == set(observed.names) and len(set(signals.names)) == len(signals.names)
        if has_same_names and signals.names != observed.names:
            column_indices = {name: index for index, name in enumerate(observed.names)}
            outputs = outputs[:, [column_indices[name] for name in signals.names]]
        cache = spectrum_cache(bundle)
        lmax = self.lmax or cache.lmax() or 1.0
        fold_labels = draw_folds(len(inputs), self.holdout, self.seed)
        fit = fit_chebyshev(cache, lmax, inputs, outputs, self.order, self.ridge, fold_labels)
        if fit.rank <= self.order:
            note(f"the signals fix only {fit.rank} of {self.order + 1} coefficients; this is the smallest θ that fits.")
        kernel = "cheb:" + ",".join(map(repr, fit.coefficients.tolist()))
        errors = {"error": fit.error} | ({"held_out_error": fit.held_out_error} if fold_labels.any() else {})
        note("relative " + ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in errors.items()) + ".")
        note(f"apply it with: filter -L {laplacian_of(bundle).kind} --lmax {lmax!r} -g {kernel}")
        table = Table({"order": np.arange(self.order + 1), "theta": fit.coefficients})
        return report_result(bundle, "fit", table, fit.coefficients, **errors, lmax=lmax, kernel=kernel)
