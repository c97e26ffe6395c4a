"""Runs the stages of a batch on one file after another."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gspcli.cli.batch.output import write_output
from gspcli.cli.batch.provenance import Provenance
from gspcli.cli.batch.recipe import Recipe
from gspcli.cli.batch.records import get_source_name
from gspcli.cli.batch.stages import depends_on_file, fill_stage, has_variable_settings, list_input_templates
from gspcli.cli.batch.summary import create_notes
from gspcli.cli.batch.task import Outcome, Task
from gspcli.cli.batch.template import fill_template, get_placeholder_values, has_placeholder
from gspcli.cli.invocation import Invocation, construct
from gspcli.cli.runner import run_stage, serialize_result
from gspcli.commands.stage import GraphStage, Stage
from gspcli.display.plots.settings import PlotSettings
from gspcli.errors import explain
from gspcli.formats.graphs.reader import read_input
from gspcli.model.bundle import Bundle
from gspcli.model.read_options import ReadOptions
from gspcli.model.result import Result
from gspcli.runtime.progress import Collector, listening


@dataclass(frozen=True)
class Pipeline:
    """Everything that a worker needs besides its tasks."""

    stages: tuple[Invocation, ...]
    recipe: Recipe
    output_format: str | None
    plot_templates: tuple[str, ...]
    returns_tables: bool
    shared_bundle: Bundle | None = None
    """The input of `stages`, if it is the same for all files."""
    working_directory: str = ""
    """The base of relative paths, for workers that run in another directory."""

    @classmethod
    def create(
        cls,
        stages: Sequence[Invocation],
        output_format: str | None = None,
        plot_templates: Sequence[str] = (),
        returns_tables: bool = False,
    ) -> "Pipeline":
        """Return the pipeline with its recipe.

        Parameters
        ----------
        stages
            The result of `parse_stages`.
        output_format
            The format of each file's output, if there is one.
        plot_templates
            The values of `--plot`, which may hold placeholders.
        returns_tables
            Whether each outcome includes the result's table.
        """
        options = [(stage.name, [item for item in stage.values.items() if item[0] != "quiet"]) for stage in stages]
        input_templates = [template for stage in stages for template in list_input_templates(stage)]
        recipe = Recipe.create((options, output_format, list(plot_templates)), input_templates)
        return cls(tuple(stages), recipe, output_format, tuple(plot_templates), returns_tables)

    def precompute(self) -> "Pipeline":
        """Compute what all files share: the leading stages, the graph, and its basis."""
        stages = list(self.stages)
        bundle = None
        while not depends_on_file(stages[0]):
            bundle = _run_stage(stages.pop(0), bundle).bundle
        first = stages[0]
        if bundle is None and issubclass(first.declaration, GraphStage) and not first.values.get("edge_attribute"):
            read_options = construct(ReadOptions, first.values)
            if not has_placeholder([first.values["input"], *vars(read_options).values()]):
                follows_arcs = not has_variable_settings(first) and first.command().follows_arcs
                bundle = read_input(first.values["input"], read_options, follows_arcs=follows_arcs)
        if bundle and not (bundle.coefficients or bundle.edge_signal or has_variable_settings(first)):
            stage = first.command()
            prepared = Stage.prepare(stage, bundle)
            precomputed = stage.precompute(prepared)
            if precomputed is not prepared:
                bundle = precomputed
        return replace(self, stages=tuple(stages), shared_bundle=bundle)

    def run_task(self, task: Task) -> Outcome:
        """Run the stages on one file. Any exception becomes the failure of that task."""
        values = get_placeholder_values(task.path, task.relative_path)
        collector = Collector()
        try:
            with listening(collector):
                provenance = self.recipe.read_provenance(task, self.working_directory)
                stages = [fill_stage(stage, values, self.working_directory) for stage in self.stages]
                bundle = self.shared_bundle
                for stage in stages[:-1]:
                    bundle = _run_stage(stage, bundle).bundle
                result = _run_stage(stages[-1], bundle, self.output_format or "table")
                table = _serialize_table(result, task.path) if self.returns_tables else None
                self._write_result(task, values, result, provenance)
        except Exception as error:
            return Outcome(task.number, explain(error)[0])
        input_paths = [path for stage in stages for path in list_input_templates(stage)] if collector.notes else []
        return Outcome(task.number, None, create_notes(collector.notes, task.path, input_paths), table, provenance)

    def _write_result(self, task: Task, values: dict[str, str], result: Result, provenance: Provenance) -> None:
        if task.output is None or self.output_format is None:
            return
        output_path = os.path.join(self.working_directory, task.output)
        source = get_source_name(os.path.join(self.working_directory, task.path), output_path)
        plot = PlotSettings.parse([fill_template(template, values) for template in self.plot_templates])
        serialize = partial(serialize_result, result, self.output_format, plot)
        write_output(output_path, serialize, task.write_mode, source, provenance)


def _run_stage(stage: Invocation, bundle: Bundle | None, output_format: str = "h5") -> Result:
    return run_stage(stage, stage.command(format=output_format), bundle)


def _serialize_table(result: Result, input_path: str) -> bytes:
    from gspcli.formats.tables.concatenated import pack

    return pack(result.table().in_real_parts(), input_path)
