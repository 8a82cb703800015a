"""What an audit comes to, in a few sentences."""

from analysis.report.prose.next_steps import ShellLine
from analysis.shortcuts.audit import Audit


def summary(audit: Audit) -> list[str]:
    if not audit.cues:
        return [
            f"Of {len(audit.search.tried):,} features tried on {audit.rows:,} training rows, none gives the "
            "label away beyond chance."
        ]
    if not audit.command:
        return ["No finding has both a rule and enough rows that go against it for a method to learn from."]
    return [
        "This trains the baselines against the strongest. Keep only the groups that you take for shortcuts, "
        "and not for real cues:",
        ShellLine(audit.command),
    ]
