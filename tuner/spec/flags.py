"""How a field of an options model is typed on the command line. Its type gives the rest."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_origin

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str = "TEXT"
    # The commands that take it, where a model serves several.
    only: tuple[str, ...] = ()
    # Given once for each entry, not as one list with commas.
    repeated: bool = False
    positional: bool = False
    # Where it is not the field's name.
    name: str = ""
    # False for what says how to run a command, not what it asks: no study file or printed command holds it.
    of_the_study: bool = True


class Options(BaseModel):
    """Each field is the option of the same name, and is annotated with its `Flag`. The last one wins."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def flags(cls, command: str | None = None) -> Iterator[tuple[str, FieldInfo, Flag]]:
        for name, field in cls.model_fields.items():
            flag = next(mark for mark in reversed(field.metadata) if isinstance(mark, Flag))
            if command is None or not flag.only or command in flag.only:
                yield name, field, flag

    def command(self, name: str) -> str:
        """The shell command that asks for the same."""
        words, given = ["debias-tune", name], self.model_dump(mode="json", exclude_unset=True)
        for option, field, flag in self.flags(name):
            value, typed = given.get(option), spelt(option, flag)
            if not flag.of_the_study or value is None or value is False or value in ("", [], {}):
                continue
            if flag.positional:
                words += value if flag.repeated else [value]
            elif value is True:
                words.append(typed)
            elif takes_pairs(field, flag):
                words += [word for key, entry in value.items() for word in (typed, f"{key}={_text(entry)}")]
            elif flag.repeated:
                words += [word for entry in value for word in (typed, entry)]
            else:
                words += [typed, _text(value)]
        return shlex.join(words)


def spelt(name: str, flag: Flag) -> str:
    return "--" + (flag.name or name).replace("_", "-")


def takes_pairs(field: FieldInfo, flag: Flag) -> bool:
    return flag.repeated and get_origin(field.annotation) is dict


def _text(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
