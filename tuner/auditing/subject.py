"""The rows that an audit reads, and the study whose models it looks at."""

from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.results import Results
from analysis.study.names import TRAIN
from search_spaces import InputError
from search_spaces.validation import validated
from trainables.data.dataset import Dataset
from trainables.data.fingerprints import fingerprint
from trainables.data.request import DataRequest
from tuner.planning.plan import Plan
from tuner.planning.systems import load_system
from tuner.spec.audit_options import AuditOptions
from tuner.spec.options import KINDS, StudyOptions
from tuner.store.outcome import Outcome
from tuner.store.records import StudyRecord
from tuner.store.results import results_of
from tuner.store.store import Store

READING = ("eval", "test", "column", "label", "encoding", "group", "fold_by")


@dataclass(frozen=True)
class Subject:
    source: str
    dataset: Dataset
    # The options that make `ablate` read the same rows.
    reading: StudyOptions
    results: Results | None = None


def subject_of(options: AuditOptions) -> Subject:
    if not options.study:
        if not options.data:
            raise InputError("Give --data FILE, or the name of a study.")
        return _of_the_data(options, options.system)
    store = Store.existing(options.out, " To audit a file, give it as --data FILE.")
    study = store.chosen_studies([options.study])[0]
    system = options.system if "system" in options.model_fields_set else study.question.system
    subject = _of_the_data(options, system) if options.data else _of_the_study(options, study)
    results = results_of(Outcome(store, study))
    if results.figures.empty:
        raise InputError(f"{study.name} has no finished run. Run it: {study.question.command}")
    if len(study.data.texts) != len(subject.dataset.layout.text_names):
        raise InputError(f"One of {study.name} and {subject.source} has pairs, and the other single texts.")
    if set(results.rows[results.headline]["label"]).isdisjoint(subject.dataset.layout.classes):
        raise InputError(
            f"{study.name} and {subject.source} have no class in common. Match them with --label."
        )
    return replace(subject, results=results)


def _of_the_data(options: AuditOptions, system: str) -> Subject:
    source, reading = str(options.data), options.model_dump(include=set(READING), exclude_unset=True)
    request = DataRequest.of(load_system(system).system, source, **reading, reads_test_texts=True)
    return Subject(source, request.read(), StudyOptions(system=system, data=source, **reading))


def _of_the_study(options: AuditOptions, study: StudyRecord) -> Subject:
    if given := sorted(options.model_fields_set.intersection([*READING, "system"])):
        raise InputError(f"A study's data is read as the study read it, so --{given[0]} needs --data.")
    kind = next((kind for kind in KINDS if kind == study.question.kind), None)
    if not (kind and study.question.asked):
        raise InputError(f"{study.name} does not say where its training rows are. Give them as --data FILE.")
    asked, folder = validated(StudyOptions, study.question.asked, "option"), study.question.folder
    with chdir(folder if folder and Path(folder).is_dir() else "."):
        plan = Plan(kind, asked)
        dataset = replace(plan.inputs.request, reads_test_texts=True).read()
    if fingerprint(dataset.sets[TRAIN].rows) != study.data.training_rows:
        raise InputError(
            f"{study.data.source} has other rows now than {study.name} trained on. To audit those all the "
            "same, give them as --data FILE."
        )
    reading = asked.model_dump(include={*READING, "system", "data", "folds"}, exclude_unset=True)
    return Subject(study.data.source, dataset, StudyOptions(**reading))
