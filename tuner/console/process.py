"""Keeps a command alive when its output is closed, and ends it cleanly when it is told to stop."""

import errno
import io
import signal
import sys
from typing import Any


class _Outlasting(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # The reader, such as `head`, has enough, or the terminal is gone.
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise
            return len(data)


def outlast_closed_output() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stream is getattr(sys, f"__{name}__"):
            raw = io.BufferedWriter(_Outlasting(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(raw, stream.encoding, stream.errors, line_buffering=True))


def stop_as_on_ctrl_c() -> None:
    # A shell starts a background job with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    # nohup has it ignored, and means it.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _hung_up)


def _hung_up(*_: object) -> None:
    # Both the terminal and the shell send one, and the second must not cut the clean-up short.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise KeyboardInterrupt
