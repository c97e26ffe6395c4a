"""`gspcli batch`: its options."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from gspcli.commands.options import WritingOptions
from gspcli.errors import UsageError
from gspcli.model.option import Option, OptionGroup, at_most_one


@dataclass(frozen=True, kw_only=True)
class Batch:
    """What to run on which files, and where the results go."""

    examples = (
        "gspcli batch 'spectrum -k 4' molecules/ -o 'out/{stem}.npy'",
        "gspcli batch 'laplacian -L normalized | energy -a charge' molecules/ --concat energy.csv",
        "gspcli batch 'gft communities.graphml -s {path}' subjects/ -o 'modes/{stem}.csv'",
    )

    stages: Annotated[str, Option("Commands, with | between them, in quotes.", "STAGES", positional=True)]
    paths: Annotated[list[Path], Option("Files, or directories to search.", "PATH...", positional=True)]
    output: Annotated[
        str | None, Option("Each file's output, with {path}, {stem}, {name}, {dir} or {rel}.", "TEMPLATE", "o")
    ] = None
    concat: Annotated[Path | None, Option("Join all tables into one csv, tsv, json or parquet file.", "FILE")] = None
    glob: Annotated[list[str] | None, Option("Only files that match.", "PATTERN")] = None
    jobs: Annotated[int | None, Option("Workers; by default one a core.", "N", "j", min=1)] = None
    resume: Annotated[bool, Option("Compute only what is missing or stale.")] = False
    dry_run: Annotated[bool, Option("List each file with its output, and do nothing.")] = False
    scheduler: Annotated[str | None, Option("Run on this Dask cluster.", "ADDRESS")] = None
    writing: Annotated[WritingOptions, OptionGroup("Output and resources")]

    def __post_init__(self) -> None:
        at_most_one(resume=self.resume, force=self.writing.force)
        if not (self.output or self.concat or self.dry_run):
            raise UsageError("an output is required: give -o TEMPLATE or --concat FILE.")

    def main(self) -> int:
        """Run the batch, and return the exit status."""
        from gspcli.cli.batch import run

        request = run.Request(
            stages=self.stages,
            paths=self.paths,
            globs=self.glob or [],
            output_template=self.output,
            output_format=self.writing.format,
            plot_templates=self.writing.plot or (),
            concat_path=self.concat,
            resume=self.resume,
            force=self.writing.force,
        )
        if self.dry_run:
            run.print_plan(request)
        else:
            run.run_batch(request, self.jobs, self.writing.threads, self.scheduler)
        return 0
