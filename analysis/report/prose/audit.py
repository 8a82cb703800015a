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
    against = (
        f"{'your own groups and ' * audit.keeps_rules}the strongest findings that have enough exceptions to "
        "learn from. Keep only the --group options whose features should not decide the label. Each makes a "
        "group, and a row may be in several"
        if audit.adds_groups
        else "the groups that the rows already have, since at least one of them is a strong finding"
    )
    return [
        f"This command trains the standard methods against {against}. Add --dry-run to see its cost first:",
        ShellLine(audit.command),
    ]
