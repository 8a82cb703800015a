"""The errors that a user can mend, shown without a traceback."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """Bad input: the message names the value found and what was expected."""


class DownloadError(InputError):
    """A model, data set or WordNet is not on this machine and could not be fetched."""


class Unreadable(InputError):
    """A refusal of users' files, which ends with the options that would mend it."""

    def __init__(self, causes: Sequence[str], options: Sequence[str]) -> None:
        self.causes, self.options = list(dict.fromkeys(causes)), list(dict.fromkeys(options))
        ending = [f"Check these against your files, and add: {' '.join(self.options)}"] if options else []
        super().__init__(("\n" if len(self.causes) > 1 else " ").join([*self.causes, *ending]))

    @classmethod
    def of_all(cls, errors: Sequence[InputError]) -> "Unreadable":
        parts = [error if isinstance(error, cls) else cls([str(error)], []) for error in errors]
        options = [option for part in parts for option in part.options]
        # A header that several sets need is named once, for all.
        for_all = [re.sub(r"^(--column '?)[\w.-]+:", r"\1", option) for option in options]
        shared = {option for option in for_all if for_all.count(option) > 1 and "=HEADER" not in option}
        names = Counter(option.partition("=")[0] for option in shared)
        options = [
            short if short in shared and names[short.partition("=")[0]] == 1 else option
            for option, short in zip(options, for_all, strict=True)
        ]
        return cls([cause for part in parts for cause in part.causes], options)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none'}.")


def first_line(error: BaseException) -> str:
    """Of another library's message, which may run to pages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
