"""`status` and `report`: they read the store, take no lock and train nothing."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

from analysis.report.render.table import Table
from search_spaces.errors import InputError, unknown
from tuner.commands.catalogue import ReportOptions, StatusOptions
from tuner.console.terminal import Terminal
from tuner.store.outcome import STATUSES, Outcome
from tuner.store.pruning import keys_of, size_of
from tuner.store.records import StudyRecord
from tuner.store.report_folder import publish
from tuner.store.store import Store

if TYPE_CHECKING:
    from analysis.results import Results


def status(options: StatusOptions) -> int:
    store = Store(options.out)
    outcomes = [Outcome(store, study) for study in store.chosen_studies(options.names)]
    studies = list(map(_listed, outcomes))
    if options.as_json:
        print(json.dumps({"studies": studies}))
        return 0
    terminal = Terminal()
    if not studies:
        terminal.result(f"No studies in {options.out}. Start one with: debias-tune ablate")
        return 0
    columns = ("study", "profile", "data", *STATUSES)
    notes = [
        f"{each.study.name}: {run.label}: {run.error}" for each in outcomes for run in each.runs if run.error
    ]
    notes += [
        f"To finish {s['study']}: {s['command']}"
        for s in studies
        if s["failed"] or s["missing"] or not s["ended"]
    ]
    notes.append("A run that two studies share counts in the disk of both. `debias-tune prune` frees some.")
    rows = [[*(str(study[name]) for name in columns), decimal(study["disk_bytes"])] for study in studies]
    terminal.table(
        Table(
            "status", "Studies", f"store {options.out}", [*map(str.capitalize, columns), "Disk"], rows, notes
        )
    )
    return 0


def report(options: ReportOptions) -> int:
    from tuner.store.results import results_of

    store, reference = Store.existing(options.out), options.reference
    chosen = store.chosen_studies(options.names)
    _check_names(options, chosen)
    known = dict.fromkeys(name for study in chosen for name in _references(study))
    if reference and reference not in known:
        raise unknown("reference", reference, known)
    pages = {}
    for study in chosen:
        asked = study.asking(**_references(study).get(reference or "", {}))
        # Another reference makes comparisons that no plan foresaw.
        results = results_of(Outcome(store, study if asked == study else asked.asking(planned=False)))
        had = {metric.name for name in study.data.sets for metric in results.metrics_on(name)}
        if had and (lacking := [name for name in options.metrics if name not in had]):
            Terminal().warn(f"No set of {study.name} has {', '.join(lacking)}.")
        folder = options.output / study.name if options.output else store.derived.report(study.name)
        page = _write(replace(results, print_as=options.print_as), folder, options.metrics)
        pages[study.name] = str(page if options.output else options.out / page.relative_to(store.root))
    print(json.dumps({"reports": pages}) if options.as_json else "\n".join(pages.values()))
    return 0


def _write(results: "Results", folder: Path, metrics: Sequence[str]) -> Path:
    """Returns the page's path."""
    from analysis.report.cells import some_in_words
    from analysis.report.page import write_report

    with tempfile.TemporaryDirectory() as draft:
        page = write_report(results, Path(draft), metrics)
        try:
            places = publish(Path(draft), folder)
        except OSError as error:
            raise InputError(
                f"{folder} cannot be written: {error.strerror}. Name another with --output DIR."
            ) from None
    if kept := [name for name, place in places.items() if place != name]:
        Terminal().warn(
            f"In {folder}, {some_in_words(kept)} may hold your own work, so the new version of each is "
            f"beside it, such as {places[kept[0]]}. Delete a file to have it replaced."
        )
    if (compiled := folder / "paper.pdf").exists():
        Terminal().warn(f"{compiled} is from an earlier report. Compile paper.tex again.")
    return folder / places[page.name]


def _check_names(options: ReportOptions, studies: list[StudyRecord]) -> None:
    metrics = dict.fromkeys(metric.name for study in studies for metric in study.metrics)
    sources = [(s, name) for s in studies for name in (s.data.source, *s.models)]
    names = dict.fromkeys(
        [
            *(name for s in studies for name in (*s.variants, *s.data.sets)),
            *(name for s, source in sources for name in (source, s.plain_name(source))),
        ]
    )
    for kind, given, known in (
        ("metric", options.metrics, metrics),
        ("name in --print-as", options.print_as, names),
    ):
        for name in given:
            if name not in known:
                raise unknown(kind, name, known)


def _references(study: StudyRecord) -> dict[str, dict[str, str | None]]:
    """What --reference may name, each with the change that it makes to the study."""
    changes: dict[str, dict[str, str | None]] = {}
    if len({point.base for point in study.points}) > 1:
        changes |= {p.base: {"reference": p.variant, "reference_base": p.base} for p in study.points}
    return changes | {name: {"reference": name, "reference_base": None} for name in study.variants}


def _listed(outcome: Outcome) -> dict[str, Any]:
    study, counts = outcome.study, outcome.counts()
    failures = [
        {"key": run.slot.key, "variant": run.point.variant, "seed": run.slot.seed, "error": run.error}
        for run in outcome.runs
        if run.error
    ]
    return {
        "study": study.name,
        **study.question.model_dump(include={"system", "kind", "profile"}),
        "data": study.data.source,
        "command": study.command_for(outcome.store.root, from_anywhere=True),
        **{name: counts[name] for name in STATUSES},
        "failures": failures,
        "ended": study.ended,
        "disk_bytes": sum(size_of(outcome.store.run_folder(key)) for key in keys_of(outcome.store, study)),
    }
