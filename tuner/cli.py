"""The `debias-tune` command. It imports what a command needs only when that command runs."""

import errno
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from trainables.allocator import collect_garbage_rarely
from tuner.arguments import build_parser

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(build_parser().parse_args(argv))
    module, _, function = arguments.pop("handler").partition(":")
    # A shell starts a background job with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    collect_garbage_rarely()
    from search_spaces.errors import InputError

    try:
        return getattr(importlib.import_module(f"tuner.commands.{module}"), function)(**arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        going_on = " Finished runs and checkpoints are kept: run the same command to go on." * (
            module == "study"
        )
        print(f"\nInterrupted.{going_on}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
            raise
        print(
            f"Error: {error}. Finished runs are kept: mend that, then run the same command.", file=sys.stderr
        )
        return FAILED
