"""The `debias-tune` command. It imports what a command needs only when that command runs."""

import errno
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir

import click

from tuner.console.escapes import printable
from tuner.shadowing import prefer_our_packages

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
# What is wrong with a disk or a path, and is the user's to mend.
PATH_ERRORS = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EACCES,
    errno.EROFS,
    errno.EEXIST,
    errno.ENOTDIR,
    errno.EBUSY,
)


def main(argv: Sequence[str] | None = None) -> int:
    prefer_our_packages()
    from tuner.commands.parser import build_parser

    try:
        return build_parser(_run).main(argv, "debias-tune", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "debias-tune"
        hint = _setting_hint(error) if isinstance(error, click.NoSuchOption) else ""
        print(f"Error: {error.format_message().rstrip('.')}.{hint} See {command} --help.", file=sys.stderr)
        return BAD_INPUT


def _setting_hint(error: click.NoSuchOption) -> str:
    from search_spaces.config import TrainingConfig

    field = error.option_name.lstrip("-").replace("-", "_")
    takes_settings = error.ctx and any(option.name == "set" for option in error.ctx.command.params)
    return f" Give --set {field}=VALUE." if takes_settings and field in TrainingConfig.model_fields else ""


def _run(name: str, given: Mapping[str, object]) -> int:
    from search_spaces.errors import InputError
    from search_spaces.validation import validated
    from trainables.machine.allocator import collect_garbage_rarely
    from tuner.commands.catalogue import COMMANDS
    from tuner.console.process import outlast_closed_output, stop_as_on_ctrl_c
    from tuner.spec.options import KINDS, StudyOptions
    from tuner.spec.study_file import build_options, folder_to_run_in

    stop_as_on_ctrl_c()
    # Its output is all that `augment` makes.
    if name != "augment":
        outlast_closed_output()
    collect_garbage_rarely()
    command = COMMANDS[name]
    try:
        with chdir(folder_to_run_in(given)):
            is_a_study = command.options is StudyOptions
            options = (
                build_options(name, given) if is_a_study else validated(command.options, given, "option")
            )
            return pkgutil.resolve_name(f"tuner.commands.{command.handler}")(options)
    except InputError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        going_on = (
            " Finished runs and checkpoints are kept: run the same command to go on." if name in KINDS else ""
        )
        print(f"\nInterrupted.{going_on}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        if error.errno not in PATH_ERRORS:
            raise
        print(
            f"Error: {error}. Finished runs are kept: mend that, then run the same command.", file=sys.stderr
        )
        return FAILED
