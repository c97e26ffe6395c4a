"""`filter`: y = g(L)x, in whichever domain the signal is."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from gspcli.commands.basis import with_basis
from gspcli.commands.filter_inverse import dual_bank, first_block, without_kernel_axis
from gspcli.commands.filter_plans import joined_panels, method_facts, plan_gains, plan_kernels
from gspcli.commands.options import Lmax, Summary
from gspcli.commands.response_curves import as_applied, kernel_curves
from gspcli.commands.results import (
    basis_of_coefficients,
    coefficient_result,
    signal_result,
    spectrum_cache,
    stacked_blocks,
    vertex_signal,
    with_default_laplacian,
)
from gspcli.commands.timing import TimeStage
from gspcli.core.filters import plan
from gspcli.core.filters.breakpoints import add_breakpoints
from gspcli.core.filters.kernels import KERNELS, build_kernels, check_kernels
from gspcli.core.filters.plan import Accuracy
from gspcli.core.graph.kinds import DIRECTED_KINDS, MAGNETIC_KINDS
from gspcli.core.spectral.statistics import summarized
from gspcli.errors import UsageError
from gspcli.formats.signals.parts import with_parts_joined
from gspcli.formats.signals.reader import completed, read_signals
from gspcli.model.arrays import Array
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option, at_most_one
from gspcli.model.read_options import SignalLayout
from gspcli.model.result import Result, Table
from gspcli.model.signals import Signals


@dataclass(frozen=True, kw_only=True)
class Filter(TimeStage):
    """Applies named kernels, a gain for each mode, or a convolution; and then, if asked, a neural layer."""

    directed_kinds = DIRECTED_KINDS
    examples = (
        "gspcli filter sensors.csv -s temperatures.csv -g heat:t=2 -o smooth.csv",
        "gspcli filter sensors.graphml -a noisy -g lowpass:cutoff=10% -o smooth.png",
        "gspcli filter sensors.graphml -a noisy -g 'expr:x*exp(-x)' -g mexican-hat:n=4 -o bank.npy",
        "gspcli filter communities.graphml -s subjects/subject1.csv --time -g heat:t=0.3 -o steady.csv",
    )

    kernel: Annotated[list[str] | None, Option(f"{', '.join(KERNELS)}. Settings follow a colon.", "KERNEL", "g")] = None
    response: Annotated[Path | None, Option("A gain for each mode.", "FILE")] = None
    convolve: Annotated[Path | None, Option("A signal to convolve with.", "FILE")] = None
    complement: Annotated[bool, Option("Give x − g(L)x.")] = False
    inverse: Annotated[bool, Option("Rebuild the signal from this bank's output.")] = False
    tol: Annotated[
        float | None, Option("Largest relative error: 1e-8; 1e-4 in float32 and for wavelets.", "X", positive=True)
    ] = None
    method: Annotated[
        Literal["exact", "chebyshev"] | None,
        Option("exact or chebyshev; by default the cheapest that keeps --tol.", "NAME"),
    ] = None
    order: Annotated[int | None, Option("Fix the Chebyshev degree, and report the error.", "K", min=0, max=2**17)] = (
        None
    )
    lmax: Lmax = None
    dtype: Annotated[Literal["float64", "float32"], Option("float64 (the default) or float32.", "TYPE")] = "float64"
    mix: Annotated[Path | None, Option("Multiply the columns by this matrix.", "FILE")] = None
    bias: Annotated[Path | None, Option("Then add this row.", "FILE")] = None
    activation: Annotated[Literal["relu", "tanh", "softmax"] | None, Option("Then relu, tanh or softmax.", "NAME")] = (
        None
    )
    summarize: Summary = None

    def __post_init__(self) -> None:
        at_most_one(kernel=self.kernel, response=self.response, convolve=self.convolve)
        at_most_one(time=self.over_time, response=self.response, convolve=self.convolve)
        at_most_one(complement=self.complement, inverse=self.inverse)
        if not (self.kernel or self.response or self.convolve):
            raise UsageError(
                "there is no filter. Give one, such as -g heat:t=1, or --response FILE or --convolve FILE."
            )
        if self.method == "exact" and self.order is not None:
            raise UsageError("--order is the degree of a Chebyshev series, and --method exact has none.")
        check_kernels(self.kernel or ())

    @property
    def accuracy(self) -> Accuracy:
        """What the options ask of the method."""
        return Accuracy(self.tol, self.method, self.order, self.dtype)

    @property
    def uses_direction(self) -> bool:
        return any(map(_is_arc_kernel, self.kernel or ()))

    @property
    def follows_arcs(self) -> bool:
        return self.uses_direction and all(map(_is_arc_kernel, self.kernel or ()))

    def precompute(self, bundle: Bundle) -> Bundle:
        return with_basis(bundle) if plan.worth_keeping_basis(spectrum_cache(bundle), self.accuracy) else bundle

    def run(self, bundle: Bundle) -> Result:
        given, layer = self._read_gains(bundle), None
        if self.mix or self.bias or self.activation:
            from gspcli.commands.filter_layer import read_layer

            layer = read_layer(self.mix, self.bias, self.activation)
        signals = vertex_signal(bundle) if layer or self.over_time or not bundle.coefficients else bundle.coefficients
        cache = on_graph = spectrum_cache(bundle)
        basis = basis_of_coefficients(bundle) if bundle.coefficients else None
        texts, accuracy, facts = self.kernel or (), self.accuracy, dict[str, Any]()
        if timeline := self.timeline(
            first_block(signals, texts, cache) if self.inverse and self.over_time else signals
        ):
            from gspcli.core.time.filter_checks import plan_checked_joint_filter
            from gspcli.core.time.filters import JointSpectrum, resolve_joint_energy_share

            facts["time_weight"] = self.time_weight or 1.0
            cache = joint = JointSpectrum.over(on_graph, timeline, facts["time_weight"])

        def lmax() -> float:
            facts["lmax"] = self.lmax or cache.lmax()
            return float(facts["lmax"])

        kernels = [add_breakpoints(kernel, cache) for kernel in build_kernels(texts, lmax)]
        names = tuple(name for kernel in kernels for name in kernel.names)
        applied = [dual_bank(kernels, cache, signals)] if self.inverse else kernels
        x = signals.values
        if given:
            curves, parts = plan_gains(cache, given, len(x), basis, accuracy, convolve=bool(self.convolve))
            names = tuple(curves.names)
        elif timeline:
            applied = [resolve_joint_energy_share(joint, kernel, x) for kernel in applied]
            parts = [plan_checked_joint_filter(joint, kernel, accuracy) for kernel in applied]
        else:
            applied, parts = plan_kernels(cache, applied, x, basis, accuracy)
        facts |= method_facts(applied, parts, accuracy)

        output = self._filtered(signals, x, names, parts)
        output = layer.apply(output) if layer else output
        if given or any(kernel.matrix == "laplacian" for kernel in kernels):
            bundle = replace(with_default_laplacian(bundle), lmax=on_graph.known_lmax)

        def response() -> Table:
            return as_applied(curves if given else kernel_curves(cache, applied, basis), self.complement, self.inverse)

        result = (coefficient_result if basis else signal_result)(bundle, summarized(output, self.summarize), **facts)
        return replace(result, before=signals, response=response)

    def _read_gains(self, bundle: Bundle) -> Signals | None:
        """Return what `--response` or `--convolve` names."""
        if self.convolve:
            given = completed(read_signals(self.convolve, bundle.graph, SignalLayout()), bundle.graph)
        elif self.response:
            from gspcli.formats.signals.side_tables import read_modes

            given = read_modes(self.response)[0]
        else:
            return None
        return with_parts_joined(given) if bundle.kind in MAGNETIC_KINDS else given

    def _filtered(self, signals: Signals, x: Array, names: tuple[str, ...], parts: list[plan.Filter]) -> Signals:
        """Return a block for each kernel; or for an inverse, their sum. `x` is the signals as a dense array."""
        if self.inverse:
            return without_kernel_axis(signals, names, parts[0].combine(x))
        return stacked_blocks(
            signals, "kernel", names, joined_panels([part.panels(x, self.complement) for part in parts])
        )


def _is_arc_kernel(specification: str) -> bool:
    return specification.strip().lower().startswith(("ppr", "shift"))
