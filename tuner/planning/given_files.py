"""Reads the files of a study's added predictions, against the rows of its sets."""

from functools import cached_property
from pathlib import Path

from analysis.study.names import VALIDATION
from search_spaces import InputError
from trainables.data.reader import RowReader
from trainables.data.submissions import Submissions
from trainables.lines import Line, lines_of_submission
from trainables.methods.added.predictions import AddedPredictions
from tuner.planning.additions import hints_for
from tuner.planning.inputs import Inputs
from tuner.planning.runs import Run
from tuner.spec.options import StudyOptions


class GivenFiles:
    def __init__(self, inputs: Inputs, options: StudyOptions) -> None:
        self.inputs, self.options = inputs, options
        self._read: dict[tuple[str, int], dict[str, list[Line]]] = {}

    def of(self, run: Run) -> dict[str, list[Line]]:
        """By set."""
        name = run.point.variant
        if (name, run.seed) not in self._read:
            files = AddedPredictions(run.config).files_of(run.seed)
            self._read[name, run.seed] = {
                each: self._lines(name, each, Path(file)) for each, file in files.items()
            }
        return self._read[name, run.seed]

    @property
    def readings(self) -> list[str]:
        return list(self._gold.predictions_read.values()) if self._read else []

    @property
    def notes(self) -> list[str]:
        """Of the files that have been read."""
        return [note for note in self._gold.notes if note not in self.inputs.data.notes] if self._read else []

    def _lines(self, name: str, evaluation: str, file: Path) -> list[Line]:
        if evaluation == VALIDATION and self.inputs.data.validation_is_split_off:
            raise InputError(
                f"{name}: validation is split off the training rows here, so the model behind {file} "
                "may have trained on it. Give the rows that it predicts as --eval NAME=FILE or --test, or "
                "add its training as a function."
            )
        columns, labels = (hints_for(name, hints) for hints in (self.options.column, self.options.label))
        submissions = Submissions(self._gold, evaluation, name, columns, labels, self.options.by_order)
        return lines_of_submission(submissions.read(file))

    @cached_property
    def _gold(self) -> RowReader:
        return self.inputs.request.reader()
