"""A finished audit, as the terminal and the page show it."""

from dataclasses import dataclass

from analysis.results import Results
from analysis.shortcuts.finding import Finding
from analysis.shortcuts.search import Search


@dataclass(frozen=True)
class Audit:
    source: str
    # Of the training rows.
    rows: int
    texts: list[str]
    search: Search
    # The strongest first, and then the copies.
    findings: list[Finding]
    # A study that trains against the strongest findings.
    command: str | None
    # Whether that study has groups of the audit's making, and whether it has rules that the user gave.
    adds_groups: bool = True
    keeps_rules: bool = False
    split_is_published: bool = False
    # Of the study whose reliance the findings have.
    results: Results | None = None

    @property
    def cues(self) -> list[Finding]:
        return [each for each in self.findings if each.kind != "copies"]

    @property
    def copies(self) -> list[Finding]:
        return [each for each in self.findings if each.kind == "copies"]
