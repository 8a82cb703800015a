"""`audit`: what gives the label away, and how much a study's models rely on it."""

import json
import tempfile
from pathlib import Path

from analysis.report.audit_page import write_audit
from analysis.report.prose.audit import summary
from analysis.report.prose.next_steps import ShellLine
from analysis.report.tables.audit import copies_table, findings_table, option_of, reliance_table
from analysis.shortcuts.audit import Audit
from search_spaces import InputError
from trainables.data.facts import facts_of
from trainables.files import digest
from tuner.auditing.auditing import audit
from tuner.auditing.subject import Subject, subject_of
from tuner.console.terminal import Terminal
from tuner.spec.audit_options import AuditOptions
from tuner.store.report_folder import publish
from tuner.store.store import Store

FINDINGS_SHOWN, RELIANCES_SHOWN = 10, 3


def run(options: AuditOptions) -> int:
    terminal = Terminal(options.as_json)
    with terminal.awaiting("the data"):
        subject = subject_of(options)
    facts = facts_of(subject.dataset, None)
    for line in filter(None, (each.reading for each in facts.values())):
        terminal.say(line)
    for note in subject.dataset.notes:
        terminal.warn(note)
    with terminal.awaiting("the audit"):
        found = audit(subject)
    _show(found, terminal)
    page = _write(found, options.output or Store(options.out).derived.report(_name(options, subject)))
    terminal.result(f"\nAll findings, with a picture and example rows: {page}")
    if options.as_json:
        data = {name: each.model_dump() for name, each in facts.items()}
        findings = [each.as_json() for each in found.findings]
        print(json.dumps({"data": data, "findings": findings, "command": found.command, "page": str(page)}))
    return 0


def _show(found: Audit, terminal: Terminal) -> None:
    if found.cues:
        terminal.table(findings_table(found, FINDINGS_SHOWN))
    numbered = enumerate(found.cues[:FINDINGS_SHOWN], start=1)
    if options := [f"{number:>2}  {option_of(each)}" for number, each in numbered if each.rule]:
        terminal.result(
            "\n".join(["", "To divide the rows into those with a finding and those without:", *options])
        )
    for table in [*([reliance_table(found, RELIANCES_SHOWN)] if found.results else []), copies_table(found)]:
        if table.rows:
            terminal.table(table)
    terminal.result("")
    for line in summary(found):
        terminal.result(f"  {line}") if isinstance(line, ShellLine) else terminal.paragraph(line)


def _name(options: AuditOptions, subject: Subject) -> str:
    return f"audit-{options.study or digest(subject.reading.command('ablate'))[:8]}"


def _write(found: Audit, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as draft:
        page = write_audit(found, Path(draft))
        try:
            return folder / publish(Path(draft), folder)[page.name]
        except OSError as error:
            raise InputError(
                f"{folder} cannot be written: {error.strerror}. Name another with --output DIR."
            ) from None
