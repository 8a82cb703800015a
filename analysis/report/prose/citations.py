"""The entries of `references.bib` that a text has cited."""

import re
from importlib.resources import files

from analysis.report.render.latex import flowing

# Around a citation's keys in a text. No name that a user can type holds them.
OPEN, CLOSE = "\x02", "\x03"


class Citations:
    def __init__(self) -> None:
        written = (
            files("analysis.report.prose").joinpath("references.bib").read_text("utf-8").strip().split("\n\n")
        )
        self._entries: dict[str, str] = {}
        self._topics: dict[str, list[str]] = {}
        for entry in written:
            topics, text = entry.removeprefix("% For: ").split("\n", 1)
            self._topics[self._add(text)] = topics.split()
        self.cited: dict[str, None] = {}

    def of(self, *topics: str) -> str:
        """To follow a name in the text. It is "" where nothing is known."""
        return self._cite([key for key, known in self._topics.items() if set(topics) & set(known)])

    def of_entries(self, entries: list[str]) -> str:
        """BibTeX that a method has brought."""
        return self._cite(list(map(self._add, entries)))

    def of_model(self, name: str) -> str:
        def is_meant(topic: str) -> bool:
            """The hub also knows its oldest models without their owner."""
            return "/" in topic and name.lower().startswith(topic if "/" in name else topic.partition("/")[2])

        return self._cite([key for key, known in self._topics.items() if any(map(is_meant, known))])

    def bib(self) -> str:
        return "".join(f"{self._entries[key]}\n\n" for key in self.cited)

    def as_plain_text(self, text: str) -> str:
        def author_and_year(key: str) -> str:
            entry = " ".join(self._entries[key].split())
            authors = re.search(r'author ?= ?[{"](.*?)[}"] ?(, ?\w+ ?=|,? ?}$)', entry, re.IGNORECASE)
            year = re.search(r"year ?=\W*(\d{4})", entry, re.IGNORECASE)
            if not (authors and year):
                return key
            names = [
                name.partition(",")[0] if "," in name else name.split()[-1]
                for name in authors[1].split(" and ")
            ]
            return f"{' and '.join(names) if len(names) < 3 else f'{names[0]} et al.'} {year[1]}"

        return re.sub(
            f"{OPEN}(.*?){CLOSE}",
            lambda cited: f" ({'; '.join(map(author_and_year, cited[1].split(',')))})",
            text,
        )

    def _add(self, entry: str) -> str:
        key = re.findall(r"@\w+\{\s*([^,\s]+),", entry)[0]
        self._entries[key] = entry.strip()
        return key

    def _cite(self, keys: list[str]) -> str:
        self.cited |= dict.fromkeys(keys)
        return f"{OPEN}{','.join(keys)}{CLOSE}" if keys else ""


def as_latex(text: str) -> str:
    parts = re.split(f"{OPEN}(.*?){CLOSE}", text)
    return "".join(
        rf"~\cite{{{part}}}" if number % 2 else (" " if part.startswith(" ") else "") + flowing(part)
        for number, part in enumerate(parts)
    )
