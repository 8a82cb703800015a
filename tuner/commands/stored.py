"""`status` and `report`: they read the store, take no lock and train nothing."""

import json
from pathlib import Path

from analysis.table import Table
from search_spaces.errors import unknown
from tuner.outcome import STATUSES, Outcome
from tuner.store import DEFAULT_ROOT, Document, Store
from tuner.terminal import Terminal


def status(out: Path = DEFAULT_ROOT, as_json: bool = False) -> int:
    store = Store(out)
    studies: list[Document] = []
    for study in store.studies():
        outcome = Outcome(store, study)
        counts = outcome.counts()
        studies.append(
            {"study": study["name"]}
            | {name: study[name] for name in ("system", "kind", "profile", "data", "command")}
            | {name: counts[name] for name in STATUSES}
            | {
                "failures": [
                    {name: run[name] for name in ("key", "variant", "seed", "error")}
                    for run in outcome.runs
                    if "error" in run
                ]
            }
        )
    if as_json:
        print(json.dumps({"studies": studies}))
        return 0
    terminal = Terminal()
    if not studies:
        terminal.result(f"No studies in {out}. Start one with: debias-tune ablate")
        return 0
    columns = ("study", "profile", "data", *STATUSES)
    notes = [
        f"{study['study']}: {run['variant']}, seed {run['seed']}: {run['error']}"
        for study in studies
        for run in study["failures"]
    ]
    notes += [f"To finish {s['study']}: {s['command']}" for s in studies if s["failed"] or s["missing"]]
    rows = [[str(study[name]) for name in columns] for study in studies]
    terminal.table(
        Table("status", "Studies", f"store {out}", [name.capitalize() for name in columns], rows, notes)
    )
    return 0


def report(
    names: list[str], out: Path = DEFAULT_ROOT, reference: str | None = None, as_json: bool = False
) -> int:
    from analysis.report import write_report

    store = Store.existing(out)
    studies = {study["name"]: study for study in store.studies()}
    for name in names:
        if name not in studies:
            raise unknown("study", name, studies)
    variants = {name: [point["variant"] for point in studies[name]["points"]] for name in names or studies}
    if reference and not any(reference in known for known in variants.values()):
        raise unknown(
            "reference", reference, dict.fromkeys(name for known in variants.values() for name in known)
        )
    pages = {}
    for name, known in variants.items():
        study = studies[name] | ({"reference": reference} if reference in known else {})
        pages[name] = str(write_report(Outcome(store, study).results(), out / "reports" / name))
    print(json.dumps({"reports": pages}) if as_json else "\n".join(pages.values()))
    return 0
