"""The Typer app, and one run of it from arguments to exit status."""

import inspect
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Annotated, Any, get_origin

import typer
from typer.core import TyperCommand, TyperGroup

from gspcli import __version__
from gspcli.cli.command_table import COMMANDS, load
from gspcli.cli.invocation import Invocation, Parameter, parameters
from gspcli.display.messages import Messages
from gspcli.errors import UsageError, explain, option
from gspcli.model.option import alternatives
from gspcli.runtime import platform, process
from gspcli.runtime.progress import listening
from gspcli.runtime.threads import limit_threads

_HELP = ["-h", "--help"]
_EXAMPLES = (
    "gspcli spectrum sensors.graphml -k 8",
    "gspcli filter sensors.graphml -a noisy -g heat:t=2 -o smooth.png",
    "gspcli generate ring:n=64 | gspcli gft --impulse 0",
)


class _BareFlags:
    """Typer would show `<bool>` after the flags that it adds itself, as if they took a value."""

    def get_params(self, ctx: Any) -> Any:
        declared = super().get_params(ctx)  # type: ignore[misc]
        for parameter in declared:
            parameter.metavar = parameter.metavar or " "
        return declared


class _Command(_BareFlags, TyperCommand):
    """Typer splits the words, and we convert them: its converter, Pydantic, would add a fifth to a small job."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # which is the shell's completion
            given, extra, _ = self.make_parser(ctx).parse_args(args=list(args))
            if not (extra or given.get("help")):
                declared = parameters(load(str(self.name)))
                ctx.params = {each.name: each.converted(given.get(each.name)) for each in declared}
                return []
        return super().parse_args(ctx, args)


class _Group(_BareFlags, TyperGroup):
    pass


def build(names: Collection[str] = ()) -> Any:
    """Return the command line with these commands. With none, it only lists them all, and loads none."""
    app = typer.Typer(
        name="gspcli",
        cls=_Group,
        help="Graph signal processing for the Unix shell. "
        "Commands read a graph file or a bundle, and chain through pipes.",
        epilog=_epilog(_EXAMPLES, ""),
        context_settings={"help_option_names": _HELP},
        pretty_exceptions_enable=False,
    )
    version_option = typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")

    @app.callback()
    def root(version: Annotated[bool, version_option] = False) -> None:
        pass

    for name in names or COMMANDS:
        entry, epilog = COMMANDS[name], _epilog(load(name).examples, " " + name) if names else None
        callback = _callback(name, parameters(load(name)) if names else [])
        app.command(name, cls=_Command, help=entry.summary, epilog=epilog, rich_help_panel=entry.group)(callback)
    return typer.main.get_command(app)


def _callback(name: str, declared: list[Parameter]) -> Callable[..., Invocation]:
    """Return a function whose signature tells Typer of the options, and which only collects their values."""

    def collect(**values: Any) -> Invocation:
        return Invocation(name, values)

    collect.__annotations__ = {each.name: Annotated[each.type, _for_typer(each)] for each in declared}
    collect.__signature__ = inspect.Signature([  # type: ignore[attr-defined]
        inspect.Parameter(
            each.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if each.required else each.default,
            annotation=collect.__annotations__[each.name],
        )
        for each in declared
    ])  # fmt: skip
    return collect


def _for_typer(parameter: Parameter) -> Any:
    described = parameter.option
    shown: dict[str, Any] = {"help": described.help, "metavar": described.metavar or " ", "show_default": False}
    if described.positional:
        return typer.Argument(autocompletion=described.complete, **shown)
    if any(get_origin(kind) is list for kind in alternatives(parameter.type)):
        shown["help"] += " May be repeated."
    name = described.name or parameter.name
    flag = f"{option(name)}/{option(name, False)}" if parameter.type == bool | None else option(name)
    flags = [f"-{described.short}", flag] if described.short else [flag]
    return typer.Option(*flags, rich_help_panel=parameter.group, **shown)


def parse(arguments: Sequence[str]) -> Invocation | int:
    """Return what the arguments ask for; or the status, if Typer has answered them itself, as with --help."""
    named = [name for name in arguments[:1] if name in COMMANDS]
    try:
        if named:
            outcome = (
                build(named)
                .commands[named[0]]
                .main(arguments[1:], f"gspcli {named[0]}", standalone_mode=False, help_option_names=_HELP)
            )
        else:
            listed = build(COMMANDS if "_GSPCLI_COMPLETE" in os.environ else ())
            outcome = listed.main(arguments, "gspcli", standalone_mode=False)
    except (typer.TyperException, UsageError) as error:
        message = " ".join((str(error) if isinstance(error, UsageError) else error.format_message()).split()).rstrip(
            "."
        )
        raise UsageError(
            f"{message}{'' if message.endswith('?') else '.'} See `{' '.join(['gspcli', *named])} -h`."
        ) from None
    if isinstance(outcome, Invocation) and not named:
        raise UsageError("the command must come first. See `gspcli -h`.")
    return replace(outcome, arguments=tuple(arguments[1:])) if isinstance(outcome, Invocation) else int(outcome or 0)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. Every failure ends here, as a message."""
    messages = Messages(" ".join(["gspcli", *(name for name in arguments[:1] if name in COMMANDS)]))
    try:
        invocation = parse(arguments if arguments or "_GSPCLI_COMPLETE" in os.environ else ["--help"])
        if isinstance(invocation, int):
            return invocation
        messages.quiet = invocation.values.get("quiet", False)
        if threads := invocation.values.get("threads"):
            limit_threads(threads)
        with listening(messages), process.undo_on_signal(messages.close):
            if hasattr(invocation.declaration, "main"):  # it is no stage, and does its own input and output
                return int(invocation.command().main())
            from gspcli.cli.runner import run_alone

            run_alone(invocation)
        return 0
    except SystemExit as done:  # shell completion, or help into a closed pipe
        return done.code if isinstance(done.code, int) else 0
    except BrokenPipeError:
        return 141
    except Exception as error:
        if os.environ.get("GSPCLI_DEBUG"):
            raise
        # A library that runs out of address space while it loads may fail in any of these ways.
        is_starved = type(error) in (ImportError, SystemError) and platform.address_space_limit()
        message, status = explain(MemoryError() if is_starved else error)
        messages.alert(message)
        return status
    finally:
        messages.close()


def _version(wanted: bool) -> None:
    if wanted:
        print(f"gspcli {__version__}")
        raise typer.Exit


def _epilog(examples: Sequence[str], page: str) -> str:
    return "\n\n".join(["Examples:", *examples, f"The manual: gspcli man{page}"])
