"""The tables of an audit."""

from shlex import quote

from analysis.report.cells import epoch_notes, row_shown, signed, sized, some_in_words
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.shortcuts.audit import Audit
from analysis.shortcuts.features import title_of
from analysis.shortcuts.finding import Finding, Reliance

YOU_CHOOSE = (
    'A real cue, such as "awful" in a review, looks just like a shortcut here. You choose which of these a '
    "model should not rely on."
)
LONGEST_EXAMPLE = 300


def _title(finding: Finding) -> str:
    return title_of(finding.kind, finding.feature, finding.text)


def findings_table(audit: Audit, most: int | None = None) -> Table:
    """With `most`, it is brief enough for a terminal."""
    shown, tried = audit.cues[:most], len(audit.search.tried)
    rows = [
        [
            str(number),
            _title(each),
            "its label" if each.label is None else str(each.label),
            f"{each.rows:,}",
            _percent(each.share),
            _percent(each.base_share),
            *([] if most else [f"{each.z:.1f}", option_of(each), some_in_words(each.also)]),
        ]
        for number, each in enumerate(shown, start=1)
    ]
    header = [
        "#",
        "Finding",
        "Points to",
        "Rows",
        "Share",
        "Base",
        *([] if most else ["z", "Option", "Also explains"]),
    ]
    notes = [
        "Share is the percentage of those rows that have the label, and base that of all rows.",
        *(
            f"{each.feature[0].upper()}{each.feature[1:]} gets {each.share:.0%} of {each.rows:,} held-out "
            f"training rows right; the majority class gets {each.base_share:.0%}."
            for each in audit.search.texts_alone
        ),
        YOU_CHOOSE,
    ]
    of = f"the first {len(shown)} of {len(audit.cues)} findings" if len(shown) < len(audit.cues) else ""
    searched = f"{audit.rows:,} training rows outside validation, {tried:,} features tried"
    context = ", ".join(filter(None, [searched, of]))
    return Table("findings", "What gives the label away", context, header, rows, notes)


def option_of(finding: Finding) -> str:
    return f"--group {quote(finding.rule)}" if finding.rule else ""


def reliance_table(audit: Audit, most: int | None = None) -> Table:
    assert audit.results
    results, rows = audit.results, []
    distinct: dict[object, tuple[int, Finding]] = {}
    for number, finding in enumerate(audit.cues, start=1):
        # A rule's group has the same rows as its word.
        distinct.setdefault((finding.rows, finding.z, *(finding.reliance or ())), (number, finding))
    for number, finding in list(distinct.values())[:most]:
        measured = [each for each in finding.reliance or () if each.difference is not None]
        for at, each in enumerate(measured):
            named = ["", ""] if at else [str(number), _title(finding)]
            rows.append([*named, row_shown(results, (each.model, each.variant)), *_reliance_cells(each)])
    of_one_text = (
        " For one text of a pair, it is accuracy where that text suffices, minus accuracy where it does not."
        if any(finding.kind == "partial_input" for finding in audit.cues)
        else ""
    )
    notes = [
        "Reliance is accuracy on the rows that have the feature and the label it points to, minus accuracy "
        "on those that have it and another label. Elsewhere is the same on the rows without the feature: a "
        f"model that merely favours a class has both alike.{of_one_text} A finding with too few judged rows "
        "is left out.",
        *(["The page has the later findings."] if most and len(distinct) > most else []),
        *epoch_notes(results.judged, results.headline),
        *results.warnings,
    ]
    header = ["#", "Finding", "Variant", "Reliance", "95% interval", "Elsewhere"]
    return Table(
        "reliance",
        "How much each variant relies on them",
        sized(results, results.headline),
        header,
        rows,
        notes,
    )


def copies_table(audit: Audit) -> Table:
    rows = [
        [each.feature[0].upper() + each.feature[1:], f"{each.rows:,}", _percent(each.share)]
        for each in audit.copies
    ]
    notes = [
        "These rows have the MLA-CI paper's split, which does not keep such rows together. --folds does."
        if audit.split_is_published
        else "The splits that we make keep such rows together. We never change splits that you supply."
    ]
    return Table(
        "copies",
        "Copies",
        f"{audit.rows:,} training rows of {audit.source}",
        ["Kind", "Rows", "% of the set"],
        rows,
        notes,
    )


def examples_table(audit: Audit, finding: Finding) -> Table:
    rows = [
        [text[:LONGEST_EXAMPLE] + "…" * (len(text) > LONGEST_EXAMPLE) for text in row]
        for row in finding.examples
    ]
    return Table("examples", _title(finding), "", [*audit.texts, "Label"], rows, [])


def _reliance_cells(each: Reliance) -> list[str]:
    return [signed(each.difference), f"{signed(each.low)} to {signed(each.high)}", signed(each.elsewhere)]


def _percent(share: float | None) -> str:
    return NOTHING if share is None else Cell(f"{100 * share:.1f}", {"": 100 * share})
