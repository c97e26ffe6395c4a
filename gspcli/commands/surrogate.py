"""`surrogate`: random copies of the signals, to test a result against."""

from dataclasses import dataclass
from typing import Annotated, Literal

from gspcli.commands.basis import with_basis, with_full_basis
from gspcli.commands.options import Seed
from gspcli.commands.results import signal_result, stacked_blocks, vertex_signal
from gspcli.commands.stage import SignalStage
from gspcli.core.graph.kinds import laplacian_of
from gspcli.core.spectral.fourier import is_full_basis
from gspcli.core.spectral.surrogates import flip_signs, permute_nodes
from gspcli.errors import UsageError
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Surrogate(SignalStage):
    """Copies with the same power spectrum, or with the same values on other nodes."""

    directed_kinds = ("chung",)
    examples = (
        "gspcli surrogate sensors.graphml -a clean -n 8 -o copies.png",
        "gspcli surrogate sensors.graphml -a noisy -n 99 --method permute | gspcli energy",
    )

    n: Annotated[int, Option("The number of copies of each signal; 1 by default.", "N", min=1, max=10**6)] = 1
    method: Annotated[Literal["signs", "permute"], Option("signs (the default) or permute.", "NAME")] = "signs"
    k: Annotated[int | None, Option("Flip only the K lowest modes singly, and the rest as one.", "K", min=1)] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.k and self.method == "permute":
            raise UsageError("-k belongs with --method signs.")

    def precompute(self, bundle: Bundle) -> Bundle:
        if self.method == "permute":
            return bundle
        if self.k:
            return with_basis(bundle, self.k)
        return with_full_basis(bundle, "Flip only the lowest modes with -k K, or use --method permute.")

    def run(self, bundle: Bundle) -> Result:
        """Replace the signals with their copies, one block of all the signals after another."""
        signals = vertex_signal(bundle)
        bundle = self.precompute(bundle)
        if self.method == "permute":
            copies = permute_nodes(signals.values, self.n, self.seed)
        else:
            assert bundle.spectrum is not None
            if not is_full_basis(bundle.spectrum):
                note(f"the modes above the lowest {self.k:,} share one sign, so each copy keeps their pattern.")
            copies = flip_signs(laplacian_of(bundle), bundle.spectrum, signals.values, self.n, self.seed)
        labels = tuple(f"copy{number}" for number in range(self.n))
        return signal_result(bundle, stacked_blocks(signals, "copy", labels, copies), method=self.method)
