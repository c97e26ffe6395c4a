"""Runs a parsed stage: read, compute, write."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO

from gspcli import __version__
from gspcli.cli.invocation import Invocation
from gspcli.commands.options import OUTPUT_FORMATS, PLOT_FORMATS
from gspcli.commands.stage import Stage
from gspcli.display.plots.settings import PlotSettings
from gspcli.errors import UsageError
from gspcli.formats.files import output
from gspcli.formats.registry import FORMATS, load
from gspcli.model.bundle import Bundle
from gspcli.model.result import Result
from gspcli.runtime import preload
from gspcli.runtime.progress import progress, recorded_notes

_EXTENSIONS = {**{name: name for name in OUTPUT_FORMATS}, "hdf5": "h5", "tab": "tsv"}
_TEXT = ("svg", "table", *(name for name, format in FORMATS.items() if format.text))


def run_alone(invocation: Invocation) -> None:
    """Run one command from its input to its output. All that can be refused early is."""
    values = invocation.values
    path = None if str(values["output"]) == "-" else values["output"]
    format = choose_format(path, values["format"], invocation.declaration.reports_with(values))
    plot = parse_plot_settings(values.get("plot") or (), format)
    stdin_options = [name for name, value in invocation.iterate_values() if value == Path("-") and name != "output"]
    if "input" in values and values["input"] is None:
        stdin_options.append("input")
    if len(stdin_options) > 1:
        raise UsageError("two inputs cannot both come from standard input. Name a file for one of them.")
    stage = invocation.command(format=format)
    if path:
        output.check_destination(path, values["force"])
    if "input" in values and str(values["input"] or "-") == "-" and sys.stdin and not sys.stdin.isatty():
        drawing = ["gspcli.display.plots.render"] if format in PLOT_FORMATS else []
        preload.load_while_waiting(sys.stdin.buffer, "gspcli.formats.bundle", *drawing)
    _write_result(run_stage(invocation, stage, None), path, format, plot, values["force"])


def run_stage(invocation: Invocation, stage: Stage, bundle: Bundle | None) -> Result:
    """Run a stage on the bundle, or with none on its own input, and add it to the history with its notes."""
    with recorded_notes() as notes:
        result = stage.run(stage.prepare(bundle or stage.read()))
    entry = {"command": invocation.name, "arguments": invocation.arguments, "version": __version__, **result.facts}
    return replace(result, bundle=result.bundle.recording(entry | ({"notes": notes} if notes else {})))


def choose_format(path: Path | None, named: str | None, report: bool = False) -> str:
    """Return the format that is named, or that the extension implies, or that suits standard output."""
    if path is None:
        if sys.stdout is None:
            raise UsageError("standard output is closed. Use -o FILE.")
        terminal = sys.stdout.isatty()
        if terminal and named and named not in _TEXT:
            raise UsageError(f"{named} is binary, and this is a terminal. Use -o FILE, or a pipe.")
        return named or ("table" if terminal else "tsv" if report else "h5")
    chosen = named or _EXTENSIONS.get(path.suffix.lower()[1:])
    if chosen is None:
        raise UsageError(
            f"the extension of {path} names no format. Use one of .{', .'.join(OUTPUT_FORMATS[:-1])}, or --format."
        )
    return chosen


def parse_plot_settings(pairs: Sequence[str], format: str | None) -> PlotSettings:
    """Return what `--plot` asks for, or refuse it if the output is no plot."""
    settings = PlotSettings.parse(pairs)
    if pairs and format not in PLOT_FORMATS:
        raise UsageError("--plot sets the look of a plot, and the output is none. Use -o with .png, .svg or .pdf.")
    return settings


def serialize_result(result: Result, format: str, plot: PlotSettings, file: IO[bytes], styled: bool = False) -> None:
    """Write `result` to a binary file.

    Parameters
    ----------
    format
        One of `OUTPUT_FORMATS`.
    plot
        The settings for a plot format.
    styled
        Whether the `table` format may use terminal colours and the terminal's width.
    """
    if format == "table":
        from gspcli.display import terminal

        file.write(terminal.render(result, styled).encode(errors="replace"))
    elif format in PLOT_FORMATS:
        from gspcli.display.plots import render

        render.write(result, file, format, plot)
    elif writer := FORMATS[format].write:
        load(writer)(result, file)


def _write_result(result: Result, path: Path | None, format: str, plot: PlotSettings, force: bool) -> None:
    # Standard output gets no progress line: the next stage, or the text itself, may share the terminal.
    progress_line = nullcontext() if path is None else progress(f"writing {path}")
    with progress_line, output.open_output(path, force) as file:
        serialize_result(result, format, plot, file, styled=path is None and sys.stdout.isatty())
