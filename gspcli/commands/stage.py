"""The three kinds of command that can stand in a pipe. Each brings its shared options, and reads what they name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

from gspcli.commands.options import LaplacianOptions, OutputOptions, SignalOptions
from gspcli.core.graph.kinds import DIRECTED_KINDS, MAGNETIC_KINDS, with_kind
from gspcli.core.spectral.statistics import standardized
from gspcli.errors import InputError, UsageError
from gspcli.formats.graphs.build import asymmetry
from gspcli.formats.graphs.reader import read_input
from gspcli.formats.roles.applicability import validate_id_column_applied, validate_layout_applied
from gspcli.formats.signals.concatenation import side_by_side
from gspcli.formats.signals.parts import with_parts_joined
from gspcli.formats.signals.reader import attribute_signal, completed, impulse_signal, known_means, read_signal_files
from gspcli.formats.signals.sources import resolve_sources
from gspcli.formats.tables.columns import select_signals
from gspcli.model.arrays import is_complex
from gspcli.model.bundle import Bundle
from gspcli.model.graph import Graph
from gspcli.model.option import Option, OptionGroup
from gspcli.model.read_options import ReadOptions, SignalLayout
from gspcli.model.result import Result
from gspcli.model.signals import Signals
from gspcli.runtime.progress import note


@dataclass(frozen=True, kw_only=True)
class Stage(ABC):
    """A command with a result. A direct subclass makes its own graph, and so can only start a pipe.

    A subclass declares its own options as fields, and refuses those that do not fit together in `__post_init__`.
    """

    examples: ClassVar[tuple[str, ...]]
    reports: ClassVar[bool] = False
    """A pipe gets its table as TSV, and not the bundle."""
    directed_kinds: ClassVar[tuple[str, ...]] = ()
    """The Laplacians of arcs that it works under. It refuses the others, and unless magnetic, complex signals."""
    ignores_exported_matrix: ClassVar[bool] = False
    """Its result cannot be mistaken for one about a matrix that the previous stage exported."""

    laplacian: Annotated[LaplacianOptions, OptionGroup("The Laplacian")]
    output: Annotated[OutputOptions, OptionGroup("Output and resources")]

    @classmethod
    def reports_with(cls, options: Mapping[str, object]) -> bool:
        """Return `reports` for these options, which may change what the command gives."""
        return cls.reports

    @abstractmethod
    def run(self, bundle: Bundle) -> Result:
        """Return the result for the bundle that `prepare` gave."""

    @abstractmethod
    def read(self) -> Bundle:
        """Return the bundle to start from, where no earlier stage has passed one on."""

    def prepare(self, bundle: Bundle) -> Bundle:
        """Return the bundle with what the shared options add to it."""
        kind, signals = self.laplacian.laplacian or bundle.kind, bundle.signals
        name = type(self).__name__.lower()
        if kind in DIRECTED_KINDS and kind not in self.directed_kinds:
            raise UsageError(
                f"{name} has no meaning under -L {kind}. Give it -L combinatorial or normalized, for the symmetric "
                f"graph; or follow the arcs with spectrum, density, gft, igft, filter or energy."
            )
        if signals and is_complex(signals.data) and "magnetic" not in self.directed_kinds:
            raise InputError(
                f"{name} needs real signals, and these are complex. Write them as a table, whose columns NAME_re and "
                "NAME_im are real."
            )
        if bundle.exported_matrix and not (self.laplacian.laplacian or self.ignores_exported_matrix):
            raise UsageError(
                f"the last stage exported the matrix {bundle.exported_matrix}, but {name} would use the Laplacian of "
                "the graph instead. To do that, give it -L KIND. To apply the matrix, use `filter -g gcn` or poly."
            )
        return with_kind(replace(bundle, exported_matrix=None), kind, self.laplacian.charge)

    def precompute(self, bundle: Bundle) -> Bundle:
        """Return the bundle with what this stage would otherwise compute anew for each signal file of a batch."""
        return bundle


@dataclass(frozen=True, kw_only=True)
class GraphStage(Stage):
    """A command that reads a graph file or a bundle."""

    input: Annotated[
        Path | None, Option("A graph file or a bundle; - or none is standard input.", "INPUT", positional=True)
    ] = None
    reading: Annotated[ReadOptions, OptionGroup("Reading the graph")]

    @property
    def uses_direction(self) -> bool:
        """Whether it does something with the arcs even under a symmetric Laplacian."""
        return False

    def read(self) -> Bundle:
        follows_arcs = self.laplacian.laplacian in DIRECTED_KINDS
        if follows_arcs and self.reading.symmetrize:
            raise UsageError(f"-L {self.laplacian.laplacian} follows the arcs, which --symmetrize merges. Give one.")
        options = replace(self.reading, directed=True) if follows_arcs else self.reading
        return read_input(self.input, options, follows_arcs=self.follows_arcs)

    @property
    def follows_arcs(self) -> bool:
        """Whether its result follows the arcs of a directed graph, even under a symmetric Laplacian."""
        return False

    def validate_id_column(self, graph: Graph) -> None:
        """Raise an error if `--id-column` applied to no table."""
        validate_id_column_applied(self.reading, graph)

    def prepare(self, bundle: Bundle) -> Bundle:
        self.validate_id_column(bundle.graph)
        bundle = super().prepare(bundle)
        may_follow_arcs = self.uses_direction or bundle.kind in DIRECTED_KINDS
        if self.reading.directed and not may_follow_arcs and (lost := asymmetry(bundle.graph)):
            note(f"this works on the symmetric graph, in spite of --directed ({lost}).")
        return bundle


@dataclass(frozen=True, kw_only=True)
class SignalStage(GraphStage):
    """A command that also reads signals on the nodes."""

    signals: Annotated[SignalOptions, OptionGroup("Signals")]

    def prepare(self, bundle: Bundle) -> Bundle:
        given = self._given(bundle)
        for name in ("center", "standardize", "missing", "fill") if given is None else ():
            value = getattr(self.signals, name)
            if value is not None and value is not False:
                raise UsageError(f"--{name} needs a signal on the nodes.")
        return super().prepare(bundle if given is None else bundle.holding(self.cleaned(given, bundle.graph)))

    @property
    def keeps_gaps(self) -> bool:
        """Whether the command takes signals with missing values."""
        return False

    @property
    def needs_time(self) -> bool:
        """Whether the result depends on which axis of the signals is time, and on the order of the steps."""
        return self.signals.standardize

    @property
    def signal_paths(self) -> list[Path]:
        """The files that the options for reading signals apply to."""
        return self.signals.signal or []

    @cached_property
    def _applied_options(self) -> set[str]:
        return set()

    def make_layout(self, graph: Graph) -> SignalLayout:
        """Return where in their files the signals are."""
        options = self.signals
        layout = SignalLayout(
            columns=tuple(options.column or ()),
            id_column=self.reading.id_column,
            header=options.signal_header,
            nodes_in=options.nodes_in,
            variable=options.signal_variable,
            missing=tuple(options.missing or ()),
            time_axis=options.time_axis,
            needs_time=self.needs_time,
            is_shared="id_column" in graph.reading or len(self.signal_paths) > 1,
            applied=self._applied_options,
        )
        if "id_column" in graph.reading:  # a node table has that column
            layout.applied.add("id_column")
        return layout

    def validate_id_column(self, graph: Graph) -> None:
        """Do nothing: the option may apply to a signal file, so it is validated with the signal options."""

    def validate_signal_options(self, graph: Graph) -> None:
        """Raise an error if an option for reading signals applied to none of `signal_paths`, once all are read."""
        validate_layout_applied(list(map(str, self.signal_paths)), self.make_layout(graph))

    def cleaned(self, signals: Signals, graph: Graph) -> Signals:
        """Return signals with their gaps filled or refused, then standardised and centred if that is asked for."""
        if self.signals.missing:
            from gspcli.formats.signals.missing_codes import without_numeric_codes

            signals = without_numeric_codes(signals, self.signals.missing)
        signals = completed(signals, graph, self.signals.fill, self.keeps_gaps)
        if self.signals.standardize:
            if self.keeps_gaps and self.signals.fill is not None:
                raise UsageError("--fill is in the signals' own units, which --standardize removes. Give one of them.")
            signals = standardized(signals)
        return signals.holding(signals.values - known_means(signals)) if self.signals.center else signals

    def _given(self, bundle: Bundle) -> Signals | None:
        options, graph = self.signals, bundle.graph
        parts = [attribute_signal(graph, name) for name in options.attribute or ()]
        parts += [impulse_signal(graph, node) for node in options.impulse or ()]
        layout = self.make_layout(graph)
        if options.signal:
            allow_gaps = self.keeps_gaps or options.fill is not None
            read = read_signal_files(options.signal, graph, layout, allow_gaps)
            parts.insert(
                0, with_parts_joined(read) if (self.laplacian.laplacian or bundle.kind) in MAGNETIC_KINDS else read
            )
        elif options.column:
            if parts or not bundle.signal:
                raise UsageError("--column narrows -s FILE, or the bundle's signal. For a node attribute, use -a.")
            parts = [select_signals("the bundle", bundle.signal, replace(layout, is_shared=False))]
        if self.signal_paths == (options.signal or []):  # otherwise the command has more files to read
            self.validate_signal_options(graph)
        signals = side_by_side(parts) if parts else bundle.signal
        return signals and resolve_sources(signals, graph)
