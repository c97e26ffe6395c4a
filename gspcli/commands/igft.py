"""`igft`: from the modes back to the nodes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np

from gspcli.commands.basis import with_basis
from gspcli.commands.options import Columns
from gspcli.commands.results import signal_result
from gspcli.commands.stage import GraphStage
from gspcli.core.graph.kinds import DIRECTED_KINDS, MAGNETIC_KINDS, laplacian_of
from gspcli.core.spectral.fourier import synthesise
from gspcli.errors import InputError, UsageError
from gspcli.formats.signals.parts import with_parts_joined
from gspcli.formats.tables.columns import narrowed
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.result import Result


@dataclass(frozen=True, kw_only=True)
class Igft(GraphStage):
    """The inverse graph Fourier transform."""

    directed_kinds = DIRECTED_KINDS
    examples = (
        "gspcli gft sensors.graphml -a noisy | gspcli filter -g lowpass:modes=20 | gspcli igft -o smooth.csv",
        "gspcli gft sensors.graphml -a noisy --format npy | gspcli igft sensors.graphml --coefficients -",
    )

    coefficients: Annotated[Path | None, Option("A row for each mode; by default the bundle's.", "FILE")] = None
    column: Columns = None

    def run(self, bundle: Bundle) -> Result:
        """Replace coefficients, the bundle's or given ones, with their signal."""
        if self.coefficients:
            bundle = self._load_coefficients(bundle, self.coefficients)
        elif self.column and bundle.coefficients:
            bundle = bundle.holding(narrowed("the bundle", bundle.coefficients, tuple(self.column)), "modes")
        if not bundle.coefficients:
            raise UsageError("there are no coefficients. Pipe in `gspcli gft`, or give --coefficients FILE.")
        assert bundle.spectrum is not None
        values = synthesise(laplacian_of(bundle), bundle.spectrum, bundle.coefficients.values)
        return signal_result(bundle, bundle.coefficients.holding(values))

    def _load_coefficients(self, bundle: Bundle, path: Path) -> Bundle:
        """Return the bundle with the file's coefficients and their basis. A mode without a row is zero."""
        from gspcli.formats.signals.side_tables import read_modes

        coefficients, eigenvalues, indices = read_modes(path, tuple(self.column or ()))
        coefficients = with_parts_joined(coefficients) if bundle.kind in MAGNETIC_KINDS else coefficients
        stored = bundle.spectrum if bundle.spectrum and bundle.spectrum.eigenvectors is not None else None
        if indices is None:
            indices = np.arange(len(coefficients.values))
            indices += stored.first if stored and len(indices) <= len(stored.eigenvalues) else 0
        if stored and stored.first <= indices[0] and indices[-1] < stored.first + len(stored.eigenvalues):
            bundle = replace(bundle.holding(), spectrum=stored.lowest(int(indices[-1]) + 1 - stored.first))
        elif indices[-1] >= len(bundle.graph.nodes):
            raise InputError(
                f"{path} has coefficients up to mode {indices[-1]:,}, for {len(bundle.graph.nodes):,} nodes. "
                "Give a row for each mode; their indices count from 0."
            )
        else:
            bundle = with_basis(replace(bundle.holding(), spectrum=None), int(indices[-1]) + 1)
        basis = bundle.spectrum
        assert basis is not None
        rows = indices - basis.first
        tolerance = 1e-3 * np.nanmax(basis.eigenvalues)
        if eigenvalues is not None and (abs(eigenvalues - basis.eigenvalues[rows]) > tolerance).any():
            raise InputError(
                f"the eigenvalues in {path} are not those of this basis. Use the graph and -L that made it."
            )
        values = np.zeros((len(basis.eigenvalues), len(coefficients.names)), coefficients.values.dtype)
        values[rows] = coefficients.values
        return bundle.holding(coefficients.holding(values), "modes")
