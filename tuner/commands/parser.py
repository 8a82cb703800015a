"""Makes the command line from the options' declarations, with Click."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import click
from pydantic.fields import FieldInfo

from tuner import __version__
from tuner.commands.catalogue import COMMANDS
from tuner.commands.help import Command, Commands
from tuner.spec.flags import Flag, spelt, takes_pairs

# Takes a command's name and the options that were given, as text. Returns the exit status.
Dispatch = Callable[[str, Mapping[str, object]], int]


def build_parser(dispatch: Dispatch) -> click.Group:
    group = Commands(
        "debias-tune",
        help="Find a table's shortcuts, train against them, and learn which methods really help.",
        no_args_is_help=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, command in COMMANDS.items():
        flags = list(command.options.flags(name))
        arguments = [f"{flag.metavar}: {flag.help}" for _, _, flag in flags if flag.positional]
        group.add_command(
            Command(
                name,
                params=[_parameter(*declared) for declared in flags],
                callback=partial(_call, dispatch, name),
                help="\n\n".join([command.purpose, *arguments]),
                short_help=command.purpose,
            )
        )
    for each in (group, *group.commands.values()):
        click.version_option(__version__, message="debias-tune %(version)s")(each)
    return group


def _call(dispatch: Dispatch, command: str, /, **values: object) -> int:
    """Defaults are left to the options' model, so that a study file can set them."""
    context, given = click.get_current_context(), {}
    once = {
        name: spelt(name, flag) for name, _, flag in COMMANDS[command].options.flags() if not flag.repeated
    }
    for name, value in values.items():
        if context.get_parameter_source(name) is not click.core.ParameterSource.COMMANDLINE:
            continue
        if name in once and isinstance(value, tuple):
            *dropped, value = value
            _warn_of_dropped(once[name], dropped, value)
        given[name] = value
    return dispatch(command, given)


def _warn_of_dropped(option: str, dropped: Sequence[str], kept: str) -> None:
    if others := [repr(text) for text in dropped if text != kept]:
        click.echo(
            f"Note: {option} is given more than once. {kept!r} is used, and {', '.join(others)} dropped.",
            err=True,
        )


def _parameter(name: str, field: FieldInfo, flag: Flag) -> click.Parameter:
    if flag.positional:
        return click.Argument(
            [name], field.is_required(), metavar=flag.metavar, nargs=-1 if flag.repeated else 1
        )
    if field.annotation is bool:
        return click.Option([spelt(name, flag), name], is_flag=True, help=flag.help)
    return click.Option(
        [spelt(name, flag), name],
        metavar=flag.metavar,
        help=f"{flag.help}; repeatable" if flag.repeated else flag.help,
        # Also where the last one wins, to tell of the others.
        multiple=True,
        required=field.is_required(),
        callback=_pairs if takes_pairs(field, flag) else None,
    )


def _pairs(_: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        # A label such as <=50K, or a sweep's variant, holds the sign itself.
        parts = text.rpartition("=") if option.name in ("label", "print_as") else text.partition("=")
        name, equals, value = (part.strip() for part in parts)
        if not (name and equals):
            raise click.BadParameter(f"expected {option.metavar}, found {text!r}")
        # A later setting overrides an earlier one.
        if name in pairs and option.name != "set":
            raise click.BadParameter(f"{name!r} is given twice")
        if name in pairs:
            _warn_of_dropped(f"--set {name}", [pairs[name]], value)
        pairs[name] = value
    return pairs
