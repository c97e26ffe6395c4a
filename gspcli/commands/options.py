"""The options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from gspcli.core.graph.kinds import ALL_KINDS
from gspcli.formats.registry import FORMATS
from gspcli.model.option import Option

PLOT_FORMATS = ("png", "svg", "pdf")
OUTPUT_FORMATS = (*(name for name, format in FORMATS.items() if format.write), *PLOT_FORMATS, "table")
_NODE_AXES = ("rows", "columns", "0", "1", "2")

Lmax = Annotated[float | None, Option("The λmax that scales kernels; by default the true one.", "X", positive=True)]
Seed = Annotated[int, Option("Seed of the random choices; 0 by default.", "N", min=0)]
Columns = Annotated[list[str] | None, Option("Take only this column. By default, every numeric one.", "NAME")]
Summary = Annotated[
    Literal["mean", "rms"] | None, Option("Reduce the signals to one column for each kernel: mean or rms.", "HOW")
]
TimeAxis = Annotated[
    int | None, Option("An array's axis of time, from 0; by default the longest but the nodes'.", "N", min=0, max=2)
]
ResidualTolerance = Annotated[float | None, Option("Largest ‖Lu − λu‖/λmax; 1e-10 by default.", "X", positive=True)]


@dataclass(frozen=True, kw_only=True)
class LaplacianOptions:
    """Which Laplacian."""

    laplacian: Annotated[
        str | None,
        Option(
            f"{', '.join(ALL_KINDS)}. The first is the default, and a pipe passes it on.",
            "KIND",
            "L",
            choices=ALL_KINDS,
        ),
    ] = None
    charge: Annotated[
        float | None, Option("A magnetic Laplacian's phase on an arc, in turns; 0.25 by default.", "Q", min=-1, max=1)
    ] = None


@dataclass(frozen=True, kw_only=True)
class WritingOptions:
    """How results are written, by a single command or by a batch."""

    format: Annotated[
        str | None,
        Option(f"{', '.join(OUTPUT_FORMATS)}; by default the extension decides.", "NAME", choices=OUTPUT_FORMATS),
    ] = None
    plot: Annotated[
        list[str] | None,
        Option("Set a plot's title, label, cmap, range, size, dpi, coordinates, signals or edges.", "KEY=VALUE"),
    ] = None
    force: Annotated[bool, Option("Replace files that exist.")] = False
    quiet: Annotated[bool, Option("No notes and no progress.", short="q")] = False
    threads: Annotated[int | None, Option("Use at most this many threads.", "N", min=1)] = None


@dataclass(frozen=True, kw_only=True)
class OutputOptions(WritingOptions):
    """Where a single command's result goes."""

    output: Annotated[Path | None, Option("Write here, and not to standard output.", "FILE", "o")] = None


@dataclass(frozen=True, kw_only=True)
class SignalOptions:
    """The signals, which replace any that the bundle holds."""

    signal: Annotated[list[Path] | None, Option("A table, an array, a sparse matrix, a bundle, or -.", "FILE", "s")] = (
        None
    )
    signal_variable: Annotated[str | None, Option("Which array or sheet, in a file of several.", "NAME")] = None
    column: Annotated[list[str] | None, Option("Take only this column.", "NAME")] = None
    attribute: Annotated[list[str] | None, Option("Take this node attribute as a signal.", "ATTR", "a")] = None
    impulse: Annotated[list[str] | None, Option("A signal that is 1 at this node and 0 elsewhere.", "NODE")] = None
    signal_header: Annotated[bool | None, Option("Whether the signals' first row is a header.")] = None
    nodes_in: Annotated[
        str | None,
        Option(
            "Where the nodes are: rows, columns (for time × nodes), or an array's axis from 0.",
            "WHERE",
            choices=_NODE_AXES,
        ),
    ] = None
    time_axis: TimeAxis = None
    missing: Annotated[list[str] | None, Option("A value that means missing, such as -999.", "CODE")] = None
    fill: Annotated[float | None, Option("Put this for missing values, in the signals' own units.", "X")] = None
    center: Annotated[bool, Option("Subtract each signal's mean.")] = False
    standardize: Annotated[bool, Option("Give each node mean 0 and deviation 1 across the signals.")] = False
