"""Reads what `judge` is given: the gold rows, and each system's files of predictions."""

import shlex
from functools import cached_property
from pathlib import Path

from analysis.metrics import evaluate, with_first
from analysis.metrics.fairness import with_positive
from analysis.study.data_facts import DataFacts
from analysis.study.pairs import pairs_of
from analysis.study.points import PointRecord, Slot
from analysis.study.question import OwnMetric
from search_spaces import InputError
from search_spaces.errors import unknown
from trainables.data.dataset import RowSet
from trainables.data.facts import facts_of_a_set
from trainables.data.fingerprints import fingerprint
from trainables.data.formats.files import open_table
from trainables.data.lacking import text_like
from trainables.data.positive import positive_class
from trainables.data.reader import RowReader
from trainables.data.request import declared_units, reading_of
from trainables.data.submissions import Submissions
from trainables.data.units import find_units
from trainables.files import digest, file_digest
from trainables.lines import Line, lines_of_submission
from tuner.planning.additions import hints_for, hints_for_the_data
from tuner.planning.fingerprints import units_fingerprint
from tuner.planning.judged_study import KIND, TEST, check_names, judged_study
from tuner.planning.planned import refuse_more_files, with_known_files
from tuner.planning.prediction_patterns import files_by_run, refuse_shared_files
from tuner.planning.systems import load_system
from tuner.spec.judge_options import JudgeOptions
from tuner.store.records import FORMAT, StudyRecord


class Judging:
    def __init__(self, options: JudgeOptions) -> None:
        self.options, self.loaded = options, load_system(options.system)
        patterns = options.patterns
        check_names(patterns, options.fixed)
        if options.metric not in (known := [metric.name for metric in self.loaded.metrics]):
            raise unknown("metric", options.metric, known)
        self.files: dict[str, list[Path]] = {}
        for name, pattern in patterns.items():
            try:
                self.files[name] = [
                    Path(run[TEST]) for run in files_by_run(pattern, [TEST], name in options.fixed)
                ]
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            if any(file.samefile(options.gold) for file in self.files[name]):
                raise InputError(f"{name}: {pattern} matches the gold file, {options.gold}.")
        refuse_shared_files(self.files)
        columns, labels = (hints_for_the_data(patterns, hints) for hints in (options.column, options.label))
        self.reader = RowReader(
            self.loaded.system.layout, columns, labels, [TEST], options.encoding, groups=options.group
        )
        self.gold = self._read_gold()
        self.positive = positive_class(options.positive, self._data.contents[TEST].labels)
        rows = self.gold.rows.assign(prediction=self.gold.rows["label"])
        primary = with_first(options.metric, with_positive(self.loaded.metrics, self.positive))[0]
        if not primary.reads_probabilities and options.metric not in evaluate(rows, [primary]):
            raise InputError(f"The rows of {options.gold} cannot have {options.metric}.")

    @cached_property
    def study(self) -> StudyRecord:
        options, system = self.options, self.loaded.system
        hints = options.column, options.label
        shared = [
            system.name,
            options.encoding,
            options.by_order,
            *(hints_for_the_data(self.files, each) for each in hints),
        ]
        runs = {
            name: [
                digest([file_digest(file), shared, [hints_for(name, each) for each in hints]])
                for file in files
            ]
            for name, files in self.files.items()
        }
        asked = options.model_dump(include={"metric", "margin", "planned", "all_pairs"})
        study = judged_study(
            runs,
            options.fixed,
            self._data,
            self.files,
            command=options.command(KIND),
            folder=str(Path.cwd()),
            is_named=bool(options.name),
            system=system.name,
            tables={"conditions": ""},
            own_metrics=[OwnMetric.of(metric) for metric in system.metrics],
            positive=self.positive,
            group_rules=options.group,
            **asked,
        )
        points = [(point.variant, point.point) for point in study.points]
        identity = digest(
            [points, self._data.evaluations, self._data.units, asked, *filter(None, [options.positive])]
        )
        name = options.name or f"{system.name}-{KIND}-{identity[:8]}"
        return StudyRecord.model_validate(study.model_dump() | {"name": name, "format": FORMAT})

    def lines(self, point: PointRecord, slot: Slot) -> list[Line]:
        name, options = point.variant, self.options
        columns, labels = (hints_for(name, hints) for hints in (options.column, options.label))
        submissions = Submissions(self.reader, TEST, name, columns, labels, options.by_order)
        rows = submissions.read(self.files[name][point.runs.index(slot)])
        return lines_of_submission(rows[rows["id"].astype(object).isin(self.gold.rows["id"].astype(object))])

    def check_against(self, studies: list[StudyRecord]) -> None:
        """Refuses the name of another study, and a plan whose comparison the store has seen."""
        study = self.study
        for other in (other for other in studies if other.name.casefold() == study.name.casefold()):
            if other.name != study.name or other.question.kind != KIND or not _files(other) <= _files(study):
                raise InputError(f"The store has a study {other.name!r} of other runs. Give --name another.")
            asked = [_question(each) for each in (other, study)]
            if study.question.is_named and (changed := [n for n in asked[0] if asked[0][n] != asked[1][n]]):
                raise InputError(
                    f"The study {other.name!r} already exists, and differs in {' and '.join(changed)}. Give "
                    f"--name another, or continue it as it was:\n  {other.question.command}"
                )
        alike = [
            other
            for other in studies
            if other.question.kind == KIND and other.data.evaluations == study.data.evaluations
        ]
        is_resumed = any(
            other.question.planned
            and (_files(other), other.question.metric) == (_files(study), study.question.metric)
            and set(pairs_of(other)) == set(pairs_of(study))
            for other in alike
        )
        if study.question.planned:
            refuse_more_files(study, studies)
        # Under other groups the rows have another hash, but the same files show the same difference.
        seen = with_known_files(study, studies)
        for pair in pairs_of(study) if study.question.planned and not is_resumed else ():
            if pair.sides <= seen:
                raise InputError(
                    f"Runs of both {pair.variant[1]} and {pair.reference[1]} have been judged, "
                    "so a difference may have been seen. Give files of fresh seeds, or leave out --planned."
                )

    def _read_gold(self) -> RowSet:
        """As in a study, a row with an empty text is dropped."""
        reader, layout = self.reader, self.loaded.system.layout
        rows = reader.read_one(TEST, open_table(self.options.gold, reader.options(TEST)), "gold")
        reader.check_together()
        declared = declared_units(reader, self.options.fold_by).get(TEST)
        texts = [name for name in layout.text_names if name in rows]
        is_kept = (rows[texts] != "").all(axis=1)
        if not is_kept.any():
            raise InputError(f"Every row of {self.options.gold} has an empty text.")
        if not is_kept.all():
            reader.readers[TEST].dropped["empty text"] = int((~is_kept).sum())
        if not texts and declared is None and (unread := text_like(reader.readers[TEST].table.cells)):
            named = zip(("text", "text_pair") if layout.is_open else layout.text_names, unread, strict=False)
            options = shlex.join(word for name, header in named for word in ("--column", f"{name}={header}"))
            raise InputError(
                f"The column {unread[0]!r} of {self.options.gold} looks like a text, and rows that share a "
                "text are not independent. Name the texts, as in "
                f"{options}, or give "
                "--fold-by with a column that says which rows belong together, such as the id."
            )
        # With no texts, each row stands alone.
        self.texts = texts or layout.text_names[:1]
        rows = rows if texts else rows.assign(**{self.texts[0]: [f"#{number}" for number in rows.index]})
        rows, declared = (
            None if each is None else each[is_kept].reset_index(drop=True) for each in (rows, declared)
        )
        assert rows is not None
        return RowSet(rows, find_units(rows[self.texts], declared))

    @cached_property
    def _data(self) -> DataFacts:
        gold, hashes = self.gold, {TEST: fingerprint(self.gold.rows)}
        reading = reading_of(TEST, self.reader.readers[TEST], gold, [])
        return DataFacts(
            source=str(self.options.gold),
            texts=self.texts,
            spelt_classes=self.reader.layout.is_open,
            sizes={TEST: len(gold)},
            contents={TEST: facts_of_a_set(gold, reading, self.reader.layout, [gold.strata], is_own=True)},
            categorised=[TEST] if "category" in gold.rows else [],
            evaluations=hashes,
            splits=[hashes],
            units={TEST: units_fingerprint(gold)},
            fold_by=" or ".join(self.options.fold_by) or None,
        )


def _question(study: StudyRecord) -> dict[str, object]:
    """What a name stands for."""
    question, data = study.question, study.data
    return {
        "its gold rows or their groups": data.evaluations,
        "--metric": question.metric,
        "--fold-by": data.fold_by,
        "--positive": question.positive,
    }


def _files(study: StudyRecord) -> set[str]:
    return {file for point in study.points for file in point.files}
