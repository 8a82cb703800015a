"""The errors that a user can mend, shown without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input: the message names the value found and what was expected."""


class DownloadError(InputError):
    """A model, data set or WordNet is not on this machine and could not be fetched."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none'}.")


def first_line(error: BaseException) -> str:
    """Of another library's message, which may run to pages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
